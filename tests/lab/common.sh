# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Paths and helpers shared by the lab's host-side scripts.

set -euo pipefail

cd "$(dirname "${BASH_SOURCE[0]}")/../.."

die() {
	echo "lab: $*" >&2
	exit 1
}

# as_root "$@": restart the calling script under sudo, unless already root.
as_root() {
	((EUID != 0)) || return 0
	exec sudo --preserve-env=LAB_CACHE,LAB_TIMEOUT,LAB_CPUS,LAB_ICOUNT \
		"tests/lab/${0##*/}" "$@"
}

# list FILE: the words of FILE, without comments.
list() {
	sed 's/#.*//' "$1" | xargs
}

# The guests' system is named after its recipe, so editing that rebuilds it.
LAB_CACHE=${LAB_CACHE:-/var/cache/planestat-lab}
SYSTEM=$LAB_CACHE/system-$(cat tests/lab/{guest-packages,initramfs-init,mksystem} |
	sha256sum | cut -c1-12)

# release 6.1: the full release name of that kernel series in the guests.
release() {
	local found=("$SYSTEM/root/lib/modules/$1".*)

	[[ -d ${found[0]} ]] || die "the lab has no kernel $1"
	echo "${found[0]##*/}"
}

# give_back PATH: what root made under sudo should not outlive "make clean".
give_back() {
	[[ -z ${SUDO_UID:-} ]] || chown -R "$SUDO_UID:${SUDO_GID:-}" "$1"
}
