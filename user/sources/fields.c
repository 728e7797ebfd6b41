// SPDX-License-Identifier: GPL-2.0-only
#include "lib/addr.h"
#include "sources/fields.h"

/* A few bytes of JSON can ask for a record of kilobytes. */
#define MOST_LIST_BYTES (32 << 20)

typedef VEC(char) any_list;

static __u64 all_ones(size_t size)
{
	return ~0ULL >> (64 - 8 * size);
}

static __u64 load(const void *value, size_t size)
{
	return size == 1 ? *(const __u8 *)value :
	       size == 2 ? *(const __u16 *)value :
	       size == 4 ? *(const __u32 *)value :
			   *(const __u64 *)value;
}

static void store(void *value, size_t size, __u64 number)
{
	if (size == 1)
		*(__u8 *)value = number;
	else if (size == 2)
		*(__u16 *)value = number;
	else if (size == 4)
		*(__u32 *)value = number;
	else
		*(__u64 *)value = number;
}

int field_expect(struct json_object *json, enum json_type type, struct walk *walk)
{
	static const char *const types[] = {
		[json_type_boolean] = "true or false", [json_type_int] = "a whole number",
		[json_type_object] = "an object",      [json_type_array] = "a list",
		[json_type_string] = "a string",
	};

	if (json && !json_object_is_type(json, type))
		return refuse(walk, "expected %s", types[type]);
	return 0;
}

int field_failed(struct walk *walk, const char *key)
{
	char inner[sizeof(walk->key)];

	copy_name(inner, walk->key);
	copy_name(walk->key, key);
	append(walk->key, "%s%s", *inner && *inner != '[' ? "." : "", inner);
	return -EINVAL;
}

static bool is_unknown(const struct field *field, const void *value, size_t size)
{
	return field->nullable && load(value, size) == (field->unknown & all_ones(size));
}

static struct json_object *write_number(const struct field *field, const void *value,
					struct walk *walk)
{
	return is_unknown(field, value, field->size) ?
		       NULL :
		       must(json_object_new_uint64(load(value, field->size)));
}

static int read_number(const struct field *field, void *value, struct json_object *json,
		       struct walk *walk)
{
	__u64 most = field->most ?: all_ones(field->size);

	if (field_expect(json, json_type_int, walk))
		return -EINVAL;
	if (json_object_get_int64(json) < 0 || json_object_get_uint64(json) > most)
		return refuse(walk, "expected a number from 0 to %llu", most);
	store(value, field->size, json ? json_object_get_uint64(json) : field->unknown);
	return 0;
}

static struct json_object *write_flag(const struct field *field, const void *value,
				      struct walk *walk)
{
	return must(json_object_new_boolean(*(const bool *)value));
}

static int read_flag(const struct field *field, void *value, struct json_object *json,
		     struct walk *walk)
{
	*(bool *)value = json_object_get_boolean(json);
	return field_expect(json, json_type_boolean, walk);
}

/* A device's bytes need not be UTF-8, and JSON's must. */
static struct json_object *write_text(const struct field *field, const void *value,
				      struct walk *walk)
{
	CLEANUP(freep) char *text = must(strndup(value, field->size));

	if (walk->redactor)
		redactor_learn(walk->redactor, field->secret, text);
	return *text ? must(json_object_new_string(text_printable(text))) : NULL;
}

static int read_text(const struct field *field, void *value, struct json_object *json,
		     struct walk *walk)
{
	size_t length = json_object_get_string_len(json);

	if (!json || field_expect(json, json_type_string, walk))
		return json ? -EINVAL : 0;
	if (length >= field->size)
		return refuse(walk, "longer than %zu bytes", field->size - 1);
	memcpy(value, json_object_get_string(json), length + 1);
	return 0;
}

/* A char *, which may be NULL, and may have many lines. */
static struct json_object *write_string(const struct field *field, const void *value,
					struct walk *walk)
{
	const char *text = *(char *const *)value;

	return text ? must(json_object_new_string(text)) : NULL;
}

