// SPDX-License-Identifier: GPL-2.0-only
#include <uthash.h>
#include "lib/addr.h"
#include "model/ledger.h"

/* One more than make a window, so that the sum always spans a whole one. */
#define BUCKETS 13
#define ENTRY_PORTS 16

/* Counters are sampled, so a queue pair's last bytes show after it has gone. */
#define COUNTER_LAG_MS 3000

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

static void note_owner(struct offence *offence, const struct owner *owner)
{
	unsigned int at = 0;

	/* With several users in it, an offence is no one user's to see. */
	if (owner->uid != offence->owner.uid)
		offence->owner.uid = NO_UID;
	if (!owner->pid)
		return;
	if (!offence->owner.pid) {
		offence->owner.pid = owner->pid;
		copy_name(offence->owner.comm, owner->comm);
	}

	while (at < offence->nr_pids && offence->pids[at] != owner->pid)
		at++;
	if (at == offence->nr_pids && at < OFFENCE_PIDS)
		offence->pids[offence->nr_pids++] = owner->pid;
}

/* Returns whether the charge is on the port that has carried the most. */
static bool note_port(struct ledger_entry *entry, const struct charge *charge, __u64 bytes)
{
	const char *name = charge->netdev[0] ? charge->netdev : charge->device;
	struct offence *offence = &entry->offence;
	unsigned int at = 0;

	while (at < offence->nr_ports && strncmp(entry->ports[at].netdev, name, PS_NETDEV_NAME - 1))
		at++;
	if (at == ENTRY_PORTS)
		return false;
	if (at == offence->nr_ports) {
		copy_name(entry->ports[at].netdev, name);
		offence->nr_ports++;
	}

	entry->ports[at].bytes += bytes;
	if (charge->rdma ? at > 0 : entry->ports[at].bytes < entry->busiest)
		return false;
	entry->busiest = entry->ports[at].bytes;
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
		offence->opening = charge->opening;
		offence->service_port = charge->service_port;
		offence->lid = charge->lid ?: offence->lid;
	}
	if (charge->peer)
		note_peer(offence, charge->peer, busiest);

	threshold = charge->verdict.code == PS_MANAGEMENT_ON_COMPUTE ?
			    ledger->thresholds.management_bytes :
			    ledger->thresholds.leak_bytes;
	if (add_to_window(ledger, entry, bytes, now.ms) >= threshold || charge->rdma)
		entry->over_ms = now.ms;
}

static bool is_on_device(const struct ledger_entry *entry, const char *device, __u64 ms)
{
	return entry->offence.rdma && ms - entry->charged_ms <= COUNTER_LAG_MS &&
	       !strcmp(entry->offence.device, device);
}

bool ledger_charge_device(struct ledger *ledger, const char *device, struct ps_bytes bytes,
			  __u64 ms)
{
	struct ledger_entry *entry;
	unsigned int found = 0;

	for (entry = ledger->entries; entry; entry = entry->hh.next)
		found += is_on_device(entry, device, ms);
	if (found > 1 && (bytes.tx || bytes.rx))
		bytes = PS_UNKNOWN_BYTES;
	for (entry = ledger->entries; entry; entry = entry->hh.next)
		if (is_on_device(entry, device, ms))
			ps_add_bytes(&entry->offence.bytes, bytes);
	return found;
}

static void entry_free(struct ledger *ledger, struct ledger_entry *entry)
{
	HASH_DEL(ledger->entries, entry);
	free(entry);
}

void ledger_read(struct ledger *ledger, struct model *model, __u64 ms)
{
	struct ledger_entry *entry, *next;

	HASH_ITER(hh, ledger->entries, entry, next) {
		if (ms - entry->charged_ms > window_ms(ledger))
			entry_free(ledger, entry);
		else if (entry->over_ms && ms - entry->over_ms <= window_ms(ledger))
			*vec_push(&model->offences) = entry->offence;
	}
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
