// SPDX-License-Identifier: GPL-2.0-only
/* The record's section about benchmarks: this node's part in each. */
#include "rules/bench.h"
#include "views/bench.h"
#include "views/handover.h"

/* A sweep's smaller sizes have no mark, and would fill pages. */
static bool is_worth_listing(const struct bench *bench, const struct bench_result *r)
{
	const struct bench_result *last = &bench->results.at[bench->results.n - 1];

	for (const struct bench_result *later = r + 1; r->verdict == VERDICT_PASS && later <= last;
	     later++)
		if (later->op == r->op && later->size > r->size &&
		    ends_are_same(&later->near, &r->near) && ends_are_same(&later->far, &r->far) &&
		    later->role == r->role)
			return false;
	return true;
}

static void describe(char *text, size_t size, const struct bench *bench,
		     const struct bench_result *r)
{
	if (r->trouble.kind && !(r->before_gbps > 0))
		text_append(text, size, "%s: %s", trouble_names[r->trouble.kind],
			    r->trouble.evidence);
	else if (bench->mode == BENCH_FAILOVER)
		text_append(text, size, "%s Gb/s before, %s at the end; longest outage %s ms",
			    figure_text(r->before_gbps).s, figure_text(r->after_gbps).s,
			    figure_text(r->outage_ms).s);
	else if (!isnan(r->gbps))
		text_append(text, size, "%s Gb/s", figure_text(r->gbps).s);
	if (!isnan(r->pass_gbps))
		text_append(text, size, " (expected %s)", figure_text(r->pass_gbps).s);
	if (!isnan(r->p50_us))
		text_append(text, size, "%sp50 %s us, p99 %s us", *text ? "; " : "",
			    figure_text(r->p50_us).s, figure_text(r->p99_us).s);
}

static void show_result(struct document *doc, const struct bench *bench,
			const struct bench_result *r, const struct bench_end *own)
{
	static const enum tone tones[] = { TONE_DOUBT, TONE_GOOD, TONE_DOUBT, TONE_BAD,
					   TONE_FAINT };
	char settings[TEXT_MAX / 4] = "", measured[TEXT_MAX / 4] = "";
	struct end_title peer = { "" };

	if (r->op == OP_COMMAND)
		append(settings, "the operator's command");
	else if (r->op == OP_TCP || r->mtu != PS_UNKNOWN)
		bench_append_settings(settings, sizeof(settings), r);
	if (r->op != OP_COMMAND)
		append(peer.s, "%s %s", own == &r->near ? "to" : "from",
		       end_title(own == &r->near ? &r->far : &r->near).s);
	describe(measured, sizeof(measured), bench, r);

	document_row(doc);
	document_word(doc, "started", "Started", bench->started ? text_utc(bench->started).s : NULL,
		      TONE_PLAIN);
	document_word(doc, "mode", "Run", bench_mode_names[bench->mode], TONE_PLAIN);
	document_word(doc, "load", "Load",
		      bench->mode == BENCH_MIXED ? bench_load_names[r->load] : "", TONE_PLAIN);
	document_code(doc, "port", "Port", r->op == OP_COMMAND ? "" : end_port_name(own));
	document_text(doc, "peer", "Peer", peer.s);
	document_text(doc, "settings", "Settings", settings);
	document_text(doc, "measured", "Measured", measured);
	document_word(doc, "proof", "On this port", r->proof ? bench_proof_names[r->proof] : NULL,
		      TONE_PLAIN);
	document_word(doc, "verdict", "Verdict", bench_verdict_names[r->verdict],
		      tones[r->verdict]);
}

void handover_benchmarks(struct document *doc, const struct handover *h)
{
	if (h->benches.n)
		document_heading(doc, "Benchmarks");
	document_grid(doc, "benchmarks", LAYOUT_TABLE);
	vec_for_each(bench, &h->benches) {
		vec_for_each(r, &bench->results) {
			const struct bench_end *own = result_end_on(r, h->snapshot->hostname);

			if (own && is_worth_listing(bench, r))
				show_result(doc, bench, r, own);
		}
	}
	document_grid_end(doc, NULL);
}
