// SPDX-License-Identifier: GPL-2.0-only
#include <poll.h>
#include <sys/eventfd.h>
#include <linux/rtnetlink.h>
#include "lib/thread.h"
#include "sources/changes_links.h"
#include "sources/changes_net.h"
#include "sources/links.h"

#define GROUPS                                                                       \
	(RTMGRP_LINK | RTMGRP_IPV4_IFADDR | RTMGRP_IPV6_IFADDR | RTMGRP_IPV4_ROUTE | \
	 RTMGRP_IPV6_ROUTE | RTMGRP_IPV4_RULE | 1U << (RTNLGRP_IPV6_RULE - 1))

#define SOCKET_BYTES (1 << 20)

/* A storm is read in batches, not with a wake-up for each message. */
#define BATCH_MS 20
#define DUMP_SPACING_MS 1000

struct net_watch {
	pthread_t thread;
	struct netlink *notifications, *route; /* the thread's */
	bool links_unsure; /* the thread's: it has missed notifications, or a dump was cut short */
	int wake;

	pthread_mutex_t lock; /* guards the rest, and is never held across a netlink call */
	struct known_net net;
	bool wants_dump, stopping;
};

static void handle(const struct nlmsghdr *message, void *context)
{
	struct net_watch *w = context;
	int type = message->nlmsg_type;

	pthread_mutex_lock(&w->lock);
	if (type == RTM_NEWLINK || type == RTM_DELLINK)
		known_net_link(&w->net, message);
	else if (type == RTM_NEWADDR || type == RTM_DELADDR)
		known_net_address(&w->net, message);
	else if (type == RTM_NEWROUTE || type == RTM_DELROUTE)
		known_net_route(&w->net, message);
	else if (type == RTM_NEWRULE || type == RTM_DELRULE)
		known_net_rule(&w->net, message);
	pthread_mutex_unlock(&w->lock);
}

static int dump_links(struct net_watch *w)
{
	NETLINK_REQUEST(buffer);

	return netlink_talk(w->route, links_request(buffer), handle, w, NULL);
}

/* Posts whatever differs from what is known. If it is disturbed, it asks for another. */
static void dump(struct net_watch *w)
{
	NETLINK_REQUEST(buffer);
	struct nlmsghdr *request =
		netlink_request(buffer, RTM_GETADDR, NLM_F_DUMP, sizeof(struct ifaddrmsg));
	int err;

	pthread_mutex_lock(&w->lock);
	w->wants_dump = false;
	known_net_mark(&w->net, w->links_unsure);
	pthread_mutex_unlock(&w->lock);

	err = w->links_unsure ? dump_links(w) : 0;
	err = netlink_talk(w->route, request, handle, w, NULL) ?: err;
	w->links_unsure &= err != 0;

	pthread_mutex_lock(&w->lock);
	w->wants_dump |= err != 0;
	if (!w->wants_dump)
		known_net_sweep(&w->net);
	pthread_mutex_unlock(&w->lock);
}

static void *run(void *context)
{
	struct net_watch *w = context;
	struct pollfd fds[] = { { .fd = w->wake, .events = POLLIN },
				{ .fd = netlink_fd(w->notifications), .events = POLLIN } };
	bool wants_dump, stopping, lost = false;
	__u64 dumped_ms = 0;
	eventfd_t count;

	for (;;) {
		eventfd_read(w->wake, &count);
		if (netlink_drain(w->notifications, handle, w) && !lost) {
			lost = true;
			event_postf(EVENTS_AGENT, "gap", NULL,
				    "the kernel dropped notifications: changes to addresses, "
				    "routes and rules may be missing");
		}
		pthread_mutex_lock(&w->lock);
		wants_dump = w->wants_dump;
		stopping = w->stopping;
		pthread_mutex_unlock(&w->lock);
		if (stopping)
			return NULL;

		if ((wants_dump || lost) && now_ms() - dumped_ms >= DUMP_SPACING_MS) {
			w->links_unsure |= lost;
			dump(w);
			dumped_ms = now_ms();
			lost = false;
			continue;
		}
		poll(fds, 1, BATCH_MS);
		poll(fds, ARRAY_SIZE(fds), wants_dump || lost ? DUMP_SPACING_MS : -1);
	}
}

static void net_watch_free(struct net_watch *w)
{
	netlink_close(&w->notifications);
	netlink_close(&w->route);
	closep(&w->wake);
	vec_free(&w->net.links);
	vec_free(&w->net.addresses);
	free(w);
}

struct net_watch *net_watch_start(const struct ps_tables *tables, struct error *error)
{
	struct net_watch *w = must(malloc(sizeof(*w)));
	int size = SOCKET_BYTES, err;

	*w = (struct net_watch){
		.notifications = netlink_open(NETLINK_ROUTE, GROUPS),
		.route = netlink_open(NETLINK_ROUTE, 0),
		.wake = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
		.lock = PTHREAD_MUTEX_INITIALIZER,
	};
	err = -errno ?: -EIO;
	if (w->notifications && w->route && w->wake >= 0) {
		setsockopt(netlink_fd(w->notifications), SOL_SOCKET, SO_RCVBUFFORCE, &size,
			   sizeof(size));
		/* Here, so that every change after the start has something to differ from. */
		w->links_unsure = dump_links(w);
		net_watch_set_ports(w, tables);
		dump(w);
		err = thread_start(&w->thread, run, w);
	}
	if (!err)
		return w;
	error_describe(error, "%s", strerror(-err));
	net_watch_free(w);
	return NULL;
}

void net_watch_stop(struct net_watch *w)
{
	if (!w)
		return;
	pthread_mutex_lock(&w->lock);
	w->stopping = true;
	pthread_mutex_unlock(&w->lock);
	eventfd_write(w->wake, 1);
	/* A thread that is waiting for RTNL keeps its memory. */
	if (thread_join(w->thread, 2))
		net_watch_free(w);
}

void net_watch_set_ports(struct net_watch *w, const struct ps_tables *tables)
{
	bool more = false;

	if (!w)
		return;
	pthread_mutex_lock(&w->lock);
	for (unsigned int row = 0; row < tables->nr_ports; row++)
		more |= known_net_watch(&w->net, tables->ports[row].ifindex);
	w->wants_dump |= more;
	pthread_mutex_unlock(&w->lock);
	if (more)
		eventfd_write(w->wake, 1);
}

__u64 net_watch_changes(struct net_watch *w, const char *netdev)
{
	__u64 changes = 0;

	if (!w)
		return 0;
	pthread_mutex_lock(&w->lock);
	vec_for_each(link, &w->net.links)
		if (link->watched && !strcmp(link->subject.netdev, netdev))
			changes = link->changes;
	pthread_mutex_unlock(&w->lock);
	return changes;
}
