/* SPDX-License-Identifier: GPL-2.0-only */
/* The files that planestat writes and later reads: each is one JSON object, with a format and a version. */
#ifndef PLANESTAT_SOURCES_JSONFILE_H
#define PLANESTAT_SOURCES_JSONFILE_H

#include <json-c/json.h>
#include "lib/log.h"

struct json_format {
	const char *name, *noun;
	int version;
	/* json-c spends a kilobyte on each object, even on "{}". */
	size_t most_bytes, most_values, most_objects;
};

/* A @path of "-" is standard input. The caller frees *@json even on failure. */
int jsonfile_read(const struct json_format *format, const char *path, struct json_object **json,
		  struct error *error);

/* Fails for a text that is too large to be read back. */
int jsonfile_check_size(const struct json_format *format, const char *text, size_t length,
			struct error *error);

static inline void json_putp(struct json_object **json)
{
	json_object_put(*json);
}

#endif
