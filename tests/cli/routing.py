#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-only
"""The audit's routing checks, against this kernel's own routes and rules. Each fix is run."""
import ipaddress
import json
import random

from lib import tap
from lib.sites import Site
from lib.tap import contains, equal, has, only
from tree import PLANESTAT

PLANES = """\
planes:
  oob: {subnets: [192.0.2.224/27]}
  inband: {ports: [mgmt0], subnets: [192.0.2.0/25, "2001:db8::/64"]}
  storage: {ports: [stor0], subnets: [198.51.100.0/24, "2001:db8:1::/64"]}
"""
ARP = "sysctl -w net.ipv4.conf.all.arp_ignore=1 net.ipv4.conf.all.arp_announce=2"


def node(*commands, planes=PLANES, **ports):
    ports = {"mgmt0": "192.0.2.11/25 2001:db8::11/64",
             "stor0": "198.51.100.11/24 2001:db8:1::11/64", **ports}
    return Site(PLANESTAT, planes, "route add default via 192.0.2.1", *commands, **ports)


def with_rails(addresses, *commands, subnets="203.0.113.0/24", keys=""):
    planes = PLANES + f"  compute: {{ports: ['rail*'], subnets: ['{subnets}'], {keys}}}\n"
    return node(*commands, planes=planes, **{f"rail{i}": a for i, a in enumerate(addresses)})


def stating(site, plane, keys):
    return site.planes.replace(f"{plane}: {{", f"{plane}: {{{keys}, ")


def test_a_stock_node_passes():
    site = with_rails(["203.0.113.1/27", "203.0.113.33/27"],
                      "link add docker0 up type bridge", "address add 172.17.0.1/16 dev docker0",
                      "route add default via 203.0.113.30 dev rail0 proto dhcp metric 200",
                      "route add default via 203.0.113.62 dev rail1 table 7",
                      "rule add from 203.0.113.33 table 7")
    site.sh("""sysctl -w net.ipv4.ip_forward=1; mkdir -p /run/systemd/resolve /etc/chrony
        echo nameserver 127.0.0.53 >/etc/resolv.conf
        echo nameserver 192.0.2.53 >/run/systemd/resolve/resolv.conf
        echo pool pool.example.org iburst >/etc/chrony/chrony.conf""")
    site.listen("0.0.0.0", 22)
    audit = site.audit().quiet()
    has(audit.check("egress", "198.51.100.0/24"), outcome="passed",
        detail="storage leaves by stor0")
    has(audit.check("egress", "2001:db8:1::/64"), outcome="passed")
    has(audit.check("cross-rail", "IPv4"), detail="each rail has a route to the others")
    has(audit.check("dns", "192.0.2.53"), detail="it is reached by mgmt0 (inband)")
    for check in ("forwarding", "IPv4"), ("listeners", "compute"), ("time", "pool.example.org"):
        has(audit.check(*check), outcome="not checked", blind=False)


def test_overlapping_masks_are_split_whichever_route_came_first():
    planes = """planes:
      inband: {ports: [eno1], subnets: [192.0.2.0/25, "2001:db8::/65"]}
      compute: {ports: [fast], subnets: [192.0.2.128/25, "2001:db8:0:0:8000::/65"]}"""
    for ports, expected, actual in [
        (dict(eno1="192.0.2.11/24", fast="192.0.2.139/24"), "compute", "inband"),
        (dict(fast="192.0.2.139/24", eno1="192.0.2.11/24"), "inband", "compute"),
        (dict(eno1="2001:db8::11/64", fast="2001:db8:0:0:8000::11/64"), "compute", "inband"),
    ]:
        ipv4 = "." in ports["eno1"]
        site = Site(PLANESTAT, planes.replace(', "2', ']}#' if ipv4 else ', "2')
                    .replace("192.0.2.0/25, ", "").replace("192.0.2.128/25, ", ""),
                    *["route add default via 192.0.2.1 dev eno1"] * ipv4, **ports)
        finding = site.mend("prefix-overlap", severity="fault", expected_plane=expected,
                            actual_plane=actual)
        assert "NCCL" not in finding["fix"]
        equal("default via 192.0.2.1" in site.sh("ip route"), ipv4)


def test_source_rules_do_not_mend_an_overlap_for_unbound_sockets():
    site = Site(PLANESTAT, """planes:
      inband: {ports: [eno1], subnets: [192.0.2.0/25]}
      compute: {ports: [fast], subnets: [192.0.2.128/25]}""",
                "route add 192.0.2.0/24 dev fast table 5", "rule add from 192.0.2.139 table 5",
                eno1="192.0.2.11/24", fast="192.0.2.139/24")
    site.sh(ARP)
    site.audit().sole("prefix-overlap", netdev="eno1")
    site.ip("route add 192.0.2.128/25 dev fast")
    site.audit().quiet()


