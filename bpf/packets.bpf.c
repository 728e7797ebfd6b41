// SPDX-License-Identifier: GPL-2.0-only
/*
 * The tc programs: count every packet in its flow and its plane.
 *
 * A plain TCP or UDP packet of a settled flow takes the fast path, which calls
 * no hash map and reads no clock. Everything else takes the slow path, which
 * can count any packet. Both run with bottom halves off, so per-CPU counts
 * need no atomics.
 */
#include <linux/pkt_cls.h>
#include "stream.h"
#include "verdict.h"

#define TCP_FLAGS_BYTE 13
#define TCP_SYN 0x02

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, PS_MAX_LANES);
	__type(key, __u32);
	__type(value, struct ps_totals);
} totals SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, PS_MAX_LANES);
	__type(key, __u32);
	__type(value, struct ps_lane);
} lanes SEC(".maps");

/* Its records say nothing: each only wakes the agent, while the process is still there to be looked at. */
struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 64 << 10); /* a page on any machine */
} alarms SEC(".maps");

static __always_inline void raise_alarm(struct ps_state *shared)
{
	__u32 nothing = 0;

	__sync_fetch_and_add(&shared->misroutes, 1);
	if (!bpf_ringbuf_query(&alarms, BPF_RB_AVAIL_DATA))
		bpf_ringbuf_output(&alarms, &nothing, sizeof(nothing), 0);
}

static __always_inline void count_cell(struct ps_totals *lane, __u32 cell, enum ps_direction dir,
				       struct ps_count n)
{
	struct ps_count *count = &lane->cells[cell & (PS_CELLS - 1)][dir];

	count->packets += n.packets;
	count->bytes += n.bytes;
}

static __always_inline struct ps_totals *count_flow(struct ps_flow *flow, enum ps_direction dir,
						    struct ps_count n)
{
	struct ps_totals *lane = array_at(&totals, flow->lane);

	if (lane)
		count_cell(lane, flow->cell[dir], dir, n);
	__sync_fetch_and_add(&flow->count[dir].packets, n.packets);
	__sync_fetch_and_add(&flow->count[dir].bytes, n.bytes);
	return lane;
}

/* New evidence sends both directions through the slow path once more. */
static __always_inline void flow_unsettle(struct ps_flow *flow)
{
	flow->judged = 0;
	flow->stamp[PS_TX] = 0;
	flow->stamp[PS_RX] = 0;
}

/* Returns whether there is nothing more to learn from this flow's packets. */
static __always_inline bool flow_learn(struct __sk_buff *skb, const struct packet *p,
				       struct ps_flow *flow, struct ps_state *shared,
				       enum ps_direction dir)
{
	int opening;

	if (p->key.tuple.protocol != IPPROTO_TCP)
		return true;

	if (p->syn) {
		flow->client = (dir == PS_TX) != p->ack ? PS_CLIENT_LOCAL : PS_CLIENT_PEER;
		flow->opening = PS_OPENING_NONE;
		flow->collective = false;
		flow->flagged = false;
		flow->first_seq = p->ack ? p->ack_seq : p->seq + 1;
		flow->syns++;
		flow_unsettle(flow);
	}
	if (flow->opening)
		return true;

	opening = stream_follow(skb, p, dir);
	if (opening > PS_OPENING_NONE) {
		flow->opening = opening;
		flow->collective = ps_opening_is_collective(opening);
		flow_unsettle(flow);
	}
	if (opening == PS_OPENING_GLOO || opening == PS_OPENING_NCCL_LIKE)
		raise_alarm(shared);
	return opening != PS_OPENING_UNDECIDED;
}

static __always_inline void count_slowly(struct __sk_buff *skb, enum ps_direction dir)
{
	struct ps_state *shared = array_at(&state, 0);
	struct packet p = { 0 };
	struct ps_totals *lane;
	struct ps_flow *flow;
	struct ps_count n;
	__u32 slot, generation;
	bool settled;

	if (!shared)
		return;
	generation = shared->generation;

	parse_packet(skb, &p, dir);
	slot = flow_slot(&p.key, shared);
	flow = flow_at(slot);
	if (!flow)
		return;
	if (slot == NO_SLOT)
		*flow = (struct ps_flow){ .key = p.key };
	else
		flow_set_hint(&p.key, slot);

	settled = (flow->stamp[dir] == generation && !p.syn) ||
		  flow_learn(skb, &p, flow, shared, dir);
	if (flow->judged != generation && flow_judge(generation, slot))
		return;

	n = wire_count(skb, p.headers);
	lane = count_flow(flow, dir, n);
	if (!lane)
		return;

	if (slot == NO_SLOT)
		count_cell(lane, PS_CELL_UNTRACKED, dir, n);

	/* A connection is one misrouted flow, however many SYNs it takes. */
	if (slot == NO_SLOT || p.syn)
		return;
	if (flow->cell[dir] == PS_CELL_MISROUTED && !flow->flagged) {
		flow->flagged = true;
		lane->misrouted_flows++;
		raise_alarm(shared);
	}
	if (settled && flow->stamp[dir] != generation)
		flow->stamp[dir] = generation;
}

