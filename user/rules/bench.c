// SPDX-License-Identifier: GPL-2.0-only
#include "rules/bench.h"

#define USUAL_PERCENT 90

/* Below this, the rate of messages is the limit, and not the link. */
#define SMALLEST_MARKED 65536

/* Another port may carry this much meanwhile, or a tenth of the test, and still be idle. */
#define BACKGROUND_BYTES (256 << 10)

double bench_capacity_mark(__u64 mbps, const struct marks *asked, const struct design *design)
{
	return mbps ? mbps / 1e5 * (asked->percent ?: design->marks.percent ?: USUAL_PERCENT) : NAN;
}

void bench_set_marks(struct bench_result *r, const struct marks *asked, const struct design *design,
		     unsigned int ports, bool sweep)
{
	bool is_asked = asked->mbps || asked->percent;
	__u64 stated = (is_asked ? asked : &design->marks)->mbps;
	__u64 rate = design->speed_mbps ?: MIN(r->near.mbps, r->far.mbps);

	if (r->load == LOAD_PLANE && design->capacity_mbps)
		rate = design->capacity_mbps / MAX(ports, 1);
	/* A mark that was typed is for the size that was typed. */
	if (!isnan(r->gbps) && (r->size >= SMALLEST_MARKED || (is_asked && !sweep))) {
		r->mark_from_rate = !stated && !design->speed_mbps &&
				    !(r->load == LOAD_PLANE && design->capacity_mbps);
		r->pass_gbps =
			stated ? stated / 1e3 :
				 bench_capacity_mark(rate == PS_UNKNOWN ? 0 : rate, asked, design);
		r->pass_gbps *= 1 + r->bidirectional;
	}
	if (isnan(r->p99_us))
		return;
	if (asked->p99_ns && (!sweep || r->latency_size <= 8))
		r->pass_us = asked->p99_ns / 1e3;
	else if (design->marks.p99_ns && r->latency_size <= 8)
		r->pass_us = design->marks.p99_ns / 1e3;
}

struct end_title end_title(const struct bench_end *end)
{
	struct end_title title = { "" };

	if (end->device[0] || end->netdev[0])
		append(title.s, "%s of %s", end_port_name(end), end->host);
	else if (end->rail != PS_UNKNOWN)
		append(title.s, "rail %llu of %s", end->rail, end->host);
	else
		copy_name(title.s, end->host);
	return title;
}

struct finding *bench_raise(struct judging *j, const char *code, enum severity severity,
			    enum blame blame, const struct bench_result *r,
			    const struct bench_end *end)
{
	bool wanted = j->findings->n < MOST_BENCH_FINDINGS;
	struct finding *f = &j->spare;

	for (size_t i = 0; wanted && end && i < j->findings->n; i++)
		wanted = strcmp(j->findings->at[i].code, code) || !j->about[i] ||
			 !ends_are_same(j->about[i], end) ||
			 strcmp(end_port_name(j->about[i]), end_port_name(end));
	if (wanted) {
		j->about[j->findings->n] = end;
		f = vec_push(j->findings);
	}
	*f = (struct finding){ code,
			       severity,
			       blame,
			       .actual_plane = r ? r->plane : NULL,
			       .netdev = end ? end->netdev : NULL,
			       .device = end ? end->device : NULL,
			       .cause_observed = true };
	return f;
}

/* Between two nodes, the peer's fault is no reason to drain this one. */
static enum blame blame_of(const struct judging *j, const struct bench_result *r,
			   const struct bench_end *end)
{
	return end == &r->near || j->bench->mode == BENCH_CLUSTER ? BLAME_NODE : BLAME_FABRIC;
}

static enum bench_proof proof_of_end(const struct bench_end *end, __u64 bytes)
{
	__u64 carried = end->tx_bytes;

	ps_add(&carried, end->rx_bytes);
	if (carried == PS_UNKNOWN)
		return PROOF_UNKNOWN;
	if (carried < bytes - bytes / 10)
		return PROOF_NO;
	return end->other_bytes <= MAX(bytes / 10, BACKGROUND_BYTES) ? PROOF_YES : PROOF_UNKNOWN;
}

