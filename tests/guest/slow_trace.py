#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-only
"""planestat trace under strain. LAB_CPUS=2 makes the races real."""
import contextlib
import os
import signal
import subprocess
import threading

from lib import rdma, tap, uverbs
from lib.network import RAIL0
from lib.product import SANITIZED, load_module, unload_module
from lib.shell import run, sh, spawn, stop
from lib.tap import contains, defer, equal, eventually, has
from lib.tracing import Trace


def churn():
    return spawn(["sh", "-c", f"while {rdma.QPMAKE} -x -n 20 {RAIL0.device} 1 {RAIL0.b} </dev/null;"
                  " do sleep 0.2; done >/dev/null"])


def test_more_calls_at_once_than_the_kernel_follows_are_counted():
    def connect():
        with contextlib.suppress(TimeoutError):
            context.connect(peer="::ffff:203.0.113.99", gid_index=1)

    def accounted_for():
        lost = sum(event["lost_events"] for event in trace.events(event="lost"))
        # Each thread creates a queue pair, and modifies it twice.
        equal(len(trace.events(pid=os.getpid())) + lost, 3 * len(threads))
        assert lost

    trace = Trace()
    context = uverbs.Context(RAIL0.device)
    defer(context.close)
    threads = [threading.Thread(target=connect) for _ in range(24)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    eventually(accounted_for)


def test_each_change_is_told_once_while_the_module_comes_and_goes():
    trace = Trace(program=SANITIZED)
    job = churn()
    for times in range(1, 5):
        load_module()
        eventually(lambda: equal(len(trace.events(event="change", module=True)), times))
        unload_module()
        eventually(lambda: equal(len(trace.events(event="change", module=False)), times))
    assert job.poll() is None, job.stdout.read()
    stop(job)
    trace.stop()

    lives = {}
    for event in trace.events(command="qpmake"):
        lives.setdefault((event["pid"], event["qpn"]), []).append(event.get("state", "-"))
    whole = [life for (pid, _), life in lives.items() if pid != max(lives)[0]]
    assert len(whole) > 40 and trace.events(source="module")
    equal([life for life in whole if life != ["-", "INIT", "RTR", "RTS", "-"]], [])
    has(trace.one(event="end"), lost_events=0)


def test_timeout_signals_it_twice_and_gets_the_summary():
    contains(sh("timeout --preserve-status -s INT 4 planestat trace"), "0 events shown, 0 lost.")


def test_ctrl_c_ends_it_though_nobody_reads():
    process = spawn(["planestat", "trace", "--json"])
    process.stdout.readline()
    run([rdma.QPMAKE, "-x", "-n", "200", RAIL0.device, "1", RAIL0.b])
    equal(stop(process, signal.SIGINT), -signal.SIGALRM)


def test_full_disk():
    with open("/dev/full", "w") as full:
        done = subprocess.run(["planestat", "trace", "--duration", "100ms"], stdout=full,
                              stderr=subprocess.PIPE, text=True, timeout=60)
    equal(done.returncode, 3)
    contains(done.stderr, "No space left")


tap.main()
