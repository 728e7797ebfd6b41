// SPDX-License-Identifier: GPL-2.0-only
#include <arpa/inet.h>
#include "sources/files.h"
#include "sources/gids.h"

#define PORT "/sys/class/infiniband/%s/ports/%u"

/* A table has hundreds of slots, and the kernel fills the lowest free one. */
#define LONGEST_HOLE 32

void gids_read(const char *device, __u32 port, gid_list *gids)
{
	for (unsigned int index = 0, hole = 0; hole < LONGEST_HOLE; index++) {
		struct gid gid = { .index = index };
		char text[INET6_ADDRSTRLEN];

		if (files_read(text, sizeof(text), PORT "/gids/%u", device, port, index) == -ENOENT)
			return;
		/* An empty InfiniBand slot still has the subnet's prefix. */
		if (inet_pton(AF_INET6, text, &gid.addr) != 1 || !gid.addr.halves[1]) {
			hole++;
			continue;
		}
		hole = 0;
		files_read(gid.netdev, sizeof(gid.netdev), PORT "/gid_attrs/ndevs/%u", device, port,
			   index);
		if (gid.netdev[0])
			files_read(gid.type, sizeof(gid.type), PORT "/gid_attrs/types/%u", device,
				   port, index);
		*vec_push(gids) = gid;
	}
}

size_t pkeys_read(const char *device, __u32 port, __u16 *keys, size_t room)
{
	size_t used = 0;
	__u64 key;

	for (size_t i = 0; i < room && !files_read_number(&key, PORT "/pkeys/%zu", device, port, i);
	     i++) {
		keys[i] = key;
		/* The top bit is only the kind of membership. */
		if (key & 0x7fff)
			used = i + 1;
	}
	return used;
}
