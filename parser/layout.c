/* Pointers, arrays and tags, and what structs, unions and enums have in common. */
#include "parser/layout.h"

#include <limits.h>
#include <string.h>

#include "parser/context.h"
#include "parser/foreign.h"

struct type *type_new(struct parser *parser, struct type type)
{
	type.origin = current_origin(parser);
	type.member_index.arena = &parser->arena;
	return arena_copy(&parser->arena, &type, sizeof(type));
}

uint16_t depth_above(struct parser *parser, struct position position, const struct type *part)
{
	const uint16_t depth = type_resolve(part)->depth;

	if (depth >= TYPE_NESTING_MAX)
		fail(parser, position, D_DECL_COMBO, "type nesting exceeds the limit of %d levels",
		     TYPE_NESTING_MAX);
	return depth + 1;
}

struct type *type_alias(struct parser *parser, const char *name, const struct type *type)
{
	return type_new(
		parser,
		(struct type){ .kind = TYPE_TYPEDEF,
			       .name = name,
			       .alignment = type->kind == TYPE_TYPEDEF ? type->alignment : 0,
			       .target = type_resolve(type) });
}

const struct type *with_fixed_size(struct parser *parser, const struct type *type)
{
	return type_resolve(type) == parser->types.string ? type_new(parser, *parser->types.string)
							  : type;
}

const struct type *pointer_to(struct parser *parser, struct position position,
			      const struct type *target, bool is_userland)
{
	return type_new(parser, (struct type){ .kind = TYPE_POINTER,
					       .size = sizeof(uint64_t),
					       .alignment = sizeof(uint64_t),
					       .depth = depth_above(parser, position, target),
					       .is_userland = is_userland,
					       .is_complete = true,
					       .target = target });
}

struct type *array_of(struct parser *parser, struct position position, const struct type *element,
		      uint64_t length)
{
	if (type_is(element, TYPE_VOID))
		fail(parser, position, D_DECL_VOIDOBJ, "cannot declare array of void");
	require_object_type(parser, position, element, "object", "array element");
	if (length > TYPE_SIZE_MAX / max_u64(type_size(element), 1))
		fail_advising(parser, position, D_DECL_ARRBIG, "a type may take up to 1 GiB",
			      "array dimension too big");
	return type_new(parser, (struct type){ .kind = TYPE_ARRAY,
					       .size = (uint32_t)length * type_size(element),
					       .alignment = type_alignment(element),
					       .count = (uint32_t)length,
					       .depth = depth_above(parser, position, element),
					       .is_complete = true,
					       .target = with_fixed_size(parser, element) });
}

const struct type *number_of_parts(struct parser *parser, struct position position,
				   const struct type *part, uint64_t count)
{
	struct type *array = array_of(parser, position, part, count);

	array->is_number = true;
	return array;
}

static struct table *tags_of(struct parser *parser, enum type_kind kind)
{
	if (kind == TYPE_ENUM)
		return &parser->enum_tags;
	return kind == TYPE_UNION ? &parser->union_tags : &parser->struct_tags;
}

static struct type *tagged_new(struct parser *parser, enum type_kind kind, const char *tag)
{
	struct type *type = type_new(parser, (struct type){ .kind = kind,
							    .name = tag,
							    .alignment = 1,
							    .is_signed = kind == TYPE_ENUM });

	if (tag)
		bind_name(parser, tags_of(parser, kind), tag, type);
	return type;
}

const struct type *tagged_type(struct parser *parser, struct position position, enum type_kind kind,
			       const char *tag)
{
	const char *scope_mark = strrchr(tag, '`');
	const struct type *type =
		has_foreign_scope(tag) || has_kernel_scope(tag)
			? foreign_named(parser, position, foreign_kind_of(kind), tag)
			: NULL;

	if (!type)
		type = table_get_name(tags_of(parser, kind), scope_mark ? scope_mark + 1 : tag);
	if (type)
		return type;

	struct type *declared = tagged_new(parser, kind, tag);

	if (!scope_mark)
		defer_tag(declared);
	return declared;
}

static bool is_same_member(const struct member *a, const struct member *b, bool is_enum)
{
	return strcmp(a->name, b->name) == 0 && a->value == b->value && a->bits == b->bits &&
	       a->shift == b->shift && (is_enum || types_alike(a->type, b->type));
}

