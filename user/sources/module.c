// SPDX-License-Identifier: GPL-2.0-only
#include <linux/genetlink.h>
#include "sources/files.h"
#include "sources/module.h"
#include "sources/netlink.h"

/* Thousands of queue pairs connect as a large job starts. */
#define EVENT_BUFFER (4 << 20)

struct module {
	struct netlink *requests, *events;
	int family;
};

struct page {
	qp_list *qps;
	__u32 cursor;
};

static struct nlmsghdr *request_new(const struct module *module, void *buffer,
				    enum ps_command command)
{
	struct nlmsghdr *request = netlink_request(buffer, module->family, 0, GENL_HDRLEN);
	struct genlmsghdr *header = nlmsg_data(request);

	header->cmd = command;
	header->version = PS_GENL_VERSION;
	return request;
}

static int talk(struct netlink *socket, struct nlmsghdr *request, netlink_handler *handler,
		void *context, struct error *error)
{
	struct error cause;
	int err = netlink_talk(socket, request, handler, context, &cause);

	if (err == -ENOENT)
		return fail(error, err, "the module was unloaded");
	if (err == -EPERM)
		return fail(error, err, "the module answers only CAP_NET_ADMIN; run as root");
	return err ? fail(error, err, "the module refused a request: %s", cause.text) : 0;
}

static int explain_absence(struct error *error)
{
	char enforced[4], lockdown[64];

	files_read(enforced, sizeof(enforced), "/sys/module/module/parameters/sig_enforce");
	files_read(lockdown, sizeof(lockdown), "/sys/kernel/security/lockdown");
	return fail(error, -ENOENT, "the module is not loaded; run modprobe planestat%s",
		    *enforced == 'Y' || (*lockdown && !strstr(lockdown, "[none]")) ?
			    " (this kernel takes only signed modules, so enrol DKMS's key first)" :
			    "");
}

static int connect_to(struct module *module, struct error *error)
{
	NETLINK_REQUEST(buffer);
	unsigned int version;
	char state[8];

	/* Asking for a family that is absent makes the kernel run modprobe. */
	files_read(state, sizeof(state), "/sys/module/planestat/initstate");
	if (strcmp(state, "live"))
		return explain_absence(error);

	module->requests = netlink_open(NETLINK_GENERIC, 0);
	if (!module->requests)
		return fail_errno(error, -errno, "cannot open generic netlink");
	module->family = netlink_family(module->requests, PS_GENL_NAME, &version);
	if (module->family < 0)
		return fail(error, module->family,
			    "the module answers only in the host's network namespace");
	if (version != PS_GENL_VERSION)
		return fail(error, -EPROTO,
			    "the loaded module speaks version %u, not %u; reload it", version,
			    PS_GENL_VERSION);
	return talk(module->requests, request_new(module, buffer, PS_CMD_GET_COUNTS), NULL, NULL,
		    error);
}

struct module *module_open(struct error *error)
{
	struct module *module = must(calloc(1, sizeof(*module)));

	if (connect_to(module, error))
		module_close(&module);
	return module;
}

void module_close(struct module **module)
{
	if (!*module)
		return;
	netlink_close(&(*module)->requests);
	netlink_close(&(*module)->events);
	free(*module);
	*module = NULL;
}

static int send_array(struct module *module, enum ps_command command, enum ps_attribute attribute,
		      const void *array, size_t size, struct error *error)
{
	CLEANUP(freep) void *buffer = must(malloc(size + 64));
	struct nlmsghdr *request = request_new(module, buffer, command);

	nla_put(request, attribute, size, array);
	return talk(module->requests, request, NULL, NULL, error);
}

int module_set_tables(struct module *module, const struct ps_tables *tables, struct error *error)
{
	return send_array(module, PS_CMD_SET_TABLES, PS_ATTR_TABLES, tables, sizeof(*tables),
			  error);
}

static size_t list_pfc(const struct summary *summary, struct ps_pfc *list)
{
	size_t n = 0;

	for (unsigned int row = 0; row < summary->tables.nr_ports; row++) {
		for (int priority = 0; priority < PS_PRIORITIES && n < PS_MAX_PFC; priority++) {
			const struct hardware *hardware = &summary->ports[row].hardware;
			struct pause_counters at = pause_counters(priority);

			if (!hardware_has_pause(hardware, priority))
				continue;
			list[n++] = (struct ps_pfc){
				row,
				priority,
				{ hardware->totals[at.frames + PS_TX],
				  hardware->totals[at.frames + PS_RX] },
				{ hardware->totals[at.us + PS_TX],
				  hardware->totals[at.us + PS_RX] },
			};
		}
	}
	return n;
}

static int set_pause(struct module *module, const struct summary *summary, struct error *error)
{
	__u64 counters[PS_MAX_PORTS][PS_LINK_COUNTERS];
	struct ps_pfc pfc[PS_MAX_PFC];
	CLEANUP(freep) void *buffer = must(malloc(sizeof(counters) + sizeof(pfc) + 64));
	struct nlmsghdr *request = request_new(module, buffer, PS_CMD_SET_PAUSE);

	for (unsigned int row = 0; row < summary->tables.nr_ports; row++)
		memcpy(counters[row], summary->ports[row].hardware.totals, sizeof(*counters));
	nla_put(request, PS_ATTR_COUNTERS, summary->tables.nr_ports * sizeof(*counters), counters);
	nla_put(request, PS_ATTR_PFC, list_pfc(summary, pfc) * sizeof(*pfc), pfc);
	return talk(module->requests, request, NULL, NULL, error);
}

