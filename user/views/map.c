// SPDX-License-Identifier: GPL-2.0-only
/* What a map makes of this node's ports. */
#include "views/views.h"

int view_map(struct output *out, struct model *model)
{
	output_list(out, "ports");
	for (unsigned int row = 0; row < model->s.tables.nr_ports; row++) {
		output_row(out);
		show_port(out, model, row);
	}
	output_list_end(out);

	output_list(out, "missing");
	vec_for_each(port, &model->missing) {
		output_row(out);
		output_text(out, "name", NULL, port->named.pattern);
		output_text(out, "plane", NULL, model_plane_name(model, port->plane));
		output_number(out, "line", NULL, port->named.line);
		output_line(out, "%s:%u: %s is not on this node%s%s%s", model->s.map_path,
			    port->named.line, port->named.pattern,
			    *port->similar ? "; did you mean " : ".", port->similar,
			    *port->similar ? "?" : "");
	}
	output_list_end(out);
	show_map_source(out, model);
	return EXIT_FINE;
}
