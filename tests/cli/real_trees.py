#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-only
"""Other projects' sysfs trees, read in place, against the values in their own files."""
import os
import tarfile

from lib import tap
from lib.tap import equal, has, only
from nodes import data
from tree import Tree

FILES = {"xmit_wait_ticks": "counters/port_xmit_wait", "link_downs": "counters/link_downed",
         "symbol_errors": "counters/symbol_error", "receive_errors": "counters/port_rcv_errors",
         "timeouts": "hw_counters/local_ack_timeout_err",
         "sequence_errors": "hw_counters/packet_seq_err"}


def linked(name):
    tree = Tree()
    os.symlink(data(f"sysfs/{name}"), tree.write("sys/class") / "infiniband")
    return tree


def number(path, unit=1):
    text = path.read_text().strip() if path.exists() else ""
    return int(text) * unit if text.isdigit() else None


def check(tree, ports):
    status, counters = tree.ask()["ports"], tree.ask("ports")["ports"]
    found = list(tree.root.glob("sys/class/infiniband/*/ports/*"))
    equal((len(found), len(status)), (ports, ports))
    for port in found:
        which = {"device": port.parent.parent.name, "port": int(port.name)}
        for key, words in ("tx_bytes", "port_xmit_data"), ("rx_bytes", "port_rcv_data"):
            wanted = number(port / "counters" / words, 4)
            equal(only(status, **which)["rdma"][key],
                  number(port / "hw_counters" / key) if wanted is None else wanted)
        has(only(counters, **which), **{key: number(port / name) for key, name in FILES.items()})
    return status, counters


def test_h100():
    status, counters = check(linked("gpud-h100"), 9)
    # Words are four bytes on this 2X link too.
    equal(only(status, device="mlx5_bond_0")["rdma"], only(status, device="mlx5_0")["rdma"])
    # A RoCE port has a netdev, which this tree leaves out; an InfiniBand port needs none.
    equal([only(status, device=name)["ip"]["tx_bytes"] for name in ("mlx5_bond_0", "mlx5_0")],
          [None, 0])
    has(only(counters, device="mlx5_1"), link_downs=255, saturated=["link_downs"])


def test_two_port_mlx4_beside_counters_that_hold_text():
    status, _ = check(linked("node_exporter"), 3)
    has(only(status, device="i40iw0"), rdma={"tx_bytes": None, "rx_bytes": None})


def test_efa_functions_and_symbolic_links():
    for name, ports in ("efa", 1), ("vf", 2), ("guest_vf", 1), ("symlink", 2), ("basic", 2):
        tree = Tree()
        with tarfile.open(data("sysfs/rdma_exporter.tar.gz")) as archive:
            archive.extractall(tree.root)
        (tree.root / "rdma_exporter" / name).rename(tree.root / "sys")
        check(tree, ports)


tap.main()
