// SPDX-License-Identifier: GPL-2.0-only
#include "rules/rules.h"

void rule_verbs(const struct model *model, finding_list *findings)
{
}
