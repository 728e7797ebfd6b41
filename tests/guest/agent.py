#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-only
"""The agent's life: crashes, neighbours on its hooks, reloads, and who may see what."""
import ctypes
import json
import os
import signal
import socket
import struct
import time

from lib import openings, rdma, tap, traffic
from lib.network import HAS_TCX, MGMT, RAIL0, STOR
from lib.product import (LAB_MAP, NOBODY, SANITIZED, Agent, ask, finding_of, lab_map, load_module,
                         plane, planestat, port)
from lib.shell import ip, read, run, sh, write
from lib.tap import contains, defer, equal, eventually, has, only, slow
from lib.traffic import MIB

SYS_BPF, BPF_OBJ_GET, BPF_LINK_CREATE, BPF_TCX_EGRESS, BPF_F_BEFORE = 321, 7, 28, 47, 1 << 3
OUR_PROGRAMS = ["ps_accept", "ps_connect", "ps_egress", "ps_ingress", "ps_open", "ps_udp_bind",
                "ps_udp_close", *["ps_verbs_return"] * tap.linux_is("5.15")]


def loaded_programs():
    names = [program.get("name", "") for program in json.loads(sh("bpftool -j prog show"))]
    return sorted(name for name in names if name.startswith("ps_"))


def counts_exactly(netdev="mgmt0"):
    eventually(lambda: equal(port(netdev)["ip"]["tx_bytes"] + port(netdev)["rdma"]["tx_bytes"],
                             int(read(f"/sys/class/net/{netdev}/statistics/tx_bytes"))))


def leak(**who):
    return traffic.send(MGMT.b, 20 * MIB, opening=openings.NCCL, **who)


def test_with_no_agent_status_works_and_nothing_is_green():
    answer = ask("status")
    has(answer, exit=0)
    equal([(p["name"], p["role"]) for p in answer["planes"]],
          [(role, role) for role in ("oob", "inband", "storage", "compute")])
    has(only(answer["ports"], netdev="rail1"), device="rxe_rail1", port=1, planes=["compute"],
        misrouted={"flows": None, "bytes": None}, rdma={"tx_bytes": None, "rx_bytes": None})
    counts = ask("status", **NOBODY)["ports"][0]["ip"]
    assert counts["tx_bytes"] >= answer["ports"][0]["ip"]["tx_bytes"] > 0, counts
    has(ask("findings"), findings=[], exit=3)
    has(ask("flows"), flows=[], exit=3)
    contains(only(ask("doctor")["checks"], name="packets")["detail"], "no agent")


def test_after_kill_9_traffic_flows_and_nothing_doubles():
    agent = Agent(program=SANITIZED)
    leak()
    misrouted = plane("inband")["misrouted"]
    for _ in range(2):
        agent.crash()
        meanwhile = traffic.send(MGMT.b, 2 * MIB)
        has(ask("findings"), exit=3)
        agent.start()
        eventually(lambda: equal(loaded_programs(), OUR_PROGRAMS))
        counts_exactly()
        # The hooks went on counting, and recording owners, with no agent.
        assert 2 * MIB < only(ask("flows")["flows"], pid=meanwhile)["tx_bytes"] < 2.2 * MIB
    has(plane("inband"), misrouted=misrouted)
    has(ask("findings"), findings=[], exit=0)
    has(finding_of(leak()), code="gpu-leak-tcp")
    counts_exactly()


def nothing_is_left():
    eventually(lambda: equal(loaded_programs(), []))
    assert not os.path.exists("/sys/fs/bpf/planestat")
    assert not os.path.exists("/run/planestat/agent.sock")


def test_stop_and_cleanup_leave_nothing():
    agent = Agent()
    equal(loaded_programs(), OUR_PROGRAMS)
    agent.stop()
    nothing_is_left()
    agent.start()
    agent.crash()
    # The verbs probes count nothing between agents, so they are not pinned.
    eventually(lambda: equal(loaded_programs(), [p for p in OUR_PROGRAMS if "verbs" not in p]))
    equal(planestat("agent", "--cleanup").returncode, 0)
    nothing_is_left()


def test_disable_removes_what_a_crash_left():
    Agent().crash()
    agent = Agent("--disable", "owners,verbs")
    eventually(lambda: equal(loaded_programs(), ["ps_egress", "ps_ingress"]))
    leak()
    has(only(ask("findings")["findings"]), code="gpu-leak-tcp", pids=[], peers=[MGMT.b])
    agent.crash()
    agent = Agent("--disable", "packets,verbs")
    eventually(lambda: equal(loaded_programs(),
                             ["ps_accept", "ps_connect", "ps_open", "ps_udp_bind", "ps_udp_close"]))
    agent.crash()
    Agent("--disable", "packets,owners,verbs")
    eventually(lambda: equal(loaded_programs(), []))


def test_second_agent_is_refused():
    Agent()
    for arguments in [], ["--cleanup"]:
        second = planestat("agent", *arguments)
        equal(second.returncode, 3)
        contains(second.stdout, "already running")
    has(ask("findings"), exit=0)


