// SPDX-License-Identifier: GPL-2.0-only
#include <dirent.h>
#include <sys/stat.h>
#include "commands/commands.h"
#include "sources/snapshot.h"
#include "views/diff.h"

struct input {
	const char *file; /* the fleet's string */
	struct stat stat;
	size_t order;
	bool repeated;
};

struct inputs {
	struct fleet fleet;
	VEC(struct input) files;
	unread_list unread;
};

static void inputs_free(struct inputs *in)
{
	fleet_free(&in->fleet);
	vec_free(&in->files);
	vec_free(&in->unread);
}

static void leave_out(struct inputs *in, const char *file, const char *reason)
{
	*vec_push(&in->unread) = (struct unread_file){ file, fleet_string(&in->fleet, reason) };
}

static int is_listed(const struct dirent *entry)
{
	const char *dot = strrchr(entry->d_name, '.');

	return entry->d_name[0] != '.' && dot && !strcasecmp(dot, ".json");
}

static void add_file(struct inputs *in, const char *file, bool named)
{
	struct input input = { file, .order = in->files.n };

	if (strcmp(file, "-") && stat(file, &input.stat))
		leave_out(in, file, strerror(errno));
	else if (!named && !S_ISREG(input.stat.st_mode)) /* a pipe could wait for ever */
		leave_out(in, file, "not a plain file");
	else
		*vec_push(&in->files) = input;
}

static void add_path(struct inputs *in, const char *path)
{
	struct dirent **entries;
	int n = scandir(path, &entries, is_listed, versionsort);

	if (n < 0) {
		add_file(in, fleet_string(&in->fleet, path), true);
		return;
	}
	if (!n)
		leave_out(in, fleet_string(&in->fleet, path), "it holds no .json files");
	for (int i = 0; i < n; i++) {
		add_file(in,
			 fleet_format(&in->fleet, "%s%s%s", path,
				      path[strlen(path) - 1] == '/' ? "" : "/", entries[i]->d_name),
			 false);
		free(entries[i]);
	}
	free(entries);
}

static int compare_inodes(const struct input *x, const struct input *y)
{
	return COMPARE(x->stat.st_dev, y->stat.st_dev) ?: COMPARE(x->stat.st_ino, y->stat.st_ino);
}

static int by_order(const void *a, const void *b)
{
	return COMPARE(((const struct input *)a)->order, ((const struct input *)b)->order);
}

static int by_inode(const void *a, const void *b)
{
	return compare_inodes(a, b) ?: by_order(a, b);
}

/* A file that is named twice must not agree with itself. */
static void drop_repeated(struct inputs *in)
{
	vec_sort(&in->files, by_inode);
	for (size_t i = 1; i < in->files.n; i++)
		in->files.at[i].repeated = !compare_inodes(&in->files.at[i - 1], &in->files.at[i]);
	vec_keep(input, &in->files, !input->repeated);
	vec_sort(&in->files, by_order);
}

/* By this release's rules, from the counters, and with no word of who was using the port. */
static void find_storms(struct model *model)
{
	finding_list findings = { 0 };

	rule_pause(model, &findings);
	rules_finish(model, &findings);
	model->saved_findings.n = 0;
	vec_for_each(finding, &findings)
		*vec_push(&model->saved_findings) = finding_record(finding);
	vec_free(&findings);
}

/* One at a time, so that memory grows only by what the fleet keeps. */
static void read_file(struct inputs *in, const char *file)
{
	CLEANUP(snapshot_free) struct snapshot snapshot = { 0 };
	struct error error;

	if (snapshot_read(&snapshot, file, NULL, &error)) {
		leave_out(in, file, error.text);
		return;
	}
	find_storms(snapshot_restore(&snapshot));
	fleet_add(&in->fleet, file, &snapshot.facts);
}

int command_diff(const struct options *options)
{
	CLEANUP(inputs_free) struct inputs in = { 0 };
	CLEANUP(comparison_free) struct comparison comparison = { 0 };
	struct output out = { .json = options->json };

	if (!options->nr_words) {
		log_line("name the snapshots to compare, or a directory of them");
		return EXIT_UNKNOWN;
	}
	for (int i = 0; i < options->nr_words; i++)
		add_path(&in, options->words[i]);
	drop_repeated(&in);
	vec_for_each(input, &in.files)
		read_file(&in, input->file);

	fleet_settle(&in.fleet);
	comparison_run(&comparison, &in.fleet);
	return output_finish(&out, view_diff(&out, &comparison, &in.unread));
}
