// SPDX-License-Identifier: GPL-2.0-only
#include <sys/stat.h>
#include "sources/history_sql.h"

#define VERSION 1
#define CAP_BYTES (16 << 20)
#define BATCH_BYTES (128 << 10) /* more than one batch can add */
#define BUSY_MS 2000

#define COLUMNS "time_ms, duration_ms, kind, netdev, device, port, text"

static const char schema[] =
	"BEGIN IMMEDIATE;"
	"CREATE TABLE events (id INTEGER PRIMARY KEY, time_ms INTEGER NOT NULL,"
	" duration_ms INTEGER, kind TEXT NOT NULL, netdev TEXT, device TEXT, port INTEGER,"
	" text TEXT NOT NULL);"
	"PRAGMA user_version = 1;"
	"COMMIT";

/* After a crash, a reader who cannot write can use a write-ahead log, but not undo a journal. */
static const char settings[] = "PRAGMA journal_mode = WAL;"
			       "PRAGMA synchronous = FULL;"
			       "PRAGMA wal_autocheckpoint = 64;"
			       "PRAGMA journal_size_limit = 524288";

static const char *const suffixes[] = { "-shm", "-wal", "" };

int sql_failure(sqlite3 *db, struct error *error)
{
	int code = sqlite3_errcode(db), cause = sqlite3_system_errno(db);

	/* The statements are fixed, so a plain error means that the table is not ours. */
	if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB || code == SQLITE_ERROR)
		return fail(error, HISTORY_DAMAGED, HISTORY_FILE " is damaged: %s",
			    sqlite3_errmsg(db));
	if (cause && (code == SQLITE_IOERR || code == SQLITE_CANTOPEN))
		return fail(error, -EIO, "cannot use " HISTORY_FILE ": %s", strerror(cause));
	return fail(error, -EIO, "cannot use " HISTORY_FILE ": %s", sqlite3_errmsg(db));
}

int sql_execute(sqlite3 *db, const char *sql, struct error *error)
{
	return sqlite3_exec(db, sql, NULL, NULL, NULL) ? sql_failure(db, error) : 0;
}

int sql_ask(sqlite3 *db, const char *sql, __s64 *number, struct error *error)
{
	CLEANUP(finalizep) sqlite3_stmt *query = NULL;
	int code = sqlite3_prepare_v2(db, sql, -1, &query, NULL) ?: sqlite3_step(query);

	*number = code == SQLITE_ROW ? sqlite3_column_int64(query, 0) : 0;
	return code == SQLITE_ROW || code == SQLITE_DONE ? 0 : sql_failure(db, error);
}

static int open_file(sqlite3 **db, int flags, __s64 *version, struct error *error)
{
	int err;

	if (sqlite3_open_v2(HISTORY_FILE, db, flags, NULL))
		return sql_failure(must(*db), error);
	/* This leaves a newer file as it is, and the log in place for those who cannot make one. */
	sqlite3_db_config(*db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
	sqlite3_busy_timeout(*db, BUSY_MS);
	err = sql_ask(*db, "PRAGMA user_version", version, error);
	if (!err && *version > VERSION)
		return fail(error, -EPROTO,
			    HISTORY_FILE " has format %lld, and this planestat knows only %d; "
					 "upgrade planestat, or move the file away",
			    *version, VERSION);
	return err ?: sql_execute(*db, "PRAGMA cache_size = 16", error);
}

/* The directory is what keeps other users out, whatever mode SQLite gives a new file. */
static int make_directory(gid_t group, struct error *error)
{
	if ((mkdir(HISTORY_DIRECTORY, 0700) && errno != EEXIST) || chmod(HISTORY_DIRECTORY, 0700))
		return fail_errno(error, -errno, "cannot write to " HISTORY_DIRECTORY);
	if (group != (gid_t)-1 &&
	    (chown(HISTORY_DIRECTORY, -1, group) || chmod(HISTORY_DIRECTORY, 0750)))
		log_line("only root can read the history: cannot give it to the group: %s",
			 strerror(errno));
	return 0;
}

static struct word path_with(const char *path, const char *suffix)
{
	struct word word = { "" };

	append(word.s, "%s%s", path, suffix);
	return word;
}

static void share_files(gid_t group)
{
	for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++) {
		struct word path = path_with(HISTORY_FILE, suffixes[i]);

		chmod(path.s, group != (gid_t)-1 && !chown(path.s, -1, group) ? 0640 : 0600);
	}
}

/* Appending touches few pages, and would not notice damage that stops every reader. */
static int check(sqlite3 *db, struct error *error)
{
	__s64 sound;
	int err =
		sql_ask(db, "SELECT quick_check = 'ok' FROM pragma_quick_check(1)", &sound, error);

	if (!err && !sound)
		return fail(error, HISTORY_DAMAGED, HISTORY_FILE " is damaged: it fails its check");
	return err;
}

int history_open_to_write(sqlite3 **db, gid_t group, struct error *error)
{
	__s64 version = 0;
	int err = make_directory(group, error);

	err = err ?: open_file(db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, &version, error);
	err = err ?: check(*db, error);
	err = err ?: sql_execute(*db, settings, error);
	if (!err && version != VERSION)
		err = sql_execute(*db, schema, error);
	if (err) {
		sqlite3_close(*db);
		*db = NULL;
		return err;
	}
	share_files(group);
	return 0;
}

int history_open_to_read(sqlite3 **db, struct error *error)
{
	int err = eaccess(HISTORY_FILE, R_OK) ? -errno : 0;
	__s64 version = 0;

	if (err == -EACCES)
		return fail(error, err,
			    "the history names other users' processes and peers, so only root "
			    "and the agent's --group may read it");
	if (err && err != -ENOENT)
		return fail_errno(error, err, "cannot read " HISTORY_FILE);
	err = err ?: open_file(db, SQLITE_OPEN_READONLY, &version, error);
	if (err == -ENOENT || (!err && !version))
		return fail(error, -ENOENT,
			    "there is no history in " HISTORY_DIRECTORY
			    " yet; planestat agent records it");
	return err;
}

