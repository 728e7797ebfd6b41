// SPDX-License-Identifier: GPL-2.0-only
#include "fixture.h"
#include "rules/rules.h"

#define EXPECT_HAS(text, part) EXPECT_NE(NULL, strstr(text, part)) TH_LOG("in: %s", text)

/* Bytes sent on mgmt0. */
static struct offence *add_offence(struct model *model, enum ps_code code, const char *peer)
{
	struct offence *offence = vec_push(&model->offences);
	union ps_addr addr = address(peer);

	*offence = (struct offence){
		.owner = { .pid = 7, .uid = 1000, .comm = "python" },
		.verdict = { INBAND, COMPUTE, code,
			     ps_first_plane(ps_peer_planes(&model->s.tables, &addr)) },
		.netdev = "mgmt0",
		.bytes.tx = 1 << 30,
		.peers = { addr },
		.nr_peers = 1,
		.opening = code == PS_WRONG_EGRESS ? PS_OPENING_NONE : PS_OPENING_NCCL,
	};
	return offence;
}

static const struct finding *first_finding(const struct model *model)
{
	finding_list findings = { 0 };

	rules_evaluate(model, &findings);
	return findings.at;
}

static const struct finding *wrong_egress(const struct node *node, const char *peer)
{
	struct model *model = compile(node, FOUR_PLANES);

	add_offence(model, PS_WRONG_EGRESS, peer);
	return first_finding(model);
}

TEST(the_fix_lists_the_working_compute_ports_exactly)
{
	struct node node = four_ports();
	struct model *model = compile(&node, FOUR_PLANES);

	add_offence(model, PS_GPU_LEAK_TCP, "192.0.2.2");
	EXPECT_HAS(first_finding(model)->fix, "NCCL_IB_HCA==mlx5_2,mlx5_10");
	EXPECT_HAS(first_finding(model)->evidence,
		   "python (pid 7) moved 1.0 GiB of NCCL data over TCP with 192.0.2.2 on mgmt0");
	model->s.ports[row_of(model, "rail0")].up = false;
	EXPECT_HAS(first_finding(model)->fix, "NCCL_IB_HCA==mlx5_10");
	EXPECT_EQ(BLAME_JOB, first_finding(model)->blame);

	model->s.ports[row_of(model, "rail1")].up = false;
	EXPECT_EQ(BLAME_NODE, first_finding(model)->blame);
	EXPECT_HAS(first_finding(model)->cause, "No RDMA port");
}

TEST(a_name_in_a_printed_command_is_quoted)
{
	struct node node = four_ports();
	struct model *model;

	copy_name(node.rdma_ports.at[2].device, "a;$(b)'c");
	model = compile(&node, FOUR_PLANES);
	add_offence(model, PS_GPU_LEAK_TCP, "192.0.2.2");
	EXPECT_HAS(first_finding(model)->fix, "NCCL_IB_HCA=='a;$(b)'\\''c,mlx5_10'");
}

TEST(each_routing_fault_has_its_own_cause)
{
	struct node node = four_ports();

	EXPECT_HAS(wrong_egress(&node, "203.0.113.200")->cause,
		   "No port of the compute plane has an address");
	add_address(&node, "rail0", "203.0.113.1/25");
	EXPECT_HAS(wrong_egress(&node, "203.0.113.200")->fix,
		   "ip route add 203.0.113.0/24 via GATEWAY dev rail0");
	EXPECT_HAS(wrong_egress(&node, "203.0.113.2")->fix, "ip route get 203.0.113.2");

	/* A route as long as the wrong port's prefix would not help, so none is offered. */
	add_address(&node, "mgmt0", "203.0.113.100/24");
	EXPECT_HAS(wrong_egress(&node, "203.0.113.2")->cause, "overlapping");
	EXPECT_EQ(NULL, strstr(wrong_egress(&node, "203.0.113.2")->fix, "ip route"));

	node_link_named(&node, "rail0")->up = false;
	EXPECT_HAS(wrong_egress(&node, "203.0.113.2")->cause, "rail0 is down");
}

TEST(a_node_that_only_receives_a_routing_leak_is_not_blamed)
{
	struct node node = four_ports();
	struct model *model = compile(&node, FOUR_PLANES);

	add_offence(model, PS_GPU_LEAK_TCP, "203.0.113.2")->bytes =
		(struct ps_bytes){ .rx = 1 << 30 };
	EXPECT_EQ(BLAME_FABRIC, first_finding(model)->blame);
}

TEST(another_user_sees_the_finding_but_not_whose)
{
	struct node node = four_ports();
	struct model *model = compile(&node, FOUR_PLANES);
	const struct finding *f;

	add_offence(model, PS_GPU_LEAK_TCP, "203.0.113.2");
	model_restrict(model, 1001);
	f = first_finding(model);
	EXPECT_EQ(SEVERITY_FAULT, f->severity);
	EXPECT_EQ(NULL, memmem(f, sizeof(*f), "python", 6));
	EXPECT_EQ(NULL, memmem(f, sizeof(*f), "203.0.113.2", 11));
}

TEST(the_exit_code_is_the_gravest_and_never_fine_when_blind)
{
	struct node node = four_ports();
	struct model *model = compile(&node, FOUR_PLANES);
	finding_list findings = { 0 };

	EXPECT_EQ(EXIT_FINE, rules_verdict(model, &findings));
	model_blind(model, "something");
	EXPECT_EQ(EXIT_UNKNOWN, rules_verdict(model, &findings));
	add_offence(model, PS_WRONG_EGRESS, "203.0.113.2");
	rules_evaluate(model, &findings);
	EXPECT_EQ(EXIT_WARNING, rules_verdict(model, &findings));
	add_offence(model, PS_GPU_LEAK_TCP, "192.0.2.2");
	rules_evaluate(model, &findings);
	EXPECT_EQ(EXIT_FAULT, rules_verdict(model, &findings));
	EXPECT_STREQ("gpu-leak-tcp", findings.at->code);
}

TEST_HARNESS_MAIN
