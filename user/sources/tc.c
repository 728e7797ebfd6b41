// SPDX-License-Identifier: GPL-2.0-only
#include <bpf/bpf.h>
#include <fcntl.h>
#include <linux/if_arp.h>
#include <linux/pkt_cls.h>
#include <linux/pkt_sched.h>
#include <linux/rtnetlink.h>
#include "lib/text.h"
#include "sources/pins.h"
#include "sources/rundir.h"
#include "sources/tc.h"

/* From Linux 6.6, which is newer than the headers that this may be built with. */
#define TCX_INGRESS 46
#define TCX_EGRESS 47
#define TCX_BEFORE (1U << 3)
#define TCX_MAX_PROGRAMS 64

/*
 * A filter with a handle of its own goes ahead of those already at its
 * priority, and stays there when they are replaced.
 */
#define AGENT_HANDLE 0x706c616e /* "plan" */
#define VISITOR_HANDLE 0x70726563 /* "prec" */
#define FILTER_PRIORITIES 8

/* A visitor locks the byte at its netdev's index. */
#define VISITOR_LOCKS RUN_DIRECTORY "/record.lock"

struct tc_framing tc_framing(__u32 link_type)
{
	if (link_type == ARPHRD_ETHER || link_type == ARPHRD_LOOPBACK)
		return (struct tc_framing){ ETH_HLEN, 0 };
	/* IPoIB comes behind a pseudo-address, and a tunnel has no header. */
	return link_type == ARPHRD_INFINIBAND ? (struct tc_framing){ 24, 20 } :
						(struct tc_framing){ 0, 0 };
}

static struct bpf_prog_info program_info(int fd)
{
	struct bpf_prog_info info = { 0 };
	__u32 size = sizeof(info);

	bpf_obj_get_info_by_fd(fd, &info, &size);
	return info;
}

struct tc_program tc_identify(int fd)
{
	return (struct tc_program){ fd, program_info(fd).id };
}

static bool is_planestat(__u32 id)
{
	static const char *const names[] = { "ps_ingress", "ps_egress", "ps_rec_ingress",
					     "ps_rec_egress" };
	CLEANUP(closep) int fd = bpf_prog_get_fd_by_id(id);
	struct bpf_prog_info info = program_info(fd);

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (!strcmp(info.name, names[i]))
			return true;
	return false;
}

static enum bpf_attach_type tcx_type(enum ps_direction dir)
{
	return dir == PS_TX ? TCX_EGRESS : TCX_INGRESS;
}

static struct word tcx_pin(__u32 ifindex, enum ps_direction dir)
{
	struct word path = { "" };

	append(path.s, PINS "/link_%s_%u", dir == PS_TX ? "egress" : "ingress", ifindex);
	return path;
}

/* Returns whether program @id is first, or a negative errno: -EINVAL on a kernel with no tcx. */
static int tcx_is_first(__u32 ifindex, enum ps_direction dir, __u32 id)
{
	__u32 ids[TCX_MAX_PROGRAMS] = { 0 }, count = ARRAY_SIZE(ids);
	int err = bpf_prog_query((int)ifindex, tcx_type(dir), 0, NULL, ids, &count);

	if (err)
		return err == -ENOENT ? 0 : err;
	for (__u32 i = 0; i < count; i++)
		if (ids[i] == id || !is_planestat(ids[i]))
			return ids[i] == id;
	return 0;
}

static int tcx_attach(__u32 ifindex, enum ps_direction dir, const struct tc_program *program)
{
	LIBBPF_OPTS(bpf_link_create_opts, first, .flags = TCX_BEFORE);

	return bpf_link_create(program->fd, (int)ifindex, tcx_type(dir), &first);
}

static void tcx_remove(__u32 ifindex, enum ps_direction dir)
{
	struct word pin = tcx_pin(ifindex, dir);
	CLEANUP(closep) int link = bpf_obj_get(pin.s);

	/* Unpinning detaches too, but only some time later. */
	if (link >= 0)
		bpf_link_detach(link);
	unlink(pin.s);
}

static int tcx_ensure(__u32 ifindex, enum ps_direction dir, const struct tc_program *program,
		      struct error *error)
{
	struct word pin = tcx_pin(ifindex, dir);
	CLEANUP(closep) int old = bpf_obj_get(pin.s);
	CLEANUP(closep) int link = -1;

	/* Taking over a crashed agent's link misses no packet. */
	if (old >= 0 && !bpf_link_update(old, program->fd, NULL) &&
	    tcx_is_first(ifindex, dir, program->id) > 0)
		return TC_KEPT;

