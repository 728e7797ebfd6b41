#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-only
"""How long an audit takes, natively, on nodes of veths in namespaces of their own."""
import statistics
import sys

sys.path.insert(0, "tests/guest")
from lib import tap  # noqa: E402
from lib.sites import Site  # noqa: E402

PLANES = """planes:
  inband: {ports: [mgmt0, mgmt1], subnets: [192.0.2.0/24, "2001:db8::/48"]}
  storage: {ports: [stor0, stor1], subnets: [198.51.100.0/24, "2001:db8:1::/48"]}
  compute: {ports: ["rail*"], subnets: [10.0.0.0/8, "2001:db8:2::/48"]}
"""
TIMER = """python3 -c 'import subprocess, sys, time
for _ in range(11):
    start = time.monotonic()
    subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL)
    print(time.monotonic() - start)'"""


def measure(title, rails, pods=0, routes=0):
    ports = {f"rail{i}": f"10.{i}.0.2/24 2001:db8:2:{i}::2/64" for i in range(rails)}
    for i in range(2):
        ports[f"mgmt{i}"] = f"192.0.2.{128 * i + 2}/25 2001:db8:0:{i}::2/64"
        ports[f"stor{i}"] = f"198.51.100.{128 * i + 2}/25 2001:db8:1:{i}::2/64"
    site = Site("build/planestat", PLANES, "route add default via 192.0.2.1", **ports)
    commands = [f"route add default via 10.{i}.0.1 metric {100 + i}" for i in range(rails)]
    commands += [f"route add 10.{100 + i // 32768}.{i // 128 % 256}.{i % 128 * 2}/31 "
                 f"via 10.{i % rails}.0.1" for i in range(routes)]
    for i in range(pods):
        commands += [f"link add pod{i} up type veth peer name pod{i} netns far",
                     f"route add 172.16.{i // 256}.{i % 256} dev pod{i}",
                     f"address add 172.30.{i // 256}.{i % 256}/32 dev lo"]
    (site.directory / "batch").write_text("\n".join(commands) + "\n")
    site.sh(f"ip -batch {site.directory}/batch; sysctl -w net.ipv4.ip_forward=1")
    site.audit()
    times = site.sh(f"{TIMER} {site.program} audit --map {site.directory}/planes.yaml").split()
    print(f"audit of {title}: {1000 * statistics.median(map(float, times)):.0f} ms")
    tap.leave_scope()
    tap.enter_scope()


measure("12 ports", 8)
measure("36 ports, 1,000 pods and 4,000 routes", 32, 1000, 4000)
measure("12 ports and 200,000 routes", 8, 0, 200000)
