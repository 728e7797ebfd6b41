// SPDX-License-Identifier: GPL-2.0-only
/* A comparison as a whole, and its smaller rules. */
#include <ctype.h>
#include "rules/drift.h"

static int by_name(const void *a, const void *b)
{
	return strverscmp(*(const char *const *)a, *(const char *const *)b);
}

static void names_sort(name_list *names)
{
	vec_sort(names, by_name);
	vec_keep(name, names, name + 1 == names->at + names->n || name[0] != name[1]);
}

/* A name, around its last number. */
struct numbered {
	const char *name, *number, *rest;
};

static struct numbered split_name(const char *name)
{
	/* A domain's digits are the same on every node. */
	struct numbered parts = { name, NULL, name + strcspn(name, ". ") };

	while (parts.rest > name && !isdigit((unsigned char)parts.rest[-1]))
		parts.rest--;
	for (parts.number = parts.rest;
	     parts.number > name && isdigit((unsigned char)parts.number[-1]);)
		parts.number--;
	return parts;
}

static bool differ_in_number(struct numbered a, struct numbered b)
{
	return a.number < a.rest && a.rest - a.number < 10 &&
	       a.number - a.name == b.number - b.name && a.rest - a.name == b.rest - b.name &&
	       !strncmp(a.name, b.name, a.number - a.name) && !strcmp(a.rest, b.rest);
}

static long number_in(const char *name)
{
	return strtol(split_name(name).number, NULL, 10);
}

static void append_ranges(char *buffer, size_t size, const char **names, size_t n)
{
	struct numbered first = split_name(*names);
	int width = first.rest - first.number;

	text_append(buffer, size, "%.*s", (int)(first.number - first.name), first.name);
	for (size_t at = 0, end; at < n; at = end) {
		for (end = at + 1;
		     end < n && number_in(names[end]) == number_in(names[end - 1]) + 1;)
			end++;
		text_append(buffer, size, "%c%0*ld", at ? ',' : '[', width, number_in(names[at]));
		if (end - at > 1)
			text_append(buffer, size, "-%0*ld", width, number_in(names[end - 1]));
	}
	text_append(buffer, size, "]%s", first.rest);
}

void names_append(char *buffer, size_t size, name_list *names)
{
	size_t start = strlen(buffer);

	names_sort(names);
	for (size_t at = 0, end; at < names->n; at = end) {
		for (end = at + 1; end < names->n && differ_in_number(split_name(names->at[at]),
								      split_name(names->at[end]));)
			end++;
		text_append(buffer, size, "%s", at ? "," : "");
		/* Two are clearer, and easier to search for, as they are. */
		end = end - at > 2 ? end : at + 1;
		if (end - at > 1)
			append_ranges(buffer, size, &names->at[at], end - at);
		else
			text_append(buffer, size, "%s", names->at[at]);
	}
	if (strlen(buffer) + 1 < size || names->n < 2)
		return;
	buffer[start] = '\0';
	text_append(buffer, size, "%.40s and %zu more", *names->at, names->n - 1);
}

struct word drift_names(name_list *names)
{
	struct word word = { "" };

	names_append(word.s, sizeof(word.s), names);
	return word;
}

struct drift *drift_add(struct comparison *comparison, const char *code, enum severity severity)
{
	struct drift *drift = vec_push(&comparison->drifts);

	drift->finding.code = code;
	drift->finding.severity = severity;
	drift->finding.blame = BLAME_NODE;
	return drift;
}

void drift_involve(struct comparison *comparison, struct drift *drift, __u32 index,
		   unsigned int slot)
{
	const struct member *member = &comparison->fleet->members.at[index];
	const struct fleet_port *port = member_port(member, slot);
	struct finding *f = &drift->finding;
	const struct slot *place;

	*vec_push(&drift->nodes) = member->name;
	if (f->severity != SEVERITY_INFO)
		comparison->standings[index] = STANDING_ODD;
	if (slot == NO_SLOT)
		return;
	place = &comparison->fleet->kinds.at[member->kind].slots.at[slot];
	if (!drift->ports.n) {
		f->netdev = port ? port->netdev : NULL;
		f->device = port ? port->device : NULL;
		f->actual_plane = port ? port->plane : NULL;
		f->expected_plane = place->plane;
	}
	if (!drift->ports.n || drift->ports.at[drift->ports.n - 1] != place->label)
		*vec_push(&drift->ports) = place->label;
}

