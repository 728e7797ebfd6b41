# SPDX-License-Identifier: GPL-2.0-only
"""A job's surroundings: real namespaces and veths, a /sys made of files, and a bare image."""
import functools
import ipaddress
import json
import os
import pathlib
import re
import shlex
import shutil

from lib.shell import run, sh
from tree import PLANESTAT, Tree

LIBRARIES = "usr/lib64"
# The tests have to pass under any hard limit, which they cannot raise.
THRESHOLDS = "thresholds: {memlock_bytes: 32 KiB}\n"


@functools.cache
def shared_objects(program):
    return re.findall(r"(/\S+) \(0x", run(["ldd", program], check=False).stdout)


def settings_in(fix):
    """What a fix says to start the job with."""
    words = shlex.split(re.split(r"[Ss]tart the job with ", fix)[1])
    return dict(word.split("=", 1) for word in words)


class Image(Tree):
    """Has nothing but what a case puts in. Each run makes its namespaces afresh."""

    def __init__(self, planes=None, program=PLANESTAT):
        super().__init__()
        self.planes, self.program = planes, program
        self.commands, self.nodes, self.env = ["ip link set lo up"], [], {}
        self.write("etc", hosts="127.0.0.1 localhost\n192.0.2.11 node1",
                   **{"nsswitch.conf": "hosts: files"})
        for directory in "dev", "proc", "sys/class", "runtime":
            self.write(directory)

    def link(self, name, *addresses, kind="veth", up=True):
        """A bridge gets one guest, without which it would not be running."""
        near = f"in{len(self.commands)}" if kind == "bridge" else name
        far = f"far{len(self.commands)}"
        batch = [f"link add {name} type bridge"] * (kind == "bridge")
        batch += [f"link add {near} type veth peer name {far}", f"link set {far} addrgenmode none"]
        if kind == "bridge":
            batch += [f"link set {near} addrgenmode none", f"link set {near} master {name} up"]
        batch += [f"address add {address} dev {name}" for address in addresses]
        batch += [f"link set {name} up", f"link set {far} up"] * up
        self.commands.append(f"printf '%s\\n' {shlex.join(batch)} | ip -batch -")
        if up:
            self.commands.append(f"until ip -o link show {name} | grep -q 'state UP'; do :; done")
        return self

    def device(self, name, netdev=None, gids=(), pkeys=(), layer=None, driver=None, state=4):
        """Each of gids is an address, and has a v1 and a v2 entry."""
        number = len(self.nodes)
        port = self.hca(name, f"0000:{16 + number:02x}:00.0")
        self.write(port, link_layer=layer or ("Ethernet" if netdev else "InfiniBand"),
                   state=f"{state}: ANY")
        if driver:
            os.symlink(f"../../../bus/pci/drivers/{driver}",
                       self.root / f"sys/devices/pci0000:00/0000:{16 + number:02x}:00.0/driver")
            self.write(f"sys/bus/pci/drivers/{driver}")
        entries = [(gid, kind) for gid in ["fe80::1", *gids] for kind in ("IB/RoCE v1", "RoCE v2")]
        for index, (gid, kind) in enumerate(entries if netdev else []):
            address = ipaddress.ip_address(gid if ":" in gid else "::ffff:" + gid)
            self.write(port / "gids", **{str(index): address.exploded})
            self.write(port / "gid_attrs/types", **{str(index): kind})
            self.write(port / "gid_attrs/ndevs", **{str(index): netdev})
        self.write(port / "pkeys", **{str(i): f"0x{key:04x}"
                                      for i, key in enumerate([*(pkeys or [0xffff]), 0, 0])})
        # /dev/null stands in for each node.
        self.write(f"sys/class/infiniband_verbs/uverbs{number}", ibdev=name, dev="1:3")
        self.nodes.append(f"dev/infiniband/uverbs{number}")
        return self

    def _on_bus(self, path, pci):
        os.symlink(os.path.relpath(self.write(f"sys/devices/pci0000:00/{pci}"), path),
                   path / "device")

    def pass_devices(self, *numbers):
        for node in [self.nodes[n] for n in numbers] or self.nodes:
            self.write("dev/infiniband", **{os.path.basename(node): ""})
            self.commands.append(f"mount --bind /dev/null {self.root / node}")
        return self

    def install(self, *names, under=LIBRARIES):
        for name in names:
            path = pathlib.Path(under, name)
            self.write(path.parent, **{path.name: "a library"})
        return self

    def install_verbs(self, *providers):
        for provider in providers:
            self.install(f"libibverbs/lib{provider}-rdmav34.so")
            self.write("etc/libibverbs.d", **{f"{provider}.driver": f"driver {provider}"})
        return self.install("libibverbs.so.1")

    def within(self, *command):
        """Runs a command of the host's in the namespaces."""
        script = "\n".join(["set -e", "hostname node1", *self.commands, 'exec "$@"'])
        return run(["unshare", "-rnmu", "bash", "-c", script, "bash", *command], check=False)

    def preflight(self, *arguments, **env):
        objects = shared_objects(self.program)
        for path in [self.program, *objects]:
            target = self.root / "runtime" / os.path.basename(path)
            if not target.exists():
                try:
                    os.link(os.path.realpath(path), target)
                except OSError:
                    shutil.copy(path, target)
        loader = [f"/runtime/{os.path.basename(path)}" for path in objects if "/ld-" in path]
        if self.planes:
            self.map.write_text(self.planes + THRESHOLDS)
        # Only the sanitizers need /proc.
        mount = f"mount --rbind /proc {self.root}/proc; " * (self.program == PLANESTAT)
        return self.within(
            "sh", "-ec", mount + 'exec "$@"', "sh", "env", "-i",
            *[f"{name}={value}" for name, value in {**self.env, **env}.items()],
            sh("PATH=$PATH:/usr/sbin; command -v chroot").strip(), self.root,
            *loader, *["--library-path", "/runtime"] * len(loader),
            f"/runtime/{os.path.basename(self.program)}", "preflight", *arguments,
            *["--map", "/planes.yaml"] * bool(self.planes))

    def forecast(self, *arguments, **env):
        done = self.preflight("--json", *arguments, **env)
        assert done.stdout.startswith("{"), done.stdout
        return {**json.loads(done.stdout), "exit": done.returncode}


