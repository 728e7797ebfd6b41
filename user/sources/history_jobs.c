// SPDX-License-Identifier: GPL-2.0-only
#include <stddef.h>
#include "sources/history_jobs.h"
#include "sources/history_sql.h"

enum column_type { AS_TEXT, AS_U32, AS_S64, AS_COUNT, AS_FLAG, AS_ID, AS_PIDS };

struct column {
	const char *name;
	enum column_type type;
	size_t offset, size;
};

#define COLUMN(record, name, type, member)                                               \
	{                                                                                \
		name, AS_##type, offsetof(record, member), sizeof(((record *)0)->member) \
	}
#define SHARE(name, type, member) COLUMN(struct job_share, name, type, member)
#define FINDING(name, type, member) COLUMN(struct finding_record, name, type, member)

/* The first of each is the job, and the first few together are the key. */
static const struct column share_columns[] = {
	SHARE("job", U32, job),
	SHARE("first_ms", S64, first_ms),
	SHARE("plane", TEXT, plane),
	SHARE("device", TEXT, device),
	SHARE("port", U32, port),
	SHARE("last_ms", S64, last_ms),
	SHARE("uid", U32, uid),
	SHARE("tx_bytes", COUNT, bytes.tx),
	SHARE("rx_bytes", COUNT, bytes.rx),
	SHARE("shared_tx_bytes", COUNT, shared.tx),
	SHARE("shared_rx_bytes", COUNT, shared.rx),
	SHARE("counted_tx_bytes", COUNT, counted.tx),
	SHARE("counted_rx_bytes", COUNT, counted.rx),
	{ 0 },
};

static const struct column finding_columns[] = {
	FINDING("job", U32, owner.job),
	FINDING("since", S64, since),
	FINDING("code", TEXT, code),
	FINDING("device", TEXT, device),
	FINDING("cleared", S64, cleared),
	FINDING("severity", U32, severity),
	FINDING("blame", U32, blame),
	FINDING("expected_plane", TEXT, expected_plane),
	FINDING("actual_plane", TEXT, actual_plane),
	FINDING("netdev", TEXT, netdev),
	FINDING("uid", U32, owner.uid),
	FINDING("command", TEXT, owner.comm),
	FINDING("container", ID, owner.container),
	FINDING("pod", ID, owner.pod),
	FINDING("pids", PIDS, pids),
	FINDING("peers", TEXT, peers),
	FINDING("bytes", COUNT, bytes),
	FINDING("summary", TEXT, summary),
	FINDING("evidence", TEXT, evidence),
	FINDING("inferred", FLAG, inferred),
	FINDING("cause", TEXT, cause),
	FINDING("cause_observed", FLAG, cause_observed),
	FINDING("fix", TEXT, fix),
	FINDING("waived", FLAG, waived),
	FINDING("waiver_reason", TEXT, waiver_reason),
	FINDING("waiver_expires", TEXT, waiver_expires),
	{ 0 },
};

struct table {
	const char *name;
	const struct column *columns;
	const char *key, *recent; /* the latter is a time in ms */
	unsigned int most_rows; /* together, some 5 MiB of the file */
};

static const struct table shares = { "job_shares", share_columns,
				     "job, first_ms, plane, device, port", "last_ms", 20000 };
static const struct table findings = { "job_findings", finding_columns, "job, since, code, device",
				       "1000 * max(since, cleared)", 1000 };

static void append_columns(char *sql, size_t size, const struct table *table, bool marks)
{
	for (const struct column *c = table->columns; c->name; c++)
		text_append(sql, size, "%s%s", c == table->columns ? "" : ", ",
			    marks ? "?" : c->name);
}

static void bind_column(sqlite3_stmt *insert, int index, const struct column *c, const void *record)
{
	const void *value = (const char *)record + c->offset;
	char pids[FINDING_PIDS * 12] = "";

	switch (c->type) {
	case AS_TEXT:
		sqlite3_bind_text(insert, index, value, -1, SQLITE_STATIC);
		break;
	case AS_U32:
		sqlite3_bind_int64(insert, index, *(const __u32 *)value);
		break;
	case AS_S64:
	case AS_COUNT:
		if (c->type == AS_S64 || *(const __u64 *)value != PS_UNKNOWN)
			sqlite3_bind_int64(insert, index, *(const __s64 *)value);
		break;
	case AS_FLAG:
		sqlite3_bind_int(insert, index, *(const bool *)value);
		break;
	case AS_ID:
		sqlite3_bind_blob(insert, index, value, (int)c->size, SQLITE_STATIC);
		break;
	case AS_PIDS:
		for (size_t i = 0; i < FINDING_PIDS && ((const __u32 *)value)[i]; i++)
			append(pids, "%s%u", i ? "," : "", ((const __u32 *)value)[i]);
		sqlite3_bind_text(insert, index, pids, -1, SQLITE_TRANSIENT);
		break;
	}
}

static void read_column(sqlite3_stmt *query, int index, const struct column *c, void *record)
{
	void *value = (char *)record + c->offset;
	char *at;

	switch (c->type) {
	case AS_TEXT:
		copy_string(value, sql_column_text(query, index), c->size);
		break;
	case AS_U32:
		*(__u32 *)value = sqlite3_column_int64(query, index);
		break;
	case AS_S64:
	case AS_COUNT:
		*(__u64 *)value = sqlite3_column_type(query, index) == SQLITE_NULL ?
					  PS_UNKNOWN :
					  (__u64)sqlite3_column_int64(query, index);
		break;
	case AS_FLAG:
		*(bool *)value = sqlite3_column_int(query, index);
		break;
	case AS_ID:
		if (sqlite3_column_bytes(query, index) == (int)c->size)
			memcpy(value, sqlite3_column_blob(query, index), c->size);
		break;
	case AS_PIDS:
		at = (char *)sql_column_text(query, index);
		for (size_t i = 0; i < FINDING_PIDS && *at; i++, at += *at == ',')
			((__u32 *)value)[i] = strtoul(at, &at, 10);
		break;
	}
}

