#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-only
"""preflight names each fault with its blame and fix, the fix clears it, and health is quiet."""
import json
import os

from image import (CONFS, DEFAULTS, SELECTORS, Image, chosen, crowded_node, settings_in,
                   shared_objects)
from lib import tap
from lib.shell import run
from lib.tap import contains, equal, has, only
from tree import PLANESTAT

PLANES = """planes:
  inband: {ports: [eno1], subnets: [192.0.2.0/25]}
  storage: {ports: [mlx5_1], subnets: [198.51.100.0/24]}
  compute: {ports: [%s], subnets: [203.0.113.0/24, "2001:db8:1::/48"]%s}
"""
RAILS = "=mlx5_10,mlx5_11"
EXITS = {"info": 0, "warning": 1, "fault": 2}


def front(image):
    image.link("eno1", "192.0.2.11/25").commands.append("ip route add default via 192.0.2.1")
    return image


def infiniband(keys="", first=lambda image: image, **rail):
    """Two rails and a storage port, with nothing passed in yet."""
    image = front(first(Image(PLANES % ("mlx5_10, mlx5_11", keys))))
    image.env = {"NCCL_IB_HCA": RAILS}
    return image.device("mlx5_10", **rail).device("mlx5_11", **rail).device("mlx5_1")


def equip(image):
    return image.pass_devices().install_verbs("mlx5")


def roce(*addresses, keys="", routed=True):
    image = front(Image(PLANES % ("rail*", keys)))
    for n, listed in enumerate(addresses):
        image.link(f"rail{n}", *listed.split())
        image.device(f"mlx5_1{n}", f"rail{n}", [a.split("/")[0] for a in listed.split()])
    image.env = {"NCCL_CROSS_NIC": "0"} if routed else {}
    return equip(image)


def troubles(forecast):
    return [f["code"] for f in forecast["findings"] if f["severity"] != "info"]


def quiet(image, *peers, **env):
    has(image.forecast(*peers, **env), findings=[], blind=[], exit=0)


def check(image, env, code, severity, blame, cause, fix, mend=None, peers=()):
    """mend(image) does what the fix says in words; its settings are then applied as printed."""
    forecast = image.forecast(*peers, **env)
    finding = only(forecast["findings"], code=code)
    has(finding, severity=severity, blame=blame, cause_observed=True)
    contains(finding["cause"], *cause)
    contains(finding["fix"], *fix)
    equal(troubles(forecast), [code] * (severity != "info"))
    equal(forecast["exit"], EXITS[severity])
    if mend:
        mend(image)
    if "tart the job with" in finding["fix"]:
        env = {**env, **settings_in(finding["fix"])}
    quiet(image, *peers, **env)


def test_healthy_nodes_need_no_settings():
    rails_only = front(Image(PLANES % ("mlx5_10, mlx5_11", ""))).device("mlx5_10").device("mlx5_11")
    for image in equip(rails_only), roce("203.0.113.1/25"), front(Image()):
        image.env = {}
        quiet(image)
    contains(rails_only.preflight().stdout, "PASS", "mlx5_11:1", "by default, every active port")


def test_a_workstation_has_no_plane_to_miss():
    image = front(Image().link("docker0", "172.17.0.1/16", kind="bridge"))
    image.write("etc", hosts="127.0.1.1 node1")
    quiet(image)
    quiet(Image(), MASTER_ADDR="localhost")
    contains(image.preflight().stdout, "no compute plane", "inferred")


def test_a_job_may_have_only_some_rails_and_devices():
    quiet(infiniband().pass_devices(1).install_verbs("mlx5"), NCCL_IB_HCA="")
    # Ports on one switch need no address.
    quiet(roce(""), NCCL_IB_GID_INDEX="1")


def test_devices_that_are_not_passed_in():
    def plain_files(image):
        image.write("dev/infiniband", uverbs0="", uverbs1="")

    for spoil, cause in [(lambda image: None, "/dev/infiniband/uverbs0 (mlx5_10) is missing"),
                         (lambda image: image.pass_devices(2), "is missing"),
                         (plain_files, "is missing")]:
        image = infiniband().install_verbs("mlx5")
        spoil(image)
        check(image, {}, "gpu-leak-tcp", "fault", "job", [cause],
              ["--device /dev/infiniband", "NCCL_NET=IB"], Image.pass_devices)


