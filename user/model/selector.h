/* SPDX-License-Identifier: GPL-2.0-only */
/* The lists by which libraries are told their devices, read as each library reads them. */
#ifndef PLANESTAT_MODEL_SELECTOR_H
#define PLANESTAT_MODEL_SELECTOR_H

#include "lib/text.h"

/* Copies the next item of a comma-separated list, passing over empty ones. Returns false at its end. */
bool list_next(const char **list, struct word *item);

bool list_has(const char *list, const char *item);

/* Whether "a,b" or "^a,b", as Open MPI and libfabric take them, allows @item. NULL allows all. */
bool list_allows(const char *list, const char *item);

struct selection {
	bool kept;
	bool by_prefix; /* @entry is only the start of the name */
	struct word entry; /* that matched, or empty */
};

#define ANY_PORT (-1)

/* NCCL's "[^][=]name[:port],...", of which it reads the first @limit entries. */
struct selection nccl_select(const char *selector, unsigned int limit, const char *name, int port);

/* A few words, returned by value. */
struct phrase {
	char text[288];
};

/* Why the variable @name, set to @selector, kept something. */
struct phrase selection_text(const char *name, const char *selector,
			     const struct selection *selection);

#define NCCL_MAX_INTERFACES 16
#define NCCL_MAX_HCAS 32

#endif
