// SPDX-License-Identifier: GPL-2.0-only
#include "fixture.h"

#define MGMT_PEER "192.0.2.2"
#define STORAGE_PEER "198.51.100.2"
#define COMPUTE_PEER "203.0.113.2"

static struct ps_verdict judge_flow(const struct model *model, const char *netdev, const char *peer,
				    int port, bool collective)
{
	const struct ps_tables *t = &model->s.tables;
	union ps_addr addr = address(peer);

	return ps_judge_flow(t, ps_served(t, row_of(model, netdev), 0), ps_peer_planes(t, &addr),
			     ps_find_service(t, PS_SERVICE_TCP, port), collective);
}

TEST(first_plane_is_the_lowest_bit)
{
	EXPECT_EQ(PS_NO_PLANE, ps_first_plane(0));
	for (int set = 1; set <= 0xffff; set++) {
		ASSERT_EQ(__builtin_ctz(set), ps_first_plane(set));
	}
}

TEST(flows_go_by_the_strongest_evidence)
{
	static const struct {
		const char *netdev, *peer;
		int port;
		bool collective;
		__u8 code, actual, expected;
	} cases[] = {
		{ "mgmt0", MGMT_PEER, 40000, false, PS_ROUTED_WELL, INBAND },
		{ "mgmt0", MGMT_PEER, 40000, true, PS_GPU_LEAK_TCP, INBAND, COMPUTE },
		{ "stor0", STORAGE_PEER, 40000, true, PS_GPU_LEAK_TCP, STORAGE, COMPUTE },
		{ "rail0", COMPUTE_PEER, 40000, true, PS_GPU_TCP_FALLBACK, COMPUTE, COMPUTE },
		/* Open MPI's listeners count up from 1024, through GPFS's port. */
		{ "mgmt0", MGMT_PEER, 1191, true, PS_GPU_LEAK_TCP, INBAND, COMPUTE },
		{ "mgmt0", MGMT_PEER, 2049, false, PS_STORAGE_LEAK, INBAND, STORAGE },
		{ "rail0", COMPUTE_PEER, 988, false, PS_STORAGE_LEAK, COMPUTE, STORAGE },
		{ "stor0", STORAGE_PEER, 2049, false, PS_ROUTED_WELL, STORAGE },
		{ "mgmt0", MGMT_PEER, 7000, false, PS_ROUTED_WELL, INBAND },
		{ "mgmt0", STORAGE_PEER, 7000, false, PS_STORAGE_LEAK, INBAND, STORAGE },
		/* Slurm's ports lie inside Ceph's range. */
		{ "rail0", COMPUTE_PEER, 6818, false, PS_MANAGEMENT_ON_COMPUTE, COMPUTE, INBAND },
		{ "stor0", STORAGE_PEER, 22, false, PS_ROUTED_WELL, STORAGE },
		{ "mgmt0", COMPUTE_PEER, 40000, false, PS_WRONG_EGRESS, INBAND, COMPUTE },
		{ "rail0", MGMT_PEER, 40000, false, PS_WRONG_EGRESS, COMPUTE, INBAND },
		/* The BMCs have no port on the host, and are reached through another plane. */
		{ "mgmt0", "192.0.2.230", 443, false, PS_ROUTED_WELL, INBAND },
		{ "mgmt0", "2001:db8::1", 443, false, PS_ROUTED_WELL, INBAND },
	};
	struct node node = four_ports();
	struct model *model = compile(&node, FOUR_PLANES);

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct ps_verdict v = judge_flow(model, cases[i].netdev, cases[i].peer,
						 cases[i].port, cases[i].collective);

		EXPECT_TRUE(v.code == cases[i].code && v.actual == cases[i].actual &&
			    v.expected == cases[i].expected)
		TH_LOG("case %zu: code %u, actual %u, expected %u", i, v.code, v.actual,
		       v.expected);
	}
}

TEST(nothing_leaks_from_a_plane_that_the_map_lacks)
{
	struct node node = four_ports();
	struct model *model = compile(&node, "planes: {inband: {ports: [mgmt0]}}");

	EXPECT_EQ(PS_ROUTED_WELL, judge_flow(model, "mgmt0", MGMT_PEER, 40000, true).code);
	EXPECT_EQ(PS_ROUTED_WELL, judge_flow(model, "mgmt0", MGMT_PEER, 2049, false).code);
	EXPECT_EQ(PS_ROUTED_WELL,
		  ps_judge_qp(&model->s.tables, PS_PLANE_BIT(1), 0, true, NULL).code);
}

