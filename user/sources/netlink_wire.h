/* SPDX-License-Identifier: GPL-2.0-only */
/* Netlink's messages and attributes, on the kernel's macros and under its names. */
#ifndef PLANESTAT_SOURCES_NETLINK_WIRE_H
#define PLANESTAT_SOURCES_NETLINK_WIRE_H

#include <stdint.h>
#include <sys/socket.h>
#include <linux/netlink.h>
#include "lib/base.h"

struct netlink {
	int fd;
};

static inline int netlink_fd(const struct netlink *socket)
{
	return socket->fd;
}

static inline int netlink_set_option(const struct netlink *socket, int option, const void *value,
				     socklen_t size)
{
	return setsockopt(socket->fd, SOL_NETLINK, option, value, size);
}

static inline void *nlmsg_data(const struct nlmsghdr *message)
{
	return NLMSG_DATA(message);
}

static inline size_t nlmsg_len(const struct nlmsghdr *message)
{
	return message->nlmsg_len - NLMSG_HDRLEN;
}

static inline __u16 nla_type(const struct nlattr *attr)
{
	return attr->nla_type & NLA_TYPE_MASK;
}

static inline void *nla_data(const struct nlattr *attr)
{
	return (char *)attr + NLA_HDRLEN;
}

static inline size_t nla_len(const struct nlattr *attr)
{
	return attr->nla_len - NLA_HDRLEN;
}

/* Whether @attr lies whole before @end. */
static inline bool nla_ok(const struct nlattr *attr, const char *end)
{
	long room = end - (const char *)attr;

	return room >= NLA_HDRLEN && attr->nla_len >= NLA_HDRLEN && attr->nla_len <= room;
}

#define nla_walk(attr, start, end)                              \
	for ((attr) = (const void *)(start); nla_ok(attr, end); \
	     (attr) = (const void *)((const char *)(attr) + NLA_ALIGN((attr)->nla_len)))

/* The attributes after a family header of @header bytes. */
#define nla_for_each(attr, message, header)                           \
	nla_walk(attr, (const char *)(message) + NLMSG_SPACE(header), \
		 (const char *)(message) + (message)->nlmsg_len)

#define nla_for_each_nested(attr, nest) \
	nla_walk(attr, nla_data(nest), (const char *)(nest) + (nest)->nla_len)

/* Adds an attribute. The caller's buffer has to have room. */
static inline struct nlattr *nla_put(struct nlmsghdr *message, __u16 type, size_t size,
				     const void *payload)
{
	struct nlattr *attr = (void *)((char *)message + message->nlmsg_len);

	memset(attr, 0, NLA_HDRLEN + NLA_ALIGN(size));
	attr->nla_type = type;
	attr->nla_len = NLA_HDRLEN + size;
	if (size)
		memcpy(nla_data(attr), payload, size);
	message->nlmsg_len += NLA_ALIGN(attr->nla_len);
	return attr;
}

static inline void nla_put_u8(struct nlmsghdr *message, __u16 type, __u8 value)
{
	nla_put(message, type, sizeof(value), &value);
}

static inline void nla_put_u32(struct nlmsghdr *message, __u16 type, __u32 value)
{
	nla_put(message, type, sizeof(value), &value);
}

static inline void nla_put_string(struct nlmsghdr *message, __u16 type, const char *text)
{
	nla_put(message, type, strlen(text) + 1, text);
}

static inline struct nlattr *nla_nest_start(struct nlmsghdr *message, __u16 type)
{
	return nla_put(message, NLA_F_NESTED | type, 0, NULL);
}

static inline void nla_nest_end(const struct nlmsghdr *message, struct nlattr *nest)
{
	nest->nla_len = (const char *)message + message->nlmsg_len - (char *)nest;
}

#endif
