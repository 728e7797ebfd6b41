// SPDX-License-Identifier: GPL-2.0-only
/* The options of planestat bench. Where one means what perftest's does, it has the same letter. */
#include "bench/protocol.h"
#include "commands/bench.h"

#define USUAL_WAIT_MS (10 * 60 * 1000)
#define USUAL_JOIN_MS (60 * 1000)
#define USUAL_SERVE_MS (15 * 60 * 1000)

enum {
	LISTEN,
	LOOPBACK,
	TOGETHER,
	CROSS_RAIL,
	MIXED,
	STORAGE_COMMAND,
	FAILOVER,
	ROUNDS,
	DEVICE,
	PLANE,
	OP,
	ONLY,
	SIZE,
	ALL,
	ITERS,
	DURATION,
	QP,
	BIDIRECTIONAL,
	GPU,
	TCP,
	GID_INDEX,
	IPV6,
	MTU,
	TOS,
	SL,
	RDMA_CM,
	PASS_MARK,
	PASS_LATENCY,
	PORT,
	TIMEOUT,
	MAX_TIME,
	FORCE,
	ROWS
};

_Static_assert(ROWS <= MOST_OWN_OPTIONS, "struct options has room");

static const struct own_option rows[ROWS] = {
	[LISTEN] = { 0, "listen", NULL, "serve one run, and exit; only to PEER, if one is named",
		     "What to run" },
	[LOOPBACK] = { 0, "loopback", NULL, "each rail to itself, with no peer" },
	[TOGETHER] = { 0, "together", NULL, "all rails at once, not one by one" },
	[CROSS_RAIL] = { 0, "cross-rail", NULL, "each rail to each of the peer's" },
	[MIXED] = { 0, "mixed", NULL,
		    "compute and storage, alone and together, timing management" },
	[STORAGE_COMMAND] = { 0, "storage-command", "CMD",
			      "with --mixed: load storage by this shell command" },
	[FAILOVER] = { 0, "failover", NULL, "keep traffic running while you remove a path" },
	[ROUNDS] = { 0, "rounds", "N", "under srun: how many partners each node has (3)" },
	[DEVICE] = { 'd', "device", "LIST", "only these ports: RDMA devices[:port] or netdevs",
		     "The traffic" },
	[PLANE] = { 0, "plane", "NAME", "the ports of this plane or role (compute)" },
	[OP] = { 0, "op", "LIST", "any of write, read and send, or all (write)" },
	[ONLY] = { 0, "only", "WHAT", "bandwidth or latency" },
	[SIZE] = { 's', "size", "BYTES", "of a message (64K for bandwidth, 8 for latency)" },
	[ALL] = { 'a', "all", NULL, "every size from 2 bytes to 8M" },
	[ITERS] = { 'n', "iters", "N", "messages in each test, over all its queue pairs" },
	[DURATION] = { 'D', "duration", "TIME", "of each test (1s; --mixed 3s; --failover 60s)" },
	[QP] = { 'q', "qp", "N", "queue pairs, or TCP streams, on each port (4)" },
	[BIDIRECTIONAL] = { 'b', "bidirectional", NULL, "both ways at once, and report the sum" },
	[GPU] = { 0, "gpu", NULL, "buffers on the NVIDIA GPU nearest each rail" },
	[TCP] = { 0, "tcp", NULL, "TCP in place of RDMA; with --mixed or --failover, on storage" },
	[GID_INDEX] = { 'x', "gid-index", "N",
			"at both ends, unless the listener has its own (the plane's)",
			"The connection" },
	[IPV6] = { '6', "ipv6", NULL, "IPv6, where the ports have both" },
	[MTU] = { 'm', "mtu", "BYTES", "the path's (the largest that both ports have)" },
	[TOS] = { 'T', "tos", "N", "traffic class (the map's)" },
	[SL] = { 'S', "sl", "N", "service level (0)" },
	[RDMA_CM] = { 'R', "rdma_cm", NULL, "connect through rdma_cm" },
	[PASS_MARK] = { 'w', "pass-mark", "MARK",
			"Gb/s, or a share of the port's rate (the map's, or 90%)", "The verdict" },
	[PASS_LATENCY] = { 0, "pass-latency", "TIME",
			   "the highest 99th percentile (the map's, or none)" },
	[PORT] = { 'p', "port", "N", "the listener's TCP port (18525)", "Safety" },
	[TIMEOUT] = { 0, "timeout", "TIME", "to wait for a peer (10m), or for srun's tasks (1m)" },
	[MAX_TIME] = { 0, "max-time", "TIME", "the longest run that a listener serves (15m)" },
	[FORCE] = { 0, "force", NULL, "run though this node's rails are busy" },
};

