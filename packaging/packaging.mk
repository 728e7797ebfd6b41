# SPDX-License-Identifier: GPL-2.0-only
# What is installed, and the packages of it. docs/deployment.md is the guide.

PREFIX ?= /usr/local
UNITDIR ?= $(PREFIX)/lib/systemd/system
MODPROBEDIR ?= /lib/modprobe.d
KERNEL ?= $(shell uname -r)
# A cross build names a planestat that runs here.
RUNNABLE ?= build/planestat

SHARE = $(DESTDIR)$(PREFIX)/share
MODULE_SOURCE = $(DESTDIR)/usr/src/planestat-$(VERSION)
MODULE_FILES := Kbuild dkms.conf $(filter-out %.o,$(wildcard kmod/*.[ch] kmod/compat/* include/planestat/*.h))

all: build/man/planestat.1

build/man/planestat.1: $(RUNNABLE) $(wildcard packaging/man/*)
	packaging/man/make-pages $(RUNNABLE) $(@D)

install: all
	install -D -m 755 build/planestat $(DESTDIR)$(PREFIX)/bin/planestat
	install -D -m 644 -t $(SHARE)/man/man1 build/man/*.1
	install -D -m 644 packaging/completion.bash $(SHARE)/bash-completion/completions/planestat
	install -D -m 644 -t $(SHARE)/doc/planestat README.md
	install -D -m 644 -t $(SHARE)/doc/planestat/docs docs/*
	install -D -m 644 -t $(SHARE)/doc/planestat/examples examples/*
	install -D -m 644 -t $(SHARE)/planestat/prometheus packaging/prometheus/{alerts.yaml,dashboard.json}
	install -D -m 755 -t $(SHARE)/planestat packaging/selftest-node
	install -D -m 755 -t $(SHARE)/planestat/slurm packaging/slurm/*
	sed 's|@PREFIX@|$(PREFIX)|g' packaging/systemd/planestat.service | \
		install -D -m 644 /dev/stdin $(DESTDIR)$(UNITDIR)/planestat.service

# The map and the history are the operator's, and stay.
uninstall:
ifeq ($(DESTDIR),)
	if [[ -d /run/systemd/system && -e $(UNITDIR)/planestat.service ]]; then \
		systemctl disable --now planestat && $(PREFIX)/bin/planestat agent --cleanup; \
	fi
endif
	rm -rf $(DESTDIR){$(PREFIX)/bin/planestat,$(UNITDIR)/planestat.service} \
		$(SHARE)/{man/man1/planestat{,-*}.1,{,doc/,bash-completion/completions/}planestat}

install-module-source:
	for file in $(MODULE_FILES); do \
		install -D -m $$([[ -x $$file ]] && echo 755 || echo 644) $$file $(MODULE_SOURCE)/$$file || exit; \
	done
	install -D -m 644 packaging/modprobe.conf $(DESTDIR)$(MODPROBEDIR)/planestat.conf

# For this kernel, each later one, and any that has an earlier version. It is not loaded.
HAVE_MODULE = $(notdir $(realpath $(addsuffix /../..,$(wildcard /var/lib/dkms/planestat/*/*/*/module))))
install-dkms:
	for old in /var/lib/dkms/planestat/*/source; do \
		old=$${old%/*}; old=$${old##*/}; \
		[[ $$old == '*' ]] || { dkms remove planestat/$$old --all && rm -rf /usr/src/planestat-$$old; } || exit; \
	done
	$(MAKE) --no-print-directory install-module-source
	for kernel in $(sort $(KERNEL) $(HAVE_MODULE)); do dkms install planestat/$(VERSION) -k $$kernel || exit; done

uninstall-dkms:
	[[ ! -d /sys/module/planestat ]] || rmmod planestat
	dkms remove planestat/$(VERSION) --all
	rm -rf $(MODULE_SOURCE) $(MODPROBEDIR)/planestat.conf

# Each is built from a copy, with its distribution's compiler flags, and left in build/packages.
PACKAGED := Makefile Kbuild dkms.conf LICENSE README.md CHANGELOG.md bpf docs examples include kmod packaging user tests/tests.mk
define copy_tree
	rm -rf build/$@
	mkdir -p build/packages build/$@/planestat
	cp -a --parents $(PACKAGED) build/$@/planestat
endef

deb:
	$(copy_tree)
	cp -a packaging/debian build/deb/planestat
	sed -i 's/@VERSION@/$(VERSION)/; s/@DATE@/'"$$(date -Rur CHANGELOG.md)/" build/deb/planestat/debian/changelog
	cd build/deb/planestat && MAKEFLAGS= LINK=$(LINK) dpkg-buildpackage -b --no-sign
	mv build/deb/*.deb build/packages

rpm:
	$(copy_tree)
	cd build/rpm/planestat && MAKEFLAGS= LINK=$(LINK) rpmbuild -bb --build-in-place packaging/planestat.spec \
		-D 'planestat_version $(VERSION)' -D '_topdir $(CURDIR)/build/rpm'
	mv build/rpm/RPMS/*/*.rpm build/packages

selftest-node: build/planestat
	PATH=$(CURDIR)/build:$$PATH packaging/selftest-node

.PHONY: selftest-node install uninstall install-module-source install-dkms uninstall-dkms deb rpm
