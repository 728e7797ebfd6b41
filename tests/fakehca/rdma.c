// SPDX-License-Identifier: GPL-2.0-only
/*
 * The ib_device. It has no data path, so only clients that set no_kverbs_req are told of it,
 * and ib_core does not try to open management queue pairs on it.
 */
#include <linux/rtnetlink.h>
#include <rdma/ib_mad.h>
#include "fakehca.h"

#define GIDS 16
#define LINK_LOCAL_PREFIX 0xfe80000000000000ULL
#define GUID_BASE 0x0200000300000000ULL /* locally administered */

struct fh_ibdev {
	struct ib_device ibdev;
	struct fh_hca *hca;
};

static const struct rate {
	u16 gbps, speed;
	u8 width;
} rates[] = {
	{ 10, IB_SPEED_SDR, IB_WIDTH_4X },  { 20, IB_SPEED_DDR, IB_WIDTH_4X },
	{ 25, IB_SPEED_EDR, IB_WIDTH_1X },  { 40, IB_SPEED_QDR, IB_WIDTH_4X },
	{ 50, IB_SPEED_EDR, IB_WIDTH_2X },  { 56, IB_SPEED_FDR, IB_WIDTH_4X },
	{ 100, IB_SPEED_EDR, IB_WIDTH_4X }, { 200, IB_SPEED_HDR, IB_WIDTH_4X },
	{ 400, IB_SPEED_NDR, IB_WIDTH_4X }, { 800, IB_SPEED_NDR, IB_WIDTH_8X },
};

static const struct rate *find_rate(u32 gbps)
{
	const struct rate *rate;

	for (rate = rates; rate < rates + ARRAY_SIZE(rates); rate++)
		if (rate->gbps == gbps)
			return rate;
	return NULL;
}

bool fh_rdma_has_rate(u32 gbps)
{
	return find_rate(gbps);
}

static struct fh_hca *to_hca(struct ib_device *ibdev)
{
	return container_of(ibdev, struct fh_ibdev, ibdev)->hca;
}

struct fh_port *fh_rdma_port(struct ib_device *ibdev, u32 number)
{
	return &to_hca(ibdev)->ports[number - 1];
}

static __be64 guid(const struct fh_hca *hca, u32 port_number)
{
	return cpu_to_be64(GUID_BASE | hca->id << 8 | port_number);
}

void fh_rdma_gid(const struct fh_port *port, union ib_gid *gid)
{
	gid->global.subnet_prefix = cpu_to_be64(LINK_LOCAL_PREFIX);
	gid->global.interface_id = guid(port->hca, port->number);
}

/* The caller holds hca->lock and has seen hca->live, which keeps the device registered. */
void fh_rdma_event(struct fh_port *port, enum ib_event_type type)
{
	struct ib_event event = {
		.device = port->hca->ibdev,
		.element.port_num = port->number,
		.event = type,
	};

	if (event.device)
		ib_dispatch_event(&event);
}

static int query_device(struct ib_device *ibdev, struct ib_device_attr *attr, struct ib_udata *data)
{
	attr->sys_image_guid = ibdev->node_guid;
	attr->max_pkeys = 1;
	fh_offer_paging(attr);
	return 0;
}

static int query_port(struct ib_device *ibdev, fh_port_number number, struct ib_port_attr *attr)
{
	struct fh_port *port = fh_rdma_port(ibdev, number);
	int err = fh_query(port, FH_QUERY_PORT);
	const struct rate *rate = find_rate(READ_ONCE(port->gbps));

	if (err)
		return err;
	if (READ_ONCE(port->active)) {
		attr->state = IB_PORT_ACTIVE;
		attr->phys_state = IB_PORT_PHYS_STATE_LINK_UP;
	} else {
		attr->state = IB_PORT_DOWN;
		attr->phys_state = port->hca->ib ? IB_PORT_PHYS_STATE_POLLING :
						   IB_PORT_PHYS_STATE_DISABLED;
	}
	attr->lid = READ_ONCE(port->lid);
	attr->sm_lid = READ_ONCE(port->sm_lid);
	attr->active_speed = rate->speed;
	attr->active_width = rate->width;
	attr->max_mtu = IB_MTU_4096;
	attr->active_mtu = IB_MTU_4096;
	attr->gid_tbl_len = GIDS;
	attr->pkey_tbl_len = 1;
	attr->ip_gids = port->hca->roce;
	return 0;
}

static int get_port_immutable(struct ib_device *ibdev, fh_port_number number,
			      struct ib_port_immutable *port)
{
	const struct fh_hca *hca = to_hca(ibdev);

