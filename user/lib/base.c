// SPDX-License-Identifier: GPL-2.0-only
#include <time.h>
#include "lib/base.h"
#include "lib/log.h"

void copy_string(char *to, const char *from, size_t size)
{
	size_t length = strnlen(from, size - 1);

	memcpy(to, from, length);
	memset(to + length, 0, size - length);
}

void *must(void *pointer)
{
	if (!pointer) {
		log_line("out of memory");
		_exit(EXIT_UNKNOWN);
	}
	return pointer;
}

__u64 clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

__u64 now_ms(void)
{
	return clock_ns(CLOCK_MONOTONIC) / 1000000;
}

void *vec_grow(void *at, size_t *room, size_t wanted, size_t size)
{
	if (at && wanted <= *room)
		return at;
	*room = MAX(wanted, 2 * *room + 4);
	return must(reallocarray(at, *room, size));
}
