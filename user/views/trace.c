// SPDX-License-Identifier: GPL-2.0-only
#include "lib/addr.h"
#include "views/trace.h"
#include "views/views.h"

#define NS_PER_SECOND 1000000000ULL
#define COLUMNS "%-15s  %-10s %7s  %-15s %8s  %s"

static const char *const kind_names[] = {
	[TRACE_QP_CREATE] = "qp_create",
	[TRACE_QP_STATE] = "qp_state",
	[TRACE_QP_DESTROY] = "qp_destroy",
	[TRACE_REGISTER] = "memory_register",
	[TRACE_DEREGISTER] = "memory_deregister",
	[TRACE_FAILURE] = "failure",
	[TRACE_ASYNC] = "async_error",
	[TRACE_LOST] = "lost",
};

static const struct {
	const char *name, *meaning;
} async_errors[PS_ASYNC_WQ_FATAL + 1] = {
	[PS_ASYNC_CQ_ERR] = { "CQ_ERR", "a completion queue overflowed or failed" },
	[PS_ASYNC_QP_FATAL] = { "QP_FATAL", "the device stopped a queue pair" },
	[PS_ASYNC_QP_REQ_ERR] = { "QP_REQ_ERR", "the peer sent an invalid request" },
	[PS_ASYNC_QP_ACCESS_ERR] = { "QP_ACCESS_ERR", "the peer used memory that it may not" },
	[PS_ASYNC_PATH_MIG_ERR] = { "PATH_MIG_ERR", "the alternate path could not be taken" },
	[PS_ASYNC_SRQ_ERR] = { "SRQ_ERR", "a shared receive queue failed" },
	[PS_ASYNC_WQ_FATAL] = { "WQ_FATAL", "a work queue failed" },
};

static struct word clock_text(__u64 when)
{
	struct word word = text_local_time((time_t)(when / NS_PER_SECOND), "%T");

	append(word.s, ".%06llu", when % NS_PER_SECOND / 1000);
	return word;
}

static struct word latency_text(__u64 ns)
{
	struct word word = { "" };

	if (ns == PS_UNKNOWN)
		append(word.s, "-");
	else if (ns < 1000000)
		append(word.s, "%.0f us", (double)ns / 1e3);
	else if (ns < NS_PER_SECOND)
		append(word.s, "%.1f ms", (double)ns / 1e6);
	else
		append(word.s, "%.2f s", (double)ns / 1e9);
	return word;
}

static const char *errno_name(int error)
{
	return strerrorname_np(error) ?: "unknown";
}

static const char *state_asked(const struct trace_event *event)
{
	return event->asked.flags & PS_ASKED_STATE ? ps_qp_state_name(event->asked.state) : NULL;
}

static const char *state_before(const struct trace_event *event)
{
	return event->from == PS_NO_STATE ? NULL : ps_qp_state_name(event->from);
}

static const char *type_name(const struct trace_event *event)
{
	return event->asked.type == NO_QP_TYPE ? NULL : ps_qp_type_name(event->asked.type);
}

static struct word peer_text(const struct ps_request *asked)
{
	struct word peer = { "" };

	if (asked->flags & PS_ASKED_GID)
		return addr_text(&asked->peer);
	if (asked->lid)
		append(peer.s, "lid:%u", asked->lid);
	return peer;
}

static bool is_trial(const struct trace_event *event)
{
	return event->error && verbs_is_trial(&event->asked, event->error);
}

static bool hit_memlock(const struct trace_event *event)
{
	return verbs_hit_memlock(&event->asked, event->error, event->memlock_bytes,
				 event->pinned_bytes);
}

struct sentence {
	char s[512];
};

static void say_qp(struct sentence *text, const struct trace_event *event)
{
	if (event->asked.qpn)
		append(text->s, "QP %u", event->asked.qpn);
	else
		append(text->s, "QP ?");
}

static void say_path(struct sentence *text, const struct ps_request *asked)
{
	if (!*peer_text(asked).s)
		return;
	append(text->s, ", peer %s", peer_text(asked).s);
	if (asked->peer_qpn)
		append(text->s, " QP %u", asked->peer_qpn);
	if (asked->flags & PS_ASKED_GID)
		append(text->s, ", GID index %u", asked->gid_index);
	if (asked->traffic_class)
		append(text->s, ", class %u", asked->traffic_class);
}

static void say_modify(struct sentence *text, const struct trace_event *event)
{
	say_qp(text, event);
	if (state_asked(event))
		append(text->s, " %s -> %s", state_before(event) ?: "?", state_asked(event));
	else
		append(text->s, " changed");
	say_path(text, &event->asked);
}

