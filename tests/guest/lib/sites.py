# SPDX-License-Identifier: GPL-2.0-only
"""A node made of veths, in namespaces of its own, and what the audit says of its routing."""
import json
import pathlib
import re
import tempfile

from .shell import run, spawn
from .tap import Skip, defer, equal, only

GROUPS = ("ownership", "routing", "reachability")
ENTER = """
mount -t sysfs sysfs /sys && mount -t tmpfs tmpfs /run &&
{ [ ! -d /sys/class/infiniband ] || mount -t tmpfs tmpfs /sys/class/infiniband; } &&
mount -t tmpfs tmpfs "$0/etc" && cp -a /etc/ld.so.cache /etc/alternatives "$0/etc" &&
mount --bind "$0/etc" /etc && echo 0 >/proc/sys/net/ipv6/conf/default/accept_dad &&
for key in all default; do for name in rp_filter arp_ignore arp_announce forwarding; do
    echo 0 >/proc/sys/net/ipv4/conf/$key/$name; done; done &&
ip link set lo up && echo ready && exec cat
"""


class Site:
    """Each port is a veth whose far end is in the namespace "far", on one switch."""

    def __init__(self, program, planes, *commands, **ports):
        directory = tempfile.TemporaryDirectory()
        defer(directory.cleanup)
        self.directory = pathlib.Path(directory.name)
        (self.directory / "etc").mkdir()
        self.program, self.planes = str(pathlib.Path(program).resolve()), planes
        holder = spawn(["unshare", "-rnm", "sh", "-c", ENTER, self.directory])
        said = holder.stdout.readline()
        if said.startswith("unshare:"):
            raise Skip(said.strip())
        equal(said, "ready\n")
        self.enter = ["nsenter", "-t", str(holder.pid), "-U", "-n", "-m",
                      "--preserve-credentials"]
        near = ["netns add far"]
        far = ["link set lo up", "link add switch up type bridge"]
        for name, addresses in ports.items():
            near += [f"link add {name} up type veth peer name {name} netns far"]
            near += [f"address add {address} dev {name}" for address in addresses.split()]
            far += [f"link set {name} master switch up"]
        self.sh(f"{batch(near)}; {batch(far, '-n far')}; {batch(commands)}")

    def sh(self, command):
        return run([*self.enter, "sh", "-ec", command]).stdout

    def ip(self, *commands):
        self.sh(batch(commands))

    def far(self, *commands):
        self.sh(batch(commands, "-n far"))

    def listen(self, address, port, far=False, udp=False):
        server = spawn([*self.enter, *["ip", "netns", "exec", "far"] * far, "python3", "-c", f"""
import socket
s = socket.socket({10 if ':' in address else 2}, {1 + udp})
s.bind(({address!r}, {port}))
{udp} or s.listen()
print("ready", flush=True)
input()"""])
        equal(server.stdout.readline(), "ready\n")

    def run(self, *arguments, planes=None):
        path = self.directory / "planes.yaml"
        path.write_text(planes or self.planes or "")
        return run([*self.enter, self.program, *arguments,
                    *["--map", path] * bool(planes or self.planes)], check=False)

    def audit(self, *arguments, planes=None):
        return Audit(self.run("audit", "--json", *arguments, planes=planes))

    def mend(self, code, gateways=(), **wanted):
        """Finds @code alone, runs its fix as printed, and sees the node pass."""
        finding = self.audit().sole(code, **wanted)
        self.apply(finding, gateways)
        self.audit().quiet()
        return finding

    def apply(self, finding, gateways=()):
        commands = re.search(r": ((ip|own|sysctl)\b.*)", finding["fix"])[1]
        for gateway in gateways:
            commands = commands.replace("GATEWAY", gateway, 1)
        self.sh(commands)


def batch(commands, options=""):
    return "printf '%s\\n' " + " ".join(f"'{c}'" for c in commands) + f" | ip {options} -batch -"


class Audit:
    """Only these groups' checks and findings: veths are no hardware to judge."""

    def __init__(self, done):
        assert done.stdout.startswith("{"), done.stdout
        self.whole, self.exit = json.loads(done.stdout), done.returncode
        self.checks = [c for c in self.whole["checks"] if c["group"] in GROUPS]
        codes = {c["code"] for c in self.checks}
        self.findings = [f for f in self.whole["findings"] if f["code"] in codes]

    def check(self, name, subject=None):
        return only(self.checks, name=name, subject=subject)

    def quiet(self):
        equal(self.findings, [])
        return self

    def sole(self, code, **wanted):
        only(self.findings)
        return only(self.findings, code=code, **wanted)
