// SPDX-License-Identifier: GPL-2.0-only
#include "sources/mapfile.h"
#include "sources/mapfile_design.h"
#include "sources/mapfile_exceptions.h"

#define MAX_PATTERNS 1024
#define MAX_NAMED_SERVICES 96 /* with the known ones, within PS_MAX_SERVICES */
#define MAX_ENDPOINTS 64 /* each may be tried from every rail at once */
#define MAX_PLANE_KEYS 64
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-."

/* In the order of enum ps_role, from PS_ROLE_OOB. */
static const char *const roles[] = { "oob", "inband", "storage", "compute", "external", NULL };

struct reader {
	struct map *map;
	struct map_plane *plane; /* being read */
	const yaml_node_t *transport, *services; /* its keys that depend on its role */
	const yaml_node_t
		*design_keys[MAX_PLANE_KEYS]; /* and by their numbers, those of its design */
	unsigned int patterns;
};

static int read_port(struct yamlfile *file, const yaml_node_t *item, void *context)
{
	const char *pattern = yamlfile_text(item);
	struct reader *r = context;
	char name[MAP_PATTERN];
	struct map_port *port;

	if (!*pattern || strlen(pattern) >= MAP_PATTERN)
		return yamlfile_fail(file, item, "a port's name takes 1 to %d characters",
				     MAP_PATTERN - 1);
	if (map_split_port(pattern, name) < 0)
		return yamlfile_fail(file, item, "\"%s\" needs a VLAN from 1 to %d", pattern,
				     MAX_VLAN);
	if (strpbrk(name, ", \t\n"))
		return yamlfile_fail(file, item,
				     "\"%s\" is not one port; write a list, as in [eth0, eth1]",
				     pattern);
	if (++r->patterns > MAX_PATTERNS)
		return yamlfile_fail(file, item, "past the limit of %d port names; use globs",
				     MAX_PATTERNS);

	port = vec_push(&r->plane->ports);
	copy_name(port->pattern, pattern);
	port->line = item->start_mark.line + 1;
	return 0;
}

/* These count over the whole map; @s is the list that was read last. */
static int check_limits(const struct setting *s, const struct map *map)
{
	size_t subnets = 0, services = 0, endpoints = 0;

	for (unsigned int i = 0; i < map->nr_planes; i++) {
		subnets += map->planes[i].subnets.n;
		services += map->planes[i].services.n;
		endpoints += map->planes[i].design.endpoints.n;
	}
	if (subnets > PS_MAX_SUBNETS)
		return yamlfile_fail(s->file, s->value,
				     "past the limit of %d subnets; use shorter prefixes",
				     PS_MAX_SUBNETS);
	if (services > MAX_NAMED_SERVICES)
		return yamlfile_fail(s->file, s->value, "past the limit of %d services; use ranges",
				     MAX_NAMED_SERVICES);
	if (endpoints > MAX_ENDPOINTS)
		return yamlfile_fail(s->file, s->value, "past the limit of %d endpoints",
				     MAX_ENDPOINTS);
	return 0;
}

static int read_pkey(const struct yamlfile *file, const yaml_node_t *value, __u64 *pkey)
{
	const char *text = yamlfile_text(value) ?: "";
	char *end;

	*pkey = strtoull(text, &end, strncasecmp(text, "0x", 2) ? 10 : 16);
	if (*end || *pkey > 0xffff || !(*pkey & 0x7fff))
		return yamlfile_fail(file, value, "pkey takes a partition key, as in 0x8001");
	*pkey &= 0x7fff;
	return 0;
}

static int read_role(const struct setting *s, struct map_plane *plane)
{
	int choice = yamlfile_choose(s->file, s->value, "role", roles);

	if (choice < 0)
		return choice;
	if (plane->role && plane->role != (enum ps_role)(PS_ROLE_OOB + choice))
		return yamlfile_fail(
			s->file, s->value,
			"a plane named %s has that role; rename it, or remove this line",
			plane->name);
	plane->role = PS_ROLE_OOB + choice;
	return 0;
}