def test_an_image_without_libibverbs_falls_onto_ipoib():
    for files, cause, fix in [([], "libibverbs.so.1 is missing", "rdma-core"),
                              (["libibverbs.so.1"], "no provider for mlx5_10", "providers"),
                              (["libibverbs.so.1", "libibverbs/librxe-rdmav34.so"], "libmlx5", "")]:
        image = infiniband().link("ibp5s0", "203.0.113.1/24").pass_devices().install(*files)
        image.planes = image.planes.replace("mlx5_11]", "mlx5_11, ibp5s0]")
        check(image, {"GLOO_SOCKET_IFNAME": "ibp5s0"}, "gpu-tcp-fallback", "fault", "job", [cause],
              [fix], lambda image: image.install_verbs("mlx5"))


def test_libraries_are_found_where_the_loader_would():
    names = "libibverbs.so.1", "libibverbs/libmlx5-rdmav57.so"
    image = infiniband().pass_devices().install(*names, under="opt/rdma/lib")
    equal(troubles(image.forecast()), ["gpu-leak-tcp"])
    for env in ({"LD_LIBRARY_PATH": "/none::opt/rdma/lib"}, {"CONDA_PREFIX": "/opt/rdma"}):
        quiet(image, **env)
    (image.root / "etc/ld.so.cache").write_bytes(b"glibc-ld.so\0/opt/rdma/lib/libibverbs.so.1\0")
    quiet(image)


def test_settings_that_turn_rdma_off():
    for env, code, cause in [
            ({"NCCL_IB_DISABLE": "1"}, "gpu-leak-tcp", "NCCL_IB_DISABLE=1 turns"),
            ({"NCCL_NET": "socket"}, "gpu-leak-tcp", "NCCL_NET=socket asks for TCP"),
            ({"NCCL_IB_HCA": "mlx4"}, "gpu-leak-tcp", "NCCL_IB_HCA=mlx4 matches no"),
            ({"NCCL_IB_HCA": "mlx5_10:2"}, "gpu-leak-tcp", "matches no"),
            ({"NCCL_IB_HCA": "mlx5_*"}, "gpu-leak-tcp", "no wildcards"),
            ({"NCCL_IB_HCA": "x", "NCCL_NET": "IB"}, "transport-missing", "matches no"),
            ({"NCCL_NET": "IBext"}, "transport-missing", "names no transport"),
            ({"UCX_TLS": "tcp,sm"}, "gpu-leak-tcp", "leaves UCX no RDMA"),
            ({"UCX_TLS": "^ib"}, "gpu-leak-tcp", "leaves UCX no RDMA"),
            ({"UCX_NET_DEVICES": "eno1"}, "gpu-leak-tcp", "names no RDMA port"),
            ({"OMPI_MCA_pml": "ob1"}, "gpu-leak-tcp", "keeps Open MPI from UCX")]:
        check(equip(infiniband()), env, code, "fault", "job", [cause], ["mlx5_10"])
    # NCCL reads a number, and "true" is none.
    quiet(equip(infiniband()), NCCL_IB_DISABLE="true")


def test_several_obstacles_are_told_at_once():
    check(infiniband(), {"NCCL_IB_DISABLE": "1"}, "gpu-leak-tcp", "fault", "job",
          ["uverbs0", "libibverbs", "NCCL_IB_DISABLE"], ["NCCL_IB_DISABLE=0"], equip)


def test_rails_that_are_down_are_the_nodes_problem():
    finding = only(equip(infiniband(state=1)).forecast()["findings"])
    has(finding, code="gpu-leak-tcp", blame="node")
    contains(finding["cause"], "No RDMA port of the compute plane")


