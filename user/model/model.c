// SPDX-License-Identifier: GPL-2.0-only
#include <math.h>
#include "model/model.h"

struct model *model_new(void)
{
	return must(calloc(1, sizeof(struct model)));
}

void model_free(struct model *model)
{
	if (!model)
		return;
#define FREE(list, type) vec_free(&model->list);
	MODEL_ALL_LISTS(FREE)
	free(model);
}

void model_restrict(struct model *model, uid_t uid)
{
	vec_keep(flow, &model->flows, flow->owner.uid == uid);
	vec_keep(qp, &model->qps, qp_owner(qp).uid == uid);
	vec_keep(process, &model->processes, process->uid == uid);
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

struct owner qp_owner(const struct ps_qp *qp)
{
	struct owner owner = { .pid = qp->pid,
			       .uid = qp->pid ? qp->uid : NO_UID,
			       .kernel = qp->flags & PS_QP_KERNEL };

	copy_name(owner.comm, qp->comm);
	return owner;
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
