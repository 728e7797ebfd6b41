# SPDX-License-Identifier: GPL-2.0-only
"""Scripts the fake HCA driver, tests/fakehca.

Counters are logical and 64-bit; each driver maps them to its own names, widths and units:

    {rdma,ip}_{tx,rx}_{bytes,packets}
    xmit_wait symbol_errors link_downed rcv_errors xmit_discards
    cnp_sent cnp_handled ecn_marked out_of_sequence seq_errors timeouts rnr_naks
    pause_{tx,rx} pause_{tx,rx}_us storm_warnings storm_errors
    prioN_pause_{tx,rx} prioN_pause_{tx,rx}_us prioN_{tx,rx}_bytes

None follows from another: scripting bytes adds no packets, and no priority's bytes.
"""
import fcntl
import itertools
import os
import socket
import struct

from . import uverbs
from .shell import run, write
from .tap import defer

MODULE = f"/src/build/lab/{os.uname().release}/fakehca/fakehca.ko"
CONTROL = "/dev/fakehca"
SIOCGIFFLAGS, SIOCSIFFLAGS, IFF_UP = 0x8913, 0x8914, 1
_UNNAMED = object()


def _command(*words):
    text = " ".join("-" if word is None else str(word) for word in words)
    fd = os.open(CONTROL, os.O_RDWR)
    try:
        os.write(fd, text.encode())
        return os.read(fd, 256).decode()
    except OSError as error:
        raise OSError(error.errno, error.strerror, text) from None
    finally:
        os.close(fd)


def unload():
    if os.path.exists(CONTROL):
        run(["rmmod", "fakehca"])


def load():
    if not os.path.exists(CONTROL):
        run(["insmod", MODULE])
        defer(unload)


def _bring_up(netdev):
    """Without IPv6 it sends nothing of its own. An ioctl spares an emulated guest a process."""
    write(f"/proc/sys/net/ipv6/conf/{netdev}/disable_ipv6", "1")
    request = struct.Struct("16sH22x")
    with socket.socket(type=socket.SOCK_DGRAM) as link:
        name, flags = request.unpack(
            fcntl.ioctl(link, SIOCGIFFLAGS, request.pack(netdev.encode(), 0)))
        fcntl.ioctl(link, SIOCSIFFLAGS, request.pack(name, flags | IFF_UP))


def _unused(directory, names):
    return next(name for name in names if not os.path.exists(f"{directory}/{name}"))


