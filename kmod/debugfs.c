// SPDX-License-Identifier: GPL-2.0-only
/*
 * Tables for a person to read. Each works from a copy, so no lock is held
 * while it prints. The files are read-only, which lockdown requires.
 *
 * Their file operations are debugfs's own. With ours, a file that was open
 * would keep the module, and so ib_core, from unloading; and one that was
 * opened just as it began to would trip a WARN() in debugfs.
 */
#include <linux/ctype.h>
#include <linux/debugfs.h>
#include <linux/device.h>
#include <linux/mm.h>
#include <linux/seq_file.h>
#include <linux/slab.h>
#include "planestat.h"

#define NAME_WIDTH 15
#define COUNT_WIDTH 15

#define QP_HEADING                                                         \
	"device          port qpn      type   state plane           owner" \
	"           pid      peer                       tclass verdict\n"

static struct dentry *directory;
static struct device *owner; /* of what debugfs allocates for each file */

/* Any user can name a process, so a name never reaches a terminal raw. */
static void put_name(struct seq_file *s, const char *name)
{
	seq_setwidth(s, NAME_WIDTH);
	if (!*name)
		seq_putc(s, '-');
	for (; *name; name++)
		seq_putc(s, isascii(*name) && isgraph(*name) ? *name : '?');
	seq_pad(s, ' ');
}

static void put_count(struct seq_file *s, u64 count)
{
	if (count == PS_UNKNOWN)
		seq_printf(s, " %*s", COUNT_WIDTH, "unknown");
	else
		seq_printf(s, " %*llu", COUNT_WIDTH, count);
}

static void put_traffic_heading(struct seq_file *s)
{
	static const char *const titles[] = {
		"ip_tx_bytes",	 "ip_rx_bytes",	    "rdma_tx_bytes",
		"rdma_rx_bytes", "misrouted_flows", "misrouted_bytes",
	};
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(titles); i++)
		seq_printf(s, " %*s", COUNT_WIDTH, titles[i]);
}

static void put_traffic(struct seq_file *s, const struct ps_traffic *traffic)
{
	put_count(s, traffic->ip.tx);
	put_count(s, traffic->ip.rx);
	put_count(s, traffic->rdma.tx);
	put_count(s, traffic->rdma.rx);
	put_count(s, traffic->misrouted.flows);
	put_count(s, traffic->misrouted.bytes);
}

static void put_port(struct seq_file *s, const struct ps_port *port)
{
	put_name(s, port->netdev);
	put_name(s, port->device);
	if (port->device[0])
		seq_printf(s, "%-4u", port->rdma_port);
	else
		seq_puts(s, "-   ");
}

static void put_planes(struct seq_file *s, const struct ps_tables *t, u16 set)
{
	const char *separator = " ";
	unsigned int i;

	for (i = 1; i < t->nr_planes; i++) {
		const char *name = t->planes[i].name;

		if (set & PS_PLANE_BIT(i)) {
			seq_printf(s, "%s%*pE", separator, (int)strlen(name), name);
			separator = ",";
		}
	}
	seq_puts(s, set ? "\n" : " -\n");
}

static void put_qp(struct seq_file *s, const struct ps_tables *t, const struct ps_qp *qp)
{
	put_name(s, qp->device);
	seq_printf(s, "%-4u %-8u %-6s %-5s ", qp->port, qp->qpn, ps_qp_type_name(qp->type),
		   ps_qp_state_name(qp->state));
	put_name(s, t->planes[qp->verdict.actual].name);
	put_name(s, qp->comm);
	if (qp->flags & PS_QP_KERNEL)
		seq_puts(s, "kernel   ");
	else
		seq_printf(s, "%-8u ", qp->pid);

	seq_setwidth(s, 26);
	if ((qp->flags & PS_QP_PEER_IP) && ps_addr_is_ipv4(&qp->peer))
		seq_printf(s, "%pI4", &qp->peer.words[3]);
	else if (qp->flags & (PS_QP_PEER_IP | PS_QP_PEER_GID))
		seq_printf(s, "%pI6c", &qp->peer);
	else if (qp->flags & PS_QP_CONNECTED)
		seq_printf(s, "lid:%u", qp->lid);
	else
		seq_putc(s, '-');
	seq_pad(s, ' ');

	seq_printf(s, "%-6u %s\n", qp->traffic_class,
		   qp->verdict.code ? ps_code_name(qp->verdict.code) : "-");
}

static void put_source(struct seq_file *s, const struct ps_report *report)
{
	if (!report->tables.nr_planes)
		seq_puts(
			s,
			"# No plane map is loaded, so nothing is judged. Run planestat map load, or the agent.\n");
	else if (!report->from_agent)
		seq_puts(
			s,
			"# No agent: IP bytes are the netdevs' own, and only queue pairs are judged.\n");
}

static int show_planes(struct seq_file *s, const struct ps_report *report)
{
	const struct ps_tables *t = &report->tables;
	unsigned int i;

	seq_puts(s, "plane           role    ");
	put_traffic_heading(s);
	seq_putc(s, '\n');
	for (i = 1; i < t->nr_planes; i++) {
		put_name(s, t->planes[i].name);
		seq_printf(s, "%-8s", ps_role_name(t->planes[i].role));
		put_traffic(s, &report->planes[i]);
		seq_putc(s, '\n');
	}
	return 0;
}

static int show_ports(struct seq_file *s, const struct ps_report *report)
{
	const struct ps_tables *t = &report->tables;
	unsigned int i;

	seq_puts(s, "netdev          device          port");
	put_traffic_heading(s);
	seq_puts(s, " planes\n");
	for (i = 0; i < t->nr_ports; i++) {
		put_port(s, &t->ports[i]);
		put_traffic(s, &report->ports[i]);
		put_planes(s, t, ps_all_served(t, i));
	}
	return 0;
}

