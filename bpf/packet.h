/* SPDX-License-Identifier: GPL-2.0-only */
/* The general packet parser: any link, nested VLANs, options and fragments. */
#ifndef PLANESTAT_PACKET_H
#define PLANESTAT_PACKET_H

#include <stdbool.h>
#include <linux/bpf.h>
#include <linux/if_ether.h>
#include <linux/in.h>
#include <linux/ip.h>
#include <linux/ipv6.h>
#include <linux/tcp.h>
#include <linux/udp.h>
#include <bpf/bpf_endian.h>
#include <bpf/bpf_helpers.h>
#include <planestat/maps.h>

#define VLAN_ID_MASK 0x0fff
#define IP_FRAGMENT_OFFSET 0x1fff
#define IP6_FRAGMENT_OFFSET 0xfff8
#define ROCE_PORT 4791
#define MAX_VLAN_TAGS 2
#define MAX_IP6_EXTENSIONS 4

/* Set before loading: the agent loads these programs once per link type. */
const volatile __u32 link_header = ETH_HLEN;
const volatile __u32 link_padding; /* bytes of that header never on the wire */

struct packet {
	struct ps_flow_key key;
	__u32 headers; /* bytes before the payload */
	__u32 payload; /* TCP only */
	__u32 seq, ack_seq;
	bool syn, ack;
};

/* The packet as the wire sees it: tc runs before GSO, and after GRO. */
static __always_inline struct ps_count wire_count(const struct __sk_buff *skb, __u32 headers)
{
	__u32 size = skb->gso_size, length = skb->len;
	__u64 packets;

	if (!size || length <= headers)
		return (struct ps_count){ 1, length - link_padding };

	/* A guest's or a raw socket's packet comes with no segment count. */
	packets = skb->gso_segs ?: (length - headers + size - 1) / size;
	return (struct ps_count){ packets, length - headers + packets * (headers - link_padding) };
}

static __always_inline __u16 outer_vlan(const struct __sk_buff *skb)
{
	return skb->vlan_present ? skb->vlan_tci & VLAN_ID_MASK : 0;
}

static __always_inline bool is_roce(const struct ps_tuple *t)
{
	return t->protocol == IPPROTO_UDP &&
	       (t->local_port == bpf_htons(ROCE_PORT) || t->peer_port == bpf_htons(ROCE_PORT));
}

/* Returns the EtherType behind any tags that are still in the frame. */
static __always_inline __be16 parse_vlans(struct __sk_buff *skb, struct packet *p)
{
	__be16 type = skb->protocol, tag[2];

	/* A raw socket may leave skb->protocol at odds with its frame. */
	if (link_header == ETH_HLEN)
		bpf_skb_load_bytes(skb, 2 * ETH_ALEN, &type, sizeof(type));

	p->key.tuple.vlan = outer_vlan(skb);
	for (int i = 0; i < MAX_VLAN_TAGS; i++) {
		if (type != bpf_htons(ETH_P_8021Q) && type != bpf_htons(ETH_P_8021AD))
			break;
		if (bpf_skb_load_bytes(skb, p->headers, tag, sizeof(tag)))
			break;
		if (!i && !skb->vlan_present)
			p->key.tuple.vlan = bpf_ntohs(tag[0]) & VLAN_ID_MASK;
		type = tag[1];
		p->headers += sizeof(tag);
	}
	return type;
}

/*
 * These two return whether a transport header follows, and leave in
 * p->payload the offset at which the IP packet ends. BIG TCP zeroes the length
 * fields; otherwise they matter, as Ethernet pads a short frame.
 */
static __always_inline bool parse_ipv4(struct __sk_buff *skb, struct packet *p,
				       enum ps_direction dir)
{
	struct ps_tuple *t = &p->key.tuple;
	struct iphdr ip;

	if (bpf_skb_load_bytes(skb, p->headers, &ip, sizeof(ip)) || ip.ihl < 5)
		return false;

	t->family = 4;
	t->protocol = ip.protocol;
	t->v4.local = dir == PS_TX ? ip.saddr : ip.daddr;
	t->v4.peer = dir == PS_TX ? ip.daddr : ip.saddr;
	p->payload = ip.tot_len ? p->headers + bpf_ntohs(ip.tot_len) : skb->len;
	p->headers += ip.ihl * 4;
	return !(ip.frag_off & bpf_htons(IP_FRAGMENT_OFFSET));
}

static __always_inline bool parse_ipv6(struct __sk_buff *skb, struct packet *p,
				       enum ps_direction dir)
{
	struct ps_tuple *t = &p->key.tuple;
	struct {
		__u8 next, length;
		__be16 fragment;
	} extension;
	struct ipv6hdr ip;

	if (bpf_skb_load_bytes(skb, p->headers, &ip, sizeof(ip)))
		return false;

	t->family = 6;
	t->protocol = ip.nexthdr;
	__builtin_memcpy(t->v6.local, dir == PS_TX ? &ip.saddr : &ip.daddr, 16);
	__builtin_memcpy(t->v6.peer, dir == PS_TX ? &ip.daddr : &ip.saddr, 16);
	p->headers += sizeof(ip);
	p->payload = ip.payload_len ? p->headers + bpf_ntohs(ip.payload_len) : skb->len;

	for (int i = 0; i < MAX_IP6_EXTENSIONS; i++) {
		__u8 kind = t->protocol;

		if (kind != IPPROTO_HOPOPTS && kind != IPPROTO_ROUTING && kind != IPPROTO_DSTOPTS &&
		    kind != IPPROTO_FRAGMENT)
			break;
		if (bpf_skb_load_bytes(skb, p->headers, &extension, sizeof(extension)))
			return false;
		t->protocol = extension.next;
		p->headers += (extension.length + 1) * 8;
		if (kind == IPPROTO_FRAGMENT &&
		    (extension.fragment & bpf_htons(IP6_FRAGMENT_OFFSET)))
			return false;
	}
	return true;
}

/* Fills in a zeroed @p, as far as the packet makes sense. */
static __always_inline void parse_packet(struct __sk_buff *skb, struct packet *p,
					 enum ps_direction dir)
{
	struct ps_tuple *t = &p->key.tuple;
	bool transport = false;
	struct tcphdr tcp;
	__be16 type;
	__u32 end;

	p->key.ifindex = skb->ifindex;
	p->headers = link_header;
	type = parse_vlans(skb, p);
	if (type == bpf_htons(ETH_P_IP))
		transport = parse_ipv4(skb, p, dir);
	else if (type == bpf_htons(ETH_P_IPV6))
		transport = parse_ipv6(skb, p, dir);

	end = p->payload;
	p->payload = 0;
	if (!transport)
		return;

	if (t->protocol == IPPROTO_TCP) {
		if (bpf_skb_load_bytes(skb, p->headers, &tcp, sizeof(tcp)))
			return;
		p->headers += tcp.doff * 4;
		p->payload = end > p->headers ? end - p->headers : 0;
		p->seq = bpf_ntohl(tcp.seq);
		p->ack_seq = bpf_ntohl(tcp.ack_seq);
		p->syn = tcp.syn;
		p->ack = tcp.ack;
	} else if (t->protocol == IPPROTO_UDP) {
		/* Its ports lie where TCP's do. */
		if (bpf_skb_load_bytes(skb, p->headers, &tcp, sizeof(struct udphdr)))
			return;
		p->headers += sizeof(struct udphdr);
	} else {
		return;
	}
	t->local_port = dir == PS_TX ? tcp.source : tcp.dest;
	t->peer_port = dir == PS_TX ? tcp.dest : tcp.source;
}

#endif
