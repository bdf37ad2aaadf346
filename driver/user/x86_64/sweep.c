/*
 * Finds every address at which control can arrive, so that no patch covers one. The answer errs
 * towards too many: a false target costs a breakpoint, and a missed one would cost the process.
 */
#include <limits.h>
#include <string.h>

#include "base/sorted.h"
#include "driver/user/x86_64/code.h"
#include "object/frames.h"

/* Sections of code that span more than this are not a real program's. */
#define MAX_CODE_SIZE (1ULL << 31)

/* An instruction that takes the address of data, which may be a jump table. */
struct reference {
	uint64_t data;
	uint64_t from;
};

struct sweep {
	struct code *code;
	VECTOR(struct reference) references;
	VECTOR(uint64_t) indirect_jumps;
	VECTOR(uint64_t) table_users; /* instructions that take the address of a jump table */
	VECTOR(uint64_t) label_users; /* ... or of a place within their own function */
};

const struct range *code_region_at(const struct code *code, uint64_t address)
{
	size_t after = vector_count_up_to(&code->regions, address);

	if (after == 0 || !range_holds(code->regions.items[after - 1], address))
		return NULL;
	return &code->regions.items[after - 1];
}

uint64_t code_plain_end(const struct code *code, uint64_t address)
{
	if (!code_has(code, address, MARK_START))
		return 0;
	for (uint64_t end = address + 1; end <= address + ZYDIS_MAX_INSTRUCTION_LENGTH; end++)
		if (code_has(code, end, MARK_START))
			return code_has(code, end, MARK_FOLLOWS) ? end : 0;
	return 0;
}

bool code_is_switch(const struct code *code, uint64_t address)
{
	return vector_has(&code->switches, address);
}

static bool add_region(void *context, struct range range)
{
	struct code *code = context;

	if (!range_holds(code->range, range.start))
		return true;
	range.end = min_u64(range.end, code->range.end);
	code_mark(code, range.start, MARK_TARGET);
	return vector_push(&code->regions, range);
}

static bool add_landing_pad(void *context, uint64_t address)
{
	code_mark(context, address, MARK_TARGET | MARK_HIDDEN);
	return true;
}

static bool make_opaque(void *context, struct range range)
{
	struct code *code = context;

	for (uint64_t at = max_u64(range.start, code->range.start);
	     at < min_u64(range.end, code->range.end); at++)
		code_mark(code, at, MARK_OPAQUE);
	return true;
}

/* An inferred size may take in data, so it makes no region. */
bool code_add_names(struct code *code)
{
	if (!object_load_symbols(code->object))
		return false;
	code->has_names = true;
	VECTOR_EACH (symbol, &code->object->symbols) {
		struct range range = { symbol->address, symbol->address + symbol->size };

		if (symbol->kind != SYMBOL_DATA && !symbol->has_inferred_size &&
		    range.end > range.start && !code_has(code, range.start, MARK_TARGET) &&
		    !add_region(code, range))
			return false;
		if (range.end > range.start)
			code_mark(code, range.start, MARK_TARGET);
	}
	VECTOR_EACH (symbol, &code->object->symbols)
		code_mark(code, symbol->address, MARK_TARGET);
	vector_sort(&code->regions);
	return true;
}

static bool note_address(struct sweep *sweep, uint64_t from, uint64_t address)
{
	struct code *code = sweep->code;

	if (!range_holds(code->range, address))
		return vector_push(&sweep->references, (struct reference){ address, from });
	code_mark(code, address, MARK_TARGET | MARK_LABEL);

	const struct range *region = code_region_at(code, from);
	return !region || address == region->start || !range_holds(*region, address) ||
	       vector_push(&sweep->label_users, from);
}

