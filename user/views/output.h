/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Output for people or for scripts. A view names each field once, with its JSON
 * key and its column title; either may be NULL, to leave it out of that form. A
 * key with a dot is nested. Rows are written as they come, in JSON, and a NULL
 * string or PS_UNKNOWN is null there.
 */
#ifndef PLANESTAT_VIEWS_OUTPUT_H
#define PLANESTAT_VIEWS_OUTPUT_H

#include <planestat/traffic.h>
#include "lib/base.h"

struct output {
	bool json;
	unsigned int members, rows;
	struct json_object *row;
	struct table *table;
	size_t column;
};

/* A list is a member of the JSON document, or one table. An empty table is not shown. */
void output_list(struct output *out, const char *key);
void output_row(struct output *out);
void output_list_end(struct output *out);

/* A member that is one row, and not a list. It has no table. */
void output_object(struct output *out, const char *key);
void output_object_end(struct output *out);

/* One row as a JSON document of its own, on one line, for a stream that has no end to wait for. */
void output_record(struct output *out);
void output_record_end(struct output *out);

/* The members that name a stored format. */
void output_format(struct output *out, const char *format, int version);

/* A member that is already JSON, which may be NULL. A list has a line for each row. */
void output_member(struct output *out, const char *key, struct json_object *value);

void output_text(struct output *out, const char *key, const char *title, const char *text);
void output_number(struct output *out, const char *key, const char *title, __u64 number);
void output_bytes(struct output *out, const char *key, const char *title, __u64 bytes);
void output_percent(struct output *out, const char *key, const char *title,
		    float share); /* NAN is unknown */
void output_figure(struct output *out, const char *title, const char *figure); /* a cell only */
void output_flag(struct output *out, const char *key, bool flag);

/* An array in JSON, and a comma-separated cell in a table. */
void output_texts(struct output *out, const char *key, const char *title, const char *const *texts,
		  size_t n);
void output_numbers(struct output *out, const char *key, const __u32 *numbers, size_t n);

/* A line for people only. */
void output_line(struct output *out, const char *format, ...) PRINTF(2, 3);

/* Ends the document, for a caller that checks the stream itself. */
void output_end(struct output *out);

/* Ends the document. Returns @code, or EXIT_UNKNOWN if it could not be written. */
int output_finish(struct output *out, int code);

/* For a number that is absent when it is 0, or a string when it is empty. */
static inline __u64 or_unknown(__u64 number)
{
	return number ?: PS_UNKNOWN;
}

static inline const char *or_null(const char *text)
{
	return *text ? text : NULL;
}

#endif
