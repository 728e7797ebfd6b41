# SPDX-License-Identifier: GPL-2.0-only
"""A real Slurm cluster on the lab's two guests. Each runs several slurmd, as several nodes."""
import os

from . import peer
from .network import MGMT
from .shell import read, sh, spawn, write
from .tap import defer, eventually

CONF = """ClusterName=lab
SlurmctldHost=a
SlurmUser=root
AuthType=auth/munge
TaskPlugin=task/none
MpiDefault=none
ReturnToService=2
MessageTimeout=60
SlurmdParameters=config_overrides
StateSaveLocation=/tmp/slurm
SlurmdSpoolDir=/tmp/slurm/%n
SlurmctldPidFile=/tmp/slurm/slurmctld.pid
SlurmdPidFile=/tmp/slurm/%n.pid
PartitionName=all Nodes=ALL Default=YES State=UP OverSubscribe=YES
"""


def _start_here(conf, nodes):
    guest = os.uname().nodename
    sh("mkdir -p /tmp/slurm /run/munge /etc/slurm; head -c 64 /dev/zero >/tmp/slurm/key")
    defer(sh, "rm -rf /tmp/slurm /run/munge /etc/slurm/*.conf")
    write("/etc/slurm/slurm.conf", conf)
    write("/etc/slurm/cgroup.conf", "CgroupPlugin=cgroup/v2\nIgnoreSystemd=yes\n")
    os.makedirs("/sys/fs/cgroup/system.slice", exist_ok=True)
    hosts = read("/etc/hosts")
    write("/etc/hosts", hosts + "".join(f"{getattr(MGMT, on)} {name}\n" for name, on in nodes))
    defer(write, "/etc/hosts", hosts)
    spawn(["munged", "--foreground", "--force", "--key-file=/tmp/slurm/key",
           "--seed-file=/tmp/slurm/seed"])
    eventually(lambda: sh("munge -n"))
    daemons = [["slurmctld", "-D"]] * (guest == "a")
    for command in daemons + [["slurmd", "-DN", name] for name, on in nodes if on == guest]:
        with open(f"/tmp/slurm/{command[0]}{command[-1]}.log", "w") as log:
            spawn(command, stdout=log)


def start(count=4, settings="", cgroups=False):
    """Until the case, or from setup the file, ends. node1, node3... are on a, and the rest on b.

    With cgroups, a guest can have only one node.
    """
    nodes = [(f"node{i + 1}", "ab"[i % 2]) for i in range(count)]
    conf = CONF + "".join(f"NodeName={name} NodeHostname={on} NodeAddr={getattr(MGMT, on)} "
                          f"Port={17001 + i} CPUs=2\n" for i, (name, on) in enumerate(nodes))
    conf += settings + f"ProctrackType=proctrack/{'cgroup' if cgroups else 'pgid'}\n"
    _start_here(conf, nodes)
    peer.call(_start_here, conf, nodes)

    def all_are_idle():
        assert sh("sinfo -ho '%t %D'") == f"idle {count}\n", sh("tail /tmp/slurm/*.log")

    eventually(all_are_idle, 60)
    return [name for name, on in nodes]
