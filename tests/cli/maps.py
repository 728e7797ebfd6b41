#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-only
"""Plane maps as people write and save them."""
import random
import re

from lib import tap
from lib.shell import read
from lib.tap import contains, equal
from tree import small_node

CLEAN = """\
planes:
  inband:                 # the bond
    ports: [bond0]
    subnets: [192.0.2.0/24]
  lustre:
    role: storage
    ports: ["0000:2a:00.0"]
    subnets: [198.51.100.0/24, "2001:db8:5::/48"]
    services: [beegfs, 9000-9010/tcp]
  compute:
    ports: [mlx5_0, mlx5_3]
    transport: rdma
    mtu: 4200
spare: [mlx5_2]
thresholds:
  leak_bytes: 32 MiB
"""


def test_saved_another_way_it_reads_the_same():
    tree = small_node()
    wanted = tree.ask(planes=CLEAN)
    for planes in [
        CLEAN.replace("\n", "\r\n"), "\ufeff" + CLEAN, CLEAN.encode("utf-16"), CLEAN.rstrip(),
        CLEAN.replace("\n", "  \n\n"), "---\n" + CLEAN + "...\n", CLEAN.replace("2a:", "2A:"),
        CLEAN.replace("ports", "Ports").replace("compute", "Compute").replace("rdma", "RDMA"),
        CLEAN.replace("[bond0]", "bond0"), CLEAN.replace("[bond0]", "\n      - bond0"),
    ]:
        equal(tree.ask(planes=planes), wanted)


def test_each_mistake_gets_its_line_cause_and_correction():
    tree = small_node()
    for old, new, line, message in [
        ("planes:", "```yaml\nplanes:", 1, "Markdown fence"),
        ("planes:", "plains:", 1, 'did you mean "planes"'),
        ("planes:\n", "inband:\nplanes:\n", 1, 'indent it under "planes:"'),
        ("  inband:", "  inbnad:", 2, 'did you mean "inband"'),
        ("    ports: [bond0]", "\tports: [bond0]", 3, "tab"),
        ("    ports: [bond0]", "    port: [bond0]", 3, 'did you mean "ports"'),
        ("    ports: [bond0]", "    colour: red", 3, "expected one of: role, ports"),
        ("[bond0]", "[bond0", 3, "a ] may be missing"),
        ("[bond0]", "bond0, eth1", 3, "write a list"),
        ("[bond0]", "[*0]", 3, "put quotes"),
        ("[bond0]", "[eth[01]]", 3, "put quotes"),
        ("    ports: [bond0]", "    role: compute", 3, "rename it"),
        ("192.0.2.0/24", "192.0.2.11/24", 4, "did you mean 192.0.2.0/24"),
        ("192.0.2.0/24", "192.0.2.0/33", 4, "from 0 to 32"),
        ("192.0.2.0/24", "192.0.2/24", 4, "not a subnet"),
        ("    role: storage\n", "", 5, 'add "role:"'),
        ("  lustre:", "  inband:", 5, "already given on line 2"),
        ("  lustre:", '  "a\\e[2J":', 5, "letters, digits"),
        ("role: storage", "role: strage", 6, 'did you mean "storage"'),
        ("beegfs", "begfs", 9, 'did you mean "beegfs"'),
        ("9000-9010", "9010-9000", 9, "as in 9000"),
        ("transport: rdma", "transport: roce", 12, "rdma, tcp"),
        ("mtu: 4200", "mtu: jumbo", 13, "68 to 65535"),
        ("mtu: 4200", "services: [nfs]", 13, "only a storage or inband plane"),
        ("mtu: 4200", "speed: 400", 13, "with a unit"),
        ("mtu: 4200", "speed: 50 GB/s", 13, "bits a second"),
        ("mtu: 4200", "width: wide", 13, "as in 4 or x16"),
        ("mtu: 4200", "pfc: [3, 8]", 13, "from 0 to 7"),
        ("mtu: 4200", "dscp: 26\n    traffic_class: 41", 14, "at DSCP 26 and 10"),
        ("mtu: 4200", "ecn: maybe", 13, "true or false"),
        ("mtu: 4200", "bond_mode: 802.3da", 13, 'did you mean "802.3ad"'),
        ("mtu: 4200", "shared_nic: true", 13, "whose role is oob"),
        ("mtu: 4200", "must_reach: [head:22]", 13, "not an endpoint"),
        ("mtu: 4200", "must_reach: ['192.0.2.1:0']", 13, "not an endpoint"),
        ("[bond0]", "[bond0 vlan 4095]", 3, "from 1 to 4094"),
        ("spare: [mlx5_2]", "acceptance: {failover: {by: me}}", 14, "result: passed"),
        ("spare: [mlx5_2]", "acceptance: {link-identity: {}}", 14, 'mean "link_identity"'),
        ("spare: [mlx5_2]", "  spare: [mlx5_2]", 14, "left margin"),
        ("[mlx5_2]", "[mlx5_3]", 14, "line 11 gives it to compute"),
        ("spare:", "---\nspare:", 15, "second document"),
        ("32 MiB", "lots", 16, "as in 65536 or 16 MiB"),
        ("mtu: 4200", "allow: {peer: [192.0.2.1]}", 13, 'did you mean "peers"'),
        ("mtu: 4200", "allow: {commands: [/usr/bin/rsync]}", 13, 'as in "rsync"'),
        ("spare: [mlx5_2]", "waivers: {code: link-flap}", 14, "start each waiver with a dash"),
        ("spare: [mlx5_2]", "waivers: [{code: link-flap, reason: x}]", 14, 'needs "expires:"'),
        ("spare: [mlx5_2]", "waivers: [{code: slow-rail, expires: 2027-01-31}]", 14,
         'needs "reason:"'),
        ("spare: [mlx5_2]", "waivers: [{code: gpu-leak-tpc}]", 14, 'did you mean "gpu-leak-tcp"'),
        ("spare: [mlx5_2]", "waivers: [{expires: 2027-02-30}]", 14, "is not a date"),
        ("spare: [mlx5_2]", "waivers: [{expires: 31/01/2027}]", 14, "write it as 2027-01-31"),
        (CLEAN, "# nothing\n", 1, "no planes"),
    ]:
        done = tree.run("map", "check", planes=CLEAN.replace(old, new))
        contains(done.stdout, f"{tree.map}:{line}: ", message)
        equal(done.returncode, 3)