/* The tables are made by the first job, so a file that an earlier release wrote needs no change. */
static int write_rows(sqlite3 *db, const struct table *table, const void *records, size_t n,
		      size_t size, struct error *error)
{
	CLEANUP(finalizep) sqlite3_stmt *insert = NULL;
	char sql[TEXT_MAX] = "";
	int err;

	append(sql, "CREATE TABLE IF NOT EXISTS %s (", table->name);
	append_columns(sql, sizeof(sql), table, false);
	append(sql,
	       ", UNIQUE (%s)); DELETE FROM %s WHERE rowid IN (SELECT rowid FROM %s ORDER BY rowid DESC LIMIT -1 OFFSET %u)",
	       table->key, table->name, table->name, table->most_rows);
	err = sql_execute(db, sql, error);
	if (err)
		return err;

	snprintf(sql, sizeof(sql), "REPLACE INTO %s VALUES (", table->name);
	append_columns(sql, sizeof(sql), table, true);
	append(sql, ")");
	if (sqlite3_prepare_v2(db, sql, -1, &insert, NULL))
		return sql_failure(db, error);
	for (size_t i = 0; i < n; i++) {
		sqlite3_reset(insert);
		sqlite3_clear_bindings(insert);
		for (int c = 0; table->columns[c].name; c++)
			bind_column(insert, c + 1, &table->columns[c],
				    (const char *)records + i * size);
		if (sqlite3_step(insert) != SQLITE_DONE)
			return sql_failure(db, error);
	}
	return 0;
}

#define write_list(db, table, list, error) \
	write_rows(db, table, (list)->at, (list)->n, sizeof(*(list)->at), error)

int history_keep_jobs(sqlite3 *db, const struct job_news *news, struct error *error)
{
	int err = sql_execute(db, "BEGIN IMMEDIATE", error);

	err = err ?: write_list(db, &shares, &news->shares, error);
	err = err ?: write_list(db, &findings, &news->findings, error);
	err = err ?: sql_execute(db, "COMMIT", error);
	if (err)
		sql_execute(db, "ROLLBACK", NULL);
	return err;
}

static sqlite3_stmt *select_rows(sqlite3 *db, const struct table *table, __u32 job, __s64 since_ms)
{
	char sql[TEXT_MAX] = "SELECT ";
	sqlite3_stmt *query = NULL;

	append_columns(sql, sizeof(sql), table, false);
	append(sql, " FROM %s WHERE job %s %u AND %s >= %lld", table->name, job ? "=" : ">", job,
	       table->recent, since_ms);
	sqlite3_prepare_v2(db, sql, -1, &query, NULL);
	return query;
}

static bool next_row(sqlite3_stmt *query, const struct table *table, void *record)
{
	if (!query || sqlite3_step(query) != SQLITE_ROW)
		return false;
	for (int c = 0; table->columns[c].name; c++)
		read_column(query, c, &table->columns[c], record);
	return true;
}

static int read_shares(sqlite3 *db, __u32 job, __s64 since_ms, struct model *model,
		       struct error *error)
{
	CLEANUP(finalizep) sqlite3_stmt *query = select_rows(db, &shares, job, since_ms);
	size_t newer = model->shares.n;
	struct job_share share = { 0 };

	while (next_row(query, &shares, &share)) {
		size_t at = 0;

		while (at < newer && !job_shares_match(&model->shares.at[at], &share))
			at++;
		if (at == newer)
			*vec_push(&model->shares) = share;
	}
	return sqlite3_errcode(db) == SQLITE_DONE ? 0 : sql_failure(db, error);
}

static int read_findings(sqlite3 *db, __u32 job, __s64 since_ms, struct model *model,
			 struct error *error)
{
	CLEANUP(finalizep) sqlite3_stmt *query = select_rows(db, &findings, job, since_ms);
	size_t newer = model->job_findings.n;
	struct finding_record record = { 0 };

	for (; next_row(query, &findings, &record); record = (struct finding_record){ 0 }) {
		size_t at = 0;

		while (at < newer && !job_findings_match(&model->job_findings.at[at], &record))
			at++;
		/* These two index tables of names. */
		record.severity = MIN(record.severity, SEVERITY_FAULT);
		record.blame = MIN(record.blame, BLAME_FABRIC);
		if (!record.cleared && model->s.agent_pid)
			record.cleared = CLEARED_UNSEEN;
		if (at == newer)
			*vec_push(&model->job_findings) = record;
	}
	return sqlite3_errcode(db) == SQLITE_DONE ? 0 : sql_failure(db, error);
}

int history_read_jobs(sqlite3 *db, __u32 job, __s64 since_ms, struct model *model,
		      struct error *error)
{
	__s64 made;
	int err = sql_ask(db, "SELECT count(*) FROM sqlite_master WHERE name = 'job_shares'", &made,
			  error);

	if (err || !made)
		return err;
	return read_shares(db, job, since_ms, model, error) ?:
		       read_findings(db, job, since_ms, model, error);
}
