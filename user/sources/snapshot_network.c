// SPDX-License-Identifier: GPL-2.0-only
/* A node's devices and its routing, in a snapshot. */
#include <net/if_arp.h>
#include <linux/rtnetlink.h>
#include "sources/snapshot_fields.h"

#define RECORD struct bus
static const struct field bus_fields[] = {
	FLAG("present", present),
	TEXT("pci", pci),
	TEXT("physical_function", physfn),
	{ 0 },
};
#undef RECORD

static const char *const link_kinds[] = {
	"plain", "bond", "bridge", "vlan", "macvlan", "partition", NULL,
};

static const struct constant link_types[] = {
	{ "ethernet", ARPHRD_ETHER },
	{ "infiniband", ARPHRD_INFINIBAND },
	{ "loopback", ARPHRD_LOOPBACK },
	{ "none", ARPHRD_NONE },
	{ 0 },
};

#define RECORD struct link
static const struct field link_fields[] = {
	TEXT("name", name),
	NUMBER("ifindex", ifindex),
	ENUM("kind", kind, link_kinds),
	CONSTANT("type", type, link_types),
	NONZERO("master", master),
	NONZERO("parent", parent),
	NONZERO("vlan", vlan, .most = 4095),
	NONZERO("vrf_table", vrf_table),
	NUMBER("dev_port", dev_port),
	FLAG("up", up),
	FLAG("default_route", default_route),
	FLAG("standby", standby),
	OBJECT("bus", bus, bus_fields),
	{ 0 },
};
#undef RECORD

#define RECORD struct address
static const struct field address_fields[] = {
	PREFIX("address", addr, length),
	NUMBER("ifindex", ifindex),
	{ 0 },
};
#undef RECORD

#define RECORD struct rdma_port
static const struct field rdma_port_fields[] = {
	TEXT("device", device),
	NUMBER("port", number),
	NONZERO("ifindex", ifindex),
	NONZERO("rate_gbps", gbps),
	FLAG("active", active),
	FLAG("infiniband", infiniband),
	FLAG("ethernet", ethernet),
	FLAG("standard_counters", standard),
	FLAG("internal", internal),
	FLAG("may_be_internal", may_be_internal),
	FLAG("soft", soft),
	OBJECT("bus", bus, bus_fields),
	{ 0 },
};
#undef RECORD

#define RECORD struct contained_link
static const struct field contained_fields[] = {
	COUNT("namespace_id", where.nsid),
	NUMBER("ifindex", where.ifindex),
	OBJECT("bus", bus, bus_fields),
	{ 0 },
};
#undef RECORD

/* Compiling takes time with the square of these. */
#define MOST_DEVICES 8192

#define RECORD struct node
const struct field node_fields[] = {
	LIST("links", links, link_fields, .most = MOST_DEVICES),
	LIST("addresses", addresses, address_fields),
	LIST("rdma_ports", rdma_ports, rdma_port_fields, .most = MOST_DEVICES),
	LIST("contained", contained, contained_fields, .most = MOST_DEVICES),
	FLAG("rdma_is_exclusive", rdma_is_exclusive),
	{ 0 },
};
#undef RECORD

static const struct constant route_types[] = {
	{ "unicast", RTN_UNICAST },
	{ "local", RTN_LOCAL },
	{ "blackhole", RTN_BLACKHOLE },
	{ "unreachable", RTN_UNREACHABLE },
	{ "prohibit", RTN_PROHIBIT },
	{ "throw", RTN_THROW },
	{ 0 },
};

static const struct constant route_protocols[] = {
	{ "kernel", RTPROT_KERNEL }, { "boot", RTPROT_BOOT }, { "static", RTPROT_STATIC },
	{ "ra", RTPROT_RA },	     { "dhcp", RTPROT_DHCP }, { "bird", RTPROT_BIRD },
	{ "bgp", RTPROT_BGP },	     { "ospf", RTPROT_OSPF }, { 0 },
};

