#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-only
"""Links, InfiniBand, RoCE and bonds, against the map and against their siblings."""
import os

import nodes
from lib import tap
from lib.checks import outcomes, problem, problems, quiet
from lib.tap import contains, equal, has, only
from nodes import gpu_node
from tree import Tree


def test_healthy_nodes():
    audit = quiet(gpu_node().audit(compute="speed: 400G; width: 4X; pkey: 0xffff",
                                   storage="link: infiniband",
                                   inband="bond_mode: 802.3ad; bond_members: 2; mtu: 1500"))
    equal(audit["findings"], [])
    equal(outcomes(audit, "subnet-manager"), ["passed"] * 9)
    equal(set(outcomes(audit, "switch") + outcomes(audit, "bmc")), {"not checked"})
    equal(outcomes(quiet(gpu_node(roce=True).audit(compute="mtu: 4200")), "gid"), ["passed"] * 8)


def test_real_ports_that_are_all_active():
    for name in "h100.all.active.0", "h100.all.active.2", "a100.all.active.0":
        equal(outcomes(quiet(nodes.h100(name).audit()), "state"), ["passed"] * 9)


def test_real_spare_ports_may_be_down():
    node = nodes.h100("h100.some.down.0")
    quiet(node.audit(compute="speed: 400G"))
    audit = node.audit(node.planes.replace("spare: ", "  storage:\n    ports: "))
    equal(sorted((f["code"], f["device"]) for f in problems(audit)),
          [("link-down", f"mlx5_{n}") for n in (2, 7, 8)])


def test_real_rails_that_are_down_have_no_rate():
    for name in "h100.some.down.1", "h100.some.down.with.polling.1":
        audit = nodes.h100(name).audit(compute="speed: 400G")
        equal(sorted((f["code"], f["severity"], f["device"]) for f in problems(audit)),
              [("link-down", "fault", "mlx5_11"), ("link-down", "fault", "mlx5_5")])
        has(only(audit["links"], device="mlx5_5"), speed_mbps=None)


def test_real_sysfs_with_old_errors_and_missing_files():
    for name, compute, inband in ("gpud-h100", "mlx5_?", "mlx5_bond_0"), \
            ("node_exporter", "mlx4_0", "i40iw0"):
        tree = Tree()
        os.symlink(nodes.data(f"sysfs/{name}"), tree.write("sys/class") / "infiniband")
        quiet(tree.ask("audit", planes=nodes.plane_map(compute=[compute], inband=[inband])))


def test_ports_that_manage_nvswitches_are_left_unread():
    node = gpu_node(2)
    for n in range(4):
        port = node.hca(f"mlx5_{8 + n}", f"0000:a3:00.{n}", 100)
        node.write(port, link_layer="InfiniBand")
        (node.functions[f"0000:a3:00.{n}"] / "vpd").write_bytes(b"\x82\0MLX:SMDL=SW_MNG\x78")
        # Whoever opens this waits for ever.
        os.mkfifo(port / "phys_state")
    for planes in node.planes, node.planes.replace('"0000:14:00.0"', '"mlx5_*"'):
        audit = quiet(node.audit(planes))
        assert "mlx5_8" not in str(audit["links"] + audit["findings"]), audit


def test_driver_that_hangs_makes_the_audit_blind():
    node = gpu_node(2)
    (node.ib("mlx5_1") / "lid").unlink()
    os.mkfifo(node.ib("mlx5_1") / "lid")
    audit = node.audit()
    has(only(audit["checks"], blind=True), name="state", subject="mlx5_1")
    has(only(audit["checks"], name="state", subject="mlx5_0"), outcome="passed")
    equal(audit["exit"], 3)


def test_each_odd_infiniband_rail():
    for below, files, code, severity, words in (
            ("ports/1", {"rate": "200 Gb/sec (4X HDR)"}, "link-speed", "fault", "200 Gb/s, not"),
            ("ports/1", {"rate": "200 Gb/sec (2X NDR)"}, "link-width", "fault", "2X, not 4X"),
            ("ports/1", {"state": "1: DOWN", "phys_state": "2: Polling"}, "link-down", "fault",
             "down"),
            ("ports/1", {"state": "2: INIT"}, "no-subnet-manager", "fault", "has a link"),
            ("ports/1", {"sm_lid": "0x0"}, "no-subnet-manager", "fault", "no subnet manager"),
            ("ports/1", {"lid": "0xffff"}, "no-subnet-manager", "fault", "no LID"),
            ("ports/1", {"link_layer": "Ethernet"}, "link-mode", "warning", "ethernet, not"),
            ("ports/1/pkeys", {"0": "0x7fff"}, "pkey-mismatch", "warning", "0x7fff, not 0xffff"),
            ("ports/1/gids", {"0": "fe80::"}, "guid-missing", "fault", "no port GUID"),
            ("", {"fw_ver": "28.41.1000"}, "firmware-mismatch", "warning", "not 28.39.1002")):
        node = gpu_node(4)
        node.ib("mlx5_2", below, **files)
        found = problem(node.audit(), code, severity)
        has(found, device="mlx5_2", expected_plane="compute")
        contains(found["summary"], words)


