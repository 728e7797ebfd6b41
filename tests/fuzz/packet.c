// SPDX-License-Identifier: GPL-2.0-only
/*
 * The tc programs' parser and their matcher of openings, compiled natively. The input is frames of
 * one connection, each behind its length.
 */
#include "fuzz.h"
#include "../../bpf/stream.h"

static const __u8 *frame;
static struct ps_stream stream;
static bool following;

static long load_bytes(const void *skb, __u32 offset, void *to, __u32 size)
{
	bool within = (__u64)offset + size <= ((const struct __sk_buff *)skb)->len;

	within ? memcpy(to, frame + offset, size) : memset(to, 0, size);
	return within ? 0 : -EFAULT;
}

static void *look_up(void *map, const void *key)
{
	return following ? &stream : NULL;
}

static long update(void *map, const void *key, const void *value, __u64 flags)
{
	memcpy(&stream, value, sizeof(stream));
	following = true;
	return 0;
}

static long delete (void *map, const void *key)
{
	following = false;
	return 0;
}

static bool run(const __u8 *bytes, size_t size)
{
	int opening = PS_OPENING_NONE;

	bpf_skb_load_bytes = load_bytes;
	bpf_map_lookup_elem = look_up;
	bpf_map_update_elem = update;
	bpf_map_delete_elem = delete;
	following = false;
	for (size_t at = 0; at < size && at + 1 + bytes[at] <= size; at += 1 + bytes[at]) {
		struct __sk_buff skb = { .len = bytes[at] };
		struct packet p = { 0 };
		struct ps_count n;

		frame = bytes + at + 1;
		parse_packet(&skb, &p, PS_TX);
		n = wire_count(&skb, p.headers);
		HOLDS(n.packets == 1 && n.bytes == skb.len);
		HOLDS(p.key.tuple.family || !p.key.tuple.local_port);
		opening = stream_follow(&skb, &p, PS_TX);
		HOLDS(stream.seen >> PS_OPENING_BYTES == 0);
	}
	return opening == PS_OPENING_NCCL;
}

/* A SYN, and then NCCL's opening, over IPv4 and over IPv6 behind a VLAN tag and an extension. */
static void seeds(seed_taker *take, void *context)
{
	static const __u8 nccl[] = { 0x6c, 0x9d, 0x4b, 0xfc, 0xf2, 0xb9, 0x4a, 0x56, 3, 0, 0, 0 };
	static const struct {
		size_t size;
		__u8 bytes[66];
	} below[] = {
		{ 34, { [12] = 8, 0, 0x45, [23] = IPPROTO_TCP } },
		{ 66, { [12] = 0x81, 0, 0, 7, 0x86, 0xdd, 0x60, [58] = IPPROTO_TCP } },
	};

	for (size_t i = 0; i < ARRAY_SIZE(below); i++) {
		__u8 input[256], *at = input;

		for (int data = 0; data < 2; data++) {
			struct tcphdr tcp = { .seq = bpf_htonl(data), .doff = 5, .syn = !data };

			*at++ = below[i].size + sizeof(tcp) + data * sizeof(nccl);
			at = mempcpy(at, below[i].bytes, below[i].size);
			at = mempcpy(at, &tcp, sizeof(tcp));
			at = mempcpy(at, nccl, data * sizeof(nccl));
		}
		take(input, at - input, context);
	}
}

const struct target packet_target = { "packet", run, seeds, 50000 };
