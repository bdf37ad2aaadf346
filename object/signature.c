/* Finds a function in DWARF, and works out which of arg0, arg1 ... holds each of its arguments. */
#include "object/signature.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <string.h>
#include <zlib.h>

#include "base/buffer.h"

/* As the x86-64 ABI has it. */
enum { FLOAT_REGISTERS = 8, LARGEST_IN_REGISTERS = 16, WORD = sizeof(uint64_t) };
enum { ARGUMENTS_MAX = 64, LINKS_MAX = 16 };

struct search {
	uint64_t address;
	Dwarf_Die function;
	bool has_found;
};

static int take_if_holds(Dwarf_Die *function, void *argument)
{
	struct search *search = argument;

	search->function = *function;
	search->has_found = dwarf_haspc(function, search->address) > 0;
	return search->has_found ? DWARF_CB_ABORT : DWARF_CB_OK;
}

static bool find_function(struct object *object, struct search *search)
{
	struct object *owner = object->debug_file ? object->debug_file : object;
	Dwarf_CU *unit = NULL;
	Dwarf_Die top;

	if (!owner->has_sought_dwarf)
		owner->dwarf = dwarf_begin_elf(owner->elf, DWARF_C_READ, NULL);
	owner->has_sought_dwarf = true;
	while (owner->dwarf && !search->has_found &&
	       dwarf_get_units(owner->dwarf, unit, &unit, NULL, NULL, &top, NULL) == 0) {
		if (dwarf_haspc(&top, search->address) > 0)
			dwarf_getfuncs(&top, take_if_holds, search, 0);
	}
	return search->has_found;
}

/* A compiler may give a function's copies, and one that only it calls, other arguments. */
static bool keeps_to_the_abi(const struct symbol *symbol, Dwarf_Die *function)
{
	Dwarf_Attribute attribute;
	Dwarf_Word convention = DW_CC_normal;
	Dwarf_Die unit;

	dwarf_formudata(dwarf_attr_integrate(function, DW_AT_calling_convention, &attribute),
			&convention);

	const int language =
		dwarf_diecu(function, &unit, NULL, NULL) ? dwarf_srclang(&unit) : DW_LANG_Go;

	return !strchr(symbol->name, '.') && convention == DW_CC_normal && language != DW_LANG_Go &&
	       language != DW_LANG_Rust && language != DW_LANG_Mips_Assembler;
}

static const char *spell(struct arena *arena, Dwarf_Die *owner)
{
	static const char *const words[FOREIGN_KIND_COUNT] = {
		[FOREIGN_STRUCT] = "struct ", [FOREIGN_UNION] = "union ", [FOREIGN_ENUM] = "enum "
	};
	char stars[LINKS_MAX + 1] = "";
	size_t count = 0;
	Dwarf_Die type;
	bool exists = dwarf_type_of(owner, &type);

	for (; exists && count < LINKS_MAX && dwarf_kind_of(&type) == FOREIGN_POINTER;
	     exists = dwarf_type_of(&type, &type))
		stars[count++] = '*';

	const char *word = exists ? words[dwarf_kind_of(&type)] : NULL;
	const char *name = exists ? dwarf_diename(&type) : NULL;

	return arena_printf(arena, "%s%s%.*s%s%s", count > 0 ? "userland " : "", word ? word : "",
			    SIGNATURE_NAME_MAX, name ? name : "void", count > 0 ? " " : "", stars);
}

enum passing { IN_NOTHING, IN_INTEGER, IN_FLOAT, IN_MEMORY, IN_DOUBT };

/* A small struct goes by its members and, in C++, by constructors that DWARF does not tell of. */
static enum passing passing_of(Dwarf_Die *owner)
{
	Dwarf_Word size = UINT64_MAX;
	Dwarf_Die type;

	if (!dwarf_type_of(owner, &type))
		return IN_NOTHING;
	if (dwarf_peel_type(&type, &type) != 0)
		return IN_DOUBT;

	const enum foreign_kind kind = dwarf_kind_of(&type);

