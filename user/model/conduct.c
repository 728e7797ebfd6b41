// SPDX-License-Identifier: GPL-2.0-only
#include "lib/addr.h"
#include "model/conduct.h"
#include "model/services.h"

/* A ring or a tree has a few neighbours, and one is enough to name a job. */
#define MAX_ACQUAINTANCES 64

/* Well under a leak's threshold, even when it is spread over sixteen sockets to each of many peers. */
#define BULK_BYTES (128 << 10)

#define RING_MS 60000

static bool is_rendezvous(__u16 port)
{
	return port == 29400 || port == 29500;
}

/* Object stores, model servers, proxies, databases and queues. No collective library listens on these. */
static bool is_service(const struct connection *c)
{
	static const __u16 ports[] = { 3128, 3306, 5432, 6379, 8000, 8001,  8002,  8020,  8080,
				       8443, 8888, 9000, 9092, 9866, 11211, 27017, 30000, 50051 };

	if (c->opening)
		return c->opening == PS_OPENING_HTTP;
	for (size_t i = 0; i < ARRAY_SIZE(ports); i++)
		if (c->server_port == ports[i])
			return true;
	return c->service || c->server_port < 1024;
}

static bool is_set_up(const struct connection *c)
{
	return c->opening == PS_OPENING_SET_UP || c->opening == PS_OPENING_QP_SET_UP ||
	       (!c->opening && is_rendezvous(c->server_port));
}

static bool has_thread(const struct threads *threads, __u32 id)
{
	for (unsigned int i = 0; i < MIN(threads->n, PROCESS_THREADS); i++)
		if (threads->ids[i] == id)
			return true;
	return false;
}

static void add_thread(struct threads *threads, __u32 id)
{
	if (id && !has_thread(threads, id))
		threads->ids[threads->n++ % PROCESS_THREADS] = id;
}

static struct acquaintance *acquaintance(const struct process *process, const union ps_addr *peer)
{
	vec_for_each(known, &process->acquaintances)
		if (addr_equal(&known->peer, peer))
			return known;
	return NULL;
}

/* The oldest makes room, so a job's first peers cannot crowd out those that it exchanges with now. */
static struct acquaintance *make_acquaintance(struct process *process, const union ps_addr *peer)
{
	typeof(process->acquaintances) *all = &process->acquaintances;

	if (all->n == MAX_ACQUAINTANCES)
		memmove(all->at, all->at + 1, --all->n * sizeof(*all->at));
	vec_push(all)->peer = *peer;
	return &all->at[all->n - 1];
}

/* A collective's payload goes from the client, or both ways. A download's and an answer's comes back. */
bool conduct_is_bulk(const struct connection *c)
{
	if (is_service(c) || is_set_up(c))
		return false;
	if (c->opening == PS_OPENING_GLOO)
		return c->forward + c->backward >= BULK_BYTES;
	return c->forward >= BULK_BYTES && c->forward >= c->backward / 4;
}

void conduct_note(struct process *process, const struct connection *c, __u64 ms)
{
	struct acquaintance *known;

	if (is_service(c))
		return;
	known = acquaintance(process, &c->peer) ?: make_acquaintance(process, &c->peer);
	known->set_up |= is_set_up(c);
	known->accepted_from |= c->accepted;
	known->connected_to |= !c->accepted;

	if (c->opening == PS_OPENING_QP_SET_UP)
		add_thread(&process->set_up_threads, c->thread);
	if (c->server_port >= FIRST_EPHEMERAL_PORT && conduct_is_bulk(c))
		*(c->accepted ? &process->received_ms : &process->sent_ms) = ms;
}

/* What a job's processes have shown between them. */
struct dealings {
	struct acquaintance with_peer;
	bool has_set_up, sends, receives;
};

static void add_dealings(struct dealings *all, const struct process *process,
			 const union ps_addr *peer, __u64 ms)
{
	vec_for_each(known, &process->acquaintances) {
		all->has_set_up |= known->set_up;
		if (!addr_equal(&known->peer, peer))
			continue;
		all->with_peer.set_up |= known->set_up;
		all->with_peer.accepted_from |= known->accepted_from;
		all->with_peer.connected_to |= known->connected_to;
	}
	all->sends |= process->gpu && process->sent_ms && ms - process->sent_ms <= RING_MS;
	all->receives |= process->gpu && process->received_ms &&
			 ms - process->received_ms <= RING_MS;
}

enum inference conduct_judge(const struct roster *roster, const struct process *process,
			     const struct connection *c, __u64 ms)
{
	struct dealings all = { 0 };

	if (!process->gpu)
		return INFERRED_NOT;
	if (c->opening == PS_OPENING_GLOO || c->opening == PS_OPENING_NCCL_LIKE)
		return INFERRED_FROM_FRAMING;

	roster_for_each(other, roster) if (owners_work_together(&other->owner, &process->owner))
		add_dealings(&all, other, &c->peer, ms);

	/* A node has another address on each plane, and only a job's nodes have one on a rail. */
	if (all.with_peer.set_up || (all.has_set_up && c->compute_peer))
		return INFERRED_FROM_SET_UP;
	if (all.with_peer.accepted_from && all.with_peer.connected_to)
		return INFERRED_FROM_MUTUAL;
	if (all.sends && all.receives && c->server_port >= FIRST_EPHEMERAL_PORT)
		return INFERRED_FROM_RING;
	return INFERRED_NOT;
}

void conduct_note_rail(struct process *process, const struct ps_qp *qp)
{
	add_thread(&process->rail_threads, qp->thread);
}

bool conduct_may_misuse_storage(const struct process *process, const struct ps_port *port,
				const struct habitat *habitat)
{
	enum hca_naming naming = habitat_names_hca(habitat, port->device, port->rdma_port);

	return naming != HCA_EXCLUDED &&
	       (process->set_up_threads.n || (process->gpu && naming == HCA_SELECTED));
}

/*
 * GPUDirect Storage runs in the same process as NCCL, but not in the same thread: one thread of
 * NCCL's makes both its set-up connections and all of its queue pairs.
 */
enum inference conduct_judge_storage(const struct process *process, const struct ps_qp *qp,
				     const struct habitat *habitat)
{
	enum hca_naming naming = habitat_names_hca(habitat, qp->device, qp->port);
	/* With no module, a peer is known only through rdma_cm, which NCCL does not use. */
	bool by_rdma_cm = (qp->flags & PS_QP_PEER_IP) && !(qp->flags & PS_QP_PATH);

	if (naming == HCA_EXCLUDED || by_rdma_cm)
		return INFERRED_NOT;
	if (has_thread(&process->set_up_threads, qp->thread))
		return INFERRED_FROM_QP_SET_UP;
	if (process->gpu && has_thread(&process->rail_threads, qp->thread))
		return INFERRED_FROM_RAILS;
	/* If other threads have been seen to be NCCL's, this one is not. */
	if (process->rail_threads.n)
		return INFERRED_NOT;
	if (process->gpu && naming == HCA_SELECTED)
		return INFERRED_FROM_SELECTOR;
	/* Only the module would have seen the queue pairs that those connections were for. */
	return process->set_up_threads.n && (qp->flags & PS_QP_PATH) ? INFERRED_FROM_QP_SET_UP :
								       INFERRED_NOT;
}
