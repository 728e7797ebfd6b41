/* SPDX-License-Identifier: GPL-2.0-only */
/* The steps that the tests' verbs clients share. Each ends the program if it fails. */
#ifndef PLANESTAT_TESTS_VERBS_CLIENT_H
#define PLANESTAT_TESTS_VERBS_CLIENT_H

#include <err.h>
#include <infiniband/verbs.h>

static inline struct ibv_context *open_device(const char *name)
{
	struct ibv_device **devices = ibv_get_device_list(NULL);
	struct ibv_context *context = NULL;

	for (int i = 0; devices && devices[i]; i++)
		if (!strcmp(ibv_get_device_name(devices[i]), name))
			context = ibv_open_device(devices[i]);
	if (!context)
		err(1, "cannot open %s", name);
	ibv_free_device_list(devices);
	return context;
}

/* @pd or @cq may be NULL, from a call that has just failed. */
static inline struct ibv_qp *create_qp(struct ibv_pd *pd, struct ibv_cq *cq)
{
	struct ibv_qp_init_attr attr = {
		.send_cq = cq, .recv_cq = cq, .cap = { 16, 1, 1, 1 }, .qp_type = IBV_QPT_RC
	};
	struct ibv_qp *qp = pd && cq ? ibv_create_qp(pd, &attr) : NULL;

	if (!qp)
		err(1, "cannot create a queue pair");
	return qp;
}

static inline void modify_qp(struct ibv_qp *qp, struct ibv_qp_attr attr, int mask)
{
	errno = ibv_modify_qp(qp, &attr, IBV_QP_STATE | mask);
	if (errno)
		err(1, "cannot move to state %d", attr.qp_state);
}

static inline void connect_qp(struct ibv_qp *qp, const struct ibv_ah_attr *path, uint32_t peer_qpn)
{
	modify_qp(qp, (struct ibv_qp_attr){ .qp_state = IBV_QPS_INIT, .port_num = 1 },
		  IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS);
	modify_qp(qp,
		  (struct ibv_qp_attr){ .qp_state = IBV_QPS_RTR,
					.path_mtu = IBV_MTU_1024,
					.dest_qp_num = peer_qpn,
					.ah_attr = *path },
		  IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
			  IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER);
	modify_qp(qp, (struct ibv_qp_attr){ .qp_state = IBV_QPS_RTS },
		  IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_SQ_PSN |
			  IBV_QP_MAX_QP_RD_ATOMIC);
}

#endif
