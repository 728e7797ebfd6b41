#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-only
"""A real Prometheus scrapes a 12-port node, with the rules and the dashboard that are shipped."""
import json
import os
import urllib.parse
import urllib.request

from lib import fakehca, metrics, openings, tap, traffic
from lib.network import MGMT
from lib.product import Agent, lab_map
from lib.shell import read, sh, spawn, write
from lib.tap import equal, eventually, has, only

PROGRAMS, SHIPPED = "/src/build/clients/prometheus/usr/bin", "/src/packaging/prometheus"


def setup():
    if not os.path.exists(PROGRAMS):
        raise tap.Skip("tests/slow/clients has not fetched Prometheus")
    fakehca.load()
    for hca in fakehca.dgx_h100("roce"):
        hca.set(pfc=0xff, global_pause=1)
    Agent("--listen", metrics.ADDRESS, planes=lab_map("", "rail1]", 'rail1, "mlx5_*"]'))
    write("/run/prometheus.yaml", json.dumps({
        "global": {"scrape_interval": "2s", "evaluation_interval": "2s"},
        "rule_files": [f"{SHIPPED}/alerts.yaml"],
        "scrape_configs": [{"job_name": "any", "static_configs": [{"targets": [metrics.ADDRESS]}]}],
    }))
    spawn([f"{PROGRAMS}/prometheus", "--config.file=/run/prometheus.yaml", "--log.level=error",
           "--storage.tsdb.path=/tmp/prometheus", "--web.listen-address=127.0.0.1:9090"])
    eventually(lambda: only(query("up == 1")), 120)


def query(expression):
    address = "http://127.0.0.1:9090/api/v1/query?" + urllib.parse.urlencode({"query": expression})
    try:
        with urllib.request.urlopen(address) as reply:
            return [result["metric"] for result in json.load(reply)["data"]["result"]]
    except OSError as error:
        raise AssertionError(error)


def test_the_series_are_few_and_well_formed():
    count = len(metrics.scrape())
    print(f"# {count} series")
    assert 300 < count < 1000
    equal(sh(f"planestat metrics | {PROGRAMS}/promtool check metrics"), "")


def test_a_leak_fires_its_alert_and_no_other():
    equal(query('ALERTS{alertstate="firing"}'), [])
    traffic.send(MGMT.b, 20 * traffic.MIB, opening=openings.NCCL)
    has(eventually(lambda: only(query('ALERTS{alertstate="firing"}')), 30),
        alertname="PlanestatJobLeak", code="gpu-leak-tcp", plane="inband")


def test_every_panel_has_data():
    traffic.send(MGMT.b, 20 * traffic.MIB, opening=openings.NCCL)
    for panel in json.loads(read(f"{SHIPPED}/dashboard.json"))["panels"]:
        expression = only(panel["targets"])["expr"]
        expression = expression.replace("$instance", ".*").replace("$__rate_interval", "1m")
        eventually(lambda: equal((panel["title"], bool(query(expression))), (panel["title"], True)))


tap.main(setup)
