#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-only
"""Hardware counters become right totals, on the fake HCA, with the module and without."""
import time

from lib import fakehca, tap
from lib.network import add_link
from lib.product import NOBODY, SANITIZED, Agent, ask, debugfs, load_module, planestat
from lib.shell import ip, run, sh, write
from lib.tap import contains, defer, equal, eventually, has, only, slow

MAP = 'planes: {inband: {ports: [mgmt0]}, compute: {ports: ["hca*"]}}'
GIB = 1 << 30


def counts(tx, rx):
    return {"tx_bytes": tx, "rx_bytes": rx}


def row(device, command="status", port=1, **who):
    return only(ask(command, **who)["ports"], device=device, port=port)


def compute():
    return only(ask("status")["planes"], name="compute")


def start(module, planes=MAP):
    if module:
        load_module()
    return Agent(planes=planes, program=SANITIZED)


def every_driver():
    """Returns what each (device, port) should show."""
    wanted = {}
    for n, (driver, mode, ports) in enumerate([
            ("mlx5", "roce", 1), ("mlx5", "ib", 1), ("mlx4", "ib", 2), ("hfi1", "ib", 1),
            ("efa", "roce", 1), ("bnxt_re", "roce", 1), ("irdma", "roce", 1)]):
        hca = fakehca.add(f"hca{n}", driver, mode, ports=ports,
                          netdev=None if driver in ("efa", "hfi1") else f"net{n}")
        for port in range(1, ports + 1):
            tx, rx = (n + port) * 100 * GIB, port * 4096
            ip_bytes = 1000 if hca.netdev else 0
            # An InfiniBand port's counters hold its IPoIB bytes too; a RoCE port's do not.
            hca.set(port, ip_tx_bytes=ip_bytes, rdma_rx_bytes=rx,
                    rdma_tx_bytes=tx + ip_bytes * (mode == "ib"))
            wanted[hca.name, port] = counts(tx, rx), counts(ip_bytes, 0)
    return wanted


def shows(wanted, *arguments, **who):
    answer = ask("status", *arguments, **who)
    equal({(p["device"], p["port"]): (p["rdma"], p["ip"]) for p in answer["ports"]
           if p["planes"] == ["compute"]}, wanted)
    plane = only(answer["planes"], name="compute")
    equal(plane["rdma"]["tx_bytes"] + plane["ip"]["tx_bytes"],
          sum(rdma["tx_bytes"] + ip_["tx_bytes"] for rdma, ip_ in wanted.values()))


def test_every_driver_gives_the_same_by_sysfs_and_by_the_module():
    wanted = every_driver()
    write("/tmp/map", MAP)
    shows(wanted, "--map", "/tmp/map", **NOBODY)

    load_module()
    equal(planestat("map", "load", "/tmp/map").returncode, 0)
    for device, port in ("hca0", 1), ("hca2", 2), ("hca3", 1):
        eventually(lambda: has(only(debugfs("ports"), device=device, port=port),
                               rdma_tx_bytes=wanted[device, port][0]["tx_bytes"]))
    Agent(planes=MAP, program=SANITIZED)
    eventually(lambda: shows(wanted))
    eventually(lambda: has(only(debugfs("ports"), device="hca6"), rdma_tx_bytes=700 * GIB))


def test_module_takes_two_queries_a_sample_however_many_ask():
    hca = fakehca.add("hca0")
    start(module=True)
    before, started = hca.queries(), time.monotonic()
    while time.monotonic() < started + 4:
        ask("status")
    after, seconds = hca.queries(), time.monotonic() - started
    assert 4 <= after["pma"] - before["pma"] <= 2 * (seconds + 1), (before, after)
    assert 1 <= after["ethtool"] - before["ethtool"] <= seconds / 2 + 1, (before, after)
    equal(after["query_port"], before["query_port"])


