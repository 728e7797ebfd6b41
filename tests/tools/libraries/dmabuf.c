// SPDX-License-Identifier: GPL-2.0-only
/*
 * Preloaded, this gives Soft-RoCE an ibv_reg_dmabuf_mr() for the stand-in libcuda's descriptors. As
 * with an HCA, the bytes are found by descriptor and offset, and a peer names them by the iova.
 */
#include <dlfcn.h>
#include <string.h>
#include <sys/mman.h>
#include <infiniband/verbs.h>

static struct ibv_mr *register_dmabuf(struct ibv_pd *pd, uint64_t offset, size_t length,
				      uint64_t iova, int fd, int access)
{
	typeof(ibv_reg_mr_iova2) *real =
		dlsym(dlopen("libibverbs.so.1", RTLD_NOW), "ibv_reg_mr_iova2");
	void *mapped = mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_SHARED, fd, offset);

	return mapped == MAP_FAILED ? NULL : real(pd, mapped, length, iova, access);
}

/* bench looks each function up in libibverbs itself, where no preloaded one would be found. */
void *dlsym(void *handle, const char *name)
{
	typeof(dlsym) *real = dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.34");

	return strcmp(name, "ibv_reg_dmabuf_mr") ? real(handle, name) : (void *)register_dmabuf;
}
