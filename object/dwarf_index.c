/* Finds functions and types in an object's DWARF. Each index is made when it is first needed. */
#include <dwarf.h>
#include <string.h>

#include "object/signature.h"

enum { NESTING_MAX = 16 };

struct unit_range {
	struct range range;
	Dwarf_Die unit;
	bool is_indexed;
};

/* One of the entries that have a name. Most units repeat what their headers define. */
struct namesake {
	Dwarf_Die entry; /* for an enumerator, its enum */
	uint32_t kind;
	uint64_t value; /* of an enumerator */
	struct namesake *next;
};

struct dwarf_index {
	struct arena *arena;
	Dwarf *dwarf;
	VECTOR(struct unit_range) units;
	struct table functions; /* by the address at which each part starts */
	struct table names;
	bool has_units;
	bool has_names;
	bool failed;
};

static struct dwarf_index *index_of(struct object *object)
{
	struct object *owner = object->debug_file ? object->debug_file : object;

	if (owner->dwarf_index)
		return owner->dwarf_index;

	struct dwarf_index *index = ARENA_NEW(&owner->arena, struct dwarf_index);

	if (!index)
		return NULL;
	index->arena = index->functions.arena = index->names.arena = &owner->arena;
	index->dwarf = owner->dwarf = dwarf_begin_elf(owner->elf, DWARF_C_READ, NULL);
	return owner->dwarf_index = index;
}

static bool next_range(Dwarf_Die *entry, ptrdiff_t *cursor, Dwarf_Addr *base, struct range *range)
{
	*cursor = dwarf_ranges(entry, *cursor, base, &range->start, &range->end);
	return *cursor > 0;
}

static void index_units(struct dwarf_index *index)
{
	Dwarf_CU *unit = NULL;
	struct unit_range found = { 0 };

	index->has_units = true;
	while (dwarf_get_units(index->dwarf, unit, &unit, NULL, NULL, &found.unit, NULL) == 0) {
		Dwarf_Addr base = 0;

		for (ptrdiff_t cursor = 0; next_range(&found.unit, &cursor, &base, &found.range);)
			index->failed |= !arena_push(index->arena, &index->units, found);
	}
}

static int index_function(Dwarf_Die *function, void *argument)
{
	struct dwarf_index *index = argument;
	struct {
		struct range range;
		Dwarf_Die entry;
	} part = { .entry = *function }, *kept;
	Dwarf_Addr base = 0;

	for (ptrdiff_t cursor = 0; next_range(function, &cursor, &base, &part.range);) {
		if (table_get(&index->functions, &part.range.start, sizeof(uint64_t)))
			continue;
		kept = arena_copy(index->arena, &part, sizeof(part));
		index->failed |= !kept || !table_put(&index->functions, &kept->range.start,
						     sizeof(uint64_t), &kept->entry);
	}
	return DWARF_CB_OK;
}

enum finding dwarf_find_function(struct object *object, uint64_t address, Dwarf_Die *function)
{
	struct dwarf_index *index = index_of(object);

	if (!index)
		return FINDING_NO_MEMORY;
	if (!index->has_units)
		index_units(index);

	const Dwarf_Die *found = table_get(&index->functions, &address, sizeof(address));

	for (size_t i = 0; !found && i < index->units.count; i++) {
		struct unit_range *unit = &index->units.items[i];

		if (unit->is_indexed || !range_holds(unit->range, address))
			continue;
		unit->is_indexed = true;
		dwarf_getfuncs(&unit->unit, index_function, index, 0);
		found = table_get(&index->functions, &address, sizeof(address));
	}
	if (found)
		*function = *found;
	if (index->failed)
		return FINDING_NO_MEMORY;
	return found ? FINDING_ONE : FINDING_NONE;
}

static void add_name(struct dwarf_index *index, const char *name, struct namesake namesake)
{
	if (!name)
		return;
	namesake.next = table_get_name(&index->names, name);

	struct namesake *kept = arena_copy(index->arena, &namesake, sizeof(namesake));

	index->failed |= !kept || !table_put_name(&index->names, name, kept);
}

/* A class's typedefs are left out: every container has its own value_type. */
static void index_scope(struct dwarf_index *index, Dwarf_Die *scope, int depth)
{
	const enum foreign_kind outer = dwarf_kind_of(scope);
	Dwarf_Die child;

	DWARF_EACH_CHILD (child, scope) {
		const enum foreign_kind kind = dwarf_kind_of(&child);
		const bool has_members = kind >= FOREIGN_STRUCT && kind <= FOREIGN_ENUM;

		if (dwarf_tag(&child) == DW_TAG_enumerator)
			add_name(index, dwarf_diename(&child),
				 (struct namesake){ *scope, FOREIGN_ENUMERATOR,
						    dwarf_number(&child, DW_AT_const_value, 0),
						    NULL });
		else if (has_members ? dwarf_hasattr(&child, DW_AT_byte_size)
				     : kind == FOREIGN_TYPEDEF && outer == FOREIGN_VOID)
			add_name(index, dwarf_diename(&child),
				 (struct namesake){ .entry = child, .kind = kind });
		if ((has_members || dwarf_tag(&child) == DW_TAG_namespace) && depth < NESTING_MAX)
			index_scope(index, &child, depth + 1);
	}
}

static void index_names(struct dwarf_index *index, Dwarf *dwarf)
{
	Dwarf_CU *unit = NULL;
	Dwarf_Die top;

	index->has_names = true;
	while (!index->failed && dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &top, NULL) == 0)
		index_scope(index, &top, 0);
}

static uint64_t mix(uint64_t hash, Dwarf_Die *entry, uint64_t number)
{
	const char *name = dwarf_diename(entry);
	const uint64_t parts[] = { hash, name ? hash_bytes(name, strlen(name)) : 0, number };

	return hash_bytes(parts, sizeof(parts));
}

/* What a typedef leads to may be defined in one unit and only declared in another. */
static uint64_t fingerprint(struct namesake namesake)
{
	Dwarf_Die *entry = &namesake.entry;
	Dwarf_Die child;

	if (namesake.kind == FOREIGN_ENUMERATOR)
		return namesake.value;
	if (namesake.kind == FOREIGN_TYPEDEF && dwarf_peel_type(entry, entry) != 0)
		return 0;
	if (namesake.kind == FOREIGN_TYPEDEF && dwarf_diename(entry))
		return mix(0, entry, 0);

	uint64_t hash = dwarf_number(entry, DW_AT_byte_size, 0);

	DWARF_EACH_CHILD (child, entry) {
		if (dwarf_has_fixed_place(&child))
			hash = mix(hash, &child, dwarf_bit_offset(&child));
	}
	return hash;
}

enum finding dwarf_find_type(struct object *object, uint32_t kind, const char *name,
			     Dwarf_Die *type)
{
	struct dwarf_index *index = index_of(object);
	enum finding finding = FINDING_NONE;
	uint64_t first = 0;

	if (index && !index->has_names) {
		index_names(index, index->dwarf);
		index_names(index, dwarf_getalt(index->dwarf));
	}
	if (!index || index->failed)
		return FINDING_NO_MEMORY;
	for (const struct namesake *each = table_get_name(&index->names, name); each;
	     each = each->next) {
		if (each->kind != kind)
			continue;
		if (finding == FINDING_ONE && fingerprint(*each) != first)
			return FINDING_SEVERAL;
		if (finding == FINDING_NONE)
			first = fingerprint(*each);
		*type = each->entry;
		finding = FINDING_ONE;
	}
	return finding;
}
