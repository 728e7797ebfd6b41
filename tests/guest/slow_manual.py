#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-only
"""Each planestat command that the manual or the help shows, with the lab's names for its own."""
import glob
import os
import re
import shutil

from lib import bench, jobs, openings, tap
from lib.network import MGMT
from lib.product import LAB_MAP, Agent, load_module
from lib.shell import read, run, sh
from lib.tap import equal

NAMES = {"gpu043": "b", "mlx5_0": "rxe_rail0", "bond0": "mgmt0", "/lustre/t": "/tmp/t",
         "count=20000": "count=20",
         "/var/lib/prometheus/node-exporter": ".", "/shared/": "./", "h100.yaml": LAB_MAP,
         "sudo ": ""}
# What comes before the command is a prompt, or another program that starts it.
SHOWN = re.compile(r"""^(?: {4}|\$ |(?=sudo ))(?:\w+\$ |clush .*? ')?"""
                   r"""((?:sudo |eval "\$\(|[A-Z_]+=\S+ )?planestat(?: .*)?)$""", re.M)
# These are refused beside an agent.
ALONE = re.compile("planestat (agent|map load)")


def from_the_manual():
    for page in ["/src/README.md", *sorted(glob.glob("/src/docs/*.md"))]:
        for line in SHOWN.findall(read(page)):
            # A synopsis is no command, and the lab has no jq.
            if "[--" not in line:
                yield re.sub(r"\s+#.*| \| jq.*", "",
                             line).removesuffix("'" * line.count("$(hostname"))


def from_the_help():
    for command in re.findall(r"^  ([a-z]+(?: [a-z]+)?)  ", sh("planestat --help"), re.M):
        yield sh(f"planestat {command} --help").splitlines()[-1].strip()


def setup():
    global agent
    load_module()
    agent = Agent(inferred=True)
    jobs.Rank(jobs.slurm(88177)).call(jobs.send, MGMT.b, 20 << 20, opening=openings.NCCL)
    os.makedirs("/tmp/manual/snap")
    os.chdir("/tmp/manual")
    sh("planestat snapshot | tee gpu042.json snap/gpu017.json | sed 's/\"a\"/\"c\"/' | tee "
       "gpu043.json >snap/c.json")
    shutil.copy(LAB_MAP, "planes.yaml")


def complaint(command):
    """Those that run until they are stopped are stopped. Any verdict will do."""
    endless = re.search(r"planestat (top|trace|agent|bench --listen|bench .*--failover)", command)
    for theirs, ours in NAMES.items():
        command = command.replace(theirs, ours)
    if "planestat bench b" in command:
        bench.listen()
    if ALONE.search(command):
        agent.stop()
    if "planestat top" in command:
        command = f"script -qefc '{command}' /dev/null"
    done = run(["timeout", "-sINT", "10" if endless else "100", "bash", "-c", command], check=False)
    if done.returncode in ([124] if endless else [0, 1, 2]) or (
            done.returncode == 3 and not re.search("^planestat: (?!listening)", done.stdout, re.M)):
        return None
    return command, done.returncode, done.stdout[-300:]


def test_every_one_runs():
    commands = sorted({*from_the_manual(), *from_the_help()},
                      key=lambda line: (bool(ALONE.search(line)), line))
    assert len(commands) > 40, commands
    complaints = []
    for command in commands:
        tap.enter_scope()
        complaints.append(complaint(command))
        tap.leave_scope()
    equal([each for each in complaints if each], [])


tap.main(setup)
