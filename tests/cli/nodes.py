# SPDX-License-Identifier: GPL-2.0-only
"""GPU nodes as files: a made-up one, and others built from real machines' dumps."""
import gzip
import ipaddress
import os
import pathlib
import re
import struct
from xml.etree import ElementTree

from lib import tap
from tree import Tree

BRIDGE, GPU, ETHERNET, INFINIBAND = 0x060400, 0x030200, 0x020000, 0x020700
NVIDIA, AMD, MELLANOX, BROADCOM, INTEL = 0x10de, 0x1002, 0x15b3, 0x1000, 0x8086
ACS_BITS = "SrcValid TransBlk ReqRedir CmpltRedir UpstreamFwd EgressCtrl DirectTrans".split()
REDIRECT = 0x1d  # what the kernel sets when the IOMMU is on
STATES = {"Down": "1: DOWN", "Initializing": "2: INIT", "Active": "4: ACTIVE"}
PHYSICAL = {"Polling": "2: Polling", "Disabled": "3: Disabled", "LinkUp": "5: LinkUp"}
RATES = {10: "4X SDR", 40: "4X QDR", 100: "4X EDR", 200: "4X HDR", 400: "4X NDR"}


def data(name):
    path = pathlib.Path(os.environ.get("PLANESTAT_DATA", "/nonexistent"), name)
    if not path.exists():
        raise tap.Skip(f"PLANESTAT_DATA has no {name}")
    return path.resolve()


def _groups(number, digits):
    return ":".join(re.findall("....", f"{number:0{digits}x}"))


