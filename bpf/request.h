/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Reads what a verbs call asked for from the caller's own memory. That is user-space ABI, and so
 * the same under every kernel and vendor OFED, which ib_core's structs are not.
 */
#ifndef PLANESTAT_REQUEST_H
#define PLANESTAT_REQUEST_H

#include <linux/bpf.h>
#include <rdma/ib_user_ioctl_cmds.h>
#include <rdma/ib_user_ioctl_verbs.h>
#include <rdma/ib_user_verbs.h>
#include <rdma/mlx5_user_ioctl_cmds.h>
#include <rdma/rdma_user_ioctl_cmds.h>
#include <bpf/bpf_endian.h>
#include <bpf/bpf_helpers.h>
#include <planestat/verbs.h>

#define MAX_ATTRS 32

/* From enum ib_qp_attr_mask. */
enum { MASK_STATE = 1 << 0, MASK_PKEY_INDEX = 1 << 4, MASK_AV = 1 << 7, MASK_DEST_QPN = 1 << 20 };

/* Newer than the headers that the oldest supported distributions have. */
enum { METHOD_REG_DMABUF_MR = 4, METHOD_REG_MR = 5 };
enum { DMABUF_MR_LENGTH = 3, DMABUF_MR_FD = 5, DMABUF_MR_ACCESS = 6 };
enum { REG_MR_LENGTH = 5, REG_MR_ACCESS = 6, REG_MR_FD = 7 };
enum { DEVX_UMEM_DMABUF_FD = MLX5_IB_ATTR_DEVX_UMEM_REG_HANDLE + 6 };

/* mlx5's firmware commands, as in mlx5_ifc.h. */
enum {
	MLX5_CREATE_QP = 0x500,
	MLX5_TO_INIT = 0x502,
	MLX5_TO_RTR,
	MLX5_TO_RTS,
	MLX5_TO_ERR = 0x507,
	MLX5_TO_RESET = 0x50a,
};

struct mlx5_qp_command {
	__be16 opcode;
	__u8 before_qpn[6];
	__be32 qpn; /* in the same place in the reply to a creation */
	__u8 before_peer_qpn[32];
	__be32 peer_qpn;
	__u8 before_lid[6];
	__be16 lid;
	__u8 before_gid_index, gid_index, before_gid[6];
	__u8 gid[16];
	__u8 before_port[5], port;
};

#define MLX5_QPN(word) (bpf_ntohl(word) & 0xffffff)

/* A member of the struct at a user's @address; 0 if it cannot be read. */
#define USER(type, address, member)                                                              \
	({                                                                                       \
		typeof(((type *)0)->member) value_;                                              \
		bpf_probe_read_user(&value_, sizeof(value_),                                     \
				    (const void *)(address) + __builtin_offsetof(type, member)); \
		value_;                                                                          \
	})

#define COPY_GID(asked, type, address, member)  \
	bpf_probe_read_user(&(asked)->peer, 16, \
			    (const void *)(address) + __builtin_offsetof(type, member))

/* The address of an ioctl's attribute, or 0. */
__noinline __u64 find_attr(__u64 header, __u32 id)
{
	__u16 n = USER(struct ib_uverbs_ioctl_hdr, header, num_attrs);
	__u64 attr = header + sizeof(struct ib_uverbs_ioctl_hdr);

	for (int i = 0; i < MAX_ATTRS && i < n; i++, attr += sizeof(struct ib_uverbs_attr))
		if (USER(struct ib_uverbs_attr, attr, attr_id) == id)
			return attr;
	return 0;
}

/* A handle, a small input, or where an output goes. */
__noinline __u64 attr_value(__u64 header, __u32 id)
{
	__u64 attr = find_attr(header, id);

	return attr ? USER(struct ib_uverbs_attr, attr, data) : 0;
}

/* Where an input is: up to eight bytes are in the attribute itself. */
static __always_inline __u64 attr_input(__u64 header, __u32 id)
{
	__u64 attr = find_attr(header, id);

	if (USER(struct ib_uverbs_attr, attr, len) > sizeof(__u64))
		return USER(struct ib_uverbs_attr, attr, data);
	return attr + __builtin_offsetof(struct ib_uverbs_attr, data);
}

static __always_inline void ask_memory(struct ps_request *asked, enum ps_memory memory, __u64 bytes,
				       __u32 access)
{
	asked->memory = memory;
	asked->bytes = bytes;
	if (access & IB_UVERBS_ACCESS_ON_DEMAND)
		asked->flags |= PS_ASKED_ON_DEMAND;
}

