// SPDX-License-Identifier: GPL-2.0-only
/* Each port's link: its state, what it negotiated, its errors, and what it is made of. */
#include "rules/audit_hardware.h"

static bool has_working_member(const struct audited *port)
{
	vec_for_each(other, port->all)
		if (port->netdev[0] && port->port->bond[0] && other->cabled && other->port->up &&
		    !strcmp(other->port->bond, port->port->bond))
			return true;
	return false;
}

static void explain_down(struct finding *f, const struct audited *port)
{
	const struct port_details *d = port->details;

	if (d->net.enabled == ANSWER_NO && !port->infiniband) {
		f->cause_observed = true;
		append(f->cause, "It is administratively down.");
		fix_command(f, "ip link set dev", port->netdev, "up");
	} else if (port->infiniband && !strcmp(d->rdma.physical_state, "Disabled")) {
		append(f->cause, "It has been disabled, or has no module plugged in.");
		append(f->fix,
		       "Check the module, then enable the port with ibportstate or mlxlink.");
	} else {
		append(f->cause, "Its cable is out or has failed, or the switch port is down.");
		append(f->fix,
		       "Check the cable, the optics and the switch port. If it is meant to be unused, list it under spare.");
	}
}

static void fail_state(const struct audited *port)
{
	const struct rdma_details *rdma = &port->details->rdma;
	bool unmanaged = port->infiniband && !strcmp(rdma->physical_state, "LinkUp");
	struct finding *f = port_fail(port, "state", unmanaged ? "no-subnet-manager" : "link-down",
				      has_working_member(port) ? SEVERITY_WARNING : SEVERITY_FAULT);

	if (rdma->state[0])
		append(f->evidence, "%s is in state %s, physical state %s", port->details->device,
		       rdma->state, rdma->physical_state[0] ? rdma->physical_state : "unknown");
	else
		append(f->evidence, "it has no carrier");
	if (has_working_member(port))
		append(f->evidence, "; %s goes on without it", port->port->bond);
	append(f->summary, "%s %s", port->name,
	       unmanaged ? "has a link, but no subnet manager has set it up" : "is down");
	if (!unmanaged) {
		explain_down(f, port);
		return;
	}
	f->blame = BLAME_FABRIC;
	append(f->cause, "No subnet manager is running on its fabric, or the manager refuses it.");
	append(f->fix, "Run sminfo, and read the subnet manager's log for its GUID.");
}

/* Returns whether it is up, and so has more to judge. */
static bool check_state(const struct audited *port)
{
	const struct port_details *d = port->details;
	const char *unread = d->rdma.unread[0] ? d->rdma.unread : d->net.unread;

	if (*unread)
		audit_skip(port->audit, "state", port->name, "%s", unread)->blind = true;
	else if (port->port->contained.ifindex && !d->device[0])
		audit_skip(port->audit, "state", port->name, "it is in a container");
	else if (d->device[0] ? !d->rdma.state[0] : !d->net.carrier && !port->port->up)
		port_unknown(port, "state");
	else if (!port->port->up || (!port->infiniband && d->net.carrier == ANSWER_NO))
		fail_state(port);
	else {
		audit_pass(port->audit, "state", port->name, "up");
		return true;
	}
	return false;
}

static struct word found_link(const struct audited *port)
{
	return word_of("%s", details_link(port->details));
}

static struct word wanted_link(const struct audited *port)
{
	return word_of("%s", port->design.link);
}

static void fix_link(struct finding *f, const struct audited *port, const char *wanted)
{
	append(f->fix, "Set the port's type to %s (LINK_TYPE in mlxconfig), and restart the card.",
	       wanted);
}

static struct word found_speed(const struct audited *port)
{
	return speed_text(details_mbps(port->details));
}

static struct word wanted_speed(const struct audited *port)
{
	return speed_text(port->design.speed_mbps ?: PS_UNKNOWN);
}

static struct word lanes_text(__u64 lanes)
{
	return lanes == PS_UNKNOWN ? (struct word){ "" } : word_of("%lluX", lanes);
}

static struct word found_width(const struct audited *port)
{
	return lanes_text(details_lanes(port->details));
}

static struct word wanted_width(const struct audited *port)
{
	return lanes_text(port->design.width ?: PS_UNKNOWN);
}

