# SPDX-License-Identifier: GPL-2.0-only
"""Runs a file's test_* functions, in order, and reports them as TAP.

Arguments pick cases by any part of their names; with none, the slow ones are
left out unless ALL_CASES is set. A case that fails does not stop the next, and
what it deferred is undone either way.
"""
import os
import sys
import time
import traceback

_deferred = [[]]


class Skip(Exception):
    pass


def slow(case):
    """Leaves a case to "make test-all"."""
    case.slow = True
    return case


def linux_is(series):
    """At least."""
    return tuple(map(int, os.uname().release.split(".")[:2])) >= tuple(map(int, series.split(".")))


def need_linux(series, feature):
    if not linux_is(series):
        raise Skip(f"before Linux {series}, there is no {feature}")


def defer(function, *args):
    """Calls function when the current case ends; from setup, when the file does."""
    _deferred[-1].append((function, args))


def equal(got, wanted):
    assert got == wanted, f"got {got!r}, wanted {wanted!r}"


def contains(text, *parts):
    for part in parts:
        assert part in text, f"{part!r} is not in {text!r}"


def has(record, **wanted):
    assert {key: record[key] for key in wanted} == wanted, f"wanted {wanted} in {record}"


def only(records, **wanted):
    """The one record that has these values."""
    found = [r for r in records if all(r[key] == wanted[key] for key in wanted)]
    assert len(found) == 1, f"{len(found)} records have {wanted}, among {records[:20]}"
    return found[0]


def eventually(check, seconds=15):
    """Returns check's result once it stops raising AssertionError."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            return check()
        except AssertionError:
            if time.monotonic() > deadline:
                raise
        time.sleep(0.1)


def _attempt(function, *args):
    try:
        function(*args)
    except Skip:
        raise
    except Exception as error:
        for frame in traceback.extract_tb(error.__traceback__):
            if frame.filename != __file__:
                print(f"# {os.path.basename(frame.filename)}:{frame.lineno}: {frame.line}")
        for line in f"{type(error).__name__}: {error}".splitlines():
            print("#", line[:2000])
        return False
    return True


def enter_scope():
    _deferred.append([])


def leave_scope():
    """Undoes what was deferred since enter_scope(), and returns whether that worked."""
    passed = True
    while _deferred[-1]:
        function, args = _deferred[-1].pop()
        passed &= _attempt(function, *args)
    _deferred.pop()
    return passed


def main(setup=lambda: None):
    sys.stdout.reconfigure(line_buffering=True)
    cases = [(name[5:], case) for name, case in vars(sys.modules["__main__"]).items()
             if name.startswith("test_") and any(word in name for word in sys.argv[1:] or [""])]
    if not sys.argv[1:] and not os.environ.get("ALL_CASES"):
        cases = [(name, case) for name, case in cases if not hasattr(case, "slow")]
    print(f"TAP version 13\n1..{len(cases)}")

    try:
        ready = passed = bool(cases) and _attempt(setup)
    except Skip as why:
        for number, (name, case) in enumerate(cases, 1):
            print(f"ok {number} {name} # SKIP {why}")
        sys.exit(not leave_scope())
    for number, (name, case) in enumerate(cases, 1):
        started = time.monotonic()
        enter_scope()
        try:
            ok, note = ready and _attempt(case), ""
        except Skip as why:
            ok, note = True, f"SKIP {why}"
        ok &= leave_scope()
        passed &= ok
        note = note or f"{time.monotonic() - started:.1f} s"
        print(f"{'ok' if ok else 'not ok'} {number} {name} # {note}")
    sys.exit(0 if leave_scope() and passed else 1)
