// SPDX-License-Identifier: GPL-2.0-only
#include <math.h>
#include "fixture.h"
#include "model/meters.h"
#include "rules/rules.h"
#include "sources/counter_names.h"

#define START 1000000ULL

static void feed(struct meters *meters, enum source source, enum ps_counter counter, __u64 raw,
		 __u64 ms)
{
	struct reading reading;

	reading_init(&reading, source, START + ms);
	reading.raw[counter] = raw;
	meters_feed(meters, &reading, (struct moment){ START + ms, 1 });
}

static struct hardware read_at(const struct meters *meters, __u64 ms)
{
	struct hardware hardware;

	meters_read(meters, &hardware, &DEFAULT_THRESHOLDS, START + ms);
	return hardware;
}

TEST(a_wrapping_counter_adds_up_exactly)
{
	static struct meters meters;
	unsigned int seed = 1;
	__u64 truth = 0;

	for (int i = 1; i < 2000; i++) {
		truth += rand_r(&seed) % (1 << 30);
		feed(&meters, SOURCE_DEVICE, PS_TIMEOUTS, (__u32)truth, i * 1000);
		ASSERT_EQ(truth, read_at(&meters, i * 1000).totals[PS_TIMEOUTS]);
	}
}

TEST(a_reset_adds_only_what_is_new)
{
	static struct meters meters;

	feed(&meters, SOURCE_SYSFS, PS_RDMA_BYTES, 0xffffff00ULL * PS_DATA_WORD, 0);
	feed(&meters, SOURCE_SYSFS, PS_RDMA_BYTES, 40, 1000);
	EXPECT_EQ(0xffffff00ULL * PS_DATA_WORD + 40, read_at(&meters, 1000).totals[PS_RDMA_BYTES]);
}

TEST(a_change_of_source_is_no_reset_and_no_jump)
{
	static struct meters meters;

	feed(&meters, SOURCE_SYSFS, PS_RDMA_BYTES, 1000, 0);
	feed(&meters, SOURCE_MODULE, PS_RDMA_BYTES, 996, 10);
	EXPECT_EQ(1000, read_at(&meters, 10).totals[PS_RDMA_BYTES]);
	feed(&meters, SOURCE_DEVICE, PS_RDMA_BYTES, 900000, 1000);
	feed(&meters, SOURCE_DEVICE, PS_RDMA_BYTES, 900000, 9000);
	feed(&meters, SOURCE_DEVICE, PS_RDMA_BYTES, 900004, 10000);
	EXPECT_EQ(1004, read_at(&meters, 10000).totals[PS_RDMA_BYTES]);
}

TEST(a_rate_needs_time_and_ends_when_stale_or_saturated)
{
	static struct meters meters;

	feed(&meters, SOURCE_MODULE, PS_XMIT_WAIT, 100, 0);
	EXPECT_TRUE(isnan(read_at(&meters, 0).rates[PS_XMIT_WAIT]));
	feed(&meters, SOURCE_MODULE, PS_XMIT_WAIT, 300, 2000);
	EXPECT_EQ(100, (int)read_at(&meters, 2000 + PS_STALE_MS).rates[PS_XMIT_WAIT]);
	EXPECT_EQ(COUNTER_STALE, read_at(&meters, 2001 + PS_STALE_MS).states[PS_XMIT_WAIT]);
	EXPECT_TRUE(isnan(read_at(&meters, 2001 + PS_STALE_MS).rates[PS_XMIT_WAIT]));
	feed(&meters, SOURCE_MODULE, PS_XMIT_WAIT, 0xffffffff, 3000);
	EXPECT_EQ(COUNTER_SATURATED, read_at(&meters, 3000).states[PS_XMIT_WAIT]);
	EXPECT_TRUE(isnan(read_at(&meters, 3000).rates[PS_XMIT_WAIT]));
}

TEST(one_flap_seen_by_both_counters_is_one_and_ages_out)
{
	static struct meters meters;

	feed(&meters, SOURCE_MODULE, PS_LINK_DOWNED, 40, 0);
	feed(&meters, SOURCE_KERNEL, PS_CARRIER_DOWN, 3, 0);
	feed(&meters, SOURCE_KERNEL, PS_CARRIER_DOWN, 4, 1000);
	feed(&meters, SOURCE_MODULE, PS_LINK_DOWNED, 41, 2000);
	feed(&meters, SOURCE_KERNEL, PS_CARRIER_DOWN, 2, 3000);
	EXPECT_EQ(1, read_at(&meters, 901000).flaps);
	EXPECT_EQ(0, read_at(&meters, 901001).flaps);
}

