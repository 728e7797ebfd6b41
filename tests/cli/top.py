#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-only
"""planestat top on a node made of files, in a real terminal."""
import os
import re

from lib import tap
from lib.tap import contains, equal, has, only
from lib.terminal import Terminal
from tree import PLANESTAT, Tree, small_node

FAST = "--interval", "100ms"
COLOUR = r"\x1b\[(\d+;)*3[0-7]m"


def on_terminal(tree, *arguments, size=(80, 24), env=""):
    words = [env, PLANESTAT, "top", "--root", tree.root, *arguments]
    return Terminal(" ".join(map(str, words)), size)


def dgx_h100():
    tree = Tree()
    for number in range(12):
        pci = f"0000:{0x20 + number:02x}:00.0"
        tree.netdev(f"enp{number}s0np0", pci)
        tree.hca(f"mlx5_{number}", pci, port_xmit_data=0, port_rcv_data=0)
    tree.map.write_text("""planes:
      oob: {subnets: [192.0.2.224/27]}
      inband: {ports: [mlx5_2, mlx5_8]}
      storage: {ports: [mlx5_1, mlx5_7]}
      compute: {ports: [mlx5_0, mlx5_3, mlx5_4, mlx5_5, mlx5_6, mlx5_9, mlx5_10, mlx5_11]}
    """)
    return tree


def set_counter(tree, netdev, value):
    """In one step, so that no frame reads half of it."""
    path = tree.write(f"sys/class/net/{netdev}/statistics", new=value)
    os.rename(path / "new", path / "tx_bytes")


def test_twelve_ports_fit_and_a_smaller_terminal_says_what_it_hides():
    tree = dgx_h100()
    top = on_terminal(tree, *FAST, "--map", tree.map)
    text = top.shows(r"\ACANNOT TELL", r"^compute +8/8 up +0 +0 +0 +0 ", "^oob +not visible",
                     "^Not seen: .*--root", "q quits")
    equal(len(re.findall(r" (mlx5_\d+|enp\d+s0np0) ", text)), 12)
    assert "Hidden" not in text, text

    top.resize(80, 17)
    top.shows("^Hidden: .*4 ports", "mlx5_11", "^Not seen")
    top.resize(140, 40)
    top.shows("mlx5_11 enp11s0np0", "PAUSING", r"\A(.*\n){39}.*q quits")
    for size, verdict in [((3, 50), "CA~$"), ((200, 2), "CANNOT.*seen$"), ((12, 1), "CANNOT TELL"),
                          ((2, 2), "C~$")]:
        top.resize(*size)
        top.shows(rf"\A{verdict}")
    top.resize(1, 1)
    top.resize(80, 24)
    top.shows("mlx5_11", "q quits")


def test_rise_is_a_spark_and_an_unreadable_counter_is_unknown():
    tree = small_node()
    top = on_terminal(tree, *FAST, size=(220, 24))
    top.shows(r"eth0 \(bond0\) +- +- +0 +0 ")
    set_counter(tree, "eth0", 10**9)
    top.shows("eth0 .*█")
    set_counter(tree, "eth0", "N/A")
    top.shows(r"eth0 \(bond0\) +- +- +\? .*\?$")


def test_q_and_ctrl_c_leave_the_terminal_as_it_was():
    for key in "q", "C-c":
        top = on_terminal(small_node(), "--interval", "1h")
        top.shows("q quits")
        top.tmux("send-keys", key)
        top.shows(r"\Aexit 0\nsane")
        equal(top.tmux("display", "-p", "#{alternate_on} #{cursor_flag}"), "0 1\n")


def test_colour_unless_no_color_and_never_green_when_blind():
    for env, coloured in ("NO_COLOR=", True), ("NO_COLOR=1", False):
        top = on_terminal(small_node(), env=env)
        top.shows("q quits")
        text = top.tmux("capture-pane", "-pe")
        equal(bool(re.search(COLOUR, text)), coloured)
        assert "32m" not in text, text


def test_terminal_that_cannot_be_driven_gets_one_frame():
    for name in "dumb", "no-such-terminal":
        on_terminal(small_node(), *FAST, env=f"TERM={name}", size=(160, 40)).shows(
            "CANNOT TELL", "^exit 0\nsane")


def test_names_stay_text_and_in_their_columns():
    tree = Tree()
    tree.netdev("a\x1b[31m\udcff", "0000:01:00.0")
    tree.netdev("网网网网网", "0000:02:00.0")
    tree.hca("卡" * 10, "0000:03:00.0", port_xmit_data=0, port_rcv_data=0)
    on_terminal(tree, *FAST).shows(r" a\?\[31m\? {13}- ", " 网{5} {10}- ", " 卡{6}~ {7}0 ")


def test_pipe_gets_one_plain_frame_with_the_verdict_first():
    done = small_node().run("top", *FAST, planes="planes:\n  compute: {ports: [mlx5_0, mlx5_7]}")
    equal(done.returncode, 0)
    assert done.stdout.startswith("FAULT") and "\x1b" not in done.stdout, done.stdout
    contains(done.stdout, "port-missing", "fix: ", "mlx5_3", "Not seen")


def test_json_has_null_for_what_is_unknown():
    tree = small_node()
    tree.write("sys/class/infiniband/mlx5_3/ports/1/counters", port_xmit_data="N/A (no PMA)")
    answer = tree.ask("top", *FAST)
    has(answer, exit=0, verdict={"state": "unknown"}, flows=[], processes=[])
    assert answer["interval"]["ms"] >= 100, answer
    has(only(answer["planes"], name="storage")["rdma"], tx_bytes_per_second=0)
    compute = only(answer["planes"], name="compute")
    has(compute["rdma"], tx_bytes_per_second=None)
    has(compute["pause"], rx_us_per_second=None)


def test_bad_interval_is_exit_3():
    for interval in "0", "99ms", "61m", "soon":
        done = small_node().run("top", "--interval", interval)
        contains(done.stdout, "100ms to 1h")
        equal(done.returncode, 3)


tap.main()
