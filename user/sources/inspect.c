// SPDX-License-Identifier: GPL-2.0-only
/* The order of an inspection, and what /proc has of a process. */
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <linux/capability.h>
#include <sys/fsuid.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include "lib/text.h"
#include "sources/files.h"
#include "sources/inspect.h"
#include "sources/rdma.h"

#define PROC_BYTES (1 << 20)
#define MAX_MAPPINGS (1 << 18)
#define INITIAL_USER_NAMESPACE 0xeffffffdU /* PROC_USER_INIT_INO */

struct credentials {
	uid_t uid;
	gid_t gid;
	VEC(gid_t) groups;
	__u64 capabilities;
};

/* What goes when a process exits, unless it is held. */
struct process {
	struct confined proc;
	int net, uts, mounts;
	char root[PATH_MAX]; /* as its other paths in /proc begin */
	struct credentials credentials;
};

static void inspection_free(struct inspection *in)
{
	closep(&in->files.root);
	free(in->cwd);
	free(in->conf);
	vec_for_each(directory, &in->library_dirs)
		free(*directory);
	vec_free(&in->library_dirs);
	device_policy_free(in->policy);
}

static int open_directory(const char *path)
{
	char resolved[PATH_MAX];

	return files_resolve(resolved, "%s", path) ?:
						     open(resolved, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

/* Capabilities in any other user namespace count for nothing over devices and locked memory. */
static bool has_real_capabilities(const struct confined *proc)
{
	struct stat info;

	return fstatat(proc->root, "ns/user", &info, 0) || info.st_ino == INITIAL_USER_NAMESPACE;
}

static char *field(const struct contents *file, const char *name)
{
	char *found = file->text ? strstr(file->text, name) : NULL;

	return found ? found + strlen(name) : NULL;
}

/* The last of the real, effective, saved and file system ids. */
static __u32 file_id(char *ids)
{
	for (int i = 0; i < 3; i++)
		strtoul(ids, &ids, 10);
	return strtoul(ids, NULL, 10);
}

static bool read_credentials(const struct confined *proc, struct credentials *c)
{
	CLEANUP(contents_free) struct contents status;
	int err = confined_read(proc, &status, PROC_BYTES, "status");
	char *uids = field(&status, "\nUid:"), *gids = field(&status, "\nGid:");
	char *groups = field(&status, "\nGroups:"), *effective = field(&status, "\nCapEff:");

	if (err || !uids || !gids || !groups || !effective)
		return false;
	c->uid = file_id(uids);
	c->gid = file_id(gids);
	c->capabilities = has_real_capabilities(proc) ? strtoull(effective, NULL, 16) : 0;
	for (char *end;; groups = end) {
		gid_t group = strtoul(groups, &end, 10);

		if (end == groups)
			return true;
		*vec_push(&c->groups) = group;
	}
}

static __u64 parse_limit(char **text)
{
	char *word = *text + strspn(*text, " ");

	*text = word + strcspn(word, " ");
	return *word == 'u' ? MEMLOCK_UNLIMITED : strtoull(word, NULL, 10);
}

static void read_limits(struct habitat *h, const struct confined *proc)
{
	CLEANUP(contents_free) struct contents limits;
	char *at;

	confined_read(proc, &limits, PROC_BYTES, "limits");
	at = field(&limits, "Max locked memory");
	if (!at)
		return;
	h->memlock = parse_limit(&at);
	h->memlock_hard = parse_limit(&at);
	habitat_learn(h, PART_LIMITS);
}

/* @path, which /proc gives from our root, from the process's. */
static const char *from_its_root(const struct process *p, const char *path)
{
	size_t length = strlen(p->root);

	return length > 1 && !strncmp(path, p->root, length) &&
			       (path[length] == '/' || !path[length]) ?
		       path + length :
		       path;
}

/* Returns whether the process still had its memory. */
static bool read_mappings(struct inspection *in, const struct process *p)
{
	CLEANUP(fclosep)
	FILE *file = fdopen(openat(p->proc.root, "maps", O_RDONLY | O_CLOEXEC), "r");
	char line[PATH_MAX + 128];
	int n = 0;

	for (; file && n < MAX_MAPPINGS && fgets(line, sizeof(line), file); n++) {
		char *path = strchr(line, '/');

		if (path && strstr(line, " r-xp "))
			inspect_mapping(in, from_its_root(p, strsep(&path, "\n")));
	}
	return n;
}

static void read_memory(struct inspection *in, const struct process *p)
{
	CLEANUP(contents_free) struct contents all;
	bool whole = !confined_read(&p->proc, &all, PROC_BYTES, "environ");

	/* A process that sets its title writes over its environment. */
	for (size_t at = 0; whole && at < all.size; at += strlen(all.text + at) + 1)
		whole = strchr(all.text + at, '=');
	if (whole)
		habitat_learn(in->h, PART_SETTINGS);
	for (size_t at = 0; whole && at < all.size; at += strlen(all.text + at) + 1)
		inspect_variable(in, all.text + at);
	/* One that has exited reads as if it had none. */
	if (!read_mappings(in, p) && !all.size)
		habitat_forget(in->h, PART_SETTINGS);
}

static bool hold(struct inspection *in, struct process *p)
{
	char cwd[PATH_MAX] = "";

	in->files.root = openat(p->proc.root, "root", O_PATH | O_DIRECTORY | O_CLOEXEC);
	/* Without its namespace, the root would lose the mounts under it. */
	p->mounts = openat(p->proc.root, "ns/mnt", O_RDONLY | O_CLOEXEC);
	p->net = openat(p->proc.root, "ns/net", O_RDONLY | O_CLOEXEC);
	p->uts = openat(p->proc.root, "ns/uts", O_RDONLY | O_CLOEXEC);
	if (in->files.root < 0 || p->mounts < 0 ||
	    readlinkat(p->proc.root, "root", p->root, sizeof(p->root) - 1) < 0 ||
	    readlinkat(p->proc.root, "cwd", cwd, sizeof(cwd) - 1) < 0)
		return false;
	in->cwd = must(strdup(from_its_root(p, cwd)));
	return read_credentials(&p->proc, &p->credentials);
}

static bool is_ours(int namespace, const char *kind)
{
	struct word path = { "" };
	struct stat theirs, ours;

	append(path.s, "/proc/self/ns/%s", kind);
	return !fstat(namespace, &theirs) && !stat(path.s, &ours) && theirs.st_ino == ours.st_ino;
}

/* A sandbox that limits which kinds may be entered refuses a @type of 0. */
static bool enter(int namespace, const char *kind, int type)
{
	return is_ours(namespace, kind) || !setns(namespace, type);
}

/* Takes on @c for this thread's file access. The C library's wrappers would change every thread. */
static bool become(const struct credentials *c)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3];

	/* Without the privilege, a reader sees only its own user's processes. */
	if (syscall(SYS_setgroups, c->groups.n, c->groups.at))
		return geteuid() && geteuid() == c->uid;
	setfsgid(c->gid);
	setfsuid(c->uid);
	if ((gid_t)setfsgid(-1) != c->gid || (uid_t)setfsuid(-1) != c->uid ||
	    syscall(SYS_capget, &header, sets))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(sets); i++)
		sets[i].effective &= c->capabilities >> 32 * i;
	return !syscall(SYS_capset, &header, sets);
}

