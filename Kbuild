# SPDX-License-Identifier: GPL-2.0-only
obj-m := planestat.o
planestat-y := $(addprefix kmod/, main.o tables.o devices.o qps.o probes.o \
	events.o traffic.o netlink.o debugfs.o)

PLANESTAT_VERSION := $(shell sed -n 's/^PACKAGE_VERSION=//p' $(src)/dkms.conf)
ccflags-y := -I$(src)/include -DPLANESTAT_VERSION='$(PLANESTAT_VERSION)'
