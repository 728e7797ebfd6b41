// SPDX-License-Identifier: GPL-2.0-only
/* libevent 2.1's HTTP server cannot limit how many connections it holds, or for how long, so this is not on it. */
#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/listener.h>
#include <netinet/in.h>
#include "agent/exporter.h"
#include "views/metrics.h"

#define MAX_SCRAPERS 32
#define MAX_REQUEST 8192
#define DEADLINE_SECONDS 10

struct scraper {
	struct exporter *exporter;
	struct bufferevent *stream; /* NULL if the slot is free */
	struct event *deadline;
};

struct exporter {
	struct evconnlistener *listener;
	struct collector *const *collector;
	struct scraper scrapers[MAX_SCRAPERS];
	unsigned int accepted;
};

static void hang_up(struct scraper *scraper)
{
	if (!scraper->stream)
		return;
	bufferevent_free(scraper->stream);
	event_free(scraper->deadline);
	scraper->stream = NULL;
}

static void on_closed(struct bufferevent *stream, short what, void *scraper)
{
	hang_up(scraper);
}

static void on_sent(struct bufferevent *stream, void *scraper)
{
	hang_up(scraper);
}

static void on_deadline(evutil_socket_t fd, short what, void *scraper)
{
	hang_up(scraper);
}

static void reply(struct scraper *scraper, const char *status, const char *body, size_t size)
{
	bufferevent_disable(scraper->stream, EV_READ);
	bufferevent_setcb(scraper->stream, NULL, on_sent, on_closed, scraper);
	evbuffer_add_printf(
		bufferevent_get_output(scraper->stream),
		"HTTP/1.1 %s\r\nContent-Type: text/plain; version=0.0.4; charset=utf-8\r\n"
		"Content-Length: %zu\r\nConnection: close\r\n\r\n",
		status, size);
	bufferevent_write(scraper->stream, body, size);
}

static void reply_with_metrics(struct scraper *scraper)
{
	CLEANUP(freep) char *text = NULL;
	size_t size = 0;
	FILE *to = must(open_memstream(&text, &size));

	view_metrics(to, collector_last(*scraper->exporter->collector));
	fclose(to);
	reply(scraper, "200 OK", text, size);
}

static void on_request(struct bufferevent *stream, void *scraper)
{
	static const char wanted[] = "GET /metrics", hint[] = "Only GET /metrics is served.\n";
	struct evbuffer *input = bufferevent_get_input(stream);
	char start[sizeof(wanted) + 1] = "";

	if (evbuffer_search(input, "\r\n\r\n", 4, NULL).pos < 0) {
		if (evbuffer_get_length(input) >= MAX_REQUEST)
			reply(scraper, "431 Request Header Fields Too Large", hint, strlen(hint));
		return;
	}
	evbuffer_copyout(input, start, sizeof(wanted));
	if (!strncmp(start, wanted, strlen(wanted)) && strchr(" ?", start[strlen(wanted)]))
		reply_with_metrics(scraper);
	else
		reply(scraper, "404 Not Found", hint, strlen(hint));
}

/* The oldest connection makes room, so clients that stall cannot keep Prometheus out. */
static void on_accept(struct evconnlistener *listener, evutil_socket_t fd, struct sockaddr *address,
		      int length, void *context)
{
	struct event_base *base = evconnlistener_get_base(listener);
	struct timeval deadline = { .tv_sec = DEADLINE_SECONDS };
	struct exporter *exporter = context;
	struct scraper *scraper = &exporter->scrapers[exporter->accepted++ % MAX_SCRAPERS];

	hang_up(scraper);
	*scraper = (struct scraper){ exporter,
				     must(bufferevent_socket_new(base, fd, BEV_OPT_CLOSE_ON_FREE)),
				     must(evtimer_new(base, on_deadline, scraper)) };
	evtimer_add(scraper->deadline, &deadline);
	bufferevent_setwatermark(scraper->stream, EV_READ, 0, MAX_REQUEST);
	bufferevent_setcb(scraper->stream, on_request, NULL, on_closed, scraper);
	bufferevent_enable(scraper->stream, EV_READ);
}

struct exporter *exporter_start(struct event_base *base, const char *address,
				struct collector *const *collector, struct error *error)
{
	struct sockaddr_in6 parsed = { 0 }; /* either family's has its port in the same place */
	int length = sizeof(parsed);
	struct exporter *exporter;

	if (evutil_parse_sockaddr_port(address, (struct sockaddr *)&parsed, &length) ||
	    !parsed.sin6_port) {
		error_describe(
			error,
			"--listen takes an address and a port, as in 127.0.0.1:9637 or [::]:9637, not \"%s\"",
			address);
		return NULL;
	}
	exporter = must(calloc(1, sizeof(*exporter)));
	exporter->collector = collector;
	exporter->listener = evconnlistener_new_bind(base, on_accept, exporter,
						     LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC |
							     LEV_OPT_REUSEABLE,
						     -1, (struct sockaddr *)&parsed, length);
	if (exporter->listener)
		return exporter;
	error_describe(error, "cannot listen on %s: %s", address, strerror(errno));
	free(exporter);
	return NULL;
}

void exporter_stop(struct exporter *exporter)
{
	if (!exporter)
		return;
	for (size_t i = 0; i < MAX_SCRAPERS; i++)
		hang_up(&exporter->scrapers[i]);
	evconnlistener_free(exporter->listener);
	free(exporter);
}
