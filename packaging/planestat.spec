# SPDX-License-Identifier: GPL-2.0-only
# Built in place by "make rpm". It uses no distribution's macros, so any rpmbuild will do.
%global debug_package %{nil}
%global _build_id_links none

Name: planestat
Version: %{planestat_version}
Release: 1%{?dist}
Summary: Traffic, pause frames and misrouted flows per network plane
License: GPL-2.0-only
Suggests: libibverbs, librdmacm

%description
planestat counts what crosses each network of a GPU cluster node, catches GPU
traffic that leaks onto a management NIC, audits the node, and benchmarks its
RDMA rails. This package has the command and the agent's service.

%package dkms
Summary: Kernel module for planestat (DKMS)
BuildArch: noarch
Requires: dkms, kmod

%description dkms
This optional module gives planestat each RDMA queue pair's peer, a verdict
before the first byte, and cheaper counter reads.

%build
%make_build

%install
make install install-module-source DESTDIR=%{buildroot} PREFIX=/usr MODPROBEDIR=/usr/lib/modprobe.d
strip %{buildroot}/usr/bin/planestat
install -m 644 LICENSE CHANGELOG.md %{buildroot}/usr/share/doc/planestat
mkdir -p %{buildroot}/etc/planestat

%post
if [ -d /run/systemd/system ]; then
	systemctl daemon-reload && systemctl try-restart planestat || :
fi

%preun
if [ "$1" = 0 ] && [ -d /run/systemd/system ]; then
	systemctl disable --now planestat && planestat agent --cleanup || :
fi

%preun dkms
if [ "$1" = 0 ] && [ -d /sys/module/planestat ]; then
	rmmod planestat || :
fi
dkms remove planestat/%{version} --all || :

# This runs after the old package's preun, which may have had the same version.
%posttrans dkms
for build in /lib/modules/*/build; do
	kernel=${build#/lib/modules/}
	[ ! -d "$build" ] || dkms install planestat/%{version} -k "${kernel%%/*}" || :
done
if [ -d /sys/module/planestat ]; then
	rmmod planestat && modprobe planestat || :
fi

%files
%dir /etc/planestat
/usr/bin/planestat
/usr/lib/systemd/system/planestat.service
/usr/share/bash-completion/completions/planestat
%doc /usr/share/doc/planestat
/usr/share/man/man1/planestat*
/usr/share/planestat

%files dkms
/usr/lib/modprobe.d/planestat.conf
/usr/src/planestat-%{version}
