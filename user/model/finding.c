// SPDX-License-Identifier: GPL-2.0-only
#include "model/finding.h"

const char *const severity_names[] = { "info", "warning", "fault", NULL };
const char *const blame_names[] = { "job", "node", "fabric", NULL };

const char *severity_name(enum severity severity)
{
	return severity_names[severity];
}

const char *blame_name(enum blame blame)
{
	return blame_names[blame];
}
