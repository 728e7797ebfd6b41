// SPDX-License-Identifier: GPL-2.0-only
#include <bpf/bpf.h>
#include <linux/if_arp.h>
#include <sys/mman.h>
#include "packets.skel.h"
#include "sources/flows.h"
#include "sources/lanes.h"
#include "sources/links.h"
#include "sources/packets.h"
#include "sources/pins.h"
#include "sources/survey.h"
#include "sources/tc.h"

#define CHECK_MS 2000

/* What a displaced hook may miss unremarked; far below any leak. */
#define NEGLIGIBLE_BYTES (1 << 20)

/* The programs are loaded once for each framing that a port has; Ethernet's are always there. */
#define FRAMINGS 3

struct programs {
	struct tc_framing framing;
	struct packets_bpf *skeleton;
	struct tc_program tc[PS_DIRECTIONS];
};

struct hook {
	__u32 ifindex, link_type;
	bool on;
	struct error trouble; /* empty if all is well */
	__u64 missed_ms; /* when it was found to have missed packets, or 0 */
};

struct packets {
	struct netlink *route;
	struct programs programs[FRAMINGS];
	struct ps_state *state;
	struct ps_config config;
	struct lanes lanes;
	struct flows *flows;
	struct books *books;
	struct ring_buffer *alarms;
	VEC(struct hook) hooks; /* by row */
	bool out_of_lanes;
	__u64 checked_ms;
	__u64 untracked, untracked_ms; /* packets, and when there were last more */
};

static const struct programs *load(struct packets *p, __u32 link_type, struct error *error)
{
	struct tc_framing framing = tc_framing(link_type);
	struct programs *programs = p->programs;
	struct packets_bpf *skeleton;

	for (; programs->skeleton; programs++)
		if (programs->framing.header == framing.header)
			return programs;

	skeleton = must(packets_bpf__open());
	skeleton->rodata->link_header = framing.header;
	skeleton->rodata->link_padding = framing.padding;
	if (pins_load(skeleton->obj, "the packet hooks", error)) {
		packets_bpf__destroy(skeleton);
		return NULL;
	}
	programs->framing = framing;
	programs->skeleton = skeleton;
	programs->tc[PS_TX] = tc_identify(bpf_program__fd(skeleton->progs.ps_egress));
	programs->tc[PS_RX] = tc_identify(bpf_program__fd(skeleton->progs.ps_ingress));
	return programs;
}

#define MAP_FD(p, name) bpf_map__fd((p)->programs[0].skeleton->maps.name)

static int ignore_alarm(void *context, void *data, size_t size)
{
	return 0;
}

struct packets *packets_start(struct netlink *route, struct books *books, struct error *error)
{
	struct packets *p = must(calloc(1, sizeof(*p)));

	p->route = route;
	p->books = books;
	/* Another version's maps cannot be adopted, nor its hooks left. */
	if ((!pins_exist() && packets_remove(route, error)) || pins_prepare(error) ||
	    !load(p, ARPHRD_ETHER, error)) {
		packets_close(&p);
		return NULL;
	}
	p->state = mmap(NULL, sizeof(*p->state), PROT_READ | PROT_WRITE, MAP_SHARED,
			MAP_FD(p, state), 0);
	must(p->state == MAP_FAILED ? NULL : p->state);
	p->alarms = must(ring_buffer__new(MAP_FD(p, alarms), ignore_alarm, NULL, NULL));

	lanes_open(&p->lanes, MAP_FD(p, lanes), MAP_FD(p, totals));
	p->flows = flows_open(&(struct flow_maps){ MAP_FD(p, flows), MAP_FD(p, flow_index),
						   MAP_FD(p, free_slots), p->state },
			      now_ms());
	p->untracked = PS_UNKNOWN;
	return p;
}

void packets_close(struct packets **packets)
{
	struct packets *p = *packets;

	if (!p)
		return;
	flows_close(p->flows);
	lanes_close(&p->lanes);
	ring_buffer__free(p->alarms);
	if (p->state)
		munmap(p->state, sizeof(*p->state));
	for (size_t i = 0; i < FRAMINGS; i++)
		packets_bpf__destroy(p->programs[i].skeleton);
	vec_free(&p->hooks);
	free(p);
	*packets = NULL;
}

int packets_remove(struct netlink *route, struct error *error)
{
	CLEANUP(node_free) struct node node = { 0 };
	int err = links_read(route, &node, error);

	vec_for_each(link, &node.links)
		tc_remove(route, link->ifindex);
	return err ?: pins_remove_all(error);
}

