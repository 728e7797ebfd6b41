/* SPDX-License-Identifier: GPL-2.0-only */
/* The commands, which join the sources or the agent to a view. Each returns an exit code. */
#ifndef PLANESTAT_COMMANDS_COMMANDS_H
#define PLANESTAT_COMMANDS_COMMANDS_H

#include "agent/server.h"

#define MOST_OWN_OPTIONS 40
#define MOST_BENCHES 32

struct own_option {
	char letter; /* or 0 */
	const char *name, *argument, *help;
	const char *heading; /* of the group that it begins, or NULL */
};

/* The options of a command that has many, and its own help. */
struct own_options {
	const char *usage, *ending;
	const struct own_option *rows;
	int n;
};

struct options {
	struct collector_options collector;
	gid_t group;
	bool json, cleanup, env, probe, redact, verbose;
	__u32 job, pid; /* or 0 */
	/* As typed, or NULL: each command reads its own. */
	const char *since, *interval, *ip_interval, *duration, *output, *device, *snapshot, *format;
	const char *listen, *style;
	const char *benches[MOST_BENCHES + 1]; /* up to a NULL */
	const char *own[MOST_OWN_OPTIONS]; /* by the command's own rows; a flag is "" */
	char **words; /* those after the command */
	int nr_words;
};

int parse_since(const char *text, __u64 *span_ms, struct error *error);

int command_status(const struct options *options);
int command_ports(const struct options *options);
int command_flows(const struct options *options);
int command_qps(const struct options *options);
int command_findings(const struct options *options);
int command_job_findings(const struct options *options);
int command_jobs(const struct options *options);
int command_check(const struct options *options);
int command_metrics(const struct options *options);
int command_top(const struct options *options);
int command_events(const struct options *options);
int command_record(const struct options *options);
int command_doctor(const struct options *options);
int command_trace(const struct options *options);
int command_preflight(const struct options *options);
int command_audit(const struct options *options);
int command_snapshot(const struct options *options);
int command_diff(const struct options *options);
int command_handover(const struct options *options);
int command_map_init(const struct options *options);
int command_map_check(const struct options *options);
int command_map_load(const struct options *options);
int command_bench(const struct options *options);
int command_agent(const struct options *options);

extern const struct own_options bench_options;

#endif
