#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-only
"""A running job's real cause is found, and a job restarted with the printed fix is quiet."""
import glob
import os
import resource
import shlex
import tempfile

from lib import fakehca, jobs, openings, peer, sandbox, tap, traffic
from lib.network import MGMT, RAIL0, RAIL1, STOR
from lib.product import NOBODY, SANITIZED, Agent, ask, finding_of, findings_of, lab_map, load_module
from lib.rdma import QPMAKE, gid_index
from lib.sandbox import LIBRARIES, hide
from lib.shell import finish, ip, sh, spawn, write
from lib.tap import contains, defer, equal, eventually, has, only
from lib.traffic import MIB

RANK = os.path.dirname(__file__) + "/lib/rank"
THRESHOLDS = "thresholds: {leak_bytes: 1 MiB}\n"
RAILS = {"NCCL_IB_HCA": "=rxe_rail0,rxe_rail1"}


def setup():
    global agent
    load_module()
    # As udev's rules would.
    for node in glob.glob("/dev/infiniband/uverbs*"):
        defer(os.chmod, node, os.stat(node).st_mode)
        os.chmod(node, 0o666)
    agent = Agent(planes=lab_map(THRESHOLDS), program=SANITIZED)


def start(command, env, prepare=None):
    """As nobody, in namespaces of its own that prepare() has altered."""
    def before():
        sandbox.isolate()
        if prepare:
            prepare()
        os.setgroups([])
        os.setgid(NOBODY["group"])
        os.setuid(NOBODY["user"])

    return spawn(command, env={"PATH": "/usr/local/bin:/usr/bin", **env}, preexec_fn=before)


def rank(env, prepare=None, tcp=MGMT.b):
    """Returns the transport that it took, and its pid."""
    job = start([RANK, tcp, *[f"{link.device}={link.b}" for link in (MGMT, RAIL0)]], env, prepare)
    line = job.stdout.readline()
    assert line.split()[0] in ("tcp", "rdma"), line
    defer(finish, job)
    return line.split()[0], int(line.split()[1])


def settings_in(finding):
    words = shlex.split(finding["fix"].split("estart the job with ")[1])
    return dict(word.split("=", 1) for word in words)


def expect(pid, code, blame, cause, fix):
    finding = eventually(lambda: finding_of(pid), 5)
    has(finding, code=code, blame=blame, cause_observed=True)
    contains(finding["cause"], cause)
    contains(finding["fix"], fix)
    return finding


def check_rank(env, prepare, code, cause, fix, mended=None, tcp=MGMT.b, blame="job"):
    """mended() is prepare() with the fix's words carried out; its settings are taken as printed."""
    finding = expect(rank(env, prepare, tcp)[1], code, blame, cause, fix)
    transport, pid = rank({**env, **settings_in(finding)}, mended)
    equal((transport, findings_of(pid)), ("rdma", []))


def test_a_container_that_cannot_open_the_device():
    memory, with_rdma = sandbox.device_cgroup(1), sandbox.device_cgroup(1, sandbox.UVERBS_MAJOR)

    def chmod():
        sandbox.own_nodes(0o600)
        os.system("chmod a+rw /dev/infiniband/uverbs*")

    for prepare, cause, fix, mended in [
            (lambda: hide("/dev/infiniband"), "is missing in the job's container",
             "--device /dev/infiniband", lambda: sandbox.own_nodes(0o666)),
            (lambda: sandbox.own_nodes(0o600), "denied to user 65534 by its mode", "chmod a+rw",
             chmod),
            (lambda: sandbox.own_nodes(0o666, sandbox.NODEV), "nodev", "without nodev", None),
            (memory, "device cgroup denies it", "--device", with_rdma),
            (sandbox.device_cgroup_v1(1), "device cgroup denies it", "--device",
             sandbox.device_cgroup_v1(1, sandbox.UVERBS_MAJOR))]:
        check_rank(RAILS, prepare, "gpu-leak-tcp", cause, fix, mended)
    # preflight, in the same place, asks the kernel itself.
    contains(start(["planestat", "preflight"], RAILS, memory).communicate()[0], "cgroup denies it")


