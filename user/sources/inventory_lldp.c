// SPDX-License-Identifier: GPL-2.0-only
/* Ethernet neighbours, from lldpd. Its socket's protocol changes with its version; its JSON does not. */
#include <fcntl.h>
#include <json-c/json.h>
#include <signal.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include "sources/inventory_parts.h"

#define SILENCE_SECONDS 1

/* Other users' paths leave out sbin. Returns a negative errno, or the end to read from. */
static int start_client(pid_t *pid)
{
	char *const argv[] = { "lldpcli", "-f", "json0", "show", "neighbors", "details", NULL };
	struct timeval silence = { SILENCE_SECONDS };
	posix_spawn_file_actions_t actions;
	int ends[2], err;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return -errno;
	setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &silence, sizeof(silence));
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
	posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
	err = posix_spawnp(pid, argv[0], &actions, NULL, argv, environ);
	if (err == ENOENT)
		err = posix_spawn(pid, "/usr/sbin/lldpcli", &actions, NULL, argv, environ);
	posix_spawn_file_actions_destroy(&actions);
	close(ends[1]);
	if (err)
		close(ends[0]);
	return err ? -err : ends[0];
}

static const char *text_at(struct json_object *object, const char *pointer)
{
	struct json_object *found;

	return json_pointer_get(object, pointer, &found) ? "" : json_object_get_string(found) ?: "";
}

/* A NIC's own firmware, or a host behind a dumb switch, may speak LLDP too. */
static bool is_switch(struct json_object *entry)
{
	struct json_object *list;

	if (json_pointer_get(entry, "/chassis/0/capability", &list) ||
	    !json_object_is_type(list, json_type_array))
		return false;
	for (size_t i = 0; i < json_object_array_length(list); i++) {
		struct json_object *capability = json_object_array_get_idx(list, i);
		const char *type = text_at(capability, "/type");

		if (!strcmp(text_at(capability, "/enabled"), "true") &&
		    (!strcmp(type, "Bridge") || !strcmp(type, "Router")))
			return true;
	}
	return false;
}

static void note_neighbour(struct neighbour *neighbour, struct json_object *entry)
{
	const char *port = text_at(entry, "/port/0/id/0/value");
	const char *description = text_at(entry, "/port/0/descr/0/value");

	if (neighbour->source[0] && !is_switch(entry))
		return;
	*neighbour = unknown_port.neighbour;
	copy_name(neighbour->source, "lldp");
	copy_name(neighbour->name, text_at(entry, "/chassis/0/name/0/value"));
	copy_name(neighbour->id, text_at(entry, "/chassis/0/id/0/value"));
	/* Where a port is known by its MAC, its description has the name on the faceplate. */
	if (*description && !strcmp(text_at(entry, "/port/0/id/0/type"), "mac"))
		port = description;
	copy_name(neighbour->port, port);
	if (text_parse_number(text_at(entry, "/port/0/mfs/0/value"), &neighbour->frame_bytes) ||
	    !neighbour->frame_bytes)
		neighbour->frame_bytes = PS_UNKNOWN;
}

/* Returns why there is no list, or NULL. */
static const char *ask_daemon(struct json_object **document)
{
	pid_t pid = 0;
	CLEANUP(closep) int fd = start_client(&pid);
	struct json_object *list;

	if (fd < 0)
		return fd == -ENOENT ? "lldpd is not installed" : "this user may not run lldpcli";
	*document = json_object_from_fd(fd);
	kill(pid, SIGKILL);
	waitpid(pid, NULL, 0);
	if (json_object_object_get_ex(*document, "lldp", &list))
		return NULL;
	return geteuid() ? "lldpd does not answer this user" : "lldpd does not answer";
}

void lldp_read(struct inventory *inventory)
{
	struct json_object *document = NULL, *list = NULL;
	const char *why_not = ask_daemon(&document);
	size_t n = 0;

	if (!why_not && !json_pointer_get(document, "/lldp/0/interface", &list) &&
	    json_object_is_type(list, json_type_array))
		n = json_object_array_length(list);
	vec_for_each(port, &inventory->ports) {
		copy_name(port->neighbour.unread, why_not ?: "lldpd has heard no neighbour");
		for (size_t i = 0; i < n && port->netdev[0]; i++)
			if (!strcmp(text_at(json_object_array_get_idx(list, i), "/name"),
				    port->netdev))
				note_neighbour(&port->neighbour,
					       json_object_array_get_idx(list, i));
	}
	json_object_put(document);
}
