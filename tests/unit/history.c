// SPDX-License-Identifier: GPL-2.0-only
/* The queue of events. Each case has a process, and so a queue, of its own. */
#include "fixture.h"
#include "model/event_queue.h"

static struct history_event events[2048];

static void post(enum event_class class, int count)
{
	for (int i = 0; i < count; i++)
		event_postf(class, "test", NULL, "%d", i);
}

static size_t close_and_peek(void)
{
	struct history_event last = event_now("last", NULL);

	event_queue_close(&last);
	return event_queue_peek(events, ARRAY_SIZE(events));
}

TEST(a_storm_is_counted_and_spares_other_classes)
{
	post(EVENTS_ROUTE, 5000);
	post(EVENTS_PORT, 1);
	ASSERT_EQ(close_and_peek(), 103);
	EXPECT_STREQ(events[99].text, "99");
	EXPECT_STREQ(events[100].text, "0");
	EXPECT_STREQ(events[101].kind, "gap");
	EXPECT_TRUE(strstr(events[101].text, "4900 route events"));
	EXPECT_STREQ(events[102].kind, "last");
}

TEST(a_stuck_writer_costs_bounded_memory_and_a_gap)
{
	post(EVENTS_FINDING, 1000);
	post(EVENTS_PORT, 100);
	ASSERT_EQ(close_and_peek(), 1026);
	EXPECT_TRUE(strstr(events[1024].text, "76 port events"));
	EXPECT_TRUE(strstr(events[1024].text, "the disk did not keep up"));
}

TEST(events_stay_until_they_are_dropped)
{
	post(EVENTS_PORT, 3);
	ASSERT_EQ(event_queue_peek(events, 2), 2);
	event_queue_drop(1);
	ASSERT_EQ(close_and_peek(), 3);
	EXPECT_STREQ(events[0].text, "1");
	event_queue_drop(3);
	EXPECT_EQ(event_queue_peek(events, 1), -1);
}

TEST_HARNESS_MAIN
