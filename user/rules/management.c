// SPDX-License-Identifier: GPL-2.0-only
/* Management traffic: which plane leads to the DNS and time servers, and where daemons listen. */
#include "model/services.h"
#include "rules/paths.h"

struct duty {
	enum server_kind kind;
	const char *check, *title, *service;
	__u32 port;
};

static const struct lookup *lookup_of(const struct routing *routing,
				      const struct used_server *server)
{
	vec_for_each(lookup, &routing->lookups)
		if (lookup->kind == LOOKUP_SERVER && addr_equal(&lookup->to, &server->addr))
			return lookup;
	return NULL;
}

static bool may_carry(const struct facts *facts, __u16 planes, __u32 port)
{
	const struct ps_tables *t = &facts->model->s.tables;
	int row = ps_find_service(t, PS_SERVICE_UDP, port);
	__u16 usual = t->by_role[PS_ROLE_INBAND] | t->by_role[PS_ROLE_EXTERNAL];

	return !planes || !(usual & t->hosted) || (planes & usual) ||
	       (row >= 0 && (planes & t->services[row].planes)) ||
	       path_permits(facts, planes, PS_SERVICE_UDP, port);
}

static void check_server(struct audit *audit, const struct duty *duty,
			 const struct used_server *server)
{
	const struct facts *facts = audit->facts;
	const struct lookup *lookup = lookup_of(&facts->routing, server);
	const struct link *scope = node_link_named(&facts->node, server->netdev);
	__u32 by = scope ? scope->ifindex : lookup ? lookup->ifindex : 0;
	struct finding *f;

	if (addr_is_absent(&server->addr)) {
		audit_skip(audit, duty->check, server->name,
			   "only DNS knows its address, and the audit sends no query");
	} else if (!lookup) {
		audit_skip(audit, duty->check, server->name,
			   "which VRF it is reached in is not known");
	} else if (lookup->local) {
		audit_skip(audit, duty->check, server->name,
			   "it runs on this host, and whom it asks in turn is not known");
	} else if (by && may_carry(facts, facts_planes(facts, by), duty->port)) {
		audit_pass(audit, duty->check, server->name, "it is reached by %s",
			   path_port(facts, by).s);
	} else if (!by && !subnet_around(&facts->model->s.tables, &server->addr)) {
		/* Images name public servers that a closed cluster never reaches. */
		audit_skip(audit, duty->check, server->name,
			   "no route leads to it, and it is in no plane's subnet");
	} else {
		f = path_fail(audit, duty->check, server->name, "server-route", SEVERITY_WARNING,
			      (struct culprit){ by,
						facts->model->s.tables.by_role[PS_ROLE_INBAND] });
		append(f->summary, "the %s server %s %s%s", duty->title, server->name,
		       by ? "is reached by " : "has no route", by ? path_port(facts, by).s : "");
		path_evidence(f, facts, lookup);
		append(f->cause,
		       by ? "So it is slow when that plane is busy, and lost when that plane is." :
			    "No plane leads to its subnet.");
		append(f->fix, "Use a server on the inband plane, or route this one by it.");
		if (by)
			append(f->fix,
			       " If it is meant, add %s to the permitted_services of %s in the map.",
			       duty->service, f->actual_plane);
	}
}

void audit_servers(struct audit *audit)
{
	static const struct duty duties[] = { { SERVER_DNS, "dns", "DNS", "dns", 53 },
					      { SERVER_TIME, "time", "time", "ntp", 123 } };

	for (size_t i = 0; i < ARRAY_SIZE(duties); i++) {
		size_t before = audit->checks.n;

		vec_for_each(server, &audit->facts->routing.servers)
			if (server->kind == duties[i].kind)
				check_server(audit, &duties[i], server);
		if (audit->checks.n == before)
			audit_skip(audit, duties[i].check, "", "no %s server was found in /etc",
				   duties[i].title);
	}
}

static bool is_wildcard(const union ps_addr *addr)
{
	return addr_is_absent(addr) || (ps_addr_is_ipv4(addr) && !addr->words[3]);
}

/* An IPv6 wildcard takes IPv4 too, unless the daemon says otherwise. */
static bool covers(const struct listener *listener, const struct address *address)
{
	return addr_is_absent(&listener->addr) || addr_equal(&listener->addr, &address->addr) ||
	       (is_wildcard(&listener->addr) && ps_addr_is_ipv4(&address->addr));
}

