// SPDX-License-Identifier: GPL-2.0-only
#include <pthread.h>
#include <signal.h>
#include "sources/rdma.h"
#include "sources/sampler.h"

#define PERIOD_MS 1000
#define STALE_MS 5000
#define STACK_BYTES (256 << 10)

/* Each failed read of a restricted port logs a firmware error. */
#define LONGEST_BACKOFF_MS (3600 * 1000ULL)

struct sampler {
	char device[PS_DEVICE_NAME];
	__u32 port;
	bool wants_qps;

	pthread_mutex_t lock; /* guards the rest */
	pthread_cond_t changed;
	bool stopping, sampled;
	struct ps_bytes bytes;
	qp_list qps;
	struct error qps_error;
	__u64 bytes_ms, qps_ms;
};

static void wait_until(struct sampler *s, const bool *flag, __u64 ms)
{
	struct timespec deadline = { .tv_sec = (time_t)(ms / 1000),
				     .tv_nsec = (long)(ms % 1000) * 1000000 };

	while (!*flag && !pthread_cond_clockwait(&s->changed, &s->lock, CLOCK_MONOTONIC, &deadline))
		;
}

static int sample_bytes(struct sampler *s)
{
	struct ps_bytes bytes = PS_UNKNOWN_BYTES;
	int err = rdma_read_bytes(s->device, s->port, &bytes);

	pthread_mutex_lock(&s->lock);
	s->bytes = bytes;
	s->bytes_ms = now_ms();
	pthread_mutex_unlock(&s->lock);
	return err;
}

static void sample_qps(struct sampler *s)
{
	struct error error = { "" };
	qp_list qps = { 0 };

	rdma_read_qps(s->device, true, &qps, &error);

	pthread_mutex_lock(&s->lock);
	vec_free(&s->qps);
	s->qps = qps;
	s->qps_error = error;
	s->qps_ms = now_ms();
	pthread_mutex_unlock(&s->lock);
}

static void *run(void *context)
{
	__u64 backoff_ms = 0, retry_ms = 0;
	struct sampler *s = context;
	bool stopping = false;

	while (!stopping) {
		__u64 started = now_ms();

		if (s->wants_qps)
			sample_qps(s);
		if (started >= retry_ms) {
			backoff_ms = sample_bytes(s) ?
					     MIN(2 * backoff_ms + PERIOD_MS, LONGEST_BACKOFF_MS) :
					     0;
			retry_ms = started + backoff_ms;
		}

		pthread_mutex_lock(&s->lock);
		s->sampled = true;
		pthread_cond_broadcast(&s->changed);
		/* On the second, so that all the threads share one wake-up. */
		wait_until(s, &s->stopping, (now_ms() / PERIOD_MS + 1) * PERIOD_MS);
		stopping = s->stopping;
		pthread_mutex_unlock(&s->lock);
	}
	vec_free(&s->qps);
	free(s);
	return NULL;
}

struct sampler *sampler_start(const struct ps_port *port, bool qps)
{
	struct sampler *s = must(malloc(sizeof(*s)));
	pthread_attr_t attr;
	pthread_t thread;
	sigset_t all;
	int err;

	*s = (struct sampler){
		.port = port->rdma_port,
		.wants_qps = qps,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.changed = PTHREAD_COND_INITIALIZER,
		.bytes = PS_UNKNOWN_BYTES,
		.qps_ms = now_ms(),
	};
	copy_name(s->device, port->device);

	sigfillset(&all);
	pthread_attr_init(&attr);
	pthread_attr_setdetachstate(&attr, PTHREAD_CREATE_DETACHED);
	pthread_attr_setstacksize(&attr, STACK_BYTES);
	pthread_attr_setsigmask_np(&attr, &all);
	err = pthread_create(&thread, &attr, run, s);
	pthread_attr_destroy(&attr);
	if (err) {
		free(s);
		return NULL;
	}
	return s;
}

void sampler_stop(struct sampler *s)
{
	if (!s)
		return;
	pthread_mutex_lock(&s->lock);
	s->stopping = true;
	pthread_cond_broadcast(&s->changed);
	pthread_mutex_unlock(&s->lock);
}

bool sampler_is(const struct sampler *s, const struct ps_port *port, bool qps)
{
	return s && s->port == port->rdma_port && s->wants_qps == qps &&
	       !strcmp(s->device, port->device);
}

void sampler_wait(struct sampler *s, __u64 deadline_ms)
{
	if (!s)
		return;
	pthread_mutex_lock(&s->lock);
	wait_until(s, &s->sampled, deadline_ms);
	/* A reader that has waited in vain must not take silence for "none". */
	if (!s->sampled)
		s->qps_ms = 0;
	pthread_mutex_unlock(&s->lock);
}

void sampler_read(struct sampler *s, struct sample *sample, qp_list *qps)
{
	__u64 now;

	sample->bytes = PS_UNKNOWN_BYTES;
	sample->qps_error.text[0] = '\0';
	if (!s) {
		error_describe(&sample->qps_error,
			       "no thread could be started to read an RDMA port");
		return;
	}

	pthread_mutex_lock(&s->lock);
	now = now_ms();
	if (now - s->bytes_ms <= STALE_MS)
		sample->bytes = s->bytes;
	if (s->wants_qps && (!s->qps_ms || now - s->qps_ms > STALE_MS)) {
		error_describe(&sample->qps_error, "the driver of %s is not answering", s->device);
	} else if (qps) {
		if (s->qps_error.text[0])
			sample->qps_error = s->qps_error;
		vec_for_each(qp, &s->qps)
			if (qp->port == s->port)
				*vec_push(qps) = *qp;
	}
	pthread_mutex_unlock(&s->lock);
}
