// SPDX-License-Identifier: GPL-2.0-only
#include <fcntl.h>
#include "sources/jsonfile.h"

#define MOST_DEPTH 16

static size_t count_of(char wanted, const char *text, size_t length)
{
	size_t count = 0;

	for (size_t i = 0; i < length; i++)
		count += text[i] == wanted;
	return count;
}

int jsonfile_check_size(const struct json_format *format, const char *text, size_t length,
			struct error *error)
{
	if (length > format->most_bytes)
		return fail(error, -E2BIG, "larger than a %s's limit of %zu MiB", format->noun,
			    format->most_bytes >> 20);
	if (length > format->most_objects &&
	    (count_of('{', text, length) + count_of('[', text, length) > format->most_objects ||
	     count_of(',', text, length) > format->most_values))
		return fail(error, -E2BIG, "past a %s's limit of %zu objects and %zu values",
			    format->noun, format->most_objects, format->most_values);
	return 0;
}

/* Returns the length, which is past the limit if the file is. It may be a pipe. */
static ssize_t load(const struct json_format *format, const char *path, char **text,
		    struct error *error)
{
	CLEANUP(closep)
	int fd = strcmp(path, "-") ? open(path, O_RDONLY | O_CLOEXEC) : dup(STDIN_FILENO);
	size_t length = 0, room = 0;
	ssize_t got = 1;

	while (fd >= 0 && got > 0 && length <= format->most_bytes) {
		*text = vec_grow(*text, &room, length + 0x10000, 1);
		got = read(fd, *text + length, room - length - 1);
		length += MAX(got, 0);
	}
	if (fd < 0 || got < 0)
		return fail(error, -EIO, "%s", strerror(errno));
	(*text)[length] = '\0';
	return length;
}

static int parse(const struct json_format *format, const char *text, size_t length,
		 struct json_object **json, struct error *error)
{
	const char *start = text + (strncmp(text, "\xef\xbb\xbf", 3) ? 0 : 3), *end;
	struct json_tokener *tokener;
	enum json_tokener_error err;

	start += strspn(start, " \t\r\n");
	if (start == text + length)
		return fail(error, -ENODATA, "the file is empty");
	if (*start != '{')
		return fail(error, -EINVAL, "not a %s, which is a JSON object in UTF-8",
			    format->noun);

	tokener = must(json_tokener_new_ex(MOST_DEPTH));
	*json = json_tokener_parse_ex(tokener, start, text + length - start);
	err = json_tokener_get_error(tokener);
	end = start + json_tokener_get_parse_end(tokener);
	json_tokener_free(tokener);

	if (err == json_tokener_continue)
		return fail(error, -EINVAL, "cut short after %zu bytes", length);
	if (err == json_tokener_error_depth)
		return fail(error, -E2BIG, "nested deeper than a %s's limit of %d levels",
			    format->noun, MOST_DEPTH);
	if (err || end + strspn(end, " \t\r\n") != text + length)
		return fail(error, -EINVAL, "line %zu: %s", count_of('\n', text, end - text) + 1,
			    err ? json_tokener_error_desc(err) :
				  "more follows the object; each needs a file of its own");
	return 0;
}

static int check_version(const struct json_format *format, struct json_object *json,
			 struct error *error)
{
	struct json_object *version = json_object_object_get(json, "version");

	if (strcmp(json_object_get_string(json_object_object_get(json, "format")) ?: "",
		   format->name))
		return fail(error, -EINVAL, "not a %s: its \"format\" is not \"%s\"", format->noun,
			    format->name);
	if (!json_object_is_type(version, json_type_int) || json_object_get_int(version) < 1)
		return fail(error, -EINVAL, "version: expected a number from 1");
	if (json_object_get_int(version) > format->version)
		return fail(error, -EPROTO,
			    "a %s of version %d, and this planestat reads up to %d; upgrade it",
			    format->noun, json_object_get_int(version), format->version);
	return 0;
}

int jsonfile_read(const struct json_format *format, const char *path, struct json_object **json,
		  struct error *error)
{
	CLEANUP(freep) char *text = NULL;
	ssize_t length = load(format, path, &text, error);

	if (length < 0 || jsonfile_check_size(format, text, length, error) ||
	    parse(format, text, length, json, error))
		return -EINVAL;
	return check_version(format, *json, error);
}
