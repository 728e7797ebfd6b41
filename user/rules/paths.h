/* SPDX-License-Identifier: GPL-2.0-only */
/* What the audit's rules about addresses and routes share. */
#ifndef PLANESTAT_RULES_PATHS_H
#define PLANESTAT_RULES_PATHS_H

#include "lib/addr.h"
#include "rules/audit.h"
#include "rules/remedies.h"

/* A netdev, and the planes whose traffic should have been, or should not be, on it. */
struct culprit {
	__u32 ifindex;
	__u16 expected;
};

/* As audit_fail(), with an observed cause. It is at most a warning if the map was inferred. */
struct finding *path_fail(struct audit *audit, const char *name, const char *subject,
			  const char *code, enum severity severity, struct culprit culprit);

/* "inband+storage", or "no plane" */
struct word path_planes(const struct facts *facts, __u16 planes);

/* "bond0 (inband)" */
struct word path_port(const struct facts *facts, __u32 ifindex);

/* "IPv4" or "IPv6" */
const char *path_family(const union ps_addr *addr);

/* Appends a lookup as it would be typed, and what it gave. */
void path_evidence(struct finding *f, const struct facts *facts, const struct lookup *lookup);

/* The model's address that a bound lookup is from, or NULL. */
const struct address *path_source(const struct facts *facts, const struct lookup *lookup);

bool path_is_infiniband(const struct facts *facts, __u32 ifindex);

/* Whether the map lists @port among the permitted services of one of @planes. */
bool path_permits(const struct facts *facts, __u16 planes, __u32 protocol, __u32 port);

#define for_each_plane(plane, planes)                                \
	for (unsigned int plane = 1; plane < PS_MAX_PLANES; plane++) \
		if ((planes)&PS_PLANE_BIT(plane))

#endif
