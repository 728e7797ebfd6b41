/* SPDX-License-Identifier: GPL-2.0-only */
/* Netlink's messages and attributes, on the kernel's own macros. */
#ifndef PLANESTAT_SOURCES_NETLINK_WIRE_H
#define PLANESTAT_SOURCES_NETLINK_WIRE_H

#include <stdint.h>
#include <sys/socket.h>
#include <linux/netlink.h>
#include "lib/base.h"

struct mnl_socket {
	int fd;
};

static inline int mnl_socket_get_fd(const struct mnl_socket *socket)
{
	return socket->fd;
}

static inline int mnl_socket_setsockopt(const struct mnl_socket *socket, int option,
					const void *value, socklen_t size)
{
	return setsockopt(socket->fd, SOL_NETLINK, option, value, size);
}

static inline void *mnl_nlmsg_get_payload(const struct nlmsghdr *message)
{
	return NLMSG_DATA(message);
}

static inline size_t mnl_nlmsg_get_payload_len(const struct nlmsghdr *message)
{
	return message->nlmsg_len - NLMSG_HDRLEN;
}

static inline __u16 mnl_attr_get_type(const struct nlattr *attr)
{
	return attr->nla_type & NLA_TYPE_MASK;
}

static inline void *mnl_attr_get_payload(const struct nlattr *attr)
{
	return (char *)attr + NLA_HDRLEN;
}

static inline size_t mnl_attr_get_payload_len(const struct nlattr *attr)
{
	return attr->nla_len - NLA_HDRLEN;
}

/* Whether @attr lies whole before @end. */
static inline bool mnl_attr_fits(const struct nlattr *attr, const char *end)
{
	long room = end - (const char *)attr;

	return room >= NLA_HDRLEN && attr->nla_len >= NLA_HDRLEN && attr->nla_len <= room;
}

#define mnl_attr_walk(attr, start, end)                                \
	for ((attr) = (const void *)(start); mnl_attr_fits(attr, end); \
	     (attr) = (const void *)((const char *)(attr) + NLA_ALIGN((attr)->nla_len)))

/* The attributes after a family header of @header bytes. */
#define mnl_attr_for_each(attr, message, header)                           \
	mnl_attr_walk(attr, (const char *)(message) + NLMSG_SPACE(header), \
		      (const char *)(message) + (message)->nlmsg_len)

#define mnl_attr_for_each_nested(attr, nest) \
	mnl_attr_walk(attr, mnl_attr_get_payload(nest), (const char *)(nest) + (nest)->nla_len)

/* Adds an attribute. The caller's buffer has to have room. */
static inline struct nlattr *mnl_attr_put(struct nlmsghdr *message, __u16 type, size_t size,
					  const void *payload)
{
	struct nlattr *attr = (void *)((char *)message + message->nlmsg_len);

	memset(attr, 0, NLA_HDRLEN + NLA_ALIGN(size));
	attr->nla_type = type;
	attr->nla_len = NLA_HDRLEN + size;
	if (size)
		memcpy(mnl_attr_get_payload(attr), payload, size);
	message->nlmsg_len += NLA_ALIGN(attr->nla_len);
	return attr;
}

static inline void mnl_attr_put_u8(struct nlmsghdr *message, __u16 type, __u8 value)
{
	mnl_attr_put(message, type, sizeof(value), &value);
}

static inline void mnl_attr_put_u32(struct nlmsghdr *message, __u16 type, __u32 value)
{
	mnl_attr_put(message, type, sizeof(value), &value);
}

static inline void mnl_attr_put_strz(struct nlmsghdr *message, __u16 type, const char *text)
{
	mnl_attr_put(message, type, strlen(text) + 1, text);
}

static inline struct nlattr *mnl_attr_nest_start(struct nlmsghdr *message, __u16 type)
{
	return mnl_attr_put(message, NLA_F_NESTED | type, 0, NULL);
}

static inline void mnl_attr_nest_end(const struct nlmsghdr *message, struct nlattr *nest)
{
	nest->nla_len = (const char *)message + message->nlmsg_len - (char *)nest;
}

#endif
