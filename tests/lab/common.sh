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
	exec sudo --preserve-env=LAB_CACHE,LAB_TIMEOUT,LAB_CPUS,LAB_ICOUNT,LAB_ONLINE,LAB_DISK,LAB_EFI \
		"tests/lab/${0##*/}" "$@"
}

# list FILE: the words of FILE, without comments.
list() {
	sed 's/#.*//' "$1" | xargs
}

LAB_CACHE=${LAB_CACHE:-/var/cache/planestat-lab}

# cached NAME RECIPE...: a directory that is named after its recipe, so editing that rebuilds it.
cached() {
	echo "$LAB_CACHE/$1-$(cd tests/lab && cat "${@:2}" | sha256sum | cut -c1-12)"
}

SYSTEM=$(cached system guest-packages initramfs-init debian.sh mksystem)

# home_of SERIES: the directory whose root/ has that kernel. mkkernel makes all but the system's.
home_of() {
	case $1 in
	6.1 | 6.12) echo "$SYSTEM" ;;
	5.10 | newest | fresh) cached "kernel-$1" initramfs-init debian.sh mkkernel ;;
	debug) cached kernel-debug initramfs-init debug.config mkdebug ;;
	*) die "the lab has no kernel $1" ;;
	esac
}

# release SERIES: that kernel's full release name.
release() {
	local modules found

	modules=$(home_of "$1")/root/lib/modules
	[[ $1 == [0-9]* ]] && found=("$modules/$1".*) || found=("$modules"/*)
	[[ -d ${found[0]} ]] || die "kernel $1 is not there yet; run tests/lab/mkkernel $1"
	echo "${found[0]##*/}"
}

# give_back PATH: what root made under sudo should not outlive "make clean".
give_back() {
	[[ -z ${SUDO_UID:-} ]] || chown -R "$SUDO_UID:${SUDO_GID:-}" "$1"
}
