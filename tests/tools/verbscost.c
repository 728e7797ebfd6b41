// SPDX-License-Identifier: GPL-2.0-only
/*
 * verbscost life|data COUNT DEVICE GID_INDEX
 *
 * Does one thing COUNT times, on queue pairs that are connected to themselves, and prints the
 * median of the nanoseconds that it took.
 *
 *   life  create a queue pair, take it to RTS, and destroy it
 *   data  arm the completion queue, post a receive and a send, and poll; less the wait between
 */
#include <err.h>
#include <infiniband/verbs.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include "verbs_client.h"

static struct ibv_ah_attr path = { .is_global = 1, .port_num = 1, .grh.hop_limit = 64 };
static struct ibv_pd *pd;
static struct ibv_cq *cq;

static struct ibv_qp *connect_to_itself(void)
{
	struct ibv_qp *qp = create_qp(pd, cq);

	connect_qp(qp, &path, qp->qp_num);
	return qp;
}

static long now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000 + time.tv_nsec;
}

static long live(struct ibv_qp *unused)
{
	long began = now();

	if (ibv_destroy_qp(connect_to_itself()))
		errx(1, "cannot destroy a queue pair");
	return now() - began;
}

/* The send is not signalled, so the one completion is the receive's. */
static long transfer(struct ibv_qp *qp)
{
	struct ibv_send_wr send = { .opcode = IBV_WR_SEND }, *bad_send;
	struct ibv_recv_wr receive = { 0 }, *bad_receive;
	struct ibv_wc completion;
	long began = now(), posting;
	void *context;

	if (ibv_req_notify_cq(cq, 0) || ibv_post_recv(qp, &receive, &bad_receive) ||
	    ibv_post_send(qp, &send, &bad_send))
		errx(1, "cannot post");
	posting = now() - began;
	if (ibv_get_cq_event(cq->channel, &cq, &context))
		err(1, "cannot wait");
	ibv_ack_cq_events(cq, 1);

	began = now();
	if (ibv_poll_cq(cq, 1, &completion) != 1 || completion.status)
		errx(1, "the send failed");
	return posting + now() - began;
}

static int by_size(const void *a, const void *b)
{
	return (*(const long *)a > *(const long *)b) - (*(const long *)a < *(const long *)b);
}

int main(int argc, char **argv)
{
	long count = argc == 5 ? strtol(argv[2], NULL, 10) : 0, *times;
	struct ibv_context *context;
	struct ibv_qp *qp;

	if (count < 1)
		errx(2, "usage: verbscost life|data COUNT DEVICE GID_INDEX");
	context = open_device(argv[3]);
	path.grh.sgid_index = strtol(argv[4], NULL, 10);
	pd = ibv_alloc_pd(context);
	cq = ibv_create_cq(context, 16, NULL, ibv_create_comp_channel(context), 0);
	times = calloc(count, sizeof(*times));
	if (!times || ibv_query_gid(context, 1, path.grh.sgid_index, &path.grh.dgid))
		err(1, "cannot begin");
	qp = connect_to_itself();

	for (long i = 0; i < count; i++)
		times[i] = (*argv[1] == 'l' ? live : transfer)(qp);
	qsort(times, count, sizeof(*times), by_size);
	printf("%ld\n", times[count / 2]);
	free(times);
	return 0;
}
