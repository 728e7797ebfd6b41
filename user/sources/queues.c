// SPDX-License-Identifier: GPL-2.0-only
#include "sources/module.h"
#include "sources/queues.h"
#include "sources/sampler.h"

#define FIRST_SAMPLE_MS 2000

/* Longer than a list from netlink can lag the module. */
#define RECENT_MS 5000

/* An RDMA port. It is known by its names, as its row changes with the map. */
struct watch {
	struct ps_port port;
	struct sampler *sampler;
	struct sample sample;
	struct ps_bytes charged; /* its bytes, when the ledger was last told */
	struct ps_misrouted misrouted;
	__u64 module_count; /* the module's misrouted_qps, when last read */
};

struct queues {
	enum module_use use;
	struct module *module;
	struct error module_error;
	struct module_counts counts;
	bool tables_loaded;
	VEC(struct watch) watches; /* by row */
	qp_list recent[2]; /* the misrouted ones seen in this period and the last */
	__u64 period;
	__u64 unseen, unseen_ms; /* what the module has missed, and when that last grew */
};

struct queues *queues_new(enum module_use use)
{
	struct queues *q = must(calloc(1, sizeof(*q)));

	q->use = use;
	return q;
}

void queues_free(struct queues *q)
{
	vec_for_each(watch, &q->watches)
		sampler_stop(watch->sampler);
	module_close(&q->module);
	vec_free(&q->watches);
	vec_free(&q->recent[0]);
	vec_free(&q->recent[1]);
	free(q);
}

/* Whether any connected user queue pair on the port would be a leak. */
static bool is_off_limits(const struct ps_tables *t, unsigned int row)
{
	return ps_judge_qp(t, ps_all_served(t, row), 0, true, NULL).code;
}

void queues_configure(struct queues *q, const struct summary *summary)
{
	const struct ps_tables *t = &summary->tables;
	typeof(q->watches) old = q->watches;

	q->watches = (typeof(old)){ 0 };
	for (unsigned int row = 0; row < t->nr_ports; row++) {
		const struct ps_port *port = &t->ports[row];
		struct watch *watch = vec_push(&q->watches);

		watch->charged = PS_UNKNOWN_BYTES;
		if (!port->device[0])
			continue;
		/* The same port by its device, or by its netdev after a rename. */
		vec_for_each(known, &old) {
			if (known->port.rdma_port != port->rdma_port || !known->port.device[0] ||
			    (strcmp(known->port.device, port->device) &&
			     (!port->ifindex || known->port.ifindex != port->ifindex)))
				continue;
			*watch = *known;
			*known = (struct watch){ 0 };
			break;
		}
		watch->port = *port;
		if (!sampler_is(watch->sampler, port, is_off_limits(t, row))) {
			sampler_stop(watch->sampler);
			watch->sampler = sampler_start(port, is_off_limits(t, row));
		}
	}

	vec_for_each(watch, &old)
		sampler_stop(watch->sampler);
	vec_free(&old);
	q->tables_loaded = false;
}

void queues_wait(struct queues *q)
{
	__u64 deadline = now_ms() + FIRST_SAMPLE_MS;

	vec_for_each(watch, &q->watches)
		sampler_wait(watch->sampler, deadline);
}

static void drop_module(struct queues *q)
{
	module_close(&q->module);
	q->counts.nr_ports = 0;
	vec_for_each(watch, &q->watches)
		watch->module_count = 0;
	q->tables_loaded = false;
}

/* Reads the module's misrouted queue pairs, past and present. */
static int poll_module(struct queues *q, const struct ps_tables *t, qp_list *events, qp_list *alive)
{
	struct error *error = &q->module_error;
	bool drive = q->use == MODULE_DRIVE;
	int err = 0;

	if (!q->module) {
		q->module = module_open(error);
		if (!q->module)
			return -ENOENT;
		q->unseen = PS_UNKNOWN;
		err = drive ? module_subscribe(q->module, error) : 0;
	}
	if (!err && drive && !q->tables_loaded)
		err = module_set_tables(q->module, t, error);
	q->tables_loaded = !err;

	module_read_events(q->module, events);
	err = err ?: module_read_counts(q->module, &q->counts, error);
	/* A mere reader's map may not be the one that the module judges by. */
	if (!err && (!drive || q->counts.health.misrouted_qps))
		err = module_read_qps(q->module, drive, alive, error);
	return err;
}

