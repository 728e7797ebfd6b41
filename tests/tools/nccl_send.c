// SPDX-License-Identifier: GPL-2.0-only
/*
 * nccl_send LIBNCCL BYTES [HANDLE]
 *
 * Moves one message over a real NCCL's socket transport: up to 2.25, or from 2.28. With no handle,
 * it prints one and receives; with that handle, it sends. x86-64 only.
 */
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include "nccl.h"

#define HANDLE_BYTES 128
#define PAGE_BYTES 4096UL

/* The members of ncclNet_t. Their arguments differ between releases, and are all words. */
enum { INIT = 1, LISTEN = 4, CONNECT, ACCEPT, ISEND = 10, IRECV, TEST = 13 };
static int (**net)(void *, ...);

static void *context;
static bool recent; /* its calls take that, and a profiler's handle */

static void check(int result)
{
	if (result)
		errx(1, "NCCL failed with %d", result);
}

/* The transport's only call to CUDA asks which GPU is current. */
static void pretend_a_gpu(char *get_device)
{
	static const unsigned char first_gpu[] = { 0x31, 0xc0, 0x89, 0x07, 0xc3 };

	if (mprotect(get_device - (unsigned long)get_device % PAGE_BYTES, 2 * PAGE_BYTES,
		     PROT_READ | PROT_WRITE | PROT_EXEC))
		err(2, "cannot change cudaGetDevice");
	memcpy(get_device, first_gpu, sizeof(first_gpu));
}

static void *start_sending(const char *text, void *buffer, size_t size)
{
	void *connection = NULL, *device, *request = NULL;
	unsigned char handle[HANDLE_BYTES];

	if (strlen(text) != 2 * sizeof(handle))
		errx(2, "that is not a handle");
	for (size_t i = 0; i < sizeof(handle); i++)
		handle[i] = strtoul((char[]){ text[2 * i], text[2 * i + 1], 0 }, NULL, 16);
	while (!connection)
		check(recent ? net[CONNECT](context, 0L, handle, &connection, &device) :
			       net[CONNECT](NULL, handle, &connection, &device));
	check(recent ? net[ISEND](connection, buffer, size, 0L, NULL, NULL, &request) :
		       net[ISEND](connection, buffer, size, 0L, NULL, &request));
	return request;
}

static void *start_receiving(void *buffer, size_t size)
{
	void *listener, *connection = NULL, *device, *request = NULL, *none = NULL;
	unsigned char handle[HANDLE_BYTES] = { 0 };
	int tag = 0;

	check(recent ? net[LISTEN](context, 0L, handle, &listener) :
		       net[LISTEN](NULL, handle, &listener));
	for (size_t i = 0; i < sizeof(handle); i++)
		printf("%02x", handle[i]);
	puts("");
	fflush(stdout);
	for (; !connection; usleep(1000))
		check(net[ACCEPT](listener, &connection, &device));
	check(recent ? net[IRECV](connection, 1L, &buffer, &size, &tag, &none, &none, &request) :
		       net[IRECV](connection, 1L, &buffer, &size, &tag, &none, &request));
	return request;
}

int main(int argc, char **argv)
{
	int (*get_version)(int *), version, config[16] = { -1 }, done = 0, moved;
	void *buffer, *request;
	struct nccl nccl;
	size_t size;

	if (argc < 3)
		errx(2, "usage: nccl_send LIBNCCL BYTES [HANDLE]");
	nccl = nccl_open(argv[1]);
	get_version = nccl_symbol(&nccl, "ncclGetVersion");
	check(get_version(&version));
	recent = version >= 22800;
	/* Older releases take it from a library of its own. */
	pretend_a_gpu(dlsym(nccl.library, "cudaGetDevice") ?: nccl_symbol(&nccl, "cudaGetDevice"));
	net = nccl_symbol(&nccl, "ncclNetSocket");
	check(net[INIT](recent ? &context : NULL, 0L, config, NULL, NULL));

	size = strtoul(argv[2], NULL, 10);
	buffer = calloc(1, size);
	request = argc > 3 ? start_sending(argv[3], buffer, size) : start_receiving(buffer, size);
	for (; !done; usleep(100))
		check(net[TEST](request, &done, &moved));
	_exit((size_t)moved != size);
}
