/* SPDX-License-Identifier: GPL-2.0-only */
/* Verbs calls that have failed. */
#ifndef PLANESTAT_MODEL_VERBS_H
#define PLANESTAT_MODEL_VERBS_H

#include "model/owner.h"

struct verbs_failure {
	struct owner owner;
};

#endif
