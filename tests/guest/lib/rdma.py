# SPDX-License-Identifier: GPL-2.0-only
"""Real RDMA clients."""
import glob
import ipaddress
import os

from . import peer
from .shell import read, spawn
from .tap import contains, eventually

PERFTEST_PORT = 18515
QPMAKE = os.path.dirname(os.path.dirname(__file__)) + "/qpmake"


def gid_index(device, address):
    wanted = ipaddress.ip_address(address if ":" in address else "::ffff:" + address)
    for path in glob.glob(f"/sys/class/infiniband/{device}/ports/1/gids/?"):
        if ipaddress.ip_address(read(path).strip()) == wanted:
            return path[-1]
    raise AssertionError(f"{device} has no GID for {address}")


def _perftest(link, address, options):
    return ["ib_write_bw", "-F", "-d", link.device, "-x", gid_index(link.device, address), *options]


def _serve_perftest(link, options):
    spawn(_perftest(link, link.b, options))
    if "-R" in options:
        eventually(lambda: contains(spawn(["rdma", "resource", "show", "cm_id"]).communicate()[0],
                                    f":{PERFTEST_PORT}"))
    else:
        eventually(lambda: contains(read("/proc/net/tcp") + read("/proc/net/tcp6"),
                                    f":{PERFTEST_PORT:04X} 00000000"))


def perftest(link, *options, **who):
    """Starts ib_write_bw to node b on this link's device, and returns the client."""
    peer.call(_serve_perftest, link, options)
    return spawn(_perftest(link, link.a, options) + [link.b], **who)


def connect(link, *options, device=None, local=None, to=None, program=QPMAKE, **who):
    """Returns a process that holds connected queue pairs, and has sent nothing on them."""
    device = device or link.device
    process = spawn([program, *options, device, gid_index(device, local or link.a), to or link.b],
                    **who)
    line = process.stdout.readline()
    assert line.startswith("connected"), line
    process.qpn = int(line.split()[1])
    return process
