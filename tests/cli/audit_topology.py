#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-only
"""PCIe paths and GPUDirect: healthy machines pass, and each planted fault is found."""
import itertools
import shutil

import nodes
from lib import tap
from lib.checks import outcomes, problem, quiet
from lib.tap import contains, equal, has, only
from nodes import AMD, BRIDGE, GPU, INFINIBAND, REDIRECT, gpu_node

# Rail 2 of gpu_node(), and GPU 1 of the real server.
GPU_PORT, NIC_PORT, GPU_2, NIC_2 = "0000:32:00.0", "0000:32:01.0", "0000:33:00.0", "0000:34:00.0"


def test_real_server_with_slow_links_and_redirects_off_the_paths():
    audit = quiet(nodes.h100().audit())
    equal(outcomes(audit, "acs"), ["passed"] * 8)
    equal(outcomes(audit, "pcie-link"), ["passed"] * 16)
    equal([(row["gpu"][5:7], row["switch"][5:7], row["rail"]["pci"][5:7], row["numa_node"])
           for row in audit["topology"]],
          [("19", "16", "1a", 0), ("3b", "38", "3c", 0), ("4c", "49", "4d", 0),
           ("5d", "5a", "5e", 0), ("9b", "98", "9c", 1), ("bb", "b8", "bc", 1),
           ("cb", "c8", "cc", 1), ("db", "d8", "dc", 1)])


def test_real_server_with_each_redirect_bit_on_each_side():
    node = nodes.h100()
    for bridge, bits in itertools.product(("0000:39:01.0", "0000:39:02.0"), (0x4, 0x8, REDIRECT)):
        node.configure(bridge, bits)
        found = problem(node.audit(), "acs-redirect", "fault")
        contains(found["summary"], "0000:3b:00.0")
        contains(found["fix"], f"pci=disable_acs_redir={bridge} ")
        node.configure(bridge, 0x1)
    # Its NVMe drive's port, and the root port, are not between the two.
    node.configure("0000:39:00.0", REDIRECT)
    node.configure("0000:37:01.0", REDIRECT)
    quiet(node.audit())


def test_real_server_with_a_narrow_rail():
    node = nodes.h100()
    node.train("0000:cc:00.0", width=8)
    found = problem(node.audit(), "pcie-downtrained", "fault")
    has(found, device="mlx5_10")
    contains(found["summary"], "32 GT/s x8, expected 32 GT/s x16")
    contains(found["evidence"], "252 Gb/s", "GPU 0000:cb:00.0")


def test_clouds():
    for name, gpus, rails, distances in (
            ("azure/ndv5-topo", 8, 8, {"same switch"}), ("azure/ndv4-topo", 8, 8, {"same switch"}),
            ("azure/ndv2-topo", 8, 1, {"same NUMA node", "other NUMA node"}),
            ("azure/ncv4-topo", 4, 0, {None}), ("oci/H100-topology", 8, 8, {"several switches"}),
            ("oci/H100-topology-kubernetes", 8, 8, {"several switches"}),
            ("oci/topo-flattened", 8, 8, {"same switch"}),
            ("oci/topo-flattened-b4", 8, 8, {"same switch"})):
        node = nodes.cloud(name)
        rows = quiet(node.audit())["topology"]
        used = {row["rail"]["pci"] for row in rows} - {None}
        equal((name, len(rows), len(used), {row["distance"] for row in rows}),
              (name, gpus, rails, distances))
        node.train(rows[0]["gpu"], width=4)
        if rails > 1:
            problem(node.audit(), "pcie-downtrained", "fault")


def test_link_between_two_switches():
    node = nodes.cloud("oci/H100-topology")
    node.train("0000:0a:00.0", speed=16)
    contains(problem(node.audit(), "pcie-downtrained", "fault")["summary"], "bridge 0000:0a:00.0")


def test_link_is_judged_by_both_ends():
    node = gpu_node(1)
    node.train("0000:12:01.0", 16, max_speed=16)
    node.train("0000:14:00.0", 16)
    quiet(node.audit())
    audit = node.audit(compute="pcie_generation: 5")
    contains(problem(audit, "pcie-downtrained", "fault")["cause"], "can do no more")


def test_one_rail_in_a_lesser_slot():
    node = gpu_node()
    node.train(NIC_PORT, width=8, max_width=8)
    node.train(NIC_2, width=8)
    contains(problem(node.audit(), "pcie-downtrained", "fault")["fix"], "bifurcation")
    quiet(node.audit(compute="pcie_width: 8"))


def test_narrow_link_that_still_carries_its_port_is_a_warning():
    node = gpu_node(1)
    node.ib("mlx5_0", rate="200 Gb/sec (4X HDR)")
    node.train("0000:14:00.0", width=8)
    problem(node.audit(), "pcie-downtrained", "warning")


def test_idle_gpu_may_be_slow_but_not_narrow():
    node = gpu_node()
    node.train(GPU_2, 2.5)
    has(only(quiet(node.audit())["checks"], name="pcie-link", subject=GPU_2), outcome="not checked")
    node.train(GPU_2, 16)
    problem(node.audit(), "pcie-downtrained", "fault")
    node.train(GPU_2, 2.5, 8)
    problem(node.audit(), "pcie-downtrained", "fault")


