// SPDX-License-Identifier: GPL-2.0-only
/*
 * The readers of route netlink. The linker's --wrap puts the input in the kernel's place: it is the
 * replies, one datagram after another, each behind its length. The seed is this machine's own.
 */
#include "fuzz.h"
#include "sources/links.h"
#include "sources/routing.h"

/* NOLINTBEGIN(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp): the linker's names */
typeof(send) __real_send, __wrap_send;
ssize_t __real_recvfrom(int fd, void *buffer, size_t room, int flags, void *from, socklen_t *size);
typeof(__real_recvfrom) __wrap_recvfrom;

static FILE *replay, *record;
static __u32 sequence;

ssize_t __wrap_send(int fd, const void *request, size_t size, int flags)
{
	if (!replay)
		return __real_send(fd, request, size, flags);
	sequence = ((const struct nlmsghdr *)request)->nlmsg_seq;
	return (ssize_t)size;
}

ssize_t __wrap_recvfrom(int fd, void *buffer, size_t room, int flags, void *from, socklen_t *size)
{
	ssize_t length;
	__u16 stored;

	if (!replay) {
		length = __real_recvfrom(fd, buffer, room, flags, from, size);
		stored = length;
		if (record && length > 0 && fwrite(&stored, sizeof(stored), 1, record))
			fwrite(buffer, 1, stored, record);
		return length;
	}
	errno = ENOBUFS;
	if (!fread(&stored, sizeof(stored), 1, replay))
		return -1;
	length = (ssize_t)fread(buffer, 1, stored, replay);
	for (ssize_t at = 0; at + NLMSG_HDRLEN <= length;) {
		struct nlmsghdr *message = (void *)((char *)buffer + at);

		message->nlmsg_seq = sequence;
		at += NLMSG_ALIGN(MAX(MIN(message->nlmsg_len, UINT16_MAX), NLMSG_HDRLEN));
	}
	return length;
}
/* NOLINTEND(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp) */

static bool read_all(void)
{
	CLEANUP(netlink_close) struct netlink *route = netlink_open(NETLINK_ROUTE, 0);
	CLEANUP(model_freep) struct model *model = model_new();
	CLEANUP(routing_free) struct routing routing = { 0 };
	CLEANUP(node_free) struct node node = { 0 };
	CLEANUP(map_free) struct map map;

	map_init(&map);
	if (links_read(route, &node, NULL))
		return false;
	map_infer(&map, &node);
	model_compile(model, &map, &node);
	routing_read(&routing, model, &node);
	return true;
}

static bool run(const __u8 *bytes, size_t size)
{
	bool accepted;

	replay = size ? fmemopen((void *)bytes, size, "r") : NULL;
	accepted = replay && read_all();
	fclosep(&replay);
	replay = NULL;
	return accepted;
}

static void seeds(seed_taker *take, void *context)
{
	CLEANUP(freep) char *bytes = NULL;
	size_t size;

	record = open_memstream(&bytes, &size);
	HOLDS(read_all());
	fclose(record);
	record = NULL;
	take(bytes, size, context);
}

const struct target netlink_target = { "netlink", run, seeds, 1000 };
