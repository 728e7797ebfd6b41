#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-only
"""CPU for one sample and scrape of a real GPU node's files, beside node_exporter."""
import os
import sys
import time

sys.path[:0] = "tests/guest", "tests/cli"
from lib import native, tap, timing  # noqa: E402
from lib.shell import sh, spawn  # noqa: E402
from nodes import data  # noqa: E402

THEIRS, OURS = "127.0.0.1:9100", "127.0.0.1:9637"
SECONDS = 30


def measure():
    try:
        os.makedirs("/run/node/sys/class")
        os.symlink(data("sysfs/gpud-h100"), "/run/node/sys/class/infiniband")
    except tap.Skip as why:
        return print(f"no scrape was timed: {why}")
    pids = [spawn(command).pid for command in [
        ["build/clients/prometheus/usr/bin/prometheus-node-exporter",
         f"--web.listen-address={THEIRS}", "--web.disable-exporter-metrics",
         "--path.sysfs=/run/node/sys", "--collector.disable-defaults", "--collector.infiniband"],
        ["build/tests/bench/tree_agent", "/run/node", OURS]]]
    tap.eventually(lambda: tap.contains(sh("ss -ltn"), THEIRS, OURS))
    before = [timing.cpu_seconds(pid) for pid in pids]
    # planestat samples once a second, so both are scraped as often.
    for _ in range(SECONDS):
        tap.contains(timing.scrape(THEIRS), b"port_data_transmitted_bytes_total")
        tap.contains(timing.scrape(OURS), b'traffic="rdma"')
        time.sleep(1)
    theirs, ours = (1000 * (timing.cpu_seconds(pid) - used) / SECONDS
                    for pid, used in zip(pids, before))
    print(f"a sample and a scrape: node_exporter {theirs:.2f} ms, planestat {ours:.2f} ms, a ratio "
          f"of {ours / theirs:.2f}; node_exporter has {timing.resident_mb(pids[0]):.1f} MB "
          "resident")


native.main(measure)
