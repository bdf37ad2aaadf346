/* Finds a function in DWARF, and works out which of arg0, arg1 ... holds each of its arguments. */
#include "object/signature.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <string.h>
#include <zlib.h>

#include "base/buffer.h"

/* As the x86-64 ABI has it. arg6 is the first word on the stack. */
enum { INTEGER_REGISTERS = 6, VECTOR_REGISTERS = 8, WORD = sizeof(uint64_t) };
enum { ARGUMENTS_MAX = 64, LINKS_MAX = 16, STACK_MAX = 1 << 20 };

/* The progress through one function's parameters. */
struct walk {
	struct type_gatherer *gatherer;
	const struct symbol *symbol;
	Dwarf_Die code;
	bool is_rust;
	int32_t integers; /* registers that are taken */
	int32_t vectors;
	uint64_t stack;
	uint64_t unconfirmed; /* a bit for each argument that only the ABI has placed */
	int32_t doubt;	      /* why the rest cannot be placed by the ABI; or 0 */
};

static int language_of(Dwarf_Die *function)
{
	Dwarf_Die unit;

	return dwarf_diecu(function, &unit, NULL, NULL) ? dwarf_srclang(&unit) : -1;
}

/* A compiler may give its copies of a function other arguments. Rust has dots in any name. */
static bool has_its_parameters(const struct symbol *symbol, int language)
{
	return language == DW_LANG_Rust || (!strchr(symbol->name, '.') && language != DW_LANG_Go &&
					    language != DW_LANG_Mips_Assembler && language >= 0);
}

