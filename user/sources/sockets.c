// SPDX-License-Identifier: GPL-2.0-only
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/stat.h>
#include "lib/addr.h"
#include "model/services.h"
#include "sources/files.h"
#include "sources/netlink.h"
#include "sources/sockets.h"

struct search {
	struct scan *scan;
	socket_list *found;
	struct netlink *netfilter; /* NULL if nothing can be doing NAT */
	__u32 pid; /* through which a namespace is being read */
	bool home; /* it is the agent's own */
	__u8 listening[65536 / 8]; /* a bit for each of its ports */
};

/* A line of /proc/net/tcp or its kin. */
struct line {
	union ps_addr local, peer;
	unsigned long local_port, peer_port, state;
	__u64 inode;
};

static int by_inode(const void *a, const void *b)
{
	return COMPARE(((const struct open_socket *)a)->inode,
		       ((const struct open_socket *)b)->inode);
}

/* "0100007F:0050": each word of the address is in the host's byte order. */
static unsigned long parse_end(const char *text, union ps_addr *addr)
{
	size_t words = MIN(strcspn(text, ":") / 8, ARRAY_SIZE(addr->words));

	*addr = (union ps_addr){ .words[2] = htonl(0xffff) };
	for (size_t i = 0; i < words; i++) {
		char word[9];

		copy_name(word, text + 8 * i);
		addr->words[ARRAY_SIZE(addr->words) - words + i] = strtoul(word, NULL, 16);
	}
	return strchr(text, ':') ? strtoul(strchr(text, ':') + 1, NULL, 16) & 0xffff : 0;
}

static struct line parse_line(char *text)
{
	const char *field[10];
	struct line line;

	for (size_t i = 0; i < ARRAY_SIZE(field); i++)
		field[i] = strtok_r(text, " ", &text) ?: "";
	line.local_port = parse_end(field[1], &line.local);
	line.peer_port = parse_end(field[2], &line.peer);
	line.state = strtoul(field[3], NULL, 16);
	line.inode = strtoull(field[9], NULL, 10);
	return line;
}

static struct ps_tuple tuple_of(const struct line *line, __u8 protocol)
{
	struct ps_tuple t = { .protocol = protocol, .local_port = htons(line->local_port) };

	if (protocol == IPPROTO_UDP)
		return t;
	t.peer_port = htons(line->peer_port);
	t.family = ps_addr_is_ipv4(&line->peer) ? 4 : 6;
	if (t.family == 4) {
		t.v4.local = line->local.words[3];
		t.v4.peer = line->peer.words[3];
	} else {
		memcpy(t.v6.local, &line->local, sizeof(t.v6.local));
		memcpy(t.v6.peer, &line->peer, sizeof(t.v6.peer));
	}
	return t;
}

static void add_line(struct search *s, const struct line *line, __u8 protocol)
{
	const struct open_socket *held = bsearch(&(struct open_socket){ .inode = line->inode },
						 s->scan->sockets.at, s->scan->sockets.n,
						 sizeof(*held), by_inode);
	bool loopback = ps_addr_is_ipv4(&line->peer) && line->peer.bytes[12] == IN_LOOPBACKNET;

	if (protocol == IPPROTO_TCP && line->state == TCP_LISTEN) {
		setbit(s->listening, line->local_port);
		return;
	}
	/* Of the processes that share a socket, the first is most often the one that made it. */
	while (held && held > s->scan->sockets.at && held[-1].inode == held->inode)
		held--;
	/* A storage connection that no process has open is the kernel's. */
	if (!held &&
	    (protocol != IPPROTO_TCP || !line->inode || line->state != TCP_ESTABLISHED ||
	     (!service_is_storage(line->peer_port) && !service_is_storage(line->local_port))))
		return;
	if (!loopback)
		*vec_push(s->found) =
			(struct found_socket){ tuple_of(line, protocol), held ? held->pid : 0 };
}

static void read_table(struct search *s, const char *name, __u8 protocol)
{
	CLEANUP(fclosep) FILE *file = files_open("/proc/%u/net/%s", s->pid, name);
	char text[512];

	while (file && fgets(text, sizeof(text), file)) {
		struct line line = parse_line(text);

		if (line.local_port)
			add_line(s, &line, protocol);
	}
}

/*
 * NCCL closes a listener once it has accepted. But Linux gives connect() the even ephemeral ports,
 * and bind() the odd ones.
 */
static bool was_accepted(const struct search *s, const struct ps_tuple *t)
{
	__u16 local = ntohs(t->local_port), peer = ntohs(t->peer_port);

	return isset(s->listening, local) ||
	       (peer >= FIRST_EPHEMERAL_PORT &&
		(local < FIRST_EPHEMERAL_PORT || (local % 2 && !(peer % 2))));
}

static void read_namespace(struct search *s)
{
	size_t first = s->found->n;

	memset(s->listening, 0, sizeof(s->listening));
	read_table(s, "tcp", IPPROTO_TCP);
	read_table(s, "tcp6", IPPROTO_TCP);
	for (struct found_socket *found = s->found->at + first; first < s->found->n;
	     first++, found++) {
		found->accepted = was_accepted(s, &found->tuple);
		if (s->netfilter)
			conntrack_translate(s->netfilter, &found->tuple);
	}
	/* A port number alone means something only in our own namespace. */
	if (s->home) {
		read_table(s, "udp", IPPROTO_UDP);
		read_table(s, "udp6", IPPROTO_UDP);
	}
}

static int by_inode_then_pid(const void *a, const void *b)
{
	return by_inode(a, b) ?:
				COMPARE(((const struct open_socket *)a)->pid,
					((const struct open_socket *)b)->pid);
}

void sockets_find(struct scan *scan, socket_list *found)
{
	struct search s = { scan, found };
	VEC(__u32) namespaces = { 0 };
	struct stat home = { 0 };

	stat("/proc/self/ns/net", &home);
	if (files_exist("/sys/module/nf_nat"))
		s.netfilter = netlink_open(NETLINK_NETFILTER, 0);
	vec_sort(&scan->sockets, by_inode_then_pid);

	vec_for_each(socket, &scan->sockets) {
		bool done = false;

		vec_for_each(netns, &namespaces)
			done |= *netns == socket->netns;
		if (done)
			continue;
		*vec_push(&namespaces) = socket->netns;
		s.pid = socket->pid;
		s.home = socket->netns == home.st_ino;
		read_namespace(&s);
	}
	vec_free(&namespaces);
	netlink_close(&s.netfilter);
}