/* Data that lies among the code can pass for padding. As targets, its bytes are left alone. */
static void protect_data(struct code *code, const struct instruction *instruction)
{
	const uint64_t address = instruction->displacement_offset ? instruction->target
				 : code->object->is_fixed	  ? instruction->absolute
								  : 0;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	ZydisDecodedInstruction decoded;

	if (!address || !range_holds(code->range, address) || instruction->is_lea ||
	    !instruction_decode_whole(instruction, &decoded, operands))
		return;
	for (size_t i = 0; i < decoded.operand_count_visible; i++)
		if (operands[i].type == ZYDIS_OPERAND_TYPE_MEMORY)
			for (uint64_t byte = 0; byte < operands[i].size / CHAR_BIT; byte++)
				code_mark(code, address + byte, MARK_TARGET);
}

static bool note_instruction(struct sweep *sweep, const struct instruction *instruction)
{
	struct code *code = sweep->code;

	code_mark(code, instruction->address, MARK_START);
	if (instruction->flow < FLOW_BRANCH)
		code_mark(code, instruction->end, MARK_FOLLOWS);
	if (instruction->flow == FLOW_CALL || is_direct_jump(instruction))
		code_mark(code, instruction->target, MARK_TARGET);
	if (instruction->flow == FLOW_CALL || instruction->flow == FLOW_CALL_INDIRECT)
		code_mark(code, instruction->end, MARK_TARGET);
	/* A signal handler may expect a trap at its own address, and resume after it. */
	if (instruction->flow == FLOW_HALT && !instruction->is_padding) {
		code_mark(code, instruction->address, MARK_TARGET);
		code_mark(code, instruction->end, MARK_TARGET);
	}
	protect_data(code, instruction);
	if (instruction->flow == FLOW_JUMP_INDIRECT)
		return vector_push(&sweep->indirect_jumps, instruction->address);
	if (instruction->is_lea && instruction->displacement_offset)
		return note_address(sweep, instruction->address, instruction->target);
	if (code->object->is_fixed && range_holds(code->range, instruction->immediate))
		code_mark(code, instruction->immediate, MARK_TARGET | MARK_LABEL);
	return true;
}

/* Each region starts the decoding afresh, so data between functions misleads it only so far. */
static bool sweep_section(struct sweep *sweep, struct range section)
{
	struct code *code = sweep->code;
	size_t next = vector_count_up_to(&code->regions, section.start);
	struct instruction instruction;

	for (uint64_t at = section.start; at < section.end;) {
		while (next < code->regions.count && code->regions.items[next].start <= at)
			next++;
		uint64_t limit =
			next < code->regions.count ? code->regions.items[next].start : section.end;

		if (!code_decode(code, at, &instruction) || instruction.end > limit)
			at++;
		else if (note_instruction(sweep, &instruction))
			at = instruction.end;
		else
			return false;
	}
	return true;
}

/* Covers tables of addresses, and the addends of the relocations that will fill such tables. */
static void mark_pointers(struct code *code, const struct section *section)
{
	uint64_t word;

	for (uint64_t at = align_up(section->range.start, sizeof(word));
	     at + sizeof(word) <= section->range.end; at += sizeof(word)) {
		memcpy(&word, section->bytes + (at - section->range.start), sizeof(word));
		if (code_has(code, word, MARK_START))
			code_mark(code, word, MARK_TARGET | MARK_LABEL);
	}
}

/* Reads data as a table of 32-bit distances from its own start. True if it may be one. */
static bool mark_table(struct code *code, struct range table)
{
	const uint8_t *bytes;
	uint64_t at = table.start;
	int32_t distance;

	for (; at < table.end && (bytes = object_bytes(code->object, at, 4)); at += 4) {
		memcpy(&distance, bytes, sizeof(distance));
		uint64_t target = table.start + (uint64_t)(int64_t)distance;
		if (target < code->range.start || target > code->range.end)
			break;
		if (code_has(code, target, MARK_START))
			code_mark(code, target, MARK_TARGET | MARK_HIDDEN);
	}
	return at > table.start;
}

static bool mark_tables(struct sweep *sweep)
{
	struct range table = { 0 };
	bool is_table = false;

	vector_sort(&sweep->references);
	VECTOR_EACH (reference, &sweep->references) {
		if (reference->data != table.start) {
			size_t next = vector_count_up_to(&sweep->references, reference->data);

			table.start = reference->data;
			table.end = next < sweep->references.count
					    ? sweep->references.items[next].data
					    : UINT64_MAX;
			is_table = mark_table(sweep->code, table);
		}
		if (is_table && !vector_push(&sweep->table_users, reference->from))
			return false;
	}
	return true;
}

