/* SPDX-License-Identifier: GPL-2.0-only */
/* IP addresses and prefixes, in the one form that the tables use. */
#ifndef PLANESTAT_LIB_ADDR_H
#define PLANESTAT_LIB_ADDR_H

#include <netinet/in.h>
#include <planestat/judge.h>
#include <planestat/maps.h>
#include "lib/text.h"

/* The bits before an IPv4 address, as it is kept among IPv6's. */
#define IPV4_OFFSET 96

/* @bytes is a struct in_addr for AF_INET, and a struct in6_addr otherwise. */
union ps_addr addr_from(int family, const void *bytes);

union socket_address {
	struct sockaddr any;
	struct sockaddr_in in;
	struct sockaddr_in6 in6;
};

union socket_address socket_address(const union ps_addr *addr, __u16 port);

/* The local or the far end of a tuple. */
union ps_addr tuple_addr(const struct ps_tuple *tuple, bool local);

struct word addr_text(const union ps_addr *addr);

/* "192.0.2.1/24"; @length is out of 128. */
struct word addr_prefix_text(const union ps_addr *addr, unsigned int length);

/* Parses ADDRESS[/LENGTH], keeping any host bits. */
int addr_parse_prefix(const char *text, union ps_addr *addr, unsigned int *length);

struct ps_subnet addr_subnet(const union ps_addr *addr, unsigned int length);

/* "tcp", or an IP protocol's number. */
struct word protocol_text(__u8 protocol);

static inline bool addr_equal(const union ps_addr *a, const union ps_addr *b)
{
	return a->halves[0] == b->halves[0] && a->halves[1] == b->halves[1];
}

static inline bool addr_is_absent(const union ps_addr *addr)
{
	return !addr->halves[0] && !addr->halves[1];
}

/* In either family. */
bool addr_is_loopback(const union ps_addr *addr);
bool addr_is_link_local(const union ps_addr *addr);

/* The length, out of 128, of the prefix that holds every address of @addr's family. */
unsigned int addr_shortest(const union ps_addr *addr);

/* Whether @addr is of @prefix's family, and begins with its first @length bits. */
bool addr_within(const union ps_addr *addr, const union ps_addr *prefix, unsigned int length);

/* "192.0.2.0/24", from any address in it. */
struct word addr_subnet_text(const union ps_addr *addr, unsigned int length);

#endif
