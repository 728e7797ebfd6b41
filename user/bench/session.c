// SPDX-License-Identifier: GPL-2.0-only
#include <stdarg.h>
#include <sys/ioctl.h>
#include "bench/channel.h"
#include "bench/session.h"
#include "lib/thread.h"

#define USUAL_QPS 4
#define POLL_MS 250

static bool progress_is_shown;

void progress_show(const char *format, ...)
{
	struct winsize terminal;
	char line[256];
	va_list args;

	if (ioctl(STDERR_FILENO, TIOCGWINSZ, &terminal))
		return;
	va_start(args, format);
	vsnprintf(line, MIN(sizeof(line), terminal.ws_col ?: 80U), format, args);
	va_end(args);
	fprintf(stderr, "\r%s\033[K", text_printable(line));
	progress_is_shown = true;
}

void progress_clear(void)
{
	if (progress_is_shown)
		fputs("\r\033[K", stderr);
	progress_is_shown = false;
}

static void *serve(void *context)
{
	struct side *side = context;
	struct error outcome;

	station_serve(side->site, side->station_fd, true, &outcome);
	close(side->station_fd);
	return NULL;
}

static int start_station(struct session *s, struct side *side)
{
	int fds[2], err;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, fds))
		return session_fail(s, -errno, "cannot make a socket: %s", strerror(errno));
	*side = (struct side){ fds[0], .site = s->site, .station_fd = fds[1] };
	err = thread_start(&side->thread, serve, side);
	if (!err)
		return 0;
	close(fds[1]);
	side->site = NULL;
	return session_fail(s, err, "cannot start a thread: %s", strerror(-err));
}

static const char *name_of(const struct session *s, const struct side *side)
{
	return side->hello.node.host[0] ? side->hello.node.host :
	       side->site		? s->site->node.host :
	       s->settings->peer	?:
					  "the peer";
}

static int hear(struct session *s, struct side *side, enum message_type type,
		struct message *answer)
{
	struct error why;
	/* Until there are results, nothing is lost by not waiting. */
	int err = channel_receive(side->fd, answer, s->patience_ms, type == MESSAGE_HELLO, &why);

	if (err)
		return session_fail(s, err, "%s %s: %s",
				    type == MESSAGE_HELLO ? "cannot use" : "lost", name_of(s, side),
				    why.text);
	if (answer->type == MESSAGE_REFUSAL)
		return session_fail(s, -ECONNREFUSED, "%s %s: %s", name_of(s, side),
				    type == MESSAGE_HELLO ? "refused" : "stopped", answer->text);
	if (answer->type != type || !answer->is_answer)
		return session_fail(s, -EPROTO, "%s answered out of turn", name_of(s, side));
	return 0;
}

int session_start(struct session *s, const struct site *site, struct bench *bench, int fd,
		  __u64 job)
{
	*s = (struct session){ site,
			       site->settings,
			       bench,
			       { { -1 }, { fd } },
			       site->settings->gpu ? GPU_ORDER_MS : ORDER_MS };
	if (fd >= 0)
		channel_send(fd, &(struct message){ MESSAGE_HELLO, .job = job }, NULL);
	for (struct side *side = s->sides; side < s->sides + SIDES; side++)
		if ((side->fd < 0 && start_station(s, side)) ||
		    hear(s, side, MESSAGE_HELLO, &side->hello))
			return s->err;
	if (or_else(s->settings->ms, 0) >= s->sides[FAR].hello.ms)
		return session_fail(s, -ETIME,
				    "%s serves a run of at most %u s; raise its --max-time",
				    name_of(s, &s->sides[FAR]), s->sides[FAR].hello.ms / 1000);
	s->greeted = true;
	return 0;
}

void session_end(struct session *s, const char *summary)
{
	struct message bye = { MESSAGE_BYE };

	progress_clear();
	copy_name(bye.text, summary);
	for (struct side *side = s->sides; side < s->sides + SIDES; side++) {
		if (side->fd >= 0)
			channel_send(side->fd, &bye, NULL);
		closep(&side->fd);
	}
	for (struct side *side = s->sides; side < s->sides + SIDES; side++) {
		if (side->site)
			pthread_join(side->thread, NULL);
		message_free(&side->hello);
		message_free(&side->answer);
	}
}

