// SPDX-License-Identifier: GPL-2.0-only
/* Why traffic is misrouted, and what to do. */
#include "lib/addr.h"
#include "rules/rules.h"

enum port_naming { BY_NETDEV, BY_DEVICE, BY_DEVICE_AND_PORT };

/* Appends SETTING followed by the working ports of every compute plane. Returns how many. */
static unsigned int append_setting(const struct model *model, struct finding *f,
				   const char *setting, enum port_naming naming)
{
	const struct ps_tables *t = &model->s.tables;
	char list[sizeof(f->fix) / 2] = "", item[PS_DEVICE_NAME + 16] = "";
	const char *last = "";
	unsigned int n = 0;

	for (unsigned int row = 0; row < t->nr_ports; row++) {
		const struct ps_port *port = &t->ports[row];
		const char *name = naming == BY_NETDEV ? model_port_name(model, row) : port->device;

		/* A bond's members all give the bond's name. */
		if (!(ps_all_served(t, row) & t->by_role[PS_ROLE_COMPUTE]) ||
		    !model->s.ports[row].up ||
		    !(naming == BY_NETDEV ? port->netdev : port->device)[0] ||
		    (naming == BY_NETDEV && !strcmp(name, last)))
			continue;
		last = name;
		copy_name(item, name);
		if (naming == BY_DEVICE_AND_PORT || (naming == BY_DEVICE && port->rdma_port > 1))
			append(item, ":%u", port->rdma_port);
		append_item(list, ",", item);
		n++;
	}
	append(f->fix, "%s", setting);
	text_append_quoted(f->fix, sizeof(f->fix), list);
	return n;
}

/* Returns whether the compute plane has a port to move to; if not, that is the cause. */
static bool suggest(const struct model *model, struct finding *f, const char *setting,
		    enum port_naming naming)
{
	if (append_setting(model, f, setting, naming))
		return true;

	f->blame = BLAME_NODE;
	f->cause_observed = true;
	f->cause[0] = '\0';
	f->fix[0] = '\0';
	append(f->cause, "No %sport of the compute plane is up on this node.",
	       naming == BY_NETDEV ? "" : "RDMA ");
	append(f->fix, "Check its links and driver, then restart the job.%s",
	       naming == BY_NETDEV ?
		       "" :
		       " If that plane is meant to run TCP, say \"transport: tcp\" in the map.");
	return false;
}

static void explain_tcp_on_tcp_plane(const struct model *model, struct finding *f)
{
	static const char *const settings[PS_OPENINGS] = {
		[PS_OPENING_NCCL] = "NCCL_SOCKET_IFNAME==",
		[PS_OPENING_OPEN_MPI] = "OMPI_MCA_btl_tcp_if_include=",
		[PS_OPENING_UCX] = "UCX_NET_DEVICES=",
	};

	append(f->cause, "%s was left to choose its interfaces, or was told to use %s.",
	       opening_name(f->offence->opening), f->offence->netdev);
	append(f->fix, "Restart the job with ");
	suggest(model, f, settings[f->offence->opening], BY_NETDEV);
}

static void explain_collective_tcp(const struct model *model, struct finding *f)
{
	if (PS_PLANE_BIT(f->offence->verdict.expected) & model->s.tables.tcp_planes) {
		explain_tcp_on_tcp_plane(model, f);
	} else if (f->offence->opening == PS_OPENING_NCCL) {
		append(f->cause,
		       "NCCL fell back to TCP, as it does when it can open no RDMA device: NCCL_IB_DISABLE is set, "
		       "NCCL_IB_HCA matches nothing, or the container lacks /dev/infiniband or libibverbs.");
		append(f->fix,
		       "Give the job its RDMA devices. Restart it with these, which make the next fallback an error: ");
		suggest(model, f, "NCCL_NET=IB NCCL_IB_HCA==", BY_DEVICE);
	} else if (f->offence->opening == PS_OPENING_OPEN_MPI) {
		append(f->cause,
		       "Open MPI is using its TCP transport, which takes every interface unless told otherwise: "
		       "it was asked for, or UCX found no RDMA device.");
		append(f->fix, "Restart the job with ");
		suggest(model, f, "OMPI_MCA_pml=ucx UCX_NET_DEVICES=", BY_DEVICE_AND_PORT);
	} else {
		append(f->cause,
		       "UCX is using its TCP transport: UCX_TLS or UCX_NET_DEVICES allows it, or no RDMA device could be opened.");
		append(f->fix, "Restart the job with ");
		suggest(model, f, "UCX_TLS=^tcp UCX_NET_DEVICES=", BY_DEVICE_AND_PORT);
	}
}

static void explain_collective_rdma(const struct model *model, struct finding *f)
{
	append(f->cause,
	       "The job was pointed at %s, or took every RDMA device, as NCCL and UCX do unless told which.",
	       f->offence->device);
	append(f->fix, "Restart the job on the compute ports only: ");
	if (suggest(model, f, "NCCL_IB_HCA==", BY_DEVICE))
		append_setting(model, f, " UCX_NET_DEVICES=", BY_DEVICE_AND_PORT);
}

static void explain_address(const struct model *model, struct finding *f, const char *action)
{
	const struct offence *offence = f->offence;
	const struct ps_subnet *subnet = plane_subnet(model, offence->verdict.expected, NULL);

	f->blame = offence->owner.kernel || offence->verdict.code == PS_MANAGEMENT_ON_COMPUTE ?
			   BLAME_NODE :
			   BLAME_JOB;
	append(f->cause,
	       "The server is reached by a name or an address that is not on the %s plane.",
	       f->expected_plane);
	append(f->fix, "%s the server's address on the %s plane", action, f->expected_plane);
	if (subnet)
		append(f->fix, ", in %s", addr_prefix_text(&subnet->prefix, subnet->length).s);
	append(f->fix, ".");
}

void explain_offence(const struct model *model, struct finding *f)
{
	const struct ps_verdict *v = &f->offence->verdict;
	bool to_right_plane = v->peer_plane == v->expected;

	f->blame = BLAME_JOB;
	if (v->code == PS_GPU_LEAK_RDMA) {
		explain_collective_rdma(model, f);
	} else if (v->code == PS_GPU_TCP_FALLBACK ||
		   (v->code == PS_GPU_LEAK_TCP && !to_right_plane)) {
		explain_collective_tcp(model, f);
	} else if (to_right_plane || v->code == PS_WRONG_EGRESS) {
		explain_route(model, f);
	} else if (v->code == PS_STORAGE_LEAK) {
		explain_address(model, f, "Mount or connect by");
	} else {
		explain_address(model, f, "Point the client at");
		append(f->fix, " Have the service listen only there.");
	}
}
