// SPDX-License-Identifier: GPL-2.0-only
/* Queue pairs, by device and number. */
#include "lib/addr.h"
#include "views/views.h"

static void show_peer(struct output *out, const struct ps_qp *qp)
{
	struct word peer = { "" };

	if (qp->flags & (PS_QP_PEER_IP | PS_QP_PEER_GID))
		peer = addr_text(&qp->peer);
	else if (qp->lid)
		append(peer.s, "lid:%u", qp->lid);
	output_text(out, "peer", NULL, or_null(peer.s));
	output_text(out, NULL, "PEER", *peer.s ? peer.s : qp->flags & PS_QP_CONNECTED ? "?" : NULL);
	output_number(out, "peer_qpn", NULL, or_unknown(qp->peer_qpn));
	output_number(out, "peer_lid", NULL, or_unknown(qp->lid));
}

int view_qps(struct output *out, struct model *model)
{
	output_list(out, "qps");
	vec_for_each(qp, &model->qps) {
		struct ps_verdict verdict = qp_verdict(model, qp);
		struct owner owner = qp_full_owner(model, qp);
		bool path = qp->flags & PS_QP_PATH;

		output_row(out);
		output_text(out, "device", "DEVICE", qp->device);
		output_number(out, "port", "PORT", or_unknown(qp->port));
		output_number(out, "qpn", "QPN", qp->qpn);
		output_text(out, "type", "TYPE", ps_qp_type_name(qp->type));
		output_text(out, "state", "STATE", ps_qp_state_name(qp->state));
		show_peer(out, qp);
		output_number(out, "traffic_class", "CLASS", path ? qp->traffic_class : PS_UNKNOWN);
		output_number(out, "service_level", NULL, path ? qp->sl : PS_UNKNOWN);
		show_owner(out, &owner);
		show_verdict(out, model, &verdict);
	}
	output_list_end(out);

	if (model->s.restricted)
		output_line(out, "Only your own queue pairs are shown.");
	else if (!model->qps.n && !model->blind.n)
		output_line(out, "No queue pairs.");
	if (!model->s.layers[LAYER_MODULE].on)
		output_line(out, "Peers are known only where rdma_cm was used: %s.",
			    model->s.layers[LAYER_MODULE].why_not.text);
	show_failed_calls(out, model);
	show_limits(out, model);
	return model->blind.n ? EXIT_UNKNOWN : EXIT_FINE;
}
