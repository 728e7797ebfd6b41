// SPDX-License-Identifier: GPL-2.0-only
/* The inventory, in a snapshot. */
#include "sources/snapshot_fields.h"

static struct json_object *write_answer(const struct field *field, const void *value,
					struct walk *walk)
{
	enum answer answer = *(const enum answer *)value;

	return answer ? must(json_object_new_boolean(answer == ANSWER_YES)) : NULL;
}

static int read_answer(const struct field *field, void *value, struct json_object *json,
		       struct walk *walk)
{
	*(enum answer *)value = json ? answer_of(json_object_get_boolean(json)) : ANSWER_UNKNOWN;
	return field_expect(json, json_type_boolean, walk);
}

static const struct codec answer_codec = { write_answer, read_answer };

#define ANSWER(key, member) FIELD(key, member, answer_codec)

#define RECORD struct transceiver
static const struct field transceiver_fields[] = {
	TEXT("kind", kind),
	TEXT("vendor", vendor),
	TEXT("part", part),
	TEXT("serial", serial, .secret = SECRET_SERIAL),
	{ 0 },
};
#undef RECORD

#define RECORD struct netdev_details
static const struct field net_fields[] = {
	TEXT("unread", unread),
	TEXT("mac", mac),
	ANSWER("enabled", enabled),
	ANSWER("carrier", carrier),
	ANSWER("full_duplex", full_duplex),
	COUNT("speed_mbps", mbps),
	COUNT("lanes", lanes),
	COUNT("mtu_bytes", mtu),
	TEXT("fec", fec),
	TEXT("firmware", firmware),
	TEXT("driver_version", driver_version),
	OBJECT("transceiver", transceiver, transceiver_fields),
	COUNT("errors", errors),
	COUNT("new_errors", new_errors),
	PRIORITIES("pfc_priorities", pfc),
	TEXT("trust", trust),
	TEXT("dscp_priorities", dscp),
	PRIORITIES("ecn_priorities", ecn),
	ANSWER("global_pause", global_pause),
	ANSWER("member_up", member_up),
	COUNT("aggregator", aggregator),
	{ 0 },
};
#undef RECORD

#define RECORD struct rdma_details
static const struct field rdma_fields[] = {
	TEXT("unread", unread),
	TEXT("link_layer", link_layer),
	TEXT("state", state),
	TEXT("physical_state", physical_state),
	COUNT("speed_mbps", mbps),
	COUNT("lanes", lanes),
	TEXT("generation", generation),
	COUNT("mtu_bytes", mtu),
	TEXT("firmware", firmware),
	TEXT("board", board),
	TEXT("model", model),
	TEXT("node_guid", node_guid),
	TEXT("port_guid", port_guid),
	TEXT("system_guid", system_guid),
	COUNT("lid", lid),
	COUNT("sm_lid", sm_lid),
	COUNT("errors", errors),
	COUNT("new_errors", new_errors),
	ANSWER("gids_read", gids_read),
	ANSWER("pkeys_read", pkeys_read),
	{ 0 },
};
#undef RECORD

#define RECORD struct neighbour
static const struct field neighbour_fields[] = {
	TEXT("unread", unread),
	TEXT("source", source),
	TEXT("name", name, .secret = SECRET_SWITCH),
	TEXT("id", id, .secret = SECRET_SWITCH),
	TEXT("port", port),
	COUNT("frame_bytes", frame_bytes),
	{ 0 },
};
#undef RECORD

#define RECORD struct port_details
static const struct field port_fields[] = {
	TEXT("netdev", netdev),
	TEXT("device", device),
	NONZERO("port", number),
	TEXT("pci", pci),
	TEXT("physical_function", physfn),
	COUNT("numa_node", numa),
	TEXT("driver", driver),
	TEXT("driver_version", driver_version),
	OBJECT("net", net, net_fields),
	OBJECT("rdma", rdma, rdma_fields),
	OBJECT("neighbour", neighbour, neighbour_fields),
	{ 0 },
};
#undef RECORD

