#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-only
"""The agent with the namespaces, mounts and capabilities that the DaemonSet asks for."""
import json
import os
import shutil

import yaml

from lib import jobs, openings, rdma, sandbox, tap
from lib.network import MGMT, RAIL0
from lib.product import Agent, ask, finding_of, findings_of, lab_map, load_module, planestat
from lib.shell import read, run, sh, write
from lib.tap import contains, equal, has, only

SHIPPED = "/src/packaging/kubernetes"
POD = only(list(yaml.safe_load_all(read(f"{SHIPPED}/daemonset.yaml"))),
           kind="DaemonSet")["spec"]["template"]["spec"]
CONTAINER = only(POD["containers"])
GRANTED = CONTAINER["securityContext"]["capabilities"]["add"]
MAP = lab_map("thresholds: {leak_bytes: 1 MiB}\n")
IMAGE, CONFIG_MAP = "/tmp/image", "/tmp/config-map"


def setup():
    tap.need_linux("5.11", "BPF map that a container's locked-memory limit allows")
    for path in f"{IMAGE}/usr/bin", CONFIG_MAP:
        os.makedirs(path)
    shutil.copy("/src/build/planestat-static", f"{IMAGE}/usr/bin/planestat")
    # As systemd does, on any node.
    sh("mountpoint -q /sys/fs/bpf || mount -t bpf bpf /sys/fs/bpf")
    load_module()


def start(capabilities=GRANTED, planes=MAP):
    has(POD, hostNetwork=True, hostPID=True)
    write(f"{CONFIG_MAP}/planes.yaml", planes)
    mounts = [(only(POD["volumes"], name=mount["name"]).get("hostPath", {}).get("path", CONFIG_MAP),
               mount["mountPath"], mount.get("readOnly")) for mount in CONTAINER["volumeMounts"]]
    join = sandbox.device_cgroup(1)
    return Agent(*CONTAINER["args"][1:], inferred=True, program="/usr/bin/planestat",
                 preexec_fn=lambda: (join(), sandbox.contain(IMAGE, mounts, capabilities)))


def cause_of_a_leak():
    """By a pod that has the verbs device's node, and no right to open it."""
    sandbox.device_cgroup(1, 5)
    rank = jobs.Rank(f"{sandbox.CGROUP}2")
    rank.call(jobs.send, MGMT.b, 2 << 20, opening=openings.NCCL)
    return finding_of(rank.pid)["cause"]


def monitor():
    rule = only(json.loads(read(f"{SHIPPED}/planestat-monitor.json"))["rules"])
    return run([f"{IMAGE}/usr/bin/planestat", *rule["args"]], check=False).returncode


def older_job():
    """Returns how to make it leak with no signature."""
    elder = jobs.Rank(jobs.pod())
    number = elder.call(jobs.connect, MGMT.b, opening=openings.UNSIGNED["Gloo"])
    elder.call(jobs.connect, MGMT.b, 29500)
    return lambda: elder.call(jobs.pour, number, 2 << 20) or findings_of(elder.pid)


def test_it_names_the_pod_and_the_cause_and_leaves_nothing():
    leak = older_job()
    agent = start()
    answer = ask("doctor")
    equal([layer for layer in ("packets", "owners", "module", "map")
           if not only(answer["checks"], name=layer)["available"]], [])
    equal((answer["blind"], monitor()), ([], 0))

    has(only(leak()), pod=jobs.POD, inferred=True)
    contains(cause_of_a_leak(), "device cgroup denies it")
    has(finding_of(rdma.connect(MGMT).pid), code="gpu-leak-rdma", peers=[MGMT.b])
    rdma.connect(RAIL0)
    equal(monitor(), 0)

    agent.stop()
    equal((os.path.exists("/sys/fs/bpf/planestat"), monitor()), (False, 3))
    contains(planestat("events").stdout, "GPU traffic is going over TCP")


@tap.slow
def test_the_monitor_reports_the_nodes_own_fault():
    start(planes=MAP.replace("rail1]", "rail1, rail2]"))
    equal(monitor(), 1)


@tap.slow
def test_each_capability_beyond_the_hooks_is_needed():
    for capability in sorted(set(GRANTED) - {"BPF", "PERFMON", "NET_ADMIN"}):
        tap.enter_scope()
        try:
            leak = older_job()
            start(set(GRANTED) - {capability})
            assert not (leak() and "device cgroup" in cause_of_a_leak()), f"{capability} is idle"
        finally:
            tap.leave_scope()


tap.main(setup)
