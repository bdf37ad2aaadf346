/* Turns DWARF's type entries into the tables of a signature. */
#include <dwarf.h>
#include <limits.h>
#include <string.h>

#include "object/signature.h"

enum { QUALIFIERS_MAX = 16, DIMENSIONS_MAX = 16 };

static bool is_qualifier(int tag)
{
	return tag == DW_TAG_const_type || tag == DW_TAG_volatile_type ||
	       tag == DW_TAG_restrict_type || tag == DW_TAG_atomic_type;
}

bool dwarf_type_of(Dwarf_Die *owner, Dwarf_Die *type)
{
	Dwarf_Attribute attribute;

	*type = *owner;
	for (int i = 0; i < QUALIFIERS_MAX; i++) {
		if (!dwarf_formref_die(dwarf_attr_integrate(type, DW_AT_type, &attribute), type))
			return false;
		if (!is_qualifier(dwarf_tag(type)))
			return true;
	}
	return false;
}

uint64_t dwarf_number(Dwarf_Die *entry, unsigned int name, uint64_t fallback)
{
	Dwarf_Attribute attribute;
	Dwarf_Word value;

	return dwarf_formudata(dwarf_attr(entry, name, &attribute), &value) == 0 ? value : fallback;
}

static enum foreign_kind base_kind(uint64_t encoding)
{
	if (encoding == DW_ATE_signed || encoding == DW_ATE_signed_char)
		return encoding == DW_ATE_signed ? FOREIGN_SIGNED : FOREIGN_CHARACTER;
	return encoding == DW_ATE_float || encoding == DW_ATE_complex_float ? FOREIGN_FLOAT
									    : FOREIGN_UNSIGNED;
}

enum foreign_kind dwarf_kind_of(Dwarf_Die *type)
{
	static const uint8_t kinds[] = {
		[DW_TAG_pointer_type] = FOREIGN_POINTER,
		[DW_TAG_reference_type] = FOREIGN_POINTER,
		[DW_TAG_rvalue_reference_type] = FOREIGN_POINTER,
		[DW_TAG_array_type] = FOREIGN_ARRAY,
		[DW_TAG_structure_type] = FOREIGN_STRUCT,
		[DW_TAG_class_type] = FOREIGN_STRUCT,
		[DW_TAG_union_type] = FOREIGN_UNION,
		[DW_TAG_enumeration_type] = FOREIGN_ENUM,
		[DW_TAG_typedef] = FOREIGN_TYPEDEF,
		[DW_TAG_subroutine_type] = FOREIGN_FUNCTION,
	};
	const size_t tag = (size_t)dwarf_tag(type);

	if (tag == DW_TAG_base_type)
		return base_kind(dwarf_number(type, DW_AT_encoding, 0));
	return tag < COUNT_OF(kinds) ? kinds[tag] : FOREIGN_VOID;
}

static const char *name_of(struct type_gatherer *gatherer, Dwarf_Die *entry)
{
	const char *name = dwarf_diename(entry);

	if (name)
		name = arena_strndup(gatherer->arena, name, strnlen(name, SIGNATURE_NAME_MAX));
	gatherer->failed |= !name && dwarf_diename(entry);
	return name ? name : "";
}

static uint32_t add_type(struct type_gatherer *gatherer, struct foreign_type type, Dwarf_Die entry)
{
	const uint32_t index = (uint32_t)gatherer->signature->types.count;

	gatherer->failed |= !arena_push(gatherer->arena, &gatherer->signature->types, type) ||
			    !vector_push(&gatherer->entries, entry);
	return index;
}

uint32_t gather_ready_type(struct type_gatherer *gatherer, struct foreign_type type)
{
	return add_type(gatherer, type, (Dwarf_Die){ 0 });
}

/* Index 0 is void. */
uint32_t gather_type(struct type_gatherer *gatherer, Dwarf_Die *entry)
{
	if (gatherer->signature->types.count == 0)
		gather_ready_type(gatherer,
				  (struct foreign_type){ .name = "", .kind = FOREIGN_VOID });
	if (!entry)
		return 0;

	const uintptr_t known =
		(uintptr_t)table_get(&gatherer->indexes, &entry->addr, sizeof(entry->addr));

	if (known || gatherer->signature->types.count >= SIGNATURE_TYPES_MAX)
		return (uint32_t)known;

	const void *key = arena_copy(gatherer->arena, &entry->addr, sizeof(entry->addr));
	const uintptr_t index = add_type(gatherer,
					 (struct foreign_type){ .name = name_of(gatherer, entry),
								.kind = dwarf_kind_of(entry) },
					 *entry);

	gatherer->failed |=
		!key || !table_put(&gatherer->indexes, key, sizeof(entry->addr), (void *)index);
	return (uint32_t)index;
}

static uint32_t gather_type_of(struct type_gatherer *gatherer, Dwarf_Die *owner)
{
	Dwarf_Die type;

	return gather_type(gatherer, dwarf_type_of(owner, &type) ? &type : NULL);
}