#define RECORD struct port_gid
static const struct field gid_fields[] = {
	TEXT("device", device),
	NONZERO("port", number),
	COUNT("index", index),
	ADDRESS("gid", gid),
	TEXT("type", type),
	TEXT("netdev", netdev),
	{ 0 },
};
#undef RECORD

#define RECORD struct port_pkey
static const struct field pkey_fields[] = {
	TEXT("device", device),
	NONZERO("port", number),
	COUNT("index", index),
	NUMBER("pkey", pkey, .most = 0xffff),
	{ 0 },
};
#undef RECORD

#define RECORD struct upper_details
static const struct field upper_fields[] = {
	TEXT("netdev", netdev),
	COUNT("mtu_bytes", mtu),
	ANSWER("carrier", carrier),
	TEXT("mode", mode),
	TEXT("hash_policy", hash_policy),
	TEXT("members", members),
	TEXT("active", active),
	ANSWER("monitored", monitored),
	ANSWER("has_partner", has_partner),
	COUNT("aggregator", aggregator),
	{ 0 },
};
#undef RECORD

static const char *const pci_kinds[] = { "bridge", "gpu", "nic", NULL };

#define RECORD struct pci_device
static const struct field pci_fields[] = {
	TEXT("address", address),	 TEXT("parent", parent),     TEXT("root", root),
	ENUM("kind", kind, pci_kinds),	 COUNT("vendor_id", vendor), COUNT("device_id", device),
	COUNT("numa_node", numa),	 TEXT("driver", driver),     COUNT("speed_mts", mts),
	COUNT("max_speed_mts", max_mts), COUNT("lanes", width),	     COUNT("max_lanes", max_width),
	COUNT("acs_control", acs),	 ANSWER("ats", ats),	     { 0 },
};
#undef RECORD

#define RECORD struct gpudirect
static const struct field gpudirect_fields[] = {
	TEXT("gpu_driver", gpu_driver),
	TEXT("gpu_driver_version", gpu_driver_version),
	TEXT("module", module),
	ANSWER("module_loaded", module_loaded),
	TEXT("client", client),
	ANSWER("client_registered", client_registered),
	ANSWER("dmabuf_possible", dmabuf_possible),
	ANSWER("storage_loaded", storage_loaded),
	TEXT("storage_version", storage_version),
	{ 0 },
};
#undef RECORD

#define RECORD struct bmc
static const struct field bmc_fields[] = {
	TEXT("unread", unread),
	ANSWER("present", present),
	TEXT("firmware", firmware),
	COUNT("manufacturer_id", manufacturer),
	COUNT("channel", channel),
	PREFIX("address", address, length, .nullable = true, .unknown = PS_UNKNOWN),
	ADDRESS("gateway", gateway),
	TEXT("address_source", address_source),
	TEXT("mac", mac),
	COUNT("vlan", vlan),
	ANSWER("shared", shared),
	TEXT("shared_with", shared_with),
	{ 0 },
};
#undef RECORD

#define RECORD struct bmc_route
static const struct field bmc_route_fields[] = {
	ADDRESS("source", source),
	TEXT("netdev", netdev),
	ADDRESS("gateway", gateway),
	ANSWER("by_default", by_default),
	{ 0 },
};
#undef RECORD

#define RECORD struct inventory
const struct field inventory_fields[] = {
	TEXT("kernel", host.kernel),
	TEXT("vendor", host.vendor),
	TEXT("product", host.product),
	TEXT("bios", host.bios),
	ANSWER("virtual_machine", host.virtual_machine),
	LIST("ports", ports, port_fields, .most = PS_MAX_PORTS),
	LIST("gids", gids, gid_fields),
	LIST("pkeys", pkeys, pkey_fields),
	LIST("uppers", uppers, upper_fields),
	ANSWER("pci_read", host.pci_read),
	LIST("pci", pci, pci_fields, .most = 4096),
	OBJECT("gpudirect", gpudirect, gpudirect_fields),
	OBJECT("bmc", bmc, bmc_fields),
	ANSWER("bmc_routes_read", host.bmc_routes_read),
	LIST("bmc_routes", bmc_routes, bmc_route_fields),
	{ 0 },
};
