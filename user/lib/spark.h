/* SPDX-License-Identifier: GPL-2.0-only */
/* Sparklines. */
#ifndef PLANESTAT_LIB_SPARK_H
#define PLANESTAT_LIB_SPARK_H

#include "lib/base.h"

/* The most bytes that one value takes. */
#define SPARK_BYTES 3

/*
 * Appends one column for each value that fits: a block scaled to @top, a space
 * for zero, or '?' for NAN. Anything above zero shows, however small.
 */
void spark_append(char *buffer, size_t size, const float *values, size_t n, float top);

#endif
