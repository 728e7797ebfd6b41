// SPDX-License-Identifier: GPL-2.0-only
/* The record's outline, and its sections about what was found. */
#include "rules/acceptance.h"
#include "views/handover.h"

typedef VEC(struct finding_record) record_list;

static bool is_listed(const record_list *records, const struct finding_record *wanted)
{
	vec_for_each(f, records)
		if (!strcmp(f->code, wanted->code) && !strcmp(f->summary, wanted->summary))
			return true;
	return false;
}

/* The audit's and the running node's, the gravest first. */
static void gather_findings(const struct handover *h, record_list *records)
{
	for (int severity = SEVERITY_FAULT; severity >= SEVERITY_INFO; severity--) {
		vec_for_each(f, &h->audit->findings)
			if ((int)f->severity == severity)
				*vec_push(records) = finding_record(f);
		/* The audit looks for missing ports too, and by the map that now counts. */
		vec_for_each(f, &h->snapshot->findings)
			if ((int)f->severity == severity && strcmp(f->code, "port-missing") &&
			    (f->owner.pid || !is_listed(records, f)))
				*vec_push(records) = *f;
	}
}

static void show_verdict(struct document *doc, const struct handover *h,
			 const record_list *findings, const struct test_result *tests)
{
	unsigned int counts[SEVERITY_FAULT + 1] = { 0 }, waived = 0;
	bool failed = false, open = false;
	text_list untested = { 0 };
	struct phrase text = { "" };

	vec_for_each(f, findings) {
		counts[f->severity]++;
		waived += f->waived;
	}
	for (int test = 0; test < ACCEPTANCE_TESTS; test++) {
		failed |= h->audit->facts->map.acceptance[test].passed == WISH_NO ||
			  (tests[test].measured && tests[test].state == TEST_FAILED);
		if (tests[test].state == TEST_NOT_RUN)
			text_list_add(&untested, "%s", tests[test].title);
	}
	open = untested.n || audit_verdict(h->audit) == EXIT_UNKNOWN;

	if (counts[SEVERITY_FAULT] || failed)
		document_word(doc, "verdict", "Verdict", "fault", TONE_BAD);
	else if (counts[SEVERITY_WARNING] || open)
		document_word(doc, "verdict", "Verdict",
			      counts[SEVERITY_WARNING] ? "warning" : "incomplete", TONE_DOUBT);
	else
		document_word(doc, "verdict", "Verdict", "pass", TONE_GOOD);

	append(text.s, "%u fault%s, %u warning%s, %u waived", counts[SEVERITY_FAULT],
	       counts[SEVERITY_FAULT] == 1 ? "" : "s", counts[SEVERITY_WARNING],
	       counts[SEVERITY_WARNING] == 1 ? "" : "s", waived);
	document_word(doc, NULL, "Findings", text.s, TONE_PLAIN);
	document_number(doc, "faults", NULL, counts[SEVERITY_FAULT]);
	document_number(doc, "warnings", NULL, counts[SEVERITY_WARNING]);
	document_number(doc, "waived", NULL, waived);

	text.s[0] = '\0';
	vec_for_each(title, &untested)
		append_item(text.s, ", ", *title);
	document_word(doc, NULL, "Not tested", text.s, TONE_PLAIN);
	document_list(doc, "not_tested", NULL, &untested, TONE_PLAIN);
}

static void show_summary(struct document *doc, const struct handover *h,
			 const record_list *findings, const struct test_result *tests)
{
	const struct facts *facts = h->audit->facts;
	const struct host_details *host = &facts->inventory.host;
	struct phrase product = { "" };

	append(product.s, "%s%s%s", host->vendor, *host->vendor && *host->product ? " " : "",
	       host->product);
	document_grid(doc, "summary", LAYOUT_RECORD);
	show_verdict(doc, h, findings, tests);
	document_text(doc, "node", "Node", or_null(h->snapshot->hostname));
	document_text(doc, "product", "Product", or_null(product.s));
	document_word(doc, "taken", "Taken",
		      h->snapshot->taken ? text_utc(h->snapshot->taken).s : NULL, TONE_PLAIN);
	document_text(doc, "map", NULL, facts->map.path);
	document_text(doc, NULL, "Plane map",
		      or_null(facts->map.path) ?: "none; the planes were inferred");
	document_word(doc, "written_by", "Written by", "planestat " PLANESTAT_VERSION, TONE_PLAIN);
	if (doc->out.json)
		output_flag(&doc->out, "redacted", doc->redactor);
	document_grid_end(doc, NULL);
	if (doc->redactor)
		document_line(
			doc,
			"Addresses, MACs, GUIDs, serial numbers and names are stand-ins, the same "
			"throughout. Addresses that share a subnet still do.");
}

