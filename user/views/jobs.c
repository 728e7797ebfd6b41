// SPDX-License-Identifier: GPL-2.0-only
/* Each job's bytes by plane, and one job's findings, past and present. */
#include "views/views.h"

/* What a port may carry for others, as one job ends and the next begins, and still count as one's alone. */
#define NEGLIGIBLE_BYTES (1 << 20)

/* From the weakest claim to the strongest; a plane's is the weakest of its ports'. */
enum basis { BASIS_SHARED, BASIS_QUEUE_PAIRS, BASIS_ALONE, BASIS_NONE };

struct plane_total {
	const struct job_share *first;
	__s64 first_ms, last_ms;
	__u32 uid;
	struct ps_bytes ip, rdma, ports;
	enum basis basis;
};

static void add_share(struct plane_total *total, const struct job_share *share)
{
	__u64 shared = share->shared.tx;
	enum basis basis = BASIS_ALONE;

	total->first_ms = MIN(total->first_ms, share->first_ms);
	total->last_ms = MAX(total->last_ms, share->last_ms);
	total->uid = total->uid ?: share->uid;
	if (!share->device[0]) {
		ps_add_bytes(&total->ip, share->bytes);
		return;
	}

	ps_add(&shared, share->shared.rx);
	if (shared > NEGLIGIBLE_BYTES)
		basis = share->counted.tx == PS_UNKNOWN ? BASIS_SHARED : BASIS_QUEUE_PAIRS;
	total->basis = MIN(total->basis, basis);
	ps_add_bytes(&total->rdma, basis == BASIS_ALONE ? share->bytes : share->counted);
	ps_add_bytes(&total->ports, share->bytes);
	ps_add_bytes(&total->ports, share->shared);
}

static void show_total(struct output *out, const struct plane_total *total)
{
	static const char *const keys[] = { "shared", "queue-pairs", "alone", NULL };
	static const char *const words[] = { "unknown: it shared a port", "counted per queue pair",
					     "alone on its ports", NULL };

	output_row(out);
	output_number(out, "job", "JOB", total->first->job);
	output_number(out, "uid", NULL, total->uid == NO_UID ? PS_UNKNOWN : total->uid);
	output_text(out, "user", "USER", user_name(total->uid));
	output_text(out, "plane", "PLANE", or_null(total->first->plane));
	output_bytes(out, "rdma.tx_bytes", "RDMA TX", total->rdma.tx);
	output_bytes(out, "rdma.rx_bytes", "RDMA RX", total->rdma.rx);
	output_bytes(out, "ip.tx_bytes", "IP TX", total->ip.tx);
	output_bytes(out, "ip.rx_bytes", "IP RX", total->ip.rx);
	output_text(out, "rdma_basis", NULL, keys[total->basis]);
	output_bytes(out, "rdma_ports.tx_bytes", NULL, total->ports.tx);
	output_bytes(out, "rdma_ports.rx_bytes", NULL, total->ports.rx);
	output_text(out, "first", NULL, text_utc(total->first_ms / 1000).s);
	output_text(out, "last", NULL, text_utc(total->last_ms / 1000).s);
	output_text(out, NULL, "LAST ACTIVE", text_local_time(total->last_ms / 1000, "%F %T").s);
	output_text(out, NULL, "RDMA BYTES", words[total->basis]);
}

static int by_job_and_plane(const void *a, const void *b)
{
	const struct job_share *x = a, *y = b;

	return COMPARE(x->job, y->job) ?: strcmp(x->plane, y->plane);
}

static void show_shares(struct output *out, struct model *model)
{
	const struct job_share *end = model->shares.at + model->shares.n;

	vec_sort(&model->shares, by_job_and_plane);
	output_list(out, "jobs");
	for (const struct job_share *share = model->shares.at; share != end;) {
		struct plane_total total = { share, share->first_ms, .basis = BASIS_NONE };

		while (share != end && !by_job_and_plane(share, total.first))
			add_share(&total, share++);
		show_total(out, &total);
	}
	output_list_end(out);
}

static bool counts_jobs(const struct model *model)
{
	return model->s.layers[LAYER_OWNERS].on && model->s.layers[LAYER_PACKETS].on;
}

static void show_job_limits(struct output *out, struct model *model)
{
	if (!counts_jobs(model) && model->s.layers[LAYER_PACKETS].on)
		model_blind(model, "the jobs now running: the socket hooks are off: %s",
			    model->s.layers[LAYER_OWNERS].why_not.text);
	if (model->s.restricted)
		output_line(
			out,
			"Only your own jobs are shown, and only those that this agent has seen.");
	show_limits(out, model);
}

int view_jobs(struct output *out, struct model *model)
{
	if (!model->shares.n)
		output_line(out, "No job's traffic has been recorded.");
	show_shares(out, model);
	show_job_limits(out, model);
	return model->shares.n || counts_jobs(model) ? EXIT_FINE : EXIT_UNKNOWN;
}

static int gravest_then_latest(const void *a, const void *b)
{
	const struct finding_record *x = a, *y = b;

	return COMPARE(y->severity, x->severity) ?: COMPARE(y->since, x->since);
}

/* An open finding is shown as it is now, not as the agent last noted it. */
static void add_open_findings(struct model *model, __u32 job)
{
	finding_list findings = { 0 };

	rules_evaluate(model, &findings);
	vec_for_each(finding, &findings) {
		struct finding_record now = finding_record(finding), *noted = NULL;

		if (now.owner.job != job)
			continue;
		vec_for_each(kept, &model->job_findings)
			if (!kept->cleared && !strcmp(kept->code, now.code) &&
			    !strcmp(kept->device, now.device) &&
			    (!noted || kept->since > noted->since))
				noted = kept;
		*(noted ?: vec_push(&model->job_findings)) = now;
	}
	vec_free(&findings);
}

int view_job_findings(struct output *out, struct model *model, __u32 job)
{
	enum severity worst = SEVERITY_INFO;
	bool known;

	add_open_findings(model, job);
	vec_sort(&model->job_findings, gravest_then_latest);
	known = model->shares.n || model->job_findings.n;
	if (!known)
		output_line(
			out,
			"Cannot tell: nothing is known of job %u. It has moved no bytes here that were seen.",
			job);
	else if (!model->job_findings.n)
		output_line(
			out,
			model->blind.n ?
				"Cannot tell: nothing was found for job %u, but not everything can be seen." :
				"No findings for job %u.",
			job);

	output_list(out, "findings");
	vec_for_each(record, &model->job_findings) {
		worst = MAX(worst, record->severity);
		show_finding(out, record);
	}
	output_list_end(out);
	if (model->shares.n)
		output_line(out, "%s", "");
	show_shares(out, model);
	show_map_source(out, model);
	show_job_limits(out, model);
	return severity_verdict(worst, !known || model->blind.n);
}
