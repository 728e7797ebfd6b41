#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-only
"""What planestat diff costs, on fleets of 12-port RoCE nodes of which one in 64 has a fault."""
import json
import os
import subprocess
import sys
import time

sys.path[:0] = ["tests/cli", "tests/guest"]
import saved  # noqa: E402
import tree  # noqa: E402
from lib import tap  # noqa: E402

RUNS = 3


def measure(directory, faults):
    started = time.monotonic()
    # Not by fork(), whose child would start with this process's memory to its name.
    done = subprocess.run(["/usr/bin/time", "-qf", "%U %S %M", tree.PLANESTAT, "diff", "--json",
                           directory], text=True, capture_output=True)
    elapsed = time.monotonic() - started
    user, system, kib = map(float, done.stderr.split())
    tap.equal(json.loads(done.stdout)["summary"]["odd"], faults)
    return elapsed, user + system, kib * 1024 / 1e6


def main():
    tree.PLANESTAT = "build/planestat"
    directory, made = saved.scratch(), 0
    print("nodes  kB each  elapsed s  CPU s  peak MB")
    for count in 256, 1024, 4096:
        for number in range(made + 1, count + 1):
            node = saved.member(number, rails=9, rack_size=32)
            if number % 64 == 0:
                saved.port(node, f"rail{number % 9}")["net"]["mtu_bytes"] = 1500
            size = os.path.getsize(saved.save(node, directory))
        made = count
        elapsed, cpu, peak = map(min, zip(*(measure(directory, count // 64) for _ in range(RUNS))))
        print(f"{count:5}  {size / 1e3:7.0f}  {elapsed:9.2f}  {cpu:5.2f}  {peak:7.0f}")
    tap.leave_scope()


main()
