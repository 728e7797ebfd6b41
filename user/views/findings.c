// SPDX-License-Identifier: GPL-2.0-only
/* What is wrong now: the verdict first, then evidence, cause and fix. */
#include "lib/addr.h"
#include "views/views.h"

static void show_offence(struct output *out, const struct offence *offence)
{
	struct word texts[OFFENCE_PEERS] = { { "" } };
	const char *peers[OFFENCE_PEERS] = { texts[0].s };
	__u64 bytes = offence->bytes.tx;
	size_t n = offence->nr_peers;

	for (size_t i = 0; i < n; i++) {
		texts[i] = addr_text(&offence->peers[i]);
		peers[i] = texts[i].s;
	}
	if (!n && offence->lid) {
		append(texts[0].s, "lid:%u", offence->lid);
		n = 1;
	}
	ps_add(&bytes, offence->bytes.rx);

	output_texts(out, "peers", NULL, peers, n);
	output_text(out, "command", NULL, or_null(offence->owner.comm));
	output_text(out, "job", NULL, NULL);
	output_bytes(out, "bytes", NULL, bytes);
	output_text(out, "since", NULL, offence->since ? text_utc(offence->since).s : NULL);
}

static void show_finding(struct output *out, const struct finding *f)
{
	static const char *const whose[] = {
		[BLAME_JOB] = "the job's; do not drain the node",
		[BLAME_NODE] = "this node's",
		[BLAME_FABRIC] = "the peer's or the fabric's; do not drain the node",
	};
	static const struct offence none = { .bytes = { PS_UNKNOWN, PS_UNKNOWN } };
	const struct offence *offence = f->offence ?: &none;

	output_row(out);
	output_text(out, "code", NULL, f->code);
	output_text(out, "severity", NULL, severity_name(f->severity));
	output_text(out, "blame", NULL, blame_name(f->blame));
	output_text(out, "summary", NULL, f->summary);
	output_text(out, "expected_plane", NULL, f->expected_plane);
	output_text(out, "actual_plane", NULL, f->actual_plane);
	output_text(out, "netdev", NULL, or_null(f->netdev ?: ""));
	output_text(out, "device", NULL, or_null(f->device ?: ""));
	output_numbers(out, "pids", f->pids, f->nr_pids);
	show_offence(out, offence);
	output_text(out, "evidence", NULL, f->evidence);
	output_text(out, "cause", NULL, f->cause);
	output_flag(out, "cause_observed", f->cause_observed);
	output_text(out, "fix", NULL, f->fix);

	output_line(out, "%s %s%s: %s", f->severity == SEVERITY_FAULT ? "FAULT" : "WARNING",
		    f->code, offence->since ? text_local_time(offence->since, " since %T").s : "",
		    f->summary);
	output_line(out, "  evidence  %s", f->evidence);
	output_line(out, "  cause     %s (%s)", f->cause,
		    f->cause_observed ? "observed" : "inferred");
	output_line(out, "  fix       %s", f->fix);
	output_line(out, "  problem   %s", whose[f->blame]);
}

int view_findings(struct output *out, struct model *model)
{
	finding_list findings = { 0 };
	enum exit_code verdict;

	rules_evaluate(model, &findings);
	verdict = rules_verdict(model, &findings);
	if (!findings.n)
		output_line(
			out,
			verdict == EXIT_FINE ?
				"No findings." :
				"Cannot tell: nothing was found, but not everything can be seen.");

	output_list(out, "findings");
	vec_for_each(finding, &findings) {
		if (finding != findings.at)
			output_line(out, "%s", "");
		show_finding(out, finding);
	}
	output_list_end(out);
	vec_free(&findings);

	show_map_source(out, model);
	if (!(model->s.tables.by_role[PS_ROLE_COMPUTE] & model->s.tables.hosted))
		output_line(out, "There is no compute plane, so no traffic counts as a GPU leak.");
	show_limits(out, model);
	return verdict;
}
