// SPDX-License-Identifier: GPL-2.0-only
#include <ctype.h>
#include "model/bench_rounds.h"

#define MOST_DIGITS 9
#define MOST_NAMES 1000000000ULL

size_t rounds_in_all(size_t n)
{
	return n < 2 ? 0 : n - 1 + n % 2;
}

/* The circle method: an odd number pair off by their sum, and any last one meets whoever is left. */
size_t round_partner(size_t n, size_t round, size_t rank)
{
	size_t circle = rounds_in_all(n), partner;

	if (!circle)
		return rank;
	round %= circle;
	if (rank == circle)
		return round;
	partner = (2 * round + circle - rank) % circle;
	return partner == rank && circle < n ? circle : partner;
}

/*
 * Reads the ranges after a "[", and returns how many numbers they have, or 0 if they are malformed.
 * If one is at @index, it is added to @name.
 */
static __u64 read_ranges(const char **text, __u64 index, struct word *name)
{
	__u64 count = 0;
	char *end;

	do {
		const char *start = ++*text;
		__u64 first = strtoull(start, &end, 10), last = first;
		int width = end - start;

		if (*end == '-')
			last = strtoull(end + 1, &end, 10);
		if (!isdigit((unsigned char)*start) || width > MOST_DIGITS || last < first ||
		    last > MOST_NAMES)
			return 0;
		if (name && index >= count && index - count <= last - first)
			append(name->s, "%0*llu", width, first + index - count);
		count += last - first + 1;
		*text = end;
	} while (*end == ',');
	return *end == ']' && count <= MOST_NAMES ? count : 0;
}

/* How many names the item at *@text has. It is left at the item's end. */
static __u64 count_names(const char **text)
{
	__u64 count = **text && **text != ',';

	for (; count && count <= MOST_NAMES && **text && **text != ','; ++*text) {
		if (**text == '[')
			count *= read_ranges(text, 0, NULL);
		if (!count)
			break;
	}
	return count <= MOST_NAMES ? count : 0;
}

int hostlist_name(const char *list, __u64 index, struct word *name)
{
	const char *end = list;
	__u64 count;

	while ((count = count_names(&end)) && index >= count && *end) {
		index -= count;
		list = ++end;
	}
	if (index >= count)
		return -EINVAL;

	*name = (struct word){ "" };
	for (; list < end; list++) {
		const char *ahead = list;

		if (*list != '[') {
			append(name->s, "%c", *list);
			continue;
		}
		/* The last bracket changes the fastest. */
		count /= read_ranges(&ahead, 0, NULL) ?: 1;
		read_ranges(&list, index / MAX(count, 1), name);
		index %= MAX(count, 1);
	}
	return 0;
}
