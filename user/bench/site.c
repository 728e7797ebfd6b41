// SPDX-License-Identifier: GPL-2.0-only
#include <sys/resource.h>
#include "bench/site.h"
#include "bench/tally.h"
#include "lib/addr.h"
#include "lib/errand.h"
#include "model/topology.h"
#include "sources/files.h"
#include "sources/inspect.h"
#include "sources/inventory_parts.h"
#include "sources/rdma.h"

#define PATIENCE_MS 2000

/* An idle rail carries a few packets a second. */
#define BUSY_MBPS 20
#define WATCH_MS 30

bool site_port_has_row(const struct site *site, const struct site_port *port, unsigned int row)
{
	__u32 ifindex = site->facts.model->s.tables.ports[row].ifindex;

	return (int)row == port->row ||
	       (port->ifindex && ifindex &&
		node_share_a_leaf(&site->facts.node, port->ifindex, ifindex, false));
}

/* The addresses in the plane's subnets are best, as a port may serve several planes. */
static void find_addresses(const struct site *site, struct site_port *port)
{
	const struct model *model = site->facts.model;
	int scores[2] = { 0 };

	vec_for_each(address, &site->facts.node.addresses) {
		bool ipv6 = !ps_addr_is_ipv4(&address->addr);
		int score = 1 + !!(ps_peer_planes(&model->s.tables, &address->addr) &
				   PS_PLANE_BIT(port->plane));

		if (!port->ifindex || score <= scores[ipv6] ||
		    !node_share_a_leaf(&site->facts.node, port->ifindex, address->ifindex, false))
			continue;
		scores[ipv6] = score;
		port->addresses[ipv6] = address;
	}
	port->offer.ipv4 = scores[0];
	port->offer.ipv6 = scores[1];
	port->offer.prefers_ipv6 = scores[1] > scores[0];
}

static struct site_port *add_port(struct site *site, unsigned int plane, int row)
{
	const struct model *model = site->facts.model;
	struct site_port *port = vec_push(&site->ports);
	struct offer *offer = &port->offer;

	*port = (struct site_port){
		{ .role = model->s.tables.planes[plane].role, .end = unknown_end }, plane, row
	};
	copy_name(offer->plane, model->s.tables.planes[plane].name);
	offer->end.wanted_mtu = model->s.intents[plane].mtu;
	offer->rails_apart = model->s.intents[plane].rails_apart;
	offer->tcp = offer->role != PS_ROLE_COMPUTE ||
		     (model->s.tables.tcp_planes & PS_PLANE_BIT(plane));
	return port;
}

static void add_row(struct site *site, unsigned int plane, unsigned int row)
{
	const struct ps_port *names = &site->facts.model->s.tables.ports[row];
	const struct port *known = &site->facts.model->s.ports[row];
	struct site_port *port = add_port(site, plane, row);
	struct bench_end *end = &port->offer.end;
	struct port_details *details = vec_push(&site->facts.inventory.ports);
	const struct link *link = node_link_named(
		&site->facts.node, known->bond[0] && !(names->device[0] && names->netdev[0]) ?
					   known->bond :
					   names->netdev);

	*details = unknown_port;
	copy_name(details->netdev, names->netdev);
	copy_name(details->device, names->device);
	copy_name(details->pci, known->pci);
	port_read_driver(details);

	port->ifindex = link ? link->ifindex : 0;
	port->offer.tcp &= port->offer.role != PS_ROLE_STORAGE || !names->device[0];
	copy_name(end->device, names->device);
	copy_name(end->netdev, link ? link->name : "");
	end->port = names->device[0] ? names->rdma_port : PS_UNKNOWN;
	end->numa = details->numa;
	if (link && !known->infiniband)
		files_read_number(&end->netdev_mtu, "/sys/class/net/%s/mtu", link->name);
	if (known->mbps && known->up)
		end->mbps = known->mbps;
	else if (link && known->up &&
		 !files_read_number(&end->mbps, "/sys/class/net/%s/speed", link->name))
		end->mbps = end->mbps && end->mbps < INT32_MAX ? end->mbps : PS_UNKNOWN;
	find_addresses(site, port);
}

