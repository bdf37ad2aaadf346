/*
 * Works out which system calls of a function may be prctl or seccomp, or must be exits. It follows
 * the function's own branches, and knows of each register only whether it holds a harmless constant
 * on every path.
 */
#include <sys/syscall.h>

#include "base/sorted.h"
#include "driver/user/calls.h"
#include "driver/user/x86_64/sites.h"

/* Sets of registers, as instructions number them, and the word that has just been pushed. */
#define RAX (1U << 0)
#define CALLEE_SAVED 0xf028U
#define PUSHED (1U << 16)

struct step {
	uint64_t address;
	uint64_t target;
	enum flow flow;
	bool is_syscall;
	bool is_reached;
	bool leads_to_call; /* a suspect call is here, or only jumps away */
	/* It spoils some registers, but makes one harmless if all that it is made from are. */
	uint32_t spoilt, made, sources;
	uint32_t harmless; /* before it runs */
};

typedef VECTOR(struct step) step_vector;

static uint32_t register_set(const ZydisDecodedOperand *operand)
{
	if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER)
		return 0;

	ZydisRegister whole =
		ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, operand->reg.value);
	return ZydisRegisterGetClass(whole) == ZYDIS_REGCLASS_GPR64
		       ? 1U << (whole - ZYDIS_REGISTER_RAX)
		       : 0;
}

/* Whether a number with these low bits is harmless, whatever its other bits are. */
typedef bool number_test(uint64_t number, unsigned bits);

static bool installs_no_filter(uint64_t number, unsigned bits)
{
	const uint64_t mask = (1ULL << min_u64(bits, 32)) - 1;

	return ((number ^ SYS_prctl) & mask) && ((number ^ SYS_seccomp) & mask);
}

static bool exits(uint64_t number, unsigned bits)
{
	return bits >= 32 && is_exit_number((int64_t)number);
}

static bool is_harmless(number_test *test, const ZydisDecodedOperand *operand, unsigned bits)
{
	return operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE && test(operand->imm.value.u, bits);
}

static void note_result(struct step *step, number_test *test,
			const ZydisDecodedInstruction *decoded, const ZydisDecodedOperand *to,
			const ZydisDecodedOperand *from)
{
	const ZydisMnemonic mnemonic = decoded->mnemonic;
	const bool is_choice = decoded->meta.category == ZYDIS_CATEGORY_CMOV;

	if (mnemonic == ZYDIS_MNEMONIC_PUSH && is_harmless(test, to, 32))
		step->made = PUSHED;
	if (!register_set(to) ||
	    (to->reg.value >= ZYDIS_REGISTER_AH && to->reg.value <= ZYDIS_REGISTER_BH))
		return;
	if (mnemonic == ZYDIS_MNEMONIC_POP)
		step->sources = PUSHED;
	else if ((mnemonic == ZYDIS_MNEMONIC_MOV || is_choice) && to->size >= 32 &&
		 register_set(from))
		step->sources = register_set(from) | (is_choice ? register_set(to) : 0);
	if (step->sources ||
	    (mnemonic == ZYDIS_MNEMONIC_MOV && is_harmless(test, from, to->size)) ||
	    (mnemonic == ZYDIS_MNEMONIC_XOR && register_set(from) &&
	     from->reg.value == to->reg.value && test(0, to->size)))
		step->made = register_set(to);
}