def test_a_plugin_that_is_left_with_tcp():
    def plugin(image):
        return image.install("libnccl-net.so", "libnccl-net-ofi.so")

    def cloud():
        image = front(Image(PLANES % ("rdmap*", "")))
        return image.device("rdmap16s27", layer="Unknown", driver="efa").install_verbs("efa")

    for image, env, cause, fix, mend in [
            (plugin(cloud()), {}, "its provider is tcp", "--device", Image.pass_devices),
            (plugin(cloud()).pass_devices(), {"FI_PROVIDER": "tcp"}, "FI_PROVIDER=tcp keeps",
             "FI_PROVIDER=efa", None),
            (cloud().pass_devices(), {}, "only through a plugin", "aws-ofi-nccl", plugin),
            (plugin(equip(infiniband())), {"FI_PROVIDER": "tcp"}, "provider is tcp", "NCCL_NET=IB",
             None)]:
        check(image, env, "gpu-leak-tcp", "fault", "job", [cause], [fix], mend)
    check(plugin(cloud()).pass_devices(), {"NCCL_SOCKET_IFNAME": "^docker0"}, "bootstrap-wrong",
          "fault", "job", ["lo (127.0.0.1)", "is loopback"], ["NCCL_SOCKET_IFNAME==eno1"])


def test_a_bridge_or_veth_would_be_advertised():
    for name, kind, env in [("br-x", "bridge", {}), ("cni0", "bridge", {}), ("veth1f", "veth", {}),
                            ("docker0", "bridge", {"NCCL_SOCKET_IFNAME": "^lo"}),
                            ("virbr0", "bridge", {"NCCL_SOCKET_IFNAME": "^lo,docker"})]:
        # Its address is in a plane's subnet, by chance.
        image = equip(infiniband(first=lambda i: i.link(name, "198.51.100.1/24", kind=kind)))
        if env:
            quiet(image)
        check(image, env, "bootstrap-wrong", "fault", "job", [name, "this node's own containers"],
              ["NCCL_SOCKET_IFNAME==eno1", "OMPI_MCA_btl_tcp_if_include=eno1"])


def test_a_containers_private_address_would_be_advertised_but_a_pods_is_routed():
    image = equip(infiniband())
    image.commands = ["ip link set lo up", *image.commands[4:], "unshare -n sleep 1 >&- 2>&- &",
                      'while [ "$(readlink /proc/$!/ns/net)" = "$(readlink /proc/$$/ns/net)" ]; '
                      "do :; done",
                      "ip link add eth0 type veth peer name far netns $!",
                      "nsenter -t $! -n ip link set far up", "ip link set eth0 up",
                      "ip address add 172.17.0.2/16 dev eth0",
                      "ip route add default via 172.17.0.1",
                      "until ip -o link show eth0 | grep -q 'state UP'; do :; done"]
    image.write("etc", hosts="172.17.0.2 node1")
    finding = only(image.forecast()["findings"], code="bootstrap-wrong")
    has(finding, blame="job", netdev="eth0")
    contains(finding["fix"], "--network host")
    quiet(image, KUBERNETES_SERVICE_HOST="10.96.0.1")


def test_an_exclusion_list_from_another_cluster():
    planes = "planes: {inband: {ports: [enp90s0np0]}}\n"
    for selector, severity, cause in [
            ("^lo,docker,virbr,ibs", "fault", "cilium_host (10.0.0.1): NCCL_SOCKET_IFNAME does"),
            ("^lo,docker,virbr,cilium,enp90s0np0,eth,ibs", "fault", "enp90s0np1 (fe80::"),
            ("^lo,^docker", "fault", '"^docker" matches nothing'),
            ("bond0", "fault", "matches no interface")]:
        check(crowded_node(planes), {"NCCL_SOCKET_IFNAME": selector}, "bootstrap-wrong", severity,
              "job", [cause], ["NCCL_SOCKET_IFNAME==enp90s0np0"])