def test_an_image_with_no_libibverbs_or_provider():
    for path, cause in [(f"{LIBRARIES}/libibverbs.so.1", "libibverbs.so.1 is missing"),
                        (f"{LIBRARIES}/libibverbs", "no provider for rxe_rail0"),
                        ("/etc/libibverbs.d", "no provider for rxe_rail0")]:
        check_rank(RAILS, lambda: hide(path), "gpu-tcp-fallback", cause, "ibverbs-providers",
                   tcp=RAIL0.b)


def test_a_setting_that_turns_rdma_off():
    def conf():
        sandbox.own_etc(**{"nccl.conf": "NCCL_IB_DISABLE=1\n"})

    for env, prepare, cause in [({"NCCL_IB_DISABLE": "1"}, None, "NCCL_IB_DISABLE=1 turns"),
                                ({}, conf, "NCCL_IB_DISABLE=1 (in /etc/nccl.conf)"),
                                ({"NCCL_IB_HCA": "mlx5"}, None, "NCCL_IB_HCA=mlx5 matches no")]:
        check_rank(env, prepare, "gpu-leak-tcp", cause, "NCCL_IB_HCA==rxe_rail0,rxe_rail1", prepare)


def test_a_fallback_that_nothing_explains():
    pid = start([RANK, MGMT.b], RAILS, lambda: sandbox.limit_memlock(65536, 65536)).pid
    finding = eventually(lambda: finding_of(pid))
    has(finding, blame="job", cause_observed=False)
    contains(finding["cause"], "Nothing in its devices", "(memlock), 64.0 KiB")
    contains(finding["fix"], "NCCL_DEBUG=INFO", "LimitMEMLOCK=infinity")


def test_a_process_that_has_gone_keeps_its_cause():
    job = start([RANK, MGMT.b], RAILS, lambda: hide("/dev/infiniband"))
    finish(job)
    expect(job.pid, "gpu-leak-tcp", "job", "is missing in the job's container", "--device")


def test_a_plugin_that_is_left_with_tcp():
    fakehca.load()
    os.chmod(fakehca.add("efa0", driver="efa").node, 0o666)
    agent.use_map(lab_map(THRESHOLDS, "[rail0, rail1]", "[efa0]"))
    plugin = tempfile.TemporaryDirectory()
    defer(plugin.cleanup)
    os.chmod(plugin.name, 0o755)
    write(f"{plugin.name}/libnccl-net-ofi.so", "a library")
    env = {"LD_LIBRARY_PATH": plugin.name, "NCCL_NET_PLUGIN": "ofi", "NCCL_IB_HCA": "efa",
           "NCCL_SOCKET_IFNAME": "^docker0"}
    finding = expect(rank(env, lambda: hide("/dev/infiniband"))[1], "gpu-leak-tcp", "job",
                     "libnccl-net-ofi.so, loads but its provider is tcp", "--device")
    equal(settings_in(finding), {"FI_PROVIDER": "efa", "NCCL_SOCKET_IFNAME": "=mgmt0"})
    # The fake moves no data, so preflight judges the mended job.
    finish(start(["planestat", "preflight"], {**env, **settings_in(finding)},
                 lambda: sandbox.limit_memlock(-1, -1)))


