# SPDX-License-Identifier: GPL-2.0-only
"""make bench: what the hooks add to verbs calls. LAB_ICOUNT=1 makes the clock count it."""
from . import rdma, tap
from .network import RAIL0
from .product import Agent, load_module
from .shell import sh
from .tracing import VERBSCOST, Trace

LIVES, TRANSFERS = 1000, 1000
SETUPS = [("nothing", False, False, False), ("agent", False, True, False),
          ("module", True, False, False), ("agent and module", True, True, False),
          ("trace", False, False, True), ("agent, module and trace", True, True, True),
          ("nothing again", False, False, False)]


def measure(what, count, *prefix):
    index = rdma.gid_index(RAIL0.device, RAIL0.a)
    return list(map(int, sh([*prefix, VERBSCOST, what, str(count), RAIL0.device, index]).split()))


def main():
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
        # At a real-time priority, Soft-RoCE's workers cannot run in the middle of a call.
        now = [*measure("life", LIVES), measure("data", TRANSFERS, "chrt", "-f", "1")[0]]
        tap.leave_scope()
        bare = bare or now
        life, mean, transfer = (b - a for a, b in zip(bare, now))
        print(f"{name:<26}{now[0]:>14}{life:>8}{mean:>12}{now[2]:>14}{transfer:>8}", flush=True)
    print("Medians. The average also has what the module's worker and planestat did meanwhile.")


try:
    main()
finally:
    tap.leave_scope()
