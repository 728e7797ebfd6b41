// SPDX-License-Identifier: GPL-2.0-only
/*
 * A NIC's pause counters. The driver's own statistics come first: only they have
 * the time paused, and on mlx5 only they refresh what DCB reports. The standard
 * interfaces fill in for other drivers. Every one of these calls takes RTNL.
 */
#include <net/if.h>
#include <linux/dcbnl.h>
#include <linux/ethtool_netlink.h>
#include <linux/genetlink.h>
#include <linux/rtnetlink.h>
#include <linux/sockios.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include "sources/counter_names.h"
#include "sources/ethtool.h"
#include "sources/files.h"
#include "sources/probe.h"

/*
 * The kernel writes as many statistics as the driver has at that moment, whatever it was
 * asked for. So they go to a mapping far larger than any driver needs, with a guard at its end.
 */
#define AREA_BYTES (8 << 20)
#define GUARD_BYTES (64 << 10)

#define READS_PER_SPEED 15

/* Every message has its header in the same attribute. */
#define ETHTOOL_A_HEADER ETHTOOL_A_PAUSE_HEADER

int ethtool_ioctl(int fd, const char *netdev, void *command)
{
	struct ifreq request = { .ifr_data = command };

	copy_name(request.ifr_name, netdev);
	return ioctl(fd, SIOCETHTOOL, &request) ? -errno : 0;
}

struct nlmsghdr *ethtool_request(struct netlink *generic, void *buffer, __u8 command, __u32 ifindex,
				 __u32 flags)
{
	unsigned int version;
	int family = generic ? netlink_family(generic, ETHTOOL_GENL_NAME, &version) : -1;
	struct nlmsghdr *request;
	struct nlattr *nest;

	if (family < 0)
		return NULL;
	request = netlink_request(buffer, family, 0, GENL_HDRLEN);
	*(struct genlmsghdr *)nlmsg_data(request) =
		(struct genlmsghdr){ command, ETHTOOL_GENL_VERSION };
	nest = nla_nest_start(request, ETHTOOL_A_HEADER);
	nla_put_u32(request, ETHTOOL_A_HEADER_DEV_INDEX, ifindex);
	nla_put_u32(request, ETHTOOL_A_HEADER_FLAGS, flags);
	nla_nest_end(request, nest);
	return request;
}

int dcb_read(const char *netdev, netlink_handler *handler, void *context)
{
	CLEANUP(netlink_close) struct netlink *route = netlink_open(NETLINK_ROUTE, 0);
	NETLINK_REQUEST(buffer);
	struct nlmsghdr *request = netlink_request(buffer, RTM_GETDCB, 0, sizeof(struct dcbmsg));

	if (!route)
		return -errno;
	((struct dcbmsg *)nlmsg_data(request))->cmd = DCB_CMD_IEEE_GET;
	nla_put_string(request, DCB_ATTR_IFNAME, netdev);
	return netlink_talk(route, request, handler, context, NULL);
}

const struct nlattr *dcb_find(const struct nlmsghdr *message, __u16 type)
{
	return netlink_find_nested(netlink_find(message, sizeof(struct dcbmsg), DCB_ATTR_IEEE),
				   type);
}

static int find_statistics(int fd, struct probe *probe, struct ethtool_gstrings *names)
{
	int err;

	*names = (struct ethtool_gstrings){ .cmd = ETHTOOL_GSTRINGS, .string_set = ETH_SS_STATS };
	err = ethtool_ioctl(fd, probe->target.port.netdev, names);
	probe->nr_statistics = err ? 0 : names->len;
	memset(probe->statistics, 0xff, sizeof(probe->statistics));

	for (__u32 i = 0; i < probe->nr_statistics; i++) {
		char name[ETH_GSTRING_LEN + 1];
		int counter;

		copy_name(name, (char *)names->data + (size_t)i * ETH_GSTRING_LEN);
		counter = ethtool_counter_named(name);
		if (counter >= 0)
			probe->statistics[counter] = (int)i;
	}
	return err == -EOPNOTSUPP ? 0 : err;
}

/* Returns -EAGAIN if the driver's names have changed. */
static int read_statistics(int fd, struct probe *probe, struct ethtool_stats *values)
{
	bool wanted = false;
	int err;

	for (int i = 0; i < PS_COUNTERS; i++)
		wanted |= probe->statistics[i] >= 0;
	if (!wanted)
		return 0;

	*values = (struct ethtool_stats){ .cmd = ETHTOOL_GSTATS };
	err = ethtool_ioctl(fd, probe->target.port.netdev, values);
	if (err || values->n_stats != probe->nr_statistics)
		return err ?: -EAGAIN;
	for (int i = 0; i < PS_COUNTERS; i++)
		probe->reading.raw[i] =
			probe->statistics[i] < 0 ? PS_UNKNOWN : values->data[probe->statistics[i]];
	return 0;
}

