#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-only
"""End to end on veth: with nothing, with planestat, and with nftables and conntrack's accounting.

"veth.py vlan" is for a guest with LAB_ICOUNT=1, where a nanosecond is an instruction.
"""
import os
import statistics
import sys

sys.path.insert(0, "tests/guest")
from lib import native, tap  # noqa: E402
from lib.product import port  # noqa: E402
from lib.shell import ip, sh  # noqa: E402
from lib.tap import contains  # noqa: E402

OFF, ON, NFT = "198.18.0", "198.18.1", "198.18.2"
RULES = """table inet planes {
    chain in { type filter hook input priority 0; ct state new,established counter; }
    chain out { type filter hook output priority 0; ct state new,established counter; }
}"""


def build(vlan):
    ip("netns add far", f"netns add {OFF}", f"netns add {NFT}", f"netns attach {ON} {os.getpid()}")
    tap.defer(ip, *[f"netns del {name}" for name in ("far", OFF, ON, NFT)])
    tap.defer(ip, "link del mgmt0")
    for n, network in enumerate([OFF, ON, NFT]):
        sh(f"ip -n {network} link add mgmt0 up type veth peer name far{n} netns far")
        for where, netdev, host in (network, "mgmt0", 1), ("far", f"far{n}", 2):
            sh(f"ip -n {where} link set {netdev} up")
            if vlan:
                sh(f"ip -n {where} link add {netdev}.7 up link {netdev} type vlan id 7")
            sh(f"ip -n {where} address add {network}.{host}/24 dev {netdev}{'.7' * vlan}")
    sh(["ip", "netns", "exec", NFT, "sh", "-c",
        f"nft '{RULES}'; sysctl net.netfilter.nf_conntrack_acct=1"])
    native.agent(planes="planes: {inband: {ports: [mgmt0], subnets: [198.18.0.0/15]}}")


def once(vlan):
    """Where a namespace's memory happens to lie matters, so each run makes new ones."""
    tap.enter_scope()
    build(vlan)
    rounds = 5 if vlan else 1001
    lines = sh(f"taskset -c 0 build/tests/bench/vethcost {rounds} {OFF} {ON} {NFT}").splitlines()
    assert port("mgmt0")["tx_packets"] > 100 * rounds
    contains(sh(f"ip netns exec {NFT} cat /proc/net/nf_conntrack"), f"packets={100 * rounds} ")
    tap.leave_scope()
    return [[float(word) for word in line.split()] for line in lines]


def measure(vlan=""):
    runs = [once(bool(vlan)) for _ in range(1 if vlan else 5)]
    print(f"{'veth ' + vlan:<20}{'off':>16}{'planestat adds':>16}{'nftables adds':>16}  ratio")
    for row, (title, unit, work) in enumerate([("UDP, a packet", "Mpps", 1e3),
                                               ("TCP, 64 KiB", "Gb/s", 8 * 65536)]):
        off = statistics.median(run[row][0] for run in runs)
        ours, theirs = (statistics.median(run[row][i] - run[row][0] for run in runs)
                        for i in (1, 2))
        print(f"{title:<20}{off:>13.0f} ns{ours:>13.0f} ns{theirs:>13.0f} ns{ours / theirs:>7.2f}")
        print(" " * 20
              + "".join(f"{work / (off + more):>11.3f} {unit}" for more in (0, ours, theirs)))


native.main(measure)
