// SPDX-License-Identifier: GPL-2.0-only
/*
 * vethcost ROUNDS NETWORK...: each is the first three bytes of a /24, with .1 in the namespace of
 * that name, and .2 in the namespace "far". Prints, for each, the nanoseconds that a UDP exchange
 * of 64 bytes takes for each packet, and that TCP takes for each 64 KiB.
 *
 * One thread is both ends, so all of the work is on one CPU, and the networks take turns in short
 * rounds, so that each sees the same machine.
 */
#include <arpa/inet.h>
#include <err.h>
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum { MOST_ROUNDS = 1001, TURNS = 200, MOST = 8, BLOCK = 64 << 10, PORT = 40000 };

struct pair {
	int near, far;
	double ns[MOST_ROUNDS];
};

static int must(int result, const char *what)
{
	if (result < 0)
		err(2, "%s", what);
	return result;
}

static int bound_socket(const char *namespace, int type, const struct sockaddr_in *address)
{
	char path[64];
	int fd;

	snprintf(path, sizeof(path), "/run/netns/%s", namespace);
	fd = must(open(path, O_RDONLY), path);
	must(setns(fd, CLONE_NEWNET), "setns");
	close(fd);
	fd = must(socket(AF_INET, type, 0), "socket");
	must(bind(fd, (void *)address, sizeof(*address)), "bind");
	return fd;
}

static void join(struct pair *pair, const char *network, int type)
{
	struct sockaddr_in ends[2];
	char text[32];

	for (int i = 0; i < 2; i++) {
		snprintf(text, sizeof(text), "%s.%d", network, i + 1);
		ends[i] = (struct sockaddr_in){ AF_INET, htons(PORT), { inet_addr(text) } };
	}
	pair->near = bound_socket(network, type, &ends[0]);
	pair->far = bound_socket("far", type, &ends[1]);
	if (type == SOCK_STREAM)
		must(listen(pair->far, 1), "listen");
	must(connect(pair->near, (void *)&ends[1], sizeof(*ends)), "connect");
	if (type == SOCK_STREAM)
		pair->far = must(accept(pair->far, NULL, NULL), "accept");
	else
		must(connect(pair->far, (void *)&ends[0], sizeof(*ends)), "connect");
}

static void pass(int from, int to, ssize_t size)
{
	static char block[BLOCK];

	if (send(from, block, size, 0) != size || recv(to, block, size, MSG_WAITALL) != size)
		err(2, "cannot pass %zd bytes", size);
}

static double time_round(const struct pair *pair, int type)
{
	struct timespec from, to;

	clock_gettime(CLOCK_MONOTONIC, &from);
	for (int i = 0; i < TURNS; i++)
		pass(i % 2 ? pair->far : pair->near, i % 2 ? pair->near : pair->far,
		     type == SOCK_STREAM ? BLOCK : 64);
	clock_gettime(CLOCK_MONOTONIC, &to);
	return (1e9 * (double)(to.tv_sec - from.tv_sec) + (double)(to.tv_nsec - from.tv_nsec)) /
	       TURNS;
}

static int ascending(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) -
	       (*(const double *)a < *(const double *)b);
}

int main(int argc, char **argv)
{
	static const int types[] = { SOCK_DGRAM, SOCK_STREAM };
	static struct pair pairs[MOST];
	int n = argc - 2, rounds = n > 0 ? (int)strtol(argv[1], NULL, 10) : 0;

	if (n > MOST || rounds < 1 || rounds > MOST_ROUNDS)
		errx(2, "usage: vethcost ROUNDS NETWORK...");
	for (const int *type = types; type < types + 2; type++) {
		for (int i = 0; i < n; i++)
			join(&pairs[i], argv[i + 2], *type);
		for (int round = 0; round < rounds; round++)
			for (int i = 0; i < n; i++)
				pairs[(i + round) % n].ns[round] =
					time_round(&pairs[(i + round) % n], *type);
		for (int i = 0; i < n; i++) {
			qsort(pairs[i].ns, rounds, sizeof(double), ascending);
			printf("%.1f%c", pairs[i].ns[rounds / 2], i + 1 < n ? ' ' : '\n');
		}
	}
	return 0;
}