def test_interfaces_are_chosen_as_nccl_chooses_them():
    image = crowded_node()
    for env, bootstrap, sockets in SELECTORS:
        forecast = image.forecast(**env)
        equal((env, chosen(forecast, "NCCL", "bootstrap"), chosen(forecast, "NCCL", "socket")),
              (env, [bootstrap] if bootstrap else [], sockets))
    for gone, sockets in DEFAULTS:
        image.commands += [f"ip link del {name}" for name in gone]
        equal(chosen(image.forecast(), "NCCL", "socket"), sockets)


def test_nccl_conf_is_read_as_nccl_reads_it_and_a_slip_is_named():
    image = crowded_node()
    for (text, sockets), cause in zip(CONFS, [None, None, "CRLF", "byte-order mark", "export",
                                              "spaces", "capitals", "quotes", "spaces"]):
        (image.root / "etc/nccl.conf").write_bytes(text)
        forecast = image.forecast()
        equal((text, chosen(forecast, "NCCL", "socket")), (text, sockets))
        slips = [f for f in forecast["findings"] if f["code"] == "setting-misread"]
        equal([(cause in f["cause"], f["evidence"]) for f in slips],
              [(True, "/etc/nccl.conf:1")] * bool(cause))


def test_the_environment_beats_the_users_file_which_beats_the_systems():
    image = crowded_node()
    image.write("etc", **{"nccl.conf": "NCCL_SOCKET_IFNAME==eth1\nNCCL_IB_PKEY=2\nSECRET=x"})
    image.write("home", **{".nccl.conf": "NCCL_SOCKET_IFNAME==eth10",
                           "other": "NCCL_SOCKET_IFNAME==ibs1"})
    for env, name, file in [({}, "eth1", "/etc/nccl.conf"),
                            ({"HOME": "/home"}, "eth10", "/home/.nccl.conf"),
                            ({"NCCL_CONF_FILE": "/home/other", "HOME": "/home"}, "ibs1",
                             "/home/other"),
                            ({"HOME": "/home", "NCCL_SOCKET_IFNAME": "=ibs0"}, "ibs0", None)]:
        forecast = image.forecast(TOKEN="hunter2", **env)
        equal(forecast["settings"], [
            {"name": "NCCL_IB_PKEY", "value": "2", "file": "/etc/nccl.conf"},
            {"name": "NCCL_SOCKET_IFNAME", "value": "=" + name, "file": file}])
        assert "hunter2" not in json.dumps(forecast)


def test_a_launcher_that_takes_the_first_address():
    def node():
        image = equip(infiniband(first=lambda image: image.link("eno0", "198.51.100.122/24")))
        image.planes = image.planes.replace("[mlx5_1]", "[mlx5_1, eno0]")
        image.write("etc", hosts="192.0.2.11 node1\n198.51.100.7 head-data\n192.0.2.7 head")
        return image

    check(node(), {"MASTER_ADDR": "198.51.100.122"}, "rendezvous-wrong", "warning", "job",
          ["is on the storage plane"], ["--master_addr", "MASTER_ADDR=192.0.2.11"])
    for master, peers, severity, cause in [("head-data", [], "warning", "(198.51.100.7) is on"),
                                           ("10.1.1.1", [], "warning", "no plane"),
                                           ("nowhere", [], "fault", "does not resolve"),
                                           ("127.0.0.1", ["head"], "fault", "is loopback")]:
        finding = only(node().forecast(*peers, MASTER_ADDR=master)["findings"])
        has(finding, code="rendezvous-wrong", severity=severity, blame="job")
        contains(finding["cause"], cause)
        contains(finding["fix"], "--master_addr, in 192.0.2.0/25")
    quiet(node(), MASTER_ADDR="head")
    quiet(node(), MASTER_ADDR="127.0.0.1")


