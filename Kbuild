# SPDX-License-Identifier: GPL-2.0-only
obj-m := planestat.o

ifdef PLACEHOLDER
planestat-y := kmod/compat/placeholder.o
else
planestat-y := $(addprefix kmod/, main.o tables.o devices.o qps.o probes.o events.o \
	pma.o sampler.o traffic.o netlink.o record.o record_netlink.o trace.o debugfs.o)

PLANESTAT_VERSION := $(shell sed -n 's/^PACKAGE_VERSION=//p' $(src)/dkms.conf)
ccflags-y := -I$(src)/include -DPLANESTAT_VERSION='$(PLANESTAT_VERSION)'

# OFED=DIRECTORY names vendor OFED's headers, and OFED= the kernel's own.
OFED := $(shell $(CONFIG_SHELL) $(src)/kmod/compat/find-ofed $(KERNELRELEASE) $(objtree))
ifeq ($(OFED),missing)
$(obj)/features.h: $(obj)/no-headers
$(obj)/no-headers:
	$(error The ib_core of $(KERNELRELEASE) is a vendor's, and its headers are not in /usr/src/ofa_kernel)
else ifneq ($(OFED),)
# ccflags-y would come after the kernel's headers, and give their layouts with OFED's checksums.
NOSTDINC_FLAGS += -I$(OFED)/include -I$(OFED)/include/uapi \
	$(addprefix -include ,$(wildcard $(OFED)/include/linux/compat-2.6.h))
KBUILD_EXTRA_SYMBOLS += $(OFED)/Module.symvers
endif

features := $(src)/kmod/compat/features
trials := $(src)/kmod/compat/trials.c
objects := $(planestat-y)
include $(src)/kmod/compat/features.mk
endif
