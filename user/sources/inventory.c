// SPDX-License-Identifier: GPL-2.0-only
/* Runs the inventory's sources side by side, and gathers what has come by the deadline. */
#include <net/if_arp.h>
#include "lib/addr.h"
#include "lib/errand.h"
#include "sources/files.h"
#include "sources/inventory.h"
#include "sources/inventory_parts.h"

#define PATIENCE_MS 1500
#define SOFT_ROCE_SAVING 16 /* bytes of header that it does not allow for */
#define NO_ANSWER "its driver is not answering"

/* An errand's own copies. It may outlive the inventory, so it points to nothing there. */
struct job {
	struct ps_port names;
	bool nic;
	struct port_details port;
	struct inventory part;
};

struct source {
	void (*run)(void *job);
	/* @job is NULL if it has not finished, and @port for a source of the whole node. */
	void (*merge)(struct inventory *inventory, struct port_details *port,
		      const struct job *job);
};

struct task {
	const struct source *source;
	struct port_details *port;
	struct errand *errand;
	__u64 deadline_ms;
};

typedef VEC(struct task) task_list;

#define vec_append(to, from)        \
	vec_for_each(copied_, from) \
	*vec_push(to) = *copied_

static void run_netdev(void *context)
{
	struct job *job = context;

	netdev_read_details(&job->port.net, &job->names, job->nic);
}

static void merge_netdev(struct inventory *inventory, struct port_details *port,
			 const struct job *job)
{
	if (job)
		port->net = job->port.net;
	else
		copy_name(port->net.unread, NO_ANSWER);
}

static void run_rdma(void *context)
{
	struct job *job = context;

	rdma_read_details(&job->port.rdma, &job->names, &job->part);
}

static void merge_rdma(struct inventory *inventory, struct port_details *port,
		       const struct job *job)
{
	if (!job) {
		copy_name(port->rdma.unread, NO_ANSWER);
		return;
	}
	port->rdma = job->port.rdma;
	vec_append(&inventory->gids, &job->part.gids);
	vec_append(&inventory->pkeys, &job->part.pkeys);
}

static void run_transceiver(void *context)
{
	struct job *job = context;

	transceiver_read(&job->port.net.transceiver, job->names.ifindex);
}

static void merge_transceiver(struct inventory *inventory, struct port_details *port,
			      const struct job *job)
{
	if (job)
		port->net.transceiver = job->port.net.transceiver;
}

static void run_smp(void *context)
{
	struct job *job = context;

	smp_read(&job->port.neighbour, &job->port.rdma.mtu, &job->names);
}

static void merge_smp(struct inventory *inventory, struct port_details *port, const struct job *job)
{
	if (!job) {
		copy_name(port->neighbour.unread, NO_ANSWER);
		return;
	}
	port->neighbour = job->port.neighbour;
	port->rdma.mtu = job->port.rdma.mtu;
}

static void run_uppers(void *context)
{
	vec_for_each(upper, &((struct job *)context)->part.uppers)
		netdev_read_upper(upper);
}

static void merge_uppers(struct inventory *inventory, struct port_details *port,
			 const struct job *job)
{
	for (size_t i = 0; job && i < inventory->uppers.n; i++)
		inventory->uppers.at[i] = job->part.uppers.at[i];
}

static void run_pci(void *context)
{
	pci_read(&((struct job *)context)->part);
}

static void merge_pci(struct inventory *inventory, struct port_details *port, const struct job *job)
{
	inventory->host.pci_read = job ? job->part.host.pci_read : ANSWER_NO;
	if (job)
		vec_append(&inventory->pci, &job->part.pci);
}

static void run_lldp(void *context)
{
	lldp_read(&((struct job *)context)->part);
}

static void merge_lldp(struct inventory *inventory, struct port_details *none,
		       const struct job *job)
{
	for (size_t i = 0; i < inventory->ports.n; i++) {
		struct port_details *port = &inventory->ports.at[i];

		if (!port->netdev[0] || !strcmp(details_link(port), "infiniband"))
			continue;
		if (job)
			port->neighbour = job->part.ports.at[i].neighbour;
		else
			copy_name(port->neighbour.unread, "lldpd does not answer");
	}
}

static void run_bmc(void *context)
{
	bmc_read(&((struct job *)context)->part.bmc);
}

static void merge_bmc(struct inventory *inventory, struct port_details *port, const struct job *job)
{
	if (job)
		inventory->bmc = job->part.bmc;
	else
		copy_name(inventory->bmc.unread, BMC_SILENT);
}

static const struct source netdev_source = { run_netdev, merge_netdev },
			   rdma_source = { run_rdma, merge_rdma },
			   transceiver_source = { run_transceiver, merge_transceiver },
			   smp_source = { run_smp, merge_smp },
			   uppers_source = { run_uppers, merge_uppers },
			   pci_source = { run_pci, merge_pci },
			   lldp_source = { run_lldp, merge_lldp },
			   bmc_source = { run_bmc, merge_bmc };

static void release(void *context)
{
	inventory_free(&((struct job *)context)->part);
	free(context);
}

static void start(task_list *tasks, const struct source *source, struct port_details *port,
		  struct job *job)
{
	*vec_push(tasks) = (struct task){ source, port, errand_start(source->run, release, job),
					  now_ms() + PATIENCE_MS };
}

static void start_on_port(task_list *tasks, const struct source *source,
			  struct inventory *inventory, const struct model *model, unsigned int row)
{
	struct job *job = must(malloc(sizeof(*job)));

