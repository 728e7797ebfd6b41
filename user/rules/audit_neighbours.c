// SPDX-License-Identifier: GPL-2.0-only
/* The far end of each cable: whether it is the switch that the map names, and takes the port's frames. */
#include "rules/audit_hardware.h"

static bool is_cabled_in(const struct audited *port, const struct audited *other)
{
	return other->cabled && other->design.switches.at == port->design.switches.at;
}

/* With a name for each port, its own; otherwise all of them. */
static glob_list permitted_switches(const struct audited *port)
{
	glob_list all = port->design.switches;
	size_t place = 0, ports = 0;

	vec_for_each(other, port->all) {
		place += other < port && is_cabled_in(port, other);
		ports += is_cabled_in(port, other);
	}
	return all.n == ports ? (glob_list){ all.at + place, 1 } : all;
}

static void check_switch(const struct audited *port)
{
	const struct neighbour *n = &port->details->neighbour;
	const char *name = n->name[0] ? n->name : n->id;
	glob_list globs = permitted_switches(port);
	struct finding *f;

	if (!globs.n || globs_match(&globs, n->name) || globs_match(&globs, n->id)) {
		audit_pass(port->audit, "switch", port->name, "%s port %s", name, n->port);
		return;
	}
	f = port_fail(port, "switch", "wrong-switch", SEVERITY_FAULT);
	f->blame = BLAME_FABRIC;
	append(f->summary, "%s is cabled to %s, not %s", port->name, name,
	       globs.n == 1 ? globs.at->s : "a switch of its plane");
	append(f->evidence, "its neighbour is %s (%s), port %s", name, n->id, n->port);
	append(f->cause, "Its cable was swapped with another, or the switch has been renamed.");
	append(f->fix, "Move the cable, or correct the map's switches.");
}

/* Some switches count the Ethernet header and some do not, so only a plain shortfall is one. */
static void check_frames(const struct audited *port)
{
	const struct neighbour *n = &port->details->neighbour;
	__u64 mtu = port->details->net.mtu;
	struct finding *f;

	if (n->frame_bytes == PS_UNKNOWN || mtu == PS_UNKNOWN)
		return;
	if (n->frame_bytes >= mtu) {
		audit_pass(port->audit, "switch-mtu", port->name, "it takes %llu bytes",
			   n->frame_bytes);
		return;
	}
	f = port_fail(port, "switch-mtu", "mtu-mismatch",
		      port->fabric ? SEVERITY_FAULT : SEVERITY_WARNING);
	f->blame = BLAME_FABRIC;
	f->cause_observed = true;
	append(f->summary, "%s has MTU %llu, but its neighbour takes only %llu", port->name, mtu,
	       n->frame_bytes);
	append(f->evidence, "%s port %s advertises frames of up to %llu bytes",
	       n->name[0] ? n->name : n->id, n->port, n->frame_bytes);
	append(f->cause, "The two ends disagree: small packets pass, and large ones are lost.");
	append(f->fix, "Raise that port's MTU to at least %llu.", mtu);
}

void audit_neighbours(struct audit *audit)
{
	AUDITED_LIST(ports, audit);

	vec_for_each(port, &ports) {
		const struct neighbour *n = &port->details->neighbour;

		if (!port->cabled)
			continue;
		if (!n->source[0]) {
			const char *otherwise = port->port->up ? "it has no way to ask" :
								 "it is down";

			audit_skip(audit, "switch", port->name, "%s",
				   n->unread[0] ? n->unread : otherwise);
			continue;
		}
		check_switch(port);
		check_frames(port);
	}
}
