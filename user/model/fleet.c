// SPDX-License-Identifier: GPL-2.0-only
/* Which nodes a fleet has, and which of them are alike. */
#include <stdarg.h>
#include <uthash.h>
#include "lib/text.h"
#include "model/fleet.h"

struct pooled {
	UT_hash_handle hh;
	char text[];
};

const char *fleet_string(struct fleet *fleet, const char *text)
{
	size_t length = strlen(text);
	struct pooled *entry;

	HASH_FIND(hh, fleet->pool, text, length, entry);
	if (!entry) {
		entry = must(malloc(sizeof(*entry) + length + 1));
		memcpy(entry->text, text, length + 1);
		HASH_ADD_KEYPTR(hh, fleet->pool, entry->text, length, entry);
	}
	return entry->text;
}

const char *fleet_format(struct fleet *fleet, const char *format, ...)
{
	char text[TEXT_MAX];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	return fleet_string(fleet, text);
}

const struct fleet_port *member_port(const struct member *member, unsigned int slot)
{
	vec_for_each(port, &member->ports)
		if (port->slot == slot)
			return port;
	return NULL;
}

typedef VEC(struct member *) member_list;

static bool same_node(const struct member *a, const struct member *b)
{
	return a->host && a->host == b->host &&
	       (a->machine == b->machine || !*a->machine || !*b->machine);
}

/* The latest of each node first. */
static int by_node(const void *a, const void *b)
{
	const struct member *x = *(struct member *const *)a, *y = *(struct member *const *)b;

	return strcmp(x->name, y->name)		      ?:
		       strcmp(x->machine, y->machine) ?:
		       COMPARE(y->taken, x->taken)    ?:
							COMPARE(x, y);
}

static void drop_repeats(struct fleet *fleet, member_list *list)
{
	size_t kept = 0;

	vec_sort(list, by_node);
	/* Before and after a repair, the two are what is to be compared. */
	fleet->one_node = list->n > 1;
	vec_for_each(member, list)
		fleet->one_node &= same_node(*member, list->at[list->n - 1]);
	if (fleet->one_node)
		return;

	vec_for_each(member, list) {
		struct member **last = kept ? &list->at[kept - 1] : NULL;

		if (!last || !same_node(*last, *member)) {
			list->at[kept++] = *member;
		} else if ((*member)->taken > (*last)->taken) {
			(*last)->superseded = true;
			*last = *member;
		} else {
			(*member)->superseded = true;
		}
	}
	list->n = kept;
}

static void name_apart(struct fleet *fleet, const member_list *list)
{
	size_t n;

	vec_for_each_run(same, n, list, same[0]->name == same[n]->name)
		for (size_t i = 0; n > 1 && i < n; i++)
			same[i]->name =
				fleet_format(fleet, "%s (%s)", same[i]->name, same[i]->file);
}

static int compare_layouts(const struct member *x, const struct member *y)
{
	int order = COMPARE(y->ports.n, x->ports.n)	   ?:
			    strcmp(x->product, y->product) ?:
							     COMPARE(y->gpus, x->gpus);

	for (size_t i = 0; !order && i < x->ports.n; i++)
		order = strcmp(x->ports.at[i].identity, y->ports.at[i].identity);
	return order;
}

static int by_layout(const void *a, const void *b)
{
	const struct member *x = *(struct member *const *)a, *y = *(struct member *const *)b;

	return compare_layouts(x, y) ?: COMPARE(x, y);
}

/* Members with the very same ports. */
struct layout {
	struct member **members;
	size_t n;
};

static int commonest_first(const void *a, const void *b)
{
	const struct layout *x = a, *y = b;

	return COMPARE(y->n, x->n) ?: COMPARE(x->members, y->members);
}

static size_t shared_ports(const struct member *a, const struct member *b)
{
	size_t shared = 0;

	vec_for_each(x, &a->ports)
		vec_for_each(y, &b->ports)
			shared += x->identity == y->identity;
	return shared;
}

/* The same cards in the same order: a cloud numbers each machine's buses anew, and so may a BIOS. */
static bool is_renumbered(const struct member *a, const struct member *b)
{
	bool same = a->ports.n == b->ports.n && shared_ports(a, b) < a->ports.n;

	for (size_t i = 0; same && i < a->ports.n; i++)
		same = a->ports.at[i].model && a->ports.at[i].model == b->ports.at[i].model;
	return same;
}

