#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-only
"""Real NCCL, old and new, and PyTorch's Gloo."""
from lib import collectives, tap
from lib.network import MGMT
from lib.product import Agent, finding_of, findings_of
from lib.shell import finish
from lib.tap import contains, equal, has
from lib.traffic import MIB

BULK = 32 * MIB


def leak_of(client, **settings):
    sender = collectives.nccl(client, BULK, NCCL_SOCKET_IFNAME="=mgmt0", **settings)
    finish(sender)
    finding = finding_of(sender.pid)
    has(finding, code="gpu-leak-tcp", blame="job", peers=[MGMT.b])
    contains(finding["evidence"], "NCCL data")
    return finding


def test_nccl_told_to_avoid_rdma():
    finding = leak_of("nccl", NCCL_IB_DISABLE="1")
    has(finding, inferred=False, cause_observed=True)
    contains(finding["cause"], "NCCL_IB_DISABLE")


def test_nccl_with_another_magic():
    has(leak_of("nccl", NCCL_SOCKET_MAGIC="88177"), inferred=True)


def test_nccl_from_before_the_magic():
    has(leak_of("nccl-2.14"), inferred=True)


def test_gloo_follows_the_host_name():
    finding = finding_of(collectives.gloo(BULK).pid)
    has(finding, code="gpu-leak-tcp", blame="job", inferred=True, cause_observed=True)
    contains(finding["evidence"], "Gloo data")
    contains(finding["cause"], "host name")
    contains(finding["fix"], "GLOO_SOCKET_IFNAME=rail0")


def test_gloo_on_a_rail_is_quiet():
    equal(findings_of(collectives.gloo(BULK, GLOO_SOCKET_IFNAME="rail0").pid), [])


tap.main(Agent)
