// SPDX-License-Identifier: GPL-2.0-only
/* Waivers: a finding that the map excuses is still shown, but only as information. */
#include <fnmatch.h>
#include "rules/rules.h"

static bool matches(const char *pattern, const char *name)
{
	return name && *name && !fnmatch(pattern, name, FNM_CASEFOLD);
}

/* A waiver may know a port by any of its names. */
static bool matches_port(const struct model *model, const char *pattern, const struct finding *f)
{
	for (unsigned int row = 0; row < model->s.tables.nr_ports; row++) {
		const struct port *port = &model->s.ports[row];
		const char *names[] = { model->s.tables.ports[row].netdev,
					model->s.tables.ports[row].device, port->bond, port->pci };
		bool is_it = false, is_named = false;

		for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
			is_it |= *names[i] && (!strcmp(names[i], f->netdev ?: "") ||
					       !strcmp(names[i], f->device ?: ""));
			is_named |= matches(pattern, names[i]);
		}
		if (is_it && is_named)
			return true;
	}
	return matches(pattern, f->netdev) || matches(pattern, f->device);
}

bool waiver_is_for_node(const struct model *model, const struct waiver *w)
{
	struct word alone = { "" };

	append(alone.s, "%.*s", (int)strcspn(model->s.hostname, "."), model->s.hostname);
	return !w->node[0] || matches(w->node, model->s.hostname) || matches(w->node, alone.s);
}

static bool covers(const struct model *model, const struct waiver *w, const struct finding *f)
{
	const struct owner *owner = f->owner ?: &NO_OWNER;

	return !strcmp(w->code, f->code) && waiver_is_for_node(model, w) &&
	       (!w->port[0] || matches_port(model, w->port, f)) &&
	       (!w->command[0] || matches(w->command, owner->comm)) &&
	       (!w->job || w->job == owner->job);
}

void waive(const struct model *model, struct finding *f)
{
	vec_for_each(waiver, &model->waivers)
		if (covers(model, waiver, f) && (!f->waiver || waiver->until > f->waiver->until))
			f->waiver = waiver;
	f->waived = f->waiver && model->s.now < f->waiver->until;
	if (f->waived)
		f->severity = SEVERITY_INFO;
}
