// SPDX-License-Identifier: GPL-2.0-only
/*
 * qpmake [-n COUNT] [-c CLASS] [-m BYTES] [-t] [-r] [-x] DEVICE GID_INDEX PEER
 *
 * Connects queue pairs to a peer's address, prints the first one's number, and
 * holds them until its input ends. It posts nothing, so the peer needs none.
 *
 *   -m  register this much memory first
 *   -t  make them in a thread, which exits
 *   -r  reset them after connecting
 *   -x  destroy each as soon as it is connected
 */
#include <arpa/inet.h>
#include <err.h>
#include <infiniband/verbs.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include "verbs_client.h"

static struct ibv_context *context;
static struct ibv_ah_attr path = { .is_global = 1, .port_num = 1, .grh.hop_limit = 64 };
static bool reset, destroy;
static long count = 1, bytes;
static uint32_t first;

/* After a failure too, as a job that hangs would. */
static void linger(void)
{
	fflush(stdout);
	while (getchar() != EOF)
		;
}

static void *make_all(void *unused)
{
	struct ibv_pd *pd = ibv_alloc_pd(context);
	struct ibv_cq *cq = ibv_create_cq(context, 1, NULL, NULL, 0);

	if (bytes && !ibv_reg_mr(pd, calloc(1, bytes), bytes, IBV_ACCESS_LOCAL_WRITE))
		err(1, "cannot register memory");
	for (long i = 0; i < count; i++) {
		struct ibv_qp *qp = create_qp(pd, cq);

		first = first ?: qp->qp_num;
		connect_qp(qp, &path, 4242);
		if (reset)
			modify_qp(qp, (struct ibv_qp_attr){ .qp_state = IBV_QPS_RESET }, 0);
		if (destroy)
			ibv_destroy_qp(qp);
	}
	return NULL;
}

int main(int argc, char **argv)
{
	bool threaded = false;
	pthread_t thread;
	char peer[64];
	int option;

	while ((option = getopt(argc, argv, "n:c:m:trx")) != -1) {
		if (option == 'n')
			count = strtol(optarg, NULL, 10);
		if (option == 'm')
			bytes = strtol(optarg, NULL, 10);
		if (option == 'c')
			path.grh.traffic_class = strtol(optarg, NULL, 10);
		threaded |= option == 't';
		reset |= option == 'r';
		destroy |= option == 'x';
	}
	if (argc - optind != 3)
		errx(2,
		     "usage: qpmake [-n COUNT] [-c CLASS] [-m BYTES] [-trx] DEVICE GID_INDEX PEER");

	context = open_device(argv[optind]);
	atexit(linger);
	path.grh.sgid_index = strtol(argv[optind + 1], NULL, 10);
	snprintf(peer, sizeof(peer), "%s%s",
		 strchr(argv[optind + 2], ':') ? "" : "::ffff:", argv[optind + 2]);
	if (inet_pton(AF_INET6, peer, &path.grh.dgid) != 1)
		errx(2, "%s is not an address", argv[optind + 2]);

	if (!threaded)
		make_all(NULL);
	else if (pthread_create(&thread, NULL, make_all, NULL) || pthread_join(thread, NULL))
		errx(1, "cannot run a thread");
	printf("connected %u\n", first);
	return 0;
}
