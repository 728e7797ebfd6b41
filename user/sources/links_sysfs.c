// SPDX-License-Identifier: GPL-2.0-only
/* What sysfs says of netdevs: their bus, and under --root all the rest. */
#include <fnmatch.h>
#include <limits.h>
#include "sources/files.h"
#include "sources/links.h"

#define NET "/sys/class/net/%s"

bool is_pci_address(const char *name)
{
	return !fnmatch("????*:??:??.[0-7]", name, 0);
}

/* The last PCI address on @path: a virtio NIC sits one level below its own. */
static void find_pci(char *pci, char *path)
{
	const char *part;

	while ((part = strsep(&path, "/")))
		if (is_pci_address(part))
			copy_string(pci, part, PCI_NAME);
}

void bus_read_physfn(struct bus *bus, const char *directory, const char *name)
{
	char path[PATH_MAX];

	if (!files_resolve(path, "/sys/%s/%s/physfn", directory, name))
		find_pci(bus->physfn, path);
}

void bus_read(struct bus *bus, const char *class, const char *name)
{
	char path[PATH_MAX];

	bus->present = !files_resolve(path, "/sys/class/%s/%s/device", class, name);
	if (!bus->present)
		return;
	find_pci(bus->pci, path);
	snprintf(path, sizeof(path), "class/%s/%s", class, name);
	bus_read_physfn(bus, path, "device");
}

static __u32 read_number(const char *netdev, const char *file)
{
	__u64 value = 0;

	files_read_number(&value, NET "/%s", netdev, file);
	return value;
}

/* The file begins "NAME  VID: n". */
static __u32 read_vlan(const char *netdev)
{
	char line[128];
	const char *id;

	files_read(line, sizeof(line), "/proc/net/vlan/%s", netdev);
	id = strstr(line, "VID: ");
	return id ? strtoul(id + strlen("VID: "), NULL, 10) : 0;
}

static void read_link(struct link *link, const char *name)
{
	char state[16];

	copy_name(link->name, name);
	link->ifindex = read_number(name, "ifindex");
	link->master = read_number(name, "master/ifindex");
	link->parent = read_number(name, "iflink");
	link->type = read_number(name, "type");
	link->dev_port = read_number(name, "dev_port");
	link->vlan = read_vlan(name);
	files_read(state, sizeof(state), NET "/operstate", name);
	link->up = !strcmp(state, "up") || !strcmp(state, "unknown");
	bus_read(&link->bus, "net", name);

	if (files_exist(NET "/bonding", name))
		link->kind = LINK_BOND;
	else if (files_exist(NET "/bridge", name))
		link->kind = LINK_BRIDGE;
	else if (link->vlan)
		link->kind = LINK_VLAN;
	else if (files_exist(NET "/parent", name))
		link->kind = LINK_PARTITION;
}

void links_read_files(struct node *node)
{
	CLEANUP(closedirp) DIR *dir = files_list("/sys/class/net");
	const struct dirent *entry;

	while ((entry = files_next(dir)))
		if (read_number(entry->d_name, "ifindex"))
			read_link(vec_push(&node->links), entry->d_name);
}

int links_count_files(const char *netdev, struct ps_count count[PS_DIRECTIONS])
{
	int err = 0;

	for (int dir = 0; dir < PS_DIRECTIONS; dir++) {
		const char *prefix = dir == PS_TX ? "tx" : "rx";

		files_read_number(&count[dir].packets, NET "/statistics/%s_packets", netdev,
				  prefix);
		err = files_read_number(&count[dir].bytes, NET "/statistics/%s_bytes", netdev, prefix) ?:
			      err;
	}
	return err;
}
