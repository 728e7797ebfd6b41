// SPDX-License-Identifier: GPL-2.0-only
#include "fixture.h"
#include "model/jobs.h"
#include "model/ledger.h"
#include "rules/rules.h"

#define ID "9d3b0123456789abcdef0123456789abcdef0123456789abcdeffedcba987654"
#define POD "1f0c2a6e-7b1d-4c55-9e0a-3d2f8b6c4a10"
#define POD_UNIT "1f0c2a6e_7b1d_4c55_9e0a_3d2f8b6c4a10"

TEST(each_scheduler_and_runtime_is_read_from_its_cgroups)
{
	static const struct {
		const char *path;
		__u32 job;
		const char *container, *pod;
	} rows[] = {
		{ "/slurm/uid_1000/job_88177/step_0/task_3", 88177, "", "" },
		{ "/slurm_gpu042/uid_1000/job_7/step_batch", 7, "", "" },
		{ "/system.slice/slurmstepd.scope/job_88177/step_0/user/task_0", 88177, "", "" },
		{ "/system.slice/slurmstepd.scope/job_5/step_0/user/job_6", 5, "", "" },
		{ "/system.slice/slurmstepd.scope/system", 0, "", "" },
		{ "/docker/" ID, 0, ID, "" },
		{ "/system.slice/docker-" ID ".scope", 0, ID, "" },
		{ "/machine.slice/libpod-" ID ".scope/container", 0, ID, "" },
		{ "/machine.slice/libpod-conmon-" ID ".scope", 0, "", "" },
		{ "/kubepods/burstable/pod" POD "/" ID, 0, ID, POD },
		{ "/kubepods.slice/kubepods-pod" POD_UNIT ".slice/crio-" ID ".scope", 0, ID, POD },
		{ "/system.slice/containerd.service/kubepods-besteffort-pod" POD_UNIT
		  ".slice:cri-containerd:" ID,
		  0, ID, POD },
		{ "/kubepods/pod" POD "/" ID "/system.slice/slurmstepd.scope/job_9", 9, ID, POD },
		{ "/user.slice/user-1000.slice/user@1000.service/job_88177", 0, "", "" },
		{ "/user.slice/user-1000.slice/user@1000.service/kubepods/pod" POD, 0, "", "" },
		{ "/job_99999999999/job_x/job_/pod/podman/" ID "0/9d3b", 0, "", "" },
		{ "/", 0, "", "" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		struct owner owner = NO_OWNER;
		struct word container, pod;

		owner_place(&owner, rows[i].path);
		container = owner_container(&owner);
		pod = owner_pod(&owner);
		EXPECT_EQ(rows[i].job, owner.job) TH_LOG("%s", rows[i].path);
		EXPECT_STREQ(rows[i].container, container.s) TH_LOG("%s", rows[i].path);
		EXPECT_STREQ(rows[i].pod, pod.s) TH_LOG("%s", rows[i].path);
	}
}

static struct charge leak(__u32 pid, __u32 job, __u64 bytes)
{
	return (struct charge){ .owner = { .pid = pid, .uid = 1000, .job = job },
				.verdict.code = PS_GPU_LEAK_TCP,
				.netdev = "mgmt0",
				.device = "",
				.bytes.tx = bytes };
}

static struct model *after(struct ledger *ledger, struct charge charge)
{
	struct model *model = model_new();

	ledger_charge(ledger, &charge, (struct moment){ .ms = 1000000 });
	ledger_read(ledger, model, 1000000);
	return model;
}

TEST(a_jobs_processes_make_one_offence_but_do_not_add_up_to_it)
{
	struct ledger ledger = { .thresholds = DEFAULT_THRESHOLDS };
	const struct model *model;

	for (__u32 pid = 1; pid <= 8; pid++) {
		ASSERT_EQ(0, after(&ledger, leak(pid, 7, 4 << 20))->offences.n);
	}
	after(&ledger, leak(20, 8, 64 << 20));
	model = after(&ledger, leak(3, 7, 60 << 20));
	ASSERT_EQ(2, model->offences.n);
	EXPECT_EQ(7, model->offences.at->owner.job);
	EXPECT_EQ(3, model->offences.at->owner.pid);
	EXPECT_EQ(8, model->offences.at->nr_pids);
	EXPECT_EQ(92 << 20, model->offences.at->bytes.tx);
}

TEST(an_offence_of_several_jobs_is_no_one_jobs)
{
	struct ledger ledger = { .thresholds = DEFAULT_THRESHOLDS };
	struct charge first = leak(1, 7, 8192), second = leak(2, 8, 8192);

	first.verdict.code = second.verdict.code = PS_MANAGEMENT_ON_COMPUTE;
	EXPECT_EQ(7, after(&ledger, first)->offences.at->owner.job);
	EXPECT_EQ(0, after(&ledger, second)->offences.at->owner.job);
	EXPECT_EQ(0, after(&ledger, first)->offences.at->owner.job);
}

static size_t news_at(struct jobs *jobs, __u64 ms)
{
	struct job_news news = { 0 };

	jobs_take_news(jobs, &news, false, ms);
	return news.shares.n;
}

TEST(a_busy_job_is_saved_each_minute_and_once_more_when_it_stops)
{
	struct owner owner = { .pid = 1, .job = 7 };
	struct jobs jobs = { 0 };
	size_t saves = 0;

	for (__u64 second = 1; second <= 150; second++) {
		jobs_share(&jobs, &owner, "compute", NULL, second * 1000)->bytes.tx++;
		saves += news_at(&jobs, second * 1000 + 1);
	}
	EXPECT_EQ(3, saves);
	EXPECT_EQ(1, news_at(&jobs, 153000));
	EXPECT_EQ(0, news_at(&jobs, 500000));
	EXPECT_EQ(150, jobs.shares.at->share.bytes.tx);
}

static bool is_waived(const char *waiver, __s64 now)
{
	struct owner owner = { .pid = 7, .job = 88177, .comm = "python3" };
	struct finding finding = { .code = "gpu-leak-rdma",
				   .severity = SEVERITY_FAULT,
				   .device = "mlx5_0",
				   .owner = &owner };
	struct node node = four_ports();
	char yaml[TEXT_MAX] = FOUR_PLANES;
	struct model *model;

	append(yaml, "waivers:\n- {reason: why, expires: 2027-01-31, %s}\n", waiver);
	model = compile(&node, yaml);
	copy_name(model->s.hostname, "gpu042.example");
	model->s.now = now;
	waive(model, &finding);
	return finding.severity == SEVERITY_INFO;
}

TEST(a_waiver_covers_only_what_it_names_and_ends_with_its_day)
{
	static const char *const covering[] = {
		"node: gpu04*",		"node: GPU042",	    "port: mgmt0", "port: mlx5_0",
		"port: '0000:01:00.0'", "command: python*", "job: 88177"
	};
	static const char *const others[] = { "node: gpu04", "port: rail0", "command: python",
					      "job: 8817" };
	const __s64 end = 1801440000; /* 2027-02-01T00:00:00Z */

	for (size_t i = 0; i < ARRAY_SIZE(covering) + ARRAY_SIZE(others); i++) {
		bool covers = i < ARRAY_SIZE(covering);
		struct word waiver = { "code: gpu-leak-rdma, " };

		append(waiver.s, "%s", covers ? covering[i] : others[i - ARRAY_SIZE(covering)]);
		EXPECT_EQ(covers, is_waived(waiver.s, end - 1)) TH_LOG("%s", waiver.s);
		EXPECT_FALSE(is_waived(waiver.s, end));
	}
	EXPECT_FALSE(is_waived("code: gpu-leak-tcp", 0));
}

TEST_HARNESS_MAIN
