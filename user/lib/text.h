/* SPDX-License-Identifier: GPL-2.0-only */
/* Text for people: units, lists, quoting and corrections. */
#ifndef PLANESTAT_LIB_TEXT_H
#define PLANESTAT_LIB_TEXT_H

#include <time.h>
#include "lib/base.h"

#define TEXT_MAX 2048

/* Returned by value, so that a call can stand in a printf() argument. */
struct word {
	char s[72];
};

/* Appends to a char array, cutting what does not fit. */
#define append(buffer, ...) text_append(buffer, sizeof(buffer), __VA_ARGS__)

/* Appends @item to a list, after @separator unless it is the first. */
#define append_item(buffer, separator, item) \
	append(buffer, "%s%s", (buffer)[0] ? (separator) : "", item)

void text_append(char *buffer, size_t size, const char *format, ...) PRINTF(3, 4);

/* Replaces control characters and broken UTF-8 with '?', in place. */
char *text_printable(char *text);

/* Appends @word so that a shell reads it back as that one word. */
void text_append_quoted(char *buffer, size_t size, const char *word);

/* "1.5 GiB" */
struct word text_bytes(__u64 bytes);

/* Empty for PS_UNKNOWN. */
struct word text_if_known(__u64 number);

/* "2027-01-02T03:04:05Z" */
struct word text_utc(time_t when);
struct word text_local_time(time_t when, const char *format);

/* Parses "4096", "16 MiB" or "1G"; every suffix is a power of 1024. */
int text_parse_bytes(const char *text, __u64 *bytes);

/* Parses "100us", "10 ms", "1.5s", "15m", "2h" or "7d"; a bare number is seconds. */
int text_parse_duration(const char *text, __u64 *microseconds);

/* Parses "400G" or "2.5 Gb/s", which must have a unit. */
int text_parse_rate(const char *text, __u64 *mbps);

/* Parses a decimal number with nothing around it. */
int text_parse_number(const char *text, __u64 *number);

/* The best correction for a misspelt word, out of those offered so far. */
struct suggestion {
	const char *typed, *best;
	size_t distance;
};

void suggestion_offer(struct suggestion *suggestion, const char *candidate);

#endif
