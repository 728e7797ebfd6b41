// SPDX-License-Identifier: GPL-2.0-only
/* The PCIe tree, from sysfs. Only ACS and ATS need configuration space, and so root. */
#include <endian.h>
#include <limits.h>
#include <linux/pci_regs.h>
#include "lib/text.h"
#include "sources/files.h"
#include "sources/inventory_parts.h"
#include "sources/links.h"

#define DEVICES "/sys/bus/pci/devices"

#define CLASS_VGA 0x0300
#define CLASS_3D 0x0302
#define CLASS_OTHER_DISPLAY 0x0380
#define CLASS_ACCELERATOR 0x1200

#define MOST_CAPABILITIES ((PCI_CFG_SPACE_EXP_SIZE - PCI_CFG_SPACE_SIZE) / 8)

/* A BMC's display is VGA too, and an NVSwitch is a bridge. */
static bool is_gpu(const char *directory)
{
	__u64 class = attribute_number(directory, "class") >> 8, vendor;

	if (class != CLASS_VGA && class != CLASS_OTHER_DISPLAY && class != CLASS_ACCELERATOR)
		return class == CLASS_3D;
	vendor = attribute_number(directory, "vendor");
	return vendor == PCI_VENDOR_NVIDIA || vendor == PCI_VENDOR_AMD;
}

/* "32.0 GT/s PCIe", "8 GT/s" or "Unknown". */
static __u64 read_speed(const char *directory, const char *name)
{
	char text[32];
	__u64 mts;

	attribute_text(text, directory, name);
	mts = (__u64)(1000 * MIN(MAX(strtod(text, NULL), 0), 1000));
	return mts ?: PS_UNKNOWN;
}

/* A virtual function reports 0, and a device that has fallen off the bus all ones. */
static __u64 read_width(const char *directory, const char *name)
{
	__u64 width = attribute_number(directory, name);

	return width && width <= 32 ? width : PS_UNKNOWN;
}

static bool read_dword(FILE *config, __u32 at, __u32 *value)
{
	bool whole = pread(fileno(config), value, sizeof(*value), at) == sizeof(*value);

	*value = le32toh(*value);
	return whole;
}

/*
 * The control register of an extended capability that has it in its seventh byte, or 0 if there
 * is no such capability. Each read is a bus cycle, and a trap in a guest, so only headers are read.
 */
static __u64 read_control(const char *directory, unsigned int capability)
{
	CLEANUP(fclosep) FILE *config = files_open("%s/config", directory);
	__u32 at = PCI_CFG_SPACE_SIZE, value = 0;

	if (!config)
		return PS_UNKNOWN;
	for (int i = 0; i < MOST_CAPABILITIES && at >= PCI_CFG_SPACE_SIZE; i++) {
		/* Other users get 64 bytes. Root gets 256 where there is no extended space. */
		if (!read_dword(config, at, &value))
			return !i && read_dword(config, at - sizeof(value), &value) ? 0 :
										      PS_UNKNOWN;
		if (PCI_EXT_CAP_ID(value) == capability)
			return read_dword(config, at + 4, &value) ? value >> 16 : PS_UNKNOWN;
		at = PCI_EXT_CAP_NEXT(value);
	}
	return 0;
}

static void read_device(struct pci_device *device, const char *directory)
{
	__u64 ats = device->kind == PCI_KIND_NIC ? read_control(directory, PCI_EXT_CAP_ID_ATS) :
						   PS_UNKNOWN;

	device->vendor = attribute_number(directory, "vendor");
	device->device = attribute_number(directory, "device");
	device->numa = attribute_number(directory, "numa_node");
	attribute_driver(device->driver, sizeof(device->driver), directory);
	device->mts = read_speed(directory, "current_link_speed");
	device->max_mts = read_speed(directory, "max_link_speed");
	device->width = read_width(directory, "current_link_width");
	device->max_width = read_width(directory, "max_link_width");
	device->acs = device->kind == PCI_KIND_BRIDGE ?
			      read_control(directory, PCI_EXT_CAP_ID_ACS) :
			      PS_UNKNOWN;
	if (ats != PS_UNKNOWN)
		device->ats = answer_of(ats & PCI_ATS_CTRL_ENABLE);
}

/* Adds what is new on the way to the device that @link leads to, as far as @address. */
static void add_path(struct inventory *inventory, const char *link, const char *address,
		     enum pci_kind kind)
{
	char path[PATH_MAX], top[PATH_MAX], directory[PATH_MAX] = "/sys", *rest, *part;
	const char *parent = "", *root = "";

	if (files_resolve(path, "%s", link) || files_resolve(top, "/sys") ||
	    strncmp(path, top, strlen(top)))
		return;
	rest = path + strlen(top);
	while (strcmp(parent, address) && (part = strtok_r(rest, "/", &rest))) {
		struct pci_device *device;

		append(directory, "/%s", part);
		/* A volume management device, or Hyper-V, puts a host bridge further down. */
		if (!strncmp(part, "pci", 3) && strchr(part, ':')) {
			root = part;
			parent = "";
		}
		if (!is_pci_address(part))
			continue;
		if (!inventory_pci(inventory, part)) {
			device = vec_push(&inventory->pci);
			copy_name(device->address, part);
			copy_name(device->parent, parent);
			copy_name(device->root, root);
			device->kind = strcmp(part, address) ? PCI_KIND_BRIDGE : kind;
			read_device(device, directory);
		}
		parent = part;
	}
}

static int by_address(const void *a, const void *b)
{
	return strcmp(((const struct pci_device *)a)->address,
		      ((const struct pci_device *)b)->address);
}

void pci_read(struct inventory *inventory)
{
	CLEANUP(closedirp) DIR *dir = files_list(DEVICES);
	const struct dirent *entry;

	inventory->host.pci_read = dir ? ANSWER_YES : ANSWER_UNKNOWN;
	while ((entry = files_next(dir))) {
		struct directory link = directory_of(DEVICES "/%s", entry->d_name);

		if (is_gpu(link.s))
			add_path(inventory, link.s, entry->d_name, PCI_KIND_GPU);
	}
	vec_for_each(port, &inventory->ports)
		if (port->pci[0])
			add_path(inventory, port_directory(port).s, port->pci, PCI_KIND_NIC);
	vec_sort(&inventory->pci, by_address);
}