def test_older_card_among_the_rails_is_slow_but_has_its_own_firmware():
    node = gpu_node(4)
    node.ib("mlx5_2", "", hca_type="MT4123", fw_ver="20.39.1002")
    node.ib("mlx5_2", rate="200 Gb/sec (4X HDR)")
    node.train("0000:34:00.0", 16, max_speed=16)
    has(problem(node.audit(), "link-speed", "fault"), device="mlx5_2")


def test_rails_that_are_each_a_plane():
    node = gpu_node(3)
    node.ib("mlx5_2", rate="200 Gb/sec (4X HDR)")
    planes = node.planes.split("  compute:")[0] + "".join(
        f"  rail{n}:\n    role: compute\n    ports: [mlx5_{n}]\n" for n in range(3))
    has(problem(node.audit(planes), "link-speed", "fault"), expected_plane="rail2")
    quiet(node.audit(planes, rail2="speed: 200G"))


def test_rails_that_agree_but_not_with_the_map():
    node = gpu_node(2)
    for line, code, severity in (("speed: 800G", "link-speed", "fault"),
                                 ("speed: 200G", "link-speed", "warning"),
                                 ("link: ethernet", "link-mode", "fault"),
                                 ("pkey: 0x8002", "pkey-mismatch", "fault"),
                                 ('firmware: ["28.4*"]', "firmware-mismatch", "warning")):
        equal([(f["code"], f["severity"]) for f in problems(node.audit(compute=line))],
              [(code, severity)] * 2)


def test_guessed_plane_gives_at_most_a_warning():
    node = gpu_node(4)
    node.ib("mlx5_2", sm_lid="0x0")
    has(only(node.ask("audit")["findings"], code="no-subnet-manager"), severity="warning")


def test_partition_at_another_index_and_limited_membership():
    node = gpu_node(1)
    node.ib("mlx5_0", "ports/1/pkeys", **{"0": "0x7fff", "1": "0x8002"})
    node.ib("mlx5_1", "ports/1/pkeys", **{"1": "0x0002"})
    audit = quiet(node.audit(compute="pkey: 0x8002", storage="pkey: 2"))
    has(only(audit["checks"], name="pkey", subject="mlx5_0"), detail="0x8002 is at index 1")
    node.ib("mlx5_0", "ports/1/pkeys", **{"1": "0x0002"})
    contains(problem(node.audit(compute="pkey: 0x8002"), "pkey-mismatch", "fault")["summary"],
             "limited")


def test_old_errors_are_neither_a_fault_nor_a_pass():
    node = gpu_node(1)
    node.ib("mlx5_0", "ports/1/counters", symbol_error=4711, link_downed=255)
    has(only(quiet(node.audit())["checks"], name="errors", subject="mlx5_0"), outcome="not checked")


def test_one_rail_with_a_small_mtu():
    node = gpu_node(4, roce=True)
    node.net("rail1", mtu=1500)
    found = problem(node.audit(compute="mtu: 4200"), "mtu-mismatch", "fault")
    contains(found["summary"], "rail1 has MTU 1500 (RDMA 1024)")
    contains(found["evidence"], "expects 4096")
    for audit in node.audit(compute="mtu: 4200"), node.audit(compute="mtu: 4096"), node.audit():
        contains(problem(audit, "mtu-mismatch", "fault")["fix"], "ip link set dev rail1 mtu 4200")


def test_every_rail_at_the_default_mtu():
    node = gpu_node(2, roce=True)
    for rail in "rail0", "rail1":
        node.net(rail, mtu=1500)
    equal([f["severity"] for f in problems(node.audit(compute="mtu: 4200"))], ["warning"] * 2)
    has(only(quiet(node.audit())["findings"]), code="mtu-small")
    equal(quiet(node.audit(compute="mtu: 1500"))["findings"], [])


def test_rdma_mtu_at_its_edge():
    node = gpu_node(1, roce=True)
    for mtu, payload in (4192, 4096), (4191, 2048), (1120, 1024), (1119, 512):
        node.net("rail0", mtu=mtu)
        has(only(node.audit()["links"], netdev="rail0"), rdma_mtu_bytes=payload)


