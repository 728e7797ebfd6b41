// SPDX-License-Identifier: GPL-2.0-only
/*
 * The queue-pair table. A record starts at the first modify that the module
 * sees, since a queue pair can do nothing before it, and ends at destroy.
 */
#include <linux/hashtable.h>
#include <linux/slab.h>
#include <linux/timekeeping.h>
#include <rdma/ib_verbs.h>
#include "planestat.h"

/* 12 MiB when full. A large job makes a few thousand. */
#define MAX_QPS 65536

/* A cursor is a bucket, and how many of its records have been passed. */
#define CURSOR_SHIFT 17

struct record {
	struct hlist_node node;
	const struct ib_qp *key;
	struct ps_device *device;
	bool counted; /* among its port's misrouted queue pairs */
	struct ps_qp qp;
};

static DEFINE_HASHTABLE(records, PS_QP_BUCKET_BITS);
static struct ps_offender offenders[PS_OFFENDERS];
static u64 nr_offenders;
struct ps_health ps_health;

static struct record *record_find(const struct ib_qp *ibqp)
{
	struct record *r;

	hash_for_each_possible(records, r, node, (unsigned long)ibqp)
		if (r->key == ibqp)
			return r;
	return NULL;
}

static struct record *record_new(const struct ib_qp *ibqp, struct ps_device *device,
				 const struct ps_qp *first)
{
	struct record *r = NULL;

	/* A watcher has no claim on the reserves that GFP_ATOMIC draws on. */
	if (ps_health.qps < MAX_QPS)
		r = kmalloc(sizeof(*r), GFP_NOWAIT | __GFP_NOWARN);
	if (!r)
		return NULL;

	*r = (struct record){ .key = ibqp, .device = device, .qp = *first };
	memcpy(r->qp.device, device->name, PS_DEVICE_NAME);
	hash_add(records, &r->node, (unsigned long)ibqp);
	ps_health.qps++;
	return r;
}

static void record_free(struct record *r)
{
	r->qp.flags |= PS_QP_DESTROYED;
	ps_event_queue(&r->qp);

	ps_health.qps--;
	ps_health.misrouted_qps -= !!r->qp.verdict.code;
	hash_del(&r->node);
	kfree(r);
}

/* Returns whether the queue pair has just been found misrouted. */
static bool record_judge(struct record *r)
{
	ps_health.misrouted_qps -= !!r->qp.verdict.code;
	r->qp.verdict = ps_qp_verdict(ps_tables, &r->qp);
	ps_health.misrouted_qps += !!r->qp.verdict.code;
	if (!r->qp.verdict.code || r->counted)
		return false;

	r->counted = true;
	r->device->ports[r->qp.port].misrouted_qps++;
	offenders[nr_offenders++ % PS_OFFENDERS] =
		(struct ps_offender){ ktime_get_real_seconds(), r->qp };
	return true;
}

/* Gives @qp the peer of @from, or takes its peer away if @from has none. */
static void copy_path(struct ps_qp *qp, const struct ps_qp *from)
{
	qp->flags = (qp->flags & PS_QP_KERNEL) | (from->flags & ~PS_QP_KERNEL);
	qp->peer = from->peer;
	qp->peer_qpn = from->peer_qpn;
	qp->ifindex = from->ifindex;
	qp->lid = from->lid;
	qp->vlan = from->vlan;
	qp->traffic_class = from->traffic_class;
	qp->sl = from->sl;
}

/**
 * ps_qp_modified() - note a modify that succeeded, before its caller returns
 * @ibqp: the queue pair
 * @change: its identity and owner, with a path if the call set one
 * @new_state: whether the call set @change->state
 */
