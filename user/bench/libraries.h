/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The libraries that only a benchmark needs, loaded when one first does. Posting and polling are
 * inline calls into the provider, and do not come through here.
 */
#ifndef PLANESTAT_BENCH_LIBRARIES_H
#define PLANESTAT_BENCH_LIBRARIES_H

#include <infiniband/verbs.h>
#include <rdma/rdma_cma.h>
#include "lib/log.h"

#define VERBS_CALLS(X)              \
	X(ibv_get_device_list)      \
	X(ibv_free_device_list)     \
	X(ibv_open_device)          \
	X(ibv_close_device)         \
	X(ibv_query_device)         \
	X(ibv_query_port)           \
	X(ibv_alloc_pd)             \
	X(ibv_dealloc_pd)           \
	X(ibv_reg_mr_iova2)         \
	X(ibv_dereg_mr)             \
	X(ibv_create_comp_channel)  \
	X(ibv_destroy_comp_channel) \
	X(ibv_create_cq)            \
	X(ibv_destroy_cq)           \
	X(ibv_get_cq_event)         \
	X(ibv_ack_cq_events)        \
	X(ibv_create_qp)            \
	X(ibv_modify_qp)            \
	X(ibv_query_qp)             \
	X(ibv_destroy_qp)           \
	X(ibv_wc_status_str)

/* Since rdma-core 34. */
#define DMABUF_CALLS(X) X(ibv_reg_dmabuf_mr)

#define CM_CALLS(X)                   \
	X(rdma_create_event_channel)  \
	X(rdma_destroy_event_channel) \
	X(rdma_create_id)             \
	X(rdma_destroy_id)            \
	X(rdma_set_option)            \
	X(rdma_bind_addr)             \
	X(rdma_get_src_port)          \
	X(rdma_listen)                \
	X(rdma_resolve_addr)          \
	X(rdma_resolve_route)         \
	X(rdma_create_qp)             \
	X(rdma_destroy_qp)            \
	X(rdma_connect)               \
	X(rdma_accept)                \
	X(rdma_reject)                \
	X(rdma_get_cm_event)          \
	X(rdma_ack_cm_event)          \
	X(rdma_event_str)

/* The CUDA driver API, as NVIDIA documents it. Each returns 0 or an error's number. */
typedef unsigned long long cu_pointer;
int cuInit(unsigned int flags);
int cuGetErrorString(int error, const char **text);
int cuDeviceGetCount(int *count);
int cuDeviceGet(int *device, int ordinal);
int cuDeviceGetPCIBusId(char *address, int size, int device);
int cuDeviceGetAttribute(int *value, int attribute, int device);
int cuDevicePrimaryCtxRetain(void **context, int device);
int cuDevicePrimaryCtxRelease_v2(int device);
int cuCtxSetCurrent(void *context);
int cuCtxSynchronize(void);
int cuMemAlloc_v2(cu_pointer *memory, size_t size);
int cuMemFree_v2(cu_pointer memory);
int cuMemcpyHtoD_v2(cu_pointer to, const void *from, size_t size);
int cuMemcpyDtoH_v2(void *to, cu_pointer from, size_t size);
int cuPointerSetAttribute(const void *value, int attribute, cu_pointer memory);
int cuMemGetHandleForAddressRange(void *handle, cu_pointer memory, size_t size, int type,
				  unsigned long long flags);

#define CU_DEVICE_ATTRIBUTE_DMA_BUF_SUPPORTED 124
#define CU_POINTER_ATTRIBUTE_SYNC_MEMOPS 6
#define CU_MEM_RANGE_HANDLE_TYPE_DMA_BUF_FD 1

#define CUDA_CALLS(X)                   \
	X(cuInit)                       \
	X(cuGetErrorString)             \
	X(cuDeviceGetCount)             \
	X(cuDeviceGet)                  \
	X(cuDeviceGetPCIBusId)          \
	X(cuDeviceGetAttribute)         \
	X(cuDevicePrimaryCtxRetain)     \
	X(cuDevicePrimaryCtxRelease_v2) \
	X(cuCtxSetCurrent)              \
	X(cuCtxSynchronize)             \
	X(cuMemAlloc_v2)                \
	X(cuMemFree_v2)                 \
	X(cuMemcpyHtoD_v2)              \
	X(cuMemcpyDtoH_v2)              \
	X(cuPointerSetAttribute)

/* Since CUDA 11.7. */
#define CUDA_DMABUF_CALLS(X) X(cuMemGetHandleForAddressRange)

/* The header has a macro of this name, for providers that are newer than the library. */
#undef ibv_query_port

/* Each is NULL until its library has been loaded, and a dma-buf call may stay so. */
extern struct library_calls {
#define DECLARE(name) typeof(name) *name;
	VERBS_CALLS(DECLARE)
	DMABUF_CALLS(DECLARE)
	CM_CALLS(DECLARE)
	CUDA_CALLS(DECLARE)
	CUDA_DMABUF_CALLS(DECLARE)
#undef DECLARE
} lib;

enum library { LIBRARY_VERBS, LIBRARY_CM, LIBRARY_CUDA };

/* Any thread may call it, any number of times. */
int library_load(enum library library, struct error *error);

/* Set by a build that is linked wholly statically, and so can load none. */
extern bool libraries_are_static;

#endif
