// SPDX-License-Identifier: GPL-2.0-only
#include "fixture.h"

/* The planes of a port on a VLAN, or "absent". */
static struct word planes_on(const struct model *model, const char *name, int vlan)
{
	int row = row_of(model, name);
	struct word names = { "" };

	if (row < 0)
		return (struct word){ "absent" };
	for (int plane = 1; plane < model->s.tables.nr_planes; plane++)
		if (ps_served(&model->s.tables, row, vlan) & PS_PLANE_BIT(plane))
			append_item(names.s, ",", model_plane_name(model, plane));
	return names;
}

#define EXPECT_PLANES(wanted, name, vlan)                       \
	do {                                                    \
		struct word got = planes_on(model, name, vlan); \
                                                                \
		EXPECT_STREQ(wanted, got.s);                    \
	} while (0)

TEST(any_name_of_a_port_claims_all_of_it)
{
	static const char *const names[] = {
		"rail0",   "mlx5_2",	       "mlx5_2:1", "0000:1a:00.0", "0000:1A:00.0",
		"1a:00.0", "00000000:1A:00.0", "rail[0]",  "*:1a:*"
	};
	struct node node = four_ports();

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		char yaml[128] = "";
		struct model *model;

		append(yaml, "planes: {compute: {ports: ['%s']}}", names[i]);
		model = compile(&node, yaml);
		EXPECT_STREQ("rail0", model->s.tables.ports[0].netdev);
		EXPECT_STREQ("mlx5_2", model->s.tables.ports[0].device);
		EXPECT_PLANES("compute", "rail0", 0);
		EXPECT_PLANES("", "rail1", 0);
		EXPECT_EQ(0, model->missing.n);
	}
}

TEST(a_name_is_no_prefix_and_beats_a_glob)
{
	struct node node = four_ports();
	struct model *model = compile(
		&node,
		"planes: {compute: {ports: ['mlx5_*']}, storage: {ports: [mlx5_1]}}\nspare: [mgmt0]");

	EXPECT_PLANES("storage", "mlx5_1", 0);
	EXPECT_PLANES("compute", "mlx5_10", 0);
	EXPECT_PLANES("", "mlx5_0", 0);
	EXPECT_TRUE(model->s.ports[row_of(model, "mlx5_0")].spare);
}

TEST(rails_keep_the_order_of_the_map)
{
	struct node node = four_ports();
	struct model *model = compile(&node, "planes: {compute: {ports: [rail1, rail0]}}");

	EXPECT_EQ(0, row_of(model, "rail1"));
	EXPECT_EQ(1, row_of(model, "rail0"));
}

static struct node bonded(void)
{
	struct node node = { 0 };
	struct link *vlan;

	add_link(&node, "bond0", LINK_BOND, NULL)->default_route = true;
	add_link(&node, "eth0", LINK_PLAIN, "0000:01:00.0")->master = 1;
	add_link(&node, "eth1", LINK_PLAIN, "0000:01:00.1")->master = 1;
	vlan = add_link(&node, "bond0.100", LINK_VLAN, NULL);
	vlan->parent = 1;
	vlan->vlan = 100;
	add_rdma(&node, "mlx5_bond_0", "bond0");
	return node;
}

TEST(a_bond_and_its_vlans_stand_for_its_members_and_its_rdma_device)
{
	struct node node = bonded();
	struct model *model =
		compile(&node, "planes: {inband: {ports: [bond0]}, storage: {ports: [bond0.100]}}");

	EXPECT_EQ(3, model->s.tables.nr_ports);
	EXPECT_PLANES("absent", "bond0", 0);
	EXPECT_PLANES("inband", "eth1", 0);
	EXPECT_PLANES("inband", "eth1", 200);
	EXPECT_PLANES("storage", "eth1", 100);
	EXPECT_PLANES("inband", "mlx5_bond_0", 0);
	EXPECT_PLANES("storage", "mlx5_bond_0", 100);

	model = compile(&node, "planes: {compute: {ports: [mlx5_bond_0]}}");
	EXPECT_PLANES("compute", "eth0", 0);
}

TEST(a_queue_pair_on_an_unknown_vlan_gets_the_benefit_of_the_doubt)
{
	struct ps_qp qp = { .device = "mlx5_bond_0", .port = 1, .flags = PS_QP_CONNECTED };
	struct node node = bonded();
	struct model *model =
		compile(&node, "planes: {inband: {ports: [bond0]}, compute: {ports: [bond0.100]}}");

	EXPECT_EQ(PS_ROUTED_WELL, ps_qp_verdict(&model->s.tables, &qp).code);
	qp.flags |= PS_QP_PATH;
	EXPECT_EQ(PS_GPU_LEAK_RDMA, ps_qp_verdict(&model->s.tables, &qp).code);
	qp.vlan = 100;
	EXPECT_EQ(PS_ROUTED_WELL, ps_qp_verdict(&model->s.tables, &qp).code);
}

