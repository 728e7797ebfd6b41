/* SPDX-License-Identifier: GPL-2.0-only */
/* The servers that this host is set up to use, and the management services that it offers. */
#ifndef PLANESTAT_SOURCES_SERVERS_H
#define PLANESTAT_SOURCES_SERVERS_H

#include "model/routing.h"

/* From files alone: no name is looked up anywhere but in /etc/hosts. */
void servers_read(struct routing *routing);

/* listeners.c */
void listeners_read(struct routing *routing, const struct ps_tables *tables);

#endif