def macs_of_rails(site, n):
    """What a peer learns when it asks for each rail's address."""
    site.far("address replace 203.0.113.200/24 dev switch", "neighbour flush dev switch")
    site.sh(f"""ip netns exec far python3 -c 'import socket
for i in range({n}): socket.socket().connect_ex((f"203.0.113.{{i + 1}}", 9))'""")
    return {line.split()[2] for line in site.sh("ip -4 -n far neighbour show dev switch")
            .splitlines()}


def test_rails_in_one_subnet_need_rules_and_arp_settings():
    for n in 2, 8, 16:
        site = with_rails([f"203.0.113.{i + 1}/24" for i in range(n)])
        assert len(macs_of_rails(site, n)) < n
        finding = site.mend("shared-subnet", severity="fault")
        contains(finding["summary"], f"{n} ports share 203.0.113.0/24", "arp_ignore=0")
        equal(len(macs_of_rails(site, n)), n)
    site.ip("rule del from 203.0.113.4")
    contains(site.mend("shared-subnet", netdev="rail3")["summary"], "no source rule for rail3")
    site.sh("sysctl -w net.ipv4.conf.all.arp_announce=0")
    site.mend("shared-subnet", severity="warning")
    with_rails([f"2001:db8:2::{i + 1}/64" for i in range(3)],
               subnets="2001:db8:2::/64").mend("shared-subnet")


def test_a_shared_subnet_on_purpose_passes():
    rules = [command for i in range(16) for command in (
        f"route add 203.0.113.0/24 dev rail{i} table {10 + i}",
        f"rule add from 203.0.113.{i + 1} table {10 + i}")]
    site = with_rails([f"203.0.113.{i + 1}/24" for i in range(16)], *rules)
    site.sh(ARP)
    has(site.audit().quiet().check("prefix", "203.0.113.0/24"), outcome="passed")
    site.sh("sysctl -w net.ipv4.conf.all.arp_ignore=0 net.ipv4.conf.all.arp_filter=1")
    site.audit().quiet()

    site.ip(*[f"neighbour add 203.0.113.{i} dev rail0 lladdr 02:00:00:00:00:01 nud stale"
              for i in (101, 102)])
    contains(site.mend("peer-arp-flux", blame="fabric")["evidence"], "203.0.113.101, 203.0.113.102")


def test_the_map_may_say_that_the_rails_users_bind_to_them():
    site = with_rails(["203.0.113.1/24", "203.0.113.2/24"], keys="shared_subnet: true")
    site.mend("shared-subnet", severity="fault")
    assert "203.0.113" not in site.sh("ip rule")
    site.audit(planes=site.planes.replace("true", "false")).sole("shared-subnet",
                                                                 severity="warning")
    site.sh("sysctl -w net.ipv4.conf.all.rp_filter=1")
    site.mend("shared-subnet", severity="fault")


def test_rails_with_no_route_between_them():
    for n, prefix, subnets in (2, "203.0.113.{}", "203.0.113.0/24"), \
                              (8, "203.0.113.{}", "203.0.113.0/24"), \
                              (2, "2001:db8:2::{:x}", "2001:db8:2::/64"):
        length = 27 if "." in prefix else 123
        site = with_rails([f"{prefix.format(32 * i + 1)}/{length}" for i in range(n)],
                          subnets=subnets)
        for keys in "cross_rail: forbid", "transport: tcp":
            site.audit(planes=stating(site, "compute", keys)).quiet()
        finding = site.mend("rails-unrouted", [prefix.format(32 * i + 30) for i in range(n)])
        contains(finding["summary"], "from rail0", "of rail1")
        contains(finding["fix"], "NCCL_CROSS_NIC=0")


def test_routed_rails_each_need_their_route():
    site = with_rails([f"10.{i}.0.2/31" for i in range(3)], subnets="10.0.0.0/8",
                      keys="cross_rail: forbid")
    site.mend("wrong-egress", severity="fault")
    site.ip("rule del from 10.1.0.2")
    site.mend("route-missing", severity="fault", netdev="rail1")
    site.audit(planes=stating(site, "compute", "transport: tcp")).sole("wrong-egress")


