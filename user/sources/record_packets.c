// SPDX-License-Identifier: GPL-2.0-only
/* Puts bpf/record.bpf.c on each chosen netdev, and turns its buckets into series. */
#include <bpf/bpf.h>
#include <fcntl.h>
#include <net/if.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include "record.skel.h"
#include "sources/record.h"
#include "sources/tc.h"

/* Over all netdevs: 32 MiB of kernel memory. */
#define MAX_COUNTS (4ULL << 20)

struct netdev {
	unsigned int row, nr_lanes;
	const struct ps_port *port;
	struct tc_visit visit;
	struct record_bpf *skeleton; /* NULL if it never came to be counted */
	struct tc_program programs[PS_DIRECTIONS];
	bool on, behind;
	__u64 checked_at; /* when its hooks were last found in place */
	VEC(struct span) gaps; /* when they may not have been, in order */
};

struct record_packets {
	struct timeline *timeline;
	struct netlink *route;
	VEC(struct netdev) netdevs;
	pid_t janitor;
	int lifeline; /* the janitor waits for this to close */
};

static __u64 bucket_ns(const struct timeline *t)
{
	return t->ip_interval_us * NS_PER_US;
}

static __u64 nr_buckets(const struct timeline *t)
{
	return howmany(t->length_ns, bucket_ns(t));
}

static void end_visits(struct record_packets *p)
{
	vec_for_each(netdev, &p->netdevs)
		tc_visit_end(p->route, &netdev->visit);
}

/*
 * A clsact filter outlives the process that added it. So a child waits for this one to end,
 * however it does, and removes them. It has a session of its own, to survive a kill of the group.
 */
static int start_janitor(struct record_packets *p)
{
	int ends[2], err;
	char byte;

	if (pipe2(ends, O_CLOEXEC))
		return -errno;
	p->janitor = fork();
	if (p->janitor) {
		err = p->janitor < 0 ? -errno : 0;
		close(ends[0]);
		p->lifeline = ends[1];
		return err;
	}

	setsid();
	close(ends[1]);
	while (read(ends[0], &byte, 1) < 0 && errno == EINTR)
		;
	/* The parent may have died with a reply unread on its socket. */
	p->route = netlink_open(NETLINK_ROUTE, 0);
	if (p->route)
		end_visits(p);
	_exit(0);
}

static int load(const struct timeline *t, struct netdev *netdev, struct error *error)
{
	struct tc_framing framing = tc_framing(t->model->s.ports[netdev->row].link_type);
	struct record_bpf *skeleton = netdev->skeleton = must(record_bpf__open());
	int err;

	skeleton->rodata->link_header = framing.header;
	skeleton->rodata->link_padding = framing.padding;
	skeleton->rodata->bucket_ns = bucket_ns(t);
	skeleton->rodata->nr_lanes = netdev->nr_lanes;
	bpf_map__set_max_entries(skeleton->maps.buckets, nr_buckets(t) * netdev->nr_lanes);
	err = record_bpf__load(skeleton);
	if (err)
		return fail_errno(error, err, "cannot load the tc programs");
	netdev->programs[PS_TX] = tc_identify(bpf_program__fd(skeleton->progs.ps_rec_egress));
	netdev->programs[PS_RX] = tc_identify(bpf_program__fd(skeleton->progs.ps_rec_ingress));
	return 0;
}

/* Returns whether a hook had to be attached, or a negative errno. */
static int ensure(struct record_packets *p, struct netdev *netdev, struct error *error)
{
	bool attached = false;

	for (int dir = 0; dir < PS_DIRECTIONS; dir++) {
		int outcome = tc_visit_ensure(p->route, &netdev->visit, dir, &netdev->programs[dir],
					      error);

		if (outcome < 0)
			return outcome;
		attached |= outcome == TC_ATTACHED;
		netdev->behind |= outcome == TC_BEHIND;
	}
	return attached;
}

static int list_netdevs(struct record_packets *p, struct error *error)
{
	const struct timeline *t = p->timeline;
	const struct ps_tables *tables = &t->model->s.tables;
	__u64 counts = 0;

	for (unsigned int row = 0; row < tables->nr_ports; row++) {
		const struct ps_port *port = &tables->ports[row];
		unsigned int lanes = port->flags & PS_PORT_SOFT_RDMA ? PS_RECORD_LANES :
								       PS_LANE_SOFT_RDMA;

		if (!t->chosen[row] || !port->ifindex)
			continue;
		*vec_push(&p->netdevs) = (struct netdev){ row, lanes, port, .visit.lock = -1 };
		counts += nr_buckets(t) * lanes;
	}
	if (counts > MAX_COUNTS)
		return fail(
			error, -E2BIG,
			"that takes %llu IP buckets, and the limit is %llu; name fewer ports, shorten --duration or widen --ip-interval",
			counts, MAX_COUNTS);
	return 0;
}

static void note_uncounted(struct timeline *t, struct netdev *netdev, const struct error *why)
{
	timeline_note(t, "%s: no IP traffic: %s", netdev->port->netdev, why->text);
	record_bpf__destroy(netdev->skeleton);
	netdev->skeleton = NULL;
}

static int attach_all(struct record_packets *p, struct error *error)
{
	struct error why;
	int err;

	p->route = netlink_open(NETLINK_ROUTE, 0);
	if (!p->route)
		return fail_errno(error, -errno, "cannot open netlink");
	if (!getenv("PLANESTAT_DEBUG"))
		libbpf_set_print(NULL);

	vec_for_each(netdev, &p->netdevs)
		if (tc_visit_begin(&netdev->visit, netdev->port->ifindex, &why))
			note_uncounted(p->timeline, netdev, &why);
	/* It shares the locks taken so far, and none of the links that follow. */
	err = start_janitor(p);
	if (err)
		return fail_errno(error, err, "cannot start a process to clean up");

	vec_for_each(netdev, &p->netdevs) {
		if (netdev->visit.lock < 0)
			continue;
		netdev->on = !load(p->timeline, netdev, &why) && ensure(p, netdev, &why) >= 0;
		if (!netdev->on)
			note_uncounted(p->timeline, netdev, &why);
	}
	return 0;
}

