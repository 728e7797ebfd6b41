#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-only
"""What the alert rules and the dashboard cost a real Prometheus that has 1,024 nodes."""
import http.server
import json
import os
import re
import subprocess
import sys
import tempfile
import threading
import time
import urllib.parse
import urllib.request

PROMETHEUS = "build/clients/prometheus/usr/bin/prometheus"
NODES, SCRAPE_SECONDS, SCRAPES = 1024, 15, 4
NODE = subprocess.run(["build/planestat", "metrics", "--snapshot", "tests/cli/snapshot-v1.json"],
                      check=True, text=True, stdout=subprocess.PIPE).stdout
# The stored node has four ports; three of each make twelve.
PORTS = "".join(line.replace('netdev="', f'netdev="n{i}') for i in range(2)
                for line in re.findall(r"^planestat_port_.*\n", NODE, re.M))


class Node(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        self.wfile.write((NODE + PORTS).encode())

    def log_message(self, *unused):
        pass


def ask(path, **query):
    with urllib.request.urlopen(f"http://127.0.0.1:9090/api/v1/{path}?"
                                + urllib.parse.urlencode(query)) as reply:
        return json.load(reply)["data"]


def measure():
    time.sleep(SCRAPE_SECONDS * SCRAPES + 10)
    series = ask("query", query='count({__name__=~"planestat_.*"})')["result"][0]["value"][1]
    up = ask("query", query="sum(up)")["result"][0]["value"][1]
    rules = ask("rules")["groups"][0]["evaluationTime"]
    print(f"{up} nodes, {series} series: all the alert rules take {rules * 1000:.0f} ms")
    with open("packaging/prometheus/dashboard.json") as file:
        panels = json.load(file)["panels"]
    started = time.monotonic()
    for panel in panels:
        ask("query", query=panel["targets"][0]["expr"].replace("$instance", ".*")
            .replace("$__rate_interval", "1m"))
    print(f"one instant of every panel takes {(time.monotonic() - started) * 1000:.0f} ms")


def main():
    if sys.argv[1:] != ["inside"]:
        subprocess.run(["tests/slow/clients", "prometheus"], check=True)
        os.execvp("unshare", ["unshare", "-rn", sys.argv[0], "inside"])
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    http.server.ThreadingHTTPServer.request_queue_size = NODES
    server = http.server.ThreadingHTTPServer(("", 9637), Node)
    threading.Thread(target=server.serve_forever, daemon=True).start()

    with tempfile.TemporaryDirectory() as directory:
        with open(f"{directory}/prometheus.yaml", "w") as file:
            json.dump({"global": {"scrape_interval": f"{SCRAPE_SECONDS}s",
                                  "evaluation_interval": f"{SCRAPE_SECONDS}s"},
                       "rule_files": [os.path.abspath("packaging/prometheus/alerts.yaml")],
                       "scrape_configs": [{"job_name": "nodes", "static_configs": [{"targets": [
                           f"127.1.{i // 256}.{i % 256}:9637" for i in range(NODES)]}]}]}, file)
        with subprocess.Popen([PROMETHEUS, f"--config.file={file.name}", "--log.level=error",
                               f"--storage.tsdb.path={directory}",
                               "--web.listen-address=127.0.0.1:9090"]) as prometheus:
            try:
                measure()
            finally:
                prometheus.terminate()


main()
