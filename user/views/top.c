// SPDX-License-Identifier: GPL-2.0-only
/* The rows of a frame. Rates stand in the same columns in every table. */
#include <math.h>
#include <time.h>
#include "lib/addr.h"
#include "lib/spark.h"
#include "rules/rules.h"
#include "views/top.h"

#define RATE_WIDTH 7
#define PAUSE_WIDTH 8
#define WIDE 110 /* columns from which both names of a port, and pause both ways, are shown */
#define PLAIN_BUSIEST 10 /* processes, and flows, where there is no terminal to fill */

/* Below this share of the time, pause is ordinary flow control, and earns a port no priority. */
#define NOTABLE_PAUSE 0.01F

struct page {
	struct frame *frame;
	const struct model *model;
	const struct rates *rates;
	bool wide;
	unsigned int plane_width, name_width, spark_width;
};

/* Three figures, and a decimal prefix. */
static struct word scaled(double value)
{
	static const char *const prefixes[] = { "", "k", "M", "G", "T", "P", "E", "Z" };
	struct word word = { "" };
	size_t i = 0;

	if (isnan(value))
		return (struct word){ "?" };
	for (; value >= 999.5 && i + 1 < ARRAY_SIZE(prefixes); i++)
		value /= 1000;
	append(word.s, "%.*f%s",
	       !i || value >= 99.95 ? 0 :
	       value >= 9.995	    ? 1 :
				      2,
	       i ? value : ceil(value), prefixes[i]);
	return word;
}

static struct word pause_text(struct pause_rate pause)
{
	struct word word = { "" };

	if (pause.unit == PAUSE_UNKNOWN)
		append(word.s, "?");
	else if (pause.unit != PAUSE_SHARE)
		append(word.s, "%s%c/s", scaled(pause.value).s,
		       pause.unit == PAUSE_FRAMES ? 'f' : 't');
	else if (pause.value > 0 && pause.value < 0.001F)
		append(word.s, "<0.1%%");
	else
		append(word.s, "%.1f%%", 100 * pause.value);
	return word;
}

static void put_pair(struct frame_row *row, const char *tx, const char *rx)
{
	append(row->text, "%*s %*s ", RATE_WIDTH, tx, RATE_WIDTH, rx);
}

static void put_rates(struct frame_row *row, const double *bytes, bool applies)
{
	if (applies)
		put_pair(row, scaled(8 * bytes[PS_TX]).s, scaled(8 * bytes[PS_RX]).s);
	else
		put_pair(row, "-", "-");
}

static void put_pause(const struct page *p, struct frame_row *row, const char *rx, const char *tx)
{
	append(row->text, "%*s ", PAUSE_WIDTH, rx);
	if (p->wide)
		append(row->text, "%*s ", PAUSE_WIDTH, tx);
	append(row->text, " ");
}

static void put_traffic(const struct page *p, struct frame_row *row, const struct traffic_rates *t,
			bool rdma, bool ip)
{
	put_rates(row, t->rdma, rdma);
	put_rates(row, t->ip, ip);
	put_pause(p, row, pause_text(t->pause[PS_RX]).s, pause_text(t->pause[PS_TX]).s);
}

/* Processes and flows have no RDMA rates, so their names take those columns too. */
static void put_names(const struct page *p, struct frame_row *row, const char *plane,
		      const char *name)
{
	frame_cell(row, p->plane_width, plane ?: "-");
	frame_cell(row, p->name_width + (row->topic >= TOPIC_PROCESS ? 2 * (RATE_WIDTH + 1) : 0),
		   name);
}

static void add_space(const struct page *p)
{
	frame_add(p->frame, TOPIC_NONE, RANK_SPACE, TONE_PLAIN);
}

static void add_title(const struct page *p, enum topic topic, const char *name, const char *last)
{
	struct frame_row *row;

	add_space(p);
	row = frame_add(p->frame, topic, 0, TONE_TITLE);
	row->title = true;
	put_names(p, row, "PLANE", name);
	if (topic < TOPIC_PROCESS)
		put_pair(row, "RDMA TX", "RDMA RX");
	put_pair(row, "IP TX", "IP RX");
	if (topic < TOPIC_PROCESS)
		put_pause(p, row, "PAUSED", "PAUSING");
	append(row->text, "%s", last);
}

static struct frame_row *add_paragraph(struct frame *frame, enum topic topic, enum rank rank,
				       enum tone tone)
{
	struct frame_row *row = frame_add(frame, topic, rank, tone);

