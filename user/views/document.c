// SPDX-License-Identifier: GPL-2.0-only
#include <stdarg.h>
#include "views/document.h"

/* The caller frees the result, which is one line. */
static char *clean(const struct document *doc, const char *text,
		   char *(*replace)(struct redactor *redactor, const char *text))
{
	char *line = doc->redactor && replace ? replace(doc->redactor, text) : must(strdup(text));

	for (char *at = line; (at = strpbrk(at, "\t\r\n"));)
		*at = ' ';
	return text_printable(line);
}

void document_begin(struct document *doc, const char *title)
{
	CLEANUP(freep) char *line = clean(doc, title, redact);

	doc->out.json = !doc->format;
	if (doc->format)
		doc->format->begin(line);
}

void document_end(struct document *doc)
{
	if (doc->format)
		doc->format->end();
	else
		output_end(&doc->out);
}

void document_heading(struct document *doc, const char *text)
{
	if (doc->format)
		doc->format->heading(text);
}

void document_line(struct document *doc, const char *format, ...)
{
	CLEANUP(freep) char *line = NULL;
	char text[TEXT_MAX];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	line = clean(doc, text, redact);
	if (doc->format)
		doc->format->paragraph(line);
}

void document_draw(struct document *doc, const struct diagram_row *row)
{
	struct diagram_row *copy = vec_push(&doc->diagram);

	*copy = *row;
	copy->name = clean(doc, row->name, redact);
	copy->note = clean(doc, row->note, redact);
	copy->peer = clean(doc, row->peer ?: "", redact);
}

void document_draw_end(struct document *doc)
{
	if (doc->format && doc->diagram.n)
		doc->format->diagram(&doc->diagram);
	vec_for_each(row, &doc->diagram) {
		free(row->name);
		free(row->note);
		free(row->peer);
	}
	vec_free(&doc->diagram);
}

void document_grid(struct document *doc, const char *key, enum layout_kind layout)
{
	doc->grid = (struct grid){ .layout = layout, .rows = layout == LAYOUT_RECORD };
	if (doc->out.json)
		(layout == LAYOUT_RECORD ? output_object : output_list)(&doc->out, key);
}

void document_row(struct document *doc)
{
	doc->grid.rows++;
	if (doc->out.json)
		output_row(&doc->out);
}

void document_grid_end(struct document *doc, const char *if_empty)
{
	struct grid *grid = &doc->grid;

	if (doc->out.json) {
		(grid->layout == LAYOUT_RECORD ? output_object_end : output_list_end)(&doc->out);
	} else if (grid->rows) {
		grid->columns = grid->cells.n / grid->rows;
		if (grid->layout == LAYOUT_TABLE)
			doc->format->table(grid);
		else
			for (size_t row = 0; row < grid->rows; row++)
				doc->format->fields(grid, row);
	} else if (if_empty) {
		doc->format->paragraph(if_empty);
	}
	vec_for_each(cell, &grid->cells)
		free(cell->text);
	vec_free(&grid->cells);
}

/* Takes @text, which is clean. */
static void add_cell(struct document *doc, const char *title, char *text, enum tone tone)
{
	if (title)
		*vec_push(&doc->grid.cells) = (struct cell){ title, text ?: must(strdup("unknown")),
							     text ? tone : TONE_FAINT };
	else
		free(text);
}

static void add_field(struct document *doc, const char *key, const char *title, char *text,
		      enum tone tone)
{
	if (doc->out.json)
		output_text(&doc->out, key, NULL, or_null(text ?: ""));
	add_cell(doc, title, text, tone);
}

void document_text(struct document *doc, const char *key, const char *title, const char *text)
{
	add_field(doc, key, title, text ? clean(doc, text, redact) : NULL, TONE_PLAIN);
}

void document_code(struct document *doc, const char *key, const char *title, const char *text)
{
	add_field(doc, key, title, text ? clean(doc, text, redact) : NULL, TONE_CODE);
}

void document_version(struct document *doc, const char *key, const char *title, const char *text)
{
	add_field(doc, key, title, text ? clean(doc, text, redact_version) : NULL, TONE_CODE);
}

void document_word(struct document *doc, const char *key, const char *title, const char *word,
		   enum tone tone)
{
	add_field(doc, key, title, word ? clean(doc, word, NULL) : NULL, tone);
}

void document_number(struct document *doc, const char *key, const char *title, __u64 number)
{
	struct word word = { "" };

	append(word.s, "%llu", number);
	if (doc->out.json)
		output_number(&doc->out, key, NULL, number);
	add_cell(doc, title, number == PS_UNKNOWN ? NULL : must(strdup(word.s)), TONE_PLAIN);
}

void text_list_add(text_list *list, const char *format, ...)
{
	char text[TEXT_MAX];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	vec_for_each(known, list)
		if (!strcmp(*known, text))
			return;
	*vec_push(list) = must(strdup(text));
}

void document_list(struct document *doc, const char *key, const char *title, text_list *list,
		   enum tone tone)
{
	char *lines;
	size_t size;
	FILE *out;

	if (!list) {
		add_field(doc, key, title, NULL, tone);
		return;
	}
	out = must(open_memstream(&lines, &size));
	vec_for_each(item, list) {
		CLEANUP(freep) char *raw = *item;

		*item = clean(doc, raw, redact);
		fprintf(out, "%s%s", item > list->at ? "\n" : "", *item);
	}
	fclose(out);
	if (doc->out.json)
		output_texts(&doc->out, key, NULL, (const char *const *)list->at, list->n);
	add_cell(doc, title, must(lines), tone);
	vec_for_each(item, list)
		free(*item);
	vec_free(list);
}

const struct cell *grid_cell(const struct grid *grid, size_t row, size_t column)
{
	return &grid->cells.at[row * grid->columns + column];
}

bool grid_shows(const struct grid *grid, size_t column)
{
	for (size_t row = 0; row < grid->rows; row++)
		if (*grid_cell(grid, row, column)->text)
			return true;
	return false;
}