	tcx_remove(ifindex, dir);
	link = tcx_attach(ifindex, dir, program);
	if (link < 0 || bpf_obj_pin(link, pin.s))
		return fail_errno(error, -errno, "cannot attach by tcx");
	return TC_ATTACHED;
}

struct filters {
	__u32 handle; /* of the one that is sought */
	__u32 priority, id; /* its own, or 0 */
	bool first;
	bool foreign, visited; /* whether a stranger's has been seen, and a visitor's */
};

static void read_filter(const struct nlmsghdr *message, void *context)
{
	const struct tcmsg *header = nlmsg_data(message);
	const struct nlattr *options = netlink_find(message, sizeof(*header), TCA_OPTIONS);
	const char *kind = netlink_string(netlink_find(message, sizeof(*header), TCA_KIND));
	struct filters *filters = context;

	/* Each priority is announced by an entry with no handle. */
	if (!header->tcm_handle ||
	    netlink_number(netlink_find(message, sizeof(*header), TCA_CHAIN)))
		return;
	if (strcmp(kind, "bpf") ||
	    (header->tcm_handle != AGENT_HANDLE && header->tcm_handle != VISITOR_HANDLE)) {
		filters->foreign = true;
		return;
	}
	filters->visited |= header->tcm_handle == VISITOR_HANDLE;
	if (header->tcm_handle == filters->handle) {
		filters->priority = TC_H_MAJ(header->tcm_info) >> 16;
		filters->id = netlink_number(netlink_find_nested(options, TCA_BPF_ID));
		filters->first = !filters->foreign;
	}
}

static int tc_get(struct netlink *route, __u16 type, __u16 flags, __u32 ifindex, __u32 parent,
		  netlink_handler *handler, void *context)
{
	NETLINK_REQUEST(buffer);
	struct nlmsghdr *request = netlink_request(buffer, type, flags, sizeof(struct tcmsg));
	struct tcmsg *header = nlmsg_data(request);

	header->tcm_ifindex = (int)ifindex;
	header->tcm_parent = parent;
	return netlink_talk(route, request, handler, context, NULL);
}

static struct filters clsact_filters(struct netlink *route, __u32 ifindex, enum ps_direction dir,
				     __u32 handle)
{
	struct filters filters = { .handle = handle };

	tc_get(route, RTM_GETTFILTER, NLM_F_DUMP, ifindex,
	       TC_H_MAKE(TC_H_CLSACT, dir == PS_TX ? TC_H_MIN_EGRESS : TC_H_MIN_INGRESS),
	       read_filter, &filters);
	return filters;
}

static void read_qdisc(const struct nlmsghdr *message, void *is_ingress)
{
	*(bool *)is_ingress = !strcmp(
		netlink_string(netlink_find(message, sizeof(struct tcmsg), TCA_KIND)), "ingress");
}

static struct bpf_tc_hook clsact_hook(__u32 ifindex, enum ps_direction dir)
{
	LIBBPF_OPTS(bpf_tc_hook, hook, .ifindex = (int)ifindex,
		    .attach_point = dir == PS_TX ? BPF_TC_EGRESS : BPF_TC_INGRESS);

	return hook;
}

static int clsact_attach(const struct bpf_tc_hook *hook, __u32 handle, __u32 priority,
			 const struct tc_program *program)
{
	LIBBPF_OPTS(bpf_tc_opts, filter, .prog_fd = program->fd, .flags = BPF_TC_F_REPLACE,
		    .handle = handle, .priority = priority);

	return bpf_tc_attach(hook, &filter);
}

/* The qdisc stays, since others may have put filters on it. */
static void clsact_detach(const struct bpf_tc_hook *hook, __u32 handle, __u32 priority)
{
	LIBBPF_OPTS(bpf_tc_opts, filter, .handle = handle, .priority = priority);

	if (priority)
		bpf_tc_detach(hook, &filter);
}

static void clsact_remove(struct netlink *route, __u32 ifindex, __u32 handle)
{
	for (int dir = 0; dir < PS_DIRECTIONS; dir++) {
		struct bpf_tc_hook hook = clsact_hook(ifindex, dir);

		clsact_detach(&hook, handle, clsact_filters(route, ifindex, dir, handle).priority);
	}
}

static int lock_visit(__u32 ifindex)
{
	struct flock byte = { .l_type = F_WRLCK, .l_start = ifindex, .l_len = 1 };
	int err, fd = rundir_open_lock(VISITOR_LOCKS);

	if (fd >= 0 && !fcntl(fd, F_OFD_SETLK, &byte))
		return fd;
	err = -errno;
	closep(&fd);
	return err;
}

