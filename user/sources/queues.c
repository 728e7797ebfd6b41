// SPDX-License-Identifier: GPL-2.0-only
#include "model/conduct.h"
#include "model/rails.h"
#include "sources/process.h"
#include "sources/queues.h"
#include "sources/sampler.h"
#include "sources/tenancy.h"

/* How often all of the module's queue pairs are listed; events bring the new ones in between. */
#define LIST_MS 10000

/* Longer than a list from netlink can lag the module. */
#define RECENT_MS 5000

/* A row of the tables. */
struct watch {
	char identity[PORT_IDENTITY];
	struct sampler *sampler;
	enum probe_kind kind; /* of the sampler */
	struct error error; /* why it has no list */
	__u32 suspects; /* the sum of the pids for which a storage port is being polled */
	struct tenancy tenancy;
	struct ps_bytes charged; /* its bytes, when the ledger was last told */
	struct ps_misrouted misrouted;
	__u64 module_count; /* the module's misrouted_qps, when last read */
};

struct queues {
	struct module_link *link;
	struct books *books;
	struct inspector *inspector;
	VEC(struct watch) watches; /* by row */
	qp_list doubtful; /* the module's live ones that only user space can judge, sorted */
	qp_list recent[2]; /* the misrouted ones seen in this period and the last */
	qp_list passed
		[2]; /* the same for those that the module knows to be fine, and netlink would not */
	__u64 period, listed_ms;
};

struct queues *queues_new(struct module_link *link, struct books *books,
			  struct inspector *inspector)
{
	struct queues *q = must(malloc(sizeof(*q)));

	*q = (struct queues){ link, books, inspector };
	return q;
}

static void watch_free(struct watch *watch)
{
	sampler_ensure(&watch->sampler, watch->kind, NULL);
	tenancy_free(&watch->tenancy);
}

void queues_free(struct queues *q)
{
	vec_for_each(watch, &q->watches)
		watch_free(watch);
	vec_free(&q->watches);
	vec_free(&q->doubtful);
	for (int i = 0; i < 2; i++) {
		vec_free(&q->recent[i]);
		vec_free(&q->passed[i]);
	}
	free(q);
}

/* The verdict on any connected user queue pair on the port, if that alone is a leak. */
static struct ps_verdict off_limits(const struct ps_tables *t, unsigned int row)
{
	if (!t->ports[row].device[0] || (t->ports[row].flags & PS_PORT_INTERNAL))
		return (struct ps_verdict){ 0 };
	return ps_judge_qp(t, ps_all_served(t, row), 0, true, NULL);
}

static bool is_for_storage(const struct ps_tables *t, __u16 served)
{
	__u16 compute = t->by_role[PS_ROLE_COMPUTE] & t->hosted;

	return compute && !(served & compute) && (served & t->by_role[PS_ROLE_STORAGE]);
}

static void set_sampler(struct watch *watch, enum probe_kind kind, const struct ps_port *port)
{
	if (watch->kind != kind)
		sampler_ensure(&watch->sampler, watch->kind, NULL);
	watch->kind = kind;
	sampler_ensure(&watch->sampler, kind, port ? &(struct probe_target){ *port } : NULL);
}

void queues_configure(struct queues *q, const struct summary *s)
{
	typeof(q->watches) old = q->watches;

	q->watches = (typeof(old)){ 0 };
	for (unsigned int row = 0; row < s->tables.nr_ports; row++) {
		struct watch *watch = vec_push(&q->watches);

		watch->charged = PS_UNKNOWN_BYTES;
		copy_name(watch->identity, s->ports[row].identity);
		vec_for_each(known, &old) {
			if (!strcmp(known->identity, watch->identity)) {
				*watch = *known;
				*known = (struct watch){ 0 };
			}
		}
		watch->suspects = 0;
		set_sampler(watch, PROBE_QPS,
			    off_limits(&s->tables, row).code ? &s->tables.ports[row] : NULL);
	}
	vec_for_each(watch, &old)
		watch_free(watch);
	vec_free(&old);
	q->link->tables_loaded = false;
	q->listed_ms = 0;
}

void queues_wait(struct queues *q, __u64 deadline_ms)
{
	vec_for_each(watch, &q->watches)
		sampler_wait(watch->sampler, deadline_ms);
}

