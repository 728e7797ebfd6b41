// SPDX-License-Identifier: GPL-2.0-only
/* The control protocol and its limits. fuzz.c damages its messages. */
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

TEST(each_message_survives)
{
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
	}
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
