// SPDX-License-Identifier: GPL-2.0-only
/* The first task's extra thread: it pairs the nodes, round by round, and gathers their results. */
#include <poll.h>
#include <sys/resource.h>
#include "bench/cluster.h"
#include "bench/station.h"
#include "model/bench_rounds.h"

/* With three partners, a slow node is told from a slow partner even if one of those is slow too. */
#define USUAL_ROUNDS 3
#define GLANCE_MS 200

struct member {
	int fd; /* or -1 */
	union ps_addr address;
	__u16 port;
	char machine[MACHINE_ID];
	bool busy;
};

struct meeting {
	struct bench *bench; /* its nodes go with the members */
	struct member *members;
	size_t n;
	struct message message;
};

static void lose(struct meeting *m, size_t rank, const char *why)
{
	closep(&m->members[rank].fd);
	m->members[rank].fd = -1;
	m->members[rank].busy = false;
	if (!interrupted)
		append(m->bench->nodes.at[rank].absent, "it left early: %s", why);
}

static void admit(struct meeting *m, const struct step *step, struct door *door, __u64 wait_ms)
{
	__u64 deadline_ms = now_ms() + wait_ms;
	const struct message *join = &m->message;

	for (size_t rank = 0; rank < m->n; rank++) {
		struct bench_node *node = vec_push(&m->bench->nodes);
		struct word host = { "?" };

		hostlist_name(step->hosts, rank, &host);
		*node = (struct bench_node){ .memlock_bytes = PS_UNKNOWN };
		copy_name(node->host, host.s);
		append(node->absent, "its task did not join within %llu s", wait_ms / 1000);
		m->members[rank].fd = -1;
	}
	for (size_t joined = 0; joined < m->n;) {
		int fd = door_accept(door, MESSAGE_JOIN, &m->message, deadline_ms);

		if (fd < 0)
			break;
		if (join->job != step->job || join->rank >= m->n ||
		    m->members[join->rank].fd >= 0) {
			close(fd);
			continue;
		}
		socket_keep_alive(fd);
		m->members[join->rank] = (struct member){ fd, socket_peer(fd), join->port };
		copy_name(m->members[join->rank].machine, join->machine);
		m->bench->nodes.at[join->rank] = join->node;
		joined++;
	}
	door_close(door);
}

static void hear(struct meeting *m, size_t rank)
{
	const struct message *message = &m->message;
	struct bench *bench = m->bench;
	struct error why;

	if (channel_receive(m->members[rank].fd, &m->message, ORDER_MS, false, &why)) {
		lose(m, rank, why.text);
	} else if (message->type == MESSAGE_RESULT && message->results.n &&
		   bench->results.n < MOST_RESULTS) {
		*vec_push(&bench->results) = *message->results.at;
	} else if (message->type == MESSAGE_READY) {
		m->members[rank].busy = false;
		if (message->text[0] && !bench->cut_short[0] && !interrupted)
			append(bench->cut_short, "on %s: %s", bench->nodes.at[rank].host,
			       message->text);
	} else {
		lose(m, rank, "it spoke out of turn, or there were too many results");
	}
}

/* Once this task is interrupted, the others have been too, and have a moment to send what they have. */
static void gather(struct meeting *m, __u64 limit_ms)
{
	CLEANUP(freep) struct pollfd *fds = must(calloc(m->n + 1, sizeof(*fds)));
	__u64 deadline_ms = now_ms() + limit_ms;

	for (bool waiting = true; waiting;) {
		waiting = false;
		if (interrupted)
			deadline_ms = MIN(deadline_ms, now_ms() + 2 * STALL_MS);
		for (size_t rank = 0; rank < m->n; rank++) {
			if (m->members[rank].busy && now_ms() > deadline_ms)
				lose(m, rank, "it did not finish its round");
			fds[rank] =
				(struct pollfd){ m->members[rank].busy ? m->members[rank].fd : -1,
						 POLLIN };
			waiting |= m->members[rank].busy;
		}
		if (!waiting || poll(fds, m->n, GLANCE_MS) <= 0)
			continue;
		for (size_t rank = 0; rank < m->n; rank++)
			if (fds[rank].revents)
				hear(m, rank);
	}
}

/* Several of Slurm's nodes may be one machine, whose ports can be tested by only one pair at a time. */
static bool is_free(const struct meeting *m, size_t rank)
{
	for (const struct member *other = m->members; other < m->members + m->n; other++)
		if (other->busy && !strcmp(other->machine, m->members[rank].machine))
			return false;
	return true;
}

static void tell(struct meeting *m, size_t rank, const struct message *message)
{
	struct error why;

	m->members[rank].busy = true;
	if (channel_send(m->members[rank].fd, message, &why))
		lose(m, rank, why.text);
}

static void run_round(struct meeting *m, const size_t *ranks, size_t n, unsigned int round,
		      __u64 limit_ms)
{
	CLEANUP(freep) bool *done = must(calloc(n + 1, sizeof(*done)));

	for (bool started = true; started && !interrupted;) {
		started = false;
		for (size_t i = 0; i < n; i++) {
			size_t partner = round_partner(n, round, i);
			const struct member *near = &m->members[ranks[i]],
					    *far = &m->members[ranks[partner]];

			/* Two on one machine would test no link. */
			if (done[i] || partner <= i || near->fd < 0 || far->fd < 0 ||
			    (near->machine[0] && !strcmp(near->machine, far->machine)) ||
			    (near->machine[0] &&
			     !(is_free(m, ranks[i]) && is_free(m, ranks[partner]))))
				continue;
			tell(m, ranks[partner], &(struct message){ MESSAGE_ROUND });
			tell(m, ranks[i],
			     &(struct message){ MESSAGE_ROUND, .address = far->address,
						.port = far->port, .drives = true });
			done[i] = true;
			started = true;
		}
		gather(m, limit_ms);
	}
}

void coordinate(const struct step *step, const struct bench_settings *settings, struct door *door,
		struct bench *bench)
{
	struct meeting m = { bench, must(calloc(step->nodes, sizeof(*m.members))), step->nodes };
	CLEANUP(freep) size_t *ranks = must(calloc(step->nodes, sizeof(*ranks)));
	struct rlimit files;
	size_t n = 0, rounds;

	if (!getrlimit(RLIMIT_NOFILE, &files))
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ files.rlim_max, files.rlim_max });
	admit(&m, step, door, settings->wait_ms);
	for (size_t rank = 0; rank < m.n; rank++)
		if (!bench->nodes.at[rank].absent[0])
			ranks[n++] = rank;

	rounds = MIN(or_else(settings->rounds, USUAL_ROUNDS), rounds_in_all(n));
	for (size_t round = 0; round < rounds && !interrupted; round++) {
		log_line("round %zu of %zu, on %zu nodes", round + 1, rounds, n);
		run_round(&m, ranks, n, round, settings->serve_ms + ORDER_MS);
	}
	if (interrupted)
		copy_name(bench->cut_short, "interrupted");
	for (struct member *member = m.members; member < m.members + m.n; member++) {
		if (member->fd >= 0)
			channel_send(member->fd, &(struct message){ MESSAGE_BYE }, NULL);
		closep(&member->fd);
	}
	message_free(&m.message);
	free(m.members);
}
