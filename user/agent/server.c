// SPDX-License-Identifier: GPL-2.0-only
#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/listener.h>
#include <sys/queue.h>
#include <sys/stat.h>
#include <sys/un.h>
#include "agent/server.h"
#include "agent/wire.h"

/* Users cannot crowd out root, nor one user the others. */
#define CLIENTS_PER_USER 16
#define UNTRUSTED_CLIENTS 128
#define DEADLINE_SECONDS 10

/* After answering a user, the agent answers none for this many times as long. Root never waits for that. */
#define REST_FACTOR 4
#define LONGEST_REST_US 1000000

struct client {
	LIST_ENTRY(client) link;
	struct server *server;
	struct bufferevent *stream;
	struct event *deadline;
	struct wire_hello asked;
	uid_t uid;
	bool trusted, waiting;
};

struct server {
	struct evconnlistener *listener;
	struct collector *collector;
	gid_t group;
	LIST_HEAD(, client) clients; /* the newest first */
	struct event *turn;
	uid_t last_served;
};

static void client_free(struct client *client)
{
	LIST_REMOVE(client, link);
	bufferevent_free(client->stream);
	event_free(client->deadline);
	free(client);
}

static void on_closed(struct bufferevent *stream, short what, void *client)
{
	client_free(client);
}

static void on_sent(struct bufferevent *stream, void *client)
{
	client_free(client);
}

static void on_deadline(evutil_socket_t fd, short what, void *client)
{
	client_free(client);
}

static int queue_bytes(void *bytes, size_t size, void *stream)
{
	return bufferevent_write(stream, bytes, size);
}

static void answer(struct client *client)
{
	struct collector *collector = client->server->collector;
	CLEANUP(model_freep) struct model *theirs = NULL;
	struct wire_hello ours = wire_hello(0);
	unsigned int want = client->asked.want;
	struct bufferevent *stream = client->stream;
	struct model *model;
	int err;

	client->waiting = false;
	bufferevent_setcb(stream, NULL, on_sent, on_closed, client);
	queue_bytes(&ours, sizeof(ours), stream);
	if (!wire_compatible(&client->asked))
		return;

	model = want & WANT_LAST ? collector_last(collector) :
				   collector_update(collector, want | WANT_FRESH);
	if (!client->trusted) {
		theirs = model_copy(model);
		model_restrict(theirs, client->uid);
	}
	err = wire_send(theirs ?: model, queue_bytes, stream);
	model_drop_wanted(model);
	if (err)
		client_free(client);
}

/* Users take turns, in the order of their ids, and each one's oldest request comes first. */
static struct client *next_in_turn(const struct server *server)
{
	struct client *client, *next = NULL;
	uid_t first = server->last_served + 1;

	LIST_FOREACH(client, &server->clients, link)
		if (client->waiting && (!next || client->uid - first <= next->uid - first))
			next = client;
	return next;
}

static void on_turn(evutil_socket_t fd, short what, void *context)
{
	struct server *server = context;
	struct client *client = next_in_turn(server);
	__u64 began_ns = clock_ns(CLOCK_MONOTONIC), rest_us;

	if (!client)
		return;
	server->last_served = client->uid;
	answer(client);
	rest_us = MIN((clock_ns(CLOCK_MONOTONIC) - began_ns) * REST_FACTOR / 1000, LONGEST_REST_US);
	/* Or the timer would run from before the answer. */
	event_base_update_cache_time(event_get_base(server->turn));
	evtimer_add(server->turn, (&(struct timeval){ rest_us / 1000000, rest_us % 1000000 }));
}

static void on_request(struct bufferevent *stream, void *context)
{
	struct client *client = context;
	struct event *turn = client->server->turn;

	bufferevent_read(stream, &client->asked, sizeof(client->asked));
	bufferevent_disable(stream, EV_READ);
	client->waiting = true;
	if (client->trusted)
		answer(client);
	else if (!evtimer_pending(turn, NULL))
		evtimer_add(turn, &(struct timeval){ 0 });
}

