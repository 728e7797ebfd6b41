// SPDX-License-Identifier: GPL-2.0-only
/* RoCE's addresses, and the settings that keep its traffic from being dropped. */
#include <netinet/in.h>
#include "lib/addr.h"
#include "rules/audit_hardware.h"

static bool is_own(const struct audited *port, const struct port_gid *gid)
{
	return !strcmp(gid->device, port->details->device) && gid->number == port->details->number;
}

static bool has_subnets(const struct audited *port)
{
	const struct ps_tables *t = &port->audit->facts->model->s.tables;

	for (unsigned int i = 0; i < t->nr_subnets; i++)
		if (t->subnets[i].planes & port->planes)
			return true;
	return false;
}

static bool is_plane_address(const struct audited *port, const struct port_gid *gid)
{
	const struct ps_tables *t = &port->audit->facts->model->s.tables;

	if (!is_own(port, gid) || IN6_IS_ADDR_LINKLOCAL(&gid->gid))
		return false;
	return !has_subnets(port) || (ps_peer_planes(t, &gid->gid) & port->planes);
}

/* Its first RoCE v2 GID in its plane, or NULL. */
static const struct port_gid *routable_gid(const struct audited *port)
{
	vec_for_each(gid, &port->audit->facts->inventory.gids)
		if (is_plane_address(port, gid) && strstr(gid->type, "v2"))
			return gid;
	return NULL;
}

static void check_gid_index(const struct audited *port, const struct port_gid *gid)
{
	unsigned int same = 0, others = 0;
	struct finding *f;

	vec_for_each(other, port->all) {
		const struct port_gid *theirs = are_alike(port, other) ? routable_gid(other) : NULL;

		same += theirs && theirs->index == gid->index;
		others += theirs && theirs->index != gid->index;
	}
	if (same >= others) {
		audit_pass(port->audit, "gid", port->name, "RoCE v2 at index %llu", gid->index);
		return;
	}
	f = port_fail(port, "gid", "gid-index-differs", SEVERITY_INFO);
	append(f->summary, "%s has its RoCE v2 GID at index %llu, unlike most like ports",
	       port->name, gid->index);
	append(f->evidence, "%s is at index %llu", addr_text(&gid->gid).s, gid->index);
	append(f->cause,
	       "It has another address too, or its address came back while the old GID was in use.");
	append(f->fix, "Leave NCCL_IB_GID_INDEX unset, since no one index fits every port.");
}

static void check_gids(const struct audited *port)
{
	const struct model *model = port->audit->facts->model;
	const struct port_gid *gid = routable_gid(port);
	bool any = false, addressed = false, expected = has_subnets(port);
	bool routed = model->s.intents[ps_rdma_plane(&model->s.tables, port->planes)].routed;
	struct finding *f;

	if (gid) {
		check_gid_index(port, gid);
		return;
	}
	vec_for_each(own, &port->audit->facts->inventory.gids) {
		any |= is_own(port, own) && own->type[0];
		addressed |= is_plane_address(port, own);
	}
	vec_for_each(other, port->all)
		expected |= are_alike(port, other) && routable_gid(other);
	/* iWARP has no GIDs, and a container's are hidden from the host. */
	if (!any || port->port->contained.ifindex) {
		port_unknown(port, "gid");
		return;
	}
	if (!routed && (addressed || !expected)) {
		audit_pass(port->audit, "gid", port->name,
			   "none is routable, and the plane is not routed");
		return;
	}
	f = port_fail(port, "gid", "gid-missing", routed ? SEVERITY_FAULT : SEVERITY_WARNING);
	f->cause_observed = true;
	append(f->summary, "%s has no RoCE v2 GID in its plane", port->name);
	append(f->evidence, "%s",
	       addressed ? "its address has only a RoCE v1 GID" :
			   "its GIDs are link-local, or in other subnets");
	append(f->cause, "%s",
	       addressed ? "The card has RoCE v2 turned off, and v1 cannot cross a router." :
			   "Its netdev has no address in the plane.");
	append(f->fix, "%s",
	       addressed ? "Turn RoCE v2 on in the card's firmware." :
			   "Give it an address in the plane's subnet.");
}

static struct word priorities_text(__u64 mask)
{
	struct word text = { "" };

	for (int i = 0; mask != PS_UNKNOWN && i < PS_PRIORITIES; i++)
		if (mask & 1U << i)
			append_item(text.s, ",", word_of("%d", i).s);
	return mask ? text : word_of("none");
}

static struct word found_pfc(const struct audited *port)
{
	return priorities_text(port->details->net.pfc);
}

static struct word wanted_pfc(const struct audited *port)
{
	return priorities_text(port->design.pfc == NOT_STATED ? PS_UNKNOWN :
								(__u64)port->design.pfc);
}

static void fix_pfc(struct finding *f, const struct audited *port, const char *wanted)
{
	fix_command(f, "dcb pfc set dev", port->netdev, "prio-pfc all:off");
	for (; *wanted; wanted++)
		if (*wanted >= '0' && *wanted < '0' + PS_PRIORITIES)
			append(f->fix, " %c:on", *wanted);
}

/* The priorities that RoCE is meant to ride, or 0 if nothing says. */
static __u64 lossless(const struct audited *port)
{
	if (port->design.pfc != NOT_STATED)
		return port->design.pfc;
	return port->details->net.pfc == PS_UNKNOWN ? 0 : port->details->net.pfc;
}

