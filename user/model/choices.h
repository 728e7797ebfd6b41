/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What each library would choose in a habitat, by its own rules and with no regard to planes.
 * docs/preflight.md says which releases these follow. What is unknown is taken to be in order.
 */
#ifndef PLANESTAT_MODEL_CHOICES_H
#define PLANESTAT_MODEL_CHOICES_H

#include "model/habitat.h"
#include "model/selector.h"

struct pick {
	const struct habitat_interface *interface;
	char why[128];
};

/* Interfaces in the library's order, each with its first address that suits. */
struct picks {
	struct pick at[NCCL_MAX_INTERFACES];
	size_t n;
};

/* Does nothing if that interface is already there, or there is no room. */
void picks_add(struct picks *picks, const struct habitat_interface *interface, const char *format,
	       ...) PRINTF(3, 4);

/* "mlx5_0:1" */
struct phrase hca_name(const struct habitat_hca *hca);

/* The one that every port makes of its own MAC address. */
bool gid_is_link_local(const union ps_addr *gid);

bool hca_is_efa(const struct habitat_hca *hca);

/* Whether the process may open its node; and whether it also has the libraries to. */
bool hca_is_permitted(const struct habitat_hca *hca);
bool hca_opens(const struct habitat *habitat, const struct habitat_hca *hca);

/* choices_nccl.c */

enum transport { TRANSPORT_NONE, TRANSPORT_RDMA, TRANSPORT_PLUGIN, TRANSPORT_TCP };

/* TRANSPORT_NONE means that NCCL_NET names one that is not there. */
enum transport nccl_transport(const struct habitat *habitat);

/* Whether NCCL_NET, if set, is @name. */
bool nccl_allows_net(const struct habitat *habitat, const char *name);

/* Whether a plugin on libfabric would be left with only its TCP provider. */
bool nccl_plugin_is_tcp(const struct habitat *habitat);

/* Those of its socket transport; and the one on which ranks find each other. */
void nccl_interfaces(const struct habitat *habitat, struct picks *picks);
void nccl_bootstrap(const struct habitat *habitat, struct picks *picks);

/* Whether its verbs transport would take a port, if it can open it. */
struct selection nccl_hca(const struct habitat *habitat, const struct habitat_hca *hca);

/* The index that it uses on a RoCE port; and the one that it picks when NCCL_IB_GID_INDEX does not say. */
long long nccl_gid(const struct habitat *habitat, const struct habitat_hca *hca);
unsigned int nccl_default_gid(const struct habitat *habitat, const struct habitat_hca *hca);

/* choices.c */

/* Returns false, with the name in @missing, if GLOO_SOCKET_IFNAME has one that Gloo would fail on. */
bool gloo_interfaces(const struct habitat *habitat, struct picks *picks, struct word *missing);

bool ucx_allows_rdma(const struct habitat *habitat); /* by UCX_TLS */
bool ucx_takes_hca(const struct habitat *habitat, const struct habitat_hca *hca);
void ucx_interfaces(const struct habitat *habitat, struct picks *picks);

/* Whether Open MPI has been told to do without UCX, and so is left with its own TCP transport. */
bool mpi_shuns_ucx(const struct habitat *habitat);
void mpi_interfaces(const struct habitat *habitat, struct picks *picks);

#endif
