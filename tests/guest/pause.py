#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-only
"""Pause, loss and link findings, on the fake HCA; and the healthy cases beside each."""
import time

from lib import fakehca, rdma, tap
from lib.network import add_link
from lib.product import SANITIZED, Agent, ask, debugfs, load_module, planestat
from lib.shell import ip, run, write
from lib.tap import contains, defer, equal, eventually, has, only, slow

MAP = 'planes: {inband: {ports: [mgmt0]}, compute: {ports: ["hca*"]}}\n'
LINE = 50_000_000_000
DRIVERS = ["mlx5_core", "bnxt_en", "ice", "i40e", "generic"]


def start(extra="", module=True):
    if module:
        load_module()
    return Agent(planes=MAP + extra, program=SANITIZED)


def roce(name, **rates):
    hca = fakehca.add(f"hca_{name}", netdev=name)
    hca.set(pfc=1 << 3)
    hca.rate(**rates)
    return hca


def settle_on(*wanted):
    """Waits for just these (code, netdev) pairs, which must then stay. Returns the findings."""
    def check():
        found = ask("findings")["findings"]
        equal(sorted(((f["code"], f["netdev"]) for f in found), key=str), sorted(wanted, key=str))
        return found

    eventually(check)
    time.sleep(2)
    return eventually(check)


def priority(netdev, number, *arguments):
    return only(ask("ports", *arguments)["priorities"], netdev=netdev, priority=number)


def test_each_drivers_pause_is_read():
    for driver in DRIVERS:
        fakehca.add(f"nic_{driver}", None, ethernet=driver).set(
            pfc=1 << 3, pause_tx=1, pause_rx=2, prio3_pause_tx=30, prio3_pause_rx=40,
            prio3_pause_rx_us=500)
    answer = ask("ports")
    for driver in DRIVERS:
        netdev = f"nic_{driver}"
        has(only(answer["priorities"], netdev=netdev, priority=None), tx_frames=1, rx_frames=2)
        has(only(answer["priorities"], netdev=netdev, priority=3), pause="on", tx_frames=30,
            rx_frames=40, rx_paused_us=500 if driver in ("mlx5_core", "bnxt_en") else None)
    has(only(ask("status")["ports"], netdev="nic_ice")["pause"], tx_frames=30, rx_frames=40)


def test_module_samples_link_pause_and_xmit_wait_and_the_agent_adds_priorities():
    hca = roce("a")
    hca.set(pause_tx=5, pause_rx=6, xmit_wait=77, prio3_pause_rx=9, prio3_pause_rx_us=900,
            ecn_marked=4321)
    load_module()
    write("/tmp/map", 'planes: {compute: {ports: ["hca*"]}}')
    planestat("map", "load", "/tmp/map")

    def shown(table, **which):
        return only(debugfs("pause")[table], netdev="a", **which)

    eventually(lambda: has(shown(0), priority="link", tx_frames=5, rx_frames=6,
                           rx_paused_us="unknown"))
    eventually(lambda: has(shown(1, counter="xmit_wait_ticks"), value=77))
    start(module=False)
    eventually(lambda: has(shown(0, priority=3), rx_frames=9, rx_paused_us=900))
    eventually(lambda: has(shown(1, counter="ecn_marked_packets"), value=4321))
    has(only(ask("status")["ports"], netdev="a"), xmit_wait_ticks=77, ecn_marked_packets=4321)
    contains(planestat().stdout, "ECN", " 4321 ")


@slow
def test_names_that_move_are_followed():
    hca = roce("a")
    hca.set(prio3_pause_rx=30, prio4_pause_rx=4000, pause_rx=7, pause_rx_us=70)
    start()
    has(priority("a", 3), rx_frames=30)
    # As many names as before, with another meaning.
    hca.set(pfc=1 << 4)
    eventually(lambda: has(priority("a", 4), rx_frames=4000))
    equal([p["priority"] for p in ask("ports")["priorities"] if p["netdev"] == "a"], [None, 4])
    hca.set(pfc=0, global_pause=1)
    eventually(lambda: has(priority("a", None), rx_frames=7, rx_paused_us=70, pause="on"))