def bpf(command, layout, *fields):
    libc = ctypes.CDLL(None, use_errno=True)
    attr = struct.pack(layout, *fields).ljust(64, b"\0")
    result = libc.syscall(SYS_BPF, command, attr, len(attr))
    assert result >= 0, os.strerror(ctypes.get_errno())
    return result


class Cni:
    """A program that ends the egress chain of mgmt0: as a filter, or with tcx, first."""

    PIN = "/sys/fs/bpf/cni"

    def __init__(self, tcx=False):
        sh(f"bpftool prog load /opt/kselftest/planestat/cni.bpf.o {self.PIN}"
           f" pinmaps {self.PIN}_maps")
        defer(sh, f"rm -r {self.PIN} {self.PIN}_maps")
        if tcx:
            path = ctypes.create_string_buffer(self.PIN.encode())
            program = bpf(BPF_OBJ_GET, "Q", ctypes.addressof(path))
            defer(os.close, program)
            defer(os.close, bpf(BPF_LINK_CREATE, "IIII", program, socket.if_nametoindex("mgmt0"),
                                BPF_TCX_EGRESS, BPF_F_BEFORE))
        else:
            sh("tc qdisc replace dev mgmt0 clsact")
            self.replace()
            defer(sh, "tc filter del dev mgmt0 egress pref 1 handle 1 bpf")

    def replace(self):
        sh(f"tc filter replace dev mgmt0 egress pref 1 handle 1 bpf da pinned {self.PIN}")

    def seen(self):
        dump = json.loads(sh(f"bpftool -j map dump pinned {self.PIN}_maps/cni_seen"))
        return dump[0]["formatted"]["value"]

    def both_see_a_leak(self):
        before = self.seen()
        has(finding_of(leak()), code="gpu-leak-tcp")
        assert self.seen() > before + 100
        counts_exactly()


def test_runs_ahead_of_a_cni_and_leaves_it_alone():
    cni = Cni()
    agent = Agent()
    cni.both_see_a_leak()
    cni.replace()
    cni.both_see_a_leak()
    agent.stop()
    filters = sh("tc filter show dev mgmt0 egress")
    assert " cni " in filters and "ps_egress" not in filters, filters


@slow
def test_gets_ahead_again_of_a_cni_that_comes_later():
    agent = Agent()
    agent.process.send_signal(signal.SIGSTOP)
    cni = Cni(tcx=HAS_TCX)
    traffic.send(MGMT.b, 4 * MIB)
    agent.process.send_signal(signal.SIGCONT)
    # What it missed is added to the totals, and it does not claim to have seen it.
    counts_exactly()
    answer = ask("findings")
    has(answer, exit=3)
    contains(only(answer["blind"])["reason"], "mgmt0", "displaced")
    cni.both_see_a_leak()


def test_tcx_is_used_where_the_kernel_has_it():
    Agent()
    equal("ps_ingress" in sh("tc filter show dev mgmt0 ingress"), not HAS_TCX)
    equal(any("link_ingress" in pin for pin in os.listdir("/sys/fs/bpf/planestat/v2")), HAS_TCX)


def test_another_kind_of_filter_or_qdisc_is_left_alone():
    ip("link add odd0 type dummy", "link add odd1 type dummy")
    defer(ip, "link del odd0", "link del odd1")
    sh("tc qdisc add dev odd0 ingress && tc qdisc add dev odd1 clsact && "
       "tc filter add dev odd1 egress pref 1 u32 match u32 0 0")
    Agent(planes=lab_map("  external: {ports: [odd0, odd1]}\n"))
    reasons = [gap["reason"] for gap in ask("findings")["blind"]]
    if HAS_TCX:
        equal(reasons, [])
    else:
        contains(reasons[0], "odd0", "ingress qdisc")
        contains(reasons[1], "odd1", "priority 1")
        equal(sh("tc filter show dev odd0 ingress"), "")
    contains(sh("tc filter show dev odd1 egress"), "u32")


def test_reload_applies_to_open_connections_and_a_bad_map_keeps_the_old():
    agent = Agent(program=SANITIZED)
    connection = traffic.connect(STOR.b, opening=openings.NCCL)
    agent.reload(lab_map("", "[stor0]", "[rail1]", "[rail0, rail1]", "[rail0, stor0]"))
    traffic.pour(connection, 20 * MIB)
    traffic.close(connection)
    has(finding_of(os.getpid()), code="gpu-tcp-fallback", netdev="stor0")
    counts_exactly("stor0")

    agent.reload(lab_map("", "ports: [mgmt0]", "prots: [mgmt0]"), "keeping the old map")
    has(port("stor0"), planes=["compute"])
    contains(only(ask("findings")["findings"], code="map-refused")["cause"],
             f"{agent.MAP}:6:", 'did you mean "ports"')
    agent.reload(lab_map())
    has(ask("findings"), findings=[], exit=0)


