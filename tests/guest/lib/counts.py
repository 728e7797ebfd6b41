# SPDX-License-Identifier: GPL-2.0-only
"""planestat's counts for a netdev, and the netdev's own."""
from .product import ask, port
from .shell import read
from .tap import equal, eventually, only

COUNTERS = "tx_packets", "tx_bytes", "rx_packets", "rx_bytes"


def own_counters(netdev):
    return {name: int(read(f"/sys/class/net/{netdev}/statistics/{name}")) for name in COUNTERS}


def our_counters(netdev):
    row = port(netdev)
    assert row["hooked"], row
    return {name: row[name] if "packets" in name else row["ip"][name] + row["rdma"][name]
            for name in COUNTERS}


def agrees(netdev, seconds=15):
    eventually(lambda: equal(our_counters(netdev), own_counters(netdev)), seconds)


def tracked_flows():
    return int(only(ask("doctor")["checks"], name="agent")["detail"].split()[3])
