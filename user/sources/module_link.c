// SPDX-License-Identifier: GPL-2.0-only
#include "sources/module_link.h"

void module_link_close(struct module_link *l)
{
	module_close(&l->module);
	l->counts.nr_ports = 0;
	l->counts.nr_pauses = 0;
	l->tables_loaded = false;
}

static int poll_module(struct module_link *l, const struct ps_tables *t, qp_list *events,
		       qp_list *misrouted)
{
	bool drive = l->use == MODULE_DRIVE;
	int err = 0;

	if (!l->module) {
		l->module = module_open(&l->error);
		if (!l->module)
			return -ENOENT;
		l->unseen = PS_UNKNOWN;
		err = drive ? module_subscribe(l->module, &l->error) : 0;
	}
	if (!err && drive && !l->tables_loaded)
		err = module_set_tables(l->module, t, &l->error);
	l->tables_loaded = !err;

	module_read_events(l->module, events);
	err = err ?: module_read_counts(l->module, &l->counts, &l->error);
	/* A mere reader's map may not be the one that the module judges by. */
	if (!err && (!drive || l->counts.health.misrouted_qps))
		err = module_read_qps(l->module, drive, misrouted, &l->error);
	return err;
}

void module_link_poll(struct module_link *l, const struct ps_tables *t, qp_list *events,
		      qp_list *misrouted)
{
	if (l->use != MODULE_UNUSED && poll_module(l, t, events, misrouted))
		module_link_close(l);
}

void module_link_list(struct module_link *l, qp_list *qps)
{
	if (l->module && l->counts.health.qps && module_read_qps(l->module, false, qps, &l->error))
		module_link_close(l);
}

void module_link_report(struct module_link *l, struct model *model, __u64 ms)
{
	const struct ps_health *health = &l->counts.health;
	__u64 unseen = health->untracked_qps + health->missed_calls + health->lost_events;

	model->s.layers[LAYER_MODULE].on = l->module;
	if (l->use != MODULE_UNUSED)
		model->s.layers[LAYER_MODULE].why_not = l->error;

	if (l->module && unseen > l->unseen)
		l->unseen_ms = ms;
	l->unseen = unseen;
	if (l->unseen_ms && ms - l->unseen_ms <= model->s.thresholds.window_seconds * 1000)
		model_blind(
			model,
			"the module could not keep up: %llu queue pairs had no room, %llu calls were missed and %llu events lost",
			health->untracked_qps, health->missed_calls, health->lost_events);
}

void module_link_feed(struct module_link *l, const struct summary *summary)
{
	/* A refusal means that another's tables are there; the next poll loads ours. */
	if (l->module && l->use == MODULE_DRIVE &&
	    module_set_traffic(l->module, summary, &l->error))
		l->tables_loaded = false;
}
