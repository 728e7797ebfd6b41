// SPDX-License-Identifier: GPL-2.0-only
/* MTUs: of each port, of RDMA on it, and of the bonds and VLANs above. */
#include "rules/audit_hardware.h"

#define LARGEST_RDMA_MTU 4096
#define ROCE_MTU_FOR_LARGEST 4200 /* the usual round figure */
#define IPOIB_CONNECTED_MTU 65520

/* The largest that any of @planes states, or 0. */
static __u64 stated_mtu(const struct model *model, __u16 planes)
{
	__u64 mtu = 0;

	for (unsigned int plane = 1; plane < model->s.tables.nr_planes; plane++)
		if ((planes & PS_PLANE_BIT(plane)) && model->s.intents[plane].mtu != PS_UNKNOWN)
			mtu = MAX(mtu, model->s.intents[plane].mtu);
	return mtu;
}

/* A map may give RDMA's own MTU, which is a power of two, in place of the netdev's. */
static bool is_rdma_mtu(__u64 mtu)
{
	return mtu <= LARGEST_RDMA_MTU && powerof2(mtu);
}

static bool is_ipoib_mtu(__u64 mtu)
{
	return (mtu < LARGEST_RDMA_MTU && !is_rdma_mtu(mtu)) || mtu == IPOIB_CONNECTED_MTU;
}

static struct word mtu_text(__u64 mtu)
{
	return mtu && mtu != PS_UNKNOWN ? word_of("%llu", mtu) : (struct word){ "" };
}

static struct word found_link_mtu(const struct audited *port)
{
	return mtu_text(port->details->rdma.mtu);
}

static struct word wanted_link_mtu(const struct audited *port)
{
	__u64 stated = stated_mtu(port->audit->facts->model, port->planes), mtu = LARGEST_RDMA_MTU;

	/* IPoIB is often kept at 2044 on a 4096-byte fabric, so its MTU says nothing of the link's. */
	if (!stated || is_ipoib_mtu(stated))
		return mtu_text(0);
	while (mtu > stated)
		mtu /= 2;
	return mtu_text(mtu);
}

static void fix_link_mtu(struct finding *f, const struct audited *port, const char *wanted)
{
	f->blame = BLAME_FABRIC;
	append(f->fix, "Set the switch port's MTU to %s.", wanted);
}

static struct word found_netdev_mtu(const struct audited *port)
{
	return mtu_text(port->details->net.mtu);
}

static void fix_netdev_mtu(struct finding *f, const struct audited *port, const char *wanted)
{
	if (port->roce)
		append(f->evidence, "; its RDMA MTU is %llu", roce_mtu(port->details->net.mtu));
	fix_command(f, "ip link set dev", port->port->bond[0] ? port->port->bond : port->netdev,
		    "mtu %s", wanted);
}

#define MTU_CAUSE \
	"Its configuration leaves the MTU out, or has another. Small packets pass, and large ones are lost."

static const struct port_setting link_mtu = {
	.name = "rdma-mtu",
	.code = "mtu-mismatch",
	.noun = "RDMA MTU",
	.found = found_link_mtu,
	.wanted = wanted_link_mtu,
	.severity = SEVERITY_FAULT,
	.more_is_better = true,
	.cause = "The subnet manager takes the smaller of the two ends' MTUs.",
	.fix = fix_link_mtu,
};

static const struct port_setting netdev_mtu = {
	.name = "mtu",
	.code = "mtu-mismatch",
	.noun = "MTU",
	.found = found_netdev_mtu,
	.severity = SEVERITY_FAULT,
	.more_is_better = true,
	.cause = MTU_CAUSE,
	.fix = fix_netdev_mtu,
};

/* Where every like port is as low, they agree with each other, and only software can object. */
static bool is_odd_one(const struct audited *port)
{
	bool alone = true;

	vec_for_each(other, port->all) {
		if (other == port || !are_alike(port, other))
			continue;
		if (other->details->net.mtu != port->details->net.mtu)
			return true;
		alone = false;
	}
	return alone;
}

static void describe_mismatch(struct finding *f, const char *netdev, __u64 mtu, __u64 wanted,
			      bool roce)
{
	__u64 to_set = roce && is_rdma_mtu(wanted) ?
			       wanted + ROCE_MTU_FOR_LARGEST - LARGEST_RDMA_MTU :
			       wanted;

	f->cause_observed = true;
	append(f->summary, "%s has MTU %llu", netdev, mtu);
	append(f->evidence, "its MTU is %llu, and the map says %llu", mtu, wanted);
	if (roce) {
		append(f->summary, " (RDMA %llu)", roce_mtu(mtu));
		append(f->evidence, "; that gives an RDMA MTU of %llu, and the plane expects %llu",
		       roce_mtu(mtu), roce_mtu(to_set));
	}
	append(f->summary, "; the plane expects %llu", wanted);
	append(f->cause, "%s", MTU_CAUSE);
	fix_command(f, "Set it along the whole path: ip link set dev", netdev, "mtu %llu", to_set);
}

