// SPDX-License-Identifier: GPL-2.0-only
#include <netinet/in.h>
#include <planestat/opening.h>
#include "lib/addr.h"
#include "model/conduct.h"
#include "model/rails.h"
#include "model/services.h"
#include "sources/notes.h"

/* A forwarded flow never gets an owner, so asking stops, unless it is worth naming. */
#define OWNER_SECONDS 5
#define WORTH_NAMING (256 << 10)

/* Ethernet, IPv6, and TCP with its usual options. */
#define HEADER_BYTES 94

void look_begin(struct look *look)
{
	vec_for_each(address, &look->model->addresses)
		if (rail_shares_prefix(look->model, address))
			*vec_push(&look->exposed) = address;
}

void look_end(struct look *look)
{
	vec_free(&look->exposed);
}

void note_adopt(const struct ps_flow *flow, struct note *note, __u64 ms)
{
	for (int dir = 0; dir < PS_DIRECTIONS; dir++)
		note->bytes[dir] = flow->count[dir].bytes;
	note->active_ms = flow->state == PS_SLOT_RETIRED ? ms : 0;
}

void note_forget(struct note *note)
{
	process_refer(&note->process, NULL);
}

struct owner note_owner(const struct ps_flow *flow, const struct note *note)
{
	struct owner owner = NO_OWNER;

	if (note->process)
		return note->process->owner;
	owner.kernel = note->owned;
	if (owner.kernel)
		copy_name(owner.comm, service_name(flow->service_port) ?: "");
	return owner;
}

static void find_owner(const struct look *look, const struct ps_flow *flow, struct note *note,
		       __u64 added)
{
	struct process *process;
	struct ps_socket socket;

	if (!note->active_ms || note->syns != (__u8)flow->syns) {
		note_forget(note);
		note->syns = flow->syns;
		note->began_s = look->previous_ms / 1000;
		note->inference = INFERRED_NOT;
		note->owned = false;
	} else if (note->owned || (!look->thorough && !flow->flagged && added < WORTH_NAMING &&
				   look->previous_ms / 1000 - note->began_s > OWNER_SECONDS)) {
		return;
	}
	if (!look->owners ||
	    !owners_find(look->owners, flow, note->began_s * 1000ULL, &socket, &process))
		return;
	process_refer(&note->process, process);
	note->thread = socket.owner.thread;
	note->accepted = socket.accepted;
	note->owned = true;
}

static __u64 payload(const struct ps_count *count)
{
	return count->bytes - MIN(count->bytes, count->packets * HEADER_BYTES);
}

static struct connection connection_of(const struct model *model, const struct ps_flow *flow,
				       const struct note *note)
{
	const struct ps_tuple *t = &flow->key.tuple;

	return (struct connection){
		.peer = tuple_addr(t, false),
		.thread = note->thread,
		.server_port = ntohs(note->accepted ? t->local_port : t->peer_port),
		.opening = flow->opening,
		.accepted = note->accepted,
		.service = flow->service_port,
		.compute_peer = PS_PLANE_BIT(flow->verdict.peer_plane) &
				model->s.tables.by_role[PS_ROLE_COMPUTE],
		.forward = payload(&flow->count[note->accepted ? PS_RX : PS_TX]),
		.backward = payload(&flow->count[note->accepted ? PS_TX : PS_RX]),
	};
}

/* Returns whether the flow could yet turn out to be a collective's. */
static bool note_conduct(const struct look *look, const struct ps_flow *flow, struct note *note)
{
	struct connection connection = connection_of(look->model, flow, note);
	struct process *process = note->process;
	bool bulk = conduct_is_bulk(&connection);

	conduct_note(process, &connection, look->now.ms);
	/* The hooks see a GPU opened, but not one that is inherited. */
	process->to_scan |= !process->gpu && !process->scanned && !flow->collective &&
			    (bulk || (flow->opening && flow->opening != PS_OPENING_HTTP));
	process->to_inspect |= flow->opening == PS_OPENING_GLOO ||
			       flow->opening == PS_OPENING_NCCL_LIKE || (bulk && process->gpu);
	return bulk;
}

static struct charge charge_of(const struct look *look, const struct ps_flow *flow,
			       const struct note *note, int row)
{
	struct charge charge = {
		.owner = note_owner(flow, note),
		.verdict = flow->verdict,
		.netdev = model_port_name(look->model, row),
		.device = "",
		.local = tuple_addr(&flow->key.tuple, true),
		.peer = tuple_addr(&flow->key.tuple, false),
		.has_peer = true,
		.service_port = flow->service_port,
		.opening = flow->opening == PS_OPENING_NCCL_LIKE ? PS_OPENING_NCCL : flow->opening,
		/* The next agent after a crash does not know why this one thought so. */
		.inference = note->inference ?:
				     flow->collective && !ps_opening_is_collective(flow->opening) ?
				     INFERRED_FROM_MUTUAL :
				     INFERRED_NOT,
	};

	if (!opening_name(charge.opening))
		charge.opening = PS_OPENING_NONE;
	return charge;
}

