// SPDX-License-Identifier: GPL-2.0-only
/* A port's netdev: Ethernet or IPoIB, with nothing at the other end of the cable. */
#include <linux/etherdevice.h>
#include <linux/if_arp.h>
#include <linux/if_infiniband.h>
#include "fakehca.h"

#define ETHERNET_MAX_MTU 9978
#define IPOIB_MTU 4092

/* What tc sees in front of an IPoIB packet. */
struct ipoib_header {
	u8 address[INFINIBAND_ALEN];
	__be16 protocol;
	u16 reserved;
};

static int open(struct net_device *netdev)
{
	fh_port_set_open(fh_netdev_port(netdev), true);
	/* The link watcher would say so up to a second later, which every test would wait for. */
	if (netif_carrier_ok(netdev))
		WRITE_ONCE(netdev->operstate, IF_OPER_UP);
	return 0;
}

static int stop(struct net_device *netdev)
{
	fh_port_set_open(fh_netdev_port(netdev), false);
	return 0;
}

static netdev_tx_t start_xmit(struct sk_buff *skb, struct net_device *netdev)
{
	struct fh_port *port = fh_netdev_port(netdev);

	/* IPoIB's pseudo-address never reaches the wire. */
	fh_add(port, FH_IP_TX_BYTES, skb->len - (port->hca->ib ? INFINIBAND_ALEN : 0));
	fh_add(port, FH_IP_TX_PACKETS, 1);
	dev_consume_skb_any(skb);
	return NETDEV_TX_OK;
}

static void get_stats64(struct net_device *netdev, struct rtnl_link_stats64 *stats)
{
	struct fh_port *port = fh_netdev_port(netdev);

	stats->tx_bytes = fh_read(port, FH_IP_TX_BYTES);
	stats->rx_bytes = fh_read(port, FH_IP_RX_BYTES);
	stats->tx_packets = fh_read(port, FH_IP_TX_PACKETS);
	stats->rx_packets = fh_read(port, FH_IP_RX_PACKETS);
}

static const struct net_device_ops ethernet_ops = {
	.ndo_open = open,
	.ndo_stop = stop,
	.ndo_start_xmit = start_xmit,
	.ndo_get_stats64 = get_stats64,
	.ndo_set_mac_address = eth_mac_addr,
	.ndo_validate_addr = eth_validate_addr,
};

static const struct net_device_ops ipoib_ops = {
	.ndo_open = open,
	.ndo_stop = stop,
	.ndo_start_xmit = start_xmit,
	.ndo_get_stats64 = get_stats64,
};

static int ipoib_create_header(struct sk_buff *skb, struct net_device *netdev, unsigned short type,
			       const void *to, const void *from, unsigned int length)
{
	struct ipoib_header *header = skb_push(skb, sizeof(*header));

	memcpy(header->address, to ?: netdev->broadcast, INFINIBAND_ALEN);
	header->protocol = htons(type);
	header->reserved = 0;
	return sizeof(*header);
}

static const struct header_ops ipoib_header_ops = { .create = ipoib_create_header };

static void ipoib_setup(struct net_device *netdev)
{
	static const u8 broadcast[INFINIBAND_ALEN] = {
		0x00, 0xff, 0xff, 0xff, 0xff, 0x12, 0x40, 0x1b, 0xff, 0xff, [16 ... 19] = 0xff,
	};

	netdev->netdev_ops = &ipoib_ops;
	netdev->header_ops = &ipoib_header_ops;
	netdev->type = ARPHRD_INFINIBAND;
	netdev->flags = IFF_BROADCAST | IFF_MULTICAST;
	netdev->hard_header_len = sizeof(struct ipoib_header);
	netdev->addr_len = INFINIBAND_ALEN;
	netdev->mtu = IPOIB_MTU;
	netdev->max_mtu = IPOIB_MTU;
	netdev->tx_queue_len = 256;
	memcpy(netdev->broadcast, broadcast, sizeof(broadcast));
}

static void ethernet_setup(struct net_device *netdev)
{
	ether_setup(netdev);
	netdev->netdev_ops = &ethernet_ops;
	netdev->max_mtu = ETHERNET_MAX_MTU;
	netdev->priv_flags |= IFF_LIVE_ADDR_CHANGE;
}

/* IPoIB's is a queue pair's number and then the port's GID. */
static void set_address(const struct fh_port *port, struct net_device *netdev)
{
	u8 address[INFINIBAND_ALEN] = { 0 };
	union ib_gid gid;

	if (port->hca->ib) {
		fh_rdma_gid(port, &gid);
		address[3] = 0x48 + port->number;
		memcpy(address + 4, gid.raw, sizeof(gid.raw));
	} else {
		u64_to_ether_addr(0x02fa00000000ULL | port->hca->id << 8 | port->number, address);
	}
	dev_addr_set(netdev, address);
}

/* A second port takes the suffix that udev gives it. */
int fh_netdev_register(struct fh_port *port, const char *first_name)
{
	struct net_device *netdev;
	char name[IFNAMSIZ];
	int err;

	if (snprintf(name, sizeof(name), "%s%s", first_name, port->number > 1 ? "d1" : "") >=
	    sizeof(name))
		return -ENAMETOOLONG;
	netdev = alloc_netdev(sizeof(port), name, NET_NAME_PREDICTABLE,
			      port->hca->ib ? ipoib_setup : ethernet_setup);
	if (!netdev)
		return -ENOMEM;
	*(struct fh_port **)netdev_priv(netdev) = port;
	SET_NETDEV_DEV(netdev, port->hca->function);
	netdev->dev_port = port->number - 1;
	set_address(port, netdev);
	fh_ethtool_attach(port, netdev);
	netif_carrier_off(netdev);

	err = register_netdev(netdev);
	if (err)
		free_netdev(netdev);
	else
		port->netdev = netdev;
	return err;
}

void fh_netdev_unregister(struct fh_port *port)
{
	if (!port->netdev)
		return;
	unregister_netdev(port->netdev);
	free_netdev(port->netdev);
}
