/* SPDX-License-Identifier: GPL-2.0-only */
/* A forecast: the verdict, what would be chosen, and then what is wrong with it. */
#ifndef PLANESTAT_VIEWS_PREFLIGHT_H
#define PLANESTAT_VIEWS_PREFLIGHT_H

#include "rules/forecast.h"
#include "views/views.h"

/* Each returns the command's exit code. */
int view_preflight(struct output *out, const struct forecast *forecast);

/* Only the right settings, for a shell to evaluate. */
int view_right_settings(struct output *out, const struct forecast *forecast);

#endif
