# SPDX-License-Identifier: GPL-2.0-only
"""TCP traffic with a chosen opening, owner and volume."""
import ctypes
import os
import signal
import socket
import threading
import time
import traceback

from .shell import write
from .tap import defer

MIB = 1 << 20
PLAIN_PORT = 40000
# A client that says either of these, and a count, is sent that many bytes.
GET = b"GET /"
READ = b"read "
# NFS, DNS, Slurm's node daemon, one of BeeGFS's, PyTorch's rendezvous, and two that no table has.
PORTS = [PLAIN_PORT, 2049, 53, 6818, 8003, 29500, 5000, 9000]


def pour(connection, size):
    block = memoryview(bytes(256 << 10))
    while size > 0:
        connection.sendall(block[:size])
        size -= len(block)


def drain(connection):
    block, total = bytearray(256 << 10), 0
    while length := connection.recv_into(block):
        total += length
    return total


def _answer(connection):
    with connection:
        try:
            first = connection.recv(64)
            if first.startswith((GET, READ)):
                pour(connection, int(first[len(GET):].split()[0]))
            drain(connection)
        except OSError:
            pass


def accept(listener, once=False):
    with listener:
        while True:
            threading.Thread(target=_answer, args=listener.accept()[:1], daemon=True).start()
            if once:
                return


def fork(function, name, uid=0, netns=None):
    """Runs function in a process with this name and user, and returns its pid."""
    pid = os.fork()
    if pid:
        return pid
    try:
        if netns:
            fd = os.open(f"/run/netns/{netns}", os.O_RDONLY)
            assert ctypes.CDLL(None).setns(fd, 0) == 0
        # The serial link to the peer can be open only once.
        os.closerange(3, 256)
        write("/proc/self/comm", name)
        os.setuid(uid)
        function()
        os._exit(0)
    except BaseException:
        traceback.print_exc()
        os._exit(1)


def wait(pid):
    assert os.waitpid(pid, 0)[1] == 0, f"process {pid} failed"
    return pid


def kill(pid):
    os.kill(pid, signal.SIGKILL)
    os.waitpid(pid, 0)


def serve_forever(netns=None):
    def serve():
        for port in PORTS:
            listener = socket.create_server(("", port), family=socket.AF_INET6,
                                            dualstack_ipv6=True)
            threading.Thread(target=accept, args=[listener]).start()
        signal.pause()

    pid = fork(serve, "server", netns=netns)
    while f":{PORTS[-1]:04X} " not in open(f"/proc/{pid}/net/tcp6").read():
        time.sleep(0.05)
    return pid


def serve(netns=None):
    pid = serve_forever(netns)
    defer(kill, pid)
    return pid


def connect(host, port=PLAIN_PORT, opening=(), source=None):
    """Each part of the opening goes in a segment of its own."""
    connection = socket.create_connection((host, port), 60, source and (source, 0))
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    for part in opening:
        connection.sendall(part)
        time.sleep(0.01)
    return connection


def close(connection):
    """Returns once the server has read everything, with how much it sent."""
    with connection:
        connection.shutdown(socket.SHUT_WR)
        return drain(connection)


def send(host, size, port=PLAIN_PORT, opening=(), source=None, name="job", **who):
    """Sends an opening and then size bytes from a new process. Returns its pid."""
    def client():
        connection = connect(host, port, opening, source)
        pour(connection, size)
        close(connection)

    return wait(fork(client, name, **who))


def download(host, size, port=PLAIN_PORT):
    def client():
        assert close(connect(host, port, [GET + b"%d HTTP/1.1\r\n\r\n" % size])) == size

    return wait(fork(client, "download"))