/* Before DWARF 5, a bit-field is placed from the most significant end of its unit. */
uint64_t dwarf_bit_offset(Dwarf_Die *member)
{
	const uint64_t bits = dwarf_number(member, DW_AT_bit_size, 0);
	const uint64_t start = dwarf_number(member, DW_AT_data_member_location, 0) * CHAR_BIT;

	if (dwarf_hasattr(member, DW_AT_bit_offset))
		return start + dwarf_number(member, DW_AT_byte_size, 0) * CHAR_BIT -
		       dwarf_number(member, DW_AT_bit_offset, 0) - bits;
	return dwarf_number(member, DW_AT_data_bit_offset, start);
}

/* Static members have no place in the object, and that of a virtual base is found as it runs. */
bool dwarf_has_fixed_place(Dwarf_Die *child)
{
	if (dwarf_tag(child) == DW_TAG_inheritance)
		return !dwarf_hasattr(child, DW_AT_virtuality);
	return dwarf_tag(child) == DW_TAG_member && !dwarf_hasattr(child, DW_AT_declaration);
}

static void add_member(struct type_gatherer *gatherer, Dwarf_Die *child)
{
	struct foreign_member member = { .name = name_of(gatherer, child) };

	if (dwarf_tag(child) == DW_TAG_enumerator) {
		member.value = (int64_t)dwarf_number(child, DW_AT_const_value, 0);
	} else {
		member.type = gather_type_of(gatherer, child);
		member.bits = (uint32_t)dwarf_number(child, DW_AT_bit_size, 0);
		member.value = (int64_t)dwarf_bit_offset(child);
	}
	gatherer->failed |= !arena_push(gatherer->arena, &gatherer->signature->members, member);
}

static void describe_members(struct type_gatherer *gatherer, Dwarf_Die *entry,
			     struct foreign_type *type)
{
	const struct probe_signature *signature = gatherer->signature;
	Dwarf_Die child;

	type->target = (uint32_t)signature->members.count;
	for (int status = dwarf_child(entry, &child);
	     status == 0 && signature->members.count < SIGNATURE_MEMBERS_MAX;
	     status = dwarf_siblingof(&child, &child)) {
		if (dwarf_has_fixed_place(&child) || dwarf_tag(&child) == DW_TAG_enumerator)
			add_member(gatherer, &child);
	}
	type->count = (uint32_t)signature->members.count - type->target;
	if (signature->members.count == SIGNATURE_MEMBERS_MAX && type->kind != FOREIGN_ENUM)
		type->size = 0;
}

/* One entry holds all the dimensions, so the inner ones become types of their own. */
static void describe_array(struct type_gatherer *gatherer, Dwarf_Die *entry,
			   struct foreign_type *type)
{
	uint32_t lengths[DIMENSIONS_MAX] = { 0 };
	size_t count = 0;
	Dwarf_Die child;

	for (int status = dwarf_child(entry, &child); status == 0 && count < DIMENSIONS_MAX;
	     status = dwarf_siblingof(&child, &child))
		lengths[count++] = (uint32_t)dwarf_number(
			&child, DW_AT_count,
			dwarf_number(&child, DW_AT_upper_bound, UINT64_MAX) + 1);
	type->target = gather_type_of(gatherer, entry);
	type->count = lengths[0];
	while (count-- > 1)
		type->target = gather_ready_type(gatherer, (struct foreign_type){ "", FOREIGN_ARRAY,
										  0, type->target,
										  lengths[count] });
}

/* Well before the tables are full, a struct that is no member or element becomes a declaration. */
static bool is_left_for_later(const struct type_gatherer *gatherer, size_t index)
{
	const struct probe_signature *signature = gatherer->signature;
	const struct foreign_type *type = &signature->types.items[index];

	if ((type->kind != FOREIGN_STRUCT && type->kind != FOREIGN_UNION) || !type->name[0] ||
	    (signature->types.count < SIGNATURE_TYPES_MAX / 2 &&
	     signature->members.count < SIGNATURE_MEMBERS_MAX / 2))
		return false;
	VECTOR_EACH (other, &signature->types) {
		if (other->kind == FOREIGN_ARRAY && other->target == index)
			return false;
	}
	VECTOR_EACH (member, &signature->members) {
		if (member->type == index)
			return false;
	}
	return true;
}

void gather_the_rest(struct type_gatherer *gatherer)
{
	for (size_t i = 0; i < gatherer->entries.count && !gatherer->failed; i++) {
		struct foreign_type type = gatherer->signature->types.items[i];
		Dwarf_Die entry = gatherer->entries.items[i];

		if (!entry.addr)
			continue;
		type.size = (uint32_t)min_u64(dwarf_number(&entry, DW_AT_byte_size, 0), UINT32_MAX);
		if (is_left_for_later(gatherer, i))
			type.size = 0;
		else if (type.kind == FOREIGN_STRUCT || type.kind == FOREIGN_UNION ||
			 type.kind == FOREIGN_ENUM)
			describe_members(gatherer, &entry, &type);
		else if (type.kind == FOREIGN_ARRAY)
			describe_array(gatherer, &entry, &type);
		else if (type.kind == FOREIGN_POINTER || type.kind == FOREIGN_TYPEDEF)
			type.target = gather_type_of(gatherer, &entry);
		gatherer->signature->types.items[i] = type;
	}
}
