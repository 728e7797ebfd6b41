/* SPDX-License-Identifier: GPL-2.0-only */
/* A finding as it is shown and stored. Unlike a rule's, it points into no model. */
#ifndef PLANESTAT_MODEL_FINDING_H
#define PLANESTAT_MODEL_FINDING_H

#include "model/owner.h"

#define FINDING_PEERS 16
#define FINDING_PIDS 16

/* It was open when its agent stopped, and the next has not found it. */
#define CLEARED_UNSEEN (-1)

enum severity { SEVERITY_INFO, SEVERITY_WARNING, SEVERITY_FAULT };
enum blame { BLAME_JOB, BLAME_NODE, BLAME_FABRIC };

/* Each text is empty where it does not apply. */
struct finding_record {
	char code[32];
	enum severity severity;
	enum blame blame;
	char expected_plane[PS_PLANE_NAME], actual_plane[PS_PLANE_NAME];
	char netdev[PS_NETDEV_NAME], device[PS_DEVICE_NAME];
	struct owner owner;
	bool saved; /* in a snapshot; a uid means nothing on another machine, so it has @user */
	char user[64];
	char peers[FINDING_PEERS * 48]; /* with commas between */
	__u32 pids[FINDING_PIDS]; /* up to the first 0 */
	__u64 bytes; /* or PS_UNKNOWN */
	__s64 since,
		cleared; /* in seconds since the epoch, or 0; or the latter may be CLEARED_UNSEEN */
	char summary[160], evidence[512], cause[640], fix[TEXT_MAX / 2];
	char waiver_reason[160], waiver_expires[12];
	bool waived; /* with a reason but not this, the waiver has expired */
	bool inferred, cause_observed;
};

/* The codes of the agent's, the audit's and preflight's findings, up to a NULL. */
extern const char *const waivable_codes[];

/* Each ends with NULL. Snapshots store these names. */
extern const char *const severity_names[], *const blame_names[];

const char *severity_name(enum severity severity);
const char *blame_name(enum blame blame);

#endif
