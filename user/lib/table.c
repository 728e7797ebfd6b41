// SPDX-License-Identifier: GPL-2.0-only
#include <wchar.h>
#include "lib/table.h"
#include "lib/text.h"

#define GAP 2

struct column {
	struct word title;
	size_t width;
	bool right;
};

struct cell {
	__u32 text; /* an offset into the table's */
	__u16 column, width;
};

struct table {
	VEC(struct column) columns;
	VEC(struct cell) cells;
	VEC(char) text;
};

struct table *table_new(void)
{
	return must(calloc(1, sizeof(struct table)));
}

void table_free(struct table *table)
{
	vec_free(&table->columns);
	vec_free(&table->cells);
	vec_free(&table->text);
	free(table);
}

/* Of printable text, on a terminal. */
static size_t width_of(const char *text)
{
	size_t width = 0;

	while (*text) {
		size_t length = 1;
		wchar_t wide;

		if (*text & 0x80) {
			length = mbrtowc(&wide, text, strnlen(text, MB_CUR_MAX), &(mbstate_t){ 0 });
			width += wcwidth(wide);
		} else {
			width++;
		}
		text += length;
	}
	return width;
}

void table_add_column(struct table *table, const char *title, bool right)
{
	struct column *column = vec_push(&table->columns);

	copy_name(column->title.s, title);
	column->width = width_of(text_printable(column->title.s));
	column->right = right;
}

void table_add_cell(struct table *table, size_t column, const char *text)
{
	size_t size = strnlen(text, TEXT_MAX) + 1, at = table->text.n, width;

	if (column >= table->columns.n)
		return;
	width = width_of(text_printable(memcpy(vec_extend(&table->text, size), text, size - 1)));
	*vec_push(&table->cells) = (struct cell){ at, column, width };
	table->columns.at[column].width = MAX(table->columns.at[column].width, width);
}

/* @owed spaces are written only if text follows them. */
static void print_cell(FILE *file, const struct column *column, const char *text, size_t width,
		       size_t *owed)
{
	size_t padding = column->width - width;

	*owed += column->right ? padding : 0;
	for (; *text && *owed; (*owed)--)
		putc_unlocked(' ', file);
	fputs_unlocked(text, file);
	*owed += (column->right ? 0 : padding) + GAP;
}

void table_print(const struct table *table, FILE *file)
{
	size_t owed = 0;

	if (!table->cells.n)
		return;
	vec_for_each(column, &table->columns)
		print_cell(file, column, column->title.s, width_of(column->title.s), &owed);
	vec_for_each(cell, &table->cells) {
		if (!cell->column) {
			putc_unlocked('\n', file);
			owed = 0;
		}
		print_cell(file, &table->columns.at[cell->column], table->text.at + cell->text,
			   cell->width, &owed);
	}
	putc_unlocked('\n', file);
}
