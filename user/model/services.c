// SPDX-License-Identifier: GPL-2.0-only
#include "model/services.h"

#define TCP PS_SERVICE_TCP
#define UDP PS_SERVICE_UDP
#define WEAK PS_SERVICE_WEAK

#define STORAGE(name, first, last, flags)                      \
	{                                                      \
		name,                                          \
		{                                              \
			first, last, 0, PS_ROLE_STORAGE, flags \
		}                                              \
	}
#define MANAGEMENT(name, first, last, flags)                  \
	{                                                     \
		name,                                         \
		{                                             \
			first, last, 0, PS_ROLE_INBAND, flags \
		}                                             \
	}

/* PTP is left out: RoCE fabrics run it on the compute ports, on purpose. */
const struct known_service known_services[] = {
	MANAGEMENT("ssh", 22, 22, TCP),
	MANAGEMENT("dns", 53, 53, TCP | UDP),
	MANAGEMENT("ntp", 123, 123, UDP),
	MANAGEMENT("snmp", 161, 162, UDP),
	MANAGEMENT("ipmi", 623, 623, UDP),
	MANAGEMENT("slurm", 6817, 6819, TCP),
	MANAGEMENT("kubelet", 10250, 10250, TCP),
	STORAGE("nfs", 2049, 2049, TCP | UDP),
	STORAGE("lustre", 988, 988, TCP),
	STORAGE("gpfs", 1191, 1191, TCP),
	STORAGE("iscsi", 3260, 3260, TCP),
	STORAGE("nvme", 4420, 4420, TCP),
	STORAGE("ceph", 3300, 3300, TCP),
	STORAGE("ceph", 6789, 6789, TCP),
	/* Inference servers and notebooks take ports in these ranges too. */
	STORAGE("nvme", 8009, 8009, TCP | WEAK),
	STORAGE("ceph", 6800, 7568, TCP | WEAK),
	STORAGE("beegfs", 8003, 8005, TCP | UDP | WEAK),
	STORAGE("beegfs", 8008, 8008, TCP | UDP | WEAK),
	STORAGE("weka", 14000, 14100, TCP | UDP | WEAK),
};

const size_t nr_known_services = ARRAY_SIZE(known_services);

static const struct known_service *find(unsigned int port)
{
	for (size_t i = 0; i < nr_known_services; i++)
		if (port >= known_services[i].service.first &&
		    port <= known_services[i].service.last)
			return &known_services[i];
	return NULL;
}

const char *service_name(unsigned int port)
{
	return find(port) ? find(port)->name : NULL;
}

bool service_is_storage(unsigned int port)
{
	const struct known_service *known = find(port);

	return known && known->service.role == PS_ROLE_STORAGE && !(known->service.flags & WEAK);
}