#define RECORD struct route
static const struct field route_fields[] = {
	PREFIX("to", prefix, length),
	ADDRESS("gateway", gateway),
	NONZERO("ifindex", ifindex),
	NUMBER("table", table),
	NUMBER("metric", metric),
	CONSTANT("type", type, route_types),
	CONSTANT("protocol", protocol, route_protocols),
	FLAG("multipath", multipath),
	{ 0 },
};
#undef RECORD

#define RECORD struct route_rule
static const struct field rule_fields[] = {
	NUMBER("priority", priority),
	PREFIX("from", from, from_length),
	PREFIX("to", to, to_length),
	TEXT("iif", iif),
	TEXT("oif", oif),
	NONZERO("table", table),
	FLAG("selective", selective),
	{ 0 },
};
#undef RECORD

#define RECORD struct netconf
static const struct field netconf_fields[] = {
	NUMBER("ifindex", ifindex),	      NUMBER("arp_ignore", arp_ignore),
	NUMBER("arp_announce", arp_announce), NUMBER("arp_filter", arp_filter),
	NUMBER("rp_filter", rp_filter),	      FLAG("forwards_ipv4", forwards_ipv4),
	FLAG("forwards_ipv6", forwards_ipv6), { 0 },
};
#undef RECORD

static const char *const lookup_kinds[] = {
	"unbound", "server", "source", "device", "cross-rail", "forward", NULL,
};

#define RECORD struct lookup
static const struct field lookup_fields[] = {
	ENUM("kind", kind, lookup_kinds),
	ADDRESS("to", to),
	ADDRESS("from", from),
	NONZERO("home", home),
	NUMBER("scope_bits", stands_for, .most = 128),
	NONZERO("ifindex", ifindex),
	ADDRESS("gateway", gateway),
	NUMBER("route_bits", length, .most = 128),
	NUMBER("table", table),
	FLAG("local", local),
	{ 0 },
};
#undef RECORD

#define RECORD struct arp_entry
static const struct field arp_fields[] = {
	ADDRESS("address", addr),
	NUMBER("ifindex", ifindex),
	TEXT("mac", mac),
	{ 0 },
};
#undef RECORD

static const struct constant transports[] = {
	{ "tcp", PS_SERVICE_TCP },
	{ "udp", PS_SERVICE_UDP },
	{ 0 },
};

#define RECORD struct listener
static const struct field listener_fields[] = {
	ADDRESS("address", addr),
	NUMBER("port", port, .most = 0xffff),
	CONSTANT("protocol", protocol, transports),
	{ 0 },
};
#undef RECORD

static const char *const server_kinds[] = { "dns", "time", "storage", NULL };

#define RECORD struct used_server
static const struct field server_fields[] = {
	ENUM("kind", kind, server_kinds),
	ADDRESS("address", addr),
	TEXT("name", name),
	TEXT("netdev", netdev),
	{ 0 },
};
#undef RECORD

static const char *const probe_outcomes[] = {
	"not sent", "connected", "refused", "unreachable", "timed out", NULL,
};

#define RECORD struct probe_result
static const struct field probe_fields[] = {
	ADDRESS("to", to),     NUMBER("port", port, .most = 0xffff),
	ADDRESS("from", from), ENUM("outcome", outcome, probe_outcomes),
	TEXT("error", error),  { 0 },
};
#undef RECORD

#define RECORD struct routing
const struct field routing_fields[] = {
	TEXT("unread", unread),
	FLAG("failed", failed),
	LIST("routes", routes, route_fields),
	FLAG("more_routes", more_routes),
	FLAG("routes_guests", routes_guests),
	LIST("rules", rules, rule_fields),
	LIST("netconfs", netconfs, netconf_fields),
	LIST("lookups", lookups, lookup_fields),
	LIST("arp", arp, arp_fields),
	FLAG("listeners_read", listeners_read),
	LIST("listeners", listeners, listener_fields),
	LIST("servers", servers, server_fields),
	FLAG("probed", probed),
	LIST("probes", probes, probe_fields),
	{ 0 },
};
