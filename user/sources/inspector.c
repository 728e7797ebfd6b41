// SPDX-License-Identifier: GPL-2.0-only
#include "sources/inspector.h"

struct inspector *inspector_new(void)
{
	return NULL;
}

void inspector_free(struct inspector *inspector)
{
}

void inspector_request(struct inspector *inspector, const struct model *model, __u32 pid)
{
}

void inspector_report(struct inspector *inspector, struct model *model, bool reader)
{
}

const struct habitat *inspector_find(struct inspector *inspector, __u32 pid)
{
	return NULL;
}
