// SPDX-License-Identifier: GPL-2.0-only
#include "sources/bench_fields.h"

static struct json_object *write_real(const struct field *field, const void *value,
				      struct walk *walk)
{
	double real = *(const double *)value;
	struct word text = { "" };

	append(text.s, "%.6g", real);
	return isfinite(real) ? must(json_object_new_double_s(real, text.s)) : NULL;
}

static int read_real(const struct field *field, void *value, struct json_object *json,
		     struct walk *walk)
{
	double real = json ? json_object_get_double(json) : NAN;

	if (json && ((!json_object_is_type(json, json_type_double) &&
		      !json_object_is_type(json, json_type_int)) ||
		     !(real >= 0 && real < 1e15)))
		return refuse(walk, "expected a number that is not negative");
	*(double *)value = real;
	return 0;
}

/* A double, which is null when it is NAN. */
static const struct codec real_codec = { write_real, read_real };
#define REAL(key, member) FIELD(key, member, real_codec)

const char *const bench_role_names[] = {
	"", "oob", "inband", "storage", "compute", "external", NULL
};

/* A result has its near end's keys as its own, so these rows take the end's name. */
#define PORT_ROWS(end)                                                                             \
	TEXT("host", end host), COUNT("rail", end rail), TEXT("device", end device),               \
		COUNT("port", end port), TEXT("netdev", end netdev),                               \
		COUNT("gid_index", end gid_index), ADDRESS("gid", end gid), COUNT("lid", end lid), \
		COUNT("port_mtu_bytes", end mtu), COUNT("netdev_mtu_bytes", end netdev_mtu),       \
		COUNT("map_mtu_bytes", end wanted_mtu), COUNT("port_mbps", end mbps),              \
		COUNT("pcie_mbps", end pcie_mbps), COUNT("numa_node", end numa),                   \
		ENUM("memory", end memory, bench_memory_names), TEXT("gpu", end gpu)

#define RECORD struct bench_end
const struct field bench_port_fields[] = { PORT_ROWS(), {} };

const struct field bench_counter_fields[] = {
	COUNT("tx_bytes", tx_bytes),
	COUNT("rx_bytes", rx_bytes),
	TEXT("other_port", other_port),
	COUNT("other_port_bytes", other_bytes),
	COUNT("pause_tx_frames", pause_sent),
	COUNT("pause_rx_frames", pause_received),
	COUNT("xmit_wait_ticks", xmit_wait),
	COUNT("ecn_marked_packets", ecn_marks),
	COUNT("cnp_handled_packets", cnps),
	COUNT("retransmits", retransmits),
	{},
};

static const struct field end_fields[] = { PORT_ROWS(),
					   GROUP("counters", bench_counter_fields),
					   {} };
#undef RECORD

#define RECORD struct trouble
static const struct field trouble_rows[] = {
	ENUM("code", kind, trouble_names),
	FLAG("at_peer", at_peer),
	FLAG("inferred", inferred),
	TEXT("evidence", evidence),
	TEXT("cause", cause),
	TEXT("fix", fix),
	{},
};
#undef RECORD

static struct json_object *write_trouble(const struct field *field, const void *value,
					 struct walk *walk)
{
	return ((const struct trouble *)value)->kind ? fields_write(trouble_rows, value, walk) :
						       NULL;
}

static int read_trouble(const struct field *field, void *value, struct json_object *json,
			struct walk *walk)
{
	return fields_read(trouble_rows, value, json, walk);
}

const struct codec trouble_codec = { write_trouble, read_trouble };

#define RECORD struct bench_result
const struct field bench_result_fields[] = {
	ENUM("verdict", verdict, bench_verdict_names),
	TEXT("plane", plane),
	ENUM("role", role, bench_role_names),
	PORT_ROWS(near.),
	ENUM("op", op, bench_op_names),
	ENUM("load", load, bench_load_names),
	COUNT("size_bytes", size),
	COUNT("qps", qps),
	COUNT("mtu_bytes", mtu),
	COUNT("traffic_class", traffic_class),
	COUNT("service_level", service_level),
	FLAG("bidirectional", bidirectional),
	FLAG("rdma_cm", rdma_cm),
	FLAG("loopback", loopback),
	COUNT("messages", messages),
	COUNT("bytes", bytes),
	REAL("seconds", seconds),
	REAL("gbps", gbps),
	REAL("mpps", mpps),
	REAL("pass_gbps", pass_gbps),
	FLAG("pass_from_port_rate", mark_from_rate),
	COUNT("latency_size_bytes", latency_size),
	COUNT("round_trips", round_trips),
	REAL("min_us", min_us),
	REAL("p50_us", p50_us),
	REAL("mean_us", mean_us),
	REAL("p99_us", p99_us),
	REAL("p999_us", p999_us),
	REAL("max_us", max_us),
	REAL("pass_p99_us", pass_us),
	FLAG("verified", verified),
	ENUM("proof", proof, bench_proof_names),
	REAL("outage_ms", outage_ms),
	REAL("before_gbps", before_gbps),
	REAL("after_gbps", after_gbps),
	COUNT("link_downs", link_downs),
	OBJECT("counters", near, bench_counter_fields),
	OBJECT("peer", far, end_fields),
	FIELD("trouble", trouble, trouble_codec),
	{},
};
#undef RECORD

#define RECORD struct bench_plane
static const struct field plane_fields[] = {
	TEXT("name", name),
	ENUM("role", role, bench_role_names),
	REAL("alone_gbps", alone_gbps),
	REAL("mixed_gbps", mixed_gbps),
	REAL("slowdown_ratio", slowdown),
	FLAG("slowed", slowed),
	FLAG("shares_port", shares_port),
	REAL("outage_ms", outage_ms),
	REAL("before_gbps", before_gbps),
	REAL("after_gbps", after_gbps),
	REAL("pass_gbps", pass_gbps),
	{},
};
#undef RECORD

#define RECORD struct bench_node
const struct field bench_node_fields[] = {
	TEXT("host", host),
	TEXT("absent", absent),
	NUMBER("rails", rails),
	COUNT("low_memlock_bytes", memlock_bytes),
	FLAG("map_inferred", inferred),
	{},
};
#undef RECORD

#define RECORD struct bench
const struct field bench_fields[] = {
	ENUM("mode", mode, bench_mode_names),
	ENUM("verdict", verdict, bench_verdict_names),
	TEXT("summary", summary),
	TIME("started_epoch_seconds", started),
	TEXT("cut_short", cut_short),
	FLAG("partial", partial),
	FLAG("in_job", in_job),
	LIST("nodes", nodes, bench_node_fields),
	LIST("planes", planes, plane_fields),
	LIST("results", results, bench_result_fields, .most = MOST_RESULTS),
	{},
};
#undef RECORD

/* A thousand nodes with eight rails give some 40 MiB. */
const struct json_format bench_format = {
	"planestat-bench",	 "bench result",	  1,
	.most_bytes = 128 << 20, .most_values = 10000000, .most_objects = 500000
};

int bench_read(struct bench *bench, const char *path, struct error *error)
{
	CLEANUP(json_putp) struct json_object *json = NULL;
	struct walk walk = { 0 };

	if (jsonfile_read(&bench_format, path, &json, error))
		return -EINVAL;
	return fields_read(bench_fields, bench, json, &walk) ?
		       fail(error, -EINVAL, "%s: %s", walk.key, walk.error.text) :
		       0;
}

void bench_teach(const struct bench *bench, struct redactor *redactor)
{
	vec_for_each(node, &bench->nodes)
		redactor_learn(redactor, SECRET_HOST, node->host);
}
