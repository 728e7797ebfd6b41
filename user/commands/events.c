// SPDX-License-Identifier: GPL-2.0-only
#include "agent/client.h"
#include "agent/history_writer.h"
#include "commands/commands.h"
#include "sources/history.h"
#include "views/events.h"

int parse_since(const char *text, __u64 *span_ms, struct error *error)
{
	if (text_parse_duration(text, span_ms))
		return fail(error, -EINVAL,
			    "--since takes a time such as 90s, 15m, 2h or 7d, not \"%s\"", text);
	*span_ms /= 1000;
	return 0;
}

int command_events(const struct options *options)
{
	CLEANUP(history_close) struct sqlite3 *db = NULL;
	struct history_event events[HISTORY_BATCH];
	struct output out = { .json = options->json };
	struct error error, why;
	bool failing = history_writer_is_failing(&why);
	__s64 since_ms = 0, cursor = 0;
	__u64 span_ms;
	int count;

	if (options->since) {
		if (parse_since(options->since, &span_ms, &error))
			return log_failure(&error);
		since_ms = event_clock_ms() - (__s64)span_ms;
	}
	if (history_open_to_read(&db, &error)) {
		if (failing && strcmp(why.text, error.text))
			log_line("the agent is not recording: %s", why.text);
		return log_failure(&error);
	}

	output_list(&out, "events");
	while ((count = history_read(db, since_ms, &cursor, events, &error)) > 0)
		for (int i = 0; i < count; i++)
			show_event(&out, &events[i]);
	output_list_end(&out);
	if (!cursor && !count)
		output_line(&out, "No events were recorded%s%s.",
			    options->since ? " in the last " : "", options->since ?: "");
	show_history_limits(&out, agent_is_running(), failing ? why.text : NULL,
			    count ? error.text : NULL);
	return output_finish(&out, failing || count ? EXIT_UNKNOWN : EXIT_FINE);
}
