/* SPDX-License-Identifier: GPL-2.0-only */
/* Fills in a timeline. A part that cannot be measured leaves a note, and the rest goes on. */
#ifndef PLANESTAT_SOURCES_RECORD_H
#define PLANESTAT_SOURCES_RECORD_H

#include "model/timeline.h"

/* Returns after length_ns, or on SIGINT, SIGTERM or SIGHUP. It fails only before it starts. */
int record_run(struct timeline *timeline, struct error *error);

/* Nanoseconds since start_ns. */
__u64 record_now(const struct timeline *timeline);

/* record_packets.c: the tc programs. Opening attaches them, and closing yields their series. */
struct record_packets;

struct record_packets *record_packets_open(struct timeline *timeline, struct error *error);
/* Returns whether any netdev is being counted. */
bool record_packets_start(struct record_packets *packets);
void record_packets_poll(struct record_packets *packets);
void record_packets_close(struct record_packets *packets);

/* record_hardware.c: the module's sampling. */
struct record_hardware;

struct record_hardware *record_hardware_open(struct timeline *timeline);
/* These two return whether any device is being sampled. */
bool record_hardware_start(struct record_hardware *hardware);
bool record_hardware_poll(struct record_hardware *hardware);
void record_hardware_close(struct record_hardware *hardware);

#endif
