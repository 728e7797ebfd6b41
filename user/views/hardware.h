/* SPDX-License-Identifier: GPL-2.0-only */
/* What an audit shows of the hardware itself. docs/audit-hardware.md lists the keys. */
#ifndef PLANESTAT_VIEWS_HARDWARE_H
#define PLANESTAT_VIEWS_HARDWARE_H

#include "model/facts.h"
#include "views/output.h"

/* For people, a tree, if there is a GPU; for scripts, a row for each GPU. */
void show_topology(struct output *out, const struct facts *facts);

/* The links and their neighbours, GPUDirect and the BMC. People get the links only if @verbose, or a neighbour is known. */
void show_hardware(struct output *out, const struct facts *facts, bool verbose);

#endif
