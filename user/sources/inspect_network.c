// SPDX-License-Identifier: GPL-2.0-only
/* A namespace's interfaces and routes, and what a job's names resolve to. */
#include <netdb.h>
#include <net/if.h>
#include <linux/if_link.h>
#include <linux/rtnetlink.h>
#include <sys/utsname.h>
#include "lib/addr.h"
#include "lib/errand.h"
#include "sources/inspect.h"
#include "sources/route.h"

#define ADDRESSES_EACH 6
#define MAX_NETDEVS 8192
#define HOSTS_BYTES (1 << 20)
#define RESOLVE_MS 3000

/* Any address that only a default route leads to. Nothing is sent there. */
#define FAR_AWAY "192.88.99.1"

struct netdev {
	__u32 ifindex, master, flags, addresses;
	char name[PS_NETDEV_NAME];
	bool bridge, veth, tap, vrf;
	bool peer_elsewhere; /* its other end is in another namespace */
	bool has_uplink; /* a member that may lead off the node */
};

struct listing {
	struct habitat *h;
	VEC(struct netdev) netdevs;
	__u32 way_out; /* the netdev of the default route */
	char own_vrf[PS_NETDEV_NAME];
};

static int by_ifindex(const void *a, const void *b)
{
	return COMPARE(((const struct netdev *)a)->ifindex, ((const struct netdev *)b)->ifindex);
}

static struct netdev *find_netdev(const struct listing *l, __u32 ifindex)
{
	return l->netdevs.n ? bsearch(&(struct netdev){ ifindex }, l->netdevs.at, l->netdevs.n,
				      sizeof(*l->netdevs.at), by_ifindex) :
			      NULL;
}

static void read_netdev(const struct nlmsghdr *message, void *context)
{
	const struct ifinfomsg *header = nlmsg_data(message);
	const char *kind = netlink_string(netlink_find_nested(
		netlink_find(message, sizeof(*header), IFLA_LINKINFO), IFLA_INFO_KIND));
	struct listing *l = context;
	struct netdev *netdev;

	if (l->netdevs.n == MAX_NETDEVS)
		return;
	netdev = vec_push(&l->netdevs);
	*netdev = (struct netdev){
		.ifindex = header->ifi_index,
		.master = netlink_number(netlink_find(message, sizeof(*header), IFLA_MASTER)),
		.flags = header->ifi_flags,
		.bridge = !strcmp(kind, "bridge"),
		.veth = !strcmp(kind, "veth") || !strcmp(kind, "netkit"),
		.tap = !strcmp(kind, "tun"),
		.vrf = !strcmp(kind, "vrf"),
		.peer_elsewhere = netlink_find(message, sizeof(*header), IFLA_LINK_NETNSID),
	};
	copy_name(netdev->name,
		  netlink_string(netlink_find(message, sizeof(*header), IFLA_IFNAME)));
}

/* Under "ip vrf exec", every new socket is bound to the VRF. */
static void read_own_vrf(struct listing *l)
{
	CLEANUP(closep) int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);

	getsockopt(fd, SOL_SOCKET, SO_BINDTODEVICE, l->own_vrf, &(socklen_t){ sizeof(l->own_vrf) });
}

static bool is_in_other_vrf(const struct listing *l, const struct netdev *netdev)
{
	const struct netdev *master = find_netdev(l, netdev->master);

	return master && master->vrf && strcmp(master->name, l->own_vrf) != 0;
}

/* IPv4 comes first, so on a node with hundreds of pods it is their link-local addresses that are cut. */
static void read_address(const struct nlmsghdr *message, void *context)
{
	const struct ifaddrmsg *header = nlmsg_data(message);
	const struct nlattr *attr = netlink_find(message, sizeof(*header), IFA_LOCAL) ?:
					    netlink_find(message, sizeof(*header), IFA_ADDRESS);
	const char *label = netlink_string(netlink_find(message, sizeof(*header), IFA_LABEL));
	struct listing *l = context;
	struct netdev *netdev = find_netdev(l, header->ifa_index);
	bool ipv4 = header->ifa_family == AF_INET;
	struct habitat_interface *added;
	union ps_addr addr;

	if (!netdev || (!ipv4 && header->ifa_family != AF_INET6) ||
	    !route_address(&addr, header->ifa_family, attr))
		return;
	if (++netdev->addresses > ADDRESSES_EACH || l->h->nr_interfaces == HABITAT_INTERFACES) {
		l->h->more_interfaces = true;
		return;
	}
	added = &l->h->interfaces[l->h->nr_interfaces++];
	*added = (struct habitat_interface){
		.addr = addr,
		.length = header->ifa_prefixlen + (ipv4 ? 96 : 0),
		.running = netdev->flags & IFF_RUNNING,
		.loopback = netdev->flags & IFF_LOOPBACK,
		.bridge = netdev->bridge,
		.inward =
			(netdev->veth || netdev->tap || (netdev->bridge && !netdev->has_uplink)) &&
			netdev->ifindex != l->way_out,
		.contained = netdev->veth && netdev->peer_elsewhere &&
			     netdev->ifindex == l->way_out,
		.in_other_vrf = is_in_other_vrf(l, netdev),
	};
	copy_name(added->name, *label ? label : netdev->name);
	text_printable(added->name);
}

/* A dump that changed while it was read is as good as any other of that moment. */
static bool dump(struct netlink *route, __u16 type, size_t header, netlink_handler *handler,
		 struct listing *l)
{
	NETLINK_REQUEST(buffer);
	struct nlmsghdr *request = netlink_request(buffer, type, NLM_F_DUMP, header);
	int err;