static __u64 bytes_moved(const struct bench_result *r)
{
	return r->bytes != PS_UNKNOWN ? r->bytes : r->round_trips * r->latency_size;
}

static void judge_proof(struct judging *j, struct bench_result *r)
{
	const struct bench_end *ends[] = { &r->near, &r->far }, *end = NULL;
	struct finding *f;

	/* A loop inside the HCA crosses no port; and beside other loads, no port is idle. */
	r->proof = r->loopback || r->op == OP_COMMAND || r->load > LOAD_PLANE ? PROOF_NEEDLESS :
										PROOF_YES;
	for (size_t i = 0;
	     i < ARRAY_SIZE(ends) && r->proof != PROOF_NEEDLESS && r->proof != PROOF_NO; i++) {
		enum bench_proof proof = proof_of_end(ends[i], bytes_moved(r));

		if (proof == PROOF_NO || (proof == PROOF_UNKNOWN && !end)) {
			r->proof = proof;
			end = ends[i];
		}
	}
	if (!end)
		return;
	if (r->proof == PROOF_NO) {
		f = bench_raise(j, "wrong-port", SEVERITY_FAULT, blame_of(j, r, end), r, end);
		append(f->summary, "%s did not carry its test", end_title(end).s);
		append(f->evidence, "the test moved %s, and its counters gained %s",
		       text_bytes(bytes_moved(r)).s, text_bytes(end->tx_bytes + end->rx_bytes).s);
		append(f->cause,
		       "The traffic took another port, as it does where ports share a prefix, or a route or an ARP entry is wrong.");
		append(f->fix, "Run planestat audit on %s.", end->host);
		f->cause_observed = false;
	} else {
		bool unread = end->tx_bytes == PS_UNKNOWN || end->rx_bytes == PS_UNKNOWN;

		f = bench_raise(j, "port-unproven", SEVERITY_INFO, blame_of(j, r, end), r, end);
		append(f->summary, "nothing proves that only %s carried its test",
		       end_title(end).s);
		append(f->evidence, "the test moved %s", text_bytes(bytes_moved(r)).s);
		if (unread || end->other_bytes == PS_UNKNOWN)
			append(f->cause, "The counters of %s cannot be read.",
			       unread ? end_port_name(end) : end->other_port);
		else
			append(f->cause,
			       "Its counters gained enough, but another port was busy too.");
		append(f->fix, "%s",
		       unread || end->other_bytes == PS_UNKNOWN ?
			       "See planestat doctor there." :
			       "Test again when the node is idle.");
	}
	if (end->other_bytes != PS_UNKNOWN && end->other_bytes > BACKGROUND_BYTES)
		append(f->evidence, "; %s carried %s", end->other_port,
		       text_bytes(end->other_bytes).s);
}

/* bench negotiates its MTU, as many a job does not. */
static enum bench_verdict judge_mtu(struct judging *j, const struct bench_result *r)
{
	const struct bench_end *low = r->far.mtu < r->near.mtu ? &r->far : &r->near;
	const struct bench_end *high = low == &r->near ? &r->far : &r->near;
	__u64 wanted = roce_mtu(r->near.wanted_mtu);
	bool differ = low->mtu != high->mtu;
	struct finding *f;

