// SPDX-License-Identifier: GPL-2.0-only
#include "rules/bench.h"
#include "sources/bench_fields.h"
#include "views/bench.h"

const char *bench_verdict_title(enum bench_verdict verdict)
{
	static const char *const titles[] = { "CANNOT TELL", "PASS", "WARNING", "FAIL", "SKIPPED" };

	return titles[verdict];
}

static void write_json(struct output *out, const struct bench *bench)
{
	struct json_object *json = fields_write(bench_fields, bench, &(struct walk){ 0 });

	output_format(out, bench_format.name, bench_format.version);
	json_object_object_foreach(json, key, value)
		output_member(out, key, value);
	json_object_put(json);
}

/* Which columns say something. */
struct layout {
	bool cross, ops, sizes, loads, bandwidth, latency;
};

static struct layout find_layout(const struct bench *bench)
{
	const struct bench_result *first = NULL;
	struct layout layout = { .loads = bench->mode == BENCH_MIXED };

	vec_for_each(r, &bench->results) {
		if (result_is_management(bench, r))
			continue;
		first = first ?: r;
		layout.cross |= r->op != OP_COMMAND && r->far.rail != r->near.rail;
		layout.ops |= r->op != first->op;
		layout.sizes |= r->op != OP_COMMAND && r->size != first->size;
		layout.bandwidth |= !isnan(r->gbps);
		layout.latency |= !isnan(r->p50_us);
	}
	return layout;
}

static void show_figure(struct output *out, const char *title, double figure)
{
	output_figure(out, title, isnan(figure) ? "-" : figure_text(figure).s);
}

static void show_mark(struct output *out, const char *title, const char *sign, double mark)
{
	struct word text = { "" };

	append(text.s, "%s%s", isnan(mark) ? "-" : sign, isnan(mark) ? "" : figure_text(mark).s);
	output_figure(out, title, text.s);
}

/* Either end's count will do, as each sees its own half. */
static void show_sum(struct output *out, const char *title, const __u64 *parts, size_t n)
{
	__u64 sum = PS_UNKNOWN;

	for (size_t i = 0; i < n; i++)
		if (parts[i] != PS_UNKNOWN)
			sum = parts[i] + (sum == PS_UNKNOWN ? 0 : sum);
	output_number(out, NULL, title, sum);
}

#define SHOW_SUM(out, title, ...)                            \
	show_sum(out, title, (const __u64[]){ __VA_ARGS__ }, \
		 ARRAY_SIZE(((const __u64[]){ __VA_ARGS__ })))

static void show_result(struct output *out, const struct bench_result *r,
			const struct layout *layout)
{
	const struct bench_end *near = &r->near, *far = &r->far;

	output_row(out);
	output_text(out, NULL, layout->loads ? "LOAD" : NULL,
		    r->load == LOAD_MIXED ? "mixed" : "alone");
	output_text(out, NULL, layout->loads ? "PLANE" : NULL, r->plane);
	output_number(out, NULL, layout->loads ? NULL : "RAIL", near->rail);
	output_text(out, NULL, "PORT", r->op == OP_COMMAND ? NULL : end_port_name(near));
	output_text(out, NULL, layout->cross ? "PEER'S" : NULL, end_port_name(far));
	output_text(out, NULL, layout->ops ? "OP" : NULL, bench_op_names[r->op]);
	output_bytes(out, NULL, layout->sizes ? "SIZE" : NULL, r->size);
	show_figure(out, layout->bandwidth ? "Gb/s" : NULL, r->gbps);
	show_mark(out, layout->bandwidth ? "EXPECTED" : NULL, ">=", r->pass_gbps);
	show_figure(out, layout->bandwidth && !layout->loads ? "Mpps" : NULL, r->mpps);
	show_figure(out, layout->latency ? "P50 us" : NULL, r->p50_us);
	show_figure(out, layout->latency ? "P99 us" : NULL, r->p99_us);
	output_text(out, NULL, "THIS PORT",
		    r->trouble.kind ? NULL :
		    r->proof	    ? bench_proof_names[r->proof] :
				      "?");
	if (near->xmit_wait != PS_UNKNOWN && near->lid != PS_UNKNOWN)
		SHOW_SUM(out, "PAUSE", near->xmit_wait, far->xmit_wait);
	else
		SHOW_SUM(out, "PAUSE", near->pause_sent, near->pause_received, far->pause_sent,
			 far->pause_received);
	SHOW_SUM(out, "ECN", near->ecn_marks, far->ecn_marks);
	SHOW_SUM(out, "RESENT", near->retransmits, far->retransmits);
	output_text(out, NULL, "VERDICT", bench_verdict_title(r->verdict));
}

