// SPDX-License-Identifier: GPL-2.0-only
#include <linux/genetlink.h>
#include "sources/netlink.h"

/* Above the largest message of a dump, and the module's counts for every port. */
#define RECEIVE_BUFFER (72 << 10)

#define MAX_ERRNO 4095

struct netlink *netlink_open(int bus, unsigned int groups)
{
	struct sockaddr_nl address = { .nl_family = AF_NETLINK, .nl_groups = groups };
	int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, bus), on = 1;
	struct netlink *opened;

	if (fd < 0)
		return NULL;
	opened = must(malloc(sizeof(*opened)));
	opened->fd = fd;
	netlink_set_option(opened, NETLINK_CAP_ACK, &on, sizeof(on));
	netlink_set_option(opened, NETLINK_EXT_ACK, &on, sizeof(on));
	if (bind(fd, (struct sockaddr *)&address, sizeof(address)))
		netlink_close(&opened);
	return opened;
}

void netlink_close(struct netlink **socket)
{
	if (*socket)
		close((*socket)->fd);
	free(*socket);
	*socket = NULL;
}

struct nlmsghdr *netlink_request(void *buffer, __u16 type, __u16 flags, size_t header)
{
	struct nlmsghdr *request = memset(buffer, 0, NLMSG_SPACE(header));

	request->nlmsg_len = NLMSG_SPACE(header);
	request->nlmsg_type = type;
	request->nlmsg_flags = NLM_F_REQUEST | flags;
	return request;
}

/* Anyone with CAP_NET_ADMIN can write to a socket; only the kernel is heard. */
static int receive(struct netlink *socket, void *buffer, int flags)
{
	struct sockaddr_nl from = { 0 };
	ssize_t length;

	do {
		socklen_t size = sizeof(from);

		length = recvfrom(netlink_fd(socket), buffer, RECEIVE_BUFFER, flags | MSG_TRUNC,
				  (struct sockaddr *)&from, &size);
	} while (length < 0 ? errno == EINTR : from.nl_pid != 0);

	if (length < 0)
		return -errno;
	return length > RECEIVE_BUFFER ? -EMSGSIZE : (int)length;
}

static bool is_whole(const struct nlmsghdr *message, int left)
{
	return left >= NLMSG_HDRLEN && message->nlmsg_len >= NLMSG_HDRLEN &&
	       message->nlmsg_len <= (__u32)left;
}

/* Both NLMSG_ERROR and NLMSG_DONE begin with an errno. */
static int outcome(const struct nlmsghdr *last, struct error *error)
{
	size_t header = last->nlmsg_type == NLMSG_ERROR ? sizeof(struct nlmsgerr) : sizeof(int);
	const char *words = "";
	int err = 0;

	if (nlmsg_len(last) >= sizeof(err))
		memcpy(&err, nlmsg_data(last), sizeof(err));
	if (err > 0 || err < -MAX_ERRNO)
		err = -EPROTO;
	if (last->nlmsg_flags & NLM_F_ACK_TLVS)
		words = netlink_string(netlink_find(last, header, NLMSGERR_ATTR_MSG));
	return err ? fail(error, err, "%s", *words ? words : strerror(-err)) : 0;
}

int netlink_talk(struct netlink *socket, struct nlmsghdr *request, netlink_handler *handler,
		 void *context, struct error *error)
{
	char buffer[RECEIVE_BUFFER] __attribute__((aligned(8)));
	static __u32 sequence;
	bool changed = false;

	request->nlmsg_seq = __atomic_add_fetch(&sequence, 1, __ATOMIC_RELAXED);
	if ((request->nlmsg_flags & NLM_F_DUMP) != NLM_F_DUMP)
		request->nlmsg_flags |= NLM_F_ACK;
	if (send(socket->fd, request, request->nlmsg_len, 0) < 0)
		return fail_errno(error, -errno, "cannot send to netlink");

	for (;;) {
		const struct nlmsghdr *message = (void *)buffer;
		int left = receive(socket, buffer, 0);

		if (left < 0)
			return fail_errno(error, left, "cannot read from netlink");
		for (; is_whole(message, left); message = NLMSG_NEXT(message, left)) {
			if (message->nlmsg_seq != request->nlmsg_seq)
				continue;
			changed |= message->nlmsg_flags & NLM_F_DUMP_INTR;
			if (message->nlmsg_type == NLMSG_ERROR || message->nlmsg_type == NLMSG_DONE)
				return outcome(message, error) ?: changed ? -EINTR : 0;
			if (handler)
				handler(message, context);
		}
	}
}

int netlink_drain(struct netlink *socket, netlink_handler *handler, void *context)
{
	char buffer[RECEIVE_BUFFER] __attribute__((aligned(8)));
	int err = 0;

	for (;;) {
		const struct nlmsghdr *message = (void *)buffer;
		int left = receive(socket, buffer, MSG_DONTWAIT);

		if (left == -ENOBUFS)
			err = left;
		else if (left < 0)
			return left == -EAGAIN ? err : left;
		for (; is_whole(message, left); message = NLMSG_NEXT(message, left))
			handler(message, context);
	}
}

const struct nlattr *netlink_find(const struct nlmsghdr *message, size_t header, __u16 type)
{
	const struct nlattr *attr;

	nla_for_each(attr, message, header)
		if (nla_type(attr) == type)
			return attr;
	return NULL;
}

const struct nlattr *netlink_find_nested(const struct nlattr *nest, __u16 type)
{
	const struct nlattr *attr;

	if (nest)
		nla_for_each_nested(attr, nest)
			if (nla_type(attr) == type)
				return attr;
	return NULL;
}

__u64 netlink_number(const struct nlattr *attr)
{
	/* A payload is aligned to only four bytes. */
	union {
		__u8 u8;
		__u16 u16;
		__u32 u32;
		__u64 u64;
	} value = { .u64 = 0 };
	size_t size = attr ? nla_len(attr) : 0;

	netlink_copy(&value, MIN(size, sizeof(value)), attr);
	switch (size) {
	case sizeof(__u8):
		return value.u8;
	case sizeof(__u16):
		return value.u16;
	case sizeof(__u32):
		return value.u32;
	case sizeof(__u64):
		return value.u64;
	default:
		return 0;
	}
}

const char *netlink_string(const struct nlattr *attr)
{
	const char *text = attr ? nla_data(attr) : "";

	return attr && memchr(text, '\0', nla_len(attr)) ? text : "";
}

bool netlink_copy(void *to, size_t size, const struct nlattr *attr)
{
	if (!attr || nla_len(attr) < size)
		return false;
	memcpy(to, nla_data(attr), size);
	return true;
}

struct family {
	unsigned int id, version;
};

static void read_family(const struct nlmsghdr *message, void *context)
{
	struct family *family = context;

	family->id = netlink_number(netlink_find(message, GENL_HDRLEN, CTRL_ATTR_FAMILY_ID));
	family->version = netlink_number(netlink_find(message, GENL_HDRLEN, CTRL_ATTR_VERSION));
}

int netlink_family(struct netlink *socket, const char *name, unsigned int *version)
{
	NETLINK_REQUEST(buffer);
	struct nlmsghdr *request = netlink_request(buffer, GENL_ID_CTRL, 0, GENL_HDRLEN);
	struct genlmsghdr *header = nlmsg_data(request);
	struct family family = { 0 };
	int err;

	header->cmd = CTRL_CMD_GETFAMILY;
	nla_put_string(request, CTRL_ATTR_FAMILY_NAME, name);
	err = netlink_talk(socket, request, read_family, &family, NULL);
	*version = family.version;
	return err ?: (int)family.id;
}
