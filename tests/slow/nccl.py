#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-only
"""Real NCCL chooses what the tables say, and so what preflight predicts."""
import functools
import random
import re
import sys

from lib import tap
from lib.shell import run
from lib.tap import equal

sys.path.append("tests/cli")
from image import CONFS, DEFAULTS, SELECTORS, chosen, crowded_node  # noqa: E402


@functools.cache
def library():
    done = run(["tests/slow/conda", "nccl", "--no-deps", "nccl", "libstdcxx", "libgcc"],
               check=False)
    if done.returncode == 4:
        raise tap.Skip("NCCL is fetched with micromamba, which is not installed")
    equal(done.returncode, 0)
    return done.stdout.split()[-1] + "/lib/libnccl.so.2"


def compare(image, env, sockets=None, conf=None):
    """Returns the bootstrap interface on which the two agree."""
    real = {**env, "NCCL_DEBUG": "INFO", "NCCL_DEBUG_SUBSYS": "ALL",
            "NCCL_CONF_FILE": conf or "/dev/null"}
    done = image.within("env", "-i", *[f"{name}={value}" for name, value in real.items()],
                        "build/tests/tools/nccl_choose", library(), "Socket")
    assert done.returncode == 0, done.stdout
    logged = (re.findall(r"Bootstrap ?: Using ([^:]+):", done.stdout),
              re.findall(r"\[\d+\]([^:]+):", "".join(re.findall("Socket : Using.*", done.stdout))))
    forecast = image.forecast(**env)
    equal((env, logged),
          (env, (chosen(forecast, "NCCL", "bootstrap"), chosen(forecast, "NCCL", "socket"))))
    assert sockets in (None, logged[1]), (env, logged)
    return logged[0]


def test_each_selector():
    image = crowded_node()
    for env, bootstrap, sockets in SELECTORS:
        equal(compare(image, env, sockets), [bootstrap] if bootstrap else [])


def test_selectors_made_at_random():
    image, dice = crowded_node(), random.Random(1)
    words = ["", "e", "eth1", "eth10", "enp90s0np1", "ib", "ibs1:2", ":1", "lo", "^lo", "=v6only",
             "docker0", "cilium", " "]
    for _ in range(60):
        entries = ",".join(dice.choices(words, k=dice.randint(1, 4)))
        compare(image, {"NCCL_SOCKET_IFNAME": dice.choice(["", "^", "=", "^=", "=^"]) + entries,
                        "NCCL_SOCKET_FAMILY": dice.choice(["", "AF_INET", "AF_INET6"])})


def test_each_default():
    image = crowded_node()
    for gone, sockets in DEFAULTS:
        image.commands += [f"ip link del {name}" for name in gone]
        compare(image, {}, sockets)


def test_each_way_to_write_nccl_conf():
    image = crowded_node()
    conf = image.root / "etc/nccl.conf"
    for text, sockets in CONFS:
        conf.write_bytes(text)
        compare(image, {}, sockets, conf)


tap.main()