int module_set_traffic(struct module *module, const struct summary *summary, struct error *error)
{
	struct ps_traffic traffic[PS_MAX_PORTS + PS_MAX_PLANES];
	size_t n = 0;

	for (unsigned int i = 0; i < summary->tables.nr_ports; i++)
		traffic[n++] = summary->ports[i].traffic;
	for (unsigned int i = 0; i < summary->tables.nr_planes; i++)
		traffic[n++] = summary->planes[i];
	/* The traffic goes last, since it is what makes debugfs show both. */
	return set_pause(module, summary, error) ?:
		       send_array(module, PS_CMD_SET_TRAFFIC, PS_ATTR_TRAFFIC, traffic,
				  n * sizeof(*traffic), error);
}

const struct ps_port_count *module_count_of(const struct module_counts *counts,
					    const struct ps_port *port)
{
	for (size_t i = 0; i < counts->nr_ports; i++)
		if (counts->ports[i].port == port->rdma_port &&
		    !strcmp(counts->ports[i].device, port->device))
			return &counts->ports[i];
	return NULL;
}

/* Returns how many of @size bytes each were copied, up to PS_MAX_PORTS. */
static size_t read_array(const struct nlmsghdr *message, enum ps_attribute type, void *array,
			 size_t size)
{
	const struct nlattr *attr = netlink_find(message, GENL_HDRLEN, type);
	size_t n = attr ? MIN(nla_len(attr) / size, PS_MAX_PORTS) : 0;

	netlink_copy(array, n * size, attr);
	return n;
}

static void read_counts(const struct nlmsghdr *message, void *context)
{
	struct module_counts *counts = context;

	netlink_copy(&counts->health, sizeof(counts->health),
		     netlink_find(message, GENL_HDRLEN, PS_ATTR_HEALTH));
	counts->nr_ports =
		read_array(message, PS_ATTR_PORT_COUNTS, counts->ports, sizeof(*counts->ports));
	counts->nr_pauses =
		read_array(message, PS_ATTR_PAUSES, counts->pauses, sizeof(*counts->pauses));
}

int module_read_counts(struct module *module, struct module_counts *counts, struct error *error)
{
	NETLINK_REQUEST(buffer);

	return talk(module->requests, request_new(module, buffer, PS_CMD_GET_COUNTS), read_counts,
		    counts, error);
}

static void read_page(const struct nlmsghdr *message, void *context)
{
	const struct nlattr *qps = netlink_find(message, GENL_HDRLEN, PS_ATTR_QPS);
	size_t n = qps ? nla_len(qps) / sizeof(struct ps_qp) : 0;
	struct page *page = context;

	if (n)
		netlink_copy(vec_extend(page->qps, n), n * sizeof(struct ps_qp), qps);
	page->cursor = netlink_number(netlink_find(message, GENL_HDRLEN, PS_ATTR_CURSOR));
}

int module_read_qps(struct module *module, bool misrouted, qp_list *qps, struct error *error)
{
	struct page page = { .qps = qps };
	int err;

	do {
		NETLINK_REQUEST(buffer);
		struct nlmsghdr *request = request_new(module, buffer, PS_CMD_GET_QPS);

		nla_put_u32(request, PS_ATTR_CURSOR, page.cursor);
		if (misrouted)
			nla_put(request, PS_ATTR_MISROUTED, 0, "");
		err = talk(module->requests, request, read_page, &page, error);
	} while (!err && page.cursor);
	return err;
}

int module_subscribe(struct module *module, struct error *error)
{
	NETLINK_REQUEST(buffer);
	int size = EVENT_BUFFER;

	module->events = netlink_open(NETLINK_GENERIC, 0);
	if (!module->events)
		return fail_errno(error, -errno, "cannot open generic netlink");
	setsockopt(netlink_fd(module->events), SOL_SOCKET, SO_RCVBUFFORCE, &size, sizeof(size));
	return talk(module->events, request_new(module, buffer, PS_CMD_SUBSCRIBE), NULL, NULL,
		    error);
}

void module_read_events(struct module *module, qp_list *events)
{
	struct page page = { .qps = events };

	if (module->events)
		netlink_drain(module->events, read_page, &page);
}

int module_start_trace(struct module *module, struct error *error)
{
	NETLINK_REQUEST(buffer);

	return talk(module->requests, request_new(module, buffer, PS_CMD_START_TRACE), NULL, NULL,
		    error);
}

struct trace_page {
	qp_event_list *events;
	struct ps_trace_status *status;
	size_t n;
};

static void read_trace_page(const struct nlmsghdr *message, void *context)
{
	const struct nlattr *events = netlink_find(message, GENL_HDRLEN, PS_ATTR_TRACE);
	struct trace_page *page = context;
	__u64 overwritten = page->status->overwritten;

	page->n = events ? nla_len(events) / sizeof(struct ps_qp_event) : 0;
	if (page->n)
		netlink_copy(vec_extend(page->events, page->n),
			     page->n * sizeof(struct ps_qp_event), events);
	netlink_copy(page->status, sizeof(*page->status),
		     netlink_find(message, GENL_HDRLEN, PS_ATTR_TRACE_STATUS));
	page->status->overwritten += overwritten;
}

int module_read_trace(struct module *module, qp_event_list *events, struct ps_trace_status *status,
		      struct error *error)
{
	struct trace_page page = { events, status };
	int err;

	status->overwritten = 0;
	/* One ring's worth at most, however fast it fills. */
	do {
		NETLINK_REQUEST(buffer);

		err = talk(module->requests, request_new(module, buffer, PS_CMD_READ_TRACE),
			   read_trace_page, &page, error);
	} while (!err && page.n == PS_TRACE_PER_MESSAGE && events->n < PS_TRACE_EVENTS);
	return err;
}
