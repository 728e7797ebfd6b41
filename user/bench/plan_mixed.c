// SPDX-License-Identifier: GPL-2.0-only
/* The compute and storage planes, alone and then together, while management's round trips are timed. */
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include "bench/channel.h"
#include "bench/plans.h"
#include "bench/tally.h"

#define PHASE_MS 3000
#define IDLE_MS 500
#define POLL_MS 250
#define COMMAND_POLL_MS 20
#define COMMAND_GRACE_MS 2000
#define PING_BYTES 64

#define COMPUTE (1U << PS_ROLE_COMPUTE)
#define STORAGE (1U << PS_ROLE_STORAGE)

struct phase {
	const char *title;
	unsigned int roles; /* those that it loads */
	enum bench_load load; /* as management sees it */
};

/* One run of the operator's command, in a process group of its own. */
struct chore {
	pid_t pid; /* or 0 */
	int status;
	__u64 started_ms, ended_ms;
	struct tally *before;
};

static int chore_start(struct session *s, struct chore *chore)
{
	char *argv[] = { "sh", "-c", (char *)s->settings->command, NULL };
	posix_spawn_file_actions_t files;
	posix_spawnattr_t attributes;
	int err;

	posix_spawnattr_init(&attributes);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
	posix_spawn_file_actions_init(&files);
	posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
	/* Standard output is the results'. */
	posix_spawn_file_actions_adddup2(&files, STDERR_FILENO, STDOUT_FILENO);
	chore->before = tally_take(s->site, NULL, 0);
	chore->started_ms = now_ms();
	err = posix_spawn(&chore->pid, "/bin/sh", &files, &attributes, argv, environ);
	posix_spawn_file_actions_destroy(&files);
	posix_spawnattr_destroy(&attributes);
	return err ? session_fail(s, -err, "cannot run /bin/sh: %s", strerror(err)) : 0;
}

static bool chore_has_ended(struct chore *chore)
{
	if (chore->pid && waitpid(chore->pid, &chore->status, WNOHANG)) {
		chore->ended_ms = now_ms();
		chore->pid = 0;
	}
	return chore->ended_ms;
}

static void chore_stop(struct chore *chore)
{
	__u64 deadline_ms = now_ms() + COMMAND_GRACE_MS;
	pid_t group = chore->pid;

	if (group)
		kill(-group, SIGTERM);
	while (chore->pid && !chore_has_ended(chore) && now_ms() < deadline_ms)
		usleep(COMMAND_POLL_MS * 1000);
	if (chore->pid)
		kill(-group, SIGKILL);
	free(chore->before);
}

static bool shares_port(const struct site *site, const struct site_port *port, unsigned int roles)
{
	vec_for_each(other, &site->ports)
		if (other->plane != port->plane && (roles & 1U << other->offer.role) &&
		    other->row >= 0 && site_port_has_row(site, port, other->row))
			return true;
	return false;
}

/* Its bytes are the storage ports' own counts, which say nothing if a rail's are among them. */
static void keep_chore(struct session *s, const struct chore *chore, const struct phase *phase)
{
	CLEANUP(freep) struct tally *after = tally_take(s->site, NULL, 0);
	struct bench_result *r = vec_push(&s->bench->results);

	*r = unknown_result();
	r->op = OP_COMMAND;
	r->role = PS_ROLE_STORAGE;
	r->load = phase->roles == STORAGE ? LOAD_PLANE : LOAD_MIXED;
	r->bytes = 0;
	copy_name(r->near.host, s->site->node.host);
	vec_for_each(port, &s->site->ports) {
		struct ps_bytes ip = tally_bytes(s->site, chore->before, after, port, false);
		struct ps_bytes rdma = tally_bytes(s->site, chore->before, after, port, true);

		if (port->offer.role != PS_ROLE_STORAGE)
			continue;
		copy_name(r->plane, port->offer.plane);
		ps_add(&r->bytes, shares_port(s->site, port, phase->roles & COMPUTE) ?
					  PS_UNKNOWN :
					  MAX(MAX(or_else(ip.tx, 0), or_else(ip.rx, 0)),
					      MAX(or_else(rdma.tx, 0), or_else(rdma.rx, 0))));
	}
	r->seconds = chore->ended_ms ? (chore->ended_ms - chore->started_ms) / 1e3 : NAN;
	if (r->bytes != PS_UNKNOWN)
		r->gbps = 8e-6 * r->bytes /
			  MAX((chore->ended_ms ?: after->ms) - chore->started_ms, 1);
	if (!chore->status)
		return;
	r->trouble = (struct trouble){ TROUBLE_SET_UP, .cause = "The storage command failed.",
				       .fix = "Try it by itself first." };
	append(r->trouble.evidence, "it ended with status %d",
	       WIFEXITED(chore->status) ? WEXITSTATUS(chore->status) :
					  128 + WTERMSIG(chore->status));
}

