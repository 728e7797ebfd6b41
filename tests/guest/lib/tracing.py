# SPDX-License-Identifier: GPL-2.0-only
"""planestat trace, running beside a test."""
import itertools
import json
import os
import signal

from .shell import read, spawn, stop
from .tap import defer, equal, eventually, only

VERBSCOST = "/opt/kselftest/planestat/verbscost"
_numbers = itertools.count()


class Trace:
    """Runs until it is stopped or the case ends. It has begun once this returns."""

    def __init__(self, *arguments, text=False, program="planestat"):
        self.path = f"/tmp/trace-{os.getpid()}-{next(_numbers)}"
        with open(self.path, "w") as output:
            self.process = spawn([program, "trace", *map(str, arguments), *["--json"] * (not text)],
                                 stdout=output)
        defer(os.unlink, self.path)
        self.wait_for("TIME " if text else '"start"', 60)

    def text(self):
        return read(self.path)

    def wait_for(self, words, seconds=15):
        def seen():
            assert words in self.text(), f"{words!r} is not in {self.text()[-2000:]!r}"
        eventually(seen, seconds)

    def events(self, **wanted):
        """Those so far that have these values."""
        lines = self.text().split("\n")[:-1]
        return [event for event in map(json.loads, lines) if wanted.items() <= event.items()]

    def one(self, **wanted):
        """Waits for the one event that has these values."""
        def found():
            events = self.events(**wanted)
            assert events, f"no event has {wanted}, among {self.text()[-2000:]}"
            return only(events)
        return eventually(found)

    def stop(self):
        """As Ctrl-C does."""
        equal(stop(self.process, signal.SIGINT), 0)