class Node(Tree):
    """A tree with a PCIe hierarchy. A builder leaves the node's map in planes."""

    def __init__(self, hostname="gpu001", serial=1):
        super().__init__()
        self.functions, self.serial, self.planes = {}, serial, None
        self.write("proc/sys/kernel", hostname=hostname, osrelease="6.8.0-45-generic")
        self.write("proc", cpuinfo="processor\t: 0\nflags\t\t: fpu vme sse2")
        self.write("sys/bus/pci/devices")
        self.write("sys/module")

    def _on_bus(self, path, pci):
        os.symlink(self.functions.get(pci) or self.function(pci, ETHERNET), path / "device")

    def function(self, address, kind, parent=None, vendor=None, device=1, numa=0, driver=None,
                 speed=32, width=16, max_speed=None, max_width=None, acs=None):
        """A PCI function. Speeds are in GT/s, and a link of None is one that it hides."""
        above = self.functions[parent] if parent else f"sys/devices/pci{address[:7]}"
        vendor = vendor or {BRIDGE: BROADCOM, GPU: NVIDIA}.get(kind, MELLANOX)
        path = self.functions[address] = self.write(
            pathlib.Path(above, address), vendor=f"{vendor:#06x}", device=f"{device:#06x}",
            numa_node=numa, **{"class": f"{kind:#08x}"})
        os.symlink(path, self.root / "sys/bus/pci/devices" / address)
        if driver:
            os.symlink(self.write(f"sys/bus/pci/drivers/{driver}"), path / "driver")
        if speed:
            self.train(address, speed, width, max_speed or speed, max_width or width)
        self.configure(address, acs)
        return path

    def train(self, address, speed=None, width=None, max_speed=None, max_width=None):
        files = {"current_link_speed": speed and f"{speed:.1f} GT/s PCIe",
                 "max_link_speed": max_speed and f"{max_speed:.1f} GT/s PCIe",
                 "current_link_width": width, "max_link_width": max_width}
        self.write(self.functions[address], **{k: v for k, v in files.items() if v})

    def configure(self, address, acs=None, ats=False, size=4096):
        """Configuration space: error reporting, and then ACS or ATS. Other users get 64 bytes."""
        space = bytearray(4096)
        follows = acs is not None or ats
        struct.pack_into("<I", space, 0x100, 0x0001 | 1 << 16 | (0x148 << 20) * follows)
        if follows:
            struct.pack_into("<IHH", space, 0x148, (0x0f if ats else 0x0d) | 1 << 16, 0x5f,
                             0x8000 if ats else acs)
        (self.functions[address] / "config").write_bytes(space[:size])

    def switch(self, bus, ports, numa=0):
        """A root port on bus, and a switch under it. Returns its downstream ports."""
        root, upstream = f"0000:{bus:02x}:01.0", f"0000:{bus + 1:02x}:00.0"
        self.function(root, BRIDGE, vendor=INTEL, numa=numa, acs=0)
        self.function(upstream, BRIDGE, root, numa=numa)
        downstream = [f"0000:{bus + 2:02x}:{n:02x}.0" for n in range(ports)]
        for address in downstream:
            self.function(address, BRIDGE, upstream, numa=numa, acs=0)
        return downstream

    def nvidia(self, open_driver=True, peermem=False, client=False):
        flavour = "Open Kernel Module for x86_64" if open_driver else "x86_64 Kernel Module"
        self.write("proc/driver/nvidia", version=f"NVRM version: NVIDIA UNIX {flavour}  570.86.15")
        self.write("sys/module/nvidia", version="570.86.15")
        if peermem:
            self.write("sys/module/nvidia_peermem", version="570.86.15")
        if client:
            self.write("sys/kernel/mm/memory_peers/nv_mem", version="1.0")

    def net(self, name, below="", **files):
        return self.write(f"sys/class/net/{name}/{below}", **files)

    def ib(self, name, below="ports/1", **files):
        return self.write(f"sys/class/infiniband/{name}/{below}", **files)

    def nic(self, name, pci, gbps=100, mtu=1500, master=None):
        self.netdev(name, pci, master=master)
        self.net(name, mtu=mtu, speed=gbps * 1000, duplex="full", carrier=1, flags="0x1003",
                 address=f"02:00:{self.serial >> 8:02x}:{self.serial & 255:02x}:00:"
                 f"{self.netdevs:02x}")
        self.net(name, "statistics", rx_crc_errors=0, rx_frame_errors=0)
        if master:
            self.net(name, "bonding_slave", mii_status="up", ad_aggregator_id=1)

    def bond(self, name, members, mtu=1500):
        """members has each one's PCI address, by name."""
        self.nic(name, None, 100 * len(members), mtu)
        for member, pci in members.items():
            self.nic(member, pci, mtu=mtu, master=name)
        self.net(name, "bonding", mode="802.3ad 4", slaves=" ".join(members), miimon=100,
                 arp_interval=0, xmit_hash_policy="layer3+4 1", ad_aggregator=1,
                 ad_partner_mac="02:00:00:00:ff:01")

    def gid(self, name, index, address, kind=None, netdev=None):
        number = int(ipaddress.ip_address(address if ":" in address else f"::ffff:{address}"))
        self.ib(name, "ports/1/gids", **{str(index): _groups(number, 32)})
        if netdev:
            self.ib(name, "ports/1/gid_attrs/types", **{str(index): kind})
            self.ib(name, "ports/1/gid_attrs/ndevs", **{str(index): netdev})

    def port(self, name, pci, netdev=None, address=None, gbps=400, mtu=4200, lid=None, sm_lid=1,
             firmware="28.39.1002", model="MT4129", guid=None, state="Active", physical="LinkUp"):
        """An RDMA port: RoCE on netdev, which is made if it is new, or else InfiniBand."""
        guid = guid or 0x0200 << 48 | self.serial << 32 | int(re.sub(r"\W", "", pci)[-7:], 16)
        self.hca(name, pci, symbol_error=0, port_rcv_errors=0)
        self.ib(name, "", fw_ver=firmware, hca_type=model, board_id=f"MT_000000{model[2:]}",
                node_guid=_groups(guid, 16), sys_image_guid=_groups(guid, 16))
        self.ib(name, state=STATES[state], phys_state=PHYSICAL[physical],
                rate=f"{gbps} Gb/sec ({RATES[gbps]})",
                link_layer="Ethernet" if netdev else "InfiniBand")
        local = _groups(0xfe80 << 112 | guid, 32)
        if not netdev:
            self.ib(name, lid=hex(lid or guid >> 12 & 0xfff), sm_lid=hex(sm_lid))
            self.ib(name, "ports/1/pkeys", **{"0": "0xffff", "1": "0x0000"})
            self.gid(name, 0, local)
            return
        if not (self.root / "sys/class/net" / netdev).exists():
            self.nic(netdev, pci, gbps, mtu)
        if state == "Down":
            self.net(netdev, carrier=0, operstate="down", speed=-1, duplex="unknown")
        for index, text in enumerate([local] * 2 + [address] * 2 * bool(address)):
            self.gid(name, index, text, ("IB/RoCE v1", "RoCE v2")[index % 2], netdev)

    def audit(self, planes=None, **keys):
        """keys has lines to add to a plane of the node's map, or with top to its end."""
        planes = (planes or self.planes) + keys.pop("top", "")
        for plane, line in keys.items():
            assert f"  {plane}:\n" in planes, planes
            planes = planes.replace(f"  {plane}:\n", f"  {plane}:\n" + "".join(
                f"    {part}\n" for part in line.split("; ")))
        return self.ask("audit", planes=planes)