/* Removes the filters of a visitor that died. */
static void clsact_sweep(struct netlink *route, __u32 ifindex)
{
	CLEANUP(closep) int lock = lock_visit(ifindex);

	if (lock >= 0)
		clsact_remove(route, ifindex, VISITOR_HANDLE);
}

static int clsact_ensure(struct netlink *route, __u32 ifindex, enum ps_direction dir, __u32 handle,
			 const struct tc_program *program, struct error *error)
{
	struct filters filters = clsact_filters(route, ifindex, dir, handle);
	struct bpf_tc_hook hook = clsact_hook(ifindex, dir);
	bool is_ingress = false;
	int err = 0;

	if (filters.visited && handle == AGENT_HANDLE)
		clsact_sweep(route, ifindex);
	if (filters.first && filters.id == program->id)
		return TC_KEPT;

	/* That qdisc would take an egress filter too, and run it on ingress. */
	tc_get(route, RTM_GETQDISC, NLM_F_ECHO, ifindex, TC_H_INGRESS, read_qdisc, &is_ingress);
	if (is_ingress)
		return fail(error, -EBUSY,
			    "it has an ingress qdisc, which leaves no room for clsact");

	if (filters.first || filters.priority > 1) {
		if (filters.id != program->id)
			err = clsact_attach(&hook, handle, filters.priority, program);
		return err	     ? fail_errno(error, err, "cannot replace the tc filter") :
		       filters.first ? TC_KEPT :
				       TC_BEHIND;
	}

	clsact_detach(&hook, handle, filters.priority);
	bpf_tc_hook_create(&hook);
	/* A priority holds filters of one kind and protocol, and says EINVAL to others. */
	err = -EINVAL;
	for (__u32 priority = 1; priority <= FILTER_PRIORITIES && err == -EINVAL; priority++)
		err = clsact_attach(&hook, handle, priority, program);
	if (err)
		return fail_errno(error, err, "cannot add a tc filter");
	return clsact_filters(route, ifindex, dir, handle).first ? TC_ATTACHED : TC_BEHIND;
}

int tc_ensure(struct netlink *route, __u32 ifindex, enum ps_direction dir,
	      const struct tc_program *program, struct error *error)
{
	int first = tcx_is_first(ifindex, dir, program->id);

	if (first == -EINVAL)
		return clsact_ensure(route, ifindex, dir, AGENT_HANDLE, program, error);
	if (first < 0)
		return fail_errno(error, first, "cannot list its tcx programs");
	return first ? TC_KEPT : tcx_ensure(ifindex, dir, program, error);
}

void tc_remove(struct netlink *route, __u32 ifindex)
{
	for (int dir = 0; dir < PS_DIRECTIONS; dir++)
		tcx_remove(ifindex, dir);
	clsact_remove(route, ifindex, AGENT_HANDLE);
	clsact_sweep(route, ifindex);
}

int tc_visit_begin(struct tc_visit *visit, __u32 ifindex, struct error *error)
{
	*visit = (struct tc_visit){ ifindex, lock_visit(ifindex), { -1, -1 } };
	if (visit->lock == -EAGAIN)
		return fail(error, -EBUSY, "another recording has it");
	return visit->lock < 0 ? fail_errno(error, visit->lock, "cannot lock " VISITOR_LOCKS) : 0;
}

int tc_visit_ensure(struct netlink *route, struct tc_visit *visit, enum ps_direction dir,
		    const struct tc_program *program, struct error *error)
{
	int first = tcx_is_first(visit->ifindex, dir, program->id);
	int *link = &visit->links[dir];

	if (first == -EINVAL)
		return clsact_ensure(route, visit->ifindex, dir, VISITOR_HANDLE, program, error);
	if (first < 0)
		return fail_errno(error, first, "cannot list its tcx programs");
	if (first)
		return TC_KEPT;
	closep(link);
	*link = tcx_attach(visit->ifindex, dir, program);
	return *link < 0 ? fail_errno(error, *link, "cannot attach by tcx") : TC_ATTACHED;
}

void tc_visit_end(struct netlink *route, struct tc_visit *visit)
{
	if (visit->lock < 0)
		return;
	for (int dir = 0; dir < PS_DIRECTIONS; dir++)
		closep(&visit->links[dir]);
	clsact_remove(route, visit->ifindex, VISITOR_HANDLE);
	close(visit->lock);
	visit->lock = -1;
}