static void read_held(struct inspection *in, struct process *p, void (*progress)(void *context),
		      void *context)
{
	/* A home directory is the likeliest to hang, so the devices come before it. */
	static void (*const steps[])(struct inspection *) = { inspect_devices, inspect_conf,
							      inspect_libraries };
	CLEANUP(contents_free) struct contents cgroups;
	bool in_net, in_uts;

	in->h->uid = p->credentials.uid;
	in->h->ipc_lock = p->credentials.capabilities & 1ULL << CAP_IPC_LOCK;
	read_limits(in->h, &p->proc);
	confined_read(&p->proc, &cgroups, PROC_BYTES, "cgroup");
	read_memory(in, p);
	in->policy = cgroups.text ? device_policy_read(cgroups.text) : NULL;
	progress(context);

	in->hides_devices = rdma_is_exclusive() && !is_ours(p->net, "net");
	in_net = enter(p->net, "net", CLONE_NEWNET);
	in_uts = enter(p->uts, "uts", CLONE_NEWUTS);
	if (in_net)
		inspect_interfaces(in->h);
	progress(context);
	if (!become(&p->credentials))
		return;
	for (size_t i = 0; i < ARRAY_SIZE(steps); i++) {
		steps[i](in);
		progress(context);
	}
	if (in_uts)
		inspect_names(in);
	progress(context);
}

void inspect_process(struct habitat *h, void (*progress)(void *context), void *context)
{
	struct inspection in = { h, .files.root = -1 };
	struct process p = { .proc = { .own = true, .attributes = true } };
	struct word path = { "" };

	/* A thread that never returns must not keep the agent's sockets and locks open. */
	if (close_range(STDERR_FILENO + 1, ~0U, CLOSE_RANGE_UNSHARE))
		return;
	append(path.s, "/proc/%u", h->pid);
	p.proc.root = open_directory(path.s);
	if (hold(&in, &p))
		read_held(&in, &p, progress, context);
	inspection_free(&in);
	vec_free(&p.credentials.groups);
	close_range(STDERR_FILENO + 1, ~0U, 0);
}

/* By system calls, since an image may have no /proc. */
static void read_own_limits(struct habitat *h, const struct confined *proc)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3];
	struct rlimit limit;

	if (getrlimit(RLIMIT_MEMLOCK, &limit) || syscall(SYS_capget, &header, sets))
		return;
	h->memlock = limit.rlim_cur;
	h->memlock_hard = limit.rlim_max;
	h->ipc_lock = (sets[0].effective & 1U << CAP_IPC_LOCK) && has_real_capabilities(proc);
	habitat_learn(h, PART_LIMITS);
}

void inspect_self(struct habitat *h, const union ps_addr *peers, size_t nr_peers)
{
	CLEANUP(inspection_free)
	struct inspection in = {
		h,
		.files = { open_directory("/"), .own = true },
		.self = true,
		.cwd = (files_are_live() ? getcwd(NULL, 0) : NULL) ?: must(strdup("")),
	};
	CLEANUP(closep) int self = open_directory("/proc/self");
	struct confined proc = { self, .own = true, .attributes = true };

	h->pid = getpid();
	h->uid = geteuid();
	habitat_learn(h, PART_SETTINGS);
	for (char **entry = environ; *entry; entry++)
		inspect_variable(&in, *entry);
	inspect_conf(&in);
	inspect_devices(&in);
	inspect_libraries(&in);
	habitat_for_each(hca, h, hcas)
		inspect_keys(h, hca);
	if (!files_are_live()) {
		read_limits(h, &proc);
		return;
	}
	read_own_limits(h, &proc);
	inspect_interfaces(h);
	inspect_names(&in);
	if (h->names[NAME_MASTER].n)
		inspect_route(h, h->names[NAME_MASTER].addrs, NULL, 0);
	for (size_t i = 0; i < nr_peers; i++)
		inspect_route(h, &peers[i], NULL, 0);
}
