// SPDX-License-Identifier: GPL-2.0-only
/* The command line: one table of commands and one of options drive both parsing and help. */
#include <getopt.h>
#include <grp.h>
#include <locale.h>
#include <stddef.h>
#include "commands/commands.h"
#include "lib/text.h"
#include "sources/files.h"

enum {
	OPT_JSON,
	OPT_MAP,
	OPT_ROOT,
	OPT_DISABLE,
	OPT_GROUP,
	OPT_CLEANUP,
	OPT_SINCE,
	OPT_INTERVAL,
	OPT_IP_INTERVAL,
	OPT_DURATION,
	OPT_OUTPUT,
	OPT_JOB,
	OPT_PID,
	OPT_DEVICE,
	OPT_ENV,
	OPT_PROBE,
	OPT_VERBOSE,
	OPT_SNAPSHOT,
	OPT_REDACT,
	OPT_FORMAT,
	OPT_BENCH,
	OPT_LISTEN,
	OPT_STYLE,
	OPT_HELP,
	OPT_VERSION,
	OPTIONS
};

#define TAKES(option) (1ULL << OPT_##option)
#define READER (TAKES(JSON) | TAKES(MAP) | TAKES(ROOT))

/* How an option is stored, and where in struct options. */
enum storage { SPECIALLY, AS_FLAG, AS_TEXT, AS_ID };
#define STORED(how, member) AS_##how, offsetof(struct options, member)

static const struct {
	const char *name, *argument, *help;
	enum storage storage;
	size_t offset;
} option_table[OPTIONS] = {
	[OPT_JSON] = { "json", NULL, "write JSON, for scripts", STORED(FLAG, json) },
	[OPT_MAP] = { "map", "FILE", "the plane map (default " MAP_DEFAULT_PATH ", or inferred)",
		      STORED(TEXT, collector.map_path) },
	[OPT_ROOT] = { "root", "DIR", "read DIR/sys and DIR/proc, and nothing of the live system" },
	[OPT_DISABLE] = { "disable", "LIST",
			  "agent: leave out any of module, packets, owners, verbs" },
	[OPT_GROUP] = { "group", "NAME",
			"agent: let this group see every user's flows and processes" },
	[OPT_CLEANUP] = { "cleanup", NULL, "agent: remove the hooks that a crash left, and exit",
			  STORED(FLAG, cleanup) },
	[OPT_SINCE] = { "since", "TIME", "events, jobs, report: only the last 90s, 15m, 2h or 7d",
			STORED(TEXT, since) },
	[OPT_INTERVAL] = { "interval", "TIME",
			   "top: between frames; record: between hardware samples",
			   STORED(TEXT, interval) },
	[OPT_IP_INTERVAL] = { "ip-interval", "TIME", "record: the width of a bucket of IP traffic",
			      STORED(TEXT, ip_interval) },
	[OPT_DURATION] = { "duration", "TIME", "record, trace: for how long",
			   STORED(TEXT, duration) },
	[OPT_OUTPUT] = { "output", "FILE",
			 "write the trace, snapshot, report, metrics or results here (also -o)",
			 STORED(TEXT, output) },
	[OPT_JOB] = { "job", "ID", "findings, jobs, flows, qps, trace: only this Slurm job",
		      STORED(ID, job) },
	[OPT_PID] = { "pid", "PID", "trace: only this process", STORED(ID, pid) },
	[OPT_DEVICE] = { "device", "NAME", "trace: only this RDMA device", STORED(TEXT, device) },
	[OPT_ENV] = { "env", NULL, "preflight: print the right settings for this node",
		      STORED(FLAG, env) },
	[OPT_PROBE] = { "probe", NULL, "audit: also try the endpoints that the map lists",
			STORED(FLAG, probe) },
	[OPT_VERBOSE] = { "verbose", NULL, "audit: also list the checks that passed",
			  STORED(FLAG, verbose) },
	[OPT_SNAPSHOT] = { "snapshot", "FILE", "read a saved node, and nothing of this one",
			   STORED(TEXT, snapshot) },
	[OPT_REDACT] = { "redact", NULL, "report: replace addresses, GUIDs and names",
			 STORED(FLAG, redact) },
	[OPT_FORMAT] = { "format", "NAME", "report: markdown or html", STORED(TEXT, format) },
	[OPT_BENCH] = { "bench", "FILE",
			"report: include results that bench saved; repeat for more" },
	[OPT_LISTEN] = { "listen", "ADDR:PORT", "agent: serve /metrics there",
			 STORED(TEXT, listen) },
	[OPT_STYLE] = { "style", "NAME", "check: exit as nagios, slurm, nhc or npd expects",
			STORED(TEXT, style) },
	[OPT_HELP] = { "help", NULL, "show this text" },
	[OPT_VERSION] = { "version", NULL, "show the version" },
};

