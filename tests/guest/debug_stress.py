#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-only
"""The kernel side under stress, with KASAN, lockdep and kmemleak, on two CPUs.

Any report panics the guest. Throughout, pings cross each link and must all come back, and each
case ends by comparing the counts with the netdevs' own.
"""
import contextlib
import ctypes
import errno
import multiprocessing
import os
import random
import re
import signal
import time

from lib import fakehca, frames, genl, rdma, tap, traffic, uverbs
from lib.counts import agrees, tracked_flows
from lib.network import LINKS, MGMT, RAIL0
from lib.product import (MODULE, Agent, ask, debugfs, lab_map, load_module, planestat, port,
                         unload_module)
from lib.shell import ip, read, sh, spawn, stop, write
from lib.tap import contains, defer, equal, eventually, has, only

DEBUG = "/sys/kernel/debug"
MAP = lab_map('  external: {ports: ["wire0", "bond[78]", "extra*", "mlx5_*"]}\n')
LIBC = ctypes.CDLL(None, use_errno=True)


def loop(action):
    """In a process, until the case ends. Returns a function that says how often it has succeeded.

    Starting a program is so slow here that it would leave little time for the race.
    """
    count = multiprocessing.RawValue("i")

    def repeat():
        while True:
            with contextlib.suppress(OSError, IndexError):
                action()
                count.value += 1
            time.sleep(0.02)

    defer(traffic.kill, traffic.fork(repeat, "loop"))
    return lambda: count.value


def read_debugfs():
    for name in os.listdir(f"{DEBUG}/planestat"):
        read(f"{DEBUG}/planestat/{name}")


def ask_module():
    link, family = genl.open_family()
    with link:
        for command in [genl.SUBSCRIBE, genl.START_TRACE, genl.GET_QPS, genl.GET_COUNTS,
                        genl.READ_TRACE]:
            genl.request(link, family, command)


def churn():
    context = uverbs.Context(MGMT.device)
    for _ in range(3):
        context.connect(peer="::ffff:" + MGMT.b, gid_index=1)
    context.close()


def send():
    link = traffic.connect(MGMT.b)
    traffic.pour(link, 32 << 10)
    traffic.close(link)


def insmod(file):
    """These two return an errno."""
    return LIBC.syscall(313, file.fileno(), b"", 0) and ctypes.get_errno()


def rmmod():
    return LIBC.syscall(176, b"planestat", os.O_NONBLOCK) and ctypes.get_errno()


def finds_no_leak():
    # An object is reported only once two scans agree, and it is 5 s old.
    for _ in range(2):
        time.sleep(5)
        write(f"{DEBUG}/kmemleak", "scan")
    equal(read(f"{DEBUG}/kmemleak"), "")


def stressed(case):
    def run_case():
        pings = [spawn(["ping", "-q", "-i", "0.2", "-W", "60", link.b]) for link in (MGMT, RAIL0)]
        tap.enter_scope()
        try:
            case()
        finally:
            assert tap.leave_scope()
        for ping in pings:
            stop(ping, signal.SIGINT)
            sent, back = map(int, re.search(r"(\d+) packets transmitted, (\d+)",
                                            ping.stdout.read()).groups())
            # The last may still have been on its way.
            assert sent > 1 and back >= sent - 1, (sent, back)
        for link in LINKS:
            agrees(link.netdev, 60)
        contains(read("/proc/lockdep_stats"), "debug_locks:                             1")

    return run_case


def setup():
    global agent
    assert os.path.exists(f"{DEBUG}/kmemleak")
    assert os.cpu_count() > 1
    agent = Agent(planes=MAP)
    fakehca.load()


@stressed
def test_200_loads_and_unloads_under_traffic_with_readers():
    defer(unload_module)
    fakehca.add("mlx5_0")
    ends = [loop(action) for action in (read_debugfs, ask_module, churn, send)]
    with open(MODULE, "rb") as file:
        for _ in range(200):
            equal(insmod(file), 0)
            time.sleep(random.random() / 2)
            # A netlink request holds the module for a moment.
            while refusal := rmmod():
                equal(refusal, errno.EWOULDBLOCK)
    assert min(end() for end in ends) > 100, [end() for end in ends]

    load_module()
    eventually(lambda: has(only(debugfs("ports"), netdev="mgmt0"), planes="inband"))
    pid = rdma.connect(MGMT).pid
    has(only(debugfs("qps"), pid=pid), verdict="gpu-leak-rdma")


