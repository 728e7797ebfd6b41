/* SPDX-License-Identifier: GPL-2.0-only */
/* Standard output, sent to a file that appears whole or not at all. */
#ifndef PLANESTAT_LIB_OUTFILE_H
#define PLANESTAT_LIB_OUTFILE_H

#include "lib/log.h"

/* All zeroes is standard output itself. */
struct outfile {
	char *path, *draft;
};

/* With a NULL @path, or "-", output stays where it is. */
int outfile_open(struct outfile *file, const char *path, struct error *error);

/* Puts the file in its place, if all of it could be written. */
int outfile_commit(struct outfile *file, struct error *error);

/* Discards what was not committed. */
void outfile_close(struct outfile *file);

#endif
