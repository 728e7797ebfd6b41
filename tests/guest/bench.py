#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-only
"""planestat bench between two nodes: its verdicts, the causes that it names, and its safety."""
import os
import resource
import signal

from lib import peer, rdma, tap
from lib.bench import (PORT, QUICK, bench, call, change, codes, drop, end_of_listener,
                       limit_rate, listen, message, outcome, set_mtu, start)
from lib.network import RAIL0, RAIL1, add_link
from lib.product import NOBODY, SANITIZED, lab_map, planestat
from lib.shell import ip, run, sh
from lib.tap import contains, equal, eventually, has, only, slow

ONE_RAIL = "-d", RAIL0.device


def verdicts(answer):
    return [result["verdict"] for result in answer["results"]]


def sent(netdev):
    return int(open(f"/sys/class/net/{netdev}/statistics/tx_bytes").read())


def test_no_options_tests_every_rail_against_nine_tenths_of_its_rate():
    before = sent("rail1")
    answer = bench()
    has(answer, exit=2, format="planestat-bench", version=1, verdict="fail", cut_short=None)
    for result, link in zip(answer["results"], [RAIL0, RAIL1], strict=True):
        has(result, device=link.device, op="write", size_bytes=65536, qps=4, mtu_bytes=1024,
            gid=link.a, gid_index=int(rdma.gid_index(link.device, link.a)), traffic_class=0,
            pass_gbps=9, proof="yes", verified=True, verdict="fail")
        has(result["peer"], host="b", device=link.device, gid=link.b)
        assert 0 < result["min_us"] <= result["p50_us"] <= result["p99_us"] <= result["max_us"]
        assert abs(result["gbps"] * result["seconds"] / 8e-9 / result["bytes"] - 1) < 0.001
        assert result["bytes"] < result["peer"]["counters"]["rx_bytes"]
        assert result["counters"]["retransmits"] is not None
        # Soft-RoCE has no such counter, which is not the same as no marks.
        has(result["counters"], ecn_marked_packets=None)
    assert result["bytes"] < result["counters"]["tx_bytes"] <= sent("rail1") - before
    equal(codes(answer), ["rail-slow"] * 2)
    equal(peer.call(end_of_listener), (0, f"FAIL {answer['summary']}\n"))


def test_each_operation_passes_a_mark_from_the_map_unprivileged():
    planes = lab_map("    pass_mark: 1M\n    pass_latency: 5s\n    traffic_class: 104\n")
    answer = bench("--op", "all", "-n", "24", "-b", *ONE_RAIL, planes=planes, **NOBODY)
    has(answer, exit=0, verdict="pass")
    for result, op in zip(answer["results"], ["write", "read", "send"], strict=True):
        has(result, op=op, messages=48, round_trips=24, pass_gbps=0.002, pass_p99_us=5e6,
            traffic_class=104, bidirectional=True, verified=True, proof="yes")


def test_rails_are_paired_by_order_and_both_ways_of_connecting_load_the_same_port():
    by_device = lab_map("", "[rail0, rail1]", "[rxe_rail0, rxe_rail1]")
    plain, by_cm = (bench(*QUICK, *more, theirs=by_device)["results"][1] for more in [[], ["-R"]])
    has(by_cm, rdma_cm=True, **{key: plain[key] for key in
                                ["device", "gid", "gid_index", "mtu_bytes", "qps", "bytes"]})
    for result in plain, by_cm:
        has(result, proof="yes", verdict="pass", device=RAIL1.device)
        assert result["bytes"] < result["counters"]["tx_bytes"]
        assert result["counters"]["other_port_bytes"] < result["bytes"] / 10


def test_cross_rail_with_no_route_says_so():
    answer = bench(*QUICK, "--cross-rail")
    equal(verdicts(answer), ["pass", "fail", "fail", "pass"])
    finding = only(answer["findings"], device=RAIL0.device)
    has(finding, code="rails-unrouted", severity="fault")
    contains(finding["cause"], f"From rail0 ({RAIL0.a}/25) there is no route to {RAIL1.b}", "rail1")
    contains(finding["fix"], "NCCL_CROSS_NIC=0", "ip route replace default via GATEWAY dev rail0")


def test_routed_ipv6_fabric_gets_its_routable_gid_and_index_0_is_named():
    change("ip netns add router", "ip netns del router")
    add_link("far0", "type veth peer name near netns router")
    ip("link add out link rail1 netns router type macvlan",
       "link set far0 up", "address add 2001:db8:9::2/64 dev far0 nodad",
       f"route add {RAIL1.b6} via 2001:db8:9::1 dev far0")
    sh("ip netns exec router sh -c 'echo 1 >/proc/sys/net/ipv6/conf/all/forwarding;"
       "ip address add 2001:db8:9::1/64 dev near nodad; ip link set near up;"
       "ip address add 2001:db8:3::1/64 dev out nodad; ip link set out up'")
    change("rdma link add rxe_far type rxe netdev far0", "rdma link del rxe_far")
    peer.call(change, "ip -6 route add 2001:db8:9::/64 via 2001:db8:3::1 dev rail1",
              "ip -6 route del 2001:db8:9::/64")
    eventually(lambda: sh(f"ping -c1 -W1 {RAIL1.b6}"))
    maps = {key: f"planes: {{compute: {{ports: [{port}], routed: true}}}}"
            for key, port in [("planes", "far0"), ("theirs", "rail1")]}

    result = only(bench(*QUICK, **maps)["results"])
    has(result, gid="2001:db8:9::2", verified=True)
    has(result["peer"], gid=RAIL1.b6)
    finding = only(bench(*QUICK, "-x", "0", **maps)["findings"])
    has(finding, code="gid-wrong", severity="fault", cause_observed=True)
    contains(finding["cause"], "GID index 0 of rxe_far", "link-local, and cannot cross a router",
             f"2001:db8:9::2 is index {result['gid_index']}")


