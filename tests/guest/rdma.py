#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-only
"""RDMA leaks, with the packet hooks off: on real hardware they see no RDMA."""
from lib import nvme, rdma, tap
from lib.network import MGMT, RAIL0, STOR
from lib.product import (SANITIZED, Agent, ask, debugfs, finding_of, findings_of, load_module,
                         plane, unload_module)
from lib.shell import finish, ip, run, sh, stop
from lib.tap import contains, defer, equal, eventually, has, only


def start(module=True):
    if module:
        load_module()
    return Agent("--disable", "packets", program=SANITIZED)


def qp_of(process):
    return only(ask("qps")["qps"], pid=process.pid)


def test_perftest_on_management_is_a_leak():
    start()
    client = rdma.perftest(MGMT, "-n", "20")
    finish(client)
    finding = finding_of(client.pid)
    has(finding, code="gpu-leak-rdma", severity="fault", blame="job", device="rxe_mgmt",
        netdev="mgmt0", peers=[MGMT.b], command="ib_write_bw", expected_plane="compute",
        actual_plane="inband")
    contains(finding["fix"], "NCCL_IB_HCA==rxe_rail0,rxe_rail1")
    has(plane("inband")["misrouted"], flows=1)


def test_perftest_on_a_rail_or_storage_is_quiet():
    start()
    for link, options in (RAIL0, []), (RAIL0, ["-R"]), (STOR, []):
        finish(rdma.perftest(link, "-n", "20", *options))
    answer = ask("findings")
    # With no packet hooks it cannot vouch for TCP, and must not exit 0.
    has(answer, findings=[], exit=3)
    contains(only(answer["blind"])["reason"], "--disable")


def test_without_the_module_it_is_caught_with_no_peer():
    start(module=False)
    client = rdma.perftest(MGMT, "-D", "8")
    has(eventually(lambda: finding_of(client.pid)), code="gpu-leak-rdma", device="rxe_mgmt",
        peers=[], command="ib_write_bw")
    has(qp_of(client), peer=None, plane="inband", misrouted="gpu-leak-rdma")
    has(plane("inband")["misrouted"], flows=1)


def test_without_the_module_rdma_cm_gives_the_peer():
    start(module=False)
    client = rdma.perftest(MGMT, "-D", "8", "-R")
    eventually(lambda: has(finding_of(client.pid), code="gpu-leak-rdma", peers=[MGMT.b]))


def test_without_the_module_a_rail_is_quiet():
    start(module=False)
    on_rail, leaker = rdma.connect(RAIL0), rdma.connect(MGMT)
    eventually(lambda: finding_of(leaker.pid))
    equal(findings_of(on_rail.pid), [])


def test_flagged_before_its_first_byte():
    start()
    process = rdma.connect(MGMT, "-c", "106")
    has(finding_of(process.pid), code="gpu-leak-rdma", peers=[MGMT.b])
    has(qp_of(process), device="rxe_mgmt", port=1, qpn=process.qpn, type="RC", state="RTS",
        peer=MGMT.b, peer_qpn=4242, traffic_class=106, plane="inband", uid=0)


def test_short_lived_queue_pairs_are_caught():
    start()
    process = rdma.connect(MGMT, "-x", "-n", "300")
    has(eventually(lambda: finding_of(process.pid)), code="gpu-leak-rdma", peers=[MGMT.b])
    has(plane("inband")["misrouted"], flows=300)
    equal(debugfs("qps"), [])


def test_owner_is_the_process_though_its_thread_has_gone():
    start()
    process = rdma.connect(MGMT, "-t", local=MGMT.a6, to=MGMT.b6)
    has(finding_of(process.pid), peers=[MGMT.b6], command="qpmake")
    equal(len(ask("findings")["findings"]), 1)


def test_reset_takes_the_peer_away_and_exit_the_record():
    start()
    process = rdma.connect(MGMT, "-r")
    has(qp_of(process), state="RESET", peer=None, misrouted=None)
    stop(process)
    eventually(lambda: equal(debugfs("qps"), []))


def test_every_page_of_many_queue_pairs_is_read():
    start()
    process = rdma.connect(RAIL0, "-n", "500")
    listed = [qp for qp in ask("qps")["qps"] if qp["pid"] == process.pid]
    equal({qp["peer"] for qp in listed}, {RAIL0.b})
    equal(len({qp["qpn"] for qp in listed}), 500)
    equal(sorted(qp["qpn"] for qp in debugfs("qps")), [qp["qpn"] for qp in listed])


def test_storage_hca_to_a_compute_peer_is_a_leak():
    start()
    ip(f"route add {RAIL0.b} via {STOR.b} dev stor0")
    defer(ip, f"route del {RAIL0.b}")
    has(finding_of(rdma.connect(STOR, to=RAIL0.b).pid), code="gpu-leak-rdma",
        actual_plane="storage")


def test_kernel_nvme_on_the_storage_hca_is_quiet():
    start()
    nvme.mount("rdma", STOR.b)
    equal({(qp["device"], qp["peer"], qp["plane"], qp["pid"], qp["kernel"])
           for qp in ask("qps")["qps"] if qp["command"] == "nvme_rdma"},
          {("rxe_stor", STOR.b, "storage", None, True)})
    has(ask("findings"), findings=[])


def test_kernel_nvme_on_the_management_hca_is_a_storage_leak():
    start()
    nvme.mount("rdma", MGMT.b)
    finding = only(ask("findings")["findings"])
    has(finding, code="storage-leak", blame="node", device="rxe_mgmt", peers=[MGMT.b], pids=[])
    contains(finding["evidence"], "the kernel (nvme_rdma)")


def test_queue_pair_older_than_the_module_is_caught():
    process = rdma.connect(MGMT)
    start()
    has(finding_of(process.pid), code="gpu-leak-rdma", peers=[])


def test_rmmod_under_a_running_agent():
    agent = start()
    early = rdma.connect(MGMT)
    finding_of(early.pid)
    unload_module()
    has(only(ask("doctor")["checks"], name="module"), available=False)
    late = rdma.connect(MGMT)
    has(eventually(lambda: finding_of(late.pid)), peers=[])

    eventually(lambda: contains(agent.log(), "polling for queue pairs"))
    load_module()
    eventually(lambda: contains(agent.log(), "cleared: polling for queue pairs"))
    has(finding_of(rdma.connect(MGMT).pid), peers=[MGMT.b])
    has(plane("inband")["misrouted"], flows=3)


def test_device_renamed_under_a_running_agent():
    start()
    run(["rdma", "dev", "set", "rxe_mgmt", "name", "mlx5_9"])
    defer(sh, "rdma dev set mlx5_9 name rxe_mgmt")
    process = rdma.connect(MGMT, device="mlx5_9")
    has(finding_of(process.pid), device="mlx5_9", netdev="mgmt0")
    has(only(ask("status")["ports"], netdev="mgmt0"), device="mlx5_9")


def test_no_agent_and_no_module_still_finds_a_live_leak():
    process = rdma.connect(MGMT)
    has(finding_of(process.pid), code="gpu-leak-rdma", bytes=None)


tap.main()
