// SPDX-License-Identifier: GPL-2.0-only
#include <uthash.h>
#include "lib/addr.h"
#include "model/ledger.h"
#include "model/roster.h"

/* One more than make a window, so that the sum always spans a whole one. */
#define BUCKETS 13
#define ENTRY_PORTS 16

struct ledger_key {
	__u32 pid;
	__u16 service_port;
	__u8 code, kind;
};

struct ledger_entry {
	struct ledger_key key;
	UT_hash_handle hh;
	struct offence offence;
	struct {
		char netdev[PS_NETDEV_NAME];
		__u64 bytes;
	} ports[ENTRY_PORTS];
	__u64 busiest; /* the bytes of the offence's port */
	__u64 buckets[BUCKETS], newest;
	__u64 charged_ms;
	__u64 over_ms; /* when it was last past its threshold, or 0 */
	bool gathered; /* into another of its job's, by this reading */
};

static __u64 window_ms(const struct ledger *ledger)
{
	return ledger->thresholds.window_seconds * 1000;
}

static struct ledger_key key_of(const struct charge *charge)
{
	struct ledger_key key = { .pid = charge->owner.pid,
				  .code = charge->verdict.code,
				  .kind = charge->rdma << 1 | charge->owner.kernel };

	/* Each DNS query may come from a new process, so these go by service. */
	if (key.code == PS_MANAGEMENT_ON_COMPUTE)
		key.pid = 0;
	if (!key.pid)
		key.service_port = charge->service_port;
	/* And this is the node's doing, whoever sends. */
	if (key.code == PS_WRONG_RAIL)
		key = (struct ledger_key){ .code = key.code };
	return key;
}

static struct ledger_entry *entry_for(struct ledger *ledger, const struct charge *charge,
				      struct moment now)
{
	struct ledger_key key = key_of(charge);
	struct ledger_entry *entry;

	HASH_FIND(hh, ledger->entries, &key, sizeof(key), entry);
	if (entry)
		return entry;
	if (HASH_COUNT(ledger->entries) >= LEDGER_ENTRIES) {
		ledger->full_ms = now.ms;
		return NULL;
	}

	entry = must(calloc(1, sizeof(*entry)));
	entry->key = key;
	entry->offence.owner = charge->owner;
	entry->offence.since = now.epoch;
	entry->offence.rdma = charge->rdma;
	entry->offence.inference = charge->inference;
	HASH_ADD(hh, ledger->entries, key, sizeof(key), entry);
	return entry;
}

/* Returns the bytes in the window, these included. */
static __u64 add_to_window(const struct ledger *ledger, struct ledger_entry *entry, __u64 bytes,
			   __u64 ms)
{
	__u64 bucket = ms * (BUCKETS - 1) / window_ms(ledger), sum = 0;

	for (unsigned int i = 0; i < BUCKETS && entry->newest + i < bucket; i++)
		entry->buckets[(bucket - i) % BUCKETS] = 0;
	entry->newest = bucket;
	entry->buckets[bucket % BUCKETS] += bytes;

	for (unsigned int i = 0; i < BUCKETS; i++)
		sum += entry->buckets[i];
	return sum;
}

static void note_peer(struct offence *offence, const union ps_addr *peer, bool first)
{
	unsigned int at = 0;

	while (at < offence->nr_peers && !addr_equal(&offence->peers[at], peer))
		at++;
	if (at == OFFENCE_PEERS) {
		offence->more_peers = true;
		if (!first)
			return;
		at--;
	} else if (at == offence->nr_peers) {
		offence->nr_peers++;
	}
	offence->peers[at] = first ? offence->peers[0] : *peer;
	if (first)
		offence->peers[0] = *peer;
}

static void note_pid(struct offence *offence, __u32 pid)
{
	unsigned int at = 0;

	while (at < offence->nr_pids && offence->pids[at] != pid)
		at++;
	if (pid && at == offence->nr_pids && at < OFFENCE_PIDS)
		offence->pids[offence->nr_pids++] = pid;
}

static void note_owner(struct offence *offence, const struct owner *owner)
{
	struct owner *first = &offence->owner;
	/* With several users in it, an offence is no one user's to see; nor with several jobs, a job's. */
	__u32 uid = owner->uid == first->uid ? owner->uid : NO_UID;

	note_pid(offence, owner->pid);
	if (offence->nr_pids == 1 && owner->pid) {
		uid = first->pid == owner->pid && first->uid != NO_UID ? owner->uid : uid;
		*first = *owner;
	} else if (owner->pid && !owners_work_together(first, owner)) {
		owner_leave_groups(first);
	}
	first->uid = uid;
}

/* Returns the bytes that the port has carried in all, or 0 if there is no room to count them. */
static __u64 add_to_port(struct ledger_entry *entry, const char *name, __u64 bytes)
{
	struct offence *offence = &entry->offence;
	unsigned int at = 0;

	while (at < offence->nr_ports && strncmp(entry->ports[at].netdev, name, PS_NETDEV_NAME - 1))
		at++;
	if (at == ENTRY_PORTS)
		return 0;
	if (at == offence->nr_ports) {
		copy_name(entry->ports[at].netdev, name);
		offence->nr_ports++;
	}
	entry->ports[at].bytes += bytes;
	return entry->ports[at].bytes;
}