def test_limits_are_taken_and_one_more_is_refused():
    tree = small_node()

    def planes(n):
        return "planes:\n" + "".join(f"  rail{i}: {{role: compute}}\n" for i in range(n))

    def listed(key, item):
        return lambda n: "planes: {storage: {%s: [%s]}}" % (key, ",".join(map(item, range(n))))

    def size(n):
        return CLEAN.ljust(n, "#")

    for make, limit in [(planes, 15), (listed("subnets", "'2001:db8:{}::/48'".format), 256),
                        (listed("services", "1{:03}".format), 96),
                        (listed("must_reach", "192.0.2.{}".format), 64),
                        (listed("ports", "eth{}".format), 1024), (size, 256 << 10)]:
        equal(tree.run("map", "check", planes=make(limit)).returncode, 0)
        contains(tree.run("map", "check", planes=make(limit + 1)).stdout, "limit of")
    contains(tree.run("map", "check", planes="[" * 200000).stdout, "limit of")


def test_damaged_maps_are_read_or_refused_and_never_crash():
    tree, rng = small_node(), random.Random(1)
    for _ in range(150):
        planes = bytearray(CLEAN.encode())
        for _ in range(rng.randrange(1, 4)):
            at = rng.randrange(len(planes))
            planes[at:at + rng.randrange(8)] = rng.choice(
                b"|:|\n| |[|{|- |&a |*a|\0|\xff|? |~".split(b"|"))
        done = tree.run("map", "check", planes=bytes(planes))
        assert done.returncode == 0 or (done.returncode == 3 and str(tree.map) in done.stdout), \
            f"{planes}: {done.stdout}"


def test_each_code_in_the_manual_can_be_waived():
    pages = "findings", "causes", "preflight", "audit", "audit-hardware"
    codes = {code for page in pages for line in open(f"docs/{page}.md") if line.startswith("| `")
             for code in re.findall(r"`([a-z]+(?:-[a-z]+)+)`", line.split("|")[1])}
    assert len(codes) > 70
    waivers = "".join(f"- {{code: {code.upper()}, reason: x, expires: 2027-01-31}}\n"
                      for code in codes)
    done = small_node().run("map", "check", planes=f"{CLEAN}waivers:\n{waivers}")
    contains(done.stdout, "The map is valid")


def test_the_manuals_maps_are_valid():
    tree = small_node()
    examples = re.findall(r"```yaml\n(.*?)```", "".join(map(read, [
        "README.md", "docs/plane-map.md", "docs/audit.md"])), re.S)
    assert examples
    for planes in examples:
        contains(tree.run("map", "check", planes=planes).stdout, "The map is valid")


tap.main()
