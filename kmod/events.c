// SPDX-License-Identifier: GPL-2.0-only
/*
 * Queue-pair events. The probes copy each into a ring, and a worker sends them
 * in batches, so a job never pays for a netlink message.
 */
#include <linux/kfifo.h>
#include <linux/workqueue.h>
#include "planestat.h"

#define RING_EVENTS 1024
#define BATCH_DELAY (HZ / 20)
#define MAX_SUBSCRIBERS 8

static void send_batches(struct work_struct *work);

static DECLARE_DELAYED_WORK(sender, send_batches);
static DEFINE_KFIFO(ring, struct ps_qp, RING_EVENTS);
static u32 subscribers[MAX_SUBSCRIBERS]; /* netlink port ids */
static unsigned int nr_subscribers;
static bool stopped;

void ps_event_queue(const struct ps_qp *qp)
{
	lockdep_assert_held(&ps_lock);
	if (!nr_subscribers || stopped)
		return;

	if (!kfifo_in(&ring, qp, 1))
		ps_health.lost_events++;
	else if (kfifo_len(&ring) == 1)
		queue_delayed_work(system_unbound_wq, &sender, BATCH_DELAY);
	else if (kfifo_len(&ring) == RING_EVENTS / 4)
		mod_delayed_work(system_unbound_wq, &sender, 0);
}

static void send_batches(struct work_struct *work)
{
	/* A work item never runs beside itself. */
	static struct ps_qp batch[PS_QPS_PER_MESSAGE];
	unsigned int i, n, nr_portids, lost = 0;
	u32 portids[MAX_SUBSCRIBERS];

	do {
		spin_lock(&ps_lock);
		ps_health.lost_events += lost;
		n = kfifo_out(&ring, batch, ARRAY_SIZE(batch));
		nr_portids = nr_subscribers;
		memcpy(portids, subscribers, sizeof(portids));
		spin_unlock(&ps_lock);

		lost = 0;
		for (i = 0; n && i < nr_portids; i++)
			if (ps_netlink_send_events(portids[i], batch, n))
				lost += n;
		cond_resched();
	} while (n);
}

static void unsubscribe(u32 portid)
{
	unsigned int i;

	for (i = 0; i < nr_subscribers; i++) {
		if (subscribers[i] == portid) {
			subscribers[i] = subscribers[--nr_subscribers];
			return;
		}
	}
}

int ps_events_subscribe(u32 portid)
{
	int err = 0;

	spin_lock(&ps_lock);
	unsubscribe(portid);
	if (nr_subscribers < MAX_SUBSCRIBERS)
		subscribers[nr_subscribers++] = portid;
	else
		err = -EUSERS;
	spin_unlock(&ps_lock);
	return err;
}

void ps_events_release(u32 portid)
{
	spin_lock(&ps_lock);
	unsubscribe(portid);
	spin_unlock(&ps_lock);
}

/* Sends what is in the ring, and nothing after it. */
void ps_events_stop(void)
{
	spin_lock(&ps_lock);
	stopped = true;
	spin_unlock(&ps_lock);
	flush_delayed_work(&sender);
}
