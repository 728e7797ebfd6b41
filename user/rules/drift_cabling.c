// SPDX-License-Identifier: GPL-2.0-only
/*
 * Rails that are cabled to the wrong leaf. A large fleet has many leaves for each rail, so no leaf
 * is the usual one. But the nodes on one leaf all reach it by the same rails; and nodes that share
 * their leaves on every other rail share this rail's too.
 */
#include "rules/drift.h"

/* Two nodes' cables may be swapped. More than that on another leaf is a design. */
#define MOST_STRAYS 2

struct cable {
	const struct fleet_port *port;
	__u32 member;
	__u64 others; /* stands for the leaves of its node's other rails; 0 if it has none */
	bool odd;
};

typedef VEC(struct cable) cable_list;

static __u64 fingerprint(const struct fleet_port *port)
{
	__u64 hash = ((size_t)port->leaf + port->slot) * 0x9e3779b97f4a7c15ULL;

	return (hash ^ hash >> 29) * 0xbf58476d1ce4e5b9ULL;
}

static void list_cables(const struct fleet *fleet, const struct kind *kind, cable_list *cables)
{
	vec_for_each(member, &kind->members) {
		size_t first = cables->n;
		__u64 all = 0;

		vec_for_each(port, &fleet->members.at[*member].ports) {
			if (!kind->slots.at[port->slot].rail || !port->leaf)
				continue;
			*vec_push(cables) = (struct cable){ port, *member };
			all += fingerprint(port);
		}
		for (size_t i = first; i < cables->n; i++)
			cables->at[i].others = all - fingerprint(cables->at[i].port);
	}
}

static int by_leaf(const void *a, const void *b)
{
	const struct cable *x = a, *y = b;

	return COMPARE(x->port->leaf, y->port->leaf) ?:
		       COMPARE(x->member, y->member) ?:
						       COMPARE(x->port->slot, y->port->slot);
}

static int by_others(const void *a, const void *b)
{
	const struct cable *x = a, *y = b;

	return COMPARE(x->port->slot, y->port->slot) ?:
		       COMPARE(x->others, y->others) ?:
						       by_leaf(a, b);
}

static struct drift *miscabled(struct comparison *c, enum severity severity)
{
	struct drift *drift = drift_add(c, "drift-cabling", severity);

	drift->aspect = aspect_name(ASPECT_NEIGHBOUR);
	append(drift->finding.cause,
	       "A cable is in the wrong switch or the wrong port, so this rail's traffic crosses the spine.");
	append(drift->finding.fix,
	       "Trace the cable and move it; planestat report lists each switch port.");
	return drift;
}

static struct finding *blame_cable(struct comparison *c, struct cable *cable,
				   enum severity severity)
{
	struct drift *drift = miscabled(c, severity);

	cable->odd = true;
	drift_involve(c, drift, cable->member, cable->port->slot);
	drift->value = cable->port->leaf_name;
	append(drift->finding.summary, "%s: %s is cabled to %s", *drift->nodes.at, *drift->ports.at,
	       drift->value);
	return &drift->finding;
}

/* Of the nodes on a leaf whose cable on one rail is known, how many have it there. */
struct tally {
	size_t here, known;
};

static void report_tie(struct comparison *c, const struct kind *kind, struct cable *on, size_t n,
		       const struct tally *tallies)
{
	struct drift *drift = NULL;

	for (struct cable *cable = on; cable < on + n; cable++) {
		if (2 * tallies[cable->port->slot].here != tallies[cable->port->slot].known)
			continue;
		drift = drift ?: miscabled(c, SEVERITY_WARNING);
		cable->odd = true;
		drift_involve(c, drift, cable->member, cable->port->slot);
		append(drift->finding.evidence, "%s%s by %s", *drift->finding.evidence ? ", " : "",
		       c->fleet->members.at[cable->member].name,
		       kind->slots.at[cable->port->slot].label);
	}
	if (drift)
		append(drift->finding.summary, "%s reach %s by different rails, with no majority",
		       drift_names(&drift->nodes).s, on->port->leaf_name);
}

static void judge_leaf(struct comparison *c, const struct kind *kind, struct cable *on, size_t n)
{
	CLEANUP(freep) struct tally *tallies = must(calloc(kind->slots.n, sizeof(*tallies)));
	name_list rails = { 0 };
	size_t most = 0;

	for (size_t i = 0; i < n; i++) {
		tallies[on[i].port->slot].here++;
		if (!i || on[i].member != on[i - 1].member)
			vec_for_each(port, &c->fleet->members.at[on[i].member].ports)
				tallies[port->slot].known += !!port->leaf;
	}
	for (size_t slot = 0; slot < kind->slots.n; slot++) {
		if (2 * tallies[slot].here <= tallies[slot].known)
			continue;
		*vec_push(&rails) = kind->slots.at[slot].label;
		most = MAX(most, tallies[slot].here);
	}

	for (struct cable *cable = on; rails.n && cable < on + n; cable++) {
		const struct tally *tally = &tallies[cable->port->slot];
		struct finding *f;

		if (2 * tally->here > tally->known ||
		    (2 * tally->here == tally->known && most > 2 * MOST_STRAYS))
			continue;
		f = blame_cable(c, cable,
				2 * tally->here < tally->known ? SEVERITY_FAULT : SEVERITY_WARNING);
		append(f->summary, ", a leaf of %s", drift_names(&rails).s);
		append(f->evidence, "%zu nodes reach %s by %s, and %zu by %s", most,
		       on->port->leaf_name, drift_names(&rails).s, tally->here,
		       kind->slots.at[cable->port->slot].label);
	}
	if (!rails.n && n <= 2 * MOST_STRAYS)
		report_tie(c, kind, on, n, tallies);
	vec_free(&rails);
}

/* @cables are on one rail, of nodes whose other rails go to the same leaves. */
static void judge_group(struct comparison *c, const cable_list *cables)
{
	const struct cable *usual = NULL;
	size_t n, most = 0;

	vec_for_each_run(same, n, cables, same->port->leaf == same[n].port->leaf) {
		usual = n > most ? same : usual;
		most = MAX(most, n);
	}
	vec_for_each_run(same, n, cables, same->port->leaf == same[n].port->leaf) {
		for (size_t i = 0; usual && n <= MOST_STRAYS && 2 * n <= most && i < n; i++) {
			struct finding *f;

			if (same[i].odd)
				continue;
			f = blame_cable(c, &same[i], SEVERITY_WARNING);
			append(f->summary, " (its neighbours to %s)", usual->port->leaf_name);
			append(f->evidence,
			       "%zu nodes that share its other leaves have this rail on %s", most,
			       usual->port->leaf_name);
		}
	}
}

void drift_cabling(struct comparison *c)
{
	vec_for_each(kind, &c->fleet->kinds) {
		cable_list cables = { 0 };
		size_t n;

		list_cables(c->fleet, kind, &cables);
		vec_sort(&cables, by_leaf);
		vec_for_each_run(on, n, &cables, on->port->leaf == on[n].port->leaf)
			judge_leaf(c, kind, on, n);

		vec_sort(&cables, by_others);
		vec_for_each_run(first, n, &cables,
				 first->port->slot == first[n].port->slot &&
					 first->others == first[n].others)
			if (first->others)
				judge_group(c, &(cable_list){ first, n });
		vec_free(&cables);
	}
}
