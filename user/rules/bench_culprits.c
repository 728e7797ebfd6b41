// SPDX-License-Identifier: GPL-2.0-only
/*
 * A slow or dead test has two ends and a path. A port is to blame if it is weak with every partner,
 * while one of those does well with another.
 */
#include "rules/bench.h"

/* Of the tests that nine in ten do not beat, this share is too little, whatever the mark. */
#define LAGGING 0.6

/* One end of one test. */
struct meeting {
	const struct bench_end *own, *other;
	const struct bench_result *result;
	bool weak; /* so was any test of these two ports */
	struct suspect *suspect, *partner;
};

/* A port, with all of its meetings. */
struct suspect {
	struct meeting *first, *end;
	bool well; /* with some partner */
	bool guilty;
};

struct inquiry {
	struct judging *j;
	VEC(struct meeting) meetings;
	VEC(struct suspect) suspects;
	double usual_gbps; /* or NAN */
	bool any_passed;
};

static bool is_dead(const struct bench_result *r)
{
	return r->trouble.kind == TROUBLE_SILENT && r->verdict == VERDICT_FAIL;
}

static bool has_failed(const struct bench_result *r)
{
	return is_dead(r) || result_is_slow(r);
}

static bool is_evidence(const struct bench_result *r)
{
	return is_dead(r) || (!r->trouble.kind &&
			      (!isnan(r->pass_gbps) || (isnan(r->gbps) && !isnan(r->p50_us))));
}

static bool are_alike(const struct bench_result *a, const struct bench_result *b)
{
	return a->op == b->op && a->size == b->size && a->load == b->load && a->role == b->role;
}

static int least_first(const void *a, const void *b)
{
	return COMPARE(*(const double *)a, *(const double *)b);
}

static void find_usual(struct inquiry *q, const struct bench_result *like)
{
	VEC(double) figures = { 0 };

	q->any_passed = false;
	vec_for_each(r, &q->j->bench->results) {
		if (!is_evidence(r) || !are_alike(r, like) || is_dead(r))
			continue;
		q->any_passed |= !result_is_slow(r);
		if (!isnan(r->gbps))
			*vec_push(&figures) = r->gbps;
	}
	vec_sort(&figures, least_first);
	q->usual_gbps = figures.n ? figures.at[howmany((figures.n - 1) * 9, 10)] : NAN;
	vec_free(&figures);
}

/* Where all miss the mark, that tells none from another. */
static bool is_weak(const struct inquiry *q, const struct bench_result *r)
{
	if (is_dead(r) || (result_is_slow(r) && q->any_passed))
		return true;
	return r->gbps < LAGGING * q->usual_gbps &&
	       (result_is_slow(r) || q->j->bench->mode == BENCH_CLUSTER);
}

static int by_ends(const void *a, const void *b)
{
	const struct meeting *x = a, *y = b;

	return ends_compare(x->own, y->own) ?: ends_compare(x->other, y->other);
}

static int to_suspect(const void *end, const void *suspect)
{
	return ends_compare(end, ((const struct suspect *)suspect)->first->own);
}

static void gather(struct inquiry *q, const struct bench_result *like)
{
	q->meetings.n = 0;
	q->suspects.n = 0;
	vec_for_each(r, &q->j->bench->results) {
		if (!is_evidence(r) || !are_alike(r, like))
			continue;
		*vec_push(&q->meetings) = (struct meeting){ &r->near, &r->far, r, is_weak(q, r) };
		*vec_push(&q->meetings) = (struct meeting){ &r->far, &r->near, r, is_weak(q, r) };
	}
	vec_sort(&q->meetings, by_ends);

	for (struct meeting *m = q->meetings.at, *end = m + q->meetings.n, *next; m < end;
	     m = next) {
		struct suspect *suspect = q->suspects.n ? &q->suspects.at[q->suspects.n - 1] : NULL;
		bool weak = false;

		for (next = m; next < end && !by_ends(m, next); next++)
			weak |= next->weak;
		if (!suspect || !ends_are_same(suspect->first->own, m->own)) {
			suspect = vec_push(&q->suspects);
			suspect->first = m;
		}
		suspect->end = next;
		suspect->well |= !weak;
	}
	vec_for_each(suspect, &q->suspects) {
		for (struct meeting *m = suspect->first; m < suspect->end; m++) {
			m->suspect = suspect;
			m->partner = bsearch(m->other, q->suspects.at, q->suspects.n,
					     sizeof(*suspect), to_suspect);
			suspect->guilty |= !suspect->well && m->partner && m->partner->well;
		}
	}
}

static bool gained(__u64 counter)
{
	return counter && counter != PS_UNKNOWN;
}

