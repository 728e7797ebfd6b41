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

#define PS_GLOO_HEADER 48

enum ps_nccl_type { PS_NCCL_BOOTSTRAP = 1, PS_NCCL_DATA = 3, PS_NCCL_QP_SET_UP, PS_NCCL_RAS };

/* @head has room past its 20 bytes so that the verifier can bound a copy. */
struct ps_stream {
	union {
		__u8 bytes[2 * PS_OPENING_BYTES];
		__u32 words[PS_OPENING_BYTES / 2];
	} head;
	__u32 seen; /* a bit for each byte of @head that has arrived */
	__u32 ends; /* a bit for each length at which a segment ended */
	__u32 first_seq; /* the sequence number of byte 0 */
	__u8 direction; /* of the client's packets */
	__u8 opening; /* enum ps_opening, once recognised */
	__u16 reserved;
};

static inline void ps_stream_mark(struct ps_stream *s, __u32 offset, __u32 length)
{
	s->seen |= ((1U << length) - 1) << offset;
	s->ends |= 1U << (offset + length);
}

static inline int ps_stream_has(const struct ps_stream *s, __u32 length)
{
	return !(~s->seen & ((1U << length) - 1));
}

static inline int ps_opening_is_collective(__u32 opening)
{
	return opening >= PS_OPENING_NCCL && opening <= PS_OPENING_UCX;
}

static inline int ps_match_nccl(__u32 type, int data)
{
	if (type == PS_NCCL_DATA)
		return data;
	if (type == PS_NCCL_QP_SET_UP)
		return PS_OPENING_QP_SET_UP;
	return type == PS_NCCL_RAS ? PS_OPENING_SET_UP : PS_OPENING_NONE;
}

/* "GET ", "PUT ", "POST", "HEAD", "PATC", "CONN" and HTTP/2's "PRI " */
static inline int ps_is_http(__u32 word)
{
	return word == 0x20544547 || word == 0x20545550 || word == 0x54534f50 ||
	       word == 0x44414548 || word == 0x43544150 || word == 0x4e4e4f43 || word == 0x20495250;
}

/* A header of its own length, which says that a buffer is ready to send or to receive. */
static inline int ps_is_gloo_notice(const __u32 *word)
{
	return word[0] == PS_GLOO_HEADER && !word[1] && (word[2] == 2 || word[2] == 3);
}

/* Returns an enum ps_opening, or PS_OPENING_UNDECIDED. */
static inline int ps_stream_match(const struct ps_stream *s)
{
	const __u32 *word = s->head.words;
	__u32 length = word[0] >> 8 | word[1] << 24;

	if (ps_stream_has(s, 4) && ps_is_http(word[0]))
		return PS_OPENING_HTTP;
	/* PyTorch's TCPStore, and Open MPI's launcher ("prte") */
	if (ps_stream_has(s, 4) && (word[0] == 0x85f7ce00 || word[0] == 0x65747270))
		return PS_OPENING_SET_UP;
	if (ps_stream_has(s, 8) && word[0] == 0x12345678 && word[1] == 0xcafebabe)
		return PS_OPENING_UCX;
	if (ps_stream_has(s, 12) && word[0] == 0xfc4b9d6c && word[1] == 0x564ab9f2)
		return ps_match_nccl(word[2], PS_OPENING_NCCL);
	/* Bootstrap's magic is random. */
	if (ps_stream_has(s, 12) && word[0] >> 16 && word[1] >> 16 && word[2] == PS_NCCL_BOOTSTRAP)
		return PS_OPENING_SET_UP;

	if (!ps_stream_has(s, PS_OPENING_BYTES))
		return PS_OPENING_UNDECIDED;

	/* A process name, then "OPAL-TCP-BTL". */
	if (word[2] == 0x4c41504f && word[3] == 0x5043542d && word[4] == 0x4c54422d)
		return PS_OPENING_OPEN_MPI;
	/* Since 2023, a sequence number comes first. */
	if ((!word[1] && ps_is_gloo_notice(word + 2)) || (ps_is_gloo_notice(word) && !word[3]))
		return PS_OPENING_GLOO;

	/*
	 * Small numbers are common in any protocol, so these two also need NCCL's own segments: a
	 * changed magic with its type; or before 2.16, a socket's index and then a length.
	 */
	if (s->ends & 1U << 12)
		return ps_match_nccl(word[2], PS_OPENING_NCCL_LIKE);
	if ((s->ends & 1U << 1) && !s->head.bytes[0] && length && length <= 1U << 30)
		return PS_OPENING_NCCL_LIKE;
	return PS_OPENING_NONE;
}

/* The same, once the server has sent @length bytes. Only Gloo's may answer before an opening is whole. */
static inline int ps_stream_answered(const struct ps_stream *s, __u32 length)
{
	return s->seen == 0xff && !s->head.words[1] && length == PS_GLOO_HEADER ? PS_OPENING_GLOO :
										  PS_OPENING_NONE;
}

#endif
