// SPDX-License-Identifier: GPL-2.0-only
/* Sets up paths, and finds out why one cannot be. */
#include "bench/session.h"

#define USUAL_QPS 4

struct bench_end *path_end(struct path *path, int side)
{
	return side == NEAR ? &path->result.near : &path->result.far;
}

void path_note_trouble(struct path *path, int side, const struct trouble *trouble)
{
	struct trouble *known = &path->result.trouble;

	if (!trouble->kind || (known->kind && known->kind <= trouble->kind))
		return;
	*known = *trouble;
	known->at_peer = side == FAR;
}

static __u8 traffic_class(const struct session *s, const struct offer *near)
{
	const struct site_port *port = &s->site->ports.at[near - s->sides[NEAR].hello.offers.at];
	int dscp = s->site->facts.map.planes[port->plane].design.dscp;

	return or_else(s->settings->traffic_class, MAX(dscp, 0) << 2);
}

/* Whether the traffic would never leave the node. Between two of its RDMA ports it does. */
static bool stays_inside(const struct session *s, const struct offer *near, const struct offer *far,
			 enum bench_op op)
{
	if (s->sides[FAR].site && op == OP_TCP)
		return true;
	return !strcmp(s->sides[NEAR].hello.machine, s->sides[FAR].hello.machine) &&
	       !strcmp(end_port_name(&near->end), end_port_name(&far->end)) &&
	       near->end.port == far->end.port;
}

struct path *session_add_path(struct session *s, path_list *paths, const struct offer *near,
			      const struct offer *far, enum bench_op op, __u64 size)
{
	const struct bench_settings *settings = s->settings;
	struct path *path = vec_push(paths);
	struct bench_result *r = &path->result;

	*path = (struct path){ paths->n - 1, { near, far }, unknown_result(), .largest = size };
	copy_name(r->plane, near->plane);
	r->role = near->role;
	r->op = near->tcp || (far && far->tcp) ? OP_TCP : op;
	r->size = size;
	r->qps = or_else(settings->qps, USUAL_QPS);
	r->loopback = far && stays_inside(s, near, far, r->op);
	r->near = near->end;
	r->far = far ? far->end : unknown_end;
	for (int side = 0; side < SIDES; side++)
		copy_name(path_end(path, side)->host, s->sides[side].hello.node.host);
	if (r->op != OP_TCP) {
		r->traffic_class = traffic_class(s, near);
		r->service_level = or_else(settings->service_level, 0);
		r->rdma_cm = settings->rdma_cm;
	}
	if (far)
		return path;
	r->far.rail = near->end.rail;
	r->trouble = (struct trouble){
		TROUBLE_MISSING,
		true,
		false,
		"it has no port for this rail",
		"The two nodes have different numbers of ports on the plane. Rails are paired in order, so those before this one may be paired wrongly too.",
		"Run planestat audit on both, with one map."
	};
	return path;
}

static bool is_to_open(const struct path *path)
{
	return !path->open && !path->result.trouble.kind;
}

static bool is_to_connect(const struct path *path)
{
	return path->fresh && !path->result.trouble.kind;
}

static bool is_open(const struct path *path)
{
	return path->open;
}

static bool has_failed(const struct path *path)
{
	return path->open && path->result.trouble.kind;
}

static bool is_to_explain(const struct path *path)
{
	return has_failed(path) && !path->running && !path->explained &&
	       !path->result.trouble.cause[0];
}

static void write_spec(const struct session *s, const struct path *path, int side,
		       struct leg_message *item)
{
	const struct offer *near = path->offers[NEAR], *far = path->offers[FAR];
	const struct bench_result *r = &path->result;

	item->spec = (struct leg_spec){
		.port = path->offers[side] - s->sides[side].hello.offers.at,
		.op = r->op,
		.size = path->largest,
		.qps = r->qps,
		.gid_index = s->settings->gid_index,
		.traffic_class = or_else(r->traffic_class, 0),
		.service_level = or_else(r->service_level, 0),
		.passive = side == FAR,
		.ipv6 = s->settings->ipv6 ||
			(near->ipv6 && far->ipv6 && (near->prefers_ipv6 || far->prefers_ipv6)),
		.rdma_cm = r->rdma_cm,
		.gpu = s->settings->gpu && r->op != OP_TCP && r->role == PS_ROLE_COMPUTE,
		.loopback = r->loopback,
		.prompt = s->settings->mode == BENCH_FAILOVER,
	};
}