def test_each_way_that_storage_goes_astray():
    site = node()
    for fault, named in [
        (["route add 198.51.100.20 via 192.0.2.1"], "storage 198.51.100.20 leaves by mgmt0"),
        (["route add 198.51.100.128/25 via 192.0.2.1"], "198.51.100.128/25"),
        (["route add 2001:db8:1::80/121 via 2001:db8::1"], "2001:db8:1::80/121"),
        (["route del 198.51.100.0/24"], "198.51.100.0/24"),
        (["route add 198.51.100.64/26 nexthop dev stor0 nexthop via 192.0.2.1"], "100.64/26"),
        (["route add default via 192.0.2.1 table 9", "rule add to 198.51.100.8/29 table 9"],
         "198.51.100.8/29"),
    ]:
        site.ip(*fault)
        finding = site.mend("wrong-egress", severity="fault", netdev="mgmt0",
                            expected_plane="storage", actual_plane="inband")
        contains(finding["summary"], named)
    site.ip("route add blackhole 198.51.100.99")
    site.mend("route-missing")
    site.ip("route add default via 192.0.2.1 table 8", "rule add from 198.51.100.11 table 8")
    site.mend("source-route", severity="fault")
    site.ip("link add br-1 up type bridge", "address add 198.51.100.225/27 dev br-1")
    contains(site.audit().sole("wrong-egress", netdev="br-1")["cause"], "198.51.100.225/27")


def test_a_remote_subnet_a_narrow_mask_and_a_port_that_is_down():
    site = node(planes=PLANES.replace("198.51.100.0/24,", "198.51.100.0/24, 10.5.0.0/16,"))
    site.mend("wrong-egress", ["198.51.100.1"], severity="fault")
    node(stor0="198.51.100.11/25 2001:db8:1::11/64").mend("wrong-egress", severity="warning")
    site = node("link set stor0 down", planes=PLANES.replace(', "2001:db8:1::/64"', ""),
                stor0="198.51.100.11/24")
    contains(site.mend("wrong-egress")["cause"], "stor0 is down")


def test_any_stray_route_is_found():
    site, rng = node(), random.Random(1)
    for _ in range(12):
        prefixes = {ipaddress.ip_network((f"198.51.100.{rng.randrange(256)}", rng.randint(25, 31)),
                                         strict=False) for _ in range(10)}
        routes = {prefix: rng.random() < 0.1 for prefix in sorted(prefixes)}
        site.ip("route flush proto static", *[
            f"route add {prefix} dev {'mgmt0' if stray else 'stor0'} proto static"
            for prefix, stray in routes.items()])
        every = site.sh("seq -f 'route get 198.51.100.%g' 254 | ip -batch -")
        equal([f["code"] for f in site.audit().findings], ["wrong-egress"] * ("mgmt0" in every))


def test_a_stray_route_is_found_among_more_than_are_kept():
    site = node(planes=PLANES.replace("198.51.100.0/24,", "198.51.100.0/24, 10.0.0.0/8,"))
    site.sh("""for a in $(seq 0 19); do seq -f "route add 10.$a.%g.0/24 via 198.51.100.1" 250
        done | ip -batch -; ip route add 10.0.0.0/8 via 198.51.100.1""")
    has(site.audit().quiet().check("egress"), outcome="not checked")
    site.ip("route add 10.200.0.7 via 192.0.2.1")
    contains(site.mend("wrong-egress")["summary"], "10.200.0.7")


def test_competing_default_routes():
    site = node("route add default via 2001:db8::1")
    for fault, summary in [
        ("route append default via 198.51.100.1", "compete"),
        ("route replace default nexthop via 192.0.2.1 nexthop via 198.51.100.1", "compete"),
        ("route append default via 2001:db8:1::1", "compete for the IPv6"),
        ("route add default via 2001:db8:1::2 metric 5", "IPv6 default route leaves by stor0"),
    ]:
        site.ip(fault)
        contains(site.mend("default-route", severity="fault", netdev="stor0")["summary"], summary)
    site = node("route replace default via 198.51.100.1")
    site.audit(planes=stating(site, "storage", "default_route: true")).quiet()
    site.mend("default-route", ["192.0.2.1"])


