#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-only
"""planestat trace, and the agent's probes on verbs calls.

A trace takes two seconds to detach here, so the first cases share one, which has no module.
"""
import errno
import json
import os
import signal

from lib import fakehca, nvme, peer, rdma, tap, uverbs
from lib.network import LINKS, RAIL0, RAIL1, STOR, add_rxe
from lib.product import (NOBODY, SANITIZED, Agent, ask, lab_map, load_module, planestat,
                         unload_module)
from lib.shell import finish, read, run, sh, spawn, stop, write
from lib.tap import contains, defer, equal, eventually, has, only, slow
from lib.tracing import VERBSCOST, Trace

MIB = 1 << 20
CONTAINER = "9d3b" * 16
LIFE = [("qp_create", None), ("qp_state", "INIT"), ("qp_state", "RTR"), ("qp_state", "RTS"),
        ("qp_destroy", None)]
hca = trace = old = None


def setup():
    global hca, trace, old
    tap.need_linux("5.15", "verbs probe")
    fakehca.load()
    hca = fakehca.add("mlx5_0", mode="ib")
    old = hca.own_qp()
    trace = Trace(program=SANITIZED)


def alone():
    stop(trace.process)


def opened(device):
    context = uverbs.Context(device)
    defer(context.close)
    return context


def refused(number, function, *args, **options):
    try:
        function(*args, **options)
    except OSError as error:
        equal(error.errno, number)
    else:
        raise AssertionError(f"{function.__name__} did not fail")


def story(source, **wanted):
    return [(e["event"], e.get("state")) for e in source.events(**wanted)
            if e["event"].startswith("qp_")]


def in_cgroup(path, command, root="/sys/fs/cgroup", **who):
    """Runs a command to its end, and removes its cgroups, as Slurm does. Returns its pid."""
    os.makedirs(f"{root}/{path}")
    process = spawn(["sh", "-c", 'read go; exec "$@" </dev/null', "sh", *command], **who)
    write(f"{root}/{path}/cgroup.procs", str(process.pid))
    process.communicate("\n", timeout=60)
    while path:
        os.rmdir(f"{root}/{path}")
        path = os.path.dirname(path)
    return process.pid


def qpmake(link=RAIL0):
    return [rdma.QPMAKE, link.device, rdma.gid_index(link.device, link.a), link.b]


def over_memlock(job):
    """A real client that may not pin its buffer."""
    os.chmod(uverbs.node_of(RAIL0.device), 0o666)
    return in_cgroup(f"slurm/job_{job}/step_0",
                     ["prlimit", "--memlock=65536", "ibv_rc_pingpong", "-d", RAIL0.device,
                      "-s", str(MIB)], **NOBODY)


def probe_runs():
    return sum(program.get("run_cnt", 0) for program in json.loads(sh("bpftool -j prog"))
               if program.get("name", "").startswith("ps_verbs"))


def probes_left():
    return [line for line in read("/sys/kernel/debug/kprobes/list").splitlines()
            if "uverbs" in line or "event_handler" in line]


def test_perftest_with_no_module():
    start = trace.one(event="start")
    has(start, module=False, verbs=True)
    contains(start["not_seen"][0], "kernel clients", "modprobe planestat")

    client = rdma.perftest(RAIL0, "-n", "5", "-s", "65536", "--tclass", "104")
    finish(client)
    has(trace.one(pid=client.pid, event="memory_deregister"), size_bytes=2 * 65536)
    equal(story(trace, pid=client.pid), LIFE)
    has(trace.one(pid=client.pid, event="memory_register"), size_bytes=2 * 65536, memory="host",
        on_demand=False, call="ibv_reg_mr")
    connected = trace.one(pid=client.pid, state="RTR")
    has(connected, device=RAIL0.device, port=1, type="RC", previous_state="INIT", peer=RAIL0.b,
        qpn=trace.one(pid=client.pid, event="qp_create")["qpn"], traffic_class=104,
        gid_index=int(rdma.gid_index(RAIL0.device, RAIL0.a)), command="ib_write_bw", user="root")
    assert connected["latency_ns"] > 0 and connected["peer_qpn"] > 0, connected


