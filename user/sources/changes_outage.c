// SPDX-License-Identifier: GPL-2.0-only
#include <time.h>
#include "sources/changes_outage.h"

static void post_counted(struct outages *outages, struct history_event *event, unsigned int count)
{
	time_t now = event->time_ms / 1000;
	struct tm parts = { 0 };
	int day;

	localtime_r(&now, &parts);
	day = parts.tm_year * 366 + parts.tm_yday;
	outages->today = count + (day == outages->day ? outages->today : 0);
	outages->day = day;
	if (outages->today > count)
		append(event->text, " (%u times today)", outages->today);
	event_post(EVENTS_PORT, event);
}

void outage_begin(struct outages *outages, const struct event_subject *subject, const char *how)
{
	struct history_event event = event_now("link-down", subject);

	outages->down_ms = now_ms();
	append(event.text, "%s down%s", event_subject_name(subject).s, how);
	post_counted(outages, &event, 1);
}

void outage_end(struct outages *outages, const struct event_subject *subject)
{
	struct history_event event = event_now("link-up", subject);

	append(event.text, "%s up", event_subject_name(subject).s);
	if (outages->down_ms) {
		event.duration_ms = now_ms() - outages->down_ms;
		append(event.text, ", after being down for %s",
		       event_duration_text(event.duration_ms).s);
	}
	outages->down_ms = 0;
	event_post(EVENTS_PORT, &event);
}

void outages_missed(struct outages *outages, const struct event_subject *subject,
		    unsigned int count)
{
	struct history_event event = event_now("link-flap", subject);

	append(event.text, "%s went down and came back", event_subject_name(subject).s);
	if (count > 1)
		append(event.text, " %u times", count);
	append(event.text, " between two readings");
	post_counted(outages, &event, count);
}
