// SPDX-License-Identifier: GPL-2.0-only
/*
 * Probes on ib_core's control path, which has no tracepoint or notifier for
 * queue pairs. Nothing is added to posting or polling.
 *
 * Only exported functions are probed, as the compiler may inline any other.
 * The handlers run inside the caller's call, so its arguments stay valid.
 */
#include <linux/cred.h>
#include <linux/if_vlan.h>
#include <linux/kprobes.h>
#include <linux/sched.h>
#include <rdma/ib_cache.h>
#include <rdma/ib_verbs.h>
#include "planestat.h"

/* The calls sleep in firmware, so many more than one a CPU can be under way. */
#define MIN_CONCURRENT_CALLS 512

struct modify_call {
	const struct ib_qp *qp;
	const struct ib_qp_attr *attr;
	int mask;
	u64 began_ns; /* 0 unless someone is tracing */
};

void ps_read_client(struct ps_qp *out, const struct rdma_restrack_entry *res)
{
	out->flags |= PS_QP_KERNEL;
	strscpy(out->comm, res && res->kern_name ? res->kern_name : "kernel", sizeof(out->comm));
}

static void read_owner(struct ps_qp *out, const struct ib_qp *qp)
{
	if (qp->uobject) {
		out->pid = task_tgid_nr(current);
		out->thread = task_pid_nr(current);
		out->uid = from_kuid(&init_user_ns, current_uid());
		/* As in /proc/PID/comm; a concurrent rename only tears it. */
		rcu_read_lock();
		memcpy(out->comm, current->group_leader->comm, PS_COMM - 1);
		rcu_read_unlock();
		return;
	}
	/* rdma_cm creates the queue pair, but its client made the domain. */
	ps_read_client(out, qp->pd ? &qp->pd->res : NULL);
}

static void read_source(struct ps_qp *out, const struct ib_gid_attr *gid)
{
	const struct net_device *ndev;
	u16 vlan;

	if (!rdma_read_gid_l2_fields(gid, &vlan, NULL) && vlan < VLAN_N_VID)
		out->vlan = vlan;

	rcu_read_lock();
	ndev = rdma_read_gid_attr_ndev_rcu(gid);
	if (!IS_ERR(ndev) && net_eq(dev_net(ndev), &init_net))
		out->ifindex = ndev->ifindex;
	rcu_read_unlock();
}

static void read_path(struct ps_qp *out, const struct modify_call *call)
{
	const struct rdma_ah_attr *ah = &call->attr->ah_attr;
	bool roce = ah->type == RDMA_AH_ATTR_TYPE_ROCE;

	out->flags |= PS_QP_CONNECTED | PS_QP_PATH;
	out->sl = rdma_ah_get_sl(ah);
	out->lid = rdma_ah_get_dlid(ah);
	if (call->mask & IB_QP_DEST_QPN)
		out->peer_qpn = call->attr->dest_qp_num;
	if (!(rdma_ah_get_ah_flags(ah) & IB_AH_GRH))
		return;

	out->flags |= roce ? PS_QP_PEER_IP : PS_QP_PEER_GID;
	memcpy(&out->peer, &ah->grh.dgid, sizeof(out->peer));
	out->traffic_class = ah->grh.traffic_class;
	/* The call has dropped its own reference; this one is the QP's. */
	if (roce && call->qp->av_sgid_attr)
		read_source(out, call->qp->av_sgid_attr);
}

static int modify_enter(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	struct modify_call *call = (void *)instance->data;
	const struct ib_qp *qp = (void *)regs_get_kernel_argument(regs, 0);

	call->qp = qp->real_qp;
	call->attr = (void *)regs_get_kernel_argument(regs, 1);
	call->mask = regs_get_kernel_argument(regs, 2);
	call->began_ns = ps_tracing() ? ktime_get_ns() : 0;

	/* Non-zero skips the return handler. */
	return !(call->mask & (IB_QP_STATE | IB_QP_PORT | IB_QP_AV));
}

