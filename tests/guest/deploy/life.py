# SPDX-License-Identifier: GPL-2.0-only
"""A node's life under systemd, for tests/slow/deploy.py. $WAY is how it gets planestat."""
import glob
import os
import shutil
import signal

from lib import jobs, metrics, openings, rdma, sandbox, tap
from lib.network import MGMT
from lib.product import ask, finding_of, lab_map, planestat
from lib.shell import read, run, sh, write
from lib.tap import contains, equal, eventually, has, only

MAP = "/etc/planestat/planes.yaml"
OLD, NEW = os.environ["VERSIONS"].split()
PACKAGES = os.environ["WAY"] == "packages"
APT = "DEBIAN_FRONTEND=noninteractive apt-get -qqy --no-install-recommends"


def slowly(command):
    return run(command, timeout=900).stdout


def install(version, module):
    if PACKAGES:
        slowly(f"{APT} install /root/planestat{'-dkms' * module}_{version}_*.deb"
               + " linux-headers-amd64" * module)
    elif module:
        slowly(f"make -C /root/{version} install-dkms")
    else:
        slowly(f"make -C /root/{version} install && systemctl daemon-reload && "
               "systemctl enable planestat && systemctl restart planestat")


def service(name):
    return sh(f"systemctl show --value -p {name} planestat").strip()


def layers():
    answer = ask("doctor")
    equal(answer["blind"], [])
    return {check["name"] for check in answer["checks"] if check["available"]}


def leak(job):
    """By a job that has the verbs device's node, and no right to open it."""
    sandbox.device_cgroup(1)
    rank = jobs.Rank(f"{sandbox.CGROUP}1/slurmstepd.scope/job_{job}/step_0")
    rank.call(jobs.send, MGMT.b, 2 << 20, opening=openings.NCCL)
    finding = finding_of(rank.pid)
    has(finding, code="gpu-leak-tcp", job=job, severity="fault", cause_observed=True)
    contains(finding["cause"], "device cgroup denies it")


def test_first_boot_installs_with_no_compiler():
    equal(bool(shutil.which("gcc")), not PACKAGES)
    install(OLD, module=False)
    has({key: service(key) for key in ("ActiveState", "UnitFileState")},
        ActiveState="active", UnitFileState="enabled")
    assert layers() >= {"agent", "packets", "owners", "verbs"}, planestat("doctor").stdout
    assert "planestat" not in sh("ss -ltnp")
    sh("systemctl reload planestat")


def test_first_boot_reloads_a_map_and_catches_a_leak():
    os.makedirs("/etc/planestat", exist_ok=True)
    write(MAP, "planes: [")
    assert run("systemctl reload planestat", check=False).returncode
    write(MAP, read("/src/tests/guest/planes.yaml") + "thresholds: {leak_bytes: 1 MiB}\n")
    sh("systemctl reload planestat")
    eventually(lambda: contains(layers(), "map"))
    leak(401)


def test_first_boot_takes_options_and_a_cpu():
    write("/etc/default/planestat", f'PLANESTAT_OPTIONS="--listen {metrics.ADDRESS} --group adm"\n')
    sh("mkdir /run/systemd/system/planestat.service.d")
    write("/run/systemd/system/planestat.service.d/test.conf",
          "[Service]\nCPUAffinity=1\nWatchdogSec=8\n")
    sh("systemctl daemon-reload && systemctl restart planestat")
    equal(metrics.values(metrics.scrape(), "build_info", version=OLD), [1])
    contains(read(f"/proc/{service('MainPID')}/status"), "Cpus_allowed_list:\t1\n",
             "NoNewPrivs:\t1")
    contains(planestat("events", user=1234, group=1234, extra_groups=[4]).stdout, "GPU traffic")
    assert float(sh("systemd-analyze security planestat").split(": ")[-1].split()[0]) < 5


def test_first_boot_is_restarted_when_it_hangs_or_dies():
    for restarts, number in enumerate([signal.SIGSTOP, signal.SIGKILL], 1):
        os.kill(int(service("MainPID")), number)
        eventually(lambda: equal((service("NRestarts"), service("ActiveState")),
                                 (str(restarts), "active")), 150)
    contains(sh("journalctl -u planestat"), "Watchdog timeout")
    sh("systemctl stop planestat")
    assert not os.path.exists("/sys/fs/bpf/planestat")
    sh("systemctl start planestat")


def test_first_boot_adds_the_module():
    install(OLD, module=True)
    assert "module" not in layers()
    sh("modprobe planestat")
    has(eventually(lambda: finding_of(rdma.connect(MGMT).pid)), code="gpu-leak-rdma")


def test_second_boot_finds_all_running():
    assert layers() >= {"agent", "map", "packets", "owners", "verbs", "module"}
    contains(planestat("findings", "--job", "401").stdout, "gpu-leak-tcp")
    leak(402)


def test_second_boot_upgrades():
    planes = lab_map()
    for module in False, True:
        install(NEW, module)
    if not PACKAGES:
        sh("rmmod planestat && modprobe planestat")
    equal((read("/sys/module/planestat/version"), read(MAP)), (NEW + "\n", planes))
    equal(only(sh("dkms status").splitlines()).split(",")[0], f"planestat/{NEW}")
    equal(metrics.values(metrics.scrape(), "build_info", version=NEW), [1])
    eventually(lambda: contains(layers(), "module"))
    for job in "401", "402":
        contains(planestat("findings", "--job", job).stdout, "gpu-leak-tcp")


def test_second_boot_purges():
    # Just after a crash is the worst time.
    os.kill(int(service("MainPID")), signal.SIGKILL)
    slowly(f"{APT} purge planestat planestat-dkms" if PACKAGES else
           f"make -C /root/{NEW} uninstall uninstall-dkms && "
           "rm -r /etc/planestat /etc/default/planestat /var/lib/planestat /run/planestat")
    equal(sh("find / /run /sys/fs/bpf -xdev -path /root -prune -o -iname '*planestat*' -print"), "")
    equal(glob.glob("/sys/module/planestat"), [])
    equal(sh("tc filter show dev mgmt0 egress; pgrep -x planestat || true"), "")
    assert "planestat" not in read(f"/lib/modules/{os.uname().release}/modules.dep")


tap.main()
