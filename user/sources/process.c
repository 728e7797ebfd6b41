// SPDX-License-Identifier: GPL-2.0-only
#include <bpf/bpf.h>
#include <limits.h>
#include "sources/files.h"
#include "sources/process.h"

/* The fields of /proc/PID/stat from the state to the start time. */
#define FIELDS_BEFORE_START 19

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

__u32 process_started(__u32 pid)
{
	CLEANUP(fclosep) FILE *file = files_open("/proc/%u/stat", pid);
	char text[1024] = "";
	const char *at;

	/* The name before the fields may hold anything, a newline too. */
	if (!file || !fread(text, 1, sizeof(text) - 1, file))
		return 0;
	at = strrchr(text, ')');
	for (int i = 0; at && i <= FIELDS_BEFORE_START; i++)
		at = strchr(at + 1, ' ');
	return at ? strtoull(at, NULL, 10) : 0;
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
	    names.length)
		place_by_names(&owner, &names);
	else if (noted->pid && (!noted->started || noted->started == process_started(noted->pid)))
		read_cgroups(&owner);
	return owner;
}

bool process_may_read_kernel(void)
{
	char lockdown[64];

	files_read(lockdown, sizeof(lockdown), "/sys/kernel/security/lockdown");
	return !strstr(lockdown, "[confidentiality]");
}