TEST(a_bridge_stands_for_its_nic_and_not_its_containers)
{
	struct node node = { 0 };
	struct model *model;

	add_link(&node, "br0", LINK_BRIDGE, NULL);
	add_link(&node, "eth0", LINK_PLAIN, "0000:01:00.0")->master = 1;
	add_link(&node, "veth1", LINK_PLAIN, NULL)->master = 1;
	model = compile(&node, "planes: {inband: {ports: [br0]}}");
	EXPECT_EQ(1, model->s.tables.nr_ports);
	EXPECT_PLANES("inband", "eth0", 0);
}

TEST(functions_and_partitions_follow_their_parents_unless_named)
{
	struct node node = four_ports();
	struct model *model;

	copy_name(add_link(&node, "vf0", LINK_PLAIN, "0000:1a:00.2")->bus.physfn, "0000:1a:00.0");
	add_rdma(&node, "mlx5_20", "vf0");
	add_link(&node, "rail1.8001", LINK_PARTITION, "0000:1b:00.0")->parent =
		index_of(&node, "rail1");
	add_link(&node, "rail1.8002", LINK_PARTITION, "0000:1b:00.0")->parent =
		index_of(&node, "rail1");
	model = compile(
		&node,
		"planes: {compute: {ports: [rail0, '1b:00.0']}, storage: {ports: [rail1.8002]}}");
	EXPECT_PLANES("compute", "mlx5_20", 0);
	EXPECT_PLANES("compute", "rail1", 0);
	EXPECT_PLANES("compute", "rail1.8001", 0);
	EXPECT_PLANES("storage", "rail1.8002", 0);
}

TEST(an_absent_port_is_missing_with_a_likely_name)
{
	struct node node = four_ports();
	struct model *model = compile(
		&node,
		"planes:\n  inband: {ports: [mgtm0]}\n  compute: {ports: [rail0, rail1, rail2]}\nspare: [gone]");

	ASSERT_EQ(2, model->missing.n);
	EXPECT_STREQ("mgmt0", model->missing.at[0].similar);
	EXPECT_EQ(2, model->missing.at[0].named.line);
	EXPECT_STREQ("", model->missing.at[1].similar);
}

TEST(past_the_limit_the_mapped_ports_are_kept_and_it_says_so)
{
	struct node node = { 0 };
	struct model *model;

	for (int i = 0; i < PS_MAX_PORTS + 10; i++) {
		struct word name = { "" };

		append(name.s, "eth%d", i);
		add_link(&node, name.s, LINK_PLAIN, "0000:01:00.0");
	}
	model = compile(&node, "planes: {inband: {ports: [eth265]}}");
	EXPECT_EQ(PS_MAX_PORTS, model->s.tables.nr_ports);
	EXPECT_PLANES("inband", "eth265", 0);
	ASSERT_EQ(1, model->blind.n);
	EXPECT_NE(NULL, strstr(model->blind.at->text, "10 ports"));
}

TEST(inference_goes_by_default_route_and_speed)
{
	struct node node = bonded();
	struct model *model;

	add_rdma(&node, "mlx5_1", NULL)->gbps = 200;
	add_rdma(&node, "mlx5_2", NULL);
	add_rdma(&node, "mlx5_3", NULL)->active = false;
	model = compile(&node, NULL);
	EXPECT_PLANES("inband", "mlx5_bond_0", 0);
	EXPECT_PLANES("storage", "mlx5_1", 0);
	EXPECT_PLANES("compute", "mlx5_2", 0);
	EXPECT_PLANES("", "mlx5_3", 0);
	EXPECT_EQ(model->s.tables.hosted & ~model->s.tables.by_role[PS_ROLE_INBAND],
		  model->s.tables.guessed);
}

TEST(with_no_default_route_inband_is_a_guess)
{
	struct node node = four_ports();
	struct model *model;

	node.links.at->default_route = false;
	add_link(&node, "eno1", LINK_PLAIN, "0000:03:00.0");
	add_address(&node, "rail0", "203.0.113.1/24");
	add_address(&node, "eno1", "192.0.2.1/24");
	model = compile(&node, NULL);
	EXPECT_PLANES("inband", "eno1", 0);
	EXPECT_EQ(model->s.tables.hosted, model->s.tables.guessed);
}

TEST_HARNESS_MAIN
