// SPDX-License-Identifier: GPL-2.0-only
/* Traffic and misroutes, per plane and per port. */
#include "views/views.h"

static void show_traffic(struct output *out, const struct ps_traffic *traffic)
{
	output_bytes(out, "rdma.tx_bytes", "RDMA TX", traffic->rdma.tx);
	output_bytes(out, "rdma.rx_bytes", "RDMA RX", traffic->rdma.rx);
	output_bytes(out, "ip.tx_bytes", "IP TX", traffic->ip.tx);
	output_bytes(out, "ip.rx_bytes", "IP RX", traffic->ip.rx);
}

static void show_misrouted(struct output *out, const struct ps_misrouted *misrouted, bool columns)
{
	output_number(out, "misrouted.flows", columns ? "MISROUTED FLOWS" : NULL, misrouted->flows);
	output_bytes(out, "misrouted.bytes", columns ? "BYTES" : NULL, misrouted->bytes);
}

static void show_planes(struct output *out, const struct summary *s)
{
	output_list(out, "planes");
	for (unsigned int i = 1; i < s->tables.nr_planes; i++) {
		output_row(out);
		output_text(out, "name", "PLANE", s->tables.planes[i].name);
		output_text(out, "role", "ROLE", ps_role_name(s->tables.planes[i].role));
		output_flag(out, "guessed", s->tables.guessed & PS_PLANE_BIT(i));
		show_traffic(out, &s->planes[i]);
		show_misrouted(out, &s->planes[i].misrouted, true);
	}
	output_list_end(out);
}

/* The link's frames or the priorities', whichever are more; mlx5's count of the first may hold both. */
static __u64 pause_frames(const struct hardware *hardware, enum ps_direction dir)
{
	__u64 link = hardware->totals[PS_PAUSE_FRAMES + dir], sum = PS_UNKNOWN;

	for (int i = 0; i < PS_PRIORITIES; i++)
		if (hardware_has_pause(hardware, i))
			sum = (sum == PS_UNKNOWN ? 0 : sum) +
			      hardware->totals[pause_counters(i).frames + dir];
	return sum == PS_UNKNOWN || link == PS_UNKNOWN ? MIN(sum, link) : MAX(sum, link);
}

static void show_pause(struct output *out, const struct hardware *hardware)
{
	int priority;

	output_number(out, "pause.tx_frames", "PAUSE TX", pause_frames(hardware, PS_TX));
	output_number(out, "pause.rx_frames", "PAUSE RX", pause_frames(hardware, PS_RX));
	output_percent(out, "pause.tx_percent", NULL, hardware_paused(hardware, PS_TX, &priority));
	output_percent(out, "pause.rx_percent", "PAUSED",
		       hardware_paused(hardware, PS_RX, &priority));
}

static void show_ports(struct output *out, const struct model *model)
{
	output_list(out, "ports");
	for (unsigned int row = 0; row < model->s.tables.nr_ports; row++) {
		const struct port *port = &model->s.ports[row];

		output_row(out);
		show_port(out, model, row);
		show_traffic(out, &port->traffic);
		show_misrouted(out, &port->traffic.misrouted, false);
		show_pause(out, &port->hardware);
		show_counters(out, &port->hardware, false);
		show_doubts(out, model, row);
		output_number(out, "tx_packets", NULL, port->packets.tx);
		output_number(out, "rx_packets", NULL, port->packets.rx);
		output_flag(out, "hooked", port->hooked);
		output_number(out, "untracked.packets", NULL,
			      port->hooked ? port->untracked.packets : PS_UNKNOWN);
		output_number(out, "untracked.bytes", NULL,
			      port->hooked ? port->untracked.bytes : PS_UNKNOWN);
	}
	output_list_end(out);
}

/* Says why a figure is a question mark, or holds more than its column's title. */
static void show_notes(struct output *out, const struct summary *s)
{
	bool soft = false, shared = false;
	__u64 untracked = 0;

	for (unsigned int row = 0; row < s->tables.nr_ports; row++) {
		bool unhooked = s->tables.ports[row].ifindex && !s->ports[row].hooked;

		soft |= unhooked && (s->tables.ports[row].flags & PS_PORT_SOFT_RDMA);
		shared |= unhooked && __builtin_popcount(ps_all_served(&s->tables, row)) > 1;
		untracked += s->ports[row].untracked.packets;
	}
	for (unsigned int i = 1; i < s->tables.nr_planes; i++)
		if (!(s->tables.hosted & PS_PLANE_BIT(i)))
			output_line(
				out,
				"The %s plane has no port on this host, so it cannot be observed.",
				s->tables.planes[i].name);
	if (soft)
		output_line(out,
			    "Without the packet hooks, Soft-RoCE's bytes are among the IP bytes.");
	if (shared)
		output_line(
			out,
			"Without the packet hooks, a port that serves several planes is credited to one.");
	if (untracked)
		output_line(
			out,
			"%llu packets found the flow table full. They are in these totals, but in no flow.",
			untracked);
}

int view_status(struct output *out, struct model *model)
{
	finding_list findings = { 0 };

	rules_evaluate(model, &findings);
	if (findings.n) {
		output_line(out, "%s: %s%s; see planestat findings.",
			    severity_name(findings.at->severity), findings.at->summary,
			    findings.n > 1 ? ", and there is more" : "");
		output_line(out, "%s", "");
	}
	vec_free(&findings);

	show_planes(out, &model->s);
	output_line(out, "%s", "");
	show_ports(out, model);
	output_line(out, "%s", "");
	show_troubled_ports(out, model);
	show_map_source(out, model);
	show_notes(out, &model->s);
	explain_doubts(out, model, "rdma ip pause");
	show_limits(out, model);
	return EXIT_FINE;
}
