/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Follows a TCP connection from its SYN until its opening is known.
 *
 * The record is keyed without a port, and outlives the flow: the two
 * directions may take different ports or bond members, and NCCL's connections
 * can idle for minutes between their opening and their first tensor.
 */
#ifndef PLANESTAT_STREAM_H
#define PLANESTAT_STREAM_H

#include <planestat/opening.h>
#include "packet.h"

/* No client gets this far with its first bytes unacknowledged. */
#define OPENING_MISSED (16 << 20)

struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, PS_MAX_OPENINGS);
	__type(key, struct ps_tuple);
	__type(value, struct ps_stream);
} openings SEC(".maps");

static __always_inline int stream_gather(struct __sk_buff *skb, const struct packet *p,
					 struct ps_stream *s)
{
	/* With TCP Fast Open, a SYN has data after its own number. */
	__u64 offset = (__u32)(p->seq + p->syn - s->first_seq);
	__u64 length = p->payload, last;

	if (offset >= PS_OPENING_BYTES)
		return (__s32)offset > OPENING_MISSED ? PS_OPENING_NONE : PS_OPENING_UNDECIDED;
	if (length > PS_OPENING_BYTES - offset)
		length = PS_OPENING_BYTES - offset;

	/* Older verifiers learn that a length is not 0 only from a sum. */
	last = length - 1;
	asm volatile("" : "+r"(last));
	if (last >= PS_OPENING_BYTES ||
	    bpf_skb_load_bytes(skb, p->headers, s->head.bytes + offset, last + 1))
		return PS_OPENING_UNDECIDED;

	ps_stream_mark(s, offset, length);
	return ps_stream_match(s);
}

/* Returns an enum ps_opening, or PS_OPENING_UNDECIDED. */
static __always_inline int stream_follow(struct __sk_buff *skb, const struct packet *p,
					 enum ps_direction dir)
{
	struct ps_tuple tuple = p->key.tuple;
	struct ps_stream *s;
	int opening;

	tuple.vlan = 0;
	s = bpf_map_lookup_elem(&openings, &tuple);

	if (p->syn && !p->ack && (!s || s->first_seq != p->seq + 1)) {
		struct ps_stream fresh = { .first_seq = p->seq + 1, .direction = dir };

		bpf_map_update_elem(&openings, &tuple, &fresh, BPF_ANY);
		s = bpf_map_lookup_elem(&openings, &tuple);
	}
	if (!s)
		return PS_OPENING_NONE;
	if (s->opening)
		return s->opening;
	if (!p->payload)
		return PS_OPENING_UNDECIDED;

	opening = dir == s->direction ? stream_gather(skb, p, s) :
					ps_stream_answered(s, p->payload);
	/* A web server's connections must not push out a job's. */
	if (opening == PS_OPENING_NONE || opening == PS_OPENING_HTTP)
		bpf_map_delete_elem(&openings, &tuple);
	else if (opening != PS_OPENING_UNDECIDED)
		s->opening = opening;
	return opening;
}

#endif
