// SPDX-License-Identifier: GPL-2.0-only
/* The inspector on real processes, whose files are made to trouble it. */
#include <fcntl.h>
#include <ftw.h>
#include <grp.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include "fixture.h"
#include "sources/files.h"
#include "sources/inspector.h"

#define USER 4242
#define OTHER_USER 4243
#define SETTING "NCCL_IB_HCA=from_file\n"

/* The harness defines a fixture's functions with no prototypes. */
#pragma GCC diagnostic ignored "-Wmissing-prototypes"

FIXTURE(jobs)
{
	char root[32];
	struct model *model;
	struct inspector *inspector;
	int release[2]; /* the jobs end when this closes */
};

FIXTURE_SETUP(jobs)
{
	struct node node = four_ports();

	copy_name(self->root, "/tmp/inspector.XXXXXX");
	ASSERT_NE(NULL, mkdtemp(self->root));
	ASSERT_EQ(0, chmod(self->root, 0755) ?: chdir(self->root) ?: mkdir("etc", 0755));
	ASSERT_EQ(0, pipe2(self->release, O_CLOEXEC));
	self->model = compile(&node, FOUR_PLANES);
	self->inspector = inspector_new();
}

static int remove_one(const char *path, const struct stat *info, int type, struct FTW *where)
{
	return remove(path);
}

FIXTURE_TEARDOWN(jobs)
{
	close(self->release[1]);
	nftw(self->root, remove_one, 8, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

#define NEED_ROOT()    \
	if (geteuid()) \
	SKIP(return, "a job with a root of its own needs root")

static void put(const char *path, const char *text, mode_t mode)
{
	CLEANUP(closep) int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, mode);

	if (fchmod(fd, mode) || write(fd, text, strlen(text)) < 0)
		abort();
}

/* Gives the calling process a starting environment, as exec would. @variables has a zero after each. */
static void set_environment(const char *variables, size_t size)
{
	char *start = *environ, *end = start;

	for (char **entry = environ; *entry && *entry == end; entry++)
		end += strlen(*entry) + 1;
	if ((size_t)(end - start) < size + 4)
		abort();
	memset(start, '=', end - start - 1);
	memcpy(start, variables, size);
}

#define start_job(self, uid, variables) \
	start_job_with((self)->release, (self)->model, uid, variables, sizeof(variables))

/* With a @uid, its root is the test's directory. It is made an offender. */
static __u32 start_job_with(const int *release, struct model *model, uid_t uid,
			    const char *variables, size_t size)
{
	int ready[2];
	pid_t pid;
	char byte;

	if (pipe(ready))
		abort();
	pid = fork();
	if (!pid) {
		set_environment(variables, size);
		if (uid && (chroot(".") || setgroups(0, NULL) || setgid(uid) || setuid(uid)))
			_exit(1);
		prctl(PR_SET_DUMPABLE, 1);
		setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){ 4096, 8192 });
		dup2(release[0], STDIN_FILENO);
		close_range(STDERR_FILENO + 1, ~0U, 0);
		_exit((int)read(STDIN_FILENO, &byte, 1));
	}
	close(ready[1]);
	if (read(ready[0], &byte, 1))
		abort();
	close(ready[0]);
	vec_push(&model->offences)->owner = (struct owner){ pid, uid };
	return pid;
}

static const struct habitat *report(struct inspector *inspector, struct model *model, __u32 pid)
{
	vec_free(&model->habitats);
	inspector_request(inspector, model, pid);
	inspector_report(inspector, model, true);
	vec_for_each(habitat, &model->habitats)
		if (habitat->pid == pid)
			return habitat;
	return NULL;
}

#define REPORT(pid) report(self->inspector, self->model, pid)

static int count(const char *directory)
{
	CLEANUP(closedirp) DIR *dir = opendir(directory);
	int n = 0;

	while (files_next(dir))
		n++;
	return n;
}

TEST_F(jobs, only_the_listed_settings_are_kept_and_they_outlast_the_process)
{
	__u32 pid = start_job(self, 0, "TOKEN=hunter2\0NCCL_IB_HCA==mlx5_2\0UCX_TLS=\033[2J");
	int descriptors = count("/proc/self/fd");
	const struct habitat *h = REPORT(pid);

	EXPECT_EQ(NULL, memmem(h, sizeof(*h), "hunter2", 7));
	EXPECT_STREQ("?[2J", habitat_get(h, SET_UCX_TLS));
	EXPECT_EQ(4096, h->memlock);
	EXPECT_EQ(8192, h->memlock_hard);

	kill((pid_t)pid, SIGKILL);
	waitpid((pid_t)pid, NULL, 0);
	h = REPORT(pid);
	EXPECT_EQ(HCA_SELECTED, habitat_names_hca(h, "mlx5_2", 1));
	EXPECT_EQ(HCA_EXCLUDED, habitat_names_hca(h, "mlx5_20", 1));
	EXPECT_EQ(descriptors, count("/proc/self/fd"));

	self->model->offences.n = 0;
	EXPECT_EQ(NULL, REPORT(pid));
}

