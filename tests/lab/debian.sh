# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Gets systems, kernels and their source from the Debian archive that the host uses.

# archive RELEASE: where the host gets that release of Debian 12.
archive() {
	# shellcheck disable=SC2016 # apt expands it
	apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' "Release: $1" | sort -u |
		grep -m1 . || die "apt knows no archive of Debian's $1"
}

# bootstrap SUITE ROOT PACKAGES OPTION...: makes a system, with /src and /out to mount on.
bootstrap() {
	local suite=$1 root=$2 packages=$3 main security

	shift 3
	main=$(archive bookworm)
	security=$(archive bookworm-security)
	INITRD=No mmdebstrap --quiet --variant=apt --include="$packages" \
		--dpkgopt='path-exclude=/usr/share/doc/*' \
		--dpkgopt='path-exclude=/usr/share/locale/*' \
		--dpkgopt='path-exclude=*/lib/modules/*/kernel/drivers/gpu/*' \
		--dpkgopt='path-exclude=*/lib/modules/*/kernel/drivers/media/*' \
		--dpkgopt='path-exclude=*/lib/modules/*/kernel/sound/*' \
		"$suite" "$root" "deb $main $suite main" "deb $security $suite-security main" "$@"
	mkdir "$root"/{src,out}
}

# unpack_source SERIES DIRECTORY TAR_ARGUMENT...
unpack_source() {
	local source=linux-source-$1 directory=$2

	shift 2
	mkdir -p "$directory"
	(cd "$directory" && apt-get -qq -o APT::Sandbox::User=root download "$source")
	dpkg-deb --fsys-tarfile "$directory/$source"_*.deb |
		tar -xO "./usr/src/$source.tar.xz" | xz -dT0 | tar -x -C "$directory" "$@"
	rm "$directory/$source"_*.deb
}

# make_initramfs HOME RELEASE: with the modules that reach the disk and the host's shares.
make_initramfs() {
	local home=$1 release=$2 tree=$1/initramfs n=10 path

	mkdir -p "$tree"/{bin,dev,modules,root}
	cp "$SYSTEM/root/bin/busybox" "$tree/bin"
	install -m 755 tests/lab/initramfs-init "$tree/init"
	# Some kernels have no crc32c_generic, and need none.
	while read -r path; do
		xz -dcf "$path" >"$tree/modules/$n"
		n=$((n + 1))
	done < <(modprobe -q -d "$home/root" -S "$release" --show-depends -a \
		virtio_pci virtio_blk crc32c_generic ext4 9pnet_virtio 9p |
		awk '$1 == "insmod" && !seen[$2]++ { print $2 }')
	(cd "$tree" && find . | cpio --quiet -o -H newc) >"$home/initrd-$release"
	rm -r "$tree"
}
