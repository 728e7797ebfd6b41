// SPDX-License-Identifier: GPL-2.0-only
#include <math.h>
#include "model/design.h"

/* Returns what follows a plain decimal number above zero, or NULL. */
static const char *after_figure(const char *text, double *figure)
{
	const char *end = text + strspn(text, "0123456789.");
	char *parsed;

	*figure = strtod(text, &parsed);
	return parsed == end && *figure > 0 && *figure < 1e6 ? end + strspn(end, " ") : NULL;
}

int marks_parse_bandwidth(const char *text, struct marks *marks)
{
	double figure;
	const char *unit = after_figure(text, &figure);

	marks->mbps = 0;
	marks->percent = 0;
	if (!unit)
		return -EINVAL;
	if (!strcmp(unit, "%")) {
		marks->percent = figure;
		return figure <= 100 ? 0 : -EINVAL;
	}
	if (*unit)
		return text_parse_rate(text, &marks->mbps);
	marks->mbps = MAX(1, llround(figure * 1000));
	return 0;
}

int marks_parse_latency(const char *text, struct marks *marks)
{
	static const char *const units[] = { "ns", "us", "ms", "s" };
	double figure;
	const char *unit = after_figure(text, &figure);

	for (size_t i = 0; unit && i < ARRAY_SIZE(units); i++) {
		if (!strcasecmp(unit, units[i])) {
			marks->p99_ns = MAX(1, llround(figure * pow(1000, i)));
			return 0;
		}
	}
	return -EINVAL;
}
