// SPDX-License-Identifier: GPL-2.0-only
#include "lib/text.h"
#include "views/events.h"

void show_event(struct output *out, const struct history_event *event)
{
	time_t when = event->time_ms / 1000;

	output_row(out);
	output_text(out, "time", NULL, text_utc(when).s);
	output_text(out, NULL, "TIME", text_local_time(when, "%F %T").s);
	output_number(out, "time_unix_ms", NULL, event->time_ms);
	output_text(out, "kind", "KIND", event->kind);
	output_text(out, "netdev", NULL, or_null(event->subject.netdev));
	output_text(out, "device", NULL, or_null(event->subject.device));
	output_number(out, "port", NULL, or_unknown(event->subject.port));
	output_number(out, "duration_ms", NULL, event->duration_ms);
	output_text(out, "text", "EVENT", event->text);
}

static void show_reason(struct output *out, const char *what, const char *reason)
{
	if (!reason)
		return;
	output_row(out);
	output_text(out, "reason", NULL, reason);
	output_line(out, "%s: %s", what, reason);
}

void show_history_limits(struct output *out, bool agent_running, const char *not_recorded,
			 const char *not_read)
{
	output_object(out, "agent");
	output_flag(out, "running", agent_running);
	output_object_end(out);
	if (!agent_running)
		output_line(out, "No agent is running, so nothing is being recorded.");

	output_list(out, "blind");
	show_reason(out, "The latest events are missing", not_recorded);
	show_reason(out, "The rest cannot be read", not_read);
	output_list_end(out);
}
