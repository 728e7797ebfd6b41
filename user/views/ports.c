// SPDX-License-Identifier: GPL-2.0-only
/* Each port's congestion and error counters, and its pause by priority. */
#include "rules/ports.h"
#include "views/views.h"

/* A counter with no title is only in the JSON. */
static const char *const titles[PS_LINK_COUNTERS] = {
	[PS_XMIT_WAIT] = "XMIT WAIT",	  [PS_LINK_DOWNED] = "DOWNS",
	[PS_SYMBOL_ERRORS] = "SYMBOL",	  [PS_RCV_ERRORS] = "RX ERR",
	[PS_XMIT_DISCARDS] = "DISCARD",	  [PS_CNP_SENT] = "CNP TX",
	[PS_CNP_HANDLED] = "CNP RX",	  [PS_ECN_MARKED] = "ECN",
	[PS_SEQUENCE_ERRORS] = "SEQ ERR", [PS_TIMEOUTS] = "TIMEOUT",
};

static const char *counter_key(unsigned int counter)
{
	if (ps_counter_name(counter))
		return ps_counter_name(counter);
	if (counter < PS_XMIT_WAIT)
		return "rdma";
	if (counter == PS_IP_BYTES || counter == PS_IP_BYTES + 1)
		return "ip";
	return counter >= PS_PRIORITY_BYTES ? "priority_bytes" : "pause";
}

/* Lists the keys of a port's counters that are in @state. Returns how many. */
static size_t list_keys(const struct hardware *hardware, enum counter_state state,
			const char **keys)
{
	size_t n = 0;

	for (unsigned int counter = 0; counter < PS_COUNTERS; counter++) {
		size_t at = 0;

		if (hardware->states[counter] != state)
			continue;
		while (at < n && strcmp(keys[at], counter_key(counter)))
			at++;
		if (at == n)
			keys[n++] = counter_key(counter);
	}
	return n;
}

void show_doubts(struct output *out, const struct model *model, unsigned int row)
{
	const struct hardware *hardware = &model->s.ports[row].hardware;
	const char *keys[PS_COUNTERS];

	output_texts(out, "stale", NULL, keys, list_keys(hardware, COUNTER_STALE, keys));
	output_texts(out, "saturated", NULL, keys, list_keys(hardware, COUNTER_SATURATED, keys));
}

void explain_doubts(struct output *out, const struct model *model, const char *only)
{
	static const struct {
		enum counter_state state;
		const char *meaning;
	} doubts[] = {
		{ COUNTER_STALE, "stale, as last read" },
		{ COUNTER_SATURATED, "stuck at the highest value, so the rate is unknown" },
	};

	for (unsigned int row = 0; row < model->s.tables.nr_ports; row++) {
		for (size_t i = 0; i < ARRAY_SIZE(doubts); i++) {
			const char *keys[PS_COUNTERS];
			size_t n = list_keys(&model->s.ports[row].hardware, doubts[i].state, keys);
			char list[TEXT_MAX / 2] = "";

			for (size_t k = 0; k < n; k++)
				if (!only || strstr(only, keys[k]))
					append_item(list, ", ", keys[k]);
			if (*list)
				output_line(out, "%s: %s: %s.", port_name(model, row), list,
					    doubts[i].meaning);
		}
	}
}

void show_counters(struct output *out, const struct hardware *hardware, bool columns)
{
	for (unsigned int i = 0; i < PS_LINK_COUNTERS; i++)
		if (ps_counter_name(i))
			output_number(out, ps_counter_name(i), columns ? titles[i] : NULL,
				      hardware->totals[i]);
}

static void show_row(struct output *out, const struct model *model, unsigned int row)
{
	const struct port *port = &model->s.ports[row];

	output_row(out);
	show_port_names(out, model, row);
	output_number(out, "speed_mbps", NULL, or_unknown(port->mbps));
	show_counters(out, &port->hardware, true);
	output_number(out, "recent_flaps", NULL,
		      model->s.agent_pid ? port->hardware.flaps : PS_UNKNOWN);
	show_doubts(out, model, row);
}

