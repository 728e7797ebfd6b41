/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Holds a habitat against the planes: what is wrong in it, and the settings that would be right.
 * A live finding and preflight's forecast are both made of these pieces.
 */
#ifndef PLANESTAT_RULES_ADVICE_H
#define PLANESTAT_RULES_ADVICE_H

#include "model/choices.h"
#include "rules/rules.h"

/* Values to set, by variable; an empty one is left alone. */
struct settings {
	char values[SETTINGS][768];
};

/* A finding's cause and fix, as they are gathered. There may be several of each. */
struct advice {
	const struct model *model;
	const struct habitat *h;
	struct finding *f;
	struct settings settings;
};

/* Adds a sentence to the cause: one that was seen, or one that is only likely. */
void advice_observe(struct advice *advice, const char *format, ...) PRINTF(2, 3);
void advice_infer(struct advice *advice, const char *format, ...) PRINTF(2, 3);

/* Adds a sentence to the fix. */
void advice_act(struct advice *advice, const char *format, ...) PRINTF(2, 3);

#define advice_set(advice, name, ...)                                                       \
	snprintf((advice)->settings.values[SET_##name], sizeof(*(advice)->settings.values), \
		 __VA_ARGS__)

/* Ends the fix with "@opening with A=B C=D", if there is anything to set. */
void advice_finish(struct advice *advice, const char *opening);

/* "NAME=VALUE", for a shell. */
void setting_append(char *buffer, size_t size, enum variable variable, const char *value);

/* "NCCL_IB_DISABLE=1 (in /etc/nccl.conf)", with a long value cut. */
struct phrase setting_text(const struct habitat *habitat, enum variable variable);

/* The compute planes that have ports; and those of them that run RDMA. */
__u16 compute_planes(const struct model *model);
__u16 rail_planes(const struct model *model);

__u16 hca_planes(const struct model *model, const struct habitat_hca *hca);
__u16 interface_planes(const struct model *model, const struct habitat_interface *interface);

/* Those of the interface that has @addr, or else of its subnet. */
__u16 address_planes(const struct model *model, const struct habitat *habitat,
		     const union ps_addr *addr);

/* Whether it is up, and on a compute plane that runs RDMA. */
bool hca_is_rail(const struct model *model, const struct habitat_hca *hca);

/* "the storage plane", or "no plane". */
struct word planes_text(const struct model *model, __u16 planes);

/* A rail in a VRF carries queue pairs, but a socket outside it cannot take its address. */
bool interface_is_rdma_only(const struct model *model, const struct habitat_interface *interface);

/* The first working interface on @planes, or NULL. */
const struct habitat_interface *interface_on(const struct model *model,
					     const struct habitat *habitat, __u16 planes);

/* Each sets the right value of some variables, or nothing if the node has no port for it. */
void advise_nccl_hcas(struct advice *advice);
void advise_nccl_rdma(struct advice *advice); /* the above, and what makes a fallback an error */
void advise_ucx_devices(struct advice *advice);
void advise_interfaces(struct advice *advice, enum variable variable);

/* Each of the rest adds the causes that it finds with their fixes, and returns whether there were any. */

/* obstacles.c: why a library would use TCP on a plane that runs RDMA. */
bool diagnose_verbs(struct advice *advice);
bool diagnose_nccl_fallback(struct advice *advice);
bool diagnose_ucx_fallback(struct advice *advice);
bool diagnose_mpi_fallback(struct advice *advice);

/* selectors.c: why it would take a port outside the compute plane. */
bool diagnose_nccl_selector(struct advice *advice, enum variable variable); /* its spelling */
bool diagnose_nccl_hcas(struct advice *advice);
bool diagnose_ucx_hcas(struct advice *advice);
bool diagnose_picks(struct advice *advice, const char *library, const struct picks *picks,
		    enum variable variable);

/* The first port outside the compute plane that each would take, or NULL. */
const struct habitat_hca *nccl_stray_hca(const struct model *model, const struct habitat *habitat);
const struct habitat_hca *ucx_stray_hca(const struct model *model, const struct habitat *habitat);

/* Why no other node could connect to an interface, as words that follow its name; or NULL. */
const char *interface_defect(const struct model *model, const struct habitat_interface *interface);

/* keys.c: why queue pairs would not work. @routed says that a peer is known to be beyond a router. */
bool diagnose_gid(struct advice *advice, const struct habitat_hca *hca, long long index,
		  bool routed);
bool diagnose_pkey(struct advice *advice, const struct habitat_hca *hca, long long index);
bool memlock_is_low(const struct advice *advice);
void diagnose_memlock(struct advice *advice, __u64 limit);

/* The GID and the partition key that a job should use on a port, or NULL. */
const struct habitat_gid *best_gid(const struct model *model, const struct habitat *habitat,
				   const struct habitat_hca *hca);
const struct habitat_pkey *best_pkey(const struct model *model, const struct habitat *habitat,
				     const struct habitat_hca *hca);
void advise_gid(struct advice *advice);
void advise_pkey(struct advice *advice);

/* routes.c: why @peer, on the plane @expected, is reached by @netdev. */
void diagnose_egress(struct advice *advice, const union ps_addr *peer, unsigned int expected,
		     const char *netdev);

/* Adds "ip route add SUBNET [via @via] dev @netdev" to the fix. */
void advise_route(struct advice *advice, const struct ps_subnet *subnet, const char *via,
		  const char *netdev);

#endif
