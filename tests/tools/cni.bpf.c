// SPDX-License-Identifier: GPL-2.0-only
/* Stands in for a CNI's program: it counts a packet, and ends the chain. */
#include <linux/bpf.h>
#include <linux/pkt_cls.h>
#include <bpf/bpf_helpers.h>

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u64);
} cni_seen SEC(".maps");

SEC("tc")
int cni(struct __sk_buff *skb)
{
	__u64 *seen = bpf_map_lookup_elem(&cni_seen, &(__u32){ 0 });

	if (seen)
		__sync_fetch_and_add(seen, 1);
	return TC_ACT_OK;
}

char LICENSE[] SEC("license") = "GPL";
