// SPDX-License-Identifier: GPL-2.0-only
/*
 * Two of mlx5's DEVX methods, under its handlers' own names. There is no firmware: a command that
 * has somewhere to put its answer succeeds, and leaves there what the test wrote.
 */
#define UVERBS_MODULE_NAME mlx5_ib
#include <rdma/mlx5_user_ioctl_cmds.h>
#include <rdma/uverbs_named_ioctl.h>
#include "fakehca.h"

#define DEVX_METHOD(name)                                                                       \
	static int UVERBS_HANDLER(MLX5_IB_METHOD_DEVX_OBJ_##name)(struct uverbs_attr_bundle *   \
								  attrs)                        \
	{                                                                                       \
		return uverbs_attr_is_valid(attrs, MLX5_IB_ATTR_DEVX_OBJ_##name##_CMD_OUT) ?    \
			       0 :                                                              \
			       -EREMOTEIO;                                                      \
	}                                                                                       \
	DECLARE_UVERBS_NAMED_METHOD(MLX5_IB_METHOD_DEVX_OBJ_##name,                             \
				    UVERBS_ATTR_PTR_OUT(MLX5_IB_ATTR_DEVX_OBJ_##name##_CMD_OUT, \
							UVERBS_ATTR_MIN_SIZE(0), UA_OPTIONAL))

DEVX_METHOD(CREATE);
DEVX_METHOD(MODIFY);

DECLARE_UVERBS_GLOBAL_METHODS(MLX5_IB_OBJECT_DEVX_OBJ,
			      &UVERBS_METHOD(MLX5_IB_METHOD_DEVX_OBJ_CREATE),
			      &UVERBS_METHOD(MLX5_IB_METHOD_DEVX_OBJ_MODIFY));

const struct uapi_definition fh_devx[] = {
	UAPI_DEF_CHAIN_OBJ_TREE_NAMED(MLX5_IB_OBJECT_DEVX_OBJ),
	{},
};