/* A flow on one rail with the address of another, as happens when rails share a prefix. */
static void charge_wrong_rail(const struct look *look, const struct ps_flow *flow,
			      const struct note *note, struct ps_bytes added)
{
	const struct model *model = look->model;
	union ps_addr local = tuple_addr(&flow->key.tuple, true);

	vec_for_each(exposed, &look->exposed) {
		struct charge charge;
		int row;

		if (!addr_equal(&(*exposed)->addr, &local) ||
		    !((*exposed)->planes & PS_PLANE_BIT(flow->verdict.actual)))
			continue;
		row = ps_find_netdev(&model->s.tables, flow->key.ifindex);
		if (row < 0 || rail_of_address(model, *exposed) < 0 ||
		    !strcmp((*exposed)->netdev, model_port_name(model, row)))
			return;
		charge = charge_of(look, flow, note, row);
		charge.verdict.code = PS_WRONG_RAIL;
		charge.verdict.expected = charge.verdict.actual;
		charge.inference = INFERRED_NOT;
		charge.bytes = added;
		ledger_charge(&look->books->ledger, &charge, look->now);
	}
}

static void add_uncharged(const struct look *look, struct note *note, struct ps_bytes added)
{
	__u32 now_s = look->now.ms / 1000;

	/* A trickle must not add up to a leak, however long the evidence takes. */
	if (now_s - note->uncharged_s > look->model->s.thresholds.window_seconds) {
		memset(note->uncharged, 0, sizeof(note->uncharged));
		note->uncharged_s = now_s;
	}
	note->uncharged[PS_TX] += added.tx;
	note->uncharged[PS_RX] += added.rx;
}

static __u64 take_growth(const struct ps_flow *flow, struct note *note, enum ps_direction dir)
{
	__u64 added = __atomic_load_n(&flow->count[dir].bytes, __ATOMIC_RELAXED) - note->bytes[dir];

	note->bytes[dir] += added;
	return added;
}

bool note_look(const struct look *look, const struct ps_flow *flow, struct note *note)
{
	struct ps_bytes added = { take_growth(flow, note, PS_TX), take_growth(flow, note, PS_RX) };
	bool active = added.tx || added.rx, had_owner = note->owned;

	if (flow->cell[PS_TX] != PS_CELL_RDMA)
		find_owner(look, flow, note, added.tx + added.rx);
	if (active || !note->active_ms)
		note->active_ms = look->now.ms;
	if (note->process && flow->key.tuple.protocol == IPPROTO_TCP && (active || !had_owner))
		note->suspect = note_conduct(look, flow, note);
	/* What came before the programs' own verdict was rightly routed, by the map of its time. */
	if (flow->flagged && !note->flagged)
		memset(note->uncharged, 0, sizeof(note->uncharged));
	note->flagged = flow->flagged;
	if (!active || flow->cell[PS_TX] == PS_CELL_RDMA)
		return flow->flagged || note->suspect;

	add_uncharged(look, note, added);
	if (note->process && note->process->owner.job)
		ps_add_bytes(&jobs_share(&look->books->jobs, &note->process->owner,
					 look->model->s.tables.planes[flow->verdict.actual].name,
					 NULL, look->now.ms)
				      ->bytes,
			     added);
	charge_wrong_rail(look, flow, note, added);
	return flow->flagged || note->suspect;
}

/* The programs may be writing the same fields; at worst they judge the flow once more. */
static void mark_collective(const struct look *look, struct ps_flow *flow, const struct note *note,
			    struct ps_verdict verdict)
{
	if (!flow->flagged)
		lanes_add_late(look->lanes, flow->lane,
			       note->uncharged[PS_TX] + note->uncharged[PS_RX]);
	flow->collective = true;
	flow->flagged = true;
	flow->verdict = verdict;
	flow->cell[PS_TX] = PS_CELL_MISROUTED;
	flow->cell[PS_RX] = PS_CELL_MISROUTED;
}

static void infer(const struct look *look, struct ps_flow *flow, struct note *note, int row)
{
	const struct ps_tables *t = &look->model->s.tables;
	struct connection c = connection_of(look->model, flow, note);
	struct ps_verdict verdict = ps_judge_flow(t, ps_served(t, row, flow->key.tuple.vlan),
						  ps_peer_planes(t, &c.peer), -1, true);

	/* Gloo has only TCP, so a rail is the right place for it. */
	if ((verdict.code != PS_GPU_LEAK_TCP &&
	     (verdict.code != PS_GPU_TCP_FALLBACK || flow->opening == PS_OPENING_GLOO)) ||
	    ps_is_allowed(t, verdict.actual, &c.peer, PS_SERVICE_TCP, c.server_port) ||
	    model_allows(look->model, &note->process->owner, verdict.actual))
		return;
	note->inference = conduct_judge(&look->books->roster, note->process, &c, look->now.ms);
	if (note->inference)
		mark_collective(look, flow, note, verdict);
}

void note_charge(const struct look *look, struct ps_flow *flow, struct note *note)
{
	int row = ps_find_netdev(&look->model->s.tables, flow->key.ifindex);
	struct charge charge;

	if (row < 0)
		return;
	if (note->suspect && note->process && note->process->gpu && !flow->collective)
		infer(look, flow, note, row);
	if (!flow->flagged)
		return;

	charge = charge_of(look, flow, note, row);
	charge.bytes.tx = flow->cell[PS_TX] == PS_CELL_MISROUTED ? note->uncharged[PS_TX] : 0;
	charge.bytes.rx = flow->cell[PS_RX] == PS_CELL_MISROUTED ? note->uncharged[PS_RX] : 0;
	memset(note->uncharged, 0, sizeof(note->uncharged));
	if (!charge.verdict.code || (!charge.bytes.tx && !charge.bytes.rx) ||
	    model_allows(look->model, &charge.owner, charge.verdict.actual))
		return;
	if (note->process && charge.verdict.code != PS_MANAGEMENT_ON_COMPUTE)
		note->process->to_inspect = true;
	ledger_charge(&look->books->ledger, &charge, look->now);
}