def test_gloo_follows_the_host_name():
    def gloo(env, hosts, to):
        opening = "".join(f"\\x{byte:02x}" for byte in b"".join(openings.UNSIGNED["Gloo"]))
        job = start(["bash", "-c", f"exec 3<{gpu} 4<>/dev/tcp/{to}/{traffic.PLAIN_PORT}; "
                     f"printf '{opening}' >&4; head -c 2M /dev/zero >&4; echo; read"], env,
                    lambda: sandbox.own_etc(hosts=hosts))
        equal(job.stdout.readline(), "\n")
        return job.pid

    gpu = jobs.stand_in_gpu()
    for env, hosts, cause in [({}, f"{MGMT.a} a", f"the host name, a, resolves to {MGMT.a}"),
                              ({"GLOO_SOCKET_IFNAME": "mgmt0"}, "", "GLOO_SOCKET_IFNAME names it")]:
        finding = expect(gloo(env, hosts, MGMT.b), "gpu-leak-tcp", "job", cause,
                         "GLOO_SOCKET_IFNAME=rail0")
        contains(finding["cause"], f"from {MGMT.a} to {MGMT.b}")
    equal(findings_of(gloo(settings_in(finding), "", RAIL0.b)), [])


def test_a_selector_that_takes_the_management_hca():
    for selector, cause in [("rxe_", "rxe_ is a prefix, and so matches rxe_mgmt"),
                            ("^=rxe_stor,^=rxe_mgmt", "Only one leading ^ or ="),
                            ("", "NCCL_IB_HCA is not set")]:
        check_rank({"NCCL_IB_HCA": selector}, None, "gpu-leak-rdma", cause,
                   "NCCL_IB_HCA==rxe_rail0,rxe_rail1")


def test_a_compute_plane_that_runs_tcp():
    agent.use_map(lab_map("    transport: tcp\n" + THRESHOLDS))
    env = {"NCCL_IB_DISABLE": "1", "NCCL_SOCKET_IFNAME": "mgmt"}
    finding = expect(rank(env)[1], "gpu-leak-tcp", "job", "NCCL_SOCKET_IFNAME has mgmt",
                     "NCCL_SOCKET_IFNAME==rail0,rail1")
    equal(findings_of(rank({**env, **settings_in(finding)}, tcp=RAIL0.b)[1]), [])


def test_another_user_does_not_see_a_jobs_settings():
    pid = rank({"NCCL_IB_HCA": "private"})[1]
    eventually(lambda: contains(finding_of(pid)["cause"], "private"))
    contains(str(ask("findings", **NOBODY)), "private")
    assert "private" not in str(ask("findings", user=1234, group=1234, extra_groups=[]))


def test_a_missing_or_stray_route():
    defer(ip, f"route replace 198.51.100.0/24 dev stor0 src {STOR.a} proto kernel")
    defer(ip, "route flush root 198.51.100.0/24 dev mgmt0")
    for command, cause in [(f"route add {STOR.b} dev mgmt0", f"The route to {STOR.b}/32"),
                           ("route del 198.51.100.0/24", "no route to that link")]:
        ip(command)
        fix = expect(traffic.send(STOR.b, 2 * MIB), "wrong-egress", "node", cause, "ip ")["fix"]
        sh(fix[fix.index("ip route"):])
        equal(findings_of(traffic.send(STOR.b, 2 * MIB)), [])


def connect(index, to, env={}, prepare=None, options=()):
    """Returns the process, and whether it connected."""
    job = start([QPMAKE, *options, RAIL0.device, str(index), to], env, prepare)
    return job.pid, job.stdout.readline().startswith("connected")


def test_a_gid_index_that_is_link_local_or_absent():
    tap.need_linux("5.15", "verbs probe")
    right = gid_index(RAIL0.device, RAIL0.a)
    for index, cause in (0, "is link-local"), (9, "is empty"):
        pid, connected = connect(index, RAIL0.b, {"NCCL_IB_GID_INDEX": str(index)})
        assert not connected
        finding = expect(pid, "gid-wrong", "job", cause, f"NCCL_IB_GID_INDEX={right}")
        has(finding, severity="fault", device=RAIL0.device)
    pid, connected = connect(settings_in(finding)["NCCL_IB_GID_INDEX"], RAIL0.b)
    equal((connected, findings_of(pid)), (True, []))