/* Whether another row stands for this one: its bond's, its physical function's or its parent's. */
static bool is_part(const struct site *site, unsigned int row, __u16 planes)
{
	const struct summary *s = &site->facts.model->s;
	const struct port *port = &s->ports[row];
	const char *physfn = "";

	vec_for_each(rdma, &site->facts.node.rdma_ports)
		if (!strcmp(rdma->device, s->tables.ports[row].device))
			physfn = rdma->bus.physfn;
	for (unsigned int other = 0; other < s->tables.nr_ports; other++) {
		const struct ps_port *names = &s->tables.ports[other];

		if (other == row || !(ps_all_served(&s->tables, other) & planes))
			continue;
		if ((*physfn && !strcmp(physfn, s->ports[other].pci)) ||
		    (port->parent && port->parent == names->ifindex))
			return true;
		if (port->bond[0] && !s->tables.ports[row].device[0] &&
		    !strcmp(port->bond, s->ports[other].bond) && (names->device[0] || other < row))
			return true;
	}
	return port->internal;
}

/* A port that is missing keeps its place, so that the rails after it are still paired rightly. */
static void add_missing(struct site *site, unsigned int plane, size_t first)
{
	const struct map_plane *written = &site->facts.map.planes[plane];

	vec_for_each(named, &written->ports) {
		vec_for_each(missing, &site->facts.model->missing) {
			size_t at = MIN(first + (named - written->ports.at), site->ports.n);
			struct site_port port;

			if (missing->plane != plane ||
			    strcmp(missing->named.pattern, named->pattern))
				continue;
			port = *add_port(site, plane, -1);
			copy_name(port.offer.end.device, named->pattern);
			memmove(&site->ports.at[at + 1], &site->ports.at[at],
				(site->ports.n - at - 1) * sizeof(port));
			site->ports.at[at] = port;
		}
	}
}

static void add_role(struct site *site, enum ps_role role)
{
	const struct ps_tables *t = &site->facts.model->s.tables;
	size_t first = site->ports.n;

	for (unsigned int plane = 1; plane < t->nr_planes; plane++) {
		size_t first_of_plane = site->ports.n;

		if (t->planes[plane].role != role)
			continue;
		for (unsigned int row = 0; row < t->nr_ports; row++)
			if ((ps_all_served(t, row) & PS_PLANE_BIT(plane)) &&
			    !is_part(site, row, PS_PLANE_BIT(plane)))
				add_row(site, plane, row);
		add_missing(site, plane, first_of_plane);
	}
	for (size_t i = first; i < site->ports.n; i++)
		site->ports.at[i].offer.end.rail = i - first;
	if (role == PS_ROLE_COMPUTE)
		site->node.rails = site->ports.n - first;
}

static bool names_device(const char *name, const struct ps_port *port)
{
	struct word with_port = { "" };

	append(with_port.s, "%s:%u", port->device, port->rdma_port);
	return port->device[0] && (!strcmp(name, port->device) || !strcmp(name, with_port.s));
}

static struct site_port *port_of_row(struct site *site, unsigned int row, bool by_device)
{
	const struct ps_tables *t = &site->facts.model->s.tables;

	vec_for_each(port, &site->ports)
		if (by_device ? port->row == (int)row : site_port_has_row(site, port, row))
			return port;
	/* It is no rail of its own, so it is paired only with a port that the peer names too. */
	add_row(site, ps_rdma_plane(t, ps_all_served(t, row)), row);
	site->ports.at[site->ports.n - 1].offer.end.rail = site->ports.n - 1;
	return &site->ports.at[site->ports.n - 1];
}

