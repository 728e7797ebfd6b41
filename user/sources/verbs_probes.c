// SPDX-License-Identifier: GPL-2.0-only
#include <bpf/bpf.h>
#include <sys/stat.h>
#include "sources/files.h"
#include "sources/pins.h"
#include "sources/process.h"
#include "sources/verbs_probes.h"

#define KERNEL_MINOR_BITS 20

#define CORE(method) "ib_uverbs_handler_UVERBS_METHOD_" method
#define DEVX(method) "mlx5_ib_handler_MLX5_IB_METHOD_DEVX_" method

/*
 * ib_uverbs reaches these through tables, so no compiler inlines them. Which exist depends on the
 * kernel, but every ib_uverbs has the first.
 */
static const char *const handlers[] = {
	/* Commands of write(), which an ioctl may also carry: */
	"ib_uverbs_reg_mr",
	"ib_uverbs_rereg_mr",
	"ib_uverbs_get_context",
	"ib_uverbs_alloc_pd",
	"ib_uverbs_create_cq",
	"ib_uverbs_ex_create_cq",
	"ib_uverbs_create_qp",
	"ib_uverbs_ex_create_qp",
	"ib_uverbs_modify_qp",
	"ib_uverbs_ex_modify_qp",
	"ib_uverbs_create_srq",
	"ib_uverbs_create_xsrq",
	"ib_uverbs_create_ah",
	/* The ioctl's own methods: */
	CORE("REG_MR"),
	CORE("REG_DMABUF_MR"),
	CORE("GET_CONTEXT"),
	CORE("CQ_CREATE"),
	CORE("QP_CREATE"),
	CORE("SRQ_CREATE"),
};

static const char *const destroyers[] = { "ib_uverbs_destroy_qp", "ib_uverbs_destroy_cq",
					  "ib_uverbs_dereg_mr", "ib_uverbs_dealloc_pd" };

static const char *const devx_handlers[] = { DEVX("UMEM_REG"), DEVX("OBJ_CREATE"),
					     DEVX("OBJ_MODIFY") };

static void detach(struct probe_set *set)
{
	vec_for_each(link, &set->links)
		bpf_link__destroy(*link);
	vec_free(&set->links);
}

static int attach(struct probe_set *set, const struct bpf_program *program, bool on_return,
		  const char *function)
{
	struct bpf_link *link = bpf_program__attach_kprobe(program, on_return, function);

	if (!link)
		return -errno;
	*vec_push(&set->links) = link;
	return 0;
}

/* The return goes first, so that no call is seen to begin and never to end. */
static int attach_call(struct probe_set *set, const struct verbs_bpf *bpf, const char *function)
{
	int err = attach(set, bpf->progs.ps_verbs_return, true, function);

	if (!err && bpf->rodata->tracing)
		err = attach(set, bpf->progs.ps_verbs_enter, false, function);
	return err;
}

static int attach_uverbs(struct probe_set *set, const struct verbs_bpf *bpf, struct error *error)
{
	for (size_t i = 0; i < ARRAY_SIZE(handlers); i++) {
		int err = attach_call(set, bpf, handlers[i]);

		if (err == -ENOENT && !i && !set->loaded)
			return fail(error, err,
				    "ib_uverbs is not loaded; the probes attach when it is");
		if (err && (err != -ENOENT || !i))
			return fail_errno(error, err, "cannot probe %s", handlers[i]);
	}
	if (!bpf->rodata->tracing)
		return 0;

	/* Every object that its owner destroys goes this way; but for write(), it may be inlined. */
	if (!attach(set, bpf->progs.ps_verbs_return, true, "uobj_destroy"))
		attach(set, bpf->progs.ps_verbs_inner, false, "uobj_destroy");
	for (size_t i = 0; i < ARRAY_SIZE(destroyers); i++)
		attach_call(set, bpf, destroyers[i]);
	attach(set, bpf->progs.ps_verbs_peer, true, "ib_peer_umem_get");
	/* GCC splits off all but its first test, and has the callers go there. */
	if (attach(set, bpf->progs.ps_verbs_async, false, "ib_uverbs_async_handler.part.0"))
		attach(set, bpf->progs.ps_verbs_async, false, "ib_uverbs_async_handler");
	return 0;
}

static void renew_uverbs(struct verbs_probes *probes)
{
	detach(&probes->uverbs);
	probes->state.on = !attach_uverbs(&probes->uverbs, probes->bpf, &probes->state.why_not);
	if (!probes->state.on)
		detach(&probes->uverbs);
}

