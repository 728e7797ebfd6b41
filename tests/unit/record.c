// SPDX-License-Identifier: GPL-2.0-only
#include <math.h>
#include "fixture.h"
#include "lib/spark.h"
#include "model/timeline.h"

#define NARROW_LIMIT ps_counter_limit(PS_RDMA_BYTES, true)

/* The harness declares no prototypes for a fixture's functions. */
#pragma GCC diagnostic ignored "-Wmissing-prototypes"

FIXTURE(timeline)
{
	struct model *model;
	struct timeline *t;
	const struct series *tx;
	__u64 now_ns;
};

FIXTURE_SETUP(timeline)
{
	struct ps_tables *tables;

	self->model = model_new();
	tables = &self->model->s.tables;
	tables->nr_planes = 2;
	copy_name(tables->planes[1].name, "compute");
	tables->nr_ports = 3;
	tables->ports[0] = (struct ps_port){ "ens0", "mlx5_0", 1, 1, PS_PLANE_BIT(1) };
	tables->ports[1] = (struct ps_port){ "", "mlx5_1", 0, 1, PS_PLANE_BIT(1) };
	tables->ports[2] = (struct ps_port){ "ens2", "", 2 };
	self->model->s.ports[1].internal = true;
	copy_name(self->model->s.ports[2].bond, "bond0");
	self->t = timeline_new(self->model);
	self->tx = &self->t->series[0][SERIES_RDMA + PS_TX];
}

FIXTURE_TEARDOWN(timeline)
{
	timeline_free(&self->t);
	model_free(self->model);
}

/* A query that starts @after_ms from the end of the last. Returns the latest span's amount. */
static __u64 query(FIXTURE_DATA(timeline) * self, __u64 after_ms, __u64 took_ms, __u64 tx,
		   __u32 flags)
{
	struct ps_reading reading = { .values = { tx }, .port = 1, .flags = flags };

	reading.asked_ns = self->now_ns + after_ms * NS_PER_MS;
	reading.answered_ns = self->now_ns = reading.asked_ns + took_ms * NS_PER_MS;
	timeline_feed(self->t, 0, &reading);
	return self->tx->spans.n ? self->tx->spans.at[self->tx->spans.n - 1].amount : PS_UNKNOWN;
}

static __u64 narrow(FIXTURE_DATA(timeline) * self, __u64 tx)
{
	return query(self, 10, 0, tx, PS_READING_NARROW);
}

TEST_F(timeline, ports_are_chosen_by_any_name_but_never_internal_ones)
{
	struct error error;

	EXPECT_EQ(-EPERM, timeline_choose(self->t, "mlx5_1", &error));
	EXPECT_EQ(-ENOENT, timeline_choose(self->t, "mlx5_0:2", &error));
	EXPECT_EQ(-ENOENT, timeline_choose(self->t, "", &error));
	EXPECT_EQ(0, timeline_choose(self->t, "compute", &error));
	EXPECT_TRUE(self->t->chosen[0] && !self->t->chosen[1] && !self->t->chosen[2]);
	EXPECT_EQ(1, self->t->notes.n);
	EXPECT_EQ(0, timeline_choose(self->t, "bond0", &error));
	EXPECT_TRUE(self->t->chosen[2]);
}

TEST_F(timeline, a_wrap_at_a_steady_rate_is_counted)
{
	narrow(self, NARROW_LIMIT - 6000);
	EXPECT_EQ(4000, narrow(self, NARROW_LIMIT - 2000));
	EXPECT_EQ(4000, narrow(self, 2000 - PS_DATA_WORD));
}

TEST_F(timeline, a_reset_is_unknown_even_from_near_the_top)
{
	narrow(self, NARROW_LIMIT - (1 << 30));
	narrow(self, NARROW_LIMIT - (1 << 30) + 4000);
	EXPECT_EQ(PS_UNKNOWN, narrow(self, 400));
	EXPECT_EQ(4000, narrow(self, 4400));
	EXPECT_EQ(PS_UNKNOWN, narrow(self, 0));
}

TEST_F(timeline, a_stuck_counter_is_unknown_until_it_has_moved_again)
{
	narrow(self, NARROW_LIMIT - 400);
	EXPECT_EQ(PS_UNKNOWN, narrow(self, NARROW_LIMIT));
	EXPECT_EQ(PS_UNKNOWN, narrow(self, NARROW_LIMIT));
	EXPECT_EQ(PS_UNKNOWN, narrow(self, 400));
	EXPECT_EQ(400, narrow(self, 800));
	EXPECT_EQ(1, self->t->notes.n);
}

TEST_F(timeline, a_narrow_counter_is_unknown_over_the_time_of_a_lap)
{
	self->model->s.ports[0].mbps = 400000;
	narrow(self, 0);
	EXPECT_EQ(400, query(self, 343, 0, 400, PS_READING_NARROW));
	EXPECT_EQ(PS_UNKNOWN, query(self, 344, 0, 800, PS_READING_NARROW));
}

TEST_F(timeline, traffic_during_failed_queries_is_no_burst)
{
	query(self, 10, 0, 1000, 0);
	EXPECT_EQ(PS_UNKNOWN, query(self, 10, 0, 0, PS_READING_FAILED));
	EXPECT_EQ(PS_UNKNOWN, query(self, 10, 0, 3000, 0));
	EXPECT_EQ(1000, query(self, 10, 0, 4000, 0));
}

TEST_F(timeline, one_slow_query_makes_no_burst_of_steady_traffic)
{
	for (int i = 1; i <= 200; i++)
		query(self, 1, 0, i * 1000, 0);
	/* The device reads its counter at the very end of it. */
	query(self, 1, 20, 221000, 0);
	query(self, 60, 0, 281000, 0);
	timeline_find_episodes(self->t);
	EXPECT_EQ(0, self->t->bursts.n);
	EXPECT_EQ(0, self->t->stalls.n);
}

TEST_F(timeline, bursts_and_stalls_stand_out_from_the_usual_rate)
{
	static const __u64 amounts[] = { 0,  100, 150, 100, 151, 400, 100,
					 25, 100, 24,  0,   0,	 100, 100 };
	__u64 tx = 0;

	for (size_t i = 0; i < ARRAY_SIZE(amounts); i++)
		query(self, 1, 0, tx += amounts[i], 0);
	timeline_find_episodes(self->t);
	ASSERT_EQ(1, self->t->bursts.n);
	EXPECT_EQ(551, self->t->bursts.at->span.amount);
	EXPECT_EQ(4 * NS_PER_MS, self->t->bursts.at->span.from);
	ASSERT_EQ(1, self->t->stalls.n);
	EXPECT_EQ(3 * NS_PER_MS, span_length(&self->t->stalls.at->span));
}

TEST(a_sparkline_tells_idle_from_unknown_and_never_splits_a_character)
{
	const float values[] = { 0, NAN, 0.001F, 4, 8, 9 };
	char line[32] = "", tight[7] = "";

	spark_append(line, sizeof(line), values, ARRAY_SIZE(values), 8);
	EXPECT_STREQ(" ?▁▅██", line);
	spark_append(tight, sizeof(tight), values, ARRAY_SIZE(values), 8);
	EXPECT_STREQ(" ?▁", tight);
}

TEST_HARNESS_MAIN