def test_gloo_follows_the_host_name():
    peers = {"MASTER_ADDR": "192.0.2.7", "NCCL_SOCKET_IFNAME": "eno1"}
    for hosts, env, severity, cause in [
            ("192.0.2.11 node1", {}, "info", "eno1, on the inband plane: the host name, node1,"),
            ("127.0.1.1 node1", peers, "warning", "resolves to 127.0.1.1. It is loopback"),
            ("127.0.1.1 node1", {}, "info", "loopback"),
            ("", peers, "warning", "resolves to no address here"),
            ("", {"GLOO_SOCKET_IFNAME": "^lo"}, "fault", "not understood"),
            ("", {"GLOO_SOCKET_IFNAME": "ib"}, "fault", 'names "ib"')]:
        image = equip(infiniband()).link("ib0", "203.0.113.11/24")
        image.planes = image.planes.replace("mlx5_11]", "mlx5_11, ib0]")
        image.write("etc", hosts=hosts)
        check(image, env, "gloo-wrong", severity, "job", [cause], ["GLOO_SOCKET_IFNAME=ib0"])


def test_gloo_follows_it_beside_a_tcp_compute_plane_too():
    image = front(Image(PLANES % ("gpu0", ", transport: tcp"))).link("gpu0", "203.0.113.11/24")
    image.write("etc", hosts="192.0.2.11 node1")
    check(image, {"NCCL_SOCKET_IFNAME": "gpu0"}, "gloo-wrong", "info", "job",
          ["eno1, on the inband plane"], ["GLOO_SOCKET_IFNAME=gpu0"])


def test_a_bridge_that_comes_first_is_a_warning_with_no_map():
    image = front(Image().link("br-x", "198.51.100.1/24", kind="bridge"))
    check(image, {}, "bootstrap-wrong", "warning", "job", ["br-x"], ["NCCL_SOCKET_IFNAME==eno1"])


def test_an_exclusion_that_takes_a_rail_by_prefix():
    image = equip(infiniband().device("mlx5_2"))
    image.planes = image.planes.replace("mlx5_11]", "mlx5_11, mlx5_2]")
    check(image, {"NCCL_IB_HCA": "^mlx5_1"}, "rails-unused", "warning", "job",
          ["mlx5_1 is a prefix, and so excludes mlx5_10"], ["NCCL_IB_HCA=="])


def test_overlapping_netmasks_send_a_peers_traffic_by_the_slow_port():
    for transport, code, status in ("tcp", "gpu-leak-tcp", 2), ("rdma", "wrong-egress", 1):
        image = Image("planes:\n  inband: {ports: [eno1], subnets: [192.0.2.0/25]}\n"
                      "  compute: {ports: [fast0], subnets: [192.0.2.128/25], "
                      f"transport: {transport}}}\n")
        image.link("eno1", "192.0.2.11/24").link("fast0", "192.0.2.139/24")
        image.env = {"NCCL_SOCKET_IFNAME": "=fast0", "GLOO_SOCKET_IFNAME": "fast0"}
        if transport == "rdma":
            equip(image.device("mlx5_0", "fast0", ["192.0.2.139"]))
        forecast = image.forecast("192.0.2.140")
        finding = only(forecast["findings"], code=code)
        has(finding, blame="node", netdev="eno1")
        assert forecast["exit"] >= status and "NCCL_SOCKET" not in finding["fix"], forecast
        contains(finding["cause"], "eno1 (192.0.2.11/24) and fast0 (192.0.2.139/24)")
        contains(troubles(image.forecast()), "prefix-overlap")
        image.commands.append(finding["fix"].split("Until then: ")[1])
        assert code not in troubles(image.forecast("192.0.2.140"))


def test_a_missing_or_stray_route_or_rule():
    near, far = "203.0.113.2", "203.0.113.200"
    for commands, peer, cause in [
            ([f"route add {near} dev eno1"], near, f"The route to {near}/32"),
            (["route del 203.0.113.0/25"], near, "no route to that link"),
            (["route add default via 192.0.2.1 table 7", "rule add lookup 7"], near, "table 7"),
            (["route add 203.0.113.0/24 via 192.0.2.1"], far, "The route to 203.0.113.0/24"),
            (["route add default via 203.0.113.9 table 7", "rule add from 203.0.113.1 lookup 7"],
             far, "only for sockets that are bound")]:
        image = roce("203.0.113.1/25")
        image.commands += ["ip " + command for command in commands]
        finding = only(image.forecast(peer)["findings"], code="wrong-egress")
        has(finding, blame="node", cause_observed=True)
        contains(finding["cause"], cause)
        image.commands.append(finding["fix"][finding["fix"].rindex("ip r"):])
        if "route del" in finding["fix"] and peer == far:
            image.commands.append("ip route add 203.0.113.0/24 via 203.0.113.9")
        assert "wrong-egress" not in troubles(image.forecast(peer)), finding
    has(only(Image().forecast("192.0.2.7")["findings"], code="peer-unreachable"), severity="fault")