static __always_inline void read_modify(struct ps_request *asked, __u64 in)
{
	__u32 mask = USER(struct ib_uverbs_modify_qp, in, attr_mask);

	asked->handle = USER(struct ib_uverbs_modify_qp, in, qp_handle);
	if (mask & MASK_STATE) {
		asked->flags |= PS_ASKED_STATE;
		asked->state = USER(struct ib_uverbs_modify_qp, in, qp_state);
	}
	if (mask & MASK_PKEY_INDEX) {
		asked->flags |= PS_ASKED_PKEY;
		asked->pkey_index = USER(struct ib_uverbs_modify_qp, in, pkey_index);
	}
	if (!(mask & MASK_AV))
		return;
	asked->flags |= PS_ASKED_PATH;
	asked->port = USER(struct ib_uverbs_modify_qp, in, dest.port_num);
	asked->lid = USER(struct ib_uverbs_modify_qp, in, dest.dlid);
	if (mask & MASK_DEST_QPN)
		asked->peer_qpn = USER(struct ib_uverbs_modify_qp, in, dest_qp_num);
	if (!USER(struct ib_uverbs_modify_qp, in, dest.is_global))
		return;
	asked->flags |= PS_ASKED_GID;
	asked->gid_index = USER(struct ib_uverbs_modify_qp, in, dest.sgid_index);
	asked->traffic_class = USER(struct ib_uverbs_modify_qp, in, dest.traffic_class);
	COPY_GID(asked, struct ib_uverbs_modify_qp, in, dest.dgid);
}

static __always_inline void read_address_handle(struct ps_request *asked, __u64 in)
{
	asked->flags |= PS_ASKED_PATH;
	asked->port = USER(struct ib_uverbs_create_ah, in, attr.port_num);
	asked->lid = USER(struct ib_uverbs_create_ah, in, attr.dlid);
	if (!USER(struct ib_uverbs_create_ah, in, attr.is_global))
		return;
	asked->flags |= PS_ASKED_GID;
	asked->gid_index = USER(struct ib_uverbs_create_ah, in, attr.grh.sgid_index);
	asked->traffic_class = USER(struct ib_uverbs_create_ah, in, attr.grh.traffic_class);
	COPY_GID(asked, struct ib_uverbs_create_ah, in, attr.grh.dgid);
}

/* One of write()'s commands, which an ioctl may also carry. Returns its verb. */
static __always_inline enum ps_verb read_command(struct ps_request *asked, __u32 command, __u64 in,
						 __u64 out)
{
	switch (command & IB_USER_VERBS_CMD_COMMAND_MASK) {
	case IB_USER_VERBS_CMD_GET_CONTEXT:
		return PS_VERB_OPEN_DEVICE;
	case IB_USER_VERBS_CMD_ALLOC_PD:
		return PS_VERB_ALLOC_PD;
	case IB_USER_VERBS_CMD_DEALLOC_PD:
		return PS_VERB_DEALLOC_PD;
	case IB_USER_VERBS_CMD_REG_MR:
		ask_memory(asked, PS_MEMORY_HOST, USER(struct ib_uverbs_reg_mr, in, length),
			   USER(struct ib_uverbs_reg_mr, in, access_flags));
		asked->handle = USER(struct ib_uverbs_reg_mr_resp, out, mr_handle);
		return PS_VERB_REG_MR;
	case IB_USER_VERBS_CMD_REREG_MR:
		ask_memory(asked, PS_MEMORY_HOST, USER(struct ib_uverbs_rereg_mr, in, length),
			   USER(struct ib_uverbs_rereg_mr, in, access_flags));
		asked->handle = USER(struct ib_uverbs_rereg_mr, in, mr_handle);
		return PS_VERB_REREG_MR;
	case IB_USER_VERBS_CMD_DEREG_MR:
		asked->handle = USER(struct ib_uverbs_dereg_mr, in, mr_handle);
		return PS_VERB_DEREG_MR;
	case IB_USER_VERBS_CMD_CREATE_CQ:
		return PS_VERB_CREATE_CQ;
	case IB_USER_VERBS_CMD_DESTROY_CQ:
		return PS_VERB_DESTROY_CQ;
	case IB_USER_VERBS_CMD_CREATE_QP:
		/* The extended form is the same, less the address of the response. */
		if (command & IB_USER_VERBS_CMD_FLAG_EXTENDED)
			in -= sizeof(__u64);
		asked->cookie = USER(struct ib_uverbs_create_qp, in, user_handle);
		asked->type = USER(struct ib_uverbs_create_qp, in, qp_type);
		asked->handle = USER(struct ib_uverbs_create_qp_resp, out, qp_handle);
		asked->qpn = USER(struct ib_uverbs_create_qp_resp, out, qpn);
		return PS_VERB_CREATE_QP;
	case IB_USER_VERBS_CMD_MODIFY_QP:
		read_modify(asked, in);
		return PS_VERB_MODIFY_QP;
	case IB_USER_VERBS_CMD_DESTROY_QP:
		asked->handle = USER(struct ib_uverbs_destroy_qp, in, qp_handle);
		return PS_VERB_DESTROY_QP;
	case IB_USER_VERBS_CMD_CREATE_SRQ:
	case IB_USER_VERBS_CMD_CREATE_XSRQ:
		return PS_VERB_CREATE_SRQ;
	case IB_USER_VERBS_CMD_DESTROY_SRQ:
		return PS_VERB_DESTROY_SRQ;
	case IB_USER_VERBS_CMD_CREATE_AH:
		read_address_handle(asked, in);
		return PS_VERB_CREATE_AH;
	case IB_USER_VERBS_CMD_DESTROY_AH:
		return PS_VERB_DESTROY_AH;
	default:
		return PS_VERB_UNKNOWN;
	}
}

