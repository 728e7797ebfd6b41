// SPDX-License-Identifier: GPL-2.0-only
/* Connects a leg's queue pairs through rdma_cm, which chooses their GIDs and their MTU itself. */
#include <endian.h>
#include <poll.h>
#include "bench/channel.h"
#include "bench/rdma.h"
#include "lib/addr.h"

#define RESOLVE_MS 2000

static int failed(struct rdma *r, enum trouble_kind kind, const char *call)
{
	return leg_fail(r->leg, kind, "%s failed: %s", call, strerror(errno));
}

static void set_options(struct rdma *r, struct rdma_cm_id *id)
{
	__u8 timeout = rdma_timeout(r->leg);

	lib.rdma_set_option(id, RDMA_OPTION_ID, RDMA_OPTION_ID_TOS, &r->leg->spec.traffic_class, 1);
	lib.rdma_set_option(id, RDMA_OPTION_ID, RDMA_OPTION_ID_ACK_TIMEOUT, &timeout, 1);
}

static int make_id(struct rdma *r, struct rdma_cm_id **id)
{
	if (lib.rdma_create_id(r->events, id, NULL, RDMA_PS_TCP))
		return failed(r, TROUBLE_SET_UP, "rdma_create_id");
	set_options(r, *id);
	return 0;
}

int cm_open(struct rdma *r)
{
	struct leg *leg = r->leg;
	union socket_address own = socket_address(&leg->own.ip, 0);

	r->events = lib.rdma_create_event_channel();
	if (!r->events)
		return failed(r, TROUBLE_SET_UP, "opening /dev/infiniband/rdma_cm");
	if (make_id(r, &r->bound))
		return -EIO;
	if (lib.rdma_bind_addr(r->bound, &own.any))
		return failed(r, TROUBLE_SET_UP, "rdma_bind_addr");
	r->context = r->bound->verbs;
	if (!r->context || strcmp(r->context->device->name, leg->end.device))
		return leg_fail(leg, TROUBLE_SET_UP,
				"rdma_cm takes %s for another device's address",
				addr_text(&leg->own.ip).s);
	if (leg->spec.passive && lib.rdma_listen(r->bound, MOST_QPS))
		return failed(r, TROUBLE_SET_UP, "rdma_listen");
	leg->own.port = be16toh(lib.rdma_get_src_port(r->bound));
	return 0;
}

/* Returns whether a request has brought this leg's key. */
static bool is_invited(const struct rdma *r, const struct rdma_cm_event *event)
{
	__be64 key = htobe64(r->leg->own.key);

	return event->id->verbs == r->context &&
	       event->param.conn.private_data_len >= sizeof(key) &&
	       !memcmp(event->param.conn.private_data, &key, sizeof(key));
}

static int await(struct rdma *r, enum rdma_cm_event_type wanted, struct rdma_cm_id **id)
{
	__u64 deadline_ms = now_ms() + STALL_MS;

	for (;;) {
		struct rdma_cm_event *event, seen;
		bool stranger;

		if (socket_wait(r->events->fd, POLLIN, deadline_ms, true) ||
		    lib.rdma_get_cm_event(r->events, &event))
			return leg_fail(r->leg, TROUBLE_SILENT, "rdma_cm had no answer from %s",
					addr_text(&r->leg->peer.ip).s);
		seen = *event;
		stranger = seen.event == RDMA_CM_EVENT_CONNECT_REQUEST &&
			   (seen.event != wanted || !is_invited(r, event));
		lib.rdma_ack_cm_event(event);
		if (stranger) {
			lib.rdma_reject(seen.id, NULL, 0);
			lib.rdma_destroy_id(seen.id);
			continue;
		}
		if (seen.event != wanted)
			return leg_fail(r->leg, TROUBLE_SILENT, "rdma_cm to %s gave %s (%d)",
					addr_text(&r->leg->peer.ip).s,
					lib.rdma_event_str(seen.event), seen.status);
		*id = seen.id;
		return 0;
	}
}

static int resolve(struct rdma *r, struct queue *queue)
{
	union socket_address own = socket_address(&r->leg->own.ip, 0);
	union socket_address peer = socket_address(&r->leg->peer.ip, r->leg->peer.port);
	struct rdma_cm_id *id;

	if (make_id(r, &queue->id))
		return -EIO;
	if (lib.rdma_resolve_addr(queue->id, &own.any, &peer.any, RESOLVE_MS))
		return failed(r, TROUBLE_SILENT, "rdma_resolve_addr");
	if (await(r, RDMA_CM_EVENT_ADDR_RESOLVED, &id))
		return -EIO;
	if (lib.rdma_resolve_route(queue->id, RESOLVE_MS))
		return failed(r, TROUBLE_SILENT, "rdma_resolve_route");
	return await(r, RDMA_CM_EVENT_ROUTE_RESOLVED, &id);
}

/* One at a time, so that the two ends' queue pairs match by their order. */
static int connect_queue(struct rdma *r, struct queue *queue)
{
	struct leg *leg = r->leg;
	__u8 reads = MAX(1, MIN(leg->own.reads, leg->peer.reads));
	__be64 key = htobe64(leg->peer.key);
	struct rdma_conn_param offer = { &key,
					 sizeof(key),
					 reads,
					 reads,
					 .retry_count = ALL_RETRIES,
					 .rnr_retry_count = ALL_RETRIES };
	struct rdma_cm_id *id;

	if (leg->spec.passive ? await(r, RDMA_CM_EVENT_CONNECT_REQUEST, &queue->id) :
				resolve(r, queue))
		return -EIO;
	if (leg->spec.passive)
		set_options(r, queue->id);
	if (rdma_make_qp(r, queue) || engine_fill(r, queue))
		return -EIO;
	if (leg->spec.passive ? lib.rdma_accept(queue->id, &offer) :
				lib.rdma_connect(queue->id, &offer))
		return failed(r, TROUBLE_SILENT, "connecting through rdma_cm");
	return await(r, RDMA_CM_EVENT_ESTABLISHED, &id);
}

int cm_connect(struct rdma *r)
{
	struct leg *leg = r->leg;
	struct ibv_qp_init_attr made;
	struct ibv_qp_attr attr;

	for (__u32 i = 0; i < leg->spec.qps; i++)
		if (connect_queue(r, &r->queues[i]))
			return -EIO;
	errno = lib.ibv_query_qp(r->queues->qp, &attr, IBV_QP_AV | IBV_QP_PATH_MTU, &made);
	if (errno)
		return failed(r, TROUBLE_SET_UP, "ibv_query_qp");
	leg->mtu = 128U << attr.path_mtu;
	leg->end.gid_index = attr.ah_attr.grh.sgid_index;
	memcpy(&leg->end.gid, &r->queues->id->route.addr.addr.ibaddr.sgid, sizeof(leg->end.gid));
	return 0;
}

void cm_close(struct rdma *r)
{
	for (int i = 0; i < MOST_QPS; i++)
		if (r->queues[i].id)
			lib.rdma_destroy_id(r->queues[i].id);
	if (r->bound)
		lib.rdma_destroy_id(r->bound);
	lib.rdma_destroy_event_channel(r->events);
}
