// SPDX-License-Identifier: GPL-2.0-only
/* What each RDMA driver offers, under the names that it has in Linux 6.12. */
#include "fakehca.h"

#define ROCE_V1_AND_V2 (RDMA_CORE_PORT_IBA_ROCE | RDMA_CORE_PORT_IBA_ROCE_UDP_ENCAP)

static const struct fh_hw_stat mlx5_stats[] = {
	{ "rx_write_requests" },
	{ "rx_read_requests" },
	{ "rx_atomic_requests" },
	{ "rx_dct_connect" },
	{ "out_of_buffer" },
	{ "out_of_sequence", FH_OUT_OF_SEQUENCE, .wraps_at_32 = true },
	{ "duplicate_request" },
	{ "rnr_nak_retry_err", FH_RNR_NAKS, .wraps_at_32 = true },
	{ "packet_seq_err", FH_SEQ_ERRORS, .wraps_at_32 = true },
	{ "implied_nak_seq_err" },
	{ "local_ack_timeout_err", FH_TIMEOUTS, .wraps_at_32 = true },
	{ "resp_local_length_error" },
	{ "resp_cqe_error" },
	{ "req_cqe_error" },
	{ "req_remote_invalid_request" },
	{ "req_remote_access_errors" },
	{ "resp_remote_access_errors" },
	{ "resp_cqe_flush_error" },
	{ "req_cqe_flush_error" },
	{ "roce_adp_retrans" },
	{ "roce_adp_retrans_to" },
	{ "roce_slow_restart" },
	{ "roce_slow_restart_cnps" },
	{ "roce_slow_restart_trans" },
	{ "rx_icrc_encapsulated" },
	{ "rp_cnp_ignored", .roce_only = true },
	{ "rp_cnp_handled", FH_CNP_HANDLED, .roce_only = true },
	{ "np_ecn_marked_roce_packets", FH_ECN_MARKED, .roce_only = true },
	{ "np_cnp_sent", FH_CNP_SENT, .roce_only = true },
	{ "cc_rx_ce_pkts", .roce_only = true, .optional = true },
	{ "cc_rx_cnp_pkts", .roce_only = true, .optional = true },
	{ "cc_tx_cnp_pkts", .roce_only = true, .optional = true },
	/* These two are later kernels' and vendor OFED's. */
	{ "rdma_tx_bytes", FH_RDMA_TX_BYTES, .roce_only = true, .optional = true },
	{ "rdma_rx_bytes", FH_RDMA_RX_BYTES, .roce_only = true, .optional = true },
	{},
};

static const struct fh_hw_stat efa_stats[] = {
	{ "tx_bytes", FH_RDMA_TX_BYTES },
	{ "tx_pkts", FH_RDMA_TX_PACKETS },
	{ "rx_bytes", FH_RDMA_RX_BYTES },
	{ "rx_pkts", FH_RDMA_RX_PACKETS },
	{ "rx_drops", FH_RCV_ERRORS },
	{ "send_bytes" },
	{ "send_wrs" },
	{ "recv_bytes" },
	{ "recv_wrs" },
	{ "rdma_read_wrs" },
	{ "rdma_read_bytes" },
	{ "rdma_read_wr_err" },
	{ "rdma_read_resp_bytes" },
	{},
};

static const struct fh_hw_stat bnxt_re_stats[] = {
	{ "active_qps" },
	{ "active_cqs" },
	{ "rx_pkts", FH_RDMA_RX_PACKETS },
	{ "rx_bytes", FH_RDMA_RX_BYTES },
	{ "tx_pkts", FH_RDMA_TX_PACKETS },
	{ "tx_bytes", FH_RDMA_TX_BYTES },
	{ "recoverable_errors" },
	{ "tx_roce_discards", FH_XMIT_DISCARDS },
	{ "rx_roce_errors", FH_RCV_ERRORS },
	{ "to_retransmits", FH_TIMEOUTS },
	{ "seq_err_naks_rcvd", FH_SEQ_ERRORS },
	{ "max_retry_exceeded" },
	{ "rnr_naks_rcvd", FH_RNR_NAKS },
	{ "dup_req" },
	{ "oos_drop_count", FH_OUT_OF_SEQUENCE },
	{ "rx_out_of_buffer" },
	{ "tx_cnp_pkts", FH_CNP_SENT },
	{ "rx_cnp_pkts", FH_CNP_HANDLED },
	{ "rx_ecn_marked_pkts", FH_ECN_MARKED },
	{},
};

