/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Events on their way to the history. Any thread may post, and none waits for the disk: what
 * exceeds a rate or the queue is counted, and becomes a "gap" event. There is one queue in the
 * process, so that a thread which hangs in a driver can outlive whoever started it.
 */
#ifndef PLANESTAT_MODEL_EVENT_QUEUE_H
#define PLANESTAT_MODEL_EVENT_QUEUE_H

#include "model/event.h"

/* Each has a rate of its own, so that a storm of routes cannot hide a link's failure. */
enum event_class {
	EVENTS_AGENT,
	EVENTS_PORT,
	EVENTS_ADDRESS,
	EVENTS_ROUTE,
	EVENTS_RULE,
	EVENTS_FINDING,
	EVENT_CLASSES
};

void event_post(enum event_class class, const struct history_event *event);

#define event_postf(class, kind, subject, ...)                          \
	do {                                                            \
		struct history_event event_ = event_now(kind, subject); \
                                                                        \
		append(event_.text, __VA_ARGS__);                       \
		event_post(class, &event_);                             \
	} while (0)

/* Queues @last, whatever the limits, and nothing after it. */
void event_queue_close(const struct history_event *last);

/*
 * For the one consumer: waits for events, and copies up to @room of the oldest. They stay queued
 * until they are dropped. Returns -1 once the queue is closed and empty.
 */
ssize_t event_queue_peek(struct history_event *events, size_t room);
void event_queue_drop(size_t count);

/* Has the consumer return from its wait, with no events if there are none. */
void event_queue_nudge(void);

/* Sleeps, unless the queue is closed. Returns whether it was open to begin with. */
bool event_queue_pause(unsigned int ms);

#endif