/* Returns whether it is certain. */
static bool explain_limit(struct finding *f, const struct bench_result *r,
			  const struct bench_end *end, double wanted)
{
	if (end->mbps < wanted * 1000)
		append(f->cause, "The link of %s runs at %s.", end_title(end).s,
		       speed_text(end->mbps).s);
	else if (end->pcie_mbps < wanted * 1000)
		append(f->cause, "The PCIe link of %s carries at most about %llu Gb/s.",
		       end_title(end).s, end->pcie_mbps / 1000);
	else
		return false;
	append(f->fix, "Run planestat audit on %s, and reseat what it names.", end->host);
	f->blame = end == &r->near ? BLAME_NODE : f->blame;
	return true;
}

static void explain_slow(const struct inquiry *q, struct finding *f, const struct bench_result *r)
{
	double wanted = (result_is_slow(r) ? r->pass_gbps : LAGGING * q->usual_gbps) /
			(1 + r->bidirectional);

	if (explain_limit(f, r, &r->near, wanted) || explain_limit(f, r, &r->far, wanted))
		return;
	f->cause_observed = false;
	if (gained(r->near.retransmits) || gained(r->far.retransmits))
		append(f->cause,
		       "Packets were lost and sent again, as on a bad cable or a lossy priority.");
	else if (gained(r->near.pause_received) || gained(r->far.pause_sent) ||
		 gained(r->near.cnps))
		append(f->cause,
		       "The fabric or the receiver held the sender back, with pause frames or congestion notices.");
	else
		append(f->cause,
		       "Link speed, PCIe and the error counters show nothing wrong, so something else limits it: a rate limit, %s, firmware or power.",
		       r->op == OP_TCP ? "too few streams for the CPUs (-q)" :
		       r->near.gpu[0]  ? "the path to the GPU" :
					 "an IOMMU");
}

static void explain(const struct inquiry *q, struct finding *f, const struct bench_result *r)
{
	if (!is_dead(r)) {
		append(f->evidence, "%s %s to %s: %s Gb/s", bench_op_names[r->op],
		       end_title(&r->near).s, end_title(&r->far).s, figure_text(r->gbps).s);
		if (is_weak(q, r))
			append(f->evidence, ", where others reach %s",
			       figure_text(q->usual_gbps).s);
		explain_slow(q, f, r);
		return;
	}
	append(f->evidence, "%s to %s: %s", end_title(&r->near).s, end_title(&r->far).s,
	       r->trouble.evidence);
	append(f->cause,
	       "Both ports are up, and neither shows a wrong route or GID, so the packets are lost on the way: in a cable, a switch port, a VLAN or a filter.");
	f->cause_observed = false;
}

static const struct bench_result *worst_of(const struct suspect *suspect)
{
	const struct bench_result *worst = NULL;

	for (const struct meeting *m = suspect->first; m < suspect->end; m++)
		if (m->weak && (!worst || is_dead(m->result) || m->result->gbps < worst->gbps))
			worst = m->result;
	return worst ?: suspect->first->result;
}

static struct finding *raise_on(struct inquiry *q, const struct bench_result *r,
				const struct bench_end *end, enum blame blame, bool whole_node)
{
	const char *code = whole_node ? "node-slow" :
			   is_dead(r) ? trouble_names[TROUBLE_SILENT] :
					"rail-slow";
	struct finding *f = bench_raise(
		q->j, code, has_failed(r) ? SEVERITY_FAULT : SEVERITY_WARNING, blame, r, end);

	if (whole_node) {
		f->device = f->netdev = NULL;
		append(f->summary, "every rail of %s", end->host);
	} else {
		append(f->summary, "%s", end_title(end).s);
	}
	if (is_dead(r))
		append(f->summary, " carries nothing");
	else
		append(f->summary, " is slow: measured %s Gb/s, expected %s",
		       figure_text(r->gbps).s,
		       figure_text(result_is_slow(r) ? r->pass_gbps : q->usual_gbps).s);
	explain(q, f, r);
	return f;
}

/* @end is past the last port of @first's node. */
static void accuse(struct inquiry *q, const struct suspect *first, const struct suspect *end)
{
	bool whole_node = end - first > 1;

	for (const struct suspect *suspect = first; suspect < end; suspect++)
		whole_node &= suspect->guilty;
	for (const struct suspect *suspect = first; suspect < (whole_node ? first + 1 : end);
	     suspect++) {
		const struct bench_end *own = suspect->first->own;
		bool ours = q->j->bench->mode == BENCH_CLUSTER ||
			    own == &suspect->first->result->near;
		struct finding *f;

		if (!suspect->guilty)
			continue;
		f = raise_on(q, worst_of(suspect), own, ours ? BLAME_NODE : BLAME_FABRIC,
			     whole_node);
		append(f->cause,
		       " It fails with every peer, and they pass with others, so the fault is local to %s.",
		       whole_node ? own->host : end_title(own).s);
		if (!f->fix[0])
			append(f->fix, "%s",
			       whole_node ?
				       "Drain the node, and compare its snapshot with a good one's, with planestat diff." :
				       "Change its cable or its switch port, and test again; if it stays, the card is at fault.");
	}
}

