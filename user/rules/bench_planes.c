// SPDX-License-Identifier: GPL-2.0-only
/* What the planes do to each other, and what each keeps when it loses a path. */
#include "rules/bench.h"

/* Two runs of one plane differ by a few percent. */
#define MOST_SLOWDOWN 0.2

/* A busy CPU delays an answer a little, and a full queue on a shared link much more. */
#define MOST_ADDED_US 10000
#define MOST_TIMES_IDLE 3

#define LEAST_COMMAND_BYTES (1 << 20)

/* Shorter gaps happen on any busy node. */
#define LEAST_OUTAGE_MS 250

static void cannot_tell(struct judging *j, const char *summary, const char *cause, const char *fix)
{
	struct finding *f =
		bench_raise(j, trouble_names[TROUBLE_SET_UP], SEVERITY_INFO, BLAME_JOB, NULL, NULL);

	copy_name(f->summary, summary);
	copy_name(f->evidence, summary);
	copy_name(f->cause, cause);
	copy_name(f->fix, fix);
	j->bench->verdict = VERDICT_UNKNOWN;
}

static const struct bench_result *find_result(const struct bench *bench, enum ps_role role,
					      enum bench_load load)
{
	vec_for_each(r, &bench->results)
		if (r->role == role && r->load == load)
			return r;
	return NULL;
}

/* A port that died under the mixed load counts as nothing, and one that never worked is left out. */
static double total_gbps(const struct bench *bench, enum ps_role role, enum bench_load load)
{
	double total = NAN;

	vec_for_each(r, &bench->results)
		if (r->role == role && r->load == load &&
		    (r->op == OP_COMMAND ? !r->trouble.kind : true))
			total = isnan(r->gbps) && r->op == OP_COMMAND ?
					total :
					fmax(total, 0) + fmax(r->gbps, 0);
	return total;
}

static void compare_loads(struct judging *j, struct bench_plane *plane)
{
	const struct bench_result *alone = find_result(j->bench, plane->role, LOAD_PLANE);
	const struct bench_result *mixed = find_result(j->bench, plane->role, LOAD_MIXED);
	bool timed = alone && mixed && alone->op == OP_COMMAND &&
		     !isnan(alone->seconds + mixed->seconds);
	const char *other = plane->role == PS_ROLE_COMPUTE ? "storage" : "compute";
	struct finding *f;

	plane->alone_gbps = total_gbps(j->bench, plane->role, LOAD_PLANE);
	plane->mixed_gbps = total_gbps(j->bench, plane->role, LOAD_MIXED);
	if (!alone || !mixed ||
	    (alone->op == OP_COMMAND && (alone->trouble.kind || mixed->trouble.kind)))
		return;
	if (alone->op == OP_COMMAND && alone->bytes < LEAST_COMMAND_BYTES) {
		cannot_tell(
			j, "the storage command put no load on the storage plane",
			"Its bytes stayed in the page cache, or left by another plane.",
			"Have it write more, and wait for the server: dd with conv=fsync does.");
		return;
	}
	plane->slowdown = 1 - (timed ? alone->seconds / mixed->seconds :
				       plane->mixed_gbps / plane->alone_gbps);
	plane->slowdown = plane->slowdown < 0 ? 0 : plane->slowdown;
	plane->slowed = plane->slowdown > MOST_SLOWDOWN;
	if (!plane->slowed)
		return;

	f = bench_raise(j, "plane-slowed", SEVERITY_WARNING,
			plane->shares_port ? BLAME_NODE : BLAME_FABRIC, alone, NULL);
	append(f->summary, "%s traffic slows the %s plane by %.0f%%", other, plane->name,
	       100 * plane->slowdown);
	if (timed)
		append(f->evidence, "the command took %s s alone, and %s s beside %s",
		       figure_text(alone->seconds).s, figure_text(mixed->seconds).s, other);
	else
		append(f->evidence, "%s Gb/s alone, and %s beside %s",
		       figure_text(plane->alone_gbps).s, figure_text(plane->mixed_gbps).s, other);
	append(f->cause, "%s",
	       plane->shares_port ?
		       "The two planes share a port." :
		       "The two planes share something beyond their ports: a switch's uplink, a PCIe switch, memory or the CPUs.");
	append(f->fix,
	       "Give each a path of its own, or give them traffic classes with guaranteed shares.");
	f->cause_observed = plane->shares_port;
}

