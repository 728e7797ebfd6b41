#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-only
"""Leaks with no signature are inferred from a job's conduct; its other traffic is left alone."""
import os
import time

from lib import fakehca, jobs, network, openings, peer, rdma, tap, traffic
from lib.jobs import Rank
from lib.network import MGMT, RAIL0, RAIL1, STOR
from lib.product import (MODULE, SANITIZED, Agent, ask, finding_of, findings_of, lab_map,
                         load_module, plane, port, unload_module)
from lib.shell import finish, ip, sh
from lib.tap import contains, defer, equal, eventually, has, only
from lib.traffic import MIB

BULK = 2 * MIB
BOOTSTRAP = openings.CONTROL["NCCL bootstrap"]
QP_SET_UP = openings.CONTROL["NCCL queue-pair set-up"]
# Another node on the management network, which is in no job.
SERVER = "192.0.2.100"


def planes(extra="", *replacements):
    return lab_map(extra + "thresholds: {leak_bytes: 1 MiB}\n", *replacements)


def setup():
    global agent, elder, receiver
    peer.call(network.add_address, f"{SERVER}/25", "mgmt0")
    elder = Rank()
    elder.call(jobs.connect, MGMT.b, 29500)
    elder.number = elder.call(jobs.connect, MGMT.b, opening=openings.NCCL)
    receiver = Rank()
    receiver.call(jobs.connect, MGMT.b, 29500)
    # As NCCL does, it listens on any port and then closes the listener.
    old_port = receiver.call(jobs.listen, 0, once=True)
    receiver.number = peer.call(jobs.connect, MGMT.a, old_port)
    load_module()
    agent = Agent(planes=planes(), program=SANITIZED)


def inferred_leak(rank, *words, code="gpu-leak-tcp"):
    finding = eventually(lambda: finding_of(rank.pid))
    has(finding, code=code, severity="fault", blame="job", inferred=True, expected_plane="compute")
    contains(finding["evidence"], *words)
    return finding


def quiet(*ranks):
    equal([gap for gap in ask("findings")["blind"] if "--disable" not in gap["reason"]], [])
    for rank in ranks:
        equal(findings_of(rank.pid), [])


def connect_qp(rank, link, to=None, call=()):
    index = rdma.gid_index(link.device, link.a)
    rank.call(*call, jobs.queue_pair, link.device, index, to or link.b)


def test_a_connection_older_than_the_agent():
    before = plane("inband")["misrouted"]
    elder.call(jobs.pour, elder.number, BULK)
    assert BULK < inferred_leak(elder, "set-up connections")["bytes"] < BULK * 1.1
    after = plane("inband")["misrouted"]
    equal(after["flows"], before["flows"] + 1)
    assert BULK * 0.9 < after["bytes"] - before["bytes"] < BULK * 1.1, after


def test_the_receiving_end_of_one():
    peer.call(jobs.pour, receiver.number, BULK)
    inferred_leak(receiver, "set-up connections")


def test_gloo_older_nccl_and_a_changed_magic_by_their_framing():
    for library, opening in openings.UNSIGNED.items():
        rank, cpu_only = Rank(), Rank(gpu=False)
        for sender in rank, cpu_only:
            sender.call(jobs.send, MGMT.b, BULK, opening=opening)
        inferred_leak(rank, f"of {library.split()[0]} data", "framed")
        quiet(cpu_only)


def test_gloo_on_a_rail_is_in_its_place_and_old_nccl_is_not():
    gloo, nccl = Rank(), Rank()
    gloo.call(jobs.send, RAIL0.b, BULK, opening=openings.UNSIGNED["Gloo"])
    nccl.call(jobs.send, RAIL0.b, BULK, opening=openings.UNSIGNED["NCCL 2.14.3"])
    inferred_leak(nccl, code="gpu-tcp-fallback")
    quiet(gloo)


def test_tls_once_the_peer_connects_back_to_another_rank():
    sender, receiver = Rank(jobs.slurm(201)), Rank(jobs.slurm(201))
    receiver.call(jobs.listen, 5001)
    sender.call(jobs.send, MGMT.b, BULK, port=5000, opening=openings.TLS)
    quiet(sender)
    peer.call(traffic.send, MGMT.a, 100, port=5001, opening=openings.TLS)
    has(inferred_leak(sender, "also connects"), job=201)


def test_a_ring_whose_two_neighbours_differ():
    rank = Rank()
    rank.call(jobs.listen, 41000)
    rank.call(jobs.send, MGMT.b, BULK, opening=openings.TLS)
    peer.call(traffic.send, MGMT.a, BULK, port=41000, opening=openings.TLS, source=SERVER)
    equal(sorted(inferred_leak(rank, "ephemeral")["peers"]), sorted([MGMT.b, SERVER]))