static struct bench_end *end_of(struct path *path, int side)
{
	return side == NEAR ? &path->result.near : &path->result.far;
}

static void note_trouble(struct path *path, int side, const struct trouble *trouble)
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
		copy_name(end_of(path, side)->host, s->sides[side].hello.node.host);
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

/* An order for some paths. Each station gets its own half of it. */
struct order {
	struct message message;
	bool (*wants)(const struct path *path);
	void (*write)(const struct session *s, const struct path *path, int side,
		      struct leg_message *item);
	void (*read)(struct path *path, int side, const struct leg_message *item);
};

static int give(struct session *s, path_list *paths, const struct order *order)
{
	struct path *chosen[MOST_LEGS];
	size_t n = 0;

	vec_for_each(path, paths)
		if (order->wants(path))
			chosen[n++] = path;
	/* A station that has stopped has left its reason to be read, so a failure to send is passed over. */
	for (int side = SIDES; n && !s->err && side--;) {
		CLEANUP(message_free) struct message message = order->message;

		for (size_t i = 0; i < n; i++) {
			struct leg_message *item = vec_push(&message.legs);

			item->slot = chosen[i]->slot;
			if (order->write)
				order->write(s, chosen[i], side, item);
		}
		channel_send(s->sides[side].fd, &message, NULL);
	}
	for (int side = 0; n && !s->err && side < SIDES; side++)
		if (!hear(s, &s->sides[side], order->message.type, &s->sides[side].answer) &&
		    s->sides[side].answer.legs.n != n)
			session_fail(s, -EPROTO, "%s answered out of turn",
				     name_of(s, &s->sides[side]));
	for (int side = 0; !s->err && order->read && side < SIDES; side++)
		for (size_t i = 0; i < n; i++)
			order->read(chosen[i], side, &s->sides[side].answer.legs.at[i]);
	return s->err;
}

static bool is_to_open(const struct path *path)
{
	return !path->open && !path->result.trouble.kind;
}

static bool is_to_connect(const struct path *path)
{
	return path->fresh && !path->result.trouble.kind;
}

static bool is_to_arm(const struct path *path)
{
	return path->open && !path->running && path->trial.size && !path->result.trouble.kind;
}

static bool is_running(const struct path *path)
{
	return path->running;
}

static bool is_open(const struct path *path)
{
	return path->open;
}

static bool has_failed(const struct path *path)
{
	return path->open && path->result.trouble.kind;
}

static bool is_broken(const struct path *path)
{
	return path->running && path->broken;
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
	note_trouble(path, side, &item->trouble);
}

