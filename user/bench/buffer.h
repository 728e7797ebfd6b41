/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The only memory that a peer can reach: a fresh mapping, of the host or of a GPU. Its first half
 * is the outbox, which holds a pattern; its second is the inbox. One thread uses it throughout.
 */
#ifndef PLANESTAT_BENCH_BUFFER_H
#define PLANESTAT_BENCH_BUFFER_H

#include "bench/leg.h"
#include "bench/libraries.h"

/* All zeroes is closed. */
struct buffer {
	__u8 *host; /* with a GPU, a copy to work on */
	__u64 address; /* as the HCA knows it */
	size_t half;
	struct ibv_mr *mr;
	bool on_gpu;
	int gpu;
	void *context;
};

/* Both ends must agree on it, whatever their page sizes. */
static inline size_t buffer_half(__u32 size)
{
	return roundup(size, 4096);
}

/* Also says in the leg's end what kind of memory it is. The caller closes it even on failure. */
int buffer_open(struct buffer *buffer, struct leg *leg, struct ibv_pd *pd);
void buffer_close(struct buffer *buffer);

/* Puts the leg's pattern in the outbox and zeroes in the inbox, as far as a trial will use them. */
int buffer_reset(struct buffer *buffer, struct leg *leg, size_t size);

/* Fails unless the inbox begins with @size bytes of the peer's pattern. */
int buffer_check(struct buffer *buffer, struct leg *leg, size_t size);

/* Of the GPUs at @addresses, the index of one nearest to @nic. Rails take equally near ones in turn. */
int gpu_choose(const struct inventory *inventory, const char *nic, unsigned int rail,
	       const struct word *addresses, int n);

#endif
