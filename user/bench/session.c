// SPDX-License-Identifier: GPL-2.0-only
#include <stdarg.h>
#include <sys/ioctl.h>
#include "bench/channel.h"
#include "bench/session.h"
#include "lib/thread.h"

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

int session_give(struct session *s, path_list *paths, const struct order *order)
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
