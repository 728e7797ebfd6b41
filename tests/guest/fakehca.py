#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-only
"""The fake HCA driver, as seen by tools that are not ours. planestat is not involved."""
import errno
import json
import os
import shutil
import socket
import time

from lib import fakehca, tap
from lib.shell import finish, ip, read, run, sh, spawn, stop
from lib.tap import contains, defer, equal, eventually, has, only

EXPORTER = ("127.0.0.1", 19100)


def port_path(hca, name, port=1):
    return f"/sys/class/infiniband/{hca.name}/ports/{port}/{name}"


def text(hca, name, port=1):
    return read(port_path(hca, name, port)).strip()


def pma(hca, name, port=1):
    return int(text(hca, f"counters/{name}", port))


def hw(hca, *names):
    """Outwaits ib_core's cache, which lasts 10 ms."""
    time.sleep(0.025)
    return [int(text(hca, f"hw_counters/{name}")) for name in names]


def net(netdev, name):
    return read(f"/sys/class/net/{netdev}/{name}").strip()


def ask(*command):
    return json.loads(sh(list(command)))


def ethtool_stats(hca):
    lines = sh(["ethtool", "-S", hca.netdev]).splitlines()[1:]
    return {name.strip(): int(value) for name, value in (line.rsplit(":", 1) for line in lines)}


def pause(hca):
    return ask("ethtool", "--json", "-I", "-a", hca.netdev)[0]


def pfc(hca):
    return sh(["dcb", "-s", "pfc", "show", "dev", hca.netdev])


def fails(number, function, *args, **options):
    try:
        function(*args, **options)
    except OSError as error:
        equal(errno.errorcode[error.errno], errno.errorcode[number])
    else:
        raise AssertionError(f"{args} {options} did not fail")


def function_of(path):
    return os.path.basename(os.path.realpath(path))


def test_dgx_h100_to_rdma_and_node_exporter():
    tap.need_linux("5.11", "NDR rate in sysfs")
    hcas = fakehca.dgx_h100("ib")
    # The exporter gives up on every device if one, such as the lab's rxe, lacks a file.
    view = "/tmp/fakehca-sysfs"
    os.makedirs(f"{view}/class/infiniband")
    defer(shutil.rmtree, view)
    for hca in hcas:
        os.symlink(f"/sys/class/infiniband/{hca.name}", f"{view}/class/infiniband/{hca.name}")
    exporter = spawn(["prometheus-node-exporter", "--collector.disable-defaults",
                      "--collector.infiniband", "--web.disable-exporter-metrics",
                      f"--path.sysfs={view}", "--web.listen-address=%s:%d" % EXPORTER])
    for n, hca in enumerate(hcas):
        hca.set(rdma_tx_bytes=4000 * (n + 1), xmit_wait=n)
    links = ask("rdma", "-j", "link")
    for hca in hcas[:10]:
        has(only(links, ifname=hca.name), state="ACTIVE", sm_lid=1)
        equal((net(hca.netdev, "type"), text(hca, "link_layer")), ("32", "InfiniBand"))
    for hca in hcas[10:]:
        has(only(links, ifname=hca.name), state="ACTIVE", netdev=hca.netdev)

    def listening():
        contains(read("/proc/net/tcp"), f":{EXPORTER[1]:04X} 00000000")
    eventually(listening)
    with socket.create_connection(EXPORTER, 30) as link:
        link.sendall(b"GET /metrics HTTP/1.0\r\n\r\n")
        lines = link.makefile().read().splitlines()
    metrics = {line.split()[0]: float(line.split()[-1]) for line in lines if line[:5] == "node_"}
    stop(exporter)
    assert metrics['node_scrape_collector_success{collector="infiniband"}'], exporter.stdout.read()
    for n, hca in enumerate(hcas):
        equal([metrics[f'node_infiniband_{name}{{device="{hca.name}",port="1"}}'] for name in (
            "port_data_transmitted_bytes_total", "port_transmit_wait_total",
            "rate_bytes_per_second")], [4000 * (n + 1), n, 50e9 if n < 10 else 12.5e9])


