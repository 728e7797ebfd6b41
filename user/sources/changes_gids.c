// SPDX-License-Identifier: GPL-2.0-only
#include "lib/addr.h"
#include "sources/changes_gids.h"
#include "sources/gids.h"

#define MAX_GONE 64

static void read_table(struct known_gids *table, const struct event_subject *port)
{
	gid_list gids = { 0 };

	gids_read(port->device, port->port, &gids);
	vec_for_each(gid, &gids)
		vec_push(&table->list)->entry = *gid;
	vec_free(&gids);
}

/* A GID can be in a table twice, so one at the same index is preferred. */
static const struct known_gid *find(const struct known_gids *table, const struct known_gid *gid)
{
	const struct known_gid *found = NULL;

	vec_for_each(other, &table->list)
		if (addr_equal(&other->entry.addr, &gid->entry.addr) &&
		    !strcmp(other->entry.type, gid->entry.type) &&
		    !strcmp(other->entry.netdev, gid->entry.netdev) &&
		    (!found || other->entry.index == gid->entry.index))
			found = other;
	return found;
}

static void post(const struct event_subject *port, const struct known_gid *old,
		 const struct known_gid *new)
{
	struct history_event event = event_now("gid", port);
	const struct known_gid *gid = new ?: old;

	append(event.text, "%s GID for %s ", event_subject_name(port).s,
	       addr_text(&gid->entry.addr).s);
	if (old && new && old->entry.index != new->entry.index)
		append(event.text, "moved from index %u to %u", old->entry.index, new->entry.index);
	else
		append(event.text, "%s index %u", new ? "added at" : "removed from",
		       gid->entry.index);
	if (gid->entry.netdev[0])
		append(event.text, " (%s on %s)", gid->entry.type, gid->entry.netdev);
	event_post(EVENTS_ADDRESS, &event);
}

bool gids_follow(struct known_gids *known, const struct event_subject *port)
{
	struct known_gids now = { .read = true };
	unsigned int gone = 0;
	bool changed = false;

	read_table(&now, port);
	vec_for_each(old, &known->list) {
		if (find(&now, old))
			continue;
		if (!old->gone) {
			post(port, old, NULL);
			changed = true;
		}
		if (gone++ < MAX_GONE) {
			struct known_gid *kept = vec_push(&now.list);

			*kept = *old;
			kept->gone = true;
		}
	}
	vec_for_each(gid, &now.list) {
		const struct known_gid *old = find(known, gid);

		if (!known->read || gid->gone ||
		    (old && !old->gone && old->entry.index == gid->entry.index))
			continue;
		post(port, old, gid);
		changed = true;
	}
	vec_free(&known->list);
	*known = now;
	return changed;
}
