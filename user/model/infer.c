// SPDX-License-Identifier: GPL-2.0-only
/*
 * The default route marks the in-band plane. Of the other active RDMA ports, those beside the GPUs,
 * or else the fastest, are compute, and the rest storage. So is whatever a storage client uses.
 */
#include "lib/addr.h"
#include "model/infer.h"
#include "model/topology.h"

struct evidence {
	guess_list *guesses;
	const struct node *node;
	const struct inventory *inventory;
	const struct routing *routing;
};

/* A port that could be a rail. */
struct contender {
	const struct link *link;
	const struct rdma_port *rdma;
	const struct pci_device *function;
	const struct pci_device *gpu; /* that has no better port than this, or NULL */
	__u32 gbps;
};

typedef VEC(struct contender) contender_list;

#define guess(e, on, port, as, how_sure, ...)                       \
	do {                                                        \
		struct guess *guess_ = vec_push((e)->guesses);      \
                                                                    \
		*guess_ = (struct guess){ on, port, as, how_sure }; \
		append(guess_->reason, __VA_ARGS__);                \
	} while (0)

static const struct rdma_port *rdma_on(const struct node *node, __u32 ifindex)
{
	vec_for_each(port, &node->rdma_ports)
		if (port->ifindex == ifindex)
			return port;
	return NULL;
}

/* With no default route: the first NIC with an address, if need be an RDMA one. */
static const struct link *likely_inband(const struct node *node)
{
	const struct link *first = NULL;

	vec_for_each(address, &node->addresses) {
		const struct link *link = node_link(node, address->ifindex);

		if (!link ||
		    (!link->bus.present && link->kind != LINK_BOND && link->kind != LINK_VLAN))
			continue;
		if (!rdma_on(node, link->ifindex))
			return link;
		first = first ?: link;
	}
	return first;
}

static void guess_inband(const struct evidence *e)
{
	const struct link *first = likely_inband(e->node);

	vec_for_each(link, &e->node->links)
		if (link->default_route)
			guess(e, link, NULL, PS_ROLE_INBAND, CONFIDENT, "it has the default route");
	if (!e->guesses->n && first)
		guess(e, first, NULL, PS_ROLE_INBAND, LIKELY,
		      "there is no default route, and it has the first address");
}

/* Whether a guess already speaks for a netdev. One about an RDMA port takes in all its VLANs. */
static bool is_covered(const struct evidence *e, __u32 ifindex, bool by_any_vlan)
{
	vec_for_each(made, e->guesses)
		if (made->link && node_share_a_leaf(e->node, made->link->ifindex, ifindex,
						    !by_any_vlan && !made->rdma))
			return true;
	return false;
}

/* Virtual functions and partitions come and go, and follow their parent without being named. */
static bool has_parent(const struct node *node, const struct bus *bus)
{
	vec_for_each(link, &node->links)
		if (bus->physfn[0] && !strcmp(link->bus.pci, bus->physfn))
			return true;
	vec_for_each(port, &node->rdma_ports)
		if (bus->physfn[0] && !strcmp(port->bus.pci, bus->physfn))
			return true;
	return false;
}

static bool follows_a_guess(const struct evidence *e, const struct link *link)
{
	vec_for_each(made, e->guesses)
		if (made->rdma && link->bus.physfn[0] &&
		    !strcmp(link->bus.physfn, made->rdma->bus.pci))
			return true;
	return link->kind == LINK_PARTITION && is_covered(e, link->parent, true);
}

__u32 storage_netdev(const struct node *node, const struct routing *routing,
		     const struct used_server *server)
{
	const struct link *named = node_link_named(node, server->netdev);

	if (server->kind != SERVER_STORAGE)
		return 0;
	vec_for_each(lookup, &routing->lookups)
		if (!named && lookup->kind == LOOKUP_SERVER &&
		    addr_equal(&lookup->to, &server->addr))
			return lookup->ifindex;
	return named ? named->ifindex : 0;
}

/* The kind of a storage client that uses @link, or NULL. */
static const char *client_on(const struct evidence *e, const struct link *link, bool any_vlan)
{
	vec_for_each(server, &e->routing->servers)
		if (link &&
		    node_share_a_leaf(e->node, link->ifindex,
				      storage_netdev(e->node, e->routing, server), !any_vlan))
			return server->name;
	return NULL;
}

