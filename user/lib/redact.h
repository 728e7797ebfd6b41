/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Replaces what identifies a site, in any text, and the same thing always by the same. Addresses,
 * MACs, GUIDs and domain names are known by their form; other names have to be taught.
 */
#ifndef PLANESTAT_LIB_REDACT_H
#define PLANESTAT_LIB_REDACT_H

#include "lib/base.h"

enum secret {
	SECRET_NONE,
	SECRET_HOST,
	SECRET_SERVER,
	SECRET_SWITCH,
	SECRET_USER,
	SECRET_SERIAL,
	SECRETS
};

struct redactor;

struct redactor *redactor_new(void);
void redactor_free(struct redactor **redactor);

/* @name may be empty. */
void redactor_learn(struct redactor *redactor, enum secret kind, const char *name);

/* The caller frees the result. */
char *redact(struct redactor *redactor, const char *text);

/* The same for a version, whose four numbers are not an address. */
char *redact_version(struct redactor *redactor, const char *text);

#endif