def test_missing_port_is_a_finding_until_it_appears():
    Agent(planes=lab_map("", "[rail0, rail1]", "[rail0, rail1, rail2]"), program=SANITIZED)
    finding = only(ask("findings")["findings"])
    has(finding, code="port-missing", severity="fault", blame="node", expected_plane="compute")
    contains(finding["evidence"], "planes.yaml:12", "rail2")

    for _ in range(2):
        ip("link add rail2 type dummy", "link set rail2 up")
        has(ask("findings"), findings=[], exit=0)
        counts_exactly("rail2")
        ip("link del rail2")
        has(only(ask("findings")["findings"]), code="port-missing")


def test_with_no_map_it_infers_one_and_only_warns():
    os.rename(LAB_MAP, LAB_MAP + ".away")
    defer(os.rename, LAB_MAP + ".away", LAB_MAP)
    contains(planestat().stdout, "inferred", "inband", "compute")
    Agent(planes="unused", inferred=True)
    has(port("mgmt0"), planes=["inband"])
    has(port("rail0"), planes=["compute"])
    has(finding_of(leak()), code="gpu-leak-tcp", severity="warning")
    has(ask("findings"), exit=1, map={"path": None, "inferred": True})


def test_users_see_only_their_own_unless_in_the_group():
    load_module()
    sh("chmod 666 /dev/infiniband/*")
    Agent("--group", "adm", program=SANITIZED)
    theirs, mine = leak(uid=1234, name="secret"), leak(uid=65534)
    their_qp, my_qp = rdma.connect(RAIL0), rdma.connect(RAIL0, **NOBODY)

    def visible(**who):
        return ({f["pid"] for f in ask("flows", **who)["flows"]} & {theirs, mine},
                {q["pid"] for q in ask("qps", **who)["qps"]} & {their_qp.pid, my_qp.pid},
                sorted((f["pids"], f["peers"]) for f in ask("findings", **who)["findings"]))

    equal(visible(**NOBODY), ({mine}, {my_qp.pid}, [([], []), ([mine], [MGMT.b])]))
    for command in "status", "flows", "qps", "findings", "doctor":
        assert "secret" not in planestat(command, **NOBODY).stdout
    everything = ({theirs, mine}, {their_qp.pid, my_qp.pid},
                  [([theirs], [MGMT.b]), ([mine], [MGMT.b])])
    equal(visible(), everything)
    equal(visible(**{**NOBODY, "extra_groups": ["adm"]}), everything)
    for path in "/sys/fs/bpf/planestat/v2", "/sys/kernel/debug/planestat":
        assert run(["ls", path], check=False, **NOBODY).returncode


def test_with_no_agent_users_see_only_their_own_queue_pairs():
    sh("chmod 666 /dev/infiniband/*")
    rdma.connect(MGMT)
    mine = rdma.connect(RAIL0, **NOBODY)
    equal([qp["pid"] for qp in ask("qps", **NOBODY)["qps"]], [mine.pid])
    has(only(ask("findings", **NOBODY)["findings"]), code="gpu-leak-rdma", pids=[])


def test_stalled_and_garbled_clients_hold_nobody_up():
    Agent(program=SANITIZED)
    clients = []
    os.seteuid(1234)
    try:
        for n in range(100):
            clients.append(socket.socket(socket.AF_UNIX))
            clients[-1].connect("/run/planestat/agent.sock")
            try:
                clients[-1].send(b"\xff" * (n % 40))
            except BrokenPipeError:
                pass
    finally:
        os.seteuid(0)
    has(ask("findings"), exit=0)
    has(ask("findings", **NOBODY), exit=0)


@tap.slow
def test_a_user_who_never_stops_asking_takes_a_fifth_of_the_agents_time():
    def busy_ticks():
        return sum(map(int, read(f"/proc/{agent.process.pid}/stat").split()[13:15]))

    def hog():
        links = []
        while True:
            links.append(socket.socket(socket.AF_UNIX))
            links[-1].connect("/run/planestat/agent.sock")
            links[-1].send(request)
            if len(links) == 8:
                with links.pop(0) as link:
                    link.recv(1)

    agent = Agent()
    with socket.socket(socket.AF_UNIX) as link:
        link.connect("/run/planestat/agent.sock")
        link.send(bytes(32))
        request = link.recv(28) + struct.pack("I", 0xb)
    defer(traffic.kill, traffic.fork(hog, "hog", uid=1234))
    before = busy_ticks()
    time.sleep(4)
    assert 20 < busy_ticks() - before < 160, busy_ticks() - before
    equal([planestat("check", **who).returncode for who in ({}, NOBODY)], [0, 0])


def test_agent_without_privileges_says_what_it_needs():
    refused = planestat("agent", **NOBODY)
    equal(refused.returncode, 3)
    contains(refused.stdout, "as root")

    write("/tmp/drop",
          '#!/bin/sh\nexec setpriv --bounding-set -all --inh-caps -all planestat "$@"\n')
    os.chmod("/tmp/drop", 0o755)
    Agent(program="/tmp/drop")
    contains(only(ask("doctor")["checks"], name="packets")["detail"], "CAP_BPF")
    has(ask("findings"), exit=3)
    process = rdma.connect(MGMT)
    has(eventually(lambda: finding_of(process.pid)), code="gpu-leak-rdma")


tap.main()
