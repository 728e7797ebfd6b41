/* SPDX-License-Identifier: GPL-2.0-only */
/* A YAML file as a document, with errors that name the file and line. */
#ifndef PLANESTAT_SOURCES_YAMLFILE_H
#define PLANESTAT_SOURCES_YAMLFILE_H

#include <yaml.h>
#include "lib/log.h"

struct yamlfile {
	const char *path;
	yaml_document_t document;
	struct error *error;
};

/* Reads a file of at most @limit bytes into @text, as UTF-8. The caller frees it, even on failure. */
int yamlfile_read(const char *path, size_t limit, char **text, struct error *error);

/* Loads @text, which must hold one document of at most @limit bytes. */
int yamlfile_parse(struct yamlfile *file, const char *text, size_t limit);
void yamlfile_free(struct yamlfile *file);

/* Describes a mistake at @node, and returns -EINVAL. */
int yamlfile_fail(const struct yamlfile *file, const yaml_node_t *node, const char *format, ...)
	PRINTF(3, 4);

/* The text of a scalar, or NULL for any other node. */
const char *yamlfile_text(const yaml_node_t *node);

/* Whether @node is a value that was left out, as in "key:". */
bool yamlfile_is_null(const yaml_node_t *node);

/* Each of these stops at the first call of @read that fails. */
typedef int yamlfile_item_reader(struct yamlfile *file, const yaml_node_t *item, void *context);
typedef int yamlfile_pair_reader(struct yamlfile *file, const yaml_node_t *key,
				 const yaml_node_t *value, void *context);

/* Reads a list of scalars; a lone scalar is a list of one. */
int yamlfile_each_item(struct yamlfile *file, const yaml_node_t *list, yamlfile_item_reader *read,
		       void *context);

/* Reads a mapping whose keys are scalars, none repeated in any letter case. */
int yamlfile_each_pair(struct yamlfile *file, const yaml_node_t *mapping,
		       yamlfile_pair_reader *read, void *context);

/* Returns the index of @node's text in the NULL-ended @words, or fails with a correction. */
int yamlfile_choose(const struct yamlfile *file, const yaml_node_t *node, const char *what,
		    const char *const *words);

#endif
