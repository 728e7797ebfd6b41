// SPDX-License-Identifier: GPL-2.0-only
#include <malloc.h>
#include <signal.h>
#include <sys/file.h>
#include "agent/agent.h"
#include "agent/exporter.h"
#include "agent/history_writer.h"
#include "agent/journal.h"
#include "agent/supervisor.h"
#include "agent/wire.h"
#include "model/event_queue.h"
#include "sources/changes.h"
#include "sources/packets.h"
#include "sources/process.h"

/* A reader gets an update of its own, so this paces only the log, the history and debugfs. */
#define UPDATE_MS 1000

/* Any user can raise an alarm, so they must not be able to keep the agent busy. */
#define ALARM_SPACING_MS 100L

struct agent {
	struct event_base *base;
	struct collector *collector;
	struct changes *changes;
	struct journal journal;
	struct event *alarms[COLLECTOR_FDS], *rest;
};

/* Returns a descriptor that keeps other agents out for as long as it is open. */
static int take_lock(struct error *error)
{
	int fd = rundir_open_lock(RUN_DIRECTORY "/agent.lock");

	if (fd < 0 && (errno == EACCES || errno == ENOENT))
		return fail(error, -EACCES,
			    "cannot write to " RUN_DIRECTORY "; run the agent as root");
	if (fd < 0)
		return fail_errno(error, -errno, "cannot write to " RUN_DIRECTORY);
	if (flock(fd, LOCK_EX | LOCK_NB)) {
		close(fd);
		return fail(error, -EBUSY, "an agent is already running; stop it first");
	}
	return fd;
}

static void on_tick(evutil_socket_t fd, short what, void *context)
{
	struct agent *agent = context;
	const struct model *model = collector_update(agent->collector, 0);

	changes_update(agent->changes, model);
	journal_update(&agent->journal, model, collector_jobs(agent->collector));
	collector_publish(agent->collector);
	history_writer_keep(collector_jobs(agent->collector), false);
	supervisor_tell("WATCHDOG=1");
}

static void on_rested(evutil_socket_t fd, short what, void *context)
{
	struct agent *agent = context;

	for (int i = 0; i < COLLECTOR_FDS; i++)
		if (agent->alarms[i])
			event_add(agent->alarms[i], NULL);
}

static void on_alarm(evutil_socket_t fd, short what, void *context)
{
	struct timeval rest = { .tv_usec = ALARM_SPACING_MS * 1000 };
	struct agent *agent = context;

	collector_attend(agent->collector);
	evtimer_add(agent->rest, &rest);
}

static void watch_alarms(struct agent *agent)
{
	int fds[COLLECTOR_FDS];

	collector_fds(agent->collector, fds);
	for (int i = 0; i < COLLECTOR_FDS; i++)
		if (fds[i] >= 0)
			agent->alarms[i] =
				must(event_new(agent->base, fds[i], EV_READ, on_alarm, agent));
	agent->rest = must(evtimer_new(agent->base, on_rested, agent));
	on_rested(-1, 0, agent);
}

static void reload(struct agent *agent)
{
	struct history_event event = event_now("map", NULL);
	struct error error;

	if (collector_reload(agent->collector, &error))
		append(event.text, "keeping the old map: %s", error.text);
	else
		append(event.text, "reloaded the map");
	event_post(EVENTS_AGENT, &event);
	log_line("%s", event.text);
}

static void on_signal(evutil_socket_t number, short what, void *context)
{
	struct agent *agent = context;

	if (number == SIGHUP)
		reload(agent);
	else
		event_base_loopbreak(agent->base);
}

static void serve(struct agent *agent, gid_t group)
{
	struct timeval period = { .tv_sec = UPDATE_MS / 1000 };
	struct event *tick = must(event_new(agent->base, -1, EV_PERSIST, on_tick, agent));
	const struct model *model = collector_update(agent->collector, 0);

	history_writer_start(group);
	agent->changes = changes_start(model);
	log_line("watching %u ports in %u planes, by %s", model->s.tables.nr_ports,
		 model->s.tables.nr_planes - 1,
		 model->s.map_path[0] ? model->s.map_path :
					"an inferred map, as there is no " MAP_DEFAULT_PATH);
	journal_update(&agent->journal, model, collector_jobs(agent->collector));
	collector_publish(agent->collector);

	event_add(tick, &period);
	watch_alarms(agent);
	supervisor_tell("READY=1");
	event_base_dispatch(agent->base);
	supervisor_tell("STOPPING=1");
	for (int i = 0; i < COLLECTOR_FDS; i++)
		if (agent->alarms[i])
			event_free(agent->alarms[i]);
	event_free(agent->rest);
	event_free(tick);

	journal_update(&agent->journal, collector_update(agent->collector, 0),
		       collector_jobs(agent->collector));
	history_writer_keep(collector_jobs(agent->collector), true);
	changes_stop(agent->changes);
	history_writer_stop();
	vec_free(&agent->journal.entries);
}

int agent_run(const struct collector_options *options, gid_t group, const char *listen,
	      struct error *error)
{
	static const int numbers[] = { SIGHUP, SIGINT, SIGTERM };
	CLEANUP(closep) int lock = take_lock(error);
	struct event *signals[ARRAY_SIZE(numbers)];
	struct exporter *exporter;
	struct server *server = NULL;
	struct agent agent = { 0 };

	if (lock < 0)
		return lock;
	/* The samplers need no arenas of their own, and a large reply should not stay resident. */
	mallopt(M_ARENA_MAX, 1);
	mallopt(M_MMAP_THRESHOLD, 256 << 10);
	signal(SIGPIPE, SIG_IGN);
	process_see_all_cgroups();

	/* Before any hook is attached, so that no signal can leave one behind. */
	agent.base = must(event_base_new());
	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++) {
		signals[i] = must(evsignal_new(agent.base, numbers[i], on_signal, &agent));
		event_add(signals[i], NULL);
	}

	/* A port that cannot be had is found before any hook is attached. Nothing is served until the loop runs. */
	exporter = listen ? exporter_start(agent.base, listen, &agent.collector, error) : NULL;
	if (exporter || !listen)
		agent.collector = collector_new(options, error);
	if (agent.collector) {
		server = server_start(agent.base, agent.collector, group, error);
		if (server) {
			serve(&agent, group);
			server_stop(server);
		}
		collector_free(agent.collector);
	}
	exporter_stop(exporter);

	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		event_free(signals[i]);
	event_base_free(agent.base);
	return server ? 0 : -EIO;
}

int agent_cleanup(struct error *error)
{
	CLEANUP(netlink_close) struct netlink *route = netlink_open(NETLINK_ROUTE, 0);
	CLEANUP(closep) int lock = take_lock(error);

	if (lock < 0)
		return lock;
	if (!route)
		return fail(error, -EIO, "cannot open route netlink");
	unlink(AGENT_SOCKET);
	return packets_remove(route, error);
}