static int read_string(const struct field *field, void *value, struct json_object *json,
		       struct walk *walk)
{
	if (field_expect(json, json_type_string, walk))
		return -EINVAL;
	*(char **)value = json ? must(strdup(json_object_get_string(json))) : NULL;
	return 0;
}

static struct json_object *write_enum(const struct field *field, const void *value,
				      struct walk *walk)
{
	const char *name = field->names[load(value, field->size)];

	return *name ? must(json_object_new_string(name)) : NULL;
}

static int find_name(const struct field *field, struct json_object *json, struct walk *walk)
{
	char choices[TEXT_MAX / 8] = "";

	if (field_expect(json, json_type_string, walk))
		return -EINVAL;
	for (int i = 0; field->names[i]; i++)
		if (!strcasecmp(field->names[i], json_object_get_string(json) ?: ""))
			return i;
	if (!json)
		return 0;
	for (int i = 0; field->names[i]; i++)
		if (*field->names[i])
			append_item(choices, ", ", field->names[i]);
	return refuse(walk, "\"%.40s\" is none of %s", json_object_get_string(json), choices);
}

static int read_enum(const struct field *field, void *value, struct json_object *json,
		     struct walk *walk)
{
	int index = find_name(field, json, walk);

	store(value, field->size, MAX(index, 0));
	return MIN(index, 0);
}

static struct json_object *write_constant(const struct field *field, const void *value,
					  struct walk *walk)
{
	for (const struct constant *known = field->constants; known->name; known++)
		if (known->number == load(value, field->size))
			return must(json_object_new_string(known->name));
	return write_number(field, value, walk);
}

static int read_constant(const struct field *field, void *value, struct json_object *json,
			 struct walk *walk)
{
	if (!json_object_is_type(json, json_type_string))
		return read_number(field, value, json, walk);
	for (const struct constant *known = field->constants; known->name; known++) {
		if (!strcasecmp(known->name, json_object_get_string(json))) {
			store(value, field->size, known->number);
			return 0;
		}
	}
	return refuse(walk, "\"%.40s\" is not a known name", json_object_get_string(json));
}

/* A list of the numbers of the bits that are set, up to @field->most. */
static struct json_object *write_bits(const struct field *field, const void *value,
				      struct walk *walk)
{
	struct json_object *list;

	if (is_unknown(field, value, field->size))
		return NULL;
	list = must(json_object_new_array());
	for (__u64 bits = load(value, field->size); bits; bits &= bits - 1)
		json_object_array_add(list, must(json_object_new_int(__builtin_ctzll(bits))));
	return list;
}

static int read_bits(const struct field *field, void *value, struct json_object *json,
		     struct walk *walk)
{
	__u64 bits = json ? 0 : field->unknown, bit;
	const struct field number = { .size = sizeof(bit), .most = field->most };

	if (field_expect(json, json_type_array, walk))
		return -EINVAL;
	for (size_t i = 0; json && i < json_object_array_length(json); i++) {
		if (read_number(&number, &bit, json_object_array_get_idx(json, i), walk))
			return -EINVAL;
		bits |= 1ULL << bit;
	}
	store(value, field->size, bits);
	return 0;
}

/* For an address too, which is a prefix with no place for a length. */
static struct json_object *write_prefix(const struct field *field, const void *value,
					struct walk *walk)
{
	const void *length = (const char *)value + field->other;

	if (field->other_size && !is_unknown(field, length, field->other_size))
		return must(json_object_new_string(
			addr_prefix_text(value, load(length, field->other_size)).s));
	return addr_is_absent(value) ? NULL : must(json_object_new_string(addr_text(value).s));
}

static int read_prefix(const struct field *field, void *value, struct json_object *json,
		       struct walk *walk)
{
	const char *text = json_object_get_string(json);
	unsigned int length = 0;

	if (field_expect(json, json_type_string, walk))
		return -EINVAL;
	if (text && (addr_parse_prefix(text, value, &length) || length < addr_shortest(value)))
		return refuse(walk, "\"%.60s\" is not an address", text);
	if (field->other_size)
		store((char *)value + field->other, field->other_size,
		      field->nullable && !(text && strchr(text, '/')) ? field->unknown : length);
	return 0;
}

