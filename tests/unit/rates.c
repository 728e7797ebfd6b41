// SPDX-License-Identifier: GPL-2.0-only
#include <math.h>
#include "fixture.h"
#include "model/rates.h"

/* Each case runs in a process of its own. */
static struct {
	struct model *model;
	struct rates *rates;
	__u64 ms;
} seen;

/* Its counts are zero, and its hardware is unread. */
static struct model *idle_model(const struct node *node, const char *yaml)
{
	struct model *model = compile(node, yaml);

	for (int row = 0; row < model->s.tables.nr_ports; row++)
		for (int i = 0; i < PS_COUNTERS; i++)
			model->s.ports[row].hardware.rates[i] = NAN;
	return model;
}

static void two_seconds_later(void)
{
	CLEANUP(rates_freep) struct rates *before = seen.rates;

	seen.rates = rates_new(before, seen.model, seen.ms += 2000);
}

static void first_look(void)
{
	CLEANUP(node_free) struct node node = four_ports();

	seen.model = idle_model(&node, FOUR_PLANES);
	two_seconds_later();
}

#define PORT(name) (&seen.model->s.ports[row_of(seen.model, name)])
#define RATES(name) (&seen.rates->ports[row_of(seen.model, name)].traffic)

static struct flow *add_flow(struct model *model, const char *netdev, __u32 id, __u32 pid, __u64 tx)
{
	struct flow *flow = vec_push(&model->flows);

	flow->row = row_of(model, netdev);
	flow->peer.words[3] = id;
	flow->owner.pid = pid;
	flow->count[PS_TX].bytes = tx;
	return flow;
}

TEST(one_model_gives_no_rate)
{
	first_look();
	EXPECT_TRUE(isnan(RATES("mgmt0")->ip[PS_TX]));
	EXPECT_TRUE(isnan(seen.rates->planes[COMPUTE].rdma[PS_RX]));
}

TEST(hardware_rate_is_preferred_to_a_difference)
{
	first_look();
	PORT("rail0")->traffic.rdma.tx = 1000;
	PORT("rail1")->traffic.rdma.tx = 1000;
	PORT("rail1")->hardware.states[PS_RDMA_BYTES + PS_TX] = COUNTER_FRESH;
	PORT("rail1")->hardware.rates[PS_RDMA_BYTES + PS_TX] = 70;
	PORT("stor0")->hardware.states[PS_RDMA_BYTES + PS_TX] = COUNTER_SATURATED;
	two_seconds_later();
	EXPECT_TRUE(seen.rates->planes[COMPUTE].rdma[PS_TX] == 570);
	EXPECT_TRUE(seen.rates->planes[COMPUTE].rdma[PS_RX] == 0);
	EXPECT_TRUE(isnan(seen.rates->planes[STORAGE].rdma[PS_TX]));
	EXPECT_TRUE(isnan(seen.rates->planes[OOB].rdma[PS_TX]));
}

TEST(fall_is_unknown_even_where_the_plane_rises)
{
	first_look();
	PORT("rail0")->traffic.ip.tx = seen.model->s.planes[COMPUTE].ip.tx = 100;
	two_seconds_later();
	EXPECT_TRUE(seen.rates->planes[COMPUTE].ip[PS_TX] == 50);

	PORT("rail0")->traffic.ip.tx = 0;
	PORT("rail1")->traffic.ip.tx = seen.model->s.planes[COMPUTE].ip.tx = 500;
	PORT("stor0")->traffic.rdma.rx = PS_UNKNOWN;
	two_seconds_later();
	EXPECT_TRUE(isnan(RATES("rail0")->ip[PS_TX]));
	EXPECT_TRUE(isnan(seen.rates->planes[COMPUTE].ip[PS_TX]));
	EXPECT_TRUE(isnan(RATES("stor0")->rdma[PS_RX]));
}

TEST(counts_of_another_agent_are_not_compared)
{
	first_look();
	seen.model->s.agent_pid = 7;
	PORT("mgmt0")->traffic.ip.tx = 1ULL << 50;
	add_flow(seen.model, "mgmt0", 1, 10, 1ULL << 50);
	two_seconds_later();
	EXPECT_TRUE(isnan(RATES("mgmt0")->ip[PS_TX]));
	EXPECT_TRUE(isnan(seen.rates->processes.at->bytes[PS_TX]));
	two_seconds_later();
	EXPECT_TRUE(RATES("mgmt0")->ip[PS_TX] == 0);
	EXPECT_EQ(0, seen.rates->flows.n);
}

