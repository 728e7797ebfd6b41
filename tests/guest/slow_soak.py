#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-only
"""Half an hour of jobs, leaks, readers, reloads and devices that come and go."""
import itertools
import os
import time

from lib import fakehca, jobs, metrics, openings, rdma, tap
from lib.counts import agrees
from lib.network import MGMT, RAIL0, STOR
from lib.product import NOBODY, Agent, finding_of, lab_map, load_module, planestat
from lib.shell import read
from lib.tap import equal

MINUTES = int(os.environ.get("SOAK_MINUTES", 30))
MAP = lab_map('  external: {ports: ["mlx5_*"]}\nthresholds: '
              '{leak_bytes: 256 KiB, window_seconds: 20}\n')
COMMANDS = "status", "flows", "qps", "jobs", "ports", "check", "events", "doctor"


def one_job(n):
    rank = jobs.Rank(jobs.slurm(1000 + n))
    for _ in range(10):
        rank.call(jobs.send, STOR.b, 1000, port=2049)
    rank.call(jobs.send, MGMT.b, 300 << 10, opening=openings.NCCL)
    rdma.connect(MGMT if n % 2 else RAIL0, "-n", "8")
    equal(finding_of(rank.pid)["job"], 1000 + n)
    planestat(COMMANDS[n % len(COMMANDS)], **NOBODY if n % 3 else {})
    metrics.scrape()
    if n % 5 == 0:
        fakehca.add("mlx5_9")
        agent.reload(MAP.replace("/27", f"/{27 + n % 2}"))
    time.sleep(2)


def usage():
    """Resident kB, descriptors and threads."""
    pid = agent.process.pid
    return (int(read(f"/proc/{pid}/status").split("VmRSS:")[1].split()[0]),
            len(os.listdir(f"/proc/{pid}/fd")), len(os.listdir(f"/proc/{pid}/task")))


def test_memory_and_descriptors_stay_flat():
    global agent
    load_module()
    fakehca.load()
    for n in range(4):
        fakehca.add(f"mlx5_{n}").rate(rdma_tx_bytes=1 << 20, pause_rx=10)
    agent = Agent("--listen", metrics.ADDRESS, planes=MAP)
    numbers, lowest = itertools.count(), []
    for sixth in range(6):
        samples, end = [], time.monotonic() + MINUTES * 10
        while time.monotonic() < end:
            tap.enter_scope()
            one_job(n := next(numbers))
            assert tap.leave_scope()
            samples.append(usage())
        lowest.append([min(column) for column in zip(*samples)])
        print(f"# after {n + 1} jobs: {lowest[-1][0]} to {max(samples)[0]} kB resident, "
              f"{lowest[-1][1]} descriptors, {lowest[-1][2]} threads")
    # The first two sixths fill what has a bound.
    for early, late, slack in zip(lowest[2], lowest[5], [200, 2, 0]):
        assert late <= early + slack, lowest
    agrees("mgmt0")


tap.main()