static void show_results(struct output *out, const struct bench *bench)
{
	struct layout layout = find_layout(bench);

	output_list(out, "results");
	vec_for_each(r, &bench->results)
		if (!result_is_management(bench, r))
			show_result(out, r, &layout);
	output_list_end(out);
}

static void show_mixed(struct output *out, const struct bench *bench)
{
	output_line(out, "%s", "");
	output_list(out, "planes");
	vec_for_each(plane, &bench->planes) {
		if (plane->role == PS_ROLE_INBAND)
			continue;
		output_row(out);
		output_text(out, NULL, "PLANE", plane->name);
		show_figure(out, "ALONE Gb/s", plane->alone_gbps);
		show_figure(out, "MIXED Gb/s", plane->mixed_gbps);
		output_percent(out, NULL, "SLOWED BY", plane->slowdown);
	}
	output_list_end(out);
	output_line(out, "%s", "");
	output_list(out, "management");
	vec_for_each(r, &bench->results) {
		if (!result_is_management(bench, r))
			continue;
		output_row(out);
		output_text(out, NULL, "MANAGEMENT BESIDE",
			    r->load == LOAD_IDLE  ? "nothing" :
			    r->load == LOAD_MIXED ? "both" :
						    bench_load_names[r->load]);
		show_figure(out, "P50 ms", r->p50_us / 1000);
		show_figure(out, "P99 ms", r->p99_us / 1000);
		show_figure(out, "LONGEST ms", r->max_us / 1000);
	}
	output_list_end(out);
}

static void show_capacity(struct output *out, const char *plane, const char *port, double before,
			  double after, double mark, double outage_ms)
{
	output_row(out);
	output_text(out, NULL, "PLANE", plane);
	output_text(out, NULL, "PORT", port);
	show_figure(out, "BEFORE Gb/s", before);
	show_figure(out, "AT THE END", after);
	show_mark(out, "EXPECTED", ">=", mark);
	show_figure(out, "LONGEST OUTAGE ms", outage_ms);
}

static void show_failover(struct output *out, const struct bench *bench)
{
	output_list(out, "planes");
	vec_for_each(plane, &bench->planes) {
		show_capacity(out, plane->name, "all", plane->before_gbps, plane->after_gbps,
			      plane->pass_gbps, plane->outage_ms);
		vec_for_each(r, &bench->results)
			if (!strcmp(r->plane, plane->name))
				show_capacity(out, "", end_port_name(&r->near), r->before_gbps,
					      r->after_gbps, NAN, r->outage_ms);
	}
	output_list_end(out);
}

static int by_rail_and_speed(const void *a, const void *b)
{
	const struct bench_result *x = *(const struct bench_result *const *)a,
				  *y = *(const struct bench_result *const *)b;

	return COMPARE(x->near.rail, y->near.rail) ?:
		       COMPARE(x->op, y->op)	   ?:
		       COMPARE(x->size, y->size)   ?:
						     COMPARE(fmax(x->gbps, 0), fmax(y->gbps, 0));
}

