// SPDX-License-Identifier: GPL-2.0-only
/* The commands that show a model: the agent's if one is running, or else their own. */
#include <limits.h>
#include "agent/client.h"
#include "commands/commands.h"
#include "sources/files.h"
#include "sources/rdma.h"
#include "views/views.h"

typedef int viewer(struct output *out, struct model *model);

static bool is_same_file(const char *a, const char *b)
{
	char real_a[PATH_MAX], real_b[PATH_MAX];

	return realpath(a, real_a) && realpath(b, real_b) && !strcmp(real_a, real_b);
}

static struct model *obtain(const struct options *options, unsigned int want, struct error *error)
{
	const char *map = options->collector.map_path;
	struct model *model = NULL;
	int err = files_are_live() ? client_fetch(want, &model, error) : -ESRCH;
	struct collector_options alone = options->collector;

	if (!err && (!map || is_same_file(map, model->s.map_path)))
		return model;
	model_free(model);
	if (err && err != -ESRCH)
		return NULL;

	alone.beside_agent = !err;
	model = collect_once(&alone, want, error);
	if (model && files_are_live() && geteuid())
		model_restrict(model, geteuid());
	return model;
}

static int show(const struct options *options, struct model *model, viewer *view)
{
	struct output out = { .json = options->json };

	return output_finish(&out, view(&out, model));
}

static int report(const struct options *options, unsigned int want, viewer *view)
{
	struct error error;
	CLEANUP(model_freep) struct model *model = obtain(options, want, &error);

	return model ? show(options, model, view) : log_failure(&error);
}

int command_status(const struct options *options)
{
	return report(options, 0, view_status);
}

int command_flows(const struct options *options)
{
	return report(options, WANT_FLOWS, view_flows);
}

int command_findings(const struct options *options)
{
	return report(options, 0, view_findings);
}

int command_doctor(const struct options *options)
{
	return report(options, 0, view_doctor);
}

/* The full listing asks the firmware and may hang, so the reader makes it, not the agent. */
int command_qps(const struct options *options)
{
	struct error error;
	CLEANUP(model_freep) struct model *model = obtain(options, WANT_QPS, &error);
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
	return show(options, model, view_qps);
}
