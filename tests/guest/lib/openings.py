# SPDX-License-Identifier: GPL-2.0-only
"""The first segments that real libraries sent, captured between two namespaces."""


def _segments(text):
    return [bytes.fromhex(part) for part in text.split()]


DATA = {
    "NCCL 2.30.7": _segments("6c9d4bfcf2b94a56 03000000 00 00000400"),
    "NCCL 2.32.3": _segments("6c9d4bfcf2b94a5603000000 00 00000400"),
    "NCCL 2.32.3, parallel socket": _segments("6c9d4bfcf2b94a5603000000 01 32333435363738393a"),
    "Open MPI 5.0.11": _segments("0100a370010000004f50414c2d5443502d42544c00000000"),
    "UCX 1.22.0": _segments("78563412bebafeca201d000000010000000000000000000000000200ee1bc000"),
}

# These have no magic number to prove what they are.
UNSIGNED = {
    "Gloo": _segments("0100000000000000 30000000000000000300000000000000" + "00" * 32),
    "NCCL 2.14.3": _segments("00 00000400"),
    "NCCL 2.32.3, changed magic": _segments("cdab34120000000003000000 00 00000400"),
}

# The start of a TLS 1.3 ClientHello.
TLS = _segments("1603010200010001fc0303" + "5a" * 32)

CONTROL = {
    "NCCL bootstrap": _segments("3e17dbcd1e3858b501000000 b0000000 0100000002000000"),
    "NCCL RAS": _segments("6c9d4bfcf2b94a5605000000 38000000 0100000000000000a35a0000"),
    # Not captured: RAS's opening, with the type that NCCL's source gives it.
    "NCCL queue-pair set-up": _segments("6c9d4bfcf2b94a56 04000000"),
    "PyTorch TCPStore": _segments("00cef7853c 0db1350000 040500000000000000696e69742f01"),
    "Open MPI launcher": _segments("7072746572756e2d6e63636c2d612d3134313536403000"),
}

NCCL = DATA["NCCL 2.30.7"]

# With NCCL_OOB_NET_ENABLE=1, bootstrap opens as data does, and sends 145 bytes.
BOOTSTRAP_ON_SOCKETS = _segments("6c9d4bfcf2b94a5603000000 00 78000000020089b3c0000201")