static __always_inline bool same_ipv6(const __be32 *a, const __be32 *b)
{
	return !((a[0] ^ b[0]) | (a[1] ^ b[1]) | (a[2] ^ b[2]) | (a[3] ^ b[3]));
}

/*
 * The fast path, for a constant @family, given what the network header says.
 * Returns false, having counted nothing, if the packet needs the slow path.
 */
static __always_inline bool count_known(struct __sk_buff *skb, enum ps_direction dir, __u8 family,
					__u8 protocol, const __be32 *source, const __be32 *dest,
					__u32 headers, const struct tcphdr *tcp)
{
	const __be32 *local = dir == PS_TX ? source : dest;
	const __be32 *peer = dir == PS_TX ? dest : source;
	const void *end = (void *)(long)skb->data_end;
	const struct ps_state *shared;
	__be16 local_port, peer_port;
	const struct ps_tuple *t;
	struct ps_flow *flow;
	__u32 ifindex, *hint;

	if (protocol == IPPROTO_TCP) {
		if ((void *)(tcp + 1) > end || (((__u8 *)tcp)[TCP_FLAGS_BYTE] & TCP_SYN))
			return false;
		headers += tcp->doff * 4;
	} else if (protocol == IPPROTO_UDP) {
		headers += sizeof(struct udphdr);
	} else {
		return false;
	}
	local_port = dir == PS_TX ? tcp->source : tcp->dest;
	peer_port = dir == PS_TX ? tcp->dest : tcp->source;
	ifindex = skb->ifindex;

	hint = flow_hint(ifindex, family == 6 ? fold_ipv6(local) : *local,
			 family == 6 ? fold_ipv6(peer) : *peer, local_port, peer_port);
	if (!hint)
		return false;
	flow = array_at(&flows, *hint);
	shared = array_at(&state, 0);
	if (!flow || !shared)
		return false;

	t = &flow->key.tuple;
	if (t->local_port != local_port || t->peer_port != peer_port ||
	    flow->key.ifindex != ifindex || t->family != family || t->protocol != protocol ||
	    t->vlan != outer_vlan(skb) || flow->stamp[dir] != shared->generation)
		return false;
	if (family == 6 ? !same_ipv6(t->v6.local, local) || !same_ipv6(t->v6.peer, peer) :
			  t->v4.local != *local || t->v4.peer != *peer)
		return false;

	count_flow(flow, dir, wire_count(skb, headers));
	return true;
}

static __always_inline bool count_quickly(struct __sk_buff *skb, enum ps_direction dir)
{
	void *data = (void *)(long)skb->data;
	void *end = (void *)(long)skb->data_end;
	struct ipv6hdr *ip6 = data + link_header;
	struct iphdr *ip = data + link_header;
	__be16 type;

	if ((void *)(ip + 1) + sizeof(struct udphdr) > end)
		return false;
	type = link_header == ETH_HLEN ? ((__be16 *)ip)[-1] : skb->protocol;

	if (type == bpf_htons(ETH_P_IP))
		return ip->ihl == 5 && !(ip->frag_off & bpf_htons(IP_FRAGMENT_OFFSET)) &&
		       count_known(skb, dir, 4, ip->protocol, &ip->saddr, &ip->daddr,
				   link_header + sizeof(*ip), (void *)(ip + 1));

	return type == bpf_htons(ETH_P_IPV6) && (void *)(ip6 + 1) + sizeof(struct udphdr) <= end &&
	       count_known(skb, dir, 6, ip6->nexthdr, ip6->saddr.in6_u.u6_addr32,
			   ip6->daddr.in6_u.u6_addr32, link_header + sizeof(*ip6),
			   (void *)(ip6 + 1));
}

/* Out of line, so that the fast path does not pay for their stack. */
__noinline int slow_ingress(struct __sk_buff *skb)
{
	count_slowly(skb, PS_RX);
	return 0;
}

__noinline int slow_egress(struct __sk_buff *skb)
{
	count_slowly(skb, PS_TX);
	return 0;
}

/* TC_ACT_UNSPEC is also TCX_NEXT. Any other verdict would skip a CNI. */
SEC("tc")
int ps_ingress(struct __sk_buff *skb)
{
	if (!count_quickly(skb, PS_RX))
		slow_ingress(skb);
	return TC_ACT_UNSPEC;
}

SEC("tc")
int ps_egress(struct __sk_buff *skb)
{
	if (!count_quickly(skb, PS_TX))
		slow_egress(skb);
	return TC_ACT_UNSPEC;
}

char LICENSE[] SEC("license") = "GPL";
