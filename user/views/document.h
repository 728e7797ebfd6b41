/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A document that is written once, and comes out as Markdown, HTML or JSON. As in output.h, a
 * field has a key and a title, and either may be NULL. Every text passes one place, where it is
 * redacted and made harmless. A NULL text is unknown, and an empty one does not apply.
 */
#ifndef PLANESTAT_VIEWS_DOCUMENT_H
#define PLANESTAT_VIEWS_DOCUMENT_H

#include <planestat/tables.h>
#include "lib/redact.h"
#include "lib/text.h"
#include "views/output.h"

enum tone { TONE_PLAIN, TONE_CODE, TONE_GOOD, TONE_DOUBT, TONE_BAD, TONE_FAINT };

enum layout_kind {
	LAYOUT_TABLE,
	LAYOUT_CARDS, /* a field on each line; the first heads its row */
	LAYOUT_RECORD, /* one row, with a field on each line; an object in JSON */
};

struct cell {
	const char *title;
	char *text; /* the items of a list have newlines between them */
	enum tone tone;
};

struct grid {
	enum layout_kind layout;
	VEC(struct cell) cells; /* row by row */
	size_t rows, columns;
};

/* A plane, and under it each port with the far end of its cable. */
struct diagram_row {
	char *name, *note, *peer; /* the last only of a port, and it may be empty */
	enum ps_role role;
	bool is_plane, down;
};

typedef VEC(struct diagram_row) diagram;

/* Each writes to standard output, and escapes what it is given. */
struct document_format {
	void (*begin)(const char *title);
	void (*heading)(const char *text);
	void (*paragraph)(const char *text);
	void (*table)(const struct grid *grid);
	void (*fields)(const struct grid *grid, size_t row); /* of a card or a record */
	void (*diagram)(const diagram *rows);
	void (*end)(void);
};

extern const struct document_format markdown_format, html_format;

struct document {
	const struct document_format *format; /* NULL for JSON */
	struct redactor *redactor; /* or NULL */
	struct output out;
	struct grid grid;
	diagram diagram;
};

void document_begin(struct document *doc, const char *title);
void document_end(struct document *doc);

/* For people only. */
void document_heading(struct document *doc, const char *text);
void document_line(struct document *doc, const char *format, ...) PRINTF(2, 3);
void document_draw(struct document *doc, const struct diagram_row *row);
void document_draw_end(struct document *doc);

/* Every row has the same fields. A column that applies to none is left out. */
void document_grid(struct document *doc, const char *key, enum layout_kind layout);
void document_row(struct document *doc);
void document_grid_end(struct document *doc, const char *if_empty);

void document_text(struct document *doc, const char *key, const char *title, const char *text);
void document_code(struct document *doc, const char *key, const char *title, const char *text);
void document_version(struct document *doc, const char *key, const char *title, const char *text);
void document_number(struct document *doc, const char *key, const char *title, __u64 number);

/* One of the program's own words, which is never redacted. */
void document_word(struct document *doc, const char *key, const char *title, const char *word,
		   enum tone tone);

typedef VEC(char *) text_list;

/* Adds to @list unless it is already there. */
void text_list_add(text_list *list, const char *format, ...) PRINTF(2, 3);

/* Empties @list; a NULL one is unknown. */
void document_list(struct document *doc, const char *key, const char *title, text_list *list,
		   enum tone tone);

/* For the formats. */
const struct cell *grid_cell(const struct grid *grid, size_t row, size_t column);
bool grid_shows(const struct grid *grid, size_t column);

#endif