def totals_survive(module):
    wide, narrow = fakehca.add("hca0"), fakehca.add("hca1", "mlx4", narrow=True)
    stuck = fakehca.add("hca2", "mlx4", narrow=True)
    narrow.narrow(wrap=True)
    wide.set(rdma_tx_bytes=100 * GIB, ip_tx_bytes=9000, seq_errors=2**32 - 5)
    narrow.set(rdma_tx_bytes=16 * GIB - 400)
    start(module)
    eventually(lambda: has(row("hca0", "ports"), sequence_errors=2**32 - 5))
    eventually(lambda: has(compute(), rdma=counts(116 * GIB - 400, 0)))

    wide.set(rdma_tx_bytes=4000, seq_errors=2**32 + 7)
    narrow.add(rdma_tx_bytes=1000)
    eventually(lambda: has(row("hca0"), rdma=counts(100 * GIB + 4000, 0)))
    eventually(lambda: has(row("hca1"), rdma=counts(16 * GIB + 600, 0)))
    eventually(lambda: has(row("hca0", "ports"), sequence_errors=2**32 + 7))

    # A driver's reload: the same slot comes back, under other names, counting from zero.
    before = compute()
    wide.remove()
    has(compute(), rdma=before["rdma"], ip=before["ip"])
    fakehca.add("hca9", pci=wide.pci, netdev="again0").set(rdma_tx_bytes=40)
    eventually(lambda: has(row("hca9"), rdma=counts(100 * GIB + 4040, 0), ip=counts(9000, 0)))
    equal(compute()["rdma"]["tx_bytes"], before["rdma"]["tx_bytes"] + 40)

    stuck.set(rdma_tx_bytes=20 * GIB, link_downed=300)
    eventually(lambda: has(row("hca2"), rdma=counts(None, 0), saturated=["rdma", "link_downs"]))


def test_totals_survive_wrap_reset_and_reload_with_the_module():
    totals_survive(module=True)


@slow
def test_totals_survive_wrap_reset_and_reload_without_it():
    totals_survive(module=False)


def faults_cost_only_their_values(module):
    broken, hung, half, good = (fakehca.add(f"hca{n}") for n in range(4))
    broken.fault("pma", "fail")
    hung.set(rdma_tx_bytes=400)
    start(module)
    eventually(lambda: has(row("hca1"), rdma=counts(400, 0)))
    before = broken.queries()["pma"]
    hung.fault("pma", "hang")
    half.fault("pma_errors", "fail")
    half.fault("hw_stats", "hang")
    for hca in broken, hung, half, good:
        hca.set(rdma_tx_bytes=800, cnp_sent=5)

    eventually(lambda: contains(row("hca1")["stale"], "rdma"))
    has(row("hca1"), rdma=counts(400, 0))
    has(row("hca0"), rdma=counts(None, None))
    has(row("hca0", "ports"), cnp_sent_packets=5)
    eventually(lambda: contains(row("hca2")["stale"], "xmit_wait_ticks", "cnp_sent_packets"))
    has(row("hca2"), rdma=counts(800, 0))
    has(row("hca3"), rdma=counts(800, 0), stale=[])
    answer = ask("findings")
    has(answer, exit=3, findings=[])
    contains(str(answer["blind"]), "hca1", "hca2")
    # Three tries at each at the most, where every sample would be seven or more.
    assert broken.queries()["pma"] - before <= 3 * (2 if module else 7), broken.queries()
    assert hung.queries()["most_in_flight"] <= (1 if module else 2), hung.queries()

    hung.fault("pma", None)
    eventually(lambda: has(row("hca1"), rdma=counts(800, 0), stale=[]))


def test_failing_and_hanging_counters_with_the_module():
    faults_cost_only_their_values(module=True)


@slow
def test_failing_and_hanging_counters_without_it():
    faults_cost_only_their_values(module=False)


@slow
def test_driver_that_hangs_under_rtnl_stops_no_rdma_counter():
    hung, good = fakehca.add("hca0"), fakehca.add("hca1")
    start(module=True)
    before = hung.queries()["ethtool"]
    hung.fault("ethtool", "hang")
    eventually(lambda: equal(hung.queries()["ethtool"] > before, True))
    good.set(rdma_tx_bytes=800)
    eventually(lambda: contains(row("hca0")["stale"], "pause"))
    has(row("hca1"), rdma=counts(800, 0))
    has(ask("findings"), exit=3)


