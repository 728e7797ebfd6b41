// SPDX-License-Identifier: GPL-2.0-only
/* Finds the ports to judge, and compares a setting with the map or with a port's siblings. */
#include <fnmatch.h>
#include <stdarg.h>
#include "rules/audit_hardware.h"
#include "rules/ports.h"

static void take_design(struct design *to, const struct design *from)
{
#define TAKE(field, unstated)                                                \
	do {                                                                 \
		if (unstated)                                                \
			memcpy(&to->field, &from->field, sizeof(to->field)); \
	} while (0)
	TAKE(speed_mbps, !to->speed_mbps);
	TAKE(width, !to->width);
	TAKE(pcie_width, !to->pcie_width);
	TAKE(pcie_generation, !to->pcie_generation);
	TAKE(link, !to->link[0]);
	TAKE(fec, !to->fec[0]);
	TAKE(bond_mode, !to->bond_mode[0]);
	TAKE(bond_members, !to->bond_members);
	TAKE(pfc, to->pfc == NOT_STATED);
	TAKE(dscp, to->dscp == NOT_STATED);
	TAKE(ecn, !to->ecn);
	TAKE(global_pause, !to->global_pause);
	TAKE(switches, !to->switches.n);
	TAKE(transceivers, !to->transceivers.n);
	TAKE(firmware, !to->firmware.n);
	TAKE(gpudirect, !to->gpudirect);
	TAKE(acs, !to->acs);
#undef TAKE
}

static void describe(struct audited *p, const struct facts *facts)
{
	const struct model *model = facts->model;
	const struct ps_tables *t = &model->s.tables;
	int rdma = port_rdma_row(model, p->row);

	p->name = port_name(model, p->row);
	p->netdev = t->ports[p->row].netdev;
	p->port = &model->s.ports[p->row];
	p->details = inventory_port(&facts->inventory, model, p->row);
	p->function = inventory_pci(&facts->inventory, p->port->pci);
	p->planes = ps_all_served(t, p->row);
	p->compute = p->planes & t->by_role[PS_ROLE_COMPUTE];
	p->fabric = port_is_fabric(model, p->row);
	p->cabled = p->netdev[0] || !p->port->bond[0];
	if (!p->cabled || p->port->infiniband)
		p->name = t->ports[p->row].device;
	p->infiniband = !strcmp(p->details->rdma.link_layer, "InfiniBand");
	p->roce = rdma >= 0 &&
		  !strcmp(inventory_port(&facts->inventory, model, rdma)->rdma.link_layer,
			  "Ethernet");
	p->design = NO_DESIGN;
	p->pkey = PS_UNKNOWN;
	for (unsigned int plane = 1; plane < t->nr_planes; plane++) {
		if (!(p->planes & PS_PLANE_BIT(plane)))
			continue;
		take_design(&p->design, &facts->map.planes[plane].design);
		if (p->pkey == PS_UNKNOWN)
			p->pkey = model->s.intents[plane].pkey;
	}
}

void audited_list_init(struct audited_list *list, struct audit *audit)
{
	const struct model *model = audit->facts->model;

	for (unsigned int row = 0; row < model->s.tables.nr_ports; row++) {
		struct audited *port;

		if (!ps_all_served(&model->s.tables, row) || model->s.ports[row].internal ||
		    port_is_derived(&audit->facts->inventory, model, row))
			continue;
		port = vec_push(list);
		*port = (struct audited){ audit, list, row };
		describe(port, audit->facts);
	}
}

static bool is_alone_in_plane(const struct audited *port)
{
	vec_for_each(other, port->all)
		if (other != port && (other->planes & port->planes))
			return false;
	return true;
}

bool are_same_model(const struct audited *a, const struct audited *b)
{
	return !strcmp(a->details->rdma.model, b->details->rdma.model) &&
	       !strcmp(a->details->driver, b->details->driver) &&
	       (!a->function || !b->function || a->function->device == b->function->device);
}

bool are_alike(const struct audited *a, const struct audited *b)
{
	if (a->cabled != b->cabled || a->port->soft != b->port->soft ||
	    !a->details->device[0] != !b->details->device[0])
		return false;
	if (a->compute && a->planes == b->planes)
		return true;
	if (!are_same_model(a, b))
		return false;
	if (a->port->bond[0] && !strcmp(a->port->bond, b->port->bond))
		return true;
	/* A map may make each rail a plane of its own. */
	if (a->compute && b->compute)
		return is_alone_in_plane(a) && is_alone_in_plane(b);
	return a->fabric && a->planes == b->planes;
}

