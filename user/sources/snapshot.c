// SPDX-License-Identifier: GPL-2.0-only
#include "sources/jsonfile.h"
#include "sources/mapfile.h"
#include "sources/snapshot.h"
#include "sources/snapshot_fields.h"

/* A real one has some tens of kilobytes. */
static const struct json_format format = {
	"planestat-snapshot",  "snapshot", 1, .most_bytes = 8 << 20, .most_values = 1000000,
	.most_objects = 100000
};

/* A record on each line: as compact as can be, and still of use to grep and diff. */
static void print(FILE *out, struct json_object *json, int depth)
{
	const char *separator = "";

	if (json_object_is_type(json, json_type_object) && depth < 2) {
		json_object_object_foreach(json, key, value) {
			fprintf(out, "%s\n%*s\"%s\": ", *separator ? "," : "{", depth + 1, "", key);
			print(out, value, depth + 1);
			separator = ",";
		}
		fputc('}', out);
	} else if (json_object_is_type(json, json_type_array) && json_object_array_length(json)) {
		for (size_t i = 0; i < json_object_array_length(json); i++) {
			fprintf(out, "%s\n%*s", i ? "," : "[", depth + 1, "");
			print(out, json_object_array_get_idx(json, i), 2);
		}
		fputc(']', out);
	} else {
		fputs(must((void *)json_object_to_json_string_ext(json,
								  JSON_C_TO_STRING_NOSLASHESCAPE)),
		      out);
	}
}

int snapshot_write(const struct snapshot *snapshot, struct error *error)
{
	CLEANUP(json_putp) struct json_object *document = must(json_object_new_object());
	CLEANUP(json_putp)
	struct json_object *body = fields_write(snapshot_fields, snapshot, &(struct walk){ 0 });
	CLEANUP(freep) char *text = NULL;
	struct error why;
	size_t length;
	FILE *out = must(open_memstream(&text, &length));

	json_object_object_add(document, "format", must(json_object_new_string(format.name)));
	json_object_object_add(document, "version", must(json_object_new_int(format.version)));
	json_object_object_add(document, "written_by",
			       must(json_object_new_string(PLANESTAT_VERSION)));
	json_object_object_foreach(body, key, value)
		json_object_object_add(document, key, json_object_get(value));
	print(out, document, 0);
	fputc('\n', out);
	fclose(out);

	if (jsonfile_check_size(&format, must(text), length, &why))
		return fail(error, -E2BIG, "this node is %s", why.text);
	fwrite(text, 1, length, stdout);
	return 0;
}

/* Links are looked up by ifindex and followed from one to the next, so each must be one link. */
static int check_node(struct node *node, struct error *error)
{
	node_sort(node);
	vec_for_each(link, &node->links)
		if (!link->name[0] || !link->ifindex ||
		    (link > node->links.at && link[-1].ifindex == link->ifindex))
			return fail(error, -EINVAL,
				    "node.links: each needs a name, and an ifindex of its own");
	vec_for_each(port, &node->rdma_ports)
		if (!port->device[0])
			return fail(error, -EINVAL, "node.rdma_ports: each needs a device");
	return 0;
}

static int recall_inferred_map(struct snapshot *snapshot, struct error *error)
{
	struct map *map = &snapshot->facts.map;

	map_init(map);
	vec_for_each(saved, &snapshot->planes) {
		struct map_plane *plane = &map->planes[map->nr_planes++];

		if (!saved->name[0] || !saved->role)
			return fail(error, -EINVAL, "planes: each needs a name and a role");
		copy_name(plane->name, saved->name);
		plane->role = saved->role;
		plane->guessed = saved->guessed;
		vec_for_each(name, &saved->inferred)
			copy_name(vec_push(&plane->ports)->pattern, name->s);
	}
	return 0;
}

/* So far the map has only its path and its text. */
static int build_map(struct snapshot *snapshot, const char *map_path, struct error *error)
{
	struct map *map = &snapshot->facts.map;
	CLEANUP(freep) char *text = map->text;
	char path[MAP_PATH];
	struct error why;

	copy_name(path, map->path[0] ? map->path : "map");
	map_init(map);
	if (map_path)
		return mapfile_read(map_path, map, error);
	if (!text)
		return recall_inferred_map(snapshot, error);
	return mapfile_parse(path, text, map, &why) ?
		       fail(error, -EINVAL, "its map: %s", why.text) :
		       0;
}

int snapshot_read(struct snapshot *snapshot, const char *path, const char *map_path,
		  struct error *error)
{
	CLEANUP(json_putp) struct json_object *json = NULL;
	struct facts *facts = &snapshot->facts;
	struct walk walk = { 0 };

	if (jsonfile_read(&format, path, &json, error))
		return -EINVAL;
	if (fields_read(snapshot_fields, snapshot, json, &walk))
		return fail(error, -EINVAL, "%s: %s", walk.key, walk.error.text);
	if (!json_object_object_get(json, "node"))
		return fail(error, -EINVAL, "it describes no node");
	if (!json_object_object_get(json, "routing"))
		copy_name(facts->routing.unread, "the snapshot has no routing");
	if (check_node(&facts->node, error) || build_map(snapshot, map_path, error))
		return -EINVAL;

	facts->routing.by_other_map = map_path;
	facts->model = model_new();
	model_compile(facts->model, &facts->map, &facts->node);
	copy_name(facts->model->s.hostname, snapshot->hostname);
	facts->model->s.now = snapshot->taken;
	return 0;
}

void snapshot_teach(const struct snapshot *snapshot, struct redactor *redactor)
{
	const struct map *map = &snapshot->facts.map;

	json_object_put(
		fields_write(snapshot_fields, snapshot, &(struct walk){ .redactor = redactor }));

	for (unsigned int i = 1; i < map->nr_planes; i++) {
		redactor_learn(redactor, SECRET_USER, map->planes[i].design.owner);
		vec_for_each(glob, &map->planes[i].design.switches)
			redactor_learn(redactor, SECRET_SWITCH, glob->s);
	}
	/* A storage client's name is its kind. */
	vec_for_each(server, &snapshot->facts.routing.servers)
		if (server->kind != SERVER_STORAGE)
			redactor_learn(redactor, SECRET_SERVER, server->name);
	for (int i = 0; i < ACCEPTANCE_TESTS; i++)
		redactor_learn(redactor, SECRET_USER, map->acceptance[i].by);
	vec_for_each(waiver, &map->exceptions.waivers)
		redactor_learn(redactor, SECRET_HOST, waiver->node);
}