def test_bond_under_two_planes_needs_the_larger_mtu():
    node = gpu_node(1)
    planes = node.planes.replace('["0000:07:00.0"]', "[bond0]") + 'spare: ["0000:07:00.0"]\n'
    found = problem(node.audit(planes, inband="mtu: 1500", storage="mtu: 9000"), "mtu-mismatch",
                    "warning")
    contains(found["fix"], "dev bond0 mtu 9000")
    for netdev in "bond0", "eth0", "eth1":
        node.net(netdev, mtu=9000)
    quiet(node.audit(planes, inband="mtu: 1500", storage="mtu: 9000"))


def test_rail_without_a_routable_gid():
    node = gpu_node(4, roce=True)
    node.gid("mlx5_1", 3, "::")
    quiet(node.audit())
    contains(problem(node.audit(compute="routed: true"), "gid-missing", "fault")["cause"], "v1")
    node.gid("mlx5_1", 2, "::")
    problem(node.audit(), "gid-missing", "warning")
    node.gid("mlx5_1", 4, "2001:db8::1", "RoCE v2", "rail1")
    has(only(quiet(node.audit())["findings"]), code="gid-index-differs", device="mlx5_1")


def test_ecn():
    node = gpu_node(3, roce=True)
    equal(outcomes(node.audit(compute="ecn: true"), "ecn"), ["not checked"] * 3)
    for n in range(3):
        for side in "np", "rp":
            node.net(f"rail{n}", f"ecn/roce_{side}/enable", **{str(p): 1 for p in range(8)})
    node.net("rail1", "ecn/roce_rp/enable", **{"3": 0})
    quiet(node.audit(compute="ecn: true; pfc: [4]"))
    has(problem(node.audit(compute="ecn: true; pfc: [3]"), "ecn-mismatch", "warning"),
        netdev="rail1")


def test_each_bond_fault():
    for netdev, below, files, line, code, severity in (
            ("eth1", "", {"carrier": 0, "operstate": "down"}, "", "link-down", "warning"),
            ("eth1", "", {"speed": 25000}, "", "link-speed", "warning"),
            ("eth1", "", {"duplex": "half"}, "", "link-duplex", "warning"),
            ("eth1", "bonding_slave", {"ad_aggregator_id": 2}, "", "bond-member-idle", "warning"),
            ("bond0", "bonding", {"miimon": 0}, "bond_members: 2", "bond-unmonitored",
             "warning"),
            ("bond0", "bonding", {"ad_partner_mac": "00:00:00:00:00:00"}, "", "bond-no-partner",
             "warning"),
            ("bond0", "", {}, "bond_members: 4", "bond-members", "warning"),
            ("bond0", "", {}, "bond_mode: active-backup", "bond-mode", "fault")):
        node = gpu_node(1)
        node.net(netdev, below, **files)
        has(problem(node.audit(inband=line), code, severity), netdev=netdev)


def test_bond_that_the_map_asks_nothing_of():
    node = gpu_node(1)
    node.net("bond0", "bonding", miimon=0)
    has(only(quiet(node.audit())["findings"]), code="bond-unmonitored", severity="info")
    (node.net("eth1") / "master").unlink()
    audit = quiet(node.audit(top="spare: [eth1]\n"))
    has(only(audit["findings"]), code="bond-members", severity="info")


def test_unused_virtual_functions_may_be_down():
    node = gpu_node(2, roce=True)
    node.function("0000:14:00.2", nodes.ETHERNET, "0000:12:01.0", speed=None)
    os.symlink(node.functions["0000:14:00.0"], node.functions["0000:14:00.2"] / "physfn")
    node.port("mlx5_9", "0000:14:00.2", "rail0v0", mtu=1500, state="Down", physical="Disabled")
    quiet(node.audit(compute="mtu: 4200"))


def test_management_and_compute_on_one_driver_is_information():
    found = only(quiet(nodes.h100().audit())["findings"], code="shared-driver")
    has(found, severity="info", summary="management and compute share a driver, mlx5_core")


def test_fix_quotes_an_odd_name():
    node = gpu_node(1)
    node.nic("a;b$(c)", "0000:99:00.0")
    audit = node.audit(node.planes + '  external:\n    ports: ["0000:99:00.0"]\n    mtu: 9000\n')
    contains(problem(audit, "mtu-mismatch", "warning")["fix"], "dev 'a;b$(c)' mtu 9000")


tap.main()
