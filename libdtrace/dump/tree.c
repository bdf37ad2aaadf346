/* Adds values to a json-c tree, within a limit on its size. */
#include "libdtrace/dump/tree.h"

#include <errno.h>
#include <string.h>

#include "base/escape.h"

/* About what json-c allocates for each. An object starts with a hash table. */
enum { OBJECT_COST = 900, ARRAY_COST = 350, SCALAR_COST = 100 };

static bool can_afford(struct tree *tree, uint64_t cost)
{
	tree->size += cost;
	if (!tree->failure && tree->size > TREE_SIZE_MAX)
		tree->failure = E2BIG;
	return !tree->failure;
}

/* json-c takes NULL for null. */
static json_object *attach(struct tree *tree, json_object *parent, const char *key,
			   json_object *value)
{
	const int status =
		key ? json_object_object_add_ex(parent, key, value, JSON_C_OBJECT_KEY_IS_CONSTANT)
		    : json_object_array_add(parent, value);

	if (status == 0)
		return value;
	json_object_put(value);
	tree->failure = ENOMEM;
	return NULL;
}

static json_object *add(struct tree *tree, json_object *parent, const char *key, json_object *value,
			uint64_t cost)
{
	if (!value && !tree->failure)
		tree->failure = ENOMEM;
	if (can_afford(tree, cost))
		return attach(tree, parent, key, value);
	json_object_put(value);
	return NULL;
}

json_object *tree_object(struct tree *tree, json_object *parent, const char *key)
{
	return add(tree, parent, key, json_object_new_object(), OBJECT_COST);
}

json_object *tree_array(struct tree *tree, json_object *parent, const char *key)
{
	return add(tree, parent, key, json_object_new_array(), ARRAY_COST);
}

void tree_null(struct tree *tree, json_object *parent, const char *key)
{
	if (can_afford(tree, SCALAR_COST))
		attach(tree, parent, key, NULL);
}

void tree_boolean(struct tree *tree, json_object *parent, const char *key, bool value)
{
	add(tree, parent, key, json_object_new_boolean(value), SCALAR_COST);
}

void tree_unsigned(struct tree *tree, json_object *parent, const char *key, uint64_t value)
{
	add(tree, parent, key, json_object_new_uint64(value), SCALAR_COST);
}

void tree_signed(struct tree *tree, json_object *parent, const char *key, int64_t value)
{
	add(tree, parent, key, json_object_new_int64(value), SCALAR_COST);
}

void tree_printable(struct tree *tree, json_object *parent, const char *key, const char *text)
{
	if (can_afford(tree, strlen(text)))
		add(tree, parent, key, json_object_new_string(text), SCALAR_COST);
}

void tree_scratch(struct tree *tree, json_object *parent, const char *key)
{
	struct buffer *scratch = &tree->scratch;

	if (scratch->failed && !tree->failure)
		tree->failure = ENOMEM;
	/* A NUL is not printable, but JSON has an escape for it. */
	if (can_afford(tree, scratch->size))
		add(tree, parent, key,
		    json_object_new_string_len(buffer_text(scratch), (int)scratch->size),
		    SCALAR_COST);
	buffer_truncate(scratch, 0);
}

void tree_bytes(struct tree *tree, json_object *parent, const char *key, const char *text,
		size_t length)
{
	if (tree->format == DTRACE_DOF_JSON)
		escape_as_utf8(&tree->scratch, text, length);
	else
		escape_as_literal(&tree->scratch, text, length);
	tree_scratch(tree, parent, key);
}

void tree_text(struct tree *tree, json_object *parent, const char *key, const char *text)
{
	if (!text)
		tree_null(tree, parent, key);
	else if (!tree->failure)
		tree_bytes(tree, parent, key, text, strlen(text));
}
