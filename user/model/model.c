// SPDX-License-Identifier: GPL-2.0-only
#include <fnmatch.h>
#include <math.h>
#include "model/rails.h"

struct model *model_new(void)
{
	return must(calloc(1, sizeof(struct model)));
}

struct model *model_copy(const struct model *model)
{
	struct model *copy = model_new();

	copy->s = model->s;
#define COPY(list, type)                   \
	vec_for_each(record, &model->list) \
		*vec_push(&copy->list) = *record;
	MODEL_ALL_LISTS(COPY)
	return copy;
}

void model_drop_wanted(struct model *model)
{
	vec_free(&model->flows);
	vec_free(&model->qps);
	vec_free(&model->processes);
	vec_free(&model->shares);
	vec_free(&model->job_findings);
}

void model_free(struct model *model)
{
	if (!model)
		return;
#define FREE(list, type) vec_free(&model->list);
	MODEL_ALL_LISTS(FREE)
	free(model);
}

bool model_judges_otherwise(const struct model *a, const struct model *b)
{
	for (int plane = 0; plane < PS_MAX_PLANES; plane++)
		if (a->s.intents[plane].rails_apart != b->s.intents[plane].rails_apart)
			return true;
	return memcmp(&a->s.tables, &b->s.tables, sizeof(a->s.tables)) ||
	       a->commands.n != b->commands.n ||
	       (a->commands.n &&
		memcmp(a->commands.at, b->commands.at, a->commands.n * sizeof(*a->commands.at)));
}

void model_restrict(struct model *model, uid_t uid)
{
	vec_keep(flow, &model->flows, flow->owner.uid == uid);
	vec_keep(qp, &model->qps, qp_owner(qp).uid == uid);
	vec_keep(process, &model->processes, process->uid == uid);
	vec_keep(share, &model->shares, share->uid == uid);
	vec_keep(record, &model->job_findings, record->owner.uid == uid);
	vec_keep(user, &model->users, user->owner.uid == uid);
	vec_keep(failure, &model->failures, failure->owner.uid == uid);
	vec_keep(habitat, &model->habitats, habitat->uid == uid);

	/* The finding itself stays: a node with a leak must not look healthy. */
	vec_for_each(offence, &model->offences) {
		if (offence->owner.uid == uid)
			continue;
		offence->hidden = true;
		offence->owner = NO_OWNER;
		memset(offence->peers, 0, sizeof(offence->peers));
		memset(offence->pids, 0, sizeof(offence->pids));
		offence->local = (union ps_addr){ 0 };
		offence->nr_peers = 0;
		offence->nr_pids = 0;
		offence->more_peers = false;
		offence->lid = 0;
	}
	model->s.restricted = true;
}

const char *model_plane_name(const struct model *model, unsigned int plane)
{
	return plane == PS_NO_PLANE ? NULL : model->s.tables.planes[plane].name;
}

const char *model_port_name(const struct model *model, unsigned int row)
{
	const struct ps_port *port = &model->s.tables.ports[row];

	if (model->s.ports[row].bond[0])
		return model->s.ports[row].bond;
	if (port->netdev[0] || port->device[0])
		return port->netdev[0] ? port->netdev : port->device;
	return model->s.ports[row].pci;
}

float hardware_paused(const struct hardware *hardware, enum ps_direction dir, int *priority)
{
	float most = hardware->rates[PS_PAUSE_US + dir];

	*priority = -1;
	for (int i = 0; i < PS_PRIORITIES; i++) {
		float rate = hardware->rates[PS_PRIORITY(PS_PFC_US, i) + dir];

		if (rate > most || (isnan(most) && !isnan(rate))) {
			most = rate;
			*priority = i;
		}
	}
	return most > 1e6F ? 1 : most / 1e6F;
}

struct pause_counters pause_counters(int priority)
{
	if (priority == PS_WHOLE_LINK)
		return (struct pause_counters){ PS_PAUSE_FRAMES, PS_PAUSE_US };
	return (struct pause_counters){ PS_PRIORITY(PS_PFC_FRAMES, priority),
					PS_PRIORITY(PS_PFC_US, priority) };
}