static struct word switch_text(bool known, bool on)
{
	return word_of("%s", !known ? "" : on ? "on" : "off");
}

static struct word found_ecn(const struct audited *port)
{
	__u64 ecn = port->details->net.ecn;

	return switch_text(ecn != PS_UNKNOWN, ecn && !(lossless(port) & ~ecn));
}

static struct word wanted_ecn(const struct audited *port)
{
	return switch_text(port->design.ecn, port->design.ecn == WISH_YES);
}

static void fix_ecn(struct finding *f, const struct audited *port, const char *wanted)
{
	append(f->fix, "Write %d to RoCE's priority in /sys/class/net/%s/ecn/roce_{np,rp}/enable/.",
	       !strcmp(wanted, "on"), port->netdev);
}

static struct word found_pause(const struct audited *port)
{
	enum answer on = port->details->net.global_pause;

	return switch_text(on, on == ANSWER_YES);
}

static struct word wanted_pause(const struct audited *port)
{
	return switch_text(port->design.global_pause, port->design.global_pause == WISH_YES);
}

static void fix_pause(struct finding *f, const struct audited *port, const char *wanted)
{
	fix_command(f, "ethtool -A", port->netdev, "rx %s tx %s", wanted, wanted);
}

/* The trust mode, and each entry that is not the usual eight values to a priority. */
static struct word found_dscp(const struct audited *port)
{
	const struct netdev_details *net = &port->details->net;
	struct word text = word_of("%s", net->trust);

	for (int i = 0; i < DSCP_VALUES && net->dscp[i]; i++)
		if (net->dscp[i] != '-' && net->dscp[i] != '0' + i / 8)
			append(text.s, " %d:%c", i, net->dscp[i]);
	return text;
}

static void fix_dscp(struct finding *f, const struct audited *port, const char *wanted)
{
	fix_command(f, "Make it match the others; to see it: dcb app show dev", port->netdev,
		    "dscp-prio");
}

#define QOS_CAUSE "Its settings were not applied at boot, or were lost when the driver restarted."

static const struct port_setting pfc = {
	.name = "pfc",
	.code = "pfc-mismatch",
	.noun = "PFC priorities",
	.found = found_pfc,
	.wanted = wanted_pfc,
	.severity = SEVERITY_FAULT,
	.cause = QOS_CAUSE,
	.fix = fix_pfc,
};

static const struct port_setting ecn = {
	.name = "ecn",
	.code = "ecn-mismatch",
	.noun = "ECN",
	.found = found_ecn,
	.wanted = wanted_ecn,
	.severity = SEVERITY_WARNING,
	.cause = QOS_CAUSE,
	.fix = fix_ecn,
};

static const struct port_setting global_pause = {
	.name = "global-pause",
	.code = "pause-mismatch",
	.noun = "global pause",
	.found = found_pause,
	.wanted = wanted_pause,
	.severity = SEVERITY_WARNING,
	.cause = QOS_CAUSE,
	.fix = fix_pause,
};

static const struct port_setting dscp = {
	.name = "dscp",
	.code = "dscp-mismatch",
	.noun = "trust and DSCP map",
	.found = found_dscp,
	.severity = SEVERITY_WARNING,
	.cause = QOS_CAUSE,
	.fix = fix_dscp,
};

/* The plane's DSCP has to land on a lossless priority. On a lossy fabric, any will do. */
static void check_marking(const struct audited *port)
{
	const struct netdev_details *net = &port->details->net;
	int value = port->design.dscp, digit = (unsigned char)net->dscp[value];
	int priority = digit >= '0' && digit < '0' + PS_PRIORITIES ? digit - '0' : 0;
	bool trusted = !strcmp(net->trust, "dscp");
	struct finding *f;

	if (!net->trust[0]) {
		port_unknown(port, "dscp");
		return;
	}
	if (!lossless(port) || (lossless(port) & 1U << priority)) {
		audit_pass(port->audit, "dscp", port->name, "DSCP %d rides priority %d", value,
			   priority);
		return;
	}
	/* A port that trusts PCP may still get its priority from a VLAN's egress map. */
	f = port_fail(port, "dscp", dscp.code, trusted ? SEVERITY_FAULT : SEVERITY_WARNING);
	f->cause_observed = trusted;
	append(f->summary, "%s does not put DSCP %d on a lossless priority", port->name, value);
	if (trusted)
		append(f->evidence, "it maps DSCP %d to priority %d", value, priority);
	else
		append(f->evidence, "it trusts PCP, and maps no DSCP");
	append(f->evidence, "; lossless: %s", priorities_text(lossless(port)).s);
	append(f->cause, "%s", QOS_CAUSE);
	fix_command(f, "dcb app replace dev", port->netdev, "dscp-prio %d:%d", value,
		    __builtin_ctzll(lossless(port)));
}

void check_roce(const struct audited *port)
{
	const struct ps_tables *t = &port->audit->facts->model->s.tables;
	bool used = port->roce && port->fabric && (port->planes & ~t->tcp_planes);

	if (used && port->details->device[0])
		check_gids(port);
	if (!port->cabled)
		return;
	if (used || port->design.pfc != NOT_STATED)
		check_setting(port, &pfc);
	if (port->design.dscp != NOT_STATED)
		check_marking(port);
	else if (used)
		check_setting(port, &dscp);
	if (used || port->design.ecn)
		check_setting(port, &ecn);
	if (used || port->design.global_pause)
		check_setting(port, &global_pause);
}
