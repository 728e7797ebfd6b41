// SPDX-License-Identifier: GPL-2.0-only
#include <rdma/rdma_netlink.h>
#include "lib/thread.h"
#include "sources/changes_gids.h"
#include "sources/changes_outage.h"
#include "sources/changes_rdma.h"
#include "sources/files.h"
#include "sources/netlink.h"

#define POLL_MS 5000
#define STUCK_MS 10000

/* Each failed query of a restricted port logs a firmware error. */
#define LONGEST_BACKOFF_MS (3600 * 1000ULL)

/* How long the counter of downs may lag behind an outage that was seen. */
#define COUNTER_LAG_MS 60000

#define FIELD(name) netlink_find(message, 0, RDMA_NLDEV_ATTR_##name)

/* From enum ib_port_state. */
enum { STATE_INIT = 2, STATE_ARMED, STATE_ACTIVE };

enum { READ_STATE = 0x1, READ_GIDS = 0x2 };

struct reading {
	unsigned int state, lid, sm_lid;
};

struct rdma_watch {
	struct event_subject port;

	/* The thread's. */
	__s64 index; /* of the device in netlink, or -1 */
	struct reading last; /* its LIDs are the last that it had while active */
	struct known_gids gids;
	struct outages outages;
	struct port_signs handled;
	unsigned int uncounted; /* outages that were seen, and that the counter has yet to show */
	__u64 down_ms; /* when the last of those was last seen */

	pthread_mutex_t lock; /* guards the rest, and is never held while the port is read */
	pthread_cond_t changed;
	struct port_signs signs;
	unsigned int wanted; /* READ_* */
	__u64 busy_ms; /* when the reading in progress began, or 0 */
	__u64 polled_ms, backoff_ms, retry_ms;
	bool has_state; /* a RoCE port's only repeats its netdev's, and is not worth a query */
	bool gids_again, ready, unreadable, stopping;
};

static void read_index(const struct nlmsghdr *message, void *context)
{
	struct rdma_watch *w = context;

	if (!strcmp(netlink_string(FIELD(DEV_NAME)), w->port.device))
		w->index = netlink_number(FIELD(DEV_INDEX));
}

static void read_port(const struct nlmsghdr *message, void *context)
{
	*(struct reading *)context = (struct reading){ netlink_number(FIELD(PORT_STATE)),
						       netlink_number(FIELD(LID)),
						       netlink_number(FIELD(SM_LID)) };
}

/* The socket is not kept, since an open one pins ib_core. */
static int query(struct rdma_watch *w, struct reading *reading)
{
	CLEANUP(netlink_close) struct netlink *socket = netlink_open(NETLINK_RDMA, 0);
	struct nlmsghdr *request;
	NETLINK_REQUEST(buffer);
	int err;

	if (!socket)
		return -EIO;
	if (w->index < 0) {
		request = netlink_request(
			buffer, RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, RDMA_NLDEV_CMD_GET), NLM_F_DUMP, 0);
		err = netlink_talk(socket, request, read_index, w, NULL);
		if (w->index < 0)
			return err ?: -ENODEV;
	}
	request = netlink_request(buffer, RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, RDMA_NLDEV_CMD_PORT_GET),
				  0, 0);
	nla_put_u32(request, RDMA_NLDEV_ATTR_DEV_INDEX, w->index);
	nla_put_u32(request, RDMA_NLDEV_ATTR_PORT_INDEX, w->port.port);
	err = netlink_talk(socket, request, read_port, reading, NULL);
	/* A device that is registered again has a new index. */
	if (err)
		w->index = -1;
	return err;
}

/* Returns whether anything differs. */
static bool post_differences(struct rdma_watch *w, struct reading now)
{
	bool was_up = w->last.state == STATE_ACTIVE, up = now.state == STATE_ACTIVE;
	struct word name = event_subject_name(&w->port);
	struct reading last = w->last;

	/* A port that is down reports placeholders. */
	if (!up)
		now = (struct reading){ now.state, last.lid, last.sm_lid };
	w->last = now;
	if (!last.state)
		return true;

	if (was_up && !up) {
		outage_begin(&w->outages, &w->port,
			     now.state == STATE_INIT || now.state == STATE_ARMED ?
				     ": it has a link, and waits for a subnet manager" :
				     "");
		w->uncounted++;
	}
	if (!was_up || !up)
		w->down_ms = now_ms();
	if (!was_up && up)
		outage_end(&w->outages, &w->port);
	if (now.lid != last.lid)
		event_postf(EVENTS_PORT, "lid", &w->port, "%s LID changed from %u to %u", name.s,
			    last.lid, now.lid);
	if (now.sm_lid != last.sm_lid)
		event_postf(EVENTS_PORT, "subnet-manager", &w->port,
			    "%s subnet manager changed from LID %u to %u", name.s, last.sm_lid,
			    now.sm_lid);
	return memcmp(&now, &last, sizeof(now));
}

static __u64 rise(__u64 from, __u64 to)
{
	return from == PS_UNKNOWN || to == PS_UNKNOWN || to < from ? 0 : to - from;
}

