// SPDX-License-Identifier: GPL-2.0-only
#include "sources/changes.h"
#include "sources/changes_net.h"
#include "sources/changes_rdma.h"

#define FIRST_READING_MS 1000

struct followed_port {
	struct event_subject subject;
	struct rdma_watch *rdma; /* or NULL */
	bool present;
};

struct changes {
	struct net_watch *net; /* or NULL */
	VEC(struct followed_port) ports;
	bool started;
};

static struct event_subject subject_of(const struct ps_port *port)
{
	struct event_subject subject = { .port = port->rdma_port };

	copy_name(subject.netdev, port->netdev);
	copy_name(subject.device, port->device);
	return subject;
}

static struct followed_port *find_port(const struct changes *c, const struct ps_port *row)
{
	vec_for_each(port, &c->ports)
		if (port->subject.port == row->rdma_port &&
		    !strcmp(port->subject.device, row->device) &&
		    (row->device[0] || !strcmp(port->subject.netdev, row->netdev)))
			return port;
	return NULL;
}

static void follow_port(struct changes *c, const struct ps_port *row, const struct port *state)
{
	struct port_signs signs = {
		.events = state->changes,
		.netdev_changes =
			net_watch_changes(c->net, row->netdev[0] ? row->netdev : state->bond),
		.link_downs = state->hardware.totals[PS_LINK_DOWNED],
	};
	struct followed_port *port = find_port(c, row);

	if (!port) {
		port = vec_push(&c->ports);
		port->subject = subject_of(row);
		if (c->started)
			event_postf(EVENTS_PORT, "port-added", &port->subject,
				    "%s is now among the ports",
				    event_subject_name(&port->subject).s);
		if (row->device[0])
			port->rdma = rdma_watch_start(&port->subject, signs);
	} else if (strcmp(port->subject.netdev, row->netdev)) {
		/* What an RDMA port's watch reads depends on its netdev. */
		port->subject = subject_of(row);
		rdma_watch_stop(port->rdma);
		port->rdma = rdma_watch_start(&port->subject, signs);
	}
	port->present = true;
	rdma_watch_update(port->rdma, signs);
}

void changes_update(struct changes *c, const struct model *model)
{
	const struct ps_tables *tables = &model->s.tables;

	net_watch_set_ports(c->net, tables);
	for (unsigned int row = 0; row < tables->nr_ports; row++)
		if (!model->s.ports[row].internal)
			follow_port(c, &tables->ports[row], &model->s.ports[row]);

	for (size_t i = c->ports.n; i--;) {
		struct followed_port *port = &c->ports.at[i];

		if (port->present) {
			port->present = false;
			continue;
		}
		event_postf(EVENTS_PORT, "port-removed", &port->subject,
			    "%s is no longer among the ports",
			    event_subject_name(&port->subject).s);
		rdma_watch_stop(port->rdma);
		*port = c->ports.at[--c->ports.n];
	}
}

struct changes *changes_start(const struct model *model)
{
	struct changes *c = must(calloc(1, sizeof(*c)));
	struct error error;
	__u64 deadline_ms;

	c->net = net_watch_start(&model->s.tables, &error);
	if (!c->net) {
		log_line("not recording changes to netdevs: %s", error.text);
		event_postf(EVENTS_AGENT, "blind", NULL, "not seen: changes to netdevs: %s",
			    error.text);
	}
	changes_update(c, model);
	deadline_ms = now_ms() + FIRST_READING_MS;
	vec_for_each(port, &c->ports)
		rdma_watch_wait(port->rdma, deadline_ms);
	c->started = true;
	return c;
}

void changes_stop(struct changes *c)
{
	vec_for_each(port, &c->ports)
		rdma_watch_stop(port->rdma);
	net_watch_stop(c->net);
	vec_free(&c->ports);
	free(c);
}
