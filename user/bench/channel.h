/* SPDX-License-Identifier: GPL-2.0-only */
/* Connections that carry the control protocol. Every wait has a limit. */
#ifndef PLANESTAT_BENCH_CHANNEL_H
#define PLANESTAT_BENCH_CHANNEL_H

#include <netinet/in.h>
#include <signal.h>
#include "lib/addr.h"
#include "bench/protocol.h"

/* Set by the first SIGINT, SIGTERM or SIGHUP. A second ends the process. */
extern volatile sig_atomic_t interrupted;
void interruptions_catch(void);

/* Of a socket's own end; and of the other. */
__u16 socket_port(int fd);
union ps_addr socket_peer(int fd);

/* Returns 0 or -ETIMEDOUT; or, if @interruptible, -EINTR. */
int socket_wait(int fd, short events, __u64 deadline_ms, bool interruptible);

/* Connects a socket that does not block. */
int socket_connect(int fd, const union socket_address *to, __u64 deadline_ms);

/* Returns a connection, trying for @ms while nothing listens there yet; or a negative errno. */
int channel_dial(const char *host, __u16 port, __u64 ms, struct error *error);

/* The errors of these two are said of the other end: "it hung up". */
int channel_send(int fd, const struct message *message, struct error *error);
int channel_receive(int fd, struct message *message, __u64 ms, bool interruptible,
		    struct error *error);

/* A listening socket, and the callers that have yet to show what they are. */
struct door {
	int fd;
	VEC(struct caller) callers;
};

/* On every address; a @port of 0 is any. The caller closes it even on failure. */
int door_open(struct door *door, __u16 port, struct error *error);
void door_close(struct door *door);

/*
 * Returns the next connection that begins with a whole message of @type, and that message; or
 * -ETIMEDOUT or -EINTR. Any other caller is dropped, and none can keep another waiting.
 */
int door_accept(struct door *door, enum message_type type, struct message *message,
		__u64 deadline_ms);

/* Tells the other end why it will not be served. */
void channel_refuse(int fd, const char *why);

#endif