static int read_plane_key(struct yamlfile *file, const yaml_node_t *key, const yaml_node_t *value,
			  void *context)
{
	enum {
		ROLE,
		PORTS,
		SUBNETS,
		SERVICES,
		TRANSPORT,
		MTU,
		PKEY,
		ROUTED,
		CROSS_RAIL,
		SHARED_SUBNET,
		ALLOW,
		DESIGN
	};
	const char *keys[MAX_PLANE_KEYS] = { "role",	   "ports",	    "subnets", "services",
					     "transport",  "mtu",	    "pkey",    "routed",
					     "cross_rail", "shared_subnet", "allow" };
	static const char *const permissions[] = { "allow", "forbid", NULL };
	static const char *const transports[] = { "rdma", "tcp", NULL };
	const struct setting s = { file, key, value };
	struct reader *r = context;
	int choice;

	for (size_t i = 0; mapfile_design_key(i); i++)
		keys[DESIGN + i] = mapfile_design_key(i);
	choice = yamlfile_choose(file, key, "key", keys);
	if (choice < 0)
		return choice;

	switch (choice) {
	case ROLE:
		return read_role(&s, r->plane);
	case PORTS:
		return yamlfile_each_item(file, value, read_port, r);
	case SUBNETS:
		return yamlfile_each_item(file, value, mapfile_add_subnet, &r->plane->subnets) ?:
			       check_limits(&s, r->map);
	case SERVICES:
		r->services = key;
		return yamlfile_each_item(file, value, mapfile_add_service, &r->plane->services) ?:
			       check_limits(&s, r->map);
	case TRANSPORT:
		r->transport = key;
		choice = yamlfile_choose(file, value, "transport", transports);
		r->plane->tcp = choice == 1;
		return MIN(choice, 0);
	case MTU:
		return mapfile_number(file, key, value, 68, 65535, &r->plane->intent.mtu);
	case PKEY:
		return read_pkey(file, value, &r->plane->intent.pkey);
	case ROUTED:
		return mapfile_flag(&s, &r->plane->intent.routed);
	case CROSS_RAIL:
		choice = yamlfile_choose(file, value, "value", permissions);
		r->plane->intent.rails_apart = choice == 1;
		return MIN(choice, 0);
	case SHARED_SUBNET:
		return mapfile_flag(&s, &r->plane->intent.shared_subnet);
	case ALLOW:
		return mapfile_read_allow(file, value, r->plane - r->map->planes,
					  &r->map->exceptions);
	default:
		r->design_keys[choice - DESIGN] = key;
		return mapfile_read_design(choice - DESIGN, &s, &r->plane->design) ?:
			       check_limits(&s, r->map);
	}
}

static int check_plane(const struct yamlfile *file, const yaml_node_t *name, const struct reader *r)
{
	struct suggestion similar = { .typed = r->plane->name };
	enum ps_role role = r->plane->role;

	for (size_t i = 0; roles[i]; i++)
		suggestion_offer(&similar, roles[i]);
	if (!role && similar.best)
		return yamlfile_fail(file, name, "plane \"%s\" has no role; did you mean \"%s\"?",
				     r->plane->name, similar.best);
	if (!role)
		return yamlfile_fail(
			file, name,
			"plane \"%s\" has no role; add \"role:\" with oob, inband, storage, compute or external",
			r->plane->name);
	if (r->transport && role != PS_ROLE_COMPUTE && r->plane->tcp)
		return yamlfile_fail(
			file, r->transport,
			"only a compute plane has a choice of transport; remove this line");
	if (r->plane->services.n && role != PS_ROLE_STORAGE && role != PS_ROLE_INBAND)
		return yamlfile_fail(
			file, r->services,
			"only a storage or inband plane has services; move them to one, or write permitted_services");
	for (size_t i = 0; mapfile_design_key(i); i++) {
		char takers[64] = "";

		if (!r->design_keys[i] || (mapfile_design_roles(i) & 1U << role))
			continue;
		for (unsigned int taker = PS_ROLE_OOB; taker < PS_ROLES; taker++)
			if (mapfile_design_roles(i) & 1U << taker)
				append_item(takers, " or ", ps_role_name(taker));
		return yamlfile_fail(file, r->design_keys[i],
				     "%s belongs to a plane whose role is %s; move it to one",
				     mapfile_design_key(i), takers);
	}
	return 0;
}

static int read_plane(struct yamlfile *file, const yaml_node_t *key, const yaml_node_t *value,
		      void *context)
{
	const char *name = yamlfile_text(key);
	struct reader *r = context;

	if (!*name || strlen(name) >= PS_PLANE_NAME || name[strspn(name, NAME_CHARACTERS)])
		return yamlfile_fail(
			file, key,
			"a plane's name takes 1 to %d letters, digits, dots, dashes or underscores",
			PS_PLANE_NAME - 1);
	if (!strcasecmp(name, "spare") || !strcasecmp(name, "thresholds"))
		return yamlfile_fail(file, key, "\"%s\" is not a plane; move it to the left margin",
				     name);
	if (!strcasecmp(name, "ports") || !strcasecmp(name, "subnets"))
		return yamlfile_fail(file, key, "\"%s\" belongs to a plane; indent it under one",
				     name);
	if (r->map->nr_planes == PS_MAX_PLANES)
		return yamlfile_fail(file, key,
				     "past the limit of %d planes; one plane can hold every rail",
				     PS_MAX_PLANES - 1);

	r->plane = &r->map->planes[r->map->nr_planes++];
	r->transport = NULL;
	memset(r->design_keys, 0, sizeof(r->design_keys));
	copy_name(r->plane->name, name);
	for (size_t i = 0; roles[i]; i++) {
		if (!strcasecmp(name, roles[i])) {
			copy_name(r->plane->name, roles[i]);
			r->plane->role = PS_ROLE_OOB + i;
		}
	}
	return yamlfile_each_pair(file, value, read_plane_key, r) ?: check_plane(file, key, r);
}

