// SPDX-License-Identifier: GPL-2.0-only
#include <math.h>
#include <time.h>
#include "sources/collector.h"
#include "sources/files.h"
#include "sources/links.h"
#include "sources/mapfile.h"
#include "sources/packets.h"
#include "sources/queues.h"
#include "sources/rdma.h"

/* Pods come and go by the hundred, and each brings a notification. */
#define RESCAN_SPACING_MS 1000

/* An InfiniBand port changes state with no netdev to announce it. */
#define RESCAN_MS 60000

struct collector {
	struct collector_options options;
	struct map map; /* its path is empty if there is no file */
	struct model *model;
	size_t lasting_blind; /* the first entries of model->blind, which come from the map */
	struct layer_state layers[LAYERS];
	struct error map_error, scan_error;
	struct mnl_socket *route, *watch;
	struct packets *packets;
	struct queues *queues;
	struct ledger ledger;
	__u64 rdma_fingerprint, scanned_ms;
	bool stale;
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
	    (!files_are_live() || (access(MAP_DEFAULT_PATH, F_OK) && errno == ENOENT)))
		return 0;
	return mapfile_read(path ?: MAP_DEFAULT_PATH, map, error);
}

static struct model *scan(struct collector *c, struct error *error)
{
	CLEANUP(node_free) struct node node = { 0 };
	CLEANUP(map_free) struct map inferred;
	struct model *model;

	map_init(&inferred);
	c->rdma_fingerprint = rdma_fingerprint();
	c->scanned_ms = now_ms();
	if (links_read(c->route, &node, error))
		return NULL;
	rdma_read_ports(&node);

	if (!c->map.path[0])
		map_infer(&inferred, &node);
	model = model_new();
	model_compile(model, c->map.path[0] ? &c->map : &inferred, &node);
	return model;
}

static int rescan(struct collector *c, bool new_map, struct error *error)
{
	struct model *model = scan(c, error);
	bool changed;

	c->stale = !model;
	if (!model)
		return -EIO;

	changed = !c->model ||
		  memcmp(&model->s.tables, &c->model->s.tables, sizeof(model->s.tables));
	/* What has been misrouted so far is charged by the tables that judged it. */
	if (changed && c->model && c->packets)
		packets_poll(c->packets, c->model, &c->ledger, moment_now(), true);
	/* An offence rests on its map, names planes by number, and has its window cut into buckets. */
	if (c->model && ((changed && new_map) ||
			 memcmp(model->s.tables.planes, c->model->s.tables.planes,
				sizeof(model->s.tables.planes)) ||
			 model->s.thresholds.window_seconds != c->ledger.thresholds.window_seconds))
		ledger_clear(&c->ledger);

	model_free(c->model);
	c->model = model;
	c->lasting_blind = model->blind.n;
	c->ledger.thresholds = model->s.thresholds;
	if (changed && c->packets)
		packets_configure(c->packets, &model->s, now_ms());
	if (changed)
		queues_configure(c->queues, &model->s);
	return 0;
}

static void start_layers(struct collector *c)
{
	struct layer_state *packets = &c->layers[LAYER_PACKETS], *owners = &c->layers[LAYER_OWNERS];
	enum module_use use = c->options.agent ? MODULE_DRIVE : MODULE_READ;

	for (int layer = 0; layer < LAYERS; layer++) {
		c->layers[layer].on = !(c->options.disabled & 1U << layer) && c->options.agent;
		error_describe(
			&c->layers[layer].why_not, "%s",
			!files_are_live() ? "--root reads only files" :
			c->options.agent  ? "turned off with --disable" :
			c->options.beside_agent ?
					   "the agent has another map; leave out --map" :
					   "no agent is running; start planestat agent, as root");
	}
	c->queues = queues_new(!files_are_live() || (c->options.disabled & 1U << LAYER_MODULE) ?
				       MODULE_UNUSED :
				       use);
	if (!c->options.agent)
		return;

	if (packets->on)
		c->packets = packets_start(c->route, owners, &packets->why_not);
	packets->on = c->packets;
	if (!packets->on) {
		packets_remove(c->route, NULL);
		*owners = *packets;
	}
}

/* A collector with its map and its sockets, and no layer started. */
static struct collector *collector_open(const struct collector_options *options,
					struct error *error)
{
	struct collector *c = must(calloc(1, sizeof(*c)));
	struct map map;
	int err;

	c->options = *options;
	err = read_map(c, &map, error);
	c->map = map;
	if (!err && files_are_live()) {
		c->route = netlink_open(NETLINK_ROUTE, 0);
		c->watch = links_watch();
		if (!c->route || !c->watch)
			err = fail_errno(error, -errno, "cannot open route netlink");
	}
	if (!err)
		return c;
	collector_free(c);
	return NULL;
}

struct collector *collector_new(const struct collector_options *options, struct error *error)
{
	struct collector *c = collector_open(options, error);

	if (!c)
		return NULL;
	start_layers(c);
	if (rescan(c, true, error)) {
		collector_free(c);
		return NULL;
	}
	queues_wait(c->queues);
	return c;
}