/* A storage port has many queue pairs and each costs a query, so it is polled only on suspicion. */
static void follow_suspects(struct queues *q, const struct ps_port *port, struct watch *watch,
			    __u64 ms)
{
	__u32 suspects = 0;

	roster_for_each(process,
			&q->books->roster) if (!q->link->module &&
					       process_holds(process, port->device, ms) &&
					       conduct_may_misuse_storage(
						       process, port,
						       inspector_find(q->inspector, process->pid)))
		suspects += process->pid;
	if (suspects != watch->suspects)
		set_sampler(watch, PROBE_QPS_SELDOM, NULL);
	watch->suspects = suspects;
	set_sampler(watch, PROBE_QPS_SELDOM, suspects ? port : NULL);
}

static void poll_ports(struct queues *q, const struct ps_tables *t, qp_list *polled, __u64 ms)
{
	for (size_t row = 0; row < q->watches.n; row++) {
		struct watch *watch = &q->watches.at[row];

		watch->error.text[0] = '\0';
		if (t->ports[row].device[0] && is_for_storage(t, ps_all_served(t, row)))
			follow_suspects(q, &t->ports[row], watch, ms);
		if (off_limits(t, row).code || watch->suspects)
			sampler_read_qps(watch->sampler, polled, &watch->error);
	}
}

static void note_users(struct queues *q, const struct ps_tables *t, const qp_list *qps,
		       struct moment now)
{
	vec_for_each(qp, qps) {
		int row = ps_qp_row(t, qp);
		struct process *process;

		if (row < 0)
			continue;
		process = process_of_qp(&q->books->roster, qp, now.ms);
		tenancy_note_qp(&q->watches.at[row].tenancy, qp, process, now);
		if (process && (qp->flags & PS_QP_CONNECTED) &&
		    (ps_all_served(t, row) & t->by_role[PS_ROLE_COMPUTE]))
			conduct_note_rail(process, qp);
	}
}

/* A user's connected queue pair that the tables pass, but which the agent may not. */
static bool is_doubtful(const struct model *model, const struct ps_qp *qp)
{
	struct ps_verdict verdict = ps_qp_verdict(&model->s.tables, qp);

	return qp->pid && (qp->flags & PS_QP_CONNECTED) && !verdict.code &&
	       (is_for_storage(&model->s.tables, PS_PLANE_BIT(verdict.actual)) ||
		rails_are_crossed(model, qp, verdict));
}

static void follow_doubtful(struct queues *q, const struct model *model, const qp_list *events,
			    struct moment now)
{
	qp_list news = { 0 }, ended = { 0 };

	vec_for_each(qp, events)
		if (is_doubtful(model, qp))
			*vec_push(qp->flags & PS_QP_DESTROYED ? &ended : &news) = *qp;
	qps_merge(&q->doubtful, &news);
	qps_sort(&ended);
	vec_keep(qp, &q->doubtful, q->link->module && !qps_find(&ended, qp));
	vec_free(&news);
	vec_free(&ended);

	if (!q->link->module || (q->listed_ms && now.ms - q->listed_ms < LIST_MS))
		return;
	q->listed_ms = now.ms;
	vec_free(&q->doubtful);
	module_link_list(q->link, &q->doubtful);
	note_users(q, &model->s.tables, &q->doubtful, now);
	vec_keep(qp, &q->doubtful, is_doubtful(model, qp));
	qps_sort(&q->doubtful);
}

static struct owner owner_of(const struct queues *q, const struct ps_qp *qp)
{
	const struct process *process = roster_find(&q->books->roster, qp->pid);

	return process ? process->owner : qp_owner(qp);
}

static enum inference infer(const struct queues *q, const struct model *model,
			    const struct ps_qp *qp)
{
	const struct process *process = roster_find(&q->books->roster, qp->pid);
	const struct ps_tables *t = &model->s.tables;
	struct ps_verdict verdict = ps_qp_verdict(t, qp);

	if (!process || verdict.code || !(qp->flags & PS_QP_CONNECTED) ||
	    !is_for_storage(t, PS_PLANE_BIT(verdict.actual)) ||
	    ((qp->flags & (PS_QP_PEER_IP | PS_QP_PEER_GID)) &&
	     ps_is_allowed(t, verdict.actual, &qp->peer, 0, 0)))
		return INFERRED_NOT;
	return conduct_judge_storage(process, qp, inspector_find(q->inspector, qp->pid));
}

/* Gives a queue pair its verdict, and returns whether that is against it. */
static bool judge(const struct queues *q, const struct model *model, struct ps_qp *qp)
{
	qp->flags &= ~QP_INFERRED;
	if (infer(q, model, qp))
		qp->flags |= QP_INFERRED;
	qp->verdict = qp_verdict(model, qp);
	return qp->verdict.code;
}