static void compare_round_trips(struct judging *j, struct bench_plane *plane)
{
	static const enum bench_load loads[] = { LOAD_COMPUTE, LOAD_STORAGE, LOAD_MIXED };
	const struct bench_result *idle = find_result(j->bench, PS_ROLE_INBAND, LOAD_IDLE);

	for (size_t i = 0; idle && i < ARRAY_SIZE(loads); i++) {
		const struct bench_result *r = find_result(j->bench, PS_ROLE_INBAND, loads[i]);
		struct finding *f;

		if (!r || !(r->p50_us > idle->p50_us + MOST_ADDED_US &&
			    r->p50_us > MOST_TIMES_IDLE * idle->p50_us))
			continue;
		plane->slowed = true;
		f = bench_raise(j, "management-slowed", SEVERITY_WARNING,
				plane->shares_port ? BLAME_NODE : BLAME_FABRIC, r, &r->near);
		append(f->summary, "%s traffic slows management", bench_load_names[r->load]);
		append(f->evidence, "the median round trip on %s is %s ms, and %s ms when idle",
		       end_port_name(&r->near), figure_text(r->p50_us / 1000).s,
		       figure_text(idle->p50_us / 1000).s);
		append(f->cause, "%s",
		       plane->shares_port ?
			       "Management shares its port with that plane, and waits in the same queue." :
			       "Management waits behind that plane's traffic somewhere on the path.");
		append(f->fix, "Give management a link of its own, or a higher priority.");
		f->cause_observed = plane->shares_port;
	}
}

void judge_mixed(struct judging *j)
{
	struct bench *bench = j->bench;
	unsigned int compared = 0;

	vec_for_each(plane, &bench->planes) {
		if (plane->role == PS_ROLE_INBAND)
			compare_round_trips(j, plane);
		else
			compare_loads(j, plane);
		compared += !isnan(plane->slowdown);
	}
	if (compared < 2 && bench->verdict != VERDICT_UNKNOWN)
		cannot_tell(
			j, "the compute and storage planes could not both be compared",
			"One of them has no port that works, or the storage command did not end and its bytes cannot be told from the rails'.",
			"Name both planes' ports in the map, and give a command that ends.");
	if (!find_result(bench, PS_ROLE_INBAND, LOAD_IDLE))
		cannot_tell(j, "management was not timed",
			    "The two nodes have no in-band port with an address.",
			    "Name it in the map.");
	append(bench->summary, "no plane slows another");
}

static bool was_disturbed(const struct bench_result *r)
{
	return r->outage_ms >= LEAST_OUTAGE_MS || (r->link_downs && r->link_downs != PS_UNKNOWN);
}

static bool judge_plane_after_fault(struct judging *j, struct bench_plane *plane)
{
	const struct bench_result *disturbed = NULL;
	struct finding *f;

	plane->before_gbps = plane->after_gbps = 0;
	vec_for_each(r, &j->bench->results) {
		if (strcmp(r->plane, plane->name) || !(r->before_gbps > 0))
			continue;
		plane->before_gbps += r->before_gbps;
		plane->after_gbps += fmax(r->after_gbps, 0);
		disturbed = was_disturbed(r) &&
					    (!disturbed || r->outage_ms > disturbed->outage_ms) ?
				    r :
				    disturbed;
	}
	/* Speed varies by itself, so a fall alone proves no failover; but it may still be too little. */
	if (!disturbed && !(plane->after_gbps < plane->pass_gbps))
		return false;
	append(j->bench->summary, "%s%s kept %s of %s Gb/s", j->bench->summary[0] ? "; " : "",
	       plane->name, figure_text(plane->after_gbps).s, figure_text(plane->before_gbps).s);
	if (disturbed && disturbed->after_gbps > 0)
		append(j->bench->summary, ", after an outage of %s s on %s",
		       figure_text(disturbed->outage_ms / 1000).s, end_port_name(&disturbed->near));
	else if (disturbed)
		append(j->bench->summary, ", without %s", end_port_name(&disturbed->near));
	if (plane->after_gbps > 0 && !(plane->after_gbps < plane->pass_gbps))
		return true;

	f = bench_raise(j, "failover-failed", SEVERITY_FAULT, BLAME_FABRIC, disturbed, NULL);
	f->actual_plane = plane->name;
	if (plane->after_gbps > 0)
		append(f->summary, "the %s plane kept %s Gb/s, expected %s", plane->name,
		       figure_text(plane->after_gbps).s, figure_text(plane->pass_gbps).s);
	else
		append(f->summary, "the %s plane did not survive the loss of a path", plane->name);
	append(f->evidence, "it carried %s Gb/s before, and %s at the end",
	       figure_text(plane->before_gbps).s, figure_text(plane->after_gbps).s);
	append(f->cause, "%s",
	       plane->after_gbps > 0 ?
		       "The paths that are left carry less than the map's capacity_after_fault." :
		       "It has no other path, or nothing moved its traffic to one.");
	append(f->fix, "Put the path back. planestat audit checks the plane's bonds and routes.");
	f->cause_observed = plane->after_gbps > 0;
	return true;
}

void judge_failover(struct judging *j)
{
	bool removed = false;

	vec_for_each(plane, &j->bench->planes)
		removed |= judge_plane_after_fault(j, plane);
	if (!removed && !j->bench->cut_short[0])
		cannot_tell(
			j, "no path was seen to go",
			"No link went down at either end, and no traffic paused.",
			"Remove a path that is in use, once bench says that traffic is running.");
}
