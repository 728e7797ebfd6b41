#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-only
"""The agent under faults. agent.py has second agents and stalled clients, events.py bad disks."""
import random
import signal
import time

from lib import jobs, openings, rdma, tap, traffic
from lib.counts import agrees
from lib.network import MGMT, RAIL0
from lib.product import (MODULE, Agent, ask, finding_of, findings_of, lab_map, load_module,
                         planestat, unload_module)
from lib.shell import run, sh, spawn, stop
from lib.tap import contains, defer, equal, eventually, has, only
from lib.traffic import MIB

MAP = lab_map("thresholds: {leak_bytes: 1 MiB, window_seconds: 8}\n")


def leak():
    return traffic.send(MGMT.b, 2 * MIB, opening=openings.NCCL)


def test_kill_9_at_random_moments():
    rng = random.Random(9)
    load_module()
    began = time.monotonic()
    first = Agent(planes=MAP)
    start_up = time.monotonic() - began
    first.stop()
    load = spawn(["bash", "-c", f"""while :; do
        head -c 64K /dev/zero >/dev/tcp/{MGMT.b}/2049
        {rdma.QPMAKE} -x rxe_mgmt 1 {MGMT.b} </dev/null >/dev/null; sleep 0.1; done"""])
    for n in range(40):
        victim = spawn(first.command)
        time.sleep(rng.random() * (start_up + 3))
        # Some die while they clean up.
        if n % 4 == 0:
            victim.terminate()
            time.sleep(rng.random() / 5)
        else:
            assert victim.poll() is None, victim.stdout.read()
        stop(victim)
        equal(planestat("check").returncode, 3)
    assert load.poll() is None
    stop(load)

    agent = Agent(planes=MAP)
    agrees("mgmt0")
    equal(ask("findings")["blind"], [])
    has(finding_of(leak()), code="gpu-leak-tcp")
    contains(planestat("events").stdout, "GPU traffic is going over RDMA")
    equal(sh("sqlite3 /var/lib/planestat/history.db 'PRAGMA integrity_check'"), "ok\n")
    agent.stop()
    eventually(lambda: equal(sh("bpftool prog | grep -c ' ps_' || true"), "0\n"))


def test_a_clock_step_either_way_changes_no_verdict():
    def step(seconds):
        time.clock_settime(time.CLOCK_REALTIME, time.time() + seconds)

    load_module()
    Agent(planes=MAP)
    for job, seconds in (501, 40 * 86400), (502, -40 * 86400):
        tap.enter_scope()
        rank = jobs.Rank(jobs.slurm(job))
        rank.call(jobs.send, MGMT.b, 2 * MIB, opening=openings.NCCL)
        finding_of(rank.pid)
        step(seconds)
        defer(step, -seconds)
        time.sleep(2)
        has(ask("findings"), blind=[])
        finding_of(rank.pid)
        equal(planestat("check").returncode, 2)
        eventually(lambda: equal(findings_of(rank.pid), []), 30)
        rank.exit()
        assert tap.leave_scope()
        contains(planestat("findings", "--job", str(job)).stdout, "gpu-leak-tcp")
    equal(planestat("check").returncode, 0)


def test_a_module_of_another_version_is_named_and_done_without():
    run(["insmod", MODULE.replace("/module/", "/other/")])
    defer(unload_module)
    Agent(planes=MAP)

    def module():
        return only(ask("doctor")["checks"], name="module")

    has(module(), available=False)
    contains(module()["detail"], "version")
    contains(planestat("map", "load").stdout, "version")
    process = rdma.connect(MGMT)
    has(eventually(lambda: finding_of(process.pid)), code="gpu-leak-rdma", peers=[])
    unload_module()
    load_module()
    eventually(lambda: has(module(), available=True))


def test_events_that_are_lost_are_owned_up_to():
    load_module()
    agent = Agent(planes=MAP)
    agent.process.send_signal(signal.SIGSTOP)
    try:
        rdma.connect(RAIL0, "-x", "-n", "30000")
    finally:
        agent.process.send_signal(signal.SIGCONT)
    eventually(lambda: contains(str(ask("findings")["blind"]), "events lost"))
    equal(planestat("check").returncode, 3)
    eventually(lambda: equal(planestat("check").returncode, 0), 30)


tap.main()