static int name_port(struct site *site, const char *name, struct error *error)
{
	const struct model *model = site->facts.model;
	const struct ps_tables *t = &model->s.tables;
	struct suggestion similar = { .typed = name };
	struct site_port *port;

	for (unsigned int row = 0; row < t->nr_ports; row++) {
		bool by_device = names_device(name, &t->ports[row]);

		suggestion_offer(&similar, t->ports[row].device);
		suggestion_offer(&similar, model_port_name(model, row));
		if (!by_device && strcmp(name, model_port_name(model, row)))
			continue;
		port = port_of_row(site, row, by_device);
		port->offer.named = true;
		if (!by_device || !port->offer.tcp)
			return 0;
		port->offer.tcp = false;
		if (port->offer.role == PS_ROLE_COMPUTE || !site->node.rails ||
		    site->settings->force)
			return 0;
		return fail(
			error, -EPERM,
			"%s serves neither compute nor storage, so RDMA on it is a leak; --force tests it anyway, and an agent will report that",
			name);
	}
	if (similar.best && *similar.best)
		return fail(error, -ENODEV, "there is no port \"%s\"; did you mean \"%s\"?", name,
			    similar.best);
	return fail(error, -ENODEV, "there is no port \"%s\"; planestat status lists them", name);
}

static int name_ports(struct site *site, struct error *error)
{
	CLEANUP(freep) char *list = must(strdup(site->settings->devices ?: ""));
	char *rest = list;
	int err = 0;

	for (const char *name; !err && (name = strtok_r(rest, ", ", &rest));)
		err = name_port(site, name, error);
	return err;
}

static void read_tree(void *inventory)
{
	pci_read(inventory);
}

static void free_tree(void *inventory)
{
	inventory_free(inventory);
	free(inventory);
}

static void read_pcie(struct site *site)
{
	struct inventory *inventory = &site->facts.inventory, *own = must(calloc(1, sizeof(*own)));
	CLEANUP(errand_drop) struct errand *errand = NULL;

	vec_for_each(port, &inventory->ports)
		*vec_push(&own->ports) = *port;
	errand = errand_start(read_tree, free_tree, own);
	if (!errand_wait(errand, PATIENCE_MS))
		return;
	vec_for_each(device, &own->pci)
		*vec_push(&inventory->pci) = *device;

	vec_for_each(port, &site->ports) {
		const struct pci_device *nic =
			port->row < 0 ?
				NULL :
				inventory_pci(inventory, site->facts.model->s.ports[port->row].pci);

		if (nic && nic->mts != PS_UNKNOWN && nic->width != PS_UNKNOWN)
			port->offer.end.pcie_mbps = pci_link_mbps(nic->mts, nic->width) ?:
											  PS_UNKNOWN;
	}
}

static void read_keys(struct site *site)
{
	const struct ps_tables *t = &site->facts.model->s.tables;
	struct habitat *h = must(calloc(1, sizeof(*h)));

	site->habitat = h;
	vec_for_each(rdma, &site->facts.node.rdma_ports) {
		int row = ps_find_device(t, rdma->device, rdma->number);
		bool offered = false;

		vec_for_each(port, &site->ports)
			offered |= row >= 0 && port->row == row && !port->offer.tcp;
		if (offered)
			habitat_add_hca(h, rdma);
	}
	habitat_for_each(hca, h, hcas)
		inspect_keys(h, hca);
}

/* A benchmark pins far less than a job does, so it may pass where a job would fail. */
static __u64 low_memlock(const struct site *site)
{
	CLEANUP(freep) struct habitat *h = NULL;
	struct rlimit limit;

	if (getrlimit(RLIMIT_MEMLOCK, &limit) || !site->habitat->nr_hcas ||
	    limit.rlim_cur >= site->facts.model->s.thresholds.memlock_bytes)
		return PS_UNKNOWN;
	h = must(calloc(1, sizeof(*h)));
	inspect_self(h, NULL, 0);
	return h->ipc_lock ? PS_UNKNOWN : h->memlock;
}