static int read_threshold(struct yamlfile *file, const yaml_node_t *key, const yaml_node_t *value,
			  void *context)
{
	struct thresholds *t = context;
	const struct {
		const char *key;
		__u64 *value, most; /* 0 for a size */
	} rows[] = {
#define ROW(name, most) { #name, &t->name, most }
		ROW(leak_bytes, 0),
		ROW(management_bytes, 0),
		ROW(memlock_bytes, 0),
		ROW(window_seconds, 86400),
		ROW(storm_percent, 100),
		ROW(global_pause_percent, 100),
		ROW(imbalance_percent, 100),
		ROW(retransmits_per_second, 1000000000),
		ROW(flaps, 16),
		ROW(flap_seconds, 7 * 86400),
	};
	const char *keys[ARRAY_SIZE(rows) + 1] = { 0 };
	int choice;

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++)
		keys[i] = rows[i].key;
	choice = yamlfile_choose(file, key, "threshold", keys);
	if (choice < 0)
		return choice;
	if (rows[choice].most)
		return mapfile_number(file, key, value, 1, rows[choice].most, rows[choice].value);
	if (text_parse_bytes(yamlfile_text(value) ?: "", rows[choice].value) ||
	    !*rows[choice].value)
		return yamlfile_fail(file, value,
				     "%s takes a size above zero, as in 65536 or 16 MiB",
				     keys[choice]);
	return 0;
}

static int read_top_key(struct yamlfile *file, const yaml_node_t *key, const yaml_node_t *value,
			void *context)
{
	enum { PLANES, SPARE, THRESHOLDS, WAIVERS, GPUS, MUST_REACH, MUST_NOT_REACH, ACCEPTANCE };
	static const char *const keys[] = { "planes",	      "spare",	    "thresholds",
					    "waivers",	      "gpus",	    "must_reach",
					    "must_not_reach", "acceptance", NULL };
	const struct setting s = { file, key, value };
	struct reader *r = context;
	int choice;

	for (size_t i = 0; roles[i]; i++)
		if (!strcasecmp(yamlfile_text(key), roles[i]))
			return yamlfile_fail(file, key,
					     "\"%s\" is a plane; indent it under \"planes:\"",
					     roles[i]);

	choice = yamlfile_choose(file, key, "key", keys);
	switch (choice) {
	case PLANES:
		return yamlfile_each_pair(file, value, read_plane, r);
	case SPARE:
		r->plane = &r->map->planes[PS_NO_PLANE];
		return yamlfile_each_item(file, value, read_port, r);
	case THRESHOLDS:
		return yamlfile_each_pair(file, value, read_threshold, &r->map->thresholds);
	case WAIVERS:
		return mapfile_read_waivers(file, value, &r->map->exceptions);
	case GPUS:
		return mapfile_number(file, key, value, 1, 1024, &r->map->gpus);
	case MUST_REACH:
	case MUST_NOT_REACH:
		return mapfile_read_endpoints(&s, choice == MUST_REACH, &r->map->planes[PS_NO_PLANE].design.endpoints) ?: check_limits(&s, r->map);
	case ACCEPTANCE:
		return yamlfile_each_pair(file, value, mapfile_read_acceptance, r->map->acceptance);
	default:
		return choice;
	}
}

static int check_spares(const struct map *map, const char *path, struct error *error)
{
	vec_for_each(spare, &map->planes[PS_NO_PLANE].ports)
		for (unsigned int i = 1; i < map->nr_planes; i++)
			vec_for_each(port, &map->planes[i].ports)
				if (!strcmp(port->pattern, spare->pattern))
					return fail(
						error, -EINVAL,
						"%s:%u: %s is spare, but line %u gives it to %s; remove one",
						path, spare->line, spare->pattern, port->line,
						map->planes[i].name);
	return 0;
}

int mapfile_parse(const char *path, const char *text, struct map *map, struct error *error)
{
	CLEANUP(yamlfile_free) struct yamlfile file = { .path = path, .error = error };
	struct reader reader = { .map = map };
	const yaml_node_t *root;
	int err = yamlfile_parse(&file, text, MAP_MAX_BYTES);

	if (err)
		return err;
	root = yaml_document_get_root_node(&file.document);
	if (root)
		err = yamlfile_each_pair(&file, root, read_top_key, &reader);
	if (!err && map->nr_planes == 1)
		err = yamlfile_fail(
			&file, root,
			"there are no planes; list them under \"planes:\", or remove the file to have them inferred");
	err = err ?: check_spares(map, path, error);

	if (err) {
		map_free(map);
		return err;
	}
	copy_name(map->path, path);
	map->text = must(strdup(text));
	return 0;
}

int mapfile_read(const char *path, struct map *map, struct error *error)
{
	CLEANUP(freep) char *text = NULL, *full = NULL;
	int err = yamlfile_read(path, MAP_MAX_BYTES, &text, error) ?:
			  mapfile_parse(path, text, map, error);

	/* In full, since a reader elsewhere compares it with its own --map. */
	full = err || *path == '/' ? NULL : realpath(path, NULL);
	if (full)
		copy_name(map->path, full);
	return err;
}
