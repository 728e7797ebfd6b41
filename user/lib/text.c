// SPDX-License-Identifier: GPL-2.0-only
#include <ctype.h>
#include <math.h>
#include <stdarg.h>
#include <wchar.h>
#include <wctype.h>
#include <planestat/traffic.h>
#include "lib/text.h"

#define LONGEST_WORD 80

void text_append(char *buffer, size_t size, const char *format, ...)
{
	size_t used = strlen(buffer);
	va_list args;

	va_start(args, format);
	vsnprintf(buffer + used, size - used, format, args);
	va_end(args);
}

char *text_printable(char *text)
{
	for (char *at = text; *at;) {
		mbstate_t state = { 0 };
		size_t length;
		wchar_t wide;

		if (*at >= ' ' && *at <= '~') {
			at++;
			continue;
		}
		length = mbrtowc(&wide, at, strnlen(at, MB_CUR_MAX), &state);
		if (length <= MB_CUR_MAX && iswprint(wide))
			at += length;
		else
			*at++ = '?';
	}
	return text;
}

void text_append_quoted(char *buffer, size_t size, const char *word)
{
	const char *at = word;

	while (isalnum((unsigned char)*at) || (*at && strchr("_-.,:/=@+", *at)))
		at++;
	if (at > word && !*at) {
		text_append(buffer, size, "%s", word);
		return;
	}

	text_append(buffer, size, "'");
	for (at = word; *at; at++)
		text_append(buffer, size, *at == '\'' ? "'\\'%c" : "%c", *at);
	text_append(buffer, size, "'");
}

struct word text_bytes(__u64 bytes)
{
	const char *unit = "KMGTPE";
	double value = (double)bytes / 1024;
	struct word word = { "" };

	for (; value >= 1023.95; unit++)
		value /= 1024;
	if (bytes < 1024)
		append(word.s, "%llu B", bytes);
	else
		append(word.s, "%.1f %ciB", value, *unit);
	return word;
}

struct word text_if_known(__u64 number)
{
	struct word word = { "" };

	if (number != PS_UNKNOWN)
		append(word.s, "%llu", number);
	return word;
}

static struct word time_text(const struct tm *parts, const char *format)
{
	struct word word = { "" };

	if (parts)
		strftime(word.s, sizeof(word.s), format, parts);
	return word;
}

struct word text_utc(time_t when)
{
	return time_text(gmtime_r(&when, &(struct tm){ 0 }), "%FT%TZ");
}

struct word text_local_time(time_t when, const char *format)
{
	return time_text(localtime_r(&when, &(struct tm){ 0 }), format);
}

static int parse_prefix(const char *text, __u64 *number, char **rest)
{
	if (!isdigit((unsigned char)*text))
		return -EINVAL;
	errno = 0;
	*number = strtoull(text, rest, 10);
	return errno ? -ERANGE : 0;
}

int text_parse_rate(const char *text, __u64 *mbps)
{
	static const char *const endings[] = { "", "b", "b/s", "b/sec", "bps", "bit/s", "bE" };
	static const char prefixes[] = "MGTmgt";
	const char *unit = text + strspn(text, "0123456789."), *prefix;
	char *end;
	double value = strtod(text, &end);
	bool whole = end == unit;

	unit += strspn(unit, " ");
	prefix = whole && *unit ? strchr(prefixes, *unit) : NULL;
	for (size_t i = 0; prefix && i < ARRAY_SIZE(endings); i++) {
		double scaled = value * pow(1000, (prefix - prefixes) % 3);

		/* A capital B would be bytes. */
		if (!strcmp(unit + 1, endings[i]) && scaled >= 1 && scaled <= 1e9) {
			*mbps = llround(scaled);
			return 0;
		}
	}
	return -EINVAL;
}

int text_parse_number(const char *text, __u64 *number)
{
	char *rest;
	int err = parse_prefix(text, number, &rest);

	return !err && *rest ? -EINVAL : err;
}

int text_parse_bytes(const char *text, __u64 *bytes)
{
	static const char units[] = "KMGT";
	const char *unit;
	long shift = 0;
	char *rest;
	int err = parse_prefix(text, bytes, &rest);

	if (err)
		return err;
	rest += strspn(rest, " ");
	unit = *rest ? strchr(units, toupper((unsigned char)*rest)) : NULL;
	if (unit) {
		shift = 10 * (unit - units + 1);
		rest += tolower((unsigned char)rest[1]) == 'i' ? 2 : 1;
	}
	if (*rest && strcasecmp(rest, "B"))
		return -EINVAL;
	if (*bytes > ~0ULL >> shift)
		return -ERANGE;
	*bytes <<= shift;
	return 0;
}

int text_parse_duration(const char *text, __u64 *microseconds)
{
	static const struct {
		const char *name;
		double scale;
	} units[] = { { "us", 1 },   { "ms", 1e3 },   { "", 1e6 },     { "s", 1e6 },
		      { "m", 60e6 }, { "min", 60e6 }, { "h", 3600e6 }, { "d", 86400e6 } };
	const char *unit = text + strspn(text, "0123456789.");
	char *end;
	double value = strtod(text, &end);

	if (end == text || end != unit)
		return -EINVAL;
	unit += strspn(unit, " ");
	for (size_t i = 0; i < ARRAY_SIZE(units); i++) {
		if (strcasecmp(unit, units[i].name))
			continue;
		if (value * units[i].scale > 1e18)
			return -ERANGE;
		*microseconds = llround(value * units[i].scale);
		return 0;
	}
	return -EINVAL;
}

/* Levenshtein's distance, ignoring case. */
static size_t distance(const char *a, const char *b)
{
	size_t row[LONGEST_WORD + 1], length = strnlen(b, LONGEST_WORD);

	for (size_t j = 0; j <= length; j++)
		row[j] = j;
	for (size_t i = 0; a[i] && i < LONGEST_WORD; i++) {
		size_t diagonal = row[0]++;

		for (size_t j = 0; j < length; j++) {
			size_t changed = diagonal + !!strncasecmp(a + i, b + j, 1);

			diagonal = row[j + 1];
			row[j + 1] = MIN(changed, MIN(row[j], diagonal) + 1);
		}
	}
	return row[length];
}

void suggestion_offer(struct suggestion *suggestion, const char *candidate)
{
	size_t edits = distance(suggestion->typed, candidate);

	/* Further off than this, a guess misleads more than it helps. */
	if (edits > (strlen(candidate) + 2) / 3)
		return;
	if (!suggestion->best || edits < suggestion->distance) {
		suggestion->best = candidate;
		suggestion->distance = edits;
	}
}
