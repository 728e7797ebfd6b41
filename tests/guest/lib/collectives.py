# SPDX-License-Identifier: GPL-2.0-only
"""Real NCCL and PyTorch, which tests/slow/clients fetches. Each holds the stand-in GPU."""
import json
import os

from . import jobs, peer
from .network import MGMT
from .shell import sh, spawn
from .tap import Skip

NCCL_SEND = "/opt/kselftest/planestat/nccl_send"
ALL_REDUCE = """
import sys, torch, torch.distributed as d
d.init_process_group("gloo", f"tcp://{sys.argv[1]}:29400", world_size=2, rank=int(sys.argv[2]))
for size in iter(lambda: int(input()), 0):
    d.all_reduce(torch.ones(size // 4))
    print("reduced", flush=True)
"""

# For each GLOO_SOCKET_IFNAME that it reads, it starts a group of one, and says where that listens.
CHOOSE = """
import os, subprocess, torch.distributed as d
def listening():
    lines = subprocess.check_output(["ss", "-Hltnp"], text=True).splitlines()
    return {line.split()[3] for line in lines if f"pid={os.getpid()}," in line}
while True:
    os.environ["GLOO_SOCKET_IFNAME"] = input()
    before = listening()
    try:
        d.init_process_group("gloo", store=d.HashStore(), world_size=1, rank=0)
        print("listening", *listening() - before, flush=True)
        d.destroy_process_group()
    except RuntimeError:
        print("listening", flush=True)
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


def _await(rank, word):
    output = line = ""
    while not line.startswith(word):
        line = rank.stdout.readline()
        assert line, output
        output += line
    return line


def gloo(size, **settings):
    """Returns this node's rank, once it has all-reduced that many bytes with node b's."""
    rank = _gloo(0, settings)
    peer.call(_join, size, settings)
    print(size, file=rank.stdin, flush=True)
    _await(rank, "reduced")
    return rank


def gloo_chooser():
    """Returns a function from GLOO_SOCKET_IFNAME to the interfaces that Gloo then takes."""
    rank = _start("torch", ["ROOT/bin/python3", "-c", CHOOSE], {})
    netdevs = {address["local"]: link["ifname"] for link in json.loads(sh("ip -j address"))
               for address in link["addr_info"]} | {"127.0.1.1": "lo"}

    def choose(names):
        print(names, file=rank.stdin, flush=True)
        return sorted(netdevs[socket.rpartition(":")[0].strip("[]")]
                      for socket in _await(rank, "listening").split()[1:])

    return choose
