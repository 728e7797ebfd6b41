// SPDX-License-Identifier: GPL-2.0-only
#include <uthash.h>
#include "model/trace.h"

/* Nothing says when a process takes its objects with it, so past this the oldest go. */
#define MAX_OBJECTS 65536

/* How far back to look for the module's word on an event whose start is unknown. */
#define ECHO_NS 1000000000ULL

/*
 * A call names a queue pair or a registration only by its handle. The module gives a queue pair's
 * number, and its objects here are those that the device has stopped, which it cannot know.
 */
struct story_object {
	struct story_key {
		char device[PS_DEVICE_NAME];
		__u32 pid, fd, handle;
	} key;
	UT_hash_handle hh;
	struct owner owner;
	struct ps_request made; /* with its latest state and port */
};

static enum trace_kind kind_of(const struct ps_request *asked, int error)
{
	if (error)
		return TRACE_FAILURE;
	if (asked->memory)
		return TRACE_REGISTER;
	switch (asked->verb) {
	case PS_VERB_ASYNC:
		return TRACE_ASYNC;
	case PS_VERB_CREATE_QP:
	case PS_VERB_DEVX_CREATE:
		return TRACE_QP_CREATE;
	case PS_VERB_DEREG_MR:
		return TRACE_DEREGISTER;
	case PS_VERB_DESTROY_QP:
	case PS_VERB_DEVX_DESTROY:
		return TRACE_QP_DESTROY;
	default:
		return TRACE_QP_STATE;
	}
}

struct trace_event trace_from_call(const struct ps_call *call)
{
	struct trace_event event = {
		.kind = kind_of(&call->asked, (int)call->error),
		.time_ns = call->time_ns,
		.latency_ns = call->latency_ns ?: PS_UNKNOWN,
		.owner = NO_OWNER,
		.asked = call->asked,
		.from = PS_NO_STATE,
		.error = (int)call->error,
		.memlock_bytes = call->error ? call->memlock_bytes : PS_UNKNOWN,
		.pinned_bytes = call->error ? call->pinned_bytes : PS_UNKNOWN,
		.thread = call->owner.thread,
		.fd = call->fd,
	};

	if (call->asked.verb != PS_VERB_CREATE_QP)
		event.asked.type = NO_QP_TYPE;
	/* A creation that failed has written no answer. */
	if (call->error &&
	    (call->asked.verb == PS_VERB_CREATE_QP || call->asked.verb == PS_VERB_DEVX_CREATE))
		event.asked.qpn = 0;
	if (event.kind == TRACE_DEREGISTER)
		event.asked.bytes = PS_UNKNOWN;
	return event;
}

struct trace_event trace_from_module(const struct ps_qp_event *record)
{
	const struct ps_qp *qp = &record->qp;
	bool modify = record->kind == PS_TRACE_MODIFY;
	struct trace_event event = {
		.time_ns = record->time_ns,
		.latency_ns = record->latency_ns ?: PS_UNKNOWN,
		.owner = NO_OWNER,
		.asked = { .peer = qp->peer,
			   .qpn = qp->qpn,
			   .peer_qpn = qp->peer_qpn,
			   .lid = qp->lid,
			   .type = qp->qpn ? qp->type : NO_QP_TYPE,
			   .state = qp->state,
			   .port = qp->port,
			   .gid_index = record->gid_index,
			   .traffic_class = qp->traffic_class,
			   .async = record->async },
		.from = modify ? record->from : PS_NO_STATE,
		.error = (int)record->error,
		.memlock_bytes = PS_UNKNOWN,
		.pinned_bytes = PS_UNKNOWN,
		.by_module = true,
		.thread = record->thread,
	};

	if (modify)
		event.asked.verb = PS_VERB_MODIFY_QP;
	else
		event.asked.verb = record->kind == PS_TRACE_ASYNC ? PS_VERB_ASYNC :
								    PS_VERB_DESTROY_QP;
	if (modify && qp->state != PS_NO_STATE)
		event.asked.flags |= PS_ASKED_STATE;
	if (qp->flags & PS_QP_PATH)
		event.asked.flags |= PS_ASKED_PATH;
	if (qp->flags & (PS_QP_PEER_IP | PS_QP_PEER_GID))
		event.asked.flags |= PS_ASKED_GID;
	event.kind = kind_of(&event.asked, event.error);
	copy_name(event.device, qp->device);
	return event;
}

bool trace_matches(const struct trace_filter *filter, const struct trace_event *event)
{
	/* Whose they were is lost with them. */
	if (event->kind == TRACE_LOST)
		return true;
	return (!filter->job || event->owner.job == filter->job) &&
	       (!filter->pid || event->owner.pid == filter->pid) &&
	       (!filter->device || !strcmp(event->device, filter->device));
}

static void forget(struct story *story, struct story_object *object)
{
	HASH_DEL(story->objects, object);
	free(object);
}

void story_free(struct story *story)
{
	struct story_object *object = story->objects, *next;

	HASH_CLEAR(hh, story->objects);
	for (; object; object = next) {
		next = object->hh.next;
		free(object);
	}
}

