// SPDX-License-Identifier: GPL-2.0-only
/* The performance management agent, which is behind ports/N/counters. */
#include <rdma/ib_pma.h>
#include "fakehca.h"

#define WORD 4 /* bytes in the unit of the data counters */

static u32 narrow(const struct fh_port *port, u64 value, u32 most)
{
	return READ_ONCE(port->hca->wrap) ? value & most : min_t(u64, value, most);
}

static __be16 read16(struct fh_port *port, enum fh_counter counter)
{
	return cpu_to_be16(narrow(port, fh_read(port, counter), U16_MAX));
}

static __be32 read32(struct fh_port *port, enum fh_counter counter, u32 unit)
{
	return cpu_to_be32(narrow(port, div_u64(fh_read(port, counter), unit), U32_MAX));
}

static int port_counters(struct fh_port *port, struct ib_pma_portcounters *out)
{
	int err = fh_suffer(port, FH_PMA) ?: fh_suffer(port, FH_PMA_ERRORS);

	if (err)
		return err;
	out->port_select = port->number;
	out->symbol_error_counter = read16(port, FH_SYMBOL_ERRORS);
	out->link_downed_counter = narrow(port, fh_read(port, FH_LINK_DOWNED), U8_MAX);
	out->port_rcv_errors = read16(port, FH_RCV_ERRORS);
	out->port_xmit_discards = read16(port, FH_XMIT_DISCARDS);
	out->port_xmit_wait = read32(port, FH_XMIT_WAIT, 1);
	if (port->hca->rdma->pma_data_only_extended && !port->hca->narrow)
		return 0;
	out->port_xmit_data = read32(port, FH_RDMA_TX_BYTES, WORD);
	out->port_rcv_data = read32(port, FH_RDMA_RX_BYTES, WORD);
	out->port_xmit_packets = read32(port, FH_RDMA_TX_PACKETS, 1);
	out->port_rcv_packets = read32(port, FH_RDMA_RX_PACKETS, 1);
	return 0;
}

static int extended_counters(struct fh_port *port, struct ib_pma_portcounters_ext *out)
{
	int err = port->hca->narrow ? -EOPNOTSUPP : fh_suffer(port, FH_PMA);

	if (err)
		return err;
	out->port_select = port->number;
	out->port_xmit_data = cpu_to_be64(fh_read(port, FH_RDMA_TX_BYTES) / WORD);
	out->port_rcv_data = cpu_to_be64(fh_read(port, FH_RDMA_RX_BYTES) / WORD);
	out->port_xmit_packets = cpu_to_be64(fh_read(port, FH_RDMA_TX_PACKETS));
	out->port_rcv_packets = cpu_to_be64(fh_read(port, FH_RDMA_RX_PACKETS));
	out->port_unicast_xmit_packets = out->port_xmit_packets;
	out->port_unicast_rcv_packets = out->port_rcv_packets;
	return 0;
}

static int class_port_info(struct fh_port *port, struct ib_class_port_info *out)
{
	out->base_version = IB_MGMT_BASE_VERSION;
	out->class_version = 1;
	if (!port->hca->narrow)
		out->capability_mask = IB_PMA_CLASS_CAP_EXT_WIDTH;
	return 0;
}

static void enter(struct fh_hca *hca)
{
	int now = atomic_inc_return(&hca->in_flight);
	int most = atomic_read(&hca->most_in_flight);

	fh_count_query(hca, FH_PMA);
	if (READ_ONCE(hca->creator) == current)
		return;
	while (now > most && !atomic_try_cmpxchg(&hca->most_in_flight, &most, now))
		;
}

static int process_mad(struct ib_device *ibdev, int flags, fh_port_number number,
		       const struct ib_wc *wc, const struct ib_grh *grh, const struct ib_mad *in,
		       struct ib_mad *out, size_t *out_size, u16 *pkey_index)
{
	const struct ib_mad_hdr *request = &in->mad_hdr;
	void *data = ((struct ib_pma_mad *)out)->data;
	struct fh_port *port;
	int err = -EOPNOTSUPP;

	if (!rdma_is_port_valid(ibdev, number) || request->base_version != IB_MGMT_BASE_VERSION ||
	    request->class_version != 1 || request->mgmt_class != IB_MGMT_CLASS_PERF_MGMT)
		return IB_MAD_RESULT_FAILURE;
	/* A Set would reset counters that other tools read. The lab stops at a warning. */
	if (WARN_ON(request->method != IB_MGMT_METHOD_GET))
		return IB_MAD_RESULT_FAILURE;

	port = fh_rdma_port(ibdev, number);
	enter(port->hca);
	memset(out->data, 0, sizeof(out->data));
	if (request->attr_id == IB_PMA_CLASS_PORT_INFO)
		err = class_port_info(port, data);
	else if (request->attr_id == IB_PMA_PORT_COUNTERS)
		err = port_counters(port, data);
	else if (request->attr_id == IB_PMA_PORT_COUNTERS_EXT)
		err = extended_counters(port, data);
	atomic_dec(&port->hca->in_flight);
	return err ? IB_MAD_RESULT_FAILURE : IB_MAD_RESULT_SUCCESS | IB_MAD_RESULT_REPLY;
}

const struct ib_device_ops fh_pma_ops = { .process_mad = process_mad };
