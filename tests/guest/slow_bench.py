#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-only
"""planestat bench: sweeps, GPU buffers, what it refuses, and what an agent makes of it."""
import json
import os
import signal
import time

from lib import jobs, peer, rdma, tap
from lib.bench import (QUICK, bench, call, change, codes, drop, end_of_listener, listen, message,
                       outcome, start, start_listener)
from lib.network import MGMT, RAIL0, RAIL1, STOR
from lib.product import SANITIZED, Agent, ask, lab_map, load_module, planestat, plane
from lib.shell import read, run, spawn
from lib.tap import contains, equal, eventually, has, only

ONE_RAIL = "-d", RAIL0.device


def with_cuda(fault=""):
    jobs.stand_in_gpu()
    peer.call(jobs.stand_in_gpu)
    return {**os.environ, "LD_LIBRARY_PATH": "/opt/kselftest/planestat", "STAND_IN_CUDA": fault}


def test_sweep_marks_only_the_sizes_that_can_fill_a_link():
    answer = bench("-a", "-n", "2", "-q", "1", "-w", "1M", "--op", "send", *ONE_RAIL)
    has(answer, exit=0)
    equal([(r["size_bytes"], r["latency_size_bytes"], r["pass_gbps"], r["verified"])
           for r in answer["results"]],
          [(1 << i, 1 << i, 0.001 if i >= 16 else None, True) for i in range(1, 24)])


def test_many_small_messages_outlast_every_queue():
    answer = bench("--op", "all", "-s", "1", "-n", "1500", "-q", "2", *ONE_RAIL)
    equal([(r["messages"], r["round_trips"], r["verdict"]) for r in answer["results"]],
          [(1500, 1500, "pass")] * 3)


def test_latency_mark_from_both_sides():
    for mark, found in ("1us", ["latency-high"]), ("5s", []):
        answer = bench("--only", "latency", "-n", "50", "--pass-latency", mark, *ONE_RAIL)
        equal(codes(answer), found)
        has(only(answer["results"]), gbps=None, size_bytes=8)


def test_loopback_needs_no_peer_and_shows_progress_on_a_terminal():
    theirs, ours = os.openpty()
    process = spawn(["planestat", "bench", "--loopback", "-D", "0.3", "-w", "1M"], stderr=ours)
    os.close(ours)
    contains(process.communicate()[0], "PASS a to itself: 2 of 2", "loopback")
    contains(os.read(theirs, 4096).decode(), "\r2/2 rxe_rail1: write bandwidth of 64.0 KiB")
    os.close(theirs)


def test_a_port_that_is_down_or_missing_keeps_its_place():
    # Once its link has been down, a Soft-RoCE device no longer answers rdma_cm.
    peer.call(change, "true",
              f"rdma link del {RAIL0.device}; rdma link add {RAIL0.device} type rxe netdev rail0")
    peer.call(change, "ip link set rail0 down",
              f"ip link set rail0 up; ip address add {RAIL0.b6}/64 dev rail0")
    answer = bench(*QUICK)
    equal([r["verdict"] for r in answer["results"]], ["fail", "pass"])
    has(only(answer["findings"]), code="link-down", blame="fabric", device=RAIL0.device)
    has(answer["results"][0]["peer"], port_mbps=None)

    answer = bench(*QUICK, theirs=lab_map("", "[rail0,", "[mlx5_9,"))
    equal([r["verdict"] for r in answer["results"]], ["fail", "pass"])
    has(only(answer["findings"]), code="port-missing", device="mlx5_9")
    equal(codes(bench(*QUICK, planes=lab_map("", "[rail0, rail1]", "[rail0]")))[-1], "rails-differ")


def test_a_rail_with_no_address_at_one_end():
    addresses = f"{RAIL0.b}/25", f"{RAIL0.b6}/64"
    peer.call(change, *[";".join(f"ip address {verb} {address} dev rail0" for address in addresses)
                        for verb in ["del", "add"]])
    finding = only(bench(*QUICK, *ONE_RAIL)["findings"], code="gid-wrong", blame="fabric")
    contains(finding["summary"] + finding["cause"], "rxe_rail0 of b", "link-local", RAIL0.a)


def test_rdma_cm_names_a_dead_rail_too():
    peer.call(drop, "rail1")
    answer = bench(*QUICK, "-R")
    equal((codes(answer), answer["findings"][0]["device"]), (["rail-dead"], RAIL1.device))


def test_other_traffic_leaves_the_port_unproven():
    spawn(["python3", "-c", f"from lib import traffic; "
           f"traffic.pour(traffic.connect('{STOR.b}', traffic.PLAIN_PORT, (), None), 1 << 40)"])
    eventually(lambda: equal(int(read("/sys/class/net/stor0/statistics/tx_bytes")) > 1 << 22, True))
    answer = bench("-w", "1M", "--only", "bandwidth", *ONE_RAIL)
    has(only(answer["results"]), proof=None, verdict="unknown")
    equal((answer["exit"], codes(answer)), (3, ["port-unproven"]))
    contains(answer["findings"][0]["evidence"], "stor0 carried")


def test_a_listener_refuses_traffic_without_queue_pairs_that_came_while_it_waited():
    listen()
    spawn(["python3", "-c", f"from lib import traffic; "
           f"traffic.pour(traffic.connect('{RAIL1.b}', traffic.PLAIN_PORT, (), None), 1 << 40)"])
    time.sleep(3)
    done = planestat("bench", "b", "--force")
    equal(done.returncode, 3)
    contains(done.stdout, "b refused: the rails of b are busy: rxe_rail1 is carrying")
    equal(peer.call(end_of_listener)[0], 3)


