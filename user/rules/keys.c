// SPDX-License-Identifier: GPL-2.0-only
/* Why queue pairs on the right port still do not work: the GID, the partition key, or locked memory. */
#include "lib/addr.h"
#include "rules/advice.h"

static const struct intent *intent_of(const struct model *model, const struct habitat_hca *hca)
{
	return &model->s.intents[ps_rdma_plane(&model->s.tables, hca_planes(model, hca))];
}

static bool is_in_plane(const struct model *model, const struct habitat_hca *hca,
			const struct habitat_gid *gid)
{
	return ps_peer_planes(&model->s.tables, &gid->addr) & hca_planes(model, hca);
}

const struct habitat_gid *best_gid(const struct model *model, const struct habitat *h,
				   const struct habitat_hca *hca)
{
	const struct habitat_gid *best = NULL;
	int best_score = -1;

	habitat_for_each(gid, h, gids) {
		int score = 2 * is_in_plane(model, hca, gid) + ps_addr_is_ipv4(&gid->addr);

		if (&h->hcas[gid->hca] != hca || gid->version != 2 ||
		    gid_is_link_local(&gid->addr) || score <= best_score)
			continue;
		best = gid;
		best_score = score;
	}
	return best;
}

/* Whether NCCL, left to itself, would find the best GID on every rail. */
static bool default_is_best(const struct advice *a)
{
	habitat_for_each(hca, a->h, hcas) {
		const struct habitat_gid *best = best_gid(a->model, a->h, hca);

		if (best && hca_is_rail(a->model, hca) &&
		    nccl_default_gid(a->h, hca) != best->index)
			return false;
	}
	return true;
}

void advise_gid(struct advice *a)
{
	const struct habitat_gid *first = NULL;
	const struct ps_subnet *subnet;
	bool alike = true;

	habitat_for_each(hca, a->h, hcas) {
		const struct habitat_gid *best = best_gid(a->model, a->h, hca);

		if (!best || !hca_is_rail(a->model, hca))
			continue;
		first = first ?: best;
		alike &= best->index == first->index;
	}
	if (!first)
		return;
	if (habitat_get(a->h, SET_UCX_IB_GID_INDEX))
		advice_set(a, UCX_IB_GID_INDEX, "auto");
	advice_set(a, NCCL_IB_GID_INDEX, "%d", alike ? first->index : -1);
	if (alike || default_is_best(a))
		return;

	/* No one index suits every rail, so NCCL is told how to search. */
	advice_set(a, NCCL_IB_ADDR_FAMILY, ps_addr_is_ipv4(&first->addr) ? "AF_INET" : "AF_INET6");
	advice_set(a, NCCL_IB_ROCE_VERSION_NUM, "2");
	subnet = plane_subnet(a->model, ps_first_plane(rail_planes(a->model)), &first->addr);
	habitat_for_each(hca, a->h, hcas) {
		const struct habitat_gid *best = best_gid(a->model, a->h, hca);

		if (subnet && best && hca_is_rail(a->model, hca) &&
		    !ps_subnet_has(subnet, &best->addr))
			subnet = NULL;
	}
	if (subnet)
		advice_set(a, NCCL_IB_ADDR_RANGE, "%s",
			   addr_prefix_text(&subnet->prefix, subnet->length).s);
}

/* As words that follow "index 1 of mlx5_0", or NULL. */
static const char *gid_defect(const struct advice *a, const struct habitat_hca *hca,
			      const struct habitat_gid *gid, bool routed)
{
	const struct habitat_gid *best = best_gid(a->model, a->h, hca);

	if (!gid)
		return "is empty";
	/* Ports on one switch need no address, and then have nothing better. */
	if (!best && !routed)
		return NULL;
	if (gid_is_link_local(&gid->addr))
		return "is link-local, and cannot cross a router";
	if (gid->version == 1)
		return "is RoCE v1, and cannot cross a router";
	if (best && is_in_plane(a->model, hca, best) && !is_in_plane(a->model, hca, gid) &&
	    ps_addr_is_ipv4(&best->addr) == ps_addr_is_ipv4(&gid->addr))
		return "is an address outside the plane's subnets";
	return NULL;
}

bool diagnose_gid(struct advice *a, const struct habitat_hca *hca, long long index, bool routed)
{
	const struct habitat_gid *gid = habitat_gid(a->h, hca, index);
	const struct habitat_gid *best = best_gid(a->model, a->h, hca);
	const char *defect;

	routed |= intent_of(a->model, hca)->routed;
	defect = hca->infiniband || !hca->keys_known ? NULL : gid_defect(a, hca, gid, routed);
	if (!defect)
		return false;
	a->f->severity = !gid || routed ? SEVERITY_FAULT : SEVERITY_WARNING;
	advice_observe(a, "GID index %lld of %s%s%s%s %s.", index, hca->device, gid ? " (" : "",
		       gid ? addr_text(&gid->addr).s : "", gid ? ")" : "", defect);

	if (habitat_number(a->h, SET_NCCL_IB_GID_INDEX, -1) == index)
		advice_observe(a, "%s asks for it.",
			       setting_text(a->h, SET_NCCL_IB_GID_INDEX).text);
	else if (index && habitat_number(a->h, SET_UCX_IB_GID_INDEX, -1) == index)
		advice_observe(a, "%s asks for it.", setting_text(a->h, SET_UCX_IB_GID_INDEX).text);
	else if (!index && best && !ps_addr_is_ipv4(&best->addr))
		advice_observe(a,
			       "The port has no IPv4 GID, and a search for one ends at index 0.");

	if (!best) {
		a->f->blame = routed ? BLAME_NODE : BLAME_JOB;
		advice_observe(a, "The port has no routable RoCE v2 GID.");
		advice_act(a, "Give its netdev an address on the compute plane.");
		if (!routed)
			advice_set(a, NCCL_IB_GID_INDEX, "-1");
		return true;
	}
	advice_observe(a, "The RoCE v2 entry for %s is index %u.", addr_text(&best->addr).s,
		       best->index);
	if (habitat_get(a->h, SET_NCCL_IB_GID_INDEX) && default_is_best(a))
		advice_act(
			a,
			"NCCL 2.21 and later find it by themselves if NCCL_IB_GID_INDEX is unset.");
	advice_set(a, NCCL_IB_GID_INDEX, "%u", best->index);
	advise_gid(a);
	return true;
}

