/* SPDX-License-Identifier: GPL-2.0-only */
/* What the agent makes of one flow: whose it is, whether it is a collective's, and what to charge. */
#ifndef PLANESTAT_SOURCES_NOTES_H
#define PLANESTAT_SOURCES_NOTES_H

#include "model/books.h"
#include "sources/lanes.h"
#include "sources/owners.h"

/* What the agent remembers of a slot. */
struct note {
	__u64 bytes[PS_DIRECTIONS]; /* when it last looked */
	__u64 uncharged[PS_DIRECTIONS]; /* those of about the last window that are in no offence */
	__u64 active_ms; /* or when the slot was retired */
	struct process *process; /* with a reference; or NULL */
	__u32 began_s, uncharged_s; /* monotonic */
	__u32 thread;
	__u8 syns; /* the flow's, when the owner was looked up */
	__u8 inference;
	bool owned : 1, accepted : 1, suspect : 1, flagged : 1;
};

/* One look at the table. */
struct look {
	const struct model *model;
	struct books *books;
	struct owners *owners; /* or NULL */
	struct lanes *lanes;
	struct moment now;
	bool thorough; /* ask again for each owner that is missing */
	__u64 previous_ms; /* no flow that is new to this look is older */
	VEC(const struct address *)
	exposed; /* the rails' addresses that another rail's prefix holds */
};

void look_begin(struct look *look);
void look_end(struct look *look);

/* Starts from what a crashed agent's flow has already counted. */
void note_adopt(const struct ps_flow *flow, struct note *note, __u64 ms);

/* Notes what a flow has done since the last look. Returns whether it is for note_charge(). */
bool note_look(const struct look *look, const struct ps_flow *flow, struct note *note);

/* Judges a flow by its process's conduct, and charges what is misrouted. */
void note_charge(const struct look *look, struct ps_flow *flow, struct note *note);

struct owner note_owner(const struct ps_flow *flow, const struct note *note);
void note_forget(struct note *note);

#endif
