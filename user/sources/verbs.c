// SPDX-License-Identifier: GPL-2.0-only
#include <bpf/bpf.h>
#include "sources/verbs.h"
#include "sources/verbs_probes.h"

/* So that one process cannot crowd out the rest: a few calls on each of a node's devices. */
#define MAX_FOR_PROCESS 64

struct record {
	struct verbs_failure failure;
	struct ps_failure_key key;
	__u32 started; /* tells the process from a later one with its pid */
	__u64 last_ms;
};

struct verbs {
	struct verbs_probes probes;
	VEC(struct record) records;
	__u64 failed, lost; /* the probes' counts, as last seen */
	__u64 lost_ms; /* when a failure last went unrecorded, or 0 */
};

struct verbs *verbs_start(struct error *error)
{
	struct verbs *verbs = must(calloc(1, sizeof(*verbs)));

	if (!verbs_probes_open(&verbs->probes, false, error))
		return verbs;
	free(verbs);
	return NULL;
}

void verbs_stop(struct verbs *verbs)
{
	verbs_probes_close(&verbs->probes);
	vec_free(&verbs->records);
	free(verbs);
}

/* Returns NULL if there is no room for another. */
static struct record *record_for(struct verbs *verbs, const struct ps_failure_key *key,
				 const struct ps_call *call, struct moment now)
{
	struct record *fresh;
	size_t others = 0;

	vec_for_each(record, &verbs->records) {
		if (record->key.pid != key->pid || record->started != call->owner.started)
			continue;
		if (!memcmp(&record->key, key, sizeof(*key)))
			return record;
		others++;
	}
	if (others == MAX_FOR_PROCESS || verbs->records.n == PS_MAX_FAILURES)
		return NULL;

	fresh = vec_push(&verbs->records);
	fresh->key = *key;
	fresh->started = call->owner.started;
	fresh->failure.owner = verbs_probes_owner(&verbs->probes, call);
	fresh->failure.error = key->error;
	fresh->failure.first = now.epoch;
	verbs_node_device(call->node, fresh->failure.device);
	return fresh;
}

static void add(struct verbs *verbs, const struct ps_failure_key *key, const struct ps_call *call,
		struct moment now)
{
	struct record *record = record_for(verbs, key, call, now);

	if (!record) {
		verbs->lost_ms = now.ms;
		return;
	}
	record->last_ms = now.ms;
	record->failure.last = now.epoch;
	record->failure.count += call->count;
	record->failure.asked = call->asked;
	record->failure.asked.cookie = 0; /* an address in the process */
	record->failure.memlock_bytes = call->memlock_bytes;
	record->failure.pinned_bytes = call->pinned_bytes;
}

/* The keys are listed first, or a process that keeps failing would keep this going. */
static void take_failures(struct verbs *verbs, struct moment now)
{
	int map = bpf_map__fd(verbs->probes.bpf->maps.failures);
	struct ps_failure_key keys[PS_MAX_FAILURES];
	size_t n = verbs_map_keys(map, keys, sizeof(*keys), ARRAY_SIZE(keys));
	struct ps_call call;

	for (size_t i = 0; i < n; i++)
		if (!bpf_map_lookup_and_delete_elem(map, &keys[i], &call) &&
		    !verbs_is_trial(&call.asked, keys[i].error))
			add(verbs, &keys[i], &call, now);
}

void verbs_poll(struct verbs *verbs, struct model *model, struct moment now)
{
	const volatile struct verbs_bpf__bss *counts = verbs->probes.bpf->bss;
	__u64 window_ms = model->s.thresholds.window_seconds * 1000;

	verbs_probes_follow(&verbs->probes);
	model->s.layers[LAYER_VERBS] = verbs->probes.state;

	vec_keep(record, &verbs->records, now.ms - record->last_ms < window_ms);
	if (counts->failed != verbs->failed) {
		verbs->failed = counts->failed;
		take_failures(verbs, now);
	}
	if (counts->lost != verbs->lost) {
		verbs->lost = counts->lost;
		verbs->lost_ms = now.ms;
	}

	vec_for_each(record, &verbs->records)
		*vec_push(&model->failures) = record->failure;
	if (verbs->lost_ms && now.ms - verbs->lost_ms < window_ms)
		model_blind(model, "some failed verbs calls: there were too many kinds to keep");
}
