# SPDX-License-Identifier: GPL-2.0-only
"""A module that DKMS installed elsewhere, and tests/slow/dkms.py packed. Each case is one boot."""
import os

from lib import network, rdma, tap
from lib.network import MGMT, RAIL0
from lib.product import MODULE, Agent, ask, debugfs, finding_of, planestat
from lib.shell import read, run, sh
from lib.tap import contains, equal, eventually, has, only

STACK = "rdma_rxe rdma_ucm rdma_cm iw_cm ib_cm ib_uverbs ib_core"


def unpack():
    sh(f"tar -C / -xf /src/build/lab/{os.uname().release}/installed.tar && depmod")


def loaded(name):
    return os.path.exists(f"/sys/module/{name}")


def stop_stack():
    """One at a time, as openibd does."""
    for link in network.LINKS:
        sh(f"rdma link del {link.device}")
    for name in STACK.split():
        assert not loaded(name) or not run(f"modprobe -r {name}", check=False).returncode or \
            not loaded(name), sh("lsmod")


def start_stack():
    sh("modprobe -a ib_uverbs rdma_rxe rdma_ucm")
    for link in network.LINKS:
        network.add_rxe(link)


def reads_queue_pairs():
    good, bad = eventually(lambda: rdma.connect(RAIL0)), rdma.connect(MGMT, "-c", "106")
    has(only(debugfs("qps"), pid=good.pid), device=RAIL0.device, qpn=good.qpn, peer=RAIL0.b,
        verdict="-")
    has(only(debugfs("qps"), pid=bad.pid), device=MGMT.device, qpn=bad.qpn, peer=MGMT.b,
        tclass=106, state="RTS", verdict="gpu-leak-rdma")
    return bad


def test_signed():
    equal(read("/sys/module/module/parameters/sig_enforce"), "Y\n")
    contains(run(["insmod", MODULE], check=False).stdout, "Key was rejected")
    unpack()
    sh("modprobe planestat")
    planestat("map", "load")
    reads_queue_pairs()


def test_placeholder():
    unpack()
    stop_stack()
    start_stack()
    assert not loaded("planestat")
    contains(run("modprobe planestat", check=False).stdout, "not supported")
    contains(sh("dmesg"), "did not build for this kernel")
    Agent()
    has(only(ask("doctor")["checks"], name="module"), available=False)


def test_vendor():
    stop_stack()
    unpack()
    start_stack()
    contains(sh("modinfo -n ib_core"), "/updates/")
    sh("rmmod planestat")
    contains(run(["insmod", MODULE], check=False).stdout, "Invalid parameters")
    sh("modprobe planestat")

    Agent("--disable", "packets")
    for restarted in False, True:
        tap.enter_scope()
        if restarted:
            stop_stack()
            equal((loaded("planestat"), loaded("ib_core")), (False, False))
            start_stack()
        eventually(lambda: has(only(debugfs("ports"), device=MGMT.device), planes="inband"))
        has(finding_of(reads_queue_pairs().pid), code="gpu-leak-rdma", peers=[MGMT.b])
        assert tap.leave_scope()


tap.main()