static void trace_modify(const struct modify_call *call, const struct ps_qp *change, int err)
{
	struct ps_qp_event event = {
		.latency_ns = call->began_ns ? ktime_get_ns() - call->began_ns : 0,
		.qp = *change,
		.error = -err,
		.kind = PS_TRACE_MODIFY,
		.from = ps_qp_state(call->qp),
		.gid_index = call->attr->ah_attr.grh.sgid_index,
	};

	if (!(call->mask & IB_QP_STATE))
		event.qp.state = PS_NO_STATE;
	/* A record starts with the first modify, which leaves RESET. */
	if (event.from == PS_NO_STATE && event.qp.state == IB_QPS_INIT)
		event.from = IB_QPS_RESET;
	ps_trace(&event, call->qp->device);
}

static int modify_return(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	const struct modify_call *call = (void *)instance->data;
	const struct ib_qp *qp = call->qp;
	int err = regs_return_value(regs);
	bool tracing = ps_tracing();
	struct ps_qp change = { 0 };

	if (err && !tracing)
		return 0;

	change.port = qp->port;
	change.qpn = qp->qp_num;
	change.type = qp->qp_type;
	if (call->mask & IB_QP_STATE)
		change.state = call->attr->qp_state;
	read_owner(&change, qp);
	/* A raw-packet queue pair may be given an address, but has no peer. */
	if ((call->mask & IB_QP_AV) && qp->qp_type != IB_QPT_RAW_PACKET && qp->qp_type != IB_QPT_UD)
		read_path(&change, call);

	if (tracing)
		trace_modify(call, &change, err);
	if (!err)
		ps_qp_modified(qp, &change, call->mask & IB_QP_STATE);
	return 0;
}

/*
 * The record goes at entry, though the call may fail: by its return the
 * address may be another queue pair's, and a return probe can be missed, which
 * would leave a finding raised for good.
 */
static int destroy_enter(struct kprobe *probe, struct pt_regs *regs)
{
	const struct ib_qp *qp = (void *)regs_get_kernel_argument(regs, 0);

	if (ps_tracing())
		ps_trace_destroy(qp);
	ps_qp_destroyed(qp);
	return 0;
}

static struct kprobe destroy_probe = {
	.symbol_name = "ib_destroy_qp_user",
	.pre_handler = destroy_enter,
};

#define MODIFY_PROBE(function)                                                     \
	{                                                                          \
		.kp.symbol_name = function, .entry_handler = modify_enter,         \
		.handler = modify_return, .data_size = sizeof(struct modify_call), \
	}

static struct kretprobe user_probe = MODIFY_PROBE("ib_modify_qp_with_udata");
static struct kretprobe kernel_probe = MODIFY_PROBE("ib_modify_qp");
static struct kretprobe *modify_probes[] = { &user_probe, &kernel_probe };

u64 ps_probes_missed(void)
{
	return destroy_probe.nmissed + user_probe.nmissed + user_probe.kp.nmissed +
	       kernel_probe.nmissed + kernel_probe.kp.nmissed;
}

int ps_probes_init(void)
{
	int err;

	user_probe.maxactive = max_t(int, MIN_CONCURRENT_CALLS, 4 * num_possible_cpus());
	kernel_probe.maxactive = user_probe.maxactive;

	/* First in and last out, so that no record misses its destroy. */
	err = register_kprobe(&destroy_probe);
	if (!err) {
		err = register_kretprobes(modify_probes, ARRAY_SIZE(modify_probes));
		if (err)
			unregister_kprobe(&destroy_probe);
	}
	if (err)
		pr_err(KBUILD_MODNAME ": cannot probe ib_core's queue-pair calls: %d\n", err);
	return err;
}

void ps_probes_exit(void)
{
	unregister_kretprobes(modify_probes, ARRAY_SIZE(modify_probes));
	unregister_kprobe(&destroy_probe);
}
