// SPDX-License-Identifier: GPL-2.0-only
#include <stdarg.h>
#include <planestat/judge.h>
#include "views/draft.h"
#include "views/views.h"

#define COMMENT_COLUMN 32

static const char *const confidences[] = { "confident", "likely", "please decide" };

/* A device's name cannot end the line that it is on. */
static PRINTF(2, 3) void put_line(FILE *text, const char *format, ...)
{
	char line[TEXT_MAX];
	va_list args;

	va_start(args, format);
	vsnprintf(line, sizeof(line), format, args);
	va_end(args);
	fprintf(text, "%s\n", text_printable(line));
}

static void put_ports(FILE *text, const struct draft *draft, enum ps_role role, const char *heading,
		      int indent)
{
	vec_for_each(port, &draft->ports) {
		char item[3 * MAP_PATTERN] = "";

		if (port->guess.role != role)
			continue;
		if (heading)
			put_line(text, "%s", heading);
		heading = NULL;
		append(item, "%*s- \"", indent, "");
		for (const char *c = port->pattern; *c; c++)
			append(item, "%s%c", strchr("\"\\", *c) ? "\\" : "", *c);
		append(item, "\"");
		put_line(text, "%-*s # %s: %s (%s)", COMMENT_COLUMN, item, port->known_as,
			 port->guess.reason, confidences[port->guess.confidence]);
	}
}

static void put_keys(FILE *text, const struct draft *draft, enum ps_role role, int indent)
{
	vec_for_each(key, &draft->keys) {
		char line[TEXT_MAX] = "";

		if (key->role != role)
			continue;
		append(line, "%*s%s%s: %s", indent, "", key->suggested ? "# " : "", key->key,
		       key->value);
		if (key->comment)
			put_line(text, "%-*s # %s", COMMENT_COLUMN, line, key->comment);
		else
			put_line(text, "%s", line);
	}
}

char *draft_text(const struct draft *draft, const struct facts *facts)
{
	const char *host = facts->model->s.hostname;
	size_t size, internal = 0;
	char *whole = NULL;
	FILE *text = must(open_memstream(&whole, &size));

	put_line(text, "# A plane map for nodes like %s, drafted by planestat map init.",
		 *host ? host : "this one");
	put_line(
		text,
		"# The settings are as found there. Check them and each guess, and widen any subnet");
	put_line(text, "# that differs between racks. Then install it as " MAP_DEFAULT_PATH ".");
	put_line(text, "planes:");
	for (enum ps_role role = PS_ROLE_OOB; role < PS_ROLES; role++) {
		if (!draft_has(draft, role))
			continue;
		put_line(text, "  %s:", ps_role_name(role));
		put_ports(text, draft, role, "    ports:", 6);
		put_keys(text, draft, role, 4);
	}
	put_ports(text, draft, PS_ROLE_NONE, "spare:", 2);
	put_keys(text, draft, PS_ROLE_NONE, 0);

	vec_for_each(port, &facts->node.rdma_ports) {
		if (port->internal && !internal++)
			put_line(text, "# These manage NVSwitches, and need no plane (confident):");
		if (port->internal)
			put_line(text, "#   %s %s", port->bus.pci, port->device);
	}
	fclose(text);
	return must(whole);
}

static void list_ports(struct output *out, const struct draft *draft)
{
	output_list(out, "ports");
	vec_for_each(port, &draft->ports) {
		output_row(out);
		output_text(out, "name", NULL, port->pattern);
		output_text(out, "known_as", NULL, port->known_as);
		output_text(out, "plane", NULL, or_null(ps_role_name(port->guess.role)));
		output_text(out, "confidence", NULL, confidences[port->guess.confidence]);
		output_text(out, "reason", NULL, port->guess.reason);
	}
	output_list_end(out);
}

int view_draft(struct output *out, const struct draft *draft, const struct audit *audit)
{
	CLEANUP(freep) char *text = draft_text(draft, audit->facts);
	VEC(const char *) lines = { 0 };

	for (char *rest = text; *rest;)
		*vec_push(&lines) = strsep(&rest, "\n");
	vec_for_each(line, &lines)
		output_line(out, "%s", *line);
	vec_for_each(f, &audit->findings)
		if (f->severity > SEVERITY_INFO)
			output_line(out, "# The audit of this node still finds %s: %s.", f->code,
				    f->summary);
	if (out->json) {
		list_ports(out, draft);
		show_findings(out, &audit->findings);
		output_object(out, "map");
		output_texts(out, "lines", NULL, lines.at, lines.n);
		output_object_end(out);
	}
	vec_free(&lines);
	return EXIT_FINE;
}
