// SPDX-License-Identifier: GPL-2.0-only
/*
 * The verbs of the control path, for user space alone. They move no data, and no rdma-core provider
 * binds to the device, so a test writes its commands to the uverbs node itself.
 */
#include "fakehca.h"

/* Addresses from here up stand for a GPU's memory. */
#define PEER_MEMORY (1ULL << 46)

struct fh_ucontext {
	struct ib_ucontext core;
};

struct fh_pd {
	struct ib_pd core;
};

struct fh_cq {
	struct ib_cq core;
};

struct fh_counter_set {
	struct rdma_counter core;
};

struct fh_qp {
	struct ib_qp core;
	enum ib_qp_state state;
};

static struct fh_qp *to_qp(struct ib_qp *qp)
{
	return container_of(qp, struct fh_qp, core);
}

static int alloc_ucontext(struct ib_ucontext *context, struct ib_udata *udata)
{
	return 0;
}

static void forget_ucontext(struct ib_ucontext *context)
{
}

static int change_pd(struct ib_pd *pd, struct ib_udata *udata)
{
	return 0;
}

static int create_cq(struct ib_cq *cq, const struct ib_cq_init_attr *attr, fh_request *request)
{
	cq->cqe = attr->cqe;
	return 0;
}

static int destroy_cq(struct ib_cq *cq, struct ib_udata *udata)
{
	return 0;
}

static int create_qp(struct ib_qp *qp, struct ib_qp_init_attr *attr, struct ib_udata *udata)
{
	static atomic_t last_qpn = ATOMIC_INIT(0xff);

	qp->qp_num = atomic_inc_return(&last_qpn);
	return 0;
}

#ifndef HAVE_STAT_DESCS
/* In Linux 5.10, a queue pair's memory is the driver's. */
static struct ib_qp *new_qp(struct ib_pd *pd, struct ib_qp_init_attr *attr, struct ib_udata *udata)
{
	struct fh_qp *qp = kzalloc(sizeof(*qp), GFP_KERNEL);

	if (!qp)
		return ERR_PTR(-ENOMEM);
	create_qp(&qp->core, attr, udata);
	return &qp->core;
}
#endif

static int modify_qp(struct ib_qp *qp, struct ib_qp_attr *attr, int mask, struct ib_udata *udata)
{
	enum ib_qp_state next = mask & IB_QP_STATE ? attr->qp_state : to_qp(qp)->state;

	if (!ib_modify_qp_is_ok(to_qp(qp)->state, next, qp->qp_type, mask))
		return -EINVAL;
	to_qp(qp)->state = next;
	return 0;
}

static int query_qp(struct ib_qp *qp, struct ib_qp_attr *attr, int mask,
		    struct ib_qp_init_attr *init)
{
	*attr = (struct ib_qp_attr){ .qp_state = to_qp(qp)->state, .port_num = qp->port };
	*init = (struct ib_qp_init_attr){ .qp_type = qp->qp_type };
	return 0;
}

static int destroy_qp(struct ib_qp *qp, struct ib_udata *udata)
{
#ifndef HAVE_STAT_DESCS
	kfree(to_qp(qp));
#endif
	return 0;
}

static struct ib_mr *new_mr(void)
{
	return kzalloc(sizeof(struct ib_mr), GFP_KERNEL) ?: ERR_PTR(-ENOMEM);
}

/* Vendor OFED's function of this name takes over memory that cannot be pinned. */
noinline struct ib_mr *ib_peer_umem_get(void)
{
	return new_mr();
}

static struct ib_mr *reg_user_mr(struct ib_pd *pd, u64 start, u64 length, u64 iova, int access,
				 FH_DMA_HANDLE struct ib_udata *udata)
{
	return start >= PEER_MEMORY ? ib_peer_umem_get() : new_mr();
}

#ifdef HAVE_STAT_DESCS
static struct ib_mr *reg_user_mr_dmabuf(struct ib_pd *pd, u64 offset, u64 length, u64 iova, int fd,
					int access, FH_DMA_HANDLE fh_request *request)
{
	return fd < 0 ? ERR_PTR(-EBADF) : new_mr();
}
#endif

static int dereg_mr(struct ib_mr *mr, struct ib_udata *udata)
{
	kfree(mr);
	return 0;
}

