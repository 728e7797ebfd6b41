# SPDX-License-Identifier: GPL-2.0-only
"""What a container runtime does to a process. Each of these runs in it, before it starts."""
import ctypes
import glob
import os
import resource
import stat
import struct

from .shell import sh, write
from .tap import defer

LIBC = ctypes.CDLL(None, use_errno=True)
LIBRARIES = "/usr/lib/x86_64-linux-gnu"
NEWNS, NEWCGROUP, NEWUTS, NEWIPC = 0x20000, 0x2000000, 0x4000000, 0x8000000
BIND, REC, PRIVATE, NODEV = 0x1000, 0x4000, 0x40000, 0x4
READ_ONLY, REMOUNT, MOVE = 0x1, 0x20, 0x2000
CAPABILITIES = {"DAC_READ_SEARCH": 2, "SETGID": 6, "SETUID": 7, "NET_ADMIN": 12, "SYS_PTRACE": 19,
                "SYS_ADMIN": 21, "PERFMON": 38, "BPF": 39}
CGROUP = "/sys/fs/cgroup/sandbox"
CGROUP_V1 = "/sys/fs/cgroup/devices"
UVERBS_MAJOR = 231


def _call(result):
    assert result >= 0, os.strerror(ctypes.get_errno())
    return result


def mount(source, target, kind="", flags=0, options=""):
    _call(LIBC.mount(source.encode(), target.encode(), kind.encode(), flags, options.encode()))


def isolate():
    _call(LIBC.unshare(NEWNS | NEWUTS))
    mount("none", "/", flags=REC | PRIVATE)


def contain(image, mounts, capabilities):
    """As runc does with the host's network and processes. A mount is (from, to, read-only)."""
    _call(LIBC.unshare(NEWNS | NEWCGROUP | NEWIPC))
    mount("none", "/", flags=REC | PRIVATE)
    mount(image, image, flags=BIND)
    for kind, target, flags in [("proc", "/proc", 0), ("sysfs", "/sys", READ_ONLY),
                                ("tmpfs", "/dev", 0)]:
        os.makedirs(image + target, exist_ok=True)
        mount(kind, image + target, kind, flags)
    for source, target, read_only in mounts + [("/proc/sys", "/proc/sys", True)]:
        for path in source, image + target:
            os.makedirs(path, exist_ok=True)
        mount(source, image + target, flags=BIND | REC)
        mount("none", image + target, flags=BIND | REMOUNT | READ_ONLY * bool(read_only))
    mount("none", image, flags=BIND | REMOUNT | READ_ONLY)
    os.chdir(image)
    mount(".", "/", flags=MOVE)
    os.chroot(".")
    for number in set(range(41)) - {CAPABILITIES[name] for name in capabilities}:
        _call(LIBC.prctl(24, number, 0, 0, 0))  # PR_CAPBSET_DROP


def hide(path):
    if os.path.isdir(path):
        mount("none", path, "tmpfs")
    else:
        mount("/dev/null", path, flags=BIND)


def own_nodes(mode, flags=0):
    """Copies of the node's, as docker run --device makes."""
    nodes = {path: os.stat(path).st_rdev for path in glob.glob("/dev/infiniband/uverbs*")}
    mount("none", "/dev/infiniband", "tmpfs", flags)
    for path, device in nodes.items():
        os.mknod(path, stat.S_IFCHR, device)
        os.chmod(path, mode)


def own_etc(**files):
    drivers = {path: open(path).read() for path in glob.glob("/etc/libibverbs.d/rxe*")}
    hide("/etc")
    os.mkdir("/etc/libibverbs.d")
    for path, text in {**drivers, **{f"/etc/{name}": text for name, text in files.items()}}.items():
        write(path, text)


def limit_memlock(soft, hard):
    resource.setrlimit(resource.RLIMIT_MEMLOCK, (soft, hard))


def _bpf(command, attributes):
    return _call(LIBC.syscall(321, command, attributes, len(attributes)))


def device_cgroup(*majors):
    """Returns how to join a cgroup that allows only these character devices, by runc's program."""
    def op(code, to=0, source=0, offset=0, value=0):
        return struct.pack("BBhi", code, source << 4 | to, offset, value)

    code = op(0x61, 2, 1) + op(0x54, 2, value=0xffff) + op(0x61, 3, 1) + op(0x74, 3, value=16)
    code += op(0x61, 4, 1, 4) + op(0x61, 5, 1, 8)
    for major in majors:
        code += op(0x55, 2, offset=6, value=2) + op(0xbc, 1, 3) + op(0x54, 1, value=6)
        code += op(0x5d, 1, 3, 3) + op(0x55, 4, offset=2, value=major) + op(0xb4, value=1)
        code += op(0x95)
    code += op(0xb4) + op(0x95)
    text, licence = ctypes.create_string_buffer(code), ctypes.create_string_buffer(b"GPL")
    # Before Linux 5.11, the agent's maps count against root's limit.
    limits = resource.getrlimit(resource.RLIMIT_MEMLOCK)
    limit_memlock(resource.RLIM_INFINITY, resource.RLIM_INFINITY)
    program = _bpf(5, struct.pack("IIQQ", 15, len(code) // 8, ctypes.addressof(text),
                                  ctypes.addressof(licence)))
    limit_memlock(*limits)
    path = f"{CGROUP}{len(majors)}"
    os.mkdir(path)
    defer(sh, f"[ ! -d {path} ] || rmdir {path}")
    directory = os.open(path, os.O_RDONLY)
    _bpf(8, struct.pack("IIII", directory, program, 6, 0))
    os.close(directory)
    os.close(program)
    return lambda: write(f"{path}/cgroup.procs", "0")


def device_cgroup_v1(*majors):
    """The same, by cgroup v1's list."""
    path = f"{CGROUP_V1}/sandbox{len(majors)}"
    if not os.path.ismount(CGROUP_V1):
        sh(f"mkdir {CGROUP_V1} && mount -t cgroup -o devices devices {CGROUP_V1}")
        defer(sh, f"umount {CGROUP_V1} && rmdir {CGROUP_V1}")
    os.mkdir(path)
    defer(os.rmdir, path)
    write(f"{path}/devices.deny", "a")
    for major in majors:
        write(f"{path}/devices.allow", f"c {major}:* rwm")
    return lambda: write(f"{path}/cgroup.procs", "0")
