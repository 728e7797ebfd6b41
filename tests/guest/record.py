#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-only
"""planestat record, against the fake HCA and a dummy netdev."""
import json
import os
import pty
import select
import signal
import socket
import time

from lib import fakehca, frames, tap
from lib.network import HAS_TCX, add_link
from lib.product import (NOBODY, SANITIZED, Agent, ask, lab_map, load_module, planestat,
                         unload_module)
from lib.shell import finish, ip, read, sh, spawn, stop, write
from lib.tap import contains, defer, equal, eventually, has, only

MAP, TRACE = "/tmp/record.yaml", "/tmp/trace.json"
PLANES = lab_map("  external: {ports: [quiet0]}\n")
MS = 1000  # in microseconds


def frame(port=9):
    return frames.ethernet(frames.ipv4("192.0.2.1", "192.0.2.2", socket.IPPROTO_UDP,
                                       frames.udp(9, port, bytes(958))))


def setup():
    write(MAP, PLANES)
    add_link("quiet0", "type dummy")
    write("/proc/sys/net/ipv6/conf/quiet0/disable_ipv6", "1")
    ip("link set quiet0 up")
    fakehca.load()


class Recording:
    """Returns once the clock is running, which the command says only to a terminal."""

    def __init__(self, *arguments, program="planestat", duration="60s", form=("--json",)):
        ours, theirs = pty.openpty()
        defer(os.close, ours)
        defer(os.close, theirs)
        self.process = spawn([program, "record", "--map", MAP, "--duration", duration, *form,
                              *arguments], stderr=theirs)
        assert select.select([ours], [], [], 60)[0], "it did not start"
        contains(os.read(ours, 4096).decode(), "recording for")

    def result(self):
        return json.loads(finish(self.process))

    def interrupt(self):
        time.sleep(0.05)
        self.process.send_signal(signal.SIGINT)
        return self.result()


def notes(result):
    return "\n".join(note["text"] for note in result["notes"])


def rows(result, key, counter):
    return [row for row in result[key] if row["counter"] == counter]


def total(result, counter):
    return only(result["series"], counter=counter)["bytes"]


def since_start(result, monotonic_ns):
    return (monotonic_ns - result["recording"]["start_monotonic_ns"]) / 1000


def near(got, wanted, slack):
    assert abs(got - wanted) <= slack, f"got {got}, wanted {wanted} give or take {slack}"


def lies_at(episode, start_us, end_us):
    near(episode["start_us"], start_us, 4 * MS)
    near(episode["start_us"] + episode["length_us"], end_us, 4 * MS)


def hooked():
    return "ps_rec_" in sh("bpftool prog show")


def sampling(hca):
    before = hca.queries()["pma"]
    time.sleep(0.2)
    return hca.queries()["pma"] - before > 6


def test_a_burst_and_a_stall_appear_at_their_time_and_size():
    hca = fakehca.add("mlx5_0")
    load_module()

    def attempt():
        recording = Recording("mlx5_0:1", "--interval", "1ms", "--output", TRACE, duration="1s")
        busy = hca.burst("rdma_rx_bytes", 0, 400, 4e9) + 400e6
        burst = hca.burst("rdma_tx_bytes", 100, 5, 200e6)
        wait = hca.burst("xmit_wait", 200, 20, 5e6)
        resumed = hca.burst("rdma_rx_bytes", max(0, (busy - time.monotonic_ns()) / 1e6 + 20),
                            700, 7e9)
        result = recording.result()

        found = only(rows(result, "bursts", "rdma_tx"), port="mlx5_0:1", bytes=200e6)
        lies_at(found, since_start(result, burst), since_start(result, burst) + 5 * MS)
        near(found["peak_bytes_per_second"], 40e9, 12e9)
        lies_at(only(rows(result, "stalls", "xmit_wait"), ticks=5e6),
                since_start(result, wait), since_start(result, wait) + 20 * MS)
        silences = [s for s in rows(result, "stalls", "rdma_rx") if s["start_us"] > 300 * MS]
        lies_at(only(silences), since_start(result, busy), since_start(result, resumed))
        return burst

    # An emulated guest can lose its CPU for longer than the burst lasts.
    burst = eventually(attempt, 20)
    has(hca.queries(), most_in_flight=1)

    trace = json.loads(read(TRACE))
    equal(trace["baseTimeNanoseconds"] % (7889238 * 10**9), 0)
    rising = next(event for event in trace["traceEvents"] if event["ph"] == "C"
                  and event["name"] == "mlx5_0:1 rdma_tx" and event["args"]["Gb/s"] > 0)
    wall_clock = burst + time.time_ns() - time.monotonic_ns()
    near(rising["ts"], (wall_clock - trace["baseTimeNanoseconds"]) / 1000, 10 * MS)


