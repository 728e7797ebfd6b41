/* SPDX-License-Identifier: GPL-2.0-only */
/* Snapshot files. docs/snapshots.md has the format, which every later release must open. */
#ifndef PLANESTAT_SOURCES_SNAPSHOT_H
#define PLANESTAT_SOURCES_SNAPSHOT_H

#include "lib/redact.h"
#include "model/snapshot.h"

/* To standard output. It refuses to write what could not be read back. */
int snapshot_write(const struct snapshot *snapshot, struct error *error);

/*
 * Reads into an empty @snapshot, which the caller frees even after a failure. The model is
 * compiled with the map in @map_path, or if that is NULL, with the node's own. @error does not
 * name @path.
 */
int snapshot_read(struct snapshot *snapshot, const char *path, const char *map_path,
		  struct error *error);

/* Teaches @redactor every name that the snapshot and its map hold. */
void snapshot_teach(const struct snapshot *snapshot, struct redactor *redactor);

#endif
