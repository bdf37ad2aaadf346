/*
 * Finds the implementations that an IFUNC can choose: every function whose address its resolver
 * takes, itself or in a helper that it calls. Running the resolver would name just one, but only
 * after the loader has relocated the module.
 */
#include <gelf.h>
#include <string.h>

#include "driver/user/x86_64/sites.h"
#include "object/frames.h"

/* Leaves the range empty unless a function starts at the address. False when memory runs out. */
static bool function_starting_at(struct object *object, uint64_t address, struct range *range)
{
	const struct symbol *symbol = object_symbol_at(object, address);

	if (!frames_range_at(object, address, range))
		return false;
	if (range->start != address && symbol && symbol->kind != SYMBOL_DATA && !symbol->is_inner)
		*range = (struct range){ symbol->address, symbol->address + symbol->size };
	if (range->start != address)
		*range = (struct range){ 0 };
	return true;
}

static bool holds(const range_vector *ranges, struct range range)
{
	VECTOR_EACH (known, ranges)
		if (known->start == range.start)
			return true;
	return false;
}

/* False if no relocation fills the word. The address is 0 for a symbol of another module. */
static bool find_relocated(Elf *elf, Elf_Scn *section, const GElf_Shdr *header, uint64_t word,
			   uint64_t *address)
{
	Elf_Data *relocations = elf_getdata(section, NULL);
	GElf_Rela relocation;
	GElf_Sym symbol;

	for (int i = 0; relocations && gelf_getrela(relocations, i, &relocation); i++) {
		if (relocation.r_offset != word)
			continue;
		*address = 0;
		if (GELF_R_TYPE(relocation.r_info) == R_X86_64_RELATIVE)
			*address = (uint64_t)relocation.r_addend;
		else if (gelf_getsym(elf_getdata(elf_getscn(elf, header->sh_link), NULL),
				     (int)GELF_R_SYM(relocation.r_info), &symbol) &&
			 GELF_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_shndx != SHN_UNDEF)
			*address = symbol.st_value;
		return true;
	}
	return false;
}

/* A library takes the address of a function that it exports from its GOT. */
static uint64_t constant_pointer_at(const struct object *object, uint64_t word)
{
	const struct section *section = object_section_at(object, word);
	const uint8_t *bytes = object_bytes(object, word, sizeof(uint64_t));
	uint64_t address;
	GElf_Shdr header;

	if (!bytes ||
	    (strcmp(section->name, ".got") != 0 && strcmp(section->name, ".data.rel.ro") != 0))
		return 0;
	for (Elf_Scn *at = NULL; (at = elf_nextscn(object->elf, at));)
		if (gelf_getshdr(at, &header) && header.sh_type == SHT_RELA &&
		    header.sh_flags & SHF_ALLOC &&
		    find_relocated(object->elf, at, &header, word, &address))
			return address;
	memcpy(&address, bytes, sizeof(address));
	return address;
}

/* The address of code that an instruction may be taking or going to, or 0. */
static uint64_t address_in(const struct code *code, const struct instruction *at, bool is_transfer)
{
	const bool is_load = at->flow == FLOW_NEXT && at->displacement_offset;
	const uint64_t address = at->is_lea || is_transfer ? at->target
				 : is_load ? constant_pointer_at(code->object, at->target)
				 : code->object->is_fixed ? at->immediate
							  : 0;

	return range_holds(code->range, address) ? address : 0;
}

static bool find_choices(const struct code *code, struct range resolver, int depth,
			 range_vector *choices)
{
	struct instruction at;

	for (at.end = resolver.start; at.end < resolver.end && code_decode(code, at.end, &at);) {
		const bool is_transfer = at.flow == FLOW_CALL || at.flow == FLOW_JUMP;
		const uint64_t address = address_in(code, &at, is_transfer);
		struct range function = { 0 };

		if (address && address != resolver.start &&
		    !function_starting_at(code->object, address, &function))
			return false;
		if (function.end == function.start)
			continue;
		if (is_transfer ? depth > 0 && !find_choices(code, function, depth - 1, choices)
				: !holds(choices, function) && !vector_push(choices, function))
			return false;
	}
	return true;
}

bool plan_implementations(struct object *object, const struct symbol *symbol, range_vector *ranges)
{
	const struct range own = { symbol->address, symbol->address + symbol->size };
	range_vector choices = { 0 };
	struct code code;

	if (symbol->kind != SYMBOL_RESOLVER)
		return holds(ranges, own) || vector_push(ranges, own);
	code_open(&code, object);

	bool has_memory = find_choices(&code, own, 0, &choices) &&
			  (choices.count > 0 || find_choices(&code, own, 1, &choices));

	VECTOR_EACH (choice, &choices)
		has_memory = has_memory && (holds(ranges, *choice) || vector_push(ranges, *choice));
	vector_free(&choices);
	return has_memory;
}

static bool overlap(const range_vector *a, const range_vector *b)
{
	VECTOR_EACH (range, a)
		if (holds(b, *range))
			return true;
	return false;
}

bool resolver_find_sharer(struct object *object, const struct symbol *symbol,
			  const struct symbol **sharer)
{
	range_vector own = { 0 }, others = { 0 };
	bool has_memory = plan_implementations(object, symbol, &own);

	*sharer = NULL;
	VECTOR_EACH (other, &object->symbols) {
		if (other->kind != SYMBOL_RESOLVER || other->is_local || other->name[0] == '_' ||
		    other->address == symbol->address || strcmp(other->title, symbol->title) == 0)
			continue;
		others.count = 0;
		has_memory = has_memory && plan_implementations(object, other, &others);
		if (!*sharer && overlap(&own, &others))
			*sharer = other;
	}
	vector_free(&own);
	vector_free(&others);
	return has_memory;
}