/* Gives each GPU the nearest and then fastest ports under its switches. Returns whether all have one. */
static bool pair_with_gpus(const struct evidence *e, contender_list *ports, __u32 fastest)
{
	bool all = true, any = false;

	vec_for_each(gpu, &e->inventory->pci) {
		enum pci_distance nearest = PCI_SAME_TREE;
		__u32 gbps = 0;

		if (gpu->kind != PCI_KIND_GPU)
			continue;
		/* The first pass finds the best, and the second marks all that equal it. */
		for (int pass = 0; pass < 2; pass++) {
			vec_for_each(port, ports) {
				enum pci_distance distance;

				if (!port->function || 2 * port->gbps < fastest)
					continue;
				distance = pci_distance(e->inventory, gpu, port->function);
				if (distance > nearest ||
				    (distance == nearest && port->gbps < gbps))
					continue;
				nearest = distance;
				gbps = port->gbps;
				port->gpu = port->gpu ?: pass ? gpu : NULL;
				any |= pass && gbps == fastest;
			}
		}
		all &= gbps > 0;
	}

	/* Where none of the fastest is beside a GPU, a slower one is there by chance. */
	vec_for_each(port, ports)
		port->gpu = any ? port->gpu : NULL;
	return all && any;
}

static void guess_contender(const struct evidence *e, const struct contender *port, bool all_paired,
			    __u32 fastest)
{
	const char *client = client_on(e, port->link, true);

	if (port->gpu)
		guess(e, port->link, port->rdma, PS_ROLE_COMPUTE, CONFIDENT,
		      "it is beside the GPU at %s", port->gpu->address);
	if (client)
		guess(e, port->link, port->rdma, PS_ROLE_STORAGE, port->gpu ? LIKELY : CONFIDENT,
		      "%s uses it", client);
	if (port->gpu || client)
		return;
	if (all_paired && port->rdma->may_be_internal)
		guess(e, port->link, port->rdma, PS_ROLE_NONE, UNDECIDED,
		      "it may manage an NVSwitch, which only root can tell");
	else if (all_paired)
		guess(e, port->link, port->rdma, PS_ROLE_STORAGE, LIKELY,
		      "it is an active RDMA port, and no GPU's rail");
	else if (port->gbps == fastest)
		guess(e, port->link, port->rdma, PS_ROLE_COMPUTE, LIKELY,
		      "it is one of the fastest RDMA ports");
	else
		guess(e, port->link, port->rdma, PS_ROLE_STORAGE, LIKELY,
		      "it is a slower RDMA port");
}

static void guess_fabric(const struct evidence *e)
{
	contender_list ports = { 0 };
	__u32 fastest = 0;
	bool all_paired;

	vec_for_each(port, &e->node->rdma_ports) {
		if (!port->active || port->internal || is_covered(e, port->ifindex, true) ||
		    has_parent(e->node, &port->bus))
			continue;
		*vec_push(&ports) = (struct contender){ node_link(e->node, port->ifindex), port,
							inventory_pci(e->inventory, port->bus.pci),
							.gbps = port->gbps };
		fastest = MAX(fastest, port->gbps);
	}
	all_paired = pair_with_gpus(e, &ports, fastest);
	vec_for_each(port, &ports)
		guess_contender(e, port, all_paired, fastest);
	vec_free(&ports);
}

static bool has_role(const struct evidence *e, enum ps_role role)
{
	vec_for_each(made, e->guesses)
		if (made->role == role)
			return true;
	return false;
}

/* The GPU under the same PCIe switches as a NIC, or NULL. */
static const struct pci_device *gpu_beside(const struct evidence *e, const struct bus *bus)
{
	const struct pci_device *nic = inventory_pci(e->inventory, bus->pci);
	const struct pci_device *gpu = nic ? pci_nearest_gpu(e->inventory, nic) : NULL;

	return gpu && pci_distance(e->inventory, gpu, nic) <= PCI_SAME_TREE ? gpu : NULL;
}

/* What is left that has an address. Where there are no RDMA rails, TCP may be the GPUs' transport. */
static void guess_addressed(const struct evidence *e)
{
	bool has_rails = has_role(e, PS_ROLE_COMPUTE);

	vec_for_each(address, &e->node->addresses) {
		const struct link *link = node_link(e->node, address->ifindex);
		const struct pci_device *gpu;
		const char *client;

		if (!link || !link->up || address_is_link_local(address) ||
		    !node_has_nic(e->node, link->ifindex) || is_covered(e, link->ifindex, false) ||
		    follows_a_guess(e, link))
			continue;
		client = client_on(e, link, false);
		gpu = has_rails ? NULL : gpu_beside(e, &link->bus);
		if (client)
			guess(e, link, NULL, PS_ROLE_STORAGE, CONFIDENT, "%s uses it", client);
		else if (gpu)
			guess(e, link, NULL, PS_ROLE_COMPUTE, LIKELY,
			      "it is beside the GPU at %s, and has no RDMA", gpu->address);
		else
			guess(e, link, NULL, PS_ROLE_EXTERNAL, UNDECIDED,
			      "it has %s, and nothing shows what for",
			      addr_prefix_text(&address->addr, address->length).s);
	}
}

