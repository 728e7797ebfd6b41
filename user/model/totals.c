// SPDX-License-Identifier: GPL-2.0-only
#include "model/totals.h"

/* Past this many, the ports that have gone are kept only as a sum. */
#define MAX_REMEMBERED (2 * PS_MAX_PORTS)

static void add_traffic(struct ps_traffic *sum, const struct ps_traffic *part)
{
	ps_add_bytes(&sum->ip, part->ip);
	ps_add_bytes(&sum->rdma, part->rdma);
	ps_add_misrouted(&sum->misrouted, part->misrouted);
}

static void add_absent(struct ps_traffic *planes, const struct port_memory *memory)
{
	for (int plane = 0; plane < PS_MAX_PLANES; plane++) {
		add_traffic(&planes[plane], &memory->last[plane]);
		add_traffic(&planes[plane], &memory->carried[plane]);
	}
}

static struct port_memory *recall(struct totals *totals, const char *identity)
{
	struct port_memory *memory;

	vec_for_each(known, &totals->ports)
		if (!strcmp((*known)->identity, identity))
			return *known;
	memory = must(calloc(1, sizeof(*memory)));
	copy_name(memory->identity, identity);
	*vec_push(&totals->ports) = memory;
	return memory;
}

/* A port's bytes go with it to its new planes, as they would for a new agent. */
static void move_planes(struct port_memory *memory, unsigned int home)
{
	struct ps_traffic carried = { 0 };

	for (int plane = 0; plane < PS_MAX_PLANES; plane++)
		add_traffic(&carried, &memory->carried[plane]);
	memset(memory->last, 0, sizeof(memory->last));
	memset(memory->carried, 0, sizeof(memory->carried));
	memory->carried[home] = carried;
}

void totals_configure(struct totals *totals, const struct summary *s, bool new_map)
{
	bool renamed = memcmp(totals->planes, s->tables.planes, sizeof(totals->planes));
	size_t kept = 0;

	memcpy(totals->planes, s->tables.planes, sizeof(totals->planes));
	if (renamed)
		memset(totals->forgotten, 0, sizeof(totals->forgotten));
	vec_for_each(memory, &totals->ports)
		(*memory)->present = false;

	for (unsigned int row = 0; row < s->tables.nr_ports; row++) {
		struct port_memory *memory = recall(totals, s->ports[row].identity);
		__u16 served = ps_all_served(&s->tables, row);

		/* Half of a reloading port may be in no plane until its other half is back. */
		if (renamed || ((served || new_map) && served != memory->served)) {
			move_planes(memory, ps_home_plane(&s->tables, row));
			memory->served = served;
		}
		memory->present = true;
		totals->rows[row] = memory;
	}

	vec_for_each(memory, &totals->ports) {
		if ((*memory)->present || (!renamed && totals->ports.n <= MAX_REMEMBERED)) {
			totals->ports.at[kept++] = *memory;
			continue;
		}
		if (!renamed)
			add_absent(totals->forgotten, *memory);
		free(*memory);
	}
	totals->ports.n = kept;
}

void totals_begin(struct totals *totals, struct summary *s)
{
	memcpy(s->planes, totals->forgotten, sizeof(s->planes));
	vec_for_each(memory, &totals->ports)
		if (!(*memory)->present)
			add_absent(s->planes, *memory);
	for (int plane = 0; plane < PS_MAX_PLANES; plane++)
		totals->known_misroutes[plane] = s->planes[plane].misrouted.flows;
}

/* A counter that is stuck at its highest value says only that there was at least that much. */
static struct ps_bytes hardware_bytes(const struct hardware *hardware, enum ps_counter pair)
{
	__u64 bytes[PS_DIRECTIONS];

	for (int dir = 0; dir < PS_DIRECTIONS; dir++)
		bytes[dir] = hardware->states[pair + dir] == COUNTER_SATURATED ?
				     PS_UNKNOWN :
				     hardware->totals[pair + dir];
	return (struct ps_bytes){ bytes[PS_TX], bytes[PS_RX] };
}

static __u64 highest(__u64 now, __u64 *most)
{
	if (now != PS_UNKNOWN)
		*most = MAX(*most, now);
	return now == PS_UNKNOWN ? now : *most;
}

/* The IP bytes of an InfiniBand port's netdev and its partitions'. */
static struct ps_bytes ipoib_bytes(const struct summary *s, unsigned int row)
{
	struct ps_bytes sum = { 0 };

