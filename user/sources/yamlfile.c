// SPDX-License-Identifier: GPL-2.0-only
#include <iconv.h>
#include <stdarg.h>
#include "lib/text.h"
#include "sources/yamlfile.h"

/* libyaml takes quadratic time over deep nesting, and over many anchors. */
#define MAX_DEPTH 16
#define MAX_ANCHORS 256

static const char *line_at(const char *text, size_t line)
{
	for (; line && *text; line--) {
		text = strchrnul(text, '\n');
		text += !!*text;
	}
	return text;
}

/* libyaml says what it expected; this guesses what the writer meant. */
static const char *syntax_hint(const char *line)
{
	size_t length = strcspn(line, "#\n");

	if (memchr(line, '\t', strspn(line, " \t")))
		return "; the line is indented with a tab, and YAML takes only spaces";
	if (*line == '`')
		return "; remove the Markdown fence around the map";
	if (memchr(line, '*', length) || memchr(line, '[', length) != memrchr(line, '[', length))
		return "; put quotes around a name that starts with * or holds [";
	if (memchr(line, '[', length) && !memchr(line, ']', length))
		return "; a ] may be missing";
	return "";
}

static int syntax_error(const struct yamlfile *file, const yaml_parser_t *parser, const char *text)
{
	size_t line = parser->problem_mark.line;
	const char *hint;

	if (parser->error == YAML_READER_ERROR)
		return fail(file->error, -EINVAL, "%s: %s at byte %zu; save it as UTF-8 text",
			    file->path, parser->problem, parser->problem_offset);

	hint = syntax_hint(line_at(text, line));
	if (!*hint && parser->context && *syntax_hint(line_at(text, parser->context_mark.line))) {
		line = parser->context_mark.line;
		hint = syntax_hint(line_at(text, line));
	}
	return fail(file->error, -EINVAL, "%s:%zu: %s%s", file->path, line + 1,
		    parser->problem ?: "not YAML",
		    *hint ? hint : "; check the indentation, and for a space after each colon");
}

static bool has_anchor(const yaml_event_t *event)
{
	return (event->type == YAML_SCALAR_EVENT && event->data.scalar.anchor) ||
	       (event->type == YAML_SEQUENCE_START_EVENT && event->data.sequence_start.anchor) ||
	       (event->type == YAML_MAPPING_START_EVENT && event->data.mapping_start.anchor);
}

/* Checks the limits on events, which come before the cost that they bound. */
static int check_shape(const struct yamlfile *file, yaml_parser_t *parser, const char *text)
{
	unsigned int depth = 0, anchors = 0, roots = 0;
	yaml_event_type_t type = YAML_NO_EVENT;

	while (type != YAML_STREAM_END_EVENT) {
		yaml_event_t event;
		size_t line;

		if (!yaml_parser_parse(parser, &event))
			return syntax_error(file, parser, text);
		type = event.type;
		line = event.start_mark.line + 1;
		anchors += has_anchor(&event);
		yaml_event_delete(&event);

		if (type == YAML_MAPPING_START_EVENT || type == YAML_SEQUENCE_START_EVENT)
			roots += !depth++;
		depth -= type == YAML_MAPPING_END_EVENT || type == YAML_SEQUENCE_END_EVENT;
		if (roots > 1)
			return fail(file->error, -EINVAL,
				    "%s:%zu: a second document starts here; remove the ---",
				    file->path, line);
		if (depth > MAX_DEPTH || anchors > MAX_ANCHORS)
			return fail(file->error, -E2BIG,
				    "%s:%zu: past the limit of %d levels of nesting and %d anchors",
				    file->path, line, MAX_DEPTH, MAX_ANCHORS);
	}
	return 0;
}

static int parse(struct yamlfile *file, const char *text, size_t length, bool load)
{
	yaml_parser_t parser;
	int err = 0;

	if (!yaml_parser_initialize(&parser))
		must(NULL);
	yaml_parser_set_input_string(&parser, (const unsigned char *)text, length);
	if (!load)
		err = check_shape(file, &parser, text);
	else if (!yaml_parser_load(&parser, &file->document))
		err = syntax_error(file, &parser, text);
	yaml_parser_delete(&parser);
	return err;
}

/* PowerShell saves UTF-16. Returns NULL if @bytes are not that after all. */
static char *from_utf16(char *bytes, size_t *length)
{
	size_t size = 2 * *length, room = size, left = *length;
	iconv_t converter = iconv_open("UTF-8", "UTF-16");
	char *text, *end;

	if (converter == (iconv_t)-1)
		return NULL;
	text = end = must(calloc(1, size + 1));
	iconv(converter, &bytes, &left, &end, &room);
	iconv_close(converter);
	*length = size - room;
	if (!left)
		return text;
	free(text);
	return NULL;
}

static int too_large(const char *path, size_t limit, struct error *error)
{
	return fail(error, -EFBIG, "%s: larger than the limit of %s", path, text_bytes(limit).s);
}

