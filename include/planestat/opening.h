/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Recognises collective libraries by the first bytes that a client sends.
 *
 * The bytes are gathered by stream offset, so segments may be split, merged,
 * repeated or out of order. Integers are little-endian on the wire, as on
 * every machine that runs these libraries.
 */
#ifndef PLANESTAT_OPENING_H
#define PLANESTAT_OPENING_H

#include <planestat/tables.h>

#define PS_OPENING_BYTES 20
#define PS_OPENING_UNDECIDED (-1)

/* @head has room past its 20 bytes so that the verifier can bound a copy. */
struct ps_stream {
	union {
		__u8 bytes[2 * PS_OPENING_BYTES];
		__u32 words[PS_OPENING_BYTES / 2];
	} head;
	__u32 seen; /* a bit for each byte of @head that has arrived */
	__u32 first_seq; /* the sequence number of byte 0 */
	__u8 direction; /* of the client's packets */
	__u8 opening; /* enum ps_opening, once recognised */
	__u16 reserved;
};

static inline void ps_stream_mark(struct ps_stream *s, __u32 offset, __u32 length)
{
	s->seen |= ((1U << length) - 1) << offset;
}

static inline int ps_stream_has(const struct ps_stream *s, __u32 length)
{
	return !(~s->seen & ((1U << length) - 1));
}

/* Returns an enum ps_opening, or PS_OPENING_UNDECIDED. */
static inline int ps_stream_match(const struct ps_stream *s)
{
	const __u32 *word = s->head.words;

	if (ps_stream_has(s, 8) && word[0] == 0x12345678 && word[1] == 0xcafebabe)
		return PS_OPENING_UCX;

	/* Queue-pair set-up (4) and RAS (5) share the magic, and are healthy. */
	if (ps_stream_has(s, 12) && word[0] == 0xfc4b9d6c && word[1] == 0x564ab9f2)
		return word[2] == 3 ? PS_OPENING_NCCL : PS_OPENING_NONE;

	if (!ps_stream_has(s, PS_OPENING_BYTES))
		return PS_OPENING_UNDECIDED;

	/* A process name, then "OPAL-TCP-BTL". */
	if (word[2] == 0x4c41504f && word[3] == 0x5043542d && word[4] == 0x4c54422d)
		return PS_OPENING_OPEN_MPI;
	return PS_OPENING_NONE;
}

#endif
