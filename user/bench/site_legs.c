// SPDX-License-Identifier: GPL-2.0-only
/* Where a leg goes on this node; and, when it fails, what this node can see of why. */
#include <sys/random.h>
#include "bench/site.h"
#include "lib/addr.h"
#include "rules/advice.h"
#include "rules/bench.h"
#include "sources/files.h"
#include "sources/inspect.h"
#include "sources/routing.h"

static bool is_up(const struct leg *leg)
{
	char state[32];

	if (leg->spec.op == OP_TCP)
		return !files_read(state, sizeof(state), "/sys/class/net/%s/carrier",
				   leg->end.netdev) &&
		       *state == '1';
	files_read(state, sizeof(state), "/sys/class/infiniband/%s/ports/%llu/state",
		   leg->end.device, leg->end.port);
	return strstr(state, "ACTIVE");
}

/* That of @address; or else the best; or else, as ports on one switch need no address, any. */
static const struct habitat_gid *choose_gid(const struct site *site, const struct habitat_hca *hca,
					    const struct address *address)
{
	const struct habitat_gid *best = best_gid(site->facts.model, site->habitat, hca),
				 *chosen = NULL;
	int highest = -1;

	habitat_for_each(gid, site->habitat, gids) {
		int score = 4 * (address && addr_equal(&gid->addr, &address->addr)) +
			    2 * (gid == best) + (gid->version == 2);

		if (&site->habitat->hcas[gid->hca] != hca || score <= highest)
			continue;
		chosen = gid;
		highest = score;
	}
	return chosen;
}

static void place_on_infiniband(const struct site *site, struct leg *leg,
				const struct habitat_hca *hca, __u64 index)
{
	const struct habitat_pkey *pkey = best_pkey(site->facts.model, site->habitat, hca);
	char text[64];

	leg->pkey_index = pkey ? pkey->index : 0;
	leg->end.gid_index = or_else(index, 0);
	leg->end.wanted_mtu = PS_UNKNOWN;
	files_read(text, sizeof(text), "/sys/class/infiniband/%s/ports/%u/gids/%llu", hca->device,
		   hca->port, leg->end.gid_index);
	if (addr_parse_prefix(text, &leg->own.gid, &(unsigned int){ 0 }) || !leg->own.gid.halves[1])
		leg_fail(leg, TROUBLE_GID, "there is no GID at index %llu", leg->end.gid_index);
}

static void place_rdma(const struct site *site, struct leg *leg, const struct address *address)
{
	const struct habitat_hca *hca = habitat_hca(site->habitat, leg->end.device, leg->end.port);
	__u64 index = or_else(site->settings->gid_index, leg->spec.gid_index);
	const struct habitat_gid *gid;

	if (!hca) {
		leg_fail(leg, TROUBLE_SET_UP, "the node has more RDMA ports than can be listed");
	} else if (hca->infiniband) {
		place_on_infiniband(site, leg, hca, index);
	} else {
		gid = index == PS_UNKNOWN ? choose_gid(site, hca, address) :
					    habitat_gid(site->habitat, hca, index);
		leg->end.gid_index = gid ? gid->index : index;
		if (gid)
			leg->own.gid = gid->addr;
		else
			leg_fail(leg, TROUBLE_GID, "the port has no such GID");
	}
	leg->end.gid = leg->own.gid;
}

void site_place(const struct site *site, struct leg *leg)
{
	const struct site_port *port = &site->ports.at[leg->spec.port];
	const struct address *address = port->addresses[leg->spec.ipv6];
	bool tcp = leg->spec.op == OP_TCP;

	leg->transport = tcp ? &tcp_transport : &rdma_transport;
	leg->inventory = &site->facts.inventory;
	leg->end = port->offer.end;
	copy_name(leg->end.host, site->node.host);
	if (getrandom(&leg->own.key, sizeof(leg->own.key), 0) < 0)
		leg_fail(leg, TROUBLE_SET_UP, "getrandom failed: %s", strerror(errno));
	if (address) {
		leg->own.ip = address->addr;
		copy_name(leg->bound, facts_netdev(&site->facts, address->ifindex));
	}

	if (port->row < 0) {
		leg_fail(leg, TROUBLE_MISSING, "the map names it, and the node does not have it");
		return;
	}
	copy_name(leg->pci, site->facts.model->s.ports[port->row].pci);
	if (tcp) {
		leg->end.device[0] = '\0';
		leg->end.port = PS_UNKNOWN;
	}
	if (!tcp && !leg->end.device[0])
		leg_fail(leg, TROUBLE_MISSING, "it has no RDMA device");
	else if (!is_up(leg))
		leg_fail(leg, TROUBLE_DOWN, "the port is not active");
	else if (!address && (tcp || leg->spec.rdma_cm || leg->spec.ipv6))
		leg_fail(leg, TROUBLE_SET_UP, "it has no %s address",
			 leg->spec.ipv6 ? "IPv6" : "IP");
	else if (tcp)
		leg->end.gid = address->addr;
	else
		place_rdma(site, leg, address);
}

struct trouble site_explain(const struct site *site, const struct leg *leg, enum trouble_kind kind)
{
	const struct site_port *port = &site->ports.at[leg->spec.port];
	CLEANUP(freep) struct habitat *h = must(malloc(sizeof(*h)));
	struct facts facts = site->facts;
	bool by_ip = leg->spec.op == OP_TCP || leg->spec.rdma_cm;
	struct mishap mishap = { &facts,
				 h,
				 &leg->end,
				 port->plane,
				 .own = by_ip ? leg->own.ip : leg->own.gid,
				 .peer = by_ip ? leg->peer.ip : leg->peer.gid,
				 .pkey_index = leg->pkey_index,
				 .unpinned = leg->unpinned,
				 .pinned_bytes = 2ULL * leg->spec.size * site->ports.n,
				 .rdma = leg->spec.op != OP_TCP,
				 .down = !is_up(leg) };
	struct trouble trouble = leg->trouble.kind == kind ? leg->trouble :
							     (struct trouble){ kind };

	if (kind != TROUBLE_SILENT && leg->trouble.kind != kind)
		return (struct trouble){ 0 };
	*h = *site->habitat;
	inspect_self(h, NULL, 0);
	vec_for_each(address, &facts.model->addresses) {
		if (kind != TROUBLE_SILENT || !addr_equal(&address->addr, &mishap.own) ||
		    addr_is_absent(&mishap.peer) || mishap.from)
			continue;
		mishap.from = address;
		inspect_route(h, &mishap.peer, &address->addr, address->ifindex);
		inspect_route(h, &mishap.peer, NULL, 0);
		routing_read(&facts.routing, facts.model, &facts.node);
	}
	mishap_explain(&mishap, &trouble);
	routing_free(&facts.routing);
	return trouble;
}
