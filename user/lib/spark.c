// SPDX-License-Identifier: GPL-2.0-only
#include <math.h>
#include "lib/spark.h"

static const char *column(float value, float top)
{
	static const char *const blocks[] = { "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" };
	const size_t last = ARRAY_SIZE(blocks) - 1;

	if (isnan(value))
		return "?";
	if (value <= 0)
		return " ";
	return blocks[value < top ? MIN((size_t)(value / top * (float)(last + 1)), last) : last];
}

void spark_append(char *buffer, size_t size, const float *values, size_t n, float top)
{
	size_t used = strlen(buffer);

	for (size_t i = 0; i < n; i++) {
		const char *text = column(values[i], top);
		size_t length = strlen(text);

		if (used + length >= size)
			break;
		memcpy(buffer + used, text, length + 1);
		used += length;
	}
}