static void renew_mlx5(struct verbs_probes *probes)
{
	detach(&probes->mlx5);
	for (size_t i = 0; i < ARRAY_SIZE(devx_handlers); i++)
		attach_call(&probes->mlx5, probes->bpf, devx_handlers[i]);
}

/* A module's directory has a new inode each time that it is loaded. */
static bool came_or_went(struct probe_set *set, const char *directory)
{
	struct stat info = { 0 };
	__u64 before = set->loaded;

	stat(directory, &info);
	set->loaded = info.st_ino;
	return set->loaded != before;
}

static bool follow(struct verbs_probes *probes, bool first)
{
	bool uverbs = came_or_went(&probes->uverbs, "/sys/module/ib_uverbs");
	bool mlx5 = came_or_went(&probes->mlx5, "/sys/module/mlx5_ib");

	/* Either may be built in, and then have no directory. */
	if (probes->bpf && (uverbs || first))
		renew_uverbs(probes);
	if (probes->bpf && (mlx5 || first))
		renew_mlx5(probes);
	return uverbs;
}

bool verbs_probes_follow(struct verbs_probes *probes)
{
	return follow(probes, false);
}

static void configure(struct verbs_bpf *bpf, bool tracing)
{
	bpf->rodata->tracing = tracing;
	bpf->rodata->page_size = getpagesize();
	bpf->rodata->may_read_kernel = true;
	bpf_program__set_autoload(bpf->progs.ps_verbs_enter, tracing);
	bpf_program__set_autoload(bpf->progs.ps_verbs_inner, tracing);
	bpf_program__set_autoload(bpf->progs.ps_verbs_peer, tracing);
	bpf_program__set_autoload(bpf->progs.ps_verbs_async, tracing);
	if (tracing) {
		bpf_map__set_max_entries(bpf->maps.failures, 1);
	} else {
		bpf_map__set_max_entries(bpf->maps.running, 1);
		bpf_map__set_max_entries(bpf->maps.calls, getpagesize());
	}
}

int verbs_probes_open(struct verbs_probes *probes, bool tracing, struct error *error)
{
	int err;

	*probes = (struct verbs_probes){ 0 };
	if (!process_may_read_kernel())
		return fail(error, -ENOTSUP,
			    "the kernel's lockdown is in confidentiality mode, which forbids BPF "
			    "kprobes; its integrity mode allows them");
	if (!files_exist("/sys/kernel/btf/vmlinux") ||
	    !files_exist("/sys/bus/event_source/devices/kprobe"))
		return fail(error, -ENOTSUP,
			    "the verbs probes need a kernel built with CONFIG_DEBUG_INFO_BTF and "
			    "CONFIG_KPROBE_EVENTS");

	probes->bpf = must(verbs_bpf__open());
	configure(probes->bpf, tracing);
	err = programs_load(probes->bpf->skeleton, "the verbs probes", error);
	if (err && err != -EPERM &&
	    !libbpf_probe_bpf_helper(BPF_PROG_TYPE_KPROBE, BPF_FUNC_task_pt_regs, NULL))
		error_describe(error, "the verbs probes need Linux 5.15");
	if (!err)
		follow(probes, true);
	if (!err && !probes->state.on && probes->uverbs.loaded)
		err = fail(error, -EIO, "%s", probes->state.why_not.text);
	if (err)
		verbs_probes_close(probes);
	return err;
}

void verbs_probes_close(struct verbs_probes *probes)
{
	detach(&probes->uverbs);
	detach(&probes->mlx5);
	verbs_bpf__destroy(probes->bpf);
	probes->bpf = NULL;
}

struct owner verbs_probes_owner(const struct verbs_probes *probes, const struct ps_call *call)
{
	return process_recall(bpf_map__fd(probes->bpf->maps.cgroups), &call->owner);
}

size_t verbs_map_keys(int map, void *keys, size_t size, size_t room)
{
	size_t n = 0;

	while (n < room &&
	       !bpf_map_get_next_key(map, n ? keys + (n - 1) * size : NULL, keys + n * size))
		n++;
	return n;
}

void verbs_node_device(__u32 node, char device[PS_DEVICE_NAME])
{
	files_read(device, PS_DEVICE_NAME, "/sys/dev/char/%u:%u/ibdev", node >> KERNEL_MINOR_BITS,
		   node & ((1U << KERNEL_MINOR_BITS) - 1));
}