def test_rails_with_no_route_between_them():
    def node():
        return roce("203.0.113.1/27", "203.0.113.33/27", routed=False)

    def add_gateways(image):
        image.commands += [f"ip route add 203.0.113.0/24 via 203.0.113.{32 * n + 30} dev rail{n} "
                           f"metric {n + 1}" for n in range(2)]

    for env, peers, severity, mend in [
            ({}, [], "info", add_gateways), ({"NCCL_CROSS_NIC": "1"}, [], "warning", add_gateways),
            ({}, ["203.0.113.2"], "warning", lambda image: image.env.update(NCCL_CROSS_NIC="0"))]:
        check(node(), env, "rails-unrouted", severity, "node", ["subnet of its own"],
              ["NCCL_CROSS_NIC=0", "gateway"], mend, peers)
    contains(node().preflight("--env").stdout, "export NCCL_CROSS_NIC=0\n")


def test_a_front_end_hca_would_join_the_job():
    for env, cause in [({"NCCL_IB_HCA": ""}, "NCCL_IB_HCA is not set"),
                       ({"NCCL_IB_HCA": "^mlx5_1"}, "selects mlx5_2 (inband)"),
                       ({"UCX_TLS": "rc"}, "UCX_NET_DEVICES is not set"),
                       ({"UCX_NET_DEVICES": "mlx5_2:1"}, "selects mlx5_2 (inband)")]:
        image = equip(infiniband().device("mlx5_2", "eno1", ["192.0.2.11"]))
        has(only(image.forecast(**env)["findings"]), device="mlx5_2", actual_plane="inband")
        check(image, env, "gpu-leak-rdma", "fault", "job", [cause], ["mlx5_10"])
    check(equip(infiniband()), {"NCCL_IB_HCA": ""}, "gpu-leak-rdma", "warning", "job",
          ["mlx5_1 (storage)"], ["NCCL_IB_HCA=" + RAILS])


def test_a_selector_that_matches_more_or_less_than_was_meant():
    for selector, selected, code, severity, cause in [
            ("mlx5_1", [1, 10, 11], "gpu-leak-rdma", "fault", "selects mlx5_1 (storage)"),
            ("mlx5", [1, 10, 11], "gpu-leak-rdma", "fault", "mlx5 is a prefix"),
            ("^=mlx5_0,^=mlx5_1", [1, 10, 11], "gpu-leak-rdma", "fault", "Only one leading ^ or ="),
            ("=mlx5_10,=mlx5_11", [10], "rails-unused", "warning", '"=mlx5_11" matches nothing'),
            ("^mlx5_1", [], "gpu-leak-tcp", "fault", "matches no working port"),
            ("mlx5_11:1", [11], "rails-unused", "info", "leaves the others out")]:
        image = equip(infiniband())
        equal(chosen(image.forecast(NCCL_IB_HCA=selector), "NCCL", "hca"),
              [f"mlx5_{n}:1" for n in selected])
        check(image, {"NCCL_IB_HCA": selector}, code, severity, "job", [cause],
              ["NCCL_IB_HCA=" + RAILS])