const struct own_options bench_options = {
	"Usage: planestat bench --listen\n"
	"  or:  planestat bench [OPTION...] PEER\n"
	"  or:  srun -N NODES planestat bench [OPTION...]\n"
	"Measures each rail against a pass mark, and proves which port carried the bytes.\n"
	"Of a pair of nodes, one listens and the other names it.",
	"\nAlso --json, --map FILE, and -o FILE, which saves the JSON for planestat report.\n"
	"Exit codes: 0 pass, 1 warning, 2 fail, 3 could not tell or bad usage.",
	rows,
	ROWS,
};

#define ROW(name) (1ULL << (name))
#define FOR_LISTENER                                                                             \
	(ROW(LISTEN) | ROW(DEVICE) | ROW(GID_INDEX) | ROW(PORT) | ROW(TIMEOUT) | ROW(MAX_TIME) | \
	 ROW(FORCE))
#define ONE_BY_ONE                                                                             \
	(ROW(ALL) | ROW(ITERS) | ROW(ONLY) | ROW(TOGETHER) | ROW(CROSS_RAIL) | ROW(LOOPBACK) | \
	 ROW(PASS_LATENCY))

/* The options that each does not go with. */
static const __u64 conflicts[ROWS] = {
	[LOOPBACK] = ROW(LISTEN) | ROW(PORT),
	[TOGETHER] = ROW(CROSS_RAIL),
	[MIXED] = ONE_BY_ONE | ROW(FAILOVER) | ROW(PLANE) | ROW(DEVICE),
	[FAILOVER] = ONE_BY_ONE,
	[PLANE] = ROW(DEVICE),
	[ALL] = ROW(SIZE),
	[RDMA_CM] = ROW(GID_INDEX) | ROW(MTU) | ROW(SL),
};

enum unit { COUNT, BYTES, TIME };

static const struct {
	int row;
	size_t offset;
	enum unit unit;
	__u64 least, most;
} numbers[] = {
#define AT(member) offsetof(struct bench_settings, member)
	{ ROUNDS, AT(rounds), COUNT, 1, 1000 },
	{ SIZE, AT(size), BYTES, 1, MOST_SIZE },
	{ ITERS, AT(count), COUNT, 1, MOST_MESSAGES },
	{ DURATION, AT(ms), TIME, 10, MOST_TRIAL_MS / 2 },
	{ QP, AT(qps), COUNT, 1, MOST_QPS },
	{ GID_INDEX, AT(gid_index), COUNT, 0, 255 },
	{ MTU, AT(mtu), BYTES, 256, 4096 },
	{ TOS, AT(traffic_class), COUNT, 0, 255 },
	{ SL, AT(service_level), COUNT, 0, 15 },
	{ PORT, AT(port), COUNT, 1, 65535 },
	{ TIMEOUT, AT(wait_ms), TIME, 10, MOST_TRIAL_MS },
	{ MAX_TIME, AT(serve_ms), TIME, 1000, MOST_TRIAL_MS },
};

static struct word limit_text(enum unit unit, __u64 limit)
{
	struct word word = { "" };

	if (unit == BYTES && limit > 4096)
		return text_bytes(limit);
	if (unit == TIME)
		append(word.s, limit < 3600000 ? "%gs" : "%gh",
		       limit / (limit < 3600000 ? 1e3 : 3.6e6));
	else
		append(word.s, "%llu", limit);
	return word;
}

static int read_numbers(const char *const *given, struct bench_settings *settings,
			struct error *error)
{
	static int (*const parsers[])(const char *, __u64 *) = { text_parse_number,
								 text_parse_bytes,
								 text_parse_duration };

	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++) {
		__u64 *number = (__u64 *)((char *)settings + numbers[i].offset);
		const char *text = given[numbers[i].row];
		enum unit unit = numbers[i].unit;
		int err;

		*number = PS_UNKNOWN;
		if (!text)
			continue;
		err = parsers[unit](text, number);
		*number /= unit == TIME ? 1000 : 1;
		if (err || *number < numbers[i].least || *number > numbers[i].most)
			return fail(error, -EINVAL, "--%s takes %s to %s, not \"%s\"",
				    rows[numbers[i].row].name, limit_text(unit, numbers[i].least).s,
				    limit_text(unit, numbers[i].most).s, text);
	}
	if (given[MTU] && !powerof2(settings->mtu))
		return fail(error, -EINVAL,
			    "--mtu takes an RDMA MTU: 256, 512, 1024, 2048 or 4096");
	return 0;
}

