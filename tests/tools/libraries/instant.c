// SPDX-License-Identifier: GPL-2.0-only
/*
 * Preloaded, this makes every send complete at once, without reaching the provider. What is left is
 * a benchmark's own posting and polling. It prints the thread's CPU time for each message, which
 * under LAB_ICOUNT is instructions, and ends the process. With $INSTANT_ECHO it also answers each
 * write or send at once, as the other end of a latency test would. If that is 1, a write's answer has
 * the next flag, which is what perftest's client waits for.
 */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>
#include <infiniband/verbs.h>

#define SKIPPED 1024
#define TIMED 16384
#define RING 1024
#define PAGE 4096

static __thread struct {
	uint64_t ids[RING];
	unsigned int head, tail, posted, answers;
	struct ibv_qp *qp;
	double began;
} own;

static int step;

static double cpu_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static int post_send(struct ibv_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad)
{
	for (; wr; wr = wr->next) {
		if (wr->send_flags & IBV_SEND_SIGNALED)
			own.ids[own.head++ % RING] = wr->wr_id;
		if (++own.posted == SKIPPED)
			own.began = cpu_ns();
		if (own.posted == SKIPPED + TIMED) {
			dprintf(STDOUT_FILENO, "\ninstant: %.1f\n", (cpu_ns() - own.began) / TIMED);
			_exit(0);
		}
	}
	return 0;
}

static int poll_cq(struct ibv_cq *cq, int room, struct ibv_wc *wc)
{
	int n = 0;

	for (; n < room && own.tail != own.head; n++)
		wc[n] = (struct ibv_wc){ .wr_id = own.ids[own.tail++ % RING] };
	return n;
}

static int post_and_echo(struct ibv_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad)
{
	size_t size = wr->sg_list->length;
	char *last = (char *)(uintptr_t)wr->sg_list->addr + size - 1;

	own.qp = qp;
	/* In both tools, the inbox starts on the page after the outbox. */
	if (wr->opcode == IBV_WR_RDMA_WRITE)
		last[(size + PAGE - 1) / PAGE * PAGE] = (char)(*last + step);
	own.answers += wr->opcode == IBV_WR_SEND;
	return post_send(qp, wr, bad);
}

static int poll_echo(struct ibv_cq *cq, int room, struct ibv_wc *wc)
{
	if (!own.qp)
		return 0;
	if (cq == own.qp->send_cq && own.tail != own.head)
		return poll_cq(cq, room, wc);
	if (cq != own.qp->recv_cq || !own.answers)
		return 0;
	own.answers--;
	*wc = (struct ibv_wc){ .opcode = IBV_WC_RECV, .qp_num = own.qp->qp_num };
	return 1;
}

static int post_recv(struct ibv_qp *qp, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad)
{
	return 0;
}

/* Every provider calls this, however the program came by libibverbs. */
int ibv_cmd_alloc_pd(struct ibv_context *context, void *pd, void *command, size_t command_size,
		     void *response, size_t response_size);

int ibv_cmd_alloc_pd(struct ibv_context *context, void *pd, void *command, size_t command_size,
		     void *response, size_t response_size)
{
	typeof(ibv_cmd_alloc_pd) *real = dlsym(dlopen("libibverbs.so.1", RTLD_NOW), __func__);
	const char *echoes = getenv("INSTANT_ECHO");

	step = echoes && *echoes == '1';
	context->ops.post_send = echoes ? post_and_echo : post_send;
	context->ops.poll_cq = echoes ? poll_echo : poll_cq;
	context->ops.post_recv = post_recv;
	return real(context, pd, command, command_size, response, response_size);
}
