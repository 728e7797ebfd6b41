# SPDX-License-Identifier: GPL-2.0-only
"""Processes that look like a job's: in its cgroups, with a GPU open, and doing as they are told."""
import ctypes
import multiprocessing
import os
import socket
import stat
import threading
import traceback

from . import traffic, uverbs
from .shell import sh, write
from .tap import defer

GPU = "/dev/nvidia0"
V2, V1 = "/sys/fs/cgroup", "/run/cgroup-v1"
USER = 65534
PR_SET_DUMPABLE = 4
CONTAINER = "9d3b" + "0123456789abcdef" * 3 + "fedcba987654"
POD = "1f0c2a6e-7b1d-4c55-9e0a-3d2f8b6c4a10"


def stand_in_gpu():
    """A device node with a GPU's name, and /dev/null behind it."""
    if not os.path.exists(GPU):
        os.mknod(GPU, stat.S_IFCHR, os.makedev(1, 3))
        os.chmod(GPU, 0o666)
        defer(os.unlink, GPU)
    return GPU


def slurm(job):
    return f"{V2}/system.slice/slurmstepd.scope/job_{job}/step_0/user/task_0"


def slurm_v1(job):
    if not os.path.ismount(V1):
        sh(f"mkdir -p {V1} && mount -t cgroup -o freezer freezer {V1}")
        defer(sh, f"umount {V1}")
    return f"{V1}/slurm/uid_{USER}/job_{job}/step_0"


def pod():
    return (f"{V2}/kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod"
            f"{POD.replace('-', '_')}.slice/cri-containerd-{CONTAINER}.scope")


def join(cgroup):
    os.makedirs(cgroup, exist_ok=True)
    write(f"{cgroup}/cgroup.procs", "0")


def remove(cgroup):
    """As a scheduler does when the job ends: every level that is empty."""
    while cgroup not in (V1, V2):
        try:
            os.rmdir(cgroup)
        except FileNotFoundError:
            pass
        except OSError:
            return
        cgroup = os.path.dirname(cgroup)


class Rank:
    """A process that runs this library's functions, until exit() or the case's end."""

    def __init__(self, cgroup=None, gpu=True, name="train", netns=None, uid=USER):
        self.cgroup = cgroup
        self._pipe, theirs = multiprocessing.Pipe()
        # Above the descriptors that fork() closes.
        fd = os.dup2(theirs.fileno(), 300)
        device = stand_in_gpu()

        def serve():
            if cgroup:
                join(cgroup)
            os.setuid(uid)
            # As after an exec, its files in /proc are its user's.
            ctypes.CDLL(None).prctl(PR_SET_DUMPABLE, 1)
            if gpu:
                hold(device)
            pipe = type(theirs)(fd)
            while call := pipe.recv():
                try:
                    pipe.send((True, call[0](*call[1], **call[2])))
                except Exception:
                    pipe.send((False, traceback.format_exc()))

        self.pid = traffic.fork(serve, name, netns=netns)
        os.close(fd)
        theirs.close()
        self._running = True
        defer(self.exit)
        self.call(os.getpid)

    def call(self, function, *args, **options):
        self._pipe.send((function, args, options))
        ok, result = self._pipe.recv()
        assert ok, result
        return result

    def exit(self):
        if self._running:
            traffic.kill(self.pid)
            self._running = False
        if self.cgroup:
            remove(self.cgroup)


# The rest are for a Rank to call.
_kept = []


def hold(path):
    return os.open(path, os.O_RDWR)


def connect(host, port=traffic.PLAIN_PORT, opening=(), source=None):
    """Returns a number for pour()."""
    _kept.append(traffic.connect(host, port, opening, source))
    return len(_kept) - 1


def pour(number, size):
    """Returns once the peer has it all."""
    traffic.pour(_kept[number], size)
    traffic.close(_kept[number])


def send(host, size, port=traffic.PLAIN_PORT, opening=(), source=None):
    pour(connect(host, port, opening, source), size)


def fetch(host, size, port=traffic.PLAIN_PORT, request=traffic.GET):
    assert traffic.close(traffic.connect(host, port, [request + b"%d " % size])) == size


def listen(port, once=False):
    """Returns the port, which is any if it was 0."""
    listener = socket.create_server(("", port))
    threading.Thread(target=traffic.accept, args=[listener, once], daemon=True).start()
    return listener.getsockname()[1]


def in_thread(function, *args, **options):
    """In a thread that then stays, as a library's would."""
    done = threading.Event()

    def run():
        _kept.append(function(*args, **options))
        done.set()
        threading.Event().wait()

    threading.Thread(target=run, daemon=True).start()
    assert done.wait(60)


def in_background(function, *args, **options):
    threading.Thread(target=function, args=args, kwargs=options, daemon=True).start()


def queue_pair(device, gid_index, peer):
    _kept.append(uverbs.Context(device))
    _kept[-1].connect(peer="::ffff:" + peer, gid_index=int(gid_index))