/* Returns whether the charge is on the port that has carried the most; for RDMA, on the first. */
static bool note_port(struct ledger_entry *entry, const struct charge *charge, __u64 bytes)
{
	const char *name = charge->netdev[0] ? charge->netdev : charge->device;
	__u64 total = add_to_port(entry, name, bytes);

	if (charge->rdma ? strncmp(entry->ports[0].netdev, name, PS_NETDEV_NAME - 1) :
			   total < entry->busiest)
		return false;
	entry->busiest = total;
	return true;
}

void ledger_charge(struct ledger *ledger, const struct charge *charge, struct moment now)
{
	struct ledger_entry *entry = entry_for(ledger, charge, now);
	__u64 bytes = charge->bytes.tx + charge->bytes.rx, threshold;
	struct offence *offence;
	bool busiest;

	if (!entry)
		return;
	offence = &entry->offence;
	entry->charged_ms = now.ms;
	ps_add_bytes(&offence->bytes, charge->bytes);
	note_owner(offence, &charge->owner);

	/* The cause is worked out from one port, its verdict and the first peer. */
	busiest = note_port(entry, charge, bytes);
	if (busiest) {
		copy_name(offence->netdev, charge->netdev);
		copy_name(offence->device, charge->device);
		offence->verdict = charge->verdict;
		offence->local = charge->local;
		offence->opening = charge->opening ?: offence->opening;
		offence->service_port = charge->service_port;
		offence->lid = charge->lid ?: offence->lid;
	}
	if (charge->has_peer)
		note_peer(offence, &charge->peer, busiest);
	if (!charge->inference)
		offence->inference = INFERRED_NOT;

	threshold = charge->verdict.code == PS_MANAGEMENT_ON_COMPUTE ?
			    ledger->thresholds.management_bytes :
			    ledger->thresholds.leak_bytes;
	if (add_to_window(ledger, entry, bytes, now.ms) >= threshold || charge->rdma)
		entry->over_ms = now.ms;
}

static bool belong_together(const struct ledger_entry *a, const struct ledger_entry *b)
{
	return a->key.code == b->key.code && a->key.kind == b->key.kind && a->key.pid &&
	       b->key.pid && owners_work_together(&a->offence.owner, &b->offence.owner);
}

static bool is_on_device(const struct ledger_entry *entry, const char *device, __u64 ms)
{
	return entry->offence.rdma && ms - entry->charged_ms <= COUNTER_LAG_MS &&
	       !strcmp(entry->offence.device, device);
}

bool ledger_charge_device(struct ledger *ledger, const char *device, struct ps_bytes bytes,
			  __u64 ms)
{
	struct ledger_entry *entry, *first = NULL;
	bool together = true;

	for (entry = ledger->entries; entry; entry = entry->hh.next) {
		if (!is_on_device(entry, device, ms))
			continue;
		first = first ?: entry;
		together &= entry == first || belong_together(first, entry);
	}
	if (together && first)
		ps_add_bytes(&first->offence.bytes, bytes);
	for (entry = ledger->entries; entry && !together && (bytes.tx || bytes.rx);
	     entry = entry->hh.next)
		if (is_on_device(entry, device, ms))
			entry->offence.bytes = PS_UNKNOWN_BYTES;
	return first;
}

static void entry_free(struct ledger *ledger, struct ledger_entry *entry)
{
	HASH_DEL(ledger->entries, entry);
	free(entry);
}

/* The cause stays that of the first, so that it does not change as the others come and go. */
static void merge(struct ledger_entry *whole, const struct ledger_entry *part)
{
	struct offence *offence = &whole->offence;

	ps_add_bytes(&offence->bytes, part->offence.bytes);
	note_owner(offence, &part->offence.owner);
	offence->since = MIN(offence->since, part->offence.since);
	offence->more_peers |= part->offence.more_peers;
	offence->inference = part->offence.inference ? offence->inference : INFERRED_NOT;
	for (unsigned int i = 0; i < part->offence.nr_peers; i++)
		note_peer(offence, &part->offence.peers[i], false);
	for (unsigned int i = 0; i < part->offence.nr_ports; i++)
		add_to_port(whole, part->ports[i].netdev, 0);
}

/* One process past the threshold brings in the rest of its job, however little each has moved. */
static struct offence gather(const struct ledger *ledger, struct ledger_entry *first)
{
	struct ledger_entry whole = *first;
	bool grouped = owner_group(&first->offence.owner).s[0];

	for (struct ledger_entry *other = ledger->entries; grouped && other;
	     other = other->hh.next) {
		if (other == first || !belong_together(first, other))
			continue;
		merge(&whole, other);
		other->gathered = true;
	}
	return whole.offence;
}

void ledger_read(struct ledger *ledger, struct model *model, __u64 ms)
{
	struct ledger_entry *entry, *next;

	HASH_ITER(hh, ledger->entries, entry, next) {
		entry->gathered = false;
		if (ms - entry->charged_ms > window_ms(ledger))
			entry_free(ledger, entry);
	}
	for (entry = ledger->entries; entry; entry = entry->hh.next)
		if (!entry->gathered && entry->over_ms && ms - entry->over_ms <= window_ms(ledger))
			*vec_push(&model->offences) = gather(ledger, entry);
	if (ledger->full_ms && ms - ledger->full_ms <= window_ms(ledger))
		model_blind(model,
			    "more than %d processes are misrouting, and the rest are not followed",
			    LEDGER_ENTRIES);
}

void ledger_clear(struct ledger *ledger)
{
	struct ledger_entry *entry, *next;

	HASH_ITER(hh, ledger->entries, entry, next)
		entry_free(ledger, entry);
}
