// SPDX-License-Identifier: GPL-2.0-only
#include <malloc.h>
#include <time.h>
#include "sources/census.h"
#include "sources/collector.h"
#include "sources/files.h"
#include "sources/hardware.h"
#include "sources/inspector.h"
#include "sources/mapfile.h"
#include "sources/packets.h"
#include "sources/process.h"
#include "sources/queues.h"
#include "sources/survey.h"
#include "sources/verbs.h"

#define FIRST_SAMPLE_MS 2000
#define SCAN_WAIT_MS 50

struct collector {
	struct collector_options options;
	struct map map; /* its path is empty if there is no file */
	struct error map_error;
	struct survey survey;
	struct model *model;
	size_t lasting_blind; /* the first entries of model->blind, which come from the map */
	struct layer_state layers[LAYERS];
	struct netlink *route;
	struct packets *packets;
	struct owners *owners;
	struct queues *queues;
	struct verbs *verbs;
	struct inspector *inspector;
	sampler_list samplers;
	struct module_link link;
	struct books books;
	struct totals totals;
	__u64 port_changes; /* a sum over the ports, which moves when any one's state may have */
	bool new_map, new_node; /* not yet in the model */
};

static struct moment moment_now(void)
{
	return (struct moment){ now_ms(), time(NULL) };
}

static int read_map(const struct collector *c, struct map *map, struct error *error)
{
	const char *path = c->options.map_path;

	map_init(map);
	/* Once there has been a file, its absence is a mistake, not a wish for a guess. */
	if (!path && !c->map.path[0] &&
	    (c->options.no_map || !files_are_live() ||
	     (access(MAP_DEFAULT_PATH, F_OK) && errno == ENOENT)))
		return 0;
	return mapfile_read(path ?: MAP_DEFAULT_PATH, map, error);
}

static struct model *compile(const struct collector *c)
{
	CLEANUP(map_free) struct map inferred;
	struct model *model = model_new();

	map_init(&inferred);
	if (!c->map.path[0])
		map_infer(&inferred, &c->survey.node);
	model_compile(model, c->map.path[0] ? &c->map : &inferred, &c->survey.node);
	files_read(model->s.hostname, sizeof(model->s.hostname), "/proc/sys/kernel/hostname");
	model->s.now = time(NULL);
	return model;
}

/* Enters in the books what the socket and packet hooks have seen. */
static void look(struct collector *c, const struct model *model, unsigned int want)
{
	struct moment now = moment_now();

	if (c->owners)
		owners_poll(c->owners, 0, now.ms);
	if (c->packets)
		packets_look(c->packets, c->owners, model, now, want);
	/* That look may have asked who has inherited a GPU. */
	if (c->owners && owners_poll(c->owners, want & WANT_FRESH ? SCAN_WAIT_MS : 0, now.ms) &&
	    c->packets)
		packets_look(c->packets, c->owners, model, now, 0);
}

/* Replaces the model, and has every layer follow it. An agent needs RTNL for that. */
static void configure(struct collector *c)
{
	struct model *old = c->model, *model = compile(c);
	bool changed = !old || model_judges_otherwise(model, old);

	/* What has been misrouted so far is charged by the tables that judged it. */
	if (changed && old)
		look(c, old, WANT_FLOWS);
	/* An offence rests on its map, names planes by number, and has its window cut into buckets. */
	if (old &&
	    ((changed && c->new_map) ||
	     memcmp(model->s.tables.planes, old->s.tables.planes, sizeof(model->s.tables.planes)) ||
	     model->s.thresholds.window_seconds != old->s.thresholds.window_seconds))
		ledger_clear(&c->books.ledger);
	model_free(old);

	c->model = model;
	c->lasting_blind = model->blind.n;
	c->books.ledger.thresholds = model->s.thresholds;
	totals_configure(&c->totals, &model->s, c->new_map);
	hardware_configure(&c->samplers, &model->s);
	if (changed && c->packets)
		packets_configure(c->packets, &model->s, now_ms());
	if (changed) {
		queues_configure(c->queues, &model->s);
		census_rename(&c->books.roster);
	}
	c->new_map = false;
	c->new_node = false;
}

