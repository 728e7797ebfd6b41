// SPDX-License-Identifier: GPL-2.0-only
/* The record's planes: the diagram, and what the map says of each. */
#include <planestat/judge.h>
#include "lib/addr.h"
#include "model/services.h"
#include "views/handover.h"

#define SILENT "not stated"

static bool is_in(const struct ps_tables *t, unsigned int row, unsigned int plane)
{
	return plane ? ps_all_served(t, row) & PS_PLANE_BIT(plane) : !ps_all_served(t, row);
}

static void draw_port(struct document *doc, const struct facts *facts, unsigned int row,
		      unsigned int plane)
{
	const struct ps_tables *t = &facts->model->s.tables;
	const struct port_details *details = inventory_port(&facts->inventory, facts->model, row);
	const struct port *port = &facts->model->s.ports[row];
	struct word note = port->up ? speed_text(details_mbps(details)) : (struct word){ "down" };

	if (port->bond[0])
		append_item(note.s, ", ", port->bond);
	for (unsigned int i = 0; i < t->nr_vlans; i++)
		if (t->vlans[i].port == row && (t->vlans[i].planes & PS_PLANE_BIT(plane)))
			append(note.s, "%sVLAN %u", *note.s ? ", " : "", t->vlans[i].id);
	if (port->spare || port->internal)
		append_item(note.s, ", ", port->spare ? "spare" : "NVSwitch");
	document_draw(doc, &(struct diagram_row){ port_title(facts->model, row).s, note.s,
						  neighbour_title(&details->neighbour).s,
						  .down = !port->up });
}

static void draw_plane(struct document *doc, const struct facts *facts, unsigned int plane)
{
	const struct ps_tables *t = &facts->model->s.tables;
	const struct bmc *bmc = &facts->inventory.bmc;
	enum ps_role role = t->planes[plane].role;
	struct phrase name = { "" }, note = { "" };
	bool any = false;

	for (unsigned int row = 0; row < t->nr_ports; row++)
		any |= is_in(t, row, plane);
	if (!plane && !any)
		return;
	copy_name(name.s, plane ? t->planes[plane].name : "in no plane");
	if (plane && strcmp(name.s, ps_role_name(role)))
		copy_name(note.s, ps_role_name(role));
	for (unsigned int i = 0, n = 0; i < t->nr_subnets && plane && n < 2; i++)
		if (t->subnets[i].planes & PS_PLANE_BIT(plane))
			append_item(note.s, ", ",
				    n++ ? "…" :
					  addr_prefix_text(&t->subnets[i].prefix,
							   t->subnets[i].length)
						    .s);
	document_draw(doc, &(struct diagram_row){ name.s, note.s, .role = role, .is_plane = true });

	for (unsigned int row = 0; row < t->nr_ports; row++)
		if (is_in(t, row, plane))
			draw_port(doc, facts, row, plane);
	vec_for_each(missing, &facts->model->missing)
		if (missing->plane == plane)
			document_draw(doc, &(struct diagram_row){ missing->named.pattern, "missing",
								  .down = true });
	if (role == PS_ROLE_OOB && !any)
		document_draw(doc, &(struct diagram_row){ "BMC", bmc->shared == ANSWER_YES ?
									 "shares a host NIC" :
									 "not seen by the host" });
}

static void show_stated(struct document *doc, const char *key, const char *title, const char *text)
{
	document_text(doc, key, NULL, text);
	if (*text)
		document_text(doc, NULL, title, text);
	else
		document_word(doc, NULL, title, SILENT, TONE_FAINT);
}

static void show_stated_list(struct document *doc, const char *key, const char *title,
			     text_list *list)
{
	bool stated = list->n;

	document_list(doc, key, stated ? title : NULL, list, TONE_CODE);
	if (!stated)
		document_word(doc, NULL, title, SILENT, TONE_FAINT);
}

static void show_capacity(struct document *doc, const char *key, const char *title, __u64 mbps)
{
	document_number(doc, key, NULL, or_unknown(mbps));
	show_stated(doc, NULL, title, speed_text(or_unknown(mbps)).s);
}

static void list_services(text_list *list, const service_list *services)
{
	vec_for_each(service, services) {
		unsigned int both = PS_SERVICE_TCP | PS_SERVICE_UDP, flags = service->flags & both;
		const char *name = service_name(service->first);
		struct word text = { "" };

		append(text.s, "%s%s%u", name ?: "", name ? " " : "", service->first);
		if (service->last != service->first)
			append(text.s, "-%u", service->last);
		text_list_add(list, "%s%s", text.s,
			      flags == both	      ? "" :
			      flags == PS_SERVICE_TCP ? "/tcp" :
							"/udp");
	}
}

static void show_plane(struct document *doc, const struct facts *facts, unsigned int index)
{
	const struct ps_tables *t = &facts->model->s.tables;
	const struct map_plane *plane = &facts->map.planes[index];
	text_list list = { 0 };

	document_row(doc);
	document_text(doc, "name", "Plane", plane->name);
	document_word(doc, "role", "Role", ps_role_name(plane->role), TONE_PLAIN);
	for (unsigned int i = 0; i < t->nr_subnets; i++)
		if (t->subnets[i].planes & PS_PLANE_BIT(index))
			text_list_add(
				&list, "%s",
				addr_prefix_text(&t->subnets[i].prefix, t->subnets[i].length).s);
	document_list(doc, "subnets", "Subnets", &list, TONE_CODE);
	show_stated(doc, "owner", "Owner", plane->design.owner);
	vec_for_each(source, &plane->design.permitted_sources)
		text_list_add(&list, "%s", addr_prefix_text(&source->prefix, source->length).s);
	show_stated_list(doc, "permitted_sources", "Permitted sources", &list);
	list_services(&list, &plane->design.permitted_services);
	show_stated_list(doc, "permitted_services", "Permitted services", &list);
	show_capacity(doc, "capacity_mbps", "Capacity", plane->design.capacity_mbps);
	show_capacity(doc, "degraded_mbps", "After one fault", plane->design.degraded_mbps);
	show_stated(doc, "telemetry", "Telemetry", plane->design.telemetry);
}

void handover_planes(struct document *doc, const struct facts *facts)
{
	unsigned int planes = facts->map.nr_planes;

	document_heading(doc, "Planes");
	/* The ports that are in none come last. */
	for (unsigned int i = 1; i <= planes; i++)
		draw_plane(doc, facts, i % planes);
	document_draw_end(doc);

	document_grid(doc, "planes", LAYOUT_TABLE);
	for (unsigned int i = 1; i < planes; i++)
		show_plane(doc, facts, i);
	document_grid_end(doc, "No plane was found.");
}
