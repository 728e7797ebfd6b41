// SPDX-License-Identifier: GPL-2.0-only
#include "views/check.h"

struct check_style {
	const char *name;
	bool drains; /* a failure takes the node out of service, so only its own faults are one */
	const char *words[4]; /* by enum exit_code */
	int codes[4];
};

static const struct check_style styles[] = {
	{ "nagios", false, { "OK", "WARNING", "CRITICAL", "UNKNOWN" }, { 0, 1, 2, 3 } },
	{ "slurm", true, { "OK", "OK", "DRAIN", "UNKNOWN" }, { 0, 0, 1, 3 } },
	{ "nhc", true, { "OK", "OK", "FAULT", "UNKNOWN" }, { 0, 0, 1, 3 } },
	{ "npd", true, { "OK", "OK", "FAULT", "UNKNOWN" }, { 0, 0, 1, 3 } },
};

const struct check_style *check_style(const char *name, struct error *error)
{
	if (!strcasecmp(name, "node-problem-detector"))
		name = "npd";
	for (size_t i = 0; i < ARRAY_SIZE(styles); i++)
		if (!strcasecmp(name, styles[i].name))
			return &styles[i];
	error_describe(error, "--style takes nagios, slurm, nhc or npd, not \"%s\"", name);
	return NULL;
}

struct tally {
	enum exit_code verdict;
	const struct finding *first; /* the one to tell of, or NULL */
	unsigned int counts[SEVERITY_FAULT + 1];
};

static struct tally tally_of(const struct check_style *style, const struct model *model,
			     const finding_list *findings)
{
	struct tally tally = { rules_verdict(model, findings) };

	vec_for_each(finding, findings)
		tally.counts[finding->severity]++;
	if (tally.verdict == EXIT_WARNING || tally.verdict == EXIT_FAULT)
		tally.first = findings->at;
	if (!style->drains)
		return tally;

	vec_for_each(finding, findings) {
		if (finding->severity == SEVERITY_FAULT && finding->blame == BLAME_NODE) {
			tally.first = finding;
			return tally;
		}
	}
	/* Somebody else's fault must not hide that this node's could be going unseen. */
	if (model->blind.n)
		return (struct tally){ EXIT_UNKNOWN,
				       NULL,
				       { 0, tally.counts[1], tally.counts[2] } };
	tally.verdict = MIN(tally.verdict, EXIT_WARNING);
	return tally;
}

static void describe(char *line, size_t size, const struct model *model, const struct tally *tally)
{
	const struct finding *f = tally->first;
	unsigned int others = tally->counts[SEVERITY_WARNING] + tally->counts[SEVERITY_FAULT] - 1;

	if (!f) {
		if (tally->verdict == EXIT_UNKNOWN)
			text_append(line, size, "cannot see %s", model->blind.at->text);
		else
			text_append(line, size, "no findings on %u ports",
				    model->s.tables.nr_ports);
		return;
	}
	text_append(line, size, "%s (%s): %s", f->code,
		    f->owner && f->owner->job && f->blame == BLAME_JOB ? owner_group(f->owner).s :
									 blame_name(f->blame),
		    f->summary);
	if (others)
		text_append(line, size, "; and %u more", others);
}

int view_check(struct output *out, const struct check_style *style, const struct model *model,
	       const char *why_not)
{
	struct tally tally = { EXIT_UNKNOWN };
	finding_list findings = { 0 };
	char text[TEXT_MAX / 4] = "";

	if (model) {
		rules_evaluate(model, &findings);
		tally = tally_of(style, model, &findings);
		describe(text, sizeof(text), model, &tally);
	} else {
		append(text, "%s", why_not);
	}

	output_object(out, "check");
	output_text(out, "verdict", NULL, style->words[tally.verdict]);
	output_text(out, "text", NULL, text);
	output_text(out, "code", NULL, tally.first ? tally.first->code : NULL);
	output_number(out, "faults", NULL, model ? tally.counts[SEVERITY_FAULT] : PS_UNKNOWN);
	output_number(out, "warnings", NULL, model ? tally.counts[SEVERITY_WARNING] : PS_UNKNOWN);
	output_object_end(out);

	/* To Nagios, whatever follows a bar is performance data. */
	for (char *bar = text; (bar = strchr(bar, '|'));)
		*bar = '?';
	if (model && !style->drains)
		append(text, " | faults=%u;;0;0 warnings=%u;0;;0 blind=%zu;;;0",
		       tally.counts[SEVERITY_FAULT], tally.counts[SEVERITY_WARNING],
		       model->blind.n);
	output_line(out, "%s%s: %s", style->drains ? "" : "PLANESTAT ", style->words[tally.verdict],
		    text);
	vec_free(&findings);
	return style->codes[tally.verdict];
}
