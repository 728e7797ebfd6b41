#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-only
"""Snapshots: a node gives the same answers from its file, and no file crashes a command."""
import json
import os
import pathlib
import random
import resource

from lib import tap
from lib.shell import run
from lib.tap import contains, equal, has, only
from nodes import gpu_node, h100
from saved import ask, member, planestat, save, scratch, take
from tree import PLANESTAT, small_node

# Written by the first release. It is never written again: every later one must read it.
STORED = pathlib.Path(__file__).with_name("snapshot-v1.json")
READERS = ["status", "ports", "findings", "audit"]


def round_trip(node, planes):
    path = scratch() / "node.json"
    equal(node.run("snapshot", "-o", path, planes=planes).stdout, "")
    asked = [[command, *form] for command in READERS for form in ([], ["--json"])]
    live = [node.run(*words, planes=planes) for words in asked]
    node.map.unlink(missing_ok=True)
    for words, wanted in zip(asked, live):
        got = planestat(*words, "--snapshot", path)
        equal(got.stdout.splitlines(), wanted.stdout.splitlines())
        equal(got.returncode, wanted.returncode)


def refusal(data):
    path = scratch() / "bad.json"
    path.write_bytes(data if isinstance(data, bytes) else json.dumps(data).encode())
    done = planestat("status", "--snapshot", path)
    equal(done.returncode, 3)
    contains(done.stdout, str(path))
    return done.stdout


def test_faulty_node_reads_the_same_from_its_snapshot():
    node = gpu_node(4, roce=True)
    node.train("0000:24:00.0", width=8)
    node.net("rail0", mtu=1500)
    node.ib("mlx5_2", "ports/1/counters", link_downed=255, port_xmit_data=2**61)
    round_trip(node, node.planes + "    mtu: 4200\n  external:\n    ports: [gone0]\n"
               "waivers:\n  - {code: port-missing, reason: on order, expires: 2099-01-01}\n")


def test_node_with_no_map_reads_the_same():
    round_trip(small_node(), None)


def test_real_server_reads_the_same():
    node = h100()
    round_trip(node, node.planes)


def test_version_1_still_opens_whole():
    status = ask("status", "--snapshot", STORED)
    has(only(status["planes"], name="compute"), rdma={"tx_bytes": 2**63 + 4, "rx_bytes": 7000})
    has(only(status["ports"], netdev="rail1"), device="mlx5_1", pci="0000:24:00.0",
        planes=["compute"], stale=["timeouts"], saturated=["link_downs"], link_downs=255)
    has(only(ask("ports", "--snapshot", STORED)["priorities"], netdev="rail1", priority=3),
        pause="on", rx_paused_percent=12.5)
    findings = ask("findings", "--snapshot", STORED)
    has(only(findings["findings"]), code="gpu-leak-tcp", peers=["198.18.0.131"], pids=[4242, 4243],
        user="trainer7", job=88177, container="9d" * 32, bytes=3 << 40,
        since="2027-01-02T02:41:07Z")
    for job, wanted in ("88177", findings["findings"]), ("1", []):
        has(ask("findings", "--snapshot", STORED, "--job", job), findings=wanted)
    equal(findings["exit"], 2)

    report = ask("report", "--snapshot", STORED)
    has(only(report["ports"], netdev="rail0"), mac="02:00:00:01:00:01", switch="leaf-00-0",
        switch_port="swp1", speed_mbps=400000, mtu_bytes=4200, numa_node=0)
    has(only(report["networks"], netdev="rail0"), addresses=["198.18.0.2/26"],
        routes=["default via 198.18.0.1 table 100", "198.18.0.0/26"])
    has(only(report["cards"], netdev="rail0"), firmware="28.39.1002", optics_serial="MT2301FT04217")
    has(report["versions"], bios="1.4.2", bmc_firmware="1.13")
    equal([event["kind"] for event in report["events"]], ["link-down", "route"])


def test_keys_that_are_absent_read_as_unknown_and_new_ones_are_passed_over():
    snapshot = member(1)
    snapshot["ports"] = [{"netdev": p["netdev"], "device": p["device"], "port": p["port"],
                          "pci": p["pci"], "colour": "blue"} for p in snapshot["ports"]]
    del snapshot["hardware"], snapshot["routing"]
    path = save(snapshot)
    has(only(ask("status", "--snapshot", path)["ports"], netdev="rail0"), tx_packets=None,
        rdma={"tx_bytes": None, "rx_bytes": None}, symbol_errors=None)
    has(only(ask("report", "--snapshot", path)["ports"], netdev="rail0"), numa_node=None, mac=None)


def test_saved_by_windows_or_reformatted_it_reads_the_same():
    wanted = ask("status", "--snapshot", STORED)
    text = json.dumps(json.loads(STORED.read_text()), indent="\t", sort_keys=True)
    path = scratch() / "node.json"
    path.write_bytes(f"\ufeff\n{text}\n\n".replace("\n", "\r\n").encode())
    equal(ask("status", "--snapshot", path), wanted)
    contains(run(f"cat {STORED} | {PLANESTAT} status --snapshot -").stdout, "rail1")


