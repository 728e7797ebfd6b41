# SPDX-License-Identifier: GPL-2.0-only
"""make bench, in the lab: what watching a 12-port node asks of its firmware."""
import time
import urllib.request

from . import fakehca, tap
from .network import LINKS
from .product import Agent, load_module
from .shell import read, sh, spawn

MAP = 'planes: {inband: {ports: [mgmt0]}, compute: {ports: ["mlx5_*"]}}'
KINDS = "pma", "hw_stats", "query_port", "ethtool", "pause", "pfc"
SECONDS = 10


def report(name, node, samples, action):
    def totals():
        counts = [hca.queries() for hca in node]
        return [sum(count[kind] for count in counts) for kind in KINDS]

    before = totals()
    action()
    per_sample = [(b - a) / len(node) / samples for a, b in zip(before, totals())]
    print(f"{name:<26}" + "".join(f"{n:>11.1f}" for n in per_sample), flush=True)


def scrape():
    with urllib.request.urlopen("http://127.0.0.1:9100/metrics") as reply:
        assert b"node_infiniband_port_data_transmitted_bytes_total" in reply.read()


def node_exporter(node):
    spawn(["prometheus-node-exporter", "--web.listen-address=127.0.0.1:9100",
           "--collector.disable-defaults", "--collector.infiniband"])
    tap.eventually(lambda: tap.contains(sh("ss -ltn"), ":9100"), 60)
    report("node_exporter, a scrape", node, 3, lambda: [scrape() for _ in range(3)])


def planestat(node, module):
    if module:
        load_module()
    agent = Agent(planes=MAP)
    time.sleep(3)
    report(f"planestat, {'module' if module else 'no module'}", node, SECONDS,
           lambda: time.sleep(SECONDS))
    return read(f"/proc/{agent.process.pid}/status").split("VmRSS:")[1].split()[0]


def main():
    # node_exporter gives up on every device when one lacks a file, as Soft-RoCE's do.
    for link in LINKS:
        sh(f"rdma link del {link.device}")
    fakehca.load()
    node = fakehca.dgx_h100("roce")
    print("\ndriver calls for a port:  " + "".join(f"{kind:>11}" for kind in KINDS))
    for measure, *arguments in [node_exporter], [planestat, False], [planestat, True]:
        tap.enter_scope()
        resident = measure(node, *arguments)
        tap.leave_scope()
    print(f"planestat's are for each second. The agent had {resident} kB resident.")


try:
    main()
finally:
    tap.leave_scope()
