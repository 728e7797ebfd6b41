#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-only
"""Every packet is counted once, in the right plane, on every kind of link."""
import fcntl
import json
import os
import random
import signal
import socket
import struct
import time

from lib import frames, openings, peer, rdma, tap, traffic
from lib.counts import agrees, own_counters, tracked_flows
from lib.network import LINKS, MGMT, RAIL0, STOR, add_link, add_vlan
from lib.product import (SANITIZED, Agent, ask, debugfs, finding_of, lab_map, load_module, plane,
                         port)
from lib.shell import finish, ip, run, sh, write
from lib.tap import contains, defer, equal, eventually, has, only, slow
from lib.traffic import MIB

UDP_SEGMENT = 103
TUNSETIFF, TUNSETLINK, TAP_WITH_NO_HEADER, ARPHRD_INFINIBAND = 0x400454ca, 0x400454cd, 0x1002, 32
HERE, THERE = "192.0.2.129", "192.0.2.130"


def setup():
    global agent
    load_module()
    agent = Agent(program=SANITIZED)


def with_external(*ports):
    agent.use_map(lab_map(f"  external: {{ports: [{', '.join(ports)}]}}\n"))


def flow(**wanted):
    return only(ask("flows")["flows"], **wanted)


def test_totals_equal_the_netdevs_own_through_gso_and_gro():
    # With no TSO, these NICs count the segments that TCP's packets become after tc.
    contains(sh("ethtool -k mgmt0"), "tcp-segmentation-offload: off", "generic-receive-offload: on")
    for host in MGMT.b, MGMT.b6:
        traffic.send(host, 8 * MIB)
        traffic.download(host, 8 * MIB)
        sh(f"ping -c 2 -i 0.01 -s 5000 {host}")
    finish(rdma.perftest(RAIL0, "-n", "50"))
    for link in LINKS:
        agrees(link.netdev)


def test_soft_roce_is_rdma_and_not_ip():
    before = port("stor0")
    finish(rdma.perftest(STOR, "-n", "64"))
    after = port("stor0")
    assert 4 * MIB < after["rdma"]["tx_bytes"] - before["rdma"]["tx_bytes"] < 4.4 * MIB, after
    assert after["ip"]["tx_bytes"] - before["ip"]["tx_bytes"] < 10000, after
    has(plane("storage"), rdma=after["rdma"])


def pinned_counts(netdev):
    """A port's bytes, read from the pinned maps by their BTF."""
    def dump(name, *key):
        return json.loads(sh(["bpftool", "-j", "map", "lookup" if key else "dump", "pinned",
                              f"/sys/fs/bpf/planestat/v2/{name}", *key]))

    lane = only([{"index": e["formatted"]["key"], **e["formatted"]["value"]}
                 for e in dump("lanes")], ifindex=socket.if_nametoindex(netdev))
    cpus = dump("totals", "key", *map(str, struct.pack("I", lane["index"])))["formatted"]["values"]

    def cell(index, way):
        return sum(cpu["value"]["cells"][index][way]["bytes"] for cpu in cpus)

    counts = {}
    for way, name in enumerate(["tx", "rx"]):
        counts[f"ip_{name}_bytes"] = lane["base"][way]["bytes"] + cell(0, way) + cell(1, way)
        counts[f"rdma_{name}_bytes"] = cell(2, way)
    return counts


def test_debugfs_the_maps_and_status_agree():
    traffic.send(MGMT.b, MIB, opening=openings.NCCL)

    def compare(netdev):
        row = port(netdev)
        shown = {f"{kind}_{name}": row[kind][name] for kind in ("ip", "rdma") for name in row[kind]}
        has(only(debugfs("ports"), netdev=netdev), **shown,
            misrouted_flows=row["misrouted"]["flows"], misrouted_bytes=row["misrouted"]["bytes"])
        equal(pinned_counts(netdev), shown)

    for link in LINKS:
        eventually(lambda: compare(link.netdev))
    has(port("mgmt0")["misrouted"], flows=1)
    has(only(debugfs("planes"), plane="inband"), misrouted_flows=1)


def test_flow_has_exact_counts_and_its_owner():
    add_link("sink0", "type dummy")
    sh("ethtool -K sink0 tx-udp-segmentation off")
    ip("link set sink0 up", f"address add {HERE}/30 dev sink0",
       "address add 2001:db8:9::1/64 dev sink0")
    with_external("sink0")
    ends = [(socket.AF_INET, HERE, THERE, 142),
            (socket.AF_INET6, "2001:db8:9::1", "2001:db8:9::2", 162)]

    def client():
        for family, _, host, _ in ends:
            with socket.socket(family, socket.SOCK_DGRAM) as udp:
                for _ in range(3):
                    udp.sendto(bytes(100), (host, 5555))
                # One call, which GSO cuts into ten datagrams after tc.
                udp.setsockopt(socket.SOL_UDP, UDP_SEGMENT, 100)
                udp.sendto(bytes(1000), (host, 5555))

    pid = traffic.wait(traffic.fork(client, "sender", uid=1234))
    for _, local, host, size in ends:
        has(flow(peer=host, peer_port=5555), netdev="sink0", local=local, protocol="udp",
            tx_packets=13, tx_bytes=13 * size, rx_packets=0, pid=pid, command="sender", uid=1234,
            plane="external", misrouted=None)
    agrees("sink0")


