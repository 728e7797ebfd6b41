#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-only
"""The reporting commands on a node made of files, and the command line itself."""
import tempfile

from lib import tap
from lib.shell import read, run, sh
from lib.tap import contains, equal, has, only
from tree import PLANESTAT, Tree, small_node

UNKNOWN = {"tx_bytes": None, "rx_bytes": None}


def counts(tx, rx):
    return {"tx_bytes": tx, "rx_bytes": rx}


def test_status_needs_no_configuration():
    answer = small_node().ask()
    has(answer, exit=0, map={"path": None, "inferred": True})
    # A bond's members once each; hardware counts words of four bytes; 64 bits survive JSON.
    equal([(p["name"], p["ip"], p["rdma"]) for p in answer["planes"]],
          [("inband", counts(30, 3), counts(0, 0)),
           ("storage", counts(500, 600), counts(100, 200)),
           ("compute", counts(0, 0), counts(2**62 + 4, 12))])
    equal({p["misrouted"]["flows"] for p in answer["planes"]}, {None})
    has(only(answer["ports"], device="mlx5_1"), netdev="ib0", port=1, pci="0000:2a:00.0")


def test_table_has_human_units():
    contains(small_node().run().stdout, "4.0 EiB", "600 B", "eth1 (bond0)", "inferred")


def test_unreadable_counter_is_unknown_and_costs_no_other_plane():
    tree = small_node()
    tree.write("sys/class/infiniband/mlx5_3/ports/1/counters", port_xmit_data="N/A (no PMA)")
    answer = tree.ask()
    has(only(answer["ports"], device="mlx5_3"), rdma=counts(None, 8))
    has(only(answer["planes"], name="compute"), rdma=counts(None, 12))
    has(only(answer["planes"], name="storage"), rdma=counts(100, 200))


def test_efa_counts_bytes():
    tree = Tree()
    tree.write(tree.hca("efa_0", "0000:10:00.0") / "hw_counters", tx_bytes=7, rx_bytes=9)
    has(only(tree.ask()["ports"]), rdma=counts(7, 9))


def test_all_five_roles_and_a_shared_port():
    answer = small_node().ask(planes="""planes:
      oob: {subnets: [192.0.2.224/27]}
      inband: {ports: [bond0]}
      external: {ports: [bond0]}
      lustre: {role: storage, ports: [ib0]}
      compute: {ports: [mlx5_3, mlx5_0]}
    """)
    # What nothing can observe or split is unknown, and not zero.
    equal([(p["name"], p["role"], p["ip"]["tx_bytes"]) for p in answer["planes"]],
          [("oob", "oob", None), ("inband", "inband", 30), ("external", "external", None),
           ("lustre", "storage", 500), ("compute", "compute", 0)])
    has(only(answer["ports"], netdev="eth0"), planes=["inband", "external"])


def test_absent_port_is_a_finding_and_stops_nothing():
    tree = small_node()
    planes = "planes:\n  inband: {ports: [bond0]}\n  compute:\n    ports: [mlx5_7]"
    has(only(tree.ask(planes=planes)["planes"], name="compute"), rdma=UNKNOWN)
    answer = tree.ask("findings", planes=planes)
    has(answer, exit=2)
    has(only(answer["findings"]), code="port-missing", peers=[], pids=[], job=None, bytes=None)
    contains(answer["findings"][0]["evidence"], "planes.yaml:4")


def test_files_cannot_show_leaks_so_it_cannot_tell():
    tree = small_node()
    for command in "findings", "flows", "qps":
        answer = tree.ask(command)
        has(answer, exit=3, **{command: []})
        contains(answer["blind"][0]["reason"], "--root")
    contains(tree.run("findings").stdout, "Cannot tell")
    equal([c["name"] for c in tree.ask("doctor")["checks"] if c["available"]],
          ["ip_counters", "rdma_counters"])


def test_names_stay_text():
    tree = Tree()
    tree.netdev("a\x1b[31m\"\udcff", "0000:01:00.0")
    has(only(tree.ask()["ports"]), netdev='a?[31m"?')
    contains(tree.run().stdout, 'a?[31m"?')


def test_bad_usage_is_exit_3_with_a_correction():
    for arguments, message in [
        (["stauts"], 'did you mean "status"'),
        (["map", "lod"], 'did you mean "map load"'),
        (["--jsno"], 'did you mean "json"'),
        (["--map"], "--map needs a value"),
        (["status", "--cleanup"], "status does not take --cleanup"),
        (["agent", "--disable", "packets,modul"], 'did you mean "module"'),
        (["agent", "--group", "no such group"], "no group"),
        (["--root", "/nonexistent"], "/nonexistent/sys"),
        (["map", "check", "/nonexistent"], "cannot read /nonexistent: No such file"),
        (["map", "check", "/"], "cannot read /: Is a directory"),
    ]:
        done = run([PLANESTAT, *arguments], check=False)
        contains(done.stdout, message)
        equal(done.returncode, 3)
    contains(run([PLANESTAT, "--help"]).stdout, "findings", "--disable LIST")


def test_failed_write_is_an_error():
    done = run(f"{PLANESTAT} --root {small_node().root} >/dev/full", check=False)
    equal(done.returncode, 3)


def test_completion_offers_commands_and_only_their_own_options():
    def complete(line):
        script = ('. packaging/completion.bash; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1));'
                  '_planestat "$1"; echo "${COMPREPLY[@]}"')
        return sh(["bash", "-c", script, "bash", "build/planestat", *line.split(" ")]).split()

    for line, offers in [("f", ["findings", "flows"]), ("map ", ["init", "check", "load"]),
                         ("check --", ["--json", "--style"]), ("map init --r", ["--root"]),
                         ("bench --lo", ["--loopback"]),
                         ("check --style n", ["nagios", "nhc", "npd"]),
                         ("diff gpu", []), ("--sn", ["--snapshot"])]:
        equal((line, complete(line)), (line, offers))


def test_install_has_a_page_for_each_command_and_uninstall_leaves_no_file():
    with tempfile.TemporaryDirectory() as root:
        make = ["env", "-u", "MAKEFLAGS", "make", "-s", f"DESTDIR={root}", "PREFIX=/opt/ps"]
        sh([*make, "install"])
        contains(sh(f"{root}/opt/ps/bin/planestat --version"), "planestat")
        contains(read(f"{root}/opt/ps/lib/systemd/system/planestat.service"),
                 "ExecStart=/opt/ps/bin/planestat agent")
        for page, words in ("", "planes.yaml"), ("-map-load", "EXAMPLES"), ("-bench", "loopback"):
            contains(read(f"{root}/opt/ps/share/man/man1/planestat{page}.1"), words)
        sh([*make, "uninstall"])
        equal(sh(f"find {root} ! -type d"), "")


tap.main()
