// SPDX-License-Identifier: GPL-2.0-only
/* The commands that show the node once. */
#include "commands/feed.h"
#include "sources/process.h"
#include "sources/rdma.h"
#include "views/views.h"

typedef int viewer(struct output *out, struct model *model);

static int show(const struct options *options, struct model *model, viewer *view)
{
	struct output out = { .json = options->json };

	return output_finish(&out, view(&out, model));
}

static int report(const struct options *options, unsigned int want, viewer *view)
{
	CLEANUP(feed_close) struct feed feed = { options };
	struct error error;
	struct model *model = feed_next(&feed, want, &error);

	return model ? show(options, model, view) : log_failure(&error);
}

int command_status(const struct options *options)
{
	return report(options, 0, view_status);
}

int command_ports(const struct options *options)
{
	return report(options, 0, view_ports);
}

int command_flows(const struct options *options)
{
	CLEANUP(feed_close) struct feed feed = { options };
	struct error error;
	struct model *model = feed_next(&feed, WANT_FLOWS, &error);

	if (!model)
		return log_failure(&error);
	vec_keep(flow, &model->flows, !options->job || flow->owner.job == options->job);
	return show(options, model, view_flows);
}

int command_findings(const struct options *options)
{
	return options->job ? command_job_findings(options) : report(options, 0, view_findings);
}

int command_doctor(const struct options *options)
{
	return report(options, 0, view_doctor);
}

/* The agent has named those that it knows. */
static void identify_processes(struct model *model)
{
	vec_sort(&model->processes, owners_by_pid);
	vec_for_each(qp, &model->qps) {
		struct owner now;

		if (!qp->pid || model_process(model, qp->pid))
			continue;
		now = process_identify(qp->pid);
		*vec_push(&model->processes) = now.pid == qp->pid ? now : qp_owner(qp);
		vec_sort(&model->processes, owners_by_pid);
	}
}

/* The full listing asks the firmware and may hang, so the reader makes it, not the agent. */
int command_qps(const struct options *options)
{
	CLEANUP(feed_close) struct feed feed = { options };
	struct error error;
	struct model *model = feed_next(&feed, WANT_QPS, &error);
	qp_list listed = { 0 };

	if (!model)
		return log_failure(&error);

	/* What hides flows hides no queue pair. */
	model->blind.n = 0;
	if (rdma_read_qps(NULL, false, &listed, &error))
		*vec_push(&model->blind) = error;
	qps_merge(&model->qps, &listed);
	vec_free(&listed);
	if (model->s.restricted)
		model_restrict(model, geteuid());
	identify_processes(model);
	vec_keep(qp, &model->qps, !options->job || qp_full_owner(model, qp).job == options->job);
	vec_keep(failure, &model->failures, !options->job || failure->owner.job == options->job);
	return show(options, model, view_qps);
}
