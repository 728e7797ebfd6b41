#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-only
"""The module by itself: debugfs, its netlink family, and devices that come and go."""
import errno
import os

from lib import rdma, tap, traffic
from lib.genl import (GET_COUNTS, GET_QPS, READ_TRACE, SET_PAUSE, SET_TABLES, SET_TRAFFIC,
                      START_TRACE, SUBSCRIBE, open_family, request)
from lib.network import MGMT, RAIL0, STOR, add_rxe
from lib.product import NOBODY, debugfs, load_module, planestat, unload_module
from lib.shell import ip, read, run, sh, spawn, stop
from lib.tap import contains, defer, equal, eventually, has, only


def load_with_map():
    load_module()
    equal(planestat("map", "load").returncode, 0)


def test_debugfs_with_no_map_says_so_and_judges_nothing():
    load_module()
    process = rdma.connect(MGMT)
    contains(read("/sys/kernel/debug/planestat/planes"), "No plane map is loaded")
    has(only(debugfs("qps")), pid=process.pid, verdict="-")
    # Tables that come later judge what is already there.
    planestat("map", "load")
    has(only(debugfs("qps")), verdict="gpu-leak-rdma", plane="inband")


def test_debugfs_with_no_agent():
    load_with_map()
    traffic.send(STOR.b, traffic.MIB)
    good, bad = rdma.connect(RAIL0), rdma.connect(MGMT, "-c", "106")

    has(only(debugfs("qps"), pid=good.pid), plane="compute", peer=RAIL0.b, verdict="-")
    counts, offenders, _ = debugfs("misrouted")
    equal([(row["netdev"], row["misrouted_flows"]) for row in counts],
          [("mgmt0", 1), ("stor0", 0), ("rail0", 0), ("rail1", 0)])
    has(only(offenders), pid=bad.pid, owner="qpmake", peer=MGMT.b, qpn=bad.qpn, tclass=106,
        state="RTR", verdict="gpu-leak-rdma")
    has(only(debugfs("planes"), plane="inband"), misrouted_flows=1)
    has(only(debugfs("planes"), plane="oob"), ip_tx_bytes="unknown")

    def agrees():
        sent = int(read("/sys/class/net/stor0/statistics/tx_bytes"))
        has(only(debugfs("ports"), netdev="stor0"), ip_tx_bytes=sent, planes="storage")
        has(only(debugfs("planes"), plane="storage"), ip_tx_bytes=sent)
    eventually(agrees)


def test_debugfs_is_roots_alone_and_an_open_file_holds_nothing_up():
    load_with_map()
    os.chmod("/sys/kernel/debug", 0o755)
    defer(os.chmod, "/sys/kernel/debug", 0o700)
    contains(run("cat /sys/kernel/debug/planestat/qps", check=False, **NOBODY).stdout, "denied")
    with open("/sys/kernel/debug/planestat/qps") as file:
        unload_module()
        try:
            raise AssertionError(f"a module that has gone said {file.read()!r}")
        except OSError as error:
            equal(error.errno, errno.EIO)


def test_process_name_cannot_reach_the_terminal():
    load_with_map()
    os.symlink(rdma.QPMAKE, "/tmp/\x1b[2J x")
    defer(os.unlink, "/tmp/\x1b[2J x")
    rdma.connect(MGMT, program="/tmp/\x1b[2J x")
    has(only(debugfs("qps")), owner="?[2J?x")
    for command in "qps", "findings":
        text = planestat(command).stdout
        assert "\x1b" not in text and "?[2J x" in text, text


def test_rows_follow_renames():
    load_with_map()
    process = rdma.connect(MGMT)
    sh("rdma dev set rxe_mgmt name mlx5_9")
    defer(sh, "rdma dev set mlx5_9 name rxe_mgmt")
    has(only(debugfs("qps"), pid=process.pid), device="mlx5_9", verdict="gpu-leak-rdma")
    has(only(debugfs("ports"), device="mlx5_9"), netdev="mgmt0", misrouted_flows=1)


def test_netdev_renamed_removed_and_made_again():
    ip("link add extra0 type dummy")
    load_module()
    run("echo 'planes: {external: {ports: [extra0]}}' >/tmp/map; planestat map load /tmp/map")

    def row():
        return only(debugfs("ports"), planes="external")

    ip("link set extra0 name extra1")
    has(row(), netdev="extra1", ip_tx_bytes=0)
    ip("link del extra1")
    has(row(), ip_tx_bytes="unknown")
    ip("link add extra1 type dummy")
    defer(ip, "link del extra1")
    has(row(), netdev="extra1", ip_tx_bytes=0)