def test_an_inherited_gpu_counts():
    parent = open(jobs.stand_in_gpu())
    defer(parent.close)
    inherited = os.dup2(parent.fileno(), 400)
    defer(os.close, inherited)
    rank = Rank(gpu=False)
    rank.call(jobs.connect, MGMT.b, opening=BOOTSTRAP)
    rank.call(jobs.send, MGMT.b, BULK, port=5000)
    inferred_leak(rank)


def test_a_healthy_job_with_checkpoints_datasets_and_inference():
    rank = Rank(jobs.slurm(202))
    for opening in BOOTSTRAP, QP_SET_UP:
        rank.call(jobs.connect, MGMT.b, opening=opening)
    connect_qp(rank, RAIL0)
    rank.call(jobs.listen, 41001)
    rank.call(jobs.listen, 8000)
    # With another node, in any protocol.
    rank.call(jobs.send, SERVER, BULK, opening=openings.TLS)
    rank.call(jobs.fetch, SERVER, BULK, request=traffic.READ)
    # And even with one of the job's own: downloads, HTTP, and services' ports.
    rank.call(jobs.fetch, MGMT.b, BULK, request=traffic.READ)
    rank.call(jobs.send, MGMT.b, BULK, opening=[b"PUT /checkpoint HTTP/1.1\r\n\r\n"])
    rank.call(jobs.send, MGMT.b, BULK, port=9000, opening=openings.TLS)
    rank.call(jobs.send, STOR.b, BULK, port=2049)
    peer.call(traffic.send, MGMT.a, BULK, port=41001, opening=[b"POST /v1/chat HTTP/1.1\r\n\r\n"])
    peer.call(traffic.send, MGMT.a, BULK, port=8000, opening=openings.TLS)
    peer.call(traffic.download, MGMT.a, BULK, port=41001)
    quiet(rank)


def test_storage_on_the_management_bond_is_quiet_even_to_a_job_peer():
    agent.use_map(planes("", "[stor0]", "[stor0, mgmt0]", "198.51.100.0/24", f"{SERVER}"))
    rank = Rank()
    rank.call(jobs.connect, MGMT.b, opening=BOOTSTRAP)
    rank.call(jobs.send, SERVER, BULK, port=5000)
    rank.call(jobs.send, MGMT.b, BULK, port=2049)
    quiet(rank)


def test_nccl_on_the_storage_hca_but_not_its_storage_clients():
    nccl, old_nccl, direct_storage, client = Rank(), Rank(), Rank(), Rank(gpu=False)
    for rank in nccl, direct_storage:
        rank.call(jobs.connect, MGMT.b, opening=QP_SET_UP)
    for rank in nccl, old_nccl, direct_storage:
        connect_qp(rank, RAIL0)
    for rank in nccl, old_nccl, client:
        connect_qp(rank, STOR)
    connect_qp(direct_storage, STOR, call=[jobs.in_thread])

    finding = inferred_leak(nccl, "set-up connections", code="gpu-leak-rdma")
    has(finding, device="rxe_stor", actual_plane="storage", peers=[STOR.b])
    contains(finding["fix"], "NCCL_IB_HCA==rxe_rail0,rxe_rail1")
    inferred_leak(old_nccl, "same thread", code="gpu-leak-rdma")
    quiet(direct_storage, client)
    equal({qp["pid"] for qp in ask("qps")["qps"] if qp["misrouted"]}, {nccl.pid, old_nccl.pid})
    has(plane("storage")["misrouted"], flows=2)


def test_nccl_on_the_storage_hca_without_the_module():
    unload_module()
    defer(sh, f"insmod {MODULE}")
    nccl, direct_storage = Rank(), Rank()
    for rank, call in (nccl, []), (direct_storage, [jobs.in_thread]):
        rank.call(jobs.connect, MGMT.b, opening=QP_SET_UP)
        connect_qp(rank, STOR, call=call)
    has(inferred_leak(nccl, code="gpu-leak-rdma"), peers=[])
    quiet(direct_storage)