	row->paragraph = true;
	return row;
}

static bool is_any_misrouted(const struct page *p)
{
	for (unsigned int plane = 1; plane < p->model->s.tables.nr_planes; plane++)
		if (p->rates->planes[plane].misrouted > 0)
			return true;
	return false;
}

static void add_verdict(const struct page *p, const finding_list *findings)
{
	static const struct {
		enum tone tone;
		const char *text;
	} verdicts[] = {
		[EXIT_FINE] = { TONE_FINE, "OK: no findings" },
		[EXIT_WARNING] = { TONE_WARNING, "WARNING" },
		[EXIT_FAULT] = { TONE_FAULT, "FAULT" },
		[EXIT_UNKNOWN] = { TONE_UNKNOWN,
				   "CANNOT TELL: nothing was found, but not everything can be seen" },
	};
	enum exit_code code = rules_verdict(p->model, findings);
	struct frame_row *row =
		add_paragraph(p->frame, TOPIC_NONE, RANK_VERDICT, verdicts[code].tone);

	append(row->text, "%s", verdicts[code].text);
	if (code == EXIT_FINE && is_any_misrouted(p))
		append(row->text, ", but some traffic is misrouted, below its threshold so far");
	if (code != EXIT_WARNING && code != EXIT_FAULT)
		return;
	if (findings->n > 1)
		append(row->text, " (1 of %zu)", findings->n);
	append(row->text, ": %s", findings->at->summary);
}

static void add_plane(const struct page *p, unsigned int plane)
{
	const struct traffic_rates *rates = &p->rates->planes[plane];
	const struct summary *s = &p->model->s;
	struct frame_row *row = frame_add(p->frame, TOPIC_PLANE, RANK_PLANE,
					  rates->misrouted > 0 ? TONE_WARNING : TONE_PLAIN);
	unsigned int ports = 0, up = 0;
	struct word state = { "" };

	for (unsigned int i = 0; i < s->tables.nr_ports; i++) {
		if (ps_all_served(&s->tables, i) & PS_PLANE_BIT(plane)) {
			ports++;
			up += s->ports[i].up;
		}
	}
	if (!ports) {
		frame_cell(row, p->plane_width, s->tables.planes[plane].name);
		append(row->text, s->tables.hosted & PS_PLANE_BIT(plane) ?
					  "its ports are missing" :
					  "not visible from this host");
		return;
	}
	append(state.s, "%u/%u up", up, ports);
	put_names(p, row, s->tables.planes[plane].name, state.s);
	put_traffic(p, row, rates, true, true);
	append(row->text, "%9s", scaled(8 * rates->misrouted).s);
}

/* Full height is the link's speed, so that rails compare; with none known, the highest shown. */
static void put_load(const struct page *p, struct frame_row *row, unsigned int port)
{
	const struct port_rates *rates = &p->rates->ports[port];
	unsigned int n = MIN(rates->nr_history, p->spark_width);
	const float *shown = rates->history + rates->nr_history - n;
	float speed = p->model->s.ports[port].mbps * (1e6F / 8), top = speed;

	for (unsigned int i = 0; !speed && i < n; i++)
		top = fmaxf(top, shown[i]);
	if (p->wide && n && speed && !isnan(shown[n - 1]))
		append(row->text, "%3.0f%% ", fminf(100 * shown[n - 1] / speed, 999));
	else if (p->wide)
		append(row->text, "%4s ", "?");
	if (p->frame->width)
		spark_append(row->text, sizeof(row->text), shown, n, top ?: 1);
}

static bool is_paused(const struct traffic_rates *rates)
{
	for (int dir = 0; dir < PS_DIRECTIONS; dir++)
		if (rates->pause[dir].unit == PAUSE_SHARE &&
		    rates->pause[dir].value >= NOTABLE_PAUSE)
			return true;
	return false;
}

