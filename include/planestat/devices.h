/* SPDX-License-Identifier: GPL-2.0-only */
/* Knows GPUs and verbs devices by the names of their nodes, which are the same in a container. */
#ifndef PLANESTAT_DEVICES_H
#define PLANESTAT_DEVICES_H

#include <linux/types.h>

#define PS_NODE_NAME 16

/* Any number from 0 up is that of a verbs device. */
enum { PS_NODE_GPU = -1, PS_NODE_OTHER = -2 };

static inline __attribute__((always_inline)) int ps_starts(const char *name, const char *prefix,
							   int length)
{
	for (int i = 0; i < length; i++)
		if (name[i] != prefix[i])
			return 0;
	return 1;
}

#define PS_STARTS(name, prefix) ps_starts(name, prefix, sizeof(prefix) - 1)

static inline int ps_device_node(const char name[PS_NODE_NAME])
{
	int number = 0;

	/* NVIDIA's, AMD's, and those of the kernel's graphics and accelerator frameworks. */
	if (PS_STARTS(name, "nvidia") || PS_STARTS(name, "kfd") || PS_STARTS(name, "renderD") ||
	    PS_STARTS(name, "accel"))
		return PS_NODE_GPU;
	if (!PS_STARTS(name, "uverbs"))
		return PS_NODE_OTHER;
	for (int i = 6; i < 10 && name[i] >= '0' && name[i] <= '9'; i++)
		number = number * 10 + name[i] - '0';
	return number;
}

#endif
