#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-only
"""Real NCCL, UCX, Gloo and Open MPI take the devices that preflight says they will."""
import os
import re

from lib import collectives, tap
from lib.product import ask
from lib.shell import read, run, write
from lib.tap import defer, equal

NCCL = "/src/build/clients/nccl/lib/libnccl.so.2"


def predict(env, library, role):
    return [choice for choice in ask("preflight", env={**os.environ, **env})["choices"]
            if (choice["library"], choice["role"]) == (library, role)]


def compare(env, library, pattern, command, role="hca"):
    done = run(command, env={**os.environ, **env, "NCCL_DEBUG": "INFO"}, check=False)
    predicted = {choice["name"] for choice in predict(env, library, role)}
    assert predicted == set(re.findall(pattern, done.stdout)), (env, predicted, done.stdout)
    return len(predicted)


def test_nccl():
    if not os.path.exists(NCCL):
        raise tap.Skip("tests/slow/clients has not fetched it")
    equal([compare({"NCCL_IB_HCA": selector}, "NCCL", r"\[\d+\](rxe_\w+:1)/RoCE",
                   [os.path.dirname(__file__) + "/nccl_choose", NCCL, "Ib"])
           for selector in ["", "rxe_rail", "=rxe_rail", "^=rxe_stor,^=rxe_mgmt",
                            "rxe_rail0:2,rxe_rail1:1"]], [4, 2, 0, 3, 1])


def test_ucx():
    equal([compare(env, "UCX", r"verbs/(rxe_\w+:1)", ["ucx_info", "-p", "-u", "t"])
           for env in [{}, {"UCX_NET_DEVICES": "rxe_rail0:1,mgmt0"}, {"UCX_NET_DEVICES": "rxe_"},
                       {"UCX_TLS": "tcp"}, {"UCX_TLS": "^ib"}, {"UCX_TLS": "rc"}]],
          [4, 1, 0, 0, 0, 4])


def test_gloo():
    for path in "/etc/hosts", "/etc/nsswitch.conf":
        defer(write, path, read(path))
    # The lab has no name server, and preflight predicts nothing from one that does not answer.
    write("/etc/nsswitch.conf", "hosts: files\n")
    gloo = collectives.gloo_chooser()
    for addresses, names, count in [
        (["192.0.2.11"], "", 1), (["203.0.113.139"], "", 1), (["127.0.1.1"], "", 1),
        (["2001:db8:1::11"], "", 1), (["192.0.2.99"], "", 1),
        (["192.0.2.99", "198.51.100.11"], "", 1),
        ([], "", 1), (["192.0.2.11"], "rail1", 1), (["192.0.2.11"], "rail0,stor0", 2),
        (["192.0.2.11"], "lo", 1), (["192.0.2.11"], "r", 1), (["192.0.2.11"], "rail", 0),
        (["192.0.2.11"], "=rail0", 0), (["192.0.2.11"], "^mgmt0", 0),
    ]:
        write("/etc/hosts", "".join(f"{address} a\n" for address in addresses))
        env = {"GLOO_SOCKET_IFNAME": names}
        predicted = sorted(choice["name"] for choice in predict(env, "Gloo", "socket"))
        equal((addresses, names, predicted), (addresses, names, gloo(names)))
        equal(len(predicted), count)


def test_open_mpi():
    command = ["mpirun", "--allow-run-as-root", "--oversubscribe", "-n", "2", "--mca", "pml", "ob1",
               "--mca", "btl", "tcp,self", "--mca", "btl_base_verbose", "100", "--mca", "osc",
               "^ucx",
               "--mca", "mpi_yield_when_idle", "1", "NPopenmpi", "-u", "1", "-n", "1", "-o",
               "/dev/null"]
    equal([compare({f"OMPI_MCA_btl_tcp_if_{name}": value for name, value in lists.items()},
                   "Open MPI", r"using ipv. interface (\S+)", command, "socket")
           for lists in [{}, {"include": "rail0,rail1"}, {"include": "203.0.113.0/25"},
                         {"exclude": "lo,mgmt0"}, {"exclude": "mgmt0"}]], [4, 2, 1, 3, 4])


tap.main()
