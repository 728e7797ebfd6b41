# SPDX-License-Identifier: GPL-2.0-only
"""For benchmarks: an agent on the host, in network and mount namespaces of its own.

The module, the socket hooks and the probes are system-wide, so they are left out.
"""
import os
import sys

from . import tap
from .product import Agent
from .shell import ip, sh

PORTS = ["mgmt0", "mgmt1", "stor0", "stor1"] + [f"rail{n}" for n in range(8)]
MAP = """
planes:
  oob: {subnets: [192.0.2.224/27]}
  inband: {ports: [mgmt0, mgmt1], subnets: [192.0.2.0/25, "2001:db8::/48"]}
  external: {ports: [mgmt0], subnets: [0.0.0.0/0]}
  storage: {ports: ["stor*"], subnets: [198.51.100.0/24]}
  compute: {ports: ["rail*"], subnets: [203.0.113.0/24]}
"""


def add_ports(names=PORTS):
    """Veths, whose other ends are in the namespace "far"."""
    sh("ip netns add far; ip netns exec far sysctl net.ipv6.conf.default.disable_ipv6=1")
    ip(*[f"link add {name} up type veth peer name {name} netns far" for name in names])
    tap.defer(ip, *[f"link del {name}" for name in names], "netns del far")
    sh("; ".join(f"ip -n far link set {name} up" for name in names))


def agent(*arguments, planes=MAP):
    return Agent("--disable", "module,owners,verbs", *arguments, planes=planes)


def main(measure):
    if sys.argv[1:2] != ["inside"]:
        unshare = ["sudo"] * (os.geteuid() != 0) + ["unshare", "--net", "--mount"]
        os.execvp(unshare[0], unshare + [sys.argv[0], "inside", *sys.argv[1:]])
    os.environ["PATH"] = f"{os.getcwd()}/build:{os.environ['PATH']}"
    sh("mount -t sysfs sysfs /sys && mount -t tmpfs tmpfs /run && mount -t tmpfs tmpfs /var/lib &&"
       "sysctl net.ipv6.conf.default.disable_ipv6=1 && ip link set lo up")
    Agent.MAP, Agent.LOG = "/run/planes.yaml", "/run/agent.log"
    try:
        measure(*sys.argv[2:])
    finally:
        tap.leave_scope()
