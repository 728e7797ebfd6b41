#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-only
"""Each way to misroute TCP is named, and healthy traffic beside it is not."""
import os

from lib import nvme, openings, peer, tap, traffic
from lib.network import MGMT, RAIL0, RAIL1, STOR, add_address
from lib.product import Agent, ask, finding_of, findings_of, lab_map, load_module, plane
from lib.shell import finish, ip, pid_of, sh, spawn
from lib.tap import contains, defer, equal, eventually, has, only, slow
from lib.traffic import MIB

BULK = 20 * MIB


def setup():
    global agent
    load_module()
    agent = Agent()


def all_quiet():
    has(ask("findings"), findings=[], blind=[], exit=0)


def ssh(host, command):
    client = spawn(["ssh", host, command], stdout=open(os.devnull, "w"))
    finish(client)
    return client.pid


def test_control_connections_on_management_are_quiet_even_in_bulk():
    for opening in openings.CONTROL.values():
        traffic.send(MGMT.b, BULK, opening=opening)
    traffic.send(MGMT.b, 120, opening=openings.BOOTSTRAP_ON_SOCKETS)
    all_quiet()


def test_download_and_ssh_on_management_are_quiet():
    traffic.download(MGMT.b, 70 * MIB)
    pid = ssh(MGMT.b, f"head -c {BULK} /dev/zero")
    assert only(ask("flows")["flows"], pid=pid, kind="ssh")["rx_bytes"] > BULK
    all_quiet()


def test_traffic_on_its_own_plane_is_quiet():
    traffic.send(STOR.b, BULK, port=2049)
    traffic.send(RAIL0.b, BULK)
    # An inference server that happens to have one of BeeGFS's ports.
    traffic.download(MGMT.b, BULK, port=8003)
    all_quiet()


def test_4_mib_is_never_a_leak():
    traffic.send(MGMT.b, 4 * MIB, opening=openings.NCCL)
    all_quiet()


def test_each_data_opening_on_management_is_a_leak():
    for library, opening in openings.DATA.items():
        finding = finding_of(traffic.send(MGMT.b, BULK, opening=opening, name="train"))
        has(finding, code="gpu-leak-tcp", severity="fault", blame="job", netdev="mgmt0",
            expected_plane="compute", actual_plane="inband", peers=[MGMT.b], command="train")
        assert BULK < finding["bytes"] < BULK * 1.1, finding
        contains(library, finding["evidence"].split(" of ")[1].split(" data")[0])
        contains(finding["fix"], "rxe_rail0", "rxe_rail1")
    has(ask("findings"), exit=2)


def test_64_mib_counts_however_it_is_spread():
    def job():
        for _ in range(16):
            for host in MGMT.b, STOR.b:
                connection = traffic.connect(host, opening=openings.NCCL)
                traffic.pour(connection, 2 * MIB)
                traffic.close(connection)

    finding = finding_of(traffic.wait(traffic.fork(job, "train")))
    equal(sorted(finding["peers"]), [MGMT.b, STOR.b])
    assert finding["bytes"] > 64 * MIB, finding


def test_leak_over_ipv6():
    has(finding_of(traffic.send(MGMT.b6, BULK, opening=openings.NCCL)),
        code="gpu-leak-tcp", peers=[MGMT.b6])


def test_receiver_names_its_own_process():
    server = traffic.serve()
    peer.call(traffic.send, MGMT.a, BULK, opening=openings.NCCL)
    has(finding_of(server), code="gpu-leak-tcp", peers=[MGMT.b], command="server")


def test_tcp_on_a_rail_is_a_fallback():
    has(finding_of(traffic.send(RAIL1.b, BULK, opening=openings.NCCL)), code="gpu-tcp-fallback",
        netdev="rail1", expected_plane="compute", actual_plane="compute")


def mpi_over(link):
    """Returns the pid of the rank on this node."""
    job = spawn(["mpirun", "--allow-run-as-root", "--host", "a,b", "--mca", "pml", "ob1",
                 "--mca", "btl", "tcp,self", "--mca", "btl_tcp_if_include", link.netdev,
                 "--mca", "oob_tcp_if_include", "mgmt0", "--mca", "osc", "^ucx",
                 "--mca", "mpi_yield_when_idle", "1",
                 "NPopenmpi", "-l", str(MIB), "-u", str(MIB), "-p", "0", "-n", "4",
                 "-o", "/dev/null"])
    pid = eventually(lambda: pid_of("NPopenmpi"), 60)
    finish(job)
    return pid


def test_real_open_mpi_on_management():
    finding = finding_of(mpi_over(MGMT))
    has(finding, code="gpu-leak-tcp", netdev="mgmt0", peers=[MGMT.b], command="NPopenmpi")
    contains(finding["evidence"], "Open MPI")


@slow
def test_real_open_mpi_on_a_rail():
    has(finding_of(mpi_over(RAIL0)), code="gpu-tcp-fallback", netdev="rail0", peers=[RAIL0.b])


