// SPDX-License-Identifier: GPL-2.0-only
#include <ctype.h>
#include <endian.h>
#include <limits.h>
#include <sys/mman.h>
#include "bench/buffer.h"
#include "model/topology.h"

#define ACCESS                                                                       \
	(IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ | \
	 IBV_ACCESS_RELAXED_ORDERING)

/* The driver packs smaller allocations into one page, which would then be exposed whole. */
#define GPU_PAGE (2 << 20)
#define MOST_GPUS 64

static int cuda_failed(struct leg *leg, const char *call, int result)
{
	const char *text = NULL;

	if (!result)
		return 0;
	lib.cuGetErrorString(result, &text);
	return leg_fail(leg, TROUBLE_SET_UP, "%s failed: %s (%d)", call, text ?: "unknown error",
			result);
}

#define CUDA(leg, call, ...) cuda_failed(leg, #call, lib.call(__VA_ARGS__))

int gpu_choose(const struct inventory *inventory, const char *nic, unsigned int rail,
	       const struct word *addresses, int n)
{
	const struct pci_device *from = inventory_pci(inventory, nic);
	int nearest[MOST_GPUS], ties = 0, least = INT_MAX;

	for (int i = 0; i < MIN(n, MOST_GPUS); i++) {
		const struct pci_device *gpu = inventory_pci(inventory, addresses[i].s);
		int distance = from && gpu ? (int)pci_distance(inventory, from, gpu) : INT_MAX;

		if (distance < least)
			ties = 0;
		if (distance <= least)
			nearest[ties++] = i;
		least = MIN(least, distance);
	}
	return ties ? nearest[rail % ties] : 0;
}

/* Among those that CUDA shows, which in a job are the job's. */
static int find_gpu(struct buffer *b, struct leg *leg)
{
	struct word addresses[MOST_GPUS] = { 0 };
	int devices[MOST_GPUS] = { 0 }, n = 0, chosen;
	struct error error;

	if (library_load(LIBRARY_CUDA, &error))
		return leg_fail(leg, TROUBLE_SET_UP, "%s", error.text);
	if (CUDA(leg, cuInit, 0) || CUDA(leg, cuDeviceGetCount, &n))
		return -EIO;
	if (n <= 0)
		return leg_fail(leg, TROUBLE_SET_UP, "CUDA shows no GPU");
	for (int i = 0; i < MIN(n, MOST_GPUS); i++) {
		if (CUDA(leg, cuDeviceGet, &devices[i], i) ||
		    CUDA(leg, cuDeviceGetPCIBusId, addresses[i].s, PCI_NAME, devices[i]))
			return -EIO;
		for (char *c = addresses[i].s; *c; c++)
			*c = tolower((unsigned char)*c);
	}
	chosen = gpu_choose(leg->inventory, leg->pci, leg->end.rail, addresses, n);
	b->gpu = devices[chosen];
	copy_name(leg->end.gpu, addresses[chosen].s);
	return 0;
}

static struct ibv_mr *register_dmabuf(struct buffer *b, struct ibv_pd *pd, size_t size)
{
	CLEANUP(closep) int fd = -1;
	int supported = 0;

	if (!lib.cuMemGetHandleForAddressRange || !lib.ibv_reg_dmabuf_mr ||
	    lib.cuDeviceGetAttribute(&supported, CU_DEVICE_ATTRIBUTE_DMA_BUF_SUPPORTED, b->gpu) ||
	    !supported ||
	    lib.cuMemGetHandleForAddressRange(&fd, b->address, size,
					      CU_MEM_RANGE_HANDLE_TYPE_DMA_BUF_FD, 0))
		return NULL;
	return lib.ibv_reg_dmabuf_mr(pd, 0, 2 * b->half, b->address, fd, ACCESS);
}

static struct ibv_mr *register_address(struct buffer *b, struct ibv_pd *pd)
{
	return lib.ibv_reg_mr_iova2(pd, (void *)(uintptr_t)b->address, 2 * b->half, b->address,
				    ACCESS);
}

/* A copy from pageable memory may return before it has reached the GPU. */
static int upload(struct buffer *b, struct leg *leg, size_t offset, size_t size)
{
	return CUDA(leg, cuMemcpyHtoD_v2, b->address + offset, b->host + offset, size) ?:
		       CUDA(leg, cuCtxSynchronize);
}