void ps_qp_modified(const struct ib_qp *ibqp, const struct ps_qp *change, bool new_state)
{
	bool connects = change->flags & PS_QP_CONNECTED;
	struct ps_device *device;
	struct record *r;

	spin_lock(&ps_lock);
	r = record_find(ibqp);
	device = r ? r->device : ps_device_find(ibqp->device);
	if (!device || change->port > device->nr_ports)
		goto out;

	/* One older than the module waits for a call that tells its state. */
	if (!r && new_state) {
		r = record_new(ibqp, device, change);
		ps_health.untracked_qps += !r && connects;
	}
	if (!r)
		goto out;

	r->qp.port = change->port;
	if (new_state)
		r->qp.state = change->state;
	if (connects || (new_state && change->state == IB_QPS_RESET))
		copy_path(&r->qp, change);

	/* The last step, to RTS, changes nothing that a verdict rests on. */
	if (connects || r->qp.state != IB_QPS_RTS)
		record_judge(r);
	if (connects)
		ps_event_queue(&r->qp);
out:
	spin_unlock(&ps_lock);
}

/* As software last set it, or PS_NO_STATE. */
u8 ps_qp_state(const struct ib_qp *ibqp)
{
	const struct record *r;
	u8 state;

	spin_lock(&ps_lock);
	r = record_find(ibqp);
	state = r ? r->qp.state : PS_NO_STATE;
	spin_unlock(&ps_lock);
	return state;
}

void ps_qp_destroyed(const struct ib_qp *ibqp)
{
	struct record *r;

	spin_lock(&ps_lock);
	r = record_find(ibqp);
	if (r)
		record_free(r);
	spin_unlock(&ps_lock);
}

/* Visits @device's records, or all if it is NULL. @visit may free them. */
static void records_walk(const struct ps_device *device, void (*visit)(struct record *r))
{
	struct hlist_node *next;
	unsigned int bucket;
	struct record *r;

	for (bucket = 0; bucket < PS_QP_BUCKETS; bucket++) {
		spin_lock(&ps_lock);
		hlist_for_each_entry_safe(r, next, &records[bucket], node)
			if (!device || r->device == device)
				visit(r);
		spin_unlock(&ps_lock);
		cond_resched();
	}
}

static void record_rejudge(struct record *r)
{
	if (record_judge(r))
		ps_event_queue(&r->qp);
}

static void record_rename(struct record *r)
{
	memcpy(r->qp.device, r->device->name, PS_DEVICE_NAME);
	record_rejudge(r);
}

void ps_qps_judge(void)
{
	records_walk(NULL, record_rejudge);
}

void ps_qps_rename(const struct ps_device *device)
{
	records_walk(device, record_rename);
}

void ps_qps_forget(const struct ps_device *device)
{
	records_walk(device, record_free);
}

/**
 * ps_qps_read() - copy out a page of queue pairs
 * @cursor: 0 at first; updated for the next page, and 0 after the last
 * @misrouted: leave out the others
 * @qps: the page
 * @room: its length
 *
 * Return: how many were copied.
 */
unsigned int ps_qps_read(u32 *cursor, bool misrouted, struct ps_qp *qps, unsigned int room)
{
	u32 bucket = *cursor >> CURSOR_SHIFT;
	u32 skip = *cursor & (BIT(CURSOR_SHIFT) - 1);
	unsigned int n = 0;

	for (*cursor = 0; bucket < PS_QP_BUCKETS && !*cursor; bucket++) {
		const struct record *r;
		u32 passed = 0;

		if (!hlist_empty(&records[bucket])) {
			spin_lock(&ps_lock);
			hlist_for_each_entry(r, &records[bucket], node) {
				if (n == room) {
					*cursor = bucket << CURSOR_SHIFT | passed;
					break;
				}
				if (passed++ >= skip && (!misrouted || r->qp.verdict.code))
					qps[n++] = r->qp;
			}
			spin_unlock(&ps_lock);
		}
		skip = 0;
	}
	return n;
}

/* Copies out up to PS_OFFENDERS, the latest first, and returns how many. */
unsigned int ps_offenders_read(struct ps_offender *out)
{
	unsigned int i, n;

	spin_lock(&ps_lock);
	n = min_t(u64, nr_offenders, PS_OFFENDERS);
	for (i = 0; i < n; i++)
		out[i] = offenders[(nr_offenders - 1 - i) % PS_OFFENDERS];
	spin_unlock(&ps_lock);
	return n;
}
