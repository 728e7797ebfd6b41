// SPDX-License-Identifier: GPL-2.0-only
/* One trial for each step between the lab's kernels; compat.h has what came with it. */
#include <rdma/ib_verbs.h>

#ifdef TRY_STAT_DESCS
static struct rdma_stat_desc trial;
#endif

#ifdef TRY_VERBS_BUNDLE
int create_cq(struct ib_cq *cq, const struct ib_cq_init_attr *attr,
	      struct uverbs_attr_bundle *request);
static struct ib_device_ops trial = { .create_cq = create_cq };
#endif

#ifdef TRY_DMA_HANDLES
static struct ib_dmah trial;
#endif