static void fix_cable(struct finding *f, const struct audited *port, const char *wanted)
{
	append(f->fix, "Reseat or replace the cable, and check that the switch port is set to %s.",
	       wanted);
}

static struct word found_fec(const struct audited *port)
{
	return word_of("%s", port->details->net.fec);
}

static struct word wanted_fec(const struct audited *port)
{
	return word_of("%s", port->design.fec);
}

static void fix_fec(struct finding *f, const struct audited *port, const char *wanted)
{
	fix_command(f, "Set it on the switch port too: ethtool --set-fec", port->netdev,
		    "encoding %s", wanted);
}

static struct word found_firmware(const struct audited *port)
{
	return word_of("%s", details_firmware(port->details));
}

static void fix_firmware(struct finding *f, const struct audited *port, const char *wanted)
{
	append(f->fix, "Install firmware %s on it, and restart the card.", wanted);
}

static const struct port_setting link_mode = {
	.name = "link",
	.code = "link-mode",
	.noun = "link type",
	.found = found_link,
	.wanted = wanted_link,
	.severity = SEVERITY_FAULT,
	.cause = "The card's firmware sets the port to the other protocol.",
	.fix = fix_link,
};

static const struct port_setting speed = {
	.name = "speed",
	.code = "link-speed",
	.noun = "speed",
	.found = found_speed,
	.wanted = wanted_speed,
	.severity = SEVERITY_FAULT,
	.more_is_better = true,
	.cause =
		"The link came up slowly: a cable or optic is poor or of the wrong kind, or the switch port is set lower.",
	.fix = fix_cable,
};

static const struct port_setting width = {
	.name = "width",
	.code = "link-width",
	.noun = "width",
	.found = found_width,
	.wanted = wanted_width,
	.severity = SEVERITY_FAULT,
	.more_is_better = true,
	.by_model = true,
	.cause = "Some lanes failed to train, or the switch port is split.",
	.fix = fix_cable,
};

static const struct port_setting fec = {
	.name = "fec",
	.code = "link-fec",
	.noun = "FEC",
	.found = found_fec,
	.wanted = wanted_fec,
	.severity = SEVERITY_WARNING,
	.by_model = true,
	.cause = "It was set by hand, or its cable or switch port asks for another mode.",
	.fix = fix_fec,
};

static const struct port_setting firmware = {
	.name = "firmware",
	.code = "firmware-mismatch",
	.noun = "firmware",
	.found = found_firmware,
	.severity = SEVERITY_WARNING,
	.by_model = true,
	.cause = "An update missed it, or the card was replaced.",
	.fix = fix_firmware,
};

/* For what the map gives as a list of permitted values. */
static void check_permitted(const struct audited *port, const char *name, const char *code,
			    const char *found, const glob_list *globs)
{
	struct finding *f;

	if (!globs->n || globs_match(globs, found)) {
		audit_pass(port->audit, name, port->name, "%s", found);
		return;
	}
	f = port_fail(port, name, code, SEVERITY_WARNING);
	f->cause_observed = true;
	append(f->summary, "%s has %s %s, which the map does not permit", port->name, name, found);
	append(f->evidence, "its %s is %s; the map permits", name, found);
	vec_for_each(glob, globs)
		append(f->evidence, "%s %s", glob == globs->at ? "" : ",", glob->s);
	append(f->cause, "It is not one that this site has qualified.");
	append(f->fix, "Replace the %s, or add it to the map.", name);
}

static void check_parts(const struct audited *port)
{
	const struct transceiver *optic = &port->details->net.transceiver;

	if (port->design.firmware.n && *details_firmware(port->details))
		check_permitted(port, "firmware", firmware.code, details_firmware(port->details),
				&port->design.firmware);
	else if (port->design.firmware.n)
		port_unknown(port, "firmware");
	else
		check_setting(port, &firmware);

	if (optic->kind[0])
		check_permitted(port, "transceiver", "transceiver-mismatch", optic->part,
				&port->design.transceivers);
	else if (port->fabric || port->design.transceivers.n)
		audit_skip(port->audit, "transceiver", port->name, "%s",
			   port->infiniband ?
				   "the kernel does not read an InfiniBand port's" :
				   "none was read; that takes root, and a pluggable module");
}

