# SPDX-License-Identifier: GPL-2.0-only
"""A node as files, for --root, and the sanitized command to read it."""
import json
import os
import pathlib
import tempfile

from lib.shell import run
from lib.tap import defer

PLANESTAT = "build/asan/planestat"


class Tree:
    def __init__(self):
        directory = tempfile.TemporaryDirectory()
        defer(directory.cleanup)
        self.root = pathlib.Path(directory.name)
        self.map = self.root / "planes.yaml"
        self.netdevs = 0
        (self.root / "sys").mkdir()

    def write(self, directory, **files):
        path = self.root / directory
        path.mkdir(parents=True, exist_ok=True)
        for name, value in files.items():
            (path / name).write_text(f"{value}\n")
        return path

    def _on_bus(self, path, pci):
        os.symlink(self.write(f"sys/devices/pci0000:00/{pci}"), path / "device")

    def netdev(self, name, pci=None, tx=0, rx=0, master=None):
        self.netdevs += 1
        path = self.write(f"sys/class/net/{name}", ifindex=self.netdevs, type=1, operstate="up")
        self.write(path / "statistics", tx_bytes=tx, rx_bytes=rx, tx_packets=1, rx_packets=1)
        if pci:
            self._on_bus(path, pci)
        if master:
            self.write(f"sys/class/net/{master}/bonding")
            os.symlink(path.parent / master, path / "master")

    def hca(self, name, pci, rate=400, **counters):
        """Returns the port's directory."""
        port = self.write(f"sys/class/infiniband/{name}/ports/1", state="4: ACTIVE",
                          rate=f"{rate} Gb/sec (4X NDR)")
        self._on_bus(port.parent.parent, pci)
        self.write(port / "counters", unicast_xmit_packets=0, **counters)
        return port

    def default_route(self, netdev):
        self.write("proc/net",
                   route="Iface\tDestination\tGateway\tFlags\tRefCnt\tUse\tMetric\tMask\n"
                   f"{netdev}\t00000000\t010200C0\t0003\t0\t0\t0\t00000000")

    def run(self, *arguments, planes=None):
        if planes is not None:
            self.map.write_bytes(planes if isinstance(planes, bytes) else planes.encode())
            arguments += "--map", self.map
        return run([PLANESTAT, "--root", self.root, *arguments], check=False)

    def ask(self, *arguments, planes=None):
        done = self.run(*arguments, "--json", planes=planes)
        assert done.stdout.startswith("{"), done.stdout
        return {**json.loads(done.stdout), "exit": done.returncode}


def small_node():
    """A bond for management, a storage HCA and two rails."""
    tree = Tree()
    tree.netdev("bond0", tx=30, rx=3)
    tree.netdev("eth0", "0000:01:00.0", tx=10, rx=1, master="bond0")
    tree.netdev("eth1", "0000:01:00.1", tx=20, rx=2, master="bond0")
    tree.netdev("ib0", "0000:2a:00.0", tx=500, rx=600)
    tree.default_route("bond0")
    tree.hca("mlx5_1", "0000:2a:00.0", 200, port_xmit_data=25, port_rcv_data=50)
    tree.hca("mlx5_0", "0000:1a:00.0", port_xmit_data=2**60, port_rcv_data=1)
    tree.hca("mlx5_3", "0000:1b:00.0", port_xmit_data=1, port_rcv_data=2)
    return tree