static int read_ops(const char *text, unsigned int *ops, struct error *error)
{
	CLEANUP(freep) char *list = must(strdup(text));
	char *rest = list;

	for (const char *name; (name = strsep(&rest, ","));) {
		unsigned int named = 0;

		for (int op = OP_WRITE; op <= OP_SEND; op++)
			named |= !strcasecmp(name, bench_op_names[op]) || !strcasecmp(name, "all") ?
					 1U << op :
					 0;
		if (!named)
			return fail(error, -EINVAL,
				    "--op takes write, read, send or all, not \"%s\"", name);
		*ops |= named;
	}
	return 0;
}

static int check_together(const char *const *given, const struct bench_settings *s,
			  struct error *error)
{
	char unused[TEXT_MAX / 4] = "";

	for (int row = 0; row < ROWS; row++) {
		for (int other = 0; given[row] && other < ROWS; other++)
			if (given[other] && (conflicts[row] & ROW(other)))
				return fail(error, -EINVAL, "--%s does not go with --%s",
					    rows[row].name, rows[other].name);
		if (s->listen && given[row] && !(FOR_LISTENER & ROW(row)))
			append(unused, " --%s", rows[row].name);
	}
	/* perftest wants them at both ends, so people will give them at both. */
	if (unused[0])
		log_line("the other end chooses the tests, so these do nothing here:%s", unused);
	if (s->command && !given[MIXED])
		return fail(error, -EINVAL, "--storage-command needs --mixed");
	if (s->mode != BENCH_RAILS && !powerof2(s->ops))
		return fail(error, -EINVAL, "--mixed and --failover take one operation");
	if (s->loopback && s->peer)
		return fail(error, -EINVAL, "--loopback takes no peer");
	return 0;
}

int bench_read_options(const struct options *options, struct bench_settings *s, struct error *error)
{
	const char *const *given = options->own, *only = given[ONLY];

	*s = (struct bench_settings){
		.collector = options->collector,
		.peer = options->nr_words ? options->words[0] : NULL,
		.devices = given[DEVICE],
		.plane = given[PLANE],
		.command = given[STORAGE_COMMAND],
		.mode = given[MIXED]	? BENCH_MIXED :
			given[FAILOVER] ? BENCH_FAILOVER :
					  BENCH_RAILS,
		.listen = given[LISTEN],
		.loopback = given[LOOPBACK],
		.sweep = given[ALL],
		.bidirectional = given[BIDIRECTIONAL],
		.rdma_cm = given[RDMA_CM],
		.ipv6 = given[IPV6],
		.gpu = given[GPU],
		.tcp = given[TCP],
		.bandwidth = !only || !strcasecmp(only, "bandwidth"),
		.latency = !only || !strcasecmp(only, "latency"),
		.together = given[TOGETHER],
		.cross_rail = given[CROSS_RAIL],
		.force = given[FORCE],
	};
	if (options->nr_words > 1)
		return fail(error, -EINVAL,
			    "bench takes one peer; for many nodes, run it under srun");
	if (!s->bandwidth && !s->latency)
		return fail(error, -EINVAL, "--only takes bandwidth or latency, not \"%s\"", only);
	if (given[PASS_MARK] && marks_parse_bandwidth(given[PASS_MARK], &s->marks))
		return fail(error, -EINVAL, "--pass-mark takes " MARK_FORMS);
	if (given[PASS_LATENCY] && marks_parse_latency(given[PASS_LATENCY], &s->marks))
		return fail(error, -EINVAL, "--pass-latency takes " LATENCY_FORMS);
	if (read_numbers(given, s, error) || read_ops(given[OP] ?: "write", &s->ops, error))
		return -EINVAL;
	s->wait_ms = or_else(s->wait_ms, s->listen ? USUAL_WAIT_MS : USUAL_JOIN_MS);
	s->serve_ms = or_else(s->serve_ms, USUAL_SERVE_MS);
	return check_together(given, s, error);
}
