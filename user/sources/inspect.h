/* SPDX-License-Identifier: GPL-2.0-only */
/* Reads a habitat: the caller's own, or another process's. Nothing of theirs is run or loaded. */
#ifndef PLANESTAT_SOURCES_INSPECT_H
#define PLANESTAT_SOURCES_INSPECT_H

#include "model/habitat.h"
#include "sources/confined.h"

/* Both take a habitat that lists the RDMA ports, and fill in the rest. */

/* The caller's, with routes to @peers. Under --root it has the caller's settings and the tree's files. */
void inspect_self(struct habitat *habitat, const union ps_addr *peers, size_t nr_peers);

/*
 * That of @habitat->pid, from inside its namespaces and with its credentials. The calling thread is
 * left with those, and with no descriptor, so it must be one that then ends. Any step may hang:
 * @progress is called after each, and the habitat is consistent at those times.
 */
void inspect_process(struct habitat *habitat, void (*progress)(void *context), void *context);

/* Adds a port's GIDs, or its partition keys, each of which costs a firmware query. */
void inspect_keys(struct habitat *habitat, struct habitat_hca *hca);

/* Adds how the calling thread's namespace reaches @to: unbound, or @from an address on @ifindex. */
void inspect_route(struct habitat *habitat, const union ps_addr *to, const union ps_addr *from,
		   __u32 ifindex);

/* As the C library finds it, DNS included, but waiting only a few seconds. */
void resolve_name(struct resolved *resolved);

/* The rest is shared by the inspect_*.c files. */

struct device_policy;

struct inspection {
	struct habitat *h;
	struct confined files;
	bool self;
	bool hides_devices; /* its RDMA devices are in a namespace that our sysfs does not show */
	char *cwd; /* these paths are from the process's root */
	char *conf; /* the user's nccl.conf, or NULL */
	VEC(char *) library_dirs; /* searched before the system's */
	char mapped_providers[256]; /* a list */
	bool names_providers; /* in its environment, so that they need no file in libibverbs.d */
	struct device_policy *policy; /* or NULL */
};

/* inspect_settings.c */
void inspect_variable(struct inspection *in, const char *entry);
void inspect_conf(struct inspection *in);

/* Makes the first @length bytes of @path absolute. The caller frees the result. */
char *inspect_path(const struct inspection *in, const char *path, size_t length);

/* inspect_libraries.c */
void inspect_library_path(struct inspection *in, const char *list);
void inspect_mapping(struct inspection *in, const char *path);
void inspect_libraries(struct inspection *in);

/* inspect_devices.c */
void inspect_devices(struct inspection *in);

/* inspect_network.c: these ask the calling thread's namespaces. */
void inspect_interfaces(struct habitat *habitat);
void inspect_names(struct inspection *in);

/* inspect_cgroup.c: what the cgroups in @membership, a /proc/PID/cgroup, say of devices. */
struct device_policy *device_policy_read(char *membership);
void device_policy_free(struct device_policy *policy);

/* Whether it is known to refuse reading and writing a character device. */
bool device_policy_denies(const struct device_policy *policy, dev_t device);

#endif
