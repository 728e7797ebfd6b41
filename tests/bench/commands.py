#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-only
"""Natively: the agent's CPU and memory, each command's time in ms, and how soon a leak is found."""
import statistics
import sys
import time

sys.path.insert(0, "tests/guest")
from lib import frames, metrics, native, openings, tap, timing, traffic  # noqa: E402
from lib.product import Agent  # noqa: E402
from lib.shell import ip, sh  # noqa: E402


def node(ports, flows, interfaces):
    tap.enter_scope()
    native.add_ports(ports)
    ip(*[f"link add pod{n} up group 7 type veth peer name pod{n} netns far"
         for n in range(interfaces)])
    if interfaces:
        tap.defer(ip, "link del group 7")
    pid = native.agent("--listen", metrics.ADDRESS).process.pid
    load = timing.flows(flows)

    def send():
        frames.transmit("mgmt0", load)

    send()
    time.sleep(6)
    figures = {"agent, % of a core": 100 * timing.share_of_a_core(pid, 20, send),
               "agent, MB resident": timing.resident_mb(pid)}
    figures |= timing.all_commands(Agent.MAP, 7, send)
    tap.leave_scope()
    return figures


def leak_to_finding():
    """From the last byte of a leak that just passes the threshold, to the agent's own log."""
    native.add_ports()
    sh("ip address add 192.0.2.1/25 dev mgmt0; ip -n far address add 192.0.2.2/25 dev mgmt0")
    traffic.serve("far")
    delays = []
    for n in range(10):
        tap.enter_scope()
        agent = native.agent(planes=native.MAP + "thresholds: {leak_bytes: 16 MiB}\n")
        link = traffic.connect("192.0.2.2", opening=openings.NCCL)
        traffic.pour(link, 8 * traffic.MIB)
        time.sleep(0.5 + n / 10)
        assert "gpu-leak-tcp" not in agent.log()
        traffic.pour(link, 9 * traffic.MIB)
        began = time.monotonic()
        while "gpu-leak-tcp" not in agent.log():
            time.sleep(0.005)
        delays.append(time.monotonic() - began)
        link.close()
        tap.leave_scope()
    print(f"leak to finding: median {statistics.median(delays):.2f} s, longest {max(delays):.2f} s")


def measure():
    timing.show({"2 ports": node(["mgmt0", "rail0"], 10, 0),
                 "12 ports": node(native.PORTS, 1000, 0),
                 "10,000 flows": node(native.PORTS, 10000, 200),
                 "100,000 flows": node(native.PORTS, 100000, 2000)})
    leak_to_finding()


native.main(measure)
