// SPDX-License-Identifier: GPL-2.0-only
#include "views/metrics.h"

static const char *const directions[PS_DIRECTIONS] = { "tx", "rx" };

/* A family's header is written with its first sample, so one that has none is left out. */
struct family {
	FILE *to;
	const char *name, *help;
	bool begun;
};

struct labels {
	char s[TEXT_MAX / 2];
};

static struct labels with(struct labels labels, const char *name, const char *value)
{
	char safe[MAP_PATTERN];

	copy_name(safe, value ?: "");
	append(labels.s, "%s%s=\"", labels.s[0] ? "," : "", name);
	for (const char *at = text_printable(safe); *at; at++)
		append(labels.s, *at == '"' || *at == '\\' ? "\\%c" : "%c", *at);
	append(labels.s, "\"");
	return labels;
}

static struct labels only(const char *name, const char *value)
{
	return with((struct labels){ "" }, name, value);
}

static bool begin_sample(struct family *f, const struct labels *labels, __u64 value)
{
	size_t length = strlen(f->name);

	if (value == PS_UNKNOWN)
		return false;
	if (!f->begun)
		fprintf(f->to, "# HELP planestat_%s %s\n# TYPE planestat_%s %s\n", f->name, f->help,
			f->name,
			length > 6 && !strcmp(f->name + length - 6, "_total") ? "counter" :
										"gauge");
	f->begun = true;
	fprintf(f->to, labels->s[0] ? "planestat_%s{%s} " : "planestat_%s%s ", f->name, labels->s);
	return true;
}

static void sample(struct family *f, struct labels labels, __u64 value)
{
	if (begin_sample(f, &labels, value))
		fprintf(f->to, "%llu\n", value);
}

static void sample_seconds(struct family *f, struct labels labels, __u64 us)
{
	if (begin_sample(f, &labels, us))
		fprintf(f->to, "%llu.%06llu\n", us / 1000000, us % 1000000);
}

static void sample_bytes(struct family *f, struct labels labels, const char *traffic,
			 struct ps_bytes bytes)
{
	labels = with(labels, "traffic", traffic);
	sample(f, with(labels, "direction", directions[PS_TX]), bytes.tx);
	sample(f, with(labels, "direction", directions[PS_RX]), bytes.rx);
}

static void show_agent(FILE *to, const struct model *model)
{
	struct family layers = { to, "layer_up", "Whether an optional layer is running." };
	const struct labels none = { "" };

	sample(&(struct family){ to, "build_info", "The agent's version." },
	       only("version", PLANESTAT_VERSION), 1);
	sample(&(struct family){ to, "update_timestamp_seconds",
				 "When these figures were gathered." },
	       none, model->s.now);
	sample(&(struct family){ to, "blind_reasons", "Reasons why a leak could be going unseen." },
	       none, model->blind.n);
	sample(&(struct family){ to, "map_inferred",
				 "Whether the planes are a guess, as there is no map." },
	       none, !model->s.map_path[0]);
	for (int layer = 0; layer < LAYERS; layer++)
		sample(&layers, only("layer", layer_name(layer)), model->s.layers[layer].on);
}

static bool are_alike(const struct finding *a, const struct finding *b)
{
	return !strcmp(a->code, b->code) && a->severity == b->severity && a->blame == b->blame &&
	       !strcmp(a->actual_plane ?: "", b->actual_plane ?: "");
}

static void show_findings(FILE *to, const struct model *model)
{
	struct family all = { to, "findings_by_severity",
			      "Open findings; there is always a sample, for graphs." };
	struct family each = { to, "findings",
			       "Open findings, by what is wrong, where, and whose problem it is." };
	__u64 counts[SEVERITY_FAULT + 1] = { 0 };
	finding_list findings = { 0 };

	rules_evaluate(model, &findings);
	vec_for_each(finding, &findings) {
		const struct finding *first = NULL;
		__u64 n = 0;

		counts[finding->severity]++;
		vec_for_each(other, &findings) {
			if (!are_alike(finding, other))
				continue;
			first = first ?: other;
			if (first != finding)
				break;
			n++;
		}
		if (n)
			sample(&each,
			       with(with(with(only("code", finding->code), "severity",
					      severity_name(finding->severity)),
					 "blame", blame_name(finding->blame)),
				    "plane", finding->actual_plane),
			       n);
	}
	for (unsigned int severity = 0; severity < ARRAY_SIZE(counts); severity++)
		sample(&all, only("severity", severity_name(severity)), counts[severity]);
	vec_free(&findings);
}

static void show_planes(FILE *to, const struct summary *s)
{
	struct family info = { to, "plane_info", "Each plane's role." };
	struct family bytes = { to, "plane_bytes_total",
				"Bytes that a plane's ports have carried." };
	struct family flows = { to, "plane_misrouted_flows_total",
				"Flows and queue pairs that belonged on another plane." };
	struct family misrouted = { to, "plane_misrouted_bytes_total", "Their bytes." };

#define for_each_named_plane(i) for (unsigned int i = 1; i < s->tables.nr_planes; i++)
	for_each_named_plane(i) sample(&info,
				       with(only("plane", s->tables.planes[i].name), "role",
					    ps_role_name(s->tables.planes[i].role)),
				       1);
	for_each_named_plane(i)
	{
		sample_bytes(&bytes, only("plane", s->tables.planes[i].name), "ip",
			     s->planes[i].ip);
		sample_bytes(&bytes, only("plane", s->tables.planes[i].name), "rdma",
			     s->planes[i].rdma);
	}
	for_each_named_plane(i) sample(&flows, only("plane", s->tables.planes[i].name),
				       s->planes[i].misrouted.flows);
	for_each_named_plane(i) sample(&misrouted, only("plane", s->tables.planes[i].name),
				       s->planes[i].misrouted.bytes);
}

