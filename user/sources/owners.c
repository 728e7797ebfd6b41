// SPDX-License-Identifier: GPL-2.0-only
#include <bpf/bpf.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <sys/stat.h>
#include "lib/text.h"
#include "owners.skel.h"
#include "sources/owners.h"
#include "sources/pins.h"
#include "sources/process.h"

static void destroyp(struct owners_bpf **skeleton)
{
	owners_bpf__destroy(*skeleton);
}

static struct word link_pin(const struct bpf_program *program)
{
	struct word path = { "" };

	append(path.s, PINS "/link_%s", bpf_program__name(program));
	return path;
}

/* The old hook goes only once the new one runs, so no connection is missed. */
static int attach(const struct bpf_program *program, struct error *error)
{
	CLEANUP(closep) int link = bpf_raw_tracepoint_open(NULL, bpf_program__fd(program));
	struct word pin = link_pin(program);

	if (link < 0)
		return fail_errno(error, link, "cannot attach to %s",
				  bpf_program__section_name(program));
	unlink(pin.s);
	if (bpf_obj_pin(link, pin.s))
		return fail_errno(error, -errno, "cannot pin %s", pin.s);
	return 0;
}

int owners_start(struct error *error)
{
	CLEANUP(destroyp) struct owners_bpf *skeleton = must(owners_bpf__open());
	struct bpf_program *program;
	struct stat netns;
	int err, map;

	if (access("/sys/kernel/btf/vmlinux", R_OK))
		return fail(error, -ENOTSUP,
			    "the socket hooks need a kernel built with CONFIG_DEBUG_INFO_BTF");
	if (stat("/proc/self/ns/net", &netns))
		return fail_errno(error, -errno, "cannot read /proc/self/ns/net");
	skeleton->rodata->may_read_kernel = process_may_read_kernel();
	skeleton->rodata->home_netns = netns.st_ino;

	err = pins_load(skeleton->obj, "the socket hooks", error);
	bpf_object__for_each_program(program, skeleton->obj)
		err = err ?: attach(program, error);
	if (err) {
		owners_remove();
		return err;
	}

	map = fcntl(bpf_map__fd(skeleton->maps.owners), F_DUPFD_CLOEXEC, 0);
	return map < 0 ? fail_errno(error, -errno, "cannot keep the map of owners") : map;
}

void owners_remove(void)
{
	CLEANUP(destroyp) struct owners_bpf *skeleton = must(owners_bpf__open());
	struct bpf_program *program;

	bpf_object__for_each_program(program, skeleton->obj)
		unlink(link_pin(program).s);
	unlink(PINS "/owners");
}

bool owners_find(int map, const struct ps_tuple *tuple, struct owner *owner)
{
	struct ps_tuple key = *tuple;
	struct ps_owner found;

	key.vlan = 0;
	if (tuple->protocol == IPPROTO_UDP)
		key = (struct ps_tuple){ .protocol = IPPROTO_UDP, .local_port = tuple->local_port };
	if (map < 0 || !tuple->local_port || bpf_map_lookup_elem(map, &key, &found))
		return false;

	*owner = (struct owner){ .pid = found.pid,
				 .uid = found.pid ? found.uid : NO_UID,
				 .kernel = !found.pid };
	copy_name(owner->comm, found.comm);
	return true;
}
