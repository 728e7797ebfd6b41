// SPDX-License-Identifier: GPL-2.0-only
/*
 * Fast sampling of a device's ports, for a bounded time. Each recording is one
 * work item, which makes its queries one after another.
 *
 * Locking: record_lock guards the list and whatever changes in a recording. It
 * is taken outside ps_lock, and never held across a query, so a driver that
 * hangs holds up only its own removal and the module's.
 *
 * Ownership: a recording has two users, its socket and its worker. They clear
 * @owner and @device as they leave, and the last to leave frees it.
 */
#include <linux/kfifo.h>
#include <linux/mm.h>
#include <linux/slab.h>
#include <linux/wait.h>
#include <linux/workqueue.h>
#include <rdma/ib_verbs.h>
#include "planestat.h"
#include "record.h"

/* Four seconds of one port at the shortest interval. */
#define BUFFERED_READINGS 8192

/* Finished ones count until their sockets close, so this bounds the memory, at 20 MiB. */
#define MAX_RECORDINGS 64

struct recording {
	struct list_head node;
	struct work_struct work;
	wait_queue_head_t stopped;
	struct ps_record_plan plan;
	u32 owner, id;
	struct ps_device *device;
	struct ps_record_status status;
	DECLARE_KFIFO(readings, struct ps_reading, BUFFERED_READINGS);
};

static DEFINE_SPINLOCK(record_lock);
static LIST_HEAD(recordings);
static DECLARE_WAIT_QUEUE_HEAD(worker_left);
static struct workqueue_struct *workers;

static bool running(const struct recording *r)
{
	return READ_ONCE(r->status.state) == PS_RECORD_RUNNING;
}

static void stop(struct recording *r, enum ps_record_state why)
{
	lockdep_assert_held(&record_lock);
	if (running(r))
		WRITE_ONCE(r->status.state, why);
	wake_up(&r->stopped);
}

static void take_reading(struct recording *r, u32 port, enum ps_pma_group group)
{
	struct ps_reading reading = { .port = port };
	u64 counters[PS_STANDARD_COUNTERS] = {};

	if (!running(r))
		return;
	reading.asked_ns = ktime_get_ns();
	if (ps_pma_read(r->device, port, group, counters))
		reading.flags |= PS_READING_FAILED;
	reading.answered_ns = ktime_get_ns();

	if (group == PS_PMA_DATA) {
		reading.values[0] = counters[PS_RDMA_BYTES];
		reading.values[1] = counters[PS_RDMA_BYTES + 1];
		if (READ_ONCE(r->device->ports[port].width) == PS_WIDTH_32)
			reading.flags |= PS_READING_NARROW;
	} else {
		reading.values[0] = counters[PS_XMIT_WAIT];
		reading.flags |= PS_READING_WAIT;
	}

	spin_lock(&record_lock);
	if (!kfifo_put(&r->readings, reading))
		stop(r, PS_RECORD_UNREAD);
	spin_unlock(&record_lock);
}

static void take_round(struct recording *r)
{
	u32 port;

	for (port = 1; port <= PS_RECORD_MAX_PORT; port++) {
		if (!(r->plan.ports & BIT_ULL(port)))
			continue;
		take_reading(r, port, PS_PMA_DATA);
		take_reading(r, port, PS_PMA_ERRORS);
	}
}

static void sample(struct recording *r)
{
	const u64 interval = (u64)r->plan.interval_us * NSEC_PER_USEC;
	u64 due = ktime_get_ns();
	const u64 end = due + (u64)r->plan.duration_us * NSEC_PER_USEC;

	while (running(r)) {
		u64 began = ktime_get_ns(), now, rested;

		take_round(r);
		now = ktime_get_ns();
		rested = began + (now - began) * PS_RECORD_DUTY;

		spin_lock(&record_lock);
		r->status.rounds++;
		r->status.slowed += rested > began + interval;
		spin_unlock(&record_lock);
		if (now >= end)
			return;

		/* After a late start, the rounds that were missed are not made up. */
		due = began - due > interval / 2 ? began + interval : due + interval;
		due = max(min(due, end), rested);
		if (due > end + interval)
			return;
		/* Interruptible only to stay out of the load average: a worker gets no signals. */
		wait_event_interruptible_hrtimeout(r->stopped, !running(r), ns_to_ktime(due - now));
	}
}

