// SPDX-License-Identifier: GPL-2.0-only
/* A document as Markdown, with tables as GitHub and GitLab have them. */
#include <ctype.h>
#include "views/document.h"

/* Nothing in @text may become markup or a link. Within a word, as in mlx5_0, '_' is neither. */
static void put(const char *text)
{
	for (const char *at = text; *at; at++) {
		bool inside = at > text && isalnum((unsigned char)at[-1]) &&
			      isalnum((unsigned char)at[1]);

		if (strchr("\\`*[]|~#$", *at) || (*at == '_' && !inside) ||
		    !strncmp(at, "://", 3) ||
		    (*at == '.' && at - text >= 3 && !strncasecmp(at - 3, "www", 3)))
			putchar('\\');
		if (*at == '<' || *at == '>' || *at == '&')
			fputs(*at == '<' ? "&lt;" : *at == '>' ? "&gt;" : "&amp;", stdout);
		else if (*at == '\n')
			fputs(", ", stdout);
		else
			putchar(*at);
	}
}

static void put_block(const char *before, const char *text)
{
	fputs(before, stdout);
	put(text);
	putchar('\n');
}

static void begin(const char *title)
{
	put_block("# ", title);
}

static void heading(const char *text)
{
	put_block("\n## ", text);
}

static void paragraph(const char *text)
{
	put_block("\n", text);
}

static void put_cell(const struct cell *cell)
{
	const char *mark = cell->tone == TONE_BAD ? "**" : "";

	fputs(mark, stdout);
	put(cell->text);
	fputs(mark, stdout);
}

static void put_table(const struct grid *grid)
{
	putchar('\n');
	/* The titles, and the rule under them, come before the first row. */
	for (ssize_t row = -2; row < (ssize_t)grid->rows; row++) {
		for (size_t column = 0; column < grid->columns; column++) {
			if (!grid_shows(grid, column))
				continue;
			fputs("| ", stdout);
			if (row < 0)
				fputs(row == -2 ? grid_cell(grid, 0, column)->title : "---",
				      stdout);
			else
				put_cell(grid_cell(grid, row, column));
			putchar(' ');
		}
		puts("|");
	}
}

static void put_fields(const struct grid *grid, size_t row)
{
	bool headed = grid->layout == LAYOUT_CARDS;

	if (headed)
		put_block("\n### ", grid_cell(grid, row, 0)->text);
	putchar('\n');
	for (size_t column = headed; column < grid->columns; column++) {
		const struct cell *cell = grid_cell(grid, row, column);

		if (!*cell->text)
			continue;
		printf("- %s: ", cell->title);
		put_cell(cell);
		putchar('\n');
	}
}

/* An indented block of code, which nothing within a line can end. */
static void put_diagram(const diagram *rows)
{
	int names = 0, notes = 0;

	vec_for_each(row, rows) {
		names = MAX(names, row->is_plane ? 0 : (int)strlen(row->name));
		notes = MAX(notes, row->is_plane ? 0 : (int)strlen(row->note));
	}
	putchar('\n');
	vec_for_each(row, rows) {
		bool last = row + 1 == rows->at + rows->n || row[1].is_plane;

		if (row->is_plane)
			printf("    %s%s%s%s\n", row->name, *row->note ? " (" : "", row->note,
			       *row->note ? ")" : "");
		else
			printf("      %s %-*s  %-*s%s%s\n", last ? "└─" : "├─", names, row->name,
			       *row->peer ? notes : 0, row->note, *row->peer ? " ── " : "",
			       row->peer);
	}
}

static void end(void)
{
}

const struct document_format markdown_format = { begin,	     heading,	  paragraph, put_table,
						 put_fields, put_diagram, end };
