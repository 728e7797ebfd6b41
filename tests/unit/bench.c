// SPDX-License-Identifier: GPL-2.0-only
/* A benchmark's verdicts, and the pairing of many nodes. */
#include "fixture.h"
#include "bench/buffer.h"
#include "bench/statistics.h"
#include "model/bench_rounds.h"
#include "rules/bench.h"

#define EXPECT_HAS(text, part) EXPECT_NE(NULL, strstr(text, part)) TH_LOG("in: %s", text)

#define GIB (1ULL << 30)

static struct bench_end end_of(size_t node, unsigned int rail)
{
	struct bench_end end = unknown_end;

	append(end.host, "gpu%zu", node);
	append(end.device, "mlx5_%u", rail);
	end.rail = rail;
	end.mtu = 4096;
	end.mbps = 400000;
	end.tx_bytes = GIB;
	end.rx_bytes = 0;
	end.other_bytes = 0;
	return end;
}

/* With a @gbps of 0, nothing arrives. The pointer lasts until the next is added. */
static struct bench_result *add(struct bench *bench, struct bench_end near, struct bench_end far,
				double gbps)
{
	struct bench_result *r = vec_push(&bench->results);

	*r = unknown_result();
	r->role = PS_ROLE_COMPUTE;
	r->near = near;
	r->far = far;
	r->size = 65536;
	r->bytes = GIB;
	r->gbps = gbps ?: NAN;
	r->trouble.kind = gbps ? TROUBLE_NONE : TROUBLE_SILENT;
	bench_set_marks(r, &(struct marks){ 0 }, &NO_DESIGN, 8, false);
	return r;
}

static struct bench one_rail(double gbps)
{
	struct bench bench = { 0 };

	add(&bench, end_of(0, 0), end_of(1, 0), gbps);
	return bench;
}

static finding_list findings;

static int judge(struct bench *bench)
{
	vec_free(&findings);
	return bench_judge(bench, &findings);
}

TEST(the_mark_is_nine_tenths_of_the_rate_from_both_sides)
{
	struct bench at = one_rail(360), below = one_rail(359.9);

	EXPECT_EQ(EXIT_FINE, judge(&at));
	ASSERT_EQ(EXIT_FAULT, judge(&below));
	EXPECT_STREQ("rail-slow", findings.at->code);
}

TEST(an_option_beats_the_map_which_beats_the_port)
{
	struct bench bench = one_rail(100);
	struct bench_result *r = bench.results.at;
	struct design design = NO_DESIGN;
	struct marks asked = { 0 };

	/* A link that trained low is held to the map's speed. */
	r->near.mbps = 100000;
	design.speed_mbps = 400000;
	bench_set_marks(r, &asked, &design, 8, false);
	EXPECT_EQ(360, lround(r->pass_gbps));
	ASSERT_EQ(0, marks_parse_bandwidth("380", &design.marks));
	bench_set_marks(r, &asked, &design, 8, false);
	EXPECT_EQ(380, lround(r->pass_gbps));
	ASSERT_EQ(0, marks_parse_bandwidth("50 %", &asked));
	bench_set_marks(r, &asked, &design, 8, false);
	EXPECT_EQ(200, lround(r->pass_gbps));

	r->size = 65535;
	r->pass_gbps = NAN;
	bench_set_marks(r, &(struct marks){ 0 }, &design, 8, false);
	EXPECT_TRUE(isnan(r->pass_gbps));
}

TEST(a_link_that_trained_low_does_not_pass_by_its_own_rate)
{
	struct bench bench = one_rail(390);
	struct bench_end slow = end_of(0, 1);

	slow.mbps = 100000;
	add(&bench, slow, end_of(1, 1), 97);
	ASSERT_EQ(EXIT_WARNING, judge(&bench));
	EXPECT_HAS(findings.at->summary, "mlx5_1 of gpu0 runs at 100 Gb/s");
}

TEST(a_slow_rail_is_put_down_to_what_agrees_with_it)
{
	struct bench bench = one_rail(13);

	judge(&bench);
	EXPECT_HAS(findings.at->summary, "measured 13.0 Gb/s, expected 360");
	EXPECT_HAS(findings.at->cause, "show nothing wrong");
	bench.results.at->near.retransmits = 9;
	judge(&bench);
	EXPECT_HAS(findings.at->cause, "lost and sent again");
	bench.results.at->near.pcie_mbps = 252000;
	judge(&bench);
	EXPECT_HAS(findings.at->cause, "PCIe link of mlx5_0 of gpu0 carries at most about 252");
	EXPECT_EQ(BLAME_NODE, findings.at->blame);
}