static bool mtu_fits(__u64 mtu, __u64 wanted, bool roce)
{
	return roce && is_rdma_mtu(wanted) ? roce_mtu(mtu) == wanted : mtu == wanted;
}

static void check_against_map(const struct audited *port, __u64 wanted)
{
	const struct ps_tables *t = &port->audit->facts->model->s.tables;
	/* A port under several planes or VLANs only has to be large enough for each. */
	bool shared = port->planes != t->ports[port->row].planes || !powerof2(port->planes);
	__u64 mtu = port->details->net.mtu;
	bool low = (port->roce && is_rdma_mtu(wanted) ? roce_mtu(mtu) : mtu) < wanted;

	if (mtu == PS_UNKNOWN)
		port_unknown(port, "mtu");
	else if (mtu_fits(mtu, wanted, port->roce) || (shared && !low))
		audit_pass(port->audit, "mtu", port->name, "%llu", mtu);
	else
		describe_mismatch(port_fail(port, "mtu", "mtu-mismatch",
					    low && port->fabric && is_odd_one(port) ?
						    SEVERITY_FAULT :
						    SEVERITY_WARNING),
				  port->port->bond[0] ? port->port->bond : port->netdev, mtu,
				  wanted, port->roce);
}

/* A bond sets its members' MTU, so the first speaks for all. */
static bool follows_member(const struct audited *port)
{
	for (const struct audited *other = port->all->at; other < port; other++)
		if (port->port->bond[0] && other->cabled && other->port->up &&
		    !strcmp(other->port->bond, port->port->bond) &&
		    other->details->net.mtu == port->details->net.mtu)
			return true;
	return false;
}

void check_mtu(const struct audited *port)
{
	__u64 wanted = stated_mtu(port->audit->facts->model, port->planes);

	if (port->infiniband && port->details->rdma.mtu == PS_UNKNOWN)
		audit_skip(port->audit, "rdma-mtu", port->name,
			   "it takes a management query, as root");
	else if (port->infiniband)
		check_setting(port, &link_mtu);

	if (follows_member(port))
		return;
	if (strcmp(details_link(port->details), "infiniband")) {
		if (wanted)
			check_against_map(port, wanted);
		else
			check_setting(port, &netdev_mtu);
	} else if (port->netdev[0] && wanted && is_ipoib_mtu(wanted)) {
		check_against_map(port, wanted);
	}
}

/* Nothing is wrong yet, so it is said once. */
static void note_small_rdma_mtu(const struct audited_list *ports)
{
	const struct audited *first = NULL;
	struct finding *f;

	vec_for_each(port, ports) {
		if (!port->compute || !port->roce || port->port->soft || !port->details->device[0])
			continue;
		if (port->details->rdma.mtu >= LARGEST_RDMA_MTU ||
		    stated_mtu(port->audit->facts->model, port->planes))
			return;
		first = first ?: port;
	}
	if (!first)
		return;
	f = port_fail(first, "rdma-mtu", "mtu-small", SEVERITY_INFO);
	append(f->summary, "the rails' RDMA MTU is %llu", first->details->rdma.mtu);
	append(f->evidence, "no rail has an MTU that allows %d", LARGEST_RDMA_MTU);
	append(f->cause, "Software that assumes a path MTU of %d hangs on such a port.",
	       LARGEST_RDMA_MTU);
	append(f->fix,
	       "Set an MTU of at least %d along the path, or state the plane's mtu in the map.",
	       ROCE_MTU_FOR_LARGEST);
}

static void check_upper(const struct audited_list *ports, struct audit *audit,
			const struct upper_details *upper, __u16 planes)
{
	__u64 wanted = stated_mtu(audit->facts->model, planes);
	const struct audited *under = NULL;
	struct finding *f;

	vec_for_each(port, ports)
		if (port->planes & planes)
			under = port;
	if (!wanted || !under || upper->mtu == PS_UNKNOWN ||
	    (!strcmp(details_link(under->details), "infiniband") && !is_ipoib_mtu(wanted)))
		return;
	if (mtu_fits(upper->mtu, wanted, under->roce)) {
		audit_pass(audit, "mtu", upper->netdev, "%llu", upper->mtu);
		return;
	}
	f = audit_fail(audit, "mtu", upper->netdev, "mtu-mismatch",
		       upper->mtu < wanted && under->fabric ? SEVERITY_FAULT : SEVERITY_WARNING);
	f->netdev = upper->netdev;
	f->expected_plane = model_plane_name(audit->facts->model, ps_first_plane(planes));
	describe_mismatch(f, upper->netdev, upper->mtu, wanted, under->roce);
}

void check_upper_mtus(const struct audited_list *ports, struct audit *audit)
{
	vec_for_each(upper, &audit->facts->inventory.uppers) {
		__u16 planes = 0;

		vec_for_each(address, &audit->facts->model->addresses)
			if (!strcmp(address->netdev, upper->netdev))
				planes |= address->planes;
		if (!upper->mode[0])
			check_upper(ports, audit, upper, planes);
	}
	note_small_rdma_mtu(ports);
}