/* Two limited members of a partition cannot talk to each other. */
static bool pkey_works(const struct model *model, const struct habitat_hca *hca,
		       const struct habitat_pkey *pkey)
{
	__u64 wanted = intent_of(model, hca)->pkey;

	return wanted == PS_UNKNOWN ? pkey->key & PKEY_FULL_MEMBER :
				      (pkey->key & PKEY_PARTITION) == wanted;
}

const struct habitat_pkey *best_pkey(const struct model *model, const struct habitat *h,
				     const struct habitat_hca *hca)
{
	const struct habitat_pkey *best = NULL;

	habitat_for_each(pkey, h, pkeys)
		if (&h->hcas[pkey->hca] == hca && pkey_works(model, hca, pkey) &&
		    (!best || (pkey->key & ~best->key & PKEY_FULL_MEMBER)))
			best = pkey;
	return best;
}

void advise_pkey(struct advice *a)
{
	habitat_for_each(hca, a->h, hcas) {
		const struct habitat_pkey *best = best_pkey(a->model, a->h, hca);

		if (best && hca_is_rail(a->model, hca) &&
		    (best->index || habitat_get(a->h, SET_NCCL_IB_PKEY))) {
			advice_set(a, NCCL_IB_PKEY, "%u", best->index);
			return;
		}
	}
}

bool diagnose_pkey(struct advice *a, const struct habitat_hca *hca, long long index)
{
	const struct habitat_pkey *used = NULL, *best = best_pkey(a->model, a->h, hca);

	habitat_for_each(pkey, a->h, pkeys)
		if (&a->h->hcas[pkey->hca] == hca && pkey->index == index)
			used = pkey;
	if (!hca->infiniband || !hca->keys_known || (used && pkey_works(a->model, hca, used)))
		return false;

	a->f->severity = SEVERITY_FAULT;
	if (used)
		advice_observe(a,
			       "The job uses partition key index %lld, which on %s is 0x%04x: %s.",
			       index, hca->device, used->key,
			       used->key & PKEY_FULL_MEMBER ?
				       "not the plane's" :
				       "a limited member, which reaches no other");
	else
		advice_observe(a, "The job uses partition key index %lld, which on %s is empty.",
			       index, hca->device);
	if (habitat_number(a->h, SET_NCCL_IB_PKEY, 0) == index && index > PKEY_PARTITION)
		advice_observe(a, "NCCL_IB_PKEY takes an index, not a key.");

	if (best) {
		advice_observe(a, "The plane's key, 0x%04x, is at index %u.", best->key,
			       best->index);
		advice_set(a, NCCL_IB_PKEY, "%u", best->index);
	} else {
		a->f->blame = BLAME_FABRIC;
		advice_observe(a, "The port is a full member of no partition that would do.");
		advice_act(a, "Have the subnet manager add it to the compute plane's partition.");
	}
	return true;
}

bool memlock_is_low(const struct advice *a)
{
	const struct habitat *h = a->h;

	return h->nr_hcas && habitat_knows(h, PART_LIMITS) && !h->ipc_lock &&
	       h->memlock < a->model->s.thresholds.memlock_bytes;
}

void diagnose_memlock(struct advice *a, __u64 limit)
{
	const struct habitat *h = a->h;

	advice_observe(a,
		       "The job's locked-memory limit (memlock) is %s, and it lacks CAP_IPC_LOCK.",
		       text_bytes(limit).s);
	if (habitat_knows(h, PART_LIMITS) && h->memlock_hard > limit &&
	    h->memlock_hard >= a->model->s.thresholds.memlock_bytes) {
		advice_observe(a, "Its hard limit is higher, so the job can raise it.");
		advice_act(
			a,
			"Under Slurm, set PropagateResourceLimitsExcept=MEMLOCK, and LimitMEMLOCK=infinity on slurmd. In the job's script: ulimit -l hard");
		return;
	}
	a->f->blame = BLAME_NODE;
	advice_observe(a, "A service's children inherit its limit, whatever limits.conf says.");
	advice_act(
		a,
		"Set LimitMEMLOCK=infinity on slurmd or the container runtime (docker run --ulimit memlock=-1), and under Slurm PropagateResourceLimitsExcept=MEMLOCK. Then restart the job.");
}
