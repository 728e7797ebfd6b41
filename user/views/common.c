// SPDX-License-Identifier: GPL-2.0-only
#include <pwd.h>
#include "views/views.h"

#define USERS_KEPT 64

/* A lookup may go to LDAP, and a hundred thousand flows have only a few users. */
const char *user_name(__u32 uid)
{
	static struct {
		bool known;
		__u32 uid;
		char name[40];
	} users[USERS_KEPT];
	typeof(*users) *user = &users[uid % USERS_KEPT];

	if (uid == NO_UID)
		return NULL;
	if (!user->known || user->uid != uid) {
		const struct passwd *entry = getpwuid(uid);

		*user = (typeof(*user)){ true, uid };
		copy_name(user->name, entry ? entry->pw_name : "");
	}
	return or_null(user->name);
}

void show_identity(struct output *out, const struct owner *owner, const char *user)
{
	if (!out->json)
		return;
	output_text(out, "command", NULL, or_null(owner->comm));
	output_number(out, "uid", NULL, owner->uid == NO_UID ? PS_UNKNOWN : owner->uid);
	output_text(out, "user", NULL, user);
	output_number(out, "job", NULL, or_unknown(owner->job));
	output_text(out, "container", NULL, or_null(owner_container(owner).s));
	output_text(out, "pod", NULL, or_null(owner_pod(owner).s));
	output_flag(out, "kernel", owner->kernel);
	output_text(out, "client", NULL, owner_client(owner));
}

void show_owner(struct output *out, const struct owner *owner)
{
	struct word pid = { "" };

	output_number(out, "pid", NULL, or_unknown(owner->pid));
	show_identity(out, owner, user_name(owner->uid));
	if (out->json)
		return;
	append(pid.s, "%u", owner->pid);
	output_text(out, NULL, "PID", owner->kernel ? "kernel" : owner->pid ? pid.s : "?");
	output_text(out, NULL, "COMMAND", or_null(owner->comm));
	output_text(out, NULL, "USER", user_name(owner->uid));
	output_text(out, NULL, "PART OF", owner_client(owner) ?: or_null(owner_group(owner).s));
}

void show_verdict(struct output *out, const struct model *model, const struct ps_verdict *verdict)
{
	output_text(out, "plane", "PLANE", model_plane_name(model, verdict->actual));
	output_text(out, "misrouted", "MISROUTED", or_null(ps_code_name(verdict->code)));
}

void show_port_names(struct output *out, const struct model *model, unsigned int row)
{
	const struct ps_port *names = &model->s.tables.ports[row];
	const struct port *port = &model->s.ports[row];
	char netdev[2 * PS_NETDEV_NAME + 4] = "", device[MAP_PATTERN] = "";

	append(netdev, "%s", port->contained.ifindex ? "(in a container)" : names->netdev);
	if (port->bond[0])
		append(netdev, "%s(%s)", *netdev ? " " : "", port->bond);
	append(device, "%s", names->netdev[0] || names->device[0] ? names->device : port->pci);
	if (names->rdma_port > 1)
		append(device, ":%u", names->rdma_port);

	output_text(out, NULL, "NETDEV", or_null(netdev));
	output_text(out, NULL, "DEVICE", or_null(device));
	output_text(out, "netdev", NULL, or_null(names->netdev));
	output_text(out, "device", NULL, or_null(names->device));
	output_number(out, "port", NULL, or_unknown(names->rdma_port));
}

void show_port(struct output *out, const struct model *model, unsigned int row)
{
	const struct ps_tables *t = &model->s.tables;
	const struct port *port = &model->s.ports[row];
	__u16 served = ps_all_served(t, row);
	const char *planes[PS_MAX_PLANES];
	size_t n = 0;

	for (unsigned int plane = 1; plane < t->nr_planes; plane++)
		if (served & PS_PLANE_BIT(plane))
			planes[n++] = t->planes[plane].name;
	if ((port->spare || port->internal) && !n && !out->json)
		planes[n++] = port->spare ? "(spare)" : "(NVSwitch)";

	show_port_names(out, model, row);
	output_text(out, "upper", NULL, or_null(port->bond));
	output_text(out, "pci", NULL, or_null(port->pci));
	output_texts(out, "planes", "PLANES", planes, n);
	output_flag(out, "spare", port->spare);
	output_flag(out, "internal", port->internal);
	output_flag(out, "contained", port->contained.ifindex);
	output_text(out, "state", "STATE", port->up ? "up" : "down");
}

void show_map_source(struct output *out, const struct model *model)
{
	output_object(out, "map");
	output_text(out, "path", NULL, or_null(model->s.map_path));
	output_flag(out, "inferred", !model->s.map_path[0]);
	output_object_end(out);
	if (!model->s.map_path[0])
		output_line(out,
			    "The planes were inferred, as there is no plane map (" MAP_DEFAULT_PATH
			    ").");
}

void show_limits(struct output *out, const struct model *model)
{
	output_list(out, "blind");
	vec_for_each(reason, &model->blind) {
		output_row(out);
		output_text(out, "reason", NULL, reason->text);
		output_line(out, "Not seen: %s.", reason->text);
	}
	output_list_end(out);

	output_object(out, "view");
	output_number(out, "agent_pid", NULL, or_unknown(model->s.agent_pid));
	output_flag(out, "restricted", model->s.restricted);
	output_object_end(out);
}
