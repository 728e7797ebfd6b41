// SPDX-License-Identifier: GPL-2.0-only
/* A snapshot's top level, and what was measured. */
#include "sources/snapshot_fields.h"

#define RECORD struct ps_bytes
static const struct field bytes_fields[] = { COUNT("tx_bytes", tx), COUNT("rx_bytes", rx), { 0 } };
#undef RECORD

#define RECORD struct ps_misrouted
static const struct field misrouted_fields[] = {
	COUNT("flows", flows),
	COUNT("bytes", bytes),
	{ 0 },
};
#undef RECORD

#define TRAFFIC(member)                                                                   \
	OBJECT("ip", member.ip, bytes_fields), OBJECT("rdma", member.rdma, bytes_fields), \
		OBJECT("misrouted", member.misrouted, misrouted_fields)

static const char *const roles[] = { "", "oob", "inband", "storage", "compute", "external", NULL };
_Static_assert(ARRAY_SIZE(roles) == PS_ROLES + 1, "each role needs a name");

#define RECORD struct saved_plane
static const struct field plane_fields[] = {
	TEXT("name", name),	  ENUM("role", role, roles),
	FLAG("guessed", guessed), LIST_OF("inferred_ports", inferred, text_codec),
	TRAFFIC(traffic),	  { 0 },
};
#undef RECORD

#define RECORD struct saved_port
static const struct field port_fields[] = {
	TEXT("netdev", names.netdev),
	TEXT("device", names.device),
	NONZERO("port", names.rdma_port),
	TEXT("pci", port.pci),
	NONZERO("speed_mbps", port.mbps),
	TRAFFIC(port.traffic),
	COUNT("tx_packets", port.packets.tx),
	COUNT("rx_packets", port.packets.rx),
	FLAG("hooked", port.hooked),
	NUMBER("untracked_packets", port.untracked.packets),
	NUMBER("untracked_bytes", port.untracked.bytes),
	PRIORITIES("pfc_priorities", port.hardware.pfc),
	FLAG("global_pause", port.hardware.global_pause),
	NUMBER("recent_flaps", port.hardware.flaps),
	TIME("last_flap_unix_seconds", port.hardware.last_flap),
	FIELD("counters", port.hardware, counters_codec),
	{ 0 },
};
#undef RECORD

/* A container's or a pod's id, in hex; null if it is all zeroes. */
static struct json_object *write_id(const struct field *field, const void *value, struct walk *walk)
{
	struct word text = { "" };

	for (size_t i = 0; i < field->size; i++)
		append(text.s, "%02x", ((const __u8 *)value)[i]);
	return text.s[strspn(text.s, "0")] ? must(json_object_new_string(text.s)) : NULL;
}

static int read_id(const struct field *field, void *value, struct json_object *json,
		   struct walk *walk)
{
	const char *text = json_object_get_string(json);

	if (text && (strlen(text) != 2 * field->size || text[strspn(text, "0123456789abcdef")]))
		return refuse(walk, "expected %zu hex digits", 2 * field->size);
	for (size_t i = 0; text && i < field->size; i++)
		((__u8 *)value)[i] = strtoul((char[]){ text[2 * i], text[2 * i + 1], 0 }, NULL, 16);
	return 0;
}

static const struct codec id_codec = { write_id, read_id };

#define RECORD struct finding_record
static const struct field finding_fields[] = {
	TEXT("code", code),
	ENUM("severity", severity, severity_names),
	ENUM("blame", blame, blame_names),
	TEXT("summary", summary),
	TEXT("expected_plane", expected_plane),
	TEXT("actual_plane", actual_plane),
	TEXT("netdev", netdev),
	TEXT("device", device),
	TEXT("peers", peers),
	NUMBERS("pids", pids),
	NONZERO("pid", owner.pid),
	TEXT("command", owner.comm),
	COUNT("uid", owner.uid),
	TEXT("user", user, .secret = SECRET_USER),
	NONZERO("job", owner.job),
	FIELD("container", owner.container, id_codec),
	FIELD("pod", owner.pod, id_codec),
	FLAG("kernel", owner.kernel),
	COUNT("bytes", bytes),
	TIME("since_unix_seconds", since),
	TEXT("evidence", evidence),
	FLAG("inferred", inferred),
	TEXT("cause", cause),
	FLAG("cause_observed", cause_observed),
	TEXT("fix", fix),
	FLAG("waived", waived),
	TEXT("waiver_reason", waiver_reason),
	TEXT("waiver_expires", waiver_expires),
	{ 0 },
};
#undef RECORD

#define RECORD struct history_event
static const struct field event_fields[] = {
	NUMBER("time_unix_ms", time_ms, .most = LATEST_TIME * 1000),
	TEXT("kind", kind),
	TEXT("netdev", subject.netdev),
	TEXT("device", subject.device),
	NONZERO("port", subject.port),
	COUNT("duration_ms", duration_ms),
	TEXT("text", text),
	{ 0 },
};
#undef RECORD

#define RECORD struct snapshot
static const struct field map_fields[] = {
	TEXT("path", facts.map.path),
	FIELD("text", facts.map.text, string_codec),
	TEXT("refused", map_error.text),
	{ 0 },
};

static const struct field history_fields[] = {
	TEXT("unread", no_events.text),
	NUMBER("since_unix_ms", events_since_ms, .most = LATEST_TIME * 1000),
	FLAG("more", more_events),
	LIST("events", events, event_fields),
	{ 0 },
};

const struct field snapshot_fields[] = {
	TEXT("host", hostname, .secret = SECRET_HOST),
	TIME("taken_unix_seconds", taken),
	NONZERO("agent_pid", agent_pid),
	FLAG("restricted", restricted),
	GROUP("map", map_fields),
	LIST("planes", planes, plane_fields, .most = PS_MAX_PLANES - 1),
	LIST("ports", ports, port_fields, .most = PS_MAX_PORTS),
	LIST("findings", findings, finding_fields),
	LIST_OF("blind", blind, text_codec),
	OBJECT("node", facts.node, node_fields),
	OBJECT("routing", facts.routing, routing_fields),
	OBJECT("hardware", facts.inventory, inventory_fields),
	GROUP("history", history_fields),
	{ 0 },
};
