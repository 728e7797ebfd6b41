// SPDX-License-Identifier: GPL-2.0-only
#include "sources/verbs.h"

struct verbs *verbs_start(struct error *error)
{
	error_describe(error, "not built yet");
	return NULL;
}

void verbs_stop(struct verbs *verbs)
{
}

void verbs_poll(struct verbs *verbs, struct model *model, struct moment now)
{
}
