// SPDX-License-Identifier: GPL-2.0-only
#include <fcntl.h>
#include <sys/stat.h>
#include "agent/history_writer.h"
#include "agent/wire.h"
#include "model/event_queue.h"
#include "lib/thread.h"
#include "sources/files.h"
#include "sources/history_jobs.h"

/* Not beside the history, whose disk may be the trouble. */
#define FAILURE_FILE RUN_DIRECTORY "/history.failure"

#define RETRY_MS 3000
#define DAMAGED_RETRY_MS 60000 /* each try checks the whole file */
#define STOP_SECONDS 5
#define MAX_POSTED 1024

/* A disk that damages every file would otherwise fill up with them. */
#define SET_ASIDE_SPACING_MS (3600 * 1000ULL)

/* Static, since a thread that is stuck on the disk outlives history_writer_stop(). */
static struct writer {
	pthread_t thread;
	bool started;
	gid_t group;
	pthread_mutex_t lock; /* guards the next, and is never held across I/O */
	struct job_news posted;

	/* The rest is the thread's. */
	struct sqlite3 *db;
	VEC(struct history_event) gaps; /* its own, which go ahead of what is queued */
	struct job_news jobs; /* taken from those posted, and not yet written */
	bool opened_before;
	__u64 failing_ms, set_aside_ms; /* since when, and when last; or 0 */
	struct error failure;
} writer = { .lock = PTHREAD_MUTEX_INITIALIZER };

static void publish_failure(const char *text)
{
	CLEANUP(closep)
	int fd = open(FAILURE_FILE, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOFOLLOW, 0644);

	log_line("not recording the history: %s", text);
	if (fd >= 0 && !fchmod(fd, 0644))
		dprintf(fd, "%s\n", text);
}

bool history_writer_is_failing(struct error *why)
{
	return !files_read(why->text, sizeof(why->text), FAILURE_FILE);
}

static struct history_event *add_gap(struct writer *w)
{
	struct history_event *gap = vec_push(&w->gaps);

	*gap = event_now("gap", NULL);
	return gap;
}

static int open_history(struct writer *w, __s64 oldest_ms, struct error *error)
{
	int err = history_open_to_write(&w->db, w->group, error);

	if (err)
		return err;
	if (!w->opened_before && history_ends_abruptly(w->db)) {
		struct history_event *gap = add_gap(w);

		gap->time_ms = oldest_ms;
		append(gap->text, "the last agent recorded no stop: it was killed, the node went "
				  "down, or it could not write");
	}
	w->opened_before = true;
	return 0;
}

static int write_taken_jobs(struct writer *w, struct error *error)
{
	int err = w->jobs.shares.n || w->jobs.findings.n ?
			  history_keep_jobs(w->db, &w->jobs, error) :
			  0;

	if (!err)
		job_news_free(&w->jobs);
	return err;
}

/* What could not be written before goes ahead of what has been posted since. */
static int write_jobs(struct writer *w, struct error *error)
{
	int err = write_taken_jobs(w, error);

	if (err)
		return err;
	pthread_mutex_lock(&w->lock);
	w->jobs = w->posted;
	w->posted = (struct job_news){ 0 };
	pthread_mutex_unlock(&w->lock);
	return write_taken_jobs(w, error);
}

static int append_events(struct writer *w, const struct history_event *events, size_t count,
			 struct error *error)
{
	int err = 0;

	if (w->db && history_has_moved(w->db)) {
		struct history_event *gap = add_gap(w);

		history_close(&w->db);
		append(gap->text, "the history file was moved or deleted");
	}
	if (!w->db)
		err = open_history(w, count ? events->time_ms : event_clock_ms(), error);
	if (!err && w->gaps.n)
		err = history_append(w->db, w->gaps.at, w->gaps.n, error);
	if (err)
		return err;
	vec_free(&w->gaps);
	return write_jobs(w, error) ?: history_append(w->db, events, count, error);
}

static int set_aside(struct writer *w, struct error *error)
{
	struct history_event *gap;
	struct word path;

	history_close(&w->db);
	if (w->set_aside_ms && now_ms() - w->set_aside_ms < SET_ASIDE_SPACING_MS)
		return HISTORY_DAMAGED;
	if (history_set_aside(&path, error))
		return -EIO;
	w->set_aside_ms = now_ms();
	gap = add_gap(w);
	append(gap->text, "%s; it was set aside as %s", error->text, path.s);
	log_line("%s", gap->text);
	return 0;
}

static void note_failure(struct writer *w, const struct error *error)
{
	if (!w->failing_ms)
		w->failing_ms = now_ms();
	if (strcmp(error->text, w->failure.text))
		publish_failure(error->text);
	w->failure = *error;
}

static void note_recovery(struct writer *w)
{
	struct history_event gap = event_now("gap", NULL);

	gap.duration_ms = now_ms() - w->failing_ms;
	append(gap.text, "the history could not be written for %s: %s",
	       event_duration_text(gap.duration_ms).s, w->failure.text);
	/* With only just enough room, it waits for the next write. */
	if (history_append(w->db, &gap, 1, NULL))
		return;
	unlink(FAILURE_FILE);
	log_line("recording the history again");
	w->failing_ms = 0;
	w->failure.text[0] = '\0';
}

static void *run(void *context)
{
	struct history_event events[HISTORY_BATCH];
	struct writer *w = context;
	struct error error;
	ssize_t count;

	while ((count = event_queue_peek(events, ARRAY_SIZE(events))) >= 0) {
		int err = append_events(w, events, count, &error);

		if (err == HISTORY_DAMAGED && !set_aside(w, &error))
			continue;
		if (err) {
			note_failure(w, &error);
			event_queue_nudge();
			if (!event_queue_pause(err == HISTORY_DAMAGED ? DAMAGED_RETRY_MS :
									RETRY_MS))
				break;
			continue;
		}
		event_queue_drop(count);
		if (w->failing_ms)
			note_recovery(w);
	}
	history_close(&w->db);
	vec_free(&w->gaps);
	job_news_free(&w->jobs);
	return NULL;
}

void history_writer_start(gid_t group)
{
	unlink(FAILURE_FILE);
	event_postf(EVENTS_AGENT, "agent-start", NULL,
		    "agent started: planestat " PLANESTAT_VERSION ", pid %d", getpid());
	writer.group = group;
	writer.started = !thread_start(&writer.thread, run, &writer);
	if (!writer.started)
		publish_failure("no thread could be started to write it");
}

void history_writer_keep(struct jobs *jobs, bool all)
{
	bool any;

	/* While the disk is behind, the changes wait in @jobs. */
	pthread_mutex_lock(&writer.lock);
	if (writer.posted.shares.n + writer.posted.findings.n < MAX_POSTED)
		jobs_take_news(jobs, &writer.posted, all, now_ms());
	any = writer.posted.shares.n || writer.posted.findings.n;
	pthread_mutex_unlock(&writer.lock);
	if (any)
		event_queue_nudge();
}

void history_writer_stop(void)
{
	struct history_event last = event_now("agent-stop", NULL);

	append(last.text, "agent stopped");
	event_queue_close(&last);
	if (writer.started && !thread_join(writer.thread, STOP_SECONDS))
		log_line("the disk is not answering, so the last events may be lost");
}