def plane_map(spare=(), **planes):
    def ports(names):
        return "[" + ", ".join(f'"{name}"' for name in names) + "]\n"

    return ("planes:\n" + "".join(f"  {plane}:\n    ports: {ports(names)}"
                                  for plane, names in planes.items() if names)
            + (f"spare: {ports(spare)}" if spare else ""))


def gpu_node(gpus=8, roce=False, hostname="gpu001", serial=1, names=None):
    """Each GPU shares a switch with its rail, and there is a storage port and a management bond.

    For rail n, with b = 0x10 * (n + 1), the switch's ports are at b+2:00.0 and b+2:01.0, the GPU
    at b+3:00.0 and the NIC at b+4:00.0. It is mlx5_n, unless names has others, on railN for RoCE.
    """
    node = Node(hostname, serial)
    names = names or [f"mlx5_{n}" for n in range(gpus + 1)]
    rails = [f"0000:{0x10 * (n + 1) + 4:02x}:00.0" for n in range(gpus)]
    for n, rail in enumerate(rails):
        bus, numa = 0x10 * (n + 1), 2 * n // gpus
        ports = node.switch(bus, 2, numa)
        node.function(f"0000:{bus + 3:02x}:00.0", GPU, ports[0], device=0x2330, numa=numa,
                      driver="nvidia")
        node.function(rail, ETHERNET if roce else INFINIBAND, ports[1], device=0x1021, numa=numa,
                      driver="mlx5_core")
        node.port(names[n], rail, *(f"rail{n}", f"203.0.113.{16 * n + serial % 14 + 1}") * roce)
    ports = node.switch(0x04, 2)
    node.function("0000:07:00.0", INFINIBAND, ports[0], device=0x1021, driver="mlx5_core")
    node.port(names[gpus], "0000:07:00.0", gbps=200)
    members = {"eth0": "0000:08:00.0", "eth1": "0000:08:00.1"}
    for address in members.values():
        node.function(address, ETHERNET, ports[1], vendor=INTEL, driver="ice")
    node.bond("bond0", members)
    node.default_route("bond0")
    node.nvidia()
    node.planes = plane_map(inband=["bond0"], storage=["0000:07:00.0"], compute=rails)
    return node


def _find(pattern, text):
    found = re.search(pattern, text)
    return found and found[1]


