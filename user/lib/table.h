/* SPDX-License-Identifier: GPL-2.0-only */
/* Text in aligned columns. A narrow terminal wraps a line; no column is ever cut. */
#ifndef PLANESTAT_LIB_TABLE_H
#define PLANESTAT_LIB_TABLE_H

#include "lib/base.h"

struct table *table_new(void);
void table_free(struct table *table);

/* Every column is added before the second row. */
void table_add_column(struct table *table, const char *title, bool right);

/* Column 0 starts a row. The text is copied, with control characters made harmless. */
void table_add_cell(struct table *table, size_t column, const char *text);

/* With no rows, it prints nothing. */
void table_print(const struct table *table, FILE *file);

#endif
