// SPDX-License-Identifier: GPL-2.0-only
#include "planestat.h"

int ps_record_init(void)
{
	return 0;
}

void ps_record_exit(void)
{
}

void ps_record_forget(const struct ps_device *device)
{
}
