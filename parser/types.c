/* Questions about types. */
#include "parser/types.h"

#include <string.h>

const struct type *type_resolve(const struct type *type)
{
	/* Chains form only where a declared struct has come to stand for the traced program's. */
	while (type->kind == TYPE_TYPEDEF)
		type = type->target;
	return type;
}

uint32_t type_size(const struct type *type)
{
	return type_resolve(type)->size;
}

uint32_t type_alignment(const struct type *type)
{
	return type->kind == TYPE_TYPEDEF && type->alignment ? type->alignment
							     : type_resolve(type)->alignment;
}

bool type_is(const struct type *type, enum type_kind kind)
{
	return type_resolve(type)->kind == kind;
}

bool type_is_integer(const struct type *type)
{
	return type_is(type, TYPE_INTEGER) || type_is(type, TYPE_ENUM);
}

bool type_is_signed(const struct type *type)
{
	return type_resolve(type)->is_signed;
}

bool type_is_scalar(const struct type *type)
{
	return type_is_integer(type) || type_is(type, TYPE_POINTER);
}

bool type_is_record(const struct type *type)
{
	return type_is(type, TYPE_STRUCT) || type_is(type, TYPE_UNION);
}

bool type_is_by_reference(const struct type *type)
{
	/* No register holds a long double. */
	return type_is_record(type) || type_is(type, TYPE_ARRAY) || type_is(type, TYPE_STRING) ||
	       type_is(type, TYPE_FUNCTION) || type_size(type) > sizeof(uint64_t);
}

const struct type *type_element(const struct type *type)
{
	return type_resolve(type)->target;
}

bool type_is_text(const struct type *type)
{
	const struct type *element = type_element(type);

	return element && type_resolve(element)->is_char;
}

bool type_equal(const struct type *a, const struct type *b)
{
	a = type_resolve(a);
	b = type_resolve(b);
	if (a == b || a->kind != b->kind)
		return a == b;
	switch (a->kind) {
	case TYPE_INTEGER:
	case TYPE_FLOAT:
		return a->size == b->size && a->is_signed == b->is_signed;
	case TYPE_POINTER:
	case TYPE_ARRAY:
		return a->count == b->count && type_equal(a->target, b->target);
	default:
		return a->kind == TYPE_STRING;
	}
}

const struct member *type_member(const struct type *type, const char *name)
{
	return table_get_name(&type_resolve(type)->member_index, name);
}

static const char *pointer_name(struct arena *arena, const struct type *type)
{
	if (type->target->kind == TYPE_FUNCTION)
		return "int (*)()";

	const char *target = type_name(arena, type->target);

	if (!target)
		return NULL;
	return arena_printf(arena, "%s%s%s*",
			    type->is_userland && !type->target->is_userland ? "userland " : "",
			    target, target[strlen(target) - 1] == '*' ? "" : " ");
}

static const char *array_name(struct arena *arena, const struct type *type)
{
	const char *bounds = "";

	for (; bounds && type->kind == TYPE_ARRAY; type = type->target)
		bounds = arena_printf(arena, "%s[%u]", bounds, type->count);

	const char *element = type_name(arena, type);

	return bounds && element ? arena_printf(arena, "%s %s", element, bounds) : NULL;
}

static const char *tagged_name(struct arena *arena, const char *keyword, const struct type *type)
{
	return type->name ? arena_printf(arena, "%s %s", keyword, type->name) : keyword;
}

const char *type_name(struct arena *arena, const struct type *type)
{
	switch (type->kind) {
	case TYPE_POINTER:
		return pointer_name(arena, type);
	case TYPE_ARRAY:
		return array_name(arena, type);
	case TYPE_STRUCT:
		return tagged_name(arena, "struct", type);
	case TYPE_UNION:
		return tagged_name(arena, "union", type);
	case TYPE_ENUM:
		return tagged_name(arena, "enum", type);
	default:
		return type->name;
	}
}
