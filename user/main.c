// SPDX-License-Identifier: GPL-2.0-only
/* Parses the command line, by the catalog, and runs the command. */
#include <getopt.h>
#include <grp.h>
#include <locale.h>
#include "commands/catalog.h"
#include "lib/text.h"
#include "sources/files.h"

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

	for (size_t i = 0; commands[i].name; i++) {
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
	for (size_t i = 0; commands[i].name; i++) {
		if (!n || !strcmp(commands[i].words ? words[0] : name, commands[i].name))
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
		print_help(optind < argc ? find_command(argv + optind, argc - optind, NULL) : NULL);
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
	options.nr_words = command->words ? argc - optind - 1 : 0;
	return command->run(&options);
}
