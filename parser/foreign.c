/*
 * Converts the tables of a signature, each struct when it is first needed. A struct is made once
 * for each layout, so that the arguments of different probes agree.
 */
#include "parser/foreign.h"

#include <limits.h>
#include <string.h>

#include "parser/context.h"
#include "parser/layout.h"

struct import {
	struct parser *parser;
	struct position position;
	const struct probe_signature *signature;
	const struct type **made;
};

static const struct type *import_type(struct import *import, uint32_t index, bool needs_members);

static const struct foreign_type *entry_at(const struct import *import, uint32_t index)
{
	const struct probe_signature *signature = import->signature;
	const struct foreign_type *entry =
		index < signature->types.count ? &signature->types.items[index] : NULL;
	const bool has_members =
		entry && entry->kind >= FOREIGN_STRUCT && entry->kind <= FOREIGN_ENUM;

	if (!entry || import->parser->unit.import_depth > TYPE_NESTING_MAX ||
	    (has_members && (uint64_t)entry->target + entry->count > signature->members.count))
		fail(import->parser, import->position, D_ARGS_TYPE,
		     "the traced program's types are malformed, or nested too deeply");
	return entry;
}

static const char *kept(const struct import *import, const char *name)
{
	return intern(import->parser, name, strlen(name));
}

static struct type *new_type(const struct import *import, const struct foreign_type *entry,
			     struct type type)
{
	type.name = entry->name[0] != '\0' ? kept(import, entry->name) : type.name;
	type.origin = ORIGIN_HEADER;
	type.is_kernels = scope_is_kernel(import->signature->scope);
	type.is_foreign = !type.is_kernels;
	type.member_index.arena = &import->parser->arena;
	return arena_copy(&import->parser->arena, &type, sizeof(type));
}

static bool fits_a_register(uint32_t size)
{
	return size > 0 && size <= sizeof(uint64_t) && (size & (size - 1)) == 0;
}

/* What D has no number for, such as __int128, is shown as its bytes. */
static const struct type *import_number(const struct import *import,
					const struct foreign_type *entry)
{
	struct parser *parser = import->parser;
	const bool is_float = entry->kind == FOREIGN_FLOAT;

	if (!fits_a_register(entry->size) || (is_float && entry->size < sizeof(float)))
		return number_of_parts(parser, import->position,
				       type_spelt(parser, import->position, "uint8_t"),
				       min_u64(entry->size, TYPE_SIZE_MAX));
	return new_type(import, entry,
			(struct type){ .kind = is_float ? TYPE_FLOAT : TYPE_INTEGER,
				       .name = "int",
				       .size = entry->size,
				       .alignment = entry->size,
				       .is_signed = entry->kind != FOREIGN_UNSIGNED,
				       .is_char = entry->size == 1 && strstr(entry->name, "char"),
				       .is_complete = true });
}

static void expose_member(struct import *import, struct type *owner, struct member member,
			  bool hides)
{
	if (hides || !type_member(owner, member.name))
		table_put_name(&owner->member_index, member.name,
			       arena_copy(&import->parser->arena, &member, sizeof(member)));
}

/* A base class is an unnamed member, whose names the derived class's own hide. */
static void add_member(struct import *import, struct type *owner, struct member member)
{
	const struct table *inner = &type_resolve(member.type)->member_index;
	size_t cursor = 0;

	arena_push(&import->parser->arena, &owner->members, member);
	if (member.name[0] != '\0') {
		expose_member(import, owner, member, true);
		return;
	}
	for (const struct table_entry *entry;
	     type_is_record(member.type) && (entry = table_next(inner, &cursor));) {
		struct member reached = *(const struct member *)entry->value;

		reached.value += member.value;
		expose_member(import, owner, reached, false);
	}
}

static bool is_object(const struct type *type)
{
	return type_resolve(type)->is_complete && !type_is(type, TYPE_VOID) &&
	       !type_is(type, TYPE_FUNCTION);
}