@slow
def test_nvswitch_ports_are_left_unread():
    hca = fakehca.add("hca0", mode="ib", netdev=None, gbps=100, nvswitch=True)
    rail = fakehca.add("hca1", mode="ib", netdev=None)
    start(module=True)
    eventually(lambda: equal(rail.queries()["pma"] >= 4, True))
    has(row("hca0"), internal=True, rdma=counts(None, None))
    has(compute(), rdma=counts(0, 0))
    has(hca.queries(), pma=0, hw_stats=0)
    contains(only(ask("doctor")["checks"], name="rdma_counters")["detail"], "1 that manage")


def test_bond_shows_each_member_and_counts_each_byte_once():
    add_link("lag0", "type bond mode balance-xor")
    for n in 0, 1:
        fakehca.add(f"member{n}", None, pci=f"0000:aa:00.{n}").set(ip_tx_bytes=(n + 1) * 1000)
        ip(f"link set member{n} down", f"link set member{n} master lag0")
    write("/proc/sys/net/ipv6/conf/lag0/disable_ipv6", "1")
    ip("link set lag0 up")
    fakehca.add("hca_bond", upper="lag0", pci="0000:aa:00.0").set(rdma_tx_bytes=GIB)
    start(module=True)
    eventually(lambda: has(compute(), rdma=counts(GIB, 0), ip=counts(3000, 0)))
    equal([(p["netdev"], p["device"], p["ip"]["tx_bytes"]) for p in ask("status")["ports"]
           if p["upper"] == "lag0"],
          [(None, "hca_bond", 0), ("member0", None, 1000), ("member1", None, 2000)])


def test_virtual_function_is_followed_into_a_container():
    tap.need_linux("5.14", "bus address in a link dump")
    sh("ip netns add pod")
    defer(sh, "ip netns del pod")
    # The host's id for itself must not make its own NICs appear again, as contained ones.
    sh("ip netns attach host 1; ip netns set host auto; ip netns del host")
    physical = fakehca.add("hca0")
    virtual = fakehca.add("vf_rdma", netdev="vf0", physfn=physical.pci)
    physical.set(rdma_tx_bytes=400, ip_tx_bytes=10)
    virtual.set(rdma_tx_bytes=4000, ip_tx_bytes=100)
    start(module=True)
    eventually(lambda: has(compute(), rdma=counts(4400, 0), ip=counts(110, 0)))

    ip("link set vf0 netns pod")
    virtual.add(rdma_tx_bytes=4000, ip_tx_bytes=100)
    eventually(lambda: has(compute(), rdma=counts(8400, 0), ip=counts(210, 0)))
    has(only(ask("status")["ports"], contained=True), device="vf_rdma", planes=["compute"])
    has(ask("findings"), findings=[])


@slow
def test_selftest_node_agrees_with_sysfs_and_ethtool_and_can_disagree():
    def selftest():
        done = run("/src/packaging/selftest-node", check=False)
        return done.returncode, " ".join(done.stdout.split())

    roce, infiniband = fakehca.add("mlx5_0"), fakehca.add("mlx5_1", mode="ib")
    roce.set(pfc=8, rdma_tx_bytes=8 << 40, ip_rx_bytes=900, pause_rx=7, prio3_pause_tx=5,
             symbol_errors=2)
    infiniband.set(rdma_rx_bytes=4000, ip_rx_bytes=400, xmit_wait=9)
    roce.rate(rdma_rx_bytes=4e9)
    code, text = selftest()
    equal((code, text.count("DIFFERS")), (0, 0))
    contains(text, f"ok mlx5_0:1 port_xmit_data {8 << 40}", "ok mlx5_1:1 port_rcv_data 4000",
             "ok mlx5_1:1 port_xmit_wait 9", f"ok {roce.netdev} rx_pause_frames 7",
             f"ok {roce.netdev} tx_prio3_pause 5", f"ok {roce.netdev} rx_bytes 900",
             "ok mgmt0 tx_bytes")

    # An agent's total carries on through a reset.
    Agent("--disable", "packets,owners,verbs", inferred=True)
    roce.set(rdma_tx_bytes=0)
    code, text = selftest()
    equal((code, text.count("DIFFERS")), (2, 1))


tap.main(fakehca.load)
