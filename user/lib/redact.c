// SPDX-License-Identifier: GPL-2.0-only
/*
 * Stand-ins are numbered as their originals first appear. They are no function of the originals,
 * so there is no key to guess, and one input always gives one output.
 */
#include <ctype.h>
#include <stdint.h>
#include "lib/addr.h"
#include "lib/redact.h"

#define HEX "0123456789abcdefABCDEF"

struct name {
	char *text;
	size_t length;
	enum secret kind;
	size_t number; /* 0 until it appears; its aliases' is that of @same */
	size_t same;
};

/* A fork in the tree of address bits seen so far. */
struct fork {
	__u32 next[2];
	bool first; /* the bit that the first address to come this way had */
};

enum { TREE_IPV4, TREE_IPV6, TREE_LINK_LOCAL, TREES };

struct redactor {
	VEC(struct name) names;
	size_t counts[SECRETS];
	VEC(struct word) ids;
	VEC(struct fork) forks; /* the roots come first */
};

/* Each writes the stand-in for what starts at @at, and returns its length; or returns 0. */
typedef size_t matcher(struct redactor *r, const char *text, const char *at, FILE *out);

struct redactor *redactor_new(void)
{
	struct redactor *r = must(calloc(1, sizeof(*r)));

	vec_extend(&r->forks, TREES);
	return r;
}

void redactor_free(struct redactor **redactor)
{
	struct redactor *r = *redactor;

	if (!r)
		return;
	vec_for_each(name, &r->names)
		free(name->text);
	vec_free(&r->names);
	vec_free(&r->ids);
	vec_free(&r->forks);
	free(r);
}

static bool is_letter(char c)
{
	return isalnum((unsigned char)c) || (c & 0x80);
}

static bool starts_word(const char *text, const char *at)
{
	return at == text || !is_letter(at[-1]);
}

static bool follows(const char *text, const char *at, const char *before)
{
	size_t length = strlen(before);

	return (size_t)(at - text) >= length && !strncmp(at - length, before, length);
}

/* Returns the index of the name, which is an alias of @same unless that is SIZE_MAX. */
static size_t add_name(struct redactor *r, enum secret kind, const char *text, size_t length,
		       size_t same)
{
	vec_for_each(name, &r->names)
		if (name->length == length && !strncasecmp(name->text, text, length))
			return name->same;
	same = MIN(same, r->names.n);
	*vec_push(&r->names) = (struct name){ must(strndup(text, length)), length, kind, 0, same };
	return same;
}

void redactor_learn(struct redactor *r, enum secret kind, const char *name)
{
	const char *inner = strchr(name, ';');
	size_t first = strcspn(name, "."), same;

	if (!name[strspn(name, "*?")] || !kind)
		return;
	same = add_name(r, kind, name, strlen(name), SIZE_MAX);

	/* People write "gpu042" for gpu042.example.org, but do not mean time.example.org by "time". */
	if ((kind == SECRET_HOST || kind == SECRET_SWITCH) && first &&
	    isalpha((unsigned char)*name))
		add_name(r, kind, name, first, same);
	if ((kind == SECRET_HOST || kind == SECRET_SERVER) && name[first] && name[first + 1] &&
	    isalpha((unsigned char)*name))
		add_name(r, kind, name + first + 1, strlen(name + first + 1), SIZE_MAX);
	/* An InfiniBand switch describes itself as "MF0;leaf-01:MQM9700/U1". */
	if (kind == SECRET_SWITCH && inner && strcspn(inner + 1, ":"))
		add_name(r, kind, inner + 1, strcspn(inner + 1, ":"), same);
	/* "Alice", for Alice Smith. */
	for (const char *at = name; kind == SECRET_USER && *at; at++) {
		size_t length = 0;

		while (is_letter(at[length]))
			length++;
		if (starts_word(name, at) && length > 2 && !islower((unsigned char)*at))
			add_name(r, kind, at, length, same);
	}
}

static void write_name(struct redactor *r, size_t index, FILE *out)
{
	static const char *const kinds[SECRETS] = { NULL,     "host", "server",
						    "switch", "user", "serial" };
	struct name *name = &r->names.at[index];

	name->number = name->number ?: ++r->counts[name->kind];
	fprintf(out, "%s-%zu", kinds[name->kind], name->number);
}

