// SPDX-License-Identifier: GPL-2.0-only
/* Each setting of each port, across the nodes of a kind: which value is usual, and who lacks it. */
#include "rules/drift.h"
#include "rules/drift_kinds.h"

/* The nodes that have one value. */
struct side {
	struct trait sample;
	VEC(__u32) members;
};

typedef VEC(struct side) side_list;

/* One setting in which some nodes differ, on one port or, once merged, on several. */
struct difference {
	side_list sides; /* the usual one and an odd one, or with a tie, all of them */
	size_t nr_usual; /* 0 in a tie */
	__u64 key; /* equal for those that say the same of other ports */
};

typedef VEC(struct difference) difference_list;

const char *aspect_name(enum aspect aspect)
{
	return aspect_rules[aspect].name;
}

static int compare_columns(const struct trait *x, const struct trait *y)
{
	return COMPARE(x->kind, y->kind)	     ?:
		       COMPARE(x->slot, y->slot)     ?:
		       COMPARE(x->aspect, y->aspect) ?:
		       COMPARE(x->about, y->about)   ?:
						       COMPARE(x->scope, y->scope);
}

static int by_column(const void *a, const void *b)
{
	const struct trait *x = a, *y = b;

	return compare_columns(x, y)		   ?:
		       COMPARE(x->value, y->value) ?:
						     COMPARE(x->member, y->member);
}

/* What the map asks for comes first; then what most nodes have; then what is better. */
static int compare_claims(const struct side *x, const struct side *y)
{
	return COMPARE(y->sample.wanted, x->sample.wanted) ?:
		       COMPARE(y->members.n, x->members.n) ?:
							     COMPARE(y->sample.rank, x->sample.rank);
}

static int by_claim(const void *a, const void *b)
{
	const struct side *x = a, *y = b;

	return compare_claims(x, y) ?: COMPARE(*x->members.at, *y->members.at);
}

static void sides_free(side_list *sides)
{
	vec_for_each(side, sides)
		vec_free(&side->members);
	vec_free(sides);
}

/* A port that is down or missing has lost its routes too, and that is said once. */
static bool could_have(const struct member *member, const struct trait *trait)
{
	const struct fleet_port *port = member_port(member, trait->slot);

	return trait->aspect == ASPECT_PRESENCE ||
	       (member->routed && (trait->slot == NO_SLOT || (port && port->up)));
}

static void add_absent(struct fleet *fleet, const struct trait *column, size_t n, side_list *sides)
{
	const struct kind *kind = &fleet->kinds.at[column->kind];
	CLEANUP(freep) bool *has = NULL;
	struct side absent = { *column };

	if (n == kind->members.n)
		return;
	has = must(calloc(fleet->members.n, sizeof(*has)));
	for (size_t i = 0; i < n; i++)
		has[column[i].member] = true;
	vec_for_each(member, &kind->members)
		if (!has[*member] && could_have(&fleet->members.at[*member], column))
			*vec_push(&absent.members) = *member;

	absent.sample.value = fleet_string(fleet, aspect_rules[column->aspect].absent);
	absent.sample.shown = absent.sample.value;
	absent.sample.rank = 0;
	if (!absent.members.n)
		return;
	absent.sample.member = *absent.members.at;
	*vec_push(sides) = absent;
}

/* The unknown sort first, and take no side. */
static void take_sides(struct comparison *c, const struct trait *column, size_t n, side_list *sides)
{
	struct gap *gap = &c->gaps[column->aspect];
	struct side *side = NULL;

	if (!column[n - 1].value) {
		gap->everywhere = true;
		return;
	}
	for (const struct trait *trait = column; trait < column + n; trait++) {
		if (!trait->value) {
			*vec_push(&gap->nodes) = c->fleet->members.at[trait->member].name;
			c->standings[trait->member] =
				MAX(c->standings[trait->member], STANDING_UNSURE);
			continue;
		}
		if (!side || side->sample.value != trait->value) {
			side = vec_push(sides);
			side->sample = *trait;
		}
		side->sample.wanted |= trait->wanted;
		*vec_push(&side->members) = trait->member;
	}
	if (aspect_rules[column->aspect].absent)
		add_absent(c->fleet, column, n, sides);
	vec_sort(sides, by_claim);
}

static __u64 mix(__u64 hash, __u64 value)
{
	hash = (hash ^ value) * 0x9e3779b97f4a7c15ULL;
	return hash ^ hash >> 32;
}