TEST_F(jobs, an_environment_that_is_gone_is_not_taken_for_an_empty_one)
{
	__u32 retitled = start_job(self, 0, "VLLM::Worker\0\0"), dead = start_job(self, 0, "A=b");

	EXPECT_FALSE(habitat_knows(REPORT(retitled), PART_SETTINGS));
	EXPECT_TRUE(habitat_knows(REPORT(retitled), PART_LIMITS));
	kill((pid_t)dead, SIGKILL);
	waitid(P_PID, dead, &(siginfo_t){ 0 }, WEXITED | WNOWAIT);
	EXPECT_FALSE(habitat_knows(REPORT(dead), PART_SETTINGS));
	EXPECT_FALSE(habitat_knows(REPORT(dead), PART_LIBRARIES));
}

TEST_F(jobs, files_are_read_from_its_root_and_with_its_rights)
{
	const struct habitat *h;

	NEED_ROOT();
	put("etc/nccl.conf", SETTING, 0644);
	put("etc/hosts", "192.0.2.7 other head # 192.0.2.8 head\r\n", 0644);
	put("private", "NCCL_IB_PKEY=1\n", 0600);
	h = REPORT(start_job(self, USER, "NCCL_CONF_FILE=private\0MASTER_ADDR=HEAD"));
	EXPECT_EQ(USER, h->uid);
	EXPECT_STREQ("from_file", habitat_get(h, SET_NCCL_IB_HCA));
	EXPECT_EQ(NULL, habitat_get(h, SET_NCCL_IB_PKEY));
	EXPECT_EQ(1, h->names[NAME_MASTER].n);
	EXPECT_FALSE(h->names[NAME_HOST].known);
	EXPECT_TRUE(habitat_knows(h, PART_LIBRARIES) && !h->has_verbs && !h->ipc_lock);
	/* Only that thread took the job's identity. */
	EXPECT_EQ(0, eaccess("private", R_OK));
}

TEST_F(jobs, no_link_leads_out_of_its_root)
{
	char outside[64] = "", upward[64] = "";
	const char *targets[] = { outside, upward };

	NEED_ROOT();
	put("target", SETTING, 0644);
	append(outside, "%s/target", self->root);
	append(upward, "../../../../..%s/target", self->root);
	for (size_t i = 0; i < ARRAY_SIZE(targets); i++) {
		unlink("etc/nccl.conf");
		ASSERT_EQ(0, symlink(targets[i], "etc/nccl.conf"));
		EXPECT_EQ(NULL, habitat_get(REPORT(start_job(self, USER, "A=b")), SET_NCCL_IB_HCA));
	}
	ASSERT_EQ(0, unlink("etc/nccl.conf") ?: symlink("/target", "etc/nccl.conf"));
	EXPECT_NE(NULL, habitat_get(REPORT(start_job(self, USER, "A=b")), SET_NCCL_IB_HCA));
}

TEST_F(jobs, a_pipe_a_device_a_kernel_file_or_a_huge_one_is_not_read)
{
	ASSERT_EQ(0, mkfifo("pipe", 0666));
	put("huge", SETTING, 0644);
	ASSERT_EQ(0, truncate("huge", 1LL << 32));
	REPORT(start_job(self, 0, "NCCL_CONF_FILE=pipe"));
	REPORT(start_job(self, 0, "NCCL_CONF_FILE=huge"));
	REPORT(start_job(self, 0, "NCCL_CONF_FILE=/dev/zero"));
	REPORT(start_job(self, 0, "NCCL_CONF_FILE=/proc/self/environ"));
	ASSERT_EQ(4, self->model->habitats.n);
	vec_for_each(h, &self->model->habitats) {
		EXPECT_FALSE(habitat_knows(h, PART_CONF));
		/* It went on to the end. */
		EXPECT_NE('\0', h->names[NAME_HOST].name[0]);
	}
}

TEST_F(jobs, a_file_system_that_hangs_takes_few_threads_and_blinds_nobody_else)
{
	CLEANUP(closep) int fuse = open("/dev/fuse", O_RDWR | O_CLOEXEC);
	int threads = count("/proc/self/task");
	char options[96] = "";
	__u32 first = 0;

	NEED_ROOT();
	append(options, "fd=%d,rootmode=40000,user_id=0,group_id=0,allow_other", fuse);
	ASSERT_EQ(0, mkdir("home", 0755));
	if (unshare(CLONE_NEWNS) || mount("", "/", "", MS_REC | MS_PRIVATE, NULL) ||
	    mount("silent", "home", "fuse", 0, options))
		SKIP(return, "FUSE cannot be mounted here");
	for (int i = 0; i < 80; i++) {
		__u32 pid = start_job(self, USER, "HOME=/home\0NCCL_IB_DISABLE=1");

		inspector_request(self->inspector, self->model, pid);
		first = first ?: pid;
	}
	EXPECT_STREQ("1", habitat_get(REPORT(first), SET_NCCL_IB_DISABLE));
	EXPECT_FALSE(habitat_knows(REPORT(first), PART_CONF));
	EXPECT_EQ(threads + 8, count("/proc/self/task"));
	EXPECT_TRUE(habitat_knows(REPORT(start_job(self, OTHER_USER, "A=b")), PART_CONF));
	umount2("home", MNT_DETACH);
}

TEST_HARNESS_MAIN
