// SPDX-License-Identifier: GPL-2.0-only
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
	descend(node, link, 0, false, 0, leaves);
}
