// SPDX-License-Identifier: GPL-2.0-only
#include <net/if_arp.h>
#include "sources/files.h"
#include "sources/hardware.h"

void hardware_configure(sampler_list *list, const struct summary *s)
{
	sampler_list old = *list;

	*list = (sampler_list){ 0 };
	for (unsigned int row = 0; s && row < s->tables.nr_ports; row++) {
		struct port_samplers *port = vec_push(list);

		copy_name(port->identity, s->ports[row].identity);
		vec_for_each(known, &old) {
			if (!strcmp(known->identity, port->identity)) {
				*port = *known;
				*known = (struct port_samplers){ 0 };
			}
		}
	}
	vec_for_each(gone, &old)
		for (int kind = 0; kind < PROBE_QPS; kind++)
			sampler_ensure(&gone->samplers[kind], kind, NULL);
	vec_free(&old);
}

static const struct ps_pause *pause_of(const struct module_counts *counts,
				       const struct ps_port *port)
{
	for (size_t i = 0; i < counts->nr_pauses; i++)
		if (counts->pauses[i].ifindex == port->ifindex)
			return &counts->pauses[i];
	return NULL;
}

void hardware_schedule(sampler_list *list, const struct summary *s,
		       const struct module_counts *counts)
{
	for (size_t row = 0; row < list->n; row++) {
		const struct ps_port *names = &s->tables.ports[row];
		const struct ps_port_count *count = module_count_of(counts, names);
		const struct port *port = &s->ports[row];
		bool rdma = names->device[0] && !port->internal;
		bool sysfs = rdma && port->standard &&
			     !(count && (count->flags & PS_COUNT_SAMPLED));
		const bool wanted[PROBE_QPS] = {
			[PROBE_DATA] = sysfs,
			[PROBE_ERRORS] = sysfs,
			[PROBE_DEVICE] = rdma,
			[PROBE_ETHTOOL] = files_are_live() && port->nic &&
					  port->link_type == ARPHRD_ETHER,
			[PROBE_CONTAINED] = port->contained.ifindex,
		};

		for (int kind = 0; kind < PROBE_QPS; kind++) {
			struct probe_target target = { *names, port->contained,
						       kind == PROBE_ETHTOOL &&
							       pause_of(counts, names) };

			sampler_ensure(&list->at[row].samplers[kind], kind,
				       wanted[kind] ? &target : NULL);
		}
	}
}

void hardware_wait(sampler_list *list, __u64 deadline_ms)
{
	vec_for_each(port, list)
		for (int kind = 0; kind < PROBE_QPS; kind++)
			sampler_wait(port->samplers[kind], deadline_ms);
}

static void feed_module(struct meters *meters, const struct ps_meter *values, unsigned int first,
			unsigned int end, __u64 ms, bool narrow, struct moment now)
{
	struct reading reading;

	reading_init(&reading, SOURCE_MODULE, ms);
	reading.narrow = narrow;
	for (unsigned int i = first; i < end; i++)
		reading.raw[i] = values[i - first].raw;
	meters_feed(meters, &reading, now);
}

static void feed_kernel(struct meters *meters, const struct summary *s, unsigned int row,
			struct moment now)
{
	struct reading reading;

	reading_init(&reading, SOURCE_KERNEL, now.ms);
	reading.raw[PS_IP_BYTES + PS_TX] = s->ports[row].traffic.ip.tx;
	reading.raw[PS_IP_BYTES + PS_RX] = s->ports[row].traffic.ip.rx;
	/* The kernel counts these as they happen, so a flap between two reads is not missed. */
	files_read_number(&reading.raw[PS_CARRIER_DOWN], "/sys/class/net/%s/carrier_down_count",
			  s->tables.ports[row].netdev);
	meters_feed(meters, &reading, now);
}

void hardware_read(sampler_list *list, struct model *model, unsigned int row,
		   const struct module_counts *counts, struct meters *meters, struct moment now)
{
	const struct ps_port *names = &model->s.tables.ports[row];
	const struct ps_port_count *count = module_count_of(counts, names);
	const struct ps_pause *pause = pause_of(counts, names);
	struct port *port = &model->s.ports[row];
	struct reading reading;
	bool stuck = false;

	if (count) {
		bool narrow = count->flags & PS_COUNT_NARROW;

		feed_module(meters, count->counters, PS_RDMA_BYTES, PS_XMIT_WAIT, count->data_ms,
			    narrow, now);
		feed_module(meters, count->counters + PS_XMIT_WAIT, PS_XMIT_WAIT,
			    PS_STANDARD_COUNTERS, count->errors_ms, narrow, now);
	}
	if (pause)
		feed_module(meters, pause->frames, PS_PAUSE_FRAMES, PS_MODULE_COUNTERS,
			    pause->sampled_ms, false, now);
	for (int kind = 0; kind < PROBE_QPS; kind++) {
		if (sampler_read(list->at[row].samplers[kind], &reading))
			meters_feed(meters, &reading, now);
		stuck |= sampler_is_stuck(list->at[row].samplers[kind], now.ms);
	}
	if (names->ifindex)
		feed_kernel(meters, &model->s, row, now);

	meters_read(meters, &port->hardware, &model->s.thresholds, now.ms);
	port->changes = count ? count->changes : PS_UNKNOWN;
	port->mbps = port->mbps ?: meters->mbps;

	/* Where a port has lost its netdev or its device, their counters are gone and not late. */
	for (int i = 0; i < PS_COUNTERS; i++) {
		bool of_netdev = (i >= PS_PAUSE_FRAMES && i < PS_CNP_SENT) || i >= PS_CARRIER_DOWN;

		stuck |= port->hardware.states[i] == COUNTER_STALE && port->up &&
			 (of_netdev ? names->netdev : names->device)[0];
	}
	if (stuck)
		model_blind(model, "some counters of %s: its driver is not answering",
			    names->device[0] ? names->device : model_port_name(model, row));
}