def test_a_link_local_v1_or_absent_gid():
    for keys, index, severity, cause in [
            (", routed: true", 1, "fault", "index 1 of mlx5_10 (fe80::1) is link-local"),
            ("", 0, "warning", "link-local"), (", routed: true", 2, "fault", "is RoCE v1"),
            ("", 7, "fault", "is empty")]:
        check(roce("203.0.113.6/27", keys=keys), {"NCCL_IB_GID_INDEX": index}, "gid-wrong",
              severity, "job", [cause, "203.0.113.6 is index 3"], ["unset", "NCCL_IB_GID_INDEX=3"])
    check(roce("203.0.113.6/27"), {"UCX_IB_GID_INDEX": 1}, "gid-wrong", "warning", "job",
          ["UCX_IB_GID_INDEX=1 asks"], ["UCX_IB_GID_INDEX=auto"])
    # No one index suits these two.
    check(roce("10.0.0.1/24 203.0.113.6/27", "203.0.113.38/27"), {}, "gid-wrong", "warning", "job",
          ["outside the plane"], ["NCCL_IB_GID_INDEX=-1", "NCCL_IB_ADDR_RANGE=203.0.113.0/24"])


def test_a_fabric_with_only_ipv6():
    for addresses, fix in [(["2001:db8:1::1/64"], "NCCL_IB_GID_INDEX=3"),
                           (["fd00::1/64 2001:db8:1::1/64", "2001:db8:1:1::1/64"],
                            "NCCL_IB_ADDR_FAMILY=AF_INET6")]:
        check(roce(*addresses, keys=", routed: true"), {}, "gid-wrong", "fault", "job",
              ["index 0", "no IPv4 GID", "2001:db8:1::1"], [fix])


def test_a_partition_key_that_is_not_at_index_0():
    for keys, pkeys, env, cause, index in [
            ("", [0x7fff, 0x8001], {}, "0x7fff: a limited member", 1),
            (", pkey: 0x8002", [0xffff, 0x8001, 0x8002], {}, "0xffff: not the plane's", 2),
            ("", [0x7fff, 0x8001], {"NCCL_IB_PKEY": "0x8001"}, "takes an index, not a key", 1),
            ("", [0xffff], {"NCCL_IB_PKEY": "1"}, "is empty", 0)]:
        check(equip(infiniband(keys, pkeys=pkeys)), env, "pkey-wrong", "fault", "job", [cause],
              [f"NCCL_IB_PKEY={index}"])
    has(only(equip(infiniband(pkeys=[0x7fff])).forecast()["findings"]), blame="fabric")


def test_a_locked_memory_limit_that_is_too_low():
    for limit, blame, fix, mended in [("-Sl 31", "job", "ulimit -l hard", "ulimit -l hard"),
                                      ("-l 16", "node", "LimitMEMLOCK=infinity", "ulimit -l 32")]:
        def mend(image):
            image.commands[-1:] = [image.commands[-1]] * (blame == "job") + [mended]

        image = equip(infiniband())
        image.commands.append("ulimit " + limit)
        check(image, {}, "memlock-low", "fault", blame, [f"is {limit[-2:]}.0 KiB"], [fix], mend)


def test_a_compute_plane_that_runs_tcp():
    def node():
        image = front(Image(PLANES % ("gpu*", ", transport: tcp")))
        return image.link("gpu0", "203.0.113.1/25").link("gpu1", "203.0.113.129/25")

    right = {"NCCL_SOCKET_IFNAME": "gpu", "GLOO_SOCKET_IFNAME": "gpu0"}
    quiet(node(), **right)
    # A vendor's plugin drives the rails, and NCCL's own sockets only set up.
    quiet(node().install("libnccl-net.so"), NCCL_SOCKET_IFNAME="eno1")
    for env, cause, fix in [
            ({}, "NCCL_SOCKET_IFNAME is not set", "NCCL_SOCKET_IFNAME==gpu0,gpu1"),
            ({"NCCL_SOCKET_IFNAME": "eno"}, "eno, which is a prefix", "==gpu0,gpu1"),
            ({**right, "UCX_TLS": "tcp"}, "UCX takes eno1", "UCX_NET_DEVICES=gpu0,gpu1"),
            ({**right, "OMPI_MCA_btl_tcp_if_include": "192.0.2.0/24"}, "Open MPI takes eno1",
             "OMPI_MCA_btl_tcp_if_include=gpu0,gpu1")]:
        check(node(), {**env, "GLOO_SOCKET_IFNAME": "gpu0"}, "gpu-leak-tcp", "fault", "job",
              [cause], [fix])