/* The first is the default. */
static const struct command {
	const char *name;
	int (*run)(const struct options *options);
	__u64 takes;
	const char *help;
	bool takes_words;
	const struct own_options *own; /* or NULL */
} commands[] = {
	{ "status", command_status, READER | TAKES(SNAPSHOT),
	  "traffic and misroutes per plane and port (the default)" },
	{ "findings", command_findings, READER | TAKES(SNAPSHOT) | TAKES(JOB),
	  "what is wrong now, with cause and fix" },
	{ "check", command_check, TAKES(JSON) | TAKES(STYLE),
	  "one line and an exit code, for a health check" },
	{ "metrics", command_metrics, TAKES(MAP) | TAKES(ROOT) | TAKES(SNAPSHOT) | TAKES(OUTPUT),
	  "Prometheus's metrics, once" },
	{ "top", command_top, READER | TAKES(INTERVAL),
	  "rates, pause, the busiest processes and the findings, live" },
	{ "events", command_events, TAKES(JSON) | TAKES(SINCE), "what happened earlier" },
	{ "record", command_record,
	  TAKES(JSON) | TAKES(MAP) | TAKES(INTERVAL) | TAKES(IP_INTERVAL) | TAKES(DURATION) |
		  TAKES(OUTPUT),
	  "a millisecond timeline of the ports or planes named after it", true },
	{ "ports", command_ports, READER | TAKES(SNAPSHOT),
	  "pause by priority, congestion and errors, per port" },
	{ "flows", command_flows, READER | TAKES(JOB),
	  "IP flows of the last minute, with their owners" },
	{ "qps", command_qps, READER | TAKES(JOB),
	  "RDMA queue pairs, with their owners and peers" },
	{ "jobs", command_jobs, TAKES(JSON) | TAKES(JOB) | TAKES(SINCE),
	  "each Slurm job's bytes by plane, also after it has ended" },
	{ "trace", command_trace,
	  TAKES(JSON) | TAKES(JOB) | TAKES(PID) | TAKES(DEVICE) | TAKES(DURATION),
	  "RDMA control-path events, as they happen" },
	{ "preflight", command_preflight, READER | TAKES(ENV),
	  "what a job started here would choose; peers may follow", true },
	{ "audit", command_audit, READER | TAKES(SNAPSHOT) | TAKES(PROBE) | TAKES(VERBOSE),
	  "compare the node with the plane map" },
	{ "snapshot", command_snapshot, READER | TAKES(OUTPUT) | TAKES(PROBE),
	  "save the node as JSON" },
	{ "diff", command_diff, TAKES(JSON), "the odd nodes among the snapshots named after it",
	  true },
	{ "report", command_handover,
	  READER | TAKES(SNAPSHOT) | TAKES(SINCE) | TAKES(REDACT) | TAKES(FORMAT) | TAKES(BENCH) |
		  TAKES(OUTPUT) | TAKES(PROBE),
	  "the handover record, as Markdown or HTML" },
	{ "bench", command_bench, TAKES(JSON) | TAKES(MAP) | TAKES(OUTPUT),
	  "prove each rail to a peer; planestat bench --help has its options", true,
	  &bench_options },
	{ "doctor", command_doctor, READER, "what can be seen on this node, and why not the rest" },
	{ "map init", command_map_init, TAKES(JSON) | TAKES(ROOT),
	  "draft a plane map from this node" },
	{ "map check", command_map_check, READER,
	  "validate the plane map, and show each port's planes" },
	{ "map load", command_map_load, TAKES(JSON) | TAKES(MAP),
	  "give the map to the module, with no agent" },
	{ "agent", command_agent,
	  TAKES(MAP) | TAKES(DISABLE) | TAKES(GROUP) | TAKES(CLEANUP) | TAKES(LISTEN),
	  "watch the node, in the foreground; SIGHUP reloads the map" },
};

static void print_option(int width, char letter, const char *name, const char *argument,
			 const char *help)
{
	struct word usage = { "" };

	if (letter)
		append(usage.s, "-%c, ", letter);
	append(usage.s, "--%s %s", name, argument ?: "");
	printf("  %-*s%s\n", width, usage.s, help);
}

