// SPDX-License-Identifier: GPL-2.0-only
#include <endian.h>
#include "bench/protocol.h"
#include "sources/bench_fields.h"

#define MAGIC "planestat-bench\n"
#define MOST_DEPTH 8

struct header {
	char magic[sizeof(MAGIC) - 1];
	__be16 version, type;
	__be32 length;
};

_Static_assert(sizeof(struct header) == HEADER_BYTES, "the header has no padding");

#define RECORD struct offer
static const struct field offer_fields[] = {
	TEXT("plane", plane),
	ENUM("role", role, bench_role_names),
	OBJECT("end", end, bench_port_fields),
	FLAG("tcp", tcp),
	FLAG("named", named),
	FLAG("rails_apart", rails_apart),
	FLAG("ipv4", ipv4),
	FLAG("ipv6", ipv6),
	FLAG("prefers_ipv6", prefers_ipv6),
	{},
};
#undef RECORD

#define RECORD struct leg_address
static const struct field address_fields[] = {
	ADDRESS("gid", gid),   ADDRESS("ip", ip),
	NUMBER("key", key),    NUMBER("buffer", buffer),
	NUMBER("rkey", rkey),  NUMBER("lid", lid),
	NUMBER("port", port),  NUMBER("reads", reads),
	NUMBERS("qpns", qpns), {},
};
#undef RECORD

#define RECORD struct leg_message
#define SLOT NUMBER("slot", slot, .most = MOST_LEGS - 1)
#define TROUBLE FIELD("trouble", trouble, trouble_codec)

static const struct field open_fields[] = {
	SLOT,
	NUMBER("port", spec.port, .most = MOST_PORTS - 1),
	ENUM("op", spec.op, ((const char *const[]){ "write", "read", "send", "tcp", NULL })),
	NUMBER("size_bytes", spec.size, .most = MOST_SIZE),
	NUMBER("qps", spec.qps, .most = MOST_QPS),
	COUNT("gid_index", spec.gid_index, .most = 255),
	NUMBER("traffic_class", spec.traffic_class),
	NUMBER("service_level", spec.service_level, .most = 15),
	FLAG("passive", spec.passive),
	FLAG("ipv6", spec.ipv6),
	FLAG("rdma_cm", spec.rdma_cm),
	FLAG("gpu", spec.gpu),
	FLAG("loopback", spec.loopback),
	FLAG("prompt", spec.prompt),
	{},
};

static const struct field opened_fields[] = {
	SLOT,
	OBJECT("address", address, address_fields),
	OBJECT("end", end, bench_port_fields),
	TROUBLE,
	{},
};

static const struct field connect_fields[] = {
	SLOT,
	OBJECT("address", address, address_fields),
	NUMBER("mtu", mtu, .most = 4096),
	{},
};

static const struct field connected_fields[] = {
	SLOT, OBJECT("end", end, bench_port_fields), NUMBER("mtu", mtu, .most = 4096), TROUBLE, {},
};

static const struct field arm_fields[] = {
	SLOT,
	ENUM("kind", trial.kind, ((const char *const[]){ "stream", "ping-pong", NULL })),
	NUMBER("size_bytes", trial.size, .most = MOST_SIZE),
	NUMBER("count", trial.count, .most = MOST_MESSAGES),
	NUMBER("ms", trial.ms, .most = MOST_TRIAL_MS),
	FLAG("paced", trial.paced),
	FLAG("leads", trial.leads),
	FLAG("follows", trial.follows),
	{},
};

static const struct field progress_fields[] = {
	SLOT,
	NUMBER("messages", measure.messages),
	NUMBER("bytes", measure.bytes),
	NUMBER("ns", measure.ns),
	NUMBER("idle_ns", measure.idle_ns),
	NUMBER("longest_gap_ns", measure.longest_gap_ns),
	FLAG("done", measure.done),
	ENUM("trouble", trouble.kind, trouble_names),
	{},
};

static const struct field finished_fields[] = {
	SLOT,
	NUMBER("messages", measure.messages),
	NUMBER("bytes", measure.bytes),
	NUMBER("ns", measure.ns),
	NUMBER("min_ns", measure.min_ns),
	NUMBER("p50_ns", measure.p50_ns),
	NUMBER("mean_ns", measure.mean_ns),
	NUMBER("p99_ns", measure.p99_ns),
	NUMBER("p999_ns", measure.p999_ns),
	NUMBER("max_ns", measure.max_ns),
	FLAG("verified", measure.verified),
	OBJECT("counters", end, bench_counter_fields),
	COUNT("link_downs", link_downs),
	TROUBLE,
	{},
};

static const struct field slot_fields[] = { SLOT, {} };
static const struct field troubled_fields[] = { SLOT, TROUBLE, {} };
#undef RECORD

#define RECORD struct message
#define LEGS(table) LIST("legs", legs, table, .most = MOST_LEGS)
#define BODY(...) ((const struct field[]){ __VA_ARGS__, {} })