TEST(a_guessed_storage_plane_faults_no_home_directory)
{
	struct node node = four_ports();
	struct model *model;

	node.rdma_ports.at[1].gbps = 200;
	model = compile(&node, NULL);
	ASSERT_NE(0, model->s.tables.by_role[PS_ROLE_STORAGE]);
	EXPECT_EQ(PS_ROUTED_WELL, judge_flow(model, "mgmt0", MGMT_PEER, 2049, false).code);
	EXPECT_EQ(PS_ROUTED_WELL,
		  ps_judge_qp(&model->s.tables, model->s.tables.by_role[PS_ROLE_COMPUTE], 0, true,
			      "ko2iblnd")
			  .code);
}

TEST(queue_pairs_go_by_port_owner_and_peer)
{
	static const struct {
		int served, peer;
		const char *module;
		bool connected;
		__u8 code;
	} cases[] = {
		{ INBAND, 0, NULL, true, PS_GPU_LEAK_RDMA },
		{ INBAND, 0, NULL, false, PS_ROUTED_WELL },
		{ COMPUTE, COMPUTE, NULL, true, PS_ROUTED_WELL },
		{ STORAGE, 0, NULL, true, PS_ROUTED_WELL },
		{ STORAGE, STORAGE, NULL, true, PS_ROUTED_WELL },
		{ STORAGE, COMPUTE, NULL, true, PS_GPU_LEAK_RDMA },
		{ STORAGE, STORAGE, "ko2iblnd", true, PS_ROUTED_WELL },
		{ COMPUTE, 0, "ko2iblnd", true, PS_STORAGE_LEAK },
		{ INBAND, 0, "rpcrdma", true, PS_STORAGE_LEAK },
		{ INBAND, 0, "ib_ipoib", true, PS_ROUTED_WELL },
	};
	struct node node = four_ports();
	struct model *model = compile(&node, FOUR_PLANES);

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		EXPECT_EQ(cases[i].code,
			  ps_judge_qp(&model->s.tables, PS_PLANE_BIT(cases[i].served),
				      cases[i].peer ? PS_PLANE_BIT(cases[i].peer) : 0,
				      cases[i].connected, cases[i].module)
				  .code)
		TH_LOG("case %zu", i);
	}
}

TEST(the_default_route_of_one_family_is_not_the_others)
{
	struct node node = four_ports();
	struct model *model = compile(
		&node, "planes: {inband: {subnets: [0.0.0.0/0]}, external: {subnets: ['::/0']}}");
	union ps_addr four = address("192.0.2.1"), six = address("2001:db8::1");

	EXPECT_EQ(PS_PLANE_BIT(1), ps_peer_planes(&model->s.tables, &four));
	EXPECT_EQ(PS_PLANE_BIT(2), ps_peer_planes(&model->s.tables, &six));
	model = compile(&node, "planes: {external: {subnets: ['::/0']}}");
	EXPECT_EQ(0, ps_peer_planes(&model->s.tables, &four));
}

TEST(lookup_finds_the_longest_of_random_prefixes)
{
	enum { PREFIXES = 60, PLANES = 6 };
	unsigned int seed = 1, first[PREFIXES], bits[PREFIXES];
	struct node node = { 0 };
	char yaml[4096] = "planes:\n";
	struct model *model;

	for (int i = 0; i < PREFIXES; i++) {
		bits[i] = rand_r(&seed) % 7;
		first[i] = rand_r(&seed) % 256 >> bits[i] << bits[i];
		if (i % (PREFIXES / PLANES) == 0)
			append(yaml, "  p%d:\n    role: storage\n    subnets:\n", i);
		append(yaml, "    - 192.0.2.%u/%u\n", first[i], 32 - bits[i]);
	}
	model = compile(&node, yaml);

	for (unsigned int host = 0; host < 256; host++) {
		union ps_addr peer = address("192.0.2.0");
		unsigned int wanted = 0;

		for (unsigned int size = 0; size < 7 && !wanted; size++)
			for (int i = 0; i < PREFIXES; i++)
				if (bits[i] == size && host >> size << size == first[i])
					wanted |= PS_PLANE_BIT(1 + i / (PREFIXES / PLANES));
		peer.bytes[15] = host;
		ASSERT_EQ(wanted, ps_peer_planes(&model->s.tables, &peer));
	}
}

TEST_HARNESS_MAIN
