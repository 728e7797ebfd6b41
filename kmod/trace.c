// SPDX-License-Identifier: GPL-2.0-only
/*
 * Events for `planestat trace`. The ring and the probes on asynchronous errors
 * exist only while a socket is tracing. The ring overwrites its oldest event,
 * and each reader has its own place in it, so a slow one harms only itself.
 *
 * Locking: setup_lock, then ring_lock, which an interrupt may take.
 */
#include <linux/cred.h>
#include <linux/kprobes.h>
#include <linux/mm.h>
#include <linux/sched.h>
#include <linux/slab.h>
#include "planestat.h"

#define MAX_READERS 8

struct reader {
	u32 portid; /* 0 in a free slot */
	u64 next;
};

static DEFINE_MUTEX(setup_lock);
static DEFINE_SPINLOCK(ring_lock);
static struct reader readers[MAX_READERS];
static struct ps_qp_event *ring;
static u64 written;

bool ps_tracing(void)
{
	return READ_ONCE(ring);
}

void ps_trace(struct ps_qp_event *event, const struct ib_device *ibdev)
{
	unsigned long flags;

	/* A rename frees dev_name(), but only tears this copy. */
	memcpy(event->qp.device, ibdev->name, PS_DEVICE_NAME - 1);
	event->thread = task_pid_nr(current);
	event->time_ns = ktime_get_ns();

	spin_lock_irqsave(&ring_lock, flags);
	if (ring)
		ring[written++ % PS_TRACE_EVENTS] = *event;
	spin_unlock_irqrestore(&ring_lock, flags);
}

/* The current task may be anyone. An object holds a reference on the thread that made it. */
static void read_creator(struct ps_qp *out, const struct rdma_restrack_entry *res)
{
	const struct task_struct *task = res->task;

	if (!task) {
		ps_read_client(out, res);
		return;
	}
	rcu_read_lock();
	out->pid = task->tgid;
	out->uid = from_kuid(&init_user_ns, __task_cred(task)->uid);
	memcpy(out->comm, (pid_alive(task) ? task->group_leader : task)->comm, PS_COMM - 1);
	rcu_read_unlock();
}

static void trace_qp(struct ps_qp_event *event, const struct ib_qp *qp)
{
	event->qp.port = qp->port;
	event->qp.qpn = qp->qp_num;
	event->qp.type = qp->qp_type;
	/* rdma_cm creates a kernel client's queue pair, but the client made the domain. */
	read_creator(&event->qp, qp->res.task || !qp->pd ? &qp->res : &qp->pd->res);
	ps_trace(event, qp->device);
}

void ps_trace_destroy(const struct ib_qp *qp)
{
	struct ps_qp_event event = { .kind = PS_TRACE_DESTROY };

	/* Closing a handle on a shared XRC queue pair does not destroy it. */
	if (qp->real_qp == qp)
		trace_qp(&event, qp);
}

static int async_enter(struct kprobe *probe, struct pt_regs *regs)
{
	const struct ib_event *raised = (void *)regs_get_kernel_argument(regs, 0);
	struct ps_qp_event event = { .kind = PS_TRACE_ASYNC, .async = raised->event };

	switch (raised->event) {
	case IB_EVENT_QP_FATAL:
	case IB_EVENT_QP_REQ_ERR:
	case IB_EVENT_QP_ACCESS_ERR:
	case IB_EVENT_PATH_MIG_ERR:
		trace_qp(&event, raised->element.qp);
		break;
	case IB_EVENT_CQ_ERR:
		read_creator(&event.qp, &raised->element.cq->res);
		ps_trace(&event, raised->device);
		break;
	default:
		break;
	}
	return 0;
}

/*
 * Drivers call these through pointers, so they are never inlined. The first sees
 * every queue pair, but Linux 6.1 lacks it; the others are in ib_uverbs.
 */
enum { ANY_QP, USER_QP, USER_CQ, PROBES };

static const char *const symbols[PROBES] = {
	[ANY_QP] = "__ib_qp_event_handler",
	[USER_QP] = "ib_uverbs_qp_event_handler",
	[USER_CQ] = "ib_uverbs_cq_event_handler",
};

/* One is registered if it has a handler. */
static struct kprobe probes[PROBES];
static u64 missed_before;