static void say_memory(struct sentence *text, const struct ps_request *asked)
{
	if (!asked->memory)
		append(text->s, "memory");
	else if (asked->bytes == PS_UNKNOWN)
		append(text->s, "all of its memory");
	else
		append(text->s, "%s of %s memory", text_bytes(asked->bytes).s,
		       memory_name(asked->memory));
	if (asked->flags & PS_ASKED_ON_DEMAND)
		append(text->s, ", paged on demand");
}

static void say_failure(struct sentence *text, const struct trace_event *event)
{
	const struct ps_request *asked = &event->asked;

	if (is_trial(event)) {
		append(text->s, "%s gave %s: a test for a feature, and harmless",
		       verb_name(asked->verb), errno_name(event->error));
		return;
	}
	append(text->s, "FAILED %s: %s (%s)", verb_name(asked->verb), errno_name(event->error),
	       strerror(event->error));
	if (asked->memory) {
		append(text->s, ", ");
		say_memory(text, asked);
	} else if (asked->verb == PS_VERB_MODIFY_QP || state_asked(event)) {
		append(text->s, ", ");
		say_modify(text, event);
	} else if (asked->opcode) {
		append(text->s, ", command %#x", asked->opcode);
	} else {
		say_path(text, asked);
	}
	if (hit_memlock(event))
		append(text->s, "; its memlock limit is %s, with %s pinned",
		       text_bytes(event->memlock_bytes).s, text_bytes(event->pinned_bytes).s);
}

static struct sentence describe(const struct trace_event *event)
{
	struct sentence text = { "" };

	switch (event->kind) {
	case TRACE_QP_CREATE:
		say_qp(&text, event);
		append(text.s, " created, %s", type_name(event) ?: "DEVX");
		break;
	case TRACE_QP_STATE:
		say_modify(&text, event);
		break;
	case TRACE_QP_DESTROY:
		say_qp(&text, event);
		append(text.s, " destroyed");
		break;
	case TRACE_REGISTER:
	case TRACE_DEREGISTER:
		append(text.s, event->kind == TRACE_REGISTER ? "registered " : "deregistered ");
		say_memory(&text, &event->asked);
		break;
	case TRACE_FAILURE:
		say_failure(&text, event);
		break;
	case TRACE_ASYNC:
		append(text.s, "ERROR %s", async_errors[event->asked.async].name);
		if (event->asked.qpn)
			append(text.s, " on QP %u", event->asked.qpn);
		append(text.s, ": %s", async_errors[event->asked.async].meaning);
		break;
	case TRACE_LOST:
		append(text.s, "LOST %llu of the %s events", event->lost,
		       event->by_module ? "module's" : "verbs probes'");
		break;
	}
	return text;
}

static void show_sentence(struct output *out, __u64 when, const struct trace_event *event)
{
	const struct owner *owner = &event->owner;
	struct sentence text = describe(event);
	struct word pid = { "" }, group = owner_group(owner);

	if (event->kind == TRACE_LOST) {
		output_line(out, "%s  %s", clock_text(when).s, text.s);
		return;
	}
	if (owner->pid && user_name(owner->uid))
		append(text.s, "  [%s%s%s]", user_name(owner->uid), *group.s ? ", " : "", group.s);
	else if (owner->pid)
		append(text.s, "  [uid %u%s%s]", owner->uid, *group.s ? ", " : "", group.s);
	append(pid.s, "%u", owner->pid);
	output_line(out, COLUMNS, clock_text(when).s, or_null(event->device) ?: "?",
		    owner->kernel ? "kernel" :
		    owner->pid	  ? pid.s :
				    "?",
		    or_null(owner->comm) ?: "?", latency_text(event->latency_ns).s, text.s);
}

static void begin(struct output *out, __u64 when, const char *kind)
{
	output_record(out);
	output_text(out, "event", NULL, kind);
	output_text(out, "time", NULL, text_utc((time_t)(when / NS_PER_SECOND)).s);
	output_number(out, "time_unix_us", NULL, when / 1000);
}

