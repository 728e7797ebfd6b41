# SPDX-License-Identifier: GPL-2.0-only
# The command and its BPF programs. Kbuild has the module, packaging/packaging.mk
# what is installed, and tests/tests.mk the tests, the lab, the linters and the benchmark.

VERSION := $(shell sed -n 's/^PACKAGE_VERSION="\(.*\)"/\1/p' dkms.conf)

KDIR ?= /lib/modules/$(shell uname -r)/build
CLANG ?= clang
PKG_CONFIG ?= pkg-config
BPFTOOL ?= $(shell PATH="$$PATH:/usr/sbin" command -v bpftool)
CFLAGS ?= -O2 -g -D_FORTIFY_SOURCE=2 -fstack-protector-strong
LDFLAGS ?= -Wl,-z,relro,-z,now

LIBRARIES := libbpf yaml-0.1 json-c libevent_core sqlite3 ncursesw libibmad libibumad
WARNINGS := -Wall -Wextra -Wshadow -Wmissing-prototypes -Wstrict-prototypes \
	-Wno-unused-parameter -Wno-missing-field-initializers
PS_CPPFLAGS := -std=gnu11 -D_GNU_SOURCE -DPLANESTAT_VERSION='"$(VERSION)"' \
	-Iinclude -Iuser -isystem build/bpf
# The command needs only the C library, so that preflight runs inside a job's
# image. A distribution, which updates each library by itself, wants LINK=shared.
LINK ?= archives
ARCHIVES = $(filter-out -lm -ldl -lpthread -pthread,$(shell $(PKG_CONFIG) --static --libs $(LIBRARIES)))
# Whatever is preloaded to stand in for a fabric, as ibsim is, must share libibumad's state.
LIBS_archives = -Wl,-Bstatic $(ARCHIVES) -Wl,-Bdynamic '-Wl,--export-dynamic-symbol=umad_*'
LIBS_shared = $(shell $(PKG_CONFIG) --libs $(LIBRARIES))
PS_LIBS = $(or $(LIBS_$(LINK)),$(error LINK is archives or shared)) -lm -pthread
BPF_ARCH = $(shell $(CC) -dumpmachine | sed 's/-.*//; s/x86_64/x86/; s/aarch64/arm64/')
BPF_FLAGS = -target bpf -mcpu=v2 -O2 -g -Wall -Iinclude -D__TARGET_ARCH_$(BPF_ARCH) \
	-idirafter /usr/include/$(shell $(CC) -print-multiarch)

SOURCES := $(wildcard user/*.c user/*/*.c)
SKELETONS := $(patsubst bpf/%.bpf.c,build/bpf/%.skel.h,$(wildcard bpf/*.bpf.c))

all: build/planestat

build/planestat: $(SOURCES:%.c=build/%.o)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(PS_LIBS)

# For an image with another C library, or an older one.
static: build/planestat-static

build/planestat-static: $(SOURCES:%.c=build/%.o) build/packaging/static.o
	$(CC) $(CFLAGS) $(LDFLAGS) -static-pie -o $@ $^ $(ARCHIVES) -lm -pthread

build/%.o: %.c | $(SKELETONS)
	@mkdir -p $(@D)
	$(CC) $(PS_CPPFLAGS) $(CPPFLAGS) $(WARNINGS) $(CFLAGS) -MD -MP -c -o $@ $<

# The version is compiled in.
$(patsubst %.c,build/%.o,$(shell grep -l PLANESTAT_VERSION $(SOURCES))): dkms.conf

# Linking drops the DWARF and keeps the BTF.
build/%.bpf.o: %.bpf.c | check-tools
	@mkdir -p $(@D)
	$(CLANG) $(BPF_FLAGS) -MD -MP -MT $@ -MF $(@:.o=.d) -c -o $@.tmp $<
	$(BPFTOOL) gen object $@ $@.tmp

build/bpf/%.skel.h: build/bpf/%.bpf.o
	$(BPFTOOL) gen skeleton $< name $*_bpf >$@

check-tools:
	@$(PKG_CONFIG) --exists $(LIBRARIES) && test -x "$(BPFTOOL)" && \
		command -v $(CLANG) >/dev/null && command -v help2man >/dev/null || { \
		echo "A library or tool is missing. On Debian or Ubuntu: make deps" >&2; \
		exit 1; }

deps:
	packaging/install-deps packaging/build-packages

module:
	$(MAKE) -C $(KDIR) M=$(CURDIR) modules

clean:
	rm -rf build
	rm -f planestat.{ko,o,mod,mod.c,mod.o} features.h kmod/{,compat/}*.o {.,kmod,kmod/compat}/.*.cmd \
		Module.symvers modules.order .module-common.o

SHELL := bash
.PHONY: all static check-tools deps module clean
.DELETE_ON_ERROR:
.SECONDARY:

include packaging/packaging.mk tests/tests.mk
-include $(shell find build/{user,bpf,tests,asan,fuzz,packaging} -name '*.d' 2>/dev/null)