	if (high->mtu == PS_UNKNOWN || (!differ && (wanted == PS_UNKNOWN || low->mtu >= wanted)))
		return VERDICT_PASS;
	f = bench_raise(j, differ ? "mtu-mismatch" : "mtu-small",
			differ ? SEVERITY_FAULT : SEVERITY_WARNING, blame_of(j, r, low), r, low);
	append(f->summary, "%s has an RDMA MTU of %llu, and %s %llu", end_title(low).s, low->mtu,
	       differ ? "its peer" : "the map calls for", differ ? high->mtu : wanted);
	if (low->netdev_mtu != PS_UNKNOWN)
		append(f->evidence, "%s has MTU %llu (RDMA %llu); ", low->netdev, low->netdev_mtu,
		       low->mtu);
	append(f->evidence, "%s has RDMA MTU %llu", end_title(high).s, high->mtu);
	append(f->cause, "%s",
	       differ ?
		       "The two ends disagree. A job that does not negotiate its MTU fails with length or retry errors." :
		       "Both ends are below the map's MTU. Software that assumes the larger one hangs.");
	wanted = wanted == PS_UNKNOWN || wanted <= low->mtu ? high->mtu : wanted;
	if (low->netdev_mtu == PS_UNKNOWN)
		append(f->fix, "Have the subnet manager give both ports an MTU of %llu.", wanted);
	else
		append(f->fix, "Set an MTU of at least %llu on %s of %s, and along the whole path.",
		       netdev_mtu_for(wanted), low->netdev, low->host);
	return differ ? VERDICT_FAIL : VERDICT_WARNING;
}

static enum bench_verdict judge_trouble(struct judging *j, const struct bench_result *r)
{
	static const char *const summaries[TROUBLES] = {
		[TROUBLE_MISSING] = "is missing",
		[TROUBLE_DOWN] = "is down",
		[TROUBLE_MEMLOCK] = "cannot register memory",
		[TROUBLE_GPU] = "cannot reach GPU memory",
		[TROUBLE_SET_UP] = "could not be tested",
		[TROUBLE_MTU_ASKED] = "cannot use that MTU",
		[TROUBLE_MTU_PATH] = "loses long packets",
		[TROUBLE_GID] = "cannot connect with that GID",
		[TROUBLE_PKEY] = "is not in the plane's partition",
		[TROUBLE_UNROUTED] = "has no route to its peer",
		[TROUBLE_CORRUPT] = "received wrong data",
	};
	const struct trouble *t = &r->trouble;
	const struct bench_end *end = t->at_peer ? &r->far : &r->near;
	bool untold = t->kind == TROUBLE_SET_UP;
	struct finding *f;

	if (!summaries[t->kind])
		return t->kind == TROUBLE_FORBIDDEN ? VERDICT_SKIPPED : VERDICT_FAIL;
	f = bench_raise(j, trouble_names[t->kind], untold ? SEVERITY_INFO : SEVERITY_FAULT,
			t->kind == TROUBLE_MTU_PATH || t->kind == TROUBLE_PKEY ? BLAME_FABRIC :
			t->kind == TROUBLE_MTU_ASKED			       ? BLAME_JOB :
										 blame_of(j, r, end),
			r, end);
	append(f->summary, "%s %s", r->op == OP_COMMAND ? "the storage plane" : end_title(end).s,
	       summaries[t->kind]);
	copy_name(f->evidence, t->evidence);
	copy_name(f->cause, t->cause);
	copy_name(f->fix, t->fix);
	f->cause_observed = !t->inferred;
	return untold ? VERDICT_UNKNOWN : VERDICT_FAIL;
}

static enum bench_verdict judge_marks(struct judging *j, const struct bench_result *r)
{
	struct finding *f;

	if (r->p99_us > r->pass_us) {
		f = bench_raise(j, "latency-high", SEVERITY_FAULT, BLAME_FABRIC, r, &r->near);
		append(f->summary, "%s has a 99th percentile of %s us, expected at most %s",
		       end_title(&r->near).s, figure_text(r->p99_us).s, figure_text(r->pass_us).s);
		append(f->evidence, "to %s, the median is %s us", end_title(&r->far).s,
		       figure_text(r->p50_us).s);
		append(f->cause, "%s",
		       r->p50_us > r->pass_us ?
			       "Most messages are slow, as on a longer path or a congested one." :
			       "A few messages are slow, as when the CPU is shared or packets are sent again.");
		append(f->fix, "Test again on idle nodes under one switch.");
		f->cause_observed = false;
		return VERDICT_FAIL;
	}
	if (!r->mark_from_rate || !isnan(r->pass_gbps))
		return result_is_slow(r) ? VERDICT_FAIL : VERDICT_PASS;
	f = bench_raise(j, "no-pass-mark", SEVERITY_INFO, BLAME_NODE, r, &r->near);
	append(f->summary, "%s has no pass mark", end_title(&r->near).s);
	append(f->evidence, "it carried %s Gb/s", figure_text(r->gbps).s);
	append(f->cause, "Neither port gives its rate.");
	append(f->fix, "Use --pass-mark, or put pass_mark in the map.");
	return VERDICT_UNKNOWN;
}

