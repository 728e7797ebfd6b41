// SPDX-License-Identifier: GPL-2.0-only
/* Follows a connection through NAT. Only those older than the socket hooks need this. */
#include <netinet/in.h>
#include <linux/netfilter/nfnetlink.h>
#include <linux/netfilter/nfnetlink_conntrack.h>
#include "lib/addr.h"
#include "sources/netlink.h"
#include "sources/sockets.h"

struct translation {
	struct ps_tuple inside, outside;
};

/* The tuple whose source is the local end, or with @inbound, whose destination is. */
static struct ps_tuple read_tuple(const struct nlattr *nest, __u8 family, bool inbound)
{
	const struct nlattr *ip = netlink_find_nested(nest, CTA_TUPLE_IP);
	const struct nlattr *ports = netlink_find_nested(nest, CTA_TUPLE_PROTO);
	struct ps_tuple t = { .family = family, .protocol = IPPROTO_TCP };
	__u16 source = family == 4 ? CTA_IP_V4_SRC : CTA_IP_V6_SRC;
	size_t size = family == 4 ? sizeof(t.v4.local) : sizeof(t.v6.local);

	/* Each destination's attribute follows its source's. */
	netlink_copy(family == 4 ? &t.v4.local : t.v6.local, size,
		     netlink_find_nested(ip, source + inbound));
	netlink_copy(family == 4 ? &t.v4.peer : t.v6.peer, size,
		     netlink_find_nested(ip, source + !inbound));
	t.local_port = netlink_number(netlink_find_nested(ports, CTA_PROTO_SRC_PORT + inbound));
	t.peer_port = netlink_number(netlink_find_nested(ports, CTA_PROTO_SRC_PORT + !inbound));
	return t;
}

/* One of an entry's two tuples is what the socket sends, and the other is what the port receives. */
static void read_entry(const struct nlmsghdr *message, void *context)
{
	const struct nlattr *first = netlink_find(message, sizeof(struct nfgenmsg), CTA_TUPLE_ORIG);
	const struct nlattr *reply =
		netlink_find(message, sizeof(struct nfgenmsg), CTA_TUPLE_REPLY);
	struct translation *t = context;
	struct ps_tuple sent = read_tuple(first, t->inside.family, false);
	union ps_addr source = tuple_addr(&sent, true), own = tuple_addr(&t->inside, true);
	bool is_client = sent.local_port == t->inside.local_port && addr_equal(&source, &own);

	t->outside = read_tuple(is_client ? reply : first, t->inside.family, true);
}

void conntrack_translate(struct netlink *netfilter, struct ps_tuple *tuple)
{
	NETLINK_REQUEST(buffer);
	struct nlmsghdr *request = netlink_request(
		buffer, NFNL_SUBSYS_CTNETLINK << 8 | IPCTNL_MSG_CT_GET, 0, sizeof(struct nfgenmsg));
	struct nfgenmsg *header = nlmsg_data(request);
	struct translation translation = { *tuple, *tuple };
	struct nlattr *whole, *part;

	header->nfgen_family = tuple->family == 4 ? AF_INET : AF_INET6;
	whole = nla_nest_start(request, CTA_TUPLE_ORIG);
	part = nla_nest_start(request, CTA_TUPLE_IP);
	if (tuple->family == 4) {
		nla_put_u32(request, CTA_IP_V4_SRC, tuple->v4.local);
		nla_put_u32(request, CTA_IP_V4_DST, tuple->v4.peer);
	} else {
		nla_put(request, CTA_IP_V6_SRC, sizeof(tuple->v6.local), tuple->v6.local);
		nla_put(request, CTA_IP_V6_DST, sizeof(tuple->v6.peer), tuple->v6.peer);
	}
	nla_nest_end(request, part);
	part = nla_nest_start(request, CTA_TUPLE_PROTO);
	nla_put(request, CTA_PROTO_NUM, sizeof(tuple->protocol), &tuple->protocol);
	nla_put(request, CTA_PROTO_SRC_PORT, sizeof(tuple->local_port), &tuple->local_port);
	nla_put(request, CTA_PROTO_DST_PORT, sizeof(tuple->peer_port), &tuple->peer_port);
	nla_nest_end(request, part);
	nla_nest_end(request, whole);

	netlink_talk(netfilter, request, read_entry, &translation, NULL);
	*tuple = translation.outside;
}