@stressed
def test_devices_namespaces_and_bonds_come_and_go_during_reads():
    load_module()
    ends = [loop(read_debugfs), loop(ask_module)]
    for n in range(8):
        tap.enter_scope()
        hca = fakehca.add(f"mlx5_{n % 3}", ports=1 + n % 2)
        hca.own_qp()
        ip("link add extra0 up type dummy", "link add extra1 type dummy",
           "link add bond7 type bond",
           "link set extra1 master bond7", "link set bond7 up", "netns add other")
        planestat("status")
        sh(f"rdma dev set {hca.name} name mlx5_9")
        ip("link set extra0 down", "link set extra0 name extra2", "link set extra2 netns other",
           f"link set {hca.netdev} netns other", "link set bond7 down", "link set bond7 name bond8")
        planestat("status")
        hca.remove()
        ip("netns del other", "link del bond8", "link del extra1")
        assert tap.leave_scope()
    assert min(end() for end in ends) > 10
    eventually(lambda: equal([row["netdev"] for row in debugfs("ports")],
                             [link.netdev for link in LINKS]))
    equal(debugfs("qps"), [])


@stressed
def test_queue_pair_churn_and_killed_owners_under_map_reloads():
    load_module()
    eventually(lambda: has(only(debugfs("ports"), netdev="mgmt0"), planes="inband"))
    end = loop(read_debugfs)
    for n in range(30):
        owners = [spawn([rdma.QPMAKE, *options, "-n", "200", link.device, "1", link.b])
                  for link, options in [(MGMT, ["-x"]), (MGMT, []), (RAIL0, ["-t"])]]
        agent.reload(MAP.replace("/27", f"/{27 + n % 2}"))
        time.sleep(random.random())
        for owner in owners:
            stop(owner)
    agent.reload(MAP)
    assert end() > 10
    eventually(lambda: equal(debugfs("qps"), []))

    before = port("mgmt0")["misrouted"]["flows"]
    rdma.connect(MGMT, "-n", "50")
    equal(len(debugfs("qps")), 50)
    eventually(lambda: equal(port("mgmt0")["misrouted"]["flows"], before + 50))


def fail_only_under(start, end):
    for name, value in [("require-start", hex(start)), ("require-end", hex(end)),
                        ("stacktrace-depth", "32"), ("verbose", "0"), ("ignore-gfp-wait", "N")]:
        for kind in "failslab", "fail_page_alloc":
            write(f"{DEBUG}/{kind}/{name}", value)


def each_allocation_fails(action):
    """Fails the first, then the second... Returns what each run returned, or its errno."""
    outcomes = []
    with open("/proc/thread-self/fail-nth", "r+b", buffering=0) as switch:
        while True:
            os.write(switch.fileno(), b"%d" % (len(outcomes) + 1))
            try:
                outcomes.append(action())
            except OSError as error:
                outcomes.append(error.errno)
            left = int(os.pread(switch.fileno(), 16, 0))
            os.write(switch.fileno(), b"0")
            if left:
                return outcomes


