/* SPDX-License-Identifier: GPL-2.0-only */
/* The events of a trace, and the making of one story out of the probes' and the module's. */
#ifndef PLANESTAT_MODEL_TRACE_H
#define PLANESTAT_MODEL_TRACE_H

#include "lib/log.h"
#include "model/verbs.h"

#define NO_QP_TYPE 0xfe

enum trace_kind {
	TRACE_QP_CREATE,
	TRACE_QP_STATE,
	TRACE_QP_DESTROY,
	TRACE_REGISTER,
	TRACE_DEREGISTER,
	TRACE_FAILURE,
	TRACE_ASYNC,
	TRACE_LOST,
};

struct trace_event {
	enum trace_kind kind;
	__u64 time_ns; /* monotonic */
	__u64 latency_ns; /* or PS_UNKNOWN */
	struct owner owner;
	char device[PS_DEVICE_NAME];
	struct ps_request asked; /* with what was known of its object; @type may be NO_QP_TYPE */
	__u8 from; /* the state before, or PS_NO_STATE */
	int error;
	__u64 memlock_bytes, pinned_bytes; /* as in struct verbs_failure */
	__u64 lost;

	bool by_module;
	__u32 thread, fd;
};

typedef VEC(struct trace_event) trace_events;

/* What a trace can see just now. */
struct trace_coverage {
	bool module, verbs;
	unsigned int nr_gaps;
	struct error gaps[2];
};

/* Each leaves the owner to its caller, and the first the device too. */
struct trace_event trace_from_call(const struct ps_call *call);
struct trace_event trace_from_module(const struct ps_qp_event *record);

/* Each member that is set must match. */
struct trace_filter {
	__u32 job, pid;
	const char *device;
};

bool trace_matches(const struct trace_filter *filter, const struct trace_event *event);

#define STORY_MARKS 1024

/* All zeroes is empty. */
struct story {
	struct story_object *objects;
	struct story_mark {
		__u64 time_ns;
		__u32 thread;
		__u8 verb;
	} marks[STORY_MARKS]; /* the module's latest events */
	__u64 nr_marks;
};

/*
 * Takes each event in order of time, and fills in what earlier ones told of its object. Returns
 * false for one that says nothing new, such as a call that the module has already reported.
 */
bool story_follow(struct story *story, struct trace_event *event);
void story_free(struct story *story);

#endif
