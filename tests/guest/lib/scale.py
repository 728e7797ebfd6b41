# SPDX-License-Identifier: GPL-2.0-only
"""make bench, in the lab, with every layer on. With LAB_ICOUNT=1, a ms is a million instructions.

"load" grows the work tenfold. "cpus" is run on guests with different numbers of CPUs.
"""
import os
import sys
import time

from . import fakehca, frames, jobs, metrics, tap, timing, traffic, uverbs
from .product import Agent, ask, lab_map, load_module
from .shell import ip, read, write

MAP = lab_map("", "rail1]", 'rail1, "mlx5_*"]', "[mgmt0]", "[mgmt0, wire0]")


def start():
    load_module()
    ip("link add wire0 up type dummy")
    tap.defer(ip, "link del wire0")
    return Agent("--listen", metrics.ADDRESS, planes=MAP).process.pid


def add_processes(count, hcas):
    """Ten to a job, each with a GPU open and twenty queue pairs."""
    reader, writer = os.pipe()
    writer = os.dup2(writer, 300)

    def hold(n):
        jobs.join(jobs.slurm(1 + n // 10))
        jobs.hold(jobs.GPU)
        context = uverbs.Context(hcas[n % len(hcas)].name)
        for _ in range(20):
            context.connect()
        os.write(writer, b".")
        os.set_inheritable(context.fd, True)
        os.execvp("sleep", ["sleep", "infinity"])

    jobs.stand_in_gpu()
    for n in range(count):
        tap.defer(traffic.kill, traffic.fork(lambda: hold(n), "sleep"))
        os.read(reader, 1)


def node(hcas, flows, interfaces, processes):
    tap.enter_scope()
    pid = start()
    ip(*[f"link add pod{n} group 7 type dummy" for n in range(interfaces)])
    if interfaces:
        tap.defer(ip, "link del group 7")
    add_processes(processes, hcas)
    load = timing.flows(flows)
    frames.transmit("wire0", load)
    time.sleep(6)
    assert len(ask("qps")["qps"]) == 20 * processes
    figures = {"agent, ms a second": 1000 * timing.share_of_a_core(pid, 10),
               "agent, MB resident": timing.resident_mb(pid)}
    frames.transmit("wire0", load)
    figures |= timing.all_commands(Agent.MAP, 1)
    tap.leave_scope()
    return figures


def load(hcas):
    timing.show({"1,000 flows": node(hcas, 1000, 0, 1), "usual": node(hcas, 10000, 200, 100),
                 "ten times": node(hcas, 100000, 2000, 1000)})


def cpus(hcas):
    def kernel_mib():
        """What is neither free, nor any process's or file's."""
        write("/proc/sys/vm/drop_caches", "2")
        write("/proc/sys/vm/stat_refresh", "1")
        sizes = {line.split(":")[0]: int(line.split()[1])
                 for line in read("/proc/meminfo").splitlines()}
        return sum(sizes[name] for name in ("SUnreclaim", "VmallocUsed", "Percpu")) / 1024

    before = kernel_mib()
    pid = start()
    frames.transmit("wire0", timing.flows(1000))
    time.sleep(6)
    print(f"CPUs {read('/sys/devices/system/cpu/possible').strip()}, {os.cpu_count()} online: "
          f"{kernel_mib() - before:.1f} MiB of the kernel's memory, {timing.resident_mb(pid):.1f} "
          "MB "
          f"resident, {1000 * timing.share_of_a_core(pid, 20):.2f} ms a second")


try:
    fakehca.load()
    globals()[sys.argv[1]]([fakehca.add(f"mlx5_{n}") for n in range(8)])
finally:
    tap.leave_scope()
