# SPDX-License-Identifier: GPL-2.0-only
"""On the host: the lab's systems as chroots, and its guests."""
import os
import subprocess
import tempfile

from .shell import run
from .tap import defer


def slowly(command, **options):
    return run(command, timeout=1500, **options).stdout


def ask(question):
    """Of tests/lab's own shell functions."""
    return slowly(["bash", "-c",
                   f". tests/lab/common.sh; . tests/lab/debian.sh; {question}"]).strip()


def scratch():
    path = tempfile.mkdtemp(dir=ask("echo $LAB_CACHE"))
    defer(run, ["rm", "-rf", "--one-file-system", path])
    return path


class System:
    """The one that a kernel came with. What is done to it is undone when the case ends."""

    def __init__(self, series):
        slowly(["tests/lab/mkkernel", series])
        self.series, self.release = series, ask(f"release {series}")
        self.changes = scratch()
        # Writing here is writing to the system.
        self.files = f"{self.changes}/upper"
        os.mkdir(self.files)

    def sh(self, script):
        return slowly(["tests/lab/enter", "--changes", self.changes, self.series, "bash", "-ec",
                       script])

    def boot(self, script, case, words="", **settings):
        """Runs those cases of a file in tests/guest/deploy, and passes its report on."""
        command = f"{words} python3 /src/tests/guest/deploy/{script}.py {case}"
        with subprocess.Popen(["tests/lab/run", self.series, "bash", "-c", command], text=True,
                              env={**os.environ, **settings}, stdin=subprocess.DEVNULL,
                              stdout=subprocess.PIPE) as guest:
            for line in guest.stdout:
                print("#   ", line.rstrip())
        assert not guest.returncode