/* The order's fields, and the answer's. */
static const struct field *const bodies[MESSAGE_TYPES][2] = {
	[MESSAGE_HELLO] = { BODY(NUMBER("job", job)),
			    BODY(OBJECT("node", node, bench_node_fields), NUMBER("ms", ms),
				 TEXT("machine", machine),
				 LIST("offers", offers, offer_fields, .most = MOST_PORTS)) },
	[MESSAGE_OPEN] = { BODY(LEGS(open_fields)), BODY(LEGS(opened_fields)) },
	[MESSAGE_CONNECT] = { BODY(LEGS(connect_fields)), BODY(LEGS(connected_fields)) },
	[MESSAGE_PROBE] = { BODY(LEGS(slot_fields)), BODY(LEGS(troubled_fields)) },
	[MESSAGE_ARM] = { BODY(LEGS(arm_fields), FLAG("count", count)),
			  BODY(LEGS(troubled_fields)) },
	[MESSAGE_RUN] = { BODY(LEGS(slot_fields), NUMBER("ms", ms, .most = MOST_WAIT_MS),
			       FLAG("enough", enough)),
			  BODY(LEGS(progress_fields)) },
	[MESSAGE_FINISH] = { BODY(LEGS(slot_fields), FLAG("count", count), NUMBER("bytes", bytes)),
			     BODY(LEGS(finished_fields)) },
	[MESSAGE_EXPLAIN] = { BODY(LEGS(troubled_fields)), BODY(LEGS(troubled_fields)) },
	[MESSAGE_CLOSE] = { BODY(LEGS(slot_fields)), BODY(LEGS(slot_fields)) },
	[MESSAGE_BYE] = { BODY(TEXT("text", text)) },
	[MESSAGE_REFUSAL] = { [1] = BODY(TEXT("text", text)) },
	[MESSAGE_JOIN] = { BODY(NUMBER("job", job), NUMBER("rank", rank), NUMBER("port", port),
				TEXT("machine", machine),
				OBJECT("node", node, bench_node_fields)) },
	[MESSAGE_ROUND] = { BODY(FLAG("drives", drives), ADDRESS("address", address),
				 NUMBER("port", port)) },
	[MESSAGE_RESULT] = { BODY(LIST("results", results, bench_result_fields, .most = 1)) },
	[MESSAGE_READY] = { BODY(TEXT("text", text)) },
};
#undef RECORD

/* An answer's type has this bit as well. */
#define ANSWER 0x100

void message_free(struct message *message)
{
	vec_free(&message->legs);
	vec_free(&message->offers);
	vec_free(&message->results);
}

void *message_encode(const struct message *message, size_t *length)
{
	struct json_object *json =
		fields_write(bodies[message->type][message->is_answer], message, &(struct walk){ 0 }) ?:
			must(json_object_new_object());
	size_t size;
	const char *body = must(
		(void *)json_object_to_json_string_length(json, JSON_C_TO_STRING_PLAIN, &size));
	struct header *header = must(malloc(sizeof(*header) + size));

	memcpy(header->magic, MAGIC, sizeof(header->magic));
	header->version = htobe16(PROTOCOL_VERSION);
	header->type = htobe16(message->type | (message->is_answer ? ANSWER : 0));
	header->length = htobe32(size);
	memcpy(header + 1, body, size);
	json_object_put(json);
	*length = sizeof(*header) + size;
	return header;
}

ssize_t header_decode(struct message *message, const void *bytes, struct error *error)
{
	struct header header;
	unsigned int type;

	memcpy(&header, bytes, sizeof(header));
	if (memcmp(header.magic, MAGIC, sizeof(header.magic)))
		return fail(error, -EPROTO, "it is not planestat bench");
	if (be16toh(header.version) != PROTOCOL_VERSION)
		return fail(
			error, -EPROTONOSUPPORT,
			"it speaks version %u of the protocol, and this planestat speaks %u; run the same release on both nodes",
			be16toh(header.version), PROTOCOL_VERSION);
	type = be16toh(header.type) & ~ANSWER;
	message->is_answer = be16toh(header.type) & ANSWER;
	if (type >= MESSAGE_TYPES || !bodies[type][message->is_answer])
		return fail(error, -EPROTO, "it sent a message of an unknown type");
	if (be32toh(header.length) > MOST_BODY_BYTES)
		return fail(error, -EPROTO, "it sent a message of over %d KiB",
			    MOST_BODY_BYTES >> 10);
	message->type = type;
	return be32toh(header.length);
}

static int check_legs(const struct message *message, struct error *error)
{
	__u64 slots = 0;

	vec_for_each(leg, &message->legs) {
		if (slots & 1ULL << leg->slot)
			return fail(error, -EPROTO, "it sent a bad message: a leg is there twice");
		slots |= 1ULL << leg->slot;
		if (!message->is_answer &&
		    ((message->type == MESSAGE_OPEN && (!leg->spec.size || !leg->spec.qps)) ||
		     (message->type == MESSAGE_ARM && (!leg->trial.size || !leg->trial.count))))
			return fail(error, -EPROTO,
				    "it sent a bad message: a size or a count is 0");
	}
	return 0;
}

int message_decode(struct message *message, const char *body, size_t length, struct error *error)
{
	struct json_tokener *tokener = must(json_tokener_new_ex(MOST_DEPTH));
	struct json_object *json = json_tokener_parse_ex(tokener, body, length);
	struct walk walk = { 0 };
	int err = json ? fields_read(bodies[message->type][message->is_answer], message, json,
				     &walk) :
			 refuse(&walk, "not JSON");

	json_object_put(json);
	json_tokener_free(tokener);
	if (err)
		return fail(error, -EPROTO, "it sent a bad message: %s%s%s", walk.key,
			    walk.key[0] ? ": " : "", walk.error.text);
	return check_legs(message, error);
}