def test_a_fabric_with_only_ipv6():
    tap.need_linux("5.15", "verbs probe")
    for link in RAIL0, RAIL1:
        ip(f"address del {link.a}/25 dev {link.netdev}")
        defer(ip, f"address add {link.a}/25 dev {link.netdev}")
    right = gid_index(RAIL0.device, RAIL0.a6)
    forecast = ask("preflight", env=dict(os.environ, **RAILS))
    contains(only(forecast["findings"], code="gid-wrong")["fix"], f"NCCL_IB_GID_INDEX={right}")
    # A peer beyond a router, which has also fallen to its link-local GID.
    finding = expect(connect(0, "fe80::99")[0], "gid-wrong", "job", "has no IPv4 GID",
                     f"NCCL_IB_GID_INDEX={right}")
    pid, connected = connect(settings_in(finding)["NCCL_IB_GID_INDEX"], RAIL0.b6)
    equal((connected, findings_of(pid)), (True, []))


def test_rails_with_no_route_between_them():
    tap.need_linux("5.15", "verbs probe")
    index = gid_index(RAIL0.device, RAIL0.a)
    # Node b is no host that answers for its other ports.
    peer.call(sh, "sysctl net.ipv4.conf.rail0.arp_ignore=1")
    defer(peer.call, sh, "sysctl net.ipv4.conf.rail0.arp_ignore=0")
    pid, connected = connect(index, RAIL1.b)
    assert not connected
    fix = expect(pid, "rails-unrouted", "node", f"From rail0 ({RAIL0.a}/25) there is no route",
                 "NCCL_CROSS_NIC=0")["fix"]
    route = fix.split("ip route add ")[1].replace("GATEWAY", RAIL0.b)
    ip("route add " + route)
    defer(ip, "route del " + route)
    pid, connected = connect(index, RAIL1.b)
    equal((connected, findings_of(pid)), (True, []))


def test_a_locked_memory_limit_that_is_too_low():
    tap.need_linux("5.15", "verbs probe")

    def register(soft, hard):
        return connect(gid_index(RAIL0.device, RAIL0.a), RAIL0.b, options=["-m", str(MIB)],
                       prepare=lambda: sandbox.limit_memlock(soft, hard))

    unlimited = resource.RLIM_INFINITY
    for hard, blame, fix in [(64 << 10, "node", "LimitMEMLOCK=infinity"),
                             (unlimited, "job", "ulimit -l hard")]:
        pid, connected = register(64 << 10, hard)
        assert not connected
        contains(expect(pid, "memlock-low", blame, "is 64.0 KiB", fix)["evidence"], "ibv_reg_mr")
    pid, connected = register(unlimited, unlimited)
    equal((connected, findings_of(pid)), (True, []))


def test_preflight_takes_the_agents_planes_where_there_is_no_map():
    def forecast(prepare):
        return start(["planestat", "preflight"], {"NCCL_IB_HCA": "=rxe_stor"},
                     prepare).communicate()[0]

    def without_either():
        hide("/etc/planestat")
        hide("/run/planestat")

    contains(forecast(lambda: hide("/etc/planestat")), "FAIL NCCL would use rxe_stor, on the stor")
    contains(forecast(without_either), "The planes were inferred")


@tap.slow
def test_rdma_causes_need_no_packet_hooks():
    agent.stop()
    Agent("--disable", "packets", planes=lab_map(THRESHOLDS))
    test_a_selector_that_takes_the_management_hca()
    test_a_gid_index_that_is_link_local_or_absent()
    test_rails_with_no_route_between_them()
    test_a_locked_memory_limit_that_is_too_low()


def test_findings_inspects_by_itself_when_there_is_no_agent():
    agent.stop()
    expect(rank({"NCCL_IB_HCA": "rxe_"})[1], "gpu-leak-rdma", "job", "rxe_ is a prefix",
           "NCCL_IB_HCA==rxe_rail0,rxe_rail1")


tap.main(setup)