def test_vlan_splits_a_port_and_is_counted_once():
    add_vlan(HERE)
    peer.call(add_vlan, THERE)
    with_external("mgmt0.100")
    has(port("mgmt0"), planes=["inband", "external"])
    before = port("mgmt0")["ip"], plane("inband")["ip"]

    pid = traffic.send(THERE, 4 * MIB)
    traffic.download(THERE, 4 * MIB)
    has(flow(pid=pid), netdev="mgmt0", vlan=100, plane="external")
    for name in "tx_bytes", "rx_bytes":
        assert 4 * MIB < port("mgmt0")["ip"][name] - before[0][name] < 4.5 * MIB
        assert 4 * MIB < plane("external")["ip"][name] < 4.5 * MIB
        assert plane("inband")["ip"][name] - before[1][name] < 2000


def test_bond_stands_for_its_members():
    sh("ip netns add far")
    defer(sh, "ip netns del far")
    # Round robin, so that an opening's two segments leave by different members.
    add_link("bond7", "type bond mode balance-rr")
    sh("ip -n far link add bond7 type bond mode balance-rr")
    for n in 0, 1:
        add_link(f"member{n}", f"type veth peer name member{n} netns far")
        for inside in "", "ip netns exec far":
            sh(f"{inside} ethtool -K member{n} tso off")
            sh(f"{inside} ip link set member{n} master bond7")
    ip(f"address add {HERE}/30 dev bond7", "link set bond7 up")
    sh(f"ip -n far address add {THERE}/30 dev bond7 && ip -n far link set bond7 up")
    traffic.serve("far")
    with_external("bond7")

    before = plane("external")["ip"]["tx_bytes"]
    has(finding_of(traffic.send(THERE, 20 * MIB, opening=openings.NCCL)), code="gpu-leak-tcp",
        netdev="bond7", actual_plane="external")
    for n in 0, 1:
        agrees(f"member{n}")
        has(port(f"member{n}"), upper="bond7", planes=["external"])
        assert port(f"member{n}")["misrouted"]["bytes"] > 4 * MIB
    assert 20 * MIB < plane("external")["ip"]["tx_bytes"] - before < 26 * MIB


def add_wire():
    """A port, wire0, that receives what is sent on wire1."""
    add_link("wire0", "type veth peer name wire1")
    for name in "wire0", "wire1":
        write(f"/proc/sys/net/ipv6/conf/{name}/disable_ipv6", "1")
        ip(f"link set {name} up")
    with_external("wire0")


def scattered(rng, client, opening):
    """A connection whose opening is cut up at random, shuffled and partly repeated."""
    first = rng.choice([rng.getrandbits(32), 2**32 - 6])
    data = b"".join(opening).ljust(24, b"\1")
    cuts = sorted({0, len(data), *rng.sample(range(len(data)), rng.randrange(len(data)))})
    pieces = [(a, data[a:b]) for a, b in zip(cuts, cuts[1:])] + [(2, data[2:7])]
    rng.shuffle(pieces)
    segments = [frames.tcp(client, 50000, first, frames.SYN)]
    segments += [frames.tcp(client, 50000, first + 1 + at, payload=part) for at, part in pieces]
    return [frames.ethernet(frames.ipv4(HERE, THERE, 6, segment)) for segment in segments]


def test_openings_are_recognised_however_they_are_split():
    add_wire()
    rng, wanted = random.Random(1), {}
    for library, opening in {**openings.DATA, **openings.CONTROL}.items():
        for sender, end in [("wire0", "local_port"), ("wire1", "peer_port")] * 10:
            client = 20000 + len(wanted)
            kind = next((k for k in ("NCCL", "Open MPI", "UCX") if library.startswith(k)), None)
            wanted[end, client] = kind if library in openings.DATA else None
            frames.transmit(sender, scattered(rng, client, opening))
    found = {(end, f[end]): f["kind"] for f in ask("flows")["flows"] if f["netdev"] == "wire0"
             for end in ("local_port", "peer_port") if f[end] != 50000}
    equal(found, wanted)
    agrees("wire0")


def test_reused_ports_forget_the_old_opening():
    add_wire()
    frames.transmit("wire0", scattered(random.Random(2), 30000, openings.NCCL))
    has(flow(netdev="wire0"), kind="NCCL")
    frames.transmit("wire0", scattered(random.Random(3), 30000, openings.CONTROL["NCCL RAS"]))
    has(flow(netdev="wire0"), kind=None, misrouted=None)


