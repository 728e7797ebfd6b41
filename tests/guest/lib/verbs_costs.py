# SPDX-License-Identifier: GPL-2.0-only
"""make bench: what the hooks add to verbs calls. LAB_ICOUNT=1 makes the clock count it."""
from . import rdma, tap
from .network import RAIL0
from .product import Agent, load_module
from .shell import sh
from .tracing import VERBSCOST, Trace

ROUNDS, LIVES, TRANSFERS = 7, 200, 1000
SETUPS = [("nothing", False, False, False), ("agent", False, True, False),
          ("module", True, False, False), ("agent and module", True, True, False),
          ("trace", False, False, True), ("agent, module and trace", True, True, True),
          ("nothing again", False, False, False)]


def measure(what, count, *prefix):
    index = rdma.gid_index(RAIL0.device, RAIL0.a)
    return int(sh([*prefix, VERBSCOST, what, str(count), RAIL0.device, index]))


def main():
    print(f"\n{'instructions':<26}{'a queue pair':>14}{'added':>8}{'a transfer':>14}{'added':>8}")
    bare = None
    for name, module, agent, trace in SETUPS:
        tap.enter_scope()
        if module:
            load_module()
        if agent:
            Agent()
        if trace:
            Trace("--pid", "1")
        # Now and then a round costs Soft-RoCE itself as much more as the hooks add.
        life = min(measure("life", LIVES) for _ in range(ROUNDS))
        # At a real-time priority, Soft-RoCE's workers cannot run in the middle of a call.
        transfer = measure("data", TRANSFERS, "chrt", "-f", "1")
        tap.leave_scope()
        bare = bare or (life, transfer)
        print(f"{name:<26}{life:>14}{life - bare[0]:>8}{transfer:>14}{transfer - bare[1]:>8}",
              flush=True)


try:
    main()
finally:
    tap.leave_scope()
