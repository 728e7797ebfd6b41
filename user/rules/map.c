// SPDX-License-Identifier: GPL-2.0-only
/* Findings about the map itself. */
#include "rules/rules.h"

static void port_missing(const struct model *model, const struct missing_port *port,
			 struct finding *f)
{
	f->code = "port-missing";
	f->severity = SEVERITY_FAULT;
	f->blame = BLAME_NODE;
	f->expected_plane = model_plane_name(model, port->plane);

	append(f->summary, "%s, a port of the %s plane, is missing", port->named.pattern,
	       f->expected_plane);
	append(f->evidence, "%s:%u names %s, which matches no netdev, RDMA device or PCI address",
	       model->s.map_path, port->named.line, port->named.pattern);
	append(f->cause, "The device is gone, has no driver, or has another name on this node.");
	if (port->similar[0])
		append(f->fix, "If %s was meant, correct the map and reload it. Otherwise check",
		       port->similar);
	else
		append(f->fix, "Name the port in the map as planestat status lists it, or check");
	append(f->fix, " lspci and the kernel log for the device.");
}

static void map_refused(const struct model *model, struct finding *f)
{
	f->code = "map-refused";
	f->severity = SEVERITY_WARNING;
	f->blame = BLAME_NODE;
	f->cause_observed = true;

	append(f->summary, "the plane map could not be reloaded");
	append(f->evidence, "the agent is still using the map that it had before");
	append(f->cause, "%s", model->s.map_error.text);
	append(f->fix, "Correct the map before the agent next starts, then: kill -HUP %u",
	       model->s.agent_pid);
}

void rule_map(const struct model *model, finding_list *findings)
{
	vec_for_each(port, &model->missing)
		port_missing(model, port, vec_push(findings));
	if (model->s.map_error.text[0])
		map_refused(model, vec_push(findings));
}