static void charge_all(struct queues *q, const struct model *model, const qp_list *qps,
		       struct moment now)
{
	vec_for_each(qp, qps)
		ledger_charge(
			&q->books->ledger,
			&(struct charge){
				.owner = owner_of(q, qp),
				.verdict = qp->verdict,
				.netdev = model_netdev_of(model, ps_qp_row(&model->s.tables, qp)),
				.device = qp->device,
				.peer = qp->peer,
				.has_peer = qp->flags & (PS_QP_PEER_IP | PS_QP_PEER_GID),
				.lid = qp->lid,
				.inference = infer(q, model, qp),
				.rdma = true,
			},
			now);
}

static const struct ps_qp *find_in(const qp_list periods[2], const struct ps_qp *qp)
{
	const struct ps_qp *known = qps_find(&periods[0], qp) ?: qps_find(&periods[1], qp);

	/* Numbers are used again; and netlink loses the pid when the creating thread exits. */
	return known && (!qp->pid || qp->pid == known->pid) ? known : NULL;
}

static void age(qp_list periods[2])
{
	vec_free(&periods[1]);
	periods[1] = periods[0];
	periods[0] = (qp_list){ 0 };
}

/* Netlink gives no peer or VLAN, so it would fault a queue pair that the map allows by those. */
static void drop_passed(struct queues *q, const struct model *model, const qp_list *events,
			qp_list *polled)
{
	const struct ps_tables *t = &model->s.tables;
	qp_list known = { 0 }, passed = { 0 };
	bool news = false;

	vec_for_each(qp, polled) {
		const struct ps_qp *before = find_in(q->passed, qp);

		if (before)
			*vec_push(&passed) = *before;
		news |= !before && !find_in(q->recent, qp);
	}
	if (news)
		module_link_list(q->link, &known);
	vec_for_each(qp, events)
		*vec_push(&known) = *qp;
	vec_for_each(qp, &known)
		if ((qp->flags & PS_QP_PATH) && ps_qp_row(t, qp) >= 0 &&
		    off_limits(t, ps_qp_row(t, qp)).code && !ps_qp_verdict(t, qp).code)
			*vec_push(&passed) = *qp;
	qps_merge(&q->passed[0], &passed);
	vec_keep(qp, polled, !find_in(q->passed, qp));
	vec_free(&known);
	vec_free(&passed);
}

/* Adds to each port's count what the module has added to its own. */
static void count_modules(struct queues *q, const struct ps_tables *t)
{
	for (size_t row = 0; row < q->watches.n; row++) {
		const struct ps_port_count *count =
			module_count_of(&q->link->counts, &t->ports[row]);
		__u64 total = count ? count->misrouted_qps : 0;
		struct watch *watch = &q->watches.at[row];

		/* A lower count is that of a new module or a new device. */
		watch->misrouted.flows +=
			total - (total >= watch->module_count ? watch->module_count : 0);
		if (count || !q->link->module)
			watch->module_count = total;
	}
}

/* The module counts those of its own records, which alone have a path, that it finds misrouted. */
static void count_others(struct queues *q, const struct ps_tables *t, const qp_list *qps)
{
	vec_for_each(qp, qps)
		if (!(qp->flags & QP_COUNTED) && !find_in(q->recent, qp))
			q->watches.at[ps_qp_row(t, qp)].misrouted.flows++;
}

static void keep_misrouted(const struct queues *q, const struct model *model, qp_list *qps)
{
	vec_for_each(qp, qps)
		if (qp->verdict.code)
			qp->flags |= QP_COUNTED;
	vec_keep(qp, qps, judge(q, model, qp));
}

