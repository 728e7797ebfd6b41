/* SPDX-License-Identifier: GPL-2.0-only */
/* The reads that reach a driver. Any of them may hang, so only a sampler's thread makes them. */
#ifndef PLANESTAT_SOURCES_PROBE_H
#define PLANESTAT_SOURCES_PROBE_H

#include "model/reading.h"
#include "sources/files.h"

enum probe_kind {
	PROBE_DATA, /* the standard counters, from sysfs, where the module does not read them */
	PROBE_ERRORS,
	PROBE_DEVICE,
	PROBE_ETHTOOL,
	PROBE_CONTAINED, /* a netdev in another namespace */
	PROBE_QPS,
	PROBE_QPS_SELDOM, /* less and less often */
	PROBE_KINDS
};

struct probe_target {
	struct ps_port port;
	struct contained contained;
	bool pause_is_sampled; /* by the module */
};

struct statistic_file {
	struct word name;
	int counter;
	struct kept_file file;
};

struct probe {
	struct probe_target target;
	struct reading reading; /* initialised before each read */
	qp_list qps;
	struct error error;

	/* Kept from one read to the next: */
	unsigned int reads;
	struct ps_backoff backoff[PS_STANDARD_COUNTERS];
	struct kept_file files[PS_STANDARD_COUNTERS];
	VEC(struct statistic_file) statistic_files; /* of a --root tree */
	bool narrow;
	__u32 device_index; /* plus one, once it is known */
	__u32 nr_statistics;
	int statistics[PS_COUNTERS]; /* each counter's index in "ethtool -S", or -1 */
	int pfc; /* the settings that those were found under */
	bool global_pause;
	__u32 mbps;
};

/* Each returns 0 or a negative errno; the sampler backs off from one that fails. */
int probe_data(struct probe *probe);
int probe_errors(struct probe *probe);
int probe_device(struct probe *probe);
int probe_ethtool(struct probe *probe);
int probe_contained(struct probe *probe);
int probe_qps(struct probe *probe);

void probe_close_files(struct probe *probe);

#endif
