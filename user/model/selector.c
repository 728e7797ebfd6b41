// SPDX-License-Identifier: GPL-2.0-only
#include "model/selector.h"

bool list_next(const char **list, struct word *item)
{
	size_t length;

	*list += strspn(*list, ",");
	length = strcspn(*list, ",");
	copy_string(item->s, *list, MIN(length + 1, sizeof(item->s)));
	*list += length;
	return length;
}

bool list_has(const char *list, const char *item)
{
	struct word next;

	while (list_next(&list, &next))
		if (!strcmp(next.s, item))
			return true;
	return false;
}

bool list_allows(const char *list, const char *item)
{
	if (!list || !*list)
		return true;
	return *list == '^' ? !list_has(list + 1, item) : list_has(list, item);
}

struct selection nccl_select(const char *selector, unsigned int limit, const char *name, int port)
{
	bool negated = *selector == '^', exact = selector[negated] == '=';
	unsigned int entries = 0;
	struct word entry;

	selector += negated + exact;
	while (entries < limit && list_next(&selector, &entry)) {
		size_t length = strcspn(entry.s, ":");
		const char *rest = entry.s + length + !!entry.s[length];
		long wanted = *rest && *rest != ':' ? strtol(rest, NULL, 10) : ANY_PORT;

		if (!length)
			continue;
		entries++;
		if (!strncmp(name, entry.s, length) && !(exact && name[length]) &&
		    (port == ANY_PORT || wanted == ANY_PORT || port == wanted))
			return (struct selection){ !negated, name[length], entry };
	}
	/* A list with no entry matches everything, so a bare ^ keeps nothing. */
	return (struct selection){ .kept = !entries != negated };
}

struct phrase selection_text(const char *name, const char *selector,
			     const struct selection *selection)
{
	struct phrase phrase = { "" };

	if (*selector == '^')
		append(phrase.text, "%s does not exclude it", name);
	else if (selection->by_prefix)
		append(phrase.text, "%s has %s, which is a prefix of it", name, selection->entry.s);
	else
		append(phrase.text, "%s %s", name,
		       selection->entry.s[0] ? "names it" : "names nothing, and so keeps all");
	return phrase;
}
