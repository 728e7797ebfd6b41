// SPDX-License-Identifier: GPL-2.0-only
#include <bpf/bpf.h>
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <signal.h>
#include "sources/files.h"
#include "sources/process.h"

static void read_cgroups(struct owner *owner)
{
	CLEANUP(fclosep) FILE *file = files_open("/proc/%u/cgroup", owner->pid);
	char line[PATH_MAX + 128];

	while (file && fgets(line, sizeof(line), file)) {
		line[strcspn(line, "\n")] = '\0';
		owner_place(owner, strchrnul(line, '/'));
	}
}

struct owner process_identify(__u32 thread)
{
	CLEANUP(fclosep) FILE *status = files_open("/proc/%u/status", thread);
	struct owner owner = NO_OWNER;
	char line[256];

	while (status && owner.uid == NO_UID && fgets(line, sizeof(line), status)) {
		if (!strncmp(line, "Tgid:", 5))
			owner.pid = strtoul(line + 5, NULL, 10);
		else if (!strncmp(line, "Uid:", 4))
			owner.uid = strtoul(line + 4, NULL, 10);
	}
	if (!owner.pid)
		return NO_OWNER;
	files_read(owner.comm, sizeof(owner.comm), "/proc/%u/comm", owner.pid);
	read_cgroups(&owner);
	return owner;
}

/* The names run from each leaf up to its root, whose name is empty. */
static void place_by_names(struct owner *owner, const struct ps_cgroups *cgroups)
{
	char path[sizeof(cgroups->names) + 1] = "";
	const char *name = cgroups->names;

	for (; name < cgroups->names + MIN(cgroups->length, PS_CGROUP_BYTES);
	     name += strlen(name) + 1) {
		size_t length = strlen(name);

		if (!length) {
			owner_place(owner, path);
			path[0] = '\0';
			continue;
		}
		memmove(path + length + 1, path, strlen(path) + 1);
		path[0] = '/';
		memcpy(path + 1, name, length);
	}
}

struct owner process_recall(int cgroups, const struct ps_owner *noted)
{
	struct owner owner = { .pid = noted->pid,
			       .uid = noted->pid ? noted->uid : NO_UID,
			       .kernel = !noted->pid };
	struct ps_cgroups names;

	copy_name(owner.comm, noted->comm);
	if (noted->cgroups && !bpf_map_lookup_elem(cgroups, &noted->cgroups, &names) &&
	    names.length) {
		place_by_names(&owner, &names);
	} else if (noted->pid) {
		struct owner now = process_identify(noted->pid);

		/* Or else the pid is another's by now. */
		if (now.uid == owner.uid && !strcmp(now.comm, owner.comm))
			return now;
	}
	return owner;
}

struct process *process_enrol(struct roster *roster, int cgroups, const struct ps_owner *noted,
			      __u64 ms)
{
	struct process *process = roster_get(roster, noted->pid, noted->started, ms);
	struct ps_owner but_for_thread = *noted;

	/* An exec or a move to another cgroup makes it someone else. A census knows less than the hooks. */
	but_for_thread.thread = 0;
	if (memcmp(&process->noted, &but_for_thread, sizeof(*noted)) &&
	    (noted->thread || !process->owner.comm[0])) {
		process->noted = but_for_thread;
		process->owner = process_recall(cgroups, noted);
	}
	return process;
}

struct process *process_of_qp(struct roster *roster, const struct ps_qp *qp, __u64 ms)
{
	struct process *process = qp->pid ? roster_get(roster, qp->pid, 0, ms) : NULL;
	struct owner now;

	if (!process || (process->owner.uid == qp->uid && !strcmp(process->owner.comm, qp->comm)))
		return process;
	now = process_identify(qp->pid);
	if (now.pid == qp->pid)
		process->owner = now;
	process->owner.uid = qp->uid;
	copy_name(process->owner.comm, qp->comm);
	return process;
}

void process_see_all_cgroups(void)
{
	CLEANUP(closep) int namespace = open("/proc/1/ns/cgroup", O_RDONLY | O_CLOEXEC);

	setns(namespace, CLONE_NEWCGROUP);
}

bool process_is_alive(__u32 pid)
{
	return !kill((pid_t)pid, 0) || errno == EPERM;
}

bool process_may_read_kernel(void)
{
	char lockdown[64];

	files_read(lockdown, sizeof(lockdown), "/sys/kernel/security/lockdown");
	return !strstr(lockdown, "[confidentiality]");
}