	if (kind == FOREIGN_POINTER)
		return IN_INTEGER;
	if (dwarf_aggregate_size(&type, &size) != 0 || kind == FOREIGN_VOID ||
	    kind == FOREIGN_ARRAY)
		return IN_DOUBT;
	if (kind == FOREIGN_STRUCT || kind == FOREIGN_UNION)
		return size > LARGEST_IN_REGISTERS ? IN_MEMORY : IN_DOUBT;
	if (size > WORD)
		return IN_DOUBT;
	return kind == FOREIGN_FLOAT ? IN_FLOAT : IN_INTEGER;
}

static void add_argument(struct type_gatherer *gatherer, Dwarf_Die *owner, int32_t place)
{
	Dwarf_Die type;
	const struct foreign_argument argument = {
		spell(gatherer->arena, owner),
		gather_type(gatherer, dwarf_type_of(owner, &type) ? &type : NULL), place
	};

	gatherer->failed |= !argument.name ||
			    !arena_push(gatherer->arena, &gatherer->signature->arguments, argument);
}

static void add_result(struct type_gatherer *gatherer, Dwarf_Die *function)
{
	gather_type(gatherer, NULL);

	const struct foreign_argument offset = {
		"int",
		gather_ready_type(gatherer, (struct foreign_type){ "int", FOREIGN_SIGNED,
								   sizeof(int32_t), 0, 0 }),
		0
	};

	gatherer->failed |= !arena_push(gatherer->arena, &gatherer->signature->arguments, offset);
	if (passing_of(function) != IN_NOTHING)
		add_argument(gatherer, function,
			     passing_of(function) == IN_INTEGER ? 1 : PLACE_OUT_OF_REACH);
}

/* A struct with such a member is returned in memory, however small it is. */
static bool is_misaligned(Dwarf_Die *owner, uint64_t offset, int depth)
{
	Dwarf_Attribute attribute;
	Dwarf_Word size = 0;
	Dwarf_Die type;
	Dwarf_Die child;

	if (depth > LINKS_MAX || !dwarf_type_of(owner, &type) || dwarf_peel_type(&type, &type) != 0)
		return depth > LINKS_MAX;
	if (dwarf_kind_of(&type) == FOREIGN_ARRAY)
		return is_misaligned(&type, offset, depth + 1);
	if (dwarf_kind_of(&type) != FOREIGN_STRUCT && dwarf_kind_of(&type) != FOREIGN_UNION)
		return dwarf_aggregate_size(&type, &size) == 0 && size > 0 &&
		       offset % min_u64(size, WORD) != 0;
	for (int status = dwarf_child(&type, &child); status == 0;
	     status = dwarf_siblingof(&child, &child)) {
		Dwarf_Word place = 0;

		dwarf_formudata(dwarf_attr(&child, DW_AT_data_member_location, &attribute), &place);
		if (dwarf_tag(&child) == DW_TAG_member &&
		    is_misaligned(&child, offset + place, depth + 1))
			return true;
	}
	return false;
}

/* A result that goes to memory takes the first register for its address. */
static int32_t first_place(const struct symbol *symbol, Dwarf_Die *function)
{
	const bool is_mangled = symbol->title != symbol->name;

	if (passing_of(function) == IN_DOUBT && (is_mangled || is_misaligned(function, 0, 0)))
		return PLACE_OUT_OF_REACH;
	return passing_of(function) == IN_MEMORY;
}

/* The location of a parameter of the abstract entry, in the function's own code. NULL if none. */
static Dwarf_Attribute *location_of(Dwarf_Die *code, const Dwarf_Die *parameter,
				    Dwarf_Attribute *attribute)
{
	Dwarf_Die child;

	for (int status = dwarf_child(code, &child); status == 0;
	     status = dwarf_siblingof(&child, &child)) {
		Dwarf_Die origin = child;

		dwarf_formref_die(dwarf_attr(&child, DW_AT_abstract_origin, attribute), &origin);
		if (origin.addr == parameter->addr)
			return dwarf_attr(&child, DW_AT_location, attribute);
	}
	return NULL;
}

