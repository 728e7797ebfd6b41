#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-only
"""The history: what the agent records, who may read it, and what a bad disk or file does to it."""
import contextlib
import glob
import os
import signal
import sqlite3
import time

from lib import fakehca, rdma, tap
from lib.network import MGMT, RAIL1, add_link, add_vlan
from lib.product import NOBODY, SANITIZED, Agent, ask, lab_map, load_module, planestat
from lib.shell import ip, read, run, stop, write
from lib.tap import contains, defer, equal, eventually, has, only, slow
from lib.traffic import MIB

DIRECTORY = "/var/lib/planestat"
FILE = DIRECTORY + "/history.db"
NO_HOOKS = ["--disable", "packets,owners"]


def empty_history(size="40m"):
    """Hides what earlier agents recorded, until the case ends."""
    os.makedirs(DIRECTORY, exist_ok=True)
    run(["mount", "-t", "tmpfs", "-o", f"size={size}", "history", DIRECTORY])
    defer(run, ["umount", DIRECTORY])


def start(*arguments, ports=None):
    return Agent(*arguments, program=SANITIZED,
                 planes=ports and lab_map(f"  external: {{ports: [{ports}]}}\n"))


def events(*arguments, **who):
    return ask("events", *arguments, **who)["events"]


def recorded(*texts):
    """Waits for an event that contains each text, and returns all the events."""
    def check():
        found = events()
        contains("\n".join(event["text"] for event in found), *texts)
        return found

    return eventually(check)


def sql(script):
    with contextlib.closing(sqlite3.connect(FILE)) as db:
        db.executescript(script)


def test_links_addresses_routes_and_rules():
    empty_history()
    add_link("spare0", "type dummy")
    ip("link set spare0 up", "address add 192.0.2.129/30 dev spare0")
    start(*NO_HOOKS, ports="spare0")
    ip("address replace 192.0.2.129/30 dev spare0 valid_lft 900 preferred_lft 900",
       "rule add from 192.0.2.129 lookup 103 priority 77", "rule del priority 77",
       "route add default via 192.0.2.130 table 103",
       "route add 2001:db8:9::/64 dev spare0", "route del 2001:db8:9::/64",
       "link set spare0 mtu 1400", "link set spare0 down", "link set spare0 up",
       "link set spare0 down", "address del 192.0.2.129/30 dev spare0")
    add_vlan("192.0.2.133")
    found = recorded(
        "source rule for spare0 removed: priority 77 from 192.0.2.129/32 lookup 103",
        "default route via 192.0.2.130 dev spare0 table 103 added",
        "route to 2001:db8:9::/64 dev spare0 metric 1024 removed",
        "spare0 MTU changed from 1500 to 1400",
        "spare0 down: turned off on this node (2 times today)",
        "mgmt0.100 address 192.0.2.133/30 added",
        "rxe_mgmt:1 GID for 192.0.2.133 added at index")
    assert only(found, kind="link-up", netdev="spare0")["duration_ms"] >= 0
    has(only(found, kind="address", netdev="spare0"), device=None, port=None, duration_ms=None,
        text="spare0 address 192.0.2.129/30 removed")


def test_gid_that_moves_and_a_flap_too_quick_for_a_notification():
    empty_history()
    add_link("spare0", "type dummy")
    ip("link set spare0 up")
    start(*NO_HOOKS, ports="spare0")
    own, other = f"{RAIL1.a}/25 dev rail1", "192.0.2.137/30 dev rail1"
    defer(ip, f"address del {other}", f"address del {own}", f"address add {own}")
    ip(f"address del {own}", f"address add {other}", f"address add {own}",
       *["link set spare0 carrier off", "link set spare0 carrier on"] * 3)
    recorded(f"rxe_rail1:1 GID for {RAIL1.a} moved from index", "3 times")


def infiniband(*names):
    fakehca.load()
    hcas = [fakehca.add(name, mode="ib", netdev=None) for name in names]
    hcas[0].set(lid=7, sm_lid=1)
    return hcas


@slow
def test_infiniband_port_is_polled_past_a_driver_that_hangs():
    empty_history()
    hca, stuck = infiniband("mlx5_0", "mlx5_1")
    start(*NO_HOOKS)
    stuck.fault("query_port", "hang")
    before = stuck.queries()["query_port"]
    hca.set(lid=9, sm_lid=4)
    hca.add(link_downed=1)
    recorded("mlx5_0:1 LID changed from 7 to 9", "mlx5_0:1 subnet manager changed from LID 1 to 4",
             "mlx5_0:1 went down and came back between two readings")
    assert stuck.queries()["query_port"] <= before + 2


def test_with_the_module_an_outage_is_timed_and_a_flap_is_not_missed():
    empty_history()
    hca, = infiniband("mlx5_0")
    load_module()
    agent = start(*NO_HOOKS)
    hca.set(up=0)
    recorded("mlx5_0:1 down")
    hca.set(up=1)
    up = only(recorded("mlx5_0:1 up"), kind="link-up", device="mlx5_0", port=1)
    assert 0 < up["duration_ms"] < 60000, up

    agent.process.send_signal(signal.SIGSTOP)
    os.waitpid(agent.process.pid, os.WUNTRACED)
    hca.set(up=0)
    hca.set(up=1)
    agent.process.send_signal(signal.SIGCONT)
    eventually(lambda: equal(any(event["kind"] == "link-flap" or "flapped" in event["text"]
                                 for event in events()), True))