def test_options_extensions_tags_and_big_tcp_are_parsed():
    add_wire()
    hop_by_hop = bytes([6, 0]) + bytes(6)
    tags = struct.pack("!HHHH", 0x88a8, 7, 0x8100, 8)
    packets = {
        1: frames.ethernet(frames.ipv4(HERE, THERE, 6, frames.tcp(1, 50000, 0), options=b"\1" * 8)),
        2: frames.ethernet(frames.ipv6("2001:db8:9::1", "2001:db8:9::2", 0,
                                       hop_by_hop + frames.tcp(2, 50000, 0))),
        3: frames.ethernet(frames.ipv4(HERE, THERE, 17, frames.udp(3, 50000, b"x")), tags),
        4: frames.ethernet(frames.ipv4(HERE, THERE, 6, frames.tcp(4, 50000, 0), length=0)),
    }
    frames.transmit("wire0", list(packets.values()) * 2)
    frames.transmit("wire1", packets.values())
    for number, packet in packets.items():
        has(flow(netdev="wire0", local_port=number), tx_packets=2, tx_bytes=2 * len(packet),
            vlan=7 if number == 3 else None)
        has(flow(netdev="wire0", peer_port=number), rx_packets=1, vlan=7 if number == 3 else None)


def test_damaged_frames_are_counted_and_passed_on():
    add_wire()
    rng, damaged = random.Random(4), []
    for _ in range(500):
        frame = bytearray(rng.choice(scattered(rng, 30000, openings.NCCL)))
        for _ in range(3):
            frame[rng.randrange(14, len(frame))] = rng.getrandbits(8)
        damaged.append(bytes(frame[:rng.randrange(14, len(frame) + 1)]))
    frames.transmit("wire0", damaged)
    frames.transmit("wire1", damaged)
    has(own_counters("wire0"), tx_packets=500, rx_packets=500)
    agrees("wire0")


def test_ipoib_framing():
    # A tap that calls itself InfiniBand. It takes the protocol from where Ethernet has it.
    run(["modprobe", "tun"])
    tunnel = os.open("/dev/net/tun", os.O_RDWR)
    defer(os.close, tunnel)
    fcntl.ioctl(tunnel, TUNSETIFF, struct.pack("16sH", b"ib0", TAP_WITH_NO_HEADER))
    fcntl.ioctl(tunnel, TUNSETLINK, ARPHRD_INFINIBAND)
    write("/proc/sys/net/ipv6/conf/ib0/disable_ipv6", "1")
    ip("link set ib0 up")
    with_external("ib0")

    def framed(source, dest):
        packet = frames.ipv4(source, dest, 17, frames.udp(7, 7, bytes(100)))
        return bytes(12) + b"\x08\0" + bytes(6) + b"\x08\0\0\0" + packet

    frames.transmit("ib0", [framed(HERE, THERE)] * 3, protocol=0x0800)
    for _ in range(2):
        os.write(tunnel, framed(THERE, HERE))
    # The 20 bytes of pseudo-address are not on the wire; IPoIB's own 4 are.
    has(flow(netdev="ib0"), local=HERE, peer=THERE, peer_port=7, tx_packets=3, tx_bytes=3 * 132,
        rx_packets=2, rx_bytes=2 * 132)


def flood(flows):
    run(["modprobe", "pktgen"])
    write("/proc/net/pktgen/kpktgend_0", "rem_device_all\n")
    write("/proc/net/pktgen/kpktgend_0", "add_device wire0\n")
    # The two ranges have no common factor, so every packet is a new flow.
    for setting in ["xmit_mode queue_xmit", f"count {flows}", f"dst {THERE}", f"src_min {HERE}",
                    "udp_src_min 20000", "udp_src_max 21009", "udp_dst_min 30000",
                    "udp_dst_max 30997", "dst_mac 02:00:00:00:00:01"]:
        write("/proc/net/pktgen/wire0", setting + "\n")
    write("/proc/net/pktgen/pgctrl", "start\n")


@slow
def test_full_table_keeps_totals_exact_and_recovers():
    add_wire()
    # Its flow will be pushed out while it idles, but not its opening or its owner.
    idle = traffic.connect(MGMT.b, opening=openings.NCCL)

    # Stopped, the agent frees no slot.
    agent.process.send_signal(signal.SIGSTOP)
    try:
        flood(140000)
    finally:
        agent.process.send_signal(signal.SIGCONT)
    agrees("wire0")
    has(own_counters("wire0"), tx_packets=140000)
    overflow = port("wire0")["untracked"]["packets"]
    assert 140000 - 2**17 <= overflow < 12000, overflow
    contains(run(["planestat"]).stdout, "found the flow table full")
    contains(only(ask("findings")["blind"])["reason"], "overflowed")

    eventually(lambda: equal(tracked_flows() < 100, True), 40)
    time.sleep(6)
    untracked = port("mgmt0")["untracked"]
    traffic.pour(idle, 20 * MIB)
    traffic.close(idle)
    has(finding_of(os.getpid()), code="gpu-leak-tcp")
    has(port("mgmt0"), untracked=untracked)


tap.main(setup)