static void print_help(void)
{
	puts("Usage: planestat [COMMAND] [OPTION...]\n"
	     "Counts traffic per network plane, and names what is misrouted.\n\nCommands:");
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		printf("  %-20s%s\n", commands[i].name, commands[i].help);
	puts("\nOptions:");
	for (size_t i = 0; i < OPTIONS; i++)
		print_option(20, 0, option_table[i].name, option_table[i].argument,
			     option_table[i].help);
	puts("\nExit codes: 0 fine, 1 warning, 2 fault, 3 could not tell or bad usage.");
}

static void print_own_help(const struct command *command)
{
	const struct own_options *own = command->own;

	puts(own->usage);
	for (const struct own_option *row = own->rows; row < own->rows + own->n; row++) {
		if (row->heading)
			printf("\n%s:\n", row->heading);
		print_option(28, row->letter, row->name, row->argument, row->help);
	}
	puts(own->ending);
}

static int unknown(struct error *error, const char *what, const struct suggestion *similar)
{
	if (similar->best)
		return fail(error, -EINVAL, "unknown %s \"%s\"; did you mean \"%s\"?", what,
			    similar->typed, similar->best);
	return fail(error, -EINVAL, "unknown %s \"%s\"; see planestat --help", what,
		    similar->typed);
}

static int parse_layers(char *list, unsigned int *disabled, struct error *error)
{
	for (const char *name; (name = strsep(&list, ","));) {
		struct suggestion similar = { .typed = name };
		int layer = 0;

		for (; layer < LAYERS && strcasecmp(name, layer_name(layer)); layer++)
			suggestion_offer(&similar, layer_name(layer));
		if (layer == LAYERS)
			return unknown(error, "layer", &similar);
		*disabled |= 1U << layer;
	}
	return 0;
}

static int parse_group(const char *name, gid_t *gid, struct error *error)
{
	const struct group *group = getgrnam(name);
	__u64 number;

	if (!group && (text_parse_number(name, &number) || number >= NO_GROUP))
		return fail(error, -ENOENT, "there is no group \"%s\"", name);
	*gid = group ? group->gr_gid : number;
	return 0;
}

static int add_bench(const char *path, const char **paths, struct error *error)
{
	for (int i = 0; i < MOST_BENCHES; i++) {
		if (!paths[i]) {
			paths[i] = path;
			return 0;
		}
	}
	return fail(error, -E2BIG, "--bench may be given %d times", MOST_BENCHES);
}

static int store_option(int option, const char *argument, struct options *options,
			struct error *error)
{
	void *member = (char *)options + option_table[option].offset;
	__u64 id;

	switch (option_table[option].storage) {
	case AS_FLAG:
		*(bool *)member = true;
		return 0;
	case AS_TEXT:
		*(const char **)member = argument;
		return 0;
	case AS_ID:
		if (text_parse_number(argument, &id) || !id || id != (__u32)id)
			return fail(error, -EINVAL, "--%s takes a number above zero, not \"%s\"",
				    option_table[option].name, argument);
		*(__u32 *)member = id;
		return 0;
	default:
		return 0;
	}
}

static int apply_option(int option, char *argument, struct options *options, struct error *error)
{
	switch (option) {
	case OPT_ROOT:
		files_set_root(argument);
		return files_exist("/sys") ?
			       0 :
			       fail(error, -ENOENT, "there is no %s/sys to read", argument);
	case OPT_DISABLE:
		return parse_layers(argument, &options->collector.disabled, error);
	case OPT_BENCH:
		return add_bench(argument, options->benches, error);
	case OPT_GROUP:
		return parse_group(argument, &options->group, error);
	default:
		return store_option(option, argument, options, error);
	}
}

/* getopt_long() gives a letter as itself, so rows are numbered from past them. */
#define FIRST_ROW 256
#define FIRST_OWN_ROW (FIRST_ROW + OPTIONS)

struct grammar {
	struct option longs[OPTIONS + MOST_OWN_OPTIONS + 1];
	/* With its leading +, getopt_long() stops at the first word. */
	char letters[2 * MOST_OWN_OPTIONS + sizeof("+:ho:")];
	int rows[FIRST_ROW]; /* of each letter */
};