static void read_trouble(struct path *path, int side, const struct leg_message *item)
{
	path_note_trouble(path, side, &item->trouble);
}

/* The names are those of the greeting, and counters come later. */
static void read_end(struct path *path, int side, const struct leg_message *item)
{
	struct bench_end *end = path_end(path, side), was = *end;

	*end = item->end;
	end_take_counters(end, &unknown_end);
	copy_name(end->host, was.host);
	end->rail = was.rail;
	read_trouble(path, side, item);
}

static void read_opened(struct path *path, int side, const struct leg_message *item)
{
	path->addresses[side] = item->address;
	path->open = true;
	path->fresh = true;
	path->explained = false;
	read_end(path, side, item);
}

static void write_peer(const struct session *s, const struct path *path, int side,
		       struct leg_message *item)
{
	item->address = path->addresses[!side];
	item->mtu = or_else(path->result.mtu, 0);
}

static void read_connected(struct path *path, int side, const struct leg_message *item)
{
	if (side == NEAR && item->mtu)
		path->result.mtu = item->mtu;
	read_end(path, side, item);
}

static void write_trouble(const struct session *s, const struct path *path, int side,
			  struct leg_message *item)
{
	item->trouble.kind = path->result.trouble.kind;
}

/* An end may know the cause of what only the other saw. */
static void read_explanation(struct path *path, int side, const struct leg_message *item)
{
	struct trouble *known = &path->result.trouble, found = item->trouble;

	path->explained = true;
	if (!found.kind || found.kind > known->kind ||
	    (found.kind == known->kind && known->at_peer != side))
		return;
	if (!found.evidence[0])
		copy_name(found.evidence, known->evidence);
	*known = found;
	known->at_peer = side == FAR;
}

int session_explain(struct session *s, path_list *paths)
{
	return session_give(
		s, paths,
		&(struct order){
			{ MESSAGE_EXPLAIN }, is_to_explain, write_trouble, read_explanation });
}

static void choose_mtu(const struct session *s, struct path *path)
{
	struct bench_result *r = &path->result;
	struct trouble trouble = { TROUBLE_MTU_ASKED };
	__u64 most = MIN(MIN(r->near.mtu, r->far.mtu), 4096);

	if (r->op == OP_TCP || !is_to_connect(path))
		return;
	r->mtu = or_else(s->settings->mtu, most);
	if (r->mtu <= most)
		return;
	append(trouble.evidence, "a path MTU of %llu was asked for, and the port's is %llu", r->mtu,
	       most);
	append(trouble.cause,
	       "The queue pair's path MTU exceeds the port's. Software that assumes %llu hangs here.",
	       r->mtu);
	append(trouble.fix,
	       "Set the netdev's MTU to at least %llu along the whole path, or leave out -m.",
	       netdev_mtu_for(r->mtu));
	path_note_trouble(path, r->near.mtu == most ? NEAR : FAR, &trouble);
}

int session_open(struct session *s, path_list *paths)
{
	session_give(s, paths,
		     &(struct order){ { MESSAGE_OPEN }, is_to_open, write_spec, read_opened });
	vec_for_each(path, paths)
		choose_mtu(s, path);
	session_give(
		s, paths,
		&(struct order){ { MESSAGE_CONNECT }, is_to_connect, write_peer, read_connected });
	session_give(s, paths,
		     &(struct order){ { MESSAGE_PROBE }, is_to_connect, NULL, read_trouble });
	vec_for_each(path, paths)
		path->fresh = false;
	return session_explain(s, paths);
}

static void read_closed(struct path *path, int side, const struct leg_message *item)
{
	path->open = false;
}

int session_close(struct session *s, path_list *paths, bool only_troubled)
{
	return session_give(s, paths,
			    &(struct order){ { MESSAGE_CLOSE },
					     only_troubled ? has_failed : is_open,
					     NULL,
					     read_closed });
}