/* As node_exporter and rdma_exporter name a port, so that their series can be joined to these. */
static struct labels port_labels(const struct model *model, unsigned int row)
{
	const struct ps_tables *t = &model->s.tables;
	const struct ps_port *names = &t->ports[row];
	struct word number = { "" };

	if (names->rdma_port)
		append(number.s, "%u", names->rdma_port);
	return with(with(with(only("netdev", names->netdev[0] || names->device[0] ?
						     names->netdev :
						     model->s.ports[row].pci),
			      "device", names->device),
			 "port", number.s),
		    "plane", model_plane_name(model, ps_rdma_plane(t, ps_all_served(t, row))));
}

/* A counter that has stopped moving would read as an idle port. */
static __u64 if_live(const struct port *port, unsigned int counter, __u64 value)
{
	__u8 state = port->hardware.states[counter];

	return state == COUNTER_STALE || state == COUNTER_SATURATED ? PS_UNKNOWN : value;
}

static __u64 total(const struct port *port, unsigned int counter)
{
	return if_live(port, counter, port->hardware.totals[counter]);
}

typedef void port_sampler(struct family *f, struct labels labels, const struct port *port,
			  unsigned int argument);

static void port_info(struct family *f, struct labels labels, const struct port *port,
		      unsigned int unused)
{
	sample(f, with(with(labels, "pci_addr", port->pci), "bond", port->bond), 1);
}

static void port_up(struct family *f, struct labels labels, const struct port *port,
		    unsigned int unused)
{
	sample(f, labels, port->up);
}

static void port_speed(struct family *f, struct labels labels, const struct port *port,
		       unsigned int unused)
{
	sample(f, labels, port->mbps && port->up ? port->mbps * 125000ULL : PS_UNKNOWN);
}

static void port_bytes(struct family *f, struct labels labels, const struct port *port,
		       unsigned int unused)
{
	sample_bytes(f, labels, "ip", port->traffic.ip);
	sample_bytes(
		f, labels, "rdma",
		(struct ps_bytes){ if_live(port, PS_RDMA_BYTES + PS_TX, port->traffic.rdma.tx),
				   if_live(port, PS_RDMA_BYTES + PS_RX, port->traffic.rdma.rx) });
}

static void port_pause(struct family *f, struct labels labels, const struct port *port,
		       unsigned int seconds)
{
	for (int priority = 0; priority <= PS_WHOLE_LINK; priority++) {
		struct pause_counters at = pause_counters(priority);
		char name[] = { (char)('0' + priority), '\0' };

		for (int dir = 0;
		     hardware_has_pause(&port->hardware, priority) && dir < PS_DIRECTIONS; dir++)
			(seconds ? sample_seconds : sample)(
				f,
				with(with(labels, "direction", directions[dir]), "priority",
				     priority == PS_WHOLE_LINK ? "link" : name),
				total(port, (seconds ? at.us : at.frames) + dir));
	}
}

static void port_counter(struct family *f, struct labels labels, const struct port *port,
			 unsigned int counter)
{
	sample(f, labels, total(port, counter));
}

static void show_ports(struct family family, const struct model *model, const struct labels *labels,
		       port_sampler *show, unsigned int argument)
{
	for (unsigned int row = 0; row < model->s.tables.nr_ports; row++)
		if (!model->s.ports[row].internal)
			show(&family, labels[row], &model->s.ports[row], argument);
}

void view_metrics(FILE *to, const struct model *model)
{
	static const struct {
		const char *name, *help;
		port_sampler *show;
		unsigned int argument;
	} families[] = {
		{ "port_info", "Where a port sits.", port_info },
		{ "port_up", "Whether its link is up.", port_up },
		{ "port_speed_bytes_per_second", "Its link's speed.", port_speed },
		{ "port_bytes_total", "Bytes that it has carried.", port_bytes },
		{ "port_pause_frames_total", "Pause frames; with rx, the peer paused this port.",
		  port_pause, false },
		{ "port_pause_seconds_total", "Time paused; with rx, the peer paused this port.",
		  port_pause, true },
	};
	CLEANUP(freep)
	struct labels *labels = must(calloc(model->s.tables.nr_ports + 1, sizeof(*labels)));

	show_agent(to, model);
	show_findings(to, model);
	show_planes(to, &model->s);
	for (unsigned int row = 0; row < model->s.tables.nr_ports; row++)
		labels[row] = port_labels(model, row);
	for (size_t i = 0; i < ARRAY_SIZE(families); i++)
		show_ports((struct family){ to, families[i].name, families[i].help }, model, labels,
			   families[i].show, families[i].argument);
	for (unsigned int counter = 0; counter < PS_LINK_COUNTERS; counter++) {
		struct word name = { "" };

		if (!ps_counter_name(counter))
			continue;
		append(name.s, "port_%s_total", ps_counter_name(counter));
		show_ports((struct family){ to, name.s,
					    "A congestion or error counter of the driver's." },
			   model, labels, port_counter, counter);
	}
}
