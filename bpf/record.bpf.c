// SPDX-License-Identifier: GPL-2.0-only
/* Counts one netdev's bytes into buckets of time. It is loaded once for each netdev. */
#include <linux/pkt_cls.h>
#include <planestat/record.h>
#include "packet.h"

const volatile __u64 bucket_ns = 1;
const volatile __u32 nr_lanes = PS_LANE_SOFT_RDMA;

/* Nothing is counted outside these times, so a hook that is left behind only reads the clock. */
__u64 start_ns, end_ns;

/* Indexed by bucket * nr_lanes + lane; sized before loading. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__type(key, __u32);
	__type(value, __u64);
} buckets SEC(".maps");

/* So a CPU writes to shared memory once a bucket, and not once a packet. */
struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, PS_RECORD_LANES);
	__type(key, __u32);
	__type(value, struct ps_tally);
} tallies SEC(".maps");

static __always_inline void add(__u32 lane, __u64 bucket, __u64 bytes)
{
	struct ps_tally *tally = bpf_map_lookup_elem(&tallies, &lane);

	if (!tally)
		return;
	if (tally->bucket != bucket) {
		__u32 index = tally->bucket * nr_lanes + lane;
		__u64 *shared = bpf_map_lookup_elem(&buckets, &index);

		if (shared)
			__sync_fetch_and_add(shared, tally->bytes);
		*tally = (struct ps_tally){ .bucket = bucket };
	}
	tally->bytes += bytes;
}

static __always_inline void count(struct __sk_buff *skb, enum ps_direction dir)
{
	const bool soft = nr_lanes > PS_LANE_SOFT_RDMA;
	__u64 now = bpf_ktime_get_ns();
	struct packet p = {};
	bool roce;

	if (now >= end_ns || now < start_ns)
		return;
	if (skb->gso_size || soft)
		parse_packet(skb, &p, dir);

	roce = soft && is_roce(&p.key.tuple);
	add((roce ? PS_LANE_SOFT_RDMA : PS_LANE_IP) + dir, (now - start_ns) / bucket_ns,
	    wire_count(skb, p.headers).bytes);
}

/* TC_ACT_UNSPEC is also TCX_NEXT. Any other verdict would skip the agent, and a CNI. */
SEC("tc")
int ps_rec_ingress(struct __sk_buff *skb)
{
	count(skb, PS_RX);
	return TC_ACT_UNSPEC;
}

SEC("tc")
int ps_rec_egress(struct __sk_buff *skb)
{
	count(skb, PS_TX);
	return TC_ACT_UNSPEC;
}

char LICENSE[] SEC("license") = "GPL";