struct json_object *fields_write(const struct field *table, const void *record, struct walk *walk)
{
	struct json_object *object = must(json_object_new_object());
	bool known = false;

	for (const struct field *field = table; field->key; field++) {
		struct json_object *value =
			field->codec->write(field, (const char *)record + field->offset, walk);

		json_object_object_add_ex(object, field->key, value, JSON_C_OBJECT_KEY_IS_CONSTANT);
		known |= !!value;
	}
	if (known)
		return object;
	json_object_put(object);
	return NULL;
}

int fields_read(const struct field *table, void *record, struct json_object *json,
		struct walk *walk)
{
	if (field_expect(json, json_type_object, walk))
		return -EINVAL;
	for (const struct field *field = table; field->key; field++)
		if (field->codec->read(field, (char *)record + field->offset,
				       json_object_object_get(json, field->key), walk))
			return field_failed(walk, field->key);
	return 0;
}

static struct json_object *write_object(const struct field *field, const void *value,
					struct walk *walk)
{
	return fields_write(field->fields, value, walk);
}

static int read_object(const struct field *field, void *value, struct json_object *json,
		       struct walk *walk)
{
	return fields_read(field->fields, value, json, walk);
}

static struct json_object *write_elements(const struct field *element, const char *at, size_t n,
					  struct walk *walk)
{
	struct json_object *list = must(json_object_new_array());

	for (size_t i = 0; i < n; i++)
		json_object_array_add(list,
				      element->codec->write(element, at + i * element->size, walk));
	return list;
}

/* Returns how many elements there are. */
static ssize_t count_elements(const struct field *field, struct json_object *json,
			      struct walk *walk)
{
	size_t most = field->most ?: MOST_LIST_BYTES / field->fields->size;

	if (!json || field_expect(json, json_type_array, walk))
		return json ? -EINVAL : 0;
	if (json_object_array_length(json) > most)
		return refuse(walk, "more than %zu entries", most);
	return json_object_array_length(json);
}

static int read_elements(const struct field *element, char *at, size_t n, struct json_object *json,
			 struct walk *walk)
{
	struct word index = { "" };

	for (size_t i = 0; i < n; i++) {
		if (!element->codec->read(element, at + i * element->size,
					  json_object_array_get_idx(json, i), walk))
			continue;
		append(index.s, "[%zu]", i);
		return field_failed(walk, index.s);
	}
	return 0;
}

/* Every VEC has the one layout; it is copied, as it may not be read through another's type. */
static struct json_object *write_list(const struct field *field, const void *value,
				      struct walk *walk)
{
	any_list list;

	memcpy(&list, value, sizeof(list));
	return write_elements(field->fields, list.at, list.n, walk);
}

static int read_list(const struct field *field, void *value, struct json_object *json,
		     struct walk *walk)
{
	ssize_t n = count_elements(field, json, walk);
	any_list list = { .n = n, .room = n };

	if (n <= 0)
		return n;
	list.at = must(calloc(n, field->fields->size));
	memcpy(value, &list, sizeof(list));
	return read_elements(field->fields, list.at, n, json, walk);
}

static struct json_object *write_array(const struct field *field, const void *value,
				       struct walk *walk)
{
	size_t n = 0, size = field->fields->size;

	while (n < field->most && load((const char *)value + n * size, size))
		n++;
	return write_elements(field->fields, value, n, walk);
}

static int read_array(const struct field *field, void *value, struct json_object *json,
		      struct walk *walk)
{
	ssize_t n = count_elements(field, json, walk);

	return n < 0 ? n : read_elements(field->fields, value, n, json, walk);
}

const struct codec number_codec = { write_number, read_number };
const struct codec flag_codec = { write_flag, read_flag };
const struct codec text_codec = { write_text, read_text };
const struct codec string_codec = { write_string, read_string };
const struct codec enum_codec = { write_enum, read_enum };
const struct codec constant_codec = { write_constant, read_constant };
const struct codec bits_codec = { write_bits, read_bits };
const struct codec prefix_codec = { write_prefix, read_prefix };
const struct codec object_codec = { write_object, read_object };
const struct codec list_codec = { write_list, read_list };
const struct codec array_codec = { write_array, read_array };
