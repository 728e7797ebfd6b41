// SPDX-License-Identifier: GPL-2.0-only
#include <math.h>
#include "rules/ports.h"

/* The users are listed about this often, so one seen this near a moment was there. */
#define SEEN_SECONDS 15
#define USERS_NAMED 3

int port_rdma_row(const struct model *model, unsigned int row)
{
	const struct summary *s = &model->s;

	if (s->tables.ports[row].device[0])
		return (int)row;
	for (int other = 0; s->ports[row].bond[0] && other < s->tables.nr_ports; other++)
		if (!s->tables.ports[other].netdev[0] &&
		    !strcmp(s->ports[other].bond, s->ports[row].bond))
			return other;
	return -1;
}

bool port_is_fabric(const struct model *model, unsigned int row)
{
	const struct ps_tables *t = &model->s.tables;

	return ps_all_served(t, row) & (t->by_role[PS_ROLE_COMPUTE] | t->by_role[PS_ROLE_STORAGE]);
}

float port_rate(const struct model *model, unsigned int row, enum ps_direction dir)
{
	const struct ps_port *names = &model->s.tables.ports[row];
	const float *rates = model->s.ports[row].hardware.rates;
	float wire = 0;

	if (names->device[0] && model->s.ports[row].infiniband)
		return rates[PS_RDMA_BYTES + dir];
	if (names->device[0] && !model->s.ports[row].soft)
		return rates[PS_RDMA_BYTES + dir] +
		       (names->netdev[0] ? rates[PS_IP_BYTES + dir] : 0);
	if (port_rdma_row(model, row) < 0)
		return rates[PS_IP_BYTES + dir];

	/* A bond's RDMA bytes are told apart by member only in its counts by priority. */
	for (int i = 0; i < PS_PRIORITIES; i++)
		wire += rates[PS_PRIORITY(PS_PRIORITY_BYTES, i) + dir];
	return wire;
}

float port_speed(const struct model *model, unsigned int row)
{
	return model->s.ports[row].mbps ? (float)model->s.ports[row].mbps * 1e6F / 8 : NAN;
}

const char *port_name(const struct model *model, unsigned int row)
{
	const char *netdev = model->s.tables.ports[row].netdev;

	return *netdev ? netdev : model_port_name(model, row);
}

struct finding *port_finding(const struct model *model, finding_list *findings, unsigned int row,
			     const char *code, __s64 when)
{
	const struct ps_tables *t = &model->s.tables;
	int rdma = port_rdma_row(model, row);
	struct finding *f = vec_push(findings);

	f->code = code;
	f->severity = SEVERITY_WARNING;
	f->blame = BLAME_NODE;
	f->actual_plane = model_plane_name(model, ps_rdma_plane(t, ps_all_served(t, row)));
	f->netdev = t->ports[row].netdev;
	f->device = t->ports[rdma < 0 ? row : (unsigned int)rdma].device;

	vec_for_each(user, &model->users) {
		if ((int)user->row != rdma || f->nr_pids == OFFENCE_PIDS ||
		    user->first > when + 1 || user->last < when - SEEN_SECONDS)
			continue;
		/* It has an owner only if all of them are one job. */
		if (!f->nr_pids || (f->owner && !owners_work_together(f->owner, &user->owner)))
			f->owner = f->nr_pids ? NULL : &user->owner;
		f->pids[f->nr_pids++] = user->owner.pid;
	}
	return f;
}

void port_finding_end(const struct model *model, struct finding *f)
{
	for (unsigned int i = 0; i < MIN(f->nr_pids, USERS_NAMED); i++) {
		struct owner owner = NO_OWNER;

		vec_for_each(user, &model->users)
			if (user->owner.pid == f->pids[i])
				owner = user->owner;
		append(f->evidence, "%s%s (pid %u)%s%s", i ? ", " : "; used by ", owner.comm,
		       f->pids[i], *owner_group(&owner).s ? " of " : "", owner_group(&owner).s);
	}
	if (f->nr_pids > USERS_NAMED)
		append(f->evidence, " and others");
}
