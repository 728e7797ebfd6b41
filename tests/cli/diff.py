#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-only
"""planestat diff: each kind of drift is named, and what rightly differs is not."""
import json

from lib import tap
from lib.tap import contains, equal, has, only
from nodes import gpu_node, plane_map
from saved import (DSCP, LINE, ask, counters, ifindex, measured, member, on_priority, planestat,
                   port, route, save, scratch, take)


def fleet(count=8, **options):
    return [member(number, **options) for number in range(1, count + 1)]


def folder(nodes):
    directory = scratch()
    for number, node in enumerate(nodes):
        save(node, directory, f"n{number}")
    return directory


def diff(nodes):
    return ask("diff", folder(nodes))


def quiet(nodes):
    answer = diff(nodes)
    has(answer, findings=[], exit=0)
    return answer


def one(snapshots, **wanted):
    finding = only(diff(snapshots)["findings"])
    has(finding, **wanted)
    return finding


def edited(node, old, new):
    return json.loads(json.dumps(node).replace(old, new))


def remove_rail(node, rail):
    node["node"]["links"] = [x for x in node["node"]["links"] if x["name"] != f"rail{rail}"]
    node["node"]["rdma_ports"] = [x for x in node["node"]["rdma_ports"]
                                  if x["device"] != f"mlx5_{rail}"]


def swap_cables(a, rail_a, b, rail_b):
    a, b = port(a, f"rail{rail_a}"), port(b, f"rail{rail_b}")
    a["neighbour"], b["neighbour"] = b["neighbour"], a["neighbour"]


def test_racks_with_their_own_subnets_gateways_and_leaves_agree():
    has(quiet(fleet(9))["summary"], nodes=9, agree=9, odd=0, unsure=0)


def test_each_setting_is_compared():
    changes = [
        ("net", "mtu_bytes", 1500, "drift-mtu", "fault"),
        ("net", "speed_mbps", 200000, "drift-link", "fault"),
        ("net", "lanes", 2, "drift-link", "fault"),
        ("net", "fec", "off", "drift-fec", "warning"),
        ("net", "pfc_priorities", [], "drift-qos", "fault"),
        ("net", "trust", "pcp", "drift-qos", "fault"),
        ("net", "dscp_priorities", DSCP[:26] + "0" + DSCP[27:], "drift-qos", "fault"),
        ("net", "global_pause", True, "drift-qos", "fault"),
        ("net", "ecn_priorities", [], "drift-ecn", "warning"),
        ("rdma", "firmware", "28.36.1010", "drift-firmware", "warning"),
        (None, "driver_version", "24.10-1.1.4", "drift-driver", "warning"),
    ]
    nodes = fleet(len(changes) + 1)
    for node, (part, key, value, _, _) in zip(nodes, changes):
        (port(node, "rail2")[part] if part else port(node, "rail2"))[key] = value
    answer = diff(nodes)
    equal(len(answer["findings"]), len(changes))
    for node, (_, _, _, code, severity) in zip(nodes, changes):
        has(only(answer["findings"], nodes=[node["host"]]), code=code, severity=severity,
            ports=["rail2"], netdev="rail2", device="mlx5_2", actual_plane="compute", blame="node")
    has(only(answer["findings"], setting="DSCP map"), value="26 to 0", usual="default")
    has(answer["summary"], agree=1, odd=len(changes))
    equal(answer["exit"], 2)


def test_one_difference_on_many_ports_and_nodes_is_one_finding():
    nodes = fleet(12)
    for n in 1, 2, 3, 8:
        nodes[n] = edited(nodes[n], "28.39.1002", "28.36.1010")
    done = planestat("diff", folder(nodes))
    equal(done.returncode, 1)
    contains(done.stdout, "WARN: 12 nodes, 8 agree, 4 stand out",
             "gpu[002-004,009]: mlx5_4,rail[0-3] firmware 28.36.1010 (others 28.39.1002)")


def test_node_wide_versions_and_a_narrow_slot():
    nodes = fleet(4)
    nodes[0]["hardware"]["bios"] = "1.3.0"
    only(nodes[1]["hardware"]["pci"], address="0000:14:00.0")["lanes"] = 8
    nodes[2]["hardware"]["pci"].remove(only(nodes[2]["hardware"]["pci"], address="0000:13:00.0"))
    equal({f["code"]: (f["nodes"], f["value"]) for f in diff(nodes)["findings"]},
          {"drift-firmware": (["gpu001"], "1.3.0"), "drift-gpus": (["gpu003"], "3"),
           "drift-pcie": (["gpu002"], "32 GT/s x8")})