/* A command with options of its own has only those of the rest that it takes. */
static void make_grammar(struct grammar *g, const struct command *owner)
{
	__u64 takes = owner ? owner->takes | TAKES(HELP) | TAKES(VERSION) : ~0ULL;
	struct option *next = g->longs;

	*g = (struct grammar){
		.letters = "+:ho:",
		.rows = { ['h'] = FIRST_ROW + OPT_HELP, ['o'] = FIRST_ROW + OPT_OUTPUT }
	};
	for (int i = 0; i < OPTIONS; i++)
		if (takes & 1ULL << i)
			*next++ = (struct option){ option_table[i].name, !!option_table[i].argument,
						   NULL, FIRST_ROW + i };
	for (int i = 0; owner && i < owner->own->n; i++) {
		const struct own_option *row = &owner->own->rows[i];

		*next++ = (struct option){ row->name, !!row->argument, NULL, FIRST_OWN_ROW + i };
		if (!row->letter)
			continue;
		append(g->letters, "%c%s", row->letter, row->argument ? ":" : "");
		g->rows[(int)row->letter] = FIRST_OWN_ROW + i;
	}
	optind = 0;
}

/* The command with options of its own that is the first word, if the line is read as it would be. */
static const struct command *find_owner(int argc, char **argv)
{
	struct grammar g;

	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		if (!commands[i].own)
			continue;
		make_grammar(&g, &commands[i]);
		for (int option = 0; option != -1;) {
			option = getopt_long(argc, argv, g.letters, g.longs, NULL);
			if (option == '?')
				return NULL;
		}
		if (optind < argc && !strcmp(argv[optind], commands[i].name))
			return &commands[i];
	}
	return NULL;
}

static int unknown_option(const struct grammar *g, const char *typed, struct error *error)
{
	char letter[] = { '-', optopt, '\0' };
	struct suggestion similar = { .typed = typed + strspn(typed, "-") };

	if (optopt > 0 && optopt < FIRST_ROW)
		return unknown(error, "option", &(struct suggestion){ .typed = letter });
	for (const struct option *known = g->longs; known->name; known++)
		suggestion_offer(&similar, known->name);
	return unknown(error, "option", &similar);
}

/* @given gets a bit for each row of the option table that was there. */
static int parse_options(int argc, char **argv, const struct command *owner,
			 struct options *options, __u64 *given, struct error *error)
{
	struct grammar g;
	int option;

	make_grammar(&g, owner);
	while ((option = getopt_long(argc, argv, g.letters + 1, g.longs, NULL)) != -1) {
		if (option == ':')
			return fail(error, -EINVAL, "%s needs a value", argv[optind - 1]);
		if (option == '?')
			return unknown_option(&g, argv[optind - 1], error);
		option = option < FIRST_ROW ? g.rows[option] : option;
		if (option >= FIRST_OWN_ROW) {
			options->own[option - FIRST_OWN_ROW] = optarg ?: "";
			continue;
		}
		if (apply_option(option - FIRST_ROW, optarg, options, error))
			return -EINVAL;
		*given |= 1ULL << (option - FIRST_ROW);
	}
	return 0;
}

static const struct command *find_command(char **words, int n, struct error *error)
{
	char name[TEXT_MAX / 8] = "";
	struct suggestion similar = { .typed = name };

	for (int i = 0; i < n; i++)
		append_item(name, " ", words[i]);
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		if (!n || !strcmp(commands[i].takes_words ? words[0] : name, commands[i].name))
			return &commands[i];
		suggestion_offer(&similar, commands[i].name);
	}
	unknown(error, "command", &similar);
	return NULL;
}

int main(int argc, char **argv)
{
	struct options options = { .group = NO_GROUP };
	const struct command *command = find_owner(argc, argv);
	struct error error;
	__u64 given = 0;

	/* Names are taken as UTF-8, whatever the caller's locale. */
	setlocale(LC_CTYPE, "C.UTF-8");

	if (parse_options(argc, argv, command, &options, &given, &error))
		return log_failure(&error);
	if (given & TAKES(HELP)) {
		if (command)
			print_own_help(command);
		else
			print_help();
		return EXIT_FINE;
	}
	if (given & TAKES(VERSION)) {
		puts("planestat " PLANESTAT_VERSION);
		return EXIT_FINE;
	}

	/* "map check FILE" is the natural way to say it. */
	if (argc - optind == 3 && !strcmp(argv[optind], "map") && !options.collector.map_path)
		options.collector.map_path = argv[--argc];
	command = find_command(argv + optind, argc - optind, &error);
	if (!command)
		return log_failure(&error);
	if (given & ~command->takes) {
		log_line("%s does not take --%s", command->name,
			 option_table[__builtin_ctzll(given & ~command->takes)].name);
		return EXIT_UNKNOWN;
	}
	options.words = argv + optind + 1;
	options.nr_words = command->takes_words ? argc - optind - 1 : 0;
	return command->run(&options);
}
