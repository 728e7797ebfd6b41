# SPDX-License-Identifier: GPL-2.0-only
"""make demo: three jobs on the lab's two nodes, and what planestat says of each."""
from . import openings, rdma, tap, traffic
from .network import MGMT, RAIL0, RAIL1, STOR
from .product import Agent, load_module, planestat
from .shell import finish, sh
from .traffic import MIB


def say(text):
    print(f"\n=== {text}", flush=True)


def show(command, code=0):
    done = planestat(command)
    print(f"\n$ planestat {command}\n{done.stdout}", end="", flush=True)
    tap.equal(done.returncode, code)


def main():
    say("Two nodes, with management, storage and two compute rails. Starting the agent.")
    load_module()
    Agent()
    show("doctor")

    say("A healthy job: NCCL's bootstrap on management, a checkpoint, and perftest on each rail.")
    traffic.send(MGMT.b, 200, opening=openings.CONTROL["NCCL bootstrap"], name="train")
    traffic.send(STOR.b, 32 * MIB, port=2049, name="train")
    for rail in RAIL0, RAIL1:
        finish(rdma.perftest(rail, "-n", "300"))
    show("findings")
    show("status")

    say("A job that falls back to TCP: NCCL's captured opening, then 64 MiB, on management.")
    traffic.send(MGMT.b, 64 * MIB, opening=openings.NCCL, name="train")
    show("findings", 2)

    say("A job on the wrong HCA: perftest on the management NIC's RDMA device.")
    finish(rdma.perftest(MGMT, "-n", "300"))
    show("findings", 2)
    show("status")
    command = "cat /sys/kernel/debug/planestat/misrouted"
    print(f"\n$ {command}\n{sh(command)}", flush=True)


try:
    main()
finally:
    tap.leave_scope()