/* A test that is weak, or below its mark, though neither end is known to be at fault. */
static void report_unexplained(struct inquiry *q, const struct meeting *m)
{
	const struct bench_result *r = m->result;
	struct finding *f = raise_on(q, r, &r->near, BLAME_FABRIC, false);
	bool between = m->suspect->well && m->partner->well && m->weak;

	if (between)
		append(f->cause,
		       " Both ports pass with other peers, so the fault is between them.");
	else if (m->weak && !isnan(q->usual_gbps))
		append(f->cause, " Other rails do better: it is one bad rail among good ones.");
	if (!f->fix[0])
		append(f->fix, "%s",
		       between ?
			       "Check the switches and the links on that path." :
			       "To tell which end it is, run planestat bench --loopback on each, or test each with a third node.");
}

/* Among many nodes, a mark that all miss is one finding. */
static void report_all_slow(struct inquiry *q, const struct bench_result *r)
{
	struct finding *f = bench_raise(q->j, "fabric-slow", SEVERITY_FAULT, BLAME_FABRIC, r, NULL);

	append(f->summary, "no rail of any node reaches its mark: measured %s Gb/s, expected %s",
	       figure_text(q->usual_gbps).s, figure_text(r->pass_gbps).s);
	explain(q, f, r);
	if (!f->fix[0])
		append(f->fix,
		       "Look for what the nodes have in common, or state what this design reaches with pass_mark in the map.");
}

static void inquire(struct inquiry *q, const struct bench_result *like)
{
	bool many = q->j->bench->mode == BENCH_CLUSTER;
	const struct bench_result *slow = NULL;

	find_usual(q, like);
	gather(q, like);
	for (struct suspect *first = q->suspects.at, *last = first + q->suspects.n, *end;
	     first < last; first = end) {
		for (end = first;
		     end < last && !strcmp(end->first->own->host, first->first->own->host); end++)
			;
		accuse(q, first, end);
	}
	vec_for_each(m, &q->meetings) {
		if (m->own != &m->result->near || m->suspect->guilty || m->partner->guilty)
			continue;
		if (m->weak || (has_failed(m->result) && !many))
			report_unexplained(q, m);
		else if (has_failed(m->result))
			slow = slow ?: m->result;
	}
	if (slow)
		report_all_slow(q, slow);
}

/* A link that trained low passes a mark that is a share of its own rate. */
static void compare_rates(struct judging *j)
{
	__u64 fastest[PS_ROLES] = { 0 };

	vec_for_each(r, &j->bench->results)
		if (r->mark_from_rate && MAX(r->near.mbps, r->far.mbps) != PS_UNKNOWN)
			fastest[r->role] = MAX(fastest[r->role], MAX(r->near.mbps, r->far.mbps));
	vec_for_each(r, &j->bench->results) {
		const struct bench_end *end = r->far.mbps < r->near.mbps ? &r->far : &r->near;
		struct finding *f;

		if (!r->mark_from_rate || r->role != PS_ROLE_COMPUTE ||
		    end->mbps >= fastest[r->role])
			continue;
		f = bench_raise(j, "link-speed", SEVERITY_WARNING,
				end == &r->near ? BLAME_NODE : BLAME_FABRIC, r, end);
		append(f->summary, "%s runs at %s, and other rails at %s", end_title(end).s,
		       speed_text(end->mbps).s, speed_text(fastest[r->role]).s);
		append(f->evidence, "it carried %s Gb/s, and its pass mark comes from its own rate",
		       figure_text(r->gbps).s);
		append(f->cause, "The link has trained below its siblings' speed.");
		append(f->fix, "Reseat its cable; or if that is meant, put pass_mark in the map.");
		r->verdict = r->verdict == VERDICT_PASS ? VERDICT_WARNING : r->verdict;
	}
}

void judge_culprits(struct judging *j)
{
	VEC(const struct bench_result *) kinds = { 0 };
	struct inquiry q = { j };

	vec_for_each(r, &j->bench->results) {
		bool known = !is_evidence(r);

		vec_for_each(kind, &kinds)
			known |= are_alike(*kind, r);
		if (known)
			continue;
		*vec_push(&kinds) = r;
		inquire(&q, r);
	}
	compare_rates(j);
	vec_free(&kinds);
	vec_free(&q.meetings);
	vec_free(&q.suspects);
}
