#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-only
"""Each flow, queue pair and finding is its true owner's, or nobody's; and a job is remembered."""
import os
import signal
import socket
import time

from lib import fakehca, jobs, network, nfs, openings, peer, rdma, tap, traffic
from lib.jobs import CONTAINER, POD, USER, Rank
from lib.network import MGMT, RAIL0, STOR
from lib.product import (NOBODY, SANITIZED, Agent, ask, finding_of, lab_map, load_module,
                         planestat)
from lib.shell import finish, sh
from lib.tap import contains, defer, equal, eventually, has, only, slow
from lib.traffic import MIB

MAP = lab_map("thresholds: {leak_bytes: 1 MiB}\n", "[rail0, rail1]", '[rail0, rail1, "mlx5_*"]')
LEAK = {"host": MGMT.b, "size": 2 * MIB, "opening": openings.NCCL}


def setup():
    global agent, elders
    defer(sh, "rm -rf /var/lib/planestat")
    network.add_pod()
    elders = {"host": Rank(jobs.slurm(1)), "pod": Rank(jobs.pod(), netns="pod")}
    for elder in elders.values():
        elder.number = elder.call(jobs.connect, MGMT.b)
    load_module()
    fakehca.load()
    agent = Agent(planes=MAP, program=SANITIZED)


def flow_of(rank):
    return only(ask("flows")["flows"], pid=rank.pid)


def job_on(job, plane):
    return only(ask("jobs", "--job", str(job))["jobs"], plane=plane)


def test_connections_older_than_the_agent_have_owners():
    for elder in elders.values():
        elder.call(jobs.pour, elder.number, 1000)
    has(flow_of(elders["host"]), command="train", user="nobody", job=1, pod=None)
    has(flow_of(elders["pod"]), local=MGMT.a, pod=POD, container=CONTAINER, job=None)


def test_a_job_is_named_though_it_and_its_cgroup_went_before_the_agent_looked():
    for job, cgroup in (101, jobs.slurm(101)), (102, jobs.slurm_v1(102)):
        agent.process.send_signal(signal.SIGSTOP)
        try:
            rank = Rank(cgroup)
            rank.call(jobs.send, **LEAK)
            rank.call(jobs.queue_pair, MGMT.device, rdma.gid_index(MGMT.device, MGMT.a), MGMT.b)
            rank.exit()
        finally:
            agent.process.send_signal(signal.SIGCONT)
        assert not os.path.exists(cgroup)
        for code in "gpu-leak-tcp", "gpu-leak-rdma":
            has(eventually(lambda: only(ask("findings", "--job", str(job))["findings"], code=code)),
                job=job, pids=[rank.pid], uid=USER, command="train")
        has(flow_of(rank), job=job)


def test_a_jobs_ranks_make_one_finding():
    ranks = [Rank(jobs.slurm(103)) for _ in range(3)]
    for rank, size in zip(ranks, (2 * MIB, 2 * MIB, 4096)):
        rank.call(jobs.send, **{**LEAK, "size": size})
    finding = finding_of(ranks[0].pid)
    has(finding, job=103, pids=[rank.pid for rank in ranks])
    contains(finding["evidence"], "3 processes of job 103")
    assert 4 * MIB < finding["bytes"] < 4.5 * MIB, finding


def test_queue_pairs_carry_their_job():
    rank = Rank(jobs.slurm(104))
    rank.call(jobs.queue_pair, RAIL0.device, rdma.gid_index(RAIL0.device, RAIL0.a), RAIL0.b)
    has(only(ask("qps", "--job", "104")["qps"]), pid=rank.pid, user="nobody", peer=RAIL0.b)


def test_a_pod_is_followed_through_nat_both_ways():
    sender, receiver = Rank(jobs.pod(), netns="pod"), Rank(jobs.slurm(105), netns="pod")
    sender.call(jobs.send, **LEAK)
    has(finding_of(sender.pid), pod=POD, container=CONTAINER, job=None, netdev="mgmt0")
    receiver.call(jobs.listen, 45001)
    peer.call(traffic.send, MGMT.a, 2 * MIB, port=45000, opening=openings.NCCL)
    has(finding_of(receiver.pid), job=105, peers=[MGMT.b])