static void add_port(const struct page *p, unsigned int i, unsigned int plane)
{
	const struct traffic_rates *rates = &p->rates->ports[i].traffic;
	const struct ps_tables *t = &p->model->s.tables;
	const struct port *port = &p->model->s.ports[i];
	const struct ps_port *names = &t->ports[i];
	bool rail = t->by_role[PS_ROLE_COMPUTE] & PS_PLANE_BIT(plane);
	struct frame_row *row = frame_add(p->frame, TOPIC_PORT, RANK_UNUSED_PORT, TONE_PLAIN);
	char name[TEXT_MAX / 16] = "", planes[PS_PLANE_NAME + 1] = "";

	if (plane && (!port->up || is_paused(rates) || rates->misrouted > 0)) {
		row->rank = RANK_TROUBLED_PORT;
		row->tone = TONE_WARNING;
	} else if (plane) {
		row->rank = rail ? RANK_RAIL : RANK_PORT;
	}

	/* With room for one name, it is the one that the port's traffic is usually steered by. */
	if (names->device[0] && (p->wide || rail || !names->netdev[0]))
		append(name, names->rdma_port > 1 ? "%s:%u" : "%s", names->device,
		       names->rdma_port);
	if (names->netdev[0] && (p->wide || !name[0]))
		append_item(name, " ", names->netdev);
	if (!name[0])
		append(name, "%s", model_port_name(p->model, i));
	if (p->wide && port->bond[0])
		append(name, " (%s)", port->bond);
	append(planes, "%s%s",
	       model_plane_name(p->model, plane) ?:
		       port->spare		 ? "(spare)" :
						   "-",
	       __builtin_popcount(ps_all_served(t, i)) > 1 ? "+" : "");

	put_names(p, row, planes, name);
	put_traffic(p, row, rates, names->device[0], names->netdev[0] || port->contained.ifindex);
	if (port->up)
		put_load(p, row, i);
	else
		append(row->text, "down");
}

/* The planes that matter most to a job come first, and their ports in the same order. */
static void add_planes_and_ports(const struct page *p)
{
	static const enum ps_role roles[] = { PS_ROLE_COMPUTE, PS_ROLE_STORAGE, PS_ROLE_INBAND,
					      PS_ROLE_EXTERNAL, PS_ROLE_OOB };
	const struct ps_tables *t = &p->model->s.tables;
	unsigned int order[PS_MAX_PLANES], n = 0;

	for (size_t i = 0; i < ARRAY_SIZE(roles); i++)
		for (unsigned int plane = 1; plane < t->nr_planes; plane++)
			if (t->planes[plane].role == roles[i])
				order[n++] = plane;
	add_title(p, TOPIC_PLANE, "PORTS", "MISROUTED");
	for (unsigned int i = 0; i < n; i++)
		add_plane(p, order[i]);

	order[n++] = PS_NO_PLANE;
	add_title(p, TOPIC_PORT, "PORT", "LOAD");
	for (unsigned int i = 0; i < n; i++)
		for (unsigned int row = 0; row < t->nr_ports; row++)
			if (ps_rdma_plane(t, ps_all_served(t, row)) == order[i] &&
			    !p->model->s.ports[row].internal)
				add_port(p, row, order[i]);
}

static struct word owner_text(const struct owner *owner)
{
	struct word word = { "" };

	if (owner->job)
		append(word.s, "%.*s (%u, job %u)", PS_COMM, owner->comm, owner->pid, owner->job);
	else if (owner->pid)
		append(word.s, "%.*s (%u)", PS_COMM, owner->comm, owner->pid);
	else
		append(word.s, owner->kernel ? "kernel" : "unknown");
	return word;
}

/* Starts a list of @n, and returns how many of them could possibly be shown. */
static size_t start_busiest(const struct page *p, enum topic topic, size_t n, const char *name,
			    const char *last)
{
	size_t shown = MIN(n, p->frame->height ?: PLAIN_BUSIEST);

	p->frame->hidden[topic] = n - shown;
	if (n)
		add_title(p, topic, name, last);
	return shown;
}

/* Past the first few, processes and flows take turns at what room is left. */
static void add_busy(const struct page *p, enum topic topic, size_t place, const char *name,
		     const double *bytes, const struct ps_verdict *verdict, const char *last)
{
	unsigned int first = topic == TOPIC_PROCESS ? RANK_BUSIEST_PROCESS : RANK_BUSIEST_FLOW;
	unsigned int later = place < 3 ? RANK_BUSY : RANK_REST + place;
	struct frame_row *row = frame_add(p->frame, topic, place ? later : first,
					  verdict->code ? TONE_WARNING : TONE_PLAIN);

	put_names(p, row, model_plane_name(p->model, verdict->actual), name);
	put_rates(row, bytes, true);
	append(row->text, " %s", last);
}

