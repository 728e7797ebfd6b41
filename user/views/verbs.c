// SPDX-License-Identifier: GPL-2.0-only
/* The verbs calls that the agent has lately seen fail. */
#include "views/views.h"

void show_failed_calls(struct output *out, const struct model *model)
{
	if (model->failures.n)
		output_line(out, "%s", "");
	output_list(out, "failed_calls");
	vec_for_each(failure, &model->failures) {
		output_row(out);
		output_text(out, "device", "DEVICE", or_null(failure->device));
		output_text(out, "call", "FAILED CALL", verb_name(failure->asked.verb));
		output_number(out, "errno", NULL, failure->error);
		output_text(out, "error", "ERROR", strerrorname_np(failure->error));
		output_number(out, "count", "TIMES", failure->count);
		output_text(out, "last", NULL, text_utc(failure->last).s);
		output_text(out, NULL, "LAST", text_local_time(failure->last, "%T").s);
		output_number(out, "size_bytes", NULL,
			      failure->asked.memory ? failure->asked.bytes : PS_UNKNOWN);
		output_number(out, "memlock_bytes", NULL, failure->memlock_bytes);
		show_owner(out, &failure->owner);
	}
	output_list_end(out);
}