int site_survey(struct site *site, const struct bench_settings *settings, struct error *error)
{
	static const enum ps_role roles[] = { PS_ROLE_COMPUTE, PS_ROLE_STORAGE, PS_ROLE_INBAND,
					      PS_ROLE_EXTERNAL };
	struct facts *facts = &site->facts;

	*site = (struct site){ settings, .node.memlock_bytes = PS_UNKNOWN,
			       .surveyed_ms = now_ms() };
	gethostname(site->node.host, sizeof(site->node.host) - 1);
	if (settings->mode == BENCH_CLUSTER && getenv("SLURMD_NODENAME"))
		copy_name(site->node.host, getenv("SLURMD_NODENAME"));
	files_read(site->machine, sizeof(site->machine), "/proc/sys/kernel/random/boot_id");
	facts->model = collect_node(&settings->collector, &facts->node, &facts->map, error);
	if (!facts->model)
		return -EINVAL;
	site->node.inferred = !facts->map.path[0];
	if (site->node.inferred)
		map_infer(&facts->map, &facts->node);

	for (size_t i = 0; i < ARRAY_SIZE(roles); i++)
		add_role(site, roles[i]);
	if (name_ports(site, error))
		return -EINVAL;
	if (site->ports.n > MOST_PORTS)
		return fail(error, -E2BIG, "the planes have %zu ports, and bench takes %d",
			    site->ports.n, MOST_PORTS);
	read_pcie(site);
	read_keys(site);
	site->node.memlock_bytes = low_memlock(site);
	return 0;
}

void site_free(struct site *site)
{
	facts_free(&site->facts);
	free(site->habitat);
	vec_free(&site->ports);
	*site = (struct site){ 0 };
}

static void list_qps(void *qps)
{
	rdma_read_qps(NULL, true, qps, NULL);
}

static void free_qps(void *qps)
{
	vec_free((qp_list *)qps);
	free(qps);
}

static int refuse_busy(const struct site *site, const char *why, struct error *error)
{
	return fail(
		error, -EBUSY,
		"the rails of %s are busy: %s. A benchmark would slow that and be slowed by it; wait, or use --force there",
		site->node.host, why);
}

/* A job between steps moves nothing, and one that uses DEVX has no queue pair to list. So both are tried. */
int site_check_idle(const struct site *site, struct error *error)
{
	CLEANUP(errand_drop) struct errand *errand = NULL;
	CLEANUP(freep) struct tally *before = NULL, *after = NULL;
	char why[160] = "";
	const qp_list *qps;

	if (site->settings->force || !site->node.rails)
		return 0;
	before = tally_take(site, NULL, 0);
	errand = errand_start(list_qps, free_qps, must(calloc(1, sizeof(*qps))));
	qps = errand_wait(errand, PATIENCE_MS);
	usleep(1000 * ms_until(before->ms + WATCH_MS));
	after = tally_take(site, NULL, 0);
	if (!qps)
		return refuse_busy(site, "a driver is not answering", error);

	for (const struct site_port *port = site->ports.at;
	     port < site->ports.at + site->node.rails; port++) {
		struct ps_bytes moved = tally_bytes(site, before, after, port, !port->offer.tcp);
		__u64 mbps = MAX(or_else(moved.tx, 0), or_else(moved.rx, 0)) / 125 /
			     MAX(after->ms - before->ms, 1);

		vec_for_each(qp, qps) {
			if (why[0] || (qp->flags & PS_QP_KERNEL) ||
			    !(qp->flags & PS_QP_CONNECTED) ||
			    strcmp(qp->device, port->offer.end.device) ||
			    qp->port != port->offer.end.port)
				continue;
			append(why, "a process has queue pairs connected on %s", qp->device);
		}
		if (!why[0] && mbps >= BUSY_MBPS)
			append(why, "%s is carrying %s Gb/s", end_port_name(&port->offer.end),
			       figure_text(mbps / 1000.0).s);
	}
	return why[0] ? refuse_busy(site, why, error) : 0;
}
