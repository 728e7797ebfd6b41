#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-only
"""The alert rules, under Prometheus's own tester."""
from lib import tap
from lib.shell import sh
from lib.tap import contains


def test_each_rule_fires_for_its_own_case():
    contains(sh("build/clients/prometheus/usr/bin/promtool test rules "
                "packaging/prometheus/alerts-test.yaml"), "SUCCESS")


tap.main()
