// SPDX-License-Identifier: GPL-2.0-only
#include <bpf/bpf.h>
#include <linux/pkt_cls.h>
#include <linux/pkt_sched.h>
#include <linux/rtnetlink.h>
#include "lib/text.h"
#include "sources/pins.h"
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
#define FILTER_HANDLE 0x706c616e /* "plan" */
#define FILTER_PRIORITIES 8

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

/* -EINVAL on a kernel with no tcx. */
static int tcx_first(__u32 ifindex, enum ps_direction dir, __u32 *id)
{
	__u32 ids[TCX_MAX_PROGRAMS] = { 0 }, count = ARRAY_SIZE(ids);
	int err = bpf_prog_query((int)ifindex, tcx_type(dir), 0, NULL, ids, &count);

	*id = ids[0];
	return err == -ENOENT ? 0 : err;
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
	LIBBPF_OPTS(bpf_link_create_opts, first, .flags = TCX_BEFORE);
	struct word pin = tcx_pin(ifindex, dir);
	CLEANUP(closep) int old = bpf_obj_get(pin.s);
	CLEANUP(closep) int link = -1;
	__u32 id;

	/* Taking over a crashed agent's link misses no packet. */
	if (old >= 0 && !bpf_link_update(old, program->fd, NULL) && !tcx_first(ifindex, dir, &id) &&
	    id == program->id)
		return TC_KEPT;

	tcx_remove(ifindex, dir);
	link = bpf_link_create(program->fd, (int)ifindex, tcx_type(dir), &first);
	if (link < 0 || bpf_obj_pin(link, pin.s))
		return fail_errno(error, -errno, "cannot attach by tcx");
	return TC_ATTACHED;
}

struct filters {
	unsigned int seen;
	__u32 priority, id; /* of ours, or 0 */
	bool first;
};

static void read_filter(const struct nlmsghdr *message, void *context)
{
	const struct tcmsg *header = mnl_nlmsg_get_payload(message);
	const struct nlattr *options = netlink_find(message, sizeof(*header), TCA_OPTIONS);
	struct filters *filters = context;

	/* Each priority is announced by an entry with no handle. */
	if (!header->tcm_handle ||
	    netlink_number(netlink_find(message, sizeof(*header), TCA_CHAIN)))
		return;
	if (header->tcm_handle == FILTER_HANDLE &&
	    !strcmp(netlink_string(netlink_find(message, sizeof(*header), TCA_KIND)), "bpf")) {
		filters->priority = TC_H_MAJ(header->tcm_info) >> 16;
		filters->id = netlink_number(netlink_find_nested(options, TCA_BPF_ID));
		filters->first = !filters->seen;
	}
	filters->seen++;
}

static int tc_get(struct mnl_socket *route, __u16 type, __u16 flags, __u32 ifindex, __u32 parent,
		  netlink_handler *handler, void *context)
{
	NETLINK_REQUEST(buffer);
	struct nlmsghdr *request = netlink_request(buffer, type, flags, sizeof(struct tcmsg));
	struct tcmsg *header = mnl_nlmsg_get_payload(request);

	header->tcm_ifindex = (int)ifindex;
	header->tcm_parent = parent;
	return netlink_talk(route, request, handler, context, NULL);
}

static struct filters clsact_filters(struct mnl_socket *route, __u32 ifindex, enum ps_direction dir)
{
	struct filters filters = { 0 };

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

static int clsact_attach(const struct bpf_tc_hook *hook, __u32 priority,
			 const struct tc_program *program)
{
	LIBBPF_OPTS(bpf_tc_opts, filter, .prog_fd = program->fd, .flags = BPF_TC_F_REPLACE,
		    .handle = FILTER_HANDLE, .priority = priority);

	return bpf_tc_attach(hook, &filter);
}

/* The qdisc stays, since others may have put filters on it. */
static void clsact_detach(const struct bpf_tc_hook *hook, __u32 priority)
{
	LIBBPF_OPTS(bpf_tc_opts, filter, .handle = FILTER_HANDLE, .priority = priority);

	if (priority)
		bpf_tc_detach(hook, &filter);
}

static int clsact_ensure(struct mnl_socket *route, __u32 ifindex, enum ps_direction dir,
			 const struct tc_program *program, struct error *error)
{
	struct filters filters = clsact_filters(route, ifindex, dir);
	struct bpf_tc_hook hook = clsact_hook(ifindex, dir);
	bool is_ingress = false;
	int err = 0;

	if (filters.first && filters.id == program->id)
		return TC_KEPT;

	/* That qdisc would take an egress filter too, and run it on ingress. */
	tc_get(route, RTM_GETQDISC, NLM_F_ECHO, ifindex, TC_H_INGRESS, read_qdisc, &is_ingress);
	if (is_ingress)
		return fail(error, -EBUSY,
			    "it has an ingress qdisc, which leaves no room for clsact");

	if (filters.first || filters.priority > 1) {
		if (filters.id != program->id)
			err = clsact_attach(&hook, filters.priority, program);
		return err	     ? fail_errno(error, err, "cannot replace the tc filter") :
		       filters.first ? TC_KEPT :
				       TC_BEHIND;
	}

	clsact_detach(&hook, filters.priority);
	bpf_tc_hook_create(&hook);
	/* A priority holds filters of one kind and protocol, and says EINVAL to others. */
	err = -EINVAL;
	for (__u32 priority = 1; priority <= FILTER_PRIORITIES && err == -EINVAL; priority++)
		err = clsact_attach(&hook, priority, program);
	if (err)
		return fail_errno(error, err, "cannot add a tc filter");
	return clsact_filters(route, ifindex, dir).first ? TC_ATTACHED : TC_BEHIND;
}

int tc_ensure(struct mnl_socket *route, __u32 ifindex, enum ps_direction dir,
	      const struct tc_program *program, struct error *error)
{
	__u32 id;
	int err = tcx_first(ifindex, dir, &id);

	if (err == -EINVAL)
		return clsact_ensure(route, ifindex, dir, program, error);
	if (err)
		return fail_errno(error, err, "cannot list its tcx programs");
	return id == program->id ? TC_KEPT : tcx_ensure(ifindex, dir, program, error);
}

void tc_remove(struct mnl_socket *route, __u32 ifindex)
{
	for (int dir = 0; dir < PS_DIRECTIONS; dir++) {
		struct bpf_tc_hook hook = clsact_hook(ifindex, dir);

		tcx_remove(ifindex, dir);
		clsact_detach(&hook, clsact_filters(route, ifindex, dir).priority);
	}
}