static void add_processes(const struct page *p)
{
	size_t n = start_busiest(p, TOPIC_PROCESS, p->rates->processes.n, "PROCESS",
				 " FLOWS MISROUTED");

	for (size_t i = 0; i < n; i++) {
		const struct process_rates *process = &p->rates->processes.at[i];
		struct word last = { "" };

		append(last.s, "%5u %s", process->flows, ps_code_name(process->verdict.code));
		add_busy(p, TOPIC_PROCESS, i, owner_text(&process->owner).s, process->bytes,
			 &process->verdict, last.s);
	}
}

static void add_flows(const struct page *p)
{
	size_t n = start_busiest(p, TOPIC_FLOW, p->rates->flows.n, "FLOW", " OWNER");

	for (size_t i = 0; i < n; i++) {
		const struct flow_rates *rate = &p->rates->flows.at[i];
		const struct flow *flow = rate->flow;
		struct word last = owner_text(&flow->owner);
		char name[TEXT_MAX / 16] = "";

		if (p->wide) {
			append(name, "%s ", p->model->s.tables.ports[flow->row].netdev);
			append(last.s, " %s", ps_code_name(flow->verdict.code));
		}
		if (flow->peer_port)
			append(name, ps_addr_is_ipv4(&flow->peer) ? ":%u > %s:%u" : ":%u > [%s]:%u",
			       flow->local_port, addr_text(&flow->peer).s, flow->peer_port);
		else
			append(name, "> %s", addr_text(&flow->peer).s);
		add_busy(p, TOPIC_FLOW, i, name, rate->bytes, &flow->verdict, last.s);
	}
}

static void add_findings(const struct page *p, const finding_list *findings)
{
	static const enum tone tones[] = { TONE_PLAIN, TONE_WARNING, TONE_FAULT };
	struct frame_row *row;

	if (findings->n || p->model->blind.n)
		add_space(p);
	vec_for_each(f, findings) {
		row = add_paragraph(p->frame, TOPIC_FINDING,
				    f == findings->at ? RANK_ALARM : RANK_MORE_ALARMS,
				    tones[f->severity]);
		append(row->text, "%s %s (%s): %s", severity_name(f->severity), f->code,
		       blame_name(f->blame), f->evidence);
		if (f->fix[0]) {
			row = add_paragraph(p->frame, TOPIC_NONE, RANK_FIX, TONE_PLAIN);
			append(row->text, "  fix: %s", f->fix);
		}
	}
	vec_for_each(reason, &p->model->blind) {
		row = add_paragraph(p->frame, TOPIC_LIMIT,
				    reason == p->model->blind.at ? RANK_ALARM : RANK_MORE_ALARMS,
				    TONE_UNKNOWN);
		append(row->text, "Not seen: %s", reason->text);
	}
}

/* The clock shows that the frame is live. */
static void finish(struct frame *frame, const char *remarks)
{
	char note[TEXT_MAX / 8] = "", clock[16] = "";
	time_t now = time(NULL);
	struct tm parts;

	if (localtime_r(&now, &parts))
		strftime(clock, sizeof(clock), "%T", &parts);
	append(note, "%s%s%s", clock, remarks, frame->width ? ", q quits" : "");
	frame_finish(frame, note);
}

void top_compose(struct frame *frame, const struct model *model, const struct rates *rates)
{
	struct page p = { frame, model, rates, .wide = !frame->width || frame->width >= WIDE };
	finding_list findings = { 0 };
	struct word remarks = { ", bits/s" };
	unsigned int used;

	p.plane_width = p.wide ? 12 : 8;
	p.name_width = p.wide ? 29 : 13;
	used = p.plane_width + p.name_width + 4 * (RATE_WIDTH + 1) + 3 +
	       (p.wide ? 2 * (PAUSE_WIDTH + 1) + strlen("100% ") : PAUSE_WIDTH + 1);
	p.spark_width = frame->width > used ? frame->width - used : 1;

	rules_evaluate(model, &findings);
	add_verdict(&p, &findings);
	add_planes_and_ports(&p);
	add_processes(&p);
	add_flows(&p);
	add_findings(&p, &findings);
	vec_free(&findings);

	append(remarks.s, "%s%s", model->s.map_path[0] ? "" : ", planes inferred",
	       model->s.restricted && model->s.agent_pid ? ", only your flows" : "");
	finish(frame, remarks.s);
}

void top_compose_failure(struct frame *frame, const struct error *error)
{
	struct frame_row *row = add_paragraph(frame, TOPIC_NONE, RANK_VERDICT, TONE_UNKNOWN);

	append(row->text, "CANNOT TELL: %s", error->text);
	finish(frame, ", trying again");
}
