# SPDX-License-Identifier: GPL-2.0-only
"""Verbs with no library, which the fake HCA lacks: commands written to a uverbs node."""
import ctypes
import fcntl
import glob
import os
import socket
import struct

from .shell import read, spawn

GET_CONTEXT, ALLOC_PD, DEALLOC_PD, REG_MR, DEREG_MR = 0, 3, 4, 9, 13
CREATE_CQ, CREATE_QP, MODIFY_QP, DESTROY_QP = 18, 24, 26, 27
RESET, INIT, RTR, RTS, ERR = 0, 1, 2, 3, 6
QP_FATAL, QP_ACCESS_ERR = 1, 3
LOCAL_WRITE, ON_DEMAND = 1, 1 << 6
PEER_MEMORY = 1 << 46  # to the fake, an address on a GPU
MASKS = {INIT: 0x39, RTR: 0x129181, RTS: 0x12e01}
IOCTL, MLX5, DEVX = 0xc0181b01, 1, 0x1000
DEVX_CREATE_QP, DEVX_TO_INIT, DEVX_TO_RTR = 0x500, 0x502, 0x503


def node_of(device):
    for path in glob.glob("/sys/class/infiniband_verbs/uverbs*"):
        if read(f"{path}/ibdev").strip() == device:
            return "/dev/infiniband/" + os.path.basename(path)
    raise AssertionError(f"{device} has no uverbs node")


class Context:
    """An open device with one domain and one completion queue. A failure is an OSError."""

    def __init__(self, device):
        self.fd = os.open(node_of(device), os.O_RDWR)
        self.events = self._write(GET_CONTEXT, b"", 2)[0]
        self.pd = self._write(ALLOC_PD, b"", 1)[0]
        self.cq = self._write(CREATE_CQ, struct.pack("QIIiI", 0, 1, 0, -1, 0), 2)[0]

    def close(self):
        os.close(self.events)
        os.close(self.fd)

    def _write(self, command, body, words=0):
        # With room for the driver's own answer, which Soft-RoCE insists on giving.
        room = words + 16 * (command in (CREATE_CQ, CREATE_QP))
        response = (ctypes.c_uint32 * room)()
        if words:
            body = struct.pack("Q", ctypes.addressof(response)) + body
        self._last = struct.pack("IHH", command, 2 + len(body) // 4, room) + body
        os.write(self.fd, self._last)
        return list(response)[:words]

    def repeat(self, times, method, *args):
        """Quickly, for a method that has no response."""
        method(*args)
        for _ in range(times - 1):
            os.write(self.fd, self._last)

    def create_qp(self, kind=2):
        """Returns its handle and its number."""
        cookie = int.from_bytes(os.urandom(6), "little")
        return self._write(CREATE_QP, struct.pack("Q9I4B", cookie, self.pd, self.cq, self.cq, 0,
                                                  1, 1, 1, 1, 0, 0, kind, 0, 0), 8)[:2]

    def modify_qp(self, handle, state, port=1, peer="fe80::ff:fe00:1", gid_index=0):
        path = struct.pack("16sIHH8B", socket.inet_pton(socket.AF_INET6, peer), 0, 7, 0,
                           gid_index, 1, 0, 0, 0, 0, 1, port)
        self._write(MODIFY_QP, path + bytes(32) + struct.pack(
            "7I2H16B", handle, MASKS.get(state, 1), 0, 0, 0, 4242, 0, 0, 0,
            state, 0, 3, 0, 0, 0, 0, 0, port, *[0] * 7))

    def connect(self, port=1, **path):
        handle, qpn = self.create_qp()
        for state in INIT, RTR, RTS:
            self.modify_qp(handle, state, port, **path)
        return handle, qpn

    def destroy_qp(self, handle):
        self._write(DESTROY_QP, struct.pack("II", handle, 0), 1)

    def dealloc_pd(self):
        self._write(DEALLOC_PD, struct.pack("I", self.pd))

    def reg_mr(self, length, address=0, access=LOCAL_WRITE):
        return self._write(REG_MR, struct.pack("3Q2I", address, length, address, self.pd, access),
                           3)[0]

    def dereg_mr(self, handle):
        self._write(DEREG_MR, struct.pack("I", handle))

    def _ioctl(self, kind, method, values, first=0):
        """An ioctl must name the driver, so these are for the fake's mlx5 alone."""
        attributes = b"".join(struct.pack("4HQ", number, size, 0, 0, value)
                              for number, (size, value) in enumerate(values, first))
        header = struct.pack("4HQII", 24 + len(attributes), kind, method, len(values), 0, MLX5, 0)
        fcntl.ioctl(self.fd, IOCTL, bytearray(header + attributes))

    def reg_dmabuf_mr(self, length, fd):
        keys = (ctypes.c_uint32 * 2)()
        self._ioctl(7, 4, [(0, 0), (0, self.pd), (8, 0), (8, length), (8, 0), (4, fd % 2**32),
                           (4, LOCAL_WRITE), (4, ctypes.addressof(keys)),
                           (4, ctypes.addressof(keys) + 4)])

    def devx(self, opcode, qpn, fields=None, works=True):
        """A firmware command on a queue pair. fields gives bytes by their offsets."""
        command = ctypes.create_string_buffer(struct.pack(">H6xI", opcode, qpn), 272)
        for offset, value in (fields or {}).items():
            command[offset:offset + len(value)] = value
        where = (len(command), ctypes.addressof(command))
        self._ioctl(DEVX + 1, DEVX if opcode == DEVX_CREATE_QP else DEVX + 2,
                    [(0, qpn), where, *[where] * works], DEVX)


def holder(device, port, before):
    """Connects a queue pair between fork and exec, and leaves it to a cat."""
    reader, writer = os.pipe()

    def prepare():
        if before:
            before()
        context = Context(device)
        os.set_inheritable(context.fd, True)
        os.write(writer, b"%d" % context.connect(port)[1])

    try:
        process = spawn(["cat"], preexec_fn=prepare, close_fds=False)
        process.qpn = int(os.read(reader, 32))
    finally:
        os.close(reader)
        os.close(writer)
    return process
