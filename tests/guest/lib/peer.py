# SPDX-License-Identifier: GPL-2.0-only
"""Runs this library's functions on node b, over the serial link.

Node b runs this module. What a call defers there is undone when the calling
case ends here.
"""
import functools
import glob
import os
import pickle
import traceback

from . import network, shell, tap, traffic


@functools.cache
def _link():
    fd = os.open(glob.glob("/dev/vport*p1")[0], os.O_RDWR | os.O_CLOEXEC)
    return os.fdopen(fd, "rb"), os.fdopen(fd, "wb", closefd=False)


def _send(message):
    pickle.dump(message, _link()[1])
    _link()[1].flush()


def _ask(function, *args, **options):
    _send((function, args, options))
    ok, result = pickle.load(_link()[0])
    assert ok, f"on node b: {result}"
    return result


def call(function, *args, **options):
    _ask(tap.enter_scope)
    tap.defer(lambda: tap.equal(_ask(tap.leave_scope), True))
    return _ask(function, *args, **options)


def _serve():
    network.set_up()
    traffic.serve_forever()
    shell.run(["/usr/sbin/sshd"])
    while True:
        try:
            function, args, options = pickle.load(_link()[0])
        except EOFError:
            continue
        try:
            _send((True, function(*args, **options)))
        except Exception:
            _send((False, traceback.format_exc()))


if __name__ == "__main__":
    _serve()