def _add_lspci(node, text):
    """Returns the addresses of the Mellanox functions, by their links' top speed."""
    kinds = {"PCI bridge": BRIDGE, "3D controller": GPU, "Ethernet controller": ETHERNET,
             "VGA compatible controller": 0x030000, "Bridge": 0x068000}
    vendors = {"NVIDIA": NVIDIA, "Mellanox": MELLANOX, "Intel": INTEL}
    bridges, nics = {}, {16: [], 32: []}
    for block in re.findall(r"^\w\w:\w\w\.\d .*\n(?:(?!\w\w:).*\n)*", text, re.M):
        address, kind, vendor = re.match(r"(\S+) (.*?): (\S+)", block).groups()
        address = f"0000:{address}"
        link = {key: float(_find(rf"{line}:.*?Speed ([\d.]+)GT", block) or 0) for key, line in
                (("speed", "LnkSta"), ("max_speed", "LnkCap"))}
        link |= {key: int(_find(rf"{line}:.*?Width x(\d+)", block) or 0) for key, line in
                 (("width", "LnkSta"), ("max_width", "LnkCap"))}
        control = _find("ACSCtl:(.*)", block)
        node.function(
            address, kinds.get(kind, 0x088000), bridges.get(address[5:7]),
            vendors.get(vendor, BROADCOM), int(_find(r"^.*Device (\w{4})", block) or "1", 16),
            _find(r"NUMA node: (\d+)", block) or -1, _find("driver in use: (.*)", block),
            acs=control and sum(1 << n for n, bit in enumerate(ACS_BITS) if f"{bit}+" in control),
            **link)
        bridges[_find(r"secondary=(\w+)", block)] = address
        if vendor == "Mellanox":
            nics[link["max_speed"]].append(address)
    return nics


def _read_ibstat(name):
    text = data(f"ibstat/gpud/ibstat.47.0.{name}").read_text()
    return {block.split("'")[0]: dict(re.findall(r"^\s+(.+?): (.+)$", block, re.M))
            for block in text.split("CA '")[1:]}


def h100(ibstat="h100.all.active.0"):
    """A real server's PCIe tree, with the ports of an ibstat dump in its slots.

    Its rails are the dump's ConnectX-7s. Of the rest, the first is inband and the others spare.
    """
    node = Node()
    with gzip.open(data("pci/h100-lspci-vvv.txt.gz"), "rt") as dump:
        slots = _add_lspci(node, dump.read())
    rails, others = [], []
    for name, port in sorted(_read_ibstat(ibstat).items(), key=lambda item: (len(item[0]), item)):
        rail = port["Firmware version"].startswith("28.")
        pci = slots[32 if rail else 16].pop(0)
        (rails if rail else others).append(pci)
        netdev = port["Link layer"] == "Ethernet" and f"enp{int(pci[5:7], 16)}s0f{pci[-1]}"
        node.port(name, pci, netdev, f"203.0.113.{int(pci[5:7], 16) + int(pci[-1]) * 4}",
                  int(port["Rate"]), lid=int(port["Base lid"]), sm_lid=int(port["SM lid"]),
                  firmware=port["Firmware version"], model=port["CA type"],
                  guid=int(port["Port GUID"], 16), state=port["State"],
                  physical=port["Physical state"])
    node.nvidia()
    node.planes = plane_map(others[1:], inband=others[:1], compute=rails)
    return node


def cloud(name):
    """A cloud's NCCL topology file. It names a switch by one port, so the others are made up."""
    node, rails, made = Node(), [], iter(range(256))

    def add(element, parent, numa):
        address, kind = element.get("busid"), int(element.get("class"), 16)
        link = {"speed": float(_find(r"([\d.]+)", element.get("link_speed", "")) or 0),
                "width": int(element.get("link_width", 0)), "numa": numa}
        if parent or kind == BRIDGE:
            port = f"fffe:{next(made):02x}:00.0"
            node.function(port, BRIDGE, parent, acs=0, **link)
            parent = port
        node.function(address, kind, parent, driver="nvidia" if kind == GPU else None, **link)
        for child in element.findall("pci"):
            add(child, address, numa)
        if kind in (ETHERNET, INFINIBAND):
            roce = f"rdma{len(rails)}", f"203.0.113.{len(rails) + 1}"
            node.port(f"mlx5_{len(rails)}", address, *roce * (kind == ETHERNET))
            rails.append(address)

    for cpu in ElementTree.parse(data(f"nccl-topo/{name}.xml")).getroot().findall("cpu"):
        for element in cpu.findall("pci"):
            add(element, None, cpu.get("numaid"))
    node.nic("eth0", "fffd:00:02.0")
    node.nvidia()
    node.planes = plane_map(inband=["eth0"], compute=rails)
    return node