def test_redirects_that_are_meant_or_harmless():
    node = gpu_node()
    node.configure(NIC_PORT, REDIRECT)
    for line in "acs: true", "gpudirect: false", "transport: tcp":
        quiet(node.audit(compute=line))
    node.configure(NIC_PORT, REDIRECT | 0x40)
    problem(node.audit(), "acs-redirect", "fault")
    node.configure(NIC_2, ats=True)
    quiet(node.audit())
    node.configure(GPU_PORT, REDIRECT)
    node.write("proc", cpuinfo="flags\t: fpu hypervisor lahf_lm")
    has(only(quiet(node.audit())["findings"]), code="acs-redirect", severity="info")


def test_path_through_the_cpu_is_not_redirected():
    node = nodes.Node()
    for bus, kind in (1, GPU), (2, INFINIBAND):
        node.function(f"0000:00:0{bus}.0", BRIDGE, acs=REDIRECT)
        node.function(f"0000:0{bus}:00.0", kind, f"0000:00:0{bus}.0")
    node.port("mlx5_0", "0000:02:00.0")
    audit = quiet(node.audit(nodes.plane_map(compute=["mlx5_0"])))
    has(only(audit["topology"]), distance="same host bridge", switch=None)


def test_unreadable_or_looping_configuration_space():
    node = gpu_node(1)
    node.configure("0000:12:01.0", REDIRECT, size=64)
    equal(outcomes(quiet(node.audit()), "acs"), ["not checked"])
    (node.functions["0000:12:01.0"] / "config").write_bytes(b"\xff" * 4096)
    quiet(node.audit())


def test_amd_gpu_behind_its_own_switch():
    node = nodes.Node()
    ports = node.switch(0x10, 2)
    node.function("0000:13:00.0", BRIDGE, ports[0], AMD)
    node.function("0000:14:00.0", BRIDGE, "0000:13:00.0", AMD)
    node.function("0000:15:00.0", 0x120000, "0000:14:00.0", AMD, speed=16, max_speed=32)
    node.function("0000:16:00.0", INFINIBAND, ports[1])
    node.function("0000:17:00.0", 0x030000, vendor=0x1a03)
    node.port("mlx5_0", "0000:16:00.0")
    node.write("sys/module/amdgpu")
    node.planes = nodes.plane_map(compute=["mlx5_0"])
    audit = quiet(node.audit())
    has(only(audit["topology"]), gpu="0000:15:00.0", switch="0000:11:00.0", distance="same switch")
    equal(outcomes(audit, "gpudirect-rdma"), ["passed"])
    node.train("0000:13:00.0", width=8)
    problem(node.audit(), "pcie-downtrained", "fault")


def test_missing_gpu_and_gpu_without_its_rail():
    node = gpu_node()
    quiet(node.audit(top="gpus: 8\n"))
    moved = node.planes.replace(f'"{NIC_2}", ', "") + f'spare: ["{NIC_2}"]\n'
    contains(problem(node.audit(moved), "gpu-far-from-rail", "warning")["summary"], GPU_2)
    (node.root / "sys/bus/pci/devices" / GPU_2).unlink()
    problem(node.audit(top="gpus: 8\n"), "gpu-count", "fault")


def test_every_way_to_gpu_memory():
    node = gpu_node(1)
    for loaded, registered, open_driver, kernel in itertools.product(
            (False, True), (False, True), (False, True), ("5.4.0-91-generic", "5.15.0")):
        shutil.rmtree(node.root / "sys/module")
        shutil.rmtree(node.root / "sys/kernel", ignore_errors=True)
        node.nvidia(open_driver, loaded, registered)
        node.write("proc/sys/kernel", osrelease=kernel)
        audit, dmabuf = node.audit(), open_driver and kernel == "5.15.0"
        has(audit["gpudirect"], module_loaded=loaded, client_registered=registered,
            dmabuf_possible=dmabuf)
        if registered or dmabuf:
            equal(outcomes(quiet(audit), "gpudirect-rdma"), ["passed"])
        else:
            contains(problem(audit, "gpudirect-unavailable", "warning")["fix"],
                     "Reinstall" if loaded else "modprobe")


def test_no_peer_memory_module_proves_nothing_alone():
    node = gpu_node(1)
    node.write("proc/sys/kernel", osrelease="4.18.0-553.el8_10.x86_64")
    audit = quiet(node.audit(compute="gpudirect: true"))
    equal(outcomes(audit, "gpudirect-rdma"), ["not checked"])
    has(audit["gpudirect"], module_loaded=False, dmabuf_possible=None)
    node.nvidia(open_driver=False)
    problem(node.audit(compute="gpudirect: true"), "gpudirect-unavailable", "fault")


def test_gpudirect_storage():
    node = gpu_node(1)
    equal(outcomes(quiet(node.audit()), "gpudirect-storage"), ["not checked"])
    problem(node.audit(storage="gpudirect: true"), "gpudirect-storage-unavailable", "warning")
    node.write("sys/module/nvidia_fs", version="2.22.3")
    equal(outcomes(quiet(node.audit(storage="gpudirect: true")), "gpudirect-storage"), ["passed"])


def test_tree_for_people():
    node = gpu_node(2)
    lines = [" ".join(line.split()) for line in node.run("audit", planes=node.planes).stdout
             .splitlines()]
    start = lines.index("NUMA node 1")
    equal(lines[start + 1:start + 4], ["`- switch 0000:21:00.0 32 GT/s x16",
                                       "|- GPU 1 0000:23:00.0 32 GT/s x16 mlx5_1 (same switch)",
                                       "`- mlx5_1 0000:24:00.0 32 GT/s x16 compute"])


tap.main()
