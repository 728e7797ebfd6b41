// SPDX-License-Identifier: GPL-2.0-only
/*
 * What DKMS installs for a kernel that the module does not build for. Some releases of DKMS fail
 * the kernel's own installation over any module that they did not build, even an excluded one.
 */
#include <linux/module.h>

static int __init refuse(void)
{
	pr_err("planestat: the module did not build for this kernel; see make.log under /var/lib/dkms/planestat\n");
	return -EOPNOTSUPP;
}

module_init(refuse);

MODULE_DESCRIPTION("Placeholder: planestat did not build for this kernel");
MODULE_LICENSE("GPL");
