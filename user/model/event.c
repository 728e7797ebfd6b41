// SPDX-License-Identifier: GPL-2.0-only
#include <time.h>
#include "model/event.h"

__s64 event_clock_ms(void)
{
	return (__s64)(clock_ns(CLOCK_REALTIME) / 1000000);
}

struct history_event event_now(const char *kind, const struct event_subject *subject)
{
	struct history_event event = { .time_ms = event_clock_ms(), .duration_ms = PS_UNKNOWN };

	copy_name(event.kind, kind);
	if (subject)
		event.subject = *subject;
	return event;
}

struct word event_subject_name(const struct event_subject *subject)
{
	struct word word = { "" };

	if (subject->device[0])
		append(word.s, "%s:%u", subject->device, subject->port);
	else
		copy_name(word.s, subject->netdev);
	return word;
}

struct word event_duration_text(__u64 ms)
{
	__u64 seconds = (ms + 500) / 1000;
	struct word word = { "" };

	if (ms < 1000)
		append(word.s, "%llu ms", ms);
	else if (seconds < 120)
		append(word.s, "%llu s", seconds);
	else if (seconds < 7200)
		append(word.s, "%llu min", seconds / 60);
	else
		append(word.s, "%llu h", seconds / 3600);
	return word;
}
