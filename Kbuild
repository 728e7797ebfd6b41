# SPDX-License-Identifier: GPL-2.0-only
obj-m := planestat.o
planestat-y := $(patsubst $(src)/%.c,%.o,$(wildcard $(src)/kmod/*.c))

PLANESTAT_VERSION := $(shell sed -n 's/^PACKAGE_VERSION=//p' $(src)/dkms.conf)
ccflags-y := -I$(src)/include -DPLANESTAT_VERSION='$(PLANESTAT_VERSION)'
ccflags-y += $(if $(wildcard $(srctree)/include/net/netdev_lock.h),-DPS_HAVE_NETDEV_LOCK)
