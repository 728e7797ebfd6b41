# SPDX-License-Identifier: GPL-2.0-only
"""Node a's BMCs. QEMU's own has no LAN settings, so a test plays the other over a serial port."""
import glob
import ipaddress
import os
import select
import threading

from .shell import run
from .tap import defer, eventually

SIMULATED, SCRIPTED = 0xca2, 0xca8
END, END_OF_CONTROL, ESCAPE = 0xa0, 0xa1, 0xaa
GET_DEVICE_ID, GET_CHANNEL_INFO, GET_LAN = (6, 1), (6, 0x42), (0xc, 2)
DELL, SUPERMICRO = 674, 10876
INVALID_COMMAND, INVALID_FIELD = b"\xc1", b"\xcc"


def attach(port):
    """Loads the kernel's driver for one of them, until the case ends."""
    run(["modprobe", "ipmi_devintf"])
    run(["modprobe", "ipmi_si", "trydmi=0", "tryacpi=0", "type=kcs", f"ports={port}"])
    # A request that is unanswered holds the driver until it times out.
    defer(eventually, lambda: run("modprobe -r ipmi_si ipmi_devintf"), 30)
    eventually(lambda: run(["test", "-c", "/dev/ipmi0"]))


class Bmc:
    """Channel 1 is the USB link to the host, and 3 the real one. asked has each command."""

    def __init__(self, manufacturer):
        self.manufacturer = manufacturer
        self.address, self.mac = "192.0.2.230/27", "02:b0:00:00:00:01"
        self.vlan, self.shared, self.silent, self.asked = 0, False, False, set()
        self._fd = os.open(glob.glob("/dev/vport*p2")[0], os.O_RDWR)
        self._stop = threading.Event()
        thread = threading.Thread(target=self._serve)
        thread.start()
        defer(os.close, self._fd)
        defer(thread.join)
        defer(self._stop.set)
        attach(SCRIPTED)
        self.asked.clear()

    def _lan(self, channel, parameter):
        own = ipaddress.ip_interface("169.254.0.17/16" if channel == 1 else self.address)
        values = {0: b"\0", 3: bytes(4), 4: b"\1", 5: bytes.fromhex(self.mac.replace(":", "")),
                  20: (self.vlan and self.vlan | 0x8000).to_bytes(2, "little")}
        if own.version == 4:
            values |= {3: own.packed, 6: own.netmask.packed, 12: own.network[1].packed}
        else:
            values[56] = b"\0\x80" + own.packed + bytes([own.network.prefixlen, 0])
        return b"\0\x11" + values[parameter] if parameter in values else b"\x80"

    def _answer(self, command, data):
        self.asked.add(command)
        if command == GET_DEVICE_ID:
            return bytes([0, 32, 1, 7, 0x10, 2, 0, *self.manufacturer.to_bytes(3, "little"), 1, 0])
        if command == GET_CHANNEL_INFO:
            return bytes([0, data[0], 4, 1, 0x80, 0xf2, 0x1b, 0, 0, 0]) if data[0] in (1, 3) \
                else INVALID_FIELD
        if command == GET_LAN:
            return self._lan(*data[:2])
        if (self.manufacturer, command, data) == (DELL, (0x30, 0x29), b""):
            return bytes([0, 2 if self.shared else 1, 0])
        if (self.manufacturer, command, data) == (SUPERMICRO, (0x30, 0x70), b"\x0c\0"):
            return bytes([0, self.shared])
        return INVALID_COMMAND

    def _reply(self, request):
        """OpenIPMI's framing: a number, the function, the command, its data and a checksum."""
        number, function, command = request[:3]
        if self.silent and (function >> 2, command) == GET_CHANNEL_INFO:
            return
        reply = bytes([number, function | 4, command]) + self._answer((function >> 2, command),
                                                                      request[3:-1])
        reply += bytes([-sum(reply) & 0xff])
        os.write(self._fd, b"".join(
            bytes([ESCAPE, byte | 0x10] if byte in (END, END_OF_CONTROL, ESCAPE) else [byte])
            for byte in reply) + bytes([END]))

    def _serve(self):
        message, escaped = bytearray(), False
        while not self._stop.is_set():
            if not select.select([self._fd], [], [], 0.1)[0]:
                continue
            for byte in os.read(self._fd, 256):
                if byte == END:
                    self._reply(bytes(message))
                if byte in (END, END_OF_CONTROL):
                    message.clear()
                elif byte != ESCAPE:
                    message.append(byte & ~0x10 if escaped else byte)
                escaped = byte == ESCAPE
