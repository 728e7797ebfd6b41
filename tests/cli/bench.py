#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-only
"""planestat bench's command line, and its saved results in a report. Nothing here sends traffic."""
import json

from lib import tap
from lib.shell import run
from lib.tap import contains, equal, has, only
from tree import PLANESTAT, small_node

MAP = "planes: {storage: {ports: [mlx5_1]}, compute: {ports: [mlx5_0, mlx5_3]}}"


def test_bad_usage_is_exit_3_with_the_reason():
    for arguments, message in [
        ("bench", "name a peer"),
        ("bench a b", "one peer"),
        ("bench b --togther", 'did you mean "together"'),
        ("bench b -F", 'unknown option "-F"'),
        ("bench b -s", "-s needs a value"),
        ("-s 17M --json bench b", "--size takes 1 to 16.0 MiB"),
        ("bench b -q0", "--qp takes 1 to 64"),
        ("bench b -D soon", "--duration takes 0.01s to 12h"),
        ("bench b -m 1500", "RDMA MTU"),
        ("bench b --op write,atomic", 'not "atomic"'),
        ("bench b -w 101%", "380, 500M or 95%"),
        ("bench b --pass-latency 3", "with its unit"),
        ("bench b -Rx 3", "--rdma_cm does not go with --gid-index"),
        ("bench b --mixed -a", "--mixed does not go with --all"),
        ("bench b --storage-command true", "needs --mixed"),
        ("bench b -o /nonexistent/results.json", "cannot write /nonexistent/results.json"),
        ("bench b -d no_such_port", 'there is no port "no_such_port"'),
        ("status --loopback", 'unknown option "loopback"'),
    ]:
        done = run([PLANESTAT, *arguments.split()], check=False)
        contains(done.stdout, message)
        equal(done.returncode, 3)


def test_it_has_a_help_of_its_own():
    contains(run([PLANESTAT, "bench", "--help"]).stdout, "bench --listen", "-q, --qp N")
    assert "--qp" not in run([PLANESTAT, "--help"]).stdout


def test_a_step_of_one_node_is_refused():
    done = run([PLANESTAT, "bench"], check=False, env={
        "SLURM_STEP_NUM_NODES": "1", "SLURM_NODEID": "0", "SLURM_STEP_NODELIST": "gpu1"})
    contains(done.stdout, "this step has one node")


def test_the_static_build_says_that_it_cannot():
    contains(run(["build/planestat-static", "bench", "--loopback"], check=False).stdout,
             "the static build", "cannot bench")


def test_the_maps_marks_are_checked():
    for key, message in ("pass_mark: fast", "95%"), ("pass_latency: 3", "with its unit"):
        done = small_node().run("map", "check",
                                planes=f"planes: {{compute: {{ports: [mlx5_0], {key}}}}}")
        contains(done.stdout, "planes.yaml:1", message)


def result(device, verdict="pass", host="gpu1.example.org", peer="gpu2", **more):
    """As version 1 has it, which must keep opening."""
    return {"verdict": verdict, "role": "compute", "host": host, "device": device, "port": 1,
            "op": "write", "load": "port", "size_bytes": 65536, "qps": 4, "mtu_bytes": 4096,
            "gid_index": 3, "traffic_class": 104, "gbps": 391.5, "pass_gbps": 380, "proof": "yes",
            "peer": {"host": peer, "device": device, "port": 1}, **more}


def saved(*results, **more):
    return {"format": "planestat-bench", "version": 1, "mode": "rails", "verdict": "pass",
            "summary": "gpu1 to gpu2: as it went", "results": results,
            "nodes": [{"host": "gpu1.example.org"}, {"host": "gpu2"}], **more}


def report(*files, options=("--json",)):
    tree = small_node()
    tree.write("proc/sys/kernel", hostname="gpu1")
    for i, content in enumerate(files):
        path = tree.root / f"{i}.json"
        path.write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
        options += "--bench", path
    return tree.run("report", *options, planes=MAP)


def acceptance(test, *files):
    return only(json.loads(report(*files).stdout)["acceptance"], test=test)


RAILS = saved(result("mlx5_0"), result("mlx5_3"))
STORAGE = saved(result("mlx5_1", host="gpu2", peer="gpu1"))


def test_each_plane_alone_needs_every_port_to_have_met_a_mark_with_a_peer():
    has(acceptance("each_plane_alone", RAILS, STORAGE), result="passed")
    for lacking in [], [saved(result("mlx5_1", loopback=True))], \
            [saved(result("mlx5_1", pass_gbps=None))], [saved(result("mlx5_1", "unknown"))]:
        row = acceptance("each_plane_alone", RAILS, *lacking)
        has(row, result="not run")
        contains(row["evidence"], "Not measured: mlx5_1")
    answer = json.loads(report(RAILS, STORAGE, saved(result("mlx5_3", "fail"))).stdout)
    has(only(answer["acceptance"], test="each_plane_alone"), result="failed")
    has(answer["summary"], verdict="fault")


def test_a_slow_partner_under_srun_is_not_this_nodes_failure():
    good = [result("mlx5_1"), result("mlx5_1", host="gpu2", peer="gpu1")]
    bad = result("mlx5_1", "fail", peer="gpu3")
    for results, state in ([*good, bad], "passed"), ([good[1], bad], "failed"):
        has(acceptance("each_plane_alone", RAILS, saved(*results, mode="cluster")), result=state)


def test_mixed_traffic_and_failover_follow_their_runs():
    slowed = saved(mode="mixed", verdict="warning", planes=[{"name": "compute", "slowed": True}])
    has(acceptance("mixed_traffic", saved(mode="mixed")), result="passed")
    has(acceptance("mixed_traffic", saved(mode="mixed"), slowed), result="failed")
    has(acceptance("failover", saved(mode="failover", verdict="unknown")), result="not run")


def test_the_record_has_the_settings_and_hides_the_peer():
    text = report(RAILS, options=("--redact",)).stdout
    contains(text, "RC write, 64.0 KiB, 4 QPs, MTU 4096, GID index 3, class 104", "392 Gb/s")
    assert "gpu2" not in text and "example.org" not in text, text


def test_files_as_people_save_them_and_bad_ones():
    text = json.dumps(RAILS, indent=1).encode()
    equal(report(b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n")).returncode, 0)
    for content, message in [
        (b"PASS a to b", "not a bench result"), (text[:200], "cut short"),
        (saved(version=2), "upgrade"), (saved(nodes=[{"host": "gpu7"}]), "took no part"),
        (saved(result("mlx5_0", gbps="fast")), "results[0].gbps: expected a number"),
    ]:
        done = report(content)
        contains(done.stdout, "0.json", message)
        equal(done.returncode, 3)


tap.main()
