# SPDX-License-Identifier: GPL-2.0-only
"""planestat bench between the lab's two nodes, and the faults that it should name."""
import json
import socket
import struct
import subprocess

from . import peer, rdma
from .shell import ip, read, run, spawn, write
from .tap import contains, defer, eventually

PORT = 18525
# Any link of the lab passes this mark, and a short test is enough to see that.
QUICK = "-w", "1M", "-n", "24"

_listener = None


def start_listener(*arguments, planes=None, program="planestat", **options):
    """On either node. Returns once it listens."""
    global _listener
    if planes:
        write("/tmp/listener.yaml", planes)
        arguments += "--map", "/tmp/listener.yaml"
    _listener = spawn([program, "bench", "--listen", *arguments], **options)
    contains(_listener.stdout.readline(), "listening")
    return _listener.pid


def end_of_listener():
    """Its exit code and its output."""
    output = _listener.communicate(timeout=30)[0]
    return _listener.returncode, output


def listen(*arguments, **options):
    return peer.call(start_listener, *arguments, **options)


def start(*arguments, planes=None, program="planestat", **options):
    if planes:
        write("/tmp/bench.yaml", planes)
        arguments += "--map", "/tmp/bench.yaml"
    return spawn([program, "bench", "--json", *arguments], stderr=subprocess.PIPE, **options)


def outcome(process):
    """Its JSON, with its exit code under "exit" and what else it said under "log"."""
    output, log = process.communicate(timeout=100)
    assert output.startswith("{") and "Sanitizer" not in log and "runtime error" not in log, log
    return {**json.loads(output), "exit": process.returncode, "log": log}


def bench(*arguments, listener=(), theirs=None, **options):
    """A whole run to node b, whose listener has its own arguments and map."""
    listen(*listener, planes=theirs, program=options.get("program", "planestat"),
           env=options.get("env"))
    return outcome(start("b", *arguments, **options))


def codes(answer):
    return [finding["code"] for finding in answer["findings"]]


def change(command, undo):
    run(command)
    defer(run, undo)


def limit_rate(netdev, mbit):
    change(f"tc qdisc replace dev {netdev} root tbf rate {mbit}mbit burst 32k limit 4m",
           f"tc qdisc del dev {netdev} root")


def limit_address(netdev, address, mbit, others_mbit):
    """What is sent from or to that address has a rate of its own."""
    change(f"tc qdisc add dev {netdev} root handle 1: htb default 1",
           f"tc qdisc del dev {netdev} root")
    for number, rate in (1, others_mbit), (2, mbit):
        run(f"tc class add dev {netdev} parent 1: classid 1:{number} htb rate {rate}mbit burst 32k")
    for end in "src", "dst":
        run(f"tc filter add dev {netdev} parent 1: protocol ip u32 match ip {end} {address} flowid "
            "1:2")


def set_mtu(netdev, mtu):
    old = read(f"/sys/class/net/{netdev}/mtu").strip()
    ip(f"link set {netdev} mtu {mtu}")
    defer(ip, f"link set {netdev} mtu {old}")


def drop(netdev, match=""):
    """Loses the RoCE packets that arrive on a netdev."""
    change("nft 'add table inet lost;"
           "add chain inet lost in { type filter hook input priority 0; };"
           f"add rule inet lost in iifname {netdev} udp dport 4791 {match} drop'",
           "nft flush ruleset")


def message(kind, body=b"{}", version=1):
    return b"planestat-bench\n" + struct.pack(">HHI", version, kind, len(body)) + body


def call(data):
    connection = socket.create_connection(("b", PORT), timeout=20)
    defer(connection.close)
    connection.sendall(data)
    return connection


def perftest_command(program, link, address, port, options):
    return [program, "-F", "-d", link.device, "-x", rdma.gid_index(link.device, address),
            "-p", str(port), *map(str, options)]


def serve_perftest(program, link, address, port, options):
    spawn(perftest_command(program, link, address, port, options))
    eventually(lambda: contains(run("ss -ltn").stdout, f":{port}"))
