/* Compiles the reading of a site's arguments, as driver/user/x86_64/agent/host.c reads them. */
#include <string.h>

#include "driver/user/x86_64/native/compiler.h"

enum { RETURN_ARGUMENTS = 3, PAGE_BITS = 12, WORD_BITS = 64 };

static const uint8_t argument_registers[] = { RDI, RSI, RDX, RCX, R8, R9 };
static const uint8_t by_dwarf_number[] = { RAX, RDX, RCX, RBX, RSI, RDI, RBP, RSP,
					   R8,	R9,  R10, R11, R12, R13, R14, R15 };

static void load_agent_call(struct compiler *compiler, unsigned int to)
{
	encode(compiler->code, LOAD, to, in_memory(RSP, frame_end(compiler) + (uint64_t)2 * WORD));
}

/* What the register held at the site. Those with lower numbers were pushed first. */
static void load_register(struct compiler *compiler, unsigned int to, unsigned int which)
{
	const uint64_t end = frame_end(compiler);
	const uint64_t depth = (uint64_t)__builtin_popcount(compiler->saved & ((2U << which) - 1));
	struct buffer *code = compiler->code;

	if (which == RAX) {
		load_agent_call(compiler, to);
		encode(code, LOAD, to, in_memory(to, AGENT_CALL_RAX));
	} else if (which == RSP) {
		load_agent_call(compiler, to);
		encode(code, LOAD_ADDRESS, to, in_memory(to, AGENT_CALL_SIZE));
	} else if (which == RCX) {
		encode(code, LOAD, to, in_memory(RSP, end + WORD));
	} else if (compiler->saved >> which & 1) {
		encode(code, LOAD, to, in_memory(RSP, end - depth * WORD));
	} else {
		encode(code, LOAD, to, in_register(which));
	}
}

/* Of the word that RAX points to. Only the page that the trampoline pushed on cannot fault. */
static void load_from_stack(struct compiler *compiler)
{
	struct buffer *code = compiler->code;

	load_agent_call(compiler, RCX);
	encode(code, LOAD_ADDRESS, VALUE, in_memory(RAX, WORD - 1));
	encode(code, XOR, VALUE, in_register(RCX));
	encode(code, XOR, RCX, in_register(RAX));
	encode(code, OR, RCX, in_register(VALUE));
	shift(code, SHIFT_RIGHT, RCX, PAGE_BITS);
	hand_over_if(compiler, IF_NOT_EQUAL);
	encode(code, LOAD, RAX, in_memory(RAX, 0));
}

static void add_register(struct compiler *compiler, uint8_t dwarf_number, int32_t scale)
{
	if (dwarf_number >= COUNT_OF(by_dwarf_number))
		return;
	load_register(compiler, RCX, by_dwarf_number[dwarf_number]);
	if (scale != 1)
		encode_with_number(compiler->code, MULTIPLY_BY_NUMBER, RCX, in_register(RCX),
				   scale);
	encode(compiler->code, ADD, RAX, in_register(RCX));
}

static void load_operand(struct compiler *compiler, unsigned int to,
			 const struct note_operand *operand)
{
	const int32_t unused = (WORD_BITS - 8 * operand->size) % WORD_BITS;
	struct buffer *code = compiler->code;

	compiler->is_beyond_us |= operand->kind == OPERAND_UNKNOWN || operand->adds_thread_pointer;
	encode_constant(code, RAX, operand->displacement);
	add_register(compiler, operand->base, 1);
	add_register(compiler, operand->index, operand->scale);
	if (operand->kind == OPERAND_MEMORY)
		load_from_stack(compiler);
	if (unused) {
		shift(code, SHIFT_RIGHT, RAX, operand->shift);
		shift(code, SHIFT_LEFT, RAX, unused);
		shift(code, operand->is_signed ? SHIFT_RIGHT_SIGNED : SHIFT_RIGHT, RAX, unused);
	}
	encode(code, LOAD, to, in_register(RAX));
}

static void load_static_argument(struct compiler *compiler, unsigned int to, uint64_t index)
{
	struct note_operand operand = {
		.kind = OPERAND_VALUE, .base = NO_REGISTER, .index = NO_REGISTER, .size = WORD
	};

	if (index < compiler->site->operand_count && !compiler->code->failed)
		memcpy(&operand,
		       compiler->code->bytes + compiler->operands + index * sizeof(operand),
		       sizeof(operand));
	load_operand(compiler, to, &operand);
}

static void load_result(struct compiler *compiler, unsigned int to, uint64_t index)
{
	const struct agent_site *site = compiler->site;

	if (index == 0)
		encode_constant(compiler->code, to, site->address - site->function);
	else if (index < RETURN_ARGUMENTS)
		load_register(compiler, to, index == 1 ? RAX : RDX);
	else
		encode_constant(compiler->code, to, 0);
}

/* The return address comes before them. */
static void load_stack_argument(struct compiler *compiler, unsigned int to, uint64_t place)
{
	compiler->is_beyond_us |= place >= AGENT_PAGE_SIZE / WORD;
	load_register(compiler, RAX, RSP);
	encode(compiler->code, LOAD_ADDRESS, RAX, in_memory(RAX, (place + 1) * WORD));
	load_from_stack(compiler);
	encode(compiler->code, LOAD, to, in_register(RAX));
}

void load_argument(struct compiler *compiler, unsigned int to, uint64_t index)
{
	if (compiler->site->is_static)
		load_static_argument(compiler, to, index);
	else if (compiler->site->is_return)
		load_result(compiler, to, index);
	else if (index < COUNT_OF(argument_registers))
		load_register(compiler, to, argument_registers[index]);
	else
		load_stack_argument(compiler, to, index - COUNT_OF(argument_registers));
}
