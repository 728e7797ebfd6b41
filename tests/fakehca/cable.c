// SPDX-License-Identifier: GPL-2.0-only
/* What ethtool sees of a port's cable: its FEC, and a transceiver of the kind that its speed needs. */
#include "fakehca.h"

static int get_fecparam(struct net_device *netdev, struct ethtool_fecparam *fec)
{
	fec->fec = fh_netdev_port(netdev)->fec ?: ETHTOOL_FEC_RS;
	fec->active_fec = fec->fec;
	return 0;
}

static int set_fecparam(struct net_device *netdev, struct ethtool_fecparam *fec)
{
	fh_netdev_port(netdev)->fec = fec->fec;
	return 0;
}

#ifdef HAVE_STAT_DESCS
static void put_field(u8 *to, const char *text)
{
	memcpy_and_pad(to, 16, text, strlen(text), ' ');
}

static int get_eeprom(struct net_device *netdev, const struct ethtool_module_eeprom *wanted,
		      struct netlink_ext_ack *extack)
{
	static const struct {
		u16 gbps;
		u8 identifier, vendor, part, serial;
		const char *name;
	} kinds[] = {
		{ 400, 0x19, 129, 148, 166, "FAKE-OSFP" },
		{ 40, 0x11, 148, 168, 196, "FAKE-QSFP28" },
		{ 0, 0x03, 20, 40, 68, "FAKE-SFP" },
	};
	typeof(*kinds) *kind = kinds;
	u8 page[256] = { 0 };

	while (READ_ONCE(fh_netdev_port(netdev)->gbps) < kind->gbps)
		kind++;
	if (!wanted->page && wanted->i2c_address == 0x50) {
		page[0] = kind->identifier;
		page[1] = 0x04; /* an SFP's sign that it has the fields below */
		put_field(page + kind->vendor, "Fake Optics");
		put_field(page + kind->part, kind->name);
		put_field(page + kind->serial, "0123456789ABCDEF");
	}
	memcpy(wanted->data, page + wanted->offset, wanted->length);
	return wanted->length;
}
#endif

void fh_cable_attach(struct ethtool_ops *ops)
{
	ops->get_fecparam = get_fecparam;
	ops->set_fecparam = set_fecparam;
#ifdef HAVE_STAT_DESCS
	ops->get_module_eeprom_by_page = get_eeprom;
#endif
}
