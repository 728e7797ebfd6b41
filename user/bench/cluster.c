// SPDX-License-Identifier: GPL-2.0-only
/* One task's part in a run under srun. */
#include <netinet/tcp.h>
#include "bench/cluster.h"
#include "bench/plans.h"
#include "lib/addr.h"
#include "lib/thread.h"
#include "model/bench_rounds.h"

/* Steps that share a node get different ports, below those that the kernel hands out. */
#define FIRST_PORT 20000
#define PORTS 9973

static __u64 number_in(const char *variable)
{
	__u64 number;

	return getenv(variable) && !text_parse_number(getenv(variable), &number) ? number :
										   PS_UNKNOWN;
}

int step_read(struct step *step, struct error *error)
{
	__u64 nodes = number_in("SLURM_STEP_NUM_NODES"), rank = number_in("SLURM_NODEID");

	*step = (struct step){ number_in("SLURM_JOB_ID") << 32 | (__u32)number_in("SLURM_STEP_ID"),
			       rank, nodes, or_else(number_in("SLURM_LOCALID"), 0),
			       getenv("SLURM_STEP_NODELIST") };
	if (nodes == PS_UNKNOWN || !step->hosts)
		return -ESRCH;
	if (nodes < 2)
		return fail(
			error, -EINVAL,
			"this step has one node; give srun more with -N, or name a peer, or use --loopback");
	if (nodes > MOST_NODES || rank >= nodes)
		return fail(error, -EINVAL,
			    "SLURM_NODEID must be below SLURM_STEP_NUM_NODES, and that at most %d",
			    MOST_NODES);
	return 0;
}

void socket_keep_alive(int fd)
{
	setsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, &(int){ 1 }, sizeof(int));
	setsockopt(fd, IPPROTO_TCP, TCP_KEEPIDLE, &(int){ 10 }, sizeof(int));
	setsockopt(fd, IPPROTO_TCP, TCP_KEEPINTVL, &(int){ 5 }, sizeof(int));
	setsockopt(fd, IPPROTO_TCP, TCP_KEEPCNT, &(int){ 4 }, sizeof(int));
}

struct task {
	const struct step *step;
	const struct site *site;
	struct door door;
	int fd; /* to the first task */
};

static void drive(struct task *task, const struct message *round, struct error *failure)
{
	/* The first task sees those on its own node by the loopback address. */
	union ps_addr address = addr_is_loopback(&round->address) ? socket_peer(task->fd) :
								    round->address;
	int fd = channel_dial(addr_text(&address).s, round->port, 0, failure);
	CLEANUP(bench_free) struct bench bench = { 0 };
	struct session session;

	if (fd < 0)
		return;
	if (session_start(&session, task->site, &bench, fd, task->step->job) ||
	    plan_rails(&session))
		*failure = session.error;
	session_end(&session, "");
	vec_for_each(result, &bench.results)
		channel_send(task->fd,
			     &(struct message){ MESSAGE_RESULT, .results = { result, 1 } }, NULL);
}

/* What goes wrong here, the other end reports. */
static void serve(struct task *task)
{
	CLEANUP(message_free) struct message hello = { 0 };
	__u64 deadline_ms = now_ms() + ORDER_MS;
	struct error outcome;

	for (int fd; (fd = door_accept(&task->door, MESSAGE_HELLO, &hello, deadline_ms)) >= 0;) {
		if (hello.job == task->step->job) {
			station_serve(task->site, fd, false, &outcome);
			deadline_ms = 0;
		}
		close(fd);
	}
}

static int take_part(struct task *task, const char *leader, __u16 port, const char *unfit,
		     struct error *error)
{
	struct message join = { MESSAGE_JOIN, .job = task->step->job, .rank = task->step->rank,
				.node = task->site->node };
	CLEANUP(message_free) struct message round = { 0 };
	struct error why;
	int err;

	if (door_open(&task->door, 0, error))
		return -EIO;
	task->fd = channel_dial(leader, port, task->site->settings->wait_ms, error);
	if (task->fd < 0)
		return task->fd;
	socket_keep_alive(task->fd);
	join.port = socket_port(task->door.fd);
	copy_name(join.node.absent, unfit ?: "");
	copy_name(join.machine, task->site->machine);

	err = channel_send(task->fd, &join, &why);
	while (!err && !(err = channel_receive(task->fd, &round, MOST_TRIAL_MS, true, &why)) &&
	       round.type == MESSAGE_ROUND && !unfit) {
		struct message ready = { MESSAGE_READY };
		struct error failure = { "" };

		if (round.drives)
			drive(task, &round, &failure);
		else
			serve(task);
		copy_name(ready.text, failure.text);
		err = channel_send(task->fd, &ready, &why);
	}
	return err && err != -EINTR ?
		       fail(error, err, "lost the first task, on %s: %s", leader, why.text) :
		       0;
}

struct coordination {
	const struct step *step;
	const struct bench_settings *settings;
	struct door door;
	struct bench *bench;
};

static void *run_coordinator(void *context)
{
	struct coordination *c = context;

	coordinate(c->step, c->settings, &c->door, c->bench);
	return NULL;
}

int cluster_run(const struct step *step, const struct site *site, const char *unfit,
		struct bench *bench, struct error *error)
{
	__u16 port = or_else(site->settings->port,
			     FIRST_PORT + ((step->job >> 32) * 97 + (__u32)step->job) % PORTS);
	struct coordination c = { step, site->settings, { -1 }, bench };
	struct task task = { step, site, { -1 }, -1 };
	struct word leader = { "localhost" };
	pthread_t thread = 0;
	int err;

	if (step->rank && hostlist_name(step->hosts, 0, &leader))
		return fail(error, -EINVAL, "cannot read SLURM_STEP_NODELIST, \"%.80s\"",
			    step->hosts);
	if (!step->rank) {
		err = door_open(&c.door, port, error);
		if (!err && (err = thread_start(&thread, run_coordinator, &c)))
			error_describe(error, "cannot start a thread: %s", strerror(-err));
		if (err) {
			door_close(&c.door);
			return err;
		}
	}
	err = take_part(&task, leader.s, port, unfit, error);
	door_close(&task.door);
	closep(&task.fd);
	if (step->rank)
		return err;
	pthread_join(thread, NULL);
	return 0;
}
