/* SPDX-License-Identifier: GPL-2.0-only */
/* What each driver calls the counters. Adding a driver is adding its rows. */
#ifndef PLANESTAT_SOURCES_COUNTER_NAMES_H
#define PLANESTAT_SOURCES_COUNTER_NAMES_H

#include <planestat/counters.h>

/* The counter that an RDMA driver's statistic adds to, or -1. */
int device_counter_named(const char *name);

/* The counter that an "ethtool -S" statistic is, or -1. */
int ethtool_counter_named(const char *name);

#endif
