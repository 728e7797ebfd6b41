/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Notes who the current process is, so that it can be named after it and its
 * cgroups have gone. For programs that run in a process's own context.
 */
#ifndef PLANESTAT_PROCESS_H
#define PLANESTAT_PROCESS_H

#include <stdbool.h>
#include <linux/bpf.h>
#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>
#include <planestat/maps.h>

#define MAX_HIERARCHIES 16
#define MAX_CGROUP_DEPTH 16
#define NS_PER_TICK 10000000 /* of USER_HZ */

/* The members read here; libbpf finds their offsets in the running kernel. */
#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct list_head {
	struct list_head *next;
};

struct kernfs_node {
	const char *name;
	__u64 id;
};

struct cgroup {
	struct cgroup_subsys_state {
		struct cgroup *cgroup;
		struct cgroup_subsys_state *parent;
	} self;
	struct kernfs_node *kn;
};

struct cgrp_cset_link {
	struct cgroup *cgrp;
	struct list_head cgrp_link;
};

struct css_set {
	struct list_head cgrp_links;
};

struct task_struct {
	struct task_struct *group_leader;
	struct css_set *cgroups;
	__u64 start_boottime;
	char comm[PS_COMM];
};
#pragma clang attribute pop

/* Lockdown's confidentiality mode allows only direct loads, and those cannot read a string. */
const volatile bool may_read_kernel;

struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, PS_MAX_CGROUPS);
	__type(key, __u64);
	__type(value, struct ps_cgroups);
} cgroups SEC(".maps");

/* Too large for the stack. */
static struct ps_cgroups no_cgroups;

/* Writes the names from a cgroup up to its root at @length, and returns the new length. */
__noinline int note_hierarchy(__u64 key, __u64 leaf, __u32 length)
{
	struct ps_cgroups *entry = bpf_map_lookup_elem(&cgroups, &key);
	const struct cgroup *cgroup = (void *)leaf;
	__u64 at = length;

	for (int i = 0; may_read_kernel && entry && i < MAX_CGROUP_DEPTH; i++) {
		long size;

		asm volatile("" : "+r"(at));
		if (at >= PS_CGROUP_BYTES)
			break;
		size = bpf_probe_read_kernel_str(entry->names + at, PS_CGROUP_NAME,
						 BPF_CORE_READ(cgroup, kn, name));
		if (size <= 0)
			break;
		at += size;
		if (size == 1)
			return at;
		cgroup = BPF_CORE_READ(cgroup, self.parent, cgroup);
	}
	/* Half of a path could be made to look like any other. */
	return length;
}

/*
 * A task is in one cgroup of each hierarchy: v2's, and on older systems a dozen of v1's. With a
 * @key, this writes their names and returns their length; without, it returns the key.
 */
static __always_inline __u64 walk_cgroups(__u64 key)
{
	const struct task_struct *task = (void *)bpf_get_current_task();
	const struct list_head *head = &BPF_CORE_READ(task, cgroups)->cgrp_links, *at = head;
	__u64 result = 0;

	for (int i = 0; i < MAX_HIERARCHIES; i++) {
		const struct cgrp_cset_link *link;
		const struct cgroup *cgroup;

		at = BPF_CORE_READ(at, next);
		if (at == head)
			break;
		link = (void *)at - bpf_core_field_offset(struct cgrp_cset_link, cgrp_link);
		cgroup = BPF_CORE_READ(link, cgrp);
		if (key)
			result = (__u32)note_hierarchy(key, (__u64)cgroup, result);
		else
			result = (result + BPF_CORE_READ(cgroup, kn, id)) * 0x9e3779b97f4a7c15;
	}
	return result;
}

/* Two CPUs that race here write the same bytes. */
__noinline int note_cgroups(__u64 key)
{
	struct ps_cgroups *entry;

	if (!may_read_kernel || !key)
		return 0;
	bpf_map_update_elem(&cgroups, &key, &no_cgroups, BPF_NOEXIST);
	entry = bpf_map_lookup_elem(&cgroups, &key);
	if (entry)
		entry->length = walk_cgroups(key);
	return 0;
}

/* Fills in a zeroed @owner. User space reads it with process_recall(). */
static __always_inline void note_process(struct ps_owner *owner)
{
	__u64 ids = bpf_get_current_pid_tgid();
	const struct ps_cgroups *known;

	owner->pid = ids >> 32;
	owner->thread = ids;
	owner->uid = bpf_get_current_uid_gid();

	/* The process's name, as NCCL and PyTorch give their threads others. Linux 5.11 added this helper. */
	if (bpf_core_enum_value_exists(enum bpf_func_id, BPF_FUNC_get_current_task_btf)) {
		const struct task_struct *leader = bpf_get_current_task_btf()->group_leader;

		__builtin_memcpy(owner->comm, leader->comm, PS_COMM - 1);
		owner->started = leader->start_boottime / NS_PER_TICK;
	} else {
		bpf_get_current_comm(owner->comm, PS_COMM);
	}

	if (!may_read_kernel)
		return;
	owner->cgroups = walk_cgroups(0);
	known = bpf_map_lookup_elem(&cgroups, &owner->cgroups);
	if (!known || !known->length)
		note_cgroups(owner->cgroups);
}

#endif