bool types_alike(const struct type *a, const struct type *b)
{
	a = type_resolve(a);
	b = type_resolve(b);
	if (a == b || a->kind != b->kind || a->size != b->size)
		return a == b;
	if (a->kind == TYPE_ARRAY || a->kind == TYPE_POINTER)
		return a->kind == TYPE_POINTER || types_alike(a->target, b->target);
	if (a->members.count != b->members.count)
		return false;
	for (size_t i = 0; i < a->members.count; i++) {
		if (!is_same_member(&a->members.items[i], &b->members.items[i],
				    a->kind == TYPE_ENUM))
			return false;
	}
	return a->is_signed == b->is_signed;
}

static noreturn void reject_redeclared(struct parser *parser, struct position position,
				       const struct type *earlier)
{
	fail(parser, position, D_DECL_TYPERED, "type redeclared: %s", spell(parser, earlier));
}

struct type *tag_begin(struct parser *parser, struct position position, enum type_kind kind,
		       const char *tag)
{
	struct type *type = tag ? table_get_name(tags_of(parser, kind), tag) : NULL;

	/* The script's own definition hides the traced program's. */
	if (!type || type->kind == TYPE_TYPEDEF ||
	    (type->is_defined && may_redeclare(parser, type->origin))) {
		type = tagged_new(parser, kind, tag);
	} else if (!type->is_defined) {
		arena_push(&parser->unit.arena, &parser->unit.completed_types, type);
	} else if (type->is_complete && current_origin(parser) == ORIGIN_HEADER) {
		/* It stays out of the table, and tag_finish compares the two. */
		type = tagged_new(parser, kind, NULL);
		type->name = tag;
	} else {
		reject_redeclared(parser, position, type);
	}
	type->is_defined = true;
	type->deferral = NULL;
	type->origin = current_origin(parser);
	return type;
}

const struct type *tag_finish(struct parser *parser, struct position position, struct type *type)
{
	const struct type *first =
		type->name ? table_get_name(tags_of(parser, type->kind), type->name) : type;

	type->is_complete = true;
	if (!types_alike(first, type))
		reject_redeclared(parser, position, first);
	return first;
}

void index_member(struct parser *parser, struct type *owner, struct position position,
		  struct member member)
{
	if (type_member(owner, member.name))
		fail(parser, position, D_UNKNOWN,
		     "failed to define %s '%s': Duplicate member name definition",
		     owner->kind == TYPE_ENUM ? "enumerator" : "member", member.name);
	table_put_name(&owner->member_index, member.name,
		       arena_copy(&parser->arena, &member, sizeof(member)));
}

uint32_t bytes_to_load(uint32_t bits)
{
	uint32_t bytes = 1;

	while (bytes * CHAR_BIT < bits)
		bytes *= 2;
	return bytes;
}

/* A bit-field of an enum has a sign only if some enumerator is negative. */
static const struct type *bit_field_type(struct parser *parser, const struct type *type)
{
	const struct type *resolved = type_resolve(type);

	if (resolved->kind != TYPE_ENUM || !resolved->is_signed || resolved->has_base)
		return type;
	VECTOR_EACH (enumerator, &resolved->members) {
		if (enumerator->value < 0)
			return type;
	}

	struct type *copy = arena_copy(&parser->arena, resolved, sizeof(*resolved));

	copy->is_signed = false;
	return type->kind == TYPE_TYPEDEF ? type_alias(parser, type->name, copy) : copy;
}

void place_bit_field(struct parser *parser, const struct type *owner, uint64_t bit,
		     struct member *member)
{
	const uint64_t natural = type_size(member->type);
	const bool is_natural = bit % (natural * CHAR_BIT) + member->bits <= natural * CHAR_BIT &&
				align_up(bit / CHAR_BIT + 1, natural) <= owner->size;
	/* A packed one may lie across the units of its type, and gets the narrowest load. */
	const uint64_t unit = is_natural ? natural : bytes_to_load(bit % CHAR_BIT + member->bits);
	const uint64_t offset =
		is_natural ? bit / CHAR_BIT / unit * unit
			   : min_u64(bit / CHAR_BIT, owner->size - min_u64(unit, owner->size));

	member->type = bit_field_type(parser, member->type);
	member->value = (int64_t)offset;
	member->shift = (uint8_t)(bit - offset * CHAR_BIT);
	member->unit = unit <= sizeof(uint64_t) ? (uint8_t)unit : 0;
}