/* False for one that makes no sense. */
static bool place_member(struct parser *parser, const struct type *owner,
			 const struct foreign_member *given, struct member *member)
{
	const uint64_t bit = (uint64_t)given->value;
	const uint64_t room = (uint64_t)owner->size * CHAR_BIT;
	const uint64_t width = (uint64_t)type_size(member->type) * CHAR_BIT;

	if (!is_object(member->type) || bit > room)
		return false;
	member->value = (int64_t)(bit / CHAR_BIT);
	if (!given->bits)
		return bit % CHAR_BIT == 0 && bit + width <= room;
	if (!type_is_integer(member->type) || given->bits > width || bit + given->bits > room)
		return false;
	member->bits = (uint8_t)given->bits;
	place_bit_field(parser, owner, bit, member);
	return true;
}

static void fill_record(struct import *import, struct type *record,
			const struct foreign_type *entry)
{
	record->is_defined = true;
	record->deferral = NULL;
	for (uint32_t i = 0; i < entry->count; i++) {
		const struct foreign_member *given =
			&import->signature->members.items[entry->target + i];
		struct member member = { .name = kept(import, given->name),
					 .type = import_type(import, given->type, true) };

		if (!place_member(import->parser, record, given, &member))
			continue;
		record->alignment =
			(uint32_t)max_u64(record->alignment, type_resolve(member.type)->alignment);
		record->depth = (uint16_t)min_u64(
			max_u64(record->depth, type_resolve(member.type)->depth + 1U),
			TYPE_NESTING_MAX - 1);
		add_member(import, record, member);
	}
	record->is_complete = true;
}

static const char *layout_key(const struct import *import, const struct foreign_type *entry)
{
	struct arena *scratch = &import->parser->scratch;
	VECTOR(char) key = { 0 };

	if (entry->size == 0 && import->signature->scope)
		return kept(import, arena_printf(scratch, "%s`%s %u", import->signature->scope,
						 entry->name, entry->kind));
	arena_push(scratch, &key, scope_is_kernel(import->signature->scope) ? 'k' : 'u');
	for (uint32_t i = 0; i <= entry->count; i++) {
		const struct foreign_member *member =
			i > 0 ? &import->signature->members.items[entry->target + i - 1] : NULL;
		const struct foreign_type *type = member ? entry_at(import, member->type) : entry;
		const char *part = arena_printf(scratch, "%s %u %u %s %lld %u;", type->name,
						type->kind, type->size, member ? member->name : "",
						member ? (long long)member->value : 0,
						member ? member->bits : 0);

		while (*part != '\0')
			arena_push(scratch, &key, *part++);
	}
	return intern(import->parser, key.items, key.count);
}

/* The script's own declaration stands for the program's, so that its translators apply. */
static const struct type *declared_in_script(const struct import *import,
					     const struct foreign_type *entry)
{
	const struct parser *parser = import->parser;
	const struct type *own = table_get_name(entry->kind == FOREIGN_UNION ? &parser->union_tags
									     : &parser->struct_tags,
						entry->name);

	return own && own->origin >= ORIGIN_HEADER && own->is_complete &&
			       (own->size == entry->size || entry->size == 0)
		       ? own
		       : NULL;
}

static const struct type *import_record(struct import *import, uint32_t index)
{
	const struct foreign_type *entry = entry_at(import, index);
	const char *key = layout_key(import, entry);
	const struct type *record = declared_in_script(import, entry);

	if (!record)
		record = table_get_name(&import->parser->foreign_records, key);
	if (!record) {
		const struct deferral deferral = { entry->size > 0 ? import : NULL, index,
						   import->signature->scope };
		const bool can_complete = entry->size > 0 || (deferral.scope && entry->name[0]);

		record = new_type(
			import, entry,
			(struct type){
				.kind = entry->kind == FOREIGN_UNION ? TYPE_UNION : TYPE_STRUCT,
				.size = entry->size <= TYPE_SIZE_MAX ? entry->size : 0,
				.alignment = 1,
				.deferral = can_complete ? arena_copy(&import->parser->arena,
								      &deferral, sizeof(deferral))
							 : NULL });
		table_put_name(&import->parser->foreign_records, key, (void *)record);
	}
	return record;
}