static void start_layers(struct collector *c)
{
	struct layer_state *packets = &c->layers[LAYER_PACKETS], *owners = &c->layers[LAYER_OWNERS];
	const char *why_not = "no agent is running; start planestat agent, as root";

	if (!files_are_live())
		why_not = "--root reads only files";
	else if (c->options.agent)
		why_not = "turned off with --disable";
	else if (c->options.beside_agent)
		why_not = "the agent has another map; leave out --map";
	for (int layer = 0; layer < LAYERS; layer++) {
		c->layers[layer].on = !(c->options.disabled & 1U << layer) && c->options.agent;
		error_describe(&c->layers[layer].why_not, "%s", why_not);
	}
	if (files_are_live() && !(c->options.disabled & 1U << LAYER_MODULE))
		c->link.use = c->options.agent ? MODULE_DRIVE : MODULE_READ;
	c->inspector = inspector_new();
	c->queues = queues_new(&c->link, &c->books, c->inspector);
	if (!c->options.agent)
		return;

	if (packets->on)
		c->packets = packets_start(c->route, &c->books, &packets->why_not);
	packets->on = c->packets;
	if (!packets->on)
		packets_remove(c->route, NULL);
	if (owners->on)
		c->owners = owners_start(&c->books.roster, &owners->why_not);
	owners->on = c->owners;
	if (!owners->on)
		owners_remove();
	if (c->layers[LAYER_VERBS].on)
		c->verbs = verbs_start(&c->layers[LAYER_VERBS].why_not);
	c->layers[LAYER_VERBS].on = c->verbs;
	/* Loading took megabytes for the kernel's BTF. */
	malloc_trim(0);
}

/* A collector with its map and its node, and no layer started. */
static struct collector *collector_open(const struct collector_options *options,
					struct error *error)
{
	struct collector *c = must(calloc(1, sizeof(*c)));
	struct map map;
	int err;

	c->options = *options;
	err = read_map(c, &map, error) ?: survey_open(&c->survey, error);
	c->map = map;
	if (!err && options->agent) {
		c->route = netlink_open(NETLINK_ROUTE, 0);
		err = c->route ? 0 : fail_errno(error, -errno, "cannot open route netlink");
	}
	if (!err)
		return c;
	collector_free(c);
	return NULL;
}

struct collector *collector_new(const struct collector_options *options, struct error *error)
{
	struct collector *c = collector_open(options, error);
	__u64 deadline_ms;

	if (!c)
		return NULL;
	start_layers(c);
	configure(c);

	/* The module says which ports it samples, and the rest get a moment for their first. */
	queues_poll(c->queues, c->model, moment_now());
	hardware_schedule(&c->samplers, &c->model->s, &c->link.counts);
	deadline_ms = now_ms() + FIRST_SAMPLE_MS;
	hardware_wait(&c->samplers, deadline_ms);
	queues_wait(c->queues, deadline_ms);
	return c;
}

void collector_free(struct collector *c)
{
	if (!c)
		return;
	if (c->verbs)
		verbs_stop(c->verbs);
	if (c->inspector)
		inspector_free(c->inspector);
	if (c->packets || c->owners) {
		packets_close(&c->packets);
		owners_close(c->owners);
		packets_remove(c->route, NULL);
	}
	if (c->queues)
		queues_free(c->queues);
	module_link_close(&c->link);
	roster_free(&c->books.roster);
	jobs_free(&c->books.jobs);
	hardware_configure(&c->samplers, NULL);
	totals_free(&c->totals);
	ledger_clear(&c->books.ledger);
	survey_close(&c->survey);
	netlink_close(&c->route);
	model_free(c->model);
	map_free(&c->map);
	free(c);
}