static void add_difference(difference_list *differences, side_list sides, size_t nr_usual)
{
	const struct trait *first = &sides.at->sample;
	__u64 key =
		mix(mix(mix(first->aspect, !nr_usual), (size_t)first->about), (size_t)first->scope);

	vec_for_each(side, &sides) {
		key = mix(key,
			  aspect_rules[first->aspect].per_port ? 1 : (size_t)side->sample.value);
		/* The usual side is everybody else, who vary from port to port. */
		for (size_t i = 0; (side > sides.at || !nr_usual) && i < side->members.n; i++)
			key = mix(key, side->members.at[i] + 2);
	}
	*vec_push(differences) = (struct difference){ sides, nr_usual, key };
}

static void judge_column(struct comparison *c, const struct trait *column, size_t n,
			 difference_list *differences)
{
	const struct aspect_rule *rule = &aspect_rules[column->aspect];
	const struct kind *kind = &c->fleet->kinds.at[column->kind];
	CLEANUP(sides_free) side_list sides = { 0 };

	if (kind->members.n < 2 || (column->slot != NO_SLOT && column->aspect >= ASPECT_PLANES &&
				    !kind->slots.at[column->slot].used))
		return;
	take_sides(c, column, n, &sides);
	if (sides.n < 2 || (rule->needs_majority && 2 * sides.at->members.n <= n))
		return;

	if (!compare_claims(&sides.at[0], &sides.at[1])) {
		add_difference(differences, sides, 0);
		sides = (side_list){ 0 };
		return;
	}
	for (size_t i = 1; i < sides.n; i++) {
		side_list pair = { 0 };

		vec_extend(&pair, 2)->sample = sides.at->sample;
		*vec_push(&pair.at->members) = *sides.at->members.at;
		pair.at[1] = sides.at[i];
		sides.at[i] = (struct side){ 0 };
		add_difference(differences, pair, sides.at->members.n);
	}
}

static struct word side_names(const struct fleet *fleet, const struct side *side)
{
	name_list names = { 0 };
	struct word word;

	vec_for_each(member, &side->members)
		*vec_push(&names) = fleet->members.at[*member].name;
	word = drift_names(&names);
	vec_free(&names);
	return word;
}

/* One side's value in @n merged differences. */
static const char *side_value(struct fleet *fleet, const struct difference *d, size_t n,
			      size_t side)
{
	char text[TEXT_MAX / 4] = "";

	for (size_t i = 0; i < (aspect_rules[d->sides.at->sample.aspect].per_port ? n : 1); i++)
		append_item(text, ",", d[i].sides.at[side].sample.shown);
	return fleet_string(fleet, text);
}

static bool lists(const char *list, const char *name)
{
	size_t length = strlen(name);

	for (const char *at = list; (at = strstr(at, name)); at++)
		if ((at == list || at[-1] == ',') && (!at[length] || at[length] == ','))
			return true;
	return false;
}

/* Jobs choose devices by name, from one list for every node. */
static void explain_names(const struct fleet *fleet, const struct difference *d, size_t n,
			  struct finding *f)
{
	const struct member *a = &fleet->members.at[*d->sides.at[0].members.at];
	const struct member *b = &fleet->members.at[*d->sides.at[1].members.at];

	if (a->hcas == b->hcas || !*a->hcas || !*b->hcas)
		return;
	for (size_t i = 0; i < n && f->severity != SEVERITY_FAULT; i++) {
		const char *name = d[i].sides.at->sample.value;

		if (!lists(a->hcas, name) || lists(b->hcas, name))
			continue;
		f->severity = SEVERITY_FAULT;
		append(f->cause,
		       " %s is compute on %s but not on %s, so no one list of names fits both.",
		       name, a->name, b->name);
	}
	append(f->fix, " Until then, each needs a list of its own:");
	vec_for_each(side, &d->sides) {
		char hcas[TEXT_MAX / 2] = "=";

		append(hcas, "%s", fleet->members.at[*side->members.at].hcas);
		append(f->fix, "%s on %s, NCCL_IB_HCA=", side > d->sides.at ? ";" : "",
		       side == d->sides.at && d->nr_usual > 1 ? "the others" :
								side_names(fleet, side).s);
		text_append_quoted(f->fix, sizeof(f->fix), hcas);
	}
}

