/* SPDX-License-Identifier: GPL-2.0-only */
/* Between the recordings, in record.c, and their netlink family, in record_netlink.c. */
#ifndef PLANESTAT_KMOD_RECORD_H
#define PLANESTAT_KMOD_RECORD_H

#include <planestat/record.h>

/* @owner is a netlink port, and @id tells its recordings apart. */
int ps_record_start(u32 owner, u32 id, const struct ps_record_plan *plan);
int ps_record_read(u32 owner, u32 id, struct ps_record_status *status, struct ps_reading *readings,
		   unsigned int room);
void ps_record_release(u32 owner);

int ps_record_netlink_init(void);
void ps_record_netlink_exit(void);

#endif
