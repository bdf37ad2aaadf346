/*
 * The members of structs and unions, placed as gcc places them on x86-64. That waits for the end of
 * the body, because attributes that pack a struct may follow its closing brace.
 */
#include <limits.h>
#include <string.h>

#include "parser/c_dialect.h"
#include "parser/check.h"
#include "parser/layout.h"

/* A member that has no place yet. */
struct field {
	struct member member;
	struct position position;
	struct c_attributes attributes;
	const struct type
		*declared_type; /* which for a bit-field may not be the one it is read as */
	bool is_bit_field;
	uint32_t width;
};

struct record {
	struct type *type;
	VECTOR(struct field) fields;
	bool is_packed;
	uint32_t pack;	   /* the largest alignment that #pragma pack allows; 0 for any */
	bool is_illumos;   /* its bit-fields are laid out as illumos does it */
	uint64_t next_bit; /* the first after the newest member */
	uint64_t bits;
};

struct record *record_begin(struct parser *parser, struct position position, enum type_kind kind,
			    const char *tag, struct c_attributes attributes)
{
	struct record *record = ARENA_NEW(&parser->unit.arena, struct record);

	record->type = tag_begin(parser, position, kind, tag);
	record->type->alignment = (uint32_t)max_u64(attributes.alignment, 1);
	record->is_packed = attributes.is_packed;
	return record;
}

static void size_bit_field(struct parser *parser, struct field *field, const struct node *width)
{
	struct member *member = &field->member;
	const char *name = member->name[0] != '\0' ? member->name : "(anon)";
	const bool is_signed_128 = c_is_int128(parser, field->position, member->type, true);
	int64_t bits;

	if (!evaluate_constant(parser, width, &bits) ||
	    bits < (current_origin(parser) != ORIGIN_HEADER))
		fail(parser, width->position, D_DECL_BFCONST,
		     "positive integral constant expression expected as bit-field size");
	if (is_signed_128 || c_is_int128(parser, field->position, member->type, false))
		member->type = c_integer(parser, sizeof(uint64_t), is_signed_128);
	if (!type_is_integer(member->type))
		fail(parser, field->position, D_DECL_BFTYPE, "invalid type for bit-field: %s",
		     name);
	if (bits > (int64_t)type_size(field->declared_type) * CHAR_BIT)
		fail(parser, field->position, D_DECL_BFSIZE, "bit-field too big for type: %s",
		     name);
	field->is_bit_field = true;
	field->width = (uint32_t)bits;
}

/* In C, only a struct or union with no tag, written out in place, is a member without a name. */
static bool is_anonymous_record(const struct type *type)
{
	return type && !type->name && type_is_record(type);
}

void declare_member(struct parser *parser, struct record *record,
		    const struct specifiers *specifiers, const struct declarator *declarator,
		    const struct node *width)
{
	const struct declared declared = derive(parser, specifiers, declarator);
	struct field field = { .member = { .name = declared.name ? declared.name : "",
					   .type = with_fixed_size(parser, declared.type) },
			       .position = declared.position,
			       .attributes = declared.attributes,
			       .declared_type = declared.type };

	if (!declared.name && !width && current_origin(parser) == ORIGIN_HEADER &&
	    !is_anonymous_record(specifiers->type))
		return;
	if (!declared.name && !width && !type_is_record(declared.type))
		fail(parser, declared.position, D_DECL_MNAME, "member declaration requires a name");
	if (strchr(field.member.name, '`'))
		fail(parser, declared.position, D_DECL_SCOPE,
		     "D scoping operator may not be used in a member name (%s)", field.member.name);
	require_object_type(parser, declared.position,
			    declared.key ? parser->types.dynamic : declared.type, "member",
			    field.member.name);
	if (width)
		size_bit_field(parser, &field, width);
	arena_push(&parser->unit.arena, &record->fields, field);
}

static uint32_t within_pack(const struct record *record, uint32_t alignment)
{
	return record->pack ? (uint32_t)min_u64(alignment, record->pack) : alignment;
}

static bool is_packed(const struct record *record, const struct field *field)
{
	return record->is_packed || field->attributes.is_packed;
}

/* What a member asks of its own offset, unless it is a bit-field, and of its owner's. */
static uint32_t alignment_of(const struct record *record, const struct field *field)
{
	/* For a bit-field, #pragma pack takes the place of the attribute. */
	const bool is_loose = is_packed(record, field) && !(field->is_bit_field && record->pack);
	const uint32_t natural = is_loose ? 1 : type_alignment(field->declared_type);

	return within_pack(record, (uint32_t)max_u64(natural, field->attributes.alignment));
}

/* gcc takes a bit-field that fills an aligned integer for that integer. Returns its size, or 0. */
static uint32_t whole_integer_size(const struct record *record, const struct field *field,
				   uint64_t bit)
{
	const uint32_t size = bytes_to_load(field->width);

	return field->is_bit_field && field->width == size * CHAR_BIT && bit % field->width == 0 &&
			       !is_packed(record, field)
		       ? size
		       : 0;
}

