// SPDX-License-Identifier: GPL-2.0-only
#include "bench/rdma.h"
#include "lib/addr.h"

#define MOST_READS 128
#define HOP_LIMIT 255
#define SHORTEST_RNR_WAIT 1

static int failed(struct leg *leg, const char *call)
{
	return leg_fail(leg, TROUBLE_SET_UP, "%s failed: %s", call, strerror(errno));
}

/* Queues are pinned, as buffers are. */
static int failed_to_pin(struct leg *leg, const char *call)
{
	leg->unpinned = errno;
	return failed(leg, call);
}

static int open_device(struct rdma *r)
{
	struct ibv_device **devices = lib.ibv_get_device_list(NULL), **device = devices;
	struct leg *leg = r->leg;

	while (device && *device && strcmp((*device)->name, leg->end.device))
		device++;
	if (!device || !*device)
		leg_fail(leg, TROUBLE_SET_UP, "libibverbs does not list %s", leg->end.device);
	else if (!(r->context = lib.ibv_open_device(*device)))
		failed(leg, "ibv_open_device");
	if (devices)
		lib.ibv_free_device_list(devices);
	return r->context ? 0 : -EIO;
}

static int describe_port(struct rdma *r)
{
	struct ibv_port_attr port = { 0 };
	struct ibv_device_attr device;
	struct leg *leg = r->leg;

	errno = lib.ibv_query_device(r->context, &device) ?:
			lib.ibv_query_port(r->context, leg->end.port, (void *)&port);
	if (errno)
		return failed(leg, "ibv_query_port");
	if (port.state != IBV_PORT_ACTIVE)
		return leg_fail(leg, TROUBLE_DOWN, "the port is not active");
	leg->end.mtu = 128U << port.active_mtu;
	leg->own.reads =
		MAX(1, MIN(MOST_READS, MIN(device.max_qp_rd_atom, device.max_qp_init_rd_atom)));
	r->global = port.link_layer == IBV_LINK_LAYER_ETHERNET ||
		    (port.flags & IBV_QPF_GRH_REQUIRED);
	if (port.link_layer == IBV_LINK_LAYER_ETHERNET)
		return 0;
	leg->own.lid = port.lid;
	leg->end.lid = port.lid;
	return 0;
}

int rdma_make_qp(struct rdma *r, struct queue *queue)
{
	/* No call tells how much a device can send inline. */
	static const __u32 inline_sizes[] = { 220, 96, 32, 0 };

	for (size_t i = 0; !queue->qp && i < ARRAY_SIZE(inline_sizes); i++) {
		struct ibv_qp_init_attr wanted = {
			.send_cq = r->cq,
			.recv_cq = r->cq,
			.cap = { SEND_DEPTH, rdma_receives(r->leg) ? RECEIVE_DEPTH : 1, 1, 1,
				 inline_sizes[i] },
			.qp_type = IBV_QPT_RC,
		};

		if (inline_sizes[i] > r->inline_bytes)
			continue;
		if (!queue->id)
			queue->qp = lib.ibv_create_qp(r->pd, &wanted);
		else if (!lib.rdma_create_qp(queue->id, r->pd, &wanted))
			queue->qp = queue->id->qp;
		r->inline_bytes = inline_sizes[i];
	}
	return queue->qp ? 0 : failed_to_pin(r->leg, "ibv_create_qp");
}

static int make_queues(struct rdma *r)
{
	struct leg *leg = r->leg;
	struct ibv_qp_attr init = {
		.qp_state = IBV_QPS_INIT,
		.pkey_index = leg->pkey_index,
		.port_num = leg->end.port,
		.qp_access_flags = IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ,
	};

	for (__u32 i = 0; i < leg->spec.qps; i++) {
		struct queue *queue = &r->queues[i];

		if (rdma_make_qp(r, queue))
			return -EIO;
		errno = lib.ibv_modify_qp(queue->qp, &init,
					  IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT |
						  IBV_QP_ACCESS_FLAGS);
		if (errno)
			return failed(leg, "ibv_modify_qp");
		if (engine_fill(r, queue))
			return -EIO;
		leg->own.qpns[i] = queue->qp->qp_num;
	}
	return 0;
}

