# SPDX-License-Identifier: GPL-2.0-only
obj-m := planestat.o
planestat-y := $(addprefix kmod/, main.o tables.o devices.o qps.o probes.o events.o \
	pma.o sampler.o traffic.o netlink.o record.o record_netlink.o trace.o debugfs.o)

PLANESTAT_VERSION := $(shell sed -n 's/^PACKAGE_VERSION=//p' $(src)/dkms.conf)
ccflags-y := -I$(src)/include -DPLANESTAT_VERSION='$(PLANESTAT_VERSION)'
ccflags-y += $(if $(wildcard $(srctree)/include/net/netdev_lock.h),-DPS_HAVE_NETDEV_LOCK)