static void show_acceptance(struct document *doc, const struct map *map,
			    const struct test_result *tests)
{
	static const char *const states[] = { "not run", "passed", "failed", "recorded by hand" };
	static const enum tone tones[] = { TONE_DOUBT, TONE_GOOD, TONE_BAD, TONE_PLAIN };

	document_heading(doc, "Acceptance tests");
	document_grid(doc, "acceptance", LAYOUT_TABLE);
	for (int test = 0; test < ACCEPTANCE_TESTS; test++) {
		const struct acceptance *record = &map->acceptance[test];

		document_row(doc);
		document_word(doc, "test", NULL, acceptance_names[test], TONE_PLAIN);
		document_word(doc, NULL, "Test", tests[test].title, TONE_PLAIN);
		document_word(doc, "result", "Result", states[tests[test].state],
			      tones[tests[test].state]);
		document_text(doc, "evidence", "Evidence", tests[test].evidence);
		document_word(doc, "recorded", "On record",
			      !record->passed		 ? "" :
			      record->passed == WISH_YES ? "passed" :
							   "failed",
			      !record->passed		 ? TONE_PLAIN :
			      record->passed == WISH_YES ? TONE_GOOD :
							   TONE_BAD);
		document_text(doc, "by", "By", record->by);
		document_text(doc, "date", "Date", record->date);
		document_text(doc, "note", "Note", record->note);
	}
	document_grid_end(doc, NULL);
}

static void show_finding_card(struct document *doc, const struct finding_record *f)
{
	static const enum tone tones[] = { TONE_PLAIN, TONE_DOUBT, TONE_BAD };
	char cause[sizeof(f->cause) + 16] = "", waiver[sizeof(f->waiver_reason) + 32] = "";

	append(cause, "%s (%s)", f->cause, f->cause_observed ? "observed" : "inferred");
	if (f->waiver_reason[0])
		append(waiver, "%s %s: %s", f->waived ? "until" : "expired on", f->waiver_expires,
		       f->waiver_reason);
	document_row(doc);
	document_text(doc, "summary", "Summary", f->summary);
	document_word(doc, "severity", NULL, severity_name(f->severity), TONE_PLAIN);
	document_word(doc, NULL, "Severity", f->waived ? "waived" : severity_name(f->severity),
		      tones[f->severity]);
	document_word(doc, "code", "Code", f->code, TONE_CODE);
	document_word(doc, "blame", "Whose problem", blame_name(f->blame), TONE_PLAIN);
	document_text(doc, "netdev", NULL, f->netdev);
	document_text(doc, "device", NULL, f->device);
	document_word(doc, "since", "Since", f->since ? text_utc(f->since).s : "", TONE_PLAIN);
	document_text(doc, "evidence", "Evidence", f->evidence);
	document_text(doc, "cause", "Cause", cause);
	document_text(doc, "fix", "Fix", f->fix);
	document_text(doc, "waiver", "Waiver", waiver);
}

static void show_findings(struct document *doc, const struct handover *h,
			  const record_list *findings)
{
	document_heading(doc, "Findings");
	document_grid(doc, "findings", LAYOUT_CARDS);
	vec_for_each(f, findings)
		show_finding_card(doc, f);
	document_grid_end(doc, "Nothing was found, in what could be checked.");
	if (h->remapped && h->snapshot->findings.n)
		document_line(
			doc,
			"Findings about traffic are as the node judged them, by the map that it had.");
}

static void show_waivers(struct document *doc, const struct model *model)
{
	document_heading(doc, "Waivers");
	document_grid(doc, "waivers", LAYOUT_TABLE);
	vec_for_each(waiver, &model->waivers) {
		bool holds = model->s.now < waiver->until;
		struct word job = { "" };

		if (!waiver_is_for_node(model, waiver))
			continue;
		if (waiver->job)
			append(job.s, "%u", waiver->job);
		document_row(doc);
		document_word(doc, "code", "Finding", waiver->code, TONE_CODE);
		document_text(doc, "port", "Port", waiver->port);
		document_text(doc, "command", "Command", waiver->command);
		document_text(doc, "job", "Job", job.s);
		document_text(doc, "reason", "Reason", waiver->reason);
		document_word(doc, "expires", "Last day", waiver->expires, TONE_PLAIN);
		document_word(doc, "state", "State", holds ? "in force" : "expired",
			      holds ? TONE_PLAIN : TONE_DOUBT);
	}
	document_grid_end(doc, "The map has none for this node.");
}