def test_real_ucx_on_management():
    command = ["env", "UCX_TLS=tcp", "UCX_NET_DEVICES=mgmt0", "ucx_perftest"]
    peer.call(sh, f"timeout 60 {' '.join(command)} >/dev/null 2>&1 &")
    eventually(lambda: contains(peer.call(sh, "ss -ltn"), ":13337"))
    client = spawn(command + [MGMT.b, "-t", "tag_bw", "-s", str(MIB), "-n", "20", "-w", "1"])
    finish(client)
    finding = finding_of(client.pid)
    has(finding, code="gpu-leak-tcp", netdev="mgmt0")
    contains(finding["fix"], "UCX_NET_DEVICES=rxe_rail0:1,rxe_rail1:1")


def test_real_nvme_on_management_is_the_kernels_storage_leak():
    sh(f"dd if={nvme.mount('tcp', MGMT.b)} of=/dev/null bs=1M count=20 iflag=direct")
    finding = only(ask("findings")["findings"], code="storage-leak")
    has(finding, blame="node", pids=[], peers=[MGMT.b], expected_plane="storage",
        actual_plane="inband")
    contains(finding["evidence"], "the kernel", "nvme")
    contains(finding["fix"], "198.51.100.0/24")


def test_real_ssh_on_a_rail_is_management_on_compute():
    has(finding_of(ssh(RAIL0.b, "true")), code="management-on-compute", severity="warning",
        netdev="rail0", peers=[RAIL0.b], expected_plane="inband")


def test_stray_route_is_a_wrong_egress():
    ip(f"route add {STOR.b} dev mgmt0")
    defer(ip, f"route del {STOR.b} dev mgmt0")
    finding = finding_of(traffic.send(STOR.b, BULK))
    has(finding, code="wrong-egress", blame="node", netdev="mgmt0", expected_plane="storage")
    contains(finding["fix"], f"ip route del {STOR.b}/32 dev mgmt0")
    # With the peer in the storage subnet, BeeGFS's port is evidence enough.
    has(finding_of(traffic.send(STOR.b, BULK, port=8003)), code="storage-leak")


def test_overlapping_netmask_is_caught_and_its_fix_works():
    add_address("192.0.2.13/24", "mgmt0")
    add_address("192.0.2.139/24", "rail0")
    peer.call(add_address, "192.0.2.140/25", "rail0")
    agent.use_map(lab_map("", "203.0.113.0/24", "192.0.2.128/25"))
    fast = {"host": "192.0.2.140", "source": "192.0.2.139"}

    finding = finding_of(traffic.send(size=64 * MIB, opening=openings.NCCL, **fast))
    has(finding, code="gpu-leak-tcp", blame="node", netdev="mgmt0", actual_plane="inband",
        cause_observed=True)
    contains(finding["cause"], "mgmt0 (192.0.2.13/24) and rail0 (192.0.2.139/24)")
    assert "NCCL_SOCKET_IFNAME" not in finding["fix"]
    has(finding_of(traffic.send("192.0.2.140", BULK)), code="wrong-egress")

    sh(finding["fix"].split("Until then: ")[1])
    defer(ip, "route del 192.0.2.128/25")
    equal(findings_of(traffic.send(size=BULK, **fast)), [])


def test_tcp_is_no_fallback_where_it_is_the_transport():
    agent.use_map(lab_map("    transport: tcp\n"))
    traffic.send(RAIL0.b, BULK, opening=openings.NCCL)
    all_quiet()
    contains(finding_of(traffic.send(MGMT.b, BULK, opening=openings.NCCL))["fix"],
             "NCCL_SOCKET_IFNAME==rail0,rail1")


def test_shared_port_is_split_by_service_and_subnet():
    peer.call(add_address, "192.0.2.100/25", "mgmt0")
    agent.use_map(lab_map("  external: {ports: [mgmt0], subnets: [192.0.2.100]}\n",
                          "[stor0]", "[stor0, mgmt0]"))
    before = {name: plane(name)["ip"]["tx_bytes"] // MIB
              for name in ("inband", "storage", "external")}
    traffic.send(MGMT.b, 2 * MIB)
    traffic.send(MGMT.b, BULK, port=2049)
    traffic.send("192.0.2.100", 8 * MIB)
    for name, sent in ("inband", 2), ("storage", 20), ("external", 8):
        assert sent <= plane(name)["ip"]["tx_bytes"] // MIB - before[name] <= sent + 2, name
    all_quiet()


def test_map_can_move_a_service():
    agent.use_map(lab_map("", "[mgmt0]", "[mgmt0]\n    services: [nfs]",
                          "[stor0]", "[stor0]\n    services: [9000/tcp]"))
    traffic.send(MGMT.b, BULK, port=2049)
    all_quiet()
    has(finding_of(traffic.send(MGMT.b, BULK, port=9000)), code="storage-leak")


def test_threshold_and_window_come_from_the_map():
    agent.use_map(lab_map("thresholds: {leak_bytes: 1 MiB, window_seconds: 3}\n"))
    traffic.send(MGMT.b, MIB * 7 // 8, opening=openings.NCCL)
    all_quiet()
    pid = traffic.send(MGMT.b, MIB, opening=openings.NCCL)
    # The agent raises and clears it by itself, with nobody asking.
    eventually(lambda: contains(agent.log(), f"job (pid {pid}) moved"))
    eventually(lambda: contains(agent.log(), f"inband plane (pid {pid})"))
    all_quiet()


tap.main(setup)