@stressed
def test_each_allocation_fails_in_turn():
    hca = fakehca.add("mlx5_0")
    load_module()
    eventually(lambda: has(only(debugfs("ports"), device="mlx5_0"), planes="external"))

    # Reading these takes a minute here, so it is done once.
    lines = map(str.split, read("/proc/kallsyms").splitlines())
    symbols = sorted((int(words[0], 16), *words[1:]) for words in lines)
    text = [address for address, kind, *names in symbols if kind in "tT" and "[planestat]" in names]
    fail_only_under(min(text), max(text))
    for name in "planes", "ports", "pause", "misrouted":
        # A large allocation has a second way to succeed.
        outcomes = each_allocation_fails(lambda: read(f"{DEBUG}/planestat/{name}")[:5])
        assert len(outcomes) > 1 and set(outcomes) <= {errno.ENOMEM, outcomes[-1]}, outcomes

    context = uverbs.Context(hca.name)
    defer(context.close)
    # The module's own failure does not fail the job's call, and it makes the record at the next.
    outcomes = each_allocation_fails(context.connect)
    assert len(outcomes) > 1 and all(only(debugfs("qps"), qpn=qpn) for _, qpn in outcomes)

    link, family = genl.open_family()
    link.settimeout(2)
    for command in genl.GET_QPS, genl.GET_COUNTS, genl.START_TRACE, genl.READ_TRACE:
        outcomes = each_allocation_fails(lambda: genl.request(link, family, command)[0])
        assert len(outcomes) > 1 and outcomes[-1] == 0, (command, outcomes)
    link.close()
    unload_module()

    at = [symbol[2] for symbol in symbols].index("do_one_initcall")
    fail_only_under(symbols[at][0], symbols[at + 1][0])
    with open(MODULE, "rb") as file:
        contains(each_allocation_fails(lambda: insmod(file) or rmmod()), errno.ENOMEM, 0)


@stressed
def test_full_tables():
    def fill():
        context = uverbs.Context(hca.name)
        for _ in range(2**15 + 50):
            handle = context.create_qp()[0]
            for state in uverbs.INIT, uverbs.RTR:
                context.modify_qp(handle, state)
        write(f"/tmp/full{os.getpid()}", "")
        signal.pause()

    agent.use_map(MAP.replace(', "mlx5_*"', "").replace("rail1]", "rail1, mlx5_0]"))
    load_module()
    hca = fakehca.add("mlx5_0")
    owners = [traffic.fork(fill, "filler") for _ in range(2)]
    for pid in owners:
        eventually(lambda: equal(os.path.exists(f"/tmp/full{pid}"), True), 1200)
    equal(int(sh(f"grep -c filler {DEBUG}/planestat/qps")), 2**16)
    contains(str(ask("findings")["blind"]), "100 queue pairs had no room")
    for pid in owners:
        traffic.kill(pid)
    equal(debugfs("qps"), [])

    ip("link add wire0 up type dummy")
    defer(ip, "link del wire0")
    eventually(lambda: port("wire0"))
    agent.process.send_signal(signal.SIGSTOP)
    defer(agent.process.send_signal, signal.SIGCONT)
    frames.transmit("wire0", (frames.ethernet(frames.ipv4(
        "198.18.0.1", "198.18.0.2", 17, frames.udp(10000 + n % 1000, 20000 + n // 1000, b"")))
        for n in range(140000)))
    agent.process.send_signal(signal.SIGCONT)
    agrees("wire0", 600)
    assert port("wire0")["untracked"]["packets"] >= 140000 - 2**17
    # Here it takes minutes to free so many.
    eventually(lambda: equal(tracked_flows() < 100, True), 900)


@stressed
def test_a_driver_that_hangs():
    load_module()
    hung, well = fakehca.add("mlx5_0"), fakehca.add("mlx5_1")
    well.rate(rdma_tx_bytes=4000)
    eventually(lambda: has(port(hung.netdev)["rdma"], tx_bytes=0), 60)
    recording = spawn(["planestat", "record", "mlx5_0", "--duration", "20s"])
    time.sleep(5)
    hung.fault("pma", "hang")
    eventually(lambda: contains(str(ask("status")["blind"]), "mlx5_0"), 60)
    before = only(debugfs("ports"), device="mlx5_1")["rdma_tx_bytes"]
    eventually(lambda: equal(only(debugfs("ports"), device="mlx5_1")["rdma_tx_bytes"] > before,
                             True))
    stop(recording)

    # Unloading waits for the driver, and holds up neither a job nor the network's configuration.
    remover = spawn(["rmmod", "planestat"])
    time.sleep(3)
    equal(remover.poll(), None)
    rdma.connect(RAIL0)
    ip("link add extra0 type dummy", "link del extra0")
    hung.fault("pma", None)
    equal(remover.wait(60), 0)


def test_nothing_has_leaked():
    agent.stop()
    fakehca.unload()
    finds_no_leak()


tap.main(setup)
