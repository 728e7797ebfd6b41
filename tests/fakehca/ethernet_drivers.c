// SPDX-License-Identifier: GPL-2.0-only
/* What each Ethernet driver lists in "ethtool -S", under the names that it has in Linux 6.12. */
#include "fakehca.h"

static const struct fh_eth_stat software[] = {
	{ "rx_packets", FH_IP_RX_PACKETS },
	{ "rx_bytes", FH_IP_RX_BYTES },
	{ "tx_packets", FH_IP_TX_PACKETS },
	{ "tx_bytes", FH_IP_TX_BYTES },
	{},
};

static const struct fh_eth_stat mlx5_port[] = {
	{ "rx_out_of_buffer" },
	{ "rx_vport_rdma_unicast_packets", FH_RDMA_RX_PACKETS },
	{ "rx_vport_rdma_unicast_bytes", FH_RDMA_RX_BYTES },
	{ "tx_vport_rdma_unicast_packets", FH_RDMA_TX_PACKETS },
	{ "tx_vport_rdma_unicast_bytes", FH_RDMA_TX_BYTES },
	{ "tx_packets_phy", FH_RDMA_TX_PACKETS, FH_IP_TX_PACKETS },
	{ "rx_packets_phy", FH_RDMA_RX_PACKETS, FH_IP_RX_PACKETS },
	{ "rx_crc_errors_phy", FH_RCV_ERRORS },
	{ "tx_bytes_phy", FH_RDMA_TX_BYTES, FH_IP_TX_BYTES },
	{ "rx_bytes_phy", FH_RDMA_RX_BYTES, FH_IP_RX_BYTES },
	{ "rx_symbol_err_phy", FH_SYMBOL_ERRORS },
	{ "rx_pause_ctrl_phy", FH_PAUSE_RX },
	{ "tx_pause_ctrl_phy", FH_PAUSE_TX },
	{ "rx_discards_phy" },
	{ "tx_discards_phy", FH_XMIT_DISCARDS },
	{ "link_down_events_phy", FH_LINK_DOWNED },
	{},
};

static const struct fh_eth_stat mlx5_prio[] = {
	{ "rx_prio%u_bytes", FH_PRIO_RX_BYTES }, { "rx_prio%u_packets" }, { "rx_prio%u_discards" },
	{ "tx_prio%u_bytes", FH_PRIO_TX_BYTES }, { "tx_prio%u_packets" }, {},
};

static const struct fh_eth_stat mlx5_pfc[] = {
	{ "rx_prio%u_pause", FH_PRIO_PAUSE_RX },
	{ "rx_prio%u_pause_duration", FH_PRIO_PAUSE_RX_US },
	{ "tx_prio%u_pause", FH_PRIO_PAUSE_TX },
	{ "tx_prio%u_pause_duration", FH_PRIO_PAUSE_TX_US },
	{ "rx_prio%u_pause_transition" },
	{},
};

static const struct fh_eth_stat mlx5_global_pause[] = {
	{ "rx_global_pause", FH_PAUSE_RX }, { "rx_global_pause_duration", FH_PAUSE_RX_US },
	{ "tx_global_pause", FH_PAUSE_TX }, { "tx_global_pause_duration", FH_PAUSE_TX_US },
	{ "rx_global_pause_transition" },   {},
};

static const struct fh_eth_stat mlx5_storm[] = {
	{ "tx_pause_storm_warning_events", FH_STORM_WARNINGS },
	{ "tx_pause_storm_error_events", FH_STORM_ERRORS },
	{},
};

static const struct fh_eth_stat mlx5_queue[] = {
	{ "rx%u_packets" },
	{ "rx%u_bytes" },
	{ "rx%u_csum_complete" },
	{ "rx%u_csum_unnecessary" },
	{ "rx%u_csum_none" },
	{ "rx%u_xdp_drop" },
	{ "rx%u_lro_packets" },
	{ "rx%u_lro_bytes" },
	{ "rx%u_wqe_err" },
	{ "rx%u_buff_alloc_err" },
	{ "tx%u_packets" },
	{ "tx%u_bytes" },
	{ "tx%u_tso_packets" },
	{ "tx%u_tso_bytes" },
	{ "tx%u_csum_partial" },
	{ "tx%u_nop" },
	{ "tx%u_stopped" },
	{ "tx%u_wake" },
	{ "tx%u_dropped" },
	{ "tx%u_xmit_more" },
	{},
};

static const struct fh_eth_group mlx5[] = {
	{ software, FH_ONCE },
	{ mlx5_port, FH_ONCE },
	{ mlx5_prio, FH_EACH_PRIO },
	{ mlx5_pfc, FH_EACH_PFC_PRIO },
	{ mlx5_global_pause, FH_IF_GLOBAL_PAUSE },
	{ mlx5_storm, FH_ONCE },
	{ mlx5_queue, FH_EACH_QUEUE },
	{},
};

