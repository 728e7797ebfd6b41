# SPDX-License-Identifier: GPL-2.0-only
"""Real NCCL and PyTorch, which tests/slow/clients fetches. Each holds the stand-in GPU."""
import os

from . import jobs, peer
from .network import MGMT
from .shell import spawn
from .tap import Skip

NCCL_SEND = "/opt/kselftest/planestat/nccl_send"
ALL_REDUCE = """
import sys, torch, torch.distributed as d
d.init_process_group("gloo", f"tcp://{sys.argv[1]}:29400", world_size=2, rank=int(sys.argv[2]))
for size in iter(lambda: int(input()), 0):
    d.all_reduce(torch.ones(size // 4))
    print("reduced", flush=True)
"""


def _start(client, command, settings):
    root = f"/src/build/clients/{client}"
    if not os.path.exists(root):
        raise Skip("tests/slow/clients has not fetched it")
    return spawn(["sh", "-c", f'exec "$@" 9<{jobs.stand_in_gpu()}', "sh",
                  *[word.replace("ROOT", root) for word in command]],
                 env={**os.environ, "LD_LIBRARY_PATH": f"{root}/lib", **settings})


def _nccl(client, settings, *arguments):
    return _start(client, [NCCL_SEND, "ROOT/lib/libnccl.so.2", *map(str, arguments)], settings)


def _receive(client, settings, size):
    return _nccl(client, settings, size).stdout.readline().strip()


def nccl(client, size, **settings):
    """Returns the process that is sending to node b."""
    return _nccl(client, settings, size, peer.call(_receive, client, settings, size))


def _gloo(rank, settings):
    return _start("torch", ["ROOT/bin/python3", "-c", ALL_REDUCE, MGMT.a, str(rank)], settings)


def _join(size, settings):
    rank = _gloo(1, settings)
    print(size, file=rank.stdin, flush=True)


def gloo(size, **settings):
    """Returns this node's rank, once it has all-reduced that many bytes with node b's."""
    rank = _gloo(0, settings)
    peer.call(_join, size, settings)
    print(size, file=rank.stdin, flush=True)
    output = ""
    while "reduced" not in output:
        line = rank.stdout.readline()
        assert line, output
        output += line
    return rank
