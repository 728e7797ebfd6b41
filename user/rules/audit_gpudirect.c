// SPDX-License-Identifier: GPL-2.0-only
/* Whether a NIC has any way to reach GPU memory. No one module's absence proves that it has none. */
#include "rules/audit_hardware.h"

static const char *yes_no(enum answer answer)
{
	return answer == ANSWER_YES ? "yes" : answer == ANSWER_NO ? "no" : "unknown";
}

static void fail_rdma(struct audit *audit, const char *parts, bool required)
{
	const struct gpudirect *g = &audit->facts->inventory.gpudirect;
	struct finding *f = audit_fail(audit, "gpudirect-rdma", "", "gpudirect-unavailable",
				       required ? SEVERITY_FAULT : SEVERITY_WARNING);

	append(f->summary, "GPUDirect RDMA cannot work, so data is copied through host memory");
	append(f->evidence, "%s", parts);
	if (g->module_loaded == ANSWER_YES) {
		append(f->cause,
		       "%s is loaded but has not registered, as when it was built before the RDMA stack was installed.",
		       g->module);
		append(f->fix,
		       "Reinstall the GPU driver against the present RDMA stack, and load %s again.",
		       g->module);
	} else {
		f->cause_observed = true;
		append(f->cause,
		       "There is no peer-memory client, and this GPU driver or kernel has no dma-buf for RDMA.");
		append(f->fix,
		       "Run modprobe nvidia_peermem, or use Linux 5.12 or later with the open GPU driver.");
	}
}

static void check_rdma(struct audit *audit, const struct audited *rail)
{
	const struct gpudirect *g = &audit->facts->inventory.gpudirect;
	char parts[160] = "";

	append(parts, "module loaded: %s; client registered: %s; dma-buf possible: %s",
	       yes_no(g->module_loaded), yes_no(g->client_registered), yes_no(g->dmabuf_possible));
	if (g->client_registered == ANSWER_YES || g->dmabuf_possible == ANSWER_YES)
		audit_pass(audit, "gpudirect-rdma", "", "%s", parts);
	/* EFA's driver calls the GPU's by itself, and registers nowhere. */
	else if (g->client_registered == ANSWER_NO && g->dmabuf_possible == ANSWER_NO &&
		 g->gpu_driver[0] && strcmp(rail->details->driver, "efa"))
		fail_rdma(audit, parts, rail->design.gpudirect == WISH_YES);
	else
		audit_skip(audit, "gpudirect-rdma", "", "unproven (%s)",
			   g->gpu_driver[0] ? parts : "no GPU driver is loaded");
}

static void check_storage(struct audit *audit, const struct audited *port)
{
	const struct gpudirect *g = &audit->facts->inventory.gpudirect;
	bool required = port->design.gpudirect == WISH_YES;
	bool rdma = (port->infiniband || port->roce) && !port->port->soft;
	struct finding *f;

	if (g->storage_loaded == ANSWER_YES && rdma) {
		audit_pass(audit, "gpudirect-storage", "",
			   "nvidia_fs is loaded, and storage has RDMA");
		return;
	}
	if (!required || (rdma && !g->storage_loaded)) {
		audit_skip(audit, "gpudirect-storage", "",
			   "unproven (nvidia_fs loaded: %s; storage has RDMA: %s)",
			   yes_no(g->storage_loaded), yes_no(answer_of(rdma)));
		return;
	}
	f = port_fail(port, "gpudirect-storage", "gpudirect-storage-unavailable",
		      rdma ? SEVERITY_WARNING : SEVERITY_FAULT);
	append(f->summary, "GPUDirect Storage %s work", rdma ? "may not" : "cannot");
	append(f->evidence, "%s",
	       rdma ? "nvidia_fs is not loaded" : "the storage port has no RDMA device");
	append(f->cause, "%s",
	       rdma ? "Kernel clients such as Lustre and NFS reach GPU memory through nvidia_fs." :
		      "Remote storage reaches GPU memory only by RDMA.");
	append(f->fix, "%s",
	       rdma ? "Install nvidia-fs, and run modprobe nvidia_fs." :
		      "Load the NIC's RDMA driver, or move storage to a NIC that has one.");
}

void check_gpudirect(const struct audited_list *ports, struct audit *audit)
{
	const struct ps_tables *t = &audit->facts->model->s.tables;
	const struct audited *rail = NULL, *storage = NULL;

	vec_for_each(port, ports) {
		if (port->design.gpudirect == WISH_NO)
			continue;
		if (port->compute && (port->planes & ~t->tcp_planes) && !port->port->soft)
			rail = rail ?: port;
		if (port->planes & t->by_role[PS_ROLE_STORAGE])
			storage = storage ?: port;
	}
	if (rail)
		check_rdma(audit, rail);
	if (storage)
		check_storage(audit, storage);
}
