// SPDX-License-Identifier: GPL-2.0-only
/*
 * A stand-in for NVIDIA's libcuda.so.1, with two GPUs whose memory is a file's. It holds its
 * caller to the driver API's rules. $STAND_IN_CUDA names a fault: "no-gpu", "unmappable" memory
 * that no HCA can register by its address, or a "corrupt" copy from the GPU.
 */
#include <fcntl.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include "bench/libraries.h"

enum { INVALID_VALUE = 1, NOT_INITIALIZED = 3, NO_DEVICE = 100, INVALID_CONTEXT = 201 };

#define GPUS 2

static atomic_bool initialised;
static atomic_int holders[GPUS], allocations, exports;
static __thread void *current;
static __thread size_t allocated;
static __thread cu_pointer base;
static __thread int backing;

static bool has_fault(const char *name)
{
	return !strcmp(getenv("STAND_IN_CUDA") ?: "", name);
}

__attribute__((destructor)) static void report(void)
{
	CLEANUP(fclosep) FILE *log = fopen("/tmp/stand-in-cuda", "we");

	if (log)
		fprintf(log, "contexts %d allocations %d exports %d\n", holders[0] + holders[1],
			allocations, exports);
}

int cuInit(unsigned int flags)
{
	/* The real one keeps the node open, which is how a GPU's user is known. */
	initialised = open("/dev/nvidia0", O_RDWR | O_CLOEXEC) >= 0 && !has_fault("no-gpu");
	return initialised ? 0 : NO_DEVICE;
}

int cuGetErrorString(int error, const char **text)
{
	*text = error == NO_DEVICE ? "no CUDA-capable device is detected" : NULL;
	return *text ? 0 : INVALID_VALUE;
}

int cuDeviceGetCount(int *count)
{
	*count = GPUS;
	return initialised ? 0 : NOT_INITIALIZED;
}

int cuDeviceGet(int *device, int ordinal)
{
	*device = ordinal;
	return ordinal < GPUS ? 0 : INVALID_VALUE;
}

int cuDeviceGetPCIBusId(char *address, int size, int device)
{
	return snprintf(address, size, "0000:%XB:00.0", device + 1) < size ? 0 : INVALID_VALUE;
}

int cuDeviceGetAttribute(int *value, int attribute, int device)
{
	*value = 1;
	return attribute == 124 ? 0 : INVALID_VALUE;
}

int cuDevicePrimaryCtxRetain(void **context, int device)
{
	holders[device]++;
	*context = &holders[device];
	return 0;
}

int cuDevicePrimaryCtxRelease_v2(int device)
{
	holders[device]--;
	return 0;
}

int cuCtxSetCurrent(void *context)
{
	current = context;
	return 0;
}

int cuCtxSynchronize(void)
{
	return current ? 0 : INVALID_CONTEXT;
}

int cuMemAlloc_v2(cu_pointer *memory, size_t size)
{
	void *mapped;

	backing = memfd_create("gpu", MFD_CLOEXEC);
	if (ftruncate(backing, size))
		return INVALID_VALUE;
	mapped = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, backing, 0);
	memset(mapped, 0xa5, size);
	if (has_fault("unmappable"))
		mprotect(mapped, size, PROT_NONE);
	base = (uintptr_t)mapped;
	*memory = base;
	allocated = size;
	allocations++;
	return cuCtxSynchronize();
}

int cuMemFree_v2(cu_pointer memory)
{
	allocations -= !munmap((void *)(uintptr_t)memory, allocated) && !close(backing);
	return cuCtxSynchronize();
}

int cuMemcpyHtoD_v2(cu_pointer to, const void *from, size_t size)
{
	return pwrite(backing, from, size, to - base) < 0 ? INVALID_VALUE : cuCtxSynchronize();
}

int cuMemcpyDtoH_v2(void *to, cu_pointer from, size_t size)
{
	if (pread(backing, to, size, from - base) < 0)
		return INVALID_VALUE;
	((char *)to)[size / 2] ^= has_fault("corrupt");
	return cuCtxSynchronize();
}

int cuPointerSetAttribute(const void *value, int attribute, cu_pointer memory)
{
	return attribute == 6 ? 0 : INVALID_VALUE;
}

/* Soft-RoCE refuses the descriptor, unless dmabuf.so is preloaded. */
int cuMemGetHandleForAddressRange(void *handle, cu_pointer memory, size_t size, int type,
				  unsigned long long flags)
{
	if (type != 1 || flags || memory != base || size % getpagesize() || size > allocated)
		return INVALID_VALUE;
	*(int *)handle = fcntl(backing, F_DUPFD_CLOEXEC, 0);
	exports++;
	return cuCtxSynchronize();
}