static void describe(struct fleet *fleet, const struct difference *d, size_t n, struct drift *drift)
{
	const struct trait *usual = &d->sides.at->sample;
	const struct aspect_rule *rule = &aspect_rules[usual->aspect];
	struct finding *f = &drift->finding;
	char what[TEXT_MAX / 8] = "";

	/* In the order of their values, where each has its own. */
	for (size_t i = 0; rule->per_port && i < drift->ports.n; i++)
		append_item(what, ",", drift->ports.at[i]);
	if (!rule->per_port)
		copy_name(what, drift_names(&drift->ports).s);
	if (usual->about)
		append_item(what, " ", usual->about);
	if (!rule->unnamed || !d->nr_usual)
		append_item(what, " ", rule->name);

	if (d->nr_usual) {
		drift->usual = side_value(fleet, d, n, 0);
		drift->value = side_value(fleet, d, n, 1);
		append(f->summary, "%s: %s %s (%s %s)", drift_names(&drift->nodes).s, what,
		       drift->value,
		       d->nr_usual > 1 ? "others" : fleet->members.at[usual->member].name,
		       drift->usual);
	} else {
		append(f->summary, "%s disagree on %s, with no majority",
		       drift_names(&drift->nodes).s, what);
	}

	vec_for_each(side, &d->sides) {
		append(f->evidence, "%s%s on %s", *f->evidence ? "; " : "",
		       side_value(fleet, d, n, side - d->sides.at), side_names(fleet, side).s);
		if (side == d->sides.at && d->nr_usual > 1)
			append(f->evidence, " and %zu more", d->nr_usual - 1);
		if (side->sample.wanted)
			append(f->evidence, ", as the map asks");
	}
	for (size_t i = 0; usual->slot != NO_SLOT && i < n; i++) {
		const struct slot *slot =
			&fleet->kinds.at[usual->kind].slots.at[d[i].sides.at->sample.slot];

		if (*slot->identity != '/')
			append(f->evidence, "%s%s is at %.*s", i ? ", " : "; ", slot->label,
			       (int)strcspn(slot->identity, "/"), slot->identity);
	}
}

static void report(struct comparison *c, const struct difference *d, size_t n)
{
	const struct trait *usual = &d->sides.at[0].sample, *odd = &d->sides.at[1].sample;
	const struct aspect_rule *rule = &aspect_rules[usual->aspect];
	bool matters = usual->slot == NO_SLOT;
	struct drift *drift;

	for (size_t i = 0; !matters && i < n; i++)
		matters = c->fleet->kinds.at[usual->kind].slots.at[d[i].sides.at->sample.slot].used;
	/* To have more than the others is odd, but no fault. */
	drift = drift_add(c, rule->kind->code,
			  matters && odd->rank <= usual->rank ? rule->kind->severity :
								SEVERITY_WARNING);
	drift->aspect = rule->name;
	for (size_t i = 0; i < n; i++)
		for (size_t at = !!d->nr_usual; at < d->sides.n; at++)
			vec_for_each(member, &d[i].sides.at[at].members)
				drift_involve(c, drift, *member, d[i].sides.at->sample.slot);

	describe(c->fleet, d, n, drift);
	if (odd->rank > usual->rank) {
		append(drift->finding.cause,
		       "It has more than the others, whose own may be at fault.");
		append(drift->finding.fix, "Check which is meant, and state it in the plane map.");
		return;
	}
	copy_name(drift->finding.cause, rule->kind->cause);
	copy_name(drift->finding.fix, rule->kind->fix);
	if (usual->aspect == ASPECT_DEVICE)
		explain_names(c->fleet, d, n, &drift->finding);
}

static int by_key(const void *a, const void *b)
{
	const struct difference *x = a, *y = b;

	return COMPARE(x->key, y->key)		       ?:
		       COMPARE(x->sides.n, y->sides.n) ?:
		       COMPARE(x->sides.at->sample.slot, y->sides.at->sample.slot);
}

static bool says_the_same(const struct difference *a, const struct difference *b)
{
	return a->key == b->key && a->sides.n == b->sides.n &&
	       (a->sides.at->sample.slot == NO_SLOT) == (b->sides.at->sample.slot == NO_SLOT);
}

void drift_settings(struct comparison *c)
{
	typeof(c->fleet->traits) *traits = &c->fleet->traits;
	difference_list differences = { 0 };
	size_t n;

	vec_sort(traits, by_column);
	vec_for_each_run(column, n, traits, !compare_columns(column, &column[n]))
		judge_column(c, column, n, &differences);

	vec_sort(&differences, by_key);
	vec_for_each_run(first, n, &differences, says_the_same(first, &first[n]))
		report(c, first, n);
	vec_for_each(difference, &differences)
		sides_free(&difference->sides);
	vec_free(&differences);
}