def test_bad_files_are_refused_with_the_cause():
    good = member(1)
    text = json.dumps(good).encode()
    for data, why in [
        (b"", "empty"), (text[:5000], "cut short"), (text + b"\n" + text, "line 2: more follows"),
        (text.decode().encode("utf-16"), "UTF-8"), (b"gpu001: " + text, "not a snapshot"),
        ({"planes": []}, "not a snapshot"), (good | {"version": 2}, "version 2"),
        (b'{"a":' * 100000, "nested deeper"), (b"{" + b" " * (9 << 20), "limit of 8 MiB"),
        (b'{"a":[' + b"{}," * 200000, "limit of 100000 objects"),
        (good | {"ports": good["ports"][:1] * 257}, "ports: more than 256"),
        (good | {"ports": [{}, {"netdev": "x" * 16}]}, "ports[1].netdev: longer than 15"),
        (good | {"agent_pid": -1}, "agent_pid: expected a number"),
        (good | {"findings": [{"severity": "dire"}]}, '"dire" is none of info, warning, fault'),
        (good | {"map": {"path": "m.yaml", "text": "plains: {}"}}, "its map: m.yaml:1"),
        (good | {"node": {"links": good["node"]["links"] * 2}}, "an ifindex of its own"),
    ]:
        contains(refusal(data), why)


def places(value):
    for key in (value if isinstance(value, dict) else range(len(value))):
        yield value, key
        if isinstance(value[key], (dict, list)):
            yield from places(value[key])


def mutant(rng):
    """Mostly of the right type, so that it gets past the reader and reaches the rules."""
    snapshot = json.loads(STORED.read_text())
    spots = list(places(snapshot))[3:]
    for parent, key in rng.sample(spots, rng.choice([1, 10, 100])):
        old = parent[key]
        alike = [p[k] for p, k in spots if k == key and type(p[k]) is type(old)]
        if isinstance(old, bool):
            parent[key] = not old
        elif isinstance(old, int):
            parent[key] = rng.choice([0, 1, 2, 7, None, *alike[:3]])
        elif rng.random() < 0.01:
            parent[key] = rng.choice([-1, 2**64, 1e300, "%s%n", [[]], {}])
        elif key not in ("node", "text") and old is not None:
            parent[key] = rng.choice([None, *rng.choices(alike, k=5)])
    return snapshot


def test_no_mutation_crashes_a_command():
    rng, directory = random.Random(int(os.environ.get("SEED", 1))), scratch()
    paths = [save(mutant(rng) | {"host": f"n{n}"}, directory) for n in range(150)]
    answer = ask("diff", directory)
    refused = {file["file"] for file in answer["unreadable"]}
    assert 10 < len(refused) < 100, refused
    for path in [path for path in paths if str(path) not in refused][:25]:
        for words in [*map(str.split, READERS), ["report", "--redact", "--format", "html"]]:
            done = planestat(*words, "--snapshot", path)
            assert 0 <= done.returncode <= 3 and "Sanitizer" not in done.stdout and \
                "runtime error" not in done.stdout, (words, path.name, done.stdout[-3000:])


def test_another_map_judges_the_saved_node_but_not_its_traffic():
    node = gpu_node(2, roce=True)
    path = save(take(node))
    stricter = node.planes + "    mtu: 9000\n"
    wanted = node.ask("audit", planes=stricter)
    assert wanted["exit"] and not ask("audit", "--snapshot", path)["exit"]
    equal(ask("audit", "--snapshot", path, "--map", node.map), wanted)
    for command in "status", "ports", "findings":
        done = planestat(command, "--snapshot", path, "--map", node.map)
        equal(done.returncode, 3)
        contains(done.stdout, "only audit and report")
    contains(planestat("audit", "--snapshot", path, "--probe").stdout, "does not go with --probe")
    contains(node.run("audit", "--snapshot", path).stdout, "does not go with --root")


def test_output_file_is_whole_or_as_it_was():
    node, directory = small_node(), scratch()
    path, link = directory / "node.json", directory / "latest"
    path.write_text("old")
    path.chmod(0o640)
    link.symlink_to(path)
    done = run([PLANESTAT, "snapshot", "--root", node.root, "-o", path], check=False,
               preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)))
    equal((done.returncode, path.read_text()), (3, "old"))
    contains(done.stdout, f"cannot write {path}: File too large")

    equal(node.run("snapshot", "-o", link).returncode, 0)
    equal((json.loads(path.read_text())["version"], path.stat().st_mode & 0o777), (1, 0o640))
    equal((sorted(directory.iterdir()), link.is_symlink()), ([link, path], True))
    contains(node.run("snapshot", "-o", directory / "no/such").stdout, "No such file")


tap.main()
