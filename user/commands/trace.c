// SPDX-License-Identifier: GPL-2.0-only
#include <poll.h>
#include <signal.h>
#include "commands/commands.h"
#include "sources/files.h"
#include "sources/process.h"
#include "sources/trace.h"
#include "views/trace.h"

#define DEVICES "/sys/class/infiniband"
#define LAST_WORDS_SECONDS 5

struct session {
	struct output out;
	struct trace *trace;
	struct trace_filter filter;
	struct trace_coverage coverage;
	trace_events events;
	__u64 shown, lost;
};

static volatile sig_atomic_t interrupted;

/* The alarm ends a program whose output nobody is reading. */
static void on_signal(int number)
{
	interrupted = 1;
	alarm(LAST_WORDS_SECONDS);
}

static void catch_signals(void)
{
	struct sigaction action = { .sa_handler = on_signal, .sa_flags = SA_RESTART };

	sigaction(SIGINT, &action, NULL);
	sigaction(SIGTERM, &action, NULL);
	signal(SIGPIPE, SIG_IGN);
}

/* A misspelt device would look like a quiet one. */
static int check_device(const char *name, struct error *error)
{
	CLEANUP(closedirp) DIR *dir = files_list(DEVICES);
	char names[sizeof(error->text) / 2] = "";
	const struct dirent *entry;

	while ((entry = files_next(dir))) {
		if (!strcmp(entry->d_name, name))
			return 0;
		append_item(names, ", ", entry->d_name);
	}
	return fail(error, -ENODEV, "there is no RDMA device \"%s\"; this node has %s", name,
		    or_null(names) ?: "none");
}

static int plan(struct trace_filter *filter, __u64 *length_us, const struct options *options,
		struct error *error)
{
	*filter = (struct trace_filter){ options->job, options->pid, options->device };
	if (options->duration && (text_parse_duration(options->duration, length_us) || !*length_us))
		return fail(error, -EINVAL, "--duration takes a time such as 30s or 2h, not \"%s\"",
			    options->duration);
	if (options->device && check_device(options->device, error))
		return -ENODEV;
	if (!options->pid)
		return 0;
	/* "rdma resource" gives a thread's id for a pid. */
	filter->pid = process_identify(options->pid).pid;
	if (!filter->pid) {
		log_line("there is no process %u now", options->pid);
		filter->pid = options->pid;
	}
	return 0;
}

static void show_news(struct session *s)
{
	__u64 offset = clock_ns(CLOCK_REALTIME) - clock_ns(CLOCK_MONOTONIC);
	struct trace_coverage coverage;

	trace_read(s->trace, &s->events);
	vec_for_each(event, &s->events) {
		if (!trace_matches(&s->filter, event))
			continue;
		show_trace_event(&s->out, event->time_ns + offset, event);
		s->shown += event->kind != TRACE_LOST;
		s->lost += event->lost;
	}
	coverage = trace_coverage(s->trace);
	if (coverage.module != s->coverage.module || coverage.verbs != s->coverage.verbs)
		show_trace_change(&s->out, clock_ns(CLOCK_REALTIME), &coverage);
	s->coverage = coverage;
}

/* Waits for @ms, and returns 0 or why the output can take no more. A quiet trace notices too. */
static int flush_and_wait(__u64 ms)
{
	struct pollfd output = { .fd = STDOUT_FILENO };

	if (fflush(stdout) || ferror(stdout))
		return errno ?: EIO;
	return poll(&output, 1, (int)ms) > 0 ? EPIPE : 0;
}

static int run(struct session *s, __u64 length_us)
{
	__u64 end_ms = length_us ? now_ms() + length_us / 1000 : PS_UNKNOWN;
	int cause = 0;

	s->coverage = trace_coverage(s->trace);
	show_trace_start(&s->out, clock_ns(CLOCK_REALTIME), &s->coverage);
	for (__u64 ms; !cause && !interrupted && (ms = now_ms()) < end_ms;) {
		cause = flush_and_wait(MIN(TRACE_PERIOD_MS, end_ms - ms));
		show_news(s);
	}
	/* What happened while the last lines were being written. */
	show_news(s);
	show_trace_end(&s->out, clock_ns(CLOCK_REALTIME), s->shown, s->lost);
	cause = cause ?: flush_and_wait(0);

	/* A reader such as head has had all that it wanted. */
	if (!cause || cause == EPIPE)
		return EXIT_FINE;
	log_line("cannot write the output: %s", strerror(cause));
	return EXIT_UNKNOWN;
}

int command_trace(const struct options *options)
{
	struct session s = { .out.json = options->json };
	__u64 length_us = 0;
	struct error error;
	int code;

	if (plan(&s.filter, &length_us, options, &error))
		return log_failure(&error);
	catch_signals();
	s.trace = trace_open(&error);
	if (!s.trace)
		return log_failure(&error);
	code = run(&s, length_us);
	/* Detaching takes seconds, and no signal would hurry it. */
	signal(SIGALRM, SIG_IGN);
	trace_close(&s.trace);
	vec_free(&s.events);
	return code;
}