static __always_inline void read_devx_modify(struct ps_request *asked, __u64 in)
{
	switch (asked->opcode) {
	case MLX5_TO_RESET:
		asked->state = PS_QPS_RESET;
		break;
	case MLX5_TO_INIT:
		asked->state = PS_QPS_INIT;
		break;
	case MLX5_TO_RTR:
		asked->state = PS_QPS_RTR;
		break;
	case MLX5_TO_RTS:
		asked->state = PS_QPS_RTS;
		break;
	case MLX5_TO_ERR:
		asked->state = PS_QPS_ERR;
		break;
	default:
		return;
	}
	asked->flags |= PS_ASKED_STATE;
	asked->qpn = MLX5_QPN(USER(struct mlx5_qp_command, in, qpn));
	if (asked->opcode != MLX5_TO_RTR)
		return;
	asked->flags |= PS_ASKED_PATH;
	asked->port = USER(struct mlx5_qp_command, in, port);
	asked->lid = bpf_ntohs(USER(struct mlx5_qp_command, in, lid));
	asked->peer_qpn = MLX5_QPN(USER(struct mlx5_qp_command, in, peer_qpn));
	asked->gid_index = USER(struct mlx5_qp_command, in, gid_index);
	COPY_GID(asked, struct mlx5_qp_command, in, gid);
	if (asked->peer.halves[0] | asked->peer.halves[1])
		asked->flags |= PS_ASKED_GID;
}

/* Creating and modifying number their attributes alike. */
static __always_inline enum ps_verb read_devx_object(struct ps_request *asked, __u64 header,
						     __u16 method)
{
	__u64 in, out;

	asked->handle = attr_value(header, MLX5_IB_ATTR_DEVX_OBJ_CREATE_HANDLE);
	if (method == MLX5_IB_METHOD_DEVX_OBJ_DESTROY)
		return PS_VERB_DEVX_DESTROY;
	in = attr_value(header, MLX5_IB_ATTR_DEVX_OBJ_CREATE_CMD_IN);
	asked->opcode = bpf_ntohs(USER(struct mlx5_qp_command, in, opcode));
	if (method == MLX5_IB_METHOD_DEVX_OBJ_MODIFY) {
		read_devx_modify(asked, in);
		return PS_VERB_DEVX_MODIFY;
	}
	if (asked->opcode == MLX5_CREATE_QP) {
		out = attr_value(header, MLX5_IB_ATTR_DEVX_OBJ_CREATE_CMD_OUT);
		asked->qpn = MLX5_QPN(USER(struct mlx5_qp_command, out, qpn));
	}
	return PS_VERB_DEVX_CREATE;
}

#define METHOD(object, method) ((object) << 16 | (method))

static __always_inline enum ps_verb read_devx(struct ps_request *asked, __u64 header, __u16 object,
					      __u16 method)
{
	if (object == MLX5_IB_OBJECT_DEVX_OBJ)
		return read_devx_object(asked, header, method);
	if (object != MLX5_IB_OBJECT_DEVX_UMEM)
		return PS_VERB_UNKNOWN;
	asked->handle = attr_value(header, MLX5_IB_ATTR_DEVX_UMEM_REG_HANDLE);
	if (method != MLX5_IB_METHOD_DEVX_UMEM_REG)
		return PS_VERB_DEVX_DESTROY;
	ask_memory(asked,
		   find_attr(header, DEVX_UMEM_DMABUF_FD) ? PS_MEMORY_DMABUF : PS_MEMORY_HOST,
		   attr_value(header, MLX5_IB_ATTR_DEVX_UMEM_REG_LEN), 0);
	return PS_VERB_DEVX_UMEM_REG;
}

