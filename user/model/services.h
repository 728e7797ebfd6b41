/* SPDX-License-Identifier: GPL-2.0-only */
/* The storage and management services known by their port numbers. */
#ifndef PLANESTAT_MODEL_SERVICES_H
#define PLANESTAT_MODEL_SERVICES_H

#include <planestat/tables.h>
#include "lib/base.h"

/* As Linux has it by default. */
#define FIRST_EPHEMERAL_PORT 32768

struct known_service {
	const char *name; /* several rows may share one */
	struct ps_service service; /* with no planes yet */
};

/* The narrower of two overlapping rows comes first. */
extern const struct known_service known_services[];
extern const size_t nr_known_services;

/* The name of the service on @port, or NULL. */
const char *service_name(unsigned int port);

/* Whether @port is a storage service's beyond doubt. */
bool service_is_storage(unsigned int port);

#endif