static void drift_loners(struct comparison *comparison)
{
	const struct fleet *fleet = comparison->fleet;

	vec_for_each(kind, &fleet->kinds) {
		const struct member *member = &fleet->members.at[*kind->members.at];
		struct drift *drift;

		if (kind->members.n > 1 || fleet->kinds.n == 1)
			continue;
		drift = drift_add(comparison, "drift-hardware", SEVERITY_WARNING);
		drift_involve(comparison, drift, *kind->members.at, NO_SLOT);
		append(drift->finding.summary,
		       "%s is built like no other node, so it was not compared", member->name);
		append(drift->finding.evidence, "%s, with %zu ports:",
		       *member->product ? member->product : "an unnamed product", member->ports.n);
		vec_for_each(port, &member->ports)
			append(drift->finding.evidence, " %s", port->label);
		append(drift->finding.cause,
		       "It is another type of machine, or has lost most of its devices.");
		append(drift->finding.fix,
		       "Add a snapshot of another node of its type, or run planestat audit on it.");
	}
}

static unsigned int slot_of(const struct fleet *fleet, const struct storm *storm)
{
	return storm->port == NO_SLOT ? NO_SLOT :
					fleet->members.at[storm->member].ports.at[storm->port].slot;
}

static void storm_source(struct comparison *comparison, const struct storm *storm)
{
	struct drift *drift = drift_add(comparison, "pause-storm-source", storm->severity);
	struct finding *f = &drift->finding;

	drift_involve(comparison, drift, storm->member, slot_of(comparison->fleet, storm));
	append(f->summary, "%s: %s %s", *drift->nodes.at,
	       drift->ports.n ? *drift->ports.at : "a port",
	       storm->severity == SEVERITY_FAULT ? "is the source of a pause storm" :
						   "is holding back the fabric");
	copy_name(f->evidence, storm->evidence);
	copy_name(f->cause, storm->cause);
	copy_name(f->fix, storm->fix);
}

/* Each node has judged its own ports. Only the fleet can put the victims beside their source. */
static void drift_storms(struct comparison *comparison)
{
	const struct fleet *fleet = comparison->fleet;
	struct drift *victims = NULL;
	name_list sources = { 0 };
	struct finding *f;

	vec_for_each(storm, &fleet->storms) {
		if (!storm->source)
			continue;
		storm_source(comparison, storm);
		*vec_push(&sources) = fleet->members.at[storm->member].name;
	}
	vec_for_each(storm, &fleet->storms) {
		if (storm->source)
			continue;
		if (!victims) {
			victims = drift_add(comparison, "pause-storm-victim", storm->severity);
			append(victims->finding.evidence, "on %s, %s",
			       fleet->members.at[storm->member].name, storm->evidence);
		}
		victims->finding.severity = MAX(victims->finding.severity, storm->severity);
		drift_involve(comparison, victims, storm->member, slot_of(fleet, storm));
	}
	if (victims) {
		f = &victims->finding;
		f->blame = BLAME_FABRIC;
		append(f->summary, "%s: paused by the switch; do not drain",
		       drift_names(&victims->nodes).s);
		if (sources.n) {
			append(f->cause, "The pause sent by %s has spread through the switches.",
			       drift_names(&sources).s);
			append(f->fix, "Deal with %s; these nodes then recover.",
			       drift_names(&sources).s);
		} else {
			append(f->cause,
			       "None of these snapshots shows the source: it is another node, or a switch.");
			append(f->fix,
			       "Add the other nodes' snapshots, or find the congested switch port.");
		}
	}
	vec_free(&sources);
}

static int gravest_first(const void *a, const void *b)
{
	const struct finding *x = a, *y = b;

	return COMPARE(y->severity, x->severity) ?: strverscmp(x->summary, y->summary);
}

void comparison_run(struct comparison *comparison, struct fleet *fleet)
{
	comparison->fleet = fleet;
	comparison->standings = must(calloc(fleet->members.n + 1, sizeof(enum standing)));
	drift_settings(comparison);
	drift_cabling(comparison);
	drift_loners(comparison);
	drift_storms(comparison);

	vec_for_each(drift, &comparison->drifts) {
		names_sort(&drift->nodes);
		names_sort(&drift->ports);
	}
	for (int aspect = 0; aspect < ASPECTS; aspect++)
		names_sort(&comparison->gaps[aspect].nodes);
	vec_sort(&comparison->drifts, gravest_first);
}

size_t comparison_count(const struct comparison *comparison, enum standing standing)
{
	const struct fleet *fleet = comparison->fleet;
	size_t n = 0;

	for (size_t i = 0; i < fleet->members.n; i++)
		n += !fleet->members.at[i].superseded && comparison->standings[i] == standing;
	return n;
}

void comparison_free(struct comparison *comparison)
{
	vec_for_each(drift, &comparison->drifts) {
		vec_free(&drift->nodes);
		vec_free(&drift->ports);
	}
	vec_free(&comparison->drifts);
	for (int aspect = 0; aspect < ASPECTS; aspect++)
		vec_free(&comparison->gaps[aspect].nodes);
	free(comparison->standings);
}
