/* SPDX-License-Identifier: GPL-2.0-only */
/* The plane map as written or inferred: the same for every node of a kind. */
#ifndef PLANESTAT_MODEL_MAP_H
#define PLANESTAT_MODEL_MAP_H

#include "model/design.h"
#include "model/exceptions.h"
#include "model/intent.h"
#include "model/node.h"

#define MAP_DEFAULT_PATH "/etc/planestat/planes.yaml"
#define MAP_PATH 256
#define MAP_PATTERN 80
#define MAX_VLAN 4094

/* docs/findings.md gives the reason for each default. */
struct thresholds {
	__u64 leak_bytes;
	__u64 management_bytes;
	__u64 memlock_bytes;
	__u64 window_seconds;
	__u64 storm_percent, global_pause_percent, imbalance_percent;
	__u64 retransmits_per_second;
	__u64 flaps, flap_seconds;
};

#define DEFAULT_THRESHOLDS                    \
	((struct thresholds){                 \
		.leak_bytes = 16 << 20,       \
		.management_bytes = 4 << 10,  \
		.memlock_bytes = 64 << 20,    \
		.window_seconds = 60,         \
		.storm_percent = 30,          \
		.global_pause_percent = 1,    \
		.imbalance_percent = 25,      \
		.retransmits_per_second = 10, \
		.flaps = 2,                   \
		.flap_seconds = 900,          \
	})

struct map_port {
	char pattern[MAP_PATTERN];
	unsigned int line;
};

struct map_plane {
	char name[PS_PLANE_NAME];
	enum ps_role role;
	bool tcp; /* the transport */
	bool guessed;
	struct intent intent;
	struct design design;
	VEC(struct map_port) ports;
	subnet_list subnets;
	service_list services;
};

struct map {
	char path[MAP_PATH]; /* empty if it was inferred */
	char *text; /* of that file, as UTF-8; or NULL */
	unsigned int nr_planes;
	/* PS_NO_PLANE holds the spare ports, and the endpoints to try from anywhere. */
	struct map_plane planes[PS_MAX_PLANES];
	struct thresholds thresholds;
	struct exceptions exceptions;
	__u64 gpus; /* or 0 */
	struct acceptance acceptance[ACCEPTANCE_TESTS];
};

void map_init(struct map *map);
void map_free(struct map *map);

/* Splits "NAME vlan N" or "NAME". Returns N, 0 or -EINVAL; @name has room for MAP_PATTERN. */
int map_split_port(const char *pattern, char *name);

/* Drafts the map of a node that has none, into an initialised @map. */
void map_infer(struct map *map, const struct node *node);

#endif
