# SPDX-License-Identifier: GPL-2.0-only
"""The module's generic netlink family, by hand."""
import socket
import struct

SET_TABLES, GET_QPS, GET_COUNTS, SET_TRAFFIC, SUBSCRIBE, EVENTS, SET_PAUSE = range(1, 8)
START_TRACE, READ_TRACE = 8, 9


def request(link, family, command, version=2, attribute=None):
    """Returns the errno, and the replies before it."""
    body = struct.pack("BBH", command, version, 0)
    if attribute:
        kind, payload = attribute
        body += struct.pack("HH", 4 + len(payload), kind) + payload + bytes(-len(payload) % 4)
    link.send(struct.pack("IHHII", 16 + len(body), family, 1 | 4, 1, 0) + body)
    replies = []
    while struct.unpack_from("H", reply := link.recv(1 << 17), 4) != (2,):
        replies.append(reply)
    return -struct.unpack_from("i", reply, 16)[0], replies


def open_family(port=0):
    link = socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, 16)
    link.bind((port, 0))
    reply = request(link, 16, 3, attribute=(2, b"planestat\0"))[1][0]
    return link, struct.unpack_from("H", reply, reply.index(struct.pack("HH", 6, 1)) + 4)[0]