TEST(only_known_counters_at_both_ends_are_proof)
{
	static const struct {
		__u64 own, other;
		int code;
	} cases[] = {
		{ GIB, GIB / 10, EXIT_FINE },	  { GIB, GIB / 9, EXIT_UNKNOWN },
		{ PS_UNKNOWN, 0, EXIT_UNKNOWN },  { GIB, PS_UNKNOWN, EXIT_UNKNOWN },
		{ GIB - GIB / 10, 0, EXIT_FINE }, { GIB - GIB / 9, GIB, EXIT_FAULT },
	};

	for (size_t i = 0; i < 2 * ARRAY_SIZE(cases); i++) {
		CLEANUP(bench_free) struct bench bench = one_rail(390);
		struct bench_end *end = i % 2 ? &bench.results.at->far : &bench.results.at->near;

		end->tx_bytes = cases[i / 2].own;
		end->other_bytes = cases[i / 2].other;
		EXPECT_EQ(cases[i / 2].code, judge(&bench)) TH_LOG("case %zu", i);
	}
	EXPECT_STREQ("wrong-port", findings.at->code);
}

TEST(nothing_measured_is_no_pass)
{
	struct bench none = { 0 }, cut = one_rail(390);

	EXPECT_EQ(EXIT_UNKNOWN, judge(&none));
	copy_name(cut.cut_short, "interrupted");
	EXPECT_EQ(EXIT_UNKNOWN, judge(&cut));
}

TEST(the_matrix_singles_out_a_port_that_fails_to_all_of_the_peers)
{
	struct bench bench = { 0 };

	for (int i = 0; i < 64; i++)
		add(&bench, end_of(0, i / 8), end_of(1, i % 8), i / 8 == 5 ? 0 : 390);
	judge(&bench);
	ASSERT_EQ(1, findings.n);
	EXPECT_HAS(findings.at->cause, "local to mlx5_5 of gpu0");
	EXPECT_EQ(BLAME_NODE, findings.at->blame);
}

TEST(everyone_meets_everyone_once)
{
	static const size_t sizes[] = { 2, 3, 4, 5, 6, 7, 31, 64, 1023, 1024 };

	for (const size_t *n = sizes; n < sizes + ARRAY_SIZE(sizes); n++) {
		for (size_t rank = 0; rank < *n; rank++) {
			bool met[1024] = { false };

			for (size_t round = 0; round < rounds_in_all(*n); round++) {
				size_t partner = round_partner(*n, round, rank);

				ASSERT_LT(partner, *n);
				ASSERT_EQ(rank, round_partner(*n, round, partner));
				ASSERT_FALSE(met[partner]);
				met[partner] = true;
			}
			EXPECT_EQ(*n % 2, met[rank]);
		}
	}
}

typedef double fabric(size_t from, size_t to, unsigned int rail);

static struct bench cluster(size_t nodes, fabric *gbps)
{
	struct bench bench = { BENCH_CLUSTER };

	for (size_t round = 0; round < MIN(3, rounds_in_all(nodes)); round++) {
		for (size_t from = 0; from < nodes; from++) {
			size_t to = round_partner(nodes, round, from);

			for (unsigned int rail = 0; to != from && rail < 8; rail++)
				add(&bench, end_of(from, rail), end_of(to, rail),
				    gbps(from, to, rail));
		}
	}
	return bench;
}

static double healthy(size_t from, size_t to, unsigned int rail)
{
	return 370.0 + (double)((from * 7 + to * 3 + rail) % 25);
}

static double slow_node(size_t from, size_t to, unsigned int rail)
{
	return from == 2 || to == 2 ? 200 : healthy(from, to, rail);
}

static double slow_to_receive(size_t from, size_t to, unsigned int rail)
{
	return to == 1 && rail == 5 ? 340 : healthy(from, to, rail);
}

/* They are partners in the first round. */
static double two_faults(size_t from, size_t to, unsigned int rail)
{
	return (from == 1022 || to == 1022) && rail == 3 ? 0 : from == 1 || to == 1 ? 90 : 390;
}

static double slow_path(size_t from, size_t to, unsigned int rail)
{
	return from + to == 1023 && from * to == 1022 && rail == 0 ? 90 : 390;
}

static double all_slow(size_t from, size_t to, unsigned int rail)
{
	return slow_node(from, to, rail) * 0.8;
}

TEST(one_slow_node_or_rail_is_singled_out_at_any_size)
{
	static const size_t sizes[] = { 3, 4, 9, 1024 };

	for (const size_t *n = sizes; n < sizes + ARRAY_SIZE(sizes); n++) {
		CLEANUP(bench_free) struct bench good = cluster(*n, healthy);
		CLEANUP(bench_free) struct bench node = cluster(*n, slow_node);
		CLEANUP(bench_free) struct bench rail = cluster(*n, slow_to_receive);

		EXPECT_EQ(EXIT_FINE, judge(&good));
		EXPECT_EQ(EXIT_FAULT, judge(&node));
		ASSERT_EQ(1, findings.n);
		EXPECT_HAS(findings.at->summary, "every rail of gpu2 is slow");
		judge(&rail);
		ASSERT_EQ(1, findings.n);
		EXPECT_HAS(findings.at->summary, "mlx5_5 of gpu1 is slow");
	}
}

