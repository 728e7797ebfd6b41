// SPDX-License-Identifier: GPL-2.0-only
/* Turns each offence into a finding: what was seen, why, and what to do. */
#include "lib/addr.h"
#include "model/services.h"
#include "rules/rules.h"

#define PEERS_NAMED 3

static void describe_owner(const struct offence *offence, struct finding *f)
{
	const struct owner *owner = &offence->owner;
	struct word group = owner_group(owner);

	if (offence->hidden)
		append(f->evidence, "another user's process");
	else if (owner_client(owner))
		append(f->evidence, "%s in the kernel (%s)", owner_client(owner), owner->comm);
	else if (owner->kernel)
		append(f->evidence, "the kernel%s%s%s", *owner->comm ? " (" : "", owner->comm,
		       *owner->comm ? ")" : "");
	else if (!owner->pid && offence->inference == INFERRED_FROM_COUNTERS)
		append(f->evidence, "one of several jobs");
	else if (!owner->pid)
		append(f->evidence, "an unknown process");
	else if (offence->nr_pids > 1 && *group.s)
		append(f->evidence, "%u%s processes of %s (%s, pid %u, and others)",
		       offence->nr_pids, offence->nr_pids == OFFENCE_PIDS ? " or more" : "",
		       group.s, owner->comm, owner->pid);
	else
		append(f->evidence, "%s (pid %u%s)%s%s", owner->comm, owner->pid,
		       offence->nr_pids > 1 ? ", and others" : "", *group.s ? " of " : "", group.s);
}

static void describe_peers(const struct offence *offence, struct finding *f)
{
	for (unsigned int i = 0; i < MIN(offence->nr_peers, PEERS_NAMED); i++)
		append(f->evidence, "%s%s", i ? ", " : "", addr_text(&offence->peers[i]).s);
	if (offence->nr_peers > PEERS_NAMED)
		append(f->evidence, " and %s%u more", offence->more_peers ? "over " : "",
		       offence->nr_peers - PEERS_NAMED);
	if (!offence->nr_peers && offence->lid)
		append(f->evidence, "LID %u", offence->lid);
	else if (!offence->nr_peers)
		append(f->evidence,
		       offence->hidden ? "its peers" : "a peer that only the module could name");
}

static const char *const grounds[INFERENCES] = {
	[INFERRED_FROM_FRAMING] =
		"it holds a GPU, and the connection is framed as that library's are",
	[INFERRED_FROM_MUTUAL] = "it holds a GPU, and that node also connects to its job",
	[INFERRED_FROM_SET_UP] = "it holds a GPU, and its job has set-up connections to its peers",
	[INFERRED_FROM_RING] =
		"it holds a GPU, and its job both sends and receives in bulk on ephemeral ports",
	[INFERRED_FROM_QP_SET_UP] = "it also holds NCCL's queue-pair set-up connections",
	[INFERRED_FROM_RAILS] =
		"it holds a GPU, and the same thread connected queue pairs on the rails",
	[INFERRED_FROM_SELECTOR] = "it holds a GPU, and its NCCL_IB_HCA selects that port",
	[INFERRED_FROM_COUNTERS] =
		"no queue pair that the kernel knows of accounts for that, as with DEVX",
};

static void describe(const struct offence *offence, struct finding *f)
{
	const char *kind = opening_name(offence->opening) ?: service_name(offence->service_port);
	__u64 bytes = offence->bytes.tx;

	ps_add(&bytes, offence->bytes.rx);
	describe_owner(offence, f);
	if (offence->inference == INFERRED_FROM_COUNTERS) {
		append(f->evidence, " holds a GPU and has %s open", offence->device);
	} else if (offence->rdma) {
		append(f->evidence, " connected a queue pair to ");
		describe_peers(offence, f);
		append(f->evidence, " on %s", offence->device);
	} else {
		append(f->evidence, " moved %s", text_bytes(bytes).s);
		if (kind)
			append(f->evidence, " of %s data%s", kind,
			       offence->opening ? " over TCP" : "");
		else if (offence->service_port)
			append(f->evidence, " on port %u", offence->service_port);
		append(f->evidence, " with ");
		describe_peers(offence, f);
		append(f->evidence, " on %s", offence->netdev);
	}
	if (offence->nr_ports > 1)
		append(f->evidence, " and %u other port%s", offence->nr_ports - 1,
		       offence->nr_ports > 2 ? "s" : "");
	if (offence->rdma && bytes && bytes != PS_UNKNOWN)
		append(f->evidence, ", which has since carried %s", text_bytes(bytes).s);
	if (offence->inference)
		append(f->evidence, "; %s", grounds[offence->inference]);
}

static void summarise(const struct ps_verdict *v, struct finding *f)
{
	static const char *const subjects[PS_CODES] = {
		[PS_GPU_LEAK_TCP] = "GPU traffic is going over TCP",
		[PS_GPU_LEAK_RDMA] = "GPU traffic is going over RDMA",
		[PS_GPU_TCP_FALLBACK] = "GPU traffic is using TCP, not RDMA,",
		[PS_STORAGE_LEAK] = "storage traffic is",
		[PS_MANAGEMENT_ON_COMPUTE] = "management traffic is",
		[PS_WRONG_RAIL] = "traffic is taking another rail than its address's",
		[PS_CROSS_RAIL] = "a job is crossing rails",
	};

	if (v->code == PS_WRONG_EGRESS)
		append(f->summary, "traffic for the %s plane is leaving", f->expected_plane);
	else
		append(f->summary, "%s", subjects[v->code]);
	if (f->actual_plane)
		append(f->summary, " on the %s plane", f->actual_plane);
	else
		append(f->summary, " on a port in no plane");
}

static enum severity severity_of(const struct model *model, struct finding *f)
{
	const struct ps_verdict *v = &f->offence->verdict;

	if ((PS_PLANE_BIT(v->expected) | PS_PLANE_BIT(v->actual)) & model->s.tables.guessed) {
		append(f->cause, " The planes were guessed; write a plane map to be sure.");
		return SEVERITY_WARNING;
	}
	/* The first two slow no job, a port in no plane may be only a gap in the map, and a rail is still a rail. */
	if (v->code == PS_MANAGEMENT_ON_COMPUTE || v->code == PS_WRONG_EGRESS ||
	    v->actual == PS_NO_PLANE || v->code == PS_WRONG_RAIL)
		return SEVERITY_WARNING;
	return SEVERITY_FAULT;
}

void rule_misroutes(const struct model *model, finding_list *findings)
{
	vec_for_each(offence, &model->offences) {
		struct finding *f = vec_push(findings);

		f->offence = offence;
		f->owner = &offence->owner;
		f->netdev = offence->netdev;
		f->device = offence->device;
		f->nr_pids = offence->nr_pids;
		memcpy(f->pids, offence->pids, sizeof(f->pids));
		f->code = ps_code_name(offence->verdict.code);
		f->expected_plane = model_plane_name(model, offence->verdict.expected);
		f->actual_plane = model_plane_name(model, offence->verdict.actual);
		summarise(&offence->verdict, f);
		describe(offence, f);
		if (offence->verdict.code == PS_WRONG_RAIL ||
		    offence->verdict.code == PS_CROSS_RAIL)
			explain_crossing(model, f);
		else
			explain_offence(model, f);
		f->severity = severity_of(model, f);
	}
}
