/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Plain structs as JSON, by tables of their fields. One row declares a field for writing, reading
 * and redaction. What is unknown is written as null; null, or an absent key, reads as unknown; and
 * a key that no row has is passed over. So adding a row needs no new version of a format.
 */
#ifndef PLANESTAT_SOURCES_FIELDS_H
#define PLANESTAT_SOURCES_FIELDS_H

#include <json-c/json.h>
#include <stddef.h>
#include "lib/log.h"
#include "lib/redact.h"

struct field;

/* One pass over a struct. */
struct walk {
	struct redactor *redactor; /* if set, writing teaches it the secrets */
	char key[128]; /* where reading failed: "ports[3].netdev" */
	struct error error;
};

/* @json is NULL for null. A reader starts from zeroes, and describes its failure with refuse(). */
struct codec {
	struct json_object *(*write)(const struct field *field, const void *value,
				     struct walk *walk);
	int (*read)(const struct field *field, void *value, struct json_object *json,
		    struct walk *walk);
};

#define refuse(walk, ...) fail(&(walk)->error, -EINVAL, __VA_ARGS__)

/* A number of the kernel's, with its name. */
struct constant {
	const char *name;
	__u32 number;
};

/* A table ends with a row of zeroes. */
struct field {
	const char *key;
	const struct codec *codec;
	size_t offset, size;
	enum secret secret;
	bool nullable; /* a number that is null when it holds @unknown, cut to its size */
	__u64 unknown;
	__u64 most; /* a number's highest value, or a list's greatest length; 0 for any */
	const char *const *names; /* of an enum's values; "" is null, and NULL ends */
	const struct constant *constants; /* up to one with no name; any other stays a number */
	const struct field *fields; /* an object's; or the one that is a list's element */
	ptrdiff_t other; /* from a prefix's address to its length */
	size_t other_size;
};

extern const struct codec number_codec, flag_codec, text_codec, string_codec, enum_codec,
	constant_codec, bits_codec, prefix_codec, object_codec, list_codec, array_codec;

/* A row for a member of RECORD, which each table defines. Further designators may follow. */
#define FIELD(key, member, codec, ...)                                                     \
	{                                                                                  \
		key, &codec, offsetof(RECORD, member), sizeof(MEMBER(member)), __VA_ARGS__ \
	}
#define MEMBER(member) (((RECORD *)0)->member)
#define BESIDE(member, second)                                                              \
	.other = (ptrdiff_t)offsetof(RECORD, second) - (ptrdiff_t)offsetof(RECORD, member), \
	.other_size = sizeof(MEMBER(second))

/* Numbers have no sign. A COUNT is unknown when all its bits are set, and a NONZERO when none is. */
#define NUMBER(key, member, ...) FIELD(key, member, number_codec, __VA_ARGS__)
#define COUNT(key, member, ...) NUMBER(key, member, .nullable = true, .unknown = ~0ULL, __VA_ARGS__)
#define NONZERO(key, member, ...) NUMBER(key, member, .nullable = true, __VA_ARGS__)
/* Seconds since the epoch, in the years that have four digits. */
#define LATEST_TIME 253402300799ULL
#define TIME(key, member) NONZERO(key, member, .most = LATEST_TIME)

#define FLAG(key, member) FIELD(key, member, flag_codec)
#define TEXT(key, member, ...) FIELD(key, member, text_codec, __VA_ARGS__)
#define ENUM(key, member, list) FIELD(key, member, enum_codec, .names = list)
#define CONSTANT(key, member, list) FIELD(key, member, constant_codec, .constants = list)
#define ADDRESS(key, member) FIELD(key, member, prefix_codec)
#define PREFIX(key, member, length, ...) \
	FIELD(key, member, prefix_codec, BESIDE(member, length), __VA_ARGS__)
#define OBJECT(key, member, table) FIELD(key, member, object_codec, .fields = table)

/* An object that gathers some of RECORD's own members. */
#define GROUP(key, table)                           \
	{                                           \
		key, &object_codec, .fields = table \
	}

#define ELEMENT(size, codec, ...)                  \
	.fields = &(const struct field)            \
	{                                          \
		NULL, &codec, 0, size, __VA_ARGS__ \
	}

/* A VEC of objects; a VEC of anything else; and a C array of numbers, up to its first 0. */
#define LIST(key, member, table, ...)  \
	FIELD(key, member, list_codec, \
	      ELEMENT(sizeof(*MEMBER(member).at), object_codec, .fields = table), __VA_ARGS__)
#define LIST_OF(key, member, codec, ...) \
	FIELD(key, member, list_codec, ELEMENT(sizeof(*MEMBER(member).at), codec, __VA_ARGS__))
#define NUMBERS(key, member)                                                            \
	FIELD(key, member, array_codec, ELEMENT(sizeof(*MEMBER(member)), number_codec), \
	      .most = ARRAY_SIZE(MEMBER(member)))

/* An object that knows nothing is NULL. */
struct json_object *fields_write(const struct field *table, const void *record, struct walk *walk);

/* Even after a failure, the caller frees whatever lists @record has. */
int fields_read(const struct field *table, void *record, struct json_object *json,
		struct walk *walk);

/* For other codecs. These pass null, and refuse any other type than @type. */
int field_expect(struct json_object *json, enum json_type type, struct walk *walk);

/* Notes that reading failed under @key, and returns -EINVAL. */
int field_failed(struct walk *walk, const char *key);

#endif
