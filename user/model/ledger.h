/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Adds up misrouted traffic by process, over a sliding window, and decides
 * when there is enough to be an offence; a job's processes then make one
 * between them. The caller supplies the time.
 */
#ifndef PLANESTAT_MODEL_LEDGER_H
#define PLANESTAT_MODEL_LEDGER_H

#include "model/model.h"

#define LEDGER_ENTRIES 4096

/* Some misrouted bytes, or a misrouted queue pair that is still there. */
struct charge {
	struct owner owner;
	struct ps_verdict verdict;
	const char *netdev, *device;
	union ps_addr local, peer;
	struct ps_bytes bytes;
	__u16 lid, service_port;
	__u8 opening, inference;
	bool has_peer;
	bool rdma; /* a queue pair, which is an offence at once */
};

struct ledger {
	struct ledger_entry *entries;
	struct thresholds thresholds;
	__u64 full_ms; /* when a charge last found no room, or 0 */
};

void ledger_charge(struct ledger *ledger, const struct charge *charge, struct moment now);

/*
 * Gives the bytes that @device has just carried to the RDMA offence on it; with
 * several jobs', each one's share becomes unknown. Returns whether there was any.
 */
bool ledger_charge_device(struct ledger *ledger, const char *device, struct ps_bytes bytes,
			  __u64 ms);

/* Drops what a whole window has passed over, and lists the offences left. */
void ledger_read(struct ledger *ledger, struct model *model, __u64 ms);

void ledger_clear(struct ledger *ledger);

#endif