static int open_on_gpu(struct buffer *b, struct leg *leg, struct ibv_pd *pd)
{
	size_t size = roundup(2 * b->half, GPU_PAGE);

	if (find_gpu(b, leg) || CUDA(leg, cuDevicePrimaryCtxRetain, &b->context, b->gpu) ||
	    CUDA(leg, cuCtxSetCurrent, b->context) || CUDA(leg, cuMemAlloc_v2, &b->address, size))
		return -EIO;
	b->on_gpu = true;
	/* A GPU's memory comes as its last user left it. */
	if (CUDA(leg, cuPointerSetAttribute, &(unsigned int){ 1 }, CU_POINTER_ATTRIBUTE_SYNC_MEMOPS,
		 b->address) ||
	    upload(b, leg, 0, 2 * b->half))
		return -EIO;

	b->mr = register_dmabuf(b, pd, size);
	leg->end.memory = b->mr ? MEMORY_DMABUF : MEMORY_PEER;
	b->mr = b->mr ?: register_address(b, pd);
	if (b->mr)
		return 0;
	leg->end.memory = MEMORY_UNKNOWN;
	return leg_fail(
		leg, TROUBLE_GPU,
		"the memory of GPU %s cannot be registered as a dma-buf, nor as peer memory: %s",
		leg->end.gpu, strerror(errno));
}

int buffer_open(struct buffer *b, struct leg *leg, struct ibv_pd *pd)
{
	void *host;

	b->half = buffer_half(leg->spec.size);
	host = mmap(NULL, 2 * b->half, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (host == MAP_FAILED)
		return leg_fail(leg, TROUBLE_SET_UP, "mmap failed: %s", strerror(errno));
	b->host = host;
	/* Starting the operator's command must not move pages from under the HCA. */
	madvise(host, 2 * b->half, MADV_DONTFORK);
	if (leg->spec.gpu)
		return open_on_gpu(b, leg, pd);

	b->address = (uintptr_t)host;
	leg->end.memory = MEMORY_HOST;
	b->mr = register_address(b, pd);
	if (b->mr)
		return 0;
	leg->unpinned = errno;
	return leg_fail(leg, TROUBLE_SET_UP, "ibv_reg_mr of %s failed: %s",
			text_bytes(2 * b->half).s, strerror(leg->unpinned));
}

void buffer_close(struct buffer *b)
{
	if (b->mr)
		lib.ibv_dereg_mr(b->mr);
	if (b->on_gpu)
		lib.cuMemFree_v2(b->address);
	if (b->context)
		lib.cuDevicePrimaryCtxRelease_v2(b->gpu);
	if (b->host)
		munmap(b->host, 2 * b->half);
}

/* No word is like another, so data in the wrong place is seen; and no byte is 0. */
static __u64 pattern(__u64 key, size_t word)
{
	return htole64((key + word * 0x9e3779b97f4a7c15ULL) | 0x0101010101010101ULL);
}

int buffer_reset(struct buffer *b, struct leg *leg, size_t size)
{
	for (size_t word = 0; word < howmany(size, sizeof(__u64)); word++)
		((__u64 *)b->host)[word] = pattern(leg->own.key, word);
	memset(b->host + b->half, 0, size);
	return b->on_gpu ? upload(b, leg, 0, size) ?: upload(b, leg, b->half, size) : 0;
}

int buffer_check(struct buffer *b, struct leg *leg, size_t size)
{
	__u8 *inbox = b->host + b->half;

	if (b->on_gpu && CUDA(leg, cuMemcpyDtoH_v2, inbox, b->address + b->half, size))
		return -EIO;
	for (size_t at = 0; at < size; at += sizeof(__u64)) {
		__u64 wanted = pattern(leg->peer.key, at / sizeof(__u64));

		if (size - at >= sizeof(wanted) ? *(__u64 *)(inbox + at) != wanted :
						  memcmp(inbox + at, &wanted, size - at))
			return leg_fail(
				leg, TROUBLE_CORRUPT,
				"of a message of %zu bytes, those from offset %zu arrived wrong",
				size, at);
	}
	return 0;
}
