/* SPDX-License-Identifier: GPL-2.0-only */
/* A frame of text that fits a terminal, by giving up its least important rows. */
#ifndef PLANESTAT_VIEWS_TOP_FRAME_H
#define PLANESTAT_VIEWS_TOP_FRAME_H

#include "lib/text.h"

enum tone { TONE_PLAIN, TONE_TITLE, TONE_FINE, TONE_WARNING, TONE_FAULT, TONE_UNKNOWN, TONES };

/* What a row shows, for counting those that are hidden. */
enum topic {
	TOPIC_NONE,
	TOPIC_FINDING,
	TOPIC_LIMIT,
	TOPIC_PLANE,
	TOPIC_PORT,
	TOPIC_PROCESS,
	TOPIC_FLOW,
	TOPICS
};

/* Room is given out in this order. */
enum rank {
	RANK_VERDICT,
	RANK_FOOTER,
	RANK_ALARM, /* the first finding, and the first thing that cannot be seen */
	RANK_PLANE,
	RANK_TROUBLED_PORT,
	RANK_RAIL,
	RANK_BUSIEST_PROCESS,
	RANK_PORT,
	RANK_MORE_ALARMS,
	RANK_BUSIEST_FLOW,
	RANK_UNUSED_PORT,
	RANK_WRAP, /* the rest of each paragraph */
	RANK_BUSY,
	RANK_SPACE,
	RANK_FIX,
	RANK_REST /* and upward */
};

struct frame_row {
	char text[TEXT_MAX];
	enum tone tone;
	enum topic topic;
	unsigned int rank;
	bool title; /* it is shown with the first row of its topic that is */
	bool paragraph; /* it wraps, if there is room */
	unsigned int lines; /* that it was given */
};

struct frame_line {
	char text[TEXT_MAX];
	enum tone tone;
};

struct frame {
	unsigned int width, height; /* both 0 if this is no terminal, and nothing is cut */
	VEC(struct frame_row) rows;
	size_t hidden[TOPICS];
	VEC(struct frame_line) lines;
};

/* The pointer lasts until the next row is added. */
struct frame_row *frame_add(struct frame *frame, enum topic topic, unsigned int rank,
			    enum tone tone);

/* Appends untrusted @text, cut or padded to @width columns, and a space. */
void frame_cell(struct frame_row *row, unsigned int width, const char *text);

/* Turns the rows into lines, and ends with a footer: what is hidden, then @note. */
void frame_finish(struct frame *frame, const char *note);

void frame_free(struct frame *frame);

#endif
