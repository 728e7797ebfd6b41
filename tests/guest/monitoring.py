#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-only
"""What Prometheus and a health check are told."""
import signal
import socket
import time

from lib import fakehca, jobs, metrics, openings, tap, traffic
from lib.metrics import ADDRESS, scrape, values
from lib.network import MGMT
from lib.product import NOBODY, SANITIZED, Agent, ask, lab_map, planestat, port
from lib.shell import sh
from lib.tap import contains, defer, equal, eventually
from lib.traffic import MIB

MAP = lab_map("thresholds: {leak_bytes: 1 MiB, window_seconds: 4}\n")


def checks():
    """The first word and the exit code for Nagios, then for each of those that drain."""
    answers = [planestat("check", "--style", style) for style in ("nagios", "slurm", "nhc", "npd")]
    for done in answers:
        equal(done.stdout.count("\n"), 1)
    return [(done.stdout.removeprefix("PLANESTAT ").split(":")[0], done.returncode)
            for done in answers]


UNKNOWN = [("UNKNOWN", 3)] * 4


def setup():
    global agent
    equal(checks(), UNKNOWN)
    agent = Agent("--listen", ADDRESS, planes=MAP, program=SANITIZED)


def test_a_healthy_node():
    equal(checks(), [("OK", 0)] * 4)
    samples = scrape()
    equal(values(samples, "findings"), [])
    equal(values(samples, "blind_reasons"), [0])
    equal(values(samples, "plane_bytes_total", plane="oob"), [])
    equal(values(samples, "port_up", netdev="rail1", device="rxe_rail1", plane="compute"), [1])


def test_a_jobs_leak_is_critical_and_drains_nothing():
    jobs.Rank(jobs.slurm(301)).call(jobs.send, MGMT.b, 2 * MIB, opening=openings.NCCL)
    # Another user's view of the node must not become Prometheus's.
    ask("findings", **NOBODY)
    samples = scrape()
    equal(values(samples, "findings", code="gpu-leak-tcp", blame="job", plane="inband"), [1])
    assert values(samples, "plane_misrouted_bytes_total", plane="inband")[0] > 2 * MIB
    assert not any(word in str(samples) for word in ("'301'", MGMT.b, "train"))
    contains(planestat("check").stdout[:80], "CRITICAL: gpu-leak-tcp (job 301)")
    equal(checks()[1:], [("OK", 0)] * 3)


def test_the_nodes_own_fault_drains_it():
    agent.use_map(MAP.replace("rail1]", "rail1, rail2]"))
    ask("status")
    equal(checks(), [("CRITICAL", 2), ("DRAIN", 1), ("FAULT", 1), ("FAULT", 1)])


def test_an_agent_that_has_stopped_answering_is_not_health():
    agent.process.send_signal(signal.SIGSTOP)
    defer(agent.process.send_signal, signal.SIGCONT)
    done = planestat("check", "--style", "npd")
    equal((done.stdout, done.returncode),
          ("UNKNOWN: the agent did not answer within 4 seconds\n", 3))


def test_a_hung_driver_holds_up_no_scrape_and_its_counters_go():
    fakehca.load()
    hca = fakehca.add("mlx5_0")
    hca.set(pfc=8, rdma_tx_bytes=4096, prio3_pause_rx=5, prio3_pause_rx_us=1500000)
    eventually(lambda: equal(port(hca.netdev)["pause"]["rx_frames"], 5))
    wanted = {"device": "mlx5_0", "direction": "tx", "traffic": "rdma"}
    equal(values(scrape(), "port_bytes_total", **wanted), [4096])
    equal(values(scrape(), "port_pause_seconds_total", priority="3", direction="rx"), [1.5])

    hca.fault("pma", "hang")
    eventually(lambda: equal(values(scrape(), "port_bytes_total", **wanted), []))
    eventually(lambda: equal(checks()[1:], UNKNOWN[1:]))


def test_clients_that_stall_or_babble_keep_nobody_out():
    host, number = ADDRESS.split(":")
    for request, status in (b"GET /metricsx HTTP/1.1\r\n\r\n", b"404"), (b"x" * 8192, b"431"):
        with socket.create_connection((host, number)) as client:
            client.sendall(request)
            contains(client.recv(99), status)
    for _ in range(100):
        defer(socket.create_connection((host, number)).close)
    equal(values(scrape(), "build_info"), [1])


def test_a_textfile_and_nothing_listening_by_default():
    agent.stop()
    Agent(planes=MAP)
    assert "planestat" not in sh("ss -ltnp")
    traffic.send(MGMT.b, 2 * MIB, opening=openings.NCCL)
    ask("status")
    sh("planestat metrics -o /run/planestat.prom")
    samples = metrics.parse(sh("cat /run/planestat.prom && rm /run/planestat.prom"))
    equal(values(samples, "findings", code="gpu-leak-tcp"), [1])
    assert abs(values(samples, "update_timestamp_seconds")[0] - time.time()) < 60


tap.main(setup)
