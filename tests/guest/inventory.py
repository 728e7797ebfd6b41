#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-only
"""The audit's hardware checks, against real drivers and daemons and what their own tools say."""
import json
import os
import re
import signal
import tempfile

from lib import bmc, fakehca, lldp, peer, tap
from lib.network import MGMT, RAIL0, RAIL1, add_link
from lib.product import NOBODY, SANITIZED, ask, lab_map
from lib.shell import ip, read, run, sh, spawn, write
from lib.tap import contains, defer, equal, eventually, has, only

MAP = "/tmp/audited.yaml"
GROUPS = "links", "topology", "oob", "neighbours"
ROOT_PORT, GPU, NIC = "0000:80:00.0", "0000:83:00.0", "0000:84:00.0"
UMAD2SIM = "/usr/lib/x86_64-linux-gnu/umad2sim/libumad2sim.so"


def audit(planes=None, **options):
    write(MAP, planes or lab_map())
    return ask("audit", "--map", MAP, **options)


def with_keys(plane, *lines):
    return lab_map("", f"  {plane}:\n", f"  {plane}:\n" + "".join(f"    {k}\n" for k in lines))


def rails(names, *lines):
    return f"planes:\n  compute:\n    ports: [{names}]\n" + "".join(f"    {k}\n" for k in lines)


def failed(result):
    return sorted((check["code"], check["subject"]) for check in result["checks"]
                  if check["group"] in GROUPS and check["outcome"] == "failed")


def check(result, name, subject=None):
    return only(result["checks"], name=name, subject=subject)


def test_lab_passes_as_any_user_and_loads_no_module():
    modules = read("/proc/modules").count("\n")
    for result in audit(), audit(**NOBODY):
        equal(failed(result), [])
        has(check(result, "speed", "rail0"), outcome="passed", detail="10 Gb/s, as on like ports")
        has(check(result, "gid", "rail1"), outcome="passed")
        has(check(result, "bmc"), outcome="not checked")
        equal(result["topology"], [])
    equal(read("/proc/modules").count("\n"), modules)


def test_mtu_of_a_rail_and_of_its_rdma_port():
    defer(ip, "link set rail0 mtu 1500")
    for mtu in 4175, 4176:
        ip(f"link set rail0 mtu {mtu}")
        result = audit(with_keys("compute", f"mtu: {mtu}"))
        active = re.search(r"active_mtu:\s+(\d+)", sh(["ibv_devinfo", "-d", RAIL0.device]))[1]
        has(only(result["links"], netdev="rail0"), rdma_mtu_bytes=int(active))
    equal((active, failed(result)), ("4096", [("mtu-mismatch", "rail1")]))
    contains(only(result["findings"], code="mtu-mismatch")["summary"], "MTU 1500 (RDMA 1024)")


def test_pcie_switch_on_a_second_numa_node():
    write("/sys/bus/pci/rescan", "1")
    defer(write, f"/sys/bus/pci/devices/{ROOT_PORT}/remove", "1")
    run(["modprobe", "e1000e"])
    defer(run, ["rmmod", "e1000e"])
    run(["setpci", "-s", ROOT_PORT, "ECAP_ACS+6.w=1d"])
    planes = rails(f'"{NIC}"')
    result = audit(planes)
    row = only(result["topology"])
    has(row, gpu=GPU, numa_node=1, switch="0000:81:00.0", distance="same switch")
    has(row["rail"], pci=NIC)
    has(check(result, "acs", row["rail"]["netdev"]), outcome="passed")
    has(check(audit(planes, **NOBODY), "acs", row["rail"]["netdev"]), outcome="not checked")
    contains(only(result["findings"], code="link-down")["fix"], "ip link set dev")

    saved = only(ask("snapshot", "--map", MAP)["hardware"]["pci"], address=ROOT_PORT)
    listed = re.search(r"LnkSta:\s+Speed ([\d.]+)GT/s.*Width x(\d+)",
                       sh(["lspci", "-vvs", ROOT_PORT]))
    has(saved, acs_control=0x1d, speed_mts=1000 * float(listed[1]), lanes=int(listed[2]))


def test_simulated_bmc_with_no_lan():
    bmc.attach(bmc.SIMULATED)
    for options, reason in ({}, "no LAN channel"), (NOBODY, "needs root"):
        result = audit(**options)
        has(result["bmc"], present=True, firmware="2.05", address=None, shared_nic=None)
        contains(check(result, "bmc")["detail"], reason)