static enum bench_verdict worse(enum bench_verdict a, enum bench_verdict b)
{
	static const int gravity[] = { [VERDICT_PASS] = 1,
				       [VERDICT_WARNING] = 2,
				       [VERDICT_UNKNOWN] = 3,
				       [VERDICT_FAIL] = 4,
				       [VERDICT_SKIPPED] = 0 };

	return gravity[a] > gravity[b] ? a : b;
}

static void judge_result(struct judging *j, struct bench_result *r)
{
	static const enum bench_verdict by_proof[] = { [PROOF_UNKNOWN] = VERDICT_UNKNOWN,
						       [PROOF_YES] = VERDICT_PASS,
						       [PROOF_NO] = VERDICT_FAIL,
						       [PROOF_NEEDLESS] = VERDICT_PASS };

	r->proof = PROOF_UNKNOWN;
	/* A path that the operator has removed is meant to fail. */
	if (j->bench->mode == BENCH_FAILOVER && r->before_gbps > 0) {
		r->proof = PROOF_NEEDLESS;
		r->verdict = r->trouble.kind == TROUBLE_CORRUPT ? judge_trouble(j, r) :
								  VERDICT_PASS;
	} else if (r->trouble.kind) {
		r->verdict = judge_trouble(j, r);
		judge_mtu(j, r);
	} else if (r->op != OP_COMMAND && !(r->gbps > 0) && isnan(r->p50_us)) {
		r->verdict = VERDICT_UNKNOWN;
	} else {
		judge_proof(j, r);
		r->verdict = worse(judge_mtu(j, r), by_proof[r->proof]);
		r->verdict = worse(judge_marks(j, r), r->verdict);
	}
}

static void judge_nodes(struct judging *j)
{
	const struct bench *bench = j->bench;
	const struct bench_node *low = NULL, *fewest = NULL, *most = NULL;
	struct finding *f;

	vec_for_each(node, &bench->nodes) {
		if (node->absent[0]) {
			f = bench_raise(j, "node-absent", SEVERITY_INFO, BLAME_NODE, NULL, NULL);
			append(f->summary, "%s was not tested whole", node->host);
			copy_name(f->evidence, node->absent);
			append(f->cause, "Its task could not start or go on.");
			append(f->fix, "Run planestat bench --loopback there.");
			continue;
		}
		low = low ?: node->memlock_bytes != PS_UNKNOWN ? node : NULL;
		fewest = !fewest || node->rails < fewest->rails ? node : fewest;
		most = !most || node->rails > most->rails ? node : most;
	}
	if (most && most->rails != fewest->rails && !bench->partial) {
		f = bench_raise(j, "rails-differ", SEVERITY_FAULT,
				fewest == bench->nodes.at || bench->mode == BENCH_CLUSTER ?
					BLAME_NODE :
					BLAME_FABRIC,
				NULL, NULL);
		append(f->summary, "%s has %llu rails, and %s has %llu", fewest->host,
		       fewest->rails, most->host, most->rails);
		append(f->evidence, "rails are paired in order, so the last of %s went untested",
		       most->host);
		append(f->cause, "%s",
		       fewest->inferred ?
			       "It has no map, and an inferred one leaves out a port that is down." :
			       "The maps differ, or a glob matches fewer ports.");
		append(f->fix, "Run planestat audit on both, with one map.");
		f->cause_observed = false;
	}
	vec_for_each(known, j->findings)
		low = strcmp(known->code, trouble_names[TROUBLE_MEMLOCK]) ? low : NULL;
	if (!low)
		return;
	f = bench_raise(j, trouble_names[TROUBLE_MEMLOCK],
			bench->in_job ? SEVERITY_WARNING : SEVERITY_INFO, BLAME_NODE, NULL, NULL);
	append(f->summary, "a job could fail where this test did not");
	append(f->evidence, "on %s, the locked-memory limit is %s", low->host,
	       text_bytes(low->memlock_bytes).s);
	append(f->cause, "A benchmark registers far less memory than a job does.");
	append(f->fix, "Run planestat preflight inside a job.");
}

