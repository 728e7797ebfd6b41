/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The flow table.
 *
 * Flows live in the slots of an array, which the agent maps. A hash map finds
 * a key's slot, and settles races between CPUs. In front of it, a hint names
 * the slot last seen for a cheap hash; whoever follows one checks the key, so
 * hints need no locking and are never cleared.
 *
 * The agent retires a slot by deleting its key from the index and clearing
 * its ifindex, and frees it a sweep later, when no program can hold it.
 */
#ifndef PLANESTAT_FLOWS_H
#define PLANESTAT_FLOWS_H

#include "packet.h"

#define NO_SLOT PS_MAX_FLOWS

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, PS_MAX_FLOWS);
	__type(key, __u32);
	__type(value, struct ps_flow);
} flows SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, PS_MAX_FLOWS);
	__type(key, struct ps_flow_key);
	__type(value, __u32);
} flow_index SEC(".maps");

/* One value rather than an array of them, which would pad each to 8 bytes. */
struct hints {
	__u32 slots[1 << PS_HINT_BITS];
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct hints);
} flow_hints SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_STACK);
	__uint(max_entries, PS_MAX_FLOWS);
	__type(value, __u32);
} free_slots SEC(".maps");

struct slot_lock {
	struct bpf_spin_lock lock; /* guards ps_state.slots_used */
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct slot_lock);
} slot_lock SEC(".maps");

/* Stands in for a slot while a packet that found no room is judged. */
struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct ps_flow);
} spare_flow SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct ps_state);
} state SEC(".maps");

static __always_inline void *array_at(void *map, __u32 index)
{
	return bpf_map_lookup_elem(map, &index);
}

static __always_inline struct ps_flow *flow_at(__u32 slot)
{
	return slot == NO_SLOT ? array_at(&spare_flow, 0) : array_at(&flows, slot);
}

/*
 * Flows that share a hint only cost each other a lookup in the index, so this
 * needs no secret. IPv6 addresses come folded to a word each.
 */
static __always_inline __u32 *flow_hint(__u32 ifindex, __u32 local, __u32 peer, __u32 local_port,
					__u32 peer_port)
{
	struct hints *hints = array_at(&flow_hints, 0);
	__u64 hash = (__u64)(local + ifindex) << 32 | peer;

	if (!hints)
		return NULL;
	hash = hash * 0x9e3779b97f4a7c15 + (local_port << 16 | peer_port) * 0xd6e8feb86659fd93;
	return &hints->slots[hash >> (64 - PS_HINT_BITS)];
}

static __always_inline __u32 fold_ipv6(const __be32 *addr)
{
	return addr[1] * 31 + addr[2] * 7 + addr[3];
}

static __always_inline void flow_set_hint(const struct ps_flow_key *key, __u32 slot)
{
	const struct ps_tuple *t = &key->tuple;
	bool v6 = t->family == 6;
	__u32 *hint = flow_hint(key->ifindex, v6 ? fold_ipv6(t->v6.local) : t->v4.local,
				v6 ? fold_ipv6(t->v6.peer) : t->v4.peer, t->local_port,
				t->peer_port);

	if (hint && *hint != slot)
		*hint = slot;
}

/* Reusing slots first keeps the part that the agent must scan short. */
static __always_inline __u32 slot_take(struct ps_state *shared)
{
	struct slot_lock *guard = array_at(&slot_lock, 0);
	__u32 slot = NO_SLOT;

	if (!bpf_map_pop_elem(&free_slots, &slot))
		return slot;
	if (!guard || shared->slots_used >= PS_MAX_FLOWS)
		return NO_SLOT;

	bpf_spin_lock(&guard->lock);
	slot = shared->slots_used;
	if (slot < PS_MAX_FLOWS)
		shared->slots_used = slot + 1;
	bpf_spin_unlock(&guard->lock);
	return slot;
}

/* Returns @key's slot, taking one if need be, or NO_SLOT. */
static __always_inline __u32 flow_slot(const struct ps_flow_key *key, struct ps_state *shared)
{
	__u32 *found = bpf_map_lookup_elem(&flow_index, key);
	struct ps_flow *flow;
	__u32 slot;

	if (found)
		return *found;

	slot = slot_take(shared);
	flow = array_at(&flows, slot);
	if (!flow)
		return NO_SLOT;

	/* A free slot is all zeroes, so no hint can settle on it yet. */
	flow->key = *key;
	if (!bpf_map_update_elem(&flow_index, key, &slot, BPF_NOEXIST)) {
		flow->state = PS_SLOT_LIVE;
		return slot;
	}

	/* Another CPU got there first. */
	bpf_map_push_elem(&free_slots, &slot, 0);
	found = bpf_map_lookup_elem(&flow_index, key);
	return found ? *found : NO_SLOT;
}

#endif