def test_bmc_address_port_and_routes():
    played = bmc.Bmc(bmc.SUPERMICRO)
    played.vlan = 300
    result = audit(with_keys("oob", "vlan: 300"))
    equal(failed(result), [])
    has(check(result, "bmc-isolation", "mgmt0"), outcome="not checked")
    equal(played.asked - {bmc.GET_DEVICE_ID}, {bmc.GET_CHANNEL_INFO, bmc.GET_LAN, (0x30, 0x70)})
    listed = dict(re.findall(r"^(.*?) +: (.*)", sh("ipmitool lan print 3"), re.M))
    has(result["bmc"], address=listed["IP Address"], mac=listed["MAC Address"],
        vlan=int(listed["802.1q VLAN ID"]), firmware="7.10", shared_nic=False)

    played.shared = True
    ip(f"route add 192.0.2.224/27 via {RAIL1.b}")
    defer(ip, "route del 192.0.2.224/27")
    result = audit(with_keys("oob", "vlan: 0"))
    equal(failed(result), [("bmc-nic", None), ("bmc-reachable", "rail1"), ("bmc-vlan", None)])
    has(only(result["findings"], code="bmc-reachable"), severity="fault", actual_plane="compute")

    played.address, played.mac = "2001:db8::99/64", read("/sys/class/net/mgmt0/address").strip()
    result = audit(with_keys("oob", "shared_nic: true"))
    equal(failed(result), [("bmc-address", None), ("bmc-reachable", MGMT.netdev)])


def test_bmc_that_stops_answering():
    played = bmc.Bmc(bmc.DELL)
    has(audit()["bmc"], address="192.0.2.230", shared_nic=False)
    played.silent = True
    has(check(audit(), "bmc"), outcome="not checked", blind=True)


def test_lldpd():
    daemon = lldp.start("rail*", "a")
    peer.call(lldp.start, "rail0", "leaf1")

    def heard():
        peer.call(lldp.advertise, "rail1", "leaf2", "Ethernet1/7", 1400)
        result = audit(with_keys("compute", "switches: [leaf1, leaf3]"))
        equal([(row["neighbour"]["name"], row["neighbour"]["port"]) for row in result["links"]
               if row["neighbour"]["id"]], [("leaf1", "rail0"), ("leaf2", "Ethernet1/7")])
        return result

    equal(failed(eventually(heard, 30)), [("mtu-mismatch", "rail1"), ("wrong-switch", "rail1")])
    os.killpg(daemon, signal.SIGSTOP)
    has(check(audit(), "switch", "rail0"), outcome="not checked", detail="lldpd does not answer")


def test_infiniband_fabric_before_and_after_opensm():
    directory = tempfile.TemporaryDirectory()
    defer(directory.cleanup)
    write(f"{directory.name}/net", 'Switch 8 "leaf7"\n[5] "gpu1"[1]\n\n'
          'Hca 1 "gpu1"\n[1] "leaf7"[5]\n')
    spawn(["ibsim", "-s", "-n", "net"], cwd=directory.name)
    eventually(lambda: contains(read("/proc/net/unix"), "@sim:ctl"))
    inside = {"cwd": directory.name, "env": {**os.environ, "LD_PRELOAD": UMAD2SIM,
                                             "SIM_HOST": "gpu1"}}

    def simulated(*lines):
        write(MAP, rails("ibsim0", *lines))
        run(f"planestat audit --json --map {MAP} >out", check=False, **inside)
        return json.loads(read(f"{directory.name}/out"))

    result = simulated("switches: [leaf7]")
    equal(failed(result), [("no-subnet-manager", "ibsim0")])
    has(check(result, "switch", "ibsim0"), outcome="passed", detail="leaf7 port 5")
    run(["opensm", "--once", "-f", "log"], **inside)
    result = simulated("switches: [leaf8]", "mtu: 4096", "pkey: 0xffff")
    equal(failed(result), [("mtu-mismatch", "ibsim0"), ("wrong-switch", "ibsim0")])
    listed = run(["smpquery", "-D", "portinfo", "0", "1"], **inside).stdout
    field = dict(re.findall(r"(\w+):\.+(.*)", listed))
    has(check(result, "subnet-manager", "ibsim0"),
        detail=f"LID {field['Lid']}, from the manager at {field['SMLid']}")
    has(only(result["links"], device="ibsim0"), rdma_mtu_bytes=int(field["NeighborMTU"]))