static void follow_changes(struct collector *c, bool urgent)
{
	c->new_node |= survey_follow(&c->survey, urgent);
	if ((c->new_node || c->new_map) && (!c->options.agent || rtnl_is_free()))
		configure(c);
}

int collector_reload(struct collector *c, struct error *error)
{
	struct map map;
	int err = read_map(c, &map, error);

	c->map_error = err ? *error : (struct error){ "" };
	if (err)
		return err;
	map_free(&c->map);
	c->map = map;
	c->new_map = true;
	follow_changes(c, true);
	return 0;
}

static void reset_model(struct collector *c)
{
	struct model *model = c->model;

	memcpy(model->s.layers, c->layers, sizeof(c->layers));
	model->s.map_error = c->map_error;
	model->s.agent_pid = c->options.agent ? getpid() : 0;
	model->s.restricted = false;
	model->blind.n = c->lasting_blind;
	model->offences.n = 0;
	model->users.n = 0;
	vec_free(&model->failures);
	vec_free(&model->habitats);
	model_drop_wanted(model);
}

/* A netdev with no hooks has its own counters, which split nothing. */
static void count_unhooked(struct summary *s, unsigned int row, netdev_counts *netdevs,
			   struct ps_traffic *shares)
{
	__u16 served = ps_all_served(&s->tables, row);
	struct ps_count count[PS_DIRECTIONS];
	struct port *port = &s->ports[row];

	links_count(netdevs, s->tables.ports[row].netdev, count);
	port->traffic.ip = (struct ps_bytes){ count[PS_TX].bytes, count[PS_RX].bytes };
	port->packets = (struct ps_bytes){ count[PS_TX].packets, count[PS_RX].packets };
	port->traffic.misrouted = (struct ps_misrouted){ PS_UNKNOWN, PS_UNKNOWN };
	if (s->tables.ports[row].flags & PS_PORT_SOFT_RDMA)
		port->traffic.rdma = PS_UNKNOWN_BYTES;

	ps_spread_ip(&s->tables, row, port->traffic.ip, shares);
	shares[ps_rdma_plane(&s->tables, served)].rdma = port->traffic.rdma;
	for (unsigned int plane = 0; plane < s->tables.nr_planes; plane++)
		if ((served ?: PS_PLANE_BIT(PS_NO_PLANE)) & PS_PLANE_BIT(plane))
			shares[plane].misrouted = port->traffic.misrouted;
}

static void count_ports(struct collector *c, struct moment now)
{
	const struct module_counts *counts = &c->link.counts;
	struct summary *s = &c->model->s;
	CLEANUP(freep)
	struct ps_traffic(*shares)[PS_MAX_PLANES] =
		must(calloc(s->tables.nr_ports + 1, sizeof(*shares)));
	netdev_counts netdevs = { 0 };
	__u64 changes = 0;

	hardware_schedule(&c->samplers, s, counts);
	for (unsigned int row = 0; row < s->tables.nr_ports; row++) {
		struct port *port = &s->ports[row];

		port->traffic = (struct ps_traffic){ 0 };
		port->hooked = c->packets && packets_count(c->packets, s, row, shares[row]);
		if (s->tables.ports[row].ifindex && !port->hooked)
			count_unhooked(s, row, &netdevs, shares[row]);
		hardware_read(&c->samplers, c->model, row, counts, &c->totals.rows[row]->meters,
			      now);
		changes += port->changes + port->hardware.totals[PS_LINK_DOWNED];
	}
	vec_free(&netdevs);

	totals_begin(&c->totals, s);
	for (unsigned int row = 0; row < s->tables.nr_ports; row++) {
		totals_count_hardware(c->totals.rows[row], s, row, shares[row]);
		queues_count(c->queues, c->model, row, shares[row], now);
		totals_add(&c->totals, s, row, shares[row]);
	}
	totals_end(&c->totals, s);

	if (c->port_changes && changes != c->port_changes)
		survey_doubt(&c->survey);
	c->port_changes = changes;
}

