// SPDX-License-Identifier: GPL-2.0-only
/* Pause and loss. What counts is the share of time paused; a few frames are how RoCE works. */
#include <math.h>
#include "rules/ports.h"

/* The longest pause that one frame can ask for, in bytes of the link's time. */
#define LONGEST_PAUSE_BYTES (65535.0F * 64)

/* Below this share of its speed, a port is taken to move nothing. */
#define STALLED 0.01F

/* Less RDMA than this a second is set-up and health checks, which may ride any priority. */
#define BULK_BYTES 1e7F

struct pause {
	float share; /* of the time */
	int priority; /* or -1 */
	bool measured; /* or else the most that its frames could have asked for */
};

static float most_asked(const struct model *model, unsigned int row, enum ps_counter frames)
{
	return model->s.ports[row].hardware.rates[frames] * LONGEST_PAUSE_BYTES /
	       port_speed(model, row);
}

static struct pause pause_of(const struct model *model, unsigned int row, enum ps_direction dir)
{
	struct pause pause = { .measured = true };

	pause.share = hardware_paused(&model->s.ports[row].hardware, dir, &pause.priority);
	if (pause.share > 0)
		return pause;

	pause = (struct pause){ most_asked(model, row, PS_PAUSE_FRAMES + dir), -1, false };
	for (int i = 0; i < PS_PRIORITIES; i++) {
		float share = most_asked(model, row, PS_PRIORITY(PS_PFC_FRAMES, i) + dir);

		if (share > 0 && !(share < pause.share))
			pause = (struct pause){ share, i, false };
	}
	return pause;
}

static void describe_pause(struct finding *f, const struct pause *pause)
{
	if (pause->measured)
		append(f->evidence, " %.0f%% of the time", 100 * pause->share);
	else
		append(f->evidence, " often enough to stop it altogether");
	if (pause->priority >= 0)
		append(f->evidence, " on priority %d", pause->priority);
}

/* Returns whether there is one. Pausing the peer stops what this port receives, and the reverse. */
static bool storm(const struct model *model, finding_list *findings, unsigned int row,
		  enum ps_direction dir)
{
	bool stalled = port_rate(model, row, !dir) < STALLED * port_speed(model, row);
	struct pause pause = pause_of(model, row, dir);
	const char *name = port_name(model, row);
	struct finding *f;

	/* Frames alone do not say for how long; a port that they have stopped does. */
	if (pause.measured ? !(100 * pause.share >= (float)model->s.thresholds.storm_percent) :
			     !(pause.share >= 1 && stalled))
		return false;

	f = port_finding(model, findings, row,
			 dir == PS_TX ? "pause-storm-source" : "pause-storm-victim", model->s.now);
	append(f->evidence, dir == PS_TX ? "%s pauses its switch" : "%s is paused by its switch",
	       name);
	describe_pause(f, &pause);
	if (stalled)
		append(f->evidence, dir == PS_TX ? ", and receives almost nothing" :
						   ", and sends almost nothing");
	port_finding_end(model, f);

	if (dir == PS_RX) {
		f->blame = BLAME_FABRIC;
		append(f->summary, "%s is a victim of a pause storm", name);
		append(f->cause,
		       "Something beyond the switch is not draining, and its pause has spread to this port.");
		append(f->fix,
		       "Find the node that reports pause-storm-source, or the switch port that is congested.");
	} else if (stalled) {
		f->severity = SEVERITY_FAULT;
		append(f->summary, "%s is the source of a pause storm", name);
		append(f->cause,
		       "The NIC's receive path is stuck, and its pause spreads to other nodes.");
		append(f->fix, "Drain the node and isolate the port, then reset the NIC.");
	} else {
		append(f->summary, "%s is holding back the fabric", name);
		append(f->cause,
		       "The host takes data more slowly than it arrives, as with a narrow PCIe link or remote memory.");
		append(f->fix,
		       "Check the NIC's PCIe width and speed, and that its jobs run on its NUMA node.");
	}
	return true;
}

static void global_pause(const struct model *model, finding_list *findings, unsigned int row)
{
	const struct hardware *hardware = &model->s.ports[row].hardware;
	float threshold = (float)model->s.thresholds.global_pause_percent / 100;
	const char *name = port_name(model, row);
	struct finding *f = NULL;

	for (int dir = 0; hardware->global_pause && dir < PS_DIRECTIONS; dir++) {
		float share = hardware->rates[PS_PAUSE_US + dir] / 1e6F;
		bool measured = !isnan(share);

		/* Frames seldom ask for the longest pause, so by them alone it takes ten times as much. */
		if (!((measured ? share : most_asked(model, row, PS_PAUSE_FRAMES + dir) / 10) >=
		      threshold))
			continue;
		f = f ?: port_finding(model, findings, row, "global-pause", model->s.now);
		append_item(f->evidence, ", and ",
			    dir == PS_TX ? "this host is full: it pauses the link" :
					   "the far side is full: it pauses the link");
		if (measured)
			append(f->evidence, " %.1f%% of the time", 100 * MIN(share, 1));
		else
			append(f->evidence, " %.0f times a second",
			       hardware->rates[PS_PAUSE_FRAMES + dir]);
	}
	if (!f)
		return;
	port_finding_end(model, f);
	f->cause_observed = true;
	append(f->summary, "global pause is stopping all traffic on %s, a RoCE port", name);
	append(f->cause,
	       "802.3x pause is on, which stops every priority at once and shows in no drop counter.");
	append(f->fix, "Set up PFC here and on the switch, then: ethtool -A ");
	text_append_quoted(f->fix, sizeof(f->fix), name);
	append(f->fix, " rx off tx off");
}

