// SPDX-License-Identifier: GPL-2.0-only
/* Links that flap, and links that carry far less than their siblings. */
#include <math.h>
#include "rules/ports.h"

/* Shares of a link's speed. Siblings say little until they are busy, and a bond's until one is full. */
#define BUSY_RAIL 0.1F
#define BUSY_MEMBER 0.5F

/* Against its siblings, a rail with less than this is simply not in the job. */
#define UNUSED 0.01F

static void flap(const struct model *model, finding_list *findings, unsigned int row)
{
	const struct hardware *hardware = &model->s.ports[row].hardware;
	struct finding *f;

	if (hardware->flaps < model->s.thresholds.flaps || !ps_all_served(&model->s.tables, row))
		return;
	f = port_finding(model, findings, row, "link-flap", hardware->last_flap);
	/* A bond rides out one member's flap. */
	f->severity = model->s.ports[row].bond[0] ? SEVERITY_WARNING : SEVERITY_FAULT;
	append(f->summary, "%s keeps going down", port_name(model, row));
	append(f->evidence, "it went down %u times within %llu s, the last %lld s ago",
	       hardware->flaps, model->s.thresholds.flap_seconds,
	       model->s.now - hardware->last_flap);
	port_finding_end(model, f);
	append(f->cause, "A cable, a transceiver or the switch port is failing.");
	append(f->fix,
	       "Inspect and reseat the cable and optics. planestat events has each time and duration.");
}

static bool is_member(const struct model *model, unsigned int row)
{
	return model->s.ports[row].bond[0] && model->s.tables.ports[row].netdev[0];
}

/* Members of one bond; or whole ports in the same compute plane. */
static bool are_siblings(const struct model *model, unsigned int a, unsigned int b)
{
	const struct summary *s = &model->s;

	if (a == b || !s->ports[a].up || !s->ports[b].up ||
	    is_member(model, a) != is_member(model, b))
		return false;
	if (is_member(model, a))
		return !strcmp(s->ports[a].bond, s->ports[b].bond);
	return s->tables.ports[a].device[0] && s->tables.ports[b].device[0] &&
	       (ps_all_served(&s->tables, a) & ps_all_served(&s->tables, b) &
		s->tables.by_role[PS_ROLE_COMPUTE]);
}

static float load_of(const struct model *model, unsigned int row)
{
	return (port_rate(model, row, PS_TX) + port_rate(model, row, PS_RX)) / 2;
}

static void imbalance(const struct model *model, finding_list *findings, unsigned int row)
{
	float own = load_of(model, row), least = INFINITY, most = 0;
	bool member = is_member(model, row);
	unsigned int siblings = 0;
	struct finding *f;

	for (unsigned int other = 0; other < model->s.tables.nr_ports; other++) {
		if (!are_siblings(model, row, other))
			continue;
		if (!(fmaxf(port_rate(model, other, PS_TX), port_rate(model, other, PS_RX)) >=
		      (member ? BUSY_MEMBER : BUSY_RAIL) * port_speed(model, other)))
			return;
		least = fminf(least, load_of(model, other));
		most = fmaxf(most, load_of(model, other));
		siblings++;
	}
	if (!siblings || !(100 * own < (float)model->s.thresholds.imbalance_percent * least))
		return;
	/* Rails that differ among themselves carry different jobs, and set no standard. */
	if (member ? !port_is_fabric(model, row) || model->s.ports[row].standby :
		     siblings < 2 || least < most / 2 || own < UNUSED * least)
		return;

	f = port_finding(model, findings, row, member ? "bond-imbalance" : "slow-rail",
			 model->s.now);
	append(f->summary, "%s carries far less than the other %s", port_name(model, row),
	       member ? "members of its bond" : "rails");
	append(f->evidence, "it moves %s/s, and the slowest of its siblings %s/s",
	       text_bytes((__u64)own).s, text_bytes((__u64)least).s);
	port_finding_end(model, f);
	if (member) {
		f->blame = BLAME_JOB;
		append(f->cause,
		       "Each connection stays on one member, and there are too few to spread.");
		append(f->fix, "Use more of them; for NCCL, raise NCCL_IB_QPS_PER_CONNECTION.");
	} else {
		append(f->cause,
		       "Its link, its PCIe path or its GPU is slow, unless a lighter job has it to itself.");
		append(f->fix,
		       "Compare its errors and pause in planestat ports, and check its PCIe width and speed.");
	}
}

void rule_links(const struct model *model, finding_list *findings)
{
	for (unsigned int row = 0; row < model->s.tables.nr_ports; row++) {
		flap(model, findings, row);
		imbalance(model, findings, row);
	}
}
