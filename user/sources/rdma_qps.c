// SPDX-License-Identifier: GPL-2.0-only
/* Queue pairs as RDMA netlink lists them: what is known without the module. */
#include <netinet/in.h>
#include <rdma/rdma_netlink.h>
#include "lib/addr.h"
#include "sources/files.h"
#include "sources/netlink.h"
#include "sources/probe.h"
#include "sources/process.h"
#include "sources/rdma.h"

/* From enum ib_qp_type and enum ib_qp_state. */
enum { TYPE_RC = 2, TYPE_UC = 3, TYPE_XRC_INI = 9, TYPE_XRC_TGT = 10 };
enum { STATE_RTR = 2, STATE_SQE = 5 };

#define FIELD(entry, name) netlink_find_nested(entry, RDMA_NLDEV_ATTR_##name)

struct device {
	char name[PS_DEVICE_NAME];
	__u32 index;
	bool used;
};

struct listing {
	VEC(struct device) devices;
	const struct device *device; /* being read */
	qp_list *qps;
	size_t first; /* of this device's */
	__u32 thread; /* the last one looked up, and what was found */
	struct owner owner;
};

static void read_summary(const struct nlmsghdr *message, void *context)
{
	const struct nlattr *summary = netlink_find(message, 0, RDMA_NLDEV_ATTR_RES_SUMMARY),
			    *entry;
	struct device *device = vec_push(&((struct listing *)context)->devices);

	copy_name(device->name, netlink_string(netlink_find(message, 0, RDMA_NLDEV_ATTR_DEV_NAME)));
	device->index = netlink_number(netlink_find(message, 0, RDMA_NLDEV_ATTR_DEV_INDEX));
	if (!summary)
		return;
	nla_for_each_nested(entry, summary) {
		const char *name = netlink_string(FIELD(entry, RES_SUMMARY_ENTRY_NAME));

		if (!strcmp(name, "ctx") || !strcmp(name, "cm_id"))
			device->used |= netlink_number(FIELD(entry, RES_SUMMARY_ENTRY_CURR)) > 0;
	}
}

static void read_qp(struct listing *listing, const struct nlattr *entry)
{
	const char *module = netlink_string(FIELD(entry, RES_KERN_NAME));
	__u32 thread = netlink_number(FIELD(entry, RES_PID));
	struct ps_qp *qp = vec_push(listing->qps);

	copy_name(qp->device, listing->device->name);
	qp->port = netlink_number(FIELD(entry, PORT_INDEX));
	qp->qpn = netlink_number(FIELD(entry, RES_LQPN));
	qp->peer_qpn = netlink_number(FIELD(entry, RES_RQPN));
	qp->type = netlink_number(FIELD(entry, RES_TYPE));
	qp->state = netlink_number(FIELD(entry, RES_STATE));
	if ((qp->type == TYPE_RC || qp->type == TYPE_UC || qp->type == TYPE_XRC_INI ||
	     qp->type == TYPE_XRC_TGT) &&
	    qp->state >= STATE_RTR && qp->state <= STATE_SQE)
		qp->flags |= PS_QP_CONNECTED;

	if (*module) {
		qp->flags |= PS_QP_KERNEL;
		copy_name(qp->comm, module);
	} else if (thread) {
		/* The "pid" of an entry is the thread that created it. */
		if (thread != listing->thread)
			listing->owner = process_identify(thread);
		listing->thread = thread;
		qp->thread = thread;
		qp->pid = listing->owner.pid;
		qp->uid = listing->owner.uid;
		copy_name(qp->comm, listing->owner.comm);
	}
}

static int by_qpn(const void *a, const void *b)
{
	return COMPARE(((const struct ps_qp *)a)->qpn, ((const struct ps_qp *)b)->qpn);
}

/* A connection adds the peer, and the client behind a kernel queue pair. */
static void read_connection(struct listing *listing, const struct nlattr *entry)
{
	const char *module = netlink_string(FIELD(entry, RES_KERN_NAME));
	struct ps_qp *qp, key = { .qpn = netlink_number(FIELD(entry, RES_LQPN)) };
	union socket_address peer;

	qp = bsearch(&key, listing->qps->at + listing->first, listing->qps->n - listing->first,
		     sizeof(key), by_qpn);
	if (!qp || !key.qpn || !netlink_copy(&peer, sizeof(peer), FIELD(entry, RES_DST_ADDR)))
		return;
	if (*module)
		copy_name(qp->comm, module);
	if (peer.in.sin_family == AF_INET)
		qp->peer = addr_from(AF_INET, &peer.in.sin_addr);
	else if (peer.in6.sin6_family == AF_INET6)
		qp->peer = addr_from(AF_INET6, &peer.in6.sin6_addr);
	else
		return;
	qp->flags |= PS_QP_PEER_IP;
}

static void read_entries(const struct nlmsghdr *message, void *listing)
{
	const struct nlattr *qps = netlink_find(message, 0, RDMA_NLDEV_ATTR_RES_QP), *entry;
	const struct nlattr *table = qps ?: netlink_find(message, 0, RDMA_NLDEV_ATTR_RES_CM_ID);

	if (table)
		nla_for_each_nested(entry, table)
			(qps ? read_qp : read_connection)(listing, entry);
}

static int dump(struct netlink *socket, int command, struct listing *listing, struct error *error)
{
	NETLINK_REQUEST(buffer);
	struct nlmsghdr *request =
		netlink_request(buffer, RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, command), NLM_F_DUMP, 0);

	if (listing->device)
		nla_put_u32(request, RDMA_NLDEV_ATTR_DEV_INDEX, listing->device->index);
	return netlink_talk(socket, request, listing->device ? read_entries : read_summary, listing,
			    error);
}

static int read_device(struct netlink *socket, struct listing *listing, struct error *error)
{
	qp_list *qps = listing->qps;
	int err;

	listing->first = qps->n;
	err = dump(socket, RDMA_NLDEV_CMD_RES_QP_GET, listing, error);
	if (err || qps->n == listing->first)
		return err;
	qsort(qps->at + listing->first, qps->n - listing->first, sizeof(*qps->at), by_qpn);
	return dump(socket, RDMA_NLDEV_CMD_RES_CM_ID_GET, listing, error);
}

int rdma_read_qps(const char *name, bool if_used, qp_list *qps, struct error *error)
{
	CLEANUP(netlink_close) struct netlink *socket = NULL;
	struct listing listing = { .qps = qps };
	struct error cause;
	int err;

	if (!files_are_live())
		return fail(error, -ENOTSUP, "queue pairs cannot be read from a --root tree");
	/* With no device, opening the socket would only load ib_core. */
	if (!rdma_fingerprint())
		return 0;
	socket = netlink_open(NETLINK_RDMA, 0);
	if (!socket)
		return fail_errno(error, -errno, "cannot open RDMA netlink");

	err = dump(socket, RDMA_NLDEV_CMD_RES_GET, &listing, &cause);
	if (err)
		error_describe(error, "cannot list the RDMA devices: %s", cause.text);
	vec_for_each(device, &listing.devices) {
		int failed;

		if ((name && strcmp(name, device->name)) || (if_used && !device->used))
			continue;
		listing.device = device;
		failed = read_device(socket, &listing, &cause);
		if (failed)
			err = fail(error, failed, "cannot list the queue pairs of %s: %s",
				   device->name, cause.text);
	}
	vec_free(&listing.devices);
	return err;
}

/* Never a failure, since backing off would leave a leak unseen; the reader is told instead. */
int probe_qps(struct probe *probe)
{
	rdma_read_qps(probe->target.port.device, true, &probe->qps, &probe->error);
	return 0;
}