static void lossy_priority(const struct model *model, finding_list *findings, unsigned int row,
			   enum ps_direction dir)
{
	const struct hardware *hardware = &model->s.ports[row].hardware;
	float rdma = hardware->rates[PS_RDMA_BYTES + dir], lossless = 0, most = 0;
	int busiest = -1, wanted;
	struct finding *f;

	if (hardware->pfc == NO_PFC || !hardware->pfc)
		return;
	for (int i = 0; i < PS_PRIORITIES; i++) {
		float rate = hardware->rates[PS_PRIORITY(PS_PRIORITY_BYTES, i) + dir];

		if (hardware->pfc & 1 << i) {
			lossless += rate;
		} else if (rate > most) {
			most = rate;
			busiest = i;
		}
	}
	/* The two are sampled at different moments, so both sides of the comparison have a margin. */
	if (!(rdma >= BULK_BYTES && lossless < rdma / 4 && most > rdma / 2))
		return;

	wanted = __builtin_ctz(hardware->pfc);
	f = port_finding(model, findings, row, "rdma-lossy-priority", model->s.now);
	f->blame = dir == PS_TX ? BLAME_JOB : BLAME_FABRIC;
	append(f->summary, "RDMA %s %s on a lossy priority", dir == PS_TX ? "leaves" : "reaches",
	       port_name(model, row));
	append(f->evidence, "%s/s of RDMA is on priority %d, and the lossless priority is %d",
	       text_bytes((__u64)rdma).s, busiest, wanted);
	port_finding_end(model, f);
	append(f->cause,
	       dir == PS_TX ?
		       "The job sets no traffic class, or one that maps to another priority." :
		       "The peer's job sets no traffic class, or a switch clears it on the way.");
	append(f->fix,
	       "On every node, set NCCL_IB_TC (NCCL does not read UCX's setting) to a class that maps to priority %d; "
	       "with the usual DSCP mapping, NCCL_IB_TC=%d.",
	       wanted, (8 * wanted + 2) * 4 + 2);
}

static float known(float rate)
{
	return isnan(rate) ? 0 : rate;
}

/* Pause frames a second, both ways, on the port or the members of its bond. */
static float pause_frames(const struct model *model, unsigned int rdma_row)
{
	float sum = 0;

	for (unsigned int row = 0; row < model->s.tables.nr_ports; row++)
		for (int i = 0; port_rdma_row(model, row) == (int)rdma_row && i <= PS_WHOLE_LINK;
		     i++)
			for (int dir = 0; dir < PS_DIRECTIONS; dir++)
				sum += known(
					model->s.ports[row]
						.hardware.rates[pause_counters(i).frames + dir]);
	return sum;
}

static void loss_without_pause(const struct model *model, finding_list *findings, unsigned int row)
{
	const float *rates = model->s.ports[row].hardware.rates;
	/* Arriving out of sequence is left out: adaptive routing does that by design. */
	float retransmits = known(rates[PS_SEQUENCE_ERRORS]) + known(rates[PS_TIMEOUTS]);
	struct finding *f;

	if (retransmits < (float)model->s.thresholds.retransmits_per_second ||
	    pause_frames(model, row) >= 1)
		return;
	f = port_finding(model, findings, row, "loss-without-pause", model->s.now);
	f->blame = BLAME_FABRIC;
	append(f->summary, "RDMA packets of %s are being dropped", f->device);
	append(f->evidence, "%.0f retransmissions a second, and no pause frames were counted",
	       retransmits);
	port_finding_end(model, f);
	append(f->cause, "The fabric drops packets where it should pause or mark them.");
	append(f->fix,
	       "Check PFC and ECN on the switches, and that the job's traffic class maps to the lossless priority.");
}

void rule_pause(const struct model *model, finding_list *findings)
{
	for (unsigned int row = 0; row < model->s.tables.nr_ports; row++) {
		const struct port *port = &model->s.ports[row];
		int rdma = port_rdma_row(model, row);
		bool in_storm = storm(model, findings, row, PS_TX);

		in_storm |= storm(model, findings, row, PS_RX);
		if (rdma < 0 || port->infiniband || !port_is_fabric(model, row))
			continue;
		if (!in_storm)
			global_pause(model, findings, row);
		for (int dir = 0; dir < PS_DIRECTIONS; dir++)
			lossy_priority(model, findings, row, dir);
		/* EFA retransmits by design, and has no netdev to pause. */
		if (rdma == (int)row && (model->s.tables.ports[row].netdev[0] || port->bond[0]))
			loss_without_pause(model, findings, row);
	}
}