/* Beside gpu042 there is gpu043. One digit is too few: gpu0 is a GPU. */
static bool is_sibling(const struct name *name, const char *at)
{
	unsigned int digits = 0, letters = 0;

	for (size_t i = 0; i < name->length; i++) {
		bool digit = isdigit((unsigned char)name->text[i]);

		if (digit ? !isdigit((unsigned char)at[i]) : strncasecmp(name->text + i, at + i, 1))
			return false;
		digits += digit;
		letters += !!isalpha((unsigned char)name->text[i]);
	}
	return digits > 1 && letters && (name->kind == SECRET_HOST || name->kind == SECRET_SWITCH);
}

static bool is_name(const struct name *name, const char *at)
{
	/* Part of a name counts only as it was spelt, or "Storage team" would take every "storage". */
	bool exact = name->kind == SECRET_USER && isupper((unsigned char)name->text[0]);

	return !(exact ? strncmp : strncasecmp)(name->text, at, name->length) ||
	       is_sibling(name, at);
}

static size_t match_name(struct redactor *r, const char *text, const char *at, FILE *out)
{
	const struct name *best = NULL;
	size_t length;

	if (!starts_word(text, at))
		return 0;
	vec_for_each(name, &r->names)
		if ((!best || name->length > best->length) && is_name(name, at) &&
		    !is_letter(at[name->length]))
			best = name;
	if (!best)
		return 0;
	length = best->length;
	write_name(r, add_name(r, best->kind, at, length, SIZE_MAX), out);
	return length;
}

static size_t label_length(const char *at)
{
	size_t length = 0;

	while (is_letter(at[length]) || (length && at[length] && strchr("-_", at[length])) ||
	       (length && at[length] == '.' && is_letter(at[length + 1])))
		length++;
	return length;
}

static bool is_domain(const char *at, size_t length)
{
	static const char *const endings[] = {
		"com", "org",	"net",	    "edu",     "gov", "io",
		"ai",  "local", "internal", "example", "lan", "corp"
	};
	const char *last = memrchr(at, '.', length);
	size_t rest = last ? at + length - ++last : 0;

	for (size_t i = 0; i < rest; i++)
		if (!isalpha((unsigned char)last[i]))
			return false;
	for (size_t i = 0; i < ARRAY_SIZE(endings); i++)
		if (rest == strlen(endings[i]) && !strncasecmp(last, endings[i], rest))
			return true;
	/* With one dot it may be a file, and a sysctl has many. */
	return rest > 1 && memchr(at, '.', length) != last - 1 && strncmp(at, "net.", 4);
}

/* Names that nobody taught, given away by where they stand. */
static size_t match_context(struct redactor *r, const char *text, const char *at, FILE *out)
{
	size_t length = starts_word(text, at) ? label_length(at) : 0;
	enum secret kind;

	if (!length)
		return 0;
	if (at[length] == '@' || follows(text, at, "/home/"))
		kind = SECRET_USER;
	else if (follows(text, at, "://") || follows(text, at, "@") || is_domain(at, length))
		kind = SECRET_HOST;
	else
		return 0;
	write_name(r, add_name(r, kind, at, length, SIZE_MAX), out);
	return length;
}

/* Two addresses' stand-ins share exactly as many leading bits as they do. */
static union ps_addr stand_in(struct redactor *r, const union ps_addr *addr, unsigned int length)
{
	static const struct {
		const char *base; /* in reserved space, and unlike a network's own address */
		unsigned int kept;
	} trees[TREES] = { { "240.85.85.85", IPV4_OFFSET }, { "3fff::55", 0 }, { "fe80::55", 64 } };
	bool local = addr->halves[0] == ((union ps_addr){ .bytes = { 0xfe, 0x80 } }).halves[0];
	__u32 at = ps_addr_is_ipv4(addr) ? TREE_IPV4 : local ? TREE_LINK_LOCAL : TREE_IPV6;
	unsigned int bit = trees[at].kept, unused;
	union ps_addr result;

	addr_parse_prefix(trees[at].base, &result, &unused);
	for (; bit < length; bit++) {
		__u8 mask = 0x80 >> bit % 8;
		bool one = addr->bytes[bit / 8] & mask;
		struct fork *fork = &r->forks.at[at];

		if (!fork->next[!one] && !fork->next[one])
			fork->first = one;
		result.bytes[bit / 8] ^= one == fork->first ? 0 : mask;
		if (!fork->next[one]) {
			fork->next[one] = r->forks.n;
			vec_push(&r->forks);
		}
		at = r->forks.at[at].next[one];
	}
	return addr_subnet(&result, length).prefix;
}

