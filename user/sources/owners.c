// SPDX-License-Identifier: GPL-2.0-only
#include <bpf/bpf.h>
#include <netinet/in.h>
#include <sys/stat.h>
#include "lib/addr.h"
#include "owners.skel.h"
#include "sources/census.h"
#include "sources/owners.h"
#include "sources/pins.h"
#include "sources/process.h"

#define FIRST_CENSUS_MS 2000
#define STUCK_MS 10000

struct owners {
	struct owners_bpf *skeleton;
	struct ring_buffer *notices;
	struct roster *roster;
	struct census census;
	__u64 ms; /* of the latest poll */
};

#define MAP_FD(o, name) bpf_map__fd((o)->skeleton->maps.name)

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

static struct process *enrol(struct owners *o, const struct ps_owner *noted)
{
	return process_enrol(o->roster, MAP_FD(o, cgroups), noted, o->ms);
}

static int on_notice(void *context, void *data, size_t size)
{
	const struct ps_notice *notice = data;
	struct owners *o = context;

	census_note_device(enrol(o, &notice->owner), notice->node, -1, o->ms);
	return 0;
}

static int load(struct owners *o, struct error *error)
{
	struct bpf_program *program;
	struct stat netns;
	int err;

	if (access("/sys/kernel/btf/vmlinux", R_OK))
		return fail(error, -ENOTSUP,
			    "the socket hooks need a kernel built with CONFIG_DEBUG_INFO_BTF");
	if (stat("/proc/self/ns/net", &netns))
		return fail_errno(error, -errno, "cannot read /proc/self/ns/net");
	o->skeleton->rodata->may_read_kernel = process_may_read_kernel();
	o->skeleton->rodata->home_netns = netns.st_ino;

	err = pins_prepare(error) ?: pins_load(o->skeleton->obj, "the socket hooks", error);
	bpf_object__for_each_program(program, o->skeleton->obj)
		err = err ?: attach(program, error);
	if (err)
		return err;
	o->notices = ring_buffer__new(MAP_FD(o, notices), on_notice, o, NULL);
	return o->notices ? 0 : fail_errno(error, -errno, "cannot map the socket hooks' notices");
}

struct owners *owners_start(struct roster *roster, struct error *error)
{
	struct owners *o = must(calloc(1, sizeof(*o)));

	o->skeleton = must(owners_bpf__open());
	o->roster = roster;
	if (load(o, error)) {
		owners_close(o);
		return NULL;
	}
	o->census.owners = MAP_FD(o, owners);
	owners_poll(o, FIRST_CENSUS_MS, now_ms());
	return o;
}

void owners_close(struct owners *o)
{
	if (!o)
		return;
	census_close(&o->census);
	ring_buffer__free(o->notices);
	owners_bpf__destroy(o->skeleton);
	free(o);
}

void owners_remove(void)
{
	CLEANUP(destroyp) struct owners_bpf *skeleton = must(owners_bpf__open());
	struct bpf_program *program;

	bpf_object__for_each_program(program, skeleton->obj)
		unlink(link_pin(program).s);
	unlink(PINS "/owners");
	unlink(PINS "/handshakes");
	unlink(PINS "/notices");
}

int owners_fd(const struct owners *o)
{
	return MAP_FD(o, notices);
}

bool owners_poll(struct owners *o, __u64 wait_ms, __u64 ms)
{
	o->ms = ms;
	ring_buffer__consume(o->notices);
	if (__atomic_exchange_n(&o->skeleton->bss->notices_were_lost, false, __ATOMIC_RELAXED))
		o->census.whole = false;
	return census_poll(&o->census, o->roster, wait_ms, ms);
}

void owners_report(const struct owners *o, struct model *model, __u64 ms)
{
	if (!o->census.whole || (o->census.errand && ms - o->census.started_ms > STUCK_MS))
		model_blind(
			model,
			"some leaks with no signature: which processes have a GPU is not yet known");
}

/* A tunnel's source port is a hash, and no socket's. These are VXLAN's, Linux's own and Geneve's. */
static bool is_tunnel(const struct ps_tuple *t)
{
	__u16 port = ntohs(t->peer_port);

	return port == 4789 || port == 8472 || port == 6081;
}

static bool find_udp(const struct owners *o, const struct ps_tuple *t, __u64 began_ms,
		     struct ps_socket *socket)
{
	struct ps_tuple key = { .protocol = IPPROTO_UDP, .local_port = t->local_port };

	return !is_tunnel(t) && !bpf_map_lookup_elem(MAP_FD(o, owners), &key, socket) &&
	       (!socket->closed_ms || socket->closed_ms >= began_ms);
}

/* No kind of NAT changes all of these, and by chance none would be the same. */
static bool could_be_translated(const struct ps_tuple *a, const struct ps_tuple *b)
{
	union ps_addr peer_a = tuple_addr(a, false), peer_b = tuple_addr(b, false);

	return a->local_port == b->local_port || a->peer_port == b->peer_port ||
	       addr_equal(&peer_a, &peer_b);
}

static bool find_tcp(const struct owners *o, const struct ps_flow *flow, struct ps_socket *socket)
{
	struct ps_handshake handshake = { flow->first_seq, flow->client == PS_CLIENT_PEER };
	struct ps_tuple key = flow->key.tuple, inside;

	/* With another first number, the record is of an earlier connection. */
	key.vlan = 0;
	if (!bpf_map_lookup_elem(MAP_FD(o, owners), &key, socket) &&
	    (!flow->syns || !socket->first_seq || socket->first_seq == flow->first_seq))
		return true;

	if (!flow->syns || bpf_map_lookup_elem(MAP_FD(o, handshakes), &handshake, &inside) ||
	    !could_be_translated(&inside, &key) ||
	    bpf_map_lookup_elem(MAP_FD(o, owners), &inside, socket) ||
	    socket->first_seq != flow->first_seq)
		return false;
	/* If the flow idles out, the next will have no handshake to go by. */
	bpf_map_update_elem(MAP_FD(o, owners), &key, socket, BPF_ANY);
	return true;
}

bool owners_find(struct owners *o, const struct ps_flow *flow, __u64 began_ms,
		 struct ps_socket *socket, struct process **process)
{
	const struct ps_tuple *t = &flow->key.tuple;

	if (!t->local_port || !(t->protocol == IPPROTO_UDP ? find_udp(o, t, began_ms, socket) :
							     find_tcp(o, flow, socket)))
		return false;
	*process = socket->owner.pid ? enrol(o, &socket->owner) : NULL;
	return true;
}
