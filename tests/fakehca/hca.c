// SPDX-License-Identifier: GPL-2.0-only
/* A device's life, and its ports' settings. */
#include <linux/rtnetlink.h>
#include "fakehca.h"

/* Holds a reference to each finished device. Ids are not reused, since GUIDs are made of them. */
static DEFINE_XARRAY(hcas);
static atomic_t last_id;

struct fh_hca *fh_hca_get(u32 id)
{
	struct fh_hca *hca;

	xa_lock(&hcas);
	hca = xa_load(&hcas, id);
	if (hca)
		kref_get(&hca->ref);
	xa_unlock(&hcas);
	return hca;
}

static void release(struct kref *ref)
{
	kvfree(container_of(ref, struct fh_hca, ref));
}

void fh_hca_put(struct fh_hca *hca)
{
	kref_put(&hca->ref, release);
}

/* As on mlx5, a RoCE port is down while its netdev is; an InfiniBand port ignores IPoIB. */
static void update_link(struct fh_port *port)
{
	struct fh_hca *hca = port->hca;
	bool active = port->up && (port->open || !port->netdev || !hca->roce);

	lockdep_assert_held(&hca->lock);
	if (!hca->live)
		return;
	if (port->netdev && port->up && port->open)
		netif_carrier_on(port->netdev);
	else if (port->netdev)
		netif_carrier_off(port->netdev);
	if (active != port->active) {
		WRITE_ONCE(port->active, active);
		fh_rdma_event(port, active ? IB_EVENT_PORT_ACTIVE : IB_EVENT_PORT_ERR);
	}
}

void fh_port_set_open(struct fh_port *port, bool open)
{
	mutex_lock(&port->hca->lock);
	port->open = open;
	update_link(port);
	mutex_unlock(&port->hca->lock);
}

static bool valid_rate(const struct fh_hca *hca, u64 gbps)
{
	return gbps && gbps <= U16_MAX && (!hca->rdma || fh_rdma_has_rate(gbps));
}

static int configure_link(struct fh_port *port, const char *setting, u64 value)
{
	if (!port->hca->live)
		return -ENODEV;
	if (!strcmp(setting, "up") && value <= 1) {
		if (port->up && !value)
			fh_add(port, FH_LINK_DOWNED, 1);
		WRITE_ONCE(port->up, value);
		update_link(port);
	} else if (!strcmp(setting, "lid") && value <= U16_MAX) {
		WRITE_ONCE(port->lid, value);
		fh_rdma_event(port, IB_EVENT_LID_CHANGE);
	} else if (!strcmp(setting, "sm_lid") && value <= U16_MAX) {
		WRITE_ONCE(port->sm_lid, value);
		fh_rdma_event(port, IB_EVENT_SM_CHANGE);
	} else if (!strcmp(setting, "gbps") && valid_rate(port->hca, value)) {
		WRITE_ONCE(port->gbps, value);
	} else {
		return -EINVAL;
	}
	return 0;
}

int fh_port_configure(struct fh_port *port, const char *setting, u64 value)
{
	int err = 0;

	if (!strcmp(setting, "pfc") && value <= U8_MAX) {
		rtnl_lock();
		port->pfc = value;
		rtnl_unlock();
	} else if (!strcmp(setting, "global_pause") && value <= 1) {
		rtnl_lock();
		port->global_pause = value;
		rtnl_unlock();
	} else {
		mutex_lock(&port->hca->lock);
		err = configure_link(port, setting, value);
		mutex_unlock(&port->hca->lock);
	}
	return err;
}

/* Also undoes a creation that stopped half way. */
static void destroy(struct fh_hca *hca)
{
	u32 i;

	fh_faults_end(hca);
	mutex_lock(&hca->lock);
	hca->live = false;
	mutex_unlock(&hca->lock);

	fh_rdma_unregister(hca);
	for (i = 0; i < hca->port_count; i++)
		fh_netdev_unregister(&hca->ports[i]);
	if (hca->function)
		fh_pci_put(hca->function);
	fh_hca_put(hca);
}

/* A driver that has only one mode is given that one. */
static int choose_drivers(struct fh_hca *hca, const struct fh_config *config)
{
	hca->ethernet = fh_eth_driver_find(config->ethernet);
	hca->ib = config->ib;
	if (config->driver) {
		hca->rdma = fh_rdma_driver_find(config->driver);
		if (!hca->rdma || !config->name)
			return -EINVAL;
		hca->ib = hca->rdma->ib_caps && (config->ib || !hca->rdma->roce_caps);
		hca->roce = hca->rdma->roce_caps && !hca->ib;
	}
	if (config->upper && (config->netdev || !hca->roce || config->ports != 1))
		return -EINVAL;
	return hca->ethernet && config->ports && valid_rate(hca, config->gbps) ? 0 : -EINVAL;
}

static int build(struct fh_hca *hca, const struct fh_config *config)
{
	struct device *function;
	int err;
	u32 i;

	err = choose_drivers(hca, config);
	if (err)
		return err;
	function = fh_pci_get(config);
	if (IS_ERR(function))
		return PTR_ERR(function);
	hca->function = function;

	hca->port_count = config->ports;
	for (i = 0; i < hca->port_count; i++) {
		struct fh_port *port = &hca->ports[i];

		port->hca = hca;
		port->number = i + 1;
		spin_lock_init(&port->lock);
		port->up = true;
		port->active = !(hca->roce && config->netdev);
		port->gbps = config->gbps;
		port->lid = hca->ib ? hca->id * FH_PORTS + i : 0;
		port->sm_lid = hca->ib;
		err = config->netdev ? fh_netdev_register(port, config->netdev) : 0;
		if (err)
			return err;
	}
	return hca->rdma ? fh_rdma_register(hca, config) : 0;
}

/* Returns the new device's id. */
int fh_hca_create(const struct fh_config *config)
{
	struct fh_hca *hca = kvzalloc(sizeof(*hca), GFP_KERNEL);
	int id, err;
	u32 i;

	if (!hca)
		return -ENOMEM;
	id = atomic_inc_return(&last_id);
	hca->id = id;
	hca->narrow = config->narrow;
	hca->creator = current;
	kref_init(&hca->ref);
	mutex_init(&hca->lock);
	init_waitqueue_head(&hca->faults_changed);

	err = build(hca, config);
	if (!err) {
		WRITE_ONCE(hca->creator, NULL);
		mutex_lock(&hca->lock);
		hca->live = true;
		for (i = 0; i < hca->port_count; i++)
			update_link(&hca->ports[i]);
		mutex_unlock(&hca->lock);
		err = xa_insert(&hcas, id, hca, GFP_KERNEL);
	}
	if (err)
		destroy(hca);
	return err ?: id;
}

int fh_hca_remove(u32 id)
{
	struct fh_hca *hca = xa_erase(&hcas, id);

	if (!hca)
		return -ENODEV;
	destroy(hca);
	return 0;
}

void fh_hca_remove_all(void)
{
	struct fh_hca *hca;
	unsigned long id;

	/* All first: one device's hung read may hold the RTNL that another's removal needs. */
	xa_for_each(&hcas, id, hca) fh_faults_end(hca);
	xa_for_each(&hcas, id, hca) fh_hca_remove(id);
	xa_destroy(&hcas);
}