/* The names are those of the greeting, and counters come later. */
static void read_end(struct path *path, int side, const struct leg_message *item)
{
	struct bench_end *end = end_of(path, side), was = *end;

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

static int explain(struct session *s, path_list *paths)
{
	return give(s, paths,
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
	note_trouble(path, r->near.mtu == most ? NEAR : FAR, &trouble);
}

int session_open(struct session *s, path_list *paths)
{
	give(s, paths, &(struct order){ { MESSAGE_OPEN }, is_to_open, write_spec, read_opened });
	vec_for_each(path, paths)
		choose_mtu(s, path);
	give(s, paths,
	     &(struct order){ { MESSAGE_CONNECT }, is_to_connect, write_peer, read_connected });
	give(s, paths, &(struct order){ { MESSAGE_PROBE }, is_to_connect, NULL, read_trouble });
	vec_for_each(path, paths)
		path->fresh = false;
	return explain(s, paths);
}

static void read_closed(struct path *path, int side, const struct leg_message *item)
{
	path->open = false;
}

int session_close(struct session *s, path_list *paths, bool only_troubled)
{
	return give(s, paths,
		    &(struct order){ { MESSAGE_CLOSE },
				     only_troubled ? has_failed : is_open,
				     NULL,
				     read_closed });
}

static void write_trial(const struct session *s, const struct path *path, int side,
			struct leg_message *item)
{
	item->trial = path->trial;
	if (side == NEAR)
		return;
	item->trial.leads = path->trial.follows;
	item->trial.follows = path->trial.leads;
}

static void read_armed(struct path *path, int side, const struct leg_message *item)
{
	path->measures[side] = (struct measure){ 0 };
	path->running = true;
	read_trouble(path, side, item);
}

int session_begin(struct session *s, path_list *paths, bool count)
{
	return give(s, paths,
		    &(struct order){
			    { MESSAGE_ARM, .count = count }, is_to_arm, write_trial, read_armed });
}

static void read_progress(struct path *path, int side, const struct leg_message *item)
{
	path->measures[side] = item->measure;
	path->broken |= item->trouble.kind;
}

static double gbps_of(const struct path *path)
{
	double gbps = NAN;

	for (const struct measure *m = path->measures; m < path->measures + SIDES; m++)
		if (m->ns && m->bytes)
			gbps = (isnan(gbps) ? 0 : gbps) + 8.0 * m->bytes / m->ns;
	return gbps;
}

int session_poll(struct session *s, path_list *paths, __u32 ms, bool enough)
{
	const struct order run = {
		{ MESSAGE_RUN, .ms = ms, .enough = enough }, is_running, NULL, read_progress
	};
	bool done = true;
	double gbps = 0;

	if (give(s, paths, &run))
		return s->err;
	vec_for_each(path, paths) {
		if (!path->running)
			continue;
		done &= path->measures[NEAR].done && path->measures[FAR].done;
		gbps += path->broken || isnan(gbps_of(path)) ? 0 : gbps_of(path);
	}
	progress_show("%s%s%s%s", s->doing, gbps ? ": " : "", gbps ? figure_text(gbps).s : "",
		      gbps ? " Gb/s" : "");
	return done;
}

static void take_stream(struct path *path)
{
	const struct measure *m = path->measures;
	struct bench_result *r = &path->result;

	r->messages = m[NEAR].messages + m[FAR].messages;
	r->bytes = m[NEAR].bytes + m[FAR].bytes;
	r->seconds = MAX(m[NEAR].ns, m[FAR].ns) / 1e9;
	r->gbps = gbps_of(path);
	r->mpps = r->op == OP_TCP ? NAN : r->gbps * 1000 / 8 / path->trial.size;
}

/* As perftest has it: a read's whole round trip, and half of a write's or a send's. */
static void take_ping_pong(struct path *path)
{
	const struct measure *m = &path->measures[path->trial.leads ? NEAR : FAR];
	struct bench_result *r = &path->result;
	double ns_per_us = r->op == OP_READ || path->trial.paced ? 1000 : 2000;

	r->latency_size = path->trial.size;
	r->round_trips = m->messages;
	if (!m->messages)
		return;
	r->min_us = m->min_ns / ns_per_us;
	r->p50_us = m->p50_ns / ns_per_us;
	r->mean_us = m->mean_ns / ns_per_us;
	r->p99_us = m->p99_ns / ns_per_us;
	r->p999_us = m->p999_ns / ns_per_us;
	r->max_us = m->max_ns / ns_per_us;
}

static void read_finished(struct path *path, int side, const struct leg_message *item)
{
	struct bench_result *r = &path->result;

	path->measures[side] = item->measure;
	read_trouble(path, side, item);
	if (item->end.tx_bytes != PS_UNKNOWN || item->end.other_bytes != PS_UNKNOWN)
		end_take_counters(end_of(path, side), &item->end);
	if (item->link_downs != PS_UNKNOWN)
		r->link_downs = MAX(or_else(r->link_downs, 0), item->link_downs);
	if (side == NEAR)
		return;
	path->running = false;
	path->broken = false;
	r->verified = !r->trouble.kind && (path->measures[NEAR].verified || item->measure.verified);
	if (r->trouble.kind)
		return;
	if (path->trial.kind == TRIAL_STREAM)
		take_stream(path);
	else
		take_ping_pong(path);
}

int session_finish(struct session *s, path_list *paths, bool count, bool enough)
{
	struct order finish = {
		{ MESSAGE_FINISH, .count = count }, is_running, NULL, read_finished
	};

	while (!session_poll(s, paths, POLL_MS, enough || interrupted))
		;
	vec_for_each(path, paths)
		if (path->running && !path->broken && !path->result.loopback)
			finish.message.bytes +=
				path->measures[NEAR].bytes + path->measures[FAR].bytes;
	return give(s, paths, &finish) ?: explain(s, paths);
}

int session_finish_failed(struct session *s, path_list *paths)
{
	return give(s, paths, &(struct order){ { MESSAGE_FINISH }, is_broken, NULL, read_finished }) ?:
		       explain(s, paths);
}
