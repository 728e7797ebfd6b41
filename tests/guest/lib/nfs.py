# SPDX-License-Identifier: GPL-2.0-only
"""The kernel's NFS client, against the kernel's server on node b."""
from . import peer
from .shell import sh, spawn
from .tap import defer

# Node b's stand-in server has NFS's own port.
PORT = 20490


def _export():
    sh("modprobe nfsd && mkdir -p /dev/shm/nfs && mount -t nfsd nfsd /proc/fs/nfsd"
       " && exportfs -o rw,fsid=0,insecure,no_root_squash '*:/dev/shm/nfs'")
    defer(sh, "rpc.nfsd 0; exportfs -ua; umount /proc/fs/nfsd")
    spawn(["rpc.mountd", "--foreground", "-N", "2", "-N", "3", "--no-udp", "--no-tcp"])
    sh(f"rpc.nfsd -N 3 --no-udp --grace-time 10 --port {PORT} 1")
    # It is refused where the grace period has ended already.
    sh("echo Y >/proc/fs/nfsd/v4_end_grace || true")
    sh(f"nft 'table ip nfs {{ chain in {{ type nat hook prerouting priority -100;"
       f" tcp dport 2049 redirect to :{PORT}; }}; }}'")
    defer(sh, "nft delete table ip nfs")


def mount(address):
    """Until the case ends. Returns the directory."""
    peer.call(_export)
    sh(f"mkdir -p /run/nfs && mount -t nfs4 {address}:/ /run/nfs")
    defer(sh, "umount /run/nfs")
    return "/run/nfs"