def test_functions_in_sysfs():
    pf = fakehca.add("mlx4_0", driver="mlx4", mode="ib", netdev="ib0", ports=2, pci="0000:1a:00.0")
    fakehca.add("mlx5_1", pci="0000:1a:00.2", physfn=pf.pci)
    fakehca.add("mlx5_2", mode="ib", netdev=None, nvswitch=True)
    for path in "infiniband/mlx4_0/device", "net/ib0d1/device", "net/ens0/device/physfn":
        equal(function_of(f"/sys/class/{path}"), "0000:1a:00.0")
    equal([net("ib0", "dev_port"), net("ib0d1", "dev_port")], ["0", "1"])
    for name, marked in ("mlx5_1", False), ("mlx5_2", True):
        with open(f"/sys/class/infiniband/{name}/device/vpd", "rb") as vpd:
            equal(b"SW_MNG" in vpd.read(), marked)
    pf.set(port=2, rdma_rx_bytes=40)
    equal([pma(pf, "port_rcv_data", port) for port in (1, 2)], [0, 10])


def test_narrow_counters_stick_or_wrap():
    wide, narrow = fakehca.add("mlx5_0"), fakehca.add("mlx5_1", narrow=True)
    for hca in wide, narrow:
        hca.set(rdma_tx_bytes=4 * (2**32 + 5), xmit_wait=2**32 + 6, symbol_errors=2**16 + 7,
                link_downed=2**8 + 8, timeouts=2**32 + 9, cnp_sent=2**32 + 10)
    names = "port_xmit_data", "port_xmit_wait", "symbol_error", "link_downed"
    equal([pma(wide, name) for name in names], [2**32 + 5, 2**32 - 1, 2**16 - 1, 255])
    equal(pma(narrow, "port_xmit_data"), 2**32 - 1)
    narrow.narrow(True)
    equal([pma(narrow, name) for name in names], [5, 6, 7, 8])
    has(only(ask("rdma", "-j", "statistic", "show", "link", "mlx5_0/1")),
        local_ack_timeout_err=9, np_cnp_sent=2**32 + 10)


def test_other_rdma_drivers():
    efa, bnxt, irdma, hfi1 = hcas = [fakehca.add(f"{name}0", driver=name, netdev=None)
                                     for name in ("efa", "bnxt_re", "irdma", "hfi1")]
    for hca in hcas:
        hca.set(rdma_tx_bytes=4000, rdma_rx_bytes=800, cnp_sent=3)
        equal(os.path.exists(port_path(hca, "counters")), hca is hfi1)
    equal([text(hca, "link_layer") for hca in hcas],
          ["Unknown", "Ethernet", "Ethernet", "InfiniBand"])
    equal(hw(efa, "tx_bytes", "rx_bytes"), [4000, 800])
    equal(hw(bnxt, "tx_bytes", "tx_cnp_pkts"), [4000, 3])
    equal(hw(irdma, "ip4OutOctets", "ip6OutOctets", "cnpSent"), [3000, 1000, 3])
    equal(pma(hfi1, "port_xmit_data"), 1000)


def test_mlx5_names_move_and_its_pfc_counts_are_stale():
    hca = fakehca.add("mlx5_0")
    hca.set(prio3_pause_rx=77, prio3_pause_rx_us=900, prio3_tx_bytes=5, pause_tx=4, pause_tx_us=60)
    assert "3:77" not in pfc(hca)
    before = ethtool_stats(hca)
    assert len(before) > 300 and not {"rx_prio3_pause", "tx_global_pause"} & set(before), before

    hca.set(pfc=1 << 3, global_pause=1)
    after = ethtool_stats(hca)
    has(after, rx_prio3_pause=77, rx_prio3_pause_duration=900, tx_prio3_bytes=5,
        tx_global_pause=4, tx_global_pause_duration=60, tx_pause_ctrl_phy=4)
    storm = "tx_pause_storm_error_events"
    equal(list(after).index(storm), list(before).index(storm) + 10)
    hca.add(prio3_pause_rx=1)
    contains(pfc(hca), "3:on", "3:77")
    has(pause(hca), rx=True, statistics={"tx_pause_frames": 4, "rx_pause_frames": 0})
    has(hca.queries(), ethtool=2, pause=1, pfc=2, pma=0, hw_stats=0, most_in_flight=0)


