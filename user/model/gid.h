/* SPDX-License-Identifier: GPL-2.0-only */
/* An entry of an RDMA port's GID table. */
#ifndef PLANESTAT_MODEL_GID_H
#define PLANESTAT_MODEL_GID_H

#include <planestat/tables.h>
#include "lib/base.h"

struct gid {
	union ps_addr addr;
	char type[16], netdev[PS_NETDEV_NAME + 1]; /* as sysfs has them; empty on InfiniBand */
	unsigned int index;
};

typedef VEC(struct gid) gid_list;

#endif
