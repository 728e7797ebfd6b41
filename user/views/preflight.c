// SPDX-License-Identifier: GPL-2.0-only
#include "lib/addr.h"
#include "views/preflight.h"

static void show_verdict_line(struct output *out, const struct forecast *forecast,
			      enum exit_code verdict)
{
	if (verdict == EXIT_FAULT || verdict == EXIT_WARNING)
		output_line(out, "%s %s", verdict == EXIT_FAULT ? "FAIL" : "WARN",
			    forecast->findings.at->summary);
	else if (verdict == EXIT_UNKNOWN)
		output_line(out, "UNKNOWN nothing wrong was found, but not everything can be seen");
	else if (compute_planes(forecast->model))
		output_line(out, "PASS a job started here would use the compute plane");
	else
		output_line(
			out,
			"PASS nothing would stop a job here, and there is no compute plane to miss");
	output_line(out, "%s", "");
}

static void show_choices(struct output *out, const struct forecast *forecast)
{
	const struct model *model = forecast->model;

	output_list(out, "choices");
	vec_for_each(choice, &forecast->choices) {
		output_row(out);
		output_text(out, "library", "LIBRARY", choice->library);
		output_text(out, "role", "ROLE", choice->role);
		output_text(out, "name", "CHOICE", choice->name);
		output_text(out, "address", "ADDRESS",
			    addr_is_absent(&choice->addr) ? NULL : addr_text(&choice->addr).s);
		output_text(out, "plane", "PLANE",
			    model_plane_name(model,
					     ps_rdma_plane(&model->s.tables, choice->planes)));
		output_text(out, "reason", "WHY", choice->why);
	}
	output_list_end(out);
	output_line(out, "%s", "");
}

static void show_surroundings(struct output *out, const struct habitat *h)
{
	bool limits = habitat_knows(h, PART_LIMITS), libraries = habitat_knows(h, PART_LIBRARIES);
	bool lifted = h->ipc_lock || h->memlock == MEMLOCK_UNLIMITED;
	const char *verbs = !libraries ? NULL : h->has_verbs ? "found" : "missing";
	unsigned int opened = 0;

	habitat_for_each(hca, h, hcas)
		opened += hca_opens(h, hca);
	output_object(out, "job");
	output_number(out, "uid", NULL, h->uid);
	output_text(out, "libibverbs", NULL, verbs);
	output_text(out, "plugin", NULL, or_null(h->plugin));
	output_text(out, "memlock", NULL, !limits ? NULL : lifted ? "unlimited" : "limited");
	output_bytes(out, "memlock_bytes", NULL, limits && !lifted ? h->memlock : PS_UNKNOWN);
	output_object_end(out);

	if (h->nr_hcas && libraries && habitat_knows(h, PART_NODES))
		output_line(out, "verbs     libibverbs is %s; %u of %u ports can be opened", verbs,
			    opened, h->nr_hcas);
	if (h->nr_hcas && limits)
		output_line(out, "memlock   %s", lifted ? "unlimited" : text_bytes(h->memlock).s);

	output_list(out, "settings");
	for (int variable = 0; variable < SETTINGS; variable++) {
		if (!habitat_get(h, variable))
			continue;
		output_row(out);
		output_text(out, "name", NULL, setting_name(variable));
		output_text(out, "value", NULL, habitat_get(h, variable));
		output_text(out, "file", NULL, habitat_file(h, h->settings[variable].origin));
		output_line(out, "setting   %s", setting_text(h, variable).text);
	}
	output_list_end(out);
}

/* Returns how many there are. */
static unsigned int show_right(struct output *out, const struct forecast *forecast,
			       const char *prefix)
{
	output_list(out, "use");
	for (int variable = 0; variable < SETTINGS; variable++) {
		const char *value = forecast->right.values[variable];
		char line[TEXT_MAX] = "";

		if (!*value)
			continue;
		output_row(out);
		output_text(out, "name", NULL, setting_name(variable));
		output_text(out, "value", NULL, value);
		setting_append(line, sizeof(line), variable, value);
		output_line(out, "%s%s", prefix, line);
	}
	output_list_end(out);
	return out->rows;
}

int view_preflight(struct output *out, const struct forecast *forecast)
{
	enum exit_code verdict = rules_verdict(forecast->model, &forecast->findings);

	show_verdict_line(out, forecast, verdict);
	show_choices(out, forecast);
	show_surroundings(out, forecast->h);
	show_right(out, forecast, "use       ");
	output_line(out, "%s", "");
	show_findings(out, &forecast->findings);
	if (forecast->findings.n)
		output_line(out, "%s", "");
	show_map_source(out, forecast->model);
	show_limits(out, forecast->model);
	return verdict;
}

int view_right_settings(struct output *out, const struct forecast *forecast)
{
	if (!forecast->model->s.map_path[0])
		output_line(out, "# The planes were inferred, as there is no plane map.");
	if (!show_right(out, forecast, "export ")) {
		log_line(
			"no port of an in-band or a compute plane is up here, so there is nothing to set");
		return EXIT_UNKNOWN;
	}
	/* What no setting mends is for preflight itself to tell. */
	return EXIT_FINE;
}
