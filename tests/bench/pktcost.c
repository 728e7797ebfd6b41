// SPDX-License-Identifier: GPL-2.0-only
/*
 * pktcost BASELINE_OBJECT IFINDEX EGRESS_ID INGRESS_ID
 *
 * Times planestat's live tc programs beside the yardstick, interleaved in one
 * run, with BPF_PROG_TEST_RUN. One flow is one packet repeated. More flows are
 * a packet a call, round robin, so they include the clock's own cost; every
 * figure is therefore a median net of the empty program's.
 */
#include <arpa/inet.h>
#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <err.h>
#include <linux/if_ether.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ROUNDS = 9, CALLS = 50000, REPEATS = 500000 };
enum program { EMPTY, BASELINE, EGRESS, INGRESS, PROGRAMS };

struct load {
	const char *name;
	enum program program;
	int flows;
	double target; /* of the ratio to the baseline, or 0 */
	bool ipv6, gso, tagged, storm, shared;
};

/* The baseline knows only plain IPv4, so it is given that beside an IPv6 or a tagged load. */
static const struct load loads[] = {
	{ "IPv4 egress", EGRESS, 1, 0.4 },
	{ "IPv4 egress", EGRESS, 1000, 0.8 },
	{ "IPv4 egress", EGRESS, 50000, 1.3 },
	{ "IPv4 ingress", INGRESS, 1 },
	{ "IPv4 ingress", INGRESS, 1000 },
	{ "IPv4 ingress", INGRESS, 50000 },
	{ "IPv4 GSO egress", EGRESS, 1, .gso = true },
	{ "IPv6 egress", EGRESS, 1, .ipv6 = true },
	{ "IPv6 egress", EGRESS, 1000, .ipv6 = true },
	{ "IPv6 egress", EGRESS, 50000, .ipv6 = true },
	/* The kernel takes the outer tag out of the frame before tc, so this is a second one's cost. */
	{ "VLAN tag in frame", EGRESS, 1, .tagged = true },
	{ "new flows' SYNs", EGRESS, 1000, .storm = true },
	{ "two CPUs at once", EGRESS, 1, .shared = true },
};

static int fds[PROGRAMS], ifindex;
static _Atomic unsigned long long packets[PROGRAMS];

/* Returns where the varying port goes. An ingress packet answers an egress one. */
static unsigned char *build(unsigned char *frame, bool ipv6, bool reply)
{
	static const unsigned char ipv4_header[] = {
		0x45, 0, 5, 0xdc, 0, 0, 0, 0, 64, IPPROTO_TCP
	};
	static const unsigned char ipv6_header[] = { 0x60, 0, 0, 0, 5, 0xb4, IPPROTO_TCP, 64 };
	unsigned char *ip = frame + ETH_HLEN, *tcp = ip + (ipv6 ? 40 : 20);
	uint16_t type = htons(ipv6 ? ETH_P_IPV6 : ETH_P_IP), server = htons(40000);
	size_t size = ipv6 ? 16 : 4;

	frame[0] = frame[6] = 2;
	memcpy(ip - 2, &type, 2);
	memcpy(ip, ipv6 ? ipv6_header : ipv4_header,
	       ipv6 ? sizeof(ipv6_header) : sizeof(ipv4_header));
	inet_pton(ipv6 ? AF_INET6 : AF_INET, ipv6 ? "2001:db8::1" : "192.0.2.1",
		  tcp - (reply ? 1 : 2) * size);
	inet_pton(ipv6 ? AF_INET6 : AF_INET, ipv6 ? "2001:db8::2" : "192.0.2.2",
		  tcp - (reply ? 2 : 1) * size);
	memcpy(tcp + (reply ? 0 : 2), &server, 2);
	tcp[12] = 0x50;
	tcp[13] = 0x10;
	return tcp + (reply ? 2 : 0);
}

