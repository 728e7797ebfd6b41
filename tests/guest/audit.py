#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-only
"""The audit and map init on NICs, bonds, VLANs and VRFs. tests/cli/routing.py has the rest."""
from lib import tap
from lib.network import MGMT, RAIL0, RAIL1, add_link
from lib.product import NOBODY, lab_map, planestat
from lib.shell import ip, run, write
from lib.sites import Audit, Site, batch
from lib.tap import contains, defer, equal, eventually, has, only

PROGRAM = "/usr/local/bin/planestat"


def setup():
    run("modprobe -a veth bridge 8021q vrf; modprobe bonding max_bonds=0")


def audit(planes, *arguments, **options):
    write("/tmp/audit.yaml", planes)
    return Audit(planestat("audit", "--json", "--map", "/tmp/audit.yaml", *arguments, **options))


def test_the_lab_passes_and_is_probed_without_privileges():
    planes = lab_map("    cross_rail: forbid\n"
                     f"    must_reach: [{RAIL0.b}, {RAIL1.b}, '[{RAIL1.b6}]:9']\n")
    done = audit(planes, "--probe", **NOBODY).quiet()
    equal([c["outcome"] for c in done.checks if c["name"] == "endpoint"], ["passed"] * 3)
    has(done.check("egress", "203.0.113.0/24"), detail="compute leaves by rail0, rail1")
    equal(done.exit, 0)
    equal({f["code"] for f in audit(lab_map()).findings}, {"rails-unrouted"})


def test_a_draft_follows_mounts_and_vlans_and_outlasts_a_rename():
    add_link("mgmt0.7", "link mgmt0 up type vlan id 7")
    add_link("mgmt0.8", "link mgmt0 up type vlan id 8")
    ip("address add 10.7.0.1/24 dev mgmt0.7")
    equal([f["netdev"] for f in audit(lab_map("    cross_rail: forbid\n")).findings
           if f["code"] == "vlan-unowned"], ["mgmt0.7", "mgmt0.8"])

    # The mount table is all that is read of a storage client.
    write("/tmp/mounts", "srv:/data /data nfs4 rw,clientaddr=10.7.0.1,addr=198.51.100.12 0 0\n"
          f"srv:/home /home nfs rw,mountaddr=10.7.0.2,addr={MGMT.b} 0 0\n")
    planes = run(["unshare", "-m", "sh", "-c",
                  "mount --bind /tmp/mounts /proc/$$/mounts && exec planestat map init"]).stdout
    contains(planes, "stor0, rxe_stor: nfs uses it", "services: [nfs]", "cross_rail: forbid",
             '"0000:00:10.0 vlan 7"', "subnets: [10.7.0.0/24]", "speed: 10G")
    assert "still finds" not in planes, planes
    ip("link set mgmt0.7 down", "link set mgmt0.7 name campus up")
    defer(ip, "link set campus down", "link set campus name mgmt0.7")
    equal(audit(planes).quiet().exit, 0)


def test_management_and_storage_share_a_bond():
    site = Site(PROGRAM, """planes:
      inband: {ports: [bond0], subnets: [192.0.2.0/24]}
      storage: {ports: [bond0, eth1 vlan 20], subnets: [198.51.100.0/24, 10.20.0.0/24]}""",
                "link add bond0 up type bond mode active-backup miimon 100",
                *[f"link set eth{n} {step}" for n in (0, 1) for step in ("down", "master bond0")],
                "link add nas link bond0 up type vlan id 20", "address add 10.20.0.1/24 dev nas",
                "address add 192.0.2.11/24 dev bond0", "route add default via 192.0.2.1",
                eth0="", eth1="")
    done = site.audit().quiet()
    has(done.check("egress", "198.51.100.0/24"), detail="storage leaves by bond0")
    has(done.check("vlan", "nas"), detail="it serves storage")
    site.ip("route add 192.0.2.128/25 dev nas")
    site.mend("wrong-egress", netdev="nas", expected_plane="inband")


def test_nics_that_share_a_prefix_need_no_map():
    for netdev, address in ("stor0", "10.8.0.1/24"), ("rail0", "10.8.0.2/24"):
        add_link(f"{netdev}.8", f"link {netdev} up type vlan id 8")
        ip(f"address add {address} dev {netdev}.8")
    done = run(["unshare", "-m", "sh", "-c", "mount -t tmpfs none /etc/planestat && "
                "mount -t tmpfs none /sys/class/infiniband && exec planestat audit --json"],
               check=False)
    finding = only(Audit(done).findings, code="shared-subnet", severity="warning")
    contains(finding["summary"], "10.8.0.0/24 with no source rules")
    contains(finding["fix"], "ip rule add from 10.8.0.2")


def in_vrf(netdev, table, *addresses):
    return [f"link add vrf{table} up type vrf table {table}",
            f"link set {netdev} master vrf{table}",
            f"route add unreachable default metric 9999 table {table}",
            *[f"address add {address} dev {netdev}" for address in addresses]]


def test_a_vrf_for_each_rail_and_for_management():
    site = Site(PROGRAM, """planes:
      inband: {ports: [mgmt0], subnets: [192.0.2.0/24]}
      storage: {ports: [stor0], subnets: [198.51.100.0/24, "2001:db8:1::/64"]}
      compute: {ports: [rail0, rail1], subnets: [203.0.113.0/24, "2001:db8:2::/64"]}""",
                *in_vrf("mgmt0", 10, "192.0.2.11/24"), "route add default via 192.0.2.1 table 10",
                *in_vrf("stor0", 11, "198.51.100.11/24", "2001:db8:1::11/64"),
                *in_vrf("rail0", 12, "203.0.113.1/24", "2001:db8:2::1/64"),
                *in_vrf("rail1", 13, "203.0.113.2/24", "2001:db8:2::2/64"),
                mgmt0="", stor0="", rail0="", rail1="")
    site.sh("echo nameserver 10.0.0.53 >/etc/resolv.conf; sysctl -w net.ipv4.ip_forward=1")
    done = site.audit().quiet()
    for subnet in "203.0.113.0/24", "2001:db8:2::/64":
        has(done.check("egress", subnet), detail="compute leaves by rail0, rail1")
    has(done.check("dns", "10.0.0.53"), detail="it is reached by mgmt0 (inband)")
    has(done.check("forwarding", "IPv4"), outcome="passed")

    site.sh("sysctl -w net.ipv4.ip_forward=0; "
            + batch(["route add 198.51.100.64/26 dev mgmt0 table 11"]))
    contains(site.mend("wrong-egress")["evidence"], "vrf vrf11")
    site.ip("link add blue up type vrf table 99")
    site.audit().sole("vrf-unowned", netdev="blue")


def test_preflight_keeps_sockets_off_a_rail_in_a_vrf():
    site = Site(PROGRAM, "planes: {inband: {ports: [mgmt0]}, compute: {ports: [rail0]}}",
                *in_vrf("rail0", 12, "203.0.113.1/24"), rail0="", mgmt0="192.0.2.11/24")
    eventually(lambda: contains(site.run("preflight").stdout, "NCCL would advertise rail0",
                                "is in a VRF"))
    contains(site.run("preflight", "--env").stdout, "NCCL_SOCKET_IFNAME==mgmt0",
             "GLOO_SOCKET_IFNAME=mgmt0", "btl_tcp_if_include=mgmt0")


tap.main(setup)