static const struct fh_eth_stat bnxt_queue[] = {
	{ "[%u]: rx_ucast_packets" },
	{ "[%u]: rx_ucast_bytes" },
	{ "[%u]: tx_ucast_packets" },
	{ "[%u]: tx_ucast_bytes" },
	{},
};

static const struct fh_eth_stat bnxt_port[] = {
	{ "rx_pause_frames", FH_PAUSE_RX },
	{ "tx_pause_frames", FH_PAUSE_TX },
	{ "rx_bytes", FH_RDMA_RX_BYTES, FH_IP_RX_BYTES },
	{ "tx_bytes", FH_RDMA_TX_BYTES, FH_IP_TX_BYTES },
	{ "link_down_events", FH_LINK_DOWNED },
	{ "continuous_pause_events" },
	{ "resume_pause_events" },
	{},
};

static const struct fh_eth_stat bnxt_prio[] = {
	{ "rx_pfc_ena_frames_pri%u", FH_PRIO_PAUSE_RX },
	{ "tx_pfc_ena_frames_pri%u", FH_PRIO_PAUSE_TX },
	{ "pfc_pri%u_rx_duration_us", FH_PRIO_PAUSE_RX_US },
	{ "pfc_pri%u_rx_transitions" },
	{ "pfc_pri%u_tx_duration_us", FH_PRIO_PAUSE_TX_US },
	{ "pfc_pri%u_tx_transitions" },
	{ "rx_bytes_pri%u", FH_PRIO_RX_BYTES },
	{ "tx_bytes_pri%u", FH_PRIO_TX_BYTES },
	{},
};

static const struct fh_eth_group bnxt[] = {
	{ bnxt_queue, FH_EACH_QUEUE },
	{ bnxt_port, FH_ONCE },
	{ bnxt_prio, FH_EACH_PRIO },
	{},
};

static const struct fh_eth_stat ice_queue[] = {
	{ "tx_queue_%u_packets" },
	{ "tx_queue_%u_bytes" },
	{ "rx_queue_%u_packets" },
	{ "rx_queue_%u_bytes" },
	{},
};

static const struct fh_eth_stat ice_port[] = {
	{ "rx_bytes.nic", FH_RDMA_RX_BYTES, FH_IP_RX_BYTES },
	{ "tx_bytes.nic", FH_RDMA_TX_BYTES, FH_IP_TX_BYTES },
	{ "link_xon_rx.nic" },
	{ "link_xon_tx.nic" },
	{ "link_xoff_rx.nic", FH_PAUSE_RX },
	{ "link_xoff_tx.nic", FH_PAUSE_TX },
	{},
};

static const struct fh_eth_stat ice_prio[] = {
	{ "tx_priority_%u_xon.nic" },
	{ "tx_priority_%u_xoff.nic", FH_PRIO_PAUSE_TX },
	{ "rx_priority_%u_xon.nic" },
	{ "rx_priority_%u_xoff.nic", FH_PRIO_PAUSE_RX },
	{},
};

static const struct fh_eth_group ice[] = {
	{ ice_queue, FH_EACH_QUEUE },
	{ ice_port, FH_ONCE },
	{ ice_prio, FH_EACH_PRIO },
	{},
};

static const struct fh_eth_stat i40e_port[] = {
	{ "port.rx_bytes", FH_RDMA_RX_BYTES, FH_IP_RX_BYTES },
	{ "port.tx_bytes", FH_RDMA_TX_BYTES, FH_IP_TX_BYTES },
	{ "port.link_xon_rx" },
	{ "port.link_xoff_rx", FH_PAUSE_RX },
	{ "port.link_xon_tx" },
	{ "port.link_xoff_tx", FH_PAUSE_TX },
	{},
};

static const struct fh_eth_stat i40e_prio[] = {
	{ "port.tx_priority_%u_xon_tx" },     { "port.tx_priority_%u_xoff_tx", FH_PRIO_PAUSE_TX },
	{ "port.rx_priority_%u_xon_rx" },     { "port.rx_priority_%u_xoff_rx", FH_PRIO_PAUSE_RX },
	{ "port.rx_priority_%u_xon_2_xoff" }, {},
};

static const struct fh_eth_group i40e[] = {
	{ software, FH_ONCE },
	{ i40e_port, FH_ONCE },
	{ i40e_prio, FH_EACH_PRIO },
	{},
};

static const struct fh_eth_driver drivers[] = {
	{ "mlx5_core", mlx5, .pause_stats = true, .stale_pfc = true },
	{ "bnxt_en", bnxt, .pause_stats = true },
	{ "ice", ice },
	{ "i40e", i40e },
	{ "generic", .pause_stats = true },
};

const struct fh_eth_driver *fh_eth_driver_find(const char *name)
{
	const struct fh_eth_driver *driver;

	for (driver = drivers; driver < drivers + ARRAY_SIZE(drivers); driver++)
		if (!strcmp(driver->name, name))
			return driver;
	return NULL;
}
