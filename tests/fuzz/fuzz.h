/* SPDX-License-Identifier: GPL-2.0-only */
/* The parsers as fuzz targets, for libFuzzer and for the quick seeded run in tests/unit/fuzz.c. */
#ifndef PLANESTAT_TESTS_FUZZ_H
#define PLANESTAT_TESTS_FUZZ_H

#include "lib/base.h"

typedef void seed_taker(const void *bytes, size_t size, void *context);

struct target {
	const char *name;
	/* Returns whether the input was accepted, and aborts if a property does not hold. */
	bool (*run)(const __u8 *bytes, size_t size);
	/* Gives inputs that are accepted. Files are looked for from the top of the tree. */
	void (*seeds)(seed_taker *take, void *context);
	unsigned int quick_runs;
};

/* The last is NULL. */
extern const struct target *const targets[];
extern const struct target netlink_target, packet_target;

#define HOLDS(property)                                                                       \
	do {                                                                                  \
		if (!(property)) {                                                            \
			dprintf(STDERR_FILENO, "%s:%d: %s\n", __FILE__, __LINE__, #property); \
			abort();                                                              \
		}                                                                             \
	} while (0)

#endif