def test_storm_tells_source_from_victim():
    roce("source", prio3_pause_tx=9000, prio3_pause_tx_us=970000)
    roce("slow", prio3_pause_tx=9000, prio3_pause_tx_us=400000, rdma_rx_bytes=LINE // 2,
         prio3_rx_bytes=LINE // 2)
    roce("victim", prio3_pause_rx=9000, prio3_pause_rx_us=380000)
    # Many frames, and a large count from before, but little time.
    roce("healthy", prio3_pause_rx=50000, prio3_pause_rx_us=200000).add(prio3_pause_rx=132000000)
    # ice has no durations: frames count only where they have stopped the port.
    for name, received in ("hca_stuck", 0), ("hca_busy", LINE // 2):
        nic = fakehca.add(name, None, ethernet="ice")
        nic.set(pfc=1 << 3)
        nic.rate(prio3_pause_tx=20000, ip_rx_bytes=received)
    load_module()
    Agent("--disable", "packets,owners", planes=MAP, program=SANITIZED)

    found = settle_on(("pause-storm-source", "source"), ("pause-storm-source", "slow"),
                      ("pause-storm-victim", "victim"), ("pause-storm-source", "hca_stuck"))
    has(only(found, netdev="source"), severity="fault", blame="node", device="hca_source")
    has(only(found, netdev="slow"), severity="warning", blame="node")
    has(only(found, netdev="victim"), severity="warning", blame="fabric")
    contains(only(found, netdev="victim")["evidence"], "% of the time on priority 3")
    share = only(ask("status")["ports"], netdev="victim")["pause"]["rx_percent"]
    assert 34 < share < 42, share


def test_global_pause_lossy_priority_and_loss():
    for name, paused in ("global", 217000), ("rare", 2000):
        hca = roce(name, pause_rx=1000, pause_rx_us=paused)
        hca.set(pfc=0, global_pause=1)
    roce("unmarked", rdma_tx_bytes=LINE // 20, prio0_tx_bytes=LINE // 20,
         rdma_rx_bytes=LINE // 20, prio3_rx_bytes=LINE // 20)
    roce("marked", rdma_tx_bytes=LINE // 20, prio3_tx_bytes=LINE // 20, prio0_tx_bytes=LINE // 10)
    roce("lossy", seq_errors=15, timeouts=5)
    roce("trickle", seq_errors=5, out_of_sequence=10000)
    roce("pausing", seq_errors=100, prio3_pause_rx=100)
    start()

    found = settle_on(("global-pause", "global"), ("rdma-lossy-priority", "unmarked"),
                      ("loss-without-pause", "lossy"))
    contains(only(found, netdev="global")["evidence"], "the far side is full")
    contains(only(found, netdev="global")["fix"], "ethtool -A global rx off tx off")
    has(only(found, netdev="unmarked"), blame="job")
    contains(only(found, netdev="unmarked")["fix"], "NCCL_IB_TC=106")
    has(only(found, netdev="lossy"), blame="fabric")


@slow
def test_finding_names_the_processes_on_the_port_and_clears():
    # The fake has no queue pairs, so Soft-RoCE on its netdev supplies them.
    nic = fakehca.add("nic0", None)
    nic.set(pfc=1 << 3)
    ip("address add 192.0.2.129/30 dev nic0")
    run("rdma link add hca_soft type rxe netdev nic0")
    defer(run, "rdma link del hca_soft")
    start()
    job = eventually(lambda: rdma.connect(None, device="hca_soft", local="192.0.2.129",
                                          to="192.0.2.129"))
    nic.rate(prio3_pause_rx=9000, prio3_pause_rx_us=900000)
    finding = eventually(lambda: only(ask("findings")["findings"]))
    has(finding, code="pause-storm-victim", pids=[job.pid], device="hca_soft")
    contains(finding["evidence"], f"used by qpmake (pid {job.pid})")
    nic.rate(prio3_pause_rx=0, prio3_pause_rx_us=0)
    eventually(lambda: has(ask("findings"), findings=[]))


@slow
def test_flaps_between_samples_count_and_old_ones_do_not():
    twice, once, old = roce("twice"), roce("once"), roce("old")
    bare = fakehca.add("hca_ib", mode="ib", netdev=None)
    old.set(link_downed=40)
    start("thresholds: {flap_seconds: 6}")
    eventually(lambda: has(only(ask("ports")["ports"], device="hca_ib"), link_downs=0))
    for hca in twice, once, twice, bare, bare:
        hca.set(up=0)
        hca.set(up=1)
    found = settle_on(("link-flap", "twice"), ("link-flap", None))
    has(only(found, netdev="twice"), severity="fault", blame="node")
    contains(only(found, device="hca_ib")["evidence"], "2 times")
    eventually(lambda: has(ask("findings"), findings=[]))


@slow
def test_one_slow_rail_among_busy_ones():
    def busy(rail, rate):
        rail.rate(rdma_tx_bytes=rate, rdma_rx_bytes=rate)

    rails = [fakehca.add(f"hca{n}", mode="ib", netdev=f"ib{n}") for n in range(4)]
    for rail, share in zip(rails, [0.9, 0.9, 0.8, 0.07]):
        busy(rail, share * LINE)
    start()
    has(settle_on(("slow-rail", "ib3"))[0], device="hca3", severity="warning")
    # A job that leaves one GPU unused leaves its rail idle.
    busy(rails[3], 0)
    eventually(lambda: has(ask("findings"), findings=[]))


@slow
def test_bond_that_uses_one_member():
    for bond, mode in ("lag0", "balance-xor"), ("lag1", "active-backup"):
        add_link(bond, f"type bond mode {mode}")
        for n, share in enumerate([0.97, 0.03]):
            member = fakehca.add(f"{bond}m{n}", None)
            ip(f"link set {member.netdev} down", f"link set {member.netdev} master {bond}")
            member.rate(prio3_tx_bytes=share * LINE)
        ip(f"link set {bond} up")
        fakehca.add(f"hca_{bond}", upper=bond).rate(rdma_tx_bytes=LINE)
    start()
    finding = settle_on(("bond-imbalance", "lag0m1"))[0]
    has(finding, device="hca_lag0", blame="job")
    contains(finding["fix"], "NCCL_IB_QPS_PER_CONNECTION")


tap.main(fakehca.load)