void queues_poll(struct queues *q, const struct model *model, struct moment now)
{
	qp_list events = { 0 }, alive = { 0 }, polled = { 0 }, seen = { 0 };
	const struct ps_tables *t = &model->s.tables;

	module_link_poll(q->link, t, &events, &alive);
	/* The tables of an event's own time decide. If it is still there, the module tells of it again. */
	vec_keep(qp, &events, qp->verdict.code || !ps_qp_verdict(t, qp).code);
	poll_ports(q, t, &polled, now.ms);
	note_users(q, t, &events, now);
	note_users(q, t, &alive, now);
	note_users(q, t, &polled, now);
	follow_doubtful(q, model, &events, now);
	qps_merge(&alive, &q->doubtful);
	if (q->period != now.ms / RECENT_MS) {
		q->period = now.ms / RECENT_MS;
		age(q->recent);
		age(q->passed);
	}
	keep_misrouted(q, model, &polled);
	drop_passed(q, model, &events, &polled);
	keep_misrouted(q, model, &events);
	keep_misrouted(q, model, &alive);

	/* Where the module has known a queue pair, its fuller record stands for netlink's. */
	qps_sort(&events);
	vec_for_each(qp, &events)
		if (!seen.n || !qps_find(&(qp_list){ &seen.at[seen.n - 1], 1 }, qp))
			*vec_push(&seen) = *qp;
	vec_for_each(qp, &polled) {
		struct ps_verdict verdict = qp->verdict;

		*qp = *(qps_find(&seen, qp) ?: find_in(q->recent, qp) ?: qp);
		qp->verdict = verdict;
	}
	qps_merge(&alive, &polled);
	charge_all(q, model, &events, now);
	charge_all(q, model, &alive, now);

	qps_merge(&alive, &seen);
	count_modules(q, t);
	count_others(q, t, &alive);
	qps_merge(&alive, &q->recent[0]);
	vec_free(&q->recent[0]);
	q->recent[0] = alive;
	vec_free(&events);
	vec_free(&polled);
	vec_free(&seen);
}

static __u64 growth(__u64 before, __u64 after)
{
	return after == PS_UNKNOWN ? PS_UNKNOWN : after - MIN(before, after);
}

static void charge_bytes(struct queues *q, struct watch *watch, const struct port_update *update)
{
	const struct ps_tables *t = &update->model->s.tables;
	struct ps_verdict verdict = off_limits(t, update->row);
	/* Elsewhere rightful traffic shares the counter. */
	struct ps_bytes bytes = verdict.code ? update->added : PS_UNKNOWN_BYTES;

	tenancy_share(&watch->tenancy, update);
	if (verdict.code && !watch->error.text[0])
		ps_add_misrouted(&watch->misrouted,
				 tenancy_infer(&watch->tenancy, update, verdict));
	if (ledger_charge_device(&q->books->ledger, t->ports[update->row].device, bytes,
				 update->now.ms) &&
	    bytes.tx != PS_UNKNOWN)
		watch->misrouted.bytes += bytes.tx + bytes.rx;
}

/* With nothing else known, a count of none would pass for a clean port. */
static void add_misrouted(struct ps_misrouted *sum, struct ps_misrouted part)
{
	if (part.flows && sum->flows == PS_UNKNOWN)
		sum->flows = 0;
	ps_add_misrouted(sum, part);
}

void queues_count(struct queues *q, struct model *model, unsigned int row,
		  struct ps_traffic *shares, struct moment now)
{
	struct ps_traffic *traffic = &model->s.ports[row].traffic;
	const struct ps_tables *t = &model->s.tables;
	struct watch *watch = &q->watches.at[row];
	struct ps_misrouted seen;

	if (!t->ports[row].device[0])
		return;
	charge_bytes(q, watch,
		     &(struct port_update){ model,
					    q->books,
					    row,
					    { growth(watch->charged.tx, traffic->rdma.tx),
					      growth(watch->charged.rx, traffic->rdma.rx) },
					    q->link->module || off_limits(t, row).code,
					    now });
	watch->charged = traffic->rdma;

	seen = watch->misrouted;
	/* A mere reader knows only what the module has counted, or what is there now. */
	if (!model->s.agent_pid)
		seen = (struct ps_misrouted){ q->link->module || seen.flows ? seen.flows :
									      PS_UNKNOWN,
					      PS_UNKNOWN };
	add_misrouted(&traffic->misrouted, seen);
	add_misrouted(&shares[ps_rdma_plane(t, ps_all_served(t, row))].misrouted, seen);
}

void queues_report(struct queues *q, struct model *model)
{
	for (size_t row = 0; row < q->watches.n; row++) {
		const struct watch *watch = &q->watches.at[row];

		if (!q->link->module && watch->error.text[0])
			model_blind(model, "RDMA leaks on %s: %s",
				    model->s.tables.ports[row].device, watch->error.text);
		tenancy_report(&watch->tenancy, model, row);
	}
	if (!q->link->module && rails_are_kept_apart(model))
		model_blind(model, "queue pairs that cross rails, which the map forbids: %s",
			    model->s.layers[LAYER_MODULE].why_not.text);
}

void queues_list(struct queues *q, struct model *model, __u64 ms)
{
	module_link_list(q->link, &model->qps);
	vec_for_each(qp, &model->qps) {
		process_of_qp(&q->books->roster, qp, ms);
		judge(q, model, qp);
	}
	roster_for_each(process,
			&q->books->roster) if (process->holds.n || process->seen_ms == ms) *
		vec_push(&model->processes) = process->owner;
}
