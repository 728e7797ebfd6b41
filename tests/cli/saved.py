# SPDX-License-Identifier: GPL-2.0-only
"""Snapshots of a made-up RoCE cluster, with what only a live node gives: counters, QoS, routes.

A rack has its own leaf for each rail, and its own subnets and gateways.
"""
import functools
import ipaddress
import json
import pathlib
import tempfile

import tree
from lib.shell import run
from lib.tap import defer
from nodes import gpu_node

LINE = 50e9
DSCP = "".join(str(value // 8) for value in range(64))


def planestat(*arguments):
    return run([tree.PLANESTAT, *arguments], check=False)


def ask(*arguments):
    done = planestat(*arguments, "--json")
    assert done.stdout.startswith("{"), done.stdout
    return {**json.loads(done.stdout), "exit": done.returncode}


def scratch():
    directory = tempfile.TemporaryDirectory()
    defer(directory.cleanup)
    return pathlib.Path(directory.name)


def save(snapshot, directory=None, name=None):
    path = (directory or scratch()) / f"{name or snapshot['host']}.json"
    path.write_text(json.dumps(snapshot, separators=(",", ":")))
    return path


def take(node, planes=None):
    done = node.run("snapshot", planes=planes or node.planes)
    assert done.returncode == 0, done.stdout
    return json.loads(done.stdout)


def counters(**per_second):
    """As mlx5 has them, with priority 3 lossless; idle but for per_second."""
    def values(value):
        pairs = [("rdma", "bytes"), ("ip", "bytes"), ("pause", "frames")]
        found = {f"{name}_{way}_{unit}": value for name, unit in pairs for way in ("tx", "rx")}
        for way in "tx", "rx":
            found |= {f"pfc_{way}_{unit}": on_priority(value) for unit in ("frames", "us")}
            found[f"priority_{way}_bytes"] = [0, 0, 0, value, 0, 0, 0, 0]
        return found | dict.fromkeys(
            "xmit_wait_ticks link_downs symbol_errors receive_errors transmit_discards "
            "cnp_sent_packets cnp_handled_packets ecn_marked_packets out_of_sequence_packets "
            "sequence_errors timeouts rnr_naks carrier_downs".split(), 0)

    return {"totals": values(123456789012), "per_second": values(0) | per_second,
            "stale": [], "saturated": []}


def on_priority(value):
    return [None] * 3 + [value] + [None] * 4


def port(snapshot, netdev):
    return next(p for p in snapshot["hardware"]["ports"] if p["netdev"] == netdev)


def measured(snapshot, netdev):
    return next(p for p in snapshot["ports"] if p["netdev"] == netdev)


def ifindex(snapshot, netdev):
    return next(link["ifindex"] for link in snapshot["node"]["links"] if link["name"] == netdev)


def route(snapshot, netdev, to, gateway=None, table=254, metric=0, protocol=None):
    return {"to": to, "gateway": gateway, "ifindex": ifindex(snapshot, netdev), "table": table,
            "metric": metric, "type": "unicast",
            "protocol": protocol or ("static" if gateway else "kernel")}


@functools.cache
def _template(rails):
    snapshot = take(gpu_node(rails, roce=True))
    for details in snapshot["hardware"]["ports"]:
        if details["netdev"]:
            details["net"] |= {"fec": "rs", "lanes": 4, "global_pause": False, "trust": "dscp",
                               "pfc_priorities": [3], "ecn_priorities": [3],
                               "dscp_priorities": DSCP}
            measured(snapshot, details["netdev"]).update(counters=counters(), pfc_priorities=[3])
    snapshot["map"]["path"] = "/etc/planestat/planes.yaml"
    snapshot["hardware"] |= {"vendor": "Example", "product": "G8", "bios": "1.4.2"}
    snapshot["routing"]["unread"] = None
    return json.dumps(snapshot)


def _connect(snapshot, netdev, network, host, table=None):
    """An address, and what goes with it."""
    routing, index = snapshot["routing"], ifindex(snapshot, netdev)
    own, gateway = str(network[host + 2]), str(network[1])
    snapshot["node"]["addresses"].append({"address": f"{own}/26", "ifindex": index})
    routing["routes"] += [route(snapshot, netdev, str(network)),
                          route(snapshot, netdev, "0.0.0.0/0", gateway, table or 254)]
    routing["netconfs"].append({"ifindex": index, "arp_ignore": 1, "arp_announce": 2,
                                "arp_filter": 0, "rp_filter": 2})
    routing["lookups"] += [
        {"kind": kind, "to": gateway, "from": source, "home": source and index, "scope_bits": 122,
         "ifindex": index, "gateway": None, "route_bits": 122, "table": 254, "local": False}
        for kind, source in (("unbound", None), ("source", own), ("device", own))]
    if table:
        routing["rules"].append({"priority": table, "from": f"{own}/32", "to": "0.0.0.0/0",
                                 "table": table})
    return gateway


def member(number, rails=4, rack_size=4):
    """Node number, from 1."""
    rack, place = divmod(number - 1, rack_size)
    snapshot = json.loads(_template(rails).replace("02:00:00:01:", f"02:00:{number >> 8:02x}:"
                                                   f"{number & 255:02x}:")
                          .replace("0200:0001:", f"0200:{number:04x}:"))
    snapshot["host"] = f"gpu{number:03}"
    first = int(ipaddress.ip_address("198.18.0.0")) + rack * 1024
    networks = [ipaddress.ip_network((first + 64 * n, 26)) for n in range(rails + 1)]
    gateway = _connect(snapshot, "bond0", networks[rails], place)
    snapshot["routing"]["routes"].append(route(snapshot, "bond0", "198.51.100.0/24", gateway))
    for rail in range(rails):
        _connect(snapshot, f"rail{rail}", networks[rail], place, 100 + rail)
        port(snapshot, f"rail{rail}")["neighbour"] = {
            "source": "lldp", "name": f"leaf-{rack:02}-{rail}", "port": f"swp{place + 1}",
            "id": f"02:ff:00:00:{rack:02x}:{rail:02x}"}
    return snapshot