static int gravest_first(const void *a, const void *b)
{
	const struct finding *x = a, *y = b;

	return COMPARE(y->severity, x->severity) ?: COMPARE(x->check, y->check);
}

static void summarise(struct bench *bench, const finding_list *findings)
{
	size_t tests = 0, passed = 0, failed = 0;
	char passing[sizeof(bench->summary)];
	const struct finding *reason = NULL;

	vec_for_each(r, &bench->results) {
		tests += r->verdict != VERDICT_SKIPPED;
		passed += r->verdict == VERDICT_PASS;
		failed += r->verdict == VERDICT_FAIL;
	}
	vec_for_each(f, findings)
		if (!reason && (bench->verdict == VERDICT_UNKNOWN ? f->severity == SEVERITY_INFO :
								    f->severity != SEVERITY_INFO))
			reason = f;
	copy_name(passing, bench->summary);
	bench->summary[0] = '\0';
	if (bench->mode == BENCH_CLUSTER)
		append(bench->summary, "%zu nodes: ", bench->nodes.n);
	else if (bench->nodes.n)
		append(bench->summary, "%s to %s: ", bench->nodes.at->host,
		       bench->nodes.n > 1 ? bench->nodes.at[1].host : "itself");

	if (bench->cut_short[0])
		append(bench->summary, "cut short (%.150s); ", bench->cut_short);
	if (reason)
		append(bench->summary, "%s; ", reason->summary);
	if (bench->verdict == VERDICT_PASS && passing[0])
		append(bench->summary, "%s", passing);
	else if (failed)
		append(bench->summary, "%zu of %zu tests failed", failed, tests);
	else if (bench->mode == BENCH_RAILS || bench->mode == BENCH_CLUSTER || !reason)
		append(bench->summary, "%zu of %zu tests passed", passed, tests);
	else
		bench->summary[strlen(bench->summary) - strlen("; ")] = '\0';
}

enum exit_code bench_judge(struct bench *bench, finding_list *findings)
{
	static const enum bench_verdict by_severity[] = { VERDICT_SKIPPED, VERDICT_WARNING,
							  VERDICT_FAIL };
	static const enum exit_code codes[] = { [VERDICT_PASS] = EXIT_FINE,
						[VERDICT_WARNING] = EXIT_WARNING,
						[VERDICT_FAIL] = EXIT_FAULT,
						[VERDICT_UNKNOWN] = EXIT_UNKNOWN };
	struct judging j = { bench, findings };

	bench->summary[0] = '\0';
	bench->verdict = bench->cut_short[0] ? VERDICT_UNKNOWN : VERDICT_SKIPPED;
	vec_for_each(r, &bench->results)
		judge_result(&j, r);
	judge_culprits(&j);
	if (bench->mode == BENCH_MIXED && !bench->cut_short[0])
		judge_mixed(&j);
	if (bench->mode == BENCH_FAILOVER)
		judge_failover(&j);
	judge_nodes(&j);

	vec_for_each(r, &bench->results)
		bench->verdict = worse(bench->verdict, r->verdict);
	vec_for_each(node, &bench->nodes)
		bench->verdict =
			worse(bench->verdict, node->absent[0] ? VERDICT_UNKNOWN : VERDICT_SKIPPED);
	vec_for_each(f, findings) {
		bench->verdict = worse(bench->verdict, by_severity[f->severity]);
		f->check = f - findings->at;
	}
	if (bench->verdict == VERDICT_SKIPPED)
		bench->verdict = VERDICT_UNKNOWN;
	vec_sort(findings, gravest_first);
	summarise(bench, findings);
	return codes[bench->verdict];
}
