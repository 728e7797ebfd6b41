// SPDX-License-Identifier: GPL-2.0-only
/* The generic netlink family; uapi.h describes the protocol. */
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/notifier.h>
#include <linux/slab.h>
#include <net/genetlink.h>
#include "planestat.h"
#include "record.h"

static struct genl_family family;

/* Room for a message's attribute headers and its smaller attributes. */
#define SMALL_ATTRIBUTES 128

static struct sk_buff *message_new(u32 portid, u32 seq, u8 command, size_t arrays)
{
	struct sk_buff *skb = genlmsg_new(arrays + SMALL_ATTRIBUTES, GFP_KERNEL);

	if (skb && !genlmsg_put(skb, portid, seq, &family, 0, command)) {
		nlmsg_free(skb);
		return NULL;
	}
	return skb;
}

/* Takes @skb, which may be NULL if building it @failed. */
static int message_send(struct sk_buff *skb, u32 portid, bool failed)
{
	if (failed) {
		nlmsg_free(skb);
		return -ENOMEM;
	}
	nlmsg_end(skb, (struct nlmsghdr *)skb->data);
	return genlmsg_unicast(&init_net, skb, portid);
}

int ps_netlink_send_events(u32 portid, const struct ps_qp *qps, unsigned int n)
{
	struct sk_buff *skb = message_new(0, 0, PS_CMD_EVENTS, n * sizeof(*qps));

	return message_send(skb, portid, !skb || nla_put(skb, PS_ATTR_QPS, n * sizeof(*qps), qps));
}

static int set_tables(struct genl_info *info)
{
	const struct nlattr *tables = info->attrs[PS_ATTR_TABLES];

	if (!tables || nla_len(tables) != sizeof(struct ps_tables)) {
		GENL_SET_ERR_MSG(info, "the tables are missing, or of the wrong size");
		return -EINVAL;
	}
	return ps_tables_replace(nla_data(tables), info->extack);
}

static int get_qps(struct genl_info *info)
{
	const struct nlattr *from = info->attrs[PS_ATTR_CURSOR];
	u32 cursor = from ? nla_get_u32(from) : 0;
	struct sk_buff *skb;
	struct ps_qp *qps;
	unsigned int n;
	bool failed;

	qps = kvmalloc_array(PS_QPS_PER_MESSAGE, sizeof(*qps), GFP_KERNEL);
	if (!qps)
		return -ENOMEM;
	n = ps_qps_read(&cursor, nla_get_flag(info->attrs[PS_ATTR_MISROUTED]), qps,
			PS_QPS_PER_MESSAGE);
	skb = message_new(info->snd_portid, info->snd_seq, PS_CMD_GET_QPS, n * sizeof(*qps));
	failed = !skb || nla_put(skb, PS_ATTR_QPS, n * sizeof(*qps), qps) ||
		 (cursor && nla_put_u32(skb, PS_ATTR_CURSOR, cursor));
	kvfree(qps);
	return message_send(skb, info->snd_portid, failed);
}

static int get_counts(struct genl_info *info)
{
	struct {
		struct ps_health health;
		struct ps_port_count ports[PS_MAX_PORTS];
		struct ps_pause pauses[PS_MAX_PORTS];
	} *counts = kvmalloc(sizeof(*counts), GFP_KERNEL);
	size_t ports, pauses;
	struct sk_buff *skb;
	bool failed;

	if (!counts)
		return -ENOMEM;
	spin_lock(&ps_lock);
	counts->health = ps_health;
	ports = ps_devices_count(counts->ports, PS_MAX_PORTS) * sizeof(*counts->ports);
	pauses = ps_pauses_read(counts->pauses) * sizeof(*counts->pauses);
	spin_unlock(&ps_lock);
	counts->health.missed_calls = ps_probes_missed();

	skb = message_new(info->snd_portid, info->snd_seq, PS_CMD_GET_COUNTS, ports + pauses);
	failed = !skb || nla_put(skb, PS_ATTR_HEALTH, sizeof(counts->health), &counts->health) ||
		 nla_put(skb, PS_ATTR_PORT_COUNTS, ports, counts->ports) ||
		 nla_put(skb, PS_ATTR_PAUSES, pauses, counts->pauses);
	kvfree(counts);
	return message_send(skb, info->snd_portid, failed);
}

static int set_pause(struct genl_info *info)
{
	const struct nlattr *counters = info->attrs[PS_ATTR_COUNTERS];
	const struct nlattr *pfc = info->attrs[PS_ATTR_PFC];

	if (!pfc || !counters ||
	    ps_pause_set(nla_data(pfc), nla_len(pfc), nla_data(counters), nla_len(counters))) {
		GENL_SET_ERR_MSG(info, "the counters do not fit the loaded tables");
		return -EINVAL;
	}
	return 0;
}

static int set_traffic(struct genl_info *info)
{
	const struct nlattr *traffic = info->attrs[PS_ATTR_TRAFFIC];

	if (!traffic || ps_traffic_set(nla_data(traffic), nla_len(traffic))) {
		GENL_SET_ERR_MSG(info, "the traffic does not fit the loaded tables");
		return -EINVAL;
	}
	return 0;
}

