// SPDX-License-Identifier: GPL-2.0-only
#include <glob.h>
#include <mntent.h>
#include "lib/addr.h"
#include "sources/files.h"
#include "sources/servers.h"

#define MAX_SERVERS 64
#define BLANKS " \t\r\n"

static bool parse_address(const char *text, union ps_addr *addr)
{
	unsigned int length;

	return !strchr(text, '/') && !addr_parse_prefix(text, addr, &length);
}

static void add_server(struct routing *routing, const struct used_server *server)
{
	vec_for_each(known, &routing->servers)
		if (known->kind == server->kind && addr_equal(&known->addr, &server->addr) &&
		    !strcmp(known->name, server->name) && !strcmp(known->netdev, server->netdev))
			return;
	if (routing->servers.n < MAX_SERVERS)
		*vec_push(&routing->servers) = *server;
}

/* Reads a line up to any comment. */
static bool next_line(FILE *file, char *line, size_t size)
{
	if (!file || !fgets(line, size, file))
		return false;
	line[strcspn(line, "#;")] = '\0';
	return true;
}

static void find_in_hosts(const char *name, union ps_addr *addr)
{
	CLEANUP(fclosep) FILE *file = fopen("/etc/hosts", "re");
	char line[1024], *rest;

	while (next_line(file, line, sizeof(line))) {
		const char *address = strtok_r(line, BLANKS, &rest), *alias;

		while (address && (alias = strtok_r(NULL, BLANKS, &rest)))
			if (!strcasecmp(alias, name) && parse_address(address, addr))
				return;
	}
}

/* NAME, ADDRESS or ADDRESS%NETDEV */
static void add_named(struct routing *routing, enum server_kind kind, char *word)
{
	struct used_server server = { .kind = kind };

	copy_name(server.name, strsep(&word, "%"));
	copy_name(server.netdev, word ?: "");
	if (!parse_address(server.name, &server.addr))
		find_in_hosts(server.name, &server.addr);
	add_server(routing, &server);
}

static void read_resolvers(struct routing *routing, const char *path, bool follow_stubs)
{
	CLEANUP(fclosep) FILE *file = fopen(path, "re");
	char line[512], *rest;

	while (next_line(file, line, sizeof(line))) {
		const char *key = strtok_r(line, BLANKS, &rest);
		char *value = key ? strtok_r(NULL, BLANKS, &rest) : NULL;
		size_t before = routing->servers.n;

		if (!value || strcmp(key, "nameserver"))
			continue;
		/* These two write down where their stub on loopback forwards to. */
		if (follow_stubs && !strncmp(value, "127.", 4)) {
			read_resolvers(routing, "/run/systemd/resolve/resolv.conf", false);
			read_resolvers(routing, "/run/NetworkManager/no-stub-resolv.conf", false);
		}
		if (routing->servers.n == before)
			add_named(routing, SERVER_DNS, value);
	}
}

/* chrony and ntpd write "server NAME OPTION...", and systemd "NTP=NAME NAME...". */
static void read_time_servers(struct routing *routing, const char *path)
{
	CLEANUP(fclosep) FILE *file = fopen(path, "re");
	char line[1024], *rest, *value;

	while (next_line(file, line, sizeof(line))) {
		const char *key = strtok_r(line, BLANKS "=", &rest) ?: "";
		bool one = !strcasecmp(key, "server") || !strcasecmp(key, "pool") ||
			   !strcasecmp(key, "peer");

		while ((one || !strcmp(key, "NTP")) &&
		       (value = strtok_r(NULL, BLANKS "=", &rest))) {
			if (*value == '-')
				continue;
			/* ntpd names its reference clocks by these addresses. */
			if (strncmp(value, "127.127.", 8))
				add_named(routing, SERVER_TIME, value);
			if (one)
				break;
		}
	}
}

static void read_settings(struct routing *routing)
{
	glob_t found;

	read_resolvers(routing, "/etc/resolv.conf", true);
	if (!glob("{/etc/{chrony,chrony/chrony,chrony/conf.d/*,chrony.d/*,ntp,ntpsec/ntp}.conf,"
		  "{/etc/chrony/sources.d,/run/chrony-dhcp}/*.sources,"
		  "/{etc,run}/systemd/timesyncd.conf{,.d/*.conf},/run/systemd/netif/state}",
		  GLOB_BRACE, NULL, &found))
		for (size_t i = 0; i < found.gl_pathc; i++)
			read_time_servers(routing, found.gl_pathv[i]);
	globfree(&found);
}

/* Adds each word of @text that is an address. Returns whether there was one. */
static bool add_storage(struct routing *routing, const char *client, char *text,
			const char *separators)
{
	struct used_server server = { .kind = SERVER_STORAGE };
	bool found = false;

	copy_name(server.name, client);
	for (const char *word; (word = strsep(&text, separators));) {
		if (parse_address(word, &server.addr)) {
			add_server(routing, &server);
			found = true;
		}
	}
	return found;
}

/* The value of @key in "a=1,b=2". */
static struct word option_of(const char *options, const char *key)
{
	struct word value = { "" };

	for (const char *at = options; at; at = strchr(at, ',')) {
		at += *at == ',';
		if (!strncmp(at, key, strlen(key)))
			append(value.s, "%.*s", (int)strcspn(at + strlen(key), ",%"),
			       at + strlen(key));
	}
	return value;
}

/* The table is only read: a server that hangs would hang a stat() of its mount. */
static void read_mounts(struct routing *routing)
{
	CLEANUP(fclosep) FILE *file = files_open("/proc/mounts");
	struct mntent mount;
	char line[4096];

	while (file && getmntent_r(file, &mount, line, sizeof(line))) {
		struct word address = option_of(mount.mnt_opts, "addr=");

		if (!strcmp(mount.mnt_type, "lustre") || !strcmp(mount.mnt_type, "ceph"))
			add_storage(routing, mount.mnt_type, mount.mnt_fsname, "@:,");
		else if (!strncmp(mount.mnt_type, "nfs", 3))
			add_storage(routing, "nfs", address.s, "");
		else if (!strcmp(mount.mnt_type, "cifs"))
			add_storage(routing, "cifs", address.s, "");
	}
}

static void read_nvme(struct routing *routing)
{
	CLEANUP(closedirp) DIR *dir = files_list("/sys/class/nvme");
	const struct dirent *entry;
	char line[256];

	while ((entry = files_next(dir))) {
		struct word address;

		files_read(line, sizeof(line), "/sys/class/nvme/%s/address", entry->d_name);
		address = option_of(line, "traddr=");
		add_storage(routing, "nvme", address.s, "");
	}
}

/* "o2ib(ib0,ib1),tcp(eth0)" */
static void read_lnet(struct routing *routing)
{
	char line[512], *rest = line;

	files_read(line, sizeof(line), "/sys/module/lnet/parameters/networks");
	while (strsep(&rest, "(") && rest) {
		char *netdevs = strsep(&rest, ")");

		for (const char *name; (name = strsep(&netdevs, ", "));) {
			struct used_server server = { SERVER_STORAGE, .name = "lustre" };

			copy_name(server.netdev, name);
			if (*name)
				add_server(routing, &server);
		}
	}
}

void servers_read(struct routing *routing)
{
	if (files_are_live())
		read_settings(routing);
	read_mounts(routing);
	read_nvme(routing);
	read_lnet(routing);
}
