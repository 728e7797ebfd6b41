// SPDX-License-Identifier: GPL-2.0-only
#include <math.h>
#include "sources/process.h"
#include "sources/tenancy.h"

/* Longer than the module's queue pairs go unlisted. */
#define VISIBLE_MS 15000

#define SETS_MS 2000
#define NO_SETS_MS 4000

/* A new user takes the place of the one that has been gone the longest. */
static void note_user(struct tenancy *t, const struct owner *owner, __s64 now)
{
	struct port_user *user = t->users;

	for (int i = 0; i < USERS_PER_PORT && user->owner.pid != owner->pid; i++)
		if (t->users[i].owner.pid == owner->pid || t->users[i].last < user->last)
			user = &t->users[i];
	if (user->owner.pid != owner->pid)
		*user = (struct port_user){ .first = now };
	user->owner = *owner;
	user->last = now;
}

void tenancy_note_qp(struct tenancy *t, const struct ps_qp *qp, const struct process *process,
		     struct moment now)
{
	if (process)
		note_user(t, &process->owner, now.epoch);
	if (!(qp->flags & PS_QP_CONNECTED))
		return;
	t->connected_ms = now.ms;
	if ((qp->flags & PS_QP_KERNEL) && ps_is_storage_client(qp->comm))
		t->kernel_ms = now.ms;
}

void tenancy_report(const struct tenancy *t, struct model *model, unsigned int row)
{
	for (int i = 0; i < USERS_PER_PORT; i++) {
		struct port_user user = t->users[i];

		user.row = row;
		if (user.owner.pid &&
		    model->s.now - user.last <= (__s64)model->s.thresholds.flap_seconds)
			*vec_push(&model->users) = user;
	}
}

static const struct ps_port *port_of(const struct port_update *u)
{
	return &u->model->s.tables.ports[u->row];
}

static struct job_share *share_of(const struct port_update *u, const struct owner *owner)
{
	const struct ps_tables *t = &u->model->s.tables;

	return jobs_share(&u->books->jobs, owner,
			  t->planes[ps_rdma_plane(t, ps_all_served(t, u->row))].name, port_of(u),
			  u->now.ms);
}

struct sets_visit {
	struct ps_port port;
	qp_counter_list sets; /* with each thread turned into its process */
};

static void read_sets(void *context)
{
	struct sets_visit *visit = context;

	qp_counters_read(visit->port.device, visit->port.rdma_port, &visit->sets, NULL);
	vec_for_each(set, &visit->sets)
		set->pid = set->pid ? process_identify(set->pid).pid : 0;
}

static void free_sets(void *visit)
{
	vec_free(&((struct sets_visit *)visit)->sets);
	free(visit);
}

static void credit_set(const struct tenancy *t, const struct port_update *u, struct qp_counter *set)
{
	const struct qp_counter *before = NULL;
	const struct process *process;
	struct job_share *share;

	vec_for_each(known, &t->sets)
		if (known->id == set->id && (!set->pid || known->pid == set->pid) &&
		    known->bytes.tx <= set->bytes.tx && known->bytes.rx <= set->bytes.rx)
			before = known;
	set->pid = before ? before->pid : set->pid;
	process = roster_find(&u->books->roster, set->pid);

	/* What a process older than the hooks had already moved may be in an earlier agent's share. */
	if (!process || !process->owner.job || (!before && !process->noted.pid) ||
	    (before && !memcmp(&before->bytes, &set->bytes, sizeof(set->bytes))))
		return;
	share = share_of(u, &process->owner);
	if (share->counted.tx == PS_UNKNOWN)
		share->counted = (struct ps_bytes){ 0 };
	share->counted.tx += set->bytes.tx - (before ? before->bytes.tx : 0);
	share->counted.rx += set->bytes.rx - (before ? before->bytes.rx : 0);
}

static void follow_sets(struct tenancy *t, const struct port_update *u, bool wanted)
{
	struct sets_visit *visit = errand_wait(t->errand, 0);

	if (visit) {
		qp_counter_list old = t->sets;

		vec_for_each(set, &visit->sets)
			credit_set(t, u, set);
		t->sets = visit->sets;
		visit->sets = old;
		errand_drop(&t->errand);
	}
	if (t->errand || !wanted || u->now.ms < t->next_read_ms)
		return;
	visit = must(calloc(1, sizeof(*visit)));
	visit->port = *port_of(u);
	t->errand = errand_start(read_sets, free_sets, visit);
	t->next_read_ms = u->now.ms + (t->sets.n ? SETS_MS : NO_SETS_MS);
}

static bool kernel_may_share(const struct tenancy *t, const struct port_update *u)
{
	const struct ps_tables *tables = &u->model->s.tables;

	if (t->kernel_ms && u->now.ms - t->kernel_ms <= VISIBLE_MS)
		return true;
	return !u->sees_kernel &&
	       (ps_all_served(tables, u->row) & tables->by_role[PS_ROLE_STORAGE]);
}

