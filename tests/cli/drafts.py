#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-only
"""What map init drafts, what the example maps say, and whose each port is."""
import os
import re

import nodes
from lib import tap
from lib.shell import read, run
from lib.sites import Audit, Site
from lib.tap import contains, equal, has, only
from tree import PLANESTAT, Tree


def drafted(node):
    done = node.run("map", "init")
    equal(done.returncode, 0)
    contains(node.run("map", "check", planes=done.stdout).stdout, "The map is valid")
    return done.stdout


def problems(node, planes):
    audit = node.ask("audit", planes=planes)
    found = [f for f in audit["findings"] if f["severity"] != "info"]
    equal(audit["exit"] == 0, not found)
    return found


def names(node, plane):
    return [p["name"] for p in node.ask("map", "init")["ports"] if p["plane"] == plane]


def add_vlan(node, name, parent, number):
    node.nic(name, None)
    node.net(name, iflink=(node.net(parent) / "ifindex").read_text().strip())
    node.write("proc/net/vlan", **{name: f"{name}  VID: {number}  REORDER_HDR: 1"})


def workstation(bond="bond0", vlans=("bond0.10", "bond0.20")):
    node = nodes.Node()
    node.bond(bond, {"eth0": "0000:01:00.0", "eth1": "0000:01:00.1"})
    for name, number in zip(vlans, (10, 20)):
        add_vlan(node, name, bond, number)
    node.default_route(vlans[0])
    return node


def test_a_draft_passes_there_and_on_a_node_with_other_names():
    for roce in False, True:
        node = nodes.gpu_node(roce=roce)
        planes = drafted(node)
        contains(planes, "beside the GPU at 0000:13:00.0 (confident)", "speed: 400G", "gpus: 8",
                 "eth1 in bond0: it has the default route", "bond_mode: 802.3ad")
        equal(names(node, "storage"), ["0000:07:00.0"])
        other = nodes.gpu_node(roce=roce, serial=2, names=[f"hca{9 - n}" for n in range(9)])
        equal(problems(node, planes) + problems(other, planes), [])
        equal([p["device"] for p in other.ask("map", "check", planes=planes)["ports"]
               if p["planes"] == ["compute"]], [f"hca{9 - n}" for n in range(8)])


def test_nearness_to_a_gpu_counts_for_more_than_speed():
    node = nodes.gpu_node()
    node.ib("mlx5_8", rate="400 Gb/sec (4X NDR)")
    node.ib("mlx5_3", rate="200 Gb/sec (4X HDR)")
    equal((names(node, "storage"), len(names(node, "compute"))), (["0000:07:00.0"], 8))
    contains(drafted(node), "# The audit of this node still finds link-speed")


def test_storage_clients_down_ports_and_nvswitch_ports():
    node = nodes.gpu_node()
    node.netdev("ib8", "0000:07:00.0")
    node.write("sys/module/lnet/parameters", networks="o2ib(ib8)")
    node.nic("eno3", "0000:09:00.0")
    node.net("eno3", operstate="down", carrier=0)
    node.port("mlx5_20", "0000:0a:00.0", gbps=100)
    (node.functions["0000:0a:00.0"] / "vpd").write_bytes(b"\x82\x10\x00SMDL=SW_MNG")
    planes = drafted(node)
    contains(planes, "ib8, mlx5_8: lustre uses it (confident)",
             "eno3: it has no link (please decide)", "#   0000:0a:00.0 mlx5_20")
    equal(problems(node, planes), [])


def test_a_draft_names_vlans_by_the_ports_under_them():
    planes = drafted(workstation())
    contains(planes, '"0000:01:00.0 vlan 10"', '"0000:01:00.1 vlan 20"')
    equal(problems(workstation("uplink", ("office", "nas")), planes), [])
    equal({f["code"] for f in problems(workstation(vlans=["bond0.10"]), planes.replace(
        "spare:", "  storage:\n   ports:").replace("\n  - ", "\n   - "))}, {"port-missing"})


def test_drafts_of_real_machines_pass():
    for name in "azure/ndv4-topo", "azure/ndv5-topo", "oci/H100-topology":
        node = nodes.cloud(name)
        node.default_route("eth0")
        equal(names(node, "compute"), sorted(re.findall('"(.*?)"', node.planes)[1:]))
        equal(problems(node, drafted(node)), [])
    for dump in "h100.all.active.0", "h100.some.down.0":
        node = nodes.h100(dump)
        node.default_route("enp27s0f0")
        equal(len(names(node, "compute")), 8)
        equal(problems(node, drafted(node)), [])


def test_unused_ports_that_are_down_pass_as_spares():
    node = nodes.h100("h100.some.down.0")
    equal(problems(node, node.planes), [])
    found = problems(node, node.planes.split("spare:")[0])
    equal([(f["code"], f["severity"], f["device"]) for f in found],
          [("port-unowned", "warning", name) for name in ("mlx5_2", "mlx5_7", "mlx5_8")])
    spare = [re.search('"(.*)"', f["fix"])[1] for f in found]
    equal(problems(node, node.planes.split("spare:")[0] + f"spare: {spare}"), [])


