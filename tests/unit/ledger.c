// SPDX-License-Identifier: GPL-2.0-only
#include "fixture.h"
#include "model/ledger.h"

#define MIB (1ULL << 20)
#define START 1000000ULL

static struct charge leak(__u32 pid, __u64 bytes)
{
	return (struct charge){ .owner.pid = pid,
				.verdict.code = PS_GPU_LEAK_TCP,
				.netdev = "mgmt0",
				.device = "",
				.bytes.tx = bytes };
}

static struct charge queue_pair(__u32 pid)
{
	return (struct charge){ .owner.pid = pid,
				.verdict.code = PS_GPU_LEAK_RDMA,
				.netdev = "",
				.device = "mlx5_0",
				.rdma = true };
}

static void charge_at(struct ledger *ledger, struct charge charge, __u64 ms)
{
	ledger_charge(ledger, &charge, (struct moment){ .ms = START + ms });
}

static struct model *read_at(struct ledger *ledger, __u64 ms)
{
	struct model *model = model_new();

	ledger_read(ledger, model, START + ms);
	return model;
}

TEST(the_threshold_is_exact_and_per_process)
{
	struct ledger ledger = { .thresholds = DEFAULT_THRESHOLDS };

	charge_at(&ledger, leak(1, 16 * MIB - 1), 0);
	charge_at(&ledger, leak(2, 16 * MIB - 1), 0);
	EXPECT_EQ(0, read_at(&ledger, 0)->offences.n);
	charge_at(&ledger, leak(2, 1), 0);
	ASSERT_EQ(1, read_at(&ledger, 0)->offences.n);
	EXPECT_EQ(2, read_at(&ledger, 0)->offences.at->pids[0]);
}

/* The promise: 64 MiB within a minute always counts, and 4 MiB never does. */
TEST(any_timing_keeps_the_promise)
{
	unsigned int seed = 1;

	for (int round = 0; round < 200; round++) {
		struct ledger ledger = { .thresholds = DEFAULT_THRESHOLDS };
		__u64 parts = 1ULL << rand_r(&seed) % 7, start = rand_r(&seed) % 60000, ms = start;

		for (__u64 i = 0; i < 10 * parts; i++) {
			ms = start + i * 60000 / parts;
			charge_at(&ledger, leak(1, 4 * MIB / parts), ms);
			if (i < parts)
				charge_at(&ledger, leak(2, 64 * MIB / parts), ms);
			if (i + 1 == parts) {
				ASSERT_EQ(1, read_at(&ledger, ms)->offences.n);
			}
		}
		ASSERT_EQ(0, read_at(&ledger, ms)->offences.n);
	}
}

TEST(a_whole_window_is_summed_and_no_more)
{
	struct ledger ledger = { .thresholds = DEFAULT_THRESHOLDS };

	charge_at(&ledger, leak(1, 8 * MIB), 0);
	charge_at(&ledger, leak(2, 8 * MIB), 0);
	charge_at(&ledger, leak(1, 8 * MIB), 60000);
	charge_at(&ledger, leak(2, 8 * MIB), 65000);
	ASSERT_EQ(1, read_at(&ledger, 65000)->offences.n);
	EXPECT_EQ(1, read_at(&ledger, 65000)->offences.at->owner.pid);
}

TEST(an_offence_clears_a_window_after_it_stops)
{
	struct ledger ledger = { .thresholds = DEFAULT_THRESHOLDS };

	charge_at(&ledger, queue_pair(1), 0);
	EXPECT_EQ(1, read_at(&ledger, 60000)->offences.n);
	EXPECT_EQ(0, read_at(&ledger, 60001)->offences.n);
	EXPECT_EQ(NULL, ledger.entries);
}

TEST(management_adds_up_by_service_with_its_own_threshold)
{
	struct ledger ledger = { .thresholds = DEFAULT_THRESHOLDS };
	struct charge query = leak(0, 128);
	const struct offence *offence;

	query.verdict.code = PS_MANAGEMENT_ON_COMPUTE;
	query.service_port = 53;
	for (int i = 1; i <= 32; i++) {
		ASSERT_EQ(0, read_at(&ledger, 0)->offences.n);
		query.owner = (struct owner){ .pid = i, .uid = i };
		charge_at(&ledger, query, 0);
	}
	offence = read_at(&ledger, 0)->offences.at;
	ASSERT_NE(NULL, offence);
	EXPECT_EQ(OFFENCE_PIDS, offence->nr_pids);
	EXPECT_EQ(NO_UID, offence->owner.uid);
}

TEST(the_busiest_port_and_its_peer_come_first)
{
	struct ledger ledger = { .thresholds = DEFAULT_THRESHOLDS };
	struct charge charge = leak(1, MIB);
	const struct offence *offence;

	charge.has_peer = true;
	for (charge.peer = address("192.0.2.1"); charge.peer.bytes[15] <= 20;
	     charge.peer.bytes[15]++)
		charge_at(&ledger, charge, 0);
	charge.peer = address("198.51.100.1");
	charge.netdev = "stor0";
	charge.bytes.tx = 30 * MIB;
	charge_at(&ledger, charge, 0);

	offence = read_at(&ledger, 0)->offences.at;
	EXPECT_STREQ("stor0", offence->netdev);
	EXPECT_TRUE(addr_equal(&charge.peer, &offence->peers[0]));
	EXPECT_EQ(OFFENCE_PEERS, offence->nr_peers);
	EXPECT_TRUE(offence->more_peers);
	EXPECT_EQ(2, offence->nr_ports);
	EXPECT_EQ(50 * MIB, offence->bytes.tx);
}

TEST(a_ports_bytes_go_only_to_a_sole_offender)
{
	struct ledger ledger = { .thresholds = DEFAULT_THRESHOLDS };
	struct ps_bytes bytes = { 100, 5 };

	EXPECT_FALSE(ledger_charge_device(&ledger, "mlx5_0", bytes, START));
	charge_at(&ledger, queue_pair(1), 0);
	EXPECT_FALSE(ledger_charge_device(&ledger, "mlx5_1", bytes, START));
	EXPECT_TRUE(ledger_charge_device(&ledger, "mlx5_0", bytes, START));
	EXPECT_EQ(100, read_at(&ledger, 0)->offences.at->bytes.tx);

	charge_at(&ledger, queue_pair(2), 0);
	ledger_charge_device(&ledger, "mlx5_0", bytes, START);
	EXPECT_EQ(PS_UNKNOWN, read_at(&ledger, 0)->offences.at->bytes.tx);
}

TEST(a_full_ledger_says_that_it_is_blind)
{
	struct ledger ledger = { .thresholds = DEFAULT_THRESHOLDS };

	for (int pid = 1; pid <= LEDGER_ENTRIES; pid++)
		charge_at(&ledger, leak(pid, 1), 0);
	EXPECT_EQ(0, read_at(&ledger, 0)->blind.n);
	charge_at(&ledger, leak(LEDGER_ENTRIES + 1, 64 * MIB), 0);
	EXPECT_EQ(1, read_at(&ledger, 0)->blind.n);
	EXPECT_EQ(0, read_at(&ledger, 60001)->blind.n);
}

TEST_HARNESS_MAIN
