#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-only
"""The cost per packet of a live agent's tc programs, beside the yardstick.

Runs natively, in network and mount namespaces of its own, with a map of all
five roles. The module, the socket hooks and the probes are system-wide, so
they are left out; none runs for a packet.
"""
import json
import os
import re
import socket
import subprocess
import sys
import time

PLANESTAT = "build/planestat"
MAP = """
planes:
  oob: {subnets: [192.0.2.224/27]}
  inband: {ports: [mgmt0], subnets: [192.0.2.0/25, "2001:db8::/48"]}
  external: {ports: [mgmt0], subnets: [0.0.0.0/0]}
  storage: {ports: [stor0], subnets: [198.51.100.0/24]}
  compute: {ports: ["rail*"], subnets: [203.0.113.0/24]}
"""


def run(command):
    return subprocess.run(command, shell=True, check=True, text=True,
                          stdout=subprocess.PIPE).stdout


def ask(command):
    return json.loads(run(f"{PLANESTAT} {command} --json"))


def program_id(agent, name):
    """The agent's own program, not that of another agent on this machine."""
    for fd in os.listdir(f"/proc/{agent.pid}/fdinfo"):
        with open(f"/proc/{agent.pid}/fdinfo/{fd}") as info:
            found = re.search(r"prog_type:.*prog_id:\s*(\d+)", info.read(), re.S)
        if found and f" {name} " in run(f"bpftool prog show id {found[1]}"):
            return found[1]
    sys.exit(f"the agent has no {name} program")


def measure(agent):
    while not os.path.exists("/run/planestat/agent.sock"):
        if agent.poll() is not None:
            sys.exit("the agent did not start")
        time.sleep(0.05)

    report = run("build/tests/bench/pktcost build/tests/bench/baseline.bpf.o "
                 f"{socket.if_nametoindex('mgmt0')} "
                 f"{program_id(agent, 'ps_egress')} {program_id(agent, 'ps_ingress')}")
    print(report, end="")

    sent = tuple(map(int, re.search(r"(\d+) sent, (\d+)", report).groups()))
    port = ask("status")["ports"][0]
    flows = ask("flows")["flows"]
    in_totals = (port["tx_packets"], port["rx_packets"])
    in_flows = tuple(sum(f[key] for f in flows) for key in ("tx_packets", "rx_packets"))
    if not sent == in_totals == in_flows:
        sys.exit(f"but the totals hold {in_totals}, and the flows {in_flows}")
    print(f"every one is in the totals, and in one of {len(flows)} flows")


def main():
    if sys.argv[1:] != ["inside"]:
        unshare = ["sudo"] * (os.geteuid() != 0) + ["unshare", "--net", "--mount"]
        os.execvp(unshare[0], unshare + [sys.argv[0], "inside"])

    run("mount -t sysfs sysfs /sys && mount -t tmpfs tmpfs /run"
        " && mount -t tmpfs tmpfs /var/lib")
    for i, name in enumerate(["mgmt0", "stor0"] + [f"rail{n}" for n in range(8)]):
        run(f"ip link add {name} type veth peer name far{i}")
    with open("/run/planes.yaml", "w") as file:
        file.write(MAP)

    with subprocess.Popen([PLANESTAT, "agent", "--map", "/run/planes.yaml",
                           "--disable", "module,owners,verbs"],
                          stderr=subprocess.DEVNULL) as agent:
        try:
            measure(agent)
        finally:
            agent.terminate()


main()