TEST(rows_are_matched_by_name)
{
	CLEANUP(node_free) struct node node = four_ports();
	int old_row;

	first_look();
	old_row = row_of(seen.model, "stor0");
	PORT("stor0")->traffic.ip.tx = seen.model->s.planes[STORAGE].ip.tx = 100;
	add_flow(seen.model, "stor0", 1, 10, 100);
	two_seconds_later();

	add_link(&node, "extra0", LINK_PLAIN, "0000:00:01.0");
	model_free(seen.model);
	seen.model = idle_model(&node, "planes:\n"
				       "  compute: {ports: [extra0, rail0, rail1]}\n"
				       "  storage: {ports: [stor0]}\n");
	ASSERT_NE(old_row, row_of(seen.model, "stor0"));
	PORT("extra0")->traffic.ip.tx = seen.model->s.planes[1].ip.tx = 1ULL << 50;
	PORT("stor0")->traffic.ip.tx = seen.model->s.planes[2].ip.tx = 160;
	add_flow(seen.model, "stor0", 1, 10, 160);
	two_seconds_later();
	EXPECT_TRUE(RATES("stor0")->ip[PS_TX] == 30);
	EXPECT_TRUE(seen.rates->planes[2].ip[PS_TX] == 30);
	EXPECT_TRUE(seen.rates->flows.at->bytes[PS_TX] == 30);
	EXPECT_TRUE(seen.rates->ports[row_of(seen.model, "stor0")].history[0] == 50);
	EXPECT_TRUE(isnan(RATES("extra0")->ip[PS_TX]));
	EXPECT_TRUE(isnan(seen.rates->planes[1].ip[PS_TX]));
}

TEST(history_keeps_the_newest)
{
	const struct port_rates *port;

	first_look();
	for (int i = 1; i <= RATES_HISTORY + 5; i++) {
		PORT("rail0")->traffic.rdma.rx += 2 * i;
		two_seconds_later();
	}
	port = &seen.rates->ports[row_of(seen.model, "rail0")];
	ASSERT_EQ(RATES_HISTORY, port->nr_history);
	EXPECT_TRUE(port->history[0] == 6 && port->history[RATES_HISTORY - 1] == RATES_HISTORY + 5);
}

TEST(pause_is_a_share_or_frames_or_ticks)
{
	first_look();
	PORT("rail0")->hardware.rates[PS_PRIORITY(PS_PFC_US, 3) + PS_RX] = 250000;
	PORT("rail0")->hardware.rates[PS_PAUSE_US + PS_TX] = 0;
	PORT("stor0")->hardware.rates[PS_PAUSE_FRAMES + PS_RX] = 1;
	PORT("stor0")->hardware.rates[PS_PRIORITY(PS_PFC_FRAMES, 3) + PS_RX] = 2;
	PORT("mgmt0")->hardware.rates[PS_XMIT_WAIT] = 9;
	PORT("mgmt0")->infiniband = true;
	two_seconds_later();
	EXPECT_EQ(PAUSE_SHARE, seen.rates->planes[COMPUTE].pause[PS_RX].unit);
	EXPECT_TRUE(seen.rates->planes[COMPUTE].pause[PS_RX].value == 0.25F);
	/* One rail's zero does not speak for the other. */
	EXPECT_EQ(PAUSE_UNKNOWN, seen.rates->planes[COMPUTE].pause[PS_TX].unit);
	EXPECT_EQ(PAUSE_FRAMES, RATES("stor0")->pause[PS_RX].unit);
	/* The link's count may hold the priorities', so the two are not added. */
	EXPECT_TRUE(RATES("stor0")->pause[PS_RX].value == 2);
	EXPECT_EQ(PAUSE_TICKS, RATES("mgmt0")->pause[PS_RX].unit);
	EXPECT_EQ(PAUSE_UNKNOWN, RATES("mgmt0")->pause[PS_TX].unit);
}

/* Quadratic matching would outlast the harness's time limit. */
TEST(many_flows_in_another_order)
{
	const __u32 n = 100000;

	first_look();
	for (__u32 i = 0; i < n; i++)
		add_flow(seen.model, "mgmt0", i, 1 + i % 2, 1000 + i);
	two_seconds_later();
	seen.model->flows.n = 0;
	for (__u32 i = n; i--;)
		add_flow(seen.model, "mgmt0", i, 1 + i % 2, 1000 + i + 2 * (i % 2));
	add_flow(seen.model, "stor0", 1, 3, 80)->verdict.code = PS_WRONG_EGRESS;
	two_seconds_later();

	ASSERT_EQ(n / 2 + 1, seen.rates->flows.n);
	EXPECT_TRUE(seen.rates->flows.at->bytes[PS_TX] == 40);
	ASSERT_EQ(2, seen.rates->processes.n);
	EXPECT_EQ(2, seen.rates->processes.at[0].owner.pid);
	EXPECT_TRUE(seen.rates->processes.at[0].bytes[PS_TX] == n / 2.0);
	EXPECT_EQ(PS_WRONG_EGRESS, seen.rates->processes.at[1].verdict.code);
}

TEST_HARNESS_MAIN