/* clang drops the parameters that a static function does not need, and keeps its name. */
static bool is_where_expected(const struct symbol *symbol, Dwarf_Die *code,
			      const Dwarf_Die *parameter, int32_t place)
{
	static const uint8_t registers[] = { DW_OP_reg5, DW_OP_reg4, DW_OP_reg1,
					     DW_OP_reg2, DW_OP_reg8, DW_OP_reg9 };
	Dwarf_Attribute attribute;
	Dwarf_Op *operations;
	size_t count;

	if (dwarf_getlocation_addr(location_of(code, parameter, &attribute), symbol->address,
				   &operations, &count, 1) != 1 ||
	    count == 0)
		return !symbol->is_local;
	if (operations[count - 1].atom == DW_OP_stack_value && count <= 2 &&
	    operations[0].atom != DW_OP_entry_value && operations[0].atom != DW_OP_GNU_entry_value)
		return !symbol->is_local;
	if (count > 1 || operations[0].atom < DW_OP_reg0 || operations[0].atom > DW_OP_reg31)
		return true;
	return (size_t)place < COUNT_OF(registers) && operations[0].atom == registers[place];
}

static void add_parameters(struct type_gatherer *gatherer, const struct symbol *symbol,
			   Dwarf_Die *function)
{
	int32_t next = first_place(symbol, function);
	int floats = 0;
	Dwarf_Die code = *function;
	Dwarf_Attribute attribute;
	Dwarf_Die child;

	/* A function that is also inlined lists them all, in order, only in its abstract entry. */
	for (int i = 0; i < LINKS_MAX && dwarf_attr(function, DW_AT_abstract_origin, &attribute);
	     i++)
		dwarf_formref_die(&attribute, function);
	for (int status = dwarf_child(function, &child);
	     status == 0 && gatherer->signature->arguments.count < ARGUMENTS_MAX;
	     status = dwarf_siblingof(&child, &child)) {
		const enum passing passing = passing_of(&child);

		/* The rest of a C++ template's pack would be missed. */
		if (dwarf_tag(&child) == DW_TAG_GNU_formal_parameter_pack)
			break;
		if (dwarf_tag(&child) != DW_TAG_formal_parameter)
			continue;
		if (passing != IN_INTEGER && (passing != IN_FLOAT || ++floats > FLOAT_REGISTERS))
			next = PLACE_OUT_OF_REACH;
		if (passing == IN_INTEGER && next >= 0 &&
		    !is_where_expected(symbol, &code, &child, next))
			next = PLACE_OUT_OF_REACH;
		add_argument(gatherer, &child,
			     passing == IN_INTEGER && next >= 0 ? next++ : PLACE_OUT_OF_REACH);
	}
}

struct probe_signature *object_signature(struct object *object, struct signature_request request,
					 struct arena *arena)
{
	struct type_gatherer gatherer = { .arena = arena,
					  .signature = ARENA_NEW(arena, struct probe_signature) };
	struct search search = { .address = request.function->address };

	if (!gatherer.signature || !find_function(object, &search) ||
	    !keeps_to_the_abi(request.function, &search.function))
		return gatherer.signature;
	if (request.is_return)
		add_result(&gatherer, &search.function);
	else
		add_parameters(&gatherer, request.function, &search.function);
	if (request.is_whole)
		gather_the_rest(&gatherer);
	table_free(&gatherer.indexes);
	vector_free(&gatherer.entries);
	return gatherer.failed ? NULL : gatherer.signature;
}

const char *object_identity(const struct object *object, struct arena *arena)
{
	const uint8_t *id;
	const ssize_t id_size = dwelf_elf_gnu_build_id(object->elf, (const void **)&id);
	struct buffer text = { 0 };
	size_t size = 0;

	for (ssize_t i = 0; i < id_size; i++)
		buffer_printf(&text, "%02x", id[i]);
	if (id_size <= 0) {
		const char *bytes = elf_rawfile(object->elf, &size);

		buffer_printf(&text, "%08lx", crc32_z(0, (const Bytef *)bytes, size));
	}

	const char *identity = text.failed ? NULL : arena_strdup(arena, buffer_text(&text));

	buffer_free(&text);
	return identity;
}