def test_same_role_under_another_name_gives_each_node_its_list():
    def node(number, names):
        return take(gpu_node(4, hostname=f"hgx{number}", serial=number,
                             names=[f"mlx5_{n}" for n in names]))

    a, b = node(1, [0, 3, 5, 8, 1]), node(2, [0, 1, 4, 5, 3])
    finding = one([a, b], code="drift-name", severity="fault", nodes=["hgx1", "hgx2"], usual=None)
    contains(finding["cause"], "mlx5_3 is compute on hgx1 but not on hgx2")
    contains(finding["fix"], "on hgx1, NCCL_IB_HCA==mlx5_0,mlx5_3,mlx5_5,mlx5_8",
             "on hgx2, NCCL_IB_HCA==mlx5_0,mlx5_1,mlx5_4,mlx5_5")
    one([a, b, node(3, [0, 3, 5, 8, 1])], nodes=["hgx2"], value="mlx5_3,mlx5_1,mlx5_4,mlx5_5")


def test_a_netdev_under_another_name_hides_nothing_else():
    nodes = fleet(3)
    port(nodes[1], "rail1")["net"]["mtu_bytes"] = 1500
    nodes[1] = edited(nodes[1], '"rail1"', '"ens7"')
    equal([(f["code"], f["ports"], f["netdev"]) for f in diff(nodes)["findings"]],
          [("drift-mtu", ["rail1"], "ens7"), ("drift-name", ["rail1"], "ens7")])


def test_names_made_from_macs_are_not_drift():
    quiet([edited(node, '"rail1"', f'"enx0200000000{n:02x}"') for n, node in enumerate(fleet(3))])


def test_two_ends_disagree_on_mtu():
    def node(number, mtu, stated=""):
        tree = gpu_node(2, roce=True, hostname="AB"[number], serial=number + 1)
        tree.net("rail0", mtu=mtu)
        return take(tree, tree.planes + stated)

    # Nothing says which is right.
    finding = one([node(0, 9000), node(1, 1500)], code="drift-mtu", nodes=["A", "B"], usual=None)
    contains(finding["evidence"], "9000, RDMA 4096 on A", "1500, RDMA 1024 on B")
    contains(finding["fix"], "4200")
    stated = "    mtu: 9000\n"
    one([node(0, 9000, stated), node(1, 1500, stated)], nodes=["B"], severity="fault",
        summary="B: rail0 MTU 1500, RDMA 1024 (A 9000, RDMA 4096)")


def test_the_map_outweighs_the_majority():
    nodes = fleet(3)
    for node in nodes:
        node["map"]["text"] += "    mtu: 4200\n"
    for node in nodes[:2]:
        port(node, "rail0")["net"]["mtu_bytes"] = 1500
    contains(one(nodes, nodes=["gpu001", "gpu002"])["evidence"], "as the map asks")


def test_an_even_split_blames_neither_half_unless_one_is_worse():
    nodes = fleet(4)
    for node in nodes[2:]:
        port(node, "rail0")["rdma"]["firmware"] = "28.41.1000"
        port(node, "rail1")["net"]["speed_mbps"] = 100000
    findings = diff(nodes)["findings"]
    has(only(findings, setting="firmware"), nodes=[n["host"] for n in nodes], value=None)
    has(only(findings, setting="speed"), nodes=["gpu003", "gpu004"], value="100 Gb/s")


def test_missing_port_is_said_once_and_renumbers_no_rail():
    for count in 2, 5:
        nodes = fleet(count)
        remove_rail(nodes[0], 1)
        one(nodes, code="drift-port", severity="fault", nodes=["gpu001"], ports=["rail1"],
            value="missing")


def test_port_that_is_down_is_said_once_with_or_without_a_map():
    for planes in None, plane_map(inband=["bond0"], compute=["rail*"]):
        trees = [gpu_node(3, roce=True, hostname=f"n{n}", serial=n) for n in (1, 2, 3)]
        trees[0].ib("mlx5_1", state="1: DOWN", rate="10 Gb/sec (4X SDR)")
        trees[0].net("rail1", operstate="down", carrier=0, speed=-1)
        one([json.loads(tree.run("snapshot", planes=planes).stdout) for tree in trees],
            code="drift-state", nodes=["n1"], ports=["rail1"], value="down")


def test_spare_ports_may_differ_in_their_settings():
    nodes = [edited(n, ', \\"0000:44:00.0\\"]', ']\\nspare: [rail3]') for n in fleet(3)]
    port(nodes[0], "rail3")["net"].update(mtu_bytes=1500, pfc_priorities=[])
    quiet(nodes)


