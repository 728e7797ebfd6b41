#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-only
"""Under the lockdown that Secure Boot brings. It lasts until the guest stops."""
from lib import openings, rdma, tap, traffic
from lib.network import MGMT
from lib.product import (MODULE, Agent, ask, debugfs, finding_of, load_module, planestat,
                         unload_module)
from lib.shell import read, run, write
from lib.tap import contains, equal, has, only


def setup():
    load_module()
    write("/sys/kernel/security/lockdown", "integrity")
    contains(read("/sys/kernel/security/lockdown"), "[integrity]")


def test_debugfs_is_readable():
    equal(planestat("map", "load").returncode, 0)
    process = rdma.connect(MGMT)
    has(only(debugfs("qps")), pid=process.pid, verdict="gpu-leak-rdma")
    equal([len(debugfs(name)) for name in ("planes", "ports", "misrouted")], [4, 4, 3])


def test_hooks_still_name_the_process():
    Agent()
    has(finding_of(traffic.send(MGMT.b, 20 * traffic.MIB, opening=openings.NCCL)),
        code="gpu-leak-tcp")


def test_doctor_explains_a_refused_module():
    unload_module()
    assert run(["insmod", MODULE], check=False).returncode
    contains(only(ask("doctor")["checks"], name="module")["detail"], "signed")


tap.main(setup)