void show_troubled_ports(struct output *out, const struct model *model)
{
	if (out->json)
		return;
	output_list(out, NULL);
	for (unsigned int row = 0; row < model->s.tables.nr_ports; row++) {
		const __u64 *totals = model->s.ports[row].hardware.totals;
		bool any = false;

		for (unsigned int i = 0; i < PS_LINK_COUNTERS; i++)
			any |= titles[i] && totals[i] && totals[i] != PS_UNKNOWN;
		if (any)
			show_row(out, model, row);
	}
	output_list_end(out);
	if (out->rows)
		output_line(out, "%s", "");
}

static void show_priority(struct output *out, const struct model *model, unsigned int row,
			  int priority)
{
	const struct hardware *h = &model->s.ports[row].hardware;
	struct pause_counters at = pause_counters(priority);
	bool link = priority == PS_WHOLE_LINK;
	struct word name = { "link" };

	if (!link)
		snprintf(name.s, sizeof(name.s), "%d", priority);
	output_row(out);
	show_port_names(out, model, row);
	output_number(out, "priority", NULL, link ? PS_UNKNOWN : (__u64)priority);
	output_text(out, NULL, "PRIORITY", name.s);
	output_text(out, "pause", "PAUSE",
		    link		   ? (h->global_pause ? "on" : "off") :
		    h->pfc == NO_PFC	   ? NULL :
		    h->pfc & 1 << priority ? "on" :
					     "off");
	output_number(out, "tx_frames", "FRAMES TX", h->totals[at.frames + PS_TX]);
	output_number(out, "rx_frames", "FRAMES RX", h->totals[at.frames + PS_RX]);
	output_number(out, "tx_paused_us", NULL, h->totals[at.us + PS_TX]);
	output_number(out, "rx_paused_us", NULL, h->totals[at.us + PS_RX]);
	output_percent(out, "tx_paused_percent", "PAUSING", h->rates[at.us + PS_TX] / 1e6F);
	output_percent(out, "rx_paused_percent", "PAUSED", h->rates[at.us + PS_RX] / 1e6F);
	output_bytes(out, "tx_bytes", "TX",
		     link ? PS_UNKNOWN :
			    h->totals[PS_PRIORITY(PS_PRIORITY_BYTES, priority) + PS_TX]);
	output_bytes(out, "rx_bytes", "RX",
		     link ? PS_UNKNOWN :
			    h->totals[PS_PRIORITY(PS_PRIORITY_BYTES, priority) + PS_RX]);
}

static bool has_carried(const struct hardware *hardware, int priority)
{
	const __u64 *bytes = &hardware->totals[PS_PRIORITY(PS_PRIORITY_BYTES, priority)];

	return priority != PS_WHOLE_LINK && bytes[PS_TX] != PS_UNKNOWN &&
	       (bytes[PS_TX] || bytes[PS_RX]);
}

/* With no agent, only a snapshot has any. */
static bool has_shares(const struct model *model)
{
	int priority;

	for (unsigned int row = 0; row < model->s.tables.nr_ports; row++)
		if (hardware_paused(&model->s.ports[row].hardware, PS_RX, &priority) >= 0)
			return true;
	return false;
}

int view_ports(struct output *out, struct model *model)
{
	output_list(out, "ports");
	for (unsigned int row = 0; row < model->s.tables.nr_ports; row++)
		show_row(out, model, row);
	output_list_end(out);
	output_line(out, "%s", "");

	output_list(out, "priorities");
	for (unsigned int row = 0; row < model->s.tables.nr_ports; row++) {
		/* The whole link first. */
		for (int i = PS_WHOLE_LINK; i <= 2 * PS_WHOLE_LINK; i++) {
			int priority = i % (PS_WHOLE_LINK + 1);
			const struct hardware *hardware = &model->s.ports[row].hardware;

			if (hardware_has_pause(hardware, priority) ||
			    has_carried(hardware, priority))
				show_priority(out, model, row, priority);
		}
	}
	if (!out->rows)
		output_line(out, "No port has pause counters.");
	output_list_end(out);

	explain_doubts(out, model, NULL);
	if (!model->s.agent_pid && !has_shares(model))
		output_line(out, "The shares of time paused need an agent, or planestat top.");
	show_limits(out, model);
	return EXIT_FINE;
}