/* An ioctl's own method. Its first attribute is the object's handle. */
static __always_inline enum ps_verb read_method(struct ps_request *asked, __u64 header,
						__u16 object, __u16 method)
{
	if (object >> UVERBS_ID_NS_SHIFT)
		return USER(struct ib_uverbs_ioctl_hdr, header, driver_id) == RDMA_DRIVER_MLX5 ?
			       read_devx(asked, header, object, method) :
			       PS_VERB_UNKNOWN;

	asked->handle = attr_value(header, 0);
	switch (METHOD(object, method)) {
	case METHOD(UVERBS_OBJECT_DEVICE, UVERBS_METHOD_GET_CONTEXT):
		return PS_VERB_OPEN_DEVICE;
	case METHOD(UVERBS_OBJECT_PD, UVERBS_METHOD_PD_DESTROY):
		return PS_VERB_DEALLOC_PD;
	case METHOD(UVERBS_OBJECT_MR, METHOD_REG_MR):
		ask_memory(asked, find_attr(header, REG_MR_FD) ? PS_MEMORY_DMABUF : PS_MEMORY_HOST,
			   attr_value(header, REG_MR_LENGTH), attr_value(header, REG_MR_ACCESS));
		return PS_VERB_REG_MR;
	case METHOD(UVERBS_OBJECT_MR, METHOD_REG_DMABUF_MR):
		ask_memory(asked, PS_MEMORY_DMABUF, attr_value(header, DMABUF_MR_LENGTH),
			   attr_value(header, DMABUF_MR_ACCESS));
		/* NCCL and UCX pass -1, and go by the errno. */
		if ((int)attr_value(header, DMABUF_MR_FD) < 0)
			asked->flags |= PS_ASKED_TRIAL;
		return PS_VERB_REG_DMABUF_MR;
	case METHOD(UVERBS_OBJECT_MR, UVERBS_METHOD_MR_DESTROY):
		return PS_VERB_DEREG_MR;
	case METHOD(UVERBS_OBJECT_CQ, UVERBS_METHOD_CQ_CREATE):
		return PS_VERB_CREATE_CQ;
	case METHOD(UVERBS_OBJECT_CQ, UVERBS_METHOD_CQ_DESTROY):
		return PS_VERB_DESTROY_CQ;
	case METHOD(UVERBS_OBJECT_QP, UVERBS_METHOD_QP_CREATE):
		asked->cookie = attr_value(header, UVERBS_ATTR_CREATE_QP_USER_HANDLE);
		asked->type = attr_value(header, UVERBS_ATTR_CREATE_QP_TYPE);
		bpf_probe_read_user(&asked->qpn, sizeof(asked->qpn),
				    (void *)attr_value(header, UVERBS_ATTR_CREATE_QP_RESP_QP_NUM));
		return PS_VERB_CREATE_QP;
	case METHOD(UVERBS_OBJECT_QP, UVERBS_METHOD_QP_DESTROY):
		return PS_VERB_DESTROY_QP;
	case METHOD(UVERBS_OBJECT_SRQ, UVERBS_METHOD_SRQ_CREATE):
		return PS_VERB_CREATE_SRQ;
	case METHOD(UVERBS_OBJECT_SRQ, UVERBS_METHOD_SRQ_DESTROY):
		return PS_VERB_DESTROY_SRQ;
	case METHOD(UVERBS_OBJECT_AH, UVERBS_METHOD_AH_DESTROY):
		return PS_VERB_DESTROY_AH;
	default:
		return PS_VERB_UNKNOWN;
	}
}

/* From the system call's second and third arguments: a buffer and its size, or an ioctl's two. */
__noinline int read_request(struct ps_request *asked, __u64 second, __u64 third)
{
	__u64 in, out;
	__u32 command;

	if (!asked)
		return 0;
	if ((__u32)second == (__u32)RDMA_VERBS_IOCTL) {
		__u16 object = USER(struct ib_uverbs_ioctl_hdr, third, object_id);
		__u16 method = USER(struct ib_uverbs_ioctl_hdr, third, method_id);

		if (object != UVERBS_OBJECT_DEVICE || method != UVERBS_METHOD_INVOKE_WRITE) {
			asked->verb = read_method(asked, third, object, method);
			return 0;
		}
		command = attr_value(third, UVERBS_ATTR_WRITE_CMD);
		in = attr_input(third, UVERBS_ATTR_CORE_IN);
		out = attr_value(third, UVERBS_ATTR_CORE_OUT);
	} else {
		command = USER(struct ib_uverbs_cmd_hdr, second, command);
		in = second + sizeof(struct ib_uverbs_cmd_hdr);
		/* Either form has the address of its response next. */
		out = USER(struct ib_uverbs_ex_cmd_hdr, in, response);
		if (command & IB_USER_VERBS_CMD_FLAG_EXTENDED)
			in += sizeof(struct ib_uverbs_ex_cmd_hdr);
	}
	asked->verb = read_command(asked, command, in, out);
	return 0;
}

#endif
