// SPDX-License-Identifier: GPL-2.0-only
#include <net/if_arp.h>
#include "bench/tally.h"
#include "lib/errand.h"
#include "sources/files.h"
#include "sources/links.h"
#include "sources/probe.h"

#define PATIENCE_MS 3000

/* An errand may outlive the site, so it has copies. */
struct job {
	size_t n;
	struct job_row {
		struct ps_port names;
		bool hardware, standard, ethtool, whole;
		struct reading reading;
	} rows[];
};

static void read_source(struct job_row *row, int (*read)(struct probe *probe), enum source source)
{
	struct probe probe = { .target.port = row->names };
	int err;

	reading_init(&probe.reading, source, now_ms());
	err = read(&probe);
	probe_close_files(&probe);
	if (err)
		return;
	row->reading.narrow |= probe.reading.narrow;
	for (int i = 0; i < PS_COUNTERS; i++)
		if (probe.reading.raw[i] != PS_UNKNOWN)
			row->reading.raw[i] = probe.reading.raw[i];
}

static void read_rows(void *context)
{
	struct job *job = context;
	netdev_counts netdevs = { 0 };

	for (struct job_row *row = job->rows; row < job->rows + job->n; row++) {
		struct ps_count count[PS_DIRECTIONS];
		__u64 *raw = row->reading.raw;

		/* The better source of a counter comes later. */
		if (row->names.device[0] && (row->whole || (row->hardware && !row->standard)))
			read_source(row, probe_device, SOURCE_DEVICE);
		if (row->whole && row->ethtool)
			read_source(row, probe_ethtool, SOURCE_ETHTOOL);
		if (row->hardware && row->standard)
			read_source(row, probe_data, SOURCE_SYSFS);
		if (row->hardware && row->standard && row->whole)
			read_source(row, probe_errors, SOURCE_SYSFS);
		if (!row->names.ifindex)
			continue;
		links_count(&netdevs, row->names.netdev, count);
		raw[PS_IP_BYTES + PS_TX] = count[PS_TX].bytes;
		raw[PS_IP_BYTES + PS_RX] = count[PS_RX].bytes;
		if (row->whole)
			files_read_number(&raw[PS_CARRIER_DOWN],
					  "/sys/class/net/%s/carrier_down_count",
					  row->names.netdev);
	}
	vec_free(&netdevs);
}

/* Soft-RoCE's bytes are its netdev's. */
static bool counts_rdma(const struct site *site, int row)
{
	const struct summary *s = &site->facts.model->s;

	return row >= 0 && s->tables.ports[row].device[0] && !s->ports[row].soft &&
	       !s->ports[row].internal;
}

static bool is_among(const struct site *site, const struct site_port *const *ports, size_t n,
		     unsigned int row)
{
	for (size_t i = 0; i < n; i++)
		if (site_port_has_row(site, ports[i], row))
			return true;
	return false;
}

struct tally *tally_take(const struct site *site, const struct site_port *const *ports, size_t n)
{
	const struct summary *s = &site->facts.model->s;
	size_t rows = s->tables.nr_ports;
	struct tally *tally = must(malloc(sizeof(*tally) + rows * sizeof(*tally->rows)));
	struct job *job = must(malloc(sizeof(*job) + rows * sizeof(*job->rows)));
	CLEANUP(errand_drop) struct errand *errand = NULL;

	job->n = rows;
	for (size_t row = 0; row < rows; row++) {
		const struct port *port = &s->ports[row];

		reading_init(&tally->rows[row], SOURCE_NONE, 0);
		job->rows[row] = (struct job_row){ s->tables.ports[row],
						   counts_rdma(site, row) && port->up,
						   port->standard,
						   port->nic && port->link_type == ARPHRD_ETHER,
						   is_among(site, ports, n, row),
						   tally->rows[row] };
	}
	errand = errand_start(read_rows, free, job);
	job = errand_wait(errand, PATIENCE_MS);
	for (size_t row = 0; job && row < rows; row++)
		tally->rows[row] = job->rows[row].reading;
	tally->ms = now_ms();
	return tally;
}