static void inspect(struct collector *c)
{
	const struct model *model = c->model;

	roster_for_each(process, &c->books.roster)
	{
		if (process->to_inspect)
			inspector_request(c->inspector, model, process->pid);
		process->to_inspect = false;
	}
	vec_for_each(offence, &model->offences)
		if (offence->owner.pid)
			inspector_request(c->inspector, model, offence->owner.pid);
	vec_for_each(failure, &model->failures)
		inspector_request(c->inspector, model, failure->owner.pid);
}

void collector_fds(const struct collector *c, int fds[COLLECTOR_FDS])
{
	fds[0] = c->packets ? packets_fd(c->packets) : -1;
	fds[1] = c->owners ? owners_fd(c->owners) : -1;
}

void collector_attend(struct collector *c)
{
	look(c, c->model, 0);
	inspect(c);
}

void collector_publish(struct collector *c)
{
	module_link_feed(&c->link, &c->model->s);
}

struct model *collector_last(struct collector *c)
{
	return c->model;
}

struct jobs *collector_jobs(struct collector *c)
{
	return &c->books.jobs;
}

struct model *collector_update(struct collector *c, unsigned int want)
{
	struct model *model;
	struct moment now;

	follow_changes(c, want & WANT_FRESH);
	model = c->model;
	reset_model(c);

	look(c, model, want);
	if (c->packets)
		packets_mend(c->packets, moment_now());
	now = moment_now();
	queues_poll(c->queues, model, now);
	model->s.now = now.epoch;
	if (!c->packets)
		model_blind(model, "flows, their misroutes and NCCL's set-up connections: %s",
			    c->layers[LAYER_PACKETS].why_not.text);
	count_ports(c, now);
	if (c->packets)
		packets_report(c->packets, model, now.ms);
	if (c->owners)
		owners_report(c->owners, model, now.ms);
	else if (c->options.agent && model->s.tables.by_role[PS_ROLE_COMPUTE] &&
		 (files_exist("/dev/nvidia0") || files_exist("/dev/kfd")))
		model_blind(model, "leaks with no signature, which need the socket hooks: %s",
			    c->layers[LAYER_OWNERS].why_not.text);
	module_link_report(&c->link, model, now.ms);
	queues_report(c->queues, model);

	if (c->verbs)
		verbs_poll(c->verbs, model, now);
	ledger_read(&c->books.ledger, model, now.ms);
	inspect(c);
	inspector_report(c->inspector, model, (want & WANT_FRESH) || !c->options.agent);
	/* A reader has not been there since the queue pair connected. */
	if (!c->options.agent)
		vec_for_each(offence, &model->offences)
			offence->bytes = PS_UNKNOWN_BYTES;

	if (c->survey.error.text[0] || c->new_node || c->new_map)
		model_blind(model, "changes to the ports: %s",
			    c->survey.error.text[0] ? c->survey.error.text :
						      "a driver holds the RTNL lock");
	if (!model->s.tables.nr_ports)
		model_blind(model, "any traffic: no port was found; name some in a plane map");
	if (c->packets && (want & WANT_FLOWS))
		packets_list_flows(c->packets, model);
	if (want & WANT_QPS)
		queues_list(c->queues, model, now.ms);
	if (want & WANT_JOBS)
		jobs_list(&c->books.jobs, model);
	roster_prune(&c->books.roster, process_is_alive, now.ms);
	return model;
}

struct model *collect_node(const struct collector_options *options, struct node *node,
			   struct map *map, struct error *error)
{
	struct collector *c = collector_open(options, error);
	struct model *model = c ? compile(c) : NULL;

	if (c && node) {
		*node = c->survey.node;
		c->survey.node = (struct node){ 0 };
	}
	if (c && map) {
		*map = c->map;
		map_init(&c->map);
	}
	collector_free(c);
	return model;
}

struct model *collect_ports(const struct collector_options *options, struct node *node,
			    struct error *error)
{
	return collect_node(options, node, NULL, error);
}
