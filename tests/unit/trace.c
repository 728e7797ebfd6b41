// SPDX-License-Identifier: GPL-2.0-only
#include "fixture.h"
#include "model/trace.h"

#define US 1000ULL
#define MIB (1ULL << 20)

static struct trace_event call(__u32 pid, __u64 time_ns, struct ps_request asked)
{
	struct ps_call made = { .owner = { .pid = pid, .thread = pid },
				.asked = asked,
				.time_ns = time_ns,
				.latency_ns = 10 * US,
				.fd = 3 };
	struct trace_event event = trace_from_call(&made);

	event.owner.pid = asked.verb == PS_VERB_ASYNC ? 0 : pid;
	copy_name(event.device, asked.verb == PS_VERB_ASYNC ? "" : "mlx5_0");
	return event;
}

static struct trace_event create(__u32 pid, __u32 qpn, __u64 cookie)
{
	return call(pid, US,
		    (struct ps_request){
			    .verb = PS_VERB_CREATE_QP, .handle = 5, .qpn = qpn, .cookie = cookie });
}

static struct trace_event modify(__u32 pid, __u64 time_ns)
{
	return call(pid, time_ns,
		    (struct ps_request){ .verb = PS_VERB_MODIFY_QP,
					 .handle = 5,
					 .state = PS_QPS_INIT,
					 .flags = PS_ASKED_STATE });
}

static struct trace_event tell(struct story *story, struct trace_event event)
{
	story_follow(story, &event);
	return event;
}

static bool is_news(struct story *story, struct trace_event event)
{
	return story_follow(story, &event);
}

TEST(a_handle_is_its_own_processes_and_is_forgotten_after_a_loss)
{
	CLEANUP(story_free) struct story story = { 0 };

	tell(&story, create(100, 17, 0));
	tell(&story, create(200, 18, 0));
	EXPECT_EQ(17U, tell(&story, modify(100, 2 * US)).asked.qpn);
	EXPECT_EQ(18U, tell(&story, modify(200, 3 * US)).asked.qpn);
	EXPECT_EQ(0U, tell(&story, modify(300, 4 * US)).asked.qpn);

	tell(&story, (struct trace_event){ .kind = TRACE_LOST, .lost = 1 });
	EXPECT_EQ(0U, tell(&story, modify(100, 5 * US)).asked.qpn);
}

TEST(only_the_call_that_the_module_reported_is_an_echo)
{
	CLEANUP(story_free) struct story story = { 0 };
	struct ps_qp_event record = { .time_ns = 100 * US,
				      .qp = { .qpn = 17, .state = PS_QPS_INIT },
				      .thread = 100 };

	EXPECT_TRUE(is_news(&story, trace_from_module(&record)));
	EXPECT_TRUE(is_news(&story, modify(200, 101 * US)));
	EXPECT_FALSE(is_news(&story, modify(100, 102 * US)));
	EXPECT_TRUE(is_news(&story, modify(100, 103 * US)));

	/* The probes missed this one's call; the next began after it. */
	record.time_ns = 200 * US;
	tell(&story, trace_from_module(&record));
	EXPECT_TRUE(is_news(&story, modify(100, 211 * US)));
}

TEST(an_error_that_could_be_either_of_two_processes_is_nobodys)
{
	CLEANUP(story_free) struct story story = { 0 };
	struct trace_event error = call(0, 2 * US,
					(struct ps_request){ .verb = PS_VERB_ASYNC,
							     .async = PS_ASYNC_QP_FATAL,
							     .cookie = 7 });

	tell(&story, create(100, 17, 7));
	EXPECT_EQ(100U, tell(&story, error).owner.pid);
	tell(&story, create(200, 18, 7));
	EXPECT_EQ(0U, tell(&story, error).owner.pid);
}

TEST(the_oldest_objects_make_room)
{
	CLEANUP(story_free) struct story story = { 0 };

	for (__u32 pid = 1; pid <= 65537; pid++)
		tell(&story, create(pid, pid, 0));
	EXPECT_EQ(0U, tell(&story, modify(1, 2 * US)).asked.qpn);
	EXPECT_EQ(2U, tell(&story, modify(2, 2 * US)).asked.qpn);
}

TEST(memlock_is_blamed_only_when_it_was_in_the_way)
{
	static const struct {
		enum ps_verb verb;
		enum ps_memory memory;
		int error;
		__u64 bytes, limit, pinned;
		bool blamed;
	} cases[] = {
		{ PS_VERB_REG_MR, PS_MEMORY_HOST, ENOMEM, 2 * MIB, MIB, 0, true },
		{ PS_VERB_REG_MR, PS_MEMORY_HOST, ENOMEM, 2 * MIB, 64 * MIB, 63 * MIB, true },
		{ PS_VERB_REG_MR, PS_MEMORY_HOST, ENOMEM, 2 * MIB, 64 * MIB, 61 * MIB, false },
		{ PS_VERB_REG_MR, PS_MEMORY_HOST, ENOMEM, 2 * MIB, PS_UNKNOWN, 0, false },
		{ PS_VERB_REG_MR, PS_MEMORY_HOST, EFAULT, 2 * MIB, MIB, 0, false },
		{ PS_VERB_REG_MR, PS_MEMORY_HOST, EPERM, 1, 0, 0, true },
		{ PS_VERB_REG_DMABUF_MR, PS_MEMORY_DMABUF, ENOMEM, 2 * MIB, MIB, 0, false },
		{ PS_VERB_CREATE_CQ, PS_MEMORY_NONE, ENOMEM, 0, 65536, 61440, true },
		{ PS_VERB_CREATE_QP, PS_MEMORY_NONE, ENOMEM, 0, 1024 * MIB, 0, false },
		{ PS_VERB_CREATE_QP, PS_MEMORY_NONE, EPERM, 0, 65536, 0, false },
		{ PS_VERB_ALLOC_PD, PS_MEMORY_NONE, ENOMEM, 0, 65536, 0, false },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct ps_request asked = { .verb = cases[i].verb,
					    .memory = cases[i].memory,
					    .bytes = cases[i].bytes };

		EXPECT_EQ(cases[i].blamed, verbs_hit_memlock(&asked, cases[i].error, cases[i].limit,
							     cases[i].pinned))
		TH_LOG("case %zu", i);
	}
}

TEST_HARNESS_MAIN
