// SPDX-License-Identifier: GPL-2.0-only
/* Which nodes are different: the verdict, the odd ones, and then all that was not compared. */
#include "views/diff.h"
#include "views/views.h"

static size_t count_nodes(const struct fleet *fleet)
{
	size_t n = 0;

	vec_for_each(kind, &fleet->kinds)
		n += kind->members.n;
	return n;
}

static enum exit_code verdict_of(const struct comparison *c, const unread_list *unread)
{
	enum severity worst = c->drifts.n ? c->drifts.at->finding.severity : SEVERITY_INFO;

	if (worst != SEVERITY_INFO)
		return worst == SEVERITY_FAULT ? EXIT_FAULT : EXIT_WARNING;
	return unread->n || count_nodes(c->fleet) < 2 || comparison_count(c, STANDING_UNSURE) ?
		       EXIT_UNKNOWN :
		       EXIT_FINE;
}

static void show_summary(struct output *out, const struct comparison *c, const unread_list *unread)
{
	static const char *const words[] = { "PASS", "WARN", "FAIL", "UNKNOWN" };
	static const char *const keys[] = { "pass", "warning", "fault", "unknown" };
	const struct fleet *fleet = c->fleet;
	size_t nodes = count_nodes(fleet);
	const struct {
		const char *key, *one, *many;
		size_t n;
	} counts[] = {
		{ "agree", "agrees", "agree",
		  nodes > 1 ? comparison_count(c, STANDING_AGREES) : 0 },
		{ "odd", "stands out", "stand out", comparison_count(c, STANDING_ODD) },
		{ "unsure", "is not fully known", "are not fully known",
		  comparison_count(c, STANDING_UNSURE) },
		{ "unreadable", "file is unreadable", "files are unreadable", unread->n },
	};
	enum exit_code code = verdict_of(c, unread);
	__s64 first = 0, last = 0;
	char line[TEXT_MAX / 4] = "";

	vec_for_each(member, &fleet->members) {
		if (member->superseded || !member->taken)
			continue;
		first = MIN(first ?: member->taken, member->taken);
		last = MAX(last, member->taken);
	}
	output_object(out, "summary");
	output_text(out, "verdict", NULL, keys[code]);
	output_number(out, "nodes", NULL, nodes);
	for (size_t i = 0; i < ARRAY_SIZE(counts); i++) {
		output_number(out, counts[i].key, NULL, counts[i].n);
		if (counts[i].n)
			append(line, ", %zu %s", counts[i].n,
			       counts[i].n == 1 ? counts[i].one : counts[i].many);
	}
	output_flag(out, "one_node", fleet->one_node);
	output_text(out, "first_taken", NULL, first ? text_utc(first).s : NULL);
	output_text(out, "last_taken", NULL, last ? text_utc(last).s : NULL);
	output_object_end(out);

	if (fleet->one_node)
		output_line(out, "%s: %zu snapshots of one node, %s%s", words[code], nodes,
			    fleet->members.at->host, line);
	else
		output_line(out, "%s: %zu node%s%s%s", words[code], nodes, nodes == 1 ? "" : "s",
			    line, nodes < 2 ? "; it takes two to compare" : "");
	if (last - first > 3600)
		output_line(out, "They were taken between %s and %s.", text_utc(first).s,
			    text_utc(last).s);
}

static void show_drift(struct output *out, const struct drift *drift)
{
	static const char *const titles[] = { "INFO", "WARNING", "FAULT" };
	struct finding_record f = finding_record(&drift->finding);

	output_line(out, "%s", "");
	output_line(out, "%s %s: %s", titles[f.severity], f.code, f.summary);
	output_line(out, "  evidence  %s", f.evidence);
	output_line(out, "  cause     %s", f.cause);
	output_line(out, "  fix       %s", f.fix);
	if (!out->json)
		return;
	show_finding(out, &f);
	output_texts(out, "nodes", NULL, drift->nodes.at, drift->nodes.n);
	output_texts(out, "ports", NULL, drift->ports.at, drift->ports.n);
	output_text(out, "setting", NULL, drift->aspect);
	output_text(out, "value", NULL, drift->value);
	output_text(out, "usual", NULL, drift->usual);
}

static void show_kinds(struct output *out, const struct fleet *fleet)
{
	output_list(out, "kinds");
	vec_for_each(kind, &fleet->kinds) {
		const struct member *first = &fleet->members.at[*kind->members.at];
		char text[TEXT_MAX / 4] = "";
		name_list names = { 0 };

		vec_for_each(member, &kind->members)
			*vec_push(&names) = fleet->members.at[*member].name;
		names_append(text, sizeof(text), &names);
		output_row(out);
		output_text(out, "product", NULL, or_null(first->product));
		output_number(out, "ports", NULL, first->ports.n);
		output_texts(out, "nodes", NULL, names.at, names.n);
		if (fleet->kinds.n > 1 && names.n > 1)
			output_line(out, "Compared among themselves, with %zu ports%s%s: %s.",
				    first->ports.n, *first->product ? " in a " : "", first->product,
				    text);
		vec_free(&names);
	}
	output_list_end(out);
}

static void show_files(struct output *out, const struct fleet *fleet, const unread_list *unread)
{
	output_list(out, "unreadable");
	vec_for_each(file, unread) {
		output_row(out);
		output_text(out, "file", NULL, file->file);
		output_text(out, "reason", NULL, file->reason);
		output_line(out, "Left out %s: %s.", file->file, file->reason);
	}
	output_list_end(out);

	output_list(out, "superseded");
	vec_for_each(member, &fleet->members) {
		if (!member->superseded)
			continue;
		output_row(out);
		output_text(out, "file", NULL, member->file);
		output_text(out, "node", NULL, member->name);
		output_line(out, "Left out %s: only the latest snapshot of %s counts.",
			    member->file, member->name);
	}
	output_list_end(out);
}

static void show_gaps(struct output *out, struct comparison *c)
{
	char nowhere[TEXT_MAX / 2] = "";

	output_list(out, "not_compared");
	for (int aspect = 0; aspect < ASPECTS; aspect++) {
		struct gap *gap = &c->gaps[aspect];
		char names[TEXT_MAX / 4] = "";

		if (!gap->nodes.n && !gap->everywhere)
			continue;
		output_row(out);
		output_text(out, "setting", NULL, aspect_name(aspect));
		output_texts(out, "nodes", NULL, gap->nodes.at, gap->nodes.n);
		output_flag(out, "everywhere", gap->everywhere);
		names_append(names, sizeof(names), &gap->nodes);
		if (*names)
			output_line(out, "Not compared, as it is unknown on %s: %s.", names,
				    aspect_name(aspect));
		if (gap->everywhere)
			append_item(nowhere, ", ", aspect_name(aspect));
	}
	output_list_end(out);
	if (*nowhere)
		output_line(
			out,
			"Unknown on every node, for some ports or all, and there not compared: %s.",
			nowhere);
}

int view_diff(struct output *out, struct comparison *c, const unread_list *unread)
{
	show_summary(out, c, unread);
	output_list(out, "findings");
	vec_for_each(drift, &c->drifts)
		show_drift(out, drift);
	output_list_end(out);
	if (c->drifts.n)
		output_line(out, "%s", "");

	show_kinds(out, c->fleet);
	show_files(out, c->fleet, unread);
	show_gaps(out, c);
	return verdict_of(c, unread);
}