static void put_pause(struct seq_file *s, struct ps_bytes frames, struct ps_bytes microseconds)
{
	put_count(s, frames.tx);
	put_count(s, frames.rx);
	put_count(s, microseconds.tx);
	put_count(s, microseconds.rx);
	seq_putc(s, '\n');
}

static struct ps_bytes pair_at(const u64 *counters)
{
	return (struct ps_bytes){ counters[0], counters[1] };
}

static int show_pause(struct seq_file *s, const struct ps_report *report)
{
	unsigned int row, i;

	seq_puts(
		s,
		"# tx: this port paused its peer. rx: it was paused. Priorities and times need the agent.\n");
	seq_puts(
		s,
		"netdev          device          port priority       tx_frames       rx_frames    tx_paused_us    rx_paused_us\n");
	for (row = 0; row < report->tables.nr_ports; row++) {
		put_port(s, &report->tables.ports[row]);
		seq_puts(s, " link    ");
		put_pause(s, pair_at(&report->counters[row][PS_PAUSE_FRAMES]),
			  pair_at(&report->counters[row][PS_PAUSE_US]));

		for (i = 0; i < report->nr_pfc; i++) {
			if (report->pfc[i].row != row)
				continue;
			put_port(s, &report->tables.ports[row]);
			seq_printf(s, " %-8u", report->pfc[i].priority);
			put_pause(s, report->pfc[i].frames, report->pfc[i].microseconds);
		}
	}

	seq_puts(s, "\n# Congestion and errors. A counter that is not listed is unknown.\n");
	seq_puts(s,
		 "netdev          device          port counter                           value\n");
	for (row = 0; row < report->tables.nr_ports; row++) {
		for (i = 0; i < PS_LINK_COUNTERS; i++) {
			if (!ps_counter_name(i) || report->counters[row][i] == PS_UNKNOWN)
				continue;
			put_port(s, &report->tables.ports[row]);
			seq_printf(s, " %-23s %*llu\n", ps_counter_name(i), COUNT_WIDTH,
				   report->counters[row][i]);
		}
	}
	return 0;
}

static int show_qps(struct seq_file *s, const struct ps_report *report)
{
	struct ps_qp *qps;
	unsigned int i, n;
	u32 cursor = 0;

	qps = kvmalloc_array(PS_QPS_PER_MESSAGE, sizeof(*qps), GFP_KERNEL);
	if (!qps)
		return -ENOMEM;

	seq_puts(s, QP_HEADING);
	do {
		n = ps_qps_read(&cursor, false, qps, PS_QPS_PER_MESSAGE);
		for (i = 0; i < n; i++)
			put_qp(s, &report->tables, &qps[i]);
		cond_resched();
	} while (cursor && !seq_has_overflowed(s));

	kvfree(qps);
	return 0;
}

static int show_misrouted(struct seq_file *s, const struct ps_report *report)
{
	const struct ps_tables *t = &report->tables;
	struct ps_offender *offenders;
	struct ps_health health;
	unsigned int i, n;

	offenders = kmalloc_array(PS_OFFENDERS, sizeof(*offenders), GFP_KERNEL);
	if (!offenders)
		return -ENOMEM;

	seq_puts(s,
		 "netdev          device          port misrouted_flows misrouted_bytes planes\n");
	for (i = 0; i < t->nr_ports; i++) {
		put_port(s, &t->ports[i]);
		put_count(s, report->ports[i].misrouted.flows);
		put_count(s, report->ports[i].misrouted.bytes);
		put_planes(s, t, ps_all_served(t, i));
	}

	seq_puts(s, "\n# The latest misrouted queue pairs, as they connected\n");
	seq_puts(s, "time_utc            " QP_HEADING);
	n = ps_offenders_read(offenders);
	for (i = 0; i < n; i++) {
		seq_printf(s, "%ptT ", &offenders[i].when);
		put_qp(s, t, &offenders[i].qp);
	}
	kfree(offenders);

	spin_lock(&ps_lock);
	health = ps_health;
	spin_unlock(&ps_lock);
	seq_printf(
		s,
		"\n# Not seen: %llu queue pairs with no room, %llu calls missed by the probes, %llu events lost\n",
		health.untracked_qps, ps_probes_missed(), health.lost_events);
	return 0;
}

struct table {
	const char *name;
	int (*show)(struct seq_file *s, const struct ps_report *report);
};

static const struct table tables[] = {
	{ "planes", show_planes }, { "ports", show_ports },	    { "pause", show_pause },
	{ "qps", show_qps },	   { "misrouted", show_misrouted },
};

static int table_show(struct seq_file *s, void *unused)
{
	struct ps_report *report = ps_report_new();
	const struct table *table = tables;
	int err;

	if (!report)
		return -ENOMEM;
	while (strcmp(table->name, file_dentry(s->file)->d_name.name))
		table++;
	put_source(s, report);
	err = table->show(s, report);
	kvfree(report);
	return err;
}

int ps_debugfs_init(void)
{
	unsigned int i;

	owner = root_device_register(KBUILD_MODNAME);
	if (IS_ERR(owner))
		return PTR_ERR(owner);
	directory = debugfs_create_dir(KBUILD_MODNAME, NULL);
	if (IS_ERR(directory))
		return 0;

	/* The files cannot be given a mode, and some sites open debugfs to all. */
	d_inode(directory)->i_mode &= ~0077;
	for (i = 0; i < ARRAY_SIZE(tables); i++)
		debugfs_create_devm_seqfile(owner, tables[i].name, directory, table_show);
	return 0;
}

void ps_debugfs_exit(void)
{
	debugfs_remove(directory);
	root_device_unregister(owner);
}
