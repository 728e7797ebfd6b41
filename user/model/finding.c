// SPDX-License-Identifier: GPL-2.0-only
#include "model/finding.h"

const char *severity_name(enum severity severity)
{
	static const char *const names[] = { "info", "warning", "fault" };

	return names[severity];
}

const char *blame_name(enum blame blame)
{
	static const char *const names[] = { "job", "node", "fabric" };

	return names[blame];
}