def test_rdma_device_removed_under_its_queue_pairs_and_made_again():
    load_with_map()
    process = rdma.connect(MGMT, "-n", "20")
    # Removal waits for the process, but tells its clients first.
    remover = spawn(["rdma", "link", "del", "rxe_mgmt"])
    eventually(lambda: equal(debugfs("qps"), []))
    stop(process)
    equal(remover.wait(60), 0)

    add_rxe(MGMT)
    process = eventually(lambda: rdma.connect(MGMT))
    has(only(debugfs("qps"), pid=process.pid), verdict="gpu-leak-rdma")


def test_load_and_unload_under_churn():
    churn = spawn(["sh", "-c", f"while {rdma.QPMAKE} -x -n 50 rxe_mgmt 1 {MGMT.b} </dev/null;"
                   " do :; done >/dev/null"])
    for _ in range(8):
        load_with_map()
        assert debugfs("planes")
        unload_module()
    assert churn.poll() is None, churn.stdout.read()


def test_every_command_needs_cap_net_admin():
    load_with_map()

    def unprivileged():
        link, family = open_family()
        for command in (SET_TABLES, GET_QPS, GET_COUNTS, SET_TRAFFIC, SUBSCRIBE, SET_PAUSE,
                        START_TRACE, READ_TRACE):
            equal(request(link, family, command), (errno.EPERM, []))

    traffic.wait(traffic.fork(unprivileged, "user", uid=65534))
    refused = planestat("map", "load", **NOBODY)
    equal(refused.returncode, 3)
    contains(refused.stdout, "CAP_NET_ADMIN")


def test_events_go_only_to_the_socket_that_subscribed():
    load_with_map()
    link, family = open_family(port=77777)
    equal(request(link, family, SUBSCRIBE)[0], 0)
    rdma.connect(MGMT)
    link.settimeout(10)
    assert b"qpmake" in link.recv(1 << 16)
    link.close()

    heir, (witness, _) = open_family(port=77777)[0], open_family()
    request(witness, family, SUBSCRIBE)
    rdma.connect(MGMT)
    witness.settimeout(10)
    assert b"qpmake" in witness.recv(1 << 16)
    heir.setblocking(False)
    try:
        raise AssertionError(f"the port's next owner was sent {heir.recv(100)}")
    except BlockingIOError:
        pass


def test_trace_belongs_to_its_socket():
    load_module()
    link, family = open_family(port=77777)
    equal(request(link, family, READ_TRACE)[0], errno.ENOTCONN)
    readers = [link, *(open_family()[0] for _ in range(8))]
    equal([request(each, family, START_TRACE)[0] for each in readers], [0] * 8 + [errno.EUSERS])
    rdma.connect(MGMT)
    equal([request(link, family, READ_TRACE)[1][0].count(b"qpmake") for _ in range(2)], [3, 0])
    link.close()
    equal(request(open_family(port=77777)[0], family, READ_TRACE)[0], errno.ENOTCONN)
    equal(request(readers[1], family, READ_TRACE)[1][0].count(b"qpmake"), 3)


def test_bad_requests_are_refused_and_the_tables_kept():
    load_with_map()
    link, family = open_family()
    size = 32 + 16 * 36 + 256 * 96 + 128 * 8 + 256 * 40 + 128 * 8 + 64 * 48
    for tables in b"", bytes(size - 8), b"\xff" * size, bytes(32).ljust(size, b"x"):
        equal(request(link, family, SET_TABLES, attribute=tables and (1, tables))[0], errno.EINVAL)
    equal(request(link, family, SET_TRAFFIC, attribute=(7, bytes(48)))[0], errno.EINVAL)
    equal(request(link, family, GET_COUNTS, version=1)[0], errno.EPROTO)
    equal(len(debugfs("planes")), 4)
    # The same size, well formed, is taken: it was the contents that were refused.
    equal(request(link, family, SET_TABLES, attribute=(1, bytes(size)))[0], 0)


def test_module_installed_by_dkms():
    run(["tar", "-C", "/", "--keep-directory-symlink", "-xf",
         f"/src/build/lab/{os.uname().release}/dkms.tar"])
    contains(sh("modinfo -n planestat"), "/updates/dkms/planestat.ko")
    run(["modprobe", "planestat"])
    defer(unload_module)
    planestat("map", "load")
    process = rdma.connect(MGMT)
    has(only(debugfs("qps"), pid=process.pid), verdict="gpu-leak-rdma")


tap.main()
