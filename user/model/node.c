// SPDX-License-Identifier: GPL-2.0-only
#include "lib/addr.h"
#include "model/node.h"

/* The kernel's MAX_NEST_DEV. It also ends a loop in a fixture tree. */
#define MAX_STACKING 8

static int by_ifindex(const void *a, const void *b)
{
	return COMPARE(((const struct link *)a)->ifindex, ((const struct link *)b)->ifindex);
}

void node_sort(struct node *node)
{
	vec_sort(&node->links, by_ifindex);
}

const struct link *node_link(const struct node *node, __u32 ifindex)
{
	struct link key = { .ifindex = ifindex };

	if (!node->links.n)
		return NULL;
	return bsearch(&key, node->links.at, node->links.n, sizeof(key), by_ifindex);
}

struct link *node_link_named(const struct node *node, const char *name)
{
	vec_for_each(link, &node->links)
		if (!strcmp(link->name, name))
			return link;
	return NULL;
}

void node_free(struct node *node)
{
	vec_free(&node->links);
	vec_free(&node->addresses);
	vec_free(&node->rdma_ports);
	vec_free(&node->contained);
}

static void descend(const struct node *node, const struct link *link, __u32 vlan, bool nics_only,
		    int depth, leaf_list *leaves)
{
	const struct link *parent = node_link(node, link->parent);
	size_t before = leaves->n;

	if (depth > MAX_STACKING)
		return;

	if (link->kind == LINK_BOND || link->kind == LINK_BRIDGE) {
		/* A bridge's veths would count each container's packet twice. */
		vec_for_each(member, &node->links)
			if (member->master == link->ifindex)
				descend(node, member, vlan, nics_only || link->kind == LINK_BRIDGE,
					depth + 1, leaves);
		if (link->kind == LINK_BOND || leaves->n > before)
			return;
	} else if (parent && (link->kind == LINK_VLAN || link->kind == LINK_MACVLAN)) {
		/* Of stacked tags, the outermost is the one that a port sees. */
		descend(node, parent, link->kind == LINK_VLAN ? link->vlan : vlan, nics_only,
			depth + 1, leaves);
		return;
	}
	if (!nics_only || link->bus.present)
		*vec_push(leaves) = (struct leaf){ link, vlan };
}

void node_leaves(const struct node *node, const struct link *link, leaf_list *leaves)
{
	if (link)
		descend(node, link, 0, false, 0, leaves);
}

bool node_has_nic(const struct node *node, __u32 ifindex)
{
	leaf_list leaves = { 0 };
	bool found = false;

	node_leaves(node, node_link(node, ifindex), &leaves);
	vec_for_each(leaf, &leaves)
		found |= leaf->link->bus.present;
	vec_free(&leaves);
	return found;
}

bool node_share_a_leaf(const struct node *node, __u32 a, __u32 b, bool same_vlan)
{
	leaf_list of_a = { 0 }, of_b = { 0 };
	bool shared = false;

	node_leaves(node, node_link(node, a), &of_a);
	node_leaves(node, node_link(node, b), &of_b);
	vec_for_each(x, &of_a)
		vec_for_each(y, &of_b)
			shared |= x->link == y->link && (!same_vlan || x->vlan == y->vlan);
	vec_free(&of_a);
	vec_free(&of_b);
	return shared;
}

const struct link *node_vrf(const struct node *node, __u32 ifindex)
{
	const struct link *link = node_link(node, ifindex);

	if (link && !link->vrf_table)
		link = node_link(node, link->master);
	return link && link->vrf_table ? link : NULL;
}

bool address_has(const struct address *address, const union ps_addr *peer)
{
	return addr_within(peer, &address->addr, address->length);
}

bool address_same_prefix(const struct address *a, const struct address *b)
{
	return a->length == b->length && address_has(a, &b->addr);
}

bool address_is_link_local(const struct address *address)
{
	return addr_is_link_local(&address->addr);
}
