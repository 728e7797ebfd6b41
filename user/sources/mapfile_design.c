// SPDX-License-Identifier: GPL-2.0-only
#include <ctype.h>
#include <stddef.h>
#include "lib/text.h"
#include "sources/mapfile_design.h"

#define ANY_ROLE (~0U)
#define ONLY(role) (1U << PS_ROLE_##role)

/* Each of these reads a setting into the field that its row of the table names. */

static int read_rate(const struct setting *s, void *mbps)
{
	return mapfile_rate(s, mbps);
}

static int read_wish(const struct setting *s, void *wish)
{
	bool yes = false;
	int err = mapfile_flag(s, &yes);

	*(enum wish *)wish = yes ? WISH_YES : WISH_NO;
	return err;
}

static int read_text(const struct setting *s, void *text)
{
	if (yamlfile_is_null(s->value))
		return 0;
	return mapfile_text(s->file, yamlfile_text(s->key), s->value, text, DESIGN_TEXT);
}

/* ibstat writes "4X", and lspci "x16". */
static int read_lanes(const struct setting *s, void *field)
{
	const char *text = yamlfile_text(s->value) ?: "";
	__u64 *lanes = field;
	char *rest;

	*lanes = strtoul(text + (tolower((unsigned char)*text) == 'x'), &rest, 10);
	if ((*rest && strcasecmp(rest, "x")) || !*lanes || *lanes > 32)
		return yamlfile_fail(s->file, s->value, "%s takes 1 to 32 lanes, as in 4 or x16",
				     yamlfile_text(s->key));
	return 0;
}

static int read_generation(const struct setting *s, void *generation)
{
	return mapfile_number(s->file, s->key, s->value, 1, 7, generation);
}

static int read_members(const struct setting *s, void *members)
{
	return mapfile_number(s->file, s->key, s->value, 1, 64, members);
}

static int read_fec(const struct setting *s, void *fec)
{
	static const char *const words[] = { "off", "baser", "rs", "llrs", NULL };

	return mapfile_word(s, words, fec, sizeof(NO_DESIGN.fec));
}

static int read_link(const struct setting *s, void *link)
{
	static const char *const words[] = { "infiniband", "ethernet", NULL };

	return mapfile_word(s, words, link, sizeof(NO_DESIGN.link));
}

static int read_vlan(const struct setting *s, void *vlan)
{
	__u64 id = 0;
	int err = mapfile_number(s->file, s->key, s->value, 0, MAX_VLAN, &id);

	*(int *)vlan = id;
	return err;
}

static int read_globs(const struct setting *s, void *globs)
{
	return yamlfile_each_item(s->file, s->value, mapfile_add_glob, globs);
}

static int read_bond_mode(const struct setting *s, void *mode)
{
	static const char *const words[] = { "balance-rr",  "active-backup",
					     "balance-xor", "broadcast",
					     "802.3ad",	    "balance-tlb",
					     "balance-alb", NULL };

	return mapfile_word(s, words, mode, sizeof(NO_DESIGN.bond_mode));
}

static int read_priority(struct yamlfile *file, const yaml_node_t *item, void *pfc)
{
	__u64 priority;

	if (text_parse_number(yamlfile_text(item), &priority) || priority > 7)
		return yamlfile_fail(file, item,
				     "pfc takes priorities from 0 to 7, as in [3], or [] for none");
	*(int *)pfc |= 1 << priority;
	return 0;
}

static int read_pfc(const struct setting *s, void *pfc)
{
	*(int *)pfc = yamlfile_is_null(s->value) ? NOT_STATED : 0;
	return yamlfile_each_item(s->file, s->value, read_priority, pfc);
}

/* A traffic class is a DSCP above @shift bits of ECN. */
static int read_marking(const struct setting *s, int shift, int *dscp)
{
	__u64 value;
	int err = mapfile_number(s->file, s->key, s->value, 0, (64 << shift) - 1, &value);

	if (err)
		return err;
	if (*dscp != NOT_STATED && *dscp != (int)(value >> shift))
		return yamlfile_fail(
			s->file, s->value,
			"dscp and traffic_class disagree, at DSCP %d and %llu; remove one", *dscp,
			value >> shift);
	*dscp = value >> shift;
	return 0;
}

static int read_dscp(const struct setting *s, void *dscp)
{
	return read_marking(s, 0, dscp);
}

static int read_class(const struct setting *s, void *dscp)
{
	return read_marking(s, 2, dscp);
}

static int read_sources(const struct setting *s, void *subnets)
{
	return yamlfile_each_item(s->file, s->value, mapfile_add_subnet, subnets);
}

static int read_services(const struct setting *s, void *services)
{
	return yamlfile_each_item(s->file, s->value, mapfile_add_service, services);
}

int mapfile_read_endpoints(const struct setting *s, bool must_answer, endpoint_list *endpoints)
{
	size_t first = endpoints->n;
	int err = yamlfile_each_item(s->file, s->value, mapfile_add_endpoint, endpoints);

	for (size_t i = first; i < endpoints->n; i++)
		endpoints->at[i].must_answer = must_answer;
	return err;
}

static int read_must_reach(const struct setting *s, void *endpoints)
{
	return mapfile_read_endpoints(s, true, endpoints);
}

static int read_must_not_reach(const struct setting *s, void *endpoints)
{
	return mapfile_read_endpoints(s, false, endpoints);
}

