// SPDX-License-Identifier: GPL-2.0-only
#include <endian.h>
#include "lib/addr.h"
#include "model/regions.h"

typedef unsigned __int128 number;

struct cut {
	number first, last;
	__u32 length;
	bool ipv4;
	bool closed; /* no peer can be in it */
};

typedef VEC(struct cut) cut_list;

static struct cut *add_cut(cut_list *cuts, const union ps_addr *addr, __u32 length, bool closed)
{
	number value = (number)be64toh(addr->halves[0]) << 64 | be64toh(addr->halves[1]);
	number hosts = length < 128 ? ~(number)0 >> length : 0;
	struct cut *cut = vec_push(cuts);

	*cut = (struct cut){ value & ~hosts, value | hosts, length, ps_addr_is_ipv4(addr), closed };
	return cut;
}

static union ps_addr addr_of(number value)
{
	return (union ps_addr){ .halves = { htobe64(value >> 64), htobe64(value) } };
}

static void add_fixed_cuts(cut_list *cuts)
{
	static const struct {
		const char *prefix;
		bool closed;
	} fixed[] = { { "0.0.0.0/0" },	       { "::/0" },
		      { "0.0.0.0/8", true },   { "127.0.0.0/8", true },
		      { "224.0.0.0/3", true }, { "::/3", true },
		      { "fe80::/10", true },   { "ff00::/8", true } };

	for (size_t i = 0; i < ARRAY_SIZE(fixed); i++) {
		unsigned int length;
		union ps_addr addr;

		addr_parse_prefix(fixed[i].prefix, &addr, &length);
		add_cut(cuts, &addr, length, fixed[i].closed);
	}
}

/* A prefix's ends are broadcast or anycast addresses, unless it has only two. */
static void add_address_cuts(cut_list *cuts, const struct address *address)
{
	struct cut prefix = *add_cut(cuts, &address->addr, address->length, false);
	union ps_addr first = addr_of(prefix.first), last = addr_of(prefix.last);

	add_cut(cuts, &address->addr, 128, true);
	if (address->length < 127) {
		add_cut(cuts, &first, 128, true);
		add_cut(cuts, &last, 128, true);
	}
}

/* Each prefix is followed by those within it. */
static int by_prefix(const void *a, const void *b)
{
	const struct cut *x = a, *y = b;

	return COMPARE(y->ipv4, x->ipv4)	     ?:
		       COMPARE(x->first, y->first)   ?:
		       COMPARE(x->length, y->length) ?:
						       COMPARE(y->closed, x->closed);
}

/* Finds the first address of @cut that is in none of those after it, up to @end. */
static bool find_peer(const struct cut *cut, const struct cut *end, union ps_addr *peer)
{
	number free = cut->first + (cut->length < 127);

	for (const struct cut *inner = cut + 1;
	     inner < end && inner->ipv4 == cut->ipv4 && inner->first <= free; inner++) {
		if (inner->length == cut->length || inner->last < free)
			continue;
		if (inner->last == cut->last)
			return false;
		free = inner->last + 1;
	}
	*peer = addr_of(free);
	return true;
}

void regions_find(region_list *regions, const struct routing *routing, const struct model *model,
		  const struct node *node)
{
	const struct cut *closed = NULL;
	cut_list cuts = { 0 };

	add_fixed_cuts(&cuts);
	for (unsigned int i = 0; i < model->s.tables.nr_subnets; i++)
		add_cut(&cuts, &model->s.tables.subnets[i].prefix,
			model->s.tables.subnets[i].length, false);
	vec_for_each(route, &routing->routes)
		add_cut(&cuts, &route->prefix, route->length, false);
	vec_for_each(rule, &routing->rules)
		add_cut(&cuts, &rule->to, rule->to_length, false);
	vec_for_each(address, &node->addresses)
		add_address_cuts(&cuts, address);
	vec_sort(&cuts, by_prefix);

	vec_for_each(cut, &cuts) {
		struct region region = { .length = cut->length };

		if ((closed && closed->ipv4 == cut->ipv4 && cut->last <= closed->last) ||
		    (cut > cuts.at && !by_prefix(cut - 1, cut)))
			continue;
		if (cut->closed)
			closed = cut;
		else if (find_peer(cut, cuts.at + cuts.n, &region.peer))
			*vec_push(regions) = region;
	}
	vec_free(&cuts);
}
