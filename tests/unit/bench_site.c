// SPDX-License-Identifier: GPL-2.0-only
/* A benchmark's view of a node with real HCAs, as files: its rails, their keys and their counters. */
#include <ftw.h>
#include <limits.h>
#include <sys/stat.h>
#include "fixture.h"
#include "bench/tally.h"
#include "sources/files.h"

static char root[] = "/tmp/planestat-bench-XXXXXX";

static void put(const char *directory, const char *name, const char *text)
{
	CLEANUP(fclosep) FILE *file = NULL;
	char path[PATH_MAX] = "";

	append(path, "%s/%s/%s", root, directory, name);
	for (char *slash = path + 1; (slash = strchr(slash, '/')); *slash++ = '/') {
		*slash = '\0';
		mkdir(path, 0700);
	}
	file = must(fopen(path, "we"));
	fprintf(file, "%s\n", text);
}

static void put_on(const char *device, const char *name, const char *text)
{
	struct word port = { "" };

	append(port.s, "sys/class/infiniband/%s/ports/1", device);
	put(port.s, name, text);
}

static void add_hca(const char *device)
{
	static const char *const files[][2] = {
		{ "state", "4: ACTIVE" },
		{ "rate", "400 Gb/sec (4X NDR)" },
		{ "link_layer", "InfiniBand" },
		{ "gids/0", "fe80:0000:0000:0000:0002:c903:0000:0001" },
		{ "pkeys/0", "0x7fff" },
		{ "pkeys/1", "0x8001" },
		{ "counters/port_xmit_data", "10" },
		{ "counters/port_rcv_data", "10" },
		{ "counters/port_xmit_wait", "5" },
		{ "counters/unicast_xmit_packets", "0" },
		{ "hw_counters/packet_seq_err", "1" },
		{ "hw_counters/local_ack_timeout_err", "1" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(files); i++)
		put_on(device, files[i][0], files[i][1]);
}

static int remove_one(const char *path, const struct stat *status, int kind, struct FTW *at)
{
	return remove(path);
}

static struct site site;

static void remove_tree(void)
{
	nftw(root, remove_one, 8, FTW_DEPTH | FTW_PHYS);
}

static int survey(void)
{
	static struct bench_settings settings = { .gid_index = PS_UNKNOWN };
	static char map[PATH_MAX];

	must(mkdtemp(root));
	add_hca("mlx5_0");
	add_hca("mlx5_1");
	add_hca("mlx5_10");
	put("", "map",
	    "planes: {storage: {ports: [mlx5_1]}, compute: {ports: [mlx5_10, mlx5_5, mlx5_0], pkey: 1}}");
	append(map, "%s/map", root);
	settings.collector.map_path = map;
	files_set_root(root);
	return site_survey(&site, &settings, NULL);
}

TEST(rails_are_in_the_maps_order_and_use_its_partition)
{
	static const char *const devices[] = { "mlx5_10", "mlx5_5", "mlx5_0" };

	ASSERT_EQ(0, survey());
	ASSERT_EQ(3, site.node.rails);
	for (unsigned int i = 0; i < 3; i++) {
		struct leg leg = { { .port = i, .gid_index = PS_UNKNOWN } };

		site_place(&site, &leg);
		EXPECT_STREQ(devices[i], leg.end.device);
		EXPECT_EQ(i, leg.end.rail);
		EXPECT_EQ(i == 1 ? TROUBLE_MISSING : TROUBLE_NONE, leg.trouble.kind);
		EXPECT_EQ(i != 1, leg.pkey_index);
	}
	remove_tree();
}

TEST(counters_show_this_port_and_the_busiest_other)
{
	const struct site_port *port = survey() ? must(NULL) : site.ports.at;
	CLEANUP(freep)
	struct tally *before = tally_take(&site, &port, 1), *after = NULL, *blind = NULL;
	struct bench_end end = unknown_end;

	put_on("mlx5_10", "counters/port_xmit_data", "1010");
	put_on("mlx5_10", "counters/port_xmit_wait", "12");
	put_on("mlx5_10", "hw_counters/packet_seq_err", "3");
	put_on("mlx5_10", "hw_counters/local_ack_timeout_err", "2");
	put_on("mlx5_1", "counters/port_rcv_data", "35");
	after = tally_take(&site, &port, 1);
	tally_describe(&site, before, after, &port, 1, 0, true, &end);
	EXPECT_EQ(4000, end.tx_bytes);
	EXPECT_EQ(0, end.rx_bytes);
	EXPECT_EQ(7, end.xmit_wait);
	EXPECT_EQ(3, end.retransmits);
	EXPECT_EQ(PS_UNKNOWN, end.ecn_marks);
	EXPECT_STREQ("mlx5_1", end.other_port);
	EXPECT_EQ(100, end.other_bytes);

	put_on("mlx5_0", "counters/port_xmit_data", "N/A (no PMA)");
	blind = tally_take(&site, &port, 1);
	tally_describe(&site, before, blind, &port, 1, 0, true, &end);
	EXPECT_STREQ("mlx5_0", end.other_port);
	EXPECT_EQ(PS_UNKNOWN, end.other_bytes);
	remove_tree();
}

TEST_HARNESS_MAIN
