#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-only
"""The cost per packet of a live agent's tc programs, beside the yardstick."""
import os
import re
import socket
import sys

sys.path.insert(0, "tests/guest")
from lib import native  # noqa: E402
from lib.product import ask, port  # noqa: E402
from lib.shell import read, sh  # noqa: E402
from lib.tap import equal  # noqa: E402


def program_id(pid, name):
    """The agent's own program, not that of another agent on this machine."""
    for fd in os.listdir(f"/proc/{pid}/fdinfo"):
        found = re.search(r"prog_type:.*prog_id:\s*(\d+)", read(f"/proc/{pid}/fdinfo/{fd}"), re.S)
        if found and f" {name} " in sh(f"bpftool prog show id {found[1]}"):
            return found[1]
    sys.exit(f"the agent has no {name} program")


def measure():
    native.add_ports()
    pid = native.agent().process.pid
    before = port("mgmt0")
    report = sh("build/tests/bench/pktcost build/tests/bench/baseline.bpf.o "
                f"{socket.if_nametoindex('mgmt0')} "
                f"{program_id(pid, 'ps_egress')} {program_id(pid, 'ps_ingress')}")
    print(report, end="")

    after = port("mgmt0")
    flows = [flow for flow in ask("flows")["flows"] if flow["protocol"] == "tcp"]
    for key, sent in zip(["tx_packets", "rx_packets"],
                         re.search(r"(\d+) sent, (\d+)", report).groups()):
        equal([after[key] - before[key], sum(flow[key] for flow in flows)], [int(sent)] * 2)
    print(f"every one is in the totals, and in one of {len(flows)} flows")


native.main(measure)
