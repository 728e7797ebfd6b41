#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-only
"""Snapshots of a live node: with an agent and a finding, and in a storm with no agent."""
import json
import os

from lib import fakehca, openings, peer, tap, traffic
from lib.network import MGMT
from lib.product import NOBODY, Agent, ask, finding_of, lab_map, planestat
from lib.shell import ip, read, sh, write
from lib.tap import contains, defer, equal, eventually, has, only

SAVED = "/tmp/snapshot.json"


def test_agents_finding_and_map_outlive_it():
    planes = lab_map("", "inband:", "house:\n    role: inband")
    agent = Agent("--disable=module,verbs", planes=planes)
    pid = traffic.send(MGMT.b, 20 * traffic.MIB, opening=openings.NCCL)
    live = eventually(lambda: finding_of(pid))
    defer(os.remove, SAVED)
    equal(planestat("snapshot", "-o", SAVED).stdout, "")
    agent.stop()

    saved = ask("findings", "--snapshot", SAVED)
    has(only(saved["findings"]), **{key: live[key] for key in live.keys() - {"bytes", "evidence"}})
    has(saved, exit=2, map={"path": Agent.MAP, "inferred": False})
    equal(ask("audit", "--snapshot", SAVED), ask("audit", "--map", Agent.MAP))

    text = planestat("report", "--snapshot", SAVED, "--redact").stdout
    contains(text, "gpu-leak-tcp", "agent-start")
    assert MGMT.a not in text and MGMT.b not in text, text


def test_two_nodes_differ_only_in_an_mtu_and_the_default_route():
    """Node b is node a's gateway, and has none itself."""
    other = "/tmp/b.json"
    defer(ip, f"link set rail1 mtu {read('/sys/class/net/rail1/mtu').strip()}")
    ip("link set rail1 mtu 1300")
    write(SAVED, sh("planestat snapshot"))
    write(other, peer.call(sh, "planestat snapshot"))
    defer(sh, f"rm {SAVED} {other}")

    mtu, route = ask("diff", SAVED, other)["findings"]
    has(mtu, code="drift-mtu", nodes=["a", "b"], ports=["rail1"])
    contains(mtu["evidence"], "1300, RDMA 1024 on a")
    contains(route["evidence"], f"default via {MGMT.b} on a; none on b")


def test_storm_is_measured_with_no_agent_and_no_privileges():
    fakehca.load()
    for name, rates in (("stuck", {"prio3_pause_tx_us": 970_000, "prio3_pause_tx": 9000}),
                        ("paused", {"prio3_pause_rx_us": 600_000, "prio3_pause_rx": 9000})):
        hca = fakehca.add(f"hca_{name}", netdev=name)
        hca.set(pfc=1 << 3)
        hca.rate(**rates)
    write("/tmp/map", 'planes: {inband: {ports: [mgmt0]}, compute: {ports: ["hca*"]}}')
    defer(os.remove, SAVED)
    write(SAVED, planestat("snapshot", "--map", "/tmp/map", **NOBODY).stdout)
    has(json.loads(read(SAVED)), agent_pid=None, restricted=True)

    source, victim = ask("diff", SAVED)["findings"]
    has(source, code="pause-storm-source", severity="fault", netdev="stuck")
    has(victim, code="pause-storm-victim", blame="fabric", netdev="paused")


tap.main()
