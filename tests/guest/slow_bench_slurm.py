#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-only
"""planestat bench under a real srun, on four of Slurm's nodes: two on each guest."""
import json
import subprocess

from lib import network, peer, rdma, slurm, tap
from lib.bench import codes, limit_address, limit_rate
from lib.network import RAIL0, RAIL1
from lib.shell import run, spawn
from lib.tap import contains, equal, has, only

BENCH = "planestat bench -D 0.3 -s 16K -w 10M --only bandwidth"


def srun(script, *options):
    process = spawn(["srun", "-N4", *options, "sh", "-c", script], stdin=subprocess.DEVNULL,
                    stderr=subprocess.PIPE)
    output, log = process.communicate(timeout=100)
    assert output.startswith("{"), log
    return {**json.loads(output), "exit": process.returncode}


def level_the_rails():
    """Emulated links vary enough for one to stand out, unless they are held level."""
    for netdev in "rail0", "rail1":
        limit_rate(netdev, 20)
        peer.call(limit_rate, netdev, 20)


def test_tasks_pair_up_and_one_result_comes_back():
    level_the_rails()
    answer = srun(f"exec {BENCH} --json", "--ntasks-per-node=2")
    has(answer, exit=0, mode="cluster", findings=[])
    pairs = {(r["host"], r["peer"]["host"], r["rail"]) for r in answer["results"]}
    across = [(f"node{a}", f"node{b}") for a in (1, 3) for b in (2, 4)]
    equal(pairs, {(*ends, rail) for pair in across for ends in [pair, pair[::-1]]
                  for rail in (0, 1)})
    equal({r["proof"] for r in answer["results"]}, {"yes"})


def test_one_nodes_bad_rail_is_singled_out():
    # The guest's ports are two nodes', so only this node's own choice of GID can be at fault.
    level_the_rails()
    answer = srun(f"exec {BENCH} --json --rounds 3 "
                  "$([ $SLURMD_NODENAME = node3 ] && echo -x 9)")
    has(answer, exit=2)
    equal(set(codes(answer)), {"gid-wrong"})
    for finding in answer["findings"]:
        contains(finding["summary"], "of node3")


def test_a_slow_node_is_singled_out():
    # It shares its ports with node1, so it gets addresses of its own on them.
    indexes = set()
    for link, host in (RAIL0, 13), (RAIL1, 141):
        address = f"203.0.113.{host}"
        # When node3 drives a test, its -x is its partner's too.
        peer.call(network.add_address, f"203.0.113.{host + 1}/25", link.netdev)
        network.add_address(f"{address}/25", link.netdev)
        indexes.add(tap.eventually(lambda: rdma.gid_index(link.device, address)))
        limit_address(link.netdev, address, 4, 20)
        peer.call(limit_address, link.netdev, address, 4, 20)
    (index,) = indexes
    answer = srun(f"exec {BENCH} --json $([ $SLURMD_NODENAME = node3 ] && echo -x {index})")
    has(answer, exit=2)
    has(only(answer["findings"]), code="node-slow")
    contains(answer["findings"][0]["summary"], "node3")
    equal({(r["verdict"], "node3" in (r["host"], r["peer"]["host"])) for r in answer["results"]},
          {("fail", True), ("pass", False)})


def test_a_limited_rail_stands_out_in_the_table():
    limit_rate("rail1", 4)
    done = run(f"srun -N2 {BENCH}", check=False)
    equal(done.returncode, 2)
    contains(done.stdout, "FAIL 2 nodes: rxe_rail1 of node1 is slow", "node1 to node2")
    assert "rxe_rail0" not in done.stdout, done.stdout


def test_a_node_that_cannot_start_is_named_and_the_rest_go_on():
    level_the_rails()
    answer = srun(f"exec {BENCH} --json $([ $SLURMD_NODENAME = node4 ] && echo --map /none)")
    has(answer, exit=3, verdict="unknown")
    contains(only(answer["nodes"], host="node4")["absent"], "/none")
    equal({r["verdict"] for r in answer["results"]}, {"pass"})


def test_the_jobs_own_memlock_limit_is_named():
    answer = srun(f"exec prlimit --memlock=65536 setpriv --bounding-set -ipc_lock {BENCH} --json "
                  "-s 64K -d rail0")
    equal(set(codes(answer)), {"memlock-low"})
    contains(answer["findings"][0]["fix"], "LimitMEMLOCK=infinity on slurmd")


tap.main(slurm.start)
