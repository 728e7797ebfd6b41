# SPDX-License-Identifier: GPL-2.0-only
"""The lab's links and addresses. Running this module sets up the node."""
import collections
import os

from .shell import ip, run, write
from .tap import defer, linux_is

Link = collections.namedtuple("Link", "netdev device length a b a6 b6")

MGMT = Link("mgmt0", "rxe_mgmt", 25, "192.0.2.11", "192.0.2.12",
            "2001:db8::11", "2001:db8::12")
STOR = Link("stor0", "rxe_stor", 24, "198.51.100.11", "198.51.100.12",
            "2001:db8:1::11", "2001:db8:1::12")
RAIL0 = Link("rail0", "rxe_rail0", 25, "203.0.113.11", "203.0.113.12",
             "2001:db8:2::11", "2001:db8:2::12")
RAIL1 = Link("rail1", "rxe_rail1", 25, "203.0.113.139", "203.0.113.140",
             "2001:db8:3::11", "2001:db8:3::12")
LINKS = [MGMT, STOR, RAIL0, RAIL1]
OVERLAY_SOURCE_PORT = 47000
HAS_TCX = linux_is("6.6")


def add_rxe(link):
    run(["rdma", "link", "add", link.device, "type", "rxe", "netdev", link.netdev])


def add_address(address, netdev):
    ip(f"address add {address} dev {netdev}")
    defer(ip, f"address del {address} dev {netdev}")


def add_link(name, description):
    ip(f"link add {name} {description}")
    defer(ip, f"link del {name}")


def add_vlan(address):
    add_link("mgmt0.100", "link mgmt0 type vlan id 100")
    ip("link set mgmt0.100 up", f"address add {address}/30 dev mgmt0.100")


def add_pod(published=45000):
    """The namespace "pod", behind a veth and NAT that changes ports too. One port is published."""
    ip("netns add pod")
    defer(ip, "netns del pod")
    add_link("pod0", "type veth peer name eth0 netns pod")
    ip("address add 198.18.0.1/24 dev pod0", "link set pod0 up")
    run("printf '%s\\n' 'address add 198.18.0.2/24 dev eth0' 'link set eth0 up'"
        " 'route add default via 198.18.0.1' | ip -n pod -batch -")
    write("/proc/sys/net/ipv4/ip_forward", "1")
    defer(write, "/proc/sys/net/ipv4/ip_forward", "0")
    run(["nft", f"""table ip pods {{
        chain out {{ type nat hook postrouting priority 100;
                     ip saddr 198.18.0.2 masquerade fully-random; }}
        chain in {{ type nat hook prerouting priority -100;
                    iif mgmt0 tcp dport {published} dnat to 198.18.0.2:{published + 1}; }}; }}"""])
    defer(run, "nft delete table ip pods")


def add_overlay(remote, address):
    port = OVERLAY_SOURCE_PORT
    add_link("overlay", f"type vxlan id 7 remote {remote} dstport 4789 srcport {port} {port + 1}")
    ip(f"address add {address}/24 dev overlay", "link set overlay up")


def apply_rules(commands):
    """Runs a fix that adds source rules and ARP settings, until the case ends."""
    defer(run, "sysctl -w net.ipv4.conf.all.arp_ignore=0 net.ipv4.conf.all.arp_announce=0;"
          " for table in $(ip rule | awk '!/from all/ { print $NF }');"
          " do ip rule del table $table; ip route flush table $table; done")
    run(f"{commands} && ip neighbour flush all")


def set_up():
    node = os.uname().nodename
    commands = ["link set lo up"]
    for i, link in enumerate(LINKS):
        commands += [f"link set eth{i} name {link.netdev}",
                     f"link set {link.netdev} up",
                     f"address add {getattr(link, node)}/{link.length} dev {link.netdev}",
                     f"address add {getattr(link, node + '6')}/64 dev {link.netdev}"]
    # Node b stands in for the gateway, so that node a has a default route to infer from.
    ip(*commands, *[f"route add default via {MGMT.b}"] * (node == "a"))
    write("/tmp/rxe", "".join(f"link add {k.device} type rxe netdev {k.netdev}\n" for k in LINKS))
    run(["rdma", "-b", "/tmp/rxe"])


if __name__ == "__main__":
    set_up()
