/* SPDX-License-Identifier: GPL-2.0-only */
/* Prometheus's text format. docs/metrics.md lists the series. No label holds a pid, a job or a peer. */
#ifndef PLANESTAT_VIEWS_METRICS_H
#define PLANESTAT_VIEWS_METRICS_H

#include "rules/rules.h"

void view_metrics(FILE *to, const struct model *model);

#endif