	/* Some drivers ask their firmware for statistics. */
	if (type == RTM_GETLINK)
		nla_put_u32(request, IFLA_EXT_MASK, RTEXT_FILTER_SKIP_STATS);
	err = netlink_talk(route, request, handler, l, NULL);
	return !err || err == -EINTR;
}

void inspect_interfaces(struct habitat *h)
{
	CLEANUP(netlink_close) struct netlink *route = netlink_open(NETLINK_ROUTE, 0);
	struct route_query query = {};
	struct listing l = { h };
	struct route_answer answer;

	if (route && dump(route, RTM_GETLINK, sizeof(struct ifinfomsg), read_netdev, &l)) {
		addr_parse_prefix(FAR_AWAY, &query.peer, &(unsigned int){ 0 });
		l.way_out = route_lookup(route, &query, &answer) ? 0 : answer.ifindex;
		read_own_vrf(&l);
		vec_sort(&l.netdevs, by_ifindex);
		vec_for_each(member, &l.netdevs)
			if (!member->veth && !member->tap && find_netdev(&l, member->master))
				find_netdev(&l, member->master)->has_uplink = true;
		if (dump(route, RTM_GETADDR, sizeof(struct ifaddrmsg), read_address, &l))
			habitat_learn(h, PART_INTERFACES);
	}
	vec_free(&l.netdevs);
}

void inspect_route(struct habitat *h, const union ps_addr *to, const union ps_addr *from,
		   __u32 ifindex)
{
	CLEANUP(netlink_close) struct netlink *route = netlink_open(NETLINK_ROUTE, 0);
	struct route_query query = { *to, from, ifindex, .match = true };
	struct habitat_route *added = &h->routes[h->nr_routes];
	struct route_answer answer;

	if (!route || h->nr_routes == HABITAT_ROUTES || habitat_route(h, to, from))
		return;
	h->nr_routes++;
	*added = (struct habitat_route){ .to = *to, .from = from ? *from : (union ps_addr){} };
	if (route_lookup(route, &query, &answer))
		return;
	added->length = answer.length;
	/* Of a route with several hops, only this tells which is taken. */
	query.match = false;
	if (route_lookup(route, &query, &answer))
		return;
	if_indextoname(answer.ifindex, added->netdev);
	added->gateway = answer.gateway;
	added->table = answer.table;
	added->local = answer.local;
}

static void add_address(struct resolved *r, const union ps_addr *addr)
{
	for (unsigned int i = 0; i < r->n; i++)
		if (addr_equal(&r->addrs[i], addr))
			return;
	if (r->n < NAME_ADDRESSES)
		r->addrs[r->n++] = *addr;
	r->known = true;
}

static bool add_literal(struct resolved *r, const char *text)
{
	union ps_addr addr;

	if (strchr(text, '/') || addr_parse_prefix(text, &addr, &(unsigned int){ 0 }))
		return false;
	add_address(r, &addr);
	return true;
}

static void ask_library(void *context)
{
	struct addrinfo hints = { .ai_socktype = SOCK_STREAM }, *first = NULL;
	struct resolved *r = context;
	int err = getaddrinfo(r->name, NULL, &hints, &first);

	r->known = err == EAI_NONAME || err == EAI_NODATA;
	for (const struct addrinfo *at = first; at; at = at->ai_next) {
		union ps_addr addr =
			at->ai_family == AF_INET ?
				addr_from(AF_INET, &((struct sockaddr_in *)at->ai_addr)->sin_addr) :
				addr_from(AF_INET6,
					  &((struct sockaddr_in6 *)at->ai_addr)->sin6_addr);

		add_address(r, &addr);
	}
	if (first)
		freeaddrinfo(first);
}

void resolve_name(struct resolved *r)
{
	CLEANUP(errand_drop) struct errand *errand = NULL;
	const struct resolved *answer;

	if (add_literal(r, r->name))
		return;
	errand = errand_start(ask_library, free, memcpy(must(malloc(sizeof(*r))), r, sizeof(*r)));
	answer = errand_wait(errand, RESOLVE_MS);
	if (answer)
		*r = *answer;
}

/* A name that the file lacks stays unknown: the agent sends no query on a job's behalf. */
static void search_hosts(const struct inspection *in)
{
	CLEANUP(contents_free) struct contents hosts;

	confined_read(&in->files, &hosts, HOSTS_BYTES, "/etc/hosts");
	for (char *rest = hosts.text, *line; (line = strsep(&rest, "\n"));) {
		const char *address, *name;

		line[strcspn(line, "#")] = '\0';
		address = strtok_r(line, " \t\r", &line);
		while (address && (name = strtok_r(NULL, " \t\r", &line)))
			for (int i = 0; i < NAMES; i++)
				if (!strcasecmp(name, in->h->names[i].name))
					add_literal(&in->h->names[i], address);
	}
}

void inspect_names(struct inspection *in)
{
	const char *id = habitat_get(in->h, SET_NCCL_COMM_ID) ?: "";
	struct resolved *names = in->h->names;
	struct utsname system;

	if (!uname(&system))
		copy_name(names[NAME_HOST].name, system.nodename);
	text_printable(names[NAME_HOST].name);
	copy_name(names[NAME_MASTER].name, habitat_get(in->h, SET_MASTER_ADDR) ?: "");
	/* HOST:PORT, or [ADDRESS%NETDEV]:PORT. */
	copy_name(names[NAME_COMM_ID].name, id + (*id == '['));
	names[NAME_COMM_ID].name[strcspn(names[NAME_COMM_ID].name, *id == '[' ? "%]" : ":")] = '\0';

	for (int i = 0; i < NAMES; i++) {
		if (names[i].name[0] && in->self)
			resolve_name(&names[i]);
		else
			add_literal(&names[i], names[i].name);
	}
	if (!in->self)
		search_hosts(in);
}