static void set_trials(const struct session *s, path_list *paths, const struct phase *phase)
{
	vec_for_each(path, paths) {
		if (path->result.role == PS_ROLE_INBAND)
			path->trial = (struct trial){ TRIAL_PING_PONG,	PING_BYTES,
						      MOST_ROUND_TRIPS, MOST_TRIAL_MS,
						      .paced = true,	.leads = true };
		else if (phase->roles & 1U << path->result.role)
			path->trial = plan_endless_stream(s, path);
		else
			path->trial = (struct trial){ 0 };
	}
}

static int run_phase(struct session *s, path_list *paths, const struct phase *phase)
{
	const struct bench_settings *settings = s->settings;
	bool commands = settings->command && (phase->roles & STORAGE);
	__u64 ms = phase->roles ? or_else(settings->ms, commands ? MOST_TRIAL_MS : PHASE_MS) :
				  IDLE_MS,
	      end_ms;
	struct chore chore = { 0 };

	copy_name(s->doing, phase->title);
	set_trials(s, paths, phase);
	if (plan_check(s) || session_begin(s, paths, true) || session_poll(s, paths, 0, false) < 0)
		return s->err;
	if (commands)
		chore_start(s, &chore);
	for (end_ms = now_ms() + ms;
	     !s->err && !interrupted && now_ms() < end_ms && !chore_has_ended(&chore);)
		if (session_poll(s, paths,
				 MIN(commands ? COMMAND_POLL_MS : POLL_MS, ms_until(end_ms)),
				 false) > 0)
			usleep(COMMAND_POLL_MS * 1000);
	if (commands && !s->err)
		keep_chore(s, &chore, phase);
	chore_stop(&chore);
	if (session_finish(s, paths, true, true))
		return s->err;

	vec_for_each(path, paths) {
		if (!path->trial.size || path->reported)
			continue;
		path->reported = path->result.trouble.kind;
		path->result.bidirectional = path->trial.follows;
		plan_keep(s, path,
			  path->trial.paced || phase->load == LOAD_MIXED ? phase->load :
									   LOAD_PLANE);
	}
	return plan_check(s);
}

/* Management is timed on the first in-band port that both nodes have an address on. */
static void add_management(struct session *s, path_list *paths)
{
	vec_for_each(near, &s->sides[NEAR].hello.offers) {
		const struct offer *far = plan_partner(s, near);

		if (near->role == PS_ROLE_INBAND && far &&
		    ((near->ipv4 && far->ipv4) || (near->ipv6 && far->ipv6))) {
			session_add_path(s, paths, near, far, OP_TCP, PING_BYTES)->result.qps = 1;
			return;
		}
	}
}

static void add_planes(struct session *s)
{
	vec_for_each(port, &s->site->ports) {
		struct bench_plane *plane =
			s->bench->planes.n ? &s->bench->planes.at[s->bench->planes.n - 1] : NULL;
		enum ps_role role = port->offer.role;

		if (role != PS_ROLE_COMPUTE && role != PS_ROLE_STORAGE && role != PS_ROLE_INBAND)
			continue;
		if (!plane || plane->role != role)
			plane = bench_add_plane(s->bench, port->offer.plane, role);
		else if (strcmp(plane->name, port->offer.plane))
			copy_name(plane->name, ps_role_name(role));
		plane->shares_port |=
			shares_port(s->site, port, (COMPUTE | STORAGE) & ~(1U << role));
	}
}

int plan_mixed(struct session *s)
{
	static const struct phase phases[] = {
		{ "1/4 nothing but management", 0, LOAD_IDLE },
		{ "2/4 compute alone", COMPUTE, LOAD_COMPUTE },
		{ "3/4 storage alone", STORAGE, LOAD_STORAGE },
		{ "4/4 compute and storage", COMPUTE | STORAGE, LOAD_MIXED },
	};
	CLEANUP(paths_free) path_list paths = { 0 };

	add_planes(s);
	if (plan_add_paths(s, &paths, s->settings->command ? COMPUTE : COMPUTE | STORAGE))
		return s->err;
	add_management(s, &paths);
	progress_show("connecting");
	session_open(s, &paths);
	for (size_t i = 0; i < ARRAY_SIZE(phases) && !s->err; i++)
		run_phase(s, &paths, &phases[i]);
	return s->err;
}
