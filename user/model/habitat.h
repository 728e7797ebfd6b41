/* SPDX-License-Identifier: GPL-2.0-only */
/* What one process finds around it. */
#ifndef PLANESTAT_MODEL_HABITAT_H
#define PLANESTAT_MODEL_HABITAT_H

#include "lib/base.h"

struct habitat {
	__u32 pid, uid;
};

#endif