void history_close(sqlite3 **db)
{
	if (*db && !sqlite3_db_readonly(*db, "main") && !history_has_moved(*db))
		sqlite3_wal_checkpoint(*db, NULL);
	sqlite3_close(*db);
	*db = NULL;
}

/* Freed pages are used again, so the file stops growing and needs no vacuum. */
static int make_room(sqlite3 *db, struct error *error)
{
	for (;;) {
		__s64 pages, unused, size;
		int err = sql_ask(db, "PRAGMA page_count", &pages, error);

		err = err ?: sql_ask(db, "PRAGMA freelist_count", &unused, error);
		err = err ?: sql_ask(db, "PRAGMA page_size", &size, error);
		if (err || (pages - unused) * size <= CAP_BYTES - BATCH_BYTES)
			return err;
		err = sql_execute(db,
				  "DELETE FROM events WHERE id IN"
				  " (SELECT id FROM events ORDER BY id LIMIT 256)",
				  error);
		if (err || !sqlite3_changes(db))
			return err;
	}
}

static void bind_text(sqlite3_stmt *insert, int column, const char *text)
{
	if (*text)
		sqlite3_bind_text(insert, column, text, -1, SQLITE_STATIC);
}

static int insert_event(sqlite3 *db, const struct history_event *event, struct error *error)
{
	CLEANUP(finalizep) sqlite3_stmt *insert = NULL;

	if (sqlite3_prepare_v2(db, "INSERT INTO events (" COLUMNS ") VALUES (?, ?, ?, ?, ?, ?, ?)",
			       -1, &insert, NULL))
		return sql_failure(db, error);
	sqlite3_bind_int64(insert, 1, event->time_ms);
	if (event->duration_ms != PS_UNKNOWN)
		sqlite3_bind_int64(insert, 2, event->duration_ms);
	bind_text(insert, 3, event->kind);
	bind_text(insert, 4, event->subject.netdev);
	bind_text(insert, 5, event->subject.device);
	if (event->subject.port)
		sqlite3_bind_int64(insert, 6, event->subject.port);
	bind_text(insert, 7, event->text);
	return sqlite3_step(insert) == SQLITE_DONE ? 0 : sql_failure(db, error);
}

int history_append(sqlite3 *db, const struct history_event *events, size_t count,
		   struct error *error)
{
	int err = make_room(db, error) ?: sql_execute(db, "BEGIN IMMEDIATE", error);

	for (size_t i = 0; !err && i < count; i++)
		err = insert_event(db, &events[i], error);
	err = err ?: sql_execute(db, "COMMIT", error);
	if (err)
		sql_execute(db, "ROLLBACK", NULL);
	return err;
}

const char *sql_column_text(sqlite3_stmt *query, int column)
{
	return (const char *)sqlite3_column_text(query, column) ?: "";
}

int history_read(sqlite3 *db, __s64 since_ms, __s64 *cursor,
		 struct history_event events[HISTORY_BATCH], struct error *error)
{
	CLEANUP(finalizep) sqlite3_stmt *query = NULL;
	int count = 0, code = SQLITE_DONE;

	if (sqlite3_prepare_v2(db,
			       "SELECT " COLUMNS ", id FROM events"
			       " WHERE id > ? AND time_ms >= ? ORDER BY id",
			       -1, &query, NULL))
		return sql_failure(db, error);
	sqlite3_bind_int64(query, 1, *cursor);
	sqlite3_bind_int64(query, 2, since_ms);
	while (count < HISTORY_BATCH && (code = sqlite3_step(query)) == SQLITE_ROW) {
		struct history_event *event = &events[count++];

		event->time_ms = sqlite3_column_int64(query, 0);
		event->duration_ms = sqlite3_column_type(query, 1) == SQLITE_NULL ?
					     PS_UNKNOWN :
					     (__u64)sqlite3_column_int64(query, 1);
		copy_name(event->kind, sql_column_text(query, 2));
		copy_name(event->subject.netdev, sql_column_text(query, 3));
		copy_name(event->subject.device, sql_column_text(query, 4));
		event->subject.port = sqlite3_column_int64(query, 5);
		copy_name(event->text, sql_column_text(query, 6));
		*cursor = sqlite3_column_int64(query, 7);
	}
	/* What came before a damaged page is given first; the next call fails. */
	return count || code == SQLITE_DONE ? count : sql_failure(db, error);
}

bool history_ends_abruptly(sqlite3 *db)
{
	__s64 started;

	sql_ask(db,
		"SELECT kind = 'agent-start' FROM events WHERE kind IN ('agent-start', 'agent-stop')"
		" ORDER BY id DESC LIMIT 1",
		&started, NULL);
	return started;
}

bool history_has_moved(sqlite3 *db)
{
	int moved = 0;

	sqlite3_file_control(db, "main", SQLITE_FCNTL_HAS_MOVED, &moved);
	return moved;
}

int history_set_aside(struct word *path, struct error *error)
{
	__s64 stamp = event_clock_ms() / 1000;

	do
		snprintf(path->s, sizeof(path->s), HISTORY_FILE ".damaged-%lld", stamp++);
	while (!access(path->s, F_OK));

	for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++)
		if (rename(path_with(HISTORY_FILE, suffixes[i]).s,
			   path_with(path->s, suffixes[i]).s) &&
		    errno != ENOENT)
			return fail_errno(error, -errno,
					  HISTORY_FILE " is damaged, and cannot be set aside");
	return 0;
}
