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

/* Of the process that add_offence() blames, with nothing amiss. */
static struct habitat *add_habitat(struct model *model)
{
	struct habitat *h = vec_push(&model->habitats);

	*h = (struct habitat){ 7, 1000, .parts = (1U << PARTS) - 1, .has_verbs = true };
	model_lend_hcas(model, h);
	model_lend_interfaces(model, h);
	return h;
}

static struct model *addressed_node(const char *map)
{
	struct node node = four_ports();

	add_address(&node, "mgmt0", "192.0.2.1/24");
	add_address(&node, "rail0", "203.0.113.1/25");
	return compile(&node, map);
}

TEST(a_cause_is_observed_only_where_the_habitat_shows_it)
{
	struct model *model = addressed_node(FOUR_PLANES);
	struct habitat *h;

	add_offence(model, PS_GPU_LEAK_TCP, "192.0.2.2");
	EXPECT_FALSE(first_finding(model)->cause_observed);
	h = add_habitat(model);
	EXPECT_FALSE(first_finding(model)->cause_observed);
	EXPECT_HAS(first_finding(model)->cause, "the program changed a setting itself");

	h->has_verbs = false;
	EXPECT_TRUE(first_finding(model)->cause_observed);
	/* What was not looked for is not missing. */
	habitat_forget(h, PART_LIBRARIES);
	EXPECT_FALSE(first_finding(model)->cause_observed);
	EXPECT_EQ(NULL, strstr(first_finding(model)->cause, "is missing"));
}

TEST(each_reason_that_a_device_is_denied_has_its_blame)
{
	static const struct {
		enum reach reach;
		enum blame blame;
		const char *fix;
	} cases[] = {
		{ REACH_NO_UVERBS, BLAME_NODE, "modprobe ib_uverbs" },
		{ REACH_HOST_MODE, BLAME_NODE, "udev" },
		{ REACH_MODE, BLAME_JOB, "chmod" },
		{ REACH_NO_NODE, BLAME_JOB, "--device /dev/infiniband" },
		{ REACH_CGROUP, BLAME_JOB, "a bind mount grants no access" },
	};
	struct model *model = addressed_node(FOUR_PLANES);
	struct habitat *h = add_habitat(model);

	add_offence(model, PS_GPU_LEAK_TCP, "192.0.2.2");
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		habitat_for_each(hca, h, hcas)
			hca->reach = cases[i].reach;
		EXPECT_EQ(cases[i].blame, first_finding(model)->blame);
		EXPECT_HAS(first_finding(model)->fix, cases[i].fix);
	}
}

TEST(a_leak_with_no_signature_is_the_plugins_or_gloos)
{
	struct model *model = addressed_node(FOUR_PLANES);
	struct offence *offence = add_offence(model, PS_GPU_LEAK_TCP, "192.0.2.2");
	struct habitat *h = add_habitat(model);

	offence->opening = PS_OPENING_NONE;
	offence->local = address("192.0.2.1");
	h->names[NAME_HOST] = (struct resolved){ "node1", { offence->local }, 1, true };
	EXPECT_FALSE(first_finding(model)->cause_observed);
	EXPECT_HAS(first_finding(model)->cause, "the host name, node1, resolves to 192.0.2.1");
	EXPECT_HAS(first_finding(model)->fix, "GLOO_SOCKET_IFNAME=rail0");

	/* The variable alone does not help while a peer advertises another address. */
	habitat_set(h, SET_GLOO_SOCKET_IFNAME, "rail0", ORIGIN_ENVIRONMENT);
	EXPECT_HAS(first_finding(model)->cause, "another rank advertised");
	EXPECT_HAS(first_finding(model)->cause, "from 192.0.2.1 to 192.0.2.2");

	copy_name(h->plugin, "libnccl-net-ofi.so");
	habitat_for_each(hca, h, hcas) {
		copy_name(hca->provider, "efa");
		hca->reach = REACH_NO_NODE;
	}
	EXPECT_TRUE(first_finding(model)->cause_observed);
	EXPECT_HAS(first_finding(model)->cause, "its provider is tcp");
}