class Hca:
    """One device. netdev is its first port's, or the upper netdev that it is bound to."""

    def __init__(self, number, name, netdev, pci, ports):
        self._number, self._ports = number, ports
        self.name, self.netdev, self.pci = name, netdev, pci
        self.removed = False

    def remove(self):
        if not self.removed and os.path.exists(CONTROL):
            _command("remove", self._number)
        self.removed = True

    def _change(self, verb, port, values):
        for name, value in values.items():
            _command(verb, self._number, port, name, int(value) % 2**64)

    def set(self, port=1, **values):
        """Counters, and the settings pfc, global_pause, up, lid, sm_lid and gbps.

        The first two wait for RTNL. After up, the netdev's operstate can lag by a second.
        """
        self._change("set", port, values)

    def add(self, port=1, **amounts):
        self._change("add", port, amounts)

    def rate(self, port=1, **per_second):
        self._change("rate", port, per_second)

    def burst(self, counter, after_ms, length_ms, amount, port=1):
        """Adds amount evenly over the interval. Returns its start, in CLOCK_MONOTONIC ns."""
        return int(_command("burst", self._number, port, counter, round(after_ms * 1e6),
                            round(length_ms * 1e6), int(amount)))

    def fault(self, path, how, port=None):
        """Makes reads "fail", "hang" or take that many microseconds, until None or the case's end.

        The paths are pma, pma_errors, hw_stats, ethtool, pause, pfc and query_port. A reader
        that hangs in ethtool, pause or pfc holds RTNL, so most network commands wait with it.
        """
        if not how and (self.removed or not os.path.exists(CONTROL)):
            return
        for number in [port] if port else range(1, self._ports + 1):
            _command("fault", self._number, number, path, how or 0)
        if how:
            defer(self.fault, path, None, port)

    def queries(self):
        """Reads begun on all ports since registration, failed ones included."""
        words = _command("queries", self._number).split()
        return dict(zip(words[::2], map(int, words[1::2])))

    def narrow(self, wrap):
        """Whether the PMA's narrow counters wrap, or stick at their maximum."""
        _command("wrap", self._number, int(wrap))

    @property
    def node(self):
        """/dev/infiniband/uverbsN. Held open, with no queue pair, it is what DEVX looks like."""
        return uverbs.node_of(self.name)

    def count_by_process(self, port=1):
        """As an administrator would: later queue pairs get a set of counters for each process.

        Only mlx5 in RoCE mode has bytes there.
        """
        link = f"link {self.name}/{port}"
        run(f"rdma statistic set {link} optional-counters rdma_tx_bytes,rdma_rx_bytes"
            f" && rdma statistic qp set {link} auto pid on")

    def own_qp(self, port=1, before=None):
        """A process that holds one connected queue pair, .qpn, until it is stopped.

        It calls before() first, to join a cgroup, say. The port needs a GID at index 0.
        """
        return uverbs.holder(self.name, port, before)

    def move(self, qpn, tx=0, rx=0):
        """Bytes of a queue pair: its port counts them, and its set of counters if it has one."""
        _command("count", self._number, qpn, tx, rx)

    def break_qp(self, qpn, event=uverbs.QP_FATAL):
        """An asynchronous error."""
        _command("break", self._number, qpn, event)


def add(name, driver="mlx5", mode="roce", netdev=_UNNAMED, ethernet="mlx5_core", ports=1, pci=None,
        physfn=None, gbps=400, narrow=False, nvswitch=False, upper=None):
    """Registers a device until the case ends. A driver that has only one mode ignores mode.

    netdev defaults to the first free ensN, or with no driver to name. Devices may share a pci
    address. physfn is an address, which needs no device of its own.
    """
    assert mode in ("roce", "ib"), mode
    if netdev is _UNNAMED and not driver and name:
        netdev = name
    elif netdev is _UNNAMED:
        netdev = _unused("/sys/class/net", (f"ens{n}" for n in itertools.count()))
    if upper:
        netdev = None
    pci = pci or _unused("/sys/devices/pci0000:10",
                         (f"0000:{bus:02x}:00.0" for bus in range(0xe0, 0x100)))
    number = _command("create", name, driver, netdev, ethernet, upper, pci, physfn, ports, gbps,
                      int(mode == "ib"), int(narrow), int(nvswitch))
    hca = Hca(number, name, netdev or upper, pci, ports)
    defer(hca.remove)
    for suffix in ["", "d1"][:ports if netdev else 0]:
        _bring_up(netdev + suffix)
    return hca


def dgx_h100(mode):
    """Eight rails, two storage ports, then two in-band ports, which are always Ethernet."""
    def port(number, bus, mode, function=None):
        place = f"p{bus}s0" + ("" if function is None else f"f{function}")
        netdev = f"ib{place}" if mode == "ib" else f"en{place}np{function or 0}"
        return add(f"mlx5_{number}", mode=mode, netdev=netdev,
                   pci=f"0000:{bus:02x}:00.{function or 0}", gbps=100 if function else 400)

    rails = {0: 0x18, 3: 0x40, 4: 0x4f, 5: 0x5e, 6: 0x9a, 9: 0xc0, 10: 0xce, 11: 0xdc}
    return [*(port(number, bus, mode) for number, bus in rails.items()),
            port(1, 0x29, mode, 0), port(7, 0xaa, mode, 0),
            port(2, 0x29, "roce", 1), port(8, 0xaa, "roce", 1)]