static const char *spell(struct arena *arena, Dwarf_Die *owner, bool is_address)
{
	static const char *const words[FOREIGN_KIND_COUNT] = {
		[FOREIGN_STRUCT] = "struct ", [FOREIGN_UNION] = "union ", [FOREIGN_ENUM] = "enum "
	};
	char stars[LINKS_MAX + 1] = { is_address ? '*' : '\0' };
	size_t count = is_address;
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

/* A value of which only the address is passed is given as that pointer. */
static void add_argument(struct type_gatherer *gatherer, Dwarf_Die *owner, int32_t place,
			 bool is_address)
{
	Dwarf_Die type;
	struct foreign_argument argument = {
		spell(gatherer->arena, owner, is_address),
		gather_type(gatherer, dwarf_type_of(owner, &type) ? &type : NULL), place, NULL
	};

	if (is_address)
		argument.type = gather_ready_type(
			gatherer,
			(struct foreign_type){ "", FOREIGN_POINTER, WORD, argument.type, 0 });
	gatherer->failed |= !argument.name ||
			    !arena_push(gatherer->arena, &gatherer->signature->arguments, argument);
}

/* Rust promises nothing, but passes what fits one register as C does. */
static struct passing passing_in(struct walk *walk, Dwarf_Die *owner)
{
	const struct passing passing = dwarf_passing(owner);

	if (!walk->doubt && walk->is_rust && (passing.is_aggregate || passing.size > WORD))
		walk->doubt = PLACE_UP_TO_RUST;
	if (!walk->doubt && (passing.way == PASS_UNKNOWN || passing.size > STACK_MAX))
		walk->doubt = PLACE_OUT_OF_REACH;
	return passing;
}

static bool is_returned_in_memory(struct passing passing)
{
	return passing.way == PASS_MEMORY || passing.way == PASS_ADDRESS;
}

static bool fills_integer_registers(struct passing passing)
{
	return passing.integers > 0 && (uint64_t)passing.integers * WORD >= passing.size;
}

/* The location of a parameter of the abstract entry, in the function's own code. NULL if none. */
static Dwarf_Attribute *location_of(Dwarf_Die *code, Dwarf_Die *parameter,
				    Dwarf_Attribute *attribute)
{
	Dwarf_Die child;

	if (dwarf_attr(parameter, DW_AT_location, attribute))
		return attribute;
	DWARF_EACH_CHILD (child, code) {
		Dwarf_Die origin = child;

		if (dwarf_tag(&child) == DW_TAG_GNU_formal_parameter_pack &&
		    location_of(&child, parameter, attribute))
			return attribute;
		dwarf_formref_die(dwarf_attr(&child, DW_AT_abstract_origin, attribute), &origin);
		if (origin.addr == parameter->addr)
			return dwarf_attr(&child, DW_AT_location, attribute);
	}
	return NULL;
}

/* What DWARF itself says of where a parameter is at the first instruction. */
struct sighting {
	enum {
		SEEN_NOWHERE,
		SEEN_IN_REGISTER,
		SEEN_IN_CALLERS_FRAME,
		SEEN_BY_ADDRESS,
		SEEN_ELSEWHERE
	} where;
	int64_t place;
	bool is_exact; /* else it may hold only once the prologue has run */
};

static size_t operations_at_entry(const struct walk *walk, Dwarf_Attribute *attribute,
				  Dwarf_Op **operations)
{
	size_t count;

	return dwarf_getlocation_addr(attribute, walk->symbol->address, operations, &count, 1) == 1
		       ? count
		       : 0;
}

static bool counts_from_callers_frame(struct walk *walk)
{
	Dwarf_Attribute attribute;
	Dwarf_Op *base;

	return operations_at_entry(walk, dwarf_attr(&walk->code, DW_AT_frame_base, &attribute),
				   &base) == 1 &&
	       base->atom == DW_OP_call_frame_cfa;
}

static struct sighting sight(struct walk *walk, Dwarf_Die *parameter)
{
	static const uint8_t registers[INTEGER_REGISTERS] = { DW_OP_reg5, DW_OP_reg4, DW_OP_reg1,
							      DW_OP_reg2, DW_OP_reg8, DW_OP_reg9 };
	Dwarf_Attribute attribute;
	Dwarf_Op *first;
	const size_t count =
		operations_at_entry(walk, location_of(&walk->code, parameter, &attribute), &first);

	if (count == 0 ||
	    (first[count - 1].atom == DW_OP_stack_value && count <= 2 &&
	     first->atom != DW_OP_entry_value && first->atom != DW_OP_GNU_entry_value))
		return (struct sighting){ .where = SEEN_NOWHERE };
	if (count == 1 && first->atom >= DW_OP_breg0 && first->atom <= DW_OP_breg15 &&
	    first->atom != DW_OP_breg6 && first->atom != DW_OP_breg7)
		return (struct sighting){ .where = SEEN_BY_ADDRESS };
	if ((count == 1 || first[1].atom == DW_OP_deref) && first->atom == DW_OP_fbreg &&
	    (int64_t)first->number >= 0 && counts_from_callers_frame(walk))
		return (struct sighting){ SEEN_IN_CALLERS_FRAME,
					  INTEGER_REGISTERS + (int64_t)first->number / WORD,
					  false };
	if (count > 1 || first->atom < DW_OP_reg0 || first->atom > DW_OP_reg15)
		return (struct sighting){ .where = SEEN_ELSEWHERE };

	const uint8_t *found = memchr(registers, first->atom, sizeof(registers));

	return (struct sighting){ SEEN_IN_REGISTER, found ? found - registers : PLACE_OUT_OF_REACH,
				  found && (walk->is_rust ||
					    dwarf_whatform(&attribute) == DW_FORM_sec_offset ||
					    dwarf_whatform(&attribute) == DW_FORM_loclistx) };
}

/*
 * clang drops the parameters that a static function does not need, and keeps its name. gcc does not
 * say that a function is ms_abi, but one that is unoptimised keeps them all in its caller's frame.
 */
static bool contradicts(const struct walk *walk, struct sighting seen, struct passing passing,
			int32_t place)
{
	if (seen.where == SEEN_BY_ADDRESS)
		return passing.way != PASS_ADDRESS;
	if (seen.where == SEEN_NOWHERE)
		return walk->symbol->is_local && place != PLACE_OUT_OF_REACH;
	return seen.where != SEEN_ELSEWHERE && seen.place != place &&
	       (place >= 0 || seen.where == SEEN_IN_CALLERS_FRAME);
}

/* LLVM lets callers skip a parameter that the function does not use, and gives it no location. */
static bool is_from_llvm(Dwarf_Die *function)
{
	Dwarf_Attribute attribute;
	Dwarf_Die unit;
	const char *producer =
		dwarf_diecu(function, &unit, NULL, NULL)
			? dwarf_formstring(dwarf_attr(&unit, DW_AT_producer, &attribute))
			: NULL;

	return producer && strstr(producer, "clang");
}

static bool skip_code(const uint8_t **code, const char *bytes, size_t operand_size)
{
	const bool is_there = memcmp(*code, bytes, strlen(bytes)) == 0;

	*code += is_there ? strlen(bytes) + operand_size : 0;
	return is_there;
}

/*
 * If gcc's unoptimised code copies every parameter into its own frame, DWARF shows nothing of
 * ms_abi. The prologue does: it saves %rdi or %rsi, or takes the first parameter from %rcx.
 */
static bool has_ms_prologue(const struct object *object, uint64_t address)
{
	enum { PUSHES_MAX = 4, PROLOGUE_MAX = 28 };
	const uint8_t *code = object_bytes(object, address, PROLOGUE_MAX);

	if (!code)
		return false;
	skip_code(&code, "\xf3\x0f\x1e\xfa", 0);      /* endbr64 */
	if (!skip_code(&code, "\x55\x48\x89\xe5", 0)) /* push %rbp; mov %rsp, %rbp */
		return false;
	for (int i = 0; i < PUSHES_MAX && skip_code(&code, "\x41", 1); i++) /* push %r12 to %r15 */
		continue;
	if (skip_code(&code, "\x57", 0) || skip_code(&code, "\x56", 0)) /* push %rdi or %rsi */
		return true;
	skip_code(&code, "\x53", 0);		  /* push %rbx */
	if (!skip_code(&code, "\x48\x83\xec", 1)) /* sub $N, %rsp */
		skip_code(&code, "\x48\x81\xec", sizeof(uint32_t));
	return skip_code(&code, "\x48\x89\xcb", 0) ||	/* mov %rcx, %rbx */
	       skip_code(&code, "\x48\x89\x4d\x10", 0); /* mov %rcx, 16(%rbp) */
}

static int32_t take_place(struct walk *walk, struct passing passing)
{
	const int32_t first = walk->integers;

	if ((passing.way == PASS_REGISTERS || passing.way == PASS_ADDRESS) &&
	    first + passing.integers <= INTEGER_REGISTERS &&
	    walk->vectors + passing.vectors <= VECTOR_REGISTERS) {
		walk->integers += passing.integers;
		walk->vectors += passing.vectors;
		if (passing.vectors > 0)
			return PLACE_IN_OTHER_REGISTER;
		return fills_integer_registers(passing) ? first : PLACE_OUT_OF_REACH;
	}

	const uint64_t start = align_up(walk->stack, min_u64(passing.alignment, STACK_MAX));

	walk->stack = start + align_up(passing.size, WORD);
	return INTEGER_REGISTERS + (int32_t)(start / WORD);
}

static int32_t place_parameter(struct walk *walk, Dwarf_Die *parameter, struct passing passing)
{
	const struct sighting seen = sight(walk, parameter);
	const bool is_wide =
		passing.way == PASS_REGISTERS && !passing.is_aggregate && passing.integers > 1;

	/* Compilers disagree on an __int128 that the registers have no room for. */
	if (!walk->doubt && is_wide && walk->integers + passing.integers > INTEGER_REGISTERS &&
	    seen.where != SEEN_IN_CALLERS_FRAME)
		walk->doubt = PLACE_OUT_OF_REACH;
	if (!walk->doubt) {
		const int32_t place = take_place(walk, passing);

		walk->unconfirmed |=
			(uint64_t)(seen.where == SEEN_ELSEWHERE || seen.where == SEEN_NOWHERE)
			<< walk->gatherer->signature->arguments.count;
		if (place == PLACE_OUT_OF_REACH || !contradicts(walk, seen, passing, place))
			return place >= 0 && seen.where == SEEN_NOWHERE && is_from_llvm(&walk->code)
				       ? PLACE_NOT_PASSED
				       : place;
		walk->doubt =
			seen.where == SEEN_NOWHERE ? PLACE_OUT_OF_REACH : PLACE_NOT_BY_THE_ABI;
	}
	return seen.is_exact && !passing.is_aggregate && passing.integers == 1 ? (int32_t)seen.place
									       : walk->doubt;
}

static void add_parameters(struct walk *walk, Dwarf_Die *owner, bool is_pack)
{
	struct type_gatherer *gatherer = walk->gatherer;
	Dwarf_Die child;

	DWARF_EACH_CHILD (child, owner) {
		if (dwarf_tag(&child) == DW_TAG_GNU_formal_parameter_pack && !is_pack)
			add_parameters(walk, &child, true);
		if (dwarf_tag(&child) != DW_TAG_formal_parameter ||
		    gatherer->signature->arguments.count == ARGUMENTS_MAX)
			continue;

		const struct passing passing = passing_in(walk, &child);

		add_argument(gatherer, &child, place_parameter(walk, &child, passing),
			     passing.way == PASS_ADDRESS);
	}
}

/* A function that returns in memory leaves the address where a result would be. */
static void add_result(struct type_gatherer *gatherer, Dwarf_Die *function, struct passing passing,
		       int32_t doubt)
{
	gather_type(gatherer, NULL);

	const struct foreign_argument offset = {
		"int",
		gather_ready_type(gatherer, (struct foreign_type){ "int", FOREIGN_SIGNED,
								   sizeof(int32_t), 0, 0 }),
		0, NULL
	};
	const bool is_address = !doubt && is_returned_in_memory(passing);
	const bool is_in_reach = is_address || (passing.integers == 1 && passing.size <= WORD);

	gatherer->signature->arguments.count = 0;
	gatherer->failed |= !arena_push(gatherer->arena, &gatherer->signature->arguments, offset);
	if (passing.size > 0 || passing.way == PASS_UNKNOWN)
		add_argument(gatherer, function,
			     doubt ? doubt : (is_in_reach ? 1 : PLACE_IN_OTHER_REGISTER),
			     is_address);
}

static bool is_all_unconfirmed(const struct walk *walk)
{
	const size_t count = walk->gatherer->signature->arguments.count;

	return count > 0 && (size_t)__builtin_popcountll(walk->unconfirmed) == count;
}

/* One parameter that gives another convention away discredits those before it. */
static void withdraw_unconfirmed(const struct walk *walk)
{
	const struct probe_signature *signature = walk->gatherer->signature;

	for (size_t i = 0; i < signature->arguments.count; i++) {
		if (walk->unconfirmed >> i & 1)
			signature->arguments.items[i].place = PLACE_NOT_BY_THE_ABI;
	}
}

static void add_arguments(struct walk *walk, const struct object *object, bool is_return)
{
	Dwarf_Die function = walk->code;
	Dwarf_Word convention = DW_CC_normal;
	Dwarf_Attribute attribute;

	dwarf_formudata(dwarf_attr_integrate(&function, DW_AT_calling_convention, &attribute),
			&convention);
	walk->doubt = convention == DW_CC_normal ? 0 : PLACE_NOT_BY_THE_ABI;

	const struct passing result = passing_in(walk, &function);
	const int32_t doubt = walk->doubt;

	/* A function that is also inlined lists them all, in order, only in its abstract entry. */
	for (int i = 0; i < LINKS_MAX && dwarf_attr(&function, DW_AT_abstract_origin, &attribute);
	     i++)
		dwarf_formref_die(&attribute, &function);
	walk->integers = is_returned_in_memory(result);
	/* Conventions return structs differently, and only the parameters give one away. */
	if (!is_return || result.is_aggregate)
		add_parameters(walk, &function, false);
	if (!walk->doubt && is_all_unconfirmed(walk) &&
	    has_ms_prologue(object, walk->symbol->address))
		walk->doubt = PLACE_NOT_BY_THE_ABI;
	if (walk->doubt == PLACE_NOT_BY_THE_ABI)
		withdraw_unconfirmed(walk);
	if (is_return)
		add_result(walk->gatherer, &function, result,
			   walk->doubt == PLACE_NOT_BY_THE_ABI ? walk->doubt : doubt);
}

static struct probe_signature *finish(struct type_gatherer *gatherer, bool is_whole)
{
	if (is_whole)
		gather_the_rest(gatherer);
	table_free(&gatherer->indexes);
	vector_free(&gatherer->entries);
	return gatherer->failed ? NULL : gatherer->signature;
}

struct probe_signature *object_signature(struct object *object, struct signature_request request,
					 struct arena *arena)
{
	struct type_gatherer gatherer = { .arena = arena,
					  .signature = ARENA_NEW(arena, struct probe_signature) };
	struct walk walk = { .gatherer = &gatherer, .symbol = request.function };
	const enum finding finding =
		dwarf_find_function(object, request.function->address, &walk.code);

	if (!gatherer.signature || finding == FINDING_NO_MEMORY)
		return NULL;
	if (finding != FINDING_ONE || !has_its_parameters(walk.symbol, language_of(&walk.code)))
		return gatherer.signature;
	walk.is_rust = language_of(&walk.code) == DW_LANG_Rust;
	add_arguments(&walk, object, request.is_return);
	return finish(&gatherer, request.is_whole);
}

enum finding object_type(struct object *object, const struct type_query *query, struct arena *arena,
			 struct probe_signature **answer)
{
	Dwarf_Die type;
	const enum finding finding = dwarf_find_type(object, query->kind, query->name, &type);

	if (finding != FINDING_ONE)
		return finding;

	struct type_gatherer gatherer = { .arena = arena,
					  .signature = ARENA_NEW(arena, struct probe_signature) };

	if (!gatherer.signature)
		return FINDING_NO_MEMORY;

	const struct foreign_argument argument = { "", gather_type(&gatherer, &type), 0, NULL };

	gatherer.failed |= !arena_push(arena, &gatherer.signature->arguments, argument);
	*answer = finish(&gatherer, true);
	return *answer ? FINDING_ONE : FINDING_NO_MEMORY;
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