/* A reader has to add the two address families, so the counters are split between them. */
static const struct fh_hw_stat irdma_stats[] = {
	{ "ip4InDiscards" },
	{ "ip4InOctets", FH_RDMA_RX_BYTES, .share = FH_MOST },
	{ "ip4InPkts", FH_RDMA_RX_PACKETS, .share = FH_MOST },
	{ "ip4OutOctets", FH_RDMA_TX_BYTES, .share = FH_MOST },
	{ "ip4OutPkts", FH_RDMA_TX_PACKETS, .share = FH_MOST },
	{ "ip6InDiscards" },
	{ "ip6InOctets", FH_RDMA_RX_BYTES, .share = FH_QUARTER },
	{ "ip6InPkts", FH_RDMA_RX_PACKETS, .share = FH_QUARTER },
	{ "ip6OutOctets", FH_RDMA_TX_BYTES, .share = FH_QUARTER },
	{ "ip6OutPkts", FH_RDMA_TX_PACKETS, .share = FH_QUARTER },
	{ "tcpRetransSegs", FH_SEQ_ERRORS },
	{ "cnpHandled", FH_CNP_HANDLED },
	{ "cnpIgnored" },
	{ "cnpSent", FH_CNP_SENT },
	{ "RxECNMrkd", FH_ECN_MARKED },
	{},
};

static const struct fh_rdma_driver drivers[] = {
	{
		.name = "mlx5",
		.id = RDMA_DRIVER_MLX5,
		.ib_caps = RDMA_CORE_PORT_IBA_IB,
		.roce_caps = ROCE_V1_AND_V2,
		.pma = true,
		.pma_data_only_extended = true,
		.qp_counters = true,
		.firmware = "28.41.1000",
		.hca_type = "MT4129",
		.board_id = "MT_0000000838",
		.stats = mlx5_stats,
	},
	{
		.name = "mlx4",
		.id = RDMA_DRIVER_MLX4,
		.ib_caps = RDMA_CORE_PORT_IBA_IB,
		.roce_caps = ROCE_V1_AND_V2,
		.pma = true,
		.firmware = "2.42.5000",
		.hca_type = "MT4103",
		.board_id = "MT_1090111019",
	},
	{
		.name = "hfi1",
		.id = RDMA_DRIVER_HFI1,
		.ib_caps = RDMA_CORE_PORT_INTEL_OPA,
		.pma = true,
		.firmware = "1.27.0",
	},
	{
		.name = "efa",
		.id = RDMA_DRIVER_EFA,
		.stats = efa_stats,
	},
	{
		.name = "bnxt_re",
		.id = RDMA_DRIVER_BNXT_RE,
		.roce_caps = ROCE_V1_AND_V2,
		.firmware = "230.1.116.0",
		.stats = bnxt_re_stats,
	},
	{
		.name = "irdma",
		.id = RDMA_DRIVER_IRDMA,
		.roce_caps = RDMA_CORE_PORT_IBA_ROCE_UDP_ENCAP,
		.firmware = "1.72",
		.stats = irdma_stats,
	},
};

const struct fh_rdma_driver *fh_rdma_driver_find(const char *name)
{
	const struct fh_rdma_driver *driver;

	for (driver = drivers; driver < drivers + ARRAY_SIZE(drivers); driver++)
		if (!strcmp(driver->name, name))
			return driver;
	return NULL;
}
