/* SPDX-License-Identifier: GPL-2.0-only */
/* Drives the sources, and keeps a model of the node up to date. */
#ifndef PLANESTAT_SOURCES_COLLECTOR_H
#define PLANESTAT_SOURCES_COLLECTOR_H

#include "sources/packets.h"

struct collector_options {
	const char *map_path; /* NULL for the default, or else an inferred map */
	unsigned int disabled; /* a bit for each enum layer */
	bool no_map; /* infer one, even if there is a file */
	bool agent; /* load hooks and tables; otherwise only read */
	bool beside_agent; /* one is running, but with another map */
};

struct collector;

struct collector *collector_new(const struct collector_options *options, struct error *error);

/* An agent's hooks and pins go with it. The module keeps its tables. */
void collector_free(struct collector *collector);

/* Reads the map again. If it is refused, the old one stays. */
int collector_reload(struct collector *collector, struct error *error);

/*
 * Follows changes to the node, and brings the model up to date, with the lists
 * in @want. The model is the collector's, and lasts until the next call.
 */
struct model *collector_update(struct collector *collector, unsigned int want);

/* The model as that left it. */
struct model *collector_last(struct collector *collector);

#define COLLECTOR_FDS 2

/* Each may be -1. When one is readable, attend at once: a process may be about to exit. */
void collector_fds(const struct collector *collector, int fds[COLLECTOR_FDS]);
void collector_attend(struct collector *collector);

/* Gives debugfs the figures of the last update. */
void collector_publish(struct collector *collector);

struct jobs *collector_jobs(struct collector *collector);

/* Only applies the map to the ports, and counts nothing. The caller frees the model, and @node if it gives one. */
struct model *collect_ports(const struct collector_options *options, struct node *node,
			    struct error *error);

/* The same, and gives away the map too, which has no planes if the model's were inferred. */
struct model *collect_node(const struct collector_options *options, struct node *node,
			   struct map *map, struct error *error);

#endif