TEST(two_faults_a_bad_path_and_a_mark_that_all_miss_are_told_apart)
{
	struct bench two = cluster(1024, two_faults), path = cluster(1024, slow_path),
		     all = cluster(64, all_slow);

	judge(&two);
	ASSERT_EQ(2, findings.n);
	EXPECT_HAS(findings.at[0].summary, "every rail of gpu1 ");
	EXPECT_HAS(findings.at[1].summary, "mlx5_3 of gpu1022 carries nothing");
	judge(&path);
	ASSERT_LE(1, findings.n);
	vec_for_each(f, &findings) {
		EXPECT_HAS(f->cause, "the fault is between them");
	}
	judge(&all);
	ASSERT_EQ(2, findings.n);
	EXPECT_STREQ("node-slow", findings.at[0].code);
	EXPECT_STREQ("fabric-slow", findings.at[1].code);
}

TEST(slurms_host_lists)
{
	static const char *const names[] = { "gpu08",  "gpu09",	 "gpu10",  "gpu3",  "login",
					     "r1n1.x", "r1n2.x", "r4n1.x", "r4n2.x" };
	static const char *const bad[] = {
		"", ",", "a[", "a[1", "a[2-1]", "a[x]", "a[1-99999999999]"
	};
	const char *list = "gpu[08-10,3],login,r[1,4]n[1-2].x";
	struct word name;

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		ASSERT_EQ(0, hostlist_name(list, i, &name));
		EXPECT_STREQ(names[i], name.s);
	}
	EXPECT_NE(0, hostlist_name(list, ARRAY_SIZE(names), &name));
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		EXPECT_NE(0, hostlist_name(bad[i], 0, &name));
}

static struct bench mixed(double compute_gbps, double management_us)
{
	static const enum bench_load loads[] = { LOAD_PLANE, LOAD_MIXED };
	struct bench bench = { BENCH_MIXED };

	for (int i = 0; i < 2; i++) {
		struct bench_result *r =
			add(&bench, end_of(0, 0), end_of(1, 0), i ? compute_gbps : 400);

		r->load = loads[i];
		r->pass_gbps = NAN;
		r->mark_from_rate = false;
		r = add(&bench, end_of(0, 9), end_of(1, 9), 390);
		r->role = PS_ROLE_STORAGE;
		r->load = loads[i];
		r = add(&bench, end_of(0, 10), end_of(1, 10), NAN);
		r->role = PS_ROLE_INBAND;
		r->load = i ? LOAD_MIXED : LOAD_IDLE;
		r->p50_us = i ? management_us : 100;
	}
	bench_add_plane(&bench, "compute", PS_ROLE_COMPUTE);
	bench_add_plane(&bench, "storage", PS_ROLE_STORAGE);
	bench_add_plane(&bench, "inband", PS_ROLE_INBAND);
	return bench;
}

TEST(mixed_traffic_from_both_sides_of_each_threshold)
{
	struct bench fine = mixed(321, 10099), plane = mixed(319, 100),
		     management = mixed(400, 10101);

	EXPECT_EQ(EXIT_FINE, judge(&fine));
	ASSERT_EQ(EXIT_WARNING, judge(&plane));
	EXPECT_STREQ("storage traffic slows the compute plane by 20%", findings.at->summary);
	ASSERT_EQ(EXIT_WARNING, judge(&management));
	EXPECT_STREQ("management-slowed", findings.at->code);
}

TEST(percentiles_are_samples)
{
	struct measure measure = { 0 };
	__u32 samples[1000];

	for (int i = 0; i < 1000; i++)
		samples[i] = 1 + i * 37 % 1000;
	statistics_summarise(&measure, samples, 1000);
	EXPECT_EQ(1, measure.min_ns);
	EXPECT_EQ(500, measure.p50_ns);
	EXPECT_EQ(990, measure.p99_ns);
	EXPECT_EQ(999, measure.p999_ns);
	EXPECT_EQ(1000, measure.max_ns);
	statistics_summarise(&measure, (__u32[]){ 7 }, 1);
	EXPECT_EQ(7, measure.p999_ns);
}

TEST(the_nearest_visible_gpu_is_chosen)
{
	static const struct pci_device tree[] = {
		{ "0000:10:00.0", "", "pci0000:10", PCI_KIND_BRIDGE },
		{ "0000:1a:00.0", "0000:10:00.0", "pci0000:10", PCI_KIND_NIC },
		{ "0000:1b:00.0", "0000:10:00.0", "pci0000:10", PCI_KIND_GPU },
		{ "0000:9b:00.0", "", "pci0000:90", PCI_KIND_GPU, .numa = 1 },
	};
	const struct word gpus[] = { { "0000:9b:00.0" }, { "0000:1b:00.0" } };
	struct inventory inventory = { 0 };

	memcpy(vec_extend(&inventory.pci, ARRAY_SIZE(tree)), tree, sizeof(tree));
	EXPECT_EQ(1, gpu_choose(&inventory, "0000:1a:00.0", 0, gpus, 2));
	EXPECT_EQ(0, gpu_choose(&inventory, "0000:1a:00.0", 1, gpus, 1));
}

TEST_HARNESS_MAIN