def test_gpu_buffers_through_a_stand_in_driver():
    answer = bench(*QUICK, "--gpu", "--op", "all", env=with_cuda())
    equal({(r["rail"], r["gpu"], r["memory"], r["peer"]["memory"], r["verified"], r["verdict"])
           for r in answer["results"]},
          {(i, f"0000:{i + 1}b:00.0", "peer", "peer", True, "pass") for i in (0, 1)})
    # Each buffer was first offered as a dma-buf, and all were given back.
    equal(read("/tmp/stand-in-cuda"), "contexts 0 allocations 0 exports 6\n")
    for fault, code, words in [("unmappable", "gpudirect-unavailable", "nvidia_peermem"),
                               ("corrupt", "data-corrupt", "offset 32768"),
                               ("no-gpu", "bench-not-run", "no CUDA-capable device")]:
        finding = only(bench(*QUICK, "--gpu", *ONE_RAIL, env=with_cuda(fault))["findings"])
        has(finding, code=code)
        contains(finding["evidence"] + finding["fix"], words)
    contains(planestat("bench", "--gpu", "b").stdout, "cannot load libcuda.so.1")


def test_gpu_memory_that_only_a_dma_buf_can_reach():
    env = with_cuda("unmappable") | {"LD_PRELOAD": "/opt/kselftest/planestat/dmabuf.so"}
    answer = bench(*QUICK, "--gpu", "--op", "all", *ONE_RAIL, env=env)
    equal([(r["memory"], r["peer"]["memory"], r["verified"], r["verdict"])
           for r in answer["results"]], [("dma-buf", "dma-buf", True, "pass")] * 3)
    equal(read("/tmp/stand-in-cuda"), "contexts 0 allocations 0 exports 3\n")


def order(kind, **leg):
    return message(kind, json.dumps({"legs": [leg]}).encode())


def test_the_listener_bounds_what_it_is_asked():
    leg = {"op": "write", "size_bytes": 4096, "qps": 1}
    for orders, reason in [
        ([order(1, **leg | {"size_bytes": 1 << 30})], "size_bytes: expected a number from 0 to"),
        ([order(1, **leg | {"port": 3})], "a port that it did not offer"),
        ([order(5, slot=0)], "out of turn"),
        ([order(1, **leg), order(2), order(4, size_bytes=8, count=1)], "out of turn"),
        ([order(1, **leg), order(2), order(3), order(4, size_bytes=8192, count=1)],
         "larger than its buffer"),
        ([message(1, b" " * (1 << 18))[:1000]], "over 128 KiB"),
        ([], "its limit of 2 s"),
    ]:
        listen("--max-time", "20" if orders else "2", program=SANITIZED)
        connection = call(message(0))
        connection.recv(1)
        connection.sendall(b"".join(orders))
        code, output = peer.call(end_of_listener)
        equal(code, 3)
        contains(output, reason)


def test_the_listener_times_out_and_can_wait_for_one_node():
    start_listener("--timeout", "0.3")
    code, output = end_of_listener()
    equal((code, output), (3, "planestat: no peer came in time\n"))
    listen(MGMT.a)
    contains(planestat("bench", STOR.b).stdout, "refused: it is waiting for another node")
    has(outcome(start("b", *QUICK, *ONE_RAIL)), exit=0)


def test_a_silent_peer_ends_the_run():
    listener = listen()
    process = start("b", "-D", "60", *ONE_RAIL)
    eventually(lambda: contains(run("rdma resource show qp").stdout, "RTS sq-psn", "planestat"))
    time.sleep(0.5)
    peer.call(os.kill, listener, signal.SIGSTOP)
    has(outcome(process), exit=3, cut_short="lost b: it has been silent for 20 s", findings=[])


def test_an_agent_finds_no_leak_in_any_of_it():
    load_module()
    planes = lab_map("    cross_rail: forbid\nthresholds: {leak_bytes: 1M}\n")
    Agent(planes=planes)
    env = with_cuda() | {"NCCL_IB_HCA": "rxe_rail"}
    matrix = bench(*QUICK, "--cross-rail", "--gpu", env=env)
    equal([(r["verdict"], r["proof"]) for r in matrix["results"]],
          [("pass", "yes"), ("skipped", None), ("skipped", None), ("pass", "yes")])
    for more in [], ["--tcp"]:
        answer = bench("--mixed", "--gpu", "-D", "1", "-w", "1M", *more, env=env)
        assert only(answer["planes"], name="storage")["alone_gbps"] > 0.01
    contains(planestat("bench", "b", "-d", MGMT.device).stdout, "RDMA on it is a leak", "--force")
    equal([f for f in ask("findings")["findings"] if f["pids"]], [])
    equal([plane(name)["misrouted"]["flows"] for name in ["inband", "storage", "compute"]], [0] * 3)

    # Nothing is excused by its name, so when it is made to leak, that is found.
    rdma.connect(RAIL0)
    contains(planestat("bench", "b").stdout, "the rails of a are busy")
    forced = "-d", MGMT.device, "--force"
    has(only(bench(*QUICK, *forced, listener=forced)["results"]), op="write", device=MGMT.device)
    eventually(lambda: only(ask("findings")["findings"], code="gpu-leak-rdma"))


tap.main()
