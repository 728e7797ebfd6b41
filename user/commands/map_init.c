// SPDX-License-Identifier: GPL-2.0-only
/* Drafts a map, and tries it on the node as it goes: what is audited is the very text that is printed. */
#include "commands/commands.h"
#include "sources/facts.h"
#include "sources/mapfile.h"
#include "views/draft.h"

/* Sound designs that the audit remarks on until the map states them. */
static const struct {
	enum ps_role role;
	const char *key, *value, *comment;
} statements[] = {
	{ PS_ROLE_COMPUTE, "cross_rail", "forbid",
	  "the rails have no routes to each other (please decide)" },
	{ PS_ROLE_COMPUTE, "shared_subnet", "true",
	  "ARP is set up for it, with no source rules (please decide)" },
	{ PS_ROLE_OOB, "shared_nic", "true", "the BMC uses a host NIC (please decide)" },
};

/* Makes @facts those of the node under @draft. */
static int apply(struct facts *facts, const struct draft *draft, struct error *error)
{
	CLEANUP(freep) char *text = draft_text(draft, facts);
	struct model *old = facts->model;

	map_free(&facts->map);
	if (mapfile_parse("the draft", text, &facts->map, error))
		return -EINVAL;
	facts->model = model_new();
	model_compile(facts->model, &facts->map, &facts->node);
	copy_name(facts->model->s.hostname, old->s.hostname);
	facts->model->s.now = old->s.now;
	model_free(old);
	return 0;
}

static unsigned int count_failures(const struct facts *facts)
{
	CLEANUP(audit_free) struct audit audit = { 0 };

	audit_run(&audit, facts);
	return audit_count(&audit, AUDIT_GROUPS, CHECK_FAILED);
}

/* Keeps each statement that settles a finding. */
static int add_statements(struct draft *draft, struct facts *facts, struct error *error)
{
	for (size_t i = 0; i < ARRAY_SIZE(statements); i++) {
		unsigned int before = count_failures(facts);

		if (!before || !draft_has(draft, statements[i].role))
			continue;
		draft_add(draft, statements[i].role, statements[i].key, "%s", statements[i].value)
			->comment = statements[i].comment;
		if (apply(facts, draft, error))
			return -EINVAL;
		draft->keys.n -= count_failures(facts) >= before;
		if (apply(facts, draft, error))
			return -EINVAL;
	}
	return 0;
}

static int make_draft(struct draft *draft, struct facts *facts, struct error *error)
{
	draft_ports(draft, facts);
	if (!draft->ports.n || draft->ports.at[draft->ports.n - 1].guess.role == PS_ROLE_NONE)
		return fail(
			error, -ENODEV,
			"no port is in use on this node, so there is nothing to draft a map from");
	if (apply(facts, draft, error))
		return -EINVAL;
	draft_keys(draft, facts);
	if (apply(facts, draft, error))
		return -EINVAL;

	/* The kernel's answers were to the inferred map's questions. */
	facts_read_routing(facts);
	return add_statements(draft, facts, error);
}

int command_map_init(const struct options *options)
{
	CLEANUP(facts_free) struct facts facts = { 0 };
	CLEANUP(draft_free) struct draft draft = { 0 };
	CLEANUP(audit_free) struct audit audit = { 0 };
	struct output out = { .json = options->json };
	struct error error;

	if (facts_collect(&facts, NULL, &(struct collector_options){ .no_map = true }, false,
			  &error) ||
	    make_draft(&draft, &facts, &error))
		return log_failure(&error);
	audit_run(&audit, &facts);
	return output_finish(&out, view_draft(&out, &draft, &audit));
}