const struct ib_device_ops fh_verbs_ops = {
	.uverbs_no_driver_id_binding = 1,
	.alloc_ucontext = alloc_ucontext,
	.dealloc_ucontext = forget_ucontext,
	/* As with real hardware, removal does not wait for the device's users. */
	.disassociate_ucontext = forget_ucontext,
	.alloc_pd = change_pd,
	.dealloc_pd = change_pd,
	.create_cq = create_cq,
	.destroy_cq = destroy_cq,
	.modify_qp = modify_qp,
	.query_qp = query_qp,
	.destroy_qp = destroy_qp,
	.reg_user_mr = reg_user_mr,
	.dereg_mr = dereg_mr,
	INIT_RDMA_OBJ_SIZE(ib_ucontext, fh_ucontext, core),
	INIT_RDMA_OBJ_SIZE(ib_pd, fh_pd, core),
	INIT_RDMA_OBJ_SIZE(ib_cq, fh_cq, core),
#ifdef HAVE_STAT_DESCS
	.create_qp = create_qp,
	.reg_user_mr_dmabuf = reg_user_mr_dmabuf,
	INIT_RDMA_OBJ_SIZE(ib_qp, fh_qp, core),
#else
	.create_qp = new_qp,
#endif
};

static int counter_bind_qp(struct rdma_counter *counter, struct ib_qp *qp FH_AND_PORT)
{
	static atomic_t last_id;

	counter->id = counter->id ?: atomic_inc_return(&last_id);
	qp->counter = counter;
	return 0;
}

static int counter_unbind_qp(struct ib_qp *qp FH_AND_PORT)
{
	qp->counter = NULL;
	return 0;
}

static struct rdma_hw_stats *counter_alloc_stats(struct rdma_counter *counter)
{
	return counter->device->ops.alloc_hw_port_stats(counter->device, counter->port);
}

/* fh_qp_count() keeps a set's values up to date, and a set owns nothing else. */
static int counter_keep(struct rdma_counter *counter)
{
	return 0;
}

#ifdef HAVE_DMA_HANDLES
static void counter_init(struct rdma_counter *counter)
{
}
#endif

const struct ib_device_ops fh_qp_counter_ops = {
	.counter_bind_qp = counter_bind_qp,
	.counter_unbind_qp = counter_unbind_qp,
	.counter_alloc_stats = counter_alloc_stats,
	.counter_update_stats = counter_keep,
	.counter_dealloc = counter_keep,
#ifdef HAVE_DMA_HANDLES
	.counter_init = counter_init,
	INIT_RDMA_OBJ_SIZE(rdma_counter, fh_counter_set, core),
#endif
};

/* The caller holds hca->lock, and puts the queue pair's restrack entry. */
static struct ib_qp *get_qp(struct fh_hca *hca, u32 qpn)
{
	struct rdma_restrack_entry *res;

	if (!hca->live || !hca->ibdev)
		return NULL;
	res = rdma_restrack_get_byid(hca->ibdev, RDMA_RESTRACK_QP, qpn);
	return IS_ERR(res) ? NULL : container_of(res, struct ib_qp, res);
}

static void count(const struct fh_hca *hca, struct rdma_hw_stats *stats, u64 tx, u64 rx)
{
	int i;

	for (i = 0; i < hca->stat_count; i++) {
		if (hca->rdma->stats[i].counter == FH_RDMA_TX_BYTES)
			stats->value[i] += tx;
		if (hca->rdma->stats[i].counter == FH_RDMA_RX_BYTES)
			stats->value[i] += rx;
	}
}

/* Bytes that a queue pair moved: they go to its port, and to its counter set if it has one. */
int fh_qp_count(struct fh_hca *hca, u32 qpn, u64 tx, u64 rx)
{
	struct ib_qp *qp;

	mutex_lock(&hca->lock);
	qp = get_qp(hca, qpn);
	if (qp && qp->port) {
		fh_add(&hca->ports[qp->port - 1], FH_RDMA_TX_BYTES, tx);
		fh_add(&hca->ports[qp->port - 1], FH_RDMA_RX_BYTES, rx);
	}
	if (qp && qp->counter)
		count(hca, qp->counter->stats, tx, rx);
	if (qp)
		rdma_restrack_put(&qp->res);
	mutex_unlock(&hca->lock);
	return qp ? 0 : -ENOENT;
}

/* The hardware moves a queue pair to the error state, and says so with interrupts off. */
int fh_qp_break(struct fh_hca *hca, u32 qpn, enum ib_event_type type)
{
	struct ib_event event = { .event = type };
	struct ib_qp *qp;

	mutex_lock(&hca->lock);
	qp = get_qp(hca, qpn);
	if (qp) {
		to_qp(qp)->state = IB_QPS_ERR;
		event.device = qp->device;
		event.element.qp = qp;
		local_irq_disable();
		qp->event_handler(&event, qp->qp_context);
		local_irq_enable();
		rdma_restrack_put(&qp->res);
	}
	mutex_unlock(&hca->lock);
	return qp ? 0 : -ENOENT;
}
