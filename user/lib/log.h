/* SPDX-License-Identifier: GPL-2.0-only */
/* Failures are described where they happen, and reported once, at the top. */
#ifndef PLANESTAT_LIB_LOG_H
#define PLANESTAT_LIB_LOG_H

#include "lib/base.h"

enum exit_code { EXIT_FINE, EXIT_WARNING, EXIT_FAULT, EXIT_UNKNOWN };

struct error {
	char text[512];
};

/* Describes a failure in @error, which may be NULL, and yields @err. */
#define fail(error, err, ...)                       \
	({                                          \
		int err_ = (err);                   \
		error_describe(error, __VA_ARGS__); \
		err_;                               \
	})

/* The same, with the negative errno @err spelt out after the text. */
#define fail_errno(error, err, format, ...) \
	fail(error, err, format ": %s", ##__VA_ARGS__, strerror(-err_))

void error_describe(struct error *error, const char *format, ...) PRINTF(2, 3);

/* One line on standard error, with control characters made harmless. */
void log_line(const char *format, ...) PRINTF(1, 2);

/* Reports @error and returns EXIT_UNKNOWN. */
int log_failure(const struct error *error);

#endif
