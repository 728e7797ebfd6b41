# SPDX-License-Identifier: GPL-2.0-only
"""Prometheus's text format."""
import re
import urllib.request

ADDRESS = "127.0.0.1:9637"
_SAMPLE = re.compile(r'planestat_(\w+)(?:\{((?:\w+="(?:[^"\\\n]|\\["\\])*",?)+)\})? ([\d.]+)')


def parse(text):
    """Each sample as its labels, with its "name" and "value". Any other line must be a comment."""
    samples = []
    for line in text.splitlines():
        if not line.startswith("# "):
            name, labels, value = _SAMPLE.fullmatch(line).groups()
            samples.append({**dict(re.findall(r'(\w+)="((?:[^"\\]|\\.)*)"', labels or "")),
                            "name": name, "value": float(value)})
    return samples


def scrape():
    with urllib.request.urlopen(f"http://{ADDRESS}/metrics", timeout=5) as reply:
        return parse(reply.read().decode())


def values(samples, name, **labels):
    return [sample["value"] for sample in samples if sample["name"] == name
            and all(sample[key] == wanted for key, wanted in labels.items())]
