// SPDX-License-Identifier: GPL-2.0-only
/* IP flows, the largest first. */
#include "lib/addr.h"
#include "model/services.h"
#include "views/views.h"

static __u64 flow_bytes(const struct flow *flow)
{
	return flow->count[PS_TX].bytes + flow->count[PS_RX].bytes;
}

static int largest_first(const void *a, const void *b)
{
	return COMPARE(flow_bytes(b), flow_bytes(a));
}

static void show_end(struct output *out, const char *key, const char *port_key, const char *title,
		     const union ps_addr *addr, unsigned int port)
{
	struct word text = addr_text(addr), both = { "" };

	output_text(out, key, NULL, text.s);
	output_number(out, port_key, NULL, or_unknown(port));
	if (out->json)
		return;
	if (port)
		append(both.s, ps_addr_is_ipv4(addr) ? "%s:%u" : "[%s]:%u", text.s, port);
	output_text(out, NULL, title, port ? both.s : text.s);
}

int view_flows(struct output *out, struct model *model)
{
	vec_sort(&model->flows, largest_first);
	output_list(out, "flows");
	vec_for_each(flow, &model->flows) {
		output_row(out);
		output_text(out, "netdev", "NETDEV", model->s.tables.ports[flow->row].netdev);
		output_number(out, "vlan", NULL, or_unknown(flow->vlan));
		output_text(out, "protocol", "PROTO", protocol_text(flow->protocol).s);
		show_end(out, "local", "local_port", "LOCAL", &flow->local, flow->local_port);
		show_end(out, "peer", "peer_port", "PEER", &flow->peer, flow->peer_port);
		output_number(out, "tx_packets", NULL, flow->count[PS_TX].packets);
		output_bytes(out, "tx_bytes", "TX", flow->count[PS_TX].bytes);
		output_number(out, "rx_packets", NULL, flow->count[PS_RX].packets);
		output_bytes(out, "rx_bytes", "RX", flow->count[PS_RX].bytes);
		show_owner(out, &flow->owner);
		output_text(out, "kind", "KIND",
			    opening_name(flow->opening) ?: service_name(flow->service_port));
		show_verdict(out, model, &flow->verdict);
	}
	output_list_end(out);

	if (model->s.restricted)
		output_line(out, "Only your own flows are shown.");
	else if (!model->flows.n && model->s.layers[LAYER_PACKETS].on)
		output_line(out, "No flows in the last minute.");
	show_limits(out, model);
	return model->s.layers[LAYER_PACKETS].on ? EXIT_FINE : EXIT_UNKNOWN;
}