/* ntpd binds the wildcard, and then each address that it finds; nobody chose those. */
static bool listens_everywhere(const struct routing *routing, const struct listener *listener)
{
	vec_for_each(other, &routing->listeners)
		if (other->port == listener->port && other->protocol == listener->protocol &&
		    is_wildcard(&other->addr) &&
		    ps_addr_is_ipv4(&other->addr) == ps_addr_is_ipv4(&listener->addr))
			return true;
	return false;
}

static struct word service_text(const struct listener *listener)
{
	struct word word = { "" };

	if (service_name(listener->port))
		copy_name(word.s, service_name(listener->port));
	else
		append(word.s, "%u", listener->port);
	return word;
}

static void report_listener(struct audit *audit, unsigned int plane,
			    const struct listener *listener, const struct address *address)
{
	const struct model *model = audit->facts->model;
	struct word service = service_text(listener);
	struct finding *f = path_fail(audit, "listeners", model_plane_name(model, plane),
				      "service-exposed", SEVERITY_WARNING,
				      (struct culprit){ address->ifindex,
							model->s.tables.by_role[PS_ROLE_INBAND] });

	append(f->summary, "the management service %s listens on %s, an address of the %s plane",
	       service.s, addr_text(&address->addr).s, model_plane_name(model, plane));
	append(f->evidence, "a socket is bound to %s, %s port %u", addr_text(&listener->addr).s,
	       listener->protocol == PS_SERVICE_TCP ? "TCP" : "UDP", listener->port);
	append(f->cause, "Unless a firewall stops them, that plane's hosts can reach it.");
	append(f->fix,
	       "Bind it to the inband address, or add %s to the plane's permitted_services in the map. To see whose it is:",
	       service.s);
	remedy_add(f, "ss -%clnp sport = :%u", listener->protocol == PS_SERVICE_TCP ? 't' : 'u',
		   listener->port);
}

/* The first address that is @plane's alone, and that @listener can be reached at. */
static const struct address *exposed_at(const struct model *model, unsigned int plane,
					const struct listener *listener)
{
	const struct ps_tables *t = &model->s.tables;

	vec_for_each(address, &model->addresses) {
		__u16 planes = ps_prefer(address->planes, ps_peer_planes(t, &address->addr));

		if ((planes & PS_PLANE_BIT(plane)) && !(planes & t->by_role[PS_ROLE_INBAND]) &&
		    covers(listener, address))
			return address;
	}
	return NULL;
}

static void check_plane(struct audit *audit, unsigned int plane)
{
	const struct facts *facts = audit->facts;
	const char *name = model_plane_name(facts->model, plane);
	char everywhere[160] = "", seen[TEXT_MAX] = "";
	size_t before = audit->checks.n;

	vec_for_each(listener, &facts->routing.listeners) {
		const struct address *address = exposed_at(facts->model, plane, listener);
		struct word key = { "" };

		append(key.s, "<%s>", service_text(listener).s);
		if (!address || strstr(seen, key.s) ||
		    path_permits(facts, PS_PLANE_BIT(plane), listener->protocol, listener->port))
			continue;
		append(seen, "%s", key.s);
		if (listens_everywhere(&facts->routing, listener) &&
		    !facts->map.planes[plane].design.permitted_services.n)
			append_item(everywhere, ", ", service_text(listener).s);
		else
			report_listener(audit, plane, listener, address);
	}
	if (everywhere[0])
		audit_skip(
			audit, "listeners", name,
			"only the firewall, which is not read, can keep it from what listens on every address: %s",
			everywhere);
	else if (audit->checks.n == before)
		audit_pass(audit, "listeners", name,
			   "no management service listens there, unless the map permits it");
}

void audit_listeners(struct audit *audit)
{
	const struct ps_tables *t = &audit->facts->model->s.tables;

	for_each_plane(plane,
		       t->hosted & (t->by_role[PS_ROLE_COMPUTE] | t->by_role[PS_ROLE_EXTERNAL])) {
		if (audit->facts->routing.listeners_read)
			check_plane(audit, plane);
		else
			audit_skip(audit, "listeners", t->planes[plane].name,
				   "cannot read /proc/net/tcp");
	}
}