	port->core_cap_flags = hca->ib ? hca->rdma->ib_caps : hca->rdma->roce_caps;
	port->gid_tbl_len = GIDS;
	port->pkey_tbl_len = 1;
	if (port->core_cap_flags & RDMA_CORE_CAP_OPA_MAD)
		port->max_mad_size = OPA_MGMT_MAD_SIZE;
	else if (port->core_cap_flags & RDMA_CORE_CAP_IB_MAD)
		port->max_mad_size = IB_MGMT_MAD_SIZE;
	return 0;
}

static enum rdma_link_layer get_link_layer(struct ib_device *ibdev, fh_port_number number)
{
	if (to_hca(ibdev)->ib)
		return IB_LINK_LAYER_INFINIBAND;
	return to_hca(ibdev)->roce ? IB_LINK_LAYER_ETHERNET : IB_LINK_LAYER_UNSPECIFIED;
}

/* Not called for RoCE, whose GIDs ib_core makes from the netdev's addresses. */
static int query_gid(struct ib_device *ibdev, fh_port_number number, int index, union ib_gid *gid)
{
	memset(gid, 0, sizeof(*gid));
	if (!index)
		fh_rdma_gid(fh_rdma_port(ibdev, number), gid);
	return 0;
}

static int query_pkey(struct ib_device *ibdev, fh_port_number number, u16 index, u16 *pkey)
{
	*pkey = IB_DEFAULT_PKEY_FULL;
	return 0;
}

static void get_dev_fw_str(struct ib_device *ibdev, char *text)
{
	strscpy(text, to_hca(ibdev)->rdma->firmware ?: "", IB_FW_VERSION_NAME_MAX);
}

static const struct ib_device_ops common_ops = {
	.owner = THIS_MODULE,
	.query_device = query_device,
	.query_port = query_port,
	.get_port_immutable = get_port_immutable,
	.get_link_layer = get_link_layer,
	.query_gid = query_gid,
	.query_pkey = query_pkey,
	.get_dev_fw_str = get_dev_fw_str,
};

static ssize_t hca_type_show(struct device *dev, struct device_attribute *attr, char *text)
{
	return sysfs_emit(text, "%s\n", to_hca(rdma_device_to_ibdev(dev))->rdma->hca_type);
}

static ssize_t board_id_show(struct device *dev, struct device_attribute *attr, char *text)
{
	return sysfs_emit(text, "%s\n", to_hca(rdma_device_to_ibdev(dev))->rdma->board_id);
}

static DEVICE_ATTR_RO(hca_type);
static DEVICE_ATTR_RO(board_id);
static struct attribute *board_files[] = { &dev_attr_hca_type.attr, &dev_attr_board_id.attr, NULL };
static const struct attribute_group board_group = { .attrs = board_files };

static struct rdma_hw_stats *alloc_hw_port_stats(struct ib_device *ibdev, fh_port_number number)
{
	const struct fh_hca *hca = to_hca(ibdev);
	struct rdma_hw_stats *stats;

	/* Linux 5.10 asks for the device's own counters as port 0's. */
	if (!number)
		return NULL;
	stats = rdma_alloc_hw_stats_struct(hca->descs, hca->stat_count,
					   RDMA_HW_STATS_DEFAULT_LIFESPAN);
#ifdef HAVE_STAT_DESCS
	for (int i = hca->enabled_stat_count; stats && i < hca->stat_count; i++)
		assign_bit(i, stats->is_disabled, !test_bit(i, hca->optional_on));
#endif
	return stats;
}

/*
 * As on mlx5, optional counters are included in the count only for registration's call. Every
 * other return is short, which defeats ib_core's cache.
 */
static int get_hw_stats(struct ib_device *ibdev, struct rdma_hw_stats *stats, fh_port_number number,
			int index)
{
	struct fh_hca *hca = to_hca(ibdev);
	struct fh_port *port;
	int err, i;

	if (!rdma_is_port_valid(ibdev, number))
		return -EINVAL;
	port = fh_rdma_port(ibdev, number);
	err = fh_query(port, FH_HW_STATS);
	if (err)
		return err;
	for (i = 0; i < hca->enabled_stat_count; i++) {
		const struct fh_hw_stat *stat = &hca->rdma->stats[i];
		u64 value = fh_read(port, stat->counter);

		if (stat->share != FH_ALL)
			value = stat->share == FH_QUARTER ? value / 4 : value - value / 4;
		stats->value[i] = stat->wraps_at_32 ? (u32)value : value;
	}
	return index == hca->stat_count ? hca->stat_count : hca->enabled_stat_count;
}

#ifdef HAVE_STAT_DESCS
/* An optional counter is then counted for queue pairs, in the sets that are made afterwards. */
static int modify_hw_stat(struct ib_device *ibdev, fh_port_number number, unsigned int index,
			  bool enable)
{
	assign_bit(index, to_hca(ibdev)->optional_on, enable);
	return 0;
}
#endif

