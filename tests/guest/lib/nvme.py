# SPDX-License-Identifier: GPL-2.0-only
"""The kernel's NVMe client, against the kernel's target on node b."""
import glob
import os

from . import peer
from .shell import run, sh, write
from .tap import defer, equal, eventually

NAME = "nqn.2027-01.example:lab"
TARGET = "/sys/kernel/config/nvmet"


def _export(transport, address):
    subsystem, port = f"{TARGET}/subsystems/{NAME}", f"{TARGET}/ports/1"
    if not os.path.exists(subsystem):
        sh("modprobe -a nvmet-rdma nvmet-tcp && mount -t configfs configfs /sys/kernel/config"
           " && truncate -s 256M /dev/shm/disk")
        os.makedirs(f"{subsystem}/namespaces/1")
        for name, value in [("attr_allow_any_host", "1"),
                            ("namespaces/1/device_path", "/dev/shm/disk"),
                            ("namespaces/1/buffered_io", "1"), ("namespaces/1/enable", "1")]:
            write(f"{subsystem}/{name}", value)

    os.mkdir(port)
    defer(os.rmdir, port)
    for name, value in dict(trtype=transport, adrfam="ipv4", traddr=address,
                            trsvcid="4420").items():
        write(f"{port}/addr_{name}", value)
    os.symlink(subsystem, f"{port}/subsystems/lab")
    defer(os.unlink, f"{port}/subsystems/lab")


def mount(transport, address):
    """Connects until the case ends, and returns the disk."""
    peer.call(_export, transport, address)
    run(["modprobe", f"nvme-{transport}"])
    run(["nvme", "connect", "-t", transport, "-a", address, "-s", "4420", "-n", NAME,
         "-q", NAME + ":a", "-Q", "16"])
    defer(run, ["nvme", "disconnect", "-n", NAME])
    eventually(lambda: equal(len(glob.glob("/dev/nvme*n1")), 1))
    return glob.glob("/dev/nvme*n1")[0]
