// SPDX-License-Identifier: GPL-2.0-only
/* Logical counters. Each is a function of the clock, so it moves smoothly with no timer. */
#include <linux/math64.h>
#include "fakehca.h"

static const char *const names[FH_COUNTERS] = {
	[FH_RDMA_TX_BYTES] = "rdma_tx_bytes",
	[FH_RDMA_RX_BYTES] = "rdma_rx_bytes",
	[FH_RDMA_TX_PACKETS] = "rdma_tx_packets",
	[FH_RDMA_RX_PACKETS] = "rdma_rx_packets",
	[FH_IP_TX_BYTES] = "ip_tx_bytes",
	[FH_IP_RX_BYTES] = "ip_rx_bytes",
	[FH_IP_TX_PACKETS] = "ip_tx_packets",
	[FH_IP_RX_PACKETS] = "ip_rx_packets",
	[FH_XMIT_WAIT] = "xmit_wait",
	[FH_SYMBOL_ERRORS] = "symbol_errors",
	[FH_LINK_DOWNED] = "link_downed",
	[FH_RCV_ERRORS] = "rcv_errors",
	[FH_XMIT_DISCARDS] = "xmit_discards",
	[FH_CNP_SENT] = "cnp_sent",
	[FH_CNP_HANDLED] = "cnp_handled",
	[FH_ECN_MARKED] = "ecn_marked",
	[FH_OUT_OF_SEQUENCE] = "out_of_sequence",
	[FH_SEQ_ERRORS] = "seq_errors",
	[FH_TIMEOUTS] = "timeouts",
	[FH_RNR_NAKS] = "rnr_naks",
	[FH_STORM_WARNINGS] = "storm_warnings",
	[FH_STORM_ERRORS] = "storm_errors",
	[FH_PAUSE_TX] = "pause_tx",
	[FH_PAUSE_RX] = "pause_rx",
	[FH_PAUSE_TX_US] = "pause_tx_us",
	[FH_PAUSE_RX_US] = "pause_rx_us",
	/* These follow "prioN_". */
	[FH_PRIO_PAUSE_TX] = "pause_tx",
	[FH_PRIO_PAUSE_RX] = "pause_rx",
	[FH_PRIO_PAUSE_TX_US] = "pause_tx_us",
	[FH_PRIO_PAUSE_RX_US] = "pause_rx_us",
	[FH_PRIO_TX_BYTES] = "tx_bytes",
	[FH_PRIO_RX_BYTES] = "rx_bytes",
};

int fh_counter_find(const char *name)
{
	int counter = 0, end = FH_PRIO_PAUSE_TX, prio = 0;

	if (strstarts(name, "prio") && name[4] >= '0' && name[4] < '0' + FH_PRIOS &&
	    name[5] == '_') {
		prio = name[4] - '0';
		name += strlen("prioN_");
		counter = FH_PRIO_PAUSE_TX;
		end = FH_COUNTERS;
	}
	for (; counter < end; counter++)
		if (names[counter] && !strcmp(name, names[counter]))
			return counter + prio;
	return -EINVAL;
}

/* Whole seconds are taken apart, since a quotient of more than 64 bits would trap. */
static u64 growth(const struct fh_series *series, u64 now)
{
	u32 rest;
	u64 seconds = div_u64_rem(now - series->since, NSEC_PER_SEC, &rest);

	return seconds * series->per_second +
	       mul_u64_u64_div_u64(series->per_second, rest, NSEC_PER_SEC);
}

static bool finished(const struct fh_burst *burst, u64 now)
{
	return now >= burst->start + burst->length;
}

static u64 value_at(const struct fh_port *port, enum fh_counter counter, u64 now)
{
	u64 value = port->series[counter].base + growth(&port->series[counter], now);
	const struct fh_burst *burst;

	for (burst = port->bursts; burst < port->bursts + FH_BURSTS; burst++) {
		if (burst->counter != counter || now < burst->start)
			continue;
		if (finished(burst, now))
			value += burst->amount;
		else
			value += mul_u64_u64_div_u64(burst->amount, now - burst->start,
						     burst->length);
	}
	return value;
}

u64 fh_read(struct fh_port *port, enum fh_counter counter)
{
	unsigned long flags;
	u64 value;

	if (counter == FH_ZERO)
		return 0;
	spin_lock_irqsave(&port->lock, flags);
	value = value_at(port, counter, ktime_get_ns());
	spin_unlock_irqrestore(&port->lock, flags);
	return value;
}

/* A rate, and what is left of a burst, go on from the new value. */
void fh_set(struct fh_port *port, enum fh_counter counter, u64 value)
{
	unsigned long flags;

	spin_lock_irqsave(&port->lock, flags);
	port->series[counter].base += value - value_at(port, counter, ktime_get_ns());
	spin_unlock_irqrestore(&port->lock, flags);
}

void fh_add(struct fh_port *port, enum fh_counter counter, u64 amount)
{
	unsigned long flags;

	spin_lock_irqsave(&port->lock, flags);
	port->series[counter].base += amount;
	spin_unlock_irqrestore(&port->lock, flags);
}

void fh_rate(struct fh_port *port, enum fh_counter counter, u64 per_second)
{
	struct fh_series *series = &port->series[counter];
	unsigned long flags;
	u64 now;

	spin_lock_irqsave(&port->lock, flags);
	now = ktime_get_ns();
	series->base += growth(series, now);
	series->since = now;
	series->per_second = per_second;
	spin_unlock_irqrestore(&port->lock, flags);
}

int fh_burst(struct fh_port *port, const struct fh_burst *burst)
{
	struct fh_burst *slot;
	unsigned long flags;
	int err = -ENOSPC;

	spin_lock_irqsave(&port->lock, flags);
	for (slot = port->bursts; err && slot < port->bursts + FH_BURSTS; slot++) {
		/* An unused slot is a finished burst of nothing. */
		if (finished(slot, ktime_get_ns())) {
			port->series[slot->counter].base += slot->amount;
			*slot = *burst;
			err = 0;
		}
	}
	spin_unlock_irqrestore(&port->lock, flags);
	return err;
}
