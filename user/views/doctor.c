// SPDX-License-Identifier: GPL-2.0-only
/* What planestat can see on this node, and for the rest, why not. */
#include <net/if_arp.h>
#include "views/views.h"

static void show_check(struct output *out, const char *name, const char *title, bool on,
		       const char *detail)
{
	output_row(out);
	output_text(out, "name", NULL, name);
	output_text(out, NULL, "CHECK", title);
	output_flag(out, "available", on);
	output_text(out, NULL, "STATE", on ? "yes" : "no");
	output_text(out, "detail", "DETAIL", detail);
}

static void show_layer(struct output *out, const struct summary *s, enum layer layer,
		       const char *title, const char *gives)
{
	show_check(out, layer_name(layer), title, s->layers[layer].on,
		   s->layers[layer].on ? gives : s->layers[layer].why_not.text);
}

static void show_coverage(struct output *out, const struct summary *s)
{
	unsigned int netdevs = 0, ip = 0, devices = 0, rdma = 0, ethernet = 0, pause = 0,
		     internal = 0;
	bool soft = false;
	char detail[160] = "";

	for (unsigned int row = 0; row < s->tables.nr_ports; row++) {
		const struct port *port = &s->ports[row];
		bool netdev = s->tables.ports[row].netdev[0],
		     device = s->tables.ports[row].device[0] && !port->internal;
		bool counts_pause = false;

		for (int i = 0; i <= PS_WHOLE_LINK; i++)
			counts_pause |= hardware_has_pause(&port->hardware, i);
		ethernet += port->nic && port->link_type == ARPHRD_ETHER;
		pause += counts_pause;
		internal += port->internal;
		netdevs += netdev;
		ip += netdev && port->traffic.ip.tx != PS_UNKNOWN;
		devices += device;
		rdma += device && port->traffic.rdma.tx != PS_UNKNOWN;
		soft |= port->soft && port->traffic.rdma.tx == PS_UNKNOWN;
	}
	append(detail, "%u of %u netdevs", ip, netdevs);
	show_check(out, "ip_counters", "IP counters", ip && ip == netdevs, detail);
	detail[0] = '\0';
	append(detail, "%u of %u RDMA ports%s", rdma, devices,
	       soft ? "; only the packet hooks can count Soft-RoCE" : "");
	if (internal)
		append(detail, "; %u that manage NVSwitches are left unread", internal);
	show_check(out, "rdma_counters", "RDMA counters", rdma && rdma == devices, detail);
	detail[0] = '\0';
	append(detail, "%u of %u Ethernet ports", pause, ethernet);
	show_check(out, "pause_counters", "pause counters", pause && pause == ethernet, detail);
}

int view_doctor(struct output *out, struct model *model)
{
	const struct summary *s = &model->s;
	char detail[MAP_PATH + 64] = "";

	if (!model->blind.n)
		output_line(out, "Every port is being watched. Nothing was changed.");
	else
		output_line(
			out,
			"Port totals are usable, but a leak could go unseen. Nothing was changed.");
	output_line(out, "%s", "");

	output_list(out, "checks");
	append(detail, "%s",
	       s->map_path[0] ? s->map_path : "inferred; write " MAP_DEFAULT_PATH " to be sure");
	if (model->missing.n)
		append(detail, "; %zu of its ports are missing", model->missing.n);
	show_check(out, "map", "plane map", s->map_path[0], detail);
	show_coverage(out, s);

	snprintf(detail, sizeof(detail), "pid %u, tracking %u of at most %d flows", s->agent_pid,
		 s->tracked_flows, PS_MAX_FLOWS);
	show_check(out, "agent", "agent", s->agent_pid, s->agent_pid ? detail : "not running");
	show_layer(out, s, LAYER_PACKETS, "packet hooks",
		   "flows, TCP leaks and the split of shared ports");
	show_layer(out, s, LAYER_OWNERS, "socket hooks", "the process behind each new connection");
	show_layer(out, s, LAYER_VERBS, "verbs probes", "verbs calls that fail, with their errno");
	show_layer(out, s, LAYER_MODULE, "kernel module",
		   "each queue pair's peer, and a verdict before its first byte");
	output_list_end(out);

	output_line(out, "%s", "");
	if (!s->layers[LAYER_MODULE].on)
		output_line(
			out,
			"Without the module, RDMA leaks are found by polling: one under a second long may be missed.");
	output_line(
		out,
		"A host never sees: the BMC's own port, switch queues, or queue pairs made through DEVX.");
	show_limits(out, model);
	return EXIT_FINE;
}
