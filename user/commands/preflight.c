// SPDX-License-Identifier: GPL-2.0-only
/* Predicts a job's choices from where it is run, with the job's own rights. */
#include "agent/client.h"
#include "commands/commands.h"
#include "lib/addr.h"
#include "sources/files.h"
#include "sources/inspect.h"
#include "sources/routing.h"
#include "views/preflight.h"

static int resolve_peers(const struct options *options, union ps_addr *peers, struct error *error)
{
	if (options->nr_words > HABITAT_PEERS)
		return fail(error, -E2BIG, "preflight takes at most %d peers", HABITAT_PEERS);
	if (options->nr_words && !files_are_live())
		return fail(error, -EINVAL, "--root has no routes, so it takes no peers");
	for (int i = 0; i < options->nr_words; i++) {
		struct resolved peer = { 0 };

		copy_name(peer.name, options->words[i]);
		resolve_name(&peer);
		if (!peer.n)
			return fail(error, -ENOENT,
				    "the peer \"%s\" is no address, and does not resolve to one",
				    peer.name);
		peers[i] = peer.addrs[0];
	}
	return 0;
}

/*
 * Whether the agent's ports are the ones here. From another network namespace its planes still
 * hold, but its netdevs' numbers mean nothing.
 */
static bool shares_namespace(const struct model *agents, const struct node *node)
{
	vec_for_each(address, &agents->addresses) {
		const struct link *link = node_link(node, address->ifindex);

		if (!link || strcmp(link->name, address->netdev))
			return false;
	}
	return true;
}

/* The agent's planes are the node's. A container may lack the map, and the ports that it names. */
static struct model *ask_agent(const struct options *options)
{
	struct model *model = NULL;
	struct error error;
	int err = options->collector.map_path || !files_are_live() ?
			  -ESRCH :
			  client_fetch(0, &model, &error);

	if (!err)
		return model;
	if (err != -ESRCH)
		log_line("%s; going on without it", error.text);
	model_free(model);
	return NULL;
}

static void inspect(struct habitat *h, const struct facts *facts, const struct forecast *forecast)
{
	if (files_exist("/sys/class"))
		habitat_learn(h, PART_DEVICES);
	vec_for_each(port, &facts->node.rdma_ports)
		habitat_add_hca(h, port);
	inspect_self(h, forecast->peers, forecast->nr_peers);
	if (!habitat_knows(h, PART_INTERFACES))
		model_lend_interfaces(facts->model, h);
	for (size_t i = 0; i < forecast->nr_peers; i++) {
		const union ps_addr *peer = &forecast->peers[i];
		const struct address *from = model_address_on(
			facts->model, ps_first_plane(ps_peer_planes(&facts->model->s.tables, peer)),
			peer);

		if (from)
			inspect_route(h, peer, &from->addr, from->ifindex);
	}
}

int command_preflight(const struct options *options)
{
	CLEANUP(freep) struct habitat *h = must(calloc(1, sizeof(*h)));
	CLEANUP(facts_free) struct facts facts = { 0 };
	CLEANUP(model_freep) struct model *agents = NULL;
	union ps_addr peers[HABITAT_PEERS];
	CLEANUP(forecast_free)
	struct forecast forecast = { .h = h, .peers = peers, .nr_peers = options->nr_words };
	struct output out = { .json = options->json };
	struct error error;

	if (resolve_peers(options, peers, &error))
		return log_failure(&error);
	facts.model = collect_ports(&options->collector, &facts.node, &error);
	if (!facts.model)
		return log_failure(&error);
	agents = ask_agent(options);
	if (agents && shares_namespace(agents, &facts.node)) {
		model_free(facts.model);
		facts.model = agents;
		agents = NULL;
	}
	routing_read(&facts.routing, facts.model, &facts.node);
	inspect(h, &facts, &forecast);

	forecast.model = agents ?: facts.model;
	/* What keeps the agent from seeing traffic hides nothing from a forecast. */
	forecast.model->blind.n = 0;
	forecast_make(&forecast, &facts);
	return output_finish(&out, (options->env ? view_right_settings :
						   view_preflight)(&out, &forecast));
}
