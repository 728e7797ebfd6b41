#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-only
"""planestat bench --mixed and --failover, on links whose rates are limited; and their report."""
import os
import signal
import time

from lib import peer, tap
from lib.bench import bench, change, codes, limit_rate, listen, outcome, start
from lib.network import RAIL0, RAIL1, STOR
from lib.product import ask, lab_map
from lib.tap import contains, equal, has, only

LIGHT = "-w", "1M", "-s", "16K"
SHARED = """planes:
  inband: {ports: [stor0]}
  storage: {ports: [stor0]}
  compute: {ports: [stor0], transport: tcp}
"""


def limit_all():
    for link in STOR, RAIL0, RAIL1:
        limit_rate(link.netdev, 10)


def acceptance(*files):
    report = ask("report", *[word for file in files for word in ["--bench", file]])
    return {row["test"]: row["result"] for row in report["acceptance"]}, report


def test_separate_links_do_not_slow_each_other():
    limit_all()
    answer = bench("--mixed", "-D", "1.5", *LIGHT, "-o", "/tmp/mixed.json")
    tap.defer(os.unlink, "/tmp/mixed.json")
    has(answer, exit=0, summary="a to b: no plane slows another")
    for name, gbps in ("compute", 0.02), ("storage", 0.01):
        plane = only(answer["planes"], name=name)
        assert 0.7 * gbps < plane["mixed_gbps"] < 1.05 * gbps, plane
    equal([r["load"] for r in answer["results"] if r["plane"] == "inband" and r["p50_us"]],
          ["idle", "compute", "storage", "mixed"])

    tests, report = acceptance("/tmp/mixed.json")
    has(tests, each_plane_alone="passed", mixed_traffic="passed", failover="not run")
    contains(report["benchmarks"][1]["settings"], "RC write, 16.0 KiB, 4 QPs, MTU 1024")


def test_a_shared_link_slows_both_planes_and_management():
    limit_rate("stor0", 10)
    answer = bench("--mixed", "-D", "2", *LIGHT, planes=SHARED, theirs=SHARED)
    has(answer, exit=1)
    contains(codes(answer), "plane-slowed", "management-slowed")
    planes = [only(answer["planes"], name=name) for name in ["compute", "storage"]]
    assert sum(plane["mixed_gbps"] for plane in planes) < 0.0115, planes
    equal({plane["shares_port"] for plane in planes}, {True})


def test_the_operators_command_loads_storage():
    limit_all()
    write = (f"python3 -c \"from lib import traffic as t; s = t.connect('{STOR.b}', t.PLAIN_PORT);"
             "t.pour(s, 4 << 20); t.close(s); print('written')\"")
    answer = bench("--mixed", *LIGHT, "--storage-command", write)
    equal(answer["log"], "written\n" * 2)
    alone = only(answer["results"], op="command", load="plane")
    assert 4 << 20 < alone["bytes"] < 5 << 20 and alone["seconds"] > 3, alone
    assert only(answer["planes"], name="storage")["slowdown_ratio"] is not None

    for command, words in ("true", "put no load"), ("exit 7", "could not be tested"):
        answer = bench("--mixed", "-D", "0.3", *LIGHT, "--storage-command", command)
        has(answer, exit=3)
        contains(answer["summary"], words)


def failover(*arguments, **options):
    listen(planes=options.get("planes"))
    process = start("b", "--failover", *LIGHT, *arguments, **options)
    contains(process.stderr.readline(), "remove a path now")
    return process


def cut(netdev):
    """As a pulled cable does, it leaves the addresses where they are."""
    peer.call(change, f"tc qdisc add dev {netdev} root blackhole",
              f"tc qdisc del dev {netdev} root")


def test_a_lost_rail_leaves_half_and_the_map_says_if_that_is_enough():
    limit_all()
    for left, verdict in ("8M", "pass"), ("18M", "fail"):
        tap.enter_scope()
        process = failover("-D", "6", "--plane", "compute", "-o", "/tmp/failover.json",
                           planes=lab_map(f"    capacity_after_fault: {left}\n"))
        cut("rail1")
        answer = outcome(process)
        tap.leave_scope()
        has(answer, verdict=verdict)
        plane = only(answer["planes"])
        assert 0.4 < plane["after_gbps"] / plane["before_gbps"] < 0.6, plane
        assert plane["outage_ms"] < 1000 < 4000 < answer["results"][1]["outage_ms"], answer
        has(acceptance("/tmp/failover.json")[0], failover=verdict + "ed")
    os.unlink("/tmp/failover.json")


def test_an_outage_is_timed_across_a_broken_queue_pair():
    limit_all()
    process = failover("--plane", "storage")
    started = time.monotonic()
    tap.enter_scope()
    cut("stor0")
    time.sleep(4)
    tap.leave_scope()
    out = time.monotonic() - started
    time.sleep(5)
    process.send_signal(signal.SIGINT)
    answer = outcome(process)
    has(answer, exit=0, cut_short=None)
    plane = only(answer["planes"])
    assert 3.5 < plane["outage_ms"] / 1000 < out + 3 and plane["after_gbps"] > 0.007, plane


def test_with_no_path_removed_it_cannot_tell():
    limit_all()
    answer = outcome(failover("-D", "2", "--plane", "inband"))
    has(answer, exit=3, summary="a to b: no path was seen to go")


tap.main()