def test_env_prints_what_a_shell_can_evaluate_and_it_mends_every_setting():
    wrong = {"NCCL_IB_DISABLE": "1", "NCCL_IB_HCA": "x", "NCCL_SOCKET_IFNAME": "lo",
             "NCCL_NET": "Socket", "NCCL_IB_GID_INDEX": "0", "NCCL_IB_PKEY": "5",
             "GLOO_SOCKET_IFNAME": "^lo", "UCX_TLS": "tcp", "OMPI_MCA_pml": "ob1"}
    odd = front(Image(PLANES % ("'a*'", ""))).device("a;$(b)'c")
    for image, hcas in ((roce("203.0.113.6/27"), "=mlx5_10"), (equip(odd), "=a;$(b)'c"),
                        (equip(infiniband(pkeys=[0x7fff, 0x8001])), RAILS)):
        done = image.preflight("--env", **wrong)
        equal(done.returncode, 0)
        lines = run(["env", "-i", "sh", "-ec", 'eval "$1"; unset PWD; env', "sh", done.stdout])
        right = dict(line.split("=", 1) for line in lines.stdout.splitlines())
        has(right, NCCL_IB_HCA=hcas, NCCL_SOCKET_IFNAME="=eno1")
        quiet(image, **{**wrong, **right})
    done = Image().preflight("--env")
    equal(done.returncode, 3)
    contains(done.stdout, "nothing to set")


def test_a_guessed_plane_makes_at_most_a_warning():
    image = infiniband().pass_devices()
    image.planes = None
    finding = only(image.forecast()["findings"], code="gpu-leak-tcp")
    has(finding, severity="warning")
    contains(finding["cause"], "libibverbs", "guessed")


def test_a_tree_is_judged_as_far_as_it_goes_and_never_passes_blind():
    image = infiniband(pkeys=[0x7fff, 0x8001])
    (image.root / "dev").rmdir()
    image.map.write_text(image.planes)

    def ask(**env):
        done = run([PLANESTAT, "preflight", "--json", "--root", image.root, "--map", image.map],
                   check=False, env={**image.env, **env})
        return {**json.loads(done.stdout), "exit": done.returncode}

    has(only(ask()["findings"]), code="pkey-wrong")
    answer = ask(NCCL_IB_PKEY="1")
    has(answer, findings=[], exit=3)
    contains(str(answer["blind"]), "interfaces", "/dev/infiniband", "libibverbs", "locked-memory")


def test_bad_input_is_refused_or_admitted():
    image = equip(infiniband())
    for peers, message in (["nowhere"], '"nowhere" is no address'), (["::1"] * 17, "at most 16"):
        done = image.preflight(*peers)
        equal(done.returncode, 3)
        contains(done.stdout, message)
    contains(image.preflight(UCX_TLS="x" * 5000).stdout, "longer than 2048 bytes")
    output = image.preflight(NCCL_IB_HCA="\x1b[2J\nPASS").stdout
    assert "\x1b" not in output and "\nPASS" not in output, output
    os.mkfifo(image.root / "etc/nccl.conf")
    forecast = image.forecast()
    has(forecast, findings=[], exit=3)
    contains(only(forecast["blind"])["reason"], "nccl.conf")


def test_it_starts_in_an_image_with_only_the_c_library_or_with_nothing():
    for program, allowed in ("build/planestat", 3), ("build/planestat-static", 0):
        names = [os.path.basename(path) for path in shared_objects(program)]
        assert len(names) <= allowed and all(
            name.startswith(("libc.so", "libm.so", "ld-")) for name in names), names
        image = infiniband().pass_devices()
        image.program = program
        # This would have the static command load a module of the image's.
        image.write("etc", **{"nsswitch.conf": "hosts: files" if allowed else "hosts: other"})
        forecast = image.forecast()
        contains(only(forecast["findings"])["cause"], "libibverbs.so.1 is missing")
        equal(chosen(forecast, "Gloo", "socket"), ["eno1"])


tap.main()
