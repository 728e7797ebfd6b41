#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-only
"""planestat top on a DGX H100 of fake HCAs, with a live agent and real traffic."""
import time

from lib import fakehca, openings, tap, traffic
from lib.network import MGMT
from lib.product import Agent, ask, load_module
from lib.tap import defer, equal, eventually, only
from lib.terminal import Terminal
from lib.traffic import MIB

PLANES = """planes:
  oob: {subnets: [192.0.2.224/27]}
  inband: {ports: [mgmt0, mlx5_2, mlx5_8], subnets: [192.0.2.0/25]}
  storage: {ports: [mlx5_1, mlx5_7]}
  compute: {ports: [mlx5_0, mlx5_3, mlx5_4, mlx5_5, mlx5_6, mlx5_9, mlx5_10, mlx5_11]}
thresholds: {leak_bytes: 1 MiB}
"""
RAIL_BYTES = 45e9


def setup():
    global agent, hcas, top
    fakehca.load()
    hcas = fakehca.dgx_h100("roce")
    for rail in hcas[:8]:
        rail.rate(rdma_tx_bytes=RAIL_BYTES, rdma_rx_bytes=RAIL_BYTES / 2)
    load_module()
    agent = Agent(planes=PLANES)
    top = Terminal(f"planestat top --interval 500ms --map {Agent.MAP}")


def test_healthy_node_shows_every_rail_at_its_rate():
    top.shows(r"\AOK", r"^compute +8/8 up +2\.\d\dT +1\.\d\dT ",
              r"(^compute +mlx5_\d+ +3\d\dG +1\d\dG .*[▇█]\n){8}")

    def rate_is_right():
        compute = only(ask("top", "--interval", "200ms")["planes"], name="compute")
        assert 0.9 < compute["rdma"]["tx_bytes_per_second"] / (8 * RAIL_BYTES) < 1.1, compute
    eventually(rate_is_right)


def test_paused_rail_shows_its_share_of_the_time():
    # Only a port with a lossless priority has its pause timed; the others count frames.
    hcas[3].set(pfc=1 << 3)
    hcas[3].rate(prio3_pause_rx=900, prio3_pause_rx_us=380000)
    defer(lambda: hcas[3].rate(prio3_pause_rx=0, prio3_pause_rx_us=0))
    top.shows(r"^compute +mlx5_5 .* [34]\d\.\d% ", r"^compute +8/8 up .* [34]\d\.\d% ",
              r"^compute +mlx5_6 .* 0f/s ")


def test_leak_is_named_with_its_process_and_flow():
    def job():
        connection = traffic.connect(MGMT.b, opening=openings.NCCL)
        while True:
            traffic.pour(connection, MIB // 4)
            time.sleep(0.05)

    pid = traffic.fork(job, "训练\x1b[2J")
    defer(traffic.kill, pid)
    top.shows(r"\AFAULT", rf"^inband +训练\?\[2J \({pid}\) +[\d.]+[kMG] .* gpu-leak-tcp",
              "^fault gpu-leak-tcp", "^Hidden: ", r"(^compute +mlx5_.*\n){8}")
    top.resize(132, 43)
    defer(top.resize, 80, 24)
    top.shows(rf"mgmt0 :\d+ > {MGMT.b}:{traffic.PLAIN_PORT} .*\({pid}\)", "^  fix: ")

    def flow_is_listed():
        answer = ask("top", "--interval", "300ms")
        equal(answer["verdict"], {"state": "fault"})
        assert only(answer["flows"], pid=pid, peer=MGMT.b)["ip"]["tx_bytes_per_second"] > 0
        only(answer["processes"], pid=pid, misrouted="gpu-leak-tcp")
    eventually(flow_is_listed)


def test_it_follows_the_agent_and_a_port_as_they_go_and_return():
    agent.stop()
    top.shows(r"\A(?!OK)", "^Not seen: .*no agent", r"^compute +mlx5_11 +3\d\dG ")
    agent.start()
    top.shows(r"\AOK", r"^compute +mlx5_11 +3\d\dG ")
    hcas[0].remove()
    top.shows(r"\AFAULT", "^compute +7/7 up", r"^compute +mlx5_11 +3\d\dG ")
    fakehca.add("mlx5_0")
    top.shows("^compute +8/8 up", "^compute +mlx5_0 +0 +0 ")


tap.main(setup)