static void disarm(struct kprobe *probe)
{
	if (probe->pre_handler)
		unregister_kprobe(probe);
	missed_before += probe->nmissed;
	memset(probe, 0, sizeof(*probe));
}

/* A probe dies with the module that it is in. */
static bool arm(int which)
{
	struct kprobe *probe = &probes[which];

	if (probe->pre_handler && !kprobe_gone(probe))
		return true;
	disarm(probe);
	probe->symbol_name = symbols[which];
	probe->pre_handler = async_enter;
	if (register_kprobe(probe))
		probe->pre_handler = NULL;
	return probe->pre_handler;
}

static struct reader *reader_find(u32 portid)
{
	struct reader *reader;

	lockdep_assert_held(&ring_lock);
	for (reader = readers; reader < readers + MAX_READERS; reader++)
		if (reader->portid == portid)
			return reader;
	return NULL;
}

static int reader_add(u32 portid)
{
	struct ps_qp_event *fresh = NULL;
	struct reader *reader;

	lockdep_assert_held(&setup_lock);
	if (!ring) {
		fresh = kvmalloc_array(PS_TRACE_EVENTS, sizeof(*fresh), GFP_KERNEL);
		if (!fresh)
			return -ENOMEM;
	}

	spin_lock_irq(&ring_lock);
	if (fresh)
		WRITE_ONCE(ring, fresh);
	reader = reader_find(portid) ?: reader_find(0);
	if (reader && !reader->portid)
		*reader = (struct reader){ portid, written };
	spin_unlock_irq(&ring_lock);
	return reader ? 0 : -EUSERS;
}

/* Calling it again is how a reader follows a reload of ib_uverbs. */
int ps_trace_start(u32 portid)
{
	int err;

	mutex_lock(&setup_lock);
	err = reader_add(portid);
	if (!err) {
		if (!arm(ANY_QP))
			arm(USER_QP);
		arm(USER_CQ);
	}
	mutex_unlock(&setup_lock);
	return err;
}

/* Returns how many of @portid's unread events were copied, or a negative errno. */
int ps_trace_read(u32 portid, struct ps_trace_status *status, struct ps_qp_event *events,
		  unsigned int room)
{
	struct reader *reader;
	unsigned int n = 0;
	int i;

	*status = (struct ps_trace_status){ .missed = ps_probes_missed() };
	mutex_lock(&setup_lock);
	status->flags = probes[ANY_QP].pre_handler ? PS_TRACE_KERNEL_ERRORS : 0;
	status->missed += missed_before;
	for (i = 0; i < PROBES; i++)
		status->missed += probes[i].nmissed;
	mutex_unlock(&setup_lock);

	spin_lock_irq(&ring_lock);
	reader = reader_find(portid);
	if (reader && written - reader->next > PS_TRACE_EVENTS) {
		status->overwritten = written - reader->next - PS_TRACE_EVENTS;
		reader->next += status->overwritten;
	}
	while (reader && reader->next < written && n < room)
		events[n++] = ring[reader->next++ % PS_TRACE_EVENTS];
	spin_unlock_irq(&ring_lock);
	return reader ? (int)n : -ENOTCONN;
}

static void stop_if_unread(void)
{
	struct ps_qp_event *unused;
	int i;

	mutex_lock(&setup_lock);
	spin_lock_irq(&ring_lock);
	unused = ring;
	for (i = 0; i < MAX_READERS; i++)
		if (readers[i].portid)
			unused = NULL;
	if (unused)
		WRITE_ONCE(ring, NULL);
	spin_unlock_irq(&ring_lock);

	for (i = 0; unused && i < PROBES; i++)
		disarm(&probes[i]);
	mutex_unlock(&setup_lock);
	kvfree(unused);
}

/* Every generic netlink socket that closes comes here, and only a reader's may be kept waiting. */
void ps_trace_release(u32 portid)
{
	struct reader *reader;

	spin_lock_irq(&ring_lock);
	reader = reader_find(portid);
	if (reader)
		reader->portid = 0;
	spin_unlock_irq(&ring_lock);
	if (reader)
		stop_if_unread();
}

/* No request can arrive any more. */
void ps_trace_exit(void)
{
	memset(readers, 0, sizeof(readers));
	stop_if_unread();
}