def test_devx_by_the_ports_counters():
    fakehca.load()
    hca, unheld = fakehca.add("mlx5_0"), fakehca.add("mlx5_1")
    agent.use_map(planes("", "[mgmt0]", "[mgmt0, mlx5_0, mlx5_1]"))
    rank, monitor = Rank(jobs.slurm(203), uid=0), Rank(gpu=False, uid=0)
    rank.call(jobs.hold, hca.node)
    monitor.call(jobs.hold, unheld.node)
    eventually(lambda: has(port(hca.netdev)["rdma"], tx_bytes=0))
    hca.add(rdma_tx_bytes=MIB // 2)
    unheld.add(rdma_tx_bytes=100 * MIB)
    eventually(lambda: has(port(unheld.netdev)["rdma"], tx_bytes=100 * MIB))
    quiet(rank, monitor)
    hca.add(rdma_tx_bytes=8 * MIB)
    has(inferred_leak(rank, "DEVX", code="gpu-leak-rdma"), device="mlx5_0", job=203,
        bytes=8 * MIB + MIB // 2)
    quiet(monitor)


def test_crossing_rails_is_a_finding_only_where_the_map_forbids_it():
    ip(f"route add {RAIL1.b} via {RAIL0.b} dev rail0")
    defer(ip, f"route del {RAIL1.b}")
    crossing, straight = Rank(), Rank()
    connect_qp(crossing, RAIL0, to=RAIL1.b)
    connect_qp(straight, RAIL0)
    quiet(crossing, straight)

    agent.use_map(planes("    cross_rail: forbid\n"))
    finding = finding_of(crossing.pid)
    has(finding, code="cross-rail", blame="job", device="rxe_rail0", peers=[RAIL1.b])
    contains(finding["evidence"], "the rail of rail1")
    contains(finding["fix"], "NCCL_CROSS_NIC=0")
    quiet(straight)


def test_rails_in_one_subnet_and_the_fix():
    for call, host in (lambda f, *a: f(*a), 1), (peer.call, 11):
        for rail in 0, 1:
            call(network.add_address, f"198.18.5.{host + rail}/24", f"rail{rail}")
    agent.use_map(planes("    transport: tcp\n", "203.0.113.0/24", "203.0.113.0/24, 198.18.5.0/24"))
    second_rail = {"host": "198.18.5.12", "size": BULK, "source": "198.18.5.2"}

    finding = finding_of(traffic.send(**second_rail))
    has(finding, code="wrong-rail", blame="node", netdev="rail0", cause_observed=True)

    fix = finding["fix"].split("to its port: ")[1]
    network.apply_rules(fix)
    peer.call(network.apply_rules, fix.replace("5.1 ", "5.11 ").replace("5.2 ", "5.12 "))
    before = port("rail1")["ip"]["tx_bytes"]
    equal(findings_of(traffic.send(**second_rail)), [])
    assert port("rail1")["ip"]["tx_bytes"] - before > BULK


def test_allowed_services_peers_and_commands():
    agent.use_map(planes("", "[mgmt0]", f"[mgmt0]\n    allow: {{services: [nfs, 5000/tcp], "
                         f"peers: [{SERVER}], commands: [backup, 'ib_*']}}"))
    before = plane("inband")["misrouted"]["flows"]
    allowed = [traffic.send(MGMT.b, BULK, port=2049),
               traffic.send(MGMT.b, BULK, port=5000, opening=openings.NCCL),
               traffic.send(SERVER, BULK, opening=openings.NCCL),
               rdma.connect(MGMT, to=SERVER).pid]
    equal(plane("inband")["misrouted"]["flows"], before)
    client = rdma.perftest(MGMT, "-n", "5")
    finish(client)
    allowed += [client.pid, traffic.send(MGMT.b, BULK, opening=openings.NCCL, name="backup")]
    equal([pid for pid in allowed if findings_of(pid)], [])
    # Nothing else is, and on no other plane.
    has(finding_of(traffic.send(MGMT.b, BULK, opening=openings.NCCL)), code="gpu-leak-tcp")
    has(finding_of(traffic.send(STOR.b, BULK, opening=openings.NCCL, name="backup")),
        actual_plane="storage")


def test_a_waiver_holds_until_its_date():
    def waived(expires):
        agent.use_map(planes("waivers:\n- {code: gpu-leak-tcp, command: legacy, port: mgmt0, "
                             f"reason: ticket 4711, expires: {expires}}}\n",
                             "192.0.2.224/27", "192.0.2.240/28"))
        return finding_of(traffic.send(MGMT.b, BULK, opening=openings.NCCL, name="legacy"))

    has(waived(time.strftime("%F", time.gmtime())), severity="info", waived=True,
        waiver_reason="ticket 4711")
    has(ask("findings"), exit=0)
    has(waived(time.strftime("%F", time.gmtime(time.time() - 86400))), severity="fault",
        waived=False, waiver_reason="ticket 4711")


def test_rdma_leaks_are_inferred_with_no_packet_hooks():
    """A real HCA's packets cross none."""
    global agent
    agent.stop()
    agent = Agent("--disable", "packets", planes=planes(), program=SANITIZED)
    contains(only(ask("findings")["blind"])["reason"], "NCCL's set-up connections")
    nccl, direct_storage, client = Rank(), Rank(), Rank(gpu=False)
    for rank in nccl, direct_storage:
        connect_qp(rank, RAIL0)
    for rank in nccl, client:
        connect_qp(rank, STOR)
    connect_qp(direct_storage, STOR, call=[jobs.in_thread])
    inferred_leak(nccl, "same thread", code="gpu-leak-rdma")
    quiet(direct_storage, client)
    test_crossing_rails_is_a_finding_only_where_the_map_forbids_it()
    test_devx_by_the_ports_counters()


tap.main(setup)
