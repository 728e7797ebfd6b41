#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-only
"""planestat report: the handover record, in each of its formats."""
import html.parser
import ipaddress
import json
import pathlib
import re

from lib import tap
from lib.tap import contains, equal, has, only
from nodes import gpu_node
from saved import ask, planestat, port, save, scratch

STORED = pathlib.Path(__file__).with_name("snapshot-v1.json")
FORMATS = ["--format=markdown", "--format=html", "--json"]


class Page(html.parser.HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.attributes, self.text, self.open = set(), set(), "", []
        self.feed(source)
        equal(self.open, [])

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes |= {name for name, _ in attributes}
        self.open += [tag] * (tag not in ("meta", "br"))

    def handle_endtag(self, tag):
        equal(self.open.pop(), tag)

    def handle_data(self, text):
        self.text += text


def stored():
    return json.loads(STORED.read_text())


def report(snapshot, *arguments):
    done = planestat("report", "--snapshot", save(snapshot, name="node"), *arguments)
    assert done.returncode == 0, done.stdout
    return done.stdout


def results(snapshot):
    return {t["test"]: t["result"] for t in json.loads(report(snapshot, "--json"))["acceptance"]}


def test_both_formats_have_every_part():
    for text in report(stored()), Page(report(stored(), "--format=html")).text:
        contains(text, "Handover record: gpu001.hall2.example.org", "02:00:00:01:00:01",
                 "0000:14:00.0", "leaf-00-0 port swp1", "RoCE 400 Gb/s", "FEC rs, MTU 4200",
                 "active in bond0 (802.3ad)", "default via 198.18.0.1 table 100", "VLAN 40",
                 "VRF blue", "28.39.1002", "1.13", "MMA4Z00-NS", "Platform Oncall", "192.0.2.0/25",
                 "ssh 22/tcp", "800 Gb/s", "metrics.hall2.example.org", "gpu-leak-tcp",
                 "ticket 4711", "2027-03-31", "BMC recovery", "recorded by hand", "not run",
                 "rail1 went down")


def test_page_stands_alone():
    source = report(stored(), "--format=html")
    page = Page(source)
    assert "svg" in page.tags and not page.tags & {"script", "link", "img", "iframe", "a"}
    assert not page.attributes & {"src", "href", "style"} and "url(" not in source


def test_format_follows_the_extension():
    directory = scratch()
    for name, start in ("a.HTML", "<!DOCTYPE"), ("a.md", "# "), ("a.json", "{"), ("a", "# "):
        equal(report(stored(), "-o", directory / name), "")
        assert (directory / name).read_text().startswith(start), name
    report(stored(), "-o", directory / "b.html", "--format", "markdown")
    assert (directory / "b.html").read_text().startswith("# ")
    for wrong, why in ((["--format=pdf"], "markdown or html"), (["--since=soon"], "such as 90s"),
                       (["--json", "--format=html"], "one of")):
        done = planestat("report", "--snapshot", STORED, "-o", directory / "c", *wrong)
        equal((done.returncode, (directory / "c").exists()), (3, False))
        contains(done.stdout, why)


def test_what_was_not_tested_is_not_passed():
    node = gpu_node(2)
    answer = node.ask("report", planes=node.planes)
    equal({test["result"] for test in answer["acceptance"]}, {"not run"})
    equal((len(answer["acceptance"]), answer["summary"]["verdict"]), (7, "incomplete"))
    assert answer["not_checked"]


def test_acceptance_comes_from_the_audit_and_the_map():
    snapshot = stored()
    equal(results(snapshot),
          {"reachability": "passed", "routing": "passed", "link_identity": "passed",
           "each_plane_alone": "not run", "mixed_traffic": "not run",
           "failover": "recorded by hand", "bmc_recovery": "not run"})
    snapshot["routing"]["probes"][0]["outcome"] = "timed out"
    port(snapshot, "rail1")["neighbour"] = None
    has(results(snapshot), reachability="failed", link_identity="not run")

    # A record stands in for a test that was not run, but not for one that failed.
    snapshot["map"]["text"] += ("  reachability: {result: passed}\n"
                                "  link_identity: {result: passed}\n  routing: {result: failed}\n")
    has(results(snapshot), reachability="failed", link_identity="recorded by hand",
        routing="recorded by hand")


def test_since_counts_back_from_the_snapshot():
    equal([e["kind"] for e in ask("report", "--snapshot", STORED, "--since", "1h")["events"]],
          ["route"])
    contains(ask("report", "--snapshot", STORED, "--since", "30d")["history"]["missing"], "earlier")


def test_no_original_survives_redaction():
    snapshot = stored()
    snapshot["findings"][0]["fix"] += (
        " Ask trainer7 or PLATFORM@Example.org;"
        " see /home/builder3/log, https://wiki.corp/x and gpu017."
        " Peers: [2001:db8:7::9]:22, fe80::200:1:aa:bb%rail0, 203.0.113.9:4791, ::ffff:192.0.2.77,"
        " 0x0200000100001400, enx020000010001, 02-00-00-01-00-01, leaf-07-3, Oncall.")
    originals = set(re.findall(
        r"(?:\d+\.){3}\d+|(?:\w\w[:-]){5}\w\w|(?:\w{4}:){3}\w{4}|2001:db8|200:1:aa:bb",
        json.dumps(snapshot))) - {"0.0.0.0"}
    originals |= {"gpu001", "gpu017", "hall2", "example.org", "leaf-0", "trainer7", "platform@",
                  "oncall", "builder3", "wiki", "MT2301FT04217", "0200000100001400",
                  "020000010001", "Cabling Crew"}
    for form in FORMATS:
        plain, text = report(snapshot, form).lower(), report(snapshot, form, "--redact").lower()
        assert sum(word.lower() in plain for word in originals) > 35
        equal([word for word in originals if word.lower() in text], [])
        contains(text, "28.39.1002", "0000:14:00.0", "mlx5_0", "ticket 4711", ":4791")


def test_redaction_is_consistent_and_keeps_subnets():
    def addresses(answer):
        found = [a for row in answer["networks"] for a in row["addresses"]]
        found += [s for plane in answer["planes"] for s in plane["subnets"]]
        return [ipaddress.ip_interface(a) for a in found + [answer["bmc"]["address"]]]

    def relations(found):
        return [(a == b, a.network.prefixlen, a.version == b.version and a.ip in b.network)
                for a in found for b in found]

    plain, redacted = (ask("report", "--snapshot", STORED, *more) for more in ([], ["--redact"]))
    equal(relations(addresses(redacted)), relations(addresses(plain)))
    equal(redacted["acceptance"][1], plain["acceptance"][1])
    has(only(redacted["networks"], netdev="bond0.40"), over=["eth0", "eth1"], vlan=40, vrf="blue")
    rail = only(redacted["ports"], netdev="rail1")
    contains(redacted["events"][0]["text"], f"{rail['switch']} ")
    assert rail["switch"] != only(redacted["ports"], netdev="rail0")["switch"]


def test_text_from_devices_and_maps_stays_text():
    hostile = '<script>x("&amp;")</script>|*a* _b_ [c](//d) `e`'
    snapshot = stored()
    snapshot["host"] = hostile
    port(snapshot, "rail0")["neighbour"]["name"] = hostile
    snapshot["findings"][0].update(summary=hostile, fix="one\n\n# two\x1b[2J")
    snapshot["map"]["text"] = snapshot["map"]["text"].replace("Platform Oncall",
                                                              json.dumps(hostile))

    page = Page(report(snapshot, "--format=html"))
    equal(page.tags, Page(report(stored(), "--format=html")).tags)
    assert page.text.count(hostile) >= 5 and "\x1b" not in page.text

    text = report(snapshot)
    contains(text, r'&lt;script&gt;x("&amp;amp;")&lt;/script&gt;\|\*a\* \_b\_ \[c\](//d) \`e\`',
             r"one  \# two?\[2J")
    assert not [line for line in text.splitlines() if "<" in line and not line.startswith("    ")]
    for table in re.findall(r"(?:^\|.*\n)+", text, re.M):
        equal(len({len(re.findall(r"(?<!\\)\|", row)) for row in table.splitlines()}), 1)


tap.main()