def test_without_root_a_port_that_may_manage_an_nvswitch_is_not_checked():
    node = nodes.gpu_node()
    node.port("mlx5_20", "0000:0a:00.0", gbps=100)
    only(problems(node, node.planes), code="port-unowned")
    (node.functions["0000:0a:00.0"] / "vpd").touch(mode=0)
    # In a namespace that maps no user, even root has no capability over files.
    audit = Audit(run(["unshare", "-U", PLANESTAT, "audit", "--json", "--root", node.root,
                       "--map", node.map]))
    has(audit.quiet().check("port", "mlx5_20"), outcome="not checked")


def test_the_usb_link_to_a_bmc_needs_no_plane():
    node = nodes.gpu_node()
    node.function("0000:00:14.0", 0x0c0330, driver="cdc_ether")
    node.nic("usb0", "0000:00:14.0")
    equal(problems(node, node.planes), [])
    equal(names(node, None), ["0000:00:14.0"])


def test_a_name_stays_text_in_a_draft():
    node = nodes.Node("a\x1b[2J\u2028planes: 1")
    node.netdev('e"t\\h#0')
    node.default_route('e"t\\h#0')
    planes = drafted(node)
    assert "\x1b" not in planes
    only(node.ask("map", "check", planes=planes)["ports"], planes=["inband"])


def test_there_is_no_draft_of_nothing():
    done = Tree().run("map", "init")
    contains(done.stdout, "nothing to draft")
    equal(done.returncode, 3)


def test_a_map_saved_another_way_gives_the_same_audit():
    node = nodes.gpu_node()
    planes = drafted(node).replace("0000:14:", "0000:1f:")
    node.nic("eno3", "0000:ab:00.0")
    planes += 'spare: ["0000:ab:00.0"]\n'
    wanted = node.ask("audit", planes=planes)
    equal(wanted["exit"], 2)
    for saved in (planes.replace("\n", "\r\n"), "\ufeff" + planes, planes.encode("utf-16"),
                  planes.replace("ab:00", "AB:00").replace("400G", "400 Gb/s")):
        equal(node.ask("audit", planes=saved), wanted)
    for old, new, message in ("    speed", "\tspeed", "tab"), ("speed", "sped", '"sped"'):
        done = node.run("audit", planes=planes.replace(old, new))
        contains(done.stdout, message)
        equal(done.returncode, 3)


def test_the_verdict_comes_first_and_files_show_no_routes():
    node = nodes.gpu_node()
    text = node.run("audit", planes=node.planes).stdout
    assert re.match(r"PASS gpu001: \d+ passed, \d+ not checked\n", text), text
    contains(text, "SKIP routing egress: --root reads only files")
    contains(node.run("audit", "--verbose", planes=node.planes).stdout, "PASS ownership port (")
    audit = node.ask("audit", planes=node.planes)
    equal({c["outcome"] for c in audit["checks"] if c["group"] == "routing"}, {"not checked"})
    has(audit["summary"], verdict="pass",
        passed=sum(c["outcome"] == "passed" for c in audit["checks"]))
    equal(node.run("audit", "--probe", planes=node.planes).returncode, 3)
    equal(Tree().run("audit").returncode, 3)


def dgx(planes, gbps, speed, bond, others):
    """A node with the ports that an example names, and a GPU beside each rail."""
    node = nodes.Node()
    for n, rail in enumerate(re.findall(r'^      - "(.*)"', planes, re.M)):
        ports = node.switch(0xe4 + 3 * n, 2)
        node.function(f"0001:{n:02x}:00.0", nodes.GPU, ports[0], driver="nvidia", speed=speed)
        node.function(rail, nodes.INFINIBAND, ports[1], speed=speed)
        node.port(f"mlx5_{n}", rail, gbps=gbps)
    node.bond("bond0", {f"eth{n}": f"0000:{bus}:00.1" for n, bus in enumerate(bond)})
    for n, bus in enumerate(bond):
        node.port(f"mlx5_{8 + n}", f"0000:{bus}:00.0", gbps=gbps)
    for n, pci in enumerate(others):
        node.nic(f"eno{n}", pci)
    node.nvidia()
    return node


def test_each_example_passes_on_its_node_and_notices_a_loss():
    examples = {name[:-5]: read(f"examples/{name}") for name in os.listdir("examples")}
    for name, node, lost in [
        ("workstation", workstation(), "net/bond0.20"),
        ("dgx-a100", dgx(examples["dgx-a100"], 200, 16, ["61", "e1"], ["0000:e2:00.0"]),
         "infiniband/mlx5_3"),
        ("dgx-h100", dgx(examples["dgx-h100"], 400, 32, ["29", "aa"],
                         ["0000:0b:00.0", "0000:82:00.0", "0000:82:00.1"]), "infiniband/mlx5_3"),
        ("roce-rails", nodes.gpu_node(roce=True), "infiniband/mlx5_8"),
    ]:
        planes = examples.pop(name)
        equal(problems(node, planes), [])
        (node.root / "sys/class" / lost).rename(node.root / "lost")
        only(problems(node, planes), code="port-missing")

    site = Site(PLANESTAT, examples.pop("small-cluster"), "route add default via 192.0.2.1",
                eno1="192.0.2.11/25", ens1f0="198.51.100.11/24", ens2="203.0.113.11/24", eno2="")
    site.audit().quiet()
    site.ip("address add 10.0.0.1/24 dev eno2")
    site.audit().sole("spare-in-use", netdev="eno2")
    equal(examples, {})


tap.main()