int yamlfile_read(const char *path, size_t limit, char **text, struct error *error)
{
	CLEANUP(freep) char *bytes = must(calloc(1, limit + 2));
	CLEANUP(fclosep) FILE *stream = fopen(path, "re");
	size_t length = stream ? fread(bytes, 1, limit + 1, stream) : 0;

	if (!stream || ferror(stream))
		return fail_errno(error, -errno, "cannot read %s", path);
	if (length > limit)
		return too_large(path, limit, error);
	if (!memcmp(bytes, "\xff\xfe", 2) || !memcmp(bytes, "\xfe\xff", 2))
		*text = from_utf16(bytes, &length);
	else
		*text = must(strdup(bytes));
	if (!*text || strlen(*text) != length)
		return fail(error, -EINVAL, "%s: it is not text; save it as UTF-8", path);
	return 0;
}

int yamlfile_parse(struct yamlfile *file, const char *text, size_t limit)
{
	size_t length = strlen(text);

	if (length > limit)
		return too_large(file->path, limit, file->error);
	return parse(file, text, length, false) ?: parse(file, text, length, true);
}

void yamlfile_free(struct yamlfile *file)
{
	yaml_document_delete(&file->document);
}

int yamlfile_fail(const struct yamlfile *file, const yaml_node_t *node, const char *format, ...)
{
	struct error cause;
	va_list args;

	va_start(args, format);
	vsnprintf(cause.text, sizeof(cause.text), format, args);
	va_end(args);
	return fail(file->error, -EINVAL, "%s:%zu: %s", file->path,
		    node ? node->start_mark.line + 1 : 1, cause.text);
}

const char *yamlfile_text(const yaml_node_t *node)
{
	return node->type == YAML_SCALAR_NODE ? (const char *)node->data.scalar.value : NULL;
}

bool yamlfile_is_null(const yaml_node_t *node)
{
	const char *text = yamlfile_text(node);

	return text && node->data.scalar.style == YAML_PLAIN_SCALAR_STYLE &&
	       (!*text || !strcmp(text, "~") || !strcasecmp(text, "null"));
}

int yamlfile_each_item(struct yamlfile *file, const yaml_node_t *list, yamlfile_item_reader *read,
		       void *context)
{
	if (yamlfile_text(list))
		return yamlfile_is_null(list) ? 0 : read(file, list, context);
	if (list->type != YAML_SEQUENCE_NODE)
		return yamlfile_fail(file, list, "expected a list, as in [a, b]");

	for (const int *id = list->data.sequence.items.start; id < list->data.sequence.items.top;
	     id++) {
		const yaml_node_t *item = yaml_document_get_node(&file->document, *id);
		int err =
			yamlfile_text(item) ?
				read(file, item, context) :
				yamlfile_fail(
					file, item,
					"expected one value here; put quotes around it if it holds a colon");

		if (err)
			return err;
	}
	return 0;
}

int yamlfile_each_pair(struct yamlfile *file, const yaml_node_t *mapping,
		       yamlfile_pair_reader *read, void *context)
{
	const yaml_node_pair_t *first;

	if (yamlfile_is_null(mapping))
		return 0;
	if (mapping->type != YAML_MAPPING_NODE)
		return yamlfile_fail(
			file, mapping,
			"expected lines of \"key: value\" here, with a space after the colon and no dash");

	first = mapping->data.mapping.pairs.start;
	for (const yaml_node_pair_t *pair = first; pair < mapping->data.mapping.pairs.top; pair++) {
		const yaml_node_t *key = yaml_document_get_node(&file->document, pair->key);
		int err;

		if (!yamlfile_text(key))
			return yamlfile_fail(file, key, "a key must be a plain word");
		for (const yaml_node_pair_t *earlier = first; earlier < pair; earlier++) {
			const yaml_node_t *twin =
				yaml_document_get_node(&file->document, earlier->key);

			if (!strcasecmp(yamlfile_text(twin), yamlfile_text(key)))
				return yamlfile_fail(
					file, key,
					"\"%.64s\" is already given on line %zu; merge the two",
					yamlfile_text(key), twin->start_mark.line + 1);
		}
		err = read(file, key, yaml_document_get_node(&file->document, pair->value),
			   context);
		if (err)
			return err;
	}
	return 0;
}

int yamlfile_choose(const struct yamlfile *file, const yaml_node_t *node, const char *what,
		    const char *const *words)
{
	struct suggestion similar = { .typed = yamlfile_text(node) ?: "" };
	char all[TEXT_MAX] = "";

	for (int i = 0; words[i]; i++) {
		if (!strcasecmp(similar.typed, words[i]))
			return i;
		suggestion_offer(&similar, words[i]);
		append_item(all, ", ", words[i]);
	}
	if (similar.best)
		return yamlfile_fail(file, node, "unknown %s \"%.64s\"; did you mean \"%s\"?", what,
				     similar.typed, similar.best);
	return yamlfile_fail(file, node, "unknown %s \"%.64s\"; expected one of: %s", what,
			     similar.typed, all);
}