static bool is_skipped_alike(const struct check *a, const struct check *b)
{
	return b->outcome == CHECK_NOT_MADE && a->group == b->group && !strcmp(a->name, b->name) &&
	       !strcmp(a->detail, b->detail);
}

static void show_unchecked(struct document *doc, const struct handover *h)
{
	document_heading(doc, "Not checked");
	document_grid(doc, "not_checked", LAYOUT_TABLE);
	vec_for_each(check, &h->audit->checks) {
		const struct check *first = NULL;
		char subjects[TEXT_MAX] = "";

		vec_for_each(other, &h->audit->checks) {
			if (check->outcome != CHECK_NOT_MADE || !is_skipped_alike(check, other))
				continue;
			first = first ?: other;
			append_item(subjects, ", ", other->subject);
		}
		if (first != check)
			continue;
		document_row(doc);
		document_word(doc, "group", "Group", audit_group_name(check->group), TONE_PLAIN);
		document_word(doc, "check", "Check", check->name, TONE_PLAIN);
		document_text(doc, "of", "Of", subjects);
		document_text(doc, "reason", "Why not", check->detail);
	}
	vec_for_each(reason, &h->snapshot->blind) {
		document_row(doc);
		document_word(doc, "group", "Group", "traffic", TONE_PLAIN);
		document_word(doc, "check", "Check", "", TONE_PLAIN);
		document_text(doc, "of", "Of", "");
		document_text(doc, "reason", "Why not", reason->text);
	}
	document_grid_end(doc, "Every check was made.");
	document_line(doc, "The switches' own configuration cannot be checked from a node.");
}

/* Which part of the time that was asked for the events cover. */
static void show_coverage(struct document *doc, const struct snapshot *snapshot, __s64 since_ms)
{
	__s64 from_ms = MAX(since_ms, snapshot->events_since_ms);
	char missing[sizeof(struct error) * 2] = "";

	if (snapshot->more_events && snapshot->events.n)
		from_ms = MAX(from_ms, snapshot->events.at->time_ms);
	if (snapshot->no_events.text[0]) {
		copy_name(missing, snapshot->no_events.text);
	} else {
		if (from_ms > since_ms)
			copy_name(missing,
				  "earlier events, which planestat events lists on the node");
		if (!snapshot->agent_pid)
			append_item(missing, "; ", "the latest, as no agent was running");
	}
	document_grid(doc, "history", LAYOUT_RECORD);
	document_word(doc, "since", "Since", text_utc(from_ms / 1000).s, TONE_PLAIN);
	document_text(doc, "missing", "Missing", missing);
	document_grid_end(doc, NULL);
}

static void show_events(struct document *doc, const struct handover *h)
{
	const struct snapshot *snapshot = h->snapshot;
	__s64 since_ms = MAX(snapshot->taken * 1000 - (__s64)h->span_ms, 0);

	document_heading(doc, "Events");
	show_coverage(doc, snapshot, since_ms);
	document_grid(doc, "events", LAYOUT_TABLE);
	vec_for_each(event, &snapshot->events) {
		if (event->time_ms < since_ms)
			continue;
		document_row(doc);
		document_word(doc, "time", "Time", text_utc(event->time_ms / 1000).s, TONE_PLAIN);
		document_word(doc, "kind", "Kind", event->kind, TONE_CODE);
		document_text(doc, "text", "Event", event->text);
	}
	document_grid_end(doc, snapshot->no_events.text[0] ? NULL : "None was recorded.");
}

void view_handover(struct document *doc, const struct handover *h)
{
	const struct facts *facts = h->audit->facts;
	struct test_result tests[ACCEPTANCE_TESTS];
	struct phrase title = { "Handover record" };
	record_list findings = { 0 };

	gather_findings(h, &findings);
	for (int test = 0; test < ACCEPTANCE_TESTS; test++)
		tests[test] = acceptance_judge(h->audit, &h->benches, test);
	if (h->snapshot->hostname[0])
		append(title.s, ": %s", h->snapshot->hostname);

	document_begin(doc, title.s);
	show_summary(doc, h, &findings, tests);
	show_acceptance(doc, &facts->map, tests);
	handover_benchmarks(doc, h);
	show_findings(doc, h, &findings);
	show_waivers(doc, facts->model);
	handover_planes(doc, facts);
	handover_ports(doc, facts);
	handover_versions(doc, facts);
	show_unchecked(doc, h);
	show_events(doc, h);
	document_end(doc);
	vec_free(&findings);
}
