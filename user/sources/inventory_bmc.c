// SPDX-License-Identifier: GPL-2.0-only
/* The BMC: its identity from sysfs, and its network settings over IPMI. Every command only reads. */
#include <fcntl.h>
#include <poll.h>
#include <linux/ipmi.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include "lib/addr.h"
#include "sources/files.h"
#include "sources/inventory_parts.h"

#define IDENTITY "/sys/devices/platform/ipmi_bmc.0"
#define SMBIOS_IPMI_DEVICE "/sys/firmware/dmi/entries/38-0"
#define TIMEOUT_MS 700

#define NETFN_TRANSPORT 0x0c
#define NETFN_OEM 0x30
#define GET_CHANNEL_INFO 0x42
#define GET_LAN_PARAMETER 0x02
#define LAST_CHANNEL 11
#define MEDIUM_LAN 4

enum lan_parameter {
	LAN_ADDRESS = 3,
	LAN_SOURCE,
	LAN_MAC,
	LAN_MASK,
	LAN_GATEWAY = 12,
	LAN_VLAN = 20,
	LAN_STATIC_IPV6 = 56,
	LAN_DYNAMIC_IPV6 = 59,
};

/*
 * IPMI has no standard way to ask which port the BMC uses. An OEM command means something else
 * to another maker, so each goes only to its own, by IANA enterprise number.
 */
static const struct port_query {
	__u32 manufacturer;
	__u8 command, data[2], length;
	__u8 dedicated; /* the reply's first byte */
} port_queries[] = {
	{ 674, 0x29, { 0 }, 0, 1 }, /* Dell */
	{ 10876, 0x70, { 0x0c, 0 }, 2, 0 }, /* Supermicro */
	{ 47488, 0x70, { 0x0c, 0 }, 2, 0 },
};

struct session {
	int fd;
	long sequence;
	bool silent; /* it has let a command time out, and is asked nothing more */
	__u8 reply[IPMI_MAX_MSG_LENGTH];
};

/* Returns what follows the completion code, if that is success and there are @wanted bytes. */
static const __u8 *command(struct session *s, __u8 netfn, __u8 number, const __u8 *data,
			   __u16 length, __u16 wanted)
{
	struct ipmi_system_interface_addr to = { IPMI_SYSTEM_INTERFACE_ADDR_TYPE,
						 IPMI_BMC_CHANNEL };
	struct ipmi_req request = {
		(void *)&to, sizeof(to), ++s->sequence, { netfn, number, length, (void *)data }
	};
	struct ipmi_addr from;
	struct ipmi_recv reply = { .addr = (void *)&from,
				   .addr_len = sizeof(from),
				   .msg = { .data = s->reply, .data_len = sizeof(s->reply) } };
	struct pollfd ready = { s->fd, POLLIN };

	s->silent = s->silent || ioctl(s->fd, IPMICTL_SEND_COMMAND, &request) ||
		    poll(&ready, 1, TIMEOUT_MS) != 1 ||
		    ioctl(s->fd, IPMICTL_RECEIVE_MSG_TRUNC, &reply) || reply.msgid != s->sequence;
	return s->silent || reply.msg.data_len <= wanted || s->reply[0] ? NULL : s->reply + 1;
}

static const __u8 *lan_parameter(struct session *s, __u8 channel, enum lan_parameter parameter,
				 __u16 wanted)
{
	const __u8 data[] = { channel, parameter, 0, 0 };
	const __u8 *reply =
		command(s, NETFN_TRANSPORT, GET_LAN_PARAMETER, data, sizeof(data), wanted + 1);

	return reply ? reply + 1 : NULL; /* past its revision */
}

/* A link-local one is the USB link to the host, or a lease that never came. */
static union ps_addr read_ipv4(struct session *s, __u8 channel, enum lan_parameter parameter)
{
	const __u8 *bytes = lan_parameter(s, channel, parameter, 4);

	if (!bytes || !bytes[0] || (bytes[0] == 169 && bytes[1] == 254))
		return (union ps_addr){ 0 };
	return addr_from(AF_INET, bytes);
}

/* The reply has a selector, a source, the address, its prefix's length and its status. */
static bool read_ipv6(struct session *s, struct bmc *bmc, enum lan_parameter parameter)
{
	const __u8 *reply = lan_parameter(s, bmc->channel, parameter, 20);

	if (!reply || reply[19] || !reply[2] || reply[2] == 0xfe || reply[18] > 128)
		return false;
	bmc->address = addr_from(AF_INET6, reply + 2);
	bmc->length = reply[18];
	copy_name(bmc->address_source, parameter == LAN_STATIC_IPV6 ? "static" : "dhcp");
	return true;
}

