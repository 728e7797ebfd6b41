// SPDX-License-Identifier: GPL-2.0-only
#include "model/finding.h"

/* clang-format off */
const char *const waivable_codes[] = {
	"acs-redirect", "address-misplaced", "bmc-address", "bmc-nic", "bmc-reachable", "bmc-vlan",
	"bond-imbalance", "bond-member-idle", "bond-members", "bond-mode", "bond-no-partner",
	"bond-unmonitored", "bootstrap-wrong", "cross-rail", "default-route", "dscp-mismatch",
	"ecn-mismatch", "endpoint-reachable", "endpoint-unreachable", "firmware-mismatch",
	"gid-index-differs", "gid-missing", "gid-wrong", "global-pause", "gloo-wrong", "gpu-count",
	"gpu-far-from-rail", "gpu-leak-rdma", "gpu-leak-tcp", "gpu-tcp-fallback",
	"gpudirect-storage-unavailable", "gpudirect-unavailable", "guid-missing", "link-down",
	"link-duplex", "link-errors", "link-fec", "link-flap", "link-mode", "link-speed",
	"link-width", "loss-without-pause", "management-on-compute", "map-refused", "memlock-low",
	"mtu-mismatch", "mtu-small", "no-subnet-manager", "pause-mismatch", "pause-storm-source",
	"pause-storm-victim", "pcie-downtrained", "peer-arp-flux", "peer-unreachable",
	"pfc-mismatch", "pkey-mismatch", "pkey-wrong", "plane-forwarding", "planes-joined",
	"port-missing", "port-unowned", "prefix-overlap", "rails-unrouted", "rails-unused",
	"rdma-lossy-priority", "rendezvous-wrong", "route-missing", "server-route",
	"service-exposed", "setting-misread", "shared-driver", "shared-subnet", "slow-rail",
	"source-route", "spare-in-use", "storage-leak", "subnet-unowned", "transceiver-mismatch",
	"transport-missing", "vlan-unowned", "vrf-unowned", "wrong-egress", "wrong-rail",
	NULL,
};
/* clang-format on */
