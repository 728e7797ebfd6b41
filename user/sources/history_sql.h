/* SPDX-License-Identifier: GPL-2.0-only */
/* What the parts of the history share of SQLite. */
#ifndef PLANESTAT_SOURCES_HISTORY_SQL_H
#define PLANESTAT_SOURCES_HISTORY_SQL_H

#include <sqlite3.h>
#include "sources/history.h"

static inline void finalizep(sqlite3_stmt **statement)
{
	sqlite3_finalize(*statement);
}

/* Describes the last failure of @db, and returns it as history.h does. */
int sql_failure(sqlite3 *db, struct error *error);
int sql_execute(sqlite3 *db, const char *sql, struct error *error);

/* Runs a query for one number, which is 0 if there is no row. */
int sql_ask(sqlite3 *db, const char *sql, __s64 *number, struct error *error);

/* NULL is empty. */
const char *sql_column_text(sqlite3_stmt *query, int column);

#endif