def test_an_overlay_has_no_owner_even_on_a_bound_port():
    peer.call(network.add_overlay, MGMT.a, "198.19.0.2")
    network.add_overlay(MGMT.b, "198.19.0.1")
    with socket.socket(type=socket.SOCK_DGRAM) as bystander:
        bystander.bind(("", network.OVERLAY_SOURCE_PORT))
        Rank().call(jobs.send, "198.19.0.2", 10000)
        outer = [flow for flow in ask("flows")["flows"]
                 if 4789 in (flow["peer_port"], flow["local_port"])]
    equal({(flow["pid"], flow["kernel"], flow["job"]) for flow in outer}, {(None, False, None)})


def test_real_nfs_is_named_as_the_kernels():
    sh(f"dd if=/dev/zero of={nfs.mount(MGMT.b)}/checkpoint bs=1M count=2 conv=fsync")
    finding = only(ask("findings")["findings"], code="storage-leak")
    has(finding, kernel=True, client="NFS", pids=[], job=None)
    contains(finding["evidence"], "NFS in the kernel")


def test_rdma_bytes_are_a_jobs_only_if_it_was_alone_or_they_are_counted_apart():
    tap.need_linux("5.16", "optional RDMA counter")
    alone, shared, counted = (fakehca.add(f"mlx5_{n}") for n in range(3))
    counted.count_by_process()
    eventually(lambda: only(ask("status")["ports"], device="mlx5_2"))
    users = {job: hca.own_qp(before=lambda: jobs.join(jobs.slurm(job)))
             for job, hca in [(111, alone), (112, shared), (113, shared), (114, counted),
                              (115, counted)]}
    ask("status")
    time.sleep(1.2)
    alone.move(users[111].qpn, tx=40 * MIB, rx=4 * MIB)
    shared.move(users[112].qpn, tx=40 * MIB)
    counted.move(users[114].qpn, tx=40 * MIB)
    counted.move(users[115].qpn, tx=8 * MIB)

    def check(job, basis, tx):
        row = job_on(job, "compute")
        equal((row["rdma_basis"], row["rdma"]["tx_bytes"]), (basis, tx))

    for row in [(111, "alone", 40 * MIB), (112, "shared", None), (113, "shared", None),
                (114, "queue-pairs", 40 * MIB), (115, "queue-pairs", 8 * MIB)]:
        eventually(lambda: check(*row))


def test_real_perftest_alone_on_a_rail_gets_its_bytes():
    client = rdma.perftest(RAIL0, "-n", "20", preexec_fn=lambda: jobs.join(jobs.slurm(116)))
    finish(client)
    row = job_on(116, "compute")
    has(row, rdma_basis="alone")
    assert 20 * 65536 < row["rdma"]["tx_bytes"] < 22 * 65536 * 1.1, row


@slow
def test_a_job_answers_after_its_end_and_after_the_agents():
    agent.reload(MAP.replace("1 MiB", "1 MiB, window_seconds: 2"))
    rank = Rank(jobs.slurm(117))
    rank.call(jobs.send, **LEAK)
    rank.call(jobs.send, STOR.b, 3 * MIB)
    rank.exit()

    def remembered(**who):
        answer = ask("findings", "--job", "117", **who)
        finding = only(answer["findings"])
        has(finding, code="gpu-leak-tcp", pids=[rank.pid], peers=[MGMT.b], job=117)
        assert finding["cleared"] and finding["bytes"] > 2 * MIB and answer["exit"] == 2, answer
        equal({row["plane"]: row["ip"]["tx_bytes"] // MIB for row in answer["jobs"]},
              {"inband": 2, "storage": 3})

    eventually(remembered)
    remembered(**NOBODY)
    has(ask("findings", "--job", "117", user=1000), findings=[], jobs=[], exit=3)
    contains(planestat("findings", "--job", "999").stdout, "nothing is known of job 999")
    cut_short = Rank(jobs.slurm(118))
    cut_short.call(jobs.send, **LEAK)
    agent.stop()
    remembered()
    contains(planestat("jobs").stdout, "117", "storage", "3.1 MiB")
    agent.start()
    remembered()
    has(only(ask("findings", "--job", "118")["findings"]), open=False, cleared=None)


tap.main(setup)
