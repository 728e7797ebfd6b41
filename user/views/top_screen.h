/* SPDX-License-Identifier: GPL-2.0-only */
/* The terminal that frames are drawn on. Nothing else knows of curses. */
#ifndef PLANESTAT_VIEWS_TOP_SCREEN_H
#define PLANESTAT_VIEWS_TOP_SCREEN_H

#include "views/top_frame.h"

enum screen_event { SCREEN_DUE, SCREEN_RESIZED, SCREEN_QUIT };

/* Takes over the terminal. False if standard output is none, or cannot place its cursor. */
bool screen_open(void);
void screen_close(void);

/* An empty frame of the terminal's size. */
struct frame screen_frame(void);
void screen_draw(const struct frame *frame);

/* Waits until now_ms() reaches @due_ms, or something happens sooner. */
enum screen_event screen_wait(__u64 due_ms);

#endif
