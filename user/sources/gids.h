/* SPDX-License-Identifier: GPL-2.0-only */
/* An RDMA port's GIDs and partition keys. */
#ifndef PLANESTAT_SOURCES_GIDS_H
#define PLANESTAT_SOURCES_GIDS_H

#include "model/gid.h"

/* Adds the GIDs in use. The kernel caches them, so this asks no firmware. */
void gids_read(const char *device, __u32 port, gid_list *gids);

/* Reads the first @room partition keys, by index, and returns how many slots are in use up to the last. */
size_t pkeys_read(const char *device, __u32 port, __u16 *keys, size_t room);

#endif
