# SPDX-License-Identifier: GPL-2.0-only
"""make bench, in the lab: memory with every layer on, for guests with different numbers of CPUs."""
import time

from . import fakehca, frames, tap, timing
from .product import Agent, lab_map, load_module
from .shell import ip, read, write

MAP = lab_map("", "rail1]", 'rail1, "mlx5_*"]', "[mgmt0]", "[mgmt0, wire0]")


def kernel_mib():
    write("/proc/sys/vm/drop_caches", "2")
    write("/proc/sys/vm/stat_refresh", "1")
    sizes = {line.split(":")[0]: int(line.split()[1])
             for line in read("/proc/meminfo").splitlines()}
    return sum(sizes[name] for name in ("SUnreclaim", "VmallocUsed", "Percpu")) / 1024


def main():
    fakehca.load()
    for n in range(8):
        fakehca.add(f"mlx5_{n}")
    ip("link add wire0 up type dummy")
    before = kernel_mib()
    load_module()
    pid = Agent(planes=MAP).process.pid
    frames.transmit("wire0", timing.flows(1000))
    time.sleep(6)
    print(f"CPUs {read('/sys/devices/system/cpu/possible').strip()}: "
          f"{kernel_mib() - before:.1f} MiB of the kernel's memory, "
          f"{timing.resident_mb(pid):.1f} MB resident")


try:
    main()
finally:
    tap.leave_scope()
