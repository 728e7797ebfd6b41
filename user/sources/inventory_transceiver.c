// SPDX-License-Identifier: GPL-2.0-only
/*
 * A transceiver's identity. Its bus is slow, and reading its flags clears them, so only its type
 * and its names are read. It takes CAP_NET_ADMIN and Linux 5.13.
 */
#include <linux/ethtool_netlink.h>
#include <linux/genetlink.h>
#include "sources/ethtool.h"
#include "sources/inventory_parts.h"

#define I2C_ADDRESS 0x50
#define FIELD_BYTES 16

struct layout {
	__u8 vendor, part, serial; /* offsets, in this order */
};

static const struct layout sff_8472 = { 20, 40, 68 }, sff_8636 = { 148, 168, 196 },
			   cmis = { 129, 148, 166 };

/* By SFF-8024's identifier. */
static const struct kind {
	__u8 identifier;
	const char *name;
	const struct layout *layout;
} kinds[] = {
	{ 0x03, "SFP", &sff_8472 },    { 0x0c, "QSFP", &sff_8636 }, { 0x0d, "QSFP+", &sff_8636 },
	{ 0x11, "QSFP28", &sff_8636 }, { 0x18, "QSFP-DD", &cmis },  { 0x19, "OSFP", &cmis },
	{ 0x1b, "DSFP", &cmis },       { 0x1e, "QSFP", &cmis },	    { 0x1f, "SFP-DD", &cmis },
	{ 0x20, "SFP", &cmis },	       { 0x21, "OSFP-XD", &cmis },
};

struct page {
	__u8 bytes[256];
	__u32 offset, length; /* of the read in hand */
	bool read;
};

static void note_bytes(const struct nlmsghdr *message, void *context)
{
	struct page *page = context;

	page->read = netlink_copy(page->bytes + page->offset, page->length,
				  netlink_find(message, GENL_HDRLEN, ETHTOOL_A_MODULE_EEPROM_DATA));
}

static bool read_bytes(struct page *page, __u32 ifindex, __u32 offset, __u32 end)
{
	CLEANUP(netlink_close) struct netlink *socket = netlink_open(NETLINK_GENERIC, 0);
	NETLINK_REQUEST(buffer);
	struct nlmsghdr *request =
		ethtool_request(socket, buffer, ETHTOOL_MSG_MODULE_EEPROM_GET, ifindex, 0);

	if (!request)
		return false;
	*page = (struct page){ .offset = offset, .length = end - offset };
	nla_put_u32(request, ETHTOOL_A_MODULE_EEPROM_OFFSET, page->offset);
	nla_put_u32(request, ETHTOOL_A_MODULE_EEPROM_LENGTH, page->length);
	nla_put_u8(request, ETHTOOL_A_MODULE_EEPROM_PAGE, 0);
	nla_put_u8(request, ETHTOOL_A_MODULE_EEPROM_I2C_ADDRESS, I2C_ADDRESS);
	return !netlink_talk(socket, request, note_bytes, page, NULL) && page->read;
}

/* A field is padded with spaces. */
static void copy_field(char *to, const __u8 *from)
{
	size_t length = strnlen((const char *)from, FIELD_BYTES);

	while (length && from[length - 1] == ' ')
		length--;
	memcpy(to, from, length);
	to[length] = '\0';
	text_printable(to);
}

void transceiver_read(struct transceiver *transceiver, __u32 ifindex)
{
	const struct kind *kind = NULL;
	struct page page;

	if (!read_bytes(&page, ifindex, 0, 1))
		return;
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (kinds[i].identifier == page.bytes[0])
			kind = &kinds[i];
	if (!kind ||
	    !read_bytes(&page, ifindex, kind->layout->vendor, kind->layout->serial + FIELD_BYTES))
		return;
	copy_name(transceiver->kind, kind->name);
	copy_field(transceiver->vendor, page.bytes + kind->layout->vendor);
	copy_field(transceiver->part, page.bytes + kind->layout->part);
	copy_field(transceiver->serial, page.bytes + kind->layout->serial);
}