def test_ucx_is_traced_and_raises_no_alarm():
    command = ["env", "UCX_TLS=rc_verbs,ud_verbs", f"UCX_NET_DEVICES={RAIL0.device}:1",
               f"UCX_IB_GID_INDEX={rdma.gid_index(RAIL0.device, RAIL0.a)}", "ucx_perftest"]
    peer.call(sh, f"timeout 60 {' '.join(command)} >/dev/null 2>&1 &")
    eventually(lambda: contains(peer.call(sh, "ss -ltn"), ":13337"))
    client = spawn(command + [RAIL0.b, "-t", "put_bw", "-x", "rc_verbs", "-d", f"{RAIL0.device}:1",
                              "-n", "5", "-w", "1"])
    finish(client)
    has(trace.one(pid=client.pid, type="RC", state="RTR"), peer=RAIL0.b)
    assert trace.events(pid=client.pid, event="memory_register")
    equal(trace.events(pid=client.pid, harmless=False), [])


def test_failures_name_their_cause_and_an_owner_that_has_gone():
    trace.process.send_signal(signal.SIGSTOP)
    pid = over_memlock(88177)
    trace.process.send_signal(signal.SIGCONT)
    failure = trace.one(pid=pid)
    has(failure, event="failure", call="ibv_reg_mr", error="ENOMEM", errno=errno.ENOMEM,
        device=RAIL0.device, size_bytes=MIB, memlock_bytes=65536, job=88177, user="nobody",
        command="ibv_rc_pingpong", harmless=False)
    contains(failure["text"], "memlock limit is 64.0 KiB")

    # A peer that never answers ARP.
    assert run([*qpmake(RAIL1)[:-1], "203.0.113.199"], check=False).returncode
    failure = trace.one(error="ETIMEDOUT")
    has(failure, call="ibv_modify_qp", device=RAIL1.device, state="RTR", peer="203.0.113.199",
        memlock_bytes=None)
    assert failure["latency_ns"] > 5e8, failure


