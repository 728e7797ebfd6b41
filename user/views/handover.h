/* SPDX-License-Identifier: GPL-2.0-only */
/* The handover record. docs/report.md lists its parts and keys. */
#ifndef PLANESTAT_VIEWS_HANDOVER_H
#define PLANESTAT_VIEWS_HANDOVER_H

#include "model/bench.h"
#include "model/snapshot.h"
#include "rules/audit.h"
#include "views/document.h"

struct handover {
	const struct snapshot *snapshot;
	const struct audit *audit; /* of its facts */
	bench_list benches; /* that the node took part in */
	__u64 span_ms; /* of the events, before the snapshot was taken */
	bool remapped; /* its own findings were judged by another map */
};

void view_handover(struct document *doc, const struct handover *handover);

/* handover_bench.c */
void handover_benchmarks(struct document *doc, const struct handover *handover);

/* Its sections about the node as it is built. */
void handover_planes(struct document *doc, const struct facts *facts);
void handover_ports(struct document *doc, const struct facts *facts);
void handover_versions(struct document *doc, const struct facts *facts);

/* "rail0 / mlx5_0", "400 Gb/s" and "leaf-01 Ethernet3"; each is empty if it is unknown. */
struct phrase {
	char s[160];
};

struct phrase port_title(const struct model *model, unsigned int row);
struct phrase neighbour_title(const struct neighbour *neighbour);

#endif