static void read_pfc(const struct nlmsghdr *message, void *context)
{
	struct reading *reading = context;
	struct ieee_pfc pfc;

	if (!netlink_copy(&pfc, sizeof(pfc), dcb_find(message, DCB_ATTR_IEEE_PFC)))
		return;
	reading->pfc = pfc.pfc_en;
	for (int i = 0; i < PS_PRIORITIES; i++) {
		__u64 *frames = &reading->raw[PS_PRIORITY(PS_PFC_FRAMES, i)];

		if ((pfc.pfc_en & 1 << i) && frames[PS_TX] == PS_UNKNOWN) {
			frames[PS_TX] = pfc.requests[i];
			frames[PS_RX] = pfc.indications[i];
		}
	}
}

static void read_settings(int fd, struct probe *probe)
{
	struct ethtool_pauseparam pause = { .cmd = ETHTOOL_GPAUSEPARAM };

	dcb_read(probe->target.port.netdev, read_pfc, &probe->reading);
	probe->reading.global_pause = !ethtool_ioctl(fd, probe->target.port.netdev, &pause) &&
				      (pause.rx_pause || pause.tx_pause);
}

static void read_pause_frames(const struct nlmsghdr *message, void *context)
{
	const struct nlattr *stats = netlink_find(message, GENL_HDRLEN, ETHTOOL_A_PAUSE_STATS);
	__u64 *frames = &((struct reading *)context)->raw[PS_PAUSE_FRAMES];

	netlink_copy(&frames[PS_TX], sizeof(*frames),
		     netlink_find_nested(stats, ETHTOOL_A_PAUSE_STAT_TX_FRAMES));
	netlink_copy(&frames[PS_RX], sizeof(*frames),
		     netlink_find_nested(stats, ETHTOOL_A_PAUSE_STAT_RX_FRAMES));
}

static void read_standard_pause(struct probe *probe)
{
	CLEANUP(netlink_close) struct netlink *socket = netlink_open(NETLINK_GENERIC, 0);
	NETLINK_REQUEST(buffer);
	struct nlmsghdr *request = ethtool_request(socket, buffer, ETHTOOL_MSG_PAUSE_GET,
						   probe->target.port.ifindex, ETHTOOL_FLAG_STATS);

	if (request)
		netlink_talk(socket, request, read_pause_frames, &probe->reading, NULL);
}

/* New settings bring new names, perhaps just as many; so they are checked after the values. */
static int read_once(int fd, struct probe *probe, void *area, bool find)
{
	struct reading *reading = &probe->reading;
	bool changed;
	int err;

	reading_init(reading, SOURCE_ETHTOOL, reading->ms);
	if (find) {
		read_settings(fd, probe);
		probe->pfc = reading->pfc;
		probe->global_pause = reading->global_pause;
		reading_init(reading, SOURCE_ETHTOOL, reading->ms);
	}
	err = (find ? find_statistics(fd, probe, area) : 0) ?: read_statistics(fd, probe, area);
	if (err)
		return err;
	read_settings(fd, probe);
	changed = reading->pfc != probe->pfc || reading->global_pause != probe->global_pause;
	return changed ? -EAGAIN : 0;
}

int probe_ethtool(struct probe *probe)
{
	CLEANUP(closep) int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	char *area = mmap(NULL, AREA_BYTES, PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	__u64 mbps;
	int err;

	if (area == MAP_FAILED)
		return -errno;
	madvise(area, AREA_BYTES, MADV_NOHUGEPAGE);
	mprotect(area + AREA_BYTES - GUARD_BYTES, GUARD_BYTES, PROT_NONE);
	err = probe->reads ? read_once(fd, probe, area, false) : -EAGAIN;
	if (err == -EAGAIN)
		err = read_once(fd, probe, area, true);
	munmap(area, AREA_BYTES);
	if (err) {
		probe->reads = 0;
		return err;
	}

	if (probe->reading.raw[PS_PAUSE_FRAMES] == PS_UNKNOWN && !probe->target.pause_is_sampled)
		read_standard_pause(probe);
	if (probe->reads++ % READS_PER_SPEED == 0)
		probe->mbps = files_read_number(&mbps, "/sys/class/net/%s/speed",
						probe->target.port.netdev) ?
				      0 :
				      mbps;
	probe->reading.mbps = probe->mbps;
	return 0;
}
