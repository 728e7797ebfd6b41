// SPDX-License-Identifier: GPL-2.0-only
#include <linux/if_arp.h>
#include "rules/paths.h"

struct finding *path_fail(struct audit *audit, const char *name, const char *subject,
			  const char *code, enum severity severity, struct culprit culprit)
{
	const struct model *model = audit->facts->model;
	const struct ps_tables *t = &model->s.tables;
	__u16 actual = facts_planes(audit->facts, culprit.ifindex);
	int row = culprit.ifindex ? ps_find_netdev(t, culprit.ifindex) : -1;
	struct finding *f =
		audit_fail(audit, name, subject, code,
			   model->s.map_path[0] ? severity : MIN(severity, SEVERITY_WARNING));

	f->netdev = culprit.ifindex ? facts_netdev(audit->facts, culprit.ifindex) : NULL;
	f->device = row >= 0 ? t->ports[row].device : NULL;
	f->expected_plane = model_plane_name(model, ps_first_plane(culprit.expected));
	f->actual_plane =
		model_plane_name(model, ps_ip_plane(t, ps_prefer(actual, culprit.expected)));
	f->cause_observed = true;
	return f;
}

struct word path_planes(const struct facts *facts, __u16 planes)
{
	struct word word = { "" };

	for_each_plane(plane, planes)
		append_item(word.s, "+", model_plane_name(facts->model, plane));
	return word.s[0] ? word : (struct word){ "no plane" };
}

struct word path_port(const struct facts *facts, __u32 ifindex)
{
	struct word word = { "" };

	append(word.s, "%s (%s)", facts_netdev(facts, ifindex),
	       path_planes(facts, facts_planes(facts, ifindex)).s);
	return word;
}

const char *path_family(const union ps_addr *addr)
{
	return ps_addr_is_ipv4(addr) ? "IPv4" : "IPv6";
}

void path_evidence(struct finding *f, const struct facts *facts, const struct lookup *lookup)
{
	const struct link *vrf = node_vrf(&facts->node, lookup->home);
	struct word home = remedy_quoted(facts_netdev(facts, lookup->home));

	append(f->evidence, "%sip route get %s", f->evidence[0] ? "; " : "",
	       addr_text(&lookup->to).s);
	if (!addr_is_absent(&lookup->from))
		append(f->evidence, " from %s", addr_text(&lookup->from).s);
	if (lookup->kind == LOOKUP_FORWARD)
		append(f->evidence, " iif %s", home.s);
	else if (lookup->kind == LOOKUP_DEVICE || lookup->kind == LOOKUP_CROSS_RAIL)
		append(f->evidence, " oif %s", home.s);
	else if (vrf)
		append(f->evidence, " vrf %s", remedy_quoted(vrf->name).s);

	if (!lookup->ifindex) {
		append(f->evidence, " matches no route");
		return;
	}
	append(f->evidence, " matches %s",
	       lookup->length == addr_shortest(&lookup->to) ?
		       "default" :
		       addr_subnet_text(&lookup->to, lookup->length).s);
	if (!addr_is_absent(&lookup->gateway))
		append(f->evidence, " via %s", addr_text(&lookup->gateway).s);
	append(f->evidence, " dev %s%s", facts_netdev(facts, lookup->ifindex),
	       remedy_table(lookup->table).s);
}

const struct address *path_source(const struct facts *facts, const struct lookup *lookup)
{
	vec_for_each(address, &facts->model->addresses)
		if (address->ifindex == lookup->home && addr_equal(&address->addr, &lookup->from))
			return address;
	return NULL;
}

bool path_is_infiniband(const struct facts *facts, __u32 ifindex)
{
	const struct link *link = node_link(&facts->node, ifindex);

	return link && link->type == ARPHRD_INFINIBAND;
}

bool path_permits(const struct facts *facts, __u16 planes, __u32 protocol, __u32 port)
{
	for_each_plane(plane, planes)
		vec_for_each(service, &facts->map.planes[plane].design.permitted_services)
			if (ps_service_has(service, protocol, port))
				return true;
	return false;
}