def test_a_slow_driver_is_sampled_less_often_and_steady_traffic_stays_steady():
    hca = fakehca.add("mlx5_0", netdev=None, mode="ib")
    load_module()
    hca.rate(rdma_tx_bytes=1e9)
    hca.fault("pma", 5000)
    before = hca.queries()["pma"]
    result = Recording("mlx5_0", "--interval", "1ms", duration="0.6s").result()
    contains(notes(result), "slowed down", "25%")
    # A quarter of the time is 30 queries. The rest allows for the last round and other readers.
    assert hca.queries()["pma"] - before <= 40
    has(result, bursts=[], stalls=[])


def test_failed_queries_and_stuck_counters_are_unknown():
    hca = fakehca.add("mlx5_0", narrow=True)
    load_module()
    hca.set(rdma_rx_bytes=2**35, xmit_wait=2**33)
    hca.rate(rdma_tx_bytes=1e8)
    recording = Recording("mlx5_0", program=SANITIZED)
    for how in [None, "fail", None]:
        hca.fault("pma", how)
        time.sleep(0.2)
    result = recording.interrupt()
    contains(notes(result), "queries failed", "port_rcv_data is stuck", "port_xmit_wait is stuck")
    equal(total(result, "rdma_rx"), None)
    has(only(result["series"], counter="xmit_wait"), ticks=None)
    amounts = [sample["bytes"] for sample in rows(result, "samples", "rdma_tx")]
    assert None in amounts and 0 not in amounts and any(amounts), amounts
    has(result, bursts=[], stalls=[])


def test_ip_is_recorded_without_the_module_and_ctrl_c_keeps_it():
    fakehca.add("mlx5_0")
    recording = Recording("external", "mlx5_0", "--ip-interval", "100us", duration="20s",
                          program=SANITIZED)
    before = time.monotonic_ns()
    frames.transmit("quiet0", [frame()] * 50)
    after = time.monotonic_ns()
    result = recording.interrupt()

    has(result["recording"], interrupted=True)
    contains(notes(result), "no RDMA bytes", "modprobe planestat")
    equal(rows(result, "series", "rdma_tx"), [])
    busy = [sample for sample in result["samples"] if sample["bytes"]]
    equal(sum(sample["bytes"] for sample in busy), 50 * 1000)
    for sample in busy:
        has(sample, port="quiet0", counter="ip_tx", length_us=100)
        assert since_start(result, before) - 100 < sample["start_us"] < since_start(result, after)
    eventually(lambda: equal(hooked(), False))


def test_the_table_has_sparklines_and_soft_roce_is_rdma():
    sh("rdma link add rxe_quiet type rxe netdev quiet0")
    defer(sh, "rdma link del rxe_quiet")
    recording = Recording("rxe_quiet", form=())
    frames.transmit("quiet0", [frame(), frame(4791)[:-500]])
    time.sleep(0.05)
    recording.process.send_signal(signal.SIGTERM)
    text = finish(recording.process)
    contains(text, "until interrupted", "Largest bursts:")
    contains(next(line for line in text.splitlines() if "ip_tx" in line), "1000 B", "█")
    contains(next(line for line in text.splitlines() if "rdma_tx" in line), "rxe_quiet:1", "500 B")


def test_kill_9_leaves_no_sampling_and_no_hook():
    hca = fakehca.add("mlx5_0")
    load_module()
    assert not sampling(hca)
    recording = Recording("mlx5_0")
    eventually(lambda: equal(sampling(hca), True))
    assert hooked()
    second = ask("record", "mlx5_0")
    has(second, exit=3, series=[])
    equal(notes(second).count("another recording has it"), 2)
    stop(recording.process)
    eventually(lambda: equal((sampling(hca), hooked()), (False, False)))