static __u64 gain(const struct tally *before, const struct tally *after, unsigned int row,
		  unsigned int counter)
{
	__u64 first = before->rows[row].raw[counter], last = after->rows[row].raw[counter];
	struct ps_meter meter = { .raw = first };
	bool narrow = after->rows[row].narrow;

	if (first == PS_UNKNOWN || last == PS_UNKNOWN || ps_is_saturated(counter, last, narrow))
		return PS_UNKNOWN;
	ps_meter_count(&meter, counter, last, narrow);
	return meter.total;
}

/* The sum is unknown only if every part is. */
static void add_known(__u64 *sum, __u64 part)
{
	if (part != PS_UNKNOWN)
		*sum = or_else(*sum, 0) + part;
}

struct span {
	const struct site *site;
	const struct tally *before, *after;
	const struct site_port *port;
};

static __u64 port_gain(const struct span *span, unsigned int counter)
{
	__u64 sum = PS_UNKNOWN;

	for (unsigned int row = 0; row < span->site->facts.model->s.tables.nr_ports; row++)
		if (site_port_has_row(span->site, span->port, row))
			add_known(&sum, gain(span->before, span->after, row, counter));
	return sum;
}

struct ps_bytes tally_bytes(const struct site *site, const struct tally *before,
			    const struct tally *after, const struct site_port *port, bool rdma)
{
	const struct span span = { site, before, after, port };

	if (rdma && counts_rdma(site, port->row))
		return (struct ps_bytes){ gain(before, after, port->row, PS_RDMA_BYTES + PS_TX),
					  gain(before, after, port->row, PS_RDMA_BYTES + PS_RX) };
	return (struct ps_bytes){ port_gain(&span, PS_IP_BYTES + PS_TX),
				  port_gain(&span, PS_IP_BYTES + PS_RX) };
}

static __u64 pause_frames(const struct span *span, enum ps_direction direction)
{
	__u64 sum = PS_UNKNOWN;

	for (int priority = 0; priority < PS_PRIORITIES; priority++)
		add_known(&sum, port_gain(span, PS_PRIORITY(PS_PFC_FRAMES, priority) + direction));
	/* Some drivers count the priorities' frames among the link's. */
	add_known(&sum, ps_less(port_gain(span, PS_PAUSE_FRAMES + direction), or_else(sum, 0)));
	return sum;
}

void tally_describe(const struct site *site, const struct tally *before, const struct tally *after,
		    const struct site_port *const *ports, size_t n, size_t which, bool rdma,
		    struct bench_end *end)
{
	const struct span span = { site, before, after, ports[which] };
	const struct summary *s = &site->facts.model->s;
	struct ps_bytes own = tally_bytes(site, before, after, span.port, rdma);
	bool hardware = rdma && counts_rdma(site, span.port->row);
	unsigned int pair = hardware ? PS_RDMA_BYTES : PS_IP_BYTES;

	end->tx_bytes = own.tx;
	end->rx_bytes = own.rx;
	end->pause_sent = pause_frames(&span, PS_TX);
	end->pause_received = pause_frames(&span, PS_RX);
	end->xmit_wait = port_gain(&span, PS_XMIT_WAIT);
	end->ecn_marks = port_gain(&span, PS_ECN_MARKED);
	end->cnps = port_gain(&span, PS_CNP_HANDLED);
	end->retransmits = rdma ? port_gain(&span, PS_SEQUENCE_ERRORS) : PS_UNKNOWN;
	add_known(&end->retransmits, rdma ? port_gain(&span, PS_TIMEOUTS) : PS_UNKNOWN);

	/* PS_UNKNOWN is the largest of all, so one port that cannot be read spoils the proof. */
	end->other_bytes = 0;
	for (unsigned int row = 0; row < s->tables.nr_ports; row++) {
		const struct ps_port *names = &s->tables.ports[row];
		__u64 bytes = MAX(gain(before, after, row, pair + PS_TX),
				  gain(before, after, row, pair + PS_RX));

		if (!s->ports[row].up || (hardware ? !counts_rdma(site, row) : !names->ifindex) ||
		    bytes <= end->other_bytes || is_among(site, ports, n, row))
			continue;
		end->other_bytes = bytes;
		copy_name(end->other_port, hardware ? names->device : names->netdev);
	}
}

__u64 tally_link_downs(const struct site *site, const struct tally *before,
		       const struct tally *after, const struct site_port *port)
{
	const struct span span = { site, before, after, port };

	return or_else(port_gain(&span, PS_CARRIER_DOWN), port_gain(&span, PS_LINK_DOWNED));
}