/* Unspecified, loopback and multicast addresses, and netmasks, are everybody's. */
static bool is_public(const union ps_addr *addr)
{
	if (ps_addr_is_ipv4(addr))
		return !addr->words[3] || addr->bytes[12] == 127 || addr->bytes[12] >> 4 == 0xe ||
		       addr->bytes[12] == 255;
	return addr->bytes[0] == 0xff ||
	       (!addr->halves[0] && !addr->words[2] && be32toh(addr->words[3]) <= 1);
}

static size_t match_address(struct redactor *r, const char *text, const char *at, FILE *out)
{
	size_t length = MIN(strspn(at, HEX ":./"), sizeof(struct word) - 1);
	struct ps_subnet subnet;
	union ps_addr addr;
	unsigned int bits;
	struct word word;

	if (at > text && isdigit((unsigned char)at[-1]))
		return 0;
	/* The longest that parses: a port, or the end of a sentence, may follow. */
	for (; length; length--) {
		copy_string(word.s, at, length + 1);
		if (!addr_parse_prefix(word.s, &addr, &bits) &&
		    (ps_addr_is_ipv4(&addr) ? !isdigit((unsigned char)at[length]) :
					      starts_word(text, at) && !is_letter(at[length])))
			break;
	}
	if (!length)
		return 0;
	if (is_public(&addr))
		return fwrite(at, 1, length, out);

	subnet = addr_subnet(&addr, bits);
	addr = stand_in(r, &addr, addr_equal(&subnet.prefix, &addr) ? bits : 128);
	fprintf(out, "%s%s", addr_text(&addr).s, strchrnul(word.s, '/'));
	return length;
}

/* The length of @groups groups of @width hex digits, with one of @separators between; or 0. */
static size_t grouped(const char *at, size_t groups, size_t width, const char *separators)
{
	for (size_t i = 0; i < groups; i++, at += width + 1)
		if (strspn(at, HEX) != width ||
		    (i + 1 < groups && (!at[width] || !strchr(separators, at[width]))))
			return 0;
	return groups * (width + 1) - 1;
}

static size_t id_length(const char *text, const char *at)
{
	size_t run = strspn(at, HEX);
	/* 0x946dae0300cde72c, enx0a1b2c3d4e5f */
	bool marked = follows(text, at, "x");

	if (!marked && !starts_word(text, at))
		return 0;
	if (run == 12 || run == 16)
		return marked || strspn(at, "0123456789") < run ? run : 0;
	/* A GID starts as a GUID does, and is an address. */
	if (grouped(at, 8, 4, ":") || (grouped(at, 4, 4, ":") && at[19] == ':' && at[20] > ' '))
		return 0;
	return grouped(at, 20, 2, ":")	       ?:
		       grouped(at, 8, 2, ":-") ?:
		       grouped(at, 6, 2, ":-") ?:
		       grouped(at, 4, 4, ":")  ?:
						 grouped(at, 3, 4, ".");
}

/* A MAC or a GUID keeps its spelling, and has one number in all of them. */
static size_t match_id(struct redactor *r, const char *text, const char *at, FILE *out)
{
	size_t length = id_length(text, at), index = 0;
	struct word digits = { "" }, fake = { "" };
	const char *next = fake.s;

	if (!length)
		return 0;
	for (size_t i = 0; i < length; i++)
		if (isxdigit((unsigned char)at[i]))
			append(digits.s, "%c", tolower((unsigned char)at[i]));
	while (index < r->ids.n && strcmp(r->ids.at[index].s, digits.s))
		index++;
	if (index == r->ids.n)
		*vec_push(&r->ids) = digits;

	append(fake.s, "0e%0*zx", (int)strlen(digits.s) - 2, index + 1);
	for (size_t i = 0; i < length; i++)
		fputc(isxdigit((unsigned char)at[i]) ? *next++ : at[i], out);
	return length;
}

static char *replace(struct redactor *r, const char *text, matcher *const *matchers)
{
	char *result;
	size_t size;
	FILE *out = must(open_memstream(&result, &size));

	for (const char *at = text; *at;) {
		size_t length = 0;

		for (matcher *const *match = matchers; *match && !length; match++)
			length = (*match)(r, text, at, out);
		at += length ?: fwrite(at, 1, 1, out);
	}
	fclose(out);
	return must(result);
}

char *redact(struct redactor *r, const char *text)
{
	return replace(r, text,
		       (matcher *[]){ match_id, match_address, match_context, match_name, NULL });
}

char *redact_version(struct redactor *r, const char *text)
{
	return replace(r, text, (matcher *[]){ match_name, NULL });
}