void collector_free(struct collector *c)
{
	if (!c)
		return;
	if (c->packets) {
		packets_close(&c->packets);
		packets_remove(c->route, NULL);
	}
	if (c->queues)
		queues_free(c->queues);
	ledger_clear(&c->ledger);
	netlink_close(&c->route);
	netlink_close(&c->watch);
	model_free(c->model);
	map_free(&c->map);
	free(c);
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
	return rescan(c, true, error);
}

static void follow_changes(struct collector *c, __u64 ms, bool now)
{
	c->stale |= links_changed(c->watch) || c->rdma_fingerprint != rdma_fingerprint() ||
		    ms - c->scanned_ms >= RESCAN_MS;
	if (c->stale && (now || ms - c->scanned_ms >= RESCAN_SPACING_MS) &&
	    !rescan(c, false, &c->scan_error))
		c->scan_error.text[0] = '\0';
}

static void reset_counts(struct collector *c)
{
	struct model *model = c->model;

	for (unsigned int row = 0; row < model->s.tables.nr_ports; row++) {
		struct port *port = &model->s.ports[row];

		port->traffic = (struct ps_traffic){ 0 };
		port->packets = (struct ps_bytes){ 0 };
		port->untracked = (struct ps_count){ 0 };
		port->changes = PS_UNKNOWN;
		for (int i = 0; i < PS_COUNTERS; i++) {
			port->hardware.totals[i] = PS_UNKNOWN;
			port->hardware.rates[i] = NAN;
		}
	}
	memset(model->s.planes, 0, sizeof(model->s.planes));
	memcpy(model->s.layers, c->layers, sizeof(c->layers));
	model->s.map_error = c->map_error;
	model->s.agent_pid = c->options.agent ? getpid() : 0;
	model->s.restricted = false;
	model->blind.n = c->lasting_blind;
	model->offences.n = 0;
	vec_free(&model->flows);
	vec_free(&model->qps);
}

/* A netdev with no hooks has its own counters, which split nothing. */
static void count_unhooked(const struct collector *c, unsigned int row)
{
	struct summary *s = &c->model->s;
	__u16 served = ps_all_served(&s->tables, row);
	struct ps_count count[PS_DIRECTIONS];
	struct port *port = &s->ports[row];

	links_count(c->route, &s->tables.ports[row], count);
	port->traffic.ip = (struct ps_bytes){ count[PS_TX].bytes, count[PS_RX].bytes };
	port->packets = (struct ps_bytes){ count[PS_TX].packets, count[PS_RX].packets };
	port->traffic.misrouted = (struct ps_misrouted){ PS_UNKNOWN, PS_UNKNOWN };
	if (s->tables.ports[row].flags & PS_PORT_SOFT_RDMA)
		port->traffic.rdma = PS_UNKNOWN_BYTES;

	ps_spread_ip(&s->tables, row, port->traffic.ip, s->planes);
	ps_add_bytes(&s->planes[ps_rdma_plane(&s->tables, served)].rdma, port->traffic.rdma);
	for (unsigned int plane = 0; plane < s->tables.nr_planes; plane++)
		if ((served ?: PS_PLANE_BIT(PS_NO_PLANE)) & PS_PLANE_BIT(plane))
			s->planes[plane].misrouted = port->traffic.misrouted;
}

struct model *collector_update(struct collector *c, unsigned int want)
{
	struct model *model;
	struct moment now;

	if (c->watch)
		follow_changes(c, now_ms(), want & WANT_FRESH);
	model = c->model;
	now = moment_now();
	reset_counts(c);

	queues_poll(c->queues, model, &c->ledger, now);
	if (c->packets) {
		packets_poll(c->packets, model, &c->ledger, now, want & WANT_FLOWS);
		packets_count(c->packets, model, now.ms);
	} else {
		model_blind(model, "flows and their misroutes: %s",
			    c->layers[LAYER_PACKETS].why_not.text);
	}
	for (unsigned int row = 0; row < model->s.tables.nr_ports; row++)
		if (model->s.tables.ports[row].ifindex && !model->s.ports[row].hooked)
			count_unhooked(c, row);
	queues_count(c->queues, model, &c->ledger, now.ms);
	ps_blank_absent(&model->s.tables, model->s.planes);
	queues_publish(c->queues, &model->s);
	ledger_read(&c->ledger, model, now.ms);
	/* A reader has not been there since the queue pair connected. */
	if (!c->options.agent)
		vec_for_each(offence, &model->offences)
			offence->bytes = PS_UNKNOWN_BYTES;

	if (c->scan_error.text[0])
		model_blind(model, "changes to the ports: %s", c->scan_error.text);
	if (!model->s.tables.nr_ports)
		model_blind(model, "any traffic: no port was found; name some in a plane map");
	if (c->packets && (want & WANT_FLOWS))
		packets_list_flows(c->packets, model);
	if (want & WANT_QPS)
		queues_list(c->queues, model);
	return model;
}

struct model *collect_ports(const struct collector_options *options, struct error *error)
{
	struct collector *c = collector_open(options, error);
	struct model *model = c ? scan(c, error) : NULL;

	collector_free(c);
	return model;
}