def test_other_ethernet_drivers():
    for driver, names, standard in (
            ("bnxt_en", {"rx_pause_frames": 4, "tx_pfc_ena_frames_pri5": 77}, True),
            ("ice", {"link_xoff_rx.nic": 4, "tx_priority_5_xoff.nic": 77}, False),
            ("i40e", {"port.link_xoff_rx": 4, "port.tx_priority_5_xoff_tx": 77}, False),
            ("generic", None, True)):
        hca = fakehca.add(f"{driver}0", driver=None, ethernet=driver)
        hca.set(pause_rx=4, prio5_pause_tx=77)
        contains(pfc(hca), "5:77")
        equal(pause(hca).get("statistics", {}).get("rx_pause_frames"), 4 if standard else None)
        if names:
            has(ethtool_stats(hca), **names)
    contains(sh(["ethtool", "-i", hca.netdev]), "driver: generic", hca.pci, "statistics: no")


def test_netdev_counts_ip_and_not_rdma():
    hca = fakehca.add("mlx5_0", gbps=200)
    hca.set(rdma_tx_bytes=1 << 30, ip_tx_bytes=1000, ip_rx_bytes=7)
    with socket.socket(socket.AF_PACKET, socket.SOCK_RAW) as link:
        link.sendto(bytes(100), (hca.netdev, 0))
    equal([net(hca.netdev, name) for name in ("statistics/tx_bytes", "statistics/tx_packets",
                                              "statistics/rx_bytes", "speed", "operstate")],
          ["1100", "1", "7", "200000", "up"])


def test_rates_and_bursts_follow_the_clock():
    hca = fakehca.add("mlx5_0")
    first = time.monotonic_ns()
    hca.rate(rdma_tx_packets=10**9)
    started = time.monotonic_ns()
    starts = [hca.burst("rdma_rx_packets", 300, 200, 200 * 10**6) for _ in range(4)]

    def expected(now):
        return sum(min(max(now - start, 0), 200 * 10**6) for start in starts)

    while (before := time.monotonic_ns()) < starts[-1] + 250 * 10**6:
        steady, bursts = pma(hca, "port_xmit_packets"), pma(hca, "port_rcv_packets")
        after = time.monotonic_ns()
        assert before - started <= steady <= after - first, (before, steady, after)
        assert expected(before) <= bursts <= expected(after), (before, bursts, after)
    hca.burst("rdma_rx_packets", 0, 0, 1)
    equal(pma(hca, "port_rcv_packets"), 800 * 10**6 + 1)
    hca.rate(rdma_tx_packets=0)
    stopped = pma(hca, "port_xmit_packets")
    assert pma(hca, "port_xmit_packets") == stopped > started - first


def test_link_settings():
    hca = fakehca.add("mlx5_0", mode="ib", netdev="ib0")
    hca.set(up=0)
    hca.set(up=0)
    equal([text(hca, "state"), net("ib0", "carrier"), pma(hca, "link_downed")], ["1: DOWN", "0", 1])
    hca.set(up=1, lid=0x20, sm_lid=9, gbps=100)
    equal([text(hca, name) for name in ("state", "lid", "sm_lid", "rate")],
          ["4: ACTIVE", "0x20", "0x9", "100 Gb/sec (4X EDR)"])
    # ib_core answers each event but the subnet manager's by querying the port.
    eventually(lambda: has(hca.queries(), query_port=5 + 3), 3)


def test_reads_fail_or_are_slow():
    hca = fakehca.add("mlx5_0")
    hca.fault("pma_errors", "fail")
    fails(errno.EINVAL, pma, hca, "symbol_error")
    equal(pma(hca, "port_xmit_data"), 0)
    for path in "pma", "hw_stats", "query_port", "ethtool", "pause":
        hca.fault(path, "fail")
    fails(errno.EINVAL, pma, hca, "port_xmit_data")
    fails(errno.EIO, hw, hca, "np_cnp_sent")
    fails(errno.EIO, text, hca, "state")
    assert run(["ethtool", "-S", hca.netdev], check=False).returncode
    assert not pause(hca).get("statistics")

    hca.fault("pma", 100_000)
    started = time.monotonic()
    equal(pma(hca, "port_xmit_data"), 0)
    assert time.monotonic() - started >= 0.1
    has(hca.queries(), pma=4, hw_stats=1, most_in_flight=1)


