// SPDX-License-Identifier: GPL-2.0-only
#include <stdarg.h>
#include "lib/log.h"
#include "lib/text.h"

void error_describe(struct error *error, const char *format, ...)
{
	va_list args;

	if (!error)
		return;
	va_start(args, format);
	vsnprintf(error->text, sizeof(error->text), format, args);
	va_end(args);
}

void log_line(const char *format, ...)
{
	char line[TEXT_MAX];
	va_list args;

	va_start(args, format);
	vsnprintf(line, sizeof(line), format, args);
	va_end(args);
	fprintf(stderr, "planestat: %s\n", text_printable(line));
}

int log_failure(const struct error *error)
{
	log_line("%s", error->text);
	return EXIT_UNKNOWN;
}