static struct step describe(const ZydisDecoder *decoder, number_test *test,
			    const struct instruction *instruction)
{
	struct step step = { instruction->address, instruction->target, instruction->flow,
			     .spoilt = UINT32_MAX };
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	ZydisDecodedInstruction decoded;

	if (ZYAN_FAILED(ZydisDecoderDecodeFull(decoder, instruction->bytes,
					       instruction->end - instruction->address, &decoded,
					       operands)))
		return step;
	step.is_syscall = decoded.mnemonic == ZYDIS_MNEMONIC_SYSCALL;
	step.spoilt = PUSHED | (step.is_syscall ? RAX : 0);
	if (step.flow == FLOW_CALL || step.flow == FLOW_CALL_INDIRECT)
		step.spoilt = ~CALLEE_SAVED;
	for (size_t i = 0; i < decoded.operand_count; i++)
		if (operands[i].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
			step.spoilt |= register_set(&operands[i]);
	if (decoded.operand_count > 1)
		note_result(&step, test, &decoded, &operands[0], &operands[1]);
	return step;
}

static uint32_t harmless_after(const struct step *step)
{
	return (step->harmless & ~step->spoilt) |
	       (step->sources & ~step->harmless ? 0 : step->made);
}

/* The next instruction and the target of a jump, where control can go there, or NULL. */
static void find_successors(const step_vector *steps, struct step *step, struct step *next[2])
{
	const size_t after = step->flow == FLOW_JUMP || step->flow == FLOW_BRANCH
				     ? vector_count_up_to(steps, step->target)
				     : 0;

	next[0] =
		step->flow < FLOW_JUMP && step + 1 < steps->items + steps->count ? step + 1 : NULL;
	next[1] = after > 0 && steps->items[after - 1].address == step->target
			  ? &steps->items[after - 1]
			  : NULL;
}

/* A step is looked at again only when it loses a register, so this ends soon. */
static bool flow_from(const step_vector *steps, struct step *entry)
{
	VECTOR(struct step *) pending = { 0 };
	bool has_memory = vector_push(&pending, entry);

	entry->is_reached = true;
	while (has_memory && pending.count > 0) {
		struct step *step = pending.items[--pending.count], *next[2];
		const uint32_t harmless = harmless_after(step);

		find_successors(steps, step, next);
		for (size_t i = 0; i < COUNT_OF(next); i++) {
			if (!next[i] || (next[i]->is_reached && !(next[i]->harmless & ~harmless)))
				continue;
			next[i]->harmless =
				next[i]->is_reached ? next[i]->harmless & harmless : harmless;
			next[i]->is_reached = true;
			has_memory = has_memory && vector_push(&pending, next[i]);
		}
	}
	vector_free(&pending);
	return has_memory;
}

static bool goes_to_call(const step_vector *steps, struct step *step)
{
	struct step *next[2];

	find_successors(steps, step, next);
	return step->is_reached && !(harmless_after(step) & RAX) &&
	       ((next[0] && next[0]->leads_to_call) || (next[1] && next[1]->leads_to_call));
}

/* A call may be the target of jumps, each of which then needs a guard before it. */
static void mark_ways_to_calls(const step_vector *steps)
{
	VECTOR_EACH (step, steps)
		step->leads_to_call = step->is_syscall && !(step->harmless & RAX);
	for (bool has_grown = true; has_grown;) {
		has_grown = false;
		VECTOR_EACH (step, steps)
			if ((step->flow == FLOW_JUMP || step->flow == FLOW_BRANCH) &&
			    !step->leads_to_call && goes_to_call(steps, step))
				has_grown = step->leads_to_call = true;
	}
}

static bool follow_numbers(const struct code *code, struct range function, number_test *test,
			   step_vector *steps)
{
	struct instruction at = { .end = function.start };
	ZydisDecoder decoder;
	bool has_memory = true;

	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	while (has_memory && at.end < function.end && code_decode(code, at.end, &at))
		has_memory = vector_push(steps, describe(&decoder, test, &at));
	/* What no branch leads to is entered through a table or from elsewhere, or is padding. */
	VECTOR_EACH (step, steps)
		if (has_memory && !step->is_reached && code_decode(code, step->address, &at) &&
		    !at.is_padding)
			has_memory = flow_from(steps, step);
	return has_memory;
}

bool numbers_find_suspects(const struct code *code, struct range function, offset_vector *places)
{
	step_vector steps = { 0 };
	bool has_memory = follow_numbers(code, function, installs_no_filter, &steps);

	mark_ways_to_calls(&steps);
	VECTOR_EACH (step, &steps)
		if (has_memory && step->flow == FLOW_NEXT && goes_to_call(&steps, step))
			has_memory = vector_push(places, step->address);
	vector_free(&steps);
	return has_memory;
}

bool numbers_find_exits(const struct code *code, struct range function, offset_vector *calls)
{
	step_vector steps = { 0 };
	bool has_memory = follow_numbers(code, function, exits, &steps);

	VECTOR_EACH (step, &steps)
		if (has_memory && step->is_syscall && (step->harmless & RAX))
			has_memory = vector_push(calls, step->address);
	vector_free(&steps);
	return has_memory;
}
