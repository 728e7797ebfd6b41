// SPDX-License-Identifier: GPL-2.0-only
/* Whether the map's endpoints answered, or did not, as it says that they must. */
#include "model/attempts.h"
#include "rules/paths.h"

/* A refusal comes from the host, so it shows a way there and back. */
static bool was_answered(const struct probe_result *probe)
{
	return probe->outcome == PROBE_CONNECTED || probe->outcome == PROBE_REFUSED;
}

static struct word endpoint_text(const union ps_addr *addr, unsigned int port)
{
	struct word word = { "" };

	if (addr_is_absent(addr))
		append(word.s, "bmc:%u", port);
	else
		append(word.s, ps_addr_is_ipv4(addr) ? "%s:%u" : "[%s]:%u", addr_text(addr).s,
		       port);
	return word;
}

static const char *outcome_text(const struct probe_result *probe)
{
	return probe->outcome == PROBE_CONNECTED ? "connected" : probe->error;
}

static void report(struct audit *audit, const char *subject, unsigned int plane,
		   const struct attempt *attempt)
{
	const struct probe_result *probe = attempt_result(&audit->facts->routing, attempt);
	struct word to = endpoint_text(&probe->to, probe->port), from = { "this host" };
	bool answered = was_answered(probe);
	struct finding *f =
		path_fail(audit, "endpoint", subject,
			  answered ? "endpoint-reachable" : "endpoint-unreachable", SEVERITY_FAULT,
			  (struct culprit){ attempt->ifindex, answered ? 0 : PS_PLANE_BIT(plane) });

	if (plane != PS_NO_PLANE)
		snprintf(from.s, sizeof(from.s), "the %s plane",
			 model_plane_name(audit->facts->model, plane));
	f->cause_observed = false;
	f->blame = BLAME_FABRIC;
	append(f->summary,
	       answered ? "%s can be reached from %s, and must not be" : "%s does not answer %s",
	       to.s, from.s);
	append(f->evidence, "TCP to %s", to.s);
	if (attempt->ifindex)
		append(f->evidence, " from %s on %s", addr_text(&probe->from).s, f->netdev);
	append(f->evidence, ": %s", outcome_text(probe));
	if (answered) {
		append(f->cause, "No filter or VLAN keeps the two apart%s.",
		       probe->outcome == PROBE_REFUSED ?
			       ", unless it was a firewall that sent the refusal" :
			       "");
		append(f->fix, "Drop that traffic on the router or the switch between them.");
	} else {
		append(f->cause,
		       "The host is down, a filter drops the packets, or there is no route there or back.");
		append(f->fix, "Check the host, and then the path, beginning with:");
		remedy_add(f, "ip route get %s%s%s", addr_text(&probe->to).s,
			   attempt->ifindex ? " oif " : "",
			   attempt->ifindex ? remedy_quoted(f->netdev).s : "");
	}
}

static void check_endpoint(struct audit *audit, unsigned int plane, const struct endpoint *endpoint)
{
	const struct probe_result *probe = NULL, *unsent = NULL;
	const struct attempt *wrong = NULL;
	attempt_list attempts = { 0 };
	const char *why_not = attempts_plan(&attempts, audit->facts, plane, endpoint);
	char subject[sizeof(audit->checks.at->subject)] = "";

	append(subject, "%s%s%s", endpoint_text(&endpoint->addr, endpoint->port).s,
	       plane ? " from " : "", model_plane_name(audit->facts->model, plane) ?: "");
	vec_for_each(attempt, &attempts) {
		probe = attempt_result(&audit->facts->routing, attempt);
		if (!probe)
			why_not = "it was not tried when these facts were read";
		else if (probe->outcome == PROBE_NOT_SENT)
			unsent = probe;
		else if (was_answered(probe) != endpoint->must_answer)
			wrong = wrong ?: attempt;
	}

	if (!audit->facts->routing.probed)
		audit_skip(audit, "endpoint", subject, "it is tried only with --probe");
	else if (wrong)
		report(audit, subject, plane, wrong);
	else if (unsent)
		audit_skip(audit, "endpoint", subject, "nothing could be sent: %s", unsent->error)
			->blind = true;
	else if (why_not || !probe)
		audit_skip(audit, "endpoint", subject, "%s", why_not);
	else
		audit_pass(audit, "endpoint", subject, "it %s: %s",
			   endpoint->must_answer ? "answers" : "does not answer",
			   outcome_text(probe));
	vec_free(&attempts);
}

void audit_reachability(struct audit *audit)
{
	const struct map *map = &audit->facts->map;
	size_t before = audit->checks.n;

	for (unsigned int plane = 0; plane < map->nr_planes; plane++)
		vec_for_each(endpoint, &map->planes[plane].design.endpoints)
			check_endpoint(audit, plane, endpoint);
	if (audit->checks.n == before)
		audit_skip(audit, "endpoint", "", "the map has no must_reach or must_not_reach")
			->blind = audit->facts->routing.probed;
}
