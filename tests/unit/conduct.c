// SPDX-License-Identifier: GPL-2.0-only
#include <planestat/opening.h>
#include "fixture.h"
#include "model/conduct.h"

#define MS 1000000
#define BULK (64 << 20)

#define UPLOAD(port, ...)                                         \
	{                                                         \
		.server_port = port, .forward = BULK, __VA_ARGS__ \
	}
#define DOWNLOAD(port, ...)                                                        \
	{                                                                          \
		.server_port = port, .forward = 300, .backward = BULK, __VA_ARGS__ \
	}
#define IDLE(port, ...)                          \
	{                                        \
		.server_port = port, __VA_ARGS__ \
	}

/* The first connection is judged. Each is to one peer, unless it is marked as elsewhere. */
static const struct {
	const char *name;
	struct connection judged, other;
	bool elsewhere;
	enum inference wanted;
} rows[] = {
	{ "a checkpoint", UPLOAD(5000), IDLE(5000) },
	{ "a checkpoint beside a job", UPLOAD(40001), IDLE(29500), true },
	{ "HTTP to a job's node", UPLOAD(40001, .opening = PS_OPENING_HTTP), IDLE(29500) },
	{ "HTTPS to a job's node", UPLOAD(443), IDLE(29500) },
	{ "a service of the map's", UPLOAD(7000, .service = true), IDLE(29500) },
	{ "a dataset from a job's node", DOWNLOAD(40001), IDLE(29500) },
	{ "a large answer", DOWNLOAD(40001, .accepted = true), IDLE(40001) },
	{ "large requests", UPLOAD(5000, .accepted = true), IDLE(5000, .accepted = true) },
	{ "requests from its own storage", UPLOAD(5000, .accepted = true),
	  IDLE(2049, .service = true) },
	{ "a checkpoint to a node that scrapes it", UPLOAD(5000),
	  IDLE(9400, .accepted = true, .opening = PS_OPENING_HTTP) },
	{ "requests in and a checkpoint out", UPLOAD(5000), UPLOAD(5001, .accepted = true), true },
	{ "a large bootstrap", UPLOAD(40001, .opening = PS_OPENING_SET_UP), IDLE(29500) },
	{ "a rendezvous", UPLOAD(5000), IDLE(29500), false, INFERRED_FROM_SET_UP },
	{ "a bootstrap", UPLOAD(40001), IDLE(40003, .opening = PS_OPENING_SET_UP), false,
	  INFERRED_FROM_SET_UP },
	{ "a job's node by its rail", UPLOAD(40001, .compute_peer = true), IDLE(29500), true,
	  INFERRED_FROM_SET_UP },
	{ "both ways", UPLOAD(5000), IDLE(5000, .accepted = true), false, INFERRED_FROM_MUTUAL },
	{ "a ring", UPLOAD(40001), UPLOAD(40003, .accepted = true), true, INFERRED_FROM_RING },
	{ "a broadcast by Gloo", DOWNLOAD(40001, .opening = PS_OPENING_GLOO), IDLE(80), true,
	  INFERRED_FROM_FRAMING },
};

static enum inference judge(size_t row, bool gpu, __u32 other_job)
{
	CLEANUP(roster_free) struct roster roster = { 0 };
	struct connection judged = rows[row].judged, other = rows[row].other;
	struct process *first = roster_get(&roster, 1, 0, MS),
		       *second = roster_get(&roster, 2, 0, MS);

	first->gpu = second->gpu = gpu;
	first->owner.job = 7;
	second->owner.job = other_job;
	judged.peer = address("192.0.2.12");
	other.peer = address(rows[row].elsewhere ? "192.0.2.13" : "192.0.2.12");
	conduct_note(first, &judged, MS);
	conduct_note(second, &other, MS);
	return conduct_is_bulk(&judged) ? conduct_judge(&roster, first, &judged, MS) : INFERRED_NOT;
}

TEST(only_a_gpu_jobs_own_conduct_makes_bulk_a_collectives)
{
	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		EXPECT_EQ(rows[i].wanted, judge(i, true, 7)) TH_LOG("%s", rows[i].name);
		EXPECT_EQ(INFERRED_NOT, judge(i, false, 7)) TH_LOG("%s", rows[i].name);
		EXPECT_EQ(rows[i].wanted == INFERRED_FROM_FRAMING, !!judge(i, true, 8))
		TH_LOG("%s", rows[i].name);
	}
}

TEST(a_reused_pid_inherits_nothing)
{
	CLEANUP(roster_free) struct roster roster = { 0 };
	struct process *old = roster_get(&roster, 1, 100, MS), *flow = NULL;

	old->noted.started = 100;
	old->gpu = true;
	process_refer(&flow, old);
	EXPECT_TRUE(roster_get(&roster, 1, 0, MS)->gpu);
	EXPECT_FALSE(roster_get(&roster, 1, 200, MS)->gpu);
	EXPECT_TRUE(flow->gpu);
	process_refer(&flow, NULL);
}

/* Segments in hex, with spaces between. */
static int opening_of(const char *text)
{
	int opening = PS_OPENING_UNDECIDED;
	struct ps_stream stream = { 0 };
	__u32 offset = 0;

	while (*text && opening == PS_OPENING_UNDECIDED) {
		__u32 length = MIN(strcspn(text, " ") / 2, PS_OPENING_BYTES - offset);

		for (size_t i = 0; i < length; i++)
			stream.head.bytes[offset + i] =
				strtoul((char[]){ text[2 * i], text[2 * i + 1], 0 }, NULL, 16);
		ps_stream_mark(&stream, offset, length);
		opening = ps_stream_match(&stream);
		offset += length;
		text += strcspn(text, " ");
		text += !!*text;
	}
	return opening;
}

#define PAYLOAD "000102030405060708090a0b0c0d0e0f10111213"

TEST(openings_with_no_magic_need_their_own_framing)
{
	EXPECT_EQ(PS_OPENING_GLOO,
		  opening_of("0100000000000000 300000000000000003000000000000000000"));
	EXPECT_EQ(PS_OPENING_GLOO, opening_of("300000000000000002000000000000000000000000000004"));
	EXPECT_EQ(PS_OPENING_NCCL_LIKE, opening_of("00 00000400 " PAYLOAD));
	EXPECT_EQ(PS_OPENING_NCCL_LIKE,
		  opening_of("cdab341200000000 03000000 00 00000400 " PAYLOAD));
	EXPECT_EQ(PS_OPENING_QP_SET_UP, opening_of("cdab34120000000004000000 " PAYLOAD));
	EXPECT_EQ(PS_OPENING_SET_UP, opening_of("3e17dbcd1e3858b501000000 b0000000"));
	/* The same bytes from a protocol that writes its header whole. */
	EXPECT_EQ(PS_OPENING_NONE, opening_of("0000000400" PAYLOAD));
	EXPECT_EQ(PS_OPENING_NONE, opening_of("cdab34120000000003000000" PAYLOAD));
	EXPECT_EQ(PS_OPENING_NONE, opening_of("020000000000000001000000 " PAYLOAD));
	EXPECT_EQ(PS_OPENING_NONE, opening_of("00 0000000000000000000000000000000000000000"));
}

TEST_HARNESS_MAIN
