// SPDX-License-Identifier: GPL-2.0-only
/* planestat bench: as the listener, as the driver, or as one of srun's tasks. */
#include <libgen.h>
#include "agent/client.h"
#include "bench/cluster.h"
#include "bench/libraries.h"
#include "bench/plans.h"
#include "commands/bench.h"
#include "lib/addr.h"
#include "lib/outfile.h"
#include "rules/bench.h"
#include "sources/inspect.h"
#include "views/bench.h"

/* Both ends may have been started by one command. */
#define DIAL_MS 5000

/* A listener that has waited longer than this looks at its ports again. */
#define FRESH_MS 3000

static void findings_free(finding_list *findings)
{
	vec_free(findings);
}

static int show(const struct options *options, const struct bench *bench,
		const finding_list *findings, int code)
{
	CLEANUP(outfile_close) struct outfile file = { 0 };
	bool saves = options->output && strcmp(options->output, "-");
	struct output out = { .json = options->json || (options->output && !saves) };
	struct error error;

	view_bench(&out, bench, findings);
	code = output_finish(&out, code);
	if (!saves)
		return code;
	out = (struct output){ .json = true };
	if (outfile_open(&file, options->output, &error))
		return log_failure(&error);
	view_bench(&out, bench, findings);
	output_end(&out);
	return outfile_commit(&file, &error) ? log_failure(&error) : code;
}

/* So that a bad path does not cost a long run. */
static int check_output(const char *path, struct error *error)
{
	CLEANUP(freep) char *copy = must(strdup(path ?: "-"));

	if (strcmp(copy, "-") && access(copy, W_OK) &&
	    (errno != ENOENT || access(dirname(copy), W_OK)))
		return fail_errno(error, -errno, "cannot write %s", path);
	return 0;
}

static int check_ports(const struct site *site, struct error *error)
{
	const struct bench_settings *settings = site->settings;
	struct suggestion similar = { .typed = settings->plane ?: "" };
	bool found = settings->devices || (settings->listen && site->ports.n), rdma = false;

	vec_for_each(port, &site->ports) {
		bool wanted = settings->devices ?
				      port->offer.named :
				      offer_is_on(&port->offer, settings->plane ?: "compute");

		suggestion_offer(&similar, port->offer.plane);
		found |= wanted || (settings->mode == BENCH_FAILOVER && !settings->plane &&
				    port->offer.role == PS_ROLE_STORAGE);
		rdma |= wanted && !port->offer.tcp &&
			!(settings->tcp && settings->mode != BENCH_MIXED);
	}
	if (!found && settings->plane)
		return fail(error, -ENODEV, "no plane \"%s\" has a port here%s%s%s",
			    settings->plane, similar.best ? "; did you mean \"" : "",
			    similar.best ?: "", similar.best ? "\"?" : "");
	if (!found)
		return fail(
			error, -ENODEV, "%s has no rail: %s", site->node.host,
			site->node.inferred ?
				"no active RDMA port was found; name the compute plane's ports in a map, or use -d" :
				"its map names no port of a compute plane; use -d or --plane");
	if (!rdma)
		return 0;
	return library_load(LIBRARY_VERBS, error)			    ?:
		       settings->rdma_cm && library_load(LIBRARY_CM, error) ? -ENOENT :
	       settings->gpu ? library_load(LIBRARY_CUDA, error) :
			       0;
}

static int prepare(struct site *site, const struct bench_settings *settings, struct error *error)
{
	return site_survey(site, settings, error) ?:
		       check_ports(site, error)	  ?:
						    site_check_idle(site, error);
}

static int drive(const struct options *options, const struct site *site)
{
	static int (*const plans[])(struct session * s) = { [BENCH_RAILS] = plan_rails,
							    [BENCH_MIXED] = plan_mixed,
							    [BENCH_FAILOVER] = plan_failover };
	const struct bench_settings *settings = site->settings;
	CLEANUP(bench_free)
	struct bench bench = { settings->mode, time(NULL), .in_job = getenv("SLURM_JOB_ID") };
	CLEANUP(findings_free) finding_list findings = { 0 };
	char verdict[sizeof(struct error)] = "";
	struct session s;
	int code, fd = -1;

	if (settings->peer) {
		progress_show("connecting to %s", settings->peer);
		fd = channel_dial(settings->peer, or_else(settings->port, BENCH_PORT), DIAL_MS,
				  &s.error);
		progress_clear();
		if (fd == -ECONNREFUSED)
			append(s.error.text, "; run planestat bench --listen there first");
		if (fd < 0)
			return log_failure(&s.error);
	}
	if (session_start(&s, site, &bench, fd, 0) || plans[settings->mode](&s))
		copy_name(bench.cut_short, s.error.text);
	*vec_push(&bench.nodes) = site->node;
	if (settings->peer)
		*vec_push(&bench.nodes) = s.sides[FAR].hello.node;
	code = bench_judge(&bench, &findings);
	append(verdict, "%s %s", bench_verdict_title(bench.verdict), bench.summary);
	session_end(&s, verdict);
	if (!s.greeted)
		return log_failure(&s.error);
	return show(options, &bench, &findings, code);
}