static struct verbs_failure *add_failure(struct model *model, __u32 pid, int error)
{
	struct verbs_failure *failure = vec_push(&model->failures);

	*failure = (struct verbs_failure){ .owner = { pid, 1000, .job = 88 },
					   .device = "mlx5_2",
					   .error = error,
					   .asked = { .verb = PS_VERB_MODIFY_QP, .port = 1 },
					   .memlock_bytes = PS_UNKNOWN };
	return failure;
}

static struct habitat_hca *first_rail(struct habitat *h)
{
	struct habitat_hca *hca = &h->hcas[habitat_hca(h, "mlx5_2", 1) - h->hcas];

	hca->keys_known = true;
	return hca;
}

TEST(a_failing_call_is_a_finding_only_with_a_cause)
{
	static const struct {
		int index, error;
		const char *peer, *cause;
	} cases[] = {
		{ 0, ETIMEDOUT, "203.0.113.2", "is link-local" },
		{ 1, EINVAL, "203.0.113.200", "is RoCE v1" },
		{ 2, EINVAL, "fe80::2", "The peer offered a link-local GID" },
		{ 2, ETIMEDOUT, "203.0.113.2" }, /* the peer may just be down */
		{ 0, ENOMEM, "203.0.113.2" },
	};
	struct model *model = addressed_node(FOUR_PLANES);
	struct verbs_failure *failure = add_failure(model, 7, 0);
	struct habitat *h = add_habitat(model);
	__u8 rail = first_rail(h) - h->hcas;

	h->gids[h->nr_gids++] = (struct habitat_gid){ address("fe80::1"), 0, rail, 2 };
	h->gids[h->nr_gids++] = (struct habitat_gid){ address("203.0.113.1"), 1, rail, 1 };
	h->gids[h->nr_gids++] = (struct habitat_gid){ address("203.0.113.1"), 2, rail, 2 };
	failure->asked.flags = PS_ASKED_GID;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		failure->error = cases[i].error;
		failure->asked.gid_index = cases[i].index;
		failure->asked.peer = address(cases[i].peer);
		ASSERT_EQ(!cases[i].cause, !first_finding(model));
		if (cases[i].cause)
			EXPECT_HAS(first_finding(model)->cause, cases[i].cause);
	}
}

TEST(a_failure_outside_the_partition_names_the_index)
{
	struct model *model = addressed_node(FOUR_PLANES);
	struct verbs_failure *failure = add_failure(model, 7, EINVAL);
	struct habitat *h = add_habitat(model);
	struct habitat_hca *rail = first_rail(h);

	rail->infiniband = true;
	h->pkeys[h->nr_pkeys++] = (struct habitat_pkey){ 0, 0x7fff, rail - h->hcas };
	h->pkeys[h->nr_pkeys++] = (struct habitat_pkey){ 1, 0x8001, rail - h->hcas };
	failure->asked.flags = PS_ASKED_PKEY;
	EXPECT_STREQ("pkey-wrong", first_finding(model)->code);
	EXPECT_EQ(BLAME_JOB, first_finding(model)->blame);
	EXPECT_HAS(first_finding(model)->fix, "NCCL_IB_PKEY=1");
	failure->asked.pkey_index = 1;
	EXPECT_EQ(NULL, first_finding(model));
}

TEST(a_jobs_ranks_that_fail_alike_make_one_finding)
{
	struct model *model = addressed_node(FOUR_PLANES);

	for (__u32 pid = 7; pid < 15; pid++) {
		struct verbs_failure *failure = add_failure(model, pid, ENOMEM);

		failure->asked = (struct ps_request){ 1 << 20, .verb = PS_VERB_REG_MR,
						      .memory = PS_MEMORY_HOST };
		failure->memlock_bytes = 64 << 10;
	}
	EXPECT_STREQ("memlock-low", first_finding(model)->code);
	EXPECT_EQ(8, first_finding(model)->nr_pids);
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
