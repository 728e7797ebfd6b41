/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Tells collective traffic that has no signature from a job's other traffic, by how the job
 * behaves. docs/findings.md gives the rules and their reasons.
 */
#ifndef PLANESTAT_MODEL_CONDUCT_H
#define PLANESTAT_MODEL_CONDUCT_H

#include "model/model.h"
#include "model/roster.h"

/* A TCP connection, as its process sees it. */
struct connection {
	union ps_addr peer;
	__u32 thread; /* that made it, or 0 */
	__u16 server_port;
	__u8 opening;
	bool accepted;
	bool service; /* the map gives its port to one */
	bool compute_peer; /* the peer is in a compute subnet */
	__u64 forward, backward; /* bytes of payload from the client, and from the server */
};

/* Remembers what a connection shows of who the job's nodes are. It may be told again as it grows. */
void conduct_note(struct process *process, const struct connection *connection, __u64 ms);

/* Whether a connection is bulk of the kind that could be a collective's. */
bool conduct_is_bulk(const struct connection *connection);

/* Why such a connection is a collective's, if it is. */
enum inference conduct_judge(const struct roster *roster, const struct process *process,
			     const struct connection *connection, __u64 ms);

/* Remembers a queue pair that a process has connected on a compute port. */
void conduct_note_rail(struct process *process, const struct ps_qp *qp);

/* Whether there could be such evidence against a process on a storage port, were its queue pairs known. */
bool conduct_may_misuse_storage(const struct process *process, const struct ps_port *port,
				const struct habitat *habitat);

/* Why one on a storage port is a collective's, if it is. @habitat may be NULL. */
enum inference conduct_judge_storage(const struct process *process, const struct ps_qp *qp,
				     const struct habitat *habitat);

#endif
