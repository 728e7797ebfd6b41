// SPDX-License-Identifier: GPL-2.0-only
/* A netdev's settings: sysfs has some, and on the live system ethtool and DCB have the rest. */
#include <net/if.h>
#include <net/if_arp.h>
#include <linux/dcbnl.h>
#include <linux/ethtool_netlink.h>
#include <linux/genetlink.h>
#include "sources/ethtool.h"
#include "sources/files.h"
#include "sources/inventory_parts.h"

#define NET "/sys/class/net/%s"

/* Reading carrier fails while a netdev is disabled, and a tree may lack it. */
static enum answer read_carrier(const char *directory)
{
	__u64 carrier = attribute_number(directory, "carrier");
	char state[16];

	if (carrier != PS_UNKNOWN)
		return answer_of(carrier);
	if (attribute_text(state, directory, "operstate") || !strcmp(state, "unknown"))
		return ANSWER_UNKNOWN;
	return answer_of(!strcmp(state, "up"));
}

/* Only NVIDIA's own mlx5 driver has these files. */
static __u64 read_ecn(const char *directory)
{
	__u64 mask = 0, reacts, notifies;

	for (int i = 0; i < PS_PRIORITIES; i++) {
		if (files_read_number(&reacts, "%s/ecn/roce_rp/enable/%d", directory, i) ||
		    files_read_number(&notifies, "%s/ecn/roce_np/enable/%d", directory, i))
			return PS_UNKNOWN;
		mask |= (__u64)(reacts && notifies) << i;
	}
	return mask;
}

static void read_files(struct netdev_details *net, const char *directory)
{
	__u64 flags = attribute_number(directory, "flags");
	char word[16];

	if (attribute_text(net->mac, directory, "bonding_slave/perm_hwaddr"))
		attribute_text(net->mac, directory, "address");
	net->mtu = attribute_number(directory, "mtu");
	if (flags != PS_UNKNOWN)
		net->enabled = answer_of(flags & IFF_UP);
	net->carrier = read_carrier(directory);
	if (!attribute_text(word, directory, "bonding_slave/mii_status"))
		net->member_up = answer_of(!strcmp(word, "up"));
	net->aggregator = attribute_number(directory, "bonding_slave/ad_aggregator_id");
	net->ecn = read_ecn(directory);
	if (net->carrier == ANSWER_NO)
		return;
	net->mbps = attribute_number(directory, "speed") ?: PS_UNKNOWN;
	if (!attribute_text(word, directory, "duplex") && strcmp(word, "unknown"))
		net->full_duplex = answer_of(!strcmp(word, "full"));
}

static const char *fec_name(__u32 active)
{
	if (active & ETHTOOL_FEC_RS)
		return "rs";
	if (active & ETHTOOL_FEC_LLRS)
		return "llrs";
	if (active & ETHTOOL_FEC_BASER)
		return "baser";
	return active & ETHTOOL_FEC_OFF ? "off" : "";
}

static void read_ioctls(struct netdev_details *net, const char *netdev)
{
	CLEANUP(closep) int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	struct ethtool_pauseparam pause = { .cmd = ETHTOOL_GPAUSEPARAM };
	struct ethtool_fecparam fec = { .cmd = ETHTOOL_GFECPARAM };
	struct ethtool_drvinfo info = { .cmd = ETHTOOL_GDRVINFO };

	if (!ethtool_ioctl(fd, netdev, &info)) {
		copy_name(net->firmware, strcmp(info.fw_version, "N/A") ? info.fw_version : "");
		copy_name(net->driver_version, info.version);
	}
	if (!ethtool_ioctl(fd, netdev, &pause))
		net->global_pause = answer_of(pause.rx_pause || pause.tx_pause);
	if (net->carrier == ANSWER_YES && !ethtool_ioctl(fd, netdev, &fec))
		copy_name(net->fec, fec_name(fec.active_fec));
}

