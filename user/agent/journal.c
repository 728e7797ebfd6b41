// SPDX-License-Identifier: GPL-2.0-only
#include "agent/journal.h"
#include "model/event_queue.h"
#include "rules/rules.h"

/* A thousand ranks leaking at once would otherwise flood the log. The history has its own limit. */
#define MAX_LOGGED 64

static struct journal_entry *find(const struct journal *open, const char *key)
{
	vec_for_each(entry, &open->entries)
		if (!strncmp(entry->key, key, sizeof(entry->key) - 1))
			return entry;
	return NULL;
}

/* @f is NULL for something that cannot be seen. */
static void note(struct journal *open, const char *key, const char *line, const struct finding *f)
{
	struct journal_entry *entry = find(open, key);

	if (!entry) {
		entry = vec_push(&open->entries);
		copy_name(entry->key, key);
		entry->since_ms = now_ms();
		entry->finding = f;
		if (f) {
			copy_name(entry->subject.netdev, f->netdev ?: "");
			copy_name(entry->subject.device, f->device ?: "");
		}
		event_postf(EVENTS_FINDING, f ? "finding-raised" : "blind", &entry->subject, "%s",
			    line);
	}
	entry->seen = true;
	if (!entry->logged && open->logged < MAX_LOGGED) {
		entry->logged = true;
		open->logged++;
		log_line("%s", line);
	}
}

static void clear(struct journal *open, const struct journal_entry *entry)
{
	struct history_event event =
		event_now(entry->finding ? "finding-cleared" : "blind-cleared", &entry->subject);

	event.duration_ms = now_ms() - entry->since_ms;
	append(event.text, "cleared after %s: %s", event_duration_text(event.duration_ms).s,
	       entry->key);
	event_post(EVENTS_FINDING, &event);
	if (entry->logged) {
		open->logged--;
		log_line("cleared: %s", entry->key);
	}
}

static void note_finding(struct journal *open, const struct finding *f)
{
	char key[TEXT_MAX] = "", line[TEXT_MAX] = "";

	append(key, "%s%s: %s", f->waived ? "waived " : "", f->code, f->summary);
	if (f->owner && owner_group(f->owner).s[0])
		append(key, " (%s)", owner_group(f->owner).s);
	else if (f->owner && f->owner->pid)
		append(key, " (pid %u)", f->owner->pid);
	append(line, "%s %s: %s: %s", f->waived ? "waived" : severity_name(f->severity), f->code,
	       f->summary, f->evidence);
	note(open, key, line, f);
}

static void note_gap(struct journal *open, const char *what, const char *why)
{
	char line[TEXT_MAX] = "", key[TEXT_MAX] = "";

	append(line, "%s: %s", what, why);
	/* What follows a second colon may hold a count that keeps growing. */
	append(key, "%s: %.*s", what, (int)strcspn(why, ":"), why);
	note(open, key, line, NULL);
}

void journal_update(struct journal *open, const struct model *model, struct jobs *jobs)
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
	vec_for_each(finding, &findings) {
		struct finding_record record = finding_record(finding);

		note_finding(open, finding);
		if (record.owner.job)
			jobs_note_finding(jobs, &record, model->s.now);
	}
	jobs_clear_findings(jobs, model->s.now);
	vec_free(&findings);

	vec_for_each(entry, &open->entries) {
		if (entry->seen)
			open->entries.at[kept++] = *entry;
		else
			clear(open, entry);
	}
	open->entries.n = kept;
	vec_for_each(entry, &open->entries)
		entry->seen = false;
}