def test_ends_that_disagree_on_mtu_and_a_path_below_both():
    planes = lab_map("    mtu: 4200\n")
    set_mtu("rail0", 9000)
    answer = bench(*QUICK, *ONE_RAIL, planes=planes)
    has(only(answer["results"]), mtu_bytes=1024, verified=True, verdict="fail")
    finding = only(answer["findings"], code="mtu-mismatch", blame="fabric")
    contains(finding["summary"] + finding["evidence"] + finding["fix"], "rxe_rail0 of b",
             "MTU 1500 (RDMA 1024)", "at least 4200")

    peer.call(set_mtu, "rail0", 9000)
    peer.call(drop, "rail0", "meta length gt 1500")
    finding = only(bench(*QUICK, *ONE_RAIL, planes=planes)["findings"])
    has(finding, code="path-mtu", blame="fabric")
    contains(finding["evidence"], "1024 bytes arrives, and one of 2048 does not")


def test_mtu_above_the_ports_and_ports_below_the_map():
    answer = bench(*QUICK, *ONE_RAIL, "-m", "4096")
    contains(only(answer["findings"], code="mtu-too-large")["cause"], "path MTU exceeds the port's")
    answer = bench(*QUICK, *ONE_RAIL, planes=lab_map("    mtu: 4200\n"))
    equal((answer["exit"], codes(answer)), (1, ["mtu-small"]))


def test_one_dead_rail_among_good_ones():
    peer.call(drop, "rail0")
    answer = bench(*QUICK)
    equal(verdicts(answer), ["fail", "pass"])
    has(answer["results"][0], gbps=None, proof=None)
    finding = only(answer["findings"])
    has(finding, code="rail-dead", device=RAIL0.device, cause_observed=False)
    contains(finding["evidence"] + finding["cause"], "no answer", "one bad rail among good ones")


def test_slow_rail_with_clean_counters():
    limit_rate("rail1", 4)
    answer = bench("-w", "10M", "-D", "0.5", "-s", "16K", "--only", "bandwidth")
    equal(verdicts(answer), ["pass", "fail"])
    assert 0.002 < answer["results"][1]["gbps"] < 0.0045, answer["results"][1]
    finding = only(answer["findings"])
    has(finding, code="rail-slow", device=RAIL1.device)
    contains(finding["summary"] + finding["cause"], "expected 0.0100", "one bad rail")


def test_low_memlock_is_named():
    def limit():
        resource.setrlimit(resource.RLIMIT_MEMLOCK, (65536, 65536))

    finding = only(bench(*QUICK, *ONE_RAIL, preexec_fn=limit, **NOBODY)["findings"])
    has(finding, code="memlock-low", severity="fault", blame="node")
    contains(finding["cause"] + finding["fix"], "64.0 KiB", "LimitMEMLOCK=infinity")


def test_busy_node_is_refused_unless_forced():
    rdma.connect(RAIL1)
    for arguments in ["b"], ["--listen"]:
        done = planestat("bench", *arguments, **NOBODY)
        equal(done.returncode, 3)
        contains(done.stdout, "the rails of a are busy", RAIL1.device, "--force")
    has(bench(*QUICK, *ONE_RAIL, "--force"), exit=0)


def test_strays_do_not_use_up_the_one_run():
    listen()
    call(b"").close()
    call(b"")
    call(b"GET / HTTP/1.1\r\nHost: b\r\n\r\n")
    call(message(0)[:20])
    contains(call(message(0, version=99)).recv(4096), b"planestat-bench\n\0\1")
    has(outcome(start("b", *QUICK, *ONE_RAIL)), exit=0)
    code, output = peer.call(end_of_listener)
    equal(code, 0)
    contains(output, "version 99", "PASS")
    assert f":{PORT}" not in peer.call(sh, "ss -ltn")


def wait_for_traffic(netdev):
    before = sent(netdev)
    eventually(lambda: equal(sent(netdev) > before + (1 << 20), True))


@slow
def test_interrupt_or_a_dead_peer_keeps_the_results_so_far():
    listen()
    process = start("b", "-D", "60", "-w", "1M")
    wait_for_traffic("rail0")
    process.send_signal(signal.SIGINT)
    answer = outcome(process)
    has(answer, exit=3, cut_short="interrupted")
    assert only(answer["results"])["gbps"] > 0
    equal(peer.call(end_of_listener)[0], 0)

    listener = listen()
    process = start("b", "-D", "1", "-w", "1M", "--only", "bandwidth")
    wait_for_traffic("rail1")
    peer.call(os.kill, listener, signal.SIGKILL)
    answer = outcome(process)
    has(answer, exit=3, findings=[], cut_short="lost b: it hung up")
    equal(verdicts(answer), ["pass"])
    equal(run("rdma resource show qp | grep -c RC", check=False).stdout, "0\n")


def test_sanitized_at_both_ends():
    answer = bench(*QUICK, "--op", "send", "--together", "-q", "3", "-6", program=SANITIZED)
    equal([(r["load"], r["gid"]) for r in answer["results"]],
          [("plane", RAIL0.a6), ("plane", RAIL1.a6)])
    has(answer, exit=0)
    equal(peer.call(end_of_listener)[0], 0)


tap.main()