def test_reads_hang_until_cleared_or_removed():
    hca = fakehca.add("mlx5_0")
    hca.fault("pma", "hang")
    readers = [spawn(["cat", port_path(hca, "counters/port_xmit_data")]) for _ in range(2)]
    eventually(lambda: has(hca.queries(), most_in_flight=2))
    hca.set(rdma_tx_bytes=8)
    hca.fault("pma", None)
    equal([finish(reader) for reader in readers], ["2\n", "2\n"])

    hca.fault("ethtool", "hang")
    reader = spawn(["ethtool", "-S", hca.netdev])
    eventually(lambda: has(hca.queries(), ethtool=1))
    assert reader.poll() is None
    hca.remove()
    finish(reader)
    assert not os.path.exists("/sys/class/infiniband/mlx5_0")


def test_bond_namespace_and_rxe():
    member = fakehca.add("ens0", driver=None)
    ip("link add bond1 type bond", "link set ens0 down", "link set ens0 master bond1",
       "link set bond1 up", "address add 10.9.0.1/24 dev bond1")
    bond = fakehca.add("mlx5_bond_0", upper="bond1", pci=member.pci)
    equal([text(bond, "gid_attrs/ndevs/3"), text(bond, "gids/3")[-14:]],
          ["bond1", "ffff:0a09:0001"])
    ip("link del bond1")

    moved, soft = fakehca.add("mlx5_1"), fakehca.add("mlx5_2")
    ip("netns add pod", f"link set {moved.netdev} netns pod")
    defer(ip, "netns del pod")
    equal(text(moved, "state"), "1: DOWN")
    run(["rdma", "link", "add", "rxe_fake", "type", "rxe", "netdev", soft.netdev])
    soft.remove()
    eventually(lambda: equal(os.path.exists("/sys/class/infiniband/rxe_fake"), False))


def test_mistakes_are_refused_and_leave_nothing():
    hca = fakehca.add("mlx5_0")
    fails(errno.ENFILE, fakehca.add, "mlx5_0", netdev="ens9")
    fails(errno.EEXIST, fakehca.add, "mlx5_1", netdev=hca.netdev)
    fails(errno.ENODEV, fakehca.add, "mlx5_1", upper="bond9")
    fails(errno.EINVAL, fakehca.add, "mlx5_1", driver="mlx6")
    for values in {"prio8_tx_bytes": 1}, {"port": 2, "up": 0}, {"gbps": 7}:
        fails(errno.EINVAL, hca.set, **values)
    equal([name for name in os.listdir("/sys/devices/pci0000:10") if ":" in name], [hca.pci])
    # Unloading removes what is left.
    fakehca.unload()
    assert not os.path.exists(f"/sys/class/net/{hca.netdev}")


def test_queue_pairs_and_their_counters():
    tap.need_linux("5.16", "optional RDMA counter")
    fakehca.load()
    hca = fakehca.add("mlx5_0")
    hca.count_by_process()
    first, second = hca.own_qp(), hca.own_qp()
    hca.move(first.qpn, tx=4000, rx=8)
    has(only(ask("rdma", "-j", "resource", "show", "qp", "link", "mlx5_0/1"), lqpn=first.qpn),
        pid=first.pid, state="RTS")
    sets = ask("rdma", "-j", "statistic", "qp", "show", "link", "mlx5_0/1")
    has(only(sets, pid=first.pid), rdma_tx_bytes=4000, rdma_rx_bytes=8)
    has(only(sets, pid=second.pid), rdma_tx_bytes=0)
    equal(pma(hca, "port_xmit_data"), 1000)
    # libibverbs passes over the device in silence, and its users do not hold up its removal.
    assert "mlx5" not in sh("ibv_devices")
    hca.remove()


tap.main(fakehca.load)
