/*
 * Builds a description. Like a buffer, a tree remembers a failure: after one, each function does
 * nothing and returns NULL. A parent is an object, or an array if key is NULL. Keys are literals.
 */
#ifndef LIBDTRACE_DUMP_TREE_H
#define LIBDTRACE_DUMP_TREE_H

#include <dtrace/dof.h>
#include <json-c/json_object.h>

#include "base/buffer.h"
#include "dof/program.h"

/* Parts of an image may be shared any number of times, and a description repeats them. */
#define TREE_SIZE_MAX (UINT32_C(1) << 30)

struct tree {
	dtrace_dof_format_t format; /* decides how text is escaped */
	int failure;		    /* 0, ENOMEM or E2BIG */
	uint64_t size;		    /* an estimate of the memory that it takes */
	struct buffer scratch;
};

json_object *tree_object(struct tree *tree, json_object *parent, const char *key);
json_object *tree_array(struct tree *tree, json_object *parent, const char *key);
void tree_null(struct tree *tree, json_object *parent, const char *key);
void tree_boolean(struct tree *tree, json_object *parent, const char *key, bool value);
void tree_unsigned(struct tree *tree, json_object *parent, const char *key, uint64_t value);
void tree_signed(struct tree *tree, json_object *parent, const char *key, int64_t value);
/* Any bytes, which it escapes. NULL gives null. */
void tree_text(struct tree *tree, json_object *parent, const char *key, const char *text);
void tree_bytes(struct tree *tree, json_object *parent, const char *key, const char *text,
		size_t length);
/* Text that is already printable. */
void tree_printable(struct tree *tree, json_object *parent, const char *key, const char *text);
/* Adds what has been written to scratch, which must be printable, and empties that. */
void tree_scratch(struct tree *tree, json_object *parent, const char *key);

/* The parts of an image's description. */
void describe_program(struct tree *tree, json_object *image, const struct dof_program *program,
		      bool shared_numbers_only);
void describe_providers(struct tree *tree, json_object *image, const dtrace_dof_t *dof);

/* Appends a finished description as text. */
void print_description(struct buffer *out, json_object *root);

#endif