/* An open device, and not a queue pair, is the test of who is there: DEVX's cannot be seen. */
void tenancy_share(struct tenancy *t, const struct port_update *u)
{
	VEC(const struct owner *) jobs = { 0 };
	bool strangers = kernel_may_share(t, u);

	roster_for_each(process, &u->books->roster)
	{
		bool known = false;

		if (!process_holds(process, port_of(u)->device, u->now.ms))
			continue;
		strangers |= !process->owner.job;
		vec_for_each(owner, &jobs)
			known |= (*owner)->job == process->owner.job;
		if (process->owner.job && !known)
			*vec_push(&jobs) = &process->owner;
	}
	if (u->added.tx || u->added.rx) {
		vec_for_each(owner, &jobs) {
			struct job_share *share = share_of(u, *owner);

			ps_add_bytes(strangers || jobs.n > 1 ? &share->shared : &share->bytes,
				     u->added);
		}
	}
	follow_sets(t, u, jobs.n && !u->model->s.ports[u->row].soft);
	vec_free(&jobs);
}

/* The port's counter and IPoIB's are read at different moments, so IP in bulk looks like some RDMA. */
static bool could_be_ipoib(const struct port_update *u)
{
	const float *rates = u->model->s.ports[u->row].hardware.rates;

	return (port_of(u)->flags & PS_PORT_IPOIB) &&
	       !(rates[PS_RDMA_BYTES + PS_TX] + rates[PS_RDMA_BYTES + PS_RX] >
		 2 * (rates[PS_IP_BYTES + PS_TX] + rates[PS_IP_BYTES + PS_RX]));
}

static bool is_suspect(const struct process *process, const struct port_update *u)
{
	return process->gpu && process_holds(process, port_of(u)->device, u->now.ms);
}

static void charge_suspects(const struct port_update *u, struct ps_verdict verdict, bool together)
{
	struct charge charge = { .owner = NO_OWNER,
				 .verdict = verdict,
				 .netdev = model_netdev_of(u->model, u->row),
				 .device = port_of(u)->device,
				 .inference = INFERRED_FROM_COUNTERS,
				 .rdma = true };

	/* With several jobs there, any one of them would be a guess. */
	roster_for_each(process, &u->books->roster)
	{
		if (!is_suspect(process, u))
			continue;
		charge.owner = together ? process->owner : NO_OWNER;
		ledger_charge(&u->books->ledger, &charge, u->now);
	}
}

struct ps_misrouted tenancy_infer(struct tenancy *t, const struct port_update *u,
				  struct ps_verdict verdict)
{
	const struct thresholds *thresholds = &u->model->s.thresholds;
	__u64 window_ms = thresholds->window_seconds * 1000, before;
	const struct process *first = NULL;
	bool together = true, allowed = false;

	if (u->added.tx == PS_UNKNOWN || u->added.rx == PS_UNKNOWN ||
	    (!u->added.tx && !u->added.rx) ||
	    (t->connected_ms && u->now.ms - t->connected_ms <= COUNTER_LAG_MS) || could_be_ipoib(u))
		return (struct ps_misrouted){ 0 };
	roster_for_each(process, &u->books->roster)
	{
		allowed |= process_holds(process, port_of(u)->device, u->now.ms) &&
			   model_allows(u->model, &process->owner, verdict.actual);
		if (!is_suspect(process, u))
			continue;
		first = first ?: process;
		together &= owners_work_together(&first->owner, &process->owner);
	}
	if (!first || allowed)
		return (struct ps_misrouted){ 0 };

	if (u->now.ms - t->unexplained_ms > window_ms)
		t->unexplained = (struct ps_bytes){ 0 };
	before = t->unexplained.tx + t->unexplained.rx;
	/* Below the threshold the window is fixed; past it, it runs from the latest bytes. */
	if (!before || before >= thresholds->leak_bytes)
		t->unexplained_ms = u->now.ms;
	ps_add_bytes(&t->unexplained, u->added);
	if (t->unexplained.tx + t->unexplained.rx < thresholds->leak_bytes)
		return (struct ps_misrouted){ 0 };

	charge_suspects(u, verdict, together);
	if (before >= thresholds->leak_bytes)
		return (struct ps_misrouted){ 0 };
	/* The caller charges the latest bytes. */
	t->unexplained_ms = u->now.ms;
	ledger_charge_device(&u->books->ledger, port_of(u)->device,
			     (struct ps_bytes){ t->unexplained.tx - u->added.tx,
						t->unexplained.rx - u->added.rx },
			     u->now.ms);
	return (struct ps_misrouted){ 1, before };
}

void tenancy_free(struct tenancy *t)
{
	errand_drop(&t->errand);
	vec_free(&t->sets);
}