struct record_packets *record_packets_open(struct timeline *t, struct error *error)
{
	struct record_packets *p = must(calloc(1, sizeof(*p)));

	p->timeline = t;
	p->lifeline = -1;
	if (list_netdevs(p, error) || (p->netdevs.n && attach_all(p, error))) {
		record_packets_close(p);
		return NULL;
	}
	return p;
}

static void set_end(struct netdev *netdev, __u64 ns)
{
	__atomic_store_n(&netdev->skeleton->bss->end_ns, ns, __ATOMIC_RELEASE);
}

bool record_packets_start(struct record_packets *p)
{
	const struct timeline *t = p->timeline;
	bool any = false;

	vec_for_each(netdev, &p->netdevs) {
		if (!netdev->on)
			continue;
		netdev->skeleton->bss->start_ns = t->start_ns;
		set_end(netdev, t->start_ns + t->length_ns);
		any = true;
	}
	return any;
}

static void check(struct record_packets *p, struct netdev *netdev)
{
	__u64 began = record_now(p->timeline);
	char name[IF_NAMESIZE];
	struct error why;
	int moved = ensure(p, netdev, &why);

	if (moved < 0) {
		timeline_note(p->timeline, "%s: no IP traffic after %.3f s: %s",
			      netdev->port->netdev, (double)netdev->checked_at / NS_PER_S,
			      if_indextoname(netdev->port->ifindex, name) ? why.text :
									    "it was removed");
		*vec_push(&netdev->gaps) = (struct span){ netdev->checked_at, PS_UNKNOWN };
		netdev->on = false;
	} else if (moved) {
		if (!netdev->gaps.n)
			timeline_note(p->timeline, "%s: its hooks were displaced, and put back",
				      netdev->port->netdev);
		*vec_push(&netdev->gaps) =
			(struct span){ netdev->checked_at, record_now(p->timeline) };
	}
	netdev->checked_at = began;
}

void record_packets_poll(struct record_packets *p)
{
	vec_for_each(netdev, &p->netdevs)
		if (netdev->on && netdev->checked_at < p->timeline->length_ns)
			check(p, netdev);
}

/* Each CPU still holds the last bucket that it counted in. */
static int add_tallies(const struct netdev *netdev, __u64 *counts, __u64 buckets)
{
	int cpus = libbpf_num_possible_cpus();
	CLEANUP(freep) struct ps_tally *tallies = NULL;

	if (cpus <= 0)
		return -EINVAL;
	tallies = must(calloc(cpus, sizeof(*tallies)));
	for (__u32 lane = 0; lane < netdev->nr_lanes; lane++) {
		if (bpf_map_lookup_elem(bpf_map__fd(netdev->skeleton->maps.tallies), &lane,
					tallies))
			return -errno;
		for (int cpu = 0; cpu < cpus; cpu++)
			if (tallies[cpu].bucket < buckets)
				counts[tallies[cpu].bucket * netdev->nr_lanes + lane] +=
					tallies[cpu].bytes;
	}
	return 0;
}

static void add_spans(struct timeline *t, const struct netdev *netdev, const __u64 *counts,
		      __u64 buckets)
{
	size_t gap = 0;

	for (__u64 i = 0; i < buckets; i++) {
		struct span span = { i * bucket_ns(t), (i + 1) * bucket_ns(t) };
		bool missed;

		while (gap < netdev->gaps.n && netdev->gaps.at[gap].to <= span.from)
			gap++;
		missed = gap < netdev->gaps.n && netdev->gaps.at[gap].from < span.to;
		for (unsigned int lane = 0; lane < netdev->nr_lanes; lane++) {
			span.amount = missed ? PS_UNKNOWN : counts[i * netdev->nr_lanes + lane];
			series_add(&t->series[netdev->row][lane], span);
		}
	}
}

static void harvest(struct timeline *t, const struct netdev *netdev)
{
	const struct bpf_map *map = netdev->skeleton->maps.buckets;
	size_t size = bpf_map__max_entries(map) * sizeof(__u64);
	__u64 *counts = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, bpf_map__fd(map), 0);
	__u64 buckets = t->length_ns / bucket_ns(t); /* only the whole ones */

	if (counts == MAP_FAILED || add_tallies(netdev, counts, buckets))
		timeline_note(t, "%s: cannot read its buckets: %s", netdev->port->netdev,
			      strerror(errno));
	else
		add_spans(t, netdev, counts, buckets);
	if (counts != MAP_FAILED)
		munmap(counts, size);
	if (netdev->behind)
		timeline_note(t, "%s: another kind of tc filter runs first, and may hide packets",
			      netdev->port->netdev);
}

void record_packets_close(struct record_packets *p)
{
	/* Stopping the count first lets any packet in a program leave while the hooks come off. */
	vec_for_each(netdev, &p->netdevs)
		if (netdev->skeleton)
			set_end(netdev, 0);
	record_packets_poll(p);
	end_visits(p);
	closep(&p->lifeline);
	if (p->janitor > 0)
		waitpid(p->janitor, NULL, 0);

	vec_for_each(netdev, &p->netdevs) {
		if (netdev->skeleton)
			harvest(p->timeline, netdev);
		record_bpf__destroy(netdev->skeleton);
		vec_free(&netdev->gaps);
	}
	vec_free(&p->netdevs);
	netlink_close(&p->route);
	free(p);
}
