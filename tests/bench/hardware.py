#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-only
"""How long the audit takes over a GPU node's files, with few ports and with very many."""
import statistics
import subprocess
import sys
import time

sys.path[:0] = "tests/guest", "tests/cli"
import nodes  # noqa: E402
from lib import tap  # noqa: E402


def measure(ports):
    node = nodes.gpu_node(roce=True)
    for n in range(ports - 11):
        pci = f"0001:{n:02x}:00.0"
        node.function(pci, nodes.INFINIBAND, f"0000:{n % 8 + 1}2:01.0")
        node.port(f"extra{n}", pci)
    node.map.write_text(node.planes + '  second:\n    role: compute\n    ports: ["extra*"]\n')
    times = []
    for _ in range(11):
        start = time.monotonic()
        subprocess.run(["build/planestat", "audit", "--root", node.root, "--map", node.map],
                       stdout=subprocess.DEVNULL, check=True)
        times.append(time.monotonic() - start)
    print(f"audit --root, 8 GPUs and {ports} ports: {1000 * statistics.median(times):.0f} ms")


for count in 12, 255:
    measure(count)
tap.leave_scope()