struct finding *port_fail(const struct audited *port, const char *name, const char *code,
			  enum severity severity)
{
	bool guessed = port->planes & port->audit->facts->model->s.tables.guessed;
	struct finding *f = audit_fail(port->audit, name, port->name, code,
				       guessed ? MIN(severity, SEVERITY_WARNING) : severity);

	audit_point_at(port->audit, f, port->row);
	return f;
}

void port_unknown(const struct audited *port, const char *name)
{
	audit_skip(port->audit, name, port->name, "it could not be read");
}

void fix_command(struct finding *f, const char *before, const char *netdev, const char *format, ...)
{
	char after[sizeof(f->fix)];
	va_list args;

	va_start(args, format);
	vsnprintf(after, sizeof(after), format, args);
	va_end(args);
	append(f->fix, "%s ", before);
	text_append_quoted(f->fix, sizeof(f->fix), netdev);
	append(f->fix, " %s", after);
}

bool globs_match(const glob_list *globs, const char *text)
{
	vec_for_each(glob, globs)
		if (!fnmatch(glob->s, text, FNM_CASEFOLD))
			return true;
	return false;
}

struct tally {
	struct word value;
	unsigned int holders;
};

/* The commonest value among @port and its siblings; of two as common, the higher. */
static struct tally usual_value(const struct audited *port, const struct port_setting *setting,
				unsigned int *voters)
{
	VEC(struct tally) tallies = { 0 };
	struct tally best = { { "" }, 0 };

	*voters = 0;
	vec_for_each(other, port->all) {
		struct tally *tally = NULL;
		struct word value;

		if (other != port && (!other->port->up || !are_alike(port, other) ||
				      (setting->by_model && !are_same_model(port, other))))
			continue;
		value = setting->found(other);
		if (!value.s[0])
			continue;
		vec_for_each(known, &tallies)
			if (!strcmp(known->value.s, value.s))
				tally = known;
		tally = tally ?: vec_push(&tallies);
		tally->value = value;
		tally->holders++;
		(*voters)++;
		if ((COMPARE(tally->holders, best.holders) ?: strverscmp(value.s, best.value.s)) >
		    0)
			best = *tally;
	}
	vec_free(&tallies);
	return best;
}

static void setting_fails(const struct audited *port, const struct port_setting *setting,
			  const char *found, const struct tally *wanted)
{
	bool ample = setting->more_is_better && strtod(found, NULL) > strtod(wanted->value.s, NULL);
	/* Without the map's word, only a rail that holds back the other rails is surely wrong. */
	bool sure = !wanted->holders || (port->compute && setting->more_is_better);
	struct finding *f = port_fail(port, setting->name, setting->code,
				      sure && !ample ? setting->severity :
						       MIN(setting->severity, SEVERITY_WARNING));

	append(f->summary, "%s has %s %s, not %s", port->name, setting->noun, found,
	       wanted->value.s);
	append(f->evidence, "its %s is %s; ", setting->noun, found);
	if (wanted->holders)
		append(f->evidence, "%u like %s %s", wanted->holders,
		       wanted->holders == 1 ? "port has" : "ports have", wanted->value.s);
	else
		append(f->evidence, "the map says %s", wanted->value.s);
	append(f->cause, "%s",
	       ample ? "The port was upgraded or set up apart from the rest." : setting->cause);
	if (ample)
		append(f->fix, "If that is meant, say so in the map.");
	else
		setting->fix(f, port, wanted->value.s);
}

bool check_setting(const struct audited *port, const struct port_setting *setting)
{
	struct tally wanted = { setting->wanted ? setting->wanted(port) : (struct word){ "" } };
	struct word found = setting->found(port);
	unsigned int voters = 0;

	if (!wanted.value.s[0] && found.s[0])
		wanted = usual_value(port, setting, &voters);
	if (found.s[0] && voters != 1) {
		if (strcmp(found.s, wanted.value.s)) {
			setting_fails(port, setting, found.s, &wanted);
			return false;
		}
		audit_pass(port->audit, setting->name, port->name, "%s, as %s", found.s,
			   voters ? "on like ports" : "the map says");
	} else if (!found.s[0] && (port->fabric || wanted.value.s[0])) {
		port_unknown(port, setting->name);
	} else if (port->fabric) {
		audit_skip(port->audit, setting->name, port->name,
			   "the map is silent, and there is no like port to compare with");
	}
	return true;
}
