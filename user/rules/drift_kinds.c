// SPDX-License-Identifier: GPL-2.0-only
#include "rules/drift_kinds.h"

static const struct drift_kind port = { "drift-port", SEVERITY_FAULT,
					"A card is absent, has failed, or has no driver.",
					"Look for the device in lspci and in the kernel log." };
static const struct drift_kind hardware = {
	"drift-hardware", SEVERITY_WARNING, "A part was replaced, or sits in another slot.",
	"Check that it is meant, and that the plane map and any NCCL topology file still fit."
};
static const struct drift_kind gpus = { "drift-gpus", SEVERITY_FAULT,
					"A GPU has fallen off the bus, or was never fitted.",
					"Look for it in lspci and in the kernel log." };
static const struct drift_kind firmware = {
	"drift-firmware", SEVERITY_WARNING,
	"An update was missed, a part was replaced, or new firmware awaits a reset.",
	"Bring the nodes to one version."
};
static const struct drift_kind driver = { "drift-driver", SEVERITY_WARNING,
					  "The nodes run different images, or one awaits a reboot.",
					  "Bring the nodes to one image." };
static const struct drift_kind name = {
	"drift-name", SEVERITY_WARNING,
	"Devices were probed in another order, or the udev rules differ.",
	"Name the ports by PCI address with udev."
};
static const struct drift_kind plane = {
	"drift-plane", SEVERITY_FAULT,
	"The nodes have different maps, or one map lists names that differ between them.",
	"Give them one map that is keyed by PCI address; planestat map init drafts it."
};
static const struct drift_kind state = {
	"drift-state", SEVERITY_FAULT,
	"A cable, a transceiver or a switch port, or it was never brought up.",
	"Run planestat audit on the node, and inspect the cable."
};
static const struct drift_kind rate = {
	"drift-link", SEVERITY_FAULT,
	"The link trained or is set differently, and a job runs at its slowest link's rate.",
	"Compare the cable, the optics and the settings at both ends."
};
static const struct drift_kind fec = {
	"drift-fec", SEVERITY_WARNING, "The port, the cable or the switch port chose another mode.",
	"Compare ethtool --show-fec, and the switch port's setting."
};
static const struct drift_kind pcie = {
	"drift-pcie", SEVERITY_FAULT,
	"The card's PCIe link trained differently, which limits its rate.",
	"Reseat the card, and check the slot's settings in the BIOS."
};
static const struct drift_kind mtu = {
	"drift-mtu", SEVERITY_FAULT,
	"Between ends that disagree, small packets pass and large ones are lost or refused.",
	"Set one MTU along the whole path, switches included. RoCE needs 4200 to carry 4096 bytes."
};
static const struct drift_kind qos = {
	"drift-qos", SEVERITY_FAULT,
	"RDMA rides another priority here, or is paused differently, so it loses packets under load.",
	"Apply the same QoS settings at each boot; dcb pfc and dcb app show them."
};
static const struct drift_kind ecn = {
	"drift-ecn", SEVERITY_WARNING,
	"A sender that ignores congestion marks is held back by pause instead.",
	"Apply the same settings under /sys/class/net/NETDEV/ecn at each boot."
};
static const struct drift_kind pkey = { "drift-pkey", SEVERITY_WARNING,
					"The subnet manager puts these ports in other partitions.",
					"Check that its partition list has this port's GUID." };
static const struct drift_kind bond = {
	"drift-bond", SEVERITY_WARNING, "The bond is set up differently.",
	"Apply the same network configuration, and check the switch's side."
};
static const struct drift_kind route = {
	"drift-route", SEVERITY_WARNING,
	"The network is set up differently, so traffic may take another port.",
	"Run planestat audit on the node to see where each plane's traffic leaves."
};

const struct aspect_rule aspect_rules[ASPECTS] = {
	[ASPECT_PRESENCE] = { "presence", &port, .absent = "missing", .unnamed = true },
	[ASPECT_PCI] = { "PCI address", &hardware, .needs_majority = true, .per_port = true },
	[ASPECT_BOARD] = { "board", &hardware },
	[ASPECT_FIRMWARE] = { "firmware", &firmware },
	[ASPECT_DRIVER] = { "driver", &driver },
	[ASPECT_DRIVER_VERSION] = { "driver version", &driver },
	[ASPECT_DEVICE] = { "RDMA name", &name, .per_port = true },
	[ASPECT_NETDEV] = { "netdev name", &name, .per_port = true },
	[ASPECT_PLANES] = { "plane", &plane },
	[ASPECT_STATE] = { "state", &state, .unnamed = true },
	[ASPECT_LINK] = { "link layer", &rate },
	[ASPECT_SPEED] = { "speed", &rate },
	[ASPECT_LANES] = { "lanes", &rate },
	[ASPECT_PCIE] = { "PCIe link", &pcie },
	[ASPECT_FEC] = { "FEC", &fec },
	[ASPECT_MTU] = { "MTU", &mtu },
	[ASPECT_RDMA_MTU] = { "RDMA MTU", &mtu },
	[ASPECT_PFC] = { "PFC", &qos },
	[ASPECT_TRUST] = { "trust mode", &qos },
	[ASPECT_DSCP] = { "DSCP map", &qos },
	[ASPECT_ECN] = { "ECN", &ecn },
	[ASPECT_GLOBAL_PAUSE] = { "global pause", &qos },
	[ASPECT_PKEYS] = { "partition keys", &pkey },
	[ASPECT_BOND] = { "bond mode", &bond },
	[ASPECT_PREFIX] = { "prefix length", &route, .needs_majority = true },
	[ASPECT_ARP] = { "sysctls", &route },
	[ASPECT_ROUTE] = { "route", &route, .absent = "none" },
	[ASPECT_DESTINATIONS] = { "route to", &route, .needs_majority = true },
	[ASPECT_RULE] = { "rule", &route, .absent = "none" },
	[ASPECT_NEIGHBOUR] = { "cabling" },
	[ASPECT_PAUSE] = { "time paused" },
	[ASPECT_ROUTING] = { "routes" },
	[ASPECT_KERNEL] = { "kernel", &driver },
	[ASPECT_BIOS] = { "BIOS", &firmware },
	[ASPECT_BMC_FIRMWARE] = { "BMC firmware", &firmware },
	[ASPECT_GPUS] = { "GPUs", &gpus },
	[ASPECT_GPU_DRIVER] = { "GPU driver", &driver },
};
