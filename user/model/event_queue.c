// SPDX-License-Identifier: GPL-2.0-only
#include "model/event_queue.h"
#include "lib/thread.h"

#define QUEUE_EVENTS 1024

/* Long enough to count a whole burst, and seldom enough not to be a flood itself. */
#define GAP_DELAY_MS 2000
#define GAP_SPACING_MS 60000

static const struct {
	const char *name;
	unsigned int burst, spacing_ms;
} limits[EVENT_CLASSES] = {
	[EVENTS_AGENT] = { "agent", 100, 10000 }, /* starts, reloads and gaps */
	[EVENTS_PORT] = { "port", 500, 2000 },	      [EVENTS_ADDRESS] = { "address", 300, 10000 },
	[EVENTS_ROUTE] = { "route", 100, 30000 },     [EVENTS_RULE] = { "rule", 100, 30000 },
	[EVENTS_FINDING] = { "finding", 1000, 2000 },
};

struct allowance {
	__u64 paid_ms; /* when the whole burst is available again */
	__u64 too_fast, no_room; /* events left out since the last gap was queued */
	__u64 first_ms, last_ms; /* of those */
	__u64 due_ms; /* no gap is queued before this */
};

static struct {
	pthread_mutex_t lock; /* guards the rest, and is never held across I/O */
	pthread_cond_t changed;
	VEC(struct history_event) events;
	struct allowance allowances[EVENT_CLASSES];
	bool closed, nudged;
} queue = { .lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER };

static void leave_out(struct allowance *a, __u64 *count, __u64 now)
{
	if (!a->too_fast && !a->no_room) {
		a->first_ms = now;
		a->due_ms = MAX(a->due_ms, now + GAP_DELAY_MS);
		pthread_cond_signal(&queue.changed);
	}
	a->last_ms = now;
	++*count;
}

void event_post(enum event_class class, const struct history_event *event)
{
	struct allowance *a = &queue.allowances[class];
	__u64 now = now_ms(), spacing = limits[class].spacing_ms;

	pthread_mutex_lock(&queue.lock);
	if (queue.closed || queue.events.n >= QUEUE_EVENTS) {
		leave_out(a, &a->no_room, now);
	} else if (a->paid_ms + spacing > now + limits[class].burst * spacing) {
		leave_out(a, &a->too_fast, now);
	} else {
		a->paid_ms = MAX(a->paid_ms, now) + spacing;
		*vec_push(&queue.events) = *event;
		pthread_cond_signal(&queue.changed);
	}
	pthread_mutex_unlock(&queue.lock);
}

/* Queues the gaps that are due by @now. Returns when the next one is, or 0. */
static __u64 queue_gaps(__u64 now)
{
	__u64 next = 0;

	for (int class = 0; class < EVENT_CLASSES; class ++) {
		struct allowance *a = &queue.allowances[class];
		struct history_event gap;

		if (!a->too_fast && !a->no_room)
			continue;
		if (a->due_ms > now) {
			next = next ? MIN(next, a->due_ms) : a->due_ms;
			continue;
		}
		gap = event_now("gap", NULL);
		gap.duration_ms = a->last_ms - a->first_ms;
		append(gap.text, "%llu %s events in %s were not recorded: %s",
		       a->too_fast + a->no_room, limits[class].name,
		       event_duration_text(gap.duration_ms).s,
		       a->no_room ? "the disk did not keep up" : "they came too fast");
		*vec_push(&queue.events) = gap;
		*a = (struct allowance){ .paid_ms = a->paid_ms,
					 .due_ms = now_ms() + GAP_SPACING_MS };
	}
	return next;
}

void event_queue_close(const struct history_event *last)
{
	pthread_mutex_lock(&queue.lock);
	queue_gaps(~0ULL);
	*vec_push(&queue.events) = *last;
	queue.closed = true;
	pthread_cond_signal(&queue.changed);
	pthread_mutex_unlock(&queue.lock);
}

void event_queue_nudge(void)
{
	pthread_mutex_lock(&queue.lock);
	queue.nudged = true;
	pthread_cond_signal(&queue.changed);
	pthread_mutex_unlock(&queue.lock);
}

ssize_t event_queue_peek(struct history_event *events, size_t room)
{
	size_t count;
	bool over;

	pthread_mutex_lock(&queue.lock);
	while (!queue.closed && queue.events.n < QUEUE_EVENTS) {
		__u64 next = queue_gaps(now_ms());

		if (queue.events.n || queue.nudged)
			break;
		if (next)
			thread_wait(&queue.changed, &queue.lock, next);
		else
			pthread_cond_wait(&queue.changed, &queue.lock);
	}
	count = MIN(room, queue.events.n);
	if (count)
		memcpy(events, queue.events.at, count * sizeof(*events));
	queue.nudged = false;
	over = queue.closed && !count;
	pthread_mutex_unlock(&queue.lock);
	return over ? -1 : (ssize_t)count;
}

void event_queue_drop(size_t count)
{
	pthread_mutex_lock(&queue.lock);
	queue.events.n -= count;
	if (count)
		memmove(queue.events.at, queue.events.at + count,
			queue.events.n * sizeof(*queue.events.at));
	/* A burst should not stay resident. */
	if (!queue.events.n)
		vec_free(&queue.events);
	pthread_mutex_unlock(&queue.lock);
}

bool event_queue_pause(unsigned int ms)
{
	__u64 deadline = now_ms() + ms;
	bool open;

	pthread_mutex_lock(&queue.lock);
	open = !queue.closed;
	while (!queue.closed && thread_wait(&queue.changed, &queue.lock, deadline))
		;
	pthread_mutex_unlock(&queue.lock);
	return open;
}
