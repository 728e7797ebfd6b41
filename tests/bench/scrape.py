#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-only
"""CPU for one sample and scrape of a real GPU node's files, beside node_exporter."""
import os
import resource
import subprocess
import sys

sys.path[:0] = "tests/guest", "tests/cli"
from lib import native, tap, timing  # noqa: E402
from lib.shell import sh, spawn  # noqa: E402
from nodes import data  # noqa: E402

ADDRESS, SCRAPES = "127.0.0.1:9100", 300


def of_children(*command):
    def used():
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    before = used()
    for _ in range(SCRAPES):
        subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    return 1000 * (used() - before) / SCRAPES


def measure():
    try:
        os.makedirs("/run/node/sys/class")
        os.symlink(data("sysfs/gpud-h100"), "/run/node/sys/class/infiniband")
    except tap.Skip as why:
        return print(f"no scrape was timed: {why}")
    sh("tests/slow/clients prometheus")
    exporter = spawn(["build/clients/prometheus/usr/bin/prometheus-node-exporter",
                      f"--web.listen-address={ADDRESS}", "--web.disable-exporter-metrics",
                      "--path.sysfs=/run/node/sys", "--collector.disable-defaults",
                      "--collector.infiniband"])
    tap.eventually(lambda: tap.contains(sh("ss -ltn"), ADDRESS))
    tap.contains(timing.scrape(ADDRESS), b"port_data_transmitted_bytes_total")
    before = timing.cpu_seconds(exporter.pid)
    for _ in range(SCRAPES):
        timing.scrape(ADDRESS)
    theirs = 1000 * (timing.cpu_seconds(exporter.pid) - before) / SCRAPES
    whole, start = of_children("planestat", "metrics", "--root", "/run/node"), of_children("planestat", "--version")
    print(f"a sample and a scrape: node_exporter {theirs:.2f} ms and {timing.resident_mb(exporter.pid):.1f} MB; "
          f"planestat metrics {whole:.2f} ms, of which {start:.2f} is starting a process")


native.main(measure)