static const struct ib_device_ops hw_stats_ops = {
#ifdef HAVE_STAT_DESCS
	.modify_hw_stat = modify_hw_stat,
#endif
	.alloc_hw_port_stats = alloc_hw_port_stats,
	.get_hw_stats = get_hw_stats,
};

static int describe_stats(struct fh_hca *hca)
{
	const struct fh_hw_stat *stats = hca->rdma->stats;
	int count = 0, i;

	while (stats[count].name && (hca->roce || !stats[count].roce_only))
		count++;
	hca->descs = kcalloc(count, sizeof(*hca->descs), GFP_KERNEL);
	if (!hca->descs)
		return -ENOMEM;
	hca->stat_count = count;
	for (i = 0; i < count; i++) {
		hca->descs[i] = FH_STAT_DESC(stats[i].name, stats[i].optional);
		hca->enabled_stat_count += !stats[i].optional;
	}
	return 0;
}

/* Lets go of a bond that is being deleted. One that only changes namespace is still registered. */
static int upper_changed(struct notifier_block *block, unsigned long event, void *info)
{
	struct fh_hca *hca = container_of(block, struct fh_hca, upper_watch);
	struct net_device *netdev = netdev_notifier_info_to_dev(info);

	if (event == NETDEV_UNREGISTER && netdev == hca->upper &&
	    netdev->reg_state != NETREG_REGISTERED) {
		ib_device_set_netdev(hca->ibdev, NULL, 1);
		hca->upper = NULL;
	}
	return NOTIFY_DONE;
}

static int bind_upper(struct fh_hca *hca, const char *name)
{
	int err;

	hca->upper_watch.notifier_call = upper_changed;
	err = register_netdevice_notifier(&hca->upper_watch);
	if (err) {
		hca->upper_watch.notifier_call = NULL;
		return err;
	}
	rtnl_lock();
	hca->upper = __dev_get_by_name(&init_net, name);
	err = hca->upper ? ib_device_set_netdev(hca->ibdev, hca->upper, 1) : -ENODEV;
	rtnl_unlock();
	return err;
}

static int prepare(struct fh_hca *hca, const struct fh_config *config)
{
	struct ib_device *ibdev = hca->ibdev;
	int err = 0;
	u32 i;

	ibdev->dev.parent = hca->function;
	ibdev->node_type = hca->ib || hca->roce ? RDMA_NODE_IB_CA : RDMA_NODE_UNSPECIFIED;
	ibdev->node_guid = guid(hca, 0);
	ibdev->phys_port_cnt = hca->port_count;
	ibdev->num_comp_vectors = 1;
	ib_set_device_ops(ibdev, &common_ops);
	ib_set_device_ops(ibdev, &fh_verbs_ops);
	fh_offer_verbs(ibdev);
	ibdev->ops.driver_id = hca->rdma->id;
	if (hca->rdma->id == RDMA_DRIVER_MLX5)
		ibdev->driver_def = fh_devx;
	if (hca->rdma->qp_counters)
		ib_set_device_ops(ibdev, &fh_qp_counter_ops);
	if (hca->rdma->hca_type)
		fh_set_device_group(ibdev, &board_group);
	if (hca->rdma->pma)
		ib_set_device_ops(ibdev, &fh_pma_ops);
	if (hca->rdma->stats) {
		ib_set_device_ops(ibdev, &hw_stats_ops);
		err = describe_stats(hca);
	}
	for (i = 0; !err && hca->roce && config->netdev && i < hca->port_count; i++)
		err = ib_device_set_netdev(ibdev, hca->ports[i].netdev, i + 1);
	return !err && config->upper ? bind_upper(hca, config->upper) : err;
}

/* On failure too, the caller ends with fh_rdma_unregister(). */
int fh_rdma_register(struct fh_hca *hca, const struct fh_config *config)
{
	struct fh_ibdev *device;

	/* ib_register_device() would take the name for a format. */
	if (strchr(config->name, '%'))
		return -EINVAL;
	device = ib_alloc_device(fh_ibdev, ibdev);
	if (!device)
		return -ENOMEM;
	device->hca = hca;
	hca->ibdev = &device->ibdev;
	return prepare(hca, config) ?: ib_register_device(hca->ibdev, config->name, NULL);
}

void fh_rdma_unregister(struct fh_hca *hca)
{
	if (!hca->ibdev)
		return;
	if (hca->upper_watch.notifier_call)
		unregister_netdevice_notifier(&hca->upper_watch);
	if (ib_device_try_get(hca->ibdev)) {
		ib_device_put(hca->ibdev);
		ib_unregister_device(hca->ibdev);
	}
	ib_dealloc_device(hca->ibdev);
	kfree(hca->descs);
}
