// SPDX-License-Identifier: GPL-2.0-only
#include <bpf/bpf.h>
#include <netinet/in.h>
#include <sys/mman.h>
#include "lib/addr.h"
#include "sources/flows.h"

#define SWEEP_MS 5000
#define IDLE_MS 60000

/* Up to this many slots take so little time that every poll is a sweep. */
#define FEW_SLOTS 8192

/* Past this many flows, the idle ones go at once, to keep room for a leak. */
#define CROWDED (PS_MAX_FLOWS / 8 * 7)

/* No program holds a slot for longer than one packet. */
#define GRACE_MS 1000

/* Mapped pages count as resident, so only the slots in use are mapped. */
#define MAPPING_STEP 2048

struct flows {
	struct flow_maps maps;
	struct ps_flow *slots;
	VEC(struct note) notes; /* one for each mapped slot */
	VEC(__u32) suspects; /* the slots of flows that are misrouted, or may turn out to be */
	__u32 misroutes; /* ps_state's, at the last sweep */
	__u64 swept_ms;
	unsigned int tracked;
};

static size_t map_slots(struct flows *f)
{
	size_t used = MIN(f->maps.state->slots_used, PS_MAX_FLOWS);
	size_t wanted = roundup(used, MAPPING_STEP), more = wanted - f->notes.n;
	void *slots;

	if (wanted <= f->notes.n)
		return used;
	slots = mmap(NULL, wanted * sizeof(*f->slots), PROT_READ | PROT_WRITE, MAP_SHARED,
		     f->maps.flows, 0);
	must(slots == MAP_FAILED ? NULL : slots);
	if (f->slots)
		munmap(f->slots, f->notes.n * sizeof(*f->slots));
	f->slots = slots;
	vec_extend(&f->notes, more);
	return used;
}

/* Each step is safe to repeat, should the agent die between two. */
static void retire(struct flows *f, __u32 slot, __u64 ms)
{
	struct ps_flow *flow = &f->slots[slot];
	__u32 indexed;

	if (!bpf_map_lookup_elem(f->maps.index, &flow->key, &indexed) && indexed == slot)
		bpf_map_delete_elem(f->maps.index, &flow->key);
	flow->key.ifindex = 0;
	flow->state = PS_SLOT_RETIRED;
	note_forget(&f->notes.at[slot]);
	f->notes.at[slot].active_ms = ms;
}

static void release(struct flows *f, __u32 slot)
{
	f->slots[slot] = (struct ps_flow){ 0 };
	f->notes.at[slot] = (struct note){ 0 };
	bpf_map_update_elem(f->maps.free_slots, NULL, &slot, BPF_ANY);
}

static void sweep(struct flows *f, const struct look *look)
{
	__u64 ms = look->now.ms, idle_ms = f->tracked > CROWDED ? SWEEP_MS : IDLE_MS;

	/* Read first: a flow flagged during the sweep then brings another. */
	f->misroutes = f->maps.state->misroutes;
	f->swept_ms = ms;
	f->suspects.n = 0;
	f->tracked = 0;

	/* Downwards, so that the lowest slots end on top of the free stack. */
	for (__u32 slot = map_slots(f); slot--;) {
		const struct ps_flow *flow = &f->slots[slot];
		struct note *note = &f->notes.at[slot];
		bool suspect;

		if (flow->state == PS_SLOT_RETIRED && ms - note->active_ms >= GRACE_MS)
			release(f, slot);
		if (flow->state != PS_SLOT_LIVE)
			continue;

		suspect = note_look(look, flow, note);
		if (ms - note->active_ms >= idle_ms || !flow->key.ifindex) {
			retire(f, slot, ms);
			continue;
		}
		f->tracked++;
		if (suspect)
			*vec_push(&f->suspects) = slot;
	}
}

struct flows *flows_open(const struct flow_maps *maps, __u64 ms)
{
	struct flows *f = must(calloc(1, sizeof(*f)));

	f->maps = *maps;
	for (__u32 slot = map_slots(f); slot--;)
		note_adopt(&f->slots[slot], &f->notes.at[slot], ms);
	return f;
}

void flows_close(struct flows *f)
{
	if (!f)
		return;
	if (f->slots)
		munmap(f->slots, f->notes.n * sizeof(*f->slots));
	vec_for_each(note, &f->notes)
		note_forget(note);
	vec_free(&f->notes);
	vec_free(&f->suspects);
	free(f);
}

void flows_poll(struct flows *f, struct look *look, bool all)
{
	look->previous_ms = f->swept_ms;
	look_begin(look);
	if (all || f->notes.n <= FEW_SLOTS || f->misroutes != f->maps.state->misroutes ||
	    look->now.ms - f->swept_ms >= SWEEP_MS)
		sweep(f, look);
	else
		vec_for_each(slot, &f->suspects)
			note_look(look, &f->slots[*slot], &f->notes.at[*slot]);

	/* Only now is all the evidence in. */
	vec_for_each(slot, &f->suspects)
		note_charge(look, &f->slots[*slot], &f->notes.at[*slot]);
	look_end(look);
}

unsigned int flows_tracked(const struct flows *f)
{
	return f->tracked;
}

void flows_list(struct flows *f, struct model *model)
{
	for (size_t slot = 0; slot < f->notes.n; slot++) {
		const struct ps_flow *from = &f->slots[slot];
		const struct ps_tuple *t = &from->key.tuple;
		const struct note *note = &f->notes.at[slot];
		struct flow *flow;
		int row;

		if (from->state != PS_SLOT_LIVE || !t->family || from->cell[PS_TX] == PS_CELL_RDMA)
			continue;
		row = ps_find_netdev(&model->s.tables, from->key.ifindex);
		if (row < 0)
			continue;

		flow = vec_push(&model->flows);
		flow->row = row;
		flow->local = tuple_addr(t, true);
		flow->peer = tuple_addr(t, false);
		flow->local_port = ntohs(t->local_port);
		flow->peer_port = ntohs(t->peer_port);
		flow->protocol = t->protocol;
		flow->vlan = t->vlan;
		memcpy(flow->count, from->count, sizeof(flow->count));
		flow->owner = note_owner(from, note);
		flow->verdict = from->verdict;
		/* A wrong egress needs something to have left. */
		if (!from->flagged || model_allows(model, &flow->owner, from->verdict.actual))
			flow->verdict.code = PS_ROUTED_WELL;
		flow->service_port = from->service_port;
		flow->opening = from->opening;
	}
}
