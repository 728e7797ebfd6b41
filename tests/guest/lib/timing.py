# SPDX-License-Identifier: GPL-2.0-only
"""For benchmarks: a load of flows, and what the agent and each command then take."""
import statistics
import subprocess
import time
import urllib.request

from . import frames, metrics
from .shell import read

COMMANDS = ["check", "metrics", "status", "ports", "findings", "doctor", "jobs", "events", "flows",
            "flows --json", "qps", "preflight", "audit", "snapshot", "report", "map check"]


def flows(count):
    """A frame of each."""
    return [frames.ethernet(frames.ipv4("192.0.2.1", "192.0.2.2", 17, frames.udp(
        10000 + n % 1000, 20000 + n // 1000, b""))) for n in range(count)]


def cpu_seconds(pid):
    return time.clock_gettime(~pid << 3 | 2)


def resident_mb(pid):
    return int(read(f"/proc/{pid}/status").split("VmRSS:")[1].split()[0]) / 1000


def share_of_a_core(pid, seconds, each_second=lambda: None):
    used, began = cpu_seconds(pid), time.monotonic()
    for _ in range(seconds):
        each_second()
        time.sleep(1)
    return (cpu_seconds(pid) - used) / (time.monotonic() - began)


def median_ms(action, rounds, clock=time.monotonic):
    times = []
    for _ in range(rounds):
        began = clock()
        action()
        times.append(clock() - began)
    return 1000 * statistics.median(times)


def scrape(address=metrics.ADDRESS):
    with urllib.request.urlopen(f"http://{address}/metrics") as reply:
        return reply.read()


def all_commands(planes, rounds, between=lambda: None):
    """Milliseconds, by the command's name."""
    def run(command):
        own_map = ["--map", planes] * (command == "map check")
        done = subprocess.run(["planestat", *command.split(), *own_map], stdout=subprocess.DEVNULL,
                              stderr=subprocess.PIPE)
        assert not done.stderr, (command, done.stderr)

    return {"/metrics": median_ms(scrape, rounds)} | {
        command: between() or median_ms(lambda: run(command), rounds) for command in COMMANDS}


def show(columns):
    """Each is a title, and its figures by their names."""
    print(f"\n{'':<24}" + "".join(f"{title:>14}" for title in columns))
    for name in next(iter(columns.values())):
        print(f"{name:<24}"
              + "".join(f"{column[name]:>14.3f}" for column in columns.values()), flush=True)
