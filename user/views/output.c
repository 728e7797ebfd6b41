// SPDX-License-Identifier: GPL-2.0-only
#include <json-c/json.h>
#include <math.h>
#include <stdarg.h>
#include "lib/log.h"
#include "lib/table.h"
#include "lib/text.h"
#include "views/output.h"

static void start_member(struct output *out, const char *key)
{
	printf("%s\"%s\": ", out->members++ ? ",\n " : "{", key);
}

static void flush_row(struct output *out)
{
	if (!out->row)
		return;
	fputs(must((void *)json_object_to_json_string_ext(out->row,
							  JSON_C_TO_STRING_NOSLASHESCAPE)),
	      stdout);
	json_object_put(out->row);
	out->row = NULL;
}

void output_list(struct output *out, const char *key)
{
	out->rows = 0;
	if (out->json) {
		start_member(out, key);
		putchar('[');
		return;
	}
	out->table = table_new();
}

void output_row(struct output *out)
{
	if (out->json) {
		flush_row(out);
		fputs(out->rows ? ",\n  " : "\n  ", stdout);
		out->row = must(json_object_new_object());
	} else {
		out->column = 0;
	}
	out->rows++;
}

void output_list_end(struct output *out)
{
	if (out->json) {
		flush_row(out);
		putchar(']');
		return;
	}
	table_print(out->table, stdout);
	table_free(out->table);
	out->table = NULL;
}

void output_object(struct output *out, const char *key)
{
	if (!out->json)
		return;
	start_member(out, key);
	out->row = must(json_object_new_object());
}

void output_object_end(struct output *out)
{
	flush_row(out);
}

void output_record(struct output *out)
{
	if (out->json)
		out->row = must(json_object_new_object());
}

void output_record_end(struct output *out)
{
	flush_row(out);
	if (out->json)
		putchar('\n');
}

void output_format(struct output *out, const char *format, int version)
{
	start_member(out, "format");
	printf("\"%s\",\n \"version\": %d,\n \"written_by\": \"" PLANESTAT_VERSION "\"", format,
	       version);
}

void output_member(struct output *out, const char *key, struct json_object *value)
{
	if (!json_object_is_type(value, json_type_array)) {
		start_member(out, key);
		fputs(must((void *)json_object_to_json_string_ext(value,
								  JSON_C_TO_STRING_NOSLASHESCAPE)),
		      stdout);
		return;
	}
	output_list(out, key);
	for (size_t i = 0; i < json_object_array_length(value); i++) {
		output_row(out);
		json_object_put(out->row);
		out->row = json_object_get(json_object_array_get_idx(value, i));
	}
	output_list_end(out);
}

/* Takes @value. Every key is a literal, so json-c need not copy it. */
static void add_member(struct output *out, const char *key, struct json_object *value)
{
	struct json_object *parent = out->row, *nested;
	const char *dot = strchr(key, '.');

	if (dot) {
		char outer[32] = "";

		append(outer, "%.*s", (int)(dot - key), key);
		if (!json_object_object_get_ex(parent, outer, &nested)) {
			nested = must(json_object_new_object());
			json_object_object_add(parent, outer, nested);
		}
		parent = nested;
		key = dot + 1;
	}
	json_object_object_add_ex(parent, key, value,
				  JSON_C_OBJECT_ADD_KEY_IS_NEW | JSON_C_OBJECT_KEY_IS_CONSTANT);
}

static struct json_object *new_string(const char *text)
{
	CLEANUP(freep) char *safe = text_printable(must(strdup(text)));

	return must(json_object_new_string(safe));
}

/* The first row brings the columns with it. */
static void add_cell(struct output *out, const char *title, bool right, const char *text)
{
	if (!out->table || !title)
		return;
	if (out->rows == 1)
		table_add_column(out->table, title, right);
	table_add_cell(out->table, out->column++, text);
}

void output_text(struct output *out, const char *key, const char *title, const char *text)
{
	if (out->json && key)
		add_member(out, key, text ? new_string(text) : NULL);
	add_cell(out, title, false, text ?: "-");
}

static void add_number(struct output *out, const char *key, __u64 number)
{
	if (out->json && key)
		add_member(out, key,
			   number == PS_UNKNOWN ? NULL : must(json_object_new_uint64(number)));
}

void output_number(struct output *out, const char *key, const char *title, __u64 number)
{
	struct word word = { "?" };

	add_number(out, key, number);
	if (out->table && number != PS_UNKNOWN)
		snprintf(word.s, sizeof(word.s), "%llu", number);
	add_cell(out, title, true, word.s);
}

void output_bytes(struct output *out, const char *key, const char *title, __u64 bytes)
{
	add_number(out, key, bytes);
	if (out->table)
		add_cell(out, title, true, bytes == PS_UNKNOWN ? "?" : text_bytes(bytes).s);
}

void output_percent(struct output *out, const char *key, const char *title, float share)
{
	struct word word = { "" };

	append(word.s, "%.1f", 100 * fminf(share, 1));
	if (out->json && key)
		add_member(out, key,
			   isnan(share) ? NULL :
					  must(json_object_new_double_s(100 * share, word.s)));
	append(word.s, "%%");
	add_cell(out, title, true, isnan(share) ? "?" : word.s);
}

void output_figure(struct output *out, const char *title, const char *figure)
{
	add_cell(out, title, true, figure);
}

void output_flag(struct output *out, const char *key, bool flag)
{
	if (out->json)
		add_member(out, key, must(json_object_new_boolean(flag)));
}

void output_texts(struct output *out, const char *key, const char *title, const char *const *texts,
		  size_t n)
{
	struct json_object *array = out->json && key ? must(json_object_new_array()) : NULL;
	char cell[TEXT_MAX] = "";

	for (size_t i = 0; i < n; i++) {
		append_item(cell, ",", texts[i]);
		if (array)
			json_object_array_add(array, new_string(texts[i]));
	}
	if (array)
		add_member(out, key, array);
	add_cell(out, title, false, n ? cell : "-");
}

void output_numbers(struct output *out, const char *key, const __u32 *numbers, size_t n)
{
	struct json_object *array;

	if (!out->json)
		return;
	array = must(json_object_new_array());
	for (size_t i = 0; i < n; i++)
		json_object_array_add(array, must(json_object_new_uint64(numbers[i])));
	add_member(out, key, array);
}

void output_line(struct output *out, const char *format, ...)
{
	char line[TEXT_MAX];
	va_list args;

	if (out->json)
		return;
	va_start(args, format);
	vsnprintf(line, sizeof(line), format, args);
	va_end(args);
	puts(text_printable(line));
}

void output_end(struct output *out)
{
	if (out->json)
		puts("}");
}

int output_finish(struct output *out, int code)
{
	output_end(out);
	if (fflush(stdout) || ferror(stdout)) {
		log_line("cannot write the output: %s", strerror(errno));
		return EXIT_UNKNOWN;
	}
	return code;
}
