// SPDX-License-Identifier: GPL-2.0-only
#include "sources/queues.h"
#include "sources/sampler.h"

/* How often the ports' users are listed; events bring the new ones in between. */
#define USERS_MS 10000
#define USERS_PER_PORT 16

/* Longer than a list from netlink can lag the module. */
#define RECENT_MS 5000

/* An RDMA port. It is known by its names, as its row changes with the map. */
struct watch {
	struct ps_port port;
	struct sampler *sampler;
	struct error error; /* why its sampler has no list */
	struct port_user users[USERS_PER_PORT];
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
	__u64 period, users_ms;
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
		sampler_ensure(&watch->sampler, PROBE_QPS, NULL);
	module_close(&q->module);
	vec_free(&q->watches);
	vec_free(&q->recent[0]);
	vec_free(&q->recent[1]);
	free(q);
}

/* Whether any connected user queue pair on the port would be a leak. */
static bool is_off_limits(const struct ps_tables *t, unsigned int row)
{
	return !(t->ports[row].flags & PS_PORT_INTERNAL) &&
	       ps_judge_qp(t, ps_all_served(t, row), 0, true, NULL).code;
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
		sampler_ensure(&watch->sampler, PROBE_QPS,
			       is_off_limits(t, row) ? &(struct probe_target){ *port } : NULL);
	}

	vec_for_each(watch, &old)
		sampler_ensure(&watch->sampler, PROBE_QPS, NULL);
	vec_free(&old);
	q->tables_loaded = false;
}

void queues_wait(struct queues *q, __u64 deadline_ms)
{
	vec_for_each(watch, &q->watches)
		sampler_wait(watch->sampler, deadline_ms);
}

const struct module_counts *queues_module_counts(const struct queues *q)
{
	return &q->counts;
}

static void drop_module(struct queues *q)
{
	module_close(&q->module);
	q->counts.nr_ports = 0;
	q->counts.nr_pauses = 0;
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

/* A new user takes the place of the one that has been gone the longest. */
static void note_users(struct queues *q, const struct ps_tables *t, const qp_list *qps, __s64 now)
{
	vec_for_each(qp, qps) {
		int row = qp->pid ? ps_qp_row(t, qp) : -1;
		struct port_user *users, *user;

		if (row < 0)
			continue;
		users = user = q->watches.at[row].users;
		for (int i = 0; i < USERS_PER_PORT && user->owner.pid != qp->pid; i++)
			if (users[i].owner.pid == qp->pid || users[i].last < user->last)
				user = &users[i];
		if (user->owner.pid != qp->pid)
			*user = (struct port_user){ .owner = qp_owner(qp), .first = now };
		user->last = now;
	}
}

static void list_users(struct queues *q, const struct ps_tables *t, struct moment now)
{
	qp_list all = { 0 };

	if (!q->module || (q->users_ms && now.ms - q->users_ms < USERS_MS))
		return;
	q->users_ms = now.ms;
	if (q->counts.health.qps && !module_read_qps(q->module, false, &all, NULL))
		note_users(q, t, &all, now.epoch);
	vec_free(&all);
}

void queues_poll(struct queues *q, const struct model *model, struct ledger *ledger,
		 struct moment now)
{
	qp_list events = { 0 }, alive = { 0 }, polled = { 0 };
	const struct ps_tables *t = &model->s.tables;

	if (q->use != MODULE_UNUSED && poll_module(q, t, &events, &alive))
		drop_module(q);
	for (size_t row = 0; row < q->watches.n; row++) {
		struct watch *watch = &q->watches.at[row];

		watch->error.text[0] = '\0';
		if (watch->port.device[0] && is_off_limits(t, row))
			sampler_read_qps(watch->sampler, &polled, &watch->error);
	}
	list_users(q, t, now);
	note_users(q, t, &events, now.epoch);
	note_users(q, t, &polled, now.epoch);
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

/* With nothing else known, a count of none would pass for a clean port. */
static void add_misrouted(struct ps_misrouted *sum, struct ps_misrouted part)
{
	if (part.flows && sum->flows == PS_UNKNOWN)
		sum->flows = 0;
	ps_add_misrouted(sum, part);
}

void queues_count(struct queues *q, struct summary *s, unsigned int row, struct ps_traffic *shares,
		  struct ledger *ledger, __u64 ms)
{
	struct ps_traffic *traffic = &s->ports[row].traffic;
	struct watch *watch = &q->watches.at[row];
	struct ps_misrouted seen;

	if (!watch->port.device[0])
		return;
	charge_bytes(watch, traffic->rdma, is_off_limits(&s->tables, row), ledger, ms);
	seen = watch->misrouted;
	/* A mere reader knows only what the module has counted, or what is there now. */
	if (!s->agent_pid)
		seen = (struct ps_misrouted){ q->module || seen.flows ? seen.flows : PS_UNKNOWN,
					      PS_UNKNOWN };
	add_misrouted(&traffic->misrouted, seen);
	add_misrouted(&shares[ps_rdma_plane(&s->tables, ps_all_served(&s->tables, row))].misrouted,
		      seen);
}

static void report_port(const struct queues *q, struct model *model, unsigned int row)
{
	const struct watch *watch = &q->watches.at[row];

	if (!q->module && watch->error.text[0])
		model_blind(model, "RDMA leaks on %s: %s", watch->port.device, watch->error.text);
	for (int i = 0; i < USERS_PER_PORT; i++) {
		if (watch->users[i].owner.pid && model->s.now - watch->users[i].last <=
							 (__s64)model->s.thresholds.flap_seconds) {
			*vec_push(&model->users) = watch->users[i];
			model->users.at[model->users.n - 1].row = row;
		}
	}
}

void queues_report(struct queues *q, struct model *model, struct moment now)
{
	const struct ps_health *health = &q->counts.health;
	__u64 unseen = health->untracked_qps + health->missed_calls + health->lost_events;

	model->s.layers[LAYER_MODULE].on = q->module;
	if (q->use != MODULE_UNUSED)
		model->s.layers[LAYER_MODULE].why_not = q->module_error;
	for (size_t row = 0; row < q->watches.n; row++)
		report_port(q, model, row);

	if (q->module && unseen > q->unseen)
		q->unseen_ms = now.ms;
	q->unseen = unseen;
	if (q->unseen_ms && now.ms - q->unseen_ms <= model->s.thresholds.window_seconds * 1000)
		model_blind(
			model,
			"the module could not keep up: %llu queue pairs had no room, %llu calls were missed and %llu events lost",
			health->untracked_qps, health->missed_calls, health->lost_events);

	/* A refusal means that another's tables are there; the next poll loads ours. */
	if (q->module && q->use == MODULE_DRIVE &&
	    module_set_traffic(q->module, &model->s, &q->module_error))
		q->tables_loaded = false;
}

void queues_list(struct queues *q, struct model *model)
{
	if (q->module && module_read_qps(q->module, false, &model->qps, &q->module_error))
		drop_module(q);
}
