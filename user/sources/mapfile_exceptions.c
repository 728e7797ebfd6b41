// SPDX-License-Identifier: GPL-2.0-only
#include <stdint.h>
#include <time.h>
#include "model/finding.h"
#include "sources/mapfile_exceptions.h"
#include "sources/mapfile_values.h"

#define MAX_COMMANDS 256
#define MAX_WAIVERS 256
#define DAY_SECONDS 86400

struct allow_reader {
	struct exceptions *exceptions;
	__u16 planes;
};

static int add_allowance(struct yamlfile *file, const yaml_node_t *item, struct allow_reader *r,
			 struct ps_allowance allowance)
{
	if (r->exceptions->allowances.n == PS_MAX_ALLOWANCES)
		return yamlfile_fail(file, item,
				     "past the limit of %d allowed peers and services; use ranges",
				     PS_MAX_ALLOWANCES);
	allowance.peers.planes = r->planes;
	*vec_push(&r->exceptions->allowances) = allowance;
	return 0;
}

static int allow_service(struct yamlfile *file, const yaml_node_t *item, void *context)
{
	service_list services = { 0 };
	int err = mapfile_service(file, item, &services);

	vec_for_each(service, &services)
		err = err   ?:
			      add_allowance(file, item, context,
					    (struct ps_allowance){ .service = *service });
	vec_free(&services);
	return err;
}

static int allow_peer(struct yamlfile *file, const yaml_node_t *item, void *context)
{
	struct ps_allowance allowance = { 0 };

	return mapfile_subnet(file, item, &allowance.peers) ?:
		       add_allowance(file, item, context, allowance);
}

/* The kernel keeps only the start of a command's name, and none of its directory. */
static int read_command(const struct yamlfile *file, const yaml_node_t *value, char *pattern,
			size_t size)
{
	int err = mapfile_text(file, "a command", value, pattern, size);

	if (!err && *pattern == '/')
		return yamlfile_fail(file, value, "give the command's name alone, as in \"%s\"",
				     strrchr(pattern, '/') + 1);
	if (!err && !strpbrk(pattern, "*?["))
		pattern[PS_COMM - 1] = '\0';
	return err;
}

static int allow_command(struct yamlfile *file, const yaml_node_t *item, void *context)
{
	struct allow_reader *r = context;
	struct allowed_command *command;

	if (r->exceptions->commands.n == MAX_COMMANDS)
		return yamlfile_fail(file, item, "past the limit of %d allowed commands; use globs",
				     MAX_COMMANDS);
	command = vec_push(&r->exceptions->commands);
	command->planes = r->planes;
	return read_command(file, item, command->pattern, sizeof(command->pattern));
}

static int read_allow_key(struct yamlfile *file, const yaml_node_t *key, const yaml_node_t *value,
			  void *context)
{
	static const char *const keys[] = { "services", "peers", "commands", NULL };
	static yamlfile_item_reader *const readers[] = { allow_service, allow_peer, allow_command };
	int choice = yamlfile_choose(file, key, "key", keys);

	return choice < 0 ? choice : yamlfile_each_item(file, value, readers[choice], context);
}

int mapfile_read_allow(struct yamlfile *file, const yaml_node_t *value, unsigned int plane,
		       struct exceptions *exceptions)
{
	return yamlfile_each_pair(file, value, read_allow_key,
				  &(struct allow_reader){ exceptions, PS_PLANE_BIT(plane) });
}

static int read_expiry(const struct yamlfile *file, const yaml_node_t *value, struct waiver *waiver)
{
	const char *text = yamlfile_text(value) ?: "";
	struct tm day = { 0 };
	const char *end = strptime(text, "%Y-%m-%d", &day);
	int day_of_month = day.tm_mday;

	/* timegm() would take 30 February for a day in March. */
	waiver->until = timegm(&day) + DAY_SECONDS;
	if (!end || *end || day.tm_mday != day_of_month || day.tm_year < 100)
		return yamlfile_fail(file, value, "\"%.64s\" is not a date; write it as 2027-01-31",
				     text);
	strftime(waiver->expires, sizeof(waiver->expires), "%F", &day);
	return 0;
}

/* A waiver with a misspelt code would waive nothing, and nobody would know until they were paged. */
static int read_code(const struct yamlfile *file, const yaml_node_t *value, struct waiver *waiver)
{
	struct suggestion similar = { .typed = yamlfile_text(value) ?: "" };

	for (const char *const *code = waivable_codes; *code; code++)
		suggestion_offer(&similar, *code);
	if (!similar.best)
		return yamlfile_fail(file, value, "\"%.64s\" is not the code of a finding",
				     similar.typed);
	if (similar.distance)
		return yamlfile_fail(file, value, "unknown code \"%.64s\"; did you mean \"%s\"?",
				     similar.typed, similar.best);
	copy_name(waiver->code, similar.best);
	return 0;
}

static int read_waiver_key(struct yamlfile *file, const yaml_node_t *key, const yaml_node_t *value,
			   void *context)
{
	enum { CODE, NODE, PORT, COMMAND, JOB, REASON, EXPIRES };
	static const char *const keys[] = { "code", "node",   "port",	 "command",
					    "job",  "reason", "expires", NULL };
	int choice = yamlfile_choose(file, key, "key", keys);
	struct waiver *w = context;
	__u64 job = 0;

	switch (choice) {
	case CODE:
		return read_code(file, value, w);
	case NODE:
		return mapfile_text(file, "a node", value, w->node, sizeof(w->node));
	case PORT:
		return mapfile_text(file, "a port", value, w->port, sizeof(w->port));
	case COMMAND:
		return read_command(file, value, w->command, sizeof(w->command));
	case JOB:
		choice = mapfile_number(file, key, value, 1, UINT32_MAX, &job);
		w->job = job;
		return choice;
	case REASON:
		return mapfile_text(file, "a reason", value, w->reason, sizeof(w->reason));
	case EXPIRES:
		return read_expiry(file, value, w);
	default:
		return choice;
	}
}

static int read_waiver(struct yamlfile *file, const yaml_node_t *item,
		       struct exceptions *exceptions)
{
	struct waiver waiver = { 0 };
	int err = yamlfile_each_pair(file, item, read_waiver_key, &waiver);

	if (err)
		return err;
	if (!waiver.code[0] || !waiver.reason[0] || !waiver.expires[0])
		return yamlfile_fail(file, item, "this waiver needs \"%s:\"",
				     !waiver.code[0]   ? "code" :
				     !waiver.reason[0] ? "reason" :
							 "expires");
	if (exceptions->waivers.n == MAX_WAIVERS)
		return yamlfile_fail(file, item, "past the limit of %d waivers; remove the expired",
				     MAX_WAIVERS);
	*vec_push(&exceptions->waivers) = waiver;
	return 0;
}

int mapfile_read_waivers(struct yamlfile *file, const yaml_node_t *value,
			 struct exceptions *exceptions)
{
	int err = 0;

	if (yamlfile_is_null(value))
		return 0;
	if (value->type != YAML_SEQUENCE_NODE)
		return yamlfile_fail(file, value, "expected a list; start each waiver with a dash");
	for (const int *id = value->data.sequence.items.start;
	     !err && id < value->data.sequence.items.top; id++)
		err = read_waiver(file, yaml_document_get_node(&file->document, *id), exceptions);
	return err;
}