/* A thousand nodes have too many tests to list, so each rail gets a line. */
static void show_cluster(struct output *out, const struct bench *bench)
{
	struct layout layout = find_layout(bench);
	VEC(const struct bench_result *) all = { 0 };

	vec_for_each(r, &bench->results)
		*vec_push(&all) = r;
	vec_sort(&all, by_rail_and_speed);
	output_list(out, "rails");
	for (size_t first = 0, end; first < all.n; first = end) {
		const struct bench_result *r = all.at[first];
		struct end_title pair = { "" };
		double p99_us = NAN;
		__u64 failed = 0;

		for (end = first; end < all.n && all.at[end]->near.rail == r->near.rail &&
				  all.at[end]->op == r->op && all.at[end]->size == r->size;
		     end++) {
			failed += all.at[end]->verdict == VERDICT_FAIL;
			p99_us = fmax(p99_us, all.at[end]->p99_us);
		}
		append(pair.s, "%s to %s", r->near.host, r->far.host);
		output_row(out);
		output_number(out, NULL, "RAIL", r->near.rail);
		output_text(out, NULL, layout.ops ? "OP" : NULL, bench_op_names[r->op]);
		output_bytes(out, NULL, layout.sizes ? "SIZE" : NULL, r->size);
		output_number(out, NULL, "TESTS", end - first);
		output_number(out, NULL, "FAILED", failed);
		show_figure(out, "LEAST Gb/s", r->gbps);
		show_figure(out, "MEDIAN", all.at[(first + end) / 2]->gbps);
		show_figure(out, "MOST", all.at[end - 1]->gbps);
		show_mark(out, "EXPECTED", ">=", all.at[end - 1]->pass_gbps);
		show_figure(out, "WORST P99 us", p99_us);
		output_text(out, NULL, "SLOWEST", pair.s);
	}
	output_list_end(out);
	vec_free(&all);
}

void bench_append_settings(char *text, size_t size, const struct bench_result *r)
{
	if (r->op == OP_TCP) {
		text_append(text, size, "TCP, %llu streams", r->qps);
	} else {
		text_append(text, size, "%s memory%s, RC %s, %s, %llu QP%s, MTU %llu, ",
			    r->near.gpu[0] ? "GPU" : "host",
			    r->near.memory == MEMORY_DMABUF ? " by dma-buf" :
			    r->near.memory == MEMORY_PEER   ? " as peer memory" :
							      "",
			    bench_op_names[r->op], text_bytes(r->size).s, r->qps,
			    r->qps == 1 ? "" : "s", r->mtu);
		if (r->near.lid == PS_UNKNOWN)
			text_append(text, size, "GID index %llu, class %llu", r->near.gid_index,
				    r->traffic_class);
		else
			text_append(text, size, "service level %llu", r->service_level);
	}
	text_append(text, size, "%s%s%s", r->rdma_cm ? ", rdma_cm" : "",
		    r->bidirectional ? ", both ways" : "", r->loopback ? ", loopback" : "");
}

static void show_settings(struct output *out, const struct bench *bench)
{
	const struct bench_result *last = NULL;
	bool forbidden = false, inferred = false;
	char text[TEXT_MAX / 4] = "";

	vec_for_each(r, &bench->results) {
		forbidden |= r->trouble.kind == TROUBLE_FORBIDDEN;
		if (!r->trouble.kind && r->op != OP_COMMAND && !result_is_management(bench, r) &&
		    (!last || (r->size > last->size && r->op == last->op)))
			last = r;
	}
	if (last) {
		bench_append_settings(text, sizeof(text), last);
		if (!isnan(last->p50_us) && last->latency_size != last->size)
			append(text, "; latency of %s", text_bytes(last->latency_size).s);
		output_line(out, "%s%s", text,
			    last->op != OP_TCP && !last->near.gpu[0] ? "; GPU memory not tested" :
								       "");
	}
	if (forbidden)
		output_line(out, "The map forbids crossing rails, so that was not tried.");
	vec_for_each(node, &bench->nodes)
		inferred |= node->inferred;
	if (inferred)
		output_line(
			out,
			"With no plane map, the rails were inferred: the fastest active RDMA ports.");
}

void view_bench(struct output *out, const struct bench *bench, const finding_list *findings)
{
	if (out->json) {
		write_json(out, bench);
		show_findings(out, findings);
		return;
	}
	output_line(out, "%s %s", bench_verdict_title(bench->verdict), bench->summary);
	if (bench->mode == BENCH_CLUSTER)
		show_cluster(out, bench);
	else if (bench->mode == BENCH_FAILOVER)
		show_failover(out, bench);
	else
		show_results(out, bench);
	show_settings(out, bench);
	if (bench->mode == BENCH_MIXED)
		show_mixed(out, bench);
	if (findings->n)
		output_line(out, "%s", "");
	show_findings(out, findings);
}