/* With no storage port of its own, a node's management ports serve both planes. */
static void guess_shared_storage(const struct evidence *e)
{
	const struct link *inband = has_role(e, PS_ROLE_INBAND) ? e->guesses->at->link : NULL;
	const char *client = client_on(e, inband, false);

	if (client && !has_role(e, PS_ROLE_STORAGE))
		guess(e, inband, NULL, PS_ROLE_STORAGE, LIKELY, "%s uses it, beside management",
		      client);
}

static void guess_idle(const struct evidence *e, const struct link *link,
		       const struct rdma_port *rdma)
{
	const struct pci_device *gpu = gpu_beside(e, rdma ? &rdma->bus : &link->bus);
	bool up = rdma ? rdma->active : link->up;

	guess(e, link, rdma, PS_ROLE_NONE, UNDECIDED, "it %s%s%s",
	      up ? "is up, but has no address" : "has no link",
	      gpu && rdma ? ", though it is beside the GPU at " : "",
	      gpu && rdma ? gpu->address : "");
}

static bool carries_an_address(const struct node *node, const struct link *link)
{
	vec_for_each(address, &node->addresses)
		if (link->up && node_share_a_leaf(node, address->ifindex, link->ifindex, true))
			return true;
	return false;
}

static bool has_members(const struct node *node, const struct link *vrf)
{
	vec_for_each(link, &node->links)
		if (link->master == vrf->ifindex && node_has_nic(node, link->ifindex))
			return true;
	return false;
}

static void guess_spares(const struct evidence *e)
{
	vec_for_each(port, &e->node->rdma_ports)
		if (!port->active && !port->internal && !is_covered(e, port->ifindex, true) &&
		    !has_parent(e->node, &port->bus))
			guess_idle(e, node_link(e->node, port->ifindex), port);

	vec_for_each(link, &e->node->links) {
		const struct rdma_port *rdma = rdma_on(e->node, link->ifindex);

		if (link->bus.present && link->kind != LINK_PARTITION &&
		    !(rdma && rdma->internal) && !is_covered(e, link->ifindex, true) &&
		    !has_parent(e->node, &link->bus))
			guess_idle(e, link, NULL);
	}
	vec_for_each(link, &e->node->links) {
		bool named = false;

		vec_for_each(made, e->guesses)
			named |= link->kind == LINK_VLAN && made->link &&
				 node_share_a_leaf(e->node, made->link->ifindex, link->ifindex,
						   true);
		if (link->kind == LINK_VLAN && !named && node_has_nic(e->node, link->ifindex) &&
		    !carries_an_address(e->node, link))
			guess_idle(e, link, NULL);
		if (link->vrf_table && !has_members(e->node, link))
			guess(e, link, NULL, PS_ROLE_NONE, UNDECIDED, "it is a VRF with no port");
	}
}

void infer_roles(guess_list *guesses, const struct node *node, const struct inventory *inventory,
		 const struct routing *routing)
{
	const struct evidence e = { guesses, node, inventory, routing };

	guess_inband(&e);
	guess_fabric(&e);
	guess_addressed(&e);
	guess_shared_storage(&e);
	guess_spares(&e);
}

/* The agent infers again at each change, so it goes by the node alone, and leaves out the undecided. */
void map_infer(struct map *map, const struct node *node)
{
	static const enum ps_role roles[] = { PS_ROLE_INBAND, PS_ROLE_STORAGE, PS_ROLE_COMPUTE };
	static const struct inventory no_inventory;
	static const struct routing no_routing;
	guess_list guesses = { 0 };

	infer_roles(&guesses, node, &no_inventory, &no_routing);
	for (size_t i = 0; i < ARRAY_SIZE(roles); i++) {
		struct map_plane *plane = &map->planes[map->nr_planes];

		vec_for_each(made, &guesses) {
			struct map_port *port = made->role == roles[i] ? vec_push(&plane->ports) :
									 NULL;

			if (!port)
				continue;
			if (made->rdma)
				append(port->pattern, "%s:%u", made->rdma->device,
				       made->rdma->number);
			else
				copy_name(port->pattern, made->link->name);
			plane->role = made->role;
			plane->guessed |= made->confidence != CONFIDENT;
			copy_name(plane->name, ps_role_name(plane->role));
		}
		map->nr_planes += !!plane->ports.n;
	}
	vec_free(&guesses);
}
