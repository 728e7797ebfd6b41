// SPDX-License-Identifier: GPL-2.0-only
#include <arpa/inet.h>
#include "lib/addr.h"
#include "sources/changes_gids.h"
#include "sources/files.h"

#define PORT "/sys/class/infiniband/%s/ports/%u"

/* A table has hundreds of slots, and the kernel fills the lowest free one. */
#define LONGEST_HOLE 32
#define MAX_GONE 64

static void read_table(struct known_gids *table, const struct event_subject *port)
{
	for (unsigned int index = 0, hole = 0; hole < LONGEST_HOLE; index++) {
		struct known_gid gid = { .index = index };
		char text[INET6_ADDRSTRLEN];

		if (files_read(text, sizeof(text), PORT "/gids/%u", port->device, port->port,
			       index) == -ENOENT)
			return;
		/* An empty InfiniBand slot still has the subnet's prefix. */
		if (inet_pton(AF_INET6, text, &gid.addr) != 1 || !gid.addr.halves[1]) {
			hole++;
			continue;
		}
		hole = 0;
		files_read(gid.netdev, sizeof(gid.netdev), PORT "/gid_attrs/ndevs/%u", port->device,
			   port->port, index);
		if (gid.netdev[0])
			files_read(gid.type, sizeof(gid.type), PORT "/gid_attrs/types/%u",
				   port->device, port->port, index);
		*vec_push(&table->list) = gid;
	}
}

/* A GID can be in a table twice, so one at the same index is preferred. */
static const struct known_gid *find(const struct known_gids *table, const struct known_gid *gid)
{
	const struct known_gid *found = NULL;

	vec_for_each(other, &table->list)
		if (addr_equal(&other->addr, &gid->addr) && !strcmp(other->type, gid->type) &&
		    !strcmp(other->netdev, gid->netdev) && (!found || other->index == gid->index))
			found = other;
	return found;
}

static void post(const struct event_subject *port, const struct known_gid *old,
		 const struct known_gid *new)
{
	struct history_event event = event_now("gid", port);
	const struct known_gid *gid = new ?: old;

	append(event.text, "%s GID for %s ", event_subject_name(port).s, addr_text(&gid->addr).s);
	if (old && new && old->index != new->index)
		append(event.text, "moved from index %u to %u", old->index, new->index);
	else
		append(event.text, "%s index %u", new ? "added at" : "removed from", gid->index);
	if (gid->netdev[0])
		append(event.text, " (%s on %s)", gid->type, gid->netdev);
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

		if (!known->read || gid->gone || (old && !old->gone && old->index == gid->index))
			continue;
		post(port, old, gid);
		changed = true;
	}
	vec_free(&known->list);
	*known = now;
	return changed;
}
