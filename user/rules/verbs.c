// SPDX-License-Identifier: GPL-2.0-only
/* Failing verbs calls. Libraries make calls that fail harmlessly, so one is a finding only with its cause. */
#include "lib/addr.h"
#include "rules/advice.h"

static bool explain_memlock(struct advice *a, const struct verbs_failure *failure)
{
	if (!verbs_hit_memlock(&failure->asked, failure->error, failure->memlock_bytes,
			       failure->pinned_bytes))
		return false;
	a->f->code = "memlock-low";
	append(a->f->summary, "a job cannot register memory");
	diagnose_memlock(a, failure->memlock_bytes);
	return true;
}

static bool explain_pkey(struct advice *a, const struct verbs_failure *failure,
			 const struct habitat_hca *hca)
{
	if (!(failure->asked.flags & PS_ASKED_PKEY) ||
	    !diagnose_pkey(a, hca, failure->asked.pkey_index))
		return false;
	a->f->code = "pkey-wrong";
	append(a->f->summary, "a job's queue pairs are not in the plane's partition");
	return true;
}

static bool is_unreachable(int error)
{
	return error == ENETUNREACH || error == EHOSTUNREACH || error == ETIMEDOUT;
}

static bool explain_gid(struct advice *a, const struct verbs_failure *failure,
			const struct habitat_hca *hca)
{
	const struct habitat_gid *gid = habitat_gid(a->h, hca, failure->asked.gid_index);
	const union ps_addr *peer = &failure->asked.peer;

	/* The kernel refuses a GID that does not suit the peer's, and times out on one that leads nowhere. */
	if (!is_unreachable(failure->error) && failure->error != EINVAL &&
	    failure->error != ENODATA && failure->error != ENOENT)
		return false;
	if (!diagnose_gid(a, hca, failure->asked.gid_index, false)) {
		if (!gid || gid_is_link_local(&gid->addr) || !gid_is_link_local(peer))
			return false;
		advice_observe(
			a,
			"The peer offered a link-local GID, which this port's, %s, cannot be paired with.",
			addr_text(&gid->addr).s);
		advice_act(a,
			   "Run planestat preflight on the peer: its GID index is the wrong one.");
	}
	a->f->code = "gid-wrong";
	append(a->f->summary, "a job's queue pairs cannot connect with the GID that it chose");
	return true;
}

static bool explain_rails(struct advice *a, const struct verbs_failure *failure,
			  const struct habitat_hca *hca)
{
	const struct habitat_gid *gid = habitat_gid(a->h, hca, failure->asked.gid_index);
	const union ps_addr *peer = &failure->asked.peer;
	const struct habitat_route *bound = gid ? habitat_route(a->h, peer, &gid->addr) : NULL;
	const struct habitat_route *unbound = habitat_route(a->h, peer, NULL);
	__u16 planes = ps_peer_planes(&a->model->s.tables, peer) & rail_planes(a->model);
	const struct address *from = gid ? model_address(a->model, &gid->addr) : NULL;

	if (!is_unreachable(failure->error) || !bound || bound->netdev[0] || !planes || !from ||
	    !hca_is_rail(a->model, hca))
		return false;
	a->f->code = "rails-unrouted";
	a->f->netdev = from->netdev;
	append(a->f->summary, "a job's queue pairs cannot connect from one rail to another");
	advice_observe(a,
		       "From %s (%s) there is no route to %s, which is on another rail's subnet.",
		       from->netdev, addr_prefix_text(&from->addr, from->length).s,
		       addr_text(peer).s);
	if (unbound && unbound->netdev[0])
		advice_observe(
			a,
			"An unbound socket would use %s, but a queue pair keeps to its own port.",
			unbound->netdev);
	if (a->model->s.intents[ps_first_plane(planes)].rails_apart) {
		advice_set(a, NCCL_CROSS_NIC, "0");
		advice_act(
			a,
			"The map keeps the rails apart, so give the job the same GPUs on each node, and leave PXN on.");
		return true;
	}
	a->f->blame = BLAME_NODE;
	advice_act(
		a,
		"Keep the job on its rails with NCCL_CROSS_NIC=0 and PXN on, or give each rail a gateway:");
	advise_route(a, plane_subnet(a->model, ps_first_plane(planes), peer), "GATEWAY",
		     from->netdev);
	append(a->f->fix, " metric %u", 1000 + from->ifindex);
	return true;
}

static bool explain(struct advice *a, const struct verbs_failure *failure)
{
	const struct habitat_hca *hca = habitat_hca(a->h, failure->device, failure->asked.port);

	if (explain_memlock(a, failure))
		return true;
	if (!hca || !verbs_concerns_path(&failure->asked))
		return false;
	return explain_pkey(a, failure, hca) ||
	       ((failure->asked.flags & PS_ASKED_GID) &&
		(explain_gid(a, failure, hca) || explain_rails(a, failure, hca)));
}

static void describe(const struct model *model, const struct verbs_failure *failure,
		     struct finding *f)
{
	const struct ps_tables *t = &model->s.tables;
	int row = ps_find_device(t, failure->device, failure->asked.port ?: 1);

	f->severity = SEVERITY_FAULT;
	f->owner = &failure->owner;
	f->device = failure->device;
	if (row >= 0)
		f->actual_plane = model_plane_name(model, ps_rdma_plane(t, ps_all_served(t, row)));
	append(f->evidence, "%s", verb_name(failure->asked.verb));
	if (failure->asked.bytes)
		append(f->evidence, " of %s", text_bytes(failure->asked.bytes).s);
	if (failure->asked.flags & PS_ASKED_GID)
		append(f->evidence, " to %s", addr_text(&failure->asked.peer).s);
	append(f->evidence, " failed on %s for %s (pid %u): %s", failure->device,
	       failure->owner.comm, failure->owner.pid, strerror(failure->error));
}

/* A job's ranks all fail alike, and make one finding. */
static struct finding *find_alike(finding_list *findings, size_t first, const struct finding *f)
{
	for (size_t i = first; i < findings->n; i++)
		if (!strcmp(findings->at[i].code, f->code) &&
		    owners_work_together(findings->at[i].owner, f->owner))
			return &findings->at[i];
	return NULL;
}

static void add_pid(struct finding *f, __u32 pid)
{
	for (unsigned int i = 0; i < f->nr_pids; i++)
		if (f->pids[i] == pid)
			return;
	if (f->nr_pids < ARRAY_SIZE(f->pids))
		f->pids[f->nr_pids++] = pid;
}

void rule_verbs(const struct model *model, finding_list *findings)
{
	size_t first = findings->n;
	struct habitat habitat;

	vec_for_each(failure, &model->failures) {
		struct finding found = { .blame = BLAME_JOB }, *f;
		struct advice a = { model, &habitat, &found };

		model_habitat(model, failure->owner.pid, &habitat);
		if (!explain(&a, failure))
			continue;
		advice_finish(&a, "Restart the job");
		describe(model, failure, &found);
		f = find_alike(findings, first, &found);
		if (!f) {
			f = vec_push(findings);
			*f = found;
		}
		add_pid(f, failure->owner.pid);
	}
}
