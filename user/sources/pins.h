/* SPDX-License-Identifier: GPL-2.0-only */
/* The pinned maps and links, which outlive a crashed agent for the next to adopt. */
#ifndef PLANESTAT_SOURCES_PINS_H
#define PLANESTAT_SOURCES_PINS_H

#include <bpf/libbpf.h>
#include <planestat/maps.h>
#include "lib/log.h"

#define PINS_PARENT "/sys/fs/bpf/planestat"
#define PINS PINS_PARENT "/" PS_MAPS_VERSION

/* Whether an agent of this version left any. */
bool pins_exist(void);

/* Makes the directory, mounting bpffs if nothing has. */
int pins_prepare(struct error *error);

/* Loads @object, taking over the maps that are pinned and pinning the rest. */
int pins_load(struct bpf_object *object, const char *what, struct error *error);

/* Pins nothing, and maps the global variables. */
int programs_load(struct bpf_object_skeleton *skeleton, const char *what, struct error *error);

/* Removes every version's. Unpinning a link detaches its program. */
int pins_remove_all(struct error *error);

#endif
