// SPDX-License-Identifier: GPL-2.0-only
#include <limits.h>
#include <wchar.h>
#include "views/top_frame.h"

#define INDENT 2

struct frame_row *frame_add(struct frame *frame, enum topic topic, unsigned int rank,
			    enum tone tone)
{
	struct frame_row *row = vec_push(&frame->rows);

	row->topic = topic;
	row->rank = rank;
	row->tone = tone;
	return row;
}

/* How many bytes of printable @text fit in @columns, which is left with those to spare. */
static size_t fitting(const char *text, unsigned int *columns)
{
	mbstate_t state = { 0 };
	size_t at = 0;

	while (text[at]) {
		wchar_t wide = L'?';
		size_t length = mbrtowc(&wide, text + at, strnlen(text + at, MB_CUR_MAX), &state);
		unsigned int width = abs(wcwidth(wide));

		if (width > *columns)
			break;
		*columns -= width;
		at += length <= MB_CUR_MAX ? length : 1;
	}
	return at;
}

/* Appends @text, with a mark if it had to be cut. Returns the columns to spare. */
static unsigned int append_cut(char *buffer, size_t size, const char *text, unsigned int width)
{
	unsigned int spare = width;
	size_t length = fitting(text, &spare);

	if (text[length] && width) {
		spare = width - 1;
		length = fitting(text, &spare);
		text_append(buffer, size, "%.*s~", (int)length, text);
	} else {
		text_append(buffer, size, "%.*s", (int)length, text);
	}
	return spare;
}

void frame_cell(struct frame_row *row, unsigned int width, const char *text)
{
	char safe[TEXT_MAX / 8];
	unsigned int spare;

	copy_name(safe, text);
	spare = append_cut(row->text, sizeof(row->text), text_printable(safe), width);
	append(row->text, "%*s", spare + 1, "");
}

/* The length of the first line of @text, broken at a space if it has one. */
static size_t first_line(const char *text, unsigned int width)
{
	size_t length = fitting(text, &width), at = length;

	while (text[length] && at && text[at] != ' ')
		at--;
	return at ?: length;
}

static unsigned int lines_wanted(const struct frame *frame, const struct frame_row *row)
{
	unsigned int lines = 0;

	/* Below this, a line might not hold one wide character. */
	if (!row->paragraph || frame->width < INDENT + 2)
		return 1;
	for (const char *text = row->text; *text; text += strspn(text, " "))
		text += first_line(text, frame->width - (lines++ ? INDENT : 0));
	return lines;
}

static void give_room(struct frame *frame, unsigned int rank, unsigned int *room)
{
	struct frame_row *title = NULL;

	vec_for_each(row, &frame->rows) {
		bool needs_title = title && title->topic == row->topic && !title->lines;
		unsigned int wanted = 0;

		if (row->title)
			title = row;
		else if (row->rank == rank)
			wanted = rank > RANK_WRAP ? lines_wanted(frame, row) : 1;
		else if (rank == RANK_WRAP && row->lines)
			wanted = MIN(lines_wanted(frame, row) - 1, *room);
		if (!wanted || wanted + needs_title > *room)
			continue;
		row->lines += wanted;
		*room -= wanted + needs_title;
		if (needs_title)
			title->lines = 1;
	}
}

static void write_footer(struct frame *frame, struct frame_row *footer, const char *note)
{
	static const char *const nouns[TOPICS][2] = {
		[TOPIC_FINDING] = { "finding", "findings" },
		[TOPIC_LIMIT] = { "blind spot", "blind spots" },
		[TOPIC_PLANE] = { "plane", "planes" },
		[TOPIC_PORT] = { "port", "ports" },
		[TOPIC_PROCESS] = { "process", "processes" },
		[TOPIC_FLOW] = { "flow", "flows" },
	};

	vec_for_each(row, &frame->rows)
		frame->hidden[row->topic] += !row->lines && !row->title;
	for (int topic = TOPIC_NONE + 1; topic < TOPICS; topic++)
		if (frame->hidden[topic])
			append(footer->text, "%s %zu %s",
			       footer->text[0] ? "," : "Hidden:", frame->hidden[topic],
			       nouns[topic][frame->hidden[topic] > 1]);
	append_item(footer->text, ". ", note);
}

static void write_lines(struct frame *frame, const struct frame_row *row)
{
	const char *text = row->text;

	for (unsigned int i = 0; i < row->lines; i++) {
		unsigned int indent = i ? INDENT : 0, width = (frame->width ?: UINT_MAX) - indent;
		struct frame_line *line = vec_push(&frame->lines);
		size_t length;

		line->tone = row->tone;
		append(line->text, "%*s", indent, "");
		if (i + 1 == row->lines) {
			append_cut(line->text, sizeof(line->text), text, width);
			break;
		}
		length = first_line(text, width);
		append(line->text, "%.*s", (int)length, text);
		text += length + strspn(text + length, " ");
	}
}

void frame_finish(struct frame *frame, const char *note)
{
	struct frame_row *footer = frame_add(frame, TOPIC_NONE, RANK_FOOTER, TONE_PLAIN);
	unsigned int room = frame->height ?: UINT_MAX, last_rank = RANK_REST;

	vec_for_each(row, &frame->rows) {
		size_t length = strlen(text_printable(row->text));

		while (length && row->text[length - 1] == ' ')
			row->text[--length] = '\0';
		last_rank = MAX(last_rank, row->rank);
	}
	for (unsigned int rank = 0; room && rank <= last_rank; rank++)
		give_room(frame, rank, &room);
	write_footer(frame, footer, note);

	vec_for_each(row, &frame->rows) {
		if (row == footer && frame->height && room)
			vec_extend(&frame->lines, room);
		write_lines(frame, row);
	}
}

void frame_free(struct frame *frame)
{
	vec_free(&frame->rows);
	vec_free(&frame->lines);
}
