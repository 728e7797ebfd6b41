// SPDX-License-Identifier: GPL-2.0-only
#include "lib/base.h"
#include "sources/counter_names.h"

struct counter_name {
	const char *name;
	enum ps_counter counter;
};

/* No two drivers give one name different meanings, so no row needs its driver. */
static const struct counter_name device_names[] = {
	/* mlx5, and bnxt_re in recent kernels */
	{ "np_cnp_sent", PS_CNP_SENT },
	{ "rp_cnp_handled", PS_CNP_HANDLED },
	{ "np_ecn_marked_roce_packets", PS_ECN_MARKED },
	{ "out_of_sequence", PS_OUT_OF_SEQUENCE },
	{ "packet_seq_err", PS_SEQUENCE_ERRORS },
	{ "local_ack_timeout_err", PS_TIMEOUTS },
	{ "rnr_nak_retry_err", PS_RNR_NAKS },
	/* efa and bnxt_re */
	{ "tx_bytes", PS_RDMA_BYTES },
	{ "rx_bytes", PS_RDMA_BYTES + 1 },
	/* efa */
	{ "retrans_pkts", PS_SEQUENCE_ERRORS },
	{ "retrans_timeout_events", PS_TIMEOUTS },
	/* bnxt_re */
	{ "tx_cnp_pkts", PS_CNP_SENT },
	{ "rx_cnp_pkts", PS_CNP_HANDLED },
	{ "rx_ecn_marked_pkts", PS_ECN_MARKED },
	{ "oos_drop_count", PS_OUT_OF_SEQUENCE },
	{ "seq_err_naks_rcvd", PS_SEQUENCE_ERRORS },
	{ "to_retransmits", PS_TIMEOUTS },
	{ "rnr_naks_rcvd", PS_RNR_NAKS },
	/* irdma */
	{ "ip4OutOctets", PS_RDMA_BYTES },
	{ "ip6OutOctets", PS_RDMA_BYTES },
	{ "ip4InOctets", PS_RDMA_BYTES + 1 },
	{ "ip6InOctets", PS_RDMA_BYTES + 1 },
	{ "cnpSent", PS_CNP_SENT },
	{ "cnpHandled", PS_CNP_HANDLED },
	{ "RxECNMrkd", PS_ECN_MARKED },
	{ "tcpRetransSegs", PS_SEQUENCE_ERRORS },
	/* rxe */
	{ "out_of_seq_request", PS_OUT_OF_SEQUENCE },
	{ "rcvd_seq_err", PS_SEQUENCE_ERRORS },
	{ "completer_retry_err", PS_TIMEOUTS },
	{ "rcvd_rnr_err", PS_RNR_NAKS },
};

/* '@' stands for tx or rx, and '#' for a priority. Times are in microseconds. */
static const struct counter_name ethtool_names[] = {
	/* mlx5 */
	{ "@_pause_ctrl_phy", PS_PAUSE_FRAMES },
	{ "@_global_pause_duration", PS_PAUSE_US },
	{ "@_prio#_pause", PS_PFC_FRAMES },
	{ "@_prio#_pause_duration", PS_PFC_US },
	{ "@_prio#_bytes", PS_PRIORITY_BYTES },
	/* bnxt */
	{ "@_pause_frames", PS_PAUSE_FRAMES },
	{ "@_pfc_ena_frames_pri#", PS_PFC_FRAMES },
	{ "pfc_pri#_@_duration_us", PS_PFC_US },
	{ "@_bytes_pri#", PS_PRIORITY_BYTES },
	/* ice */
	{ "link_xoff_@.nic", PS_PAUSE_FRAMES },
	{ "@_priority_#_xoff.nic", PS_PFC_FRAMES },
	/* i40e */
	{ "port.link_xoff_@", PS_PAUSE_FRAMES },
	{ "port.@_priority_#_xoff_@", PS_PFC_FRAMES },
	/* e1000e, igb and ixgbe */
	{ "@_flow_control_xoff", PS_PAUSE_FRAMES },
};

/* Returns how far past its row's counter @name is, or -1 if it does not match. */
static int match(const char *pattern, const char *name)
{
	int direction = 0, priority = 0;

	for (; *pattern; pattern++, name++) {
		if (*pattern == '@' && (*name == 't' || *name == 'r') && name[1] == 'x')
			direction = *name++ == 'r';
		else if (*pattern == '#' && *name >= '0' && *name < '0' + PS_PRIORITIES)
			priority = *name - '0';
		else if (*pattern != *name)
			return -1;
	}
	return *name ? -1 : PS_PRIORITY(0, priority) + direction;
}

static int find(const struct counter_name *names, size_t n, const char *name)
{
	for (size_t i = 0; i < n; i++) {
		int offset = match(names[i].name, name);

		if (offset >= 0)
			return (int)names[i].counter + offset;
	}
	return -1;
}

int device_counter_named(const char *name)
{
	return find(device_names, ARRAY_SIZE(device_names), name);
}

int ethtool_counter_named(const char *name)
{
	return find(ethtool_names, ARRAY_SIZE(ethtool_names), name);
}
