#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-only
"""The module under DKMS 2.8, 3.0 and 3.2, always for a kernel that is not the running one."""
import shutil

from lib import lab, tap
from lib.lab import System
from lib.tap import contains, equal

DKMS_RELEASES = "5.10", "6.12", "newest"
LEFT = "find /usr/src /var/lib/dkms /lib/mod* /etc -iname '*planestat*'"


def install(system):
    return system.sh(f"make -s -C /src install-dkms KERNEL={system.release}")


def update_kernel(system):
    """What the kernel's package runs as it is installed."""
    return system.sh(f"/etc/kernel/postinst.d/dkms {system.release}")


def about(system, field):
    return system.sh(f"modinfo -k {system.release} -F {field} planestat")


def boot(system, case, **settings):
    lab.slowly(["tests/lab/mkmodules", "build", system.series])
    system.sh(f"cd /; tar -cf /out/installed.tar usr/lib/modules/{system.release}/updates "
              "usr/lib/modprobe.d")
    system.boot("installed", case, **settings)


def test_a_kernel_update_builds_it_and_removal_leaves_nothing():
    for series in DKMS_RELEASES:
        system = System(series)
        system.sh("make -s -C /src install-module-source; dkms add /usr/src/planestat-*")
        update_kernel(system)
        contains(about(system, "depends"), "ib_core")
        system.sh("make -s -C /src uninstall-dkms")
        equal(system.sh(LEFT), "")


def test_it_follows_from_one_kernel_to_the_next():
    system = System("6.1")
    install(system)
    system.release = lab.ask("release 6.12")
    update_kernel(system)
    contains(about(system, "vermagic"), system.release)
    install(system)
    equal(system.sh("dkms status").count("installed"), 2)


def test_an_unsupported_kernel_is_still_installed():
    for series in DKMS_RELEASES:
        system = System(series)
        system.sh("sed -i s/ib_client/ib_user/ /usr/src/linux-headers-*/include/rdma/ib_verbs.h;"
                  "make -s -C /src install-module-source; dkms add /usr/src/planestat-*")
        said = update_kernel(system)
        # DKMS 3.2 keeps even that in its log.
        assert "planestat: the module does not build for" in said or series == "newest", said
        contains(about(system, "description"), "did not build")
        contains(system.sh("cat /var/lib/dkms/planestat/*/*/*/log/make.log"), "ib_client")
        if series == "6.12":
            boot(system, "placeholder")


def test_it_is_signed_and_loads_where_that_is_enforced():
    system = System("6.1")
    install(system)
    contains(about(system, "signer"), "DKMS module signing key")

    # No one is at the console to enrol that key, so it takes one that this firmware has.
    for kind in "key", "pem":
        shutil.copy(f"/usr/share/ovmf/PkKek-1-snakeoil.{kind}", f"{system.files}/oil.{kind}")
    system.sh("openssl rsa -in /oil.key -passin pass:snakeoil -out /var/lib/dkms/mok.key;"
              "openssl x509 -in /oil.pem -outform DER -out /var/lib/dkms/mok.pub")
    install(system)
    boot(system, "signed", LAB_EFI="/usr/share/OVMF/OVMF_VARS_4M.snakeoil.fd")


def test_vendor_ofed():
    system = System("6.12")
    lab.ask(f"unpack_source 6.12 {system.files}/linux --strip-components=1 "
            "linux-source-6.12/{drivers/infiniband,include/rdma,include/uapi/rdma}")
    system.sh(f"/src/tests/lab/mkofed {system.release}")

    # Headers that are another build's would give a module that loads, and misreads.
    system.sh("cd /usr/src; mv ofa_kernel-dkms away; mkdir ofa_kernel/default;"
              f"sed 's/^0x./0xx/' away/*/{system.release}/Module.symvers "
              ">ofa_kernel/default/Module.symvers")
    contains(install(system), "does not build")
    contains(system.sh("cat /var/lib/dkms/planestat/*/*/*/log/make.log"), "is a vendor's")

    system.sh("cd /usr/src; mv away ofa_kernel-dkms")
    install(system)
    boot(system, "vendor")

    # The other kernel still has its own ib_core.
    system.release = lab.ask("release 6.1")
    update_kernel(system)
    contains(about(system, "depends"), "ib_core")


def test_it_compiles_for_arm64():
    system = System("6.1")
    contains(system.sh(f"""
        dpkg --add-architecture arm64; apt-get -qq update
        apt-get -qq install --no-install-recommends gcc-aarch64-linux-gnu file >/dev/null
        cd /tmp; apt-get -qq download linux-headers-{system.release.replace("amd64", "arm64")}:arm64
        dpkg-deb --fsys-tarfile *.deb | tar -xC / ./usr/src
        cp -r /src/{{Kbuild,dkms.conf,include,kmod}} .
        make -s -j2 -C /usr/src/linux-headers-*-arm64 M=/tmp ARCH=arm64 \\
            CROSS_COMPILE=aarch64-linux-gnu- KCFLAGS=-Werror modules
        file planestat.ko"""), "ARM aarch64")


tap.main()
