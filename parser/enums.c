/* Enums. A script's is an int; a header's takes the size that gcc would give it. */
#include <limits.h>
#include <string.h>

#include "parser/c_dialect.h"
#include "parser/check.h"
#include "parser/layout.h"

struct enumeration {
	struct type *type;
	const struct type *base; /* the underlying type, if it is given */
	struct c_attributes attributes;
	struct c_value next;
	int64_t least; /* of 0 and the values */
	uint64_t most;
	VECTOR(struct c_value *) wide; /* constants that will have the enum's type, not int */
};

static void set_size(struct type *type, uint32_t size, bool is_signed)
{
	type->size = type->alignment = size;
	type->is_signed = is_signed;
}

const struct type *enum_declare(struct parser *parser, struct position position, const char *tag,
				const struct type *base)
{
	struct type *type = (struct type *)tagged_type(parser, position, TYPE_ENUM, tag);

	if (type->kind == TYPE_ENUM && !type->is_defined) {
		set_size(type, type_size(base), type_is_signed(base));
		type->is_complete = type->has_base = true;
	}
	return type;
}

struct enumeration *enum_begin(struct parser *parser, struct position position, const char *tag,
			       const struct type *base, struct c_attributes attributes)
{
	struct enumeration *enumeration = ARENA_NEW(&parser->unit.arena, struct enumeration);

	*enumeration = (struct enumeration){ .type = tag_begin(parser, position, TYPE_ENUM, tag),
					     .base = base,
					     .attributes = attributes,
					     .next = { 0, sizeof(int32_t), true } };
	enumeration->type->has_base = base != NULL;
	/* Later enumerators may compute with the earlier ones, which needs a size. */
	set_size(enumeration->type, base ? type_size(base) : sizeof(int32_t),
		 !base || type_is_signed(base));
	return enumeration;
}

static struct c_value value_of(struct parser *parser, const struct enumeration *enumeration,
			       struct position position, const char *name, const struct node *given)
{
	const bool in_header = current_origin(parser) == ORIGIN_HEADER;
	struct c_value value = enumeration->next;

	if (given && !(in_header ? c_evaluate(parser, given, &value)
				 : evaluate_constant(parser, given, (int64_t *)&value.bits)))
		fail(parser, position, D_DECL_ENCONST,
		     "enumerator '%s' must be assigned to an integral constant expression", name);
	if (enumeration->base)
		return (struct c_value){ value.bits, enumeration->type->size,
					 enumeration->type->is_signed };
	if (c_fits_int(value))
		return (struct c_value){ value.bits, sizeof(int32_t), true };
	if (!in_header)
		fail(parser, position, D_DECL_ENOFLOW,
		     "enumerator '%s' value overflows INT_MAX (%d)", name, INT32_MAX);
	/* Counting on from the last value may have outgrown its type. */
	if (value.size == sizeof(int32_t) && (value.is_signed || value.bits > UINT32_MAX))
		value.size = sizeof(int64_t);
	return value;
}

void declare_enumerator(struct parser *parser, struct enumeration *enumeration,
			struct position position, const char *name, const struct node *given)
{
	struct type *type = enumeration->type;
	const struct c_value value = value_of(parser, enumeration, position, name, given);
	const struct member member = { .name = name, .type = type, .value = (int64_t)value.bits };

	if (strchr(name, '`'))
		fail(parser, position, D_DECL_SCOPE,
		     "D scoping operator may not be used in an enumerator name (%s)", name);
	enumeration->next = value;
	enumeration->next.bits++;
	if (!value.is_signed || member.value >= 0)
		enumeration->most = max_u64(enumeration->most, value.bits);
	else if (member.value < enumeration->least)
		enumeration->least = member.value;
	index_member(parser, type, position, member);
	arena_push(&parser->arena, &type->members, member);
	declare_constant(parser, position, name, type, member.value);
	if (current_origin(parser) != ORIGIN_HEADER)
		return;

	struct c_value *kept = c_define_constant(parser, name, value);

	if (!c_fits_int(value))
		arena_push(&parser->unit.arena, &enumeration->wide, kept);
}

static bool holds_values(const struct enumeration *enumeration, uint32_t size, bool is_signed)
{
	const uint32_t bits = size * CHAR_BIT;
	const uint64_t least = (uint64_t)enumeration->least;

	return extend_bits(least, bits, is_signed) == least &&
	       enumeration->most <= extend_bits(UINT64_MAX, bits - is_signed, false);
}

/*
 * In C the enum is unsigned unless a value is negative, while its enumerators are ints. Here one
 * type serves for both, so it is signed wherever it is as wide as an int and that loses no value.
 */
static void choose_size(struct parser *parser, struct position position,
			struct enumeration *enumeration)
{
	const struct c_attributes attributes = enumeration->attributes;
	const bool has_negative = enumeration->least < 0;
	uint32_t size = attributes.is_packed ? 1 : sizeof(int32_t);

	if (attributes.mode)
		size = (uint32_t)min_u64(
			type_size(c_with_mode(parser, position, parser->types.integer,
					      attributes.mode)),
			sizeof(int64_t));
	while (size < sizeof(int64_t) && !holds_values(enumeration, size, has_negative))
		size *= 2;
	set_size(enumeration->type, size,
		 has_negative ||
			 (size >= sizeof(int32_t) && holds_values(enumeration, size, true)));
	VECTOR_EACH (constant, &enumeration->wide)
		**constant = (struct c_value){ (*constant)->bits, size, has_negative };
}

const struct type *enum_finish(struct parser *parser, struct position position,
			       struct enumeration *enumeration, struct c_attributes attributes)
{
	enumeration->attributes = c_attributes_merge(enumeration->attributes, attributes);
	if (!enumeration->base)
		choose_size(parser, position, enumeration);
	return tag_finish(parser, position, enumeration->type);
}