/* Moves @r to @unused if both of its users have left. */
static void collect(struct recording *r, struct list_head *unused)
{
	lockdep_assert_held(&record_lock);
	if (!r->owner && !r->device)
		list_move(&r->node, unused);
}

static void free_all(struct list_head *unused)
{
	struct recording *r, *next;

	list_for_each_entry_safe(r, next, unused, node)
		kvfree(r);
}

static void record_work(struct work_struct *work)
{
	struct recording *r = container_of(work, struct recording, work);
	LIST_HEAD(unused);

	sample(r);

	spin_lock(&record_lock);
	stop(r, PS_RECORD_DONE);
	r->device = NULL;
	collect(r, &unused);
	spin_unlock(&record_lock);
	wake_up_all(&worker_left);
	free_all(&unused);
}

/*
 * A device found here may be leaving already. But its removal has still to call
 * ps_record_forget(), which waits for record_lock and then finds the recording.
 */
static int admit(struct recording *r)
{
	const struct recording *other;
	unsigned int n = 0;

	lockdep_assert_held(&record_lock);
	spin_lock(&ps_lock);
	r->device = ps_device_named(r->plan.device);
	spin_unlock(&ps_lock);

	if (!r->device || fls64(r->plan.ports) - 1 > r->device->nr_ports)
		return -ENODEV;
	if (!r->device->ibdev->ops.process_mad)
		return -EOPNOTSUPP;
	list_for_each_entry(other, &recordings, node) {
		if (other->device == r->device)
			return -EBUSY;
		if (other->owner == r->owner && other->id == r->id)
			return -EEXIST;
		n++;
	}
	return n < MAX_RECORDINGS ? 0 : -ENOSPC;
}

int ps_record_start(u32 owner, u32 id, const struct ps_record_plan *plan)
{
	struct recording *r = kvzalloc(sizeof(*r), GFP_KERNEL);
	int err;

	if (!r)
		return -ENOMEM;
	r->owner = owner;
	r->id = id;
	r->plan = *plan;
	INIT_WORK(&r->work, record_work);
	init_waitqueue_head(&r->stopped);
	INIT_KFIFO(r->readings);

	spin_lock(&record_lock);
	err = admit(r);
	if (!err) {
		list_add(&r->node, &recordings);
		queue_work(workers, &r->work);
	}
	spin_unlock(&record_lock);

	if (err)
		kvfree(r);
	return err;
}

/* Returns how many readings were moved to @readings, or -ESRCH. */
int ps_record_read(u32 owner, u32 id, struct ps_record_status *status, struct ps_reading *readings,
		   unsigned int room)
{
	struct recording *r;
	int n = -ESRCH;

	spin_lock(&record_lock);
	list_for_each_entry(r, &recordings, node) {
		if (r->owner == owner && r->id == id) {
			*status = r->status;
			n = kfifo_out(&r->readings, readings, room);
			break;
		}
	}
	spin_unlock(&record_lock);
	return n;
}

/* Ends the recordings of @owner, or with 0 everyone's. It waits for no driver. */
void ps_record_release(u32 owner)
{
	struct recording *r, *next;
	LIST_HEAD(unused);

	spin_lock(&record_lock);
	list_for_each_entry_safe(r, next, &recordings, node) {
		if (owner && r->owner != owner)
			continue;
		stop(r, PS_RECORD_DONE);
		r->owner = 0;
		collect(r, &unused);
	}
	spin_unlock(&record_lock);
	free_all(&unused);
}

/* Asks any worker on @device to leave, and returns whether there is none. */
static bool vacate(const struct ps_device *device)
{
	struct recording *r;
	bool vacant = true;

	spin_lock(&record_lock);
	list_for_each_entry(r, &recordings, node) {
		if (r->device == device) {
			stop(r, PS_RECORD_REMOVED);
			vacant = false;
		}
	}
	spin_unlock(&record_lock);
	return vacant;
}

void ps_record_forget(const struct ps_device *device)
{
	wait_event(worker_left, vacate(device));
}

int ps_record_init(void)
{
	/* The node is busiest when it is worth recording, and a late sample blurs the timeline. */
	workers = alloc_workqueue("planestat_record", WQ_UNBOUND | WQ_HIGHPRI, MAX_RECORDINGS);
	return workers ? 0 : -ENOMEM;
}

void ps_record_exit(void)
{
	ps_record_release(0);
	destroy_workqueue(workers);
}