def chosen(forecast, library, role):
    return [choice["name"] for choice in forecast["choices"]
            if (choice["library"], choice["role"]) == (library, role)]


def crowded_node(planes=None):
    """Interfaces of every kind that NCCL meets, in the kernel's order."""
    image = Image(planes).link("docker0", "172.17.0.1/16", kind="bridge")
    image.link("virbr0", "192.168.122.1/24", kind="bridge")
    image.link("cilium_host", "10.0.0.1/32").link("enp90s0np0", "192.0.2.11/24")
    image.link("enp90s0np1").link("eth1", "198.51.100.1/25").link("eth10", "198.51.100.129/25")
    image.link("eth2", "10.2.0.1/24", up=False).link("v6only", "2001:db8:9::1/64")
    image.link("ibs0", "203.0.113.1/25").link("ibs1", "203.0.113.129/25")
    image.commands.append("ip route add default via 192.0.2.1")
    return image


IPV4 = ["cilium_host", "enp90s0np0", "eth1", "eth10", "ibs0", "ibs1"]
IPV6 = ["enp90s0np1", "v6only"]
# On that node: settings, the bootstrap interface, and those of the socket transport.
# tests/slow/nccl.py holds the real library to the same table.
SELECTORS = [
    ({}, "ibs0", ["ibs0", "ibs1"]),
    *[({"NCCL_SOCKET_IFNAME": selector}, names and names[0], names) for selector, names in [
        ("", ["ibs0", "ibs1"]),
        ("e", ["ibs0", "ibs1"]),
        ("eth", ["eth1", "eth10"]),
        ("eth1", ["eth1", "eth10"]),
        ("=eth1", ["eth1"]),
        ("=eth", []),
        ("eth2", []),
        ("ibs1,enp", ["enp90s0np0", "ibs1", "enp90s0np1"]),
        ("=ibs1,=eth1", ["ibs1"]),
        ("ibs0, eth1", ["ibs0"]),
        (",,eth10,", ["eth10"]),
        ("eth10:1", ["eth10"]),
        ("ib*", []),
        ("IBS0", []),
        ("v6", ["v6only"]),
        ("^docker0", ["lo", "virbr0", *IPV4, *IPV6]),
        ("^docker,lo", ["virbr0", *IPV4, *IPV6]),
        ("^lo,docker,virbr,ibs,eth", ["cilium_host", "enp90s0np0", *IPV6]),
        ("^=lo,docker,eth1", ["docker0", "virbr0", *IPV4[:2], *IPV4[3:], *IPV6]),
        ("^lo,^docker", ["docker0", "virbr0", *IPV4, *IPV6]),
        ("=^lo", []),
        ("^=", []),
        ("=,", ["lo", "docker0", "virbr0", *IPV4, *IPV6]),
        (",".join(f"x{n}" for n in range(16)) + ",eth1", []),
    ]],
    ({"NCCL_SOCKET_IFNAME": "enp", "NCCL_SOCKET_FAMILY": "AF_INET"}, "enp90s0np0", ["enp90s0np0"]),
    ({"NCCL_SOCKET_IFNAME": "lo,v6", "NCCL_SOCKET_FAMILY": "AF_INET6"}, "v6only", ["v6only"]),
    ({"NCCL_COMM_ID": "198.51.100.130:4000"}, "eth10", ["ibs0", "ibs1"]),
    ({"NCCL_COMM_ID": "[2001:db8:9::2]:4000"}, "v6only", ["ibs0", "ibs1"]),
    ({"NCCL_COMM_ID": "10.9.9.9:4000"}, None, ["ibs0", "ibs1"]),
]
# The same, as links are taken away from it in turn.
DEFAULTS = [
    (["ibs0", "ibs1"], IPV4[:4] + IPV6),
    (IPV4[:4] + IPV6, ["docker0"]),
    (["docker0"], ["lo"]),
]
# What nccl.conf has, and the socket interfaces that follow.
CONFS = [
    (b"NCCL_SOCKET_IFNAME==eth1\n", ["eth1"]),
    (b"\n# NCCL_SOCKET_IFNAME=lo\n\nNCCL_SOCKET_IFNAME=eth10\nNCCL_SOCKET_IFNAME=lo", ["eth10"]),
    (b"NCCL_SOCKET_IFNAME==eth1\r\n", ["eth1"]),
    (b"\xef\xbb\xbfNCCL_SOCKET_IFNAME==eth1\n", ["ibs0", "ibs1"]),
    (b"export NCCL_SOCKET_IFNAME=eth1\n", ["ibs0", "ibs1"]),
    (b"NCCL_SOCKET_IFNAME = eth1\n", ["ibs0", "ibs1"]),
    (b"nccl_socket_ifname=eth1\n", ["ibs0", "ibs1"]),
    (b'NCCL_SOCKET_IFNAME="eth1"\n', []),
    (b"NCCL_SOCKET_IFNAME=eth1 \n", []),
]