#define ANY_WITHIN(addresses, range)                                                               \
	(vector_count_up_to(addresses, (range).end - 1) >                                          \
	 vector_count_up_to(addresses, (range).start - 1))

static bool table_leads_into(const struct code *code, uint64_t table, struct range region)
{
	const uint8_t *bytes = table ? object_bytes(code->object, table, sizeof(uint64_t)) : NULL;
	uint64_t first;

	if (!bytes)
		return false;
	memcpy(&first, bytes, sizeof(first));
	return first != region.start && range_holds(region, first);
}

/*
 * A jump through a pointer can only land on an address that something took, and those are marked.
 * One that works its address out is understood only if it is a switch over a table.
 */
static bool judge_jump(struct sweep *sweep, uint64_t address)
{
	struct code *code = sweep->code;
	const struct range *region = code_region_at(code, address);
	struct instruction jump;

	if (!region || !code_decode(code, address, &jump) || jump.displacement_offset)
		return true;

	bool is_computed = code_jump_is_computed(code, &jump);
	bool is_switch = is_computed ? ANY_WITHIN(&sweep->table_users, *region)
				     : table_leads_into(code, jump.table, *region);
	if (((is_computed && !is_switch) || ANY_WITHIN(&sweep->label_users, *region)) &&
	    !code_has(code, address, MARK_OPAQUE))
		make_opaque(code, *region);
	return !is_switch || vector_push(&code->switches, address);
}

static bool sweep_all(struct sweep *sweep)
{
	struct code *code = sweep->code;

	VECTOR_EACH (section, &code->object->sections)
		if (section->is_code && !sweep_section(sweep, section->range))
			return false;
	VECTOR_EACH (section, &code->object->sections)
		if (!section->is_code)
			mark_pointers(code, section);
	if (!mark_tables(sweep))
		return false;
	vector_sort(&sweep->table_users);
	vector_sort(&sweep->label_users);
	VECTOR_EACH (jump, &sweep->indirect_jumps)
		if (!judge_jump(sweep, *jump))
			return false;
	vector_sort(&code->switches);
	/* Go parks a preempted goroutine at any instruction, on a stack that we cannot find. */
	if (code_is_go(code))
		make_opaque(code, code->range);
	return true;
}

static struct range range_of_code(const struct object *object)
{
	struct range range = { UINT64_MAX, 0 };

	VECTOR_EACH (section, &object->sections) {
		if (section->is_code) {
			range.start = min_u64(range.start, section->range.start);
			range.end = max_u64(range.end, section->range.end);
		}
	}
	if (range.start > range.end || range.end - range.start > MAX_CODE_SIZE)
		return (struct range){ 0 };
	return range;
}

void code_open(struct code *code, struct object *object)
{
	*code = (struct code){ .object = object, .range = range_of_code(object) };
	ZydisDecoderInit(&code->decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	ZydisDecoderEnableMode(&code->decoder, ZYDIS_DECODER_MODE_MINIMAL, ZYAN_TRUE);
}

bool code_sweep(struct code *code)
{
	struct sweep sweep = { .code = code };
	bool has_memory = (code->has_names || code_add_names(code)) && sweep_all(&sweep);

	code->is_swept = true;
	vector_free(&sweep.references);
	vector_free(&sweep.indirect_jumps);
	vector_free(&sweep.table_users);
	vector_free(&sweep.label_users);
	return has_memory;
}

bool code_outline(struct code *code, struct object *object)
{
	struct frame_visitor visitor = { add_region, add_landing_pad, make_opaque, code };

	code_open(code, object);
	code->marks = calloc(code->range.end - code->range.start + 1, 1);
	if (!code->marks || !frames_visit(object, &visitor))
		return false;
	vector_sort(&code->regions);
	return true;
}

void code_free(struct code *code)
{
	free(code->marks);
	vector_free(&code->regions);
	vector_free(&code->switches);
}
