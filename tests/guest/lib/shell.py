# SPDX-License-Identifier: GPL-2.0-only
"""Commands and child processes on this node."""
import os
import signal
import subprocess

from .tap import defer

# The runner preloads stdbuf's library, which AddressSanitizer will not follow.
os.environ.pop("LD_PRELOAD", None)


def run(command, check=True, timeout=120, **options):
    """Runs a list, or a string by the shell. Both streams come back, as .stdout."""
    done = subprocess.run(command, shell=isinstance(command, str), text=True, timeout=timeout,
                          stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT, **options)
    assert not check or not done.returncode, f"{command} gave {done.returncode}: {done.stdout}"
    return done


def sh(command):
    return run(command).stdout


def ip(*commands):
    run(["sh", "-c", 'printf "%s\n" "$@" | ip -batch -', "sh", *commands])


def read(path):
    with open(path) as file:
        return file.read()


def write(path, text):
    with open(path, "w") as file:
        file.write(text)


def stop(process, number=signal.SIGKILL):
    if process.poll() is None:
        os.killpg(process.pid, number)
    return process.wait(60)


def spawn(command, **options):
    """Starts a process that is killed when the case ends."""
    options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE,
               "stderr": subprocess.STDOUT, **options}
    process = subprocess.Popen(command, text=True, start_new_session=True, **options)
    defer(stop, process)
    return process


def finish(process):
    """Waits for a spawned process to succeed, and returns its output."""
    output = process.communicate(timeout=120)[0]
    assert process.returncode == 0, f"{process.args} gave {process.returncode}: {output}"
    return output


def pid_of(name):
    return int(sh(["pgrep", "-nx", name]))
