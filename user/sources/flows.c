// SPDX-License-Identifier: GPL-2.0-only
#include <bpf/bpf.h>
#include <netinet/in.h>
#include <sys/mman.h>
#include "lib/addr.h"
#include "sources/flows.h"
#include "sources/owners.h"

#define SWEEP_MS 5000
#define IDLE_MS 60000

/* Past this many flows, the idle ones go at once, to keep room for a leak. */
#define CROWDED (PS_MAX_FLOWS / 8 * 7)

/* No program holds a slot for longer than one packet. */
#define GRACE_MS 1000

/* A flow older than the socket hooks never gets an owner, so asking stops. */
#define OWNER_TRIES 3

/* Mapped pages count as resident, so only the slots in use are mapped. */
#define MAPPING_STEP 2048

/* What the agent remembers of a slot. */
struct note {
	__u64 bytes[PS_DIRECTIONS]; /* when it last looked */
	__u64 active_ms; /* or when the slot was retired */
	struct owner owner;
	__u32 syns; /* when the owner was looked up */
	__u8 tries;
	bool owned;
};

struct flows {
	struct flow_maps maps;
	struct ps_flow *slots;
	VEC(struct note) notes; /* one for each mapped slot */
	VEC(__u32) suspects; /* the slots of misrouted flows */
	__u32 misroutes; /* ps_state's, at the last sweep */
	__u64 swept_ms;
	unsigned int tracked;
};

/* A look at the table. With no ledger, nothing is charged. */
struct look {
	const struct model *model;
	struct ledger *ledger;
	struct moment now;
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

static void find_owner(const struct flows *f, const struct ps_flow *flow, struct note *note,
		       bool insist)
{
	if (note->syns != flow->syns) {
		note->syns = flow->syns;
		note->owned = false;
		note->tries = 0;
	}
	if (note->owned || (note->tries >= OWNER_TRIES && !insist))
		return;
	note->tries += note->tries < OWNER_TRIES;
	note->owner = NO_OWNER;
	note->owned = owners_find(f->maps.owners, &flow->key.tuple, &note->owner);
}

static union ps_addr tuple_addr(const struct ps_tuple *t, bool local)
{
	if (t->family == 4)
		return addr_from(AF_INET, local ? &t->v4.local : &t->v4.peer);
	return addr_from(AF_INET6, local ? t->v6.local : t->v6.peer);
}

static void charge_flow(const struct look *look, const struct ps_flow *flow,
			const struct note *note, const __u64 added[PS_DIRECTIONS])
{
	int row = ps_find_netdev(&look->model->s.tables, flow->key.ifindex);
	union ps_addr peer = tuple_addr(&flow->key.tuple, false);
	struct charge charge = {
		.owner = note->owner,
		.verdict = flow->verdict,
		.device = "",
		.peer = &peer,
		.bytes.tx = flow->cell[PS_TX] == PS_CELL_MISROUTED ? added[PS_TX] : 0,
		.bytes.rx = flow->cell[PS_RX] == PS_CELL_MISROUTED ? added[PS_RX] : 0,
		.service_port = flow->service_port,
		.opening = flow->opening,
	};

	if (row < 0 || !charge.verdict.code || (!charge.bytes.tx && !charge.bytes.rx))
		return;
	charge.netdev = model_port_name(look->model, row);
	ledger_charge(look->ledger, &charge, look->now);
}

static void look_at(struct flows *f, const struct look *look, __u32 slot)
{
	const struct ps_flow *flow = &f->slots[slot];
	struct note *note = &f->notes.at[slot];
	__u64 added[PS_DIRECTIONS];

	for (int dir = 0; dir < PS_DIRECTIONS; dir++) {
		added[dir] = __atomic_load_n(&flow->count[dir].bytes, __ATOMIC_RELAXED) -
			     note->bytes[dir];
		note->bytes[dir] += added[dir];
	}
	if (note->active_ms && !added[PS_TX] && !added[PS_RX])
		return;

	note->active_ms = look->now.ms;
	find_owner(f, flow, note, flow->flagged);
	if (flow->flagged && look->ledger)
		charge_flow(look, flow, note, added);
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
		const struct note *note = &f->notes.at[slot];

		if (flow->state == PS_SLOT_RETIRED && ms - note->active_ms >= GRACE_MS)
			release(f, slot);
		if (flow->state != PS_SLOT_LIVE)
			continue;

		look_at(f, look, slot);
		if (ms - note->active_ms >= idle_ms || !flow->key.ifindex) {
			retire(f, slot, ms);
			continue;
		}
		f->tracked++;
		if (flow->flagged)
			*vec_push(&f->suspects) = slot;
	}
}

struct flows *flows_open(const struct flow_maps *maps, __u64 ms)
{
	struct flows *f = must(calloc(1, sizeof(*f)));

	f->maps = *maps;
	sweep(f, &(struct look){ .now.ms = ms });
	return f;
}

void flows_close(struct flows *f)
{
	if (!f)
		return;
	if (f->slots)
		munmap(f->slots, f->notes.n * sizeof(*f->slots));
	vec_free(&f->notes);
	vec_free(&f->suspects);
	free(f);
}

void flows_poll(struct flows *f, const struct model *model, struct ledger *ledger,
		struct moment now, bool all)
{
	struct look look = { model, ledger, now };

	if (all || f->misroutes != f->maps.state->misroutes || now.ms - f->swept_ms >= SWEEP_MS) {
		sweep(f, &look);
		return;
	}
	vec_for_each(slot, &f->suspects)
		look_at(f, &look, *slot);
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
		struct note *note = &f->notes.at[slot];
		struct flow *flow;
		int row;

		if (from->state != PS_SLOT_LIVE || !t->family || from->cell[PS_TX] == PS_CELL_RDMA)
			continue;
		row = ps_find_netdev(&model->s.tables, from->key.ifindex);
		if (row < 0)
			continue;
		find_owner(f, from, note, true);

		flow = vec_push(&model->flows);
		flow->row = row;
		flow->local = tuple_addr(t, true);
		flow->peer = tuple_addr(t, false);
		flow->local_port = ntohs(t->local_port);
		flow->peer_port = ntohs(t->peer_port);
		flow->protocol = t->protocol;
		flow->vlan = t->vlan;
		memcpy(flow->count, from->count, sizeof(flow->count));
		flow->owner = note->owner;
		flow->verdict = from->verdict;
		/* A wrong egress needs something to have left. */
		if (!from->flagged)
			flow->verdict.code = PS_ROUTED_WELL;
		flow->service_port = from->service_port;
		flow->opening = from->opening;
	}
}
