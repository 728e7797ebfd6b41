// SPDX-License-Identifier: GPL-2.0-only
/* Rates, as JSON. */
#include <math.h>
#include "lib/addr.h"
#include "views/top.h"
#include "views/views.h"

static void show_rate(struct output *out, const char *key, double rate)
{
	output_number(out, key, NULL, rate >= 0 && rate < 0x1p64 ? (__u64)round(rate) : PS_UNKNOWN);
}

static double pause_in(struct pause_rate pause, enum pause_unit unit)
{
	return pause.unit == unit ? pause.value : NAN;
}

static void show_ip(struct output *out, const double *bytes)
{
	show_rate(out, "ip.tx_bytes_per_second", bytes[PS_TX]);
	show_rate(out, "ip.rx_bytes_per_second", bytes[PS_RX]);
}

static void show_traffic(struct output *out, const struct traffic_rates *rates)
{
	struct pause_rate tx = rates->pause[PS_TX], rx = rates->pause[PS_RX];

	show_rate(out, "rdma.tx_bytes_per_second", rates->rdma[PS_TX]);
	show_rate(out, "rdma.rx_bytes_per_second", rates->rdma[PS_RX]);
	show_ip(out, rates->ip);
	show_rate(out, "misrouted.bytes_per_second", rates->misrouted);
	show_rate(out, "pause.tx_us_per_second", 1e6 * pause_in(tx, PAUSE_SHARE));
	show_rate(out, "pause.rx_us_per_second", 1e6 * pause_in(rx, PAUSE_SHARE));
	show_rate(out, "pause.tx_frames_per_second", pause_in(tx, PAUSE_FRAMES));
	show_rate(out, "pause.rx_frames_per_second", pause_in(rx, PAUSE_FRAMES));
	show_rate(out, "pause.wait_ticks_per_second", pause_in(rx, PAUSE_TICKS));
}

static void show_headlines(struct output *out, const struct model *model)
{
	static const char *const verdicts[] = { "ok", "warning", "fault", "unknown" };
	finding_list findings = { 0 };

	rules_evaluate(model, &findings);
	output_object(out, "verdict");
	output_text(out, "state", NULL, verdicts[rules_verdict(model, &findings)]);
	output_object_end(out);

	output_list(out, "findings");
	vec_for_each(finding, &findings) {
		output_row(out);
		output_text(out, "code", NULL, finding->code);
		output_text(out, "severity", NULL, severity_name(finding->severity));
		output_text(out, "summary", NULL, finding->summary);
	}
	output_list_end(out);
	vec_free(&findings);
}

static void show_busiest(struct output *out, const struct model *model, const struct rates *rates)
{
	output_list(out, "processes");
	vec_for_each(process, &rates->processes) {
		output_row(out);
		show_owner(out, &process->owner);
		show_ip(out, process->bytes);
		output_number(out, "flows", NULL, process->flows);
		show_verdict(out, model, &process->verdict);
	}
	output_list_end(out);

	output_list(out, "flows");
	vec_for_each(rate, &rates->flows) {
		const struct flow *flow = rate->flow;

		output_row(out);
		output_text(out, "netdev", NULL, model->s.tables.ports[flow->row].netdev);
		output_number(out, "vlan", NULL, or_unknown(flow->vlan));
		output_text(out, "protocol", NULL, protocol_text(flow->protocol).s);
		output_text(out, "local", NULL, addr_text(&flow->local).s);
		output_number(out, "local_port", NULL, or_unknown(flow->local_port));
		output_text(out, "peer", NULL, addr_text(&flow->peer).s);
		output_number(out, "peer_port", NULL, or_unknown(flow->peer_port));
		show_ip(out, rate->bytes);
		show_owner(out, &flow->owner);
		show_verdict(out, model, &flow->verdict);
	}
	output_list_end(out);
}

void view_rates(struct output *out, const struct model *model, const struct rates *rates)
{
	const struct ps_tables *t = &model->s.tables;

	show_headlines(out, model);
	output_object(out, "interval");
	output_number(out, "ms", NULL, rates->interval_ms);
	output_object_end(out);

	output_list(out, "planes");
	for (unsigned int plane = 1; plane < t->nr_planes; plane++) {
		output_row(out);
		output_text(out, "name", NULL, t->planes[plane].name);
		output_text(out, "role", NULL, ps_role_name(t->planes[plane].role));
		show_traffic(out, &rates->planes[plane]);
	}
	output_list_end(out);

	output_list(out, "ports");
	for (unsigned int row = 0; row < t->nr_ports; row++) {
		output_row(out);
		show_port(out, model, row);
		show_traffic(out, &rates->ports[row].traffic);
	}
	output_list_end(out);

	show_busiest(out, model, rates);
	show_map_source(out, model);
	show_limits(out, model);
}
