// SPDX-License-Identifier: GPL-2.0-only
#include "model/owner.h"

#define HEX "0123456789abcdef"
#define SHORT_ID 12 /* digits, as docker ps and crictl show */

static bool is_set(const __u8 *id, size_t size)
{
	return id[0] || memcmp(id, id + 1, size - 1);
}

#define has_container(owner) is_set((owner)->container, sizeof((owner)->container))
#define has_pod(owner) is_set((owner)->pod, sizeof((owner)->pod))

/* Takes an id that runs to the name's end or suffix. systemd writes a UUID's dashes as underscores. */
static void parse_id(const char *text, __u8 *id, size_t size)
{
	__u8 bytes[sizeof(NO_OWNER.container)] = { 0 };
	size_t digits = 0;

	for (; *text && *text != '.'; text++) {
		const char *digit = strchr(HEX, *text);

		if (digits && (*text == '-' || *text == '_'))
			continue;
		if (!digit || digits == 2 * size)
			return;
		bytes[digits / 2] = bytes[digits / 2] << 4 | (digit - HEX);
		digits++;
	}
	if (digits == 2 * size)
		memcpy(id, bytes, size);
}

/* "ID", "RUNTIME-ID.scope" or "SLICE:RUNTIME:ID" */
static const char *last_word(const char *name)
{
	const char *at = name + strlen(name);

	while (at > name && at[-1] != '-' && at[-1] != ':')
		at--;
	return at;
}

void owner_place(struct owner *owner, const char *cgroup)
{
	CLEANUP(freep) char *copy = must(strdup(cgroup));
	bool delegated = false, kubernetes = false;
	char *rest = copy;

	for (const char *name; (name = strsep(&rest, "/"));) {
		const char *pod = strncmp(name, "pod", 3) ? strstr(name, "-pod") : name;
		__u64 job;

		/* Users name the cgroups under their own systemd, and could pose as another's job. */
		delegated |= !strncmp(name, "user@", 5);
		kubernetes |= !!strstr(name, "kubepods");

		if (!owner->job && !delegated && !strncmp(name, "job_", 4) &&
		    !text_parse_number(name + 4, &job) && job == (__u32)job)
			owner->job = job;
		if (!has_pod(owner) && !delegated && kubernetes && pod)
			parse_id(strstr(pod, "pod") + 3, owner->pod, sizeof(owner->pod));
		if (!has_container(owner) && !strstr(name, "conmon"))
			parse_id(last_word(name), owner->container, sizeof(owner->container));
	}
}

struct word owner_container(const struct owner *owner)
{
	struct word word = { "" };

	for (size_t i = 0; has_container(owner) && i < 2 * sizeof(owner->container); i++)
		word.s[i] = HEX[owner->container[i / 2] >> (i % 2 ? 0 : 4) & 15];
	return word;
}

struct word owner_pod(const struct owner *owner)
{
	struct word word = { "" };

	for (size_t i = 0; has_pod(owner) && i < sizeof(owner->pod); i++)
		append(word.s, i >= 4 && i <= 10 && i % 2 == 0 ? "-%02x" : "%02x", owner->pod[i]);
	return word;
}

const char *owner_client(const struct owner *owner)
{
	/* By how the name of its module, or of its service, starts. */
	static const char *const clients[][2] = {
		{ "nvme", "NVMe-oF" },	{ "nfs", "NFS" },	  { "rpcrdma", "NFS" },
		{ "lustre", "Lustre" }, { "ko2iblnd", "Lustre" }, { "beegfs", "BeeGFS" },
		{ "gpfs", "GPFS" },	{ "ceph", "Ceph" },	  { "iscsi", "iSCSI" },
		{ "ib_iser", "iSCSI" }, { "ib_srp", "SRP" },	  { "cifs", "SMB" },
		{ "ksmbd", "SMB" },	{ "rtrs", "RTRS" },
	};

	for (size_t i = 0; owner->kernel && i < ARRAY_SIZE(clients); i++)
		if (!strncmp(owner->comm, clients[i][0], strlen(clients[i][0])))
			return clients[i][1];
	return NULL;
}

void owner_leave_groups(struct owner *owner)
{
	owner->job = 0;
	memset(owner->container, 0, sizeof(owner->container));
	memset(owner->pod, 0, sizeof(owner->pod));
}

int owners_by_pid(const void *a, const void *b)
{
	return COMPARE(((const struct owner *)a)->pid, ((const struct owner *)b)->pid);
}

bool owners_work_together(const struct owner *a, const struct owner *b)
{
	if (a->job || b->job)
		return a->job == b->job;
	if (has_pod(a) || has_pod(b))
		return !memcmp(a->pod, b->pod, sizeof(a->pod));
	if (has_container(a) || has_container(b))
		return !memcmp(a->container, b->container, sizeof(a->container));
	return a->pid && a->pid == b->pid;
}

struct word owner_group(const struct owner *owner)
{
	struct word word = { "" };

	if (owner->job)
		append(word.s, "job %u", owner->job);
	else if (has_pod(owner))
		append(word.s, "pod %s", owner_pod(owner).s);
	else if (has_container(owner))
		append(word.s, "container %.*s", SHORT_ID, owner_container(owner).s);
	return word;
}
