# SPDX-License-Identifier: GPL-2.0-only
"""make bench, in the lab: planestat bench beside perftest, in alternating runs.

Arguments pick parts: bandwidth, latency, verdict; or instructions, which needs LAB_ICOUNT=1.
"""
import os
import re
import statistics
import sys
import time

from . import bench, peer, rdma, tap
from .network import RAIL0, RAIL1
from .shell import finish, sh, spawn

ROUNDS = 5
OPS = "write", "read", "send"
INSTANT = {**os.environ, "LD_PRELOAD": "/opt/kselftest/planestat/instant.so"}


def perftest(program, *options, link=RAIL0, port=rdma.PERFTEST_PORT):
    """Starts the server on node b, and returns the client's command."""
    peer.call(bench.serve_perftest, program, link, link.b, port, options)
    return bench.perftest_command(program, link, link.a, port, options) + [link.b]


def figures(output):
    return [float(word) for word in re.findall(r"^ \d+ .*", output, re.M)[-1].split()]


def ours(op, only, size, count):
    options = "--op", op, "--only", only, "-s", str(size), "-n", str(count), "-q", "1", "-w", "1M"
    return bench.bench("-d", RAIL0.device, *options)["results"][0]


def alternate(*measures, rounds=ROUNDS):
    """The median of each, over rounds in which they take turns to go first."""
    samples = {measure: [] for measure in measures}
    for turn in range(rounds):
        for measure in measures[::-1 if turn % 2 else 1]:
            tap.enter_scope()
            samples[measure].append(measure())
            tap.leave_scope()
    return [statistics.median(samples[measure]) for measure in measures]


def show(title, *cells):
    print(f"{title:<24}" + "".join(f"{c:>14.4g}" if isinstance(c, float) else f"{c:>14}"
                                   for c in cells), flush=True)


def bandwidth():
    show("\nmessages a second", "perftest", "planestat", "ratio")
    for op in OPS:
        for size, count in (8, 3000), (65536, 200):
            theirs, mine = alternate(
                lambda: figures(sh(perftest(f"ib_{op}_bw", "-s", size, "-n", count, "-N")))[4],
                lambda: ours(op, "bandwidth", size, count)["mpps"])
            show(f"{op}, {size} B", round(1e6 * theirs), round(1e6 * mine), mine / theirs)


def latency():
    """perftest runs twice in each round, and what it differs from itself by is the noise."""
    def perftests():
        return figures(sh(perftest(f"ib_{op}_lat", "-s", size, "-n", count)))[4]

    show("\nmedian latency, us", "perftest", "planestat", "ratio", "noise")
    for op in OPS:
        for size, count in (8, 400), (65536, 40):
            theirs, mine, again = alternate(
                perftests, lambda: ours(op, "latency", size, count)["p50_us"],
                lambda: perftests(), rounds=9)
            show(f"{op}, {size} B", round(theirs), round(mine), mine / theirs, again / theirs)


def timed(*commands):
    began = time.monotonic()
    for each in commands:
        sh(each)
    return time.monotonic() - began


def verdict():
    """Neither side's time includes starting its servers, of which the script needs four."""
    def script(count):
        tests = [(link, *test) for link in [RAIL0, RAIL1]
                 for test in [("ib_write_bw", "-N"), ("ib_write_lat", "-s", 8)]]
        return timed(*[perftest(*test, "-n", count, link=link, port=rdma.PERFTEST_PORT + i)
                       for i, (link, *test) in enumerate(tests)])

    def command_of_ours(count):
        bench.listen()
        return timed(f"planestat bench b -n {count} -w 1M")

    show("\nboth rails, seconds", "perftest", "planestat", "ratio")
    for count in 20, 200:
        theirs, mine = alternate(lambda: script(count), lambda: command_of_ours(count))
        show(f"{count} messages", theirs, mine, mine / theirs)


def instructions():
    def count(client, echo):
        env = INSTANT | {"INSTANT_ECHO": echo} if echo else INSTANT
        return float(re.search(r"instant: (\S+)", finish(spawn(client, env=env)))[1])

    def theirs(program, *options):
        tap.enter_scope()
        options = "-n", 32000, "--use_old_post_send", *options
        bench.serve_perftest(program, RAIL0, RAIL0.a, rdma.PERFTEST_PORT, options)
        client = bench.perftest_command(program, RAIL0, RAIL0.a, rdma.PERFTEST_PORT, options)
        figure = count(client + [RAIL0.a], "1" * program.endswith("_lat"))
        tap.leave_scope()
        return figure

    def mine(op, only, size):
        return count(["planestat", "bench", "--loopback", "-d", RAIL0.device, "--op", op,
                      "--only", only, "-s", str(size), "-n", "32000", "-q", "1"],
                     "0" * (only == "latency"))

    show("\ninstructions a message", "perftest", "with -l 32", "planestat")
    for op in OPS:
        for size in 8, 65536:
            options = f"ib_{op}_bw", "-s", size, "-N"
            show(f"{op}, {size} B", theirs(*options), theirs(*options, "-l", 32, "-Q", 32),
                 mine(op, "bandwidth", size))
    for op in OPS:
        for size in 8, 65536:
            show(f"{op} latency, {size} B", theirs(f"ib_{op}_lat", "-s", size), "",
                 mine(op, "latency", size))


try:
    for part in sys.argv[1:] or ["bandwidth", "latency", "verdict"]:
        globals()[part]()
finally:
    tap.leave_scope()
