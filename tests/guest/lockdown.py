#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-only
"""Under the lockdown that Secure Boot brings. It lasts until the guest stops."""
from lib import openings, rdma, tap, traffic
from lib.network import MGMT
from lib.product import (MODULE, Agent, ask, debugfs, finding_of, load_module, planestat,
                         unload_module)
from lib.shell import read, run, write
from lib.tap import contains, equal, has, only
from lib.tracing import Trace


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


def test_trace_sees_calls_under_integrity_and_explains_confidentiality():
    tap.need_linux("5.15", "verbs probe")
    done = planestat("trace", "--duration", "10ms")
    equal(done.returncode, 0)
    contains(done.stdout, "the module and the verbs probes")

    write("/sys/kernel/security/lockdown", "confidentiality")
    trace = Trace()
    start = trace.one(event="start")
    has(start, module=True, verbs=False)
    contains(start["not_seen"][0], "confidentiality")
    has(trace.one(pid=rdma.connect(MGMT).pid, state="RTR"), peer=MGMT.b)
    Agent()
    contains(only(ask("doctor")["checks"], name="verbs")["detail"], "confidentiality")


def test_doctor_explains_a_refused_module():
    unload_module()
    assert run(["insmod", MODULE], check=False).returncode
    contains(only(ask("doctor")["checks"], name="module")["detail"], "signed")


tap.main(setup)