/* Returns whether the channel has an address. */
static bool read_address(struct session *s, struct bmc *bmc)
{
	const __u8 *reply;
	__u32 mask;

	bmc->address = read_ipv4(s, bmc->channel, LAN_ADDRESS);
	if (addr_is_absent(&bmc->address))
		return read_ipv6(s, bmc, LAN_STATIC_IPV6) || read_ipv6(s, bmc, LAN_DYNAMIC_IPV6);
	bmc->gateway = read_ipv4(s, bmc->channel, LAN_GATEWAY);
	reply = lan_parameter(s, bmc->channel, LAN_MASK, sizeof(mask));
	if (reply) {
		memcpy(&mask, reply, sizeof(mask));
		bmc->length = 96 + __builtin_popcount(mask);
	}
	reply = lan_parameter(s, bmc->channel, LAN_SOURCE, 1);
	if (reply)
		copy_name(bmc->address_source, (*reply & 0xf) == 2 ? "dhcp" : "static");
	return true;
}

/* Takes the first LAN channel that has an address, or else the first of all. */
static void read_lan(struct session *s, struct bmc *bmc)
{
	__u64 first = PS_UNKNOWN;
	const __u8 *reply;

	for (__u8 channel = 1; channel <= LAST_CHANNEL; channel++) {
		reply = command(s, IPMI_NETFN_APP_REQUEST, GET_CHANNEL_INFO, &channel, 1, 2);
		if (!reply || (reply[1] & 0x7f) != MEDIUM_LAN)
			continue;
		first = MIN(first, channel);
		bmc->channel = channel;
		if (read_address(s, bmc))
			break;
		bmc->channel = first;
	}
	if (bmc->channel == PS_UNKNOWN)
		return;
	reply = lan_parameter(s, bmc->channel, LAN_MAC, 6);
	if (reply)
		append(bmc->mac, "%02x:%02x:%02x:%02x:%02x:%02x", reply[0], reply[1], reply[2],
		       reply[3], reply[4], reply[5]);
	reply = lan_parameter(s, bmc->channel, LAN_VLAN, 2);
	if (reply)
		bmc->vlan = reply[1] & 0x80 ? (reply[1] & 0xf) << 8 | reply[0] : 0;
}

static void read_port(struct session *s, struct bmc *bmc)
{
	for (const struct port_query *q = port_queries; q < port_queries + ARRAY_SIZE(port_queries);
	     q++) {
		const __u8 *reply =
			q->manufacturer != bmc->manufacturer ?
				NULL :
				command(s, NETFN_OEM, q->command, q->data, q->length, 1);

		if (reply)
			bmc->shared = answer_of(*reply != q->dedicated);
	}
}

/* The kernel drops the minor number's leading zero, which every other tool shows. */
static void read_identity(struct bmc *bmc)
{
	char revision[16], *minor = revision;

	attribute_text(revision, IDENTITY, "firmware_revision");
	strsep(&minor, ".");
	if (minor)
		append(bmc->firmware, "%s.%s%s", revision, strlen(minor) == 1 ? "0" : "", minor);
	bmc->manufacturer = attribute_number(IDENTITY, "manufacturer_id");
	if (files_exist(IDENTITY) || files_exist(SMBIOS_IPMI_DEVICE))
		bmc->present = ANSWER_YES;
}

void bmc_read(struct bmc *bmc)
{
	struct session s = { .fd = -1 };

	read_identity(bmc);
	if (!files_are_live()) {
		copy_name(bmc->unread, "IPMI is not in a tree of files");
		return;
	}
	s.fd = open("/dev/ipmi0", O_RDWR | O_CLOEXEC);
	if (s.fd < 0) {
		copy_name(bmc->unread,
			  errno != ENOENT ? "IPMI needs root" :
			  bmc->present ? "there is no /dev/ipmi0; load ipmi_si and ipmi_devintf" :
					 "there is no IPMI device");
		return;
	}
	bmc->present = ANSWER_YES;
	read_lan(&s, bmc);
	if (s.silent)
		copy_name(bmc->unread, BMC_SILENT);
	else if (bmc->channel == PS_UNKNOWN)
		copy_name(bmc->unread, "the BMC reports no LAN channel");
	read_port(&s, bmc);
	close(s.fd);
}
