#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-only
"""A real two-node Slurm, with its own cgroups, the epilog and the health check that are shipped."""
import contextlib
import socket

from lib import slurm, tap
from lib.network import MGMT
from lib.product import Agent, ask, lab_map
from lib.shell import sh
from lib.tap import contains, defer, equal, eventually, has, only

SHIPPED = "/src/packaging/slurm"
LEAK = ("python3 -c 'from lib import openings, traffic; "
        f"traffic.send(\"{MGMT.b}\", 20 << 20, opening=openings.NCCL)'")


def setup():
    global agent
    defer(sh, "rm -rf /var/lib/planestat /dev/log")
    agent = Agent()
    slurm.start(2, f"Epilog={SHIPPED}/epilog\n", cgroups=True)


def state():
    sh(f"SLURMD_NODENAME=node1 {SHIPPED}/health-check")
    return sh("sinfo -h -N -n node1 -o '%T %E'").strip()


def test_a_leak_is_its_jobs_and_the_epilog_says_so():
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as syslog:
        syslog.bind("/dev/log")
        syslog.setblocking(False)
        job = int(sh(["srun", "-w", "node1", "sh", "-c", f"{LEAK} && echo $SLURM_JOB_ID"]))
        lines = []

        def logged():
            with contextlib.suppress(BlockingIOError):
                while True:
                    lines.append(syslog.recv(4096).decode())
            return "\n".join(lines)

        eventually(lambda: contains(logged(), f"planestat-job-{job}", "FAULT gpu-leak-tcp",
                                    f"of job {job}", "LAST ACTIVE", " inband "))
    has(only(ask("findings")["findings"]), code="gpu-leak-tcp", job=job)
    eventually(lambda: equal(state(), "idle none"))


def test_the_nodes_own_fault_drains_it():
    agent.use_map(lab_map("", "rail1]", "rail1, rail2]"))
    eventually(lambda: contains(state(), "drained planestat: port-missing (node): rail2"))


tap.main(setup)