bool hardware_has_pause(const struct hardware *hardware, int priority)
{
	const __u64 *frames = &hardware->totals[pause_counters(priority).frames];

	return frames[PS_TX] != PS_UNKNOWN &&
	       (priority == PS_WHOLE_LINK || frames[PS_TX] || frames[PS_RX] ||
		(hardware->pfc != NO_PFC && (hardware->pfc & 1 << priority)));
}

const char *model_netdev_of(const struct model *model, unsigned int row)
{
	const char *netdev = model->s.tables.ports[row].netdev;

	return *netdev ? netdev : model->s.ports[row].bond;
}

bool model_allows(const struct model *model, const struct owner *owner, unsigned int plane)
{
	vec_for_each(command, &model->commands)
		if ((command->planes & PS_PLANE_BIT(plane)) && owner->comm[0] &&
		    !fnmatch(command->pattern, owner->comm, 0))
			return true;
	return false;
}

struct ps_verdict qp_verdict(const struct model *model, const struct ps_qp *qp)
{
	const struct ps_tables *t = &model->s.tables;
	struct ps_verdict v = ps_qp_verdict(t, qp);
	struct owner owner = qp_owner(qp);

	if (qp->flags & QP_INFERRED)
		ps_misroute(&v, PS_GPU_LEAK_RDMA, t->by_role[PS_ROLE_COMPUTE] & t->hosted, 0);
	else if (!v.code && rails_are_crossed(model, qp, v))
		ps_misroute(&v, PS_CROSS_RAIL, PS_PLANE_BIT(v.actual), 0);
	if (v.code && model_allows(model, &owner, v.actual))
		v.code = PS_ROUTED_WELL;
	return v;
}

struct owner qp_owner(const struct ps_qp *qp)
{
	struct owner owner = { .pid = qp->pid,
			       .uid = qp->pid ? qp->uid : NO_UID,
			       .kernel = qp->flags & PS_QP_KERNEL };

	copy_name(owner.comm, qp->comm);
	return owner;
}

const struct owner *model_process(const struct model *model, __u32 pid)
{
	struct owner key = { .pid = pid };

	if (!pid || !model->processes.n)
		return NULL;
	return bsearch(&key, model->processes.at, model->processes.n, sizeof(key), owners_by_pid);
}

struct owner qp_full_owner(const struct model *model, const struct ps_qp *qp)
{
	const struct owner *known = model_process(model, qp->pid);

	return known ? *known : qp_owner(qp);
}

static int by_number(const void *a, const void *b)
{
	const struct ps_qp *x = a, *y = b;

	/* Each port has a QP 0 and a QP 1 of its own. */
	return strverscmp(x->device, y->device) ?:
		       COMPARE(x->qpn, y->qpn)	?:
						  (x->qpn > 1 ? 0 : COMPARE(x->port, y->port));
}

void qps_sort(qp_list *qps)
{
	vec_sort(qps, by_number);
}

const struct ps_qp *qps_find(const qp_list *qps, const struct ps_qp *qp)
{
	return qps->n ? bsearch(qp, qps->at, qps->n, sizeof(*qp), by_number) : NULL;
}

void qps_merge(qp_list *qps, const qp_list *more)
{
	size_t known = qps->n;

	qps_sort(qps);
	vec_for_each(qp, more)
		if (!qps_find(&(qp_list){ .at = qps->at, .n = known }, qp))
			*vec_push(qps) = *qp;
	if (qps->n > known)
		qps_sort(qps);
}

const char *layer_name(enum layer layer)
{
	static const char *const names[LAYERS] = { "module", "packets", "owners", "verbs" };

	return names[layer];
}

const char *opening_name(enum ps_opening opening)
{
	static const char *const names[PS_OPENINGS] = {
		[PS_OPENING_NCCL] = "NCCL",
		[PS_OPENING_OPEN_MPI] = "Open MPI",
		[PS_OPENING_UCX] = "UCX",
		[PS_OPENING_GLOO] = "Gloo",
	};

	return opening < PS_OPENINGS ? names[opening] : NULL;
}