static int subscribe(struct genl_info *info)
{
	int err = ps_events_subscribe(info->snd_portid);

	if (err)
		GENL_SET_ERR_MSG(info, "too many sockets are subscribed");
	return err;
}

static int start_trace(struct genl_info *info)
{
	int err = ps_trace_start(info->snd_portid);

	if (err == -EUSERS)
		GENL_SET_ERR_MSG(info, "too many traces are running");
	return err;
}

static int read_trace(struct genl_info *info)
{
	struct ps_trace_status status;
	struct ps_qp_event *events;
	struct sk_buff *skb;
	bool failed;
	size_t size;
	int n;

	events = kvmalloc_array(PS_TRACE_PER_MESSAGE, sizeof(*events), GFP_KERNEL);
	if (!events)
		return -ENOMEM;
	n = ps_trace_read(info->snd_portid, &status, events, PS_TRACE_PER_MESSAGE);
	if (n < 0) {
		kvfree(events);
		return n;
	}
	size = n * sizeof(*events);
	skb = message_new(info->snd_portid, info->snd_seq, PS_CMD_READ_TRACE, size);
	failed = !skb || nla_put(skb, PS_ATTR_TRACE_STATUS, sizeof(status), &status) ||
		 nla_put(skb, PS_ATTR_TRACE, size, events);
	kvfree(events);
	return message_send(skb, info->snd_portid, failed);
}

/* The version check would be a pre_doit, but that changed its type in 6.2. */
static int handle(struct sk_buff *skb, struct genl_info *info)
{
	if (info->genlhdr->version != PS_GENL_VERSION) {
		GENL_SET_ERR_MSG(info, "the module and the command are of different versions");
		return -EPROTO;
	}

	switch (info->genlhdr->cmd) {
	case PS_CMD_SET_TABLES:
		return set_tables(info);
	case PS_CMD_GET_QPS:
		return get_qps(info);
	case PS_CMD_GET_COUNTS:
		return get_counts(info);
	case PS_CMD_SET_TRAFFIC:
		return set_traffic(info);
	case PS_CMD_SET_PAUSE:
		return set_pause(info);
	case PS_CMD_SUBSCRIBE:
		return subscribe(info);
	case PS_CMD_START_TRACE:
		return start_trace(info);
	case PS_CMD_READ_TRACE:
		return read_trace(info);
	}
	return -EOPNOTSUPP;
}

static const struct nla_policy policy[PS_ATTRS] = {
	[PS_ATTR_TABLES] = { .type = NLA_BINARY }, [PS_ATTR_MISROUTED] = { .type = NLA_FLAG },
	[PS_ATTR_CURSOR] = { .type = NLA_U32 },	   [PS_ATTR_TRAFFIC] = { .type = NLA_BINARY },
	[PS_ATTR_PFC] = { .type = NLA_BINARY },	   [PS_ATTR_COUNTERS] = { .type = NLA_BINARY },
};

#define ADMIN_OP(command)                                                \
	{                                                                \
		.cmd = command, .doit = handle, .flags = GENL_ADMIN_PERM \
	}

static const struct genl_ops ops[] = {
	ADMIN_OP(PS_CMD_SET_TABLES),  ADMIN_OP(PS_CMD_GET_QPS),	   ADMIN_OP(PS_CMD_GET_COUNTS),
	ADMIN_OP(PS_CMD_SET_TRAFFIC), ADMIN_OP(PS_CMD_SET_PAUSE),  ADMIN_OP(PS_CMD_SUBSCRIBE),
	ADMIN_OP(PS_CMD_START_TRACE), ADMIN_OP(PS_CMD_READ_TRACE),
};

static struct genl_family family __ro_after_init = {
	.name = PS_GENL_NAME,
	.version = PS_GENL_VERSION,
	.maxattr = PS_ATTRS - 1,
	.policy = policy,
	.parallel_ops = true, /* waiting for RTNL must not stall other families */
	.module = THIS_MODULE,
	.ops = ops,
	.n_ops = ARRAY_SIZE(ops),
};

/* What a socket started ends with it: any user may bind its port id, and must inherit nothing. */
static int socket_event(struct notifier_block *block, unsigned long event, void *data)
{
	const struct netlink_notify *closed = data;

	if (event != NETLINK_URELEASE || closed->protocol != NETLINK_GENERIC ||
	    !net_eq(closed->net, &init_net) || !closed->portid)
		return NOTIFY_DONE;

	ps_events_release(closed->portid);
	ps_record_release(closed->portid);
	ps_trace_release(closed->portid);
	return NOTIFY_OK;
}

static struct notifier_block socket_notifier = { .notifier_call = socket_event };

/* Registers the recordings' family too. */
int ps_netlink_init(void)
{
	int err = netlink_register_notifier(&socket_notifier);

	if (err)
		return err;
	err = genl_register_family(&family);
	if (err)
		goto err_notifier;
	err = ps_record_netlink_init();
	if (err)
		goto err_family;
	return 0;

err_family:
	genl_unregister_family(&family);
err_notifier:
	netlink_unregister_notifier(&socket_notifier);
	return err;
}

void ps_netlink_exit(void)
{
	ps_record_netlink_exit();
	genl_unregister_family(&family);
	netlink_unregister_notifier(&socket_notifier);
}
