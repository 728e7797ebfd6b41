// SPDX-License-Identifier: GPL-2.0-only
#include "agent/journal.h"
#include "rules/rules.h"

/* A thousand ranks leaking at once would otherwise flood the log. */
#define MAX_OPEN 64

static void note(journal *open, const char *key, const char *line)
{
	struct journal_entry *added;

	vec_for_each(entry, open) {
		if (!strncmp(entry->key, key, sizeof(entry->key) - 1)) {
			entry->seen = true;
			return;
		}
	}
	if (open->n == MAX_OPEN)
		return;
	added = vec_push(open);
	copy_name(added->key, key);
	added->seen = true;
	log_line("%s", line);
}

static void note_finding(journal *open, const struct finding *f)
{
	char key[TEXT_MAX] = "", line[TEXT_MAX] = "";

	append(key, "%s: %s", f->code, f->summary);
	if (f->offence && f->offence->owner.pid)
		append(key, " (pid %u)", f->offence->owner.pid);
	append(line, "%s %s: %s: %s", severity_name(f->severity), f->code, f->summary, f->evidence);
	note(open, key, line);
}

static void note_gap(journal *open, const char *what, const char *why)
{
	char line[TEXT_MAX] = "", key[TEXT_MAX] = "";

	append(line, "%s: %s", what, why);
	/* What follows a second colon may hold a count that keeps growing. */
	append(key, "%s: %.*s", what, (int)strcspn(why, ":"), why);
	note(open, key, line);
}

void journal_update(journal *open, const struct model *model)
{
	const struct layer_state *layers = model->s.layers;
	finding_list findings = { 0 };
	size_t kept = 0;

	vec_for_each(reason, &model->blind)
		note_gap(open, "not seen", reason->text);
	if (!layers[LAYER_MODULE].on)
		note_gap(open, "polling for queue pairs", layers[LAYER_MODULE].why_not.text);
	if (layers[LAYER_PACKETS].on && !layers[LAYER_OWNERS].on)
		note_gap(open, "flows have no owners", layers[LAYER_OWNERS].why_not.text);

	rules_evaluate(model, &findings);
	vec_for_each(finding, &findings)
		note_finding(open, finding);
	vec_free(&findings);

	vec_for_each(entry, open) {
		if (entry->seen)
			open->at[kept++] = *entry;
		else
			log_line("cleared: %s", entry->key);
	}
	open->n = kept;
	vec_for_each(entry, open)
		entry->seen = false;
}