def test_a_device_and_the_module_may_go_during_a_recording():
    going, staying = fakehca.add("mlx5_0"), fakehca.add("mlx5_1", ports=2)
    load_module()
    recording = Recording("mlx5_0", "mlx5_1", program=SANITIZED)
    time.sleep(0.3)
    going.fault("pma", 300000)
    time.sleep(0.1)
    going.remove()
    staying.add(port=2, rdma_tx_bytes=4096)
    time.sleep(1)
    unload_module()
    result = recording.interrupt()
    lines = notes(result).splitlines()
    for name, why in [("mlx5_0", "it was removed"), (going.netdev, "it was removed"),
                      ("mlx5_1", "the module was unloaded")]:
        assert any(line.startswith(name) and why in line for line in lines), lines
    has(only(result["bursts"]), port="mlx5_1:2", bytes=4096)
    has([s for s in result["samples"] if s["port"] == going.netdev][-1], bytes=None)


def test_a_driver_that_hangs_does_not_hold_the_command():
    hca = fakehca.add("mlx5_0")
    load_module()
    hca.fault("pma", "hang")
    result = Recording("mlx5_0", duration="0.6s").result()
    contains(notes(result), "has stopped")
    equal(rows(result, "series", "rdma_tx"), [])


def test_runs_ahead_of_a_cni_and_beside_the_agent():
    sh("bpftool prog load /opt/kselftest/planestat/cni.bpf.o /sys/fs/bpf/cni && "
       "tc qdisc replace dev quiet0 clsact && "
       "tc filter add dev quiet0 egress pref 1 handle 1 bpf da pinned /sys/fs/bpf/cni")
    defer(sh, "tc qdisc del dev quiet0 clsact && rm /sys/fs/bpf/cni")
    Agent("--disable", "module,owners,verbs", planes=PLANES)

    def hooks():
        return sh("bpftool link show" if HAS_TCX else "tc filter show dev quiet0 egress")

    def agents_count():
        return only(ask("status")["ports"], netdev="quiet0")["ip"]["tx_bytes"]

    counted = agents_count()
    recording = Recording("quiet0")
    placed = hooks()
    frames.transmit("quiet0", [frame()] * 10)
    time.sleep(3.2)  # past the agent's next check
    equal(hooks(), placed)
    result = recording.interrupt()
    equal((total(result, "ip_tx"), notes(result)), (10000, ""))
    equal(agents_count(), counted + 10000)

    # With the process that would clean up killed too, it falls to the agent.
    recording = Recording("quiet0")
    pid = recording.process.pid
    os.kill(int(read(f"/proc/{pid}/task/{pid}/children")), signal.SIGKILL)
    stop(recording.process)
    eventually(lambda: equal(hooked(), False))
    contains(sh("tc filter show dev quiet0 egress"), " cni ")


def test_time_without_hooks_is_unknown():
    recording = Recording("quiet0")
    # Long enough for the hooks to be seen in place once, so that something is measured.
    time.sleep(1)
    sh("tc qdisc replace dev quiet0 clsact && tc qdisc del dev quiet0 clsact")
    result = recording.interrupt()
    # A tcx link outlives the qdisc, and then nothing is missed.
    equal("displaced" in notes(result), not HAS_TCX)
    equal(None in [sample["bytes"] for sample in result["samples"]], not HAS_TCX)


def test_bad_usage_is_refused():
    for arguments, why in [([], "name what to record"),
                           (["rial0"], 'did you mean "rail0"'),
                           (["rail0", "--interval", "999us"], "from 1ms to 1s"),
                           (["rail0", "--duration", "61s"], "to 60s"),
                           (["compute", "--ip-interval", "100us", "--duration", "60"], "limit"),
                           (["rail0", "--output", "/nowhere/trace"], "cannot write")]:
        done = planestat("record", *arguments)
        equal(done.returncode, 3)
        contains(done.stdout, why)
    contains(planestat("record", "rail0", **NOBODY).stdout, "needs root")


tap.main(setup)