def test_routes_rules_and_sysctls():
    nodes = fleet(12)
    routing = [node["routing"] for node in nodes]
    routing[0]["routes"].remove(only(routing[0]["routes"], to="198.51.100.0/24"))
    routing[1]["routes"].append(route(nodes[1], "rail1", "0.0.0.0/0", "198.18.0.65", metric=9))
    only(routing[4]["routes"], to="198.51.100.0/24")["to"] = "198.51.101.0/24"
    del routing[5]["rules"][2]
    only(routing[8]["netconfs"], ifindex=ifindex(nodes[8], "rail0"))["arp_ignore"] = 0
    address = only(nodes[9]["node"]["addresses"], ifindex=ifindex(nodes[9], "rail0"))
    address["address"] = address["address"].replace("/26", "/20")
    found = {f["nodes"][0]: f for f in diff(nodes)["findings"]}
    equal({node: f["setting"] for node, f in found.items()},
          {"gpu001": "route", "gpu002": "route", "gpu005": "route to", "gpu006": "rule",
           "gpu009": "sysctls", "gpu010": "prefix length"})
    contains(found["gpu001"]["summary"], "bond0 route none (others 198.51.100.0/24 via")
    has(found["gpu002"], value="default via 198.18.0.65 as a fallback", usual="none")
    has(found["gpu006"], ports=["rail2"], value="none")


def test_routes_that_follow_the_rack_or_the_pods_are_not_drift():
    nodes = fleet(9)
    for n, node in enumerate(nodes):
        node["routing"]["routes"] += [
            route(node, "rail0", f"10.{n // 4}.0.0/16", "198.18.0.1"),
            *(route(node, "bond0", f"10.244.{o}.0/25", "198.18.1.1") for o in range(9) if o != n),
            *(route(node, "bond0", f"10.9.{o}.0/26", "198.18.1.1", protocol="bird")
              for o in range(n))]
    quiet(nodes)


def test_two_rails_swapped_on_one_node():
    nodes = fleet(12)
    swap_cables(nodes[5], 1, nodes[5], 2)
    equal([(f["severity"], f["summary"]) for f in diff(nodes)["findings"]],
          [("fault", "gpu006: rail1 is cabled to leaf-01-2, a leaf of rail2"),
           ("fault", "gpu006: rail2 is cabled to leaf-01-1, a leaf of rail1")])


def test_rail_in_another_racks_leaf_or_in_a_stranger():
    nodes = fleet(12)
    swap_cables(nodes[0], 3, nodes[4], 3)
    port(nodes[9], "rail0")["neighbour"].update(name="storage-sw", id="02:ff:ff:00:00:01")
    equal([(f["nodes"], f["ports"], f["value"]) for f in diff(nodes)["findings"]],
          [(["gpu001"], ["rail3"], "leaf-01-3"), (["gpu005"], ["rail3"], "leaf-00-3"),
           (["gpu010"], ["rail0"], "storage-sw")])


def test_two_nodes_cabled_differently_are_both_named():
    nodes = fleet(2)
    swap_cables(nodes[0], 0, nodes[0], 1)
    equal([(f["code"], f["nodes"]) for f in diff(nodes)["findings"]],
          [("drift-cabling", ["gpu001", "gpu002"])] * 2)


