/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Loads bpf/verbs.bpf.c and keeps it attached. Nothing is pinned, so it ends with this process,
 * however that ends. They are kprobes, which unlike fentry need no BTF and hold no module.
 */
#ifndef PLANESTAT_SOURCES_VERBS_PROBES_H
#define PLANESTAT_SOURCES_VERBS_PROBES_H

#include <planestat/verbs.h>
#include "model/model.h"
#include "verbs.skel.h"

/* The probes in one module. */
struct probe_set {
	VEC(struct bpf_link *) links;
	__u64 loaded; /* differs each time that the module is; 0 while it is not */
};

struct verbs_probes {
	struct verbs_bpf *bpf; /* NULL if they were refused */
	struct layer_state state;
	struct probe_set uverbs, mlx5;
};

/* Without @tracing, they only count failures. It is no failure that ib_uverbs is not loaded. */
int verbs_probes_open(struct verbs_probes *probes, bool tracing, struct error *error);
void verbs_probes_close(struct verbs_probes *probes);

/* A kprobe dies with its module. Returns whether ib_uverbs has come or gone. */
bool verbs_probes_follow(struct verbs_probes *probes);

/* Who made a call. */
struct owner verbs_probes_owner(const struct verbs_probes *probes, const struct ps_call *call);

/* Copies up to @room of a hash map's keys, of @size bytes each, and returns how many. */
size_t verbs_map_keys(int map, void *keys, size_t size, size_t room);

/* The name of the device behind a call's node; empty if it has gone. */
void verbs_node_device(__u32 node, char device[PS_DEVICE_NAME]);

#endif
