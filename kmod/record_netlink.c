// SPDX-License-Identifier: GPL-2.0-only
/* The recordings' generic netlink family; <planestat/record.h> describes the protocol. */
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <net/genetlink.h>
#include "record.h"

static struct genl_family family;

static bool plan_valid(const struct ps_record_plan *plan)
{
	return memchr(plan->device, '\0', sizeof(plan->device)) && plan->ports &&
	       !(plan->ports & BIT_ULL(0)) && plan->interval_us >= PS_RECORD_MIN_INTERVAL_US &&
	       plan->interval_us <= PS_RECORD_MAX_INTERVAL_US && plan->duration_us &&
	       plan->duration_us <= PS_RECORD_MAX_DURATION_US;
}

static int start(struct genl_info *info, u32 id)
{
	const struct nlattr *attr = info->attrs[PS_RECORD_ATTR_PLAN];
	struct ps_record_plan plan = {};

	if (attr && nla_len(attr) == sizeof(plan))
		nla_memcpy(&plan, attr, sizeof(plan));
	if (!plan_valid(&plan)) {
		GENL_SET_ERR_MSG(info, "the plan is missing, or out of range");
		return -EINVAL;
	}
	return ps_record_start(info->snd_portid, id, &plan);
}

static int reply(struct genl_info *info, const struct ps_record_status *status,
		 const struct ps_reading *readings, size_t size)
{
	struct sk_buff *skb;
	void *header;

	skb = genlmsg_new(nla_total_size(sizeof(*status)) + nla_total_size(size), GFP_KERNEL);
	if (!skb)
		return -ENOMEM;
	header = genlmsg_put_reply(skb, info, &family, 0, PS_RECORD_CMD_READ);
	if (!header || nla_put(skb, PS_RECORD_ATTR_STATUS, sizeof(*status), status) ||
	    nla_put(skb, PS_RECORD_ATTR_READINGS, size, readings)) {
		nlmsg_free(skb);
		return -EMSGSIZE;
	}
	genlmsg_end(skb, header);
	return genlmsg_reply(skb, info);
}

static int read_readings(struct genl_info *info, u32 id)
{
	struct ps_record_status status;
	struct ps_reading *readings;
	int n, err;

	readings = kvmalloc_array(PS_READINGS_PER_MESSAGE, sizeof(*readings), GFP_KERNEL);
	if (!readings)
		return -ENOMEM;
	n = ps_record_read(info->snd_portid, id, &status, readings, PS_READINGS_PER_MESSAGE);
	err = n < 0 ? n : reply(info, &status, readings, n * sizeof(*readings));
	kvfree(readings);
	return err;
}

static int handle(struct sk_buff *skb, struct genl_info *info)
{
	const struct nlattr *id = info->attrs[PS_RECORD_ATTR_ID];

	if (info->genlhdr->version != PS_RECORD_GENL_VERSION) {
		GENL_SET_ERR_MSG(info, "the module and the command are of different versions");
		return -EPROTO;
	}
	if (!id || !info->snd_portid)
		return -EINVAL;
	if (info->genlhdr->cmd == PS_RECORD_CMD_START)
		return start(info, nla_get_u32(id));
	return read_readings(info, nla_get_u32(id));
}

static const struct nla_policy policy[PS_RECORD_ATTRS] = {
	[PS_RECORD_ATTR_ID] = { .type = NLA_U32 },
	[PS_RECORD_ATTR_PLAN] = { .type = NLA_BINARY },
};

static const struct genl_ops ops[] = {
	{ .cmd = PS_RECORD_CMD_START, .doit = handle, .flags = GENL_ADMIN_PERM },
	{ .cmd = PS_RECORD_CMD_READ, .doit = handle, .flags = GENL_ADMIN_PERM },
};

static struct genl_family family __ro_after_init = {
	.name = PS_RECORD_GENL_NAME,
	.version = PS_RECORD_GENL_VERSION,
	.maxattr = PS_RECORD_ATTRS - 1,
	.policy = policy,
	.parallel_ops = true,
	.module = THIS_MODULE,
	.ops = ops,
	.n_ops = ARRAY_SIZE(ops),
};

int ps_record_netlink_init(void)
{
	return genl_register_family(&family);
}

void ps_record_netlink_exit(void)
{
	genl_unregister_family(&family);
}