static const struct type *import_enum(struct import *import, const struct foreign_type *entry)
{
	const uint32_t size = fits_a_register(entry->size) ? entry->size : sizeof(int32_t);
	struct type *type = new_type(import, entry,
				     (struct type){ .kind = TYPE_ENUM,
						    .size = size,
						    .alignment = size,
						    .is_signed = size >= sizeof(int32_t),
						    .is_defined = true,
						    .is_complete = true });

	for (uint32_t i = 0; i < entry->count; i++) {
		const struct foreign_member *given =
			&import->signature->members.items[entry->target + i];

		add_member(import, type,
			   (struct member){ .name = kept(import, given->name),
					    .type = type,
					    .value = given->value });
		/* An int would not hold it. */
		if (size == sizeof(int32_t) && given->value > INT32_MAX)
			type->is_signed = false;
		if (size < sizeof(int32_t) && given->value < 0)
			type->is_signed = true;
	}
	return type;
}

static const struct type *import_array(struct import *import, const struct foreign_type *entry)
{
	const struct type *element = import_type(import, entry->target, true);

	if (!is_object(element) || type_size(element) == 0 ||
	    entry->count > TYPE_SIZE_MAX / type_size(element))
		return import->parser->types.void_type;
	return array_of(import->parser, import->position, element, entry->count);
}

static const struct type *make_type(struct import *import, uint32_t index)
{
	const struct foreign_type *entry = entry_at(import, index);

	switch (entry->kind) {
	case FOREIGN_SIGNED ... FOREIGN_FLOAT:
		return import_number(import, entry);
	case FOREIGN_POINTER:
		return pointer_to(import->parser, import->position,
				  import_type(import, entry->target, false),
				  !scope_is_kernel(import->signature->scope));
	case FOREIGN_ARRAY:
		return import_array(import, entry);
	case FOREIGN_STRUCT:
	case FOREIGN_UNION:
		return import_record(import, index);
	case FOREIGN_ENUM:
		return import_enum(import, entry);
	case FOREIGN_TYPEDEF:
		return new_type(import, entry,
				(struct type){ .kind = TYPE_TYPEDEF,
					       .name = "?",
					       .target = type_resolve(import_type(
						       import, entry->target, false)) });
	default:
		return entry->kind == FOREIGN_FUNCTION ? import->parser->types.function
						       : import->parser->types.void_type;
	}
}

/* A record that is defined and not complete is being filled, so one cannot come to hold itself. */
static const struct type *import_type(struct import *import, uint32_t index, bool needs_members)
{
	const struct foreign_type *entry = entry_at(import, index);

	import->parser->unit.import_depth++;
	if (!import->made[index])
		import->made[index] = make_type(import, index);

	struct type *type = (struct type *)import->made[index];

	if (needs_members && entry->kind == FOREIGN_TYPEDEF)
		import_type(import, entry->target, true);
	else if (needs_members && type_is_record(type) && type->size > 0 && !type->is_defined)
		fill_record(import, type, entry);
	else if (needs_members && type_is_record(type) && import->parser->unit.import_depth > 1)
		complete_type(import->parser, import->position, type);
	import->parser->unit.import_depth--;
	return type;
}

static const struct type *import_whole(struct import *import, struct position position,
				       uint32_t index)
{
	import->position = position;
	return import_type(import, index, true);
}

void fill_deferred(struct position position, const struct deferral *deferral)
{
	import_whole(deferral->import, position, deferral->index);
}

const struct type *foreign_type(struct parser *parser, struct position position,
				const struct probe_signature *signature, uint32_t index)
{
	const size_t key_size = sizeof(const struct probe_signature *);
	struct import *import = table_get(&parser->imports, &signature, key_size);

	if (!import) {
		import = ARENA_NEW(&parser->arena, struct import);
		*import = (struct import){ .parser = parser,
					   .signature = signature,
					   .made = arena_array(&parser->arena,
							       signature->types.count + 1,
							       sizeof(const struct type *)) };
		table_put(&parser->imports, &import->signature, key_size, import);
	}
	return import_whole(import, position, index);
}