static int open_leg(struct leg *leg)
{
	struct rdma *r = must(calloc(1, sizeof(*r)));
	int depth = SEND_DEPTH + (rdma_receives(leg) ? RECEIVE_DEPTH : 0);
	struct error error;

	leg->state = r;
	r->leg = leg;
	r->inline_bytes = leg->spec.gpu ? 0 : UINT32_MAX;
	if (library_load(LIBRARY_VERBS, &error) ||
	    (leg->spec.rdma_cm && library_load(LIBRARY_CM, &error)))
		return leg_fail(leg, TROUBLE_SET_UP, "%s", error.text);
	if ((leg->spec.rdma_cm ? cm_open(r) : open_device(r)) || describe_port(r))
		return -EIO;

	r->pd = lib.ibv_alloc_pd(r->context);
	if (!r->pd)
		return failed(leg, "ibv_alloc_pd");
	r->channel = lib.ibv_create_comp_channel(r->context);
	if (!r->channel)
		return failed(leg, "ibv_create_comp_channel");
	r->cq = lib.ibv_create_cq(r->context, depth * leg->spec.qps, NULL, r->channel, 0);
	if (!r->cq)
		return failed_to_pin(leg, "ibv_create_cq");
	if (buffer_open(&r->buffer, leg, r->pd))
		return -EIO;
	leg->own.buffer = r->buffer.address;
	leg->own.rkey = r->buffer.mr->rkey;
	return leg->spec.rdma_cm ? 0 : make_queues(r);
}

static __u32 first_psn(const struct leg_address *address)
{
	return address->key >> 40;
}

static int connect_queue(struct rdma *r, unsigned int i)
{
	struct leg *leg = r->leg;
	__u8 reads = MAX(1, MIN(leg->own.reads, leg->peer.reads));
	struct ibv_qp_attr attr = {
		.qp_state = IBV_QPS_RTR,
		.path_mtu = __builtin_ctz(MAX(leg->mtu, 256) / 128),
		.dest_qp_num = leg->peer.qpns[i],
		.rq_psn = first_psn(&leg->peer),
		.sq_psn = first_psn(&leg->own),
		.max_dest_rd_atomic = reads,
		.max_rd_atomic = reads,
		.min_rnr_timer = SHORTEST_RNR_WAIT,
		.timeout = rdma_timeout(leg),
		.retry_cnt = ALL_RETRIES,
		.rnr_retry = ALL_RETRIES,
		.ah_attr = { .grh = { .sgid_index = leg->end.gid_index,
				      .hop_limit = HOP_LIMIT,
				      .traffic_class = leg->spec.traffic_class },
			     .dlid = leg->peer.lid,
			     .sl = leg->spec.service_level,
			     /* InfiniBand needs one only between subnets. */
			     .is_global = r->global ||
					  leg->own.gid.halves[0] != leg->peer.gid.halves[0],
			     .port_num = leg->end.port },
	};
	int err;

	memcpy(&attr.ah_attr.grh.dgid, &leg->peer.gid, sizeof(leg->peer.gid));
	err = lib.ibv_modify_qp(r->queues[i].qp, &attr,
				IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN |
					IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC |
					IBV_QP_MIN_RNR_TIMER);
	attr.qp_state = IBV_QPS_RTS;
	err = err   ?:
		      lib.ibv_modify_qp(r->queues[i].qp, &attr,
					IBV_QP_STATE | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT |
						IBV_QP_RNR_RETRY | IBV_QP_SQ_PSN |
						IBV_QP_MAX_QP_RD_ATOMIC);
	return err ? leg_fail(leg, TROUBLE_SILENT, "connecting a queue pair to %s failed: %s",
			      addr_text(&leg->peer.gid).s, strerror(err)) :
		     0;
}

static int connect_leg(struct leg *leg)
{
	int err = 0;

	if (leg->spec.rdma_cm)
		return cm_connect(leg->state);
	for (__u32 i = 0; !err && i < leg->spec.qps; i++)
		err = connect_queue(leg->state, i);
	return err;
}

static void close_leg(struct leg *leg)
{
	struct rdma *r = leg->state;

	for (struct queue *queue = r->queues; queue < r->queues + MOST_QPS; queue++) {
		if (queue->qp && queue->id)
			lib.rdma_destroy_qp(queue->id);
		else if (queue->qp)
			lib.ibv_destroy_qp(queue->qp);
	}
	buffer_close(&r->buffer);
	if (r->cq)
		lib.ibv_destroy_cq(r->cq);
	if (r->channel)
		lib.ibv_destroy_comp_channel(r->channel);
	if (r->pd)
		lib.ibv_dealloc_pd(r->pd);
	if (r->events)
		cm_close(r);
	else if (r->context)
		lib.ibv_close_device(r->context);
	free(r);
}

const struct leg_transport rdma_transport = {
	.open = open_leg,
	.connect = connect_leg,
	.probe = engine_probe,
	.arm = engine_arm,
	.stream = engine_stream,
	.ping_pong = engine_ping_pong,
	.verify = engine_verify,
	.close = close_leg,
};
