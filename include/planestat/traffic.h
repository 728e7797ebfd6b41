/* SPDX-License-Identifier: GPL-2.0-only */
/* Traffic totals, and how a port's become its planes'. */
#ifndef PLANESTAT_TRAFFIC_H
#define PLANESTAT_TRAFFIC_H

#include <planestat/judge.h>

/* A count that could not be read. It is never shown as zero. */
#define PS_UNKNOWN (~0ULL)

struct ps_bytes {
	__u64 tx, rx;
};

#define PS_UNKNOWN_BYTES ((struct ps_bytes){ PS_UNKNOWN, PS_UNKNOWN })

struct ps_misrouted {
	__u64 flows; /* IP flows and queue pairs */
	__u64 bytes;
};

struct ps_traffic {
	struct ps_bytes ip, rdma;
	struct ps_misrouted misrouted;
};

/* A sum with an unknown part is unknown. */
static inline void ps_add(__u64 *sum, __u64 part)
{
	*sum = *sum == PS_UNKNOWN || part == PS_UNKNOWN ? PS_UNKNOWN : *sum + part;
}

static inline void ps_add_bytes(struct ps_bytes *sum, struct ps_bytes part)
{
	ps_add(&sum->tx, part.tx);
	ps_add(&sum->rx, part.rx);
}

static inline void ps_add_misrouted(struct ps_misrouted *sum, struct ps_misrouted part)
{
	ps_add(&sum->flows, part.flows);
	ps_add(&sum->bytes, part.bytes);
}

static inline __u64 ps_less(__u64 whole, __u64 part)
{
	if (whole == PS_UNKNOWN || part == PS_UNKNOWN)
		return whole;
	return whole > part ? whole - part : 0;
}

/* An InfiniBand port's counters hold all that crossed it, IP as well. */
static inline struct ps_bytes ps_without_ipoib(struct ps_bytes port, struct ps_bytes ip)
{
	return (struct ps_bytes){ ps_less(port.tx, ip.tx), ps_less(port.rx, ip.rx) };
}

/* The plane credited with IP bytes that nothing has split. */
static inline __u8 ps_home_plane(const struct ps_tables *t, __u32 port)
{
	return ps_ip_plane(t, ps_prefer(ps_all_served(t, port), t->ports[port].planes));
}

/*
 * Credits a netdev's own counters to its home plane. What its other planes
 * carried is in there too, so theirs becomes unknown.
 */
static inline void ps_spread_ip(const struct ps_tables *t, __u32 port, struct ps_bytes ip,
				struct ps_traffic *planes)
{
	__u16 served = ps_all_served(t, port);
	__u8 home = ps_home_plane(t, port), plane;

	ps_add_bytes(&planes[home].ip, ip);
	for (plane = 1; t->ports[port].netdev[0] && plane < t->nr_planes; plane++)
		if (plane != home && (served & PS_PLANE_BIT(plane)))
			planes[plane].ip = PS_UNKNOWN_BYTES;
}

/* A plane with no port on this node, as oob, carried an unknown amount. */
static inline void ps_blank_absent(const struct ps_tables *t, struct ps_traffic *planes)
{
	__u16 present = 0;
	int i;

	for (i = 0; i < t->nr_ports; i++)
		present |= ps_all_served(t, i);
	for (i = 1; i < t->nr_planes; i++)
		if (!(present & PS_PLANE_BIT(i)))
			memset(&planes[i], 0xff, sizeof(planes[i]));
}

#endif
