// SPDX-License-Identifier: GPL-2.0-only
/* What the kernel knows without asking a device: the machine, its drivers, and GPUDirect's parts. */
#include <limits.h>
#include "lib/text.h"
#include "sources/files.h"
#include "sources/inventory_parts.h"

#define DMI "/sys/class/dmi/id"
#define SECOND_LOOK_US 100000

__u64 attribute_number(const char *directory, const char *name)
{
	__u64 value = PS_UNKNOWN;

	files_read_number(&value, "%s/%s", directory, name);
	return value;
}

void attribute_driver(char *driver, size_t size, const char *directory)
{
	char path[PATH_MAX];

	copy_string(driver, files_resolve(path, "%s/driver", directory) ? "" : basename(path),
		    size);
}

static __u64 sum_of(const char *directory, const char *first, const char *second)
{
	__u64 a = attribute_number(directory, first), b = attribute_number(directory, second);

	return a == PS_UNKNOWN ? b : a + (b == PS_UNKNOWN ? 0 : b);
}

void attribute_errors(__u64 *errors, __u64 *fresh, const char *directory, const char *first,
		      const char *second)
{
	__u64 later;

	*errors = sum_of(directory, first, second);
	*fresh = *errors ? PS_UNKNOWN : 0;
	if (!*errors || *errors == PS_UNKNOWN || !files_are_live())
		return;
	usleep(SECOND_LOOK_US);
	later = sum_of(directory, first, second);
	if (later != PS_UNKNOWN && later >= *errors)
		*fresh = later - *errors;
}

struct directory port_directory(const struct port_details *port)
{
	if (port->netdev[0])
		return directory_of("/sys/class/net/%s/device", port->netdev);
	if (port->device[0])
		return directory_of("/sys/class/infiniband/%s/device", port->device);
	return directory_of("/sys/bus/pci/devices/%s", port->pci);
}

void port_read_driver(struct port_details *port)
{
	struct directory device = port_directory(port);
	char path[PATH_MAX];

	if (!files_resolve(path, "%s/physfn", device.s))
		copy_name(port->physfn, basename(path));
	attribute_driver(port->driver, sizeof(port->driver), device.s);
	attribute_text(port->driver_version, device.s, "driver/module/version");
	port->numa = attribute_number(device.s, "numa_node");
	/* A virtio NIC, or a subfunction, sits one level below its function. */
	if (port->numa == PS_UNKNOWN)
		port->numa = attribute_number(device.s, "../numa_node");
}

/* x86 has a flag for it. Elsewhere there is only the name that the hypervisor gives the machine. */
static enum answer is_virtual(const struct host_details *host)
{
	CLEANUP(fclosep) FILE *file = files_open("/proc/cpuinfo");
	CLEANUP(freep) char *line = NULL;
	size_t size;

	while (file && getline(&line, &size, file) > 1)
		if (!strncmp(line, "flags", strlen("flags")))
			return answer_of(strstr(line, " hypervisor"));
	if (!strcmp(host->vendor, "QEMU") || strcasestr(host->product, "virtual") ||
	    strstr(host->product, "KVM"))
		return ANSWER_YES;
	return ANSWER_UNKNOWN;
}

void host_read(struct host_details *host)
{
	attribute_text(host->kernel, "/proc/sys/kernel", "osrelease");
	attribute_text(host->vendor, DMI, "sys_vendor");
	attribute_text(host->product, DMI, "product_name");
	attribute_text(host->bios, DMI, "bios_version");
	host->virtual_machine = is_virtual(host);
}

/* RDMA took up dma-buf in Linux 5.12. Red Hat's older numbers say nothing of what it has. */
static enum answer kernel_has_dmabuf(const char *kernel)
{
	if (!*kernel)
		return ANSWER_UNKNOWN;
	if (strverscmp(kernel, "5.12") >= 0)
		return ANSWER_YES;
	return strstr(kernel, ".el") ? ANSWER_UNKNOWN : ANSWER_NO;
}

/* Returns whether the driver exports GPU memory as a dma-buf: NVIDIA's closed one does not. */
static enum answer read_gpu_driver(struct gpudirect *gpudirect)
{
	char banner[256];
	bool open;

	files_read(banner, sizeof(banner), "/proc/driver/nvidia/version");
	open = strstr(banner, "Open Kernel Module");
	if (*banner || files_exist("/sys/module/nvidia")) {
		copy_name(gpudirect->gpu_driver, open ? "nvidia-open" : "nvidia");
		attribute_text(gpudirect->gpu_driver_version, "/sys/module/nvidia", "version");
		return *banner ? answer_of(open) : ANSWER_UNKNOWN;
	}
	if (!files_exist("/sys/module/amdgpu"))
		return ANSWER_UNKNOWN;
	copy_name(gpudirect->gpu_driver, "amdgpu");
	attribute_text(gpudirect->gpu_driver_version, "/sys/module/amdgpu", "version");
	return ANSWER_YES;
}

static void read_peer_memory(struct gpudirect *gpudirect)
{
	static const char *const modules[] = { "nvidia_peermem", "nv_peer_mem", "efa_nv_peermem" };
	static const char *const registries[] = { "/sys/kernel/mm/memory_peers",
						  "/sys/kernel/memory_peers" };

	for (size_t i = 0; i < ARRAY_SIZE(modules) && !gpudirect->module[0]; i++)
		if (files_exist("/sys/module/%s", modules[i]))
			copy_name(gpudirect->module, modules[i]);
	for (size_t i = 0; i < ARRAY_SIZE(registries) && !gpudirect->client[0]; i++) {
		CLEANUP(closedirp) DIR *dir = files_list("%s", registries[i]);
		const struct dirent *entry = files_next(dir);

		if (entry)
			copy_name(gpudirect->client, entry->d_name);
	}
	/* A registry comes with its first client; but a tree may simply have been copied without it. */
	if (gpudirect->module[0] || files_exist("/sys/module"))
		gpudirect->module_loaded = answer_of(gpudirect->module[0]);
	if (gpudirect->client[0] || gpudirect->module_loaded)
		gpudirect->client_registered = answer_of(gpudirect->client[0]);
}

void gpudirect_read(struct gpudirect *gpudirect, const char *kernel)
{
	enum answer exports = read_gpu_driver(gpudirect), imports = kernel_has_dmabuf(kernel);

	if (exports == ANSWER_NO || imports == ANSWER_NO)
		gpudirect->dmabuf_possible = ANSWER_NO;
	else if (exports == ANSWER_YES && imports == ANSWER_YES)
		gpudirect->dmabuf_possible = ANSWER_YES;
	read_peer_memory(gpudirect);
	if (files_exist("/sys/module"))
		gpudirect->storage_loaded = answer_of(files_exist("/sys/module/nvidia_fs"));
	attribute_text(gpudirect->storage_version, "/sys/module/nvidia_fs", "version");
}