static void check_duplex(const struct audited *port)
{
	struct finding *f;

	if (port->details->net.full_duplex != ANSWER_NO)
		return;
	f = port_fail(port, "duplex", "link-duplex", SEVERITY_WARNING);
	append(f->summary, "%s is at half duplex", port->name);
	append(f->evidence, "its driver reports half duplex");
	append(f->cause, "One end is forced, and the other negotiates.");
	fix_command(f, "Let both ends negotiate: ethtool -s", port->netdev, "autoneg on");
}

/* A counter that is stuck at its highest value cannot be seen to rise. */
static bool is_saturated(const struct audited *port)
{
	return port->infiniband &&
	       port->details->rdma.errors >= ps_counter_limit(PS_SYMBOL_ERRORS, false);
}

static void check_errors(const struct audited *port)
{
	const struct port_details *d = port->details;
	__u64 errors = port->infiniband ? d->rdma.errors : d->net.errors;
	__u64 fresh = port->infiniband ? d->rdma.new_errors : d->net.new_errors;
	struct finding *f;

	if (errors == PS_UNKNOWN) {
		port_unknown(port, "errors");
	} else if (fresh == PS_UNKNOWN || (!fresh && is_saturated(port))) {
		audit_skip(port->audit, "errors", port->name,
			   "it has counted some, but whether they still rise cannot be seen");
	} else if (!fresh) {
		audit_pass(port->audit, "errors", port->name, errors ? "only old ones" : "none");
	} else {
		f = port_fail(port, "errors", "link-errors", SEVERITY_WARNING);
		append(f->summary, "%s is receiving damaged frames", port->name);
		append(f->evidence, "its count of %llu rose by %llu in a tenth of a second", errors,
		       fresh);
		append(f->cause, "A cable or an optic is dirty, bent or failing.");
		append(f->fix, "Clean and reseat both ends, then replace the cable if it goes on.");
	}
}

static void check_cable(const struct audited *port)
{
	/* Fewer lanes mean less speed, and one finding says enough. */
	bool whole = (details_lanes(port->details) == PS_UNKNOWN && !port->design.width) ||
		     check_setting(port, &width);

	if (whole || port->design.speed_mbps)
		check_setting(port, &speed);
	check_duplex(port);
	if (!port->infiniband || port->design.fec[0])
		check_setting(port, &fec);
	check_errors(port);
	check_parts(port);
}

/* Restarting the RDMA stack, as an operator or an upgrade does, unloads every netdev's driver too. */
static void check_shared_driver(const struct audited_list *ports, struct audit *audit)
{
	__u16 inband = audit->facts->model->s.tables.by_role[PS_ROLE_INBAND];
	const struct audited *management = NULL;
	struct finding *f;

	vec_for_each(port, ports) {
		bool shares = false;

		if (!(port->planes & inband) || !port->cabled)
			continue;
		vec_for_each(rail, ports)
			shares |= rail->compute && rail->details->device[0] && !rail->port->soft &&
				  rail->details->driver[0] &&
				  !strcmp(rail->details->driver, port->details->driver);
		/* One port on another driver keeps the node within reach. */
		if (!shares)
			return;
		management = management ?: port;
	}
	if (!management)
		return;
	f = port_fail(management, "driver", "shared-driver", SEVERITY_INFO);
	f->cause_observed = true;
	append(f->summary, "management and compute share a driver, %s",
	       management->details->driver);
	append(f->evidence, "every inband port uses the rails' driver");
	append(f->cause, "Reloading it for the rails takes management down too.");
	append(f->fix,
	       "Have the BMC's console at hand before a driver restart, or reboot instead.");
}

void audit_links(struct audit *audit)
{
	AUDITED_LIST(ports, audit);

	vec_for_each(port, &ports) {
		/* A port of the wrong type is usually down, and this is why. */
		if (port->cabled && (port->design.link[0] || port->compute) &&
		    !check_setting(port, &link_mode))
			continue;
		if (!check_state(port))
			continue;
		if (port->cabled) {
			check_cable(port);
			check_mtu(port);
		}
		if (port->infiniband)
			check_infiniband(port);
		else
			check_roce(port);
	}
	check_upper_mtus(&ports, audit);
	check_bonds(&ports, audit);
	check_shared_driver(&ports, audit);
}
