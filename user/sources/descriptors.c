// SPDX-License-Identifier: GPL-2.0-only
#include <planestat/devices.h>
#include "sources/descriptors.h"
#include "sources/files.h"
#include "sources/process.h"

#define LINK_BYTES 256

/* Only the link's text is read, as asking about the file itself could hang on its filesystem. */
static void read_link(int directory, const char *name, char target[LINK_BYTES])
{
	ssize_t length = readlinkat(directory, name, target, LINK_BYTES - 1);

	target[MAX(length, 0)] = '\0';
}

static int node_of(const char *target)
{
	char name[PS_NODE_NAME];

	/* A process in a chroot has its /dev under another directory. */
	if (*target != '/' || !strstr(target, "/dev/") || strstr(target, "/dev/shm/"))
		return PS_NODE_OTHER;
	copy_name(name, strrchr(target, '/') + 1);
	return ps_device_node(name);
}

int descriptor_node(__u32 pid, int fd)
{
	char path[64] = "", target[LINK_BYTES];

	append(path, "/proc/%u/fd/%d", pid, fd);
	read_link(-1, path, target);
	return node_of(target);
}

/* The number in "socket:[N]" or "net:[N]", or 0. */
static __u64 inode_of(const char *target, const char *prefix)
{
	return strncmp(target, prefix, strlen(prefix)) ?
		       0 :
		       strtoull(target + strlen(prefix), NULL, 10);
}

static void scan_process(struct scan *scan, __u32 pid, bool sockets)
{
	CLEANUP(closedirp) DIR *dir = files_list("/proc/%u/fd", pid);
	size_t before = scan->devices.n + scan->sockets.n;
	const struct dirent *entry;
	char target[LINK_BYTES];
	__u32 netns;

	if (!dir)
		return;
	read_link(dirfd(dir), "../ns/net", target);
	netns = inode_of(target, "net:[");

	while ((entry = files_next(dir))) {
		int node;

		read_link(dirfd(dir), entry->d_name, target);
		node = node_of(target);
		if (node != PS_NODE_OTHER)
			*vec_push(&scan->devices) =
				(struct open_device){ pid, (int)strtol(entry->d_name, NULL, 10),
						      node };
		else if (sockets && inode_of(target, "socket:["))
			*vec_push(&scan->sockets) =
				(struct open_socket){ pid, netns, inode_of(target, "socket:[") };
	}
	if (scan->devices.n + scan->sockets.n > before) {
		*vec_push(&scan->owners) = process_identify(pid);
		scan->owners.at[scan->owners.n - 1].pid = pid;
	}
}

void descriptors_scan(struct scan *scan)
{
	CLEANUP(closedirp) DIR *all = scan->pids.n ? NULL : files_list("/proc");
	const struct dirent *entry;
	__u64 number;

	vec_for_each(pid, &scan->pids)
		scan_process(scan, *pid, false);
	while ((entry = files_next(all)))
		if (!text_parse_number(entry->d_name, &number))
			scan_process(scan, number, true);
}

void scan_free(struct scan *scan)
{
	vec_free(&scan->pids);
	vec_free(&scan->owners);
	vec_free(&scan->devices);
	vec_free(&scan->sockets);
}
