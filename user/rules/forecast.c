// SPDX-License-Identifier: GPL-2.0-only
/* The frame of a forecast: the right settings, flaws in nccl.conf, the rails, and what is not known. */
#include <stdarg.h>
#include "lib/addr.h"
#include "rules/forecast.h"
#include "rules/rails.h"

void forecast_raise(struct forecast *forecast, struct advice *a, const char *code,
		    enum severity severity, const char *summary, ...)
{
	struct finding *f = a->f;
	va_list args;

	va_start(args, summary);
	vsnprintf(f->summary, sizeof(f->summary), summary, args);
	va_end(args);
	f->code = code;
	f->severity = severity;
	if (!f->evidence[0])
		append(f->evidence, "predicted from this process's settings and surroundings");
	if (severity == SEVERITY_FAULT && f->expected_plane &&
	    (compute_planes(a->model) & a->model->s.tables.guessed)) {
		append(f->cause, " The planes were guessed; write a plane map to be sure.");
		f->severity = SEVERITY_WARNING;
	}
	advice_finish(a, "Start the job");
	*vec_push(&forecast->findings) = *f;
}

bool forecast_has_peers(const struct forecast *forecast)
{
	const struct resolved *master = &forecast->h->names[NAME_MASTER];

	return forecast->nr_peers || (master->n && !addr_is_loopback(master->addrs));
}

static void forecast_conf(struct forecast *forecast)
{
	static const char *const flaws[] = {
		[FLAW_BOM] =
			"The file begins with a byte-order mark, so NCCL ignores its first line.",
		[FLAW_EXPORT] =
			"The file is no shell script: NCCL ignores a line that begins with export.",
		[FLAW_SPACES] = "NCCL trims no spaces: they become part of the name or the value.",
		[FLAW_CASE] = "Names are in capitals, and NCCL ignores any other spelling.",
		[FLAW_QUOTES] = "NCCL removes no quotes: they become part of the value.",
		[FLAW_CRLF] =
			"The line ends in CRLF, and before 2.30 NCCL takes the carriage return as part of the value.",
	};

	for (int variable = 0; variable < SETTINGS; variable++) {
		const struct habitat_setting *setting = &forecast->h->settings[variable];
		const char *file = habitat_file(forecast->h, setting->flaw_origin);
		FORECAST_ADVICE(a, forecast);

		if (!setting->flaw)
			continue;
		append(a.f->evidence, "%s:%u", file, setting->flaw_line);
		advice_observe(&a, "%s", flaws[setting->flaw]);
		advice_act(
			&a,
			"Write it as %s=VALUE with nothing around either, and save the file as plain text with Unix line ends.",
			setting_name(variable));
		forecast_raise(forecast, &a, "setting-misread", SEVERITY_WARNING,
			       "NCCL would not read %s as it was meant", setting_name(variable));
	}
}

static bool has_compute_peer(const struct forecast *forecast)
{
	for (size_t i = 0; i < forecast->nr_peers; i++)
		if (ps_peer_planes(&forecast->model->s.tables, &forecast->peers[i]) &
		    compute_planes(forecast->model))
			return true;
	return false;
}

/* Rails that do not meet are a common design, and trouble only a job that crosses them. */
static void forecast_rails(struct forecast *forecast, const struct facts *facts,
			   struct advice *right)
{
	long long crossing = habitat_number(forecast->h, SET_NCCL_CROSS_NIC, 2);
	finding_list found = { 0 };

	rule_rails(facts, &found);
	vec_for_each(f, &found) {
		if (!strcmp(f->code, "rails-unrouted")) {
			advice_set(right, NCCL_CROSS_NIC, "0");
			if (!crossing)
				continue;
			if (crossing != 1 && !has_compute_peer(forecast))
				f->severity = SEVERITY_INFO;
		}
		*vec_push(&forecast->findings) = *f;
	}
	vec_free(&found);
	if (forecast->model->s.intents[ps_first_plane(rail_planes(forecast->model))].rails_apart)
		advice_set(right, NCCL_CROSS_NIC, "0");
}

static bool needs_gid_index(const struct advice *a)
{
	habitat_for_each(hca, a->h, hcas) {
		const struct habitat_gid *best = best_gid(a->model, a->h, hca);

		/* Before 2.21, NCCL takes index 0. */
		if (best && best->index && hca_is_rail(a->model, hca))
			return true;
	}
	return habitat_get(a->h, SET_NCCL_IB_GID_INDEX);
}

static void recommend(struct advice *a)
{
	const struct habitat *h = a->h;

	if (rail_planes(a->model)) {
		advise_nccl_rdma(a);
		advise_pkey(a);
		if (needs_gid_index(a))
			advise_gid(a);
		if (!ucx_allows_rdma(h))
			advice_set(a, UCX_TLS, "^tcp");
		if (mpi_shuns_ucx(h))
			advice_set(a, OMPI_MCA_pml, "ucx");
	} else if (compute_planes(a->model) && nccl_transport(h) == TRANSPORT_RDMA) {
		advice_set(a, NCCL_IB_DISABLE, "1");
	}
	advise_ucx_devices(a);
	advise_interfaces(a, SET_NCCL_SOCKET_IFNAME);
	advise_interfaces(a, SET_GLOO_SOCKET_IFNAME);
	/* Open MPI refuses to have both lists. */
	if (!habitat_get(h, SET_OMPI_MCA_btl_tcp_if_exclude))
		advise_interfaces(a, SET_OMPI_MCA_btl_tcp_if_include);
}

static void admit_blindness(struct forecast *forecast, const struct facts *facts)
{
	const struct habitat *h = forecast->h;
	struct model *model = forecast->model;

	if (!habitat_knows(h, PART_SETTINGS))
		model_blind(model, "the job's settings: together they are longer than %zu bytes",
			    sizeof(h->values));
	else if (!habitat_knows(h, PART_CONF))
		model_blind(
			model,
			"the settings in nccl.conf: one is too large, or is not a regular file");
	if (!habitat_knows(h, PART_INTERFACES))
		model_blind(
			model,
			"the interfaces that libraries would choose: their addresses cannot be read");
	else if (facts->routing.failed)
		model_blind(model, "the rails' routes: %s", facts->routing.unread);
	if (!habitat_knows(h, PART_DEVICES))
		model_blind(model,
			    "the RDMA devices: /sys is not mounted, or has more than %d ports",
			    HABITAT_HCAS);
	if (!rail_planes(model) || !h->nr_hcas)
		return;
	if (!habitat_knows(h, PART_NODES))
		model_blind(
			model,
			"whether the job may open the RDMA devices: /dev/infiniband cannot be read");
	if (!habitat_knows(h, PART_LIBRARIES))
		model_blind(model,
			    "whether the job has libibverbs: its libraries cannot be listed");
	if (!habitat_knows(h, PART_LIMITS))
		model_blind(model, "the job's locked-memory limit");
}

void forecast_make(struct forecast *forecast, const struct facts *facts)
{
	FORECAST_ADVICE(right, forecast);

	forecast_list_choices(forecast);
	forecast_conf(forecast);
	forecast_transports(forecast);
	if (habitat_knows(forecast->h, PART_INTERFACES))
		forecast_addresses(forecast);
	forecast_rails(forecast, facts, &right);
	rules_finish(forecast->model, &forecast->findings);

	recommend(&right);
	forecast->right = right.settings;
	admit_blindness(forecast, facts);
}

void forecast_free(struct forecast *forecast)
{
	vec_free(&forecast->choices);
	vec_free(&forecast->findings);
}
