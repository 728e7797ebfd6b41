// SPDX-License-Identifier: GPL-2.0-only
#include <bpf/bpf.h>
#include "sources/files.h"
#include "sources/module.h"
#include "sources/process.h"
#include "sources/trace.h"
#include "sources/verbs_probes.h"

#define MODULE_RETRY_MS 1000
#define PRUNE_MS 10000

struct named_node {
	__u32 node;
	char device[PS_DEVICE_NAME];
};

struct trace {
	struct verbs_probes probes;
	struct ring_buffer *calls;
	__u64 calls_lost;
	VEC(struct named_node) nodes; /* for one round, as a device can be renamed or replaced */

	struct module *module;
	struct error no_module;
	struct ps_trace_status status;
	__u64 module_tried_ms;

	/* The module gives only a pid, and a process's last events come as it exits. */
	struct roster roster;
	__u64 pruned_ms;

	struct story story;
	trace_events pending; /* read, but newer than the round */
	__u64 round_ns; /* when it began */
};

static void add_lost(struct trace *t, __u64 lost, bool by_module)
{
	if (lost)
		*vec_push(&t->pending) = (struct trace_event){ .kind = TRACE_LOST,
							       .time_ns = t->round_ns,
							       .lost = lost,
							       .by_module = by_module };
}

static struct owner owner_of_call(struct trace *t, const struct ps_call *call)
{
	return process_enrol(&t->roster, bpf_map__fd(t->probes.bpf->maps.cgroups), &call->owner,
			     now_ms())
		->owner;
}

static struct owner owner_of_qp(struct trace *t, const struct ps_qp *qp)
{
	const struct process *process = process_of_qp(&t->roster, qp, now_ms());

	return process ? process->owner : qp_owner(qp);
}

/* Any process may hold a queue pair that is older than the trace. */
static void enrol_everyone(struct trace *t)
{
	CLEANUP(closedirp) DIR *dir = files_list("/proc");
	const struct dirent *entry;
	__u64 pid;

	while ((entry = files_next(dir))) {
		char path[sizeof(entry->d_name) + 8] = "";
		struct owner owner = NO_OWNER;

		/* A kernel thread has no program. */
		append(path, "%s/exe", entry->d_name);
		if (!text_parse_number(entry->d_name, &pid) &&
		    readlinkat(dirfd(dir), path, &(char){ 0 }, 1) > 0)
			owner = process_identify(pid);
		if (owner.pid)
			roster_get(&t->roster, owner.pid, 0, now_ms())->owner = owner;
	}
}

static void forget_the_dead(struct trace *t)
{
	t->pruned_ms = now_ms();
	roster_for_each(process, &t->roster) if (process_is_alive(process->pid))
		process->seen_ms = t->pruned_ms;
	roster_prune(&t->roster, process_is_alive, t->pruned_ms);
}

static const char *device_of(struct trace *t, __u32 node)
{
	struct named_node *fresh;

	vec_for_each(known, &t->nodes)
		if (known->node == node)
			return known->device;
	fresh = vec_push(&t->nodes);
	fresh->node = node;
	verbs_node_device(node, fresh->device);
	return fresh->device;
}

static int add_call(void *context, void *data, size_t size)
{
	struct trace *t = context;
	const struct ps_call *call = data;
	struct trace_event *event = vec_push(&t->pending);

	*event = trace_from_call(call);
	if (event->kind == TRACE_ASYNC)
		return 0;
	event->owner = owner_of_call(t, call);
	copy_name(event->device, device_of(t, call->node));
	return 0;
}

/* A thread that has ended inside a call is one whose return the kernel did not follow. */
static __u64 count_abandoned(const struct trace *t)
{
	int map = bpf_map__fd(t->probes.bpf->maps.running);
	__u32 threads[PS_MAX_RUNNING];
	size_t n = verbs_map_keys(map, threads, sizeof(*threads), ARRAY_SIZE(threads));
	__u64 abandoned = 0;

	for (size_t i = 0; i < n; i++)
		abandoned += !files_exist("/proc/%u", threads[i]) &&
			     !bpf_map_delete_elem(map, &threads[i]);
	return abandoned;
}

