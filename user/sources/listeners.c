// SPDX-License-Identifier: GPL-2.0-only
#include <netinet/tcp.h>
#include "lib/addr.h"
#include "sources/files.h"
#include "sources/servers.h"

#define MAX_LISTENERS 256

/* The address is written as words in the host's byte order. */
static void parse_socket(const char *text, int family, struct listener *listener)
{
	union ps_addr raw = { 0 };

	for (size_t i = 0; i < (family == AF_INET ? 1 : 4) && strlen(text) > 8; i++, text += 8) {
		char word[9] = "";

		memcpy(word, text, 8);
		raw.words[i] = strtoul(word, NULL, 16);
	}
	listener->addr = addr_from(family, &raw);
	listener->port = *text == ':' ? strtoul(text + 1, NULL, 16) : 0;
}

static bool is_known(const struct routing *routing, const struct listener *listener)
{
	vec_for_each(known, &routing->listeners)
		if (!memcmp(known, listener, sizeof(*listener)))
			return true;
	return false;
}

static bool read_table(struct routing *routing, const struct ps_tables *t, __u32 protocol,
		       int family)
{
	bool tcp = protocol == PS_SERVICE_TCP;
	CLEANUP(fclosep)
	FILE *file =
		files_open("/proc/net/%s%s", tcp ? "tcp" : "udp", family == AF_INET ? "" : "6");
	char line[512], local[48], state[3];

	if (!file || !fgets(line, sizeof(line), file))
		return false;
	while (fgets(line, sizeof(line), file) &&
	       sscanf(line, "%*s %47s %*s %2s", local, state) == 2) {
		bool waits = strtoul(state, NULL, 16) == (tcp ? TCP_LISTEN : TCP_CLOSE);
		struct listener listener = { .protocol = protocol };
		int row;

		/* TCP's listeners come first, and a busy host has a great many connections. */
		if (tcp && !waits)
			break;
		parse_socket(local, family, &listener);
		row = ps_find_service(t, protocol, listener.port);
		if (waits && row >= 0 && t->services[row].role == PS_ROLE_INBAND &&
		    routing->listeners.n < MAX_LISTENERS && !is_known(routing, &listener))
			*vec_push(&routing->listeners) = listener;
	}
	return true;
}

void listeners_read(struct routing *routing, const struct ps_tables *tables)
{
	routing->listeners_read = read_table(routing, tables, PS_SERVICE_TCP, AF_INET);
	read_table(routing, tables, PS_SERVICE_TCP, AF_INET6);
	read_table(routing, tables, PS_SERVICE_UDP, AF_INET);
	read_table(routing, tables, PS_SERVICE_UDP, AF_INET6);
}
