// SPDX-License-Identifier: GPL-2.0-only
#include <fcntl.h>
#include "sources/mapfile.h"
#include "sources/snapshot.h"
#include "sources/snapshot_fields.h"

#define FORMAT "planestat-snapshot"
#define VERSION 1

/* A real one has some tens of kilobytes. json-c spends a kilobyte on each object, even on "{}". */
#define MOST_BYTES (8 << 20)
#define MOST_VALUES 1000000
#define MOST_OBJECTS 100000
#define MOST_DEPTH 16

static void json_putp(struct json_object **json)
{
	json_object_put(*json);
}

static size_t count_of(char wanted, const char *text, size_t length)
{
	size_t count = 0;

	for (size_t i = 0; i < length; i++)
		count += text[i] == wanted;
	return count;
}

static int check_size(const char *text, size_t length, struct error *error)
{
	if (length > MOST_BYTES)
		return fail(error, -E2BIG, "larger than a snapshot's limit of %d MiB",
			    MOST_BYTES >> 20);
	if (length > MOST_OBJECTS &&
	    (count_of('{', text, length) + count_of('[', text, length) > MOST_OBJECTS ||
	     count_of(',', text, length) > MOST_VALUES))
		return fail(error, -E2BIG, "past a snapshot's limit of %d objects and %d values",
			    MOST_OBJECTS, MOST_VALUES);
	return 0;
}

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

	json_object_object_add(document, "format", must(json_object_new_string(FORMAT)));
	json_object_object_add(document, "version", must(json_object_new_int(VERSION)));
	json_object_object_add(document, "written_by",
			       must(json_object_new_string(PLANESTAT_VERSION)));
	json_object_object_foreach(body, key, value)
		json_object_object_add(document, key, json_object_get(value));
	print(out, document, 0);
	fputc('\n', out);
	fclose(out);

	if (check_size(must(text), length, &why))
		return fail(error, -E2BIG, "this node is %s", why.text);
	fwrite(text, 1, length, stdout);
	return 0;
}

/* Returns the length, which is past the limit if the file is. It may be a pipe. */
static ssize_t load(const char *path, char **text, struct error *error)
{
	CLEANUP(closep)
	int fd = strcmp(path, "-") ? open(path, O_RDONLY | O_CLOEXEC) : dup(STDIN_FILENO);
	size_t length = 0, room = 0;
	ssize_t got = 1;

	while (fd >= 0 && got > 0 && length <= MOST_BYTES) {
		*text = vec_grow(*text, &room, length + 0x10000, 1);
		got = read(fd, *text + length, room - length - 1);
		length += MAX(got, 0);
	}
	if (fd < 0 || got < 0)
		return fail(error, -EIO, "%s", strerror(errno));
	(*text)[length] = '\0';
	return length;
}

static int parse(const char *text, size_t length, struct json_object **json, struct error *error)
{
	const char *start = text + (strncmp(text, "\xef\xbb\xbf", 3) ? 0 : 3), *end;
	struct json_tokener *tokener;
	enum json_tokener_error err;

	start += strspn(start, " \t\r\n");
	if (start == text + length)
		return fail(error, -ENODATA, "the file is empty");
	if (*start != '{')
		return fail(error, -EINVAL, "not a snapshot, which is a JSON object in UTF-8");

	tokener = must(json_tokener_new_ex(MOST_DEPTH));
	*json = json_tokener_parse_ex(tokener, start, text + length - start);
	err = json_tokener_get_error(tokener);
	end = start + json_tokener_get_parse_end(tokener);
	json_tokener_free(tokener);

	if (err == json_tokener_continue)
		return fail(error, -EINVAL, "cut short after %zu bytes", length);
	if (err == json_tokener_error_depth)
		return fail(error, -E2BIG, "nested deeper than a snapshot's limit of %d levels",
			    MOST_DEPTH);
	if (err || end + strspn(end, " \t\r\n") != text + length)
		return fail(error, -EINVAL, "line %zu: %s", count_of('\n', text, end - text) + 1,
			    err ? json_tokener_error_desc(err) :
				  "more follows the snapshot; each needs a file of its own");
	return 0;
}

static int check_version(struct json_object *json, struct error *error)
{
	struct json_object *version = json_object_object_get(json, "version");

	if (strcmp(json_object_get_string(json_object_object_get(json, "format")) ?: "", FORMAT))
		return fail(error, -EINVAL, "not a snapshot: its \"format\" is not \"" FORMAT "\"");
	if (!json_object_is_type(version, json_type_int) || json_object_get_int(version) < 1)
		return fail(error, -EINVAL, "version: expected a number from 1");
	if (json_object_get_int(version) > VERSION)
		return fail(
			error, -EPROTO,
			"a snapshot of version %d, and this planestat reads up to %d; upgrade it",
			json_object_get_int(version), VERSION);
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
	CLEANUP(freep) char *text = NULL;
	struct facts *facts = &snapshot->facts;
	ssize_t length = load(path, &text, error);
	struct walk walk = { 0 };

	if (length < 0 || check_size(text, length, error) || parse(text, length, &json, error) ||
	    check_version(json, error))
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
