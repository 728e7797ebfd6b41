// SPDX-License-Identifier: GPL-2.0-only
/*
 * The yardstick: an empty tc program, and the plainest flow counter, with one
 * shared hash lookup and two atomic adds.
 */
#include <linux/bpf.h>
#include <linux/if_ether.h>
#include <linux/ip.h>
#include <linux/pkt_cls.h>
#include <bpf/bpf_helpers.h>

struct flow {
	__u32 source, destination, ports, protocol;
};

struct count {
	__u64 packets, bytes;
};

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 131072);
	__type(key, struct flow);
	__type(value, struct count);
} flows SEC(".maps");

SEC("tc")
int empty(struct __sk_buff *skb)
{
	return TC_ACT_UNSPEC;
}

SEC("tc")
int baseline(struct __sk_buff *skb)
{
	struct iphdr *ip = (void *)(long)skb->data + ETH_HLEN;

	if ((void *)(ip + 1) + 20 > (void *)(long)skb->data_end || ip->ihl != 5)
		return TC_ACT_UNSPEC;

	struct flow flow = { ip->saddr, ip->daddr, *(__u32 *)(ip + 1), ip->protocol };
	struct count *count = bpf_map_lookup_elem(&flows, &flow);

	if (count) {
		__sync_fetch_and_add(&count->packets, 1);
		__sync_fetch_and_add(&count->bytes, skb->len);
	} else {
		bpf_map_update_elem(&flows, &flow, &(struct count){ 1, skb->len }, BPF_ANY);
	}
	return TC_ACT_UNSPEC;
}

char LICENSE[] SEC("license") = "GPL";