	*job = (struct job){ model->s.tables.ports[row], model->s.ports[row].nic, unknown_port };
	start(tasks, source, &inventory->ports.at[row], job);
}

static void start_on_node(task_list *tasks, const struct source *source,
			  const struct inventory *inventory)
{
	struct job *job = must(calloc(1, sizeof(*job)));

	job->part.bmc = unknown_bmc;
	vec_append(&job->part.ports, &inventory->ports);
	vec_append(&job->part.uppers, &inventory->uppers);
	start(tasks, source, NULL, job);
}

static void finish(task_list *tasks, struct inventory *inventory)
{
	vec_for_each(task, tasks) {
		__u64 now = now_ms();

		task->source->merge(inventory, task->port,
				    errand_wait(task->errand, MAX(task->deadline_ms, now) - now));
		errand_drop(&task->errand);
	}
	vec_free(tasks);
}

static void list_upper(struct inventory *inventory, const char *netdev)
{
	struct upper_details upper = { .mtu = PS_UNKNOWN, .aggregator = PS_UNKNOWN };

	vec_for_each(port, &inventory->ports)
		if (!strcmp(port->netdev, netdev))
			return;
	copy_name(upper.netdev, netdev);
	if (*netdev && !inventory_upper(inventory, netdev))
		*vec_push(&inventory->uppers) = upper;
}

static void list_ports(struct inventory *inventory, const struct model *model)
{
	for (unsigned int row = 0; row < model->s.tables.nr_ports; row++) {
		const struct ps_port *names = &model->s.tables.ports[row];
		struct port_details *port = vec_push(&inventory->ports);

		*port = unknown_port;
		copy_name(port->netdev, names->netdev);
		copy_name(port->device, names->device);
		copy_name(port->pci, model->s.ports[row].pci);
		port->number = names->rdma_port;
		port_read_driver(port);
	}
	for (unsigned int row = 0; row < model->s.tables.nr_ports; row++)
		list_upper(inventory, model->s.ports[row].bond);
	vec_for_each(address, &model->addresses)
		list_upper(inventory, address->netdev);
}

static void read_ports(struct inventory *inventory, const struct model *model)
{
	task_list tasks = { 0 };

	for (unsigned int row = 0; row < inventory->ports.n; row++) {
		struct port_details *port = &inventory->ports.at[row];

		if (model->s.ports[row].internal) {
			copy_name(port->rdma.unread, "it manages an NVSwitch");
			continue;
		}
		if (port->netdev[0])
			start_on_port(&tasks, &netdev_source, inventory, model, row);
		if (port->device[0])
			start_on_port(&tasks, &rdma_source, inventory, model, row);
	}
	finish(&tasks, inventory);
}

/* These come second: a slow transceiver holds RTNL, and only a port with a link has a neighbour. */
static void read_cables(struct inventory *inventory, const struct model *model)
{
	task_list tasks = { 0 };

	for (unsigned int row = 0; row < inventory->ports.n; row++) {
		const struct port_details *port = &inventory->ports.at[row];

		if (model->s.ports[row].nic && model->s.ports[row].link_type == ARPHRD_ETHER &&
		    !port->net.unread[0])
			start_on_port(&tasks, &transceiver_source, inventory, model, row);
		if (model->s.ports[row].infiniband && !strcmp(port->rdma.physical_state, "LinkUp"))
			start_on_port(&tasks, &smp_source, inventory, model, row);
	}
	finish(&tasks, inventory);
}

static void derive(struct inventory *inventory, const struct model *model, unsigned int row)
{
	const struct upper_details *bond = inventory_upper(inventory, model->s.ports[row].bond);
	struct port_details *port = &inventory->ports.at[row];
	__u64 mtu = bond ? bond->mtu : port->net.mtu;

	if (!strcmp(port->rdma.link_layer, "Ethernet") && mtu != PS_UNKNOWN)
		port->rdma.mtu = roce_mtu(mtu + (model->s.ports[row].soft ? SOFT_ROCE_SAVING : 0));
	if (!port->driver_version[0])
		copy_name(port->driver_version, port->net.driver_version);
	if (!files_are_live())
		copy_name(port->neighbour.unread, "a tree of files has no neighbours");
	/* Some BMCs borrow the very address of the NIC that they share. */
	if (port->net.mac[0] && !strcmp(port->net.mac, inventory->bmc.mac)) {
		inventory->bmc.shared = ANSWER_YES;
		copy_name(inventory->bmc.shared_with, port->netdev);
	}
}

void inventory_read(struct inventory *inventory, const struct model *model)
{
	task_list tasks = { 0 };

	inventory->bmc = unknown_bmc;
	list_ports(inventory, model);
	start_on_node(&tasks, &bmc_source, inventory);
	start_on_node(&tasks, &pci_source, inventory);
	start_on_node(&tasks, &uppers_source, inventory);
	if (files_are_live())
		start_on_node(&tasks, &lldp_source, inventory);
	host_read(&inventory->host);
	gpudirect_read(&inventory->gpudirect, inventory->host.kernel);
	read_ports(inventory, model);
	if (files_are_live())
		read_cables(inventory, model);
	finish(&tasks, inventory);

	for (unsigned int row = 0; row < inventory->ports.n; row++)
		derive(inventory, model, row);
	if (!addr_is_absent(&inventory->bmc.address))
		bmc_read_routes(inventory, model);
}
