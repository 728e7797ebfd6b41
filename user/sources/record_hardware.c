// SPDX-License-Identifier: GPL-2.0-only
/* Has the module sample each chosen RDMA device, and collects its readings. */
#include <linux/genetlink.h>
#include "sources/module.h"
#include "sources/netlink.h"
#include "sources/record.h"

/* A device whose latest reading is this overdue at the end has stopped answering. */
#define OVERDUE_NS (500 * NS_PER_MS)

/* A mean interval of more than this many times the one asked for is remarked on. */
#define LATE_ABOVE 1.25

struct device {
	struct ps_record_plan plan;
	struct ps_record_status status;
	bool on; /* the module may have more readings of it */
	__u64 read_at;
	unsigned int failures;
};

struct record_hardware {
	struct timeline *timeline;
	struct netlink *socket;
	int family;
	VEC(struct device) devices; /* an index is the recording's id */
};

struct batch {
	struct record_hardware *hardware;
	struct device *device;
	size_t n;
};

static void add_port(struct record_hardware *h, const struct ps_port *port)
{
	struct device *device = NULL;

	if (port->rdma_port > PS_RECORD_MAX_PORT) {
		timeline_note(h->timeline, "%s:%u: ports past %d cannot be sampled", port->device,
			      port->rdma_port, PS_RECORD_MAX_PORT);
		return;
	}
	vec_for_each(known, &h->devices)
		if (!strcmp(known->plan.device, port->device))
			device = known;
	device = device ?: vec_push(&h->devices);
	copy_name(device->plan.device, port->device);
	device->plan.ports |= 1ULL << port->rdma_port;
	device->plan.interval_us = h->timeline->interval_us;
	device->plan.duration_us = h->timeline->length_ns / NS_PER_US;
}

static int connect_to(struct record_hardware *h, struct error *error)
{
	/* Opened only for its account of why the module cannot be used. */
	CLEANUP(module_close) struct module *module = module_open(error);
	unsigned int version;

	if (!module)
		return -ENOENT;
	h->socket = netlink_open(NETLINK_GENERIC, 0);
	if (!h->socket)
		return fail_errno(error, -errno, "cannot open generic netlink");
	h->family = netlink_family(h->socket, PS_RECORD_GENL_NAME, &version);
	if (h->family < 0 || version != PS_RECORD_GENL_VERSION)
		return fail(error, -EPROTO, "the loaded module is of another version; reload it");
	return 0;
}

struct record_hardware *record_hardware_open(struct timeline *t)
{
	struct record_hardware *h = must(calloc(1, sizeof(*h)));
	const struct summary *s = &t->model->s;
	struct error error;

	h->timeline = t;
	for (unsigned int row = 0; row < s->tables.nr_ports; row++)
		if (t->chosen[row] && s->tables.ports[row].device[0] && !s->ports[row].soft)
			add_port(h, &s->tables.ports[row]);
	if (h->devices.n && connect_to(h, &error)) {
		timeline_note(t, "no RDMA bytes or xmit_wait: %s", error.text);
		h->devices.n = 0;
	}
	return h;
}

static struct nlmsghdr *request_new(const struct record_hardware *h, const struct device *device,
				    void *buffer, enum ps_record_command command)
{
	struct nlmsghdr *request = netlink_request(buffer, h->family, 0, GENL_HDRLEN);
	struct genlmsghdr *header = nlmsg_data(request);

	header->cmd = command;
	header->version = PS_RECORD_GENL_VERSION;
	nla_put_u32(request, PS_RECORD_ATTR_ID, device - h->devices.at);
	return request;
}

static const char *refusal(int err, const struct error *error)
{
	switch (err) {
	case -EBUSY:
		return "another recording has it";
	case -EOPNOTSUPP:
		return "its driver has no standard port counters";
	case -ENOENT:
	case -ESRCH:
		return "the module was unloaded";
	default:
		return error->text;
	}
}

