// SPDX-License-Identifier: GPL-2.0-only
#include <arpa/inet.h>
#include "lib/addr.h"

union ps_addr addr_from(int family, const void *bytes)
{
	union ps_addr addr = { .words = { 0, 0, htonl(0xffff) } };

	if (family == AF_INET)
		memcpy(&addr.words[3], bytes, sizeof(struct in_addr));
	else
		memcpy(&addr, bytes, sizeof(addr));
	return addr;
}

union socket_address socket_address(const union ps_addr *addr, __u16 port)
{
	union socket_address made = { .in6 = { AF_INET6, htons(port) } };

	if (ps_addr_is_ipv4(addr))
		made.in = (struct sockaddr_in){ AF_INET, htons(port), { addr->words[3] } };
	else
		memcpy(&made.in6.sin6_addr, addr, sizeof(*addr));
	return made;
}

union ps_addr tuple_addr(const struct ps_tuple *t, bool local)
{
	if (t->family == 4)
		return addr_from(AF_INET, local ? &t->v4.local : &t->v4.peer);
	return addr_from(AF_INET6, local ? t->v6.local : t->v6.peer);
}

struct word addr_text(const union ps_addr *addr)
{
	struct word word;

	if (ps_addr_is_ipv4(addr))
		inet_ntop(AF_INET, &addr->words[3], word.s, sizeof(word.s));
	else
		inet_ntop(AF_INET6, addr, word.s, sizeof(word.s));
	return word;
}

struct word addr_prefix_text(const union ps_addr *addr, unsigned int length)
{
	struct word word = addr_text(addr);

	append(word.s, "/%u", ps_addr_is_ipv4(addr) ? length - IPV4_OFFSET : length);
	return word;
}

int addr_parse_prefix(const char *text, union ps_addr *addr, unsigned int *length)
{
	int family = strchr(text, ':') ? AF_INET6 : AF_INET;
	unsigned int offset = family == AF_INET ? IPV4_OFFSET : 0;
	const char *slash = strchrnul(text, '/');
	CLEANUP(freep) char *host = must(strndup(text, slash - text));
	__u64 bits = 128 - offset;
	struct in6_addr parsed;

	if (inet_pton(family, host, &parsed) != 1)
		return -EINVAL;
	if (*slash && (text_parse_number(slash + 1, &bits) || bits > 128 - offset))
		return -ERANGE;
	*addr = addr_from(family, &parsed);
	*length = bits + offset;
	return 0;
}

struct ps_subnet addr_subnet(const union ps_addr *addr, unsigned int length)
{
	struct ps_subnet subnet = { .length = length };

	for (unsigned int i = 0; i < sizeof(addr->bytes) && 8 * i < length; i++) {
		subnet.mask.bytes[i] = 0xff00 >> MIN(length - 8 * i, 8);
		subnet.prefix.bytes[i] = addr->bytes[i] & subnet.mask.bytes[i];
	}
	return subnet;
}

struct word protocol_text(__u8 protocol)
{
	static const char *const names[256] = {
		[IPPROTO_ICMP] = "icmp", [IPPROTO_IGMP] = "igmp",     [IPPROTO_TCP] = "tcp",
		[IPPROTO_UDP] = "udp",	 [IPPROTO_ICMPV6] = "icmpv6",
	};
	struct word word = { "" };

	if (names[protocol])
		copy_name(word.s, names[protocol]);
	else
		append(word.s, "%u", protocol);
	return word;
}

bool addr_is_loopback(const union ps_addr *addr)
{
	return ps_addr_is_ipv4(addr) ? addr->bytes[12] == 127 :
				       !memcmp(addr, &in6addr_loopback, sizeof(*addr));
}

bool addr_is_link_local(const union ps_addr *addr)
{
	return ps_addr_is_ipv4(addr) ? addr->bytes[12] == 169 && addr->bytes[13] == 254 :
				       addr->bytes[0] == 0xfe && (addr->bytes[1] & 0xc0) == 0x80;
}

unsigned int addr_shortest(const union ps_addr *addr)
{
	return ps_addr_is_ipv4(addr) ? IPV4_OFFSET : 0;
}

bool addr_within(const union ps_addr *addr, const union ps_addr *prefix, unsigned int length)
{
	struct ps_subnet subnet = addr_subnet(prefix, length);

	return ps_addr_is_ipv4(addr) == ps_addr_is_ipv4(prefix) && ps_subnet_has(&subnet, addr);
}

struct word addr_subnet_text(const union ps_addr *addr, unsigned int length)
{
	struct ps_subnet subnet = addr_subnet(addr, length);

	return addr_prefix_text(&subnet.prefix, length);
}