static void keep_misrouted(const struct ps_tables *t, qp_list *qps)
{
	size_t kept = 0;

	vec_for_each(qp, qps) {
		qp->verdict = ps_qp_verdict(t, qp);
		if (qp->verdict.code)
			qps->at[kept++] = *qp;
	}
	qps->n = kept;
}

static void charge_all(const struct model *model, struct ledger *ledger, struct moment now,
		       const qp_list *qps)
{
	vec_for_each(qp, qps) {
		int row = ps_qp_row(&model->s.tables, qp);
		const struct ps_port *port = &model->s.tables.ports[row];

		ledger_charge(
			ledger,
			&(struct charge){
				.owner = qp_owner(qp),
				.verdict = qp->verdict,
				.netdev = port->netdev[0] ? port->netdev : model->s.ports[row].bond,
				.device = qp->device,
				.peer = qp->flags & (PS_QP_PEER_IP | PS_QP_PEER_GID) ? &qp->peer :
										       NULL,
				.lid = qp->lid,
				.rdma = true,
			},
			now);
	}
}

static const struct ps_qp *find_recent(const struct queues *q, const struct ps_qp *qp)
{
	const struct ps_qp *known = qps_find(&q->recent[0], qp) ?: qps_find(&q->recent[1], qp);

	/* Numbers are used again; and netlink loses the pid when the creating thread exits. */
	return known && (!qp->pid || qp->pid == known->pid) ? known : NULL;
}

static void age_recent(struct queues *q, __u64 ms)
{
	if (q->period == ms / RECENT_MS)
		return;
	q->period = ms / RECENT_MS;
	vec_free(&q->recent[1]);
	q->recent[1] = q->recent[0];
	q->recent[0] = (qp_list){ 0 };
}

/* Adds to each port's count the misrouted queue pairs that are new. */
static void count_new(struct queues *q, const struct ps_tables *t, const qp_list *alive)
{
	for (size_t i = 0; i < q->counts.nr_ports; i++) {
		const struct ps_port_count *count = &q->counts.ports[i];
		int row = ps_find_device(t, count->device, count->port);
		struct watch *watch;

		if (row < 0)
			continue;
		watch = &q->watches.at[row];
		/* A lower count is that of a new module or a new device. */
		watch->misrouted.flows +=
			count->misrouted_qps -
			(count->misrouted_qps >= watch->module_count ? watch->module_count : 0);
		watch->module_count = count->misrouted_qps;
	}

	/* Only the module's records have a path, and it has counted those. */
	vec_for_each(qp, alive)
		if (!(qp->flags & PS_QP_PATH) && !find_recent(q, qp))
			q->watches.at[ps_qp_row(t, qp)].misrouted.flows++;
}

void queues_poll(struct queues *q, const struct model *model, struct ledger *ledger,
		 struct moment now)
{
	qp_list events = { 0 }, alive = { 0 }, polled = { 0 };
	const struct ps_tables *t = &model->s.tables;

	if (q->use != MODULE_UNUSED && poll_module(q, t, &events, &alive))
		drop_module(q);
	vec_for_each(watch, &q->watches)
		if (watch->port.device[0])
			sampler_read(watch->sampler, &watch->sample, &polled);
	keep_misrouted(t, &events);
	keep_misrouted(t, &alive);
	keep_misrouted(t, &polled);

	/* Where the module has known a queue pair, its fuller record stands for netlink's. */
	age_recent(q, now.ms);
	qps_merge(&q->recent[0], &events);
	vec_for_each(qp, &polled) {
		struct ps_verdict verdict = qp->verdict;

		*qp = *(find_recent(q, qp) ?: qp);
		qp->verdict = verdict;
	}
	qps_merge(&alive, &polled);

	count_new(q, t, &alive);
	charge_all(model, ledger, now, &events);
	charge_all(model, ledger, now, &alive);

	qps_merge(&alive, &q->recent[0]);
	vec_free(&q->recent[0]);
	q->recent[0] = alive;
	vec_free(&events);
	vec_free(&polled);
}

