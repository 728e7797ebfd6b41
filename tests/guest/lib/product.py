# SPDX-License-Identifier: GPL-2.0-only
"""planestat, as its users run it."""
import json
import os
import signal
import time

from .shell import read, run, spawn, stop, write
from .tap import contains, defer, equal, eventually, only

LAB_MAP = "/etc/planestat/planes.yaml"
MODULE = f"/src/build/lab/{os.uname().release}/module/planestat.ko"
SANITIZED = "/src/build/asan/planestat"
NOBODY = {"user": 65534, "group": 65534, "extra_groups": []}


def planestat(*arguments, **options):
    return run(["planestat", *arguments], check=False, **options)


def ask(*arguments, **options):
    """A command's JSON, with its exit code under "exit"."""
    done = planestat(*arguments, "--json", **options)
    assert done.stdout.startswith("{"), done.stdout
    return {**json.loads(done.stdout), "exit": done.returncode}


def findings_of(pid):
    return [f for f in ask("findings")["findings"] if pid in f["pids"]]


def finding_of(pid):
    return only(findings_of(pid))


def port(netdev):
    return only(ask("status")["ports"], netdev=netdev)


def plane(name):
    return only(ask("status")["planes"], name=name)


def lab_map(extra="", *replacements):
    """The lab's map, with lines added, and pairs of old and new text."""
    text = read(LAB_MAP)
    for old, new in zip(replacements[::2], replacements[1::2]):
        contains(text, old)
        text = text.replace(old, new)
    return text + extra


def unload_module():
    if os.path.exists("/sys/module/planestat"):
        run(["rmmod", "planestat"])


def load_module():
    run(["insmod", MODULE])
    defer(unload_module)


def debugfs(name):
    """The rows of each table in a debugfs file, as dictionaries."""
    tables = []
    for block in read(f"/sys/kernel/debug/planestat/{name}").split("\n\n"):
        lines = [line.split() for line in block.splitlines() if not line.startswith("#")]
        tables.append([dict(zip(lines[0], (int(w) if w.isdigit() else w for w in line)))
                       for line in lines[1:]])
    return tables[0] if len(tables) == 1 else tables


class Agent:
    """Runs until the case, or from setup the file, ends; it must then stop cleanly."""

    MAP = "/tmp/planes.yaml"
    LOG = "/tmp/agent.log"

    def __init__(self, *arguments, planes=None, program="planestat", inferred=False, **options):
        self.options = options
        self.planes = planes or lab_map()
        write(self.MAP, self.planes)
        self.command = [program, "agent", *arguments, *["--map", self.MAP] * (not inferred)]
        self.start()

    def start(self):
        with open(self.LOG, "w") as log:
            self.process = spawn(self.command, stdout=log, **self.options)
        defer(self.stop)
        deadline = time.monotonic() + 90
        while "watching" not in self.log():
            assert self.process.poll() is None and time.monotonic() < deadline, self.log()
            time.sleep(0.1)

    def log(self):
        return read(self.LOG)

    def stop(self):
        if self.process:
            assert stop(self.process, signal.SIGTERM) == 0, self.log()
        self.process = None

    def crash(self):
        equal(stop(self.process), -signal.SIGKILL)
        self.process = None

    def reload(self, planes, outcome="reloaded the map"):
        before = self.log().count(outcome)
        write(self.MAP, planes)
        self.process.send_signal(signal.SIGHUP)
        eventually(lambda: equal(self.log().count(outcome), before + 1), 120)

    def use_map(self, planes):
        """Until the case ends."""
        defer(self.reload, self.planes)
        self.reload(planes)