/* Four busy RoCE rails; then the first has one rate set. Returns the one finding's code, or "". */
static const char *finding_with(enum ps_counter counter, float rate, bool global_pause)
{
	struct node node = four_ports();
	struct model *model = compile(&node, "planes: {compute: {ports: ['mlx5_*']}}");
	finding_list findings = { 0 };

	for (int row = 0; row < 4; row++)
		model->s.ports[row].hardware.rates[PS_RDMA_BYTES] = 40e9F;
	model->s.ports[0].hardware.rates[counter] = rate;
	model->s.ports[0].hardware.global_pause = global_pause;
	rules_evaluate(model, &findings);
	return findings.n > 1 ? "several" : findings.n ? findings.at->code : "";
}

TEST(each_default_threshold_from_both_sides)
{
	EXPECT_STREQ("", finding_with(PS_PRIORITY(PS_PFC_US, 3) + PS_RX, 299000, false));
	EXPECT_STREQ("pause-storm-victim",
		     finding_with(PS_PRIORITY(PS_PFC_US, 3) + PS_RX, 301000, false));
	EXPECT_STREQ("", finding_with(PS_PAUSE_US + PS_RX, 9900, true));
	EXPECT_STREQ("global-pause", finding_with(PS_PAUSE_US + PS_RX, 10100, true));
	EXPECT_STREQ("", finding_with(PS_TIMEOUTS, 9.9F, false));
	EXPECT_STREQ("loss-without-pause", finding_with(PS_TIMEOUTS, 10, false));
	EXPECT_STREQ("", finding_with(PS_RDMA_BYTES, 10.1e9F, false));
	EXPECT_STREQ("slow-rail", finding_with(PS_RDMA_BYTES, 9.9e9F, false));
}

struct dump {
	unsigned int matched, repeated;
	char names[PS_COUNTERS][64];
};

/* Which line of a real driver's "ethtool -S" each counter would be read from. */
static bool read_dump(const char *driver, struct dump *dump)
{
	CLEANUP(fclosep) FILE *file = NULL;
	char line[256] = "";

	append(line, "%s/ethtool/ethq/%s", getenv("PLANESTAT_DATA") ?: "", driver);
	file = fopen(line, "r");
	*dump = (struct dump){ 0 };
	while (file && fgets(line, sizeof(line), file)) {
		const char *name = line + strspn(line, " ");
		int counter;

		line[strcspn(line, ":")] = '\0';
		counter = ethtool_counter_named(name);
		if (counter < 0)
			continue;
		dump->matched++;
		dump->repeated += !!dump->names[counter][0];
		copy_name(dump->names[counter], name);
	}
	return file;
}

TEST(real_drivers_statistics_are_found_by_name)
{
	static const char *const no_pause[] = { "ena", "iavf", "virtio_net" };
	static struct dump dump;

	if (!read_dump("mlx5_core", &dump))
		SKIP(return, "PLANESTAT_DATA has no ethtool dumps");
	EXPECT_STREQ("rx_pause_ctrl_phy", dump.names[PS_PAUSE_FRAMES + PS_RX]);
	EXPECT_STREQ("tx_global_pause_duration", dump.names[PS_PAUSE_US + PS_TX]);
	EXPECT_STREQ("rx_prio7_bytes", dump.names[PS_PRIORITY(PS_PRIORITY_BYTES, 7) + PS_RX]);
	EXPECT_EQ(2 + 2 + 16, dump.matched - dump.repeated);

	ASSERT_TRUE(read_dump("bnxt_en", &dump));
	EXPECT_STREQ("tx_pfc_ena_frames_pri3", dump.names[PS_PRIORITY(PS_PFC_FRAMES, 3) + PS_TX]);
	EXPECT_STREQ("pfc_pri5_rx_duration_us", dump.names[PS_PRIORITY(PS_PFC_US, 5) + PS_RX]);
	EXPECT_EQ(0, dump.repeated);

	ASSERT_TRUE(read_dump("ice", &dump));
	EXPECT_STREQ("link_xoff_tx.nic", dump.names[PS_PAUSE_FRAMES + PS_TX]);
	EXPECT_EQ(2 + 16, dump.matched - dump.repeated);

	for (size_t i = 0; i < ARRAY_SIZE(no_pause); i++) {
		ASSERT_TRUE(read_dump(no_pause[i], &dump));
		EXPECT_EQ(0, dump.matched);
	}
}

TEST_HARNESS_MAIN