static void ensure(struct packets *p, unsigned int row, __u64 ms)
{
	struct hook *hook = &p->hooks.at[row];
	struct ps_count netdev[PS_DIRECTIONS];
	const struct programs *programs;
	netdev_counts all = { 0 };
	bool was_on = hook->on, attached = false;

	hook->trouble.text[0] = '\0';
	programs = load(p, hook->link_type, &hook->trouble);
	hook->on = programs;
	for (int dir = 0; hook->on && dir < PS_DIRECTIONS; dir++) {
		int outcome =
			tc_ensure(p->route, hook->ifindex, dir, &programs->tc[dir], &hook->trouble);

		hook->on = outcome >= 0;
		attached |= outcome == TC_ATTACHED || outcome == TC_BEHIND;
		if (outcome == TC_BEHIND)
			error_describe(
				&hook->trouble,
				"another kind of tc filter holds priority 1, and may hide packets");
	}

	/* So the counts start from the netdev's own, and rejoin them after a gap. */
	if (hook->on && attached &&
	    !links_count(&all, p->config.tables.ports[row].netdev, netdev) &&
	    lanes_catch_up(&p->lanes, &p->config, row, netdev) > NEGLIGIBLE_BYTES && was_on)
		hook->missed_ms = ms;
	vec_free(&all);
}

static void ensure_all(struct packets *p, __u64 ms)
{
	p->checked_ms = ms;
	for (size_t row = 0; row < p->hooks.n; row++)
		if (p->hooks.at[row].ifindex)
			ensure(p, row, ms);
}

/* The flows' stamps are 16 bits, where 0 is none; the low bit must alternate. */
static void publish(struct packets *p)
{
	__u32 next = p->state->generation == 0xffff ? 2 : p->state->generation + 1, idle = next & 1;

	bpf_map_update_elem(MAP_FD(p, config), &idle, &p->config, BPF_ANY);
	__atomic_store_n(&p->state->generation, next, __ATOMIC_RELEASE);
}

void packets_configure(struct packets *p, const struct summary *summary, __u64 ms)
{
	const struct ps_tables *t = &summary->tables;
	typeof(p->hooks) old = p->hooks;
	__u32 gone;

	p->config.tables = *t;
	p->out_of_lanes = lanes_assign(&p->lanes, &p->config);
	publish(p);
	while ((gone = lanes_release(&p->lanes, t)))
		tc_remove(p->route, gone);

	p->hooks = (typeof(old)){ 0 };
	for (unsigned int row = 0; row < t->nr_ports; row++) {
		struct hook *hook = vec_push(&p->hooks);

		vec_for_each(known, &old)
			if (known->ifindex == t->ports[row].ifindex)
				*hook = *known;
		hook->ifindex = t->ports[row].ifindex;
		hook->link_type = summary->ports[row].link_type;
	}
	vec_free(&old);
	ensure_all(p, ms);
}

int packets_fd(const struct packets *p)
{
	return MAP_FD(p, alarms);
}

void packets_look(struct packets *p, struct owners *owners, const struct model *model,
		  struct moment now, unsigned int want)
{
	struct look look = { model, p->books, owners, &p->lanes, now, want & WANT_FLOWS };

	ring_buffer__consume(p->alarms);
	flows_poll(p->flows, &look, want & (WANT_FLOWS | WANT_JOBS));
}

void packets_mend(struct packets *p, struct moment now)
{
	if (now.ms - p->checked_ms >= CHECK_MS && rtnl_is_free())
		ensure_all(p, now.ms);
}

bool packets_count(struct packets *p, struct summary *summary, unsigned int row,
		   struct ps_traffic *shares)
{
	if (!p->hooks.at[row].on || p->out_of_lanes)
		return false;
	lanes_count(&p->lanes, summary, row, shares);
	return true;
}

void packets_report(struct packets *p, struct model *model, __u64 ms)
{
	__u64 window_ms = model->s.thresholds.window_seconds * 1000, untracked = 0;

	for (size_t row = 0; row < p->hooks.n; row++) {
		const struct hook *hook = &p->hooks.at[row];
		const char *netdev = model->s.tables.ports[row].netdev;

		untracked += model->s.ports[row].untracked.packets;

		if (hook->trouble.text[0])
			model_blind(model, "packets on %s: %s", netdev, hook->trouble.text);
		else if (hook->missed_ms && ms - hook->missed_ms <= window_ms)
			model_blind(
				model,
				"the hooks on %s were displaced, and missed packets until put back",
				netdev);
	}
	if (p->out_of_lanes)
		model_blind(
			model,
			"the ports serve more than %d planes between them, so their packets are not counted",
			PS_MAX_LANES);

	if (untracked > p->untracked)
		p->untracked_ms = ms;
	p->untracked = untracked;
	if (p->untracked_ms && ms - p->untracked_ms <= window_ms)
		model_blind(
			model,
			"the table of %d flows overflowed: %llu packets are in the totals, but in no flow or finding",
			PS_MAX_FLOWS, untracked);
	model->s.tracked_flows = flows_tracked(p->flows);
}

void packets_list_flows(struct packets *p, struct model *model)
{
	flows_list(p->flows, model);
}
