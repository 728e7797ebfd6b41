#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-only
"""The packages, and a clone, from installation to purge on a fresh Debian under systemd."""
import glob
import re
import shutil

from lib import lab, tap
from lib.lab import System, slowly
from lib.shell import read
from lib.tap import contains, equal

OLD = re.search(r'PACKAGE_VERSION="(.*)"', read("dkms.conf"))[1]
NEW = OLD + ".1"


def setup():
    """Two versions of what is committed. The second is the first with another number."""
    global work
    work = lab.scratch()
    for version in OLD, NEW:
        slowly(f"git clone -q file://$PWD {work}/{version} && "
               f"sed -i 's/{OLD}/{version}/' {work}/{version}/dkms.conf")


def live(system, way):
    disk = f"{system.changes}/disk"
    # Binding the root leaves out what is mounted under it.
    system.sh("mount --bind / /mnt; mke2fs -q -t ext4 -d /mnt /out/disk 4G")
    shutil.move(f"build/lab/{system.release}/disk", disk)
    for boot in "first_boot", "second_boot":
        system.boot("life", boot, f"WAY={way} VERSIONS='{OLD} {NEW}'", LAB_DISK=disk, LAB_CPUS="2",
                    LAB_TIMEOUT="1500")


def test_debs_are_lintian_clean_and_last_a_nodes_life():
    system = System("fresh")
    for version in OLD, NEW:
        slowly(f"make -s -C {work}/{version} deb")
    debs = glob.glob(f"{work}/*/build/packages/*.deb")
    equal(len(debs), 4)
    equal(slowly(["lintian", "--allow-root", "--fail-on", "error,warning", *debs]), "")
    slowly(["install", "-D", "-t", f"{system.files}/root", *debs])
    live(system, "packages")


def test_a_clone_does_too():
    system = System("fresh")
    slowly(f"mkdir {system.files}/root && cp -a {work}/{OLD} {work}/{NEW} {system.files}/root")
    # A compiler is slow under emulation, so the command is built before the first boot.
    system.sh(f"""apt-get -qq install --no-install-recommends make dkms linux-headers-amd64
        for version in {OLD} {NEW}; do cd /root/$version; make -s deps clean; make -s -j2; done""")
    live(system, "clone")


def test_rpms_hold_the_same_files():
    slowly(f"make -s -C {work}/{OLD} rpm")
    for name, files in [
        ("planestat", ["/usr/bin/planestat\n", "/usr/lib/systemd/system/planestat.service",
                       "man1/planestat-bench.1", "completions/planestat", "slurm/epilog"]),
        ("planestat-dkms", [f"/usr/src/planestat-{OLD}/dkms.conf", "modprobe.d/planestat.conf",
                            "kmod/compat/find-ofed"]),
    ]:
        contains(slowly(f"rpm -qlp {work}/{OLD}/build/packages/{name}-{OLD}-1.*.rpm"), *files)


tap.main(setup)