static bool is_expected(const struct resolved *expected, const union ps_addr *caller)
{
	for (unsigned int i = 0; i < expected->n; i++)
		if (addr_equal(&expected->addrs[i], caller))
			return true;
	return !expected->name[0];
}

static int await_driver(const struct bench_settings *settings, struct error *error)
{
	CLEANUP(message_free) struct message hello = { 0 };
	CLEANUP(door_close) struct door door = { -1 };
	__u16 port = or_else(settings->port, BENCH_PORT);
	__u64 deadline_ms = now_ms() + settings->wait_ms;
	struct resolved expected = { 0 };
	int fd;

	copy_name(expected.name, settings->peer ?: "");
	if (settings->peer)
		resolve_name(&expected);
	if (settings->peer && !expected.n)
		return fail(error, -ENOENT, "cannot find the address of \"%s\"", settings->peer);
	if (door_open(&door, port, error))
		return -EIO;
	log_line("listening on port %u for one run, for up to %g s", port, settings->wait_ms / 1e3);
	while ((fd = door_accept(&door, MESSAGE_HELLO, &hello, deadline_ms)) >= 0) {
		union ps_addr caller = socket_peer(fd);

		if (is_expected(&expected, &caller))
			return fd;
		log_line("turned away %s, which is not %s", addr_text(&caller).s, settings->peer);
		channel_refuse(fd, "it is waiting for another node");
		close(fd);
	}
	return fail(error, fd, "%s", fd == -EINTR ? "interrupted" : "no peer came in time");
}

static int listen_once(const struct options *options, struct site *site)
{
	const struct bench_settings *settings = site->settings;
	struct output out = { .json = options->json };
	struct error outcome;
	CLEANUP(closep) int fd = await_driver(settings, &outcome);
	union ps_addr driver;

	if (fd < 0)
		return log_failure(&outcome);
	driver = socket_peer(fd);
	if (now_ms() - site->surveyed_ms > FRESH_MS) {
		site_free(site);
		if (prepare(site, settings, &outcome)) {
			channel_refuse(fd, outcome.text);
			return log_failure(&outcome);
		}
	}
	if (station_serve(site, fd, false, &outcome)) {
		log_line("the run with %s ended early: %s", addr_text(&driver).s, outcome.text);
		return EXIT_UNKNOWN;
	}
	output_line(&out, "%s", outcome.text);
	output_object(&out, "served");
	output_text(&out, "peer", NULL, addr_text(&driver).s);
	output_text(&out, "summary", NULL, outcome.text);
	output_object_end(&out);
	return output_finish(&out, EXIT_FINE);
}

static int join_cluster(const struct options *options, const struct step *step,
			struct bench_settings *settings)
{
	CLEANUP(bench_free) struct bench bench = { BENCH_CLUSTER, time(NULL), .in_job = true };
	CLEANUP(findings_free) finding_list findings = { 0 };
	CLEANUP(site_free) struct site site = { 0 };
	struct error unfit, error;
	int err;

	if (step->spare)
		return EXIT_FINE;
	settings->mode = BENCH_CLUSTER;
	bench.partial = settings->devices || !settings->bandwidth;
	err = prepare(&site, settings, &unfit) ?:
		      step->rank	       ? 0 :
						 check_output(options->output, &unfit);
	if (cluster_run(step, &site, err ? unfit.text : NULL, &bench, &error))
		return log_failure(&error);
	return step->rank ? EXIT_FINE :
			    show(options, &bench, &findings, bench_judge(&bench, &findings));
}

/* What the agent takes for a rail is what it will not take for a leak. */
static void follow_agent(struct bench_settings *settings, char *path)
{
	CLEANUP(model_freep) struct model *model = NULL;

	if (settings->collector.map_path || client_fetch(0, &model, NULL) ||
	    access(model->s.map_path, R_OK))
		return;
	copy_string(path, model->s.map_path, MAP_PATH);
	settings->collector.map_path = path;
}

int command_bench(const struct options *options)
{
	CLEANUP(site_free) struct site site = { 0 };
	struct bench_settings settings;
	char agents_map[MAP_PATH];
	struct error error;
	struct step step;

	if (bench_read_options(options, &settings, &error) ||
	    (libraries_are_static && library_load(LIBRARY_VERBS, &error)))
		return log_failure(&error);
	follow_agent(&settings, agents_map);
	interruptions_catch();

	if (!settings.peer && !settings.listen && !settings.loopback) {
		int err = step_read(&step, &error);

		if (err == -ESRCH || settings.mode != BENCH_RAILS)
			err = fail(
				&error, -EINVAL,
				"name a peer that runs planestat bench --listen; see planestat bench --help");
		return err ? log_failure(&error) : join_cluster(options, &step, &settings);
	}
	if (check_output(options->output, &error) || prepare(&site, &settings, &error))
		return log_failure(&error);
	return settings.listen ? listen_once(options, &site) : drive(options, &site);
}
