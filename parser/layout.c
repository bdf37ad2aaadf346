/* Sizes, alignments and offsets, as the LP64 C ABI gives them. Bit-fields are the exception. */
#include "parser/layout.h"

#include <limits.h>
#include <string.h>

#include "parser/check.h"
#include "parser/context.h"
#include "parser/foreign.h"

struct layout {
	struct type *type;
	uint64_t next_bit; /* the first after the newest member */
	uint64_t size;
	int64_t next_enumerator;
	bool is_unpadded;
};

static struct type *type_new(struct parser *parser, struct type type)
{
	type.origin = current_origin(parser);
	type.member_index.arena = &parser->arena;
	return arena_copy(&parser->arena, &type, sizeof(type));
}

static uint16_t depth_above(struct parser *parser, struct position position,
			    const struct type *part)
{
	const uint16_t depth = type_resolve(part)->depth;

	if (depth >= TYPE_NESTING_MAX)
		fail(parser, position, D_DECL_COMBO, "type nesting exceeds the limit of %d levels",
		     TYPE_NESTING_MAX);
	return depth + 1;
}

/* A string inside another type keeps the size that it has now, whatever strsize becomes. */
static const struct type *with_fixed_size(struct parser *parser, const struct type *type)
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

const struct type *array_of(struct parser *parser, struct position position,
			    const struct type *element, uint64_t length)
{
	if (type_is(element, TYPE_VOID))
		fail(parser, position, D_DECL_VOIDOBJ, "cannot declare array of void");
	require_object_type(parser, position, element, "object", "array element");
	if (length > TYPE_SIZE_MAX / max_u64(type_size(element), 1))
		fail_advising(parser, position, D_DECL_ARRBIG, "a type may take up to 1 GiB",
			      "array dimension too big");
	return type_new(parser, (struct type){ .kind = TYPE_ARRAY,
					       .size = (uint32_t)length * type_size(element),
					       .alignment = type_resolve(element)->alignment,
					       .count = (uint32_t)length,
					       .depth = depth_above(parser, position, element),
					       .is_complete = true,
					       .target = with_fixed_size(parser, element) });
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

struct layout *layout_begin(struct parser *parser, struct position position, enum type_kind kind,
			    const char *tag)
{
	struct layout *layout = ARENA_NEW(&parser->unit.arena, struct layout);
	struct type *earlier = tag ? table_get_name(tags_of(parser, kind), tag) : NULL;

	/* The script's own definition hides the traced program's. */
	if (earlier && earlier->kind == TYPE_TYPEDEF)
		earlier = NULL;
	if (earlier && !earlier->is_defined) {
		arena_push(&parser->unit.arena, &parser->unit.completed_types, earlier);
		layout->type = earlier;
	} else if (earlier && !may_redeclare(parser, earlier->origin)) {
		fail(parser, position, D_DECL_TYPERED, "type redeclared: %s",
		     spell(parser, earlier));
	} else {
		layout->type = tagged_new(parser, kind, tag);
	}
	layout->type->is_defined = true;
	layout->type->deferral = NULL;
	layout->type->origin = current_origin(parser);
	return layout;
}

static void index_member(struct parser *parser, struct type *owner, struct position position,
			 struct member member)
{
	if (type_member(owner, member.name))
		fail(parser, position, D_UNKNOWN,
		     "failed to define %s '%s': Duplicate member name definition",
		     owner->kind == TYPE_ENUM ? "enumerator" : "member", member.name);
	table_put_name(&owner->member_index, member.name,
		       arena_copy(&parser->arena, &member, sizeof(member)));
}

/* The members of an unnamed struct or union are reached as if they were the owner's. */
static void index_inner_members(struct parser *parser, struct type *owner, struct position position,
				const struct member *outer)
{
	const struct table *index = &type_resolve(outer->type)->member_index;
	size_t cursor = 0;

	for (const struct table_entry *entry; (entry = table_next(index, &cursor));) {
		struct member inner = *(const struct member *)entry->value;

		inner.value += outer->value;
		index_member(parser, owner, position, inner);
	}
}

/* Finds the member's place, and returns the first bit after it. */
static uint64_t place_member(const struct layout *layout, struct member *member, uint32_t alignment)
{
	const uint64_t start = layout->type->kind == TYPE_UNION ? 0 : layout->next_bit;
	const uint64_t unit_bits = (uint64_t)alignment * CHAR_BIT;
	const bool shares_unit = member->bits && !layout->is_unpadded &&
				 start % unit_bits + member->bits <= unit_bits;
	const uint64_t bit = shares_unit ? start : align_up(start, unit_bits);

	member->value = (int64_t)(bit / unit_bits * alignment);
	member->shift = (uint8_t)(bit % unit_bits);
	return bit + (member->bits ? member->bits : (uint64_t)type_size(member->type) * CHAR_BIT);
}

static void add_member(struct parser *parser, struct layout *layout, struct position position,
		       struct member member)
{
	struct type *type = layout->type;
	const uint32_t alignment = member.bits ? member.unit : type_resolve(member.type)->alignment;

	layout->next_bit = place_member(layout, &member, alignment);
	layout->size =
		max_u64(layout->size, (uint64_t)member.value +
					      (member.bits ? member.unit : type_size(member.type)));
	if (layout->size > TYPE_SIZE_MAX)
		fail(parser, position, D_DECL_ARRBIG, "%s exceeds the limit of 1 GiB",
		     spell(parser, type));
	type->alignment = (uint32_t)max_u64(type->alignment, alignment);
	type->depth = (uint16_t)max_u64(type->depth, depth_above(parser, position, member.type));
	arena_push(&parser->arena, &type->members, member);
	if (member.name[0] != '\0')
		index_member(parser, type, position, member);
	else if (type_is_record(member.type))
		index_inner_members(parser, type, position, &member);
}

/*
 * In a C header a bit-field is laid out as C does it, so that a program's own structs read right.
 * In a script it is laid out as illumos does: alone in the smallest integer that holds it, and
 * with no padding at the end of the struct.
 */
static void size_bit_field(struct parser *parser, struct layout *layout, struct position position,
			   struct member *member, const struct node *width)
{
	const bool in_header = current_origin(parser) == ORIGIN_HEADER;
	const char *name = member->name[0] != '\0' ? member->name : "(anon)";
	int64_t bits;

	if (!evaluate_constant(parser, width, &bits) || bits < !in_header)
		fail(parser, width->position, D_DECL_BFCONST,
		     "positive integral constant expression expected as bit-field size");
	if (!type_is_integer(member->type))
		fail(parser, position, D_DECL_BFTYPE, "invalid type for bit-field: %s", name);
	if (bits > (int64_t)type_size(member->type) * CHAR_BIT)
		fail(parser, position, D_DECL_BFSIZE, "bit-field too big for type: %s", name);
	member->bits = (uint8_t)bits;
	member->unit = in_header ? (uint8_t)type_size(member->type) : 1;
	while (member->unit * CHAR_BIT < bits)
		member->unit *= 2;
	layout->is_unpadded = !in_header;
}

void declare_member(struct parser *parser, struct layout *layout,
		    const struct specifiers *specifiers, const struct declarator *declarator,
		    const struct node *width)
{
	const struct declared declared = derive(parser, specifiers, declarator);
	struct member member = { .name = declared.name ? declared.name : "",
				 .type = with_fixed_size(parser, declared.type) };

	if (!declared.name && !width && !type_is_record(declared.type))
		fail(parser, declared.position, D_DECL_MNAME, "member declaration requires a name");
	if (strchr(member.name, '`'))
		fail(parser, declared.position, D_DECL_SCOPE,
		     "D scoping operator may not be used in a member name (%s)", member.name);
	require_object_type(parser, declared.position,
			    declared.key ? parser->types.dynamic : declared.type, "member",
			    member.name);
	if (width)
		size_bit_field(parser, layout, declared.position, &member, width);
	if (width && member.bits == 0)
		layout->next_bit = align_up(layout->next_bit, (uint64_t)member.unit * CHAR_BIT);
	else
		add_member(parser, layout, declared.position, member);
}

static int64_t enumerator_value(struct parser *parser, const struct layout *layout,
				struct position position, const char *name,
				const struct node *given)
{
	const int64_t most = current_origin(parser) == ORIGIN_HEADER ? INT64_MAX - 1 : INT32_MAX;
	int64_t value = layout->next_enumerator;

	if (given && !evaluate_constant(parser, given, &value))
		fail(parser, position, D_DECL_ENCONST,
		     "enumerator '%s' must be assigned to an integral constant expression", name);
	if (value < INT32_MIN || value > most)
		fail(parser, position, D_DECL_ENOFLOW,
		     "enumerator '%s' value overflows INT_MAX (%d)", name, INT32_MAX);
	return value;
}

void declare_enumerator(struct parser *parser, struct layout *layout, struct position position,
			const char *name, const struct node *value)
{
	struct type *type = layout->type;
	const struct symbol *earlier = symbol_find(parser, SCOPE_GLOBAL, name);
	const struct member member = { .name = name,
				       .type = type,
				       .value = enumerator_value(parser, layout, position, name,
								 value) };

	if (strchr(name, '`'))
		fail(parser, position, D_DECL_SCOPE,
		     "D scoping operator may not be used in an enumerator name (%s)", name);
	/* Later enumerators may compute with the earlier ones, which needs a size. */
	type->size = type->alignment = sizeof(int32_t);
	layout->size = type->size;
	layout->next_enumerator = member.value + 1;
	index_member(parser, type, position, member);
	arena_push(&parser->arena, &type->members, member);
	if (!earlier || may_redeclare(parser, earlier->origin))
		symbol_define(parser, position, SYMBOL_ENUMERATOR, SCOPE_GLOBAL, name, type)
			->value = member.value;
	else if (current_origin(parser) != ORIGIN_HEADER)
		fail(parser, position, D_DECL_IDRED, "identifier redeclared: %s", name);
}

const struct type *layout_finish(struct parser *parser, struct position position,
				 struct layout *layout)
{
	struct type *type = layout->type;

	if (type->members.count == 0 && current_origin(parser) != ORIGIN_HEADER)
		fail(parser, position, D_SYNTAX, "syntax error near \"}\"");
	type->size = (uint32_t)align_up(layout->size, layout->is_unpadded ? 1 : type->alignment);
	type->is_complete = true;
	return type;
}

static const struct type *extension_member_type(struct parser *parser,
						const struct extension_member *member)
{
	const struct type *type = type_spelt(parser, (struct position){ 0 }, member->type);

	if (member->length == 0)
		return type;
	if (!type_is(type, TYPE_STRING))
		return array_of(parser, (struct position){ 0 }, type, member->length);

	struct type *string = type_new(parser, *type);

	string->size = member->length;
	return string;
}

void declare_extension_struct(struct parser *parser, const struct extension_struct *extension)
{
	const struct position nowhere = { 0 };
	struct layout *layout = layout_begin(parser, nowhere, TYPE_STRUCT, extension->tag);

	for (size_t i = 0; i < extension->member_count; i++) {
		const struct extension_member *given = &extension->members[i];
		struct member member = { .name = given->name };

		if (given->type) {
			member.type = extension_member_type(parser, given);
			add_member(parser, layout, nowhere, member);
		} else {
			index_member(parser, layout->type, nowhere, member);
		}
	}
	define_typedef(parser, extension->name, layout_finish(parser, nowhere, layout));
}
