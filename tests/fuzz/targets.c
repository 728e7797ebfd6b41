// SPDX-License-Identifier: GPL-2.0-only
#include <fcntl.h>
#include <glob.h>
#include <sys/mman.h>
#include "agent/wire.h"
#include "bench/protocol.h"
#include "commands/commands.h"
#include "fuzz.h"
#include "model/selector.h"
#include "sources/mapfile.h"

static void take_files(const char *pattern, seed_taker *take, void *context)
{
	static char text[64 << 10];
	glob_t found;

	HOLDS(!glob(pattern, 0, NULL, &found));
	for (char **path = found.gl_pathv; *path; path++) {
		CLEANUP(fclosep) FILE *file = fopen(*path, "re");

		take(text, fread(text, 1, sizeof(text), file), context);
	}
	globfree(&found);
}

/* The input as a file, which lasts until the next call. */
static const char *as_file(const __u8 *bytes, size_t size)
{
	static struct word path;
	static int fd;

	if (!fd) {
		fd = memfd_create("input", MFD_CLOEXEC);
		append(path.s, "/proc/self/fd/%d", fd);
	}
	HOLDS(!ftruncate(fd, 0) && pwrite(fd, bytes, size, 0) == (ssize_t)size);
	return path.s;
}

/* What is accepted goes on through the rules and the views. */
static bool run_commands(struct options *options)
{
	bool accepted = command_handover(options) != EXIT_UNKNOWN;

	if (accepted)
		command_audit(options);
	if (accepted && !options->collector.map_path) {
		command_status(options);
		command_findings(options);
		command_ports(options);
		command_metrics(options);
	}
	return accepted;
}

static bool run_map(const __u8 *bytes, size_t size)
{
	struct options options = { .collector.map_path = as_file(bytes, size),
				   .snapshot = "tests/cli/snapshot-v1.json" };
	CLEANUP(map_free) struct map map;
	struct error error;

	map_init(&map);
	if (!mapfile_read(options.collector.map_path, &map, &error))
		return run_commands(&options);
	HOLDS(strstr(error.text, options.collector.map_path));
	return false;
}

static void map_seeds(seed_taker *take, void *context)
{
	static const char exceptions[] =
		"planes:\n  inband: {ports: [a], allow: {services: [nfs, 5000/tcp], commands: ['b*']}}\n"
		"thresholds: {leak_bytes: 1 MiB, window_seconds: 4}\n"
		"waivers:\n- {code: gpu-leak-tcp, port: a, reason: why, expires: 2030-01-01}\n";

	take_files("examples/*.yaml", take, context);
	take(exceptions, strlen(exceptions), context);
}

static bool run_snapshot(const __u8 *bytes, size_t size)
{
	return run_commands(
		&(struct options){ .snapshot = as_file(bytes, size), .json = size % 2 });
}

static void snapshot_seeds(seed_taker *take, void *context)
{
	take_files("tests/cli/snapshot-v*.json", take, context);
}

static bool run_selector(const __u8 *bytes, size_t size)
{
	CLEANUP(freep) char *negated = must(calloc(1, size + 2));
	const char *selector = memcpy(negated + 1, bytes, size);
	struct selection kept, dropped;

	negated[0] = '^';
	kept = nccl_select(selector, NCCL_MAX_HCAS, "mlx5_10", 1);
	dropped = nccl_select(negated, NCCL_MAX_HCAS, "mlx5_10", 1);
	HOLDS(*selector == '^' || kept.kept != dropped.kept);
	HOLDS(!strncmp(kept.entry.s, "mlx5_10", strcspn(kept.entry.s, ":")));
	selection_text("NCCL_IB_HCA", selector, &kept);
	list_allows(selector, "mlx5_10");
	return kept.kept;
}

static void selector_seeds(seed_taker *take, void *context)
{
	static const char *const seeds[] = { "mlx5_1", "=mlx5_0:1,mlx5_10:1", "^=mlx5_1,,eth:2:3" };

	for (size_t i = 0; i < ARRAY_SIZE(seeds); i++)
		take(seeds[i], strlen(seeds[i]), context);
}

static int read_stream(void *bytes, size_t size, void *stream)
{
	return fread(bytes, size, 1, stream) ? 0 : -ECONNRESET;
}

static int write_stream(void *bytes, size_t size, void *stream)
{
	return !fwrite(bytes, size, 1, stream);
}

/* The summary is a struct that is copied whole, so the input is only what follows it. */
static bool run_agent(const __u8 *bytes, size_t size)
{
	CLEANUP(freep) __u8 *reply = must(calloc(1, sizeof(struct summary) + size));
	CLEANUP(fclosep) FILE *stream = fmemopen(reply, sizeof(struct summary) + size, "r");
	CLEANUP(model_freep) struct model *model = model_new();

	memcpy(reply + sizeof(struct summary), bytes, size);
	return !wire_receive(model, read_stream, stream);
}

static void agent_seeds(seed_taker *take, void *context)
{
	CLEANUP(model_freep) struct model *model = model_new();
	CLEANUP(freep) char *reply = NULL;
	size_t size;
	FILE *stream = open_memstream(&reply, &size);

	vec_push(&model->flows);
	model_blind(model, "a reason");
	wire_send(model, write_stream, stream);
	fclose(stream);
	take(reply + sizeof(struct summary), size - sizeof(struct summary), context);
}

static bool run_bench(const __u8 *bytes, size_t size)
{
	CLEANUP(message_free) struct message message = { 0 };
	size_t length;

	if (size < HEADER_BYTES || header_decode(&message, bytes, NULL) < 0 ||
	    message_decode(&message, (const char *)bytes + HEADER_BYTES, size - HEADER_BYTES, NULL))
		return false;
	HOLDS(message.legs.n <= MOST_LEGS && message.offers.n <= MOST_PORTS);
	vec_for_each(leg, &message.legs)
		HOLDS(leg->slot < MOST_LEGS && leg->spec.size <= MOST_SIZE &&
		      leg->spec.qps <= MOST_QPS && leg->spec.op <= OP_TCP &&
		      leg->trial.size <= MOST_SIZE && leg->mtu <= 4096 &&
		      leg->trouble.kind < TROUBLES);
	free(message_encode(&message, &length));
	return true;
}

static void bench_seeds(seed_taker *take, void *context)
{
	for (int i = 0; i < 2 * MESSAGE_TYPES; i++) {
		CLEANUP(message_free) struct message message = { i / 2, i % 2, .text = "why" };
		CLEANUP(freep) void *bytes = NULL;
		size_t size;

		if (message.type > MESSAGE_CLOSE && i % 2 != (message.type == MESSAGE_REFUSAL))
			continue;
		*vec_push(&message.legs) = (struct leg_message){
			3,
			{ 1, OP_READ, 65536, 4, PS_UNKNOWN },
			.mtu = 1024,
			.trial = { TRIAL_PING_PONG, 8, 1000, 500 },
			.end = unknown_end,
		};
		vec_push(&message.offers)->end = unknown_end;
		*vec_push(&message.results) = unknown_result();
		bytes = message_encode(&message, &size);
		take(bytes, size, context);
	}
}

const struct target *const targets[] = {
	&(struct target){ "map", run_map, map_seeds, 1000 },
	&(struct target){ "snapshot", run_snapshot, snapshot_seeds, 300 },
	&(struct target){ "selector", run_selector, selector_seeds, 20000 },
	&(struct target){ "agent", run_agent, agent_seeds, 300 },
	&(struct target){ "bench", run_bench, bench_seeds, 5000 },
	&netlink_target,
	&packet_target,
	NULL,
};