def test_bond_and_its_vlan():
    add_link("team0", "type bond mode active-backup miimon 0")
    for n in range(2):
        add_link(f"leg{n}", f"type veth peer name far{n}")
        ip(f"link set leg{n} master team0", f"link set far{n} up")
    ip("link set team0 mtu 9000 up", "link add team0.7 link team0 mtu 1500 type vlan id 7",
       "link set team0.7 up", "address add 198.18.7.1/24 dev team0.7")
    planes = "planes:\n  storage:\n    ports: [team0.7]\n    mtu: 9000\n    bond_mode: 802.3ad\n"
    eventually(lambda: equal(failed(audit(planes)), [
        ("bond-mode", "team0"), ("bond-unmonitored", "team0"), ("mtu-mismatch", "team0.7")]))
    ip("link set team0 type bond miimon 100", "link set team0.7 mtu 9000", "link set far1 down")
    planes = planes.replace("802.3ad", "active-backup")
    eventually(lambda: equal(failed(audit(planes)), [("link-down", "leg1")]))


def test_roce_settings_and_their_fixes():
    fakehca.load()
    cards = [fakehca.add(f"mlx5_{n}", netdev=f"roce{n}") for n in range(3)]
    for card in cards:
        card.set(pfc=1 << 3)
    sh("for n in 0 1; do dcb app add dev roce$n dscp-prio 26:3; done;"
       "dcb app add dev roce2 dscp-prio 26:0; ethtool --set-fec roce1 encoding baser")
    cards[0].set(pfc=0, global_pause=1)
    wanted = [("dscp-mismatch", "roce2"), ("link-fec", "roce1"), ("pause-mismatch", "roce0"),
              ("pfc-mismatch", "roce0")]
    equal(failed(audit(rails('"roce*"'), **NOBODY)), wanted)
    planes = rails('"roce*"', "pfc: [3]", "dscp: 26", "fec: rs", "global_pause: false", "width: 4")
    result = audit(planes)
    equal(failed(result), wanted)
    for code in "dscp-mismatch", "link-fec":
        sh(only(result["findings"], code=code)["fix"].split(": ")[-1])
    cards[0].set(pfc=1 << 3, global_pause=0)
    equal(failed(audit(planes)), [])


def test_transceivers():
    tap.need_linux("5.13", "transceiver page over netlink")
    fakehca.load()
    for gbps in 400, 100, 25:
        fakehca.add(f"mlx5_{gbps}", netdev=f"at{gbps}", gbps=gbps)
    write(MAP, rails('"at*"', 'transceivers: ["*-OSFP", fake-qsfp28]'))
    result = json.loads(run([SANITIZED, "audit", "--json", "--map", MAP], check=False).stdout)
    equal([found for found in failed(result) if found[0] != "link-speed"],
          [("transceiver-mismatch", "at25")])
    for gbps, kind in (400, "OSFP"), (100, "QSFP28"), (25, "SFP"):
        listed = dict(re.findall(r"\t(.*?) +: (.*)", sh(["ethtool", "-m", f"at{gbps}"])))
        has(only(result["links"], netdev=f"at{gbps}")["transceiver"], kind=kind,
            **{key: listed[name].strip() for key, name in
               (("vendor", "Vendor name"), ("part", "Vendor PN"), ("serial", "Vendor SN"))})


def test_only_rising_errors_count_and_nvswitch_ports_go_unread():
    fakehca.load()
    old, rising, hung = (fakehca.add(f"mlx5_{n}", mode="ib") for n in range(3))
    internal = fakehca.add("mlx5_8", mode="ib", netdev=None, nvswitch=True)
    old.set(symbol_errors=4000, link_downed=3)
    rising.rate(rcv_errors=200)
    hung.fault("pma_errors", "hang")
    result = audit(rails('"mlx5_*"'))
    equal(failed(result), [("link-errors", "mlx5_1")])
    has(check(result, "errors", "mlx5_0"), outcome="passed")
    has(check(result, "state", "mlx5_2"), blind=True)
    has(internal.queries(), pma=0, hw_stats=0)


def test_driver_that_hangs_with_rtnl_held():
    fakehca.load()
    fakehca.add("mlx5_0", netdev="stuck0").fault("pfc", "hang")
    has(check(audit(rails("stuck0")), "state", "stuck0"), outcome="not checked", blind=True)


tap.main()
