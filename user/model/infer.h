/* SPDX-License-Identifier: GPL-2.0-only */
/* Guesses each port's role: for a node that has no map, and for the draft of one. */
#ifndef PLANESTAT_MODEL_INFER_H
#define PLANESTAT_MODEL_INFER_H

#include "model/inventory.h"
#include "model/routing.h"

enum confidence { CONFIDENT, LIKELY, UNDECIDED };

/* Its pointers are into the node. */
struct guess {
	const struct link *link; /* or NULL */
	const struct rdma_port *rdma; /* NULL unless it is the RDMA port that has the role */
	enum ps_role role; /* PS_ROLE_NONE for a spare */
	enum confidence confidence;
	char reason[96];
};

typedef VEC(struct guess) guess_list;

/* Adds guesses that cover every port. @inventory and @routing are further evidence, and may be empty. */
void infer_roles(guess_list *guesses, const struct node *node, const struct inventory *inventory,
		 const struct routing *routing);

/* The netdev by which a storage server is reached, or 0. */
__u32 storage_netdev(const struct node *node, const struct routing *routing,
		     const struct used_server *server);

#endif