/* Unless it is packed, a bit-field touches no more aligned units than its whole type would. */
static uint64_t bit_field_start(const struct record *record, const struct field *field,
				uint64_t bit)
{
	const uint64_t unit = (uint64_t)type_alignment(field->declared_type) * CHAR_BIT;
	const uint64_t whole = (uint64_t)type_size(field->declared_type) * CHAR_BIT;
	const uint64_t asked = field->attributes.alignment;
	const bool is_whole = whole_integer_size(record, field, bit) > 0;

	if (field->width == 0)
		return align_up(bit, max_u64(unit, asked * CHAR_BIT));
	if (asked)
		bit = align_up(bit, (uint64_t)within_pack(record, (uint32_t)asked) * CHAR_BIT);
	if (is_packed(record, field) || record->pack || is_whole)
		return bit;
	return (bit % unit + field->width + unit - 1) / unit > whole / unit ? align_up(bit, unit)
									    : bit;
}

/* Leaves the member's offset in bits. */
static void place(struct parser *parser, struct record *record, struct field *field)
{
	struct type *type = record->type;
	const bool is_alone = field->is_bit_field && record->is_illumos;
	uint64_t bit = type->kind == TYPE_UNION ? 0 : record->next_bit;
	const uint32_t alignment =
		is_alone ? bytes_to_load(field->width)
			 : (uint32_t)max_u64(
				   alignment_of(record, field),
				   within_pack(record, whole_integer_size(record, field, bit)));
	const uint64_t width = field->is_bit_field
				       ? field->width
				       : (uint64_t)type_size(field->member.type) * CHAR_BIT;

	bit = field->is_bit_field && !is_alone ? bit_field_start(record, field, bit)
					       : align_up(bit, (uint64_t)alignment * CHAR_BIT);
	field->member.value = (int64_t)bit;
	record->next_bit = bit + width;
	record->bits =
		max_u64(record->bits, bit + (is_alone ? (uint64_t)alignment * CHAR_BIT : width));
	if (record->bits > (uint64_t)TYPE_SIZE_MAX * CHAR_BIT)
		fail(parser, field->position, D_DECL_ARRBIG, "%s exceeds the limit of 1 GiB",
		     spell(parser, type));
	if (!field->is_bit_field || is_alone || field->member.name[0] != '\0')
		type->alignment = (uint32_t)max_u64(type->alignment, alignment);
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

static void add_member(struct parser *parser, struct type *type, const struct field *field)
{
	struct member member = field->member;

	/* Of no bits there is nothing to read, and no register holds more than 64. */
	if (field->is_bit_field &&
	    (field->width == 0 || field->width > sizeof(uint64_t) * CHAR_BIT))
		return;
	member.bits = (uint8_t)field->width;
	if (field->is_bit_field)
		place_bit_field(parser, type, (uint64_t)member.value, &member);
	else
		member.value /= CHAR_BIT;
	type->depth =
		(uint16_t)max_u64(type->depth, depth_above(parser, field->position, member.type));
	arena_push(&parser->arena, &type->members, member);
	if (member.name[0] != '\0')
		index_member(parser, type, field->position, member);
	else if (type_is_record(member.type))
		index_inner_members(parser, type, field->position, &member);
}

/*
 * In a script, illumos puts each bit-field alone in the smallest integer that holds it, and leaves
 * such a struct unpadded. It knows no packing, so a struct that asks for any is laid out as in C.
 */
static bool has_illumos_layout(const struct parser *parser, const struct record *record)
{
	bool has_bit_field = false, has_packing = record->is_packed || record->pack;

	VECTOR_EACH (field, &record->fields) {
		has_bit_field |= field->is_bit_field;
		has_packing |= field->attributes.is_packed;
	}
	return has_bit_field && !has_packing && current_origin(parser) != ORIGIN_HEADER;
}

const struct type *record_finish(struct parser *parser, struct position position,
				 struct record *record, struct c_attributes attributes)
{
	struct type *type = record->type;

	if (record->fields.count == 0 && current_origin(parser) != ORIGIN_HEADER)
		fail(parser, position, D_SYNTAX, "syntax error near \"}\"");
	type->alignment = (uint32_t)max_u64(type->alignment, attributes.alignment);
	record->is_packed |= attributes.is_packed;
	record->pack = parser->unit.pack;
	record->is_illumos = has_illumos_layout(parser, record);
	VECTOR_EACH (field, &record->fields)
		place(parser, record, field);
	type->size = (uint32_t)align_up(align_up(record->bits, CHAR_BIT) / CHAR_BIT,
					record->is_illumos ? 1 : type->alignment);
	VECTOR_EACH (field, &record->fields)
		add_member(parser, type, field);
	return tag_finish(parser, position, type);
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
	const struct c_attributes none = { 0 };
	struct record *record = record_begin(parser, nowhere, TYPE_STRUCT, extension->tag, none);

	for (size_t i = 0; i < extension->member_count; i++) {
		const struct extension_member *given = &extension->members[i];
		struct field field = { .member.name = given->name };

		if (given->type) {
			field.declared_type = field.member.type =
				extension_member_type(parser, given);
			arena_push(&parser->unit.arena, &record->fields, field);
		} else {
			index_member(parser, record->type, nowhere, field.member);
		}
	}
	define_typedef(parser, extension->name, record_finish(parser, nowhere, record, none));
}
