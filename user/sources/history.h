/* SPDX-License-Identifier: GPL-2.0-only */
/* The history file. docs/events.md has its format. Every call here may wait for the disk. */
#ifndef PLANESTAT_SOURCES_HISTORY_H
#define PLANESTAT_SOURCES_HISTORY_H

#include "lib/log.h"
#include "model/event.h"

#define HISTORY_DIRECTORY "/var/lib/planestat"
#define HISTORY_FILE HISTORY_DIRECTORY "/history.db"

/* The most events that one call reads or appends. */
#define HISTORY_BATCH 32

/* Failures are negative errnos, and this one means that the file is damaged. */
#define HISTORY_DAMAGED (-EUCLEAN)

struct sqlite3;

/* Creates the file if need be, for the caller and @group, which may be -1, to read. */
int history_open_to_write(struct sqlite3 **db, gid_t group, struct error *error);
int history_open_to_read(struct sqlite3 **db, struct error *error);
void history_close(struct sqlite3 **db);

/* Adds all of @events or none, after deleting the oldest if the file is at its cap. */
int history_append(struct sqlite3 *db, const struct history_event *events, size_t count,
		   struct error *error);

/*
 * Reads the next events after @cursor, which starts at 0, and returns how many. No lock is held
 * between calls, so a reader behind a pager holds nothing up.
 */
int history_read(struct sqlite3 *db, __s64 since_ms, __s64 *cursor,
		 struct history_event events[HISTORY_BATCH], struct error *error);

/* Whether the last agent to record its start recorded no stop. */
bool history_ends_abruptly(struct sqlite3 *db);

/* Whether the file has been renamed or deleted since it was opened. */
bool history_has_moved(struct sqlite3 *db);

/* Renames the closed file, and gives its new path. */
int history_set_aside(struct word *path, struct error *error);

#endif
