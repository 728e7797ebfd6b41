// SPDX-License-Identifier: GPL-2.0-only
/* A process's network settings: from its environment, then the user's nccl.conf, then the system's. */
#include <limits.h>
#include "lib/text.h"
#include "sources/inspect.h"

#define CONF_BYTES (64 << 10)
#define BOM "\xef\xbb\xbf"

char *inspect_path(const struct inspection *in, const char *path, size_t length)
{
	bool absolute = length && *path == '/';
	char *whole;

	if (asprintf(&whole, "%s%s%.*s", absolute ? "" : in->cwd, absolute ? "" : "/", (int)length,
		     path) < 0)
		whole = NULL;
	return must(whole);
}

static const char *value_of(const char *entry, const char *name)
{
	size_t length = strlen(name);

	return !strncmp(entry, name, length) && entry[length] == '=' ? entry + length + 1 : NULL;
}

static char *path_under(const struct inspection *in, const char *directory, const char *name)
{
	char path[PATH_MAX + 1] = "";

	append(path, "%s/%s", directory, name);
	return inspect_path(in, path, strlen(path));
}

/* Besides the settings, a few variables say where files are. They are used, and not kept. */
void inspect_variable(struct inspection *in, const char *entry)
{
	const char *value;

	for (int setting = 0; setting < SETTINGS; setting++) {
		value = value_of(entry, setting_name(setting));
		if (value && !habitat_set(in->h, setting, value, ORIGIN_ENVIRONMENT))
			habitat_forget(in->h, PART_SETTINGS);
	}

	value = value_of(entry, "NCCL_CONF_FILE");
	if (value && *value) {
		free(in->conf);
		in->conf = inspect_path(in, value, strlen(value));
	}
	value = value_of(entry, "HOME");
	if (value && !in->conf)
		in->conf = path_under(in, value, ".nccl.conf");

	value = value_of(entry, "LD_LIBRARY_PATH");
	if (value)
		inspect_library_path(in, value);
	/* A Conda environment's libraries find each other by their run path. */
	value = value_of(entry, "CONDA_PREFIX");
	if (value) {
		CLEANUP(freep) char *directory = path_under(in, value, "lib");

		inspect_library_path(in, directory);
	}
	in->names_providers |= value_of(entry, "RDMAV_DRIVERS") || value_of(entry, "IBV_DRIVERS");
}

/* Finds the setting that @name was meant to be, and what keeps NCCL from seeing it so. */
static int meant_setting(const char *name, enum flaw *flaw)
{
	size_t length;

	if (!strncmp(name, BOM, strlen(BOM))) {
		name += strlen(BOM);
		*flaw = FLAW_BOM;
	}
	if (!strncmp(name + strspn(name, " \t"), "export ", strlen("export "))) {
		name += strspn(name, " \t") + strlen("export ");
		*flaw = FLAW_EXPORT;
	}
	if (strpbrk(name, " \t"))
		*flaw = *flaw ?: FLAW_SPACES;
	name += strspn(name, " \t");
	length = strcspn(name, " \t");

	for (int setting = 0; setting < SETTINGS; setting++) {
		const char *known = setting_name(setting);

		/* Other libraries have started by the time that NCCL reads its files. */
		if (strncmp(known, "NCCL_", strlen("NCCL_")) || strlen(known) != length ||
		    strncasecmp(name, known, length))
			continue;
		if (strncmp(name, known, length))
			*flaw = *flaw ?: FLAW_CASE;
		return setting;
	}
	return -1;
}

/* NCCL takes NAME=VALUE to the letter: it knows no quotes, and trims nothing. */
static bool read_line(struct habitat *h, char *line, enum origin origin, unsigned int number)
{
	const char *name = strsep(&line, "=");
	enum flaw flaw = FLAW_NONE;
	int setting = line ? meant_setting(name, &flaw) : -1;
	bool taken = !flaw;
	size_t length;

	if (setting < 0 || h->settings[setting].origin)
		return true;
	length = strlen(line);
	if (length && line[length - 1] == '\r') {
		line[length - 1] = '\0';
		flaw = flaw ?: FLAW_CRLF;
	}
	if (taken && strpbrk(line, "\"'"))
		flaw = FLAW_QUOTES;
	else if (taken && strpbrk(line, " \t"))
		flaw = FLAW_SPACES;
	if (flaw && !h->settings[setting].flaw) {
		h->settings[setting].flaw = flaw;
		h->settings[setting].flaw_origin = origin;
		h->settings[setting].flaw_line = number;
	}
	return !taken || habitat_set(h, setting, line, origin);
}

/* Returns whether the file's settings, if any, are all known. */
static bool read_conf(struct inspection *in, const char *path, enum origin origin)
{
	CLEANUP(contents_free) struct contents file;
	int err = confined_read(&in->files, &file, CONF_BYTES, "%s", path);
	unsigned int number = 0;
	bool whole = true;

	for (char *rest = file.text; rest;)
		whole &= read_line(in->h, strsep(&rest, "\n"), origin, ++number);
	/* NCCL too passes over a file that it may not read. */
	if (err == -ENOTSUP)
		return !strcmp(path, "/dev/null");
	return whole && (!err || is_absence(err) || err == -EACCES);
}

void inspect_conf(struct inspection *in)
{
	bool whole = habitat_knows(in->h, PART_SETTINGS);

	if (whole && in->conf) {
		copy_name(in->h->user_file, in->conf);
		text_printable(in->h->user_file);
		whole = read_conf(in, in->conf, ORIGIN_USER_FILE);
	}
	/* What comes first has to be known, since it overrides the rest. */
	if (whole && read_conf(in, habitat_file(in->h, ORIGIN_SYSTEM_FILE), ORIGIN_SYSTEM_FILE))
		habitat_learn(in->h, PART_CONF);
}
