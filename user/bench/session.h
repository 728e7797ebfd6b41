/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The driver's side of a run. It gives the same orders to two stations: the near one is a thread of
 * this process, and so is the far one in a loopback test. Once a call has failed, as when the peer
 * dies, the session has the reason and every later call fails too.
 */
#ifndef PLANESTAT_BENCH_SESSION_H
#define PLANESTAT_BENCH_SESSION_H

#include "bench/station.h"

enum { NEAR, FAR, SIDES };

/* The traffic between two ports: a leg at each station. */
struct path {
	__u32 slot;
	const struct offer *offers[SIDES]; /* the far one may be NULL */
	struct bench_result result; /* its settings, its trouble, and what it last measured */
	struct trial
		trial; /* the next, as the near leg takes it; with no size, the path sits out */
	struct measure measures[SIDES];
	struct leg_address addresses[SIDES];
	__u32 largest; /* of its messages */
	bool open, running;
	bool explained; /* the stations have been asked about its trouble */
	bool reported; /* its trouble is among the results */
	bool fresh; /* open, and yet to be connected */
	bool broken; /* running, and one of its legs has failed */
};

typedef VEC(struct path) path_list;

struct session {
	const struct site *site;
	const struct bench_settings *settings;
	struct bench *bench;
	struct side {
		int fd;
		struct message hello, answer;
		const struct site *site; /* if its station is a thread of ours */
		pthread_t thread;
		int station_fd;
	} sides[SIDES];
	__u64 patience_ms;
	char doing[160]; /* for the progress line */
	bool greeted; /* by both stations */
	int err;
	struct error error;
};

/* Takes @fd, a connection to a listener; or with -1, has a second station of its own. The caller ends it even on failure. */
int session_start(struct session *s, const struct site *site, struct bench *bench, int fd,
		  __u64 job);

/* Tells the peer how the run went. */
void session_end(struct session *s, const char *summary);

#define session_fail(s, code, ...) ((s)->err = fail(&(s)->error, code, __VA_ARGS__))

/*
 * Adds a path that would carry @op, or TCP where RDMA does not belong. Those of one list are used
 * together, so it has at most MOST_LEGS.
 */
struct path *session_add_path(struct session *s, path_list *paths, const struct offer *near,
			      const struct offer *far, enum bench_op op, __u64 size);

/* Connects each path that is not open and has no trouble, or finds out why it cannot be. */
int session_open(struct session *s, path_list *paths);

/* Closes all that are open, or only those in trouble. */
int session_close(struct session *s, path_list *paths, bool only_troubled);

/* Starts the trial of each open path that has one and is not running. With @count, counters are read. */
int session_begin(struct session *s, path_list *paths, bool count);

/* Waits for up to @ms, and brings the measures up to date. Returns 1 once every trial has ended. */
int session_poll(struct session *s, path_list *paths, __u32 ms, bool enough);

/* Waits for the trials to end, or with @enough ends them, and puts what they found in the results. */
int session_finish(struct session *s, path_list *paths, bool count, bool enough);

/* The same for the paths that have failed, while the rest run on. */
int session_finish_failed(struct session *s, path_list *paths);

/* On a terminal, shows one line that each call replaces. */
void progress_show(const char *format, ...) PRINTF(1, 2);
void progress_clear(void);

/* The rest is shared by the session*.c files. */

/* An order for some paths. Each station gets its own half of it. */
struct order {
	struct message message;
	bool (*wants)(const struct path *path);
	void (*write)(const struct session *s, const struct path *path, int side,
		      struct leg_message *item);
	void (*read)(struct path *path, int side, const struct leg_message *item);
};

int session_give(struct session *s, path_list *paths, const struct order *order);

/* Asks both stations about each new trouble. */
int session_explain(struct session *s, path_list *paths);

struct bench_end *path_end(struct path *path, int side);

/* Keeps @trouble if it says more than the one that is known. */
void path_note_trouble(struct path *path, int side, const struct trouble *trouble);

#endif
