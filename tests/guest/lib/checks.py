# SPDX-License-Identifier: GPL-2.0-only
"""What an audit's JSON should hold."""
from .tap import equal


def outcomes(audit, name):
    return [check["outcome"] for check in audit["checks"] if check["name"] == name]


def problems(audit):
    return [finding for finding in audit["findings"] if finding["severity"] != "info"]


def quiet(audit):
    equal((problems(audit), audit["exit"]), ([], 0))
    return audit


def problem(audit, code, severity):
    """The only thing that is wrong."""
    found = problems(audit)
    assert [(f["code"], f["severity"]) for f in found] == [(code, severity)], (code, found)
    equal(audit["exit"], {"warning": 1, "fault": 2}[severity])
    assert all(found[0][key] for key in ("evidence", "cause", "fix")), found
    return found[0]
