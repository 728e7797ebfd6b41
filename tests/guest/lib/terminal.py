# SPDX-License-Identifier: GPL-2.0-only
"""A program on a real terminal, in tmux."""
import re
import tempfile

from .shell import run
from .tap import defer, eventually


class Terminal:
    """Once the program ends, the shell tells how, and whether the modes were restored."""

    def __init__(self, command, size=(80, 24)):
        directory = tempfile.TemporaryDirectory()
        defer(directory.cleanup)
        self.socket = f"{directory.name}/tmux"
        self.tmux("-f", "/dev/null", "new-session", "-d", "-x", size[0], "-y", size[1], "sh", "-c",
                  f'trap : INT; modes=$(stty -g); {command}; echo "exit $?";'
                  '[ "$modes" = "$(stty -g)" ] && echo sane; read line')
        defer(self.tmux, "kill-server")
        # LeakSanitizer can spin for ever if the terminal hangs up under it.
        defer(self.quit)

    def tmux(self, *words):
        return run(["tmux", "-u", "-S", self.socket, *map(str, words)]).stdout

    def shows(self, *patterns):
        def check():
            text = self.tmux("capture-pane", "-p")
            for pattern in patterns:
                assert re.search(pattern, text, re.M), f"{pattern} is not in\n{text}"
            return text
        return eventually(check, 30)

    def resize(self, width, height):
        self.tmux("resize-window", "-x", width, "-y", height)

    def quit(self):
        self.tmux("send-keys", "q")
        self.shows("exit 0$")
