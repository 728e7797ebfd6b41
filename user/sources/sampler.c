// SPDX-License-Identifier: GPL-2.0-only
#include "lib/thread.h"
#include "sources/sampler.h"

/* Bytes are read each second. What costs more firmware commands, or RTNL, half as often. */
static const struct {
	int (*read)(struct probe *probe);
	enum source source;
	unsigned int period_ms;
} kinds[PROBE_KINDS] = {
	[PROBE_DATA] = { probe_data, SOURCE_SYSFS, 1000 },
	[PROBE_ERRORS] = { probe_errors, SOURCE_SYSFS, 2000 },
	[PROBE_DEVICE] = { probe_device, SOURCE_DEVICE, 2000 },
	[PROBE_ETHTOOL] = { probe_ethtool, SOURCE_ETHTOOL, 2000 },
	[PROBE_CONTAINED] = { probe_contained, SOURCE_KERNEL, 2000 },
	[PROBE_QPS] = { probe_qps, SOURCE_NONE, 1000 },
	[PROBE_QPS_SELDOM] = { probe_qps, SOURCE_NONE, 500 },
};

struct sampler {
	enum probe_kind kind;
	struct probe probe; /* the thread's, but for its target, which never changes */

	pthread_mutex_t lock; /* guards the rest */
	pthread_cond_t changed;
	bool stopping, sampled, waited_in_vain;
	__u64 busy_ms; /* when the read under way began, or 0 */
	struct reading reading;
	qp_list qps;
	struct error error;
};

static void *run(void *context)
{
	struct sampler *s = context;
	__u64 period_ms = kinds[s->kind].period_ms;
	struct ps_backoff backoff = { 0 };

	pthread_mutex_lock(&s->lock);
	while (!s->stopping) {
		__u64 next_ms;
		int err;

		s->busy_ms = now_ms();
		reading_init(&s->probe.reading, kinds[s->kind].source, s->busy_ms);
		pthread_mutex_unlock(&s->lock);

		s->probe.error.text[0] = '\0';
		err = kinds[s->kind].read(&s->probe);
		s->probe.reading.ms = now_ms();
		if (err || s->kind == PROBE_QPS_SELDOM)
			ps_back_off(&backoff, s->probe.reading.ms, period_ms);
		else
			backoff = (struct ps_backoff){ 0 };

		pthread_mutex_lock(&s->lock);
		if (!err)
			s->reading = s->probe.reading;
		vec_free(&s->qps);
		s->qps = s->probe.qps;
		s->probe.qps = (qp_list){ 0 };
		s->error = s->probe.error;
		s->busy_ms = 0;
		s->sampled = true;
		pthread_cond_broadcast(&s->changed);

		/* On the second, so that all the threads share one wake-up. */
		next_ms = roundup(MAX(backoff.until_ms, s->probe.reading.ms + period_ms / 2),
				  period_ms);
		while (!s->stopping && thread_wait(&s->changed, &s->lock, next_ms))
			;
	}
	pthread_mutex_unlock(&s->lock);
	probe_close_files(&s->probe);
	vec_free(&s->qps);
	free(s);
	return NULL;
}

static struct sampler *start(enum probe_kind kind, const struct probe_target *target)
{
	struct sampler *s = must(calloc(1, sizeof(*s)));

	s->kind = kind;
	memcpy(&s->probe.target, target, sizeof(*target));
	pthread_mutex_init(&s->lock, NULL);
	pthread_cond_init(&s->changed, NULL);
	if (!thread_start(NULL, run, s))
		return s;
	free(s);
	return NULL;
}

static bool same_target(const struct probe_target *a, const struct probe_target *b)
{
	return a->port.ifindex == b->port.ifindex && a->port.rdma_port == b->port.rdma_port &&
	       !strcmp(a->port.netdev, b->port.netdev) && !strcmp(a->port.device, b->port.device) &&
	       a->contained.nsid == b->contained.nsid &&
	       a->contained.ifindex == b->contained.ifindex &&
	       a->pause_is_sampled == b->pause_is_sampled;
}

void sampler_ensure(struct sampler **sampler, enum probe_kind kind,
		    const struct probe_target *target)
{
	struct sampler *s = *sampler;

	if (s && target && same_target(&s->probe.target, target))
		return;
	if (s) {
		pthread_mutex_lock(&s->lock);
		s->stopping = true;
		pthread_cond_broadcast(&s->changed);
		pthread_mutex_unlock(&s->lock);
	}
	*sampler = target ? start(kind, target) : NULL;
}

void sampler_wait(struct sampler *s, __u64 deadline_ms)
{
	if (!s)
		return;
	pthread_mutex_lock(&s->lock);
	while (!s->sampled && thread_wait(&s->changed, &s->lock, deadline_ms))
		;
	s->waited_in_vain = !s->sampled;
	pthread_mutex_unlock(&s->lock);
}

bool sampler_read(struct sampler *s, struct reading *reading)
{
	if (!s)
		return false;
	pthread_mutex_lock(&s->lock);
	*reading = s->reading;
	pthread_mutex_unlock(&s->lock);
	return reading->ms;
}

bool sampler_is_stuck(struct sampler *s, __u64 ms)
{
	bool stuck;

	if (!s)
		return false;
	pthread_mutex_lock(&s->lock);
	stuck = (s->waited_in_vain && !s->sampled) || (s->busy_ms && ms > s->busy_ms + PS_STALE_MS);
	pthread_mutex_unlock(&s->lock);
	return stuck;
}

int sampler_read_qps(struct sampler *s, qp_list *qps, struct error *error)
{
	int err = 0;

	if (!s)
		return fail(error, -EAGAIN, "no thread could be started to list its queue pairs");
	if (sampler_is_stuck(s, now_ms()))
		return fail(error, -ETIMEDOUT, "its driver is not answering");

	pthread_mutex_lock(&s->lock);
	if (s->error.text[0])
		err = fail(error, -EIO, "%s", s->error.text);
	vec_for_each(qp, &s->qps)
		if (qp->port == s->probe.target.port.rdma_port)
			*vec_push(qps) = *qp;
	pthread_mutex_unlock(&s->lock);
	return err;
}
