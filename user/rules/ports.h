/* SPDX-License-Identifier: GPL-2.0-only */
/* What the rules about ports share. */
#ifndef PLANESTAT_RULES_PORTS_H
#define PLANESTAT_RULES_PORTS_H

#include "rules/rules.h"

/* Adds a finding about a row, naming the processes that were on it at @when. */
struct finding *port_finding(const struct model *model, finding_list *findings, unsigned int row,
			     const char *code, __s64 when);

/* Ends a finding's evidence with those processes. */
void port_finding_end(const struct model *model, struct finding *finding);

/* The row with a port's RDMA device: its own, or its bond's. Or -1. */
int port_rdma_row(const struct model *model, unsigned int row);

/* Whether it is in a plane where jobs' RDMA belongs. */
bool port_is_fabric(const struct model *model, unsigned int row);

/* Bytes a second on the wire, IP and RDMA; NAN if unknown. */
float port_rate(const struct model *model, unsigned int row, enum ps_direction dir);

/* The link's speed in bytes a second; NAN if unknown. */
float port_speed(const struct model *model, unsigned int row);

/* Its own netdev's name, even in a bond; or else its device's. */
const char *port_name(const struct model *model, unsigned int row);

#endif