static bool is_member(int fd, const struct ucred *peer, gid_t group)
{
	CLEANUP(freep) gid_t *groups = NULL;
	socklen_t size = 0;

	if (group == NO_GROUP || peer->gid == group)
		return group != NO_GROUP;

	getsockopt(fd, SOL_SOCKET, SO_PEERGROUPS, NULL, &size);
	groups = must(malloc(size + 1));
	if (getsockopt(fd, SOL_SOCKET, SO_PEERGROUPS, groups, &size))
		return false;
	for (size_t i = 0; i < size / sizeof(*groups); i++)
		if (groups[i] == group)
			return true;
	return false;
}

static bool has_room(const struct server *server, uid_t uid, bool trusted)
{
	unsigned int own = 0, untrusted = 0;
	const struct client *client;

	LIST_FOREACH(client, &server->clients, link) {
		own += client->uid == uid;
		untrusted += !client->trusted;
	}
	return !uid || (own < CLIENTS_PER_USER && (trusted || untrusted < UNTRUSTED_CLIENTS));
}

static void on_accept(struct evconnlistener *listener, evutil_socket_t fd, struct sockaddr *address,
		      int length, void *context)
{
	struct event_base *base = evconnlistener_get_base(listener);
	struct timeval deadline = { .tv_sec = DEADLINE_SECONDS };
	struct ucred peer = { .uid = NO_UID };
	socklen_t size = sizeof(peer);
	struct server *server = context;
	struct client *client;
	bool trusted;

	getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size);
	trusted = !peer.uid || peer.uid == geteuid() || is_member(fd, &peer, server->group);
	if (peer.uid == NO_UID || !has_room(server, peer.uid, trusted)) {
		close(fd);
		return;
	}

	client = must(malloc(sizeof(*client)));
	*client = (struct client){
		.server = server,
		.stream = must(bufferevent_socket_new(base, fd, BEV_OPT_CLOSE_ON_FREE)),
		.deadline = must(evtimer_new(base, on_deadline, client)),
		.uid = peer.uid,
		.trusted = trusted,
	};
	LIST_INSERT_HEAD(&server->clients, client, link);
	evtimer_add(client->deadline, &deadline);
	bufferevent_setwatermark(client->stream, EV_READ, sizeof(struct wire_hello),
				 sizeof(struct wire_hello));
	bufferevent_set_max_single_write(client->stream, 1 << 20);
	bufferevent_setcb(client->stream, on_request, NULL, on_closed, client);
	bufferevent_enable(client->stream, EV_READ);
}

struct server *server_start(struct event_base *base, struct collector *collector, gid_t group,
			    struct error *error)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX, .sun_path = AGENT_SOCKET };
	struct server *server = must(malloc(sizeof(*server)));

	*server = (struct server){ .collector = collector, .group = group };
	server->turn = must(evtimer_new(base, on_turn, server));
	/* The caller holds the agent's lock, so a socket that is there is dead. */
	unlink(AGENT_SOCKET);
	server->listener = evconnlistener_new_bind(base, on_accept, server,
						   LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC,
						   -1, (struct sockaddr *)&address,
						   sizeof(address));
	if (!server->listener || chmod(AGENT_SOCKET, 0666)) {
		error_describe(error, "cannot listen on " AGENT_SOCKET ": %s", strerror(errno));
		server_stop(server);
		return NULL;
	}
	return server;
}

void server_stop(struct server *server)
{
	struct client *client, *next;

	for (client = LIST_FIRST(&server->clients); client; client = next) {
		next = LIST_NEXT(client, link);
		client_free(client);
	}
	if (server->listener)
		evconnlistener_free(server->listener);
	event_free(server->turn);
	unlink(AGENT_SOCKET);
	free(server);
}