static void note_lanes(const struct nlmsghdr *message, void *context)
{
	((struct netdev_details *)context)->lanes =
		netlink_number(netlink_find(message, GENL_HDRLEN, ETHTOOL_A_LINKMODES_LANES)) ?:
			PS_UNKNOWN;
}

static void read_lanes(struct netdev_details *net, __u32 ifindex)
{
	CLEANUP(netlink_close) struct netlink *socket = netlink_open(NETLINK_GENERIC, 0);
	NETLINK_REQUEST(buffer);
	struct nlmsghdr *request = ethtool_request(socket, buffer, ETHTOOL_MSG_LINKMODES_GET,
						   ifindex, ETHTOOL_FLAG_COMPACT_BITSETS);

	if (request)
		netlink_talk(socket, request, note_lanes, net, NULL);
}

/* A NIC trusts DSCP for as long as its table maps any: that is how mlnx_qos and dcb set it. */
static void note_dcb(const struct nlmsghdr *message, void *context)
{
	const struct nlattr *table = dcb_find(message, DCB_ATTR_IEEE_APP_TABLE), *entry;
	struct netdev_details *net = context;
	struct ieee_pfc pfc;
	struct dcb_app app;

	if (netlink_copy(&pfc, sizeof(pfc), dcb_find(message, DCB_ATTR_IEEE_PFC)))
		net->pfc = pfc.pfc_en;
	if (!table)
		return;
	copy_name(net->trust, "pcp");
	memset(net->dscp, '-', DSCP_VALUES);
	nla_for_each_nested(entry, table) {
		if (!netlink_copy(&app, sizeof(app), entry) ||
		    app.selector != IEEE_8021QAZ_APP_SEL_DSCP || app.protocol >= DSCP_VALUES ||
		    app.priority >= PS_PRIORITIES)
			continue;
		copy_name(net->trust, "dscp");
		/* Of several, drivers take the highest. */
		net->dscp[app.protocol] = (char)MAX(net->dscp[app.protocol], '0' + app.priority);
	}
}

void netdev_read_details(struct netdev_details *net, const struct ps_port *names, bool nic)
{
	struct directory directory = directory_of(NET, names->netdev);

	read_files(net, directory.s);
	if (files_are_live() && nic)
		read_ioctls(net, names->netdev);
	if (attribute_number(directory.s, "type") != ARPHRD_ETHER)
		return;
	if (files_are_live() && nic) {
		dcb_read(names->netdev, note_dcb, net);
		if (net->carrier == ANSWER_YES)
			read_lanes(net, names->ifindex);
	}
	attribute_errors(&net->errors, &net->new_errors, directory.s, "statistics/rx_crc_errors",
			 "statistics/rx_frame_errors");
}

/* "802.3ad 4" */
static void read_choice(char *to, size_t size, const char *directory, const char *name)
{
	files_read(to, size, "%s/%s", directory, name);
	to[strcspn(to, " ")] = '\0';
}

void netdev_read_upper(struct upper_details *upper)
{
	struct directory own = directory_of(NET, upper->netdev);
	struct directory bond = directory_of(NET "/bonding", upper->netdev);
	__u64 mii = attribute_number(bond.s, "miimon");
	char partner[MAC_TEXT];

	upper->mtu = attribute_number(own.s, "mtu");
	upper->carrier = read_carrier(own.s);
	read_choice(upper->mode, sizeof(upper->mode), bond.s, "mode");
	read_choice(upper->hash_policy, sizeof(upper->hash_policy), bond.s, "xmit_hash_policy");
	attribute_text(upper->members, bond.s, "slaves");
	attribute_text(upper->active, bond.s, "active_slave");
	if (mii != PS_UNKNOWN)
		upper->monitored = answer_of(mii || attribute_number(bond.s, "arp_interval"));
	upper->aggregator = attribute_number(bond.s, "ad_aggregator");
	/* This is empty in other modes, and for other users. */
	if (!attribute_text(partner, bond.s, "ad_partner_mac") && *partner)
		upper->has_partner = answer_of(strcmp(partner, "00:00:00:00:00:00"));
}
