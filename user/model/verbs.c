// SPDX-License-Identifier: GPL-2.0-only
#include "model/verbs.h"

/* A call does not say how large a queue's buffers are. Few are larger than this. */
#define LARGEST_QUEUE (16 << 20)

const char *verb_name(enum ps_verb verb)
{
	static const char *const names[PS_VERBS] = {
		[PS_VERB_OPEN_DEVICE] = "ibv_open_device",
		[PS_VERB_ALLOC_PD] = "ibv_alloc_pd",
		[PS_VERB_DEALLOC_PD] = "ibv_dealloc_pd",
		[PS_VERB_REG_MR] = "ibv_reg_mr",
		[PS_VERB_REREG_MR] = "ibv_rereg_mr",
		[PS_VERB_REG_DMABUF_MR] = "ibv_reg_dmabuf_mr",
		[PS_VERB_DEREG_MR] = "ibv_dereg_mr",
		[PS_VERB_CREATE_CQ] = "ibv_create_cq",
		[PS_VERB_DESTROY_CQ] = "ibv_destroy_cq",
		[PS_VERB_CREATE_QP] = "ibv_create_qp",
		[PS_VERB_MODIFY_QP] = "ibv_modify_qp",
		[PS_VERB_DESTROY_QP] = "ibv_destroy_qp",
		[PS_VERB_CREATE_SRQ] = "ibv_create_srq",
		[PS_VERB_DESTROY_SRQ] = "ibv_destroy_srq",
		[PS_VERB_CREATE_AH] = "ibv_create_ah",
		[PS_VERB_DESTROY_AH] = "ibv_destroy_ah",
		[PS_VERB_DEVX_UMEM_REG] = "mlx5dv_devx_umem_reg",
		[PS_VERB_DEVX_CREATE] = "mlx5dv_devx_obj_create",
		[PS_VERB_DEVX_MODIFY] = "mlx5dv_devx_obj_modify",
		[PS_VERB_DEVX_DESTROY] = "mlx5dv_devx_obj_destroy",
	};

	return verb < PS_VERBS && names[verb] ? names[verb] : "a verbs call";
}

const char *memory_name(enum ps_memory memory)
{
	static const char *const names[] = { NULL, "host", "dma-buf", "peer" };

	return memory < ARRAY_SIZE(names) ? names[memory] : NULL;
}

bool verbs_is_trial(const struct ps_request *asked, int error)
{
	return (asked->flags & PS_ASKED_TRIAL) || (error == EOPNOTSUPP && !asked->memory);
}

bool verbs_hit_memlock(const struct ps_request *asked, int error, __u64 memlock_bytes,
		       __u64 pinned_bytes)
{
	bool queue = asked->verb == PS_VERB_CREATE_CQ || asked->verb == PS_VERB_CREATE_QP ||
		     asked->verb == PS_VERB_CREATE_SRQ;
	bool pins = asked->memory == PS_MEMORY_HOST && !(asked->flags & PS_ASKED_ON_DEMAND);
	/* A region is pinned in whole pages, and may straddle one more at each end. */
	__u64 slack = queue ? LARGEST_QUEUE : 2 * getpagesize();
	__u64 left = memlock_bytes - MIN(pinned_bytes, memlock_bytes);

	if (memlock_bytes == PS_UNKNOWN || !(queue || pins))
		return false;
	/* With a limit of 0, the kernel refuses outright. */
	if (error == EPERM)
		return !memlock_bytes;
	return error == ENOMEM && (left < slack || asked->bytes > left - slack);
}
