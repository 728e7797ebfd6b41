# SPDX-License-Identifier: GPL-2.0-only
"""make bench, in a lab whose clock counts instructions: what the hooks add to verbs calls."""
import os
import time

from . import rdma, tap
from .network import RAIL0
from .product import Agent, load_module
from .shell import sh
from .tracing import VERBSCOST, Trace

LIVES, TRANSFERS = 1000, 1000
SETUPS = [("nothing", False, False, False), ("agent", False, True, False),
          ("module", True, False, False), ("agent and module", True, True, False),
          ("trace", False, False, True), ("agent, module and trace", True, True, True)]


def measure(what, count):
    index = rdma.gid_index(RAIL0.device, RAIL0.a)
    return [int(word) for word in sh([VERBSCOST, what, str(count), RAIL0.device, index]).split()]


def check_the_clock():
    """Emulated time would vary by far more than this."""
    spans = []
    for _ in range(9):
        began = time.monotonic_ns()
        os.getppid()
        spans.append(time.monotonic_ns() - began)
    assert sorted(spans)[4] - min(spans) < 10, "the clock does not count: set LAB_ICOUNT=1"


def main():
    check_the_clock()
    print(f"\n{'instructions':<26}{'a queue pair':>14}{'added':>8}{'on average':>12}"
          f"{'a transfer':>14}{'added':>8}")
    bare = None
    for name, module, agent, trace in SETUPS:
        tap.enter_scope()
        if module:
            load_module()
        if agent:
            Agent()
        if trace:
            Trace("--pid", "1")
        now = [*measure("life", LIVES), measure("data", TRANSFERS)[0]]
        tap.leave_scope()
        bare = bare or now
        life, mean, transfer = (b - a for a, b in zip(bare, now))
        print(f"{name:<26}{now[0]:>14}{life:>8}{mean:>12}{now[2]:>14}{transfer:>8}", flush=True)
    print("Medians. The average also has what the module's worker and planestat did meanwhile.")


try:
    main()
finally:
    tap.leave_scope()
