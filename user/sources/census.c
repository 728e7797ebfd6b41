// SPDX-License-Identifier: GPL-2.0-only
#include <bpf/bpf.h>
#include <netinet/in.h>
#include <planestat/devices.h>
#include "lib/addr.h"
#include "model/conduct.h"
#include "model/services.h"
#include "sources/census.h"
#include "sources/files.h"
#include "sources/sockets.h"

#define CHECK_MS 1000

/* A full scan reads every descriptor on the node. */
#define WHOLE_SPACING_MS 60000

struct visit {
	struct scan scan;
	socket_list sockets;
};

static void make_visit(void *context)
{
	struct visit *visit = context;

	descriptors_scan(&visit->scan);
	if (!visit->scan.pids.n)
		sockets_find(&visit->scan, &visit->sockets);
}

static void free_visit(void *context)
{
	struct visit *visit = context;

	scan_free(&visit->scan);
	vec_free(&visit->sockets);
	free(visit);
}

static void name_hold(struct hold *hold)
{
	files_read(hold->device, sizeof(hold->device), "/sys/class/infiniband_verbs/uverbs%d/ibdev",
		   hold->number);
}

void census_note_device(struct process *process, int node, int fd, __u64 ms)
{
	struct hold *found = NULL;

	process->gpu |= node == PS_NODE_GPU;
	if (node < 0)
		return;
	vec_for_each(hold, &process->holds)
		if (hold->number == node)
			found = hold;
	process->to_inspect |= !process->holds.n;
	process->to_scan |= fd < 0;

	found = found ?: vec_push(&process->holds);
	*found = (struct hold){ .number = node, .fd = fd, .opened_ms = ms };
	name_hold(found);
}

static const struct owner *owner_in(const struct scan *scan, __u32 pid)
{
	return bsearch(&(struct owner){ .pid = pid }, scan->owners.at, scan->owners.n,
		       sizeof(struct owner), owners_by_pid);
}

static void adopt_socket(const struct census *census, struct roster *roster,
			 const struct scan *scan, const struct found_socket *found, __u64 ms)
{
	const struct owner *owner = found->pid ? owner_in(scan, found->pid) : &(struct owner){ 0 };
	struct ps_socket socket = { .owner = { .pid = owner->pid, .uid = owner->uid },
				    .accepted = found->accepted };
	struct process *process = roster_find(roster, found->pid);
	const struct ps_tuple *t = &found->tuple;
	__u16 port = ntohs(found->accepted ? t->local_port : t->peer_port);

	copy_name(socket.owner.comm, owner->comm);
	if (bpf_map_update_elem(census->owners, t, &socket, BPF_NOEXIST))
		return;
	/* A job's set-up connections are idle, so no flow will ever tell of them. */
	if (process && t->protocol == IPPROTO_TCP)
		conduct_note(process,
			     &(struct connection){ .peer = tuple_addr(t, false),
						   .server_port = port,
						   .accepted = found->accepted,
						   .service = service_name(port) },
			     ms);
}

static void take_visit(struct census *census, struct roster *roster, struct visit *visit, __u64 ms)
{
	struct scan *scan = &visit->scan;

	vec_sort(&scan->owners, owners_by_pid);
	/* What the scan does not find again was closed before it. */
	vec_for_each(pid, &scan->pids) {
		struct process *process = roster_find(roster, *pid);

		if (process)
			vec_for_each(hold, &process->holds)
				if (hold->fd < 0 && !hold->closed_ms &&
				    hold->opened_ms <= census->started_ms && !process->to_scan)
					hold->closed_ms = ms;
	}
	vec_for_each(device, &scan->devices) {
		struct process *process = roster_get(roster, device->pid, 0, ms);

		if (!process->owner.comm[0])
			process->owner = *owner_in(scan, device->pid);
		census_note_device(process, device->node, device->fd, ms);
	}
	vec_for_each(found, &visit->sockets)
		adopt_socket(census, roster, scan, found, ms);
}

static void start_visit(struct census *census, struct roster *roster, __u64 ms)
{
	bool whole = !census->whole &&
		     (!census->whole_ms || ms - census->whole_ms >= WHOLE_SPACING_MS);
	struct visit *visit = must(calloc(1, sizeof(*visit)));

	roster_for_each(process, roster)
	{
		if (whole || !process->to_scan)
			continue;
		*vec_push(&visit->scan.pids) = process->pid;
		process->to_scan = false;
		process->scanned = true;
	}
	if (!whole && !visit->scan.pids.n) {
		free_visit(visit);
		return;
	}
	census->errand = errand_start(make_visit, free_visit, visit);
	census->started_ms = ms;
	if (whole) {
		census->whole = census->errand;
		census->whole_ms = ms;
	}
}

/* No hook tells of a close, but looking at a known descriptor is cheap. */
static void check_holds(struct roster *roster, __u64 ms)
{
	roster_for_each(process, roster)
	{
		vec_for_each(hold, &process->holds) {
			if (hold->closed_ms || hold->fd < 0 ||
			    descriptor_node(process->pid, hold->fd) == hold->number)
				continue;
			/* It may have the device open twice. */
			hold->fd = -1;
			process->to_scan = true;
		}
	}
}

bool census_poll(struct census *census, struct roster *roster, __u64 wait_ms, __u64 ms)
{
	struct visit *visit;

	if (ms - census->checked_ms >= CHECK_MS) {
		census->checked_ms = ms;
		check_holds(roster, ms);
	}
	if (!census->errand)
		start_visit(census, roster, ms);
	visit = errand_wait(census->errand, wait_ms);
	if (!visit)
		return false;
	take_visit(census, roster, visit, ms);
	errand_drop(&census->errand);
	return true;
}

void census_rename(struct roster *roster)
{
	roster_for_each(process, roster) vec_for_each(hold, &process->holds) name_hold(hold);
}

void census_close(struct census *census)
{
	errand_drop(&census->errand);
}