bool record_hardware_start(struct record_hardware *h)
{
	bool any = false;

	vec_for_each(device, &h->devices) {
		NETLINK_REQUEST(buffer);
		struct nlmsghdr *request = request_new(h, device, buffer, PS_RECORD_CMD_START);
		struct error error;
		int err;

		nla_put(request, PS_RECORD_ATTR_PLAN, sizeof(device->plan), &device->plan);
		err = netlink_talk(h->socket, request, NULL, NULL, &error);
		if (err)
			timeline_note(h->timeline, "%s: no RDMA bytes or xmit_wait: %s",
				      device->plan.device, refusal(err, &error));
		device->on = !err;
		any |= device->on;
	}
	return any;
}

static void take_reading(struct timeline *t, struct device *device,
			 const struct ps_reading *reading)
{
	int row = ps_find_device(&t->model->s.tables, device->plan.device, reading->port);

	device->read_at = reading->answered_ns - t->start_ns;
	if (reading->flags & PS_READING_FAILED)
		device->failures++;
	if (row >= 0)
		timeline_feed(t, row, reading);
}

static void read_batch(const struct nlmsghdr *message, void *context)
{
	const struct nlattr *readings = netlink_find(message, GENL_HDRLEN, PS_RECORD_ATTR_READINGS);
	struct batch *batch = context;
	struct ps_reading reading;

	netlink_copy(&batch->device->status, sizeof(batch->device->status),
		     netlink_find(message, GENL_HDRLEN, PS_RECORD_ATTR_STATUS));
	batch->n = readings ? nla_len(readings) / sizeof(reading) : 0;
	for (size_t i = 0; i < batch->n; i++) {
		/* Netlink aligns to only four bytes. */
		memcpy(&reading, nla_data(readings) + i * sizeof(reading), sizeof(reading));
		take_reading(batch->hardware->timeline, batch->device, &reading);
	}
}

static void note_end(struct timeline *t, const struct device *device, const char *why)
{
	timeline_note(t, "%s: no samples after %.3f s: %s", device->plan.device,
		      (double)device->read_at / NS_PER_S, why);
}

static void drain(struct record_hardware *h, struct device *device)
{
	struct batch batch = { h, device };
	struct error error;
	int err;

	do {
		NETLINK_REQUEST(buffer);

		batch.n = 0;
		err = netlink_talk(h->socket, request_new(h, device, buffer, PS_RECORD_CMD_READ),
				   read_batch, &batch, &error);
	} while (!err && batch.n == PS_READINGS_PER_MESSAGE);

	device->on = !err && device->status.state == PS_RECORD_RUNNING;
	if (err)
		note_end(h->timeline, device, refusal(err, &error));
	else if (device->status.state == PS_RECORD_REMOVED)
		note_end(h->timeline, device, "it was removed");
	else if (device->status.state == PS_RECORD_UNREAD)
		note_end(h->timeline, device, "this command fell too far behind the module");
}

bool record_hardware_poll(struct record_hardware *h)
{
	bool any = false;

	vec_for_each(device, &h->devices) {
		if (device->on)
			drain(h, device);
		any |= device->on;
	}
	return any;
}

static void note_troubles(struct timeline *t, const struct device *device)
{
	const struct ps_record_status *status = &device->status;
	const char *name = device->plan.device;
	double mean_ms = (double)device->read_at / NS_PER_MS / MAX(status->rounds - 1, 1);

	if (device->on && device->read_at + t->interval_us * NS_PER_US + OVERDUE_NS < t->length_ns)
		note_end(t, device, "its driver is slow to answer, or has stopped");
	if (status->slowed)
		timeline_note(
			t,
			"%s: slowed down after %u of %u samples, to use at most %d%% of its firmware's time; they came every %.1f ms on average",
			name, status->slowed, status->rounds, 100 / PS_RECORD_DUTY, mean_ms);
	else if (status->rounds > 1 && mean_ms * 1000 > (double)t->interval_us * LATE_ABOVE)
		timeline_note(t, "%s: the node was busy, and samples came every %.1f ms on average",
			      name, mean_ms);
	if (device->failures)
		timeline_note(t, "%s: %u queries failed", name, device->failures);
}

void record_hardware_close(struct record_hardware *h)
{
	record_hardware_poll(h);
	netlink_close(&h->socket);
	vec_for_each(device, &h->devices)
		note_troubles(h->timeline, device);
	vec_free(&h->devices);
	free(h);
}