def test_forwarding_between_planes():
    site = node()
    for setting in "ipv4.ip_forward", "ipv4.conf.stor0.forwarding", "ipv6.conf.all.forwarding":
        site.sh(f"sysctl -w net.{setting}=1")
        site.audit(planes=PLANES.replace("{ports", "{forwarding: true, ports")).quiet()
        site.mend("plane-forwarding", severity="warning")
    site.sh("sysctl -w net.ipv4.ip_forward=0 net.ipv4.ip_forward=1")
    site.ip("link add cni0 type bridge", "address add 10.244.0.1/24 dev cni0")
    site.audit().quiet()
    site.planes = stating(site, "storage", "forwarding: false")
    site.mend("plane-forwarding", severity="fault")
    site.ip("link set mgmt0 master cni0", "link set stor0 master cni0")
    site.mend("planes-joined")


def test_a_snapshot_cannot_vouch_for_forwarding_under_another_map():
    site = node()
    site.sh("sysctl -w net.ipv4.ip_forward=1")
    site.run("snapshot", "-o", "/etc/one-plane.json",
             planes="planes: {inband: {ports: ['*0', '*1']}}")
    check = site.audit("--snapshot", "/etc/one-plane.json").check("forwarding", "IPv4")
    equal(check["outcome"], "not checked")


def test_dns_and_time_by_the_wrong_plane():
    site = node()
    site.sh("""printf 'search x\r\nnameserver 198.51.100.53 # fast\r\n' >/etc/resolv.conf
        echo '198.51.100.123 clock tick' >/etc/hosts; mkdir /etc/systemd
        printf '[Time]\nNTP=192.0.2.123 Tick\n#NTP=198.51.100.9' >/etc/systemd/timesyncd.conf""")
    audit = site.audit()
    equal(sorted(f["summary"] for f in audit.findings),
          ["the DNS server 198.51.100.53 is reached by stor0 (storage)",
           "the time server Tick is reached by stor0 (storage)"])
    has(audit.check("time", "192.0.2.123"), outcome="passed")
    site.audit(planes=stating(site, "storage", "permitted_services: [dns, ntp]")).quiet()


def test_management_services_on_a_rail():
    site = with_rails(["203.0.113.1/24"])
    for address, port, udp in ("192.0.2.11", 22, False), ("203.0.113.1", 5000, False):
        site.listen(address, port, udp=udp)
    has(site.audit().quiet().check("listeners", "compute"), outcome="passed")
    site.listen("::", 10250)
    site.audit().quiet()
    site.listen("203.0.113.1", 22)
    contains(site.audit().sole("service-exposed", netdev="rail0")["summary"], "ssh")
    audit = site.audit(planes=stating(site, "compute", "permitted_services: [ssh]"))
    contains(audit.sole("service-exposed")["summary"], "kubelet")


def test_subnets_in_no_plane_or_in_another():
    site = node("address add 10.9.0.1/24 dev stor0")
    contains(site.mend("subnet-unowned", severity="warning")["fix"], '"10.9.0.0/24"')
    site.ip("address add 192.0.2.225/27 dev stor0")
    site.mend("address-misplaced", severity="fault", expected_plane="oob")


def test_source_rules_are_not_said_to_part_two_planes():
    site = Site(PLANESTAT, "planes: {inband: {ports: [eno1]}, compute: {ports: [fast]}}",
                eno1="192.0.2.11/24", fast="192.0.2.139/24")
    contains(site.audit().sole("shared-subnet")["cause"], "only separate subnets")


def test_a_route_to_the_oob_plane_needs_no_ipmi():
    site = node("route add 192.0.2.224/27 via 192.0.2.1", "route add 192.0.0.0/16 via 198.51.100.1")
    equal([f for f in site.audit().whole["findings"] if f["code"] == "bmc-reachable"], [])
    site.ip("route add 192.0.2.240/28 via 198.51.100.1")
    finding = only(site.audit().whole["findings"], code="bmc-reachable", netdev="stor0")
    contains(finding["evidence"], "192.0.2.240/28 through 198.51.100.1")


def test_management_and_storage_may_share_a_port():
    site = Site(PLANESTAT, PLANES.replace("stor0", "mgmt0"), "route add default via 192.0.2.1",
                "route add default via 2001:db8::1", mgmt0="192.0.2.11/25 2001:db8::11/64")
    has(site.audit().quiet().check("egress", "198.51.100.0/24"), detail="storage leaves by mgmt0")


def test_a_waiver_holds_until_it_expires():
    site = node("route add 198.51.100.20 via 192.0.2.1")
    waiver = "waivers: [{code: wrong-egress, reason: migration, expires: %s}]"
    audit = site.audit(planes=PLANES + waiver % "2999-01-01")
    audit.sole("wrong-egress", waived=True, severity="info")
    has(audit.check("egress", "198.51.100.0/24"), outcome="waived")
    equal((audit.exit, site.audit(planes=PLANES + waiver % "2020-01-01").exit), (0, 2))