def test_other_cabling_designs_are_quiet():
    designs = [lambda n, rail: n // 4,  # a switch for each rack
               lambda n, rail: (n // 4, rail // 2),  # two rails on each leaf
               lambda n, rail: (n // (4 if rail else 8), rail),  # one rail's leaves are larger
               lambda n, rail: (n + rail) % 4]  # rails in rotation
    for leaf in designs:
        nodes = fleet(12)
        for n, node in enumerate(nodes):
            for rail in range(4):
                port(node, f"rail{rail}")["neighbour"]["id"] = f"switch {leaf(n, rail)}"
        quiet(nodes)


def test_source_of_a_storm_is_told_from_its_victims():
    nodes = fleet(8)
    for node in nodes[:5]:
        measured(node, "rail2")["counters"] = counters(pfc_rx_us=on_priority(6e5),
                                                       rdma_tx_bytes=LINE / 5)
    # A few pause frames are how RoCE works.
    measured(nodes[5], "rail2")["counters"] = counters(pfc_tx_us=on_priority(2e4))
    contains(one(nodes, code="pause-storm-victim")["cause"], "None of these snapshots")

    measured(nodes[7], "rail2")["counters"] = counters(pfc_tx_us=on_priority(9.7e5))
    source, victims = diff(nodes)["findings"]
    has(source, code="pause-storm-source", severity="fault", blame="node", nodes=["gpu008"],
        ports=["rail2"])
    contains(source["evidence"], "97% of the time on priority 3", "receives almost nothing")
    has(victims, blame="fabric", nodes=[n["host"] for n in nodes[:5]])
    contains(victims["summary"] + victims["cause"], "gpu[001-005]", "do not drain", "gpu008")


def test_each_type_of_hardware_is_compared_with_its_own():
    big = fleet(3)
    small = [edited(member(n, rails=2), "28.39.1002", "22.1.1") for n in (11, 12, 13)]
    equal([(k["ports"], len(k["nodes"])) for k in quiet(big + small)["kinds"]], [(7, 3), (5, 3)])
    port(small[0], "rail0")["net"]["mtu_bytes"] = 9000
    one(big + small, nodes=["gpu011"])

    other = edited(member(4), '"G8"', '"H9"')
    one(big + [other], code="drift-hardware", nodes=["gpu004"], severity="warning")


def test_machines_whose_buses_are_numbered_anew_are_still_compared():
    nodes = [edited(node, "0000:", f"{n + 1:04x}:") for n, node in enumerate(fleet(4))]
    quiet(nodes)
    port(nodes[2], "rail3")["net"]["mtu_bytes"] = 1500
    one(nodes, code="drift-mtu", nodes=["gpu003"], ports=["rail3"])


def test_unknown_is_neither_agreement_nor_drift():
    nodes = fleet(3)
    port(nodes[1], "rail0")["net"]["pfc_priorities"] = None
    port(nodes[1], "rail0")["neighbour"] = None
    nodes[2]["routing"] = None
    answer = diff(nodes)
    has(answer, findings=[], exit=3)
    has(answer["summary"], agree=1, unsure=2)
    equal({gap["setting"]: gap["nodes"] for gap in answer["not_compared"] if gap["nodes"]},
          {"PFC": ["gpu002"], "cabling": ["gpu002"], "routes": ["gpu003"]})
    has(only(answer["not_compared"], setting="BMC firmware"), everywhere=True)


def test_a_node_counts_once_by_its_latest_snapshot():
    a, b, c = fleet(3)
    old = [edited(a, '"mtu_bytes": 4200', '"mtu_bytes": 1500') for _ in range(3)]
    for node in old:
        node["taken_unix_seconds"] -= 60
    answer = quiet([old[0], a, b, c] + old[1:])
    equal((answer["summary"]["nodes"], len(answer["superseded"])), (3, 3))

    # Alone, they are a before and an after.
    answer = diff([old[0], a])
    has(answer["summary"], one_node=True)
    has(only(answer["findings"]), code="drift-mtu")
    path = save(a)
    has(ask("diff", path, path, path.parent), exit=3, findings=[])


def test_nodes_with_one_name_or_none_are_told_apart():
    nodes = fleet(4)
    for node, host in zip(nodes, ["localhost", "localhost", None, None]):
        node["host"] = host
    names = only(quiet(nodes)["kinds"])["nodes"]
    equal([name.split()[0] for name in names], ["localhost", "localhost", "n2", "n3"])


def test_damaged_files_are_named_and_the_rest_compared():
    nodes = fleet(3)
    directory = folder(nodes)
    (directory / "gpu201.json").write_text("")
    (directory / "cut.json").write_text(json.dumps(nodes[0])[:999])
    (directory / "notes.txt").write_text("not a snapshot")
    answer = ask("diff", directory, directory / "absent.json")
    has(answer, exit=3, findings=[])
    equal({u["file"].split("/")[-1]: u["reason"] for u in answer["unreadable"]},
          {"gpu201.json": "the file is empty", "cut.json": "cut short after 999 bytes",
           "absent.json": "No such file or directory"})
    port(nodes[0], "rail0")["net"]["mtu_bytes"] = 1500
    save(nodes[0], directory, "n0")
    done = planestat("diff", directory)
    equal(done.returncode, 2)
    contains(done.stdout, "gpu001: rail0 MTU 1500", "gpu201.json: the file is empty")


def test_nothing_to_compare():
    for arguments, why in (([], "name the snapshots"), ([scratch()], "no .json files"),
                           ([save(member(1))], "it takes two")):
        done = planestat("diff", *arguments)
        equal(done.returncode, 3)
        contains(done.stdout, why)


tap.main()
