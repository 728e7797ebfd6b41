/* SPDX-License-Identifier: GPL-2.0-only */
/* Requests and replies over any netlink bus. */
#ifndef PLANESTAT_SOURCES_NETLINK_H
#define PLANESTAT_SOURCES_NETLINK_H

#include "lib/log.h"
#include "sources/netlink_wire.h"

/* Room for a request of a few small attributes. */
#define NETLINK_REQUEST(name) char name[256] __attribute__((aligned(NLMSG_ALIGNTO))) = ""

/* Called with each message of a reply. */
typedef void netlink_handler(const struct nlmsghdr *message, void *context);

/* Returns NULL, with errno set. @groups are the ones to listen to. */
struct netlink *netlink_open(int bus, unsigned int groups);
void netlink_close(struct netlink **socket);

/* Starts a request in @buffer, with a zeroed family header of @header bytes. */
struct nlmsghdr *netlink_request(void *buffer, __u16 type, __u16 flags, size_t header);

/*
 * Sends @request and passes its reply to @handler, which may be NULL. Returns 0
 * or a negative errno, with the kernel's own words in @error if it had any.
 * -EINTR means that a dump came whole, but changed while it was read.
 */
int netlink_talk(struct netlink *socket, struct nlmsghdr *request, netlink_handler *handler,
		 void *context, struct error *error);

/* Handles what a socket has been sent unasked. -ENOBUFS means some was lost. */
int netlink_drain(struct netlink *socket, netlink_handler *handler, void *context);

/* The first attribute of @type, or NULL. @nest may be NULL too. */
const struct nlattr *netlink_find(const struct nlmsghdr *message, size_t header, __u16 type);
const struct nlattr *netlink_find_nested(const struct nlattr *nest, __u16 type);

/* An unsigned attribute of any width; 0 if it is absent. */
__u64 netlink_number(const struct nlattr *attr);

/* "" if it is absent or not a string. */
const char *netlink_string(const struct nlattr *attr);

/* Copies a payload of at least @size bytes. Returns whether there was one. */
bool netlink_copy(void *to, size_t size, const struct nlattr *attr);

/* Returns a generic netlink family's id, or a negative errno. */
int netlink_family(struct netlink *socket, const char *name, unsigned int *version);

#endif