def test_a_snapshot_audits_as_its_node_did():
    site = with_rails(["203.0.113.1/24", "203.0.113.2/24", "203.0.113.3/24"],
                      "route add 198.51.100.64/26 nexthop dev stor0 nexthop via 192.0.2.1")
    site.sh("sysctl -w net.ipv4.ip_forward=1")
    saved, live = site.directory / "node.json", site.audit()
    equal(site.run("snapshot", "-o", saved).returncode, 0)
    site.ip("link del stor0")
    again = site.audit("--snapshot", saved)
    equal((len(live.findings), again.findings, again.checks), (3, live.findings, live.checks))
    wider = site.planes.replace("198.51.100.0/24,", "198.51.100.0/24, 10.5.0.0/16,")
    has(site.audit("--snapshot", saved, planes=wider).check("egress", "10.5.0.0/16"),
        outcome="not checked")


def test_an_edited_snapshot_never_crashes_the_rules():
    site = with_rails(["203.0.113.1/27", "203.0.113.2/27", "203.0.113.64/31"],
                      "route add 198.51.100.64/26 nexthop dev stor0 nexthop via 192.0.2.1",
                      "route append default via 198.51.100.1", "route add blackhole 192.0.2.99")
    site.sh("sysctl -w net.ipv4.ip_forward=1; echo nameserver 198.51.100.53 >/etc/resolv.conf")
    saved, rng = site.directory / "node.json", random.Random(1)
    text = site.run("snapshot").stdout
    for _ in range(60):
        whole = json.loads(text)
        for records in whole["routing"]["lookups"], whole["routing"]["routes"], \
                whole["routing"]["netconfs"], whole["node"]["addresses"]:
            for _ in range(rng.randrange(12)):
                record, other = rng.choice(records), rng.choice(records)
                key = rng.choice(sorted(other))
                record[key] = rng.choice([other[key], other[key], None])
        saved.write_text(json.dumps(whole))
        done = site.run("audit", "--snapshot", saved)
        assert done.stdout.startswith(("FAIL", "WARN", "planestat: ")) and \
            "runtime error" not in done.stdout and "Sanitizer" not in done.stdout, done.stdout


def probed(site, planes):
    return {c["subject"]: c["outcome"] for c in site.audit("--probe", planes=planes).checks
            if c["group"] == "reachability"}


def test_only_probe_tries_the_endpoints():
    site = node()
    site.far("address add 192.0.2.1/25 dev switch", "address add 192.0.2.230/32 dev switch",
             "address add 2001:db8:1::1/64 dev switch nodad")
    site.listen("192.0.2.1", 22, far=True)
    site.planes = stating(site, "inband", "must_reach: [192.0.2.1, '192.0.2.1:9', 192.0.2.99]")
    site.planes = stating(site, "storage", "must_reach: ['[2001:db8:1::1]:9'], "
                          "must_not_reach: [198.51.100.99, 'bmc:443']")
    site.planes += "must_not_reach: ['192.0.2.230:443']"
    has(site.audit().quiet().check("endpoint", "192.0.2.1:22 from inband"), outcome="not checked")
    assert "192.0.2.11" not in site.sh("ip -n far neighbour")

    equal(probed(site, site.planes), {
        "192.0.2.1:22 from inband": "passed", "192.0.2.1:9 from inband": "passed",
        "192.0.2.99:22 from inband": "failed", "[2001:db8:1::1]:9 from storage": "passed",
        "198.51.100.99:22 from storage": "passed", "bmc:443 from storage": "not checked",
        "192.0.2.230:443": "failed"})
    equal(site.audit("--probe", planes=PLANES).exit, 3)


def test_probing_from_a_jump_host():
    site = Site(PLANESTAT, PLANES, jump0="192.0.2.77/25")
    site.far("address add 192.0.2.1/25 dev switch")
    site.planes = stating(site, "inband", "must_reach: [192.0.2.1]")
    site.planes = stating(site, "storage", "must_not_reach: [192.0.2.1]")
    equal(probed(site, site.planes), {"192.0.2.1:22 from inband": "passed",
                                      "192.0.2.1:22 from storage": "not checked"})
    equal(site.audit("--probe").quiet().exit, 0)
    audit = site.audit("--probe", planes=site.planes + "must_not_reach: [192.0.2.1]")
    equal((audit.sole("endpoint-reachable")["severity"], audit.exit), ("fault", 2))
    only(site.audit().findings, code="port-missing", expected_plane="storage")


tap.main()
