// SPDX-License-Identifier: GPL-2.0-only
/*
 * nccl_choose LIBNCCL Socket|Ib
 *
 * Has a real NCCL, 2.28 or later, choose its bootstrap interface and then that transport's devices,
 * with no GPU. NCCL_DEBUG=INFO logs them. Neither step is exported, so the library needs its symbols.
 */
#include <stdio.h>
#include <unistd.h>
#include "nccl.h"

/* The start of ncclNet_t. */
struct transport {
	const char *name;
	int (*init)(void **context, long communicator, void *config, void *log, void *profile);
};

int main(int argc, char **argv)
{
	int (*bootstrap)(void), config[16] = { -1 };
	const struct transport *transport;
	struct nccl nccl;
	void *context;
	char name[32];

	if (argc != 3)
		errx(2, "usage: nccl_choose LIBNCCL Socket|Ib");
	nccl = nccl_open(argv[1]);
	snprintf(name, sizeof(name), "ncclNet%s", argv[2]);
	bootstrap = nccl_symbol(&nccl, "_Z16bootstrapNetInitv");
	transport = nccl_symbol(&nccl, name);
	bootstrap();
	transport->init(&context, 0, config, NULL, NULL);
	fflush(stdout);
	/* The library's threads are still running. */
	_exit(0);
}