static double measure_alone(const struct load *load, enum program program)
{
	static int fresh[PROGRAMS];
	unsigned char frame[ETH_FRAME_LEN] = { 0 };
	unsigned char *port =
		build(frame, load->ipv6 && program != BASELINE, load->program == INGRESS);
	struct __sk_buff context = { .ifindex = ifindex };
	int calls = load->flows == 1 || load->storm ? load->flows : CALLS;
	double total = 0;

	if (load->storm)
		port[13] = 0x02;
	if (load->tagged && program != BASELINE) {
		memmove(frame + 16, frame + 12, sizeof(frame) - 16);
		memcpy(frame + 12, (const unsigned char[]){ 0x81, 0, 0, 7 }, 4);
		port += 4;
	}
	if (load->gso) {
		context.gso_segs = 4;
		context.gso_size = 365;
	}
	for (int i = 0; i < calls; i++) {
		uint16_t client = htons(load->storm ? 52000 + fresh[program]++ :
						      1024 + i * 7919L % load->flows);
		LIBBPF_OPTS(bpf_test_run_opts, run, .data_in = frame, .data_size_in = sizeof(frame),
			    .ctx_in = &context, .ctx_size_in = sizeof(context),
			    .repeat = load->flows == 1 ? REPEATS : 1);

		memcpy(port, &client, sizeof(client));
		if (bpf_prog_test_run_opts(fds[program], &run))
			err(2, "cannot run a program");
		total += run.duration;
		packets[program] +=
			(unsigned long long)run.repeat * (load->gso ? context.gso_segs : 1);
	}
	return total / calls;
}

struct rival {
	const struct load *load;
	enum program program;
	_Atomic bool running, done;
};

static void *contend(void *context)
{
	struct rival *rival = context;

	rival->running = true;
	while (!rival->done)
		measure_alone(rival->load, rival->program);
	return NULL;
}

static double measure(const struct load *load, enum program program)
{
	struct rival rival = { load, program };
	pthread_t thread;
	double ns;

	if (!load->shared)
		return measure_alone(load, program);
	if (pthread_create(&thread, NULL, contend, &rival))
		errx(2, "cannot start a thread");
	/* Long enough for the scheduler to part the two. */
	while (!rival.running)
		;
	for (int i = 0; i < 3; i++)
		ns = measure_alone(load, program);
	rival.done = true;
	pthread_join(thread, NULL);
	return ns;
}

static int ascending(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) -
	       (*(const double *)a < *(const double *)b);
}

static void report(const struct load *load)
{
	const enum program programs[] = { EMPTY, BASELINE, load->program };
	double ns[3][ROUNDS], baseline, ours;

	for (int round = 0; round < ROUNDS; round++)
		for (int i = 0; i < 3; i++)
			ns[i][round] = measure(load, programs[i]);
	for (int i = 0; i < 3; i++)
		qsort(ns[i], ROUNDS, sizeof(double), ascending);
	baseline = ns[1][ROUNDS / 2] - ns[0][ROUNDS / 2];
	ours = ns[2][ROUNDS / 2] - ns[0][ROUNDS / 2];

	printf("%-18s %6d %12.1f %13.1f %6.2f", load->name, load->flows, baseline, ours,
	       ours / baseline);
	if (load->target > 0)
		printf("  %s the target of %.1f",
		       ours / baseline <= load->target ? "meets" : "MISSES", load->target);
	putchar('\n');
}

int main(int argc, char **argv)
{
	struct bpf_object *yardstick = argc == 5 ? bpf_object__open(argv[1]) : NULL;

	if (!yardstick || bpf_object__load(yardstick))
		errx(2, "usage: pktcost BASELINE_OBJECT IFINDEX EGRESS_ID INGRESS_ID, as root");
	ifindex = (int)strtol(argv[2], NULL, 10);
	fds[EMPTY] = bpf_program__fd(bpf_object__find_program_by_name(yardstick, "empty"));
	fds[BASELINE] = bpf_program__fd(bpf_object__find_program_by_name(yardstick, "baseline"));
	fds[EGRESS] = bpf_prog_get_fd_by_id(strtoul(argv[3], NULL, 10));
	fds[INGRESS] = bpf_prog_get_fd_by_id(strtoul(argv[4], NULL, 10));

	puts("load                flows  baseline ns  planestat ns  ratio");
	for (size_t i = 0; i < sizeof(loads) / sizeof(*loads); i++)
		report(&loads[i]);
	printf("packets: %llu sent, %llu received\n", packets[EGRESS], packets[INGRESS]);
	bpf_object__close(yardstick);
	return 0;
}