static void read_calls(struct trace *t)
{
	__u64 lost = __atomic_load_n(&t->probes.bpf->bss->lost, __ATOMIC_RELAXED);

	t->nodes.n = 0;
	ring_buffer__consume(t->calls);
	add_lost(t, lost - t->calls_lost + count_abandoned(t), false);
	t->calls_lost = lost;
}

static void read_module(struct trace *t, bool first)
{
	struct ps_trace_status before = t->status;
	qp_event_list records = { 0 };
	int err = module_read_trace(t->module, &records, &t->status, &t->no_module);

	vec_for_each(record, &records) {
		struct trace_event *event = vec_push(&t->pending);

		*event = trace_from_module(record);
		event->owner = owner_of_qp(t, &record->qp);
	}
	vec_free(&records);
	add_lost(t, t->status.overwritten + (first ? 0 : t->status.missed - before.missed), true);
	if (err) {
		module_close(&t->module);
		/* It may have been reloaded; if not, opening it says why. */
		t->module_tried_ms = 0;
	}
}

static void open_module(struct trace *t)
{
	t->module_tried_ms = now_ms();
	t->module = module_open(&t->no_module);
	if (t->module && module_start_trace(t->module, &t->no_module))
		module_close(&t->module);
	if (!t->module)
		return;
	enrol_everyone(t);
	read_module(t, true);
}

struct trace *trace_open(struct error *error)
{
	struct trace *t = must(calloc(1, sizeof(*t)));
	int err = verbs_probes_open(&t->probes, true, error);

	if (err)
		t->probes.state.why_not = *error;
	else
		t->calls = must(ring_buffer__new(bpf_map__fd(t->probes.bpf->maps.calls), add_call,
						 t, NULL));
	t->round_ns = clock_ns(CLOCK_MONOTONIC);
	open_module(t);
	if (err && !t->module)
		trace_close(&t);
	return t;
}

void trace_close(struct trace **trace)
{
	struct trace *t = *trace;

	if (!t)
		return;
	module_close(&t->module);
	ring_buffer__free(t->calls);
	verbs_probes_close(&t->probes);
	roster_free(&t->roster);
	story_free(&t->story);
	vec_free(&t->pending);
	vec_free(&t->nodes);
	free(t);
	*trace = NULL;
}

static int by_time(const void *a, const void *b)
{
	const struct trace_event *x = a, *y = b;

	return COMPARE(x->time_ns, y->time_ns) ?: COMPARE(y->by_module, x->by_module);
}

void trace_read(struct trace *t, trace_events *events)
{
	/* Whatever is older than this has reached both sources by the time that each is read. */
	t->round_ns = clock_ns(CLOCK_MONOTONIC);
	/* The calls go first, as they say who a process is. */
	if (t->calls)
		read_calls(t);
	if (t->module)
		read_module(t, false);
	if (!t->module && now_ms() - t->module_tried_ms >= MODULE_RETRY_MS)
		open_module(t);
	if (verbs_probes_follow(&t->probes) && t->module)
		module_start_trace(t->module, NULL);
	if (now_ms() - t->pruned_ms >= PRUNE_MS)
		forget_the_dead(t);

	events->n = 0;
	vec_sort(&t->pending, by_time);
	vec_for_each(event, &t->pending)
		if (event->time_ns <= t->round_ns && story_follow(&t->story, event))
			*vec_push(events) = *event;
	vec_keep(event, &t->pending, event->time_ns > t->round_ns);
}

#define add_gap(coverage, ...) error_describe(&(coverage)->gaps[(coverage)->nr_gaps++], __VA_ARGS__)

struct trace_coverage trace_coverage(const struct trace *t)
{
	struct trace_coverage coverage = { .module = t->module, .verbs = t->probes.state.on };

	if (!coverage.verbs)
		add_gap(&coverage, "memory registration, and calls that fail%s: %s",
			coverage.module ? " other than a modify" : "",
			t->probes.state.why_not.text);
	if (!coverage.module)
		add_gap(&coverage,
			"kernel clients, queue pairs that go when their process exits, and which "
			"one an event is about if it is older than this trace: %s",
			t->no_module.text);
	else if (!(t->status.flags & PS_TRACE_KERNEL_ERRORS))
		add_gap(&coverage, "kernel clients' asynchronous errors: this kernel's ib_core "
				   "passes them straight to each client");
	return coverage;
}
