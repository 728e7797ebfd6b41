# SPDX-License-Identifier: GPL-2.0-only
# The tests, the lab, the linters and the benchmark. docs/testing.md is the guide.

# The last gets the most tests.
KERNELS ?= 6.1 6.12
test-all: KERNELS = 5.10 6.1 newest 6.12
K ?= 6.12
# Other projects' sysfs trees and ethtool dumps. The tests that read them skip if they are absent.
export PLANESTAT_DATA ?= ../shared/data
SANITIZE := -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all
KSELFTEST = $(shell tests/lab/mksystem && . tests/lab/common.sh && echo $$SYSTEM)/kselftest
# Lockdown cannot be lifted, so its test comes last.
GUEST_TESTS := $(filter-out lockdown.py slow_% debug_%,$(notdir $(sort $(wildcard tests/guest/*.py)))) lockdown.py
TOOLS := $(patsubst %.c,build/%,$(filter-out %.bpf.c,$(wildcard tests/tools/*.c)))
LIBRARY_TOOLS := $(addprefix build/tests/tools/,libcuda.so.1 instant.so dmabuf.so)
UNIT_TESTS := $(patsubst %.c,build/asan/%,$(wildcard tests/unit/*.c))
ASAN_OBJECTS := $(SOURCES:%.c=build/asan/%.o)
AGAIN = $(MAKE) --no-print-directory -s -j$$(nproc)

# Whatever needs the lab runs in a second make, which finds the packages installed.
lab:
	@packaging/install-deps packaging/build-packages tests/host-packages
	@tests/lab/mksystem
	@$(AGAIN) kselftests

build/asan/%.o: %.c | $(SKELETONS)
	@mkdir -p $(@D)
	$(CC) $(PS_CPPFLAGS) $(WARNINGS) $(SANITIZE) $(HARNESS) -MD -MP -c -o $@ $<

build/asan/planestat: $(ASAN_OBJECTS)
	$(CC) $(SANITIZE) -o $@ $^ $(PS_LIBS)

$(UNIT_TESTS:=.o): HARNESS = -isystem $(KSELFTEST)
$(UNIT_TESTS): %: %.o $(filter-out %/main.o,$(ASAN_OBJECTS))
	$(CC) $(SANITIZE) -o $@ $^ $(WRAP) $(PS_LIBS)

FUZZ_TARGETS := tests/fuzz/targets.o tests/fuzz/netlink.o tests/fuzz/packet.o
build/asan/tests/unit/fuzz: $(addprefix build/asan/,$(FUZZ_TARGETS))
build/asan/tests/unit/fuzz build/fuzz/fuzzer: WRAP = -Wl,--wrap=send,--wrap=recvfrom

build/fuzz/%.o: %.c | $(SKELETONS)
	@mkdir -p $(@D)
	$(CLANG) $(PS_CPPFLAGS) $(SANITIZE) -fsanitize=fuzzer-no-link -w -MD -MP -c -o $@ $<

build/fuzz/fuzzer: $(addprefix build/fuzz/,tests/fuzz/libfuzzer.o $(FUZZ_TARGETS) \
		$(filter-out %/main.o,$(SOURCES:.c=.o)))
	$(CLANG) $(SANITIZE) -fsanitize=fuzzer -o $@ $^ $(WRAP) $(PS_LIBS)

# make fuzz F=map S=600
F ?= packet netlink map snapshot selector agent bench
S ?= 60
fuzz:
	@packaging/install-deps packaging/build-packages tests/slow-packages
	@$(AGAIN) build/fuzz/fuzzer
	for target in $(F); do \
		mkdir -p build/fuzz/corpus/$$target; \
		FUZZ_TARGET=$$target build/fuzz/fuzzer -max_total_time=$(S) -timeout=5 -close_fd_mask=3 -verbosity=0 \
			-print_final_stats=1 -artifact_prefix=build/fuzz/$$target- build/fuzz/corpus/$$target || exit; \
	done

$(TOOLS): %: %.o
	$(CC) $(CFLAGS) -o $@ $^ -libverbs -pthread

build/tests/tools/libcuda.so.1: tests/tools/libraries/libcuda.c user/bench/libraries.h
build/tests/tools/instant.so: tests/tools/libraries/instant.c
build/tests/tools/dmabuf.so: tests/tools/libraries/dmabuf.c
$(LIBRARY_TOOLS):
	@mkdir -p $(@D)
	$(CC) $(PS_CPPFLAGS) $(WARNINGS) $(CFLAGS) -shared -fPIC -o $@ $(filter %.c,$^)

BENCH_TOOLS := build/tests/bench/pktcost build/tests/bench/vethcost
$(BENCH_TOOLS): %: %.o
	$(CC) $(CFLAGS) -o $@ $^ -lbpf -pthread

build/tests/bench/tree_agent: build/tests/bench/tree_agent.o $(filter-out %/main.o,$(SOURCES:%.c=build/%.o))
	$(CC) $(CFLAGS) -o $@ $^ $(PS_LIBS)

# The layout of an installed kselftest tree, which the guests copy.
kselftests: build/planestat build/planestat-static build/asan/planestat $(TOOLS) build/tests/tools/cni.bpf.o $(LIBRARY_TOOLS)
	rm -rf build/kselftest
	cp -r $(KSELFTEST) build/kselftest
	cp -r tests/guest build/kselftest/planestat
	cp $(filter build/tests/%,$^) build/kselftest/planestat
	printf 'planestat:%s\n' $(GUEST_TESTS) >build/kselftest/kselftest-list.txt

test test-all: lab
	@$(AGAIN) $(UNIT_TESTS) all
	@$(if $(filter test-all,$@),packaging/install-deps tests/slow-packages && tests/lab/mkkernel $(KERNELS) debug)
	@tests/lab/mkmodules build $(KERNELS)
	@tests/lab/mkmodules dkms $(KERNELS)
	@$(if $(filter test-all,$@),tests/slow/clients && tests/lab/mkmodules build debug && tests/lab/mkmodules other 6.12)
	@tests/run $(if $(filter test-all,$@),--all) $(KERNELS)

# make test-one T=leaks C=open_mpi K=6.1
test-one: lab
	@tests/lab/mkkernel $(K)
	@tests/lab/mkmodules build $(K)
	@$(if $(filter module,$(T)),tests/lab/mkmodules dkms $(K))
	@tests/lab/run $(K) planestat/$(T).py $(C)

demo: lab
	@tests/lab/mkmodules build $(K)
	@tests/lab/run $(K) python3 -m lib.demo </dev/null

picture: lab
	@tests/lab/mkmodules build $(K)
	@tests/lab/run $(K) python3 -m lib.picture </dev/null
	cp build/lab/$(K).*/out/top.svg docs

shell: lab
	@tests/lab/mkmodules build $(K)
	tests/lab/run $(K) shell

bench: lab
	@$(AGAIN) $(BENCH_TOOLS) build/tests/bench/tree_agent build/tests/bench/baseline.bpf.o
	@tests/slow/clients prometheus
	for script in tests/bench/*.py; do [[ ! -x $$script ]] || $$script || exit; done
	@tests/lab/mkmodules build $(K)
	@tests/lab/run $(K) python3 -m lib.costs </dev/null
	@LAB_ICOUNT=1 tests/lab/run $(K) python3 -m lib.verbs_costs </dev/null
	@LAB_ICOUNT=1 tests/lab/run $(K) env -C /src tests/bench/veth.py vlan </dev/null
	@for cpus in 1 64 255; do \
		LAB_CPUS=$$cpus LAB_ONLINE=1 tests/lab/run $(K) python3 -m lib.cpu_costs </dev/null || exit; \
	done
	@LAB_TIMEOUT=3600 tests/lab/run $(K) python3 -m lib.bench_costs </dev/null
	@LAB_ICOUNT=1 tests/lab/run $(K) python3 -m lib.bench_costs instructions </dev/null

C_FILES = $(shell find bpf include kmod packaging tests user -name '*.[ch]')
BPF_FILES = $(filter %.bpf.c,$(C_FILES))
USER_FILES = $(filter-out kmod/% tests/fakehca/% %.h $(BPF_FILES),$(C_FILES))
SHELL_FILES = $(shell grep -rlE '^\#(!/bin/(bash|busybox|sh)| shellcheck shell)' .ci kmod packaging tests)

format:
	clang-format -i $(C_FILES)

lint: lab
	@packaging/install-deps tests/lint-packages
	@$(MAKE) --no-print-directory linters

linters:
	@$(AGAIN) -k lint-format lint-scripts lint-module lint-compile $(addprefix tidy/,$(USER_FILES) $(BPF_FILES))

lint-format:
	clang-format --dry-run --Werror $(C_FILES)

lint-scripts:
	shellcheck -x $(SHELL_FILES)
	flake8 tests

lint-module:
	tests/lab/mkmodules check $(KERNELS)

lint-compile:
	for file in $(USER_FILES); do \
		$(CC) $(PS_CPPFLAGS) -isystem $(KSELFTEST) $(WARNINGS) -Werror $(CFLAGS) -c -o /dev/null $$file || exit; \
	done
	$(CLANG) $(BPF_FLAGS) -Werror -fsyntax-only $(BPF_FILES)

tidy/%.bpf.c:
	clang-tidy --quiet $*.bpf.c -- $(BPF_FLAGS) 2>/dev/null

tidy/%:
	clang-tidy --quiet $* -- $(PS_CPPFLAGS) -isystem $(KSELFTEST) 2>/dev/null

.PHONY: picture fuzz lab kselftests test test-all test-one demo shell bench format lint linters lint-format lint-scripts \
	lint-module lint-compile