static void show_qp(struct output *out, const struct trace_event *event)
{
	const struct ps_request *asked = &event->asked;
	bool gid = asked->flags & PS_ASKED_GID;

	output_number(out, "port", NULL, or_unknown(asked->port));
	output_number(out, "qpn", NULL, or_unknown(asked->qpn));
	output_text(out, "type", NULL, type_name(event));
	if (event->kind != TRACE_QP_STATE && event->kind != TRACE_FAILURE)
		return;
	output_text(out, "previous_state", NULL, state_before(event));
	output_text(out, "state", NULL, state_asked(event));
	output_text(out, "peer", NULL, or_null(peer_text(asked).s));
	output_number(out, "peer_qpn", NULL, or_unknown(asked->peer_qpn));
	output_number(out, "gid_index", NULL, gid ? asked->gid_index : PS_UNKNOWN);
	output_number(out, "traffic_class", NULL,
		      gid && !asked->opcode ? asked->traffic_class : PS_UNKNOWN);
}

static void show_memory(struct output *out, const struct ps_request *asked)
{
	output_number(out, "size_bytes", NULL, asked->memory ? asked->bytes : PS_UNKNOWN);
	output_text(out, "memory", NULL, memory_name(asked->memory));
	if (asked->memory)
		output_flag(out, "on_demand", asked->flags & PS_ASKED_ON_DEMAND);
	else
		output_text(out, "on_demand", NULL, NULL);
}

static void show_failure(struct output *out, const struct trace_event *event)
{
	output_number(out, "errno", NULL, event->error);
	output_text(out, "error", NULL, errno_name(event->error));
	output_flag(out, "harmless", is_trial(event));
	output_number(out, "memlock_bytes", NULL, event->memlock_bytes);
	output_number(out, "pinned_bytes", NULL, event->pinned_bytes);
}

static void show_fields(struct output *out, const struct trace_event *event)
{
	bool memory = event->kind == TRACE_REGISTER || event->kind == TRACE_DEREGISTER;

	output_text(out, "device", NULL, or_null(event->device));
	show_owner(out, &event->owner);
	if (event->kind == TRACE_ASYNC) {
		output_text(out, "error", NULL, async_errors[event->asked.async].name);
	} else {
		output_text(out, "call", NULL, verb_name(event->asked.verb));
		output_number(out, "latency_ns", NULL, event->latency_ns);
	}
	if (event->kind == TRACE_FAILURE)
		show_failure(out, event);
	if (memory || event->kind == TRACE_FAILURE)
		show_memory(out, &event->asked);
	if (!memory)
		show_qp(out, event);
}

void show_trace_event(struct output *out, __u64 when, const struct trace_event *event)
{
	if (!out->json) {
		show_sentence(out, when, event);
		return;
	}
	begin(out, when, kind_names[event->kind]);
	output_text(out, "source", NULL, event->by_module ? "module" : "verbs");
	if (event->kind == TRACE_LOST)
		output_number(out, "lost_events", NULL, event->lost);
	else
		show_fields(out, event);
	output_text(out, "text", NULL, describe(event).s);
	output_record_end(out);
}

static void show_coverage(struct output *out, __u64 when, const char *kind,
			  const struct trace_coverage *coverage)
{
	const char *gaps[ARRAY_SIZE(coverage->gaps)];

	for (unsigned int i = 0; i < coverage->nr_gaps; i++) {
		gaps[i] = coverage->gaps[i].text;
		output_line(out, "Not seen: %s.", gaps[i]);
	}
	begin(out, when, kind);
	output_flag(out, "module", coverage->module);
	output_flag(out, "verbs", coverage->verbs);
	output_texts(out, "not_seen", NULL, gaps, coverage->nr_gaps);
	output_record_end(out);
}

static const char *sources_text(const struct trace_coverage *coverage)
{
	if (coverage->module)
		return coverage->verbs ? "the module and the verbs probes" : "the module alone";
	return coverage->verbs ? "the verbs probes alone" : "nothing, for now";
}

void show_trace_start(struct output *out, __u64 when, const struct trace_coverage *coverage)
{
	output_line(out, "Tracing with %s. Ctrl-C stops.", sources_text(coverage));
	show_coverage(out, when, "start", coverage);
	output_line(out, COLUMNS, "TIME", "DEVICE", "PID", "COMMAND", "TOOK", "EVENT");
}

void show_trace_change(struct output *out, __u64 when, const struct trace_coverage *coverage)
{
	output_line(out, "%s  Now tracing with %s.", clock_text(when).s, sources_text(coverage));
	show_coverage(out, when, "change", coverage);
}

void show_trace_end(struct output *out, __u64 when, __u64 shown, __u64 lost)
{
	output_line(out, "%llu event%s shown, %llu lost.", shown, shown == 1 ? "" : "s", lost);
	begin(out, when, "end");
	output_number(out, "events", NULL, shown);
	output_number(out, "lost_events", NULL, lost);
	output_record_end(out);
}