/* What the counts show to have happened between two readings that look alike. */
static void post_unseen(struct rdma_watch *w, struct port_signs signs, bool changed)
{
	__u64 downs = rise(w->handled.link_downs, signs.link_downs);
	__u64 events = rise(w->handled.events, signs.events), seen;

	if (now_ms() - w->down_ms > COUNTER_LAG_MS)
		w->uncounted = 0;
	seen = MIN(downs, w->uncounted);
	w->uncounted -= seen;
	if (downs > seen)
		outages_missed(&w->outages, &w->port, downs - seen);
	else if (events > 1 && !changed)
		event_postf(EVENTS_PORT, "link-change", &w->port,
			    "%s reported %llu changes, and is now as it was: it may have flapped",
			    event_subject_name(&w->port).s, events);

	if (signs.link_downs == PS_UNKNOWN)
		signs.link_downs = w->handled.link_downs;
	w->handled = signs;
}

static int follow(struct rdma_watch *w, unsigned int wanted, struct port_signs signs)
{
	struct reading now = { 0 };
	bool changed = false;
	int err = wanted & READ_STATE ? query(w, &now) : 0;

	if (!err && (wanted & READ_STATE))
		changed = post_differences(w, now);
	if (changed || (wanted & READ_GIDS))
		changed |= gids_follow(&w->gids, &w->port);
	if (!err && (wanted & READ_STATE))
		post_unseen(w, signs, changed);
	return err;
}

/* With the lock held. @why is NULL once the port can be read. */
static void set_unreadable(struct rdma_watch *w, const char *why)
{
	if (why && !w->unreadable)
		event_postf(EVENTS_PORT, "blind", &w->port, "not seen: changes to %s: %s",
			    event_subject_name(&w->port).s, why);
	if (!why && w->unreadable)
		event_postf(EVENTS_PORT, "blind-cleared", &w->port, "%s can be read again",
			    event_subject_name(&w->port).s);
	w->unreadable = why;
}

static void *run(void *context)
{
	struct rdma_watch *w = context;
	char layer[16];

	files_read(layer, sizeof(layer), "/sys/class/infiniband/%s/ports/%u/link_layer",
		   w->port.device, w->port.port);
	pthread_mutex_lock(&w->lock);
	w->has_state = !w->port.netdev[0] || strcmp(layer, "Ethernet");
	w->wanted = READ_GIDS | (w->has_state ? READ_STATE : 0);
	while (!w->stopping) {
		struct port_signs signs = w->signs;
		unsigned int wanted = w->wanted;
		int err;

		if (!wanted) {
			pthread_cond_wait(&w->changed, &w->lock);
			continue;
		}
		w->wanted = 0;
		w->busy_ms = now_ms();
		pthread_mutex_unlock(&w->lock);
		err = follow(w, wanted, signs);
		pthread_mutex_lock(&w->lock);
		if (wanted & READ_STATE) {
			w->polled_ms = w->busy_ms;
			w->backoff_ms = err ? MIN(2 * w->backoff_ms + 1000, LONGEST_BACKOFF_MS) : 0;
			w->retry_ms = now_ms() + w->backoff_ms;
		}
		if ((wanted & READ_STATE) || !w->has_state)
			set_unreadable(w, err ? "its driver refuses the query" : NULL);
		w->busy_ms = 0;
		w->ready = true;
		pthread_cond_broadcast(&w->changed);
	}
	pthread_mutex_unlock(&w->lock);
	vec_free(&w->gids.list);
	free(w);
	return NULL;
}

struct rdma_watch *rdma_watch_start(const struct event_subject *port, struct port_signs signs)
{
	struct rdma_watch *w = must(malloc(sizeof(*w)));

	*w = (struct rdma_watch){
		.port = *port,
		.index = -1,
		.handled = signs,
		.signs = signs,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.changed = PTHREAD_COND_INITIALIZER,
	};
	if (thread_start(NULL, run, w)) {
		set_unreadable(w, "no thread could be started");
		free(w);
		return NULL;
	}
	return w;
}

void rdma_watch_stop(struct rdma_watch *w)
{
	if (!w)
		return;
	pthread_mutex_lock(&w->lock);
	w->stopping = true;
	pthread_cond_broadcast(&w->changed);
	pthread_mutex_unlock(&w->lock);
}

void rdma_watch_wait(struct rdma_watch *w, __u64 deadline_ms)
{
	if (!w)
		return;
	pthread_mutex_lock(&w->lock);
	while (!w->ready && thread_wait(&w->changed, &w->lock, deadline_ms))
		;
	pthread_mutex_unlock(&w->lock);
}

static bool state_is_due(const struct rdma_watch *w, struct port_signs signs, __u64 now)
{
	/* By the clock's periods, so that the ticks' jitter cannot stretch one. */
	return w->backoff_ms || signs.link_downs != w->signs.link_downs ||
	       (signs.events == PS_UNKNOWN && now / POLL_MS != w->polled_ms / POLL_MS);
}

void rdma_watch_update(struct rdma_watch *w, struct port_signs signs)
{
	bool moved;
	__u64 now;

	if (!w)
		return;
	pthread_mutex_lock(&w->lock);
	now = now_ms();
	moved = signs.events != w->signs.events || signs.netdev_changes != w->signs.netdev_changes;
	if (w->has_state && now >= w->retry_ms && (moved || state_is_due(w, signs, now)))
		w->wanted |= READ_STATE;
	/* GIDs follow their addresses from a work queue, so one look may come too early. */
	if (moved || w->gids_again)
		w->wanted |= READ_GIDS;
	w->gids_again = moved && signs.events == PS_UNKNOWN;
	w->signs = signs;
	if (w->busy_ms && now - w->busy_ms > STUCK_MS)
		set_unreadable(w, "its driver is not answering");
	if (w->wanted)
		pthread_cond_broadcast(&w->changed);
	pthread_mutex_unlock(&w->lock);
}
