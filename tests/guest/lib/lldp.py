# SPDX-License-Identifier: GPL-2.0-only
"""LLDP: the real daemon, and a switch's frame with the size limit that it does not send."""
import struct

from . import frames
from .shell import spawn, write

CONFIGURATION = "/tmp/lldpd.conf"


def start(netdevs, name):
    """Runs lldpd until the case ends, and returns its process group."""
    write(CONFIGURATION, f"configure system hostname {name}\nconfigure lldp tx-interval 1\n")
    return spawn(["lldpd", "-d", "-O", CONFIGURATION, "-I", netdevs]).pid


def advertise(netdev, name, port, frame_bytes):
    mac = b"\2\0\0\0\xff\1"
    fields = [(1, b"\4" + mac), (2, b"\5" + port.encode()), (3, b"\0\x78"), (5, name.encode()),
              (127, b"\0\x12\x0f\4" + struct.pack("!H", frame_bytes)), (0, b"")]
    frames.transmit(netdev, [b"\1\x80\xc2\0\0\x0e" + mac + b"\x88\xcc" + b"".join(
        struct.pack("!H", kind << 9 | len(value)) + value for kind, value in fields)])
