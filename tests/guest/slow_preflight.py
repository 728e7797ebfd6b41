#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-only
"""Real NCCL and UCX take the RDMA devices that preflight says they will."""
import os
import re

from lib import tap
from lib.product import ask
from lib.shell import run
from lib.tap import equal

NCCL = "/src/build/clients/nccl/lib/libnccl.so.2"


def compare(env, library, pattern, command):
    whole = {**os.environ, **env}
    done = run(command, env={**whole, "NCCL_DEBUG": "INFO"}, check=False)
    taken = re.findall(pattern, done.stdout)
    predicted = [choice["name"] for choice in ask("preflight", env=whole)["choices"]
                 if (choice["library"], choice["role"]) == (library, "hca")]
    equal((env, set(predicted)), (env, set(taken)))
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


tap.main()
