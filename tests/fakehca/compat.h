/* SPDX-License-Identifier: GPL-2.0-only */
/* What a driver must write differently for each of the lab's kernels. */
#ifndef FAKEHCA_COMPAT_H
#define FAKEHCA_COMPAT_H

#include <linux/ethtool.h>
#include <rdma/ib_verbs.h>
#include "features.h"

/* Linux 5.10 also lacks optional counters, dma-buf, lanes, and transceivers' pages. */
#ifdef HAVE_STAT_DESCS
#define fh_port_number u32
#define fh_stat_desc struct rdma_stat_desc
#define FH_STAT_DESC(text, optional) ((fh_stat_desc){ text, optional ? IB_STAT_FLAG_OPTIONAL : 0 })
#define fh_set_device_group(ibdev, group) ((ibdev)->ops.device_group = (group))
#define fh_offer_paging(attr) ((attr)->kernel_cap_flags = IBK_ON_DEMAND_PAGING)
#define fh_offer_verbs(ibdev)
#else
#define fh_port_number u8
#define fh_stat_desc const char *
#define FH_STAT_DESC(text, optional) (text)
#define fh_set_device_group rdma_set_device_sysfs_group
#define fh_offer_paging(attr) ((attr)->device_cap_flags = IB_DEVICE_ON_DEMAND_PAGING)
#define fh_offer_verbs(ibdev) ((ibdev)->uverbs_cmd_mask = ~0ULL)
#define alloc_hw_port_stats alloc_hw_stats
#define RDMA_DRIVER_IRDMA RDMA_DRIVER_I40IW
#define ethtool_sprintf(at, ...) \
	(snprintf(*(at), ETH_GSTRING_LEN, __VA_ARGS__), *(at) += ETH_GSTRING_LEN)
#endif

#ifdef HAVE_VERBS_BUNDLE
#define fh_request struct uverbs_attr_bundle
#else
#define fh_request struct ib_udata
#endif

/* By then, counter sets had come to know their port, and sysfs's binary files were constant. */
#ifdef HAVE_DMA_HANDLES
#define FH_DMA_HANDLE struct ib_dmah *dmah,
#define FH_AND_PORT , u32 port
#define fh_bin_attribute const struct bin_attribute
#else
#define FH_DMA_HANDLE
#define FH_AND_PORT
#define fh_bin_attribute struct bin_attribute
#endif

#endif