static int read_pass_mark(const struct setting *s, void *marks)
{
	if (marks_parse_bandwidth(yamlfile_text(s->value) ?: "", marks))
		return yamlfile_fail(s->file, s->value, "pass_mark takes " MARK_FORMS);
	return 0;
}

static int read_pass_latency(const struct setting *s, void *marks)
{
	if (marks_parse_latency(yamlfile_text(s->value) ?: "", marks))
		return yamlfile_fail(s->file, s->value, "pass_latency takes " LATENCY_FORMS);
	return 0;
}

static const struct {
	const char *name;
	int (*read)(const struct setting *s, void *field);
	size_t offset;
	unsigned int roles;
} keys[] = {
#define FIELD(name) offsetof(struct design, name)
	{ "link", read_link, FIELD(link), ANY_ROLE },
	{ "speed", read_rate, FIELD(speed_mbps), ANY_ROLE },
	{ "width", read_lanes, FIELD(width), ANY_ROLE },
	{ "pcie_width", read_lanes, FIELD(pcie_width), ANY_ROLE },
	{ "pcie_generation", read_generation, FIELD(pcie_generation), ANY_ROLE },
	{ "fec", read_fec, FIELD(fec), ANY_ROLE },
	{ "bond_mode", read_bond_mode, FIELD(bond_mode), ANY_ROLE },
	{ "bond_members", read_members, FIELD(bond_members), ANY_ROLE },
	{ "pfc", read_pfc, FIELD(pfc), ANY_ROLE },
	{ "dscp", read_dscp, FIELD(dscp), ANY_ROLE },
	{ "traffic_class", read_class, FIELD(dscp), ANY_ROLE },
	{ "ecn", read_wish, FIELD(ecn), ANY_ROLE },
	{ "global_pause", read_wish, FIELD(global_pause), ANY_ROLE },
	{ "switches", read_globs, FIELD(switches), ANY_ROLE },
	{ "transceivers", read_globs, FIELD(transceivers), ANY_ROLE },
	{ "firmware", read_globs, FIELD(firmware), ANY_ROLE },
	{ "gpudirect", read_wish, FIELD(gpudirect), ONLY(COMPUTE) | ONLY(STORAGE) },
	{ "acs", read_wish, FIELD(acs), ONLY(COMPUTE) },
	{ "shared_nic", read_wish, FIELD(shared_nic), ONLY(OOB) },
	{ "vlan", read_vlan, FIELD(vlan), ONLY(OOB) },
	{ "forwarding", read_wish, FIELD(forwarding), ANY_ROLE },
	{ "default_route", read_wish, FIELD(default_route), ANY_ROLE },
	{ "must_reach", read_must_reach, FIELD(endpoints), ANY_ROLE },
	{ "must_not_reach", read_must_not_reach, FIELD(endpoints), ANY_ROLE },
	{ "owner", read_text, FIELD(owner), ANY_ROLE },
	{ "telemetry", read_text, FIELD(telemetry), ANY_ROLE },
	{ "permitted_sources", read_sources, FIELD(permitted_sources), ANY_ROLE },
	{ "permitted_services", read_services, FIELD(permitted_services), ANY_ROLE },
	{ "capacity", read_rate, FIELD(capacity_mbps), ANY_ROLE },
	{ "capacity_after_fault", read_rate, FIELD(degraded_mbps), ANY_ROLE },
	{ "pass_mark", read_pass_mark, FIELD(marks), ANY_ROLE },
	{ "pass_latency", read_pass_latency, FIELD(marks), ANY_ROLE },
};

const char *mapfile_design_key(size_t i)
{
	return i < ARRAY_SIZE(keys) ? keys[i].name : NULL;
}

unsigned int mapfile_design_roles(size_t i)
{
	return keys[i].roles;
}

int mapfile_read_design(size_t i, const struct setting *s, struct design *design)
{
	return keys[i].read(s, (char *)design + keys[i].offset);
}

static int read_record_key(struct yamlfile *file, const yaml_node_t *key, const yaml_node_t *value,
			   void *context)
{
	static const char *const names[] = { "result", "by", "date", "note", NULL };
	static const char *const results[] = { "failed", "passed", NULL };
	struct acceptance *test = context;
	char *const texts[] = { NULL, test->by, test->date, test->note };
	int choice = yamlfile_choose(file, key, "key", names);

	if (choice < 0)
		return choice;
	if (texts[choice])
		return read_text(&(struct setting){ file, key, value }, texts[choice]);
	choice = yamlfile_choose(file, value, "result", results);
	test->passed = choice ? WISH_YES : WISH_NO;
	return MIN(choice, 0);
}

int mapfile_read_acceptance(struct yamlfile *file, const yaml_node_t *key, const yaml_node_t *value,
			    void *tests)
{
	int choice = yamlfile_choose(file, key, "acceptance test", acceptance_names), err;
	struct acceptance *test;

	if (choice < 0)
		return choice;
	test = (struct acceptance *)tests + choice;
	err = yamlfile_each_pair(file, value, read_record_key, test);
	if (!err && test->passed == WISH_UNSTATED)
		return yamlfile_fail(file, key, "%s needs \"result: passed\" or \"result: failed\"",
				     acceptance_names[choice]);
	return err;
}