def test_pods_are_ignored_and_a_storm_of_routes_is_counted():
    empty_history()
    add_link("spare0", "type dummy")
    ip("link set spare0 up")
    agent = start(*NO_HOOKS, ports="spare0")
    add_link("pod0", "type veth peer name pod1")
    ip("link set pod0 up", "link set pod1 up", "address add 192.0.2.141/30 dev pod0",
       *(f"route add 2001:db8:8:{n}::/64 dev pod0" for n in range(150)),
       *(f"route add 2001:db8:9:{n}::/64 dev spare0" for n in range(150)), "link set spare0 down")
    recorded("spare0 down")
    agent.stop()
    found = events()
    equal([event for event in found if "pod" in event["text"]], [])
    routes = sum(event["kind"] == "route" for event in found)
    left_out = sum(int(event["text"].split()[0]) for event in found if event["kind"] == "gap")
    assert 100 <= routes <= 103, routes
    # Each was removed again with the link.
    equal(routes + left_out, 300)


def test_findings_survive_a_crash_and_only_the_group_reads_them():
    empty_history()
    member = {**NOBODY, "extra_groups": ["adm"]}
    agent = start("--group", "adm", *NO_HOOKS)
    program = "/tmp/'); --\x1b[2J%n"
    os.symlink(rdma.QPMAKE, program)
    defer(os.unlink, program)
    job = rdma.connect(MGMT, program=program)
    has(only(recorded("gpu-leak-rdma"), kind="finding-raised"), device="rxe_mgmt")
    stop(job)
    time.sleep(2.5)  # Until the next poll, the queue pair would raise the finding again.
    agent.reload(lab_map("  external: {ports: [absent0]}\n"))
    recorded("cleared after", f"(pid {job.pid})", "port-missing")
    agent.crash()

    table = planestat("events", "--since", "1h", **member)
    equal(table.returncode, 0)
    contains(table.stdout, "agent started", "'); --?[2J%n", "No agent is running")
    refused = planestat("events", **NOBODY)
    equal(refused.returncode, 3)
    contains(refused.stdout, "only root and the agent's --group")

    start(*NO_HOOKS).stop()
    contains(only(events(), kind="gap")["text"], "the last agent recorded no stop")
    has(events()[-1], kind="agent-stop")
    equal(planestat("events", **member).returncode, 3)


def test_full_or_locked_disk_leaves_a_recorded_gap():
    empty_history("1m")
    add_link("spare0", "type dummy")
    agent = start(*NO_HOOKS, ports="spare0")
    recorded("agent started")
    run(f"cat /dev/zero >{DIRECTORY}/filler", check=False)
    ip("link set spare0 mtu 1400")
    eventually(lambda: contains(agent.log(), "not recording the history"))
    answer = ask("events")
    has(answer, exit=3, agent={"running": True})
    contains(only(answer["blind"])["reason"], "full")
    os.unlink(DIRECTORY + "/filler")
    recorded("MTU changed from 1500 to 1400", "the history could not be written for")

    with contextlib.closing(sqlite3.connect(FILE, timeout=30)) as db:
        db.execute("BEGIN IMMEDIATE")
        ip("link set spare0 mtu 1300")
        agent.reload(agent.planes)
    recorded("MTU changed from 1400 to 1300", "reloaded the map")
    eventually(lambda: has(ask("events"), exit=0, blind=[]))


@slow
def test_oldest_go_at_the_cap_and_since_selects():
    empty_history()
    contains(planestat("events").stdout, "no history")
    agent = start(*NO_HOOKS)
    agent.stop()
    sql(f"""WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 4400)
            INSERT INTO events (time_ms, kind, text)
            SELECT {time.time() - 3 * 3600:.0f} * 1000, 'old', zeroblob(4000) FROM n""")
    assert os.path.getsize(FILE) > 17 * MIB
    agent.start()
    agent.stop()
    recent = events("--since", "2h")
    only(recent, kind="agent-start")
    assert all(event["kind"] != "old" for event in recent), recent[:3]
    kinds = [event["kind"] for event in events("--since", "4h")]
    assert kinds[0] == "old" and 3500 < kinds.count("old") < 4096, kinds.count("old")
    equal(planestat("events", "--since", "yesterday").returncode, 3)


def test_damaged_file_is_set_aside_and_a_newer_one_left_alone():
    empty_history()
    write(FILE, "not a database\n" * 100)
    contains(planestat("events").stdout, "is damaged")
    agent = start(*NO_HOOKS)
    agent.stop()
    aside, = glob.glob(FILE + ".damaged-*[0-9]")
    equal(read(aside), "not a database\n" * 100)
    contains(only(events(), kind="gap")["text"], aside)

    sql("PRAGMA user_version = 2")
    with open(FILE, "rb") as file:
        before = file.read()
        agent.start()
        eventually(lambda: contains(agent.log(), "has format 2"))
        refused = planestat("events")
        agent.stop()
        file.seek(0)
        assert file.read() == before
    equal(refused.returncode, 3)
    contains(refused.stdout, "has format 2")
    equal(glob.glob(FILE + ".damaged-*[0-9]"), [aside])
    os.unlink("/run/planestat/history.failure")


tap.main()