static struct story_key key_of(const struct trace_event *event)
{
	struct story_key key = { .handle = event->asked.qpn };

	if (!event->by_module)
		key = (struct story_key){ "", event->owner.pid, event->fd, event->asked.handle };
	copy_name(key.device, event->device);
	return key;
}

static struct story_object *find(const struct story *story, const struct trace_event *event)
{
	struct story_key key = key_of(event);
	struct story_object *object;

	HASH_FIND(hh, story->objects, &key, sizeof(key), object);
	return object;
}

static void remember(struct story *story, const struct trace_event *event)
{
	struct story_object *object = find(story, event);

	if (object || HASH_COUNT(story->objects) == MAX_OBJECTS)
		forget(story, object ?: story->objects);
	object = must(calloc(1, sizeof(*object)));
	object->key = key_of(event);
	object->owner = event->owner;
	object->made = event->asked;
	HASH_ADD(hh, story->objects, key, sizeof(object->key), object);
}

static void recall_qp(struct trace_event *event, const struct story_object *qp)
{
	event->asked.qpn = qp->made.qpn;
	event->asked.type = qp->made.type;
	event->asked.port = event->asked.port ?: qp->made.port;
}

static void follow_modify(struct story_object *qp, struct trace_event *event)
{
	if (!qp || !qp->made.qpn)
		return;
	recall_qp(event, qp);
	event->from = qp->made.state;
	if (event->error)
		return;
	qp->made.state = event->asked.state;
	qp->made.port = event->asked.port;
}

/* Returns false for a DEVX object that was neither a queue pair nor memory, or is not known. */
static bool follow_destroy(struct story *story, struct story_object *object,
			   struct trace_event *event)
{
	if (!object)
		return event->asked.verb != PS_VERB_DEVX_DESTROY;
	if (object->made.memory) {
		event->kind = TRACE_DEREGISTER;
		event->asked.bytes = object->made.bytes;
		event->asked.memory = object->made.memory;
		event->asked.flags = object->made.flags;
	} else {
		recall_qp(event, object);
	}
	forget(story, object);
	return true;
}

static bool stops_qp(const struct trace_event *event)
{
	return event->kind == TRACE_ASYNC && event->asked.qpn &&
	       event->asked.async != PS_ASYNC_PATH_MIG_ERR;
}

/* The cookie is an address in the owner, so another process could have the same. */
static void follow_async(const struct story *story, struct trace_event *event)
{
	struct story_object *found = NULL;

	for (struct story_object *o = story->objects; o; o = o->hh.next) {
		if (!o->made.cookie || o->made.cookie != event->asked.cookie)
			continue;
		if (found)
			return;
		found = o;
	}
	if (!found)
		return;
	recall_qp(event, found);
	event->owner = found->owner;
	copy_name(event->device, found->key.device);
	if (stops_qp(event))
		found->made.state = PS_QPS_ERR;
}

/* The module speaks from inside the call, so its word comes first, and from the same thread. */
static bool is_echo(struct story *story, const struct trace_event *event)
{
	__u64 span = event->latency_ns == PS_UNKNOWN ? ECHO_NS : event->latency_ns;

	for (__u64 back = 1; back <= MIN(story->nr_marks, STORY_MARKS); back++) {
		struct story_mark *mark = &story->marks[(story->nr_marks - back) % STORY_MARKS];

		if (mark->time_ns + span < event->time_ns)
			break;
		if (mark->thread == event->thread && mark->verb == event->asked.verb) {
			mark->verb = PS_VERBS;
			return true;
		}
	}
	return false;
}

static bool follow_call(struct story *story, struct trace_event *event)
{
	switch (event->kind) {
	case TRACE_QP_CREATE:
	case TRACE_REGISTER:
		remember(story, event);
		return true;
	case TRACE_QP_STATE:
		follow_modify(find(story, event), event);
		return !is_echo(story, event);
	case TRACE_QP_DESTROY:
	case TRACE_DEREGISTER:
		return follow_destroy(story, find(story, event), event) && !is_echo(story, event);
	case TRACE_ASYNC:
		follow_async(story, event);
		return !is_echo(story, event);
	case TRACE_FAILURE:
		if (event->asked.verb != PS_VERB_MODIFY_QP)
			return true;
		follow_modify(find(story, event), event);
		return !is_echo(story, event);
	default:
		return true;
	}
}

static void follow_module(struct story *story, struct trace_event *event)
{
	struct story_object *stopped = find(story, event);

	story->marks[story->nr_marks++ % STORY_MARKS] =
		(struct story_mark){ event->time_ns, event->thread, event->asked.verb };
	if (stops_qp(event)) {
		remember(story, event);
	} else if (stopped && event->kind != TRACE_ASYNC) {
		event->from = PS_QPS_ERR;
		if (!event->error)
			forget(story, stopped);
	}
}

bool story_follow(struct story *story, struct trace_event *event)
{
	/* After a loss, any handle may have passed to another object. */
	if (event->kind == TRACE_LOST)
		story_free(story);
	else if (event->by_module)
		follow_module(story, event);
	else
		return follow_call(story, event);
	return true;
}
