/* SPDX-License-Identifier: GPL-2.0-only */
/* The processes that the agent remembers: those with flows, GPUs or verbs devices. */
#ifndef PLANESTAT_MODEL_ROSTER_H
#define PLANESTAT_MODEL_ROSTER_H

#include <uthash.h>
#include <planestat/maps.h>
#include "model/owner.h"

/* Counters are sampled, so a process's last bytes show after it has let go. */
#define COUNTER_LAG_MS 3000

#define PROCESS_THREADS 8

/* An open verbs device. */
struct hold {
	char device[PS_DEVICE_NAME];
	int number; /* of its node */
	int fd; /* or -1 until that has been found */
	__u64 opened_ms, closed_ms; /* the latter is 0 while it is open */
};

/* A node that a process has had connections with, other than a service's. */
struct acquaintance {
	union ps_addr peer;
	bool connected_to, accepted_from, set_up;
};

/* The latest few. */
struct threads {
	__u32 ids[PROCESS_THREADS];
	unsigned int n;
};

struct process {
	__u32 pid;
	UT_hash_handle hh;
	struct owner owner;
	struct ps_owner noted; /* what @owner was worked out from */
	unsigned int flows; /* how many point to it */
	__u64 seen_ms;
	bool replaced; /* its pid is another's now, and only flows keep it */
	bool gpu; /* it has had one open */
	bool scanned, to_scan; /* its descriptors */
	bool to_inspect; /* its surroundings, before it can exit */
	VEC(struct hold) holds;

	/* For conduct.c: */
	VEC(struct acquaintance) acquaintances;
	struct threads set_up_threads, rail_threads;
	__u64 sent_ms, received_ms;
};

struct roster {
	struct process *processes;
};

#define roster_for_each(item, roster) \
	for (struct process *item = (roster)->processes; item; item = item->hh.next)

struct process *roster_find(const struct roster *roster, __u32 pid);

/* Adds it if need be, with no owner but its pid. @started is 0 if it is not known. */
struct process *roster_get(struct roster *roster, __u32 pid, __u32 started, __u64 ms);

/* Forgets those that nothing needs. One that is still @alive keeps its devices and its peers. */
void roster_prune(struct roster *roster, bool (*alive)(__u32 pid), __u64 ms);

/* The flows must have let go first. */
void roster_free(struct roster *roster);

/* Points a flow's @pointer at @process, or at NULL. */
void process_refer(struct process **pointer, struct process *process);

/* Whether it has @device open, or had until a moment ago. */
bool process_holds(const struct process *process, const char *device, __u64 ms);

#endif