static bool is_alike(const struct member *a, const struct member *b)
{
	size_t shared = shared_ports(a, b);

	if (*a->product && *b->product && a->product != b->product)
		return false;
	if ((shared == a->ports.n && shared == b->ports.n) || is_renumbered(a, b))
		return true;
	/* Where each has all that its own map asks for, the difference is by design. */
	if (a->gpus != b->gpus || (a->map && b->map && a->map != b->map))
		return false;
	return 2 * shared > MIN(a->ports.n, b->ports.n);
}

static struct kind *kind_for(struct fleet *fleet, const struct member *member)
{
	vec_for_each(kind, &fleet->kinds)
		if (is_alike(&fleet->members.at[*kind->members.at], member))
			return kind;
	return vec_push(&fleet->kinds);
}

static __u16 slot_for(struct kind *kind, const struct fleet_port *port)
{
	vec_for_each(slot, &kind->slots)
		if (slot->identity == port->identity)
			return slot - kind->slots.at;
	if (kind->slots.n < NO_SLOT)
		vec_push(&kind->slots)->identity = port->identity;
	return kind->slots.n - 1;
}

static void join(struct fleet *fleet, struct kind *kind, struct member *member)
{
	bool by_place = kind->members.n &&
			is_renumbered(&fleet->members.at[*kind->members.at], member);

	member->kind = kind - fleet->kinds.at;
	*vec_push(&kind->members) = member - fleet->members.at;
	vec_for_each(port, &member->ports)
		port->slot = by_place ? port - member->ports.at : slot_for(kind, port);
}

static size_t count_rails(const struct member *member)
{
	size_t rails = 0;

	vec_for_each(port, &member->ports)
		rails += port->rail;
	return rails;
}

/* A node that lacks a rail numbers the rest amiss, so the one with the most gives the labels. */
static void label_slots(const struct fleet *fleet, struct kind *kind)
{
	const struct member *best = &fleet->members.at[*kind->members.at];

	vec_for_each(index, &kind->members)
		if (count_rails(&fleet->members.at[*index]) > count_rails(best))
			best = &fleet->members.at[*index];

	vec_for_each(index, &kind->members) {
		const struct member *member = &fleet->members.at[*index];

		vec_for_each(port, &member->ports) {
			struct slot *slot = &kind->slots.at[port->slot];

			slot->used |= port->used;
			if (slot->label && member != best)
				continue;
			slot->label = port->label;
			slot->plane = port->plane;
			slot->rail = port->rail;
		}
	}
}

static void find_kinds(struct fleet *fleet, member_list *list)
{
	VEC(struct layout) layouts = { 0 };
	size_t n;

	vec_sort(list, by_layout);
	vec_for_each_run(first, n, list, !compare_layouts(first[0], first[n]))
		*vec_push(&layouts) = (struct layout){ first, n };
	vec_sort(&layouts, commonest_first);

	vec_for_each(layout, &layouts) {
		struct kind *kind = kind_for(fleet, *layout->members);

		for (size_t i = 0; i < layout->n; i++)
			join(fleet, kind, layout->members[i]);
	}
	vec_for_each(kind, &fleet->kinds)
		label_slots(fleet, kind);
	vec_free(&layouts);
}

void fleet_settle(struct fleet *fleet)
{
	member_list list = { 0 };

	if (!fleet->members.at)
		return;
	vec_for_each(member, &fleet->members)
		*vec_push(&list) = member;
	drop_repeats(fleet, &list);
	name_apart(fleet, &list);
	find_kinds(fleet, &list);
	vec_free(&list);

	vec_keep(storm, &fleet->storms, !fleet->members.at[storm->member].superseded);
	vec_keep(trait, &fleet->traits, !fleet->members.at[trait->member].superseded);
	vec_for_each(trait, &fleet->traits) {
		const struct member *member = &fleet->members.at[trait->member];

		trait->kind = member->kind;
		if (trait->slot != NO_SLOT)
			trait->slot = member->ports.at[trait->slot].slot;
	}
}

void fleet_free(struct fleet *fleet)
{
	struct pooled *entry = fleet->pool, *next;

	HASH_CLEAR(hh, fleet->pool);
	for (; entry; entry = next) {
		next = entry->hh.next;
		free(entry);
	}
	vec_for_each(member, &fleet->members)
		vec_free(&member->ports);
	vec_for_each(kind, &fleet->kinds) {
		vec_free(&kind->slots);
		vec_free(&kind->members);
	}
	vec_free(&fleet->members);
	vec_free(&fleet->kinds);
	vec_free(&fleet->traits);
	vec_free(&fleet->storms);
}