	for (unsigned int other = 0; other < s->tables.nr_ports; other++)
		if (other == row || (s->ports[other].parent &&
				     s->ports[other].parent == s->tables.ports[row].ifindex))
			ps_add_bytes(&sum, hardware_bytes(&s->ports[other].hardware, PS_IP_BYTES));
	return sum;
}

void totals_count_hardware(struct port_memory *memory, struct summary *s, unsigned int row,
			   struct ps_traffic *shares)
{
	const struct ps_port *names = &s->tables.ports[row];
	struct port *port = &s->ports[row];
	struct ps_bytes rdma = hardware_bytes(&port->hardware, PS_RDMA_BYTES);

	if (port->contained.ifindex || port->hides_ip) {
		port->traffic.ip = port->hides_ip ? PS_UNKNOWN_BYTES :
						    hardware_bytes(&port->hardware, PS_IP_BYTES);
		port->packets = PS_UNKNOWN_BYTES;
		shares[ps_home_plane(&s->tables, row)].ip = port->traffic.ip;
	}

	/* Soft-RoCE's bytes are its netdev's, or those of the ports under its bond or VLAN. */
	if (port->soft || port->internal) {
		if (!names->ifindex || port->internal)
			port->traffic.rdma = PS_UNKNOWN_BYTES;
		return;
	}
	if (!names->device[0] && !port->hides_rdma && rdma.tx == PS_UNKNOWN)
		return;

	/* The two are read at different moments, so their difference may dip. */
	if (names->flags & PS_PORT_IPOIB)
		rdma = ps_without_ipoib(rdma, ipoib_bytes(s, row));
	rdma = (struct ps_bytes){ highest(rdma.tx, &memory->rdma.tx),
				  highest(rdma.rx, &memory->rdma.rx) };
	ps_add_bytes(&port->traffic.rdma, rdma);
	ps_add_bytes(&shares[ps_rdma_plane(&s->tables, ps_all_served(&s->tables, row))].rdma, rdma);
}

/* A deep fall is a new start. A slight one is a change of source, and is only held level. */
static void carry(__u64 now, __u64 *last, __u64 *carried)
{
	if (now == PS_UNKNOWN)
		return;
	if (now < *last)
		*carried += now < *last / 2 ? *last : *last - now;
	*last = now;
}

static void remember(struct port_memory *memory, unsigned int plane, const struct ps_traffic *share)
{
	struct ps_traffic *last = &memory->last[plane], *carried = &memory->carried[plane];

	carry(share->ip.tx, &last->ip.tx, &carried->ip.tx);
	carry(share->ip.rx, &last->ip.rx, &carried->ip.rx);
	carry(share->rdma.tx, &last->rdma.tx, &carried->rdma.tx);
	carry(share->rdma.rx, &last->rdma.rx, &carried->rdma.rx);
	carry(share->misrouted.flows, &last->misrouted.flows, &carried->misrouted.flows);
	carry(share->misrouted.bytes, &last->misrouted.bytes, &carried->misrouted.bytes);
}

void totals_add(struct totals *totals, struct summary *s, unsigned int row,
		const struct ps_traffic *shares)
{
	struct port_memory *memory = totals->rows[row];

	/* While it is in no plane, its old planes keep what it gave them. */
	if (memory->served && !ps_all_served(&s->tables, row)) {
		add_absent(s->planes, memory);
		return;
	}
	for (unsigned int plane = 0; plane < s->tables.nr_planes; plane++) {
		remember(memory, plane, &shares[plane]);
		add_traffic(&s->ports[row].traffic, &memory->carried[plane]);
		add_traffic(&s->planes[plane], &memory->carried[plane]);
		add_traffic(&s->planes[plane], &shares[plane]);
		if (shares[plane].misrouted.flows != PS_UNKNOWN)
			totals->known_misroutes[plane] += shares[plane].misrouted.flows;
	}
}

void totals_end(struct totals *totals, struct summary *s)
{
	/* Misroutes that were seen are shown, though others may not have been. */
	for (int plane = 0; plane < PS_MAX_PLANES; plane++)
		if (s->planes[plane].misrouted.flows == PS_UNKNOWN &&
		    totals->known_misroutes[plane])
			s->planes[plane].misrouted.flows = totals->known_misroutes[plane];
	ps_blank_absent(&s->tables, s->planes);
}

void totals_free(struct totals *totals)
{
	vec_for_each(memory, &totals->ports)
		free(*memory);
	vec_free(&totals->ports);
}