def test_kinds_of_memory():
    context = opened(hca.name)
    context.reg_mr(1 * MIB, uverbs.PEER_MEMORY)
    context.reg_mr(2 * MIB)
    context.reg_mr(3 * MIB, access=uverbs.ON_DEMAND)
    context.reg_dmabuf_mr(4 * MIB, 0)
    refused(errno.EBADF, context.reg_dmabuf_mr, 0, -1)
    refused(errno.EBUSY, context.dealloc_pd)
    has(trace.one(call="ibv_dealloc_pd"), error="EBUSY", harmless=False)
    has(trace.one(error="EBADF"), call="ibv_reg_dmabuf_mr", harmless=True)
    equal([(e["size_bytes"] // MIB, e["memory"], e["on_demand"])
           for e in trace.events(device=hca.name, event="memory_register")],
          [(1, "peer", False), (2, "host", False), (3, "host", True), (4, "dma-buf", False)])


def test_devx_queue_pair():
    context = opened(hca.name)
    context.devx(uverbs.DEVX_CREATE_QP, 0x12345)
    refused(errno.EREMOTEIO, context.devx, uverbs.DEVX_TO_RTR, 0x12345, works=False)
    context.devx(uverbs.DEVX_TO_INIT, 0x12345)
    context.devx(uverbs.DEVX_TO_RTR, 0x12345, {45: b"\0\1\2", 57: b"\3", 85: b"\1",
                                               74: b"\xff\xff\xcb\0\x71\x0c"})
    has(trace.one(qpn=0x12345, event="qp_state", state="RTR"), previous_state="INIT", port=1,
        peer=RAIL0.b, peer_qpn=258, gid_index=3, call="mlx5dv_devx_obj_modify")
    has(trace.one(error="EREMOTEIO"), qpn=0x12345, state="RTR")


def test_asynchronous_errors_with_no_module():
    new = hca.own_qp()
    hca.break_qp(new.qpn)
    hca.break_qp(old.qpn, uverbs.QP_ACCESS_ERR)
    has(trace.one(error="QP_FATAL"), event="async_error", device=hca.name, qpn=new.qpn, pid=new.pid)
    has(trace.one(error="QP_ACCESS_ERR"), device=None, qpn=None, pid=None)


def test_no_probe_runs_on_the_data_path():
    write("/proc/sys/kernel/bpf_stats_enabled", "1")
    defer(write, "/proc/sys/kernel/bpf_stats_enabled", "0")
    counts = [probe_runs()]
    for transfers in "1", "300":
        run([VERBSCOST, "data", transfers, RAIL0.device, rdma.gid_index(RAIL0.device, RAIL0.a)])
        counts.append(probe_runs())
    assert counts[1] > counts[0], counts
    equal(counts[2] - counts[1], counts[1] - counts[0])


def test_module_comes_and_goes_under_a_trace():
    load_module()
    has(trace.one(event="change", module=True), verbs=True)
    pid = in_cgroup("slurm/job_5", qpmake())
    has(trace.one(pid=pid, event="qp_destroy"), job=5, source="module")
    equal(story(trace, pid=pid), LIFE)
    has(trace.one(pid=pid, state="RTR"), peer=RAIL0.b, previous_state="INIT", job=5)

    hca.break_qp(old.qpn)
    has(trace.one(error="QP_FATAL", qpn=old.qpn), device=hca.name, pid=old.pid, command="cat")
    context = opened(hca.name)
    handle, qpn = context.connect()
    hca.break_qp(qpn)
    refused(errno.EINVAL, context.modify_qp, handle, uverbs.RTS)
    has(trace.one(qpn=qpn, event="failure"), previous_state="ERR", error="EINVAL")
    trace.one(qpn=qpn, event="async_error")

    nvme.mount("rdma", STOR.b)
    has(eventually(lambda: only(trace.events(kernel=True, state="RTR")[:1])), command="nvme_rdma",
        device=STOR.device, peer=STOR.b, pid=None)

    unload_module()
    context.destroy_qp(handle)
    has(trace.one(qpn=qpn, event="qp_destroy"), source="verbs")
    trace.one(event="change", module=False)


def test_ctrl_c_sums_up_and_leaves_nothing():
    trace.stop()
    events = trace.events()
    has(events[-1], event="end", lost_events=0, events=sum("source" in e for e in events))
    equal(probes_left(), [])


def test_two_traces_with_filters():
    alone()
    load_module()
    sh("mkdir /run/v1 && mount -t cgroup -o none,name=old cgroup /run/v1")
    defer(sh, "umount /run/v1 && rmdir /run/v1")
    os.makedirs("/sys/fs/cgroup/job_7")
    defer(os.rmdir, "/sys/fs/cgroup/job_7")
    early = hca.own_qp(before=lambda: write("/sys/fs/cgroup/job_7/cgroup.procs", "0"))
    by_job = Trace("--job", 7)
    by_place = Trace("--pid", os.getpid(), "--device", hca.name, text=True)

    # Everything is over, and the cgroups are gone, before the first looks.
    by_job.process.send_signal(signal.SIGSTOP)
    stop(early)
    in_cgroup("slurm/job_8", qpmake())
    pid = in_cgroup(f"slurm/uid_0/job_7/docker-{CONTAINER}.scope", qpmake(), "/run/v1")
    by_job.process.send_signal(signal.SIGCONT)
    has(by_job.one(pid=pid, event="qp_destroy"), container=CONTAINER)
    equal(story(by_job), [("qp_destroy", None), *LIFE])
    by_job.one(pid=early.pid, qpn=early.qpn)

    stop(by_job.process)
    hca.own_qp()
    opened(fakehca.add("mlx5_1").name).create_qp()
    qpn = opened(hca.name).connect()[1]
    by_place.wait_for(f"QP {qpn} RTR -> RTS")
    equal(stop(by_place.process, signal.SIGTERM), 0)
    contains(by_place.text(), f"QP {qpn} INIT -> RTR, peer fe80::ff:fe00:1 QP 4242, GID index 0",
             "[root]", "4 events shown, 0 lost.")
    equal(probes_left(), [])


def test_lost_events_are_counted_and_a_closed_pipe_ends_it():
    alone()
    load_module()
    context = opened(hca.name)
    handle = context.create_qp()[0]
    process = spawn(["planestat", "trace", "--json", "--job", "1", "--duration", "30s"])
    has(json.loads(process.stdout.readline()), event="start", module=True)
    process.send_signal(signal.SIGSTOP)
    context.repeat(28000, context.modify_qp, handle, uverbs.RESET)
    process.send_signal(signal.SIGCONT)
    lost = [json.loads(process.stdout.readline()) for _ in range(2)]
    # The module keeps 8,192 events, and the probes 4 MiB of them.
    equal(sum(e["lost_events"] for e in lost if e["source"] == "module"), 28000 - 8192)
    has(only(lost, source="verbs"), event="lost", lost_events=28000 - 4 * MIB // 160)
    process.stdout.close()
    equal(process.wait(30), 0)
    equal(probes_left(), [])


def reload_uverbs():
    sh("modprobe -a rdma_rxe rdma_ucm")
    for link in LINKS:
        if not os.path.exists(f"/sys/class/infiniband/{link.device}"):
            add_rxe(link)


@slow
def test_agent_keeps_failures_and_follows_a_driver_restart():
    def layer():
        return only(ask("doctor")["checks"], name="verbs")

    stop(old)
    agent = Agent("--disable", "packets")
    pid = over_memlock(9)
    context = uverbs.Context(hca.name)
    handle = context.connect()[0]
    refused(errno.EBADF, context.reg_dmabuf_mr, 0, -1)
    for _ in range(3):
        refused(errno.EINVAL, context.modify_qp, handle, uverbs.INIT)
    context.close()
    failed = ask("qps")["failed_calls"]
    equal(len(failed), 2)
    has(only(failed, pid=pid), call="ibv_reg_mr", error="ENOMEM", count=1, job=9, size_bytes=MIB,
        memlock_bytes=65536, device=RAIL0.device)
    has(only(failed, pid=os.getpid()), call="ibv_modify_qp", count=3, device=hca.name)
    equal([f["pid"] for f in ask("qps", **NOBODY)["failed_calls"]], [pid])

    defer(reload_uverbs)
    for link in LINKS:
        sh(f"rdma link del {link.device}")
    sh("rmmod rdma_rxe rdma_ucm ib_uverbs")
    has(layer(), available=False, detail="ib_uverbs is not loaded; the probes attach when it is")
    late = Trace()
    has(late.one(event="start"), verbs=False)
    reload_uverbs()
    has(layer(), available=True)
    late.one(event="change", verbs=True)
    pid = over_memlock(10)
    has(only(ask("qps")["failed_calls"], pid=pid), job=10)
    has(late.one(pid=pid), error="ENOMEM")

    agent.reload(lab_map("thresholds: {window_seconds: 2}\n"))
    eventually(lambda: equal(ask("qps")["failed_calls"], []))


def test_agent_can_leave_the_probes_out():
    alone()
    Agent("--disable", "packets,verbs")
    equal(probes_left(), [])
    contains(only(ask("doctor")["checks"], name="verbs")["detail"], "--disable")


def test_refusals():
    for arguments, who, words in [([], NOBODY, "run as root"),
                                  (["--device", "mlx5_9"], {}, RAIL0.device),
                                  (["--duration", "soon"], {}, "--duration takes")]:
        done = planestat("trace", *arguments, **who)
        equal(done.returncode, 3)
        contains(done.stdout, words)


tap.main(setup)