/* The bytes of a Soft-RoCE port are those that the hooks count on its netdevs. */
static struct ps_bytes soft_bytes(const struct summary *s, unsigned int row)
{
	if (!s->tables.ports[row].ifindex || !s->ports[row].hooked)
		return PS_UNKNOWN_BYTES;
	return s->ports[row].traffic.rdma;
}

static __u64 growth(__u64 before, __u64 after)
{
	return after == PS_UNKNOWN ? PS_UNKNOWN : after - MIN(before, after);
}

static void charge_bytes(struct watch *watch, struct ps_bytes bytes, bool exclusive,
			 struct ledger *ledger, __u64 ms)
{
	struct ps_bytes added = { growth(watch->charged.tx, bytes.tx),
				  growth(watch->charged.rx, bytes.rx) };

	/* Elsewhere rightful traffic shares the counter. */
	if (!exclusive)
		added = PS_UNKNOWN_BYTES;
	watch->charged = bytes;
	if (ledger_charge_device(ledger, watch->port.device, added, ms) && added.tx != PS_UNKNOWN)
		watch->misrouted.bytes += added.tx + added.rx;
}

static void count_port(struct watch *watch, struct summary *s, unsigned int row,
		       struct ledger *ledger, __u64 ms)
{
	struct ps_traffic *plane =
		&s->planes[ps_rdma_plane(&s->tables, ps_all_served(&s->tables, row))];
	struct port *port = &s->ports[row];
	struct ps_bytes bytes = port->soft ? soft_bytes(s, row) : watch->sample.bytes;

	charge_bytes(watch, bytes, is_off_limits(&s->tables, row), ledger, ms);
	if (!port->soft) {
		ps_add_bytes(&port->traffic.rdma, bytes);
		ps_add_bytes(&plane->rdma, bytes);
	} else if (!s->tables.ports[row].ifindex) {
		/* It is on a bond or a VLAN, whose own ports have the bytes. */
		port->traffic.rdma = PS_UNKNOWN_BYTES;
	}

	/* With nothing else known, a count of none would pass for a clean port. */
	if (watch->misrouted.flows && port->traffic.misrouted.flows == PS_UNKNOWN)
		port->traffic.misrouted.flows = 0;
	ps_add_misrouted(&port->traffic.misrouted, watch->misrouted);
	if (watch->misrouted.flows && plane->misrouted.flows == PS_UNKNOWN)
		plane->misrouted.flows = 0;
	ps_add_misrouted(&plane->misrouted, watch->misrouted);
}

void queues_count(struct queues *q, struct model *model, struct ledger *ledger, __u64 ms)
{
	const struct ps_health *health = &q->counts.health;
	__u64 unseen = health->untracked_qps + health->missed_calls + health->lost_events;

	model->s.layers[LAYER_MODULE].on = q->module;
	if (q->use != MODULE_UNUSED)
		model->s.layers[LAYER_MODULE].why_not = q->module_error;

	for (size_t row = 0; row < q->watches.n; row++) {
		struct watch *watch = &q->watches.at[row];

		if (!watch->port.device[0])
			continue;
		count_port(watch, &model->s, row, ledger, ms);
		if (!q->module && watch->sample.qps_error.text[0] &&
		    is_off_limits(&model->s.tables, row))
			model_blind(model, "RDMA leaks on %s: %s", watch->port.device,
				    watch->sample.qps_error.text);
	}

	if (q->module && unseen > q->unseen)
		q->unseen_ms = ms;
	q->unseen = unseen;
	if (q->unseen_ms && ms - q->unseen_ms <= model->s.thresholds.window_seconds * 1000)
		model_blind(
			model,
			"the module could not keep up: %llu queue pairs had no room, %llu calls were missed and %llu events lost",
			health->untracked_qps, health->missed_calls, health->lost_events);
}

void queues_publish(struct queues *q, const struct summary *summary)
{
	/* A refusal means that another's tables are there; the next poll loads ours. */
	if (q->module && q->use == MODULE_DRIVE &&
	    module_set_traffic(q->module, summary, &q->module_error))
		q->tables_loaded = false;
}

void queues_list(struct queues *q, struct model *model)
{
	if (q->module && module_read_qps(q->module, false, &model->qps, &q->module_error))
		drop_module(q);
}
