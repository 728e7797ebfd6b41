# SPDX-License-Identifier: GPL-2.0-only
"""Packets built by hand, for what no socket will send. Nothing checks their checksums."""
import socket
import struct

SYN, ACK = 0x02, 0x10


def tcp(source, dest, seq, flags=ACK, payload=b""):
    return struct.pack("!HHIIBBHHH", source, dest, seq % 2**32, 0, 0x50, flags, 1, 0, 0) + payload


def udp(source, dest, payload):
    return struct.pack("!HHHH", source, dest, 8 + len(payload), 0) + payload


def ipv4(source, dest, protocol, payload, options=b"", length=None):
    header = 20 + len(options)
    length = header + len(payload) if length is None else length
    return (struct.pack("!BBHHHBBH", 0x40 | header // 4, 0, length, 0, 0, 64, protocol, 0)
            + socket.inet_aton(source) + socket.inet_aton(dest) + options + payload)


def ipv6(source, dest, protocol, payload):
    return (struct.pack("!IHBB", 6 << 28, len(payload), protocol, 64)
            + socket.inet_pton(socket.AF_INET6, source)
            + socket.inet_pton(socket.AF_INET6, dest) + payload)


def ethertype(packet):
    return b"\x86\xdd" if packet[0] >> 4 == 6 else b"\x08\x00"


def ethernet(packet, tags=b""):
    """To an address that nobody has, and padded as a NIC pads."""
    return (b"\2\0\0\0\0\1\2\0\0\0\0\2" + tags + ethertype(packet) + packet).ljust(60, b"\0")


def transmit(netdev, frames, protocol=0):
    with socket.socket(socket.AF_PACKET, socket.SOCK_RAW) as raw:
        for frame in frames:
            raw.sendto(frame, (netdev, protocol))
