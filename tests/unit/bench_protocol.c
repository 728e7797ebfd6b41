// SPDX-License-Identifier: GPL-2.0-only
/* The control protocol, against messages that have been damaged. */
#include "fixture.h"
#include "bench/protocol.h"

static struct message example(enum message_type type, bool is_answer)
{
	struct message message = { type, is_answer, .text = "why", .ms = 250, .node.host = "a" };

	*vec_push(&message.legs) = (struct leg_message){
		3,
		{ 1, OP_READ, 65536, 4, PS_UNKNOWN },
		{ address("192.0.2.1"), .key = ~0ULL - 1, .qpns = { 17, 18 } },
		1024,
		{ TRIAL_PING_PONG, 8, 1000, 500 },
		.end = unknown_end,
		.trouble = { TROUBLE_GID, .cause = "x" },
	};
	vec_push(&message.offers)->end = unknown_end;
	*vec_push(&message.results) = unknown_result();
	return message;
}

static int decode(struct message *message, const char *bytes, size_t length)
{
	ssize_t body = header_decode(message, bytes, NULL);

	return body < 0 ? body :
			  message_decode(message, bytes + HEADER_BYTES,
					 MIN((size_t)body, length - HEADER_BYTES), NULL);
}

static bool is_within_limits(const struct message *message)
{
	bool within = message->legs.n <= MOST_LEGS && message->offers.n <= MOST_PORTS;

	vec_for_each(leg, &message->legs)
		within &= leg->slot < MOST_LEGS && leg->spec.size <= MOST_SIZE &&
			  leg->spec.qps <= MOST_QPS && leg->spec.op <= OP_TCP &&
			  leg->trial.size <= MOST_SIZE && leg->mtu <= 4096 &&
			  leg->trouble.kind < TROUBLES;
	return within;
}

static void mutate(char *bytes, size_t length, unsigned int *seed)
{
	static const char likely[] = "0199999-e.\"{}[],:\\\xff";

	for (int i = rand_r(seed) % 3; i >= 0; i--) {
		size_t at = rand_r(seed) % length;

		/* Moving the rest along makes a number or a name longer. */
		if (at >= HEADER_BYTES && rand_r(seed) % 2)
			memmove(bytes + at + 1, bytes + at, length - at - 1);
		bytes[at] = rand_r(seed) % 4 ? likely[rand_r(seed) % sizeof(likely)] : rand_r(seed);
	}
}

TEST(each_message_survives_and_no_damage_gets_past_the_limits)
{
	unsigned int seed = 6, accepted = 0, refused = 0;

	for (int i = 0; i < 2 * MESSAGE_TYPES; i++) {
		enum message_type type = i / 2;
		CLEANUP(message_free) struct message message = example(type, i % 2), copy = { 0 };
		CLEANUP(freep) char *bytes = NULL, *again = NULL;
		size_t length, length_again;

		if (type > MESSAGE_CLOSE && i % 2 != (type == MESSAGE_REFUSAL))
			continue;
		bytes = message_encode(&message, &length);
		ASSERT_EQ(0, decode(&copy, bytes, length));
		again = message_encode(&copy, &length_again);
		ASSERT_EQ(length, length_again);
		ASSERT_EQ(0, memcmp(bytes, again, length));

		for (int round = 0; round < 400; round++) {
			CLEANUP(message_free) struct message damaged = { 0 };
			int err;

			memcpy(again, bytes, length);
			mutate(again, length, &seed);
			err = decode(&damaged, again, length);
			ASSERT_TRUE(err || is_within_limits(&damaged));
			*(err ? &refused : &accepted) += 1;
		}
	}
	EXPECT_GT(accepted, 500);
	EXPECT_GT(refused, 500);
}

TEST(one_past_each_limit_is_refused)
{
	static const char *const legs[] = {
		"{\"size_bytes\":16777216,\"qps\":64,\"slot\":31}",
		"{\"size_bytes\":16777217,\"qps\":1}",
		"{\"size_bytes\":1,\"qps\":65}",
		"{\"size_bytes\":1,\"qps\":0}",
		"{\"size_bytes\":1,\"qps\":1,\"slot\":32}",
		"{\"size_bytes\":1,\"qps\":1,\"op\":\"command\"}",
		"{\"size_bytes\":1,\"qps\":1},{\"size_bytes\":1,\"qps\":1}",
	};

	for (size_t i = 0; i < ARRAY_SIZE(legs); i++) {
		CLEANUP(message_free) struct message message = { MESSAGE_OPEN };
		char body[128] = "";

		append(body, "{\"legs\":[%s]}", legs[i]);
		EXPECT_EQ(i ? -EPROTO : 0, message_decode(&message, body, strlen(body), NULL));
	}
}

TEST_HARNESS_MAIN
