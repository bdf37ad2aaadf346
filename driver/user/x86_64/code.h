/* What is known about an object's x86-64 code: its instructions, and every way into them. */
#ifndef DRIVER_USER_X86_64_CODE_H
#define DRIVER_USER_X86_64_CODE_H

#include <Zydis/Zydis.h>

#include "object/object.h"

enum flow {
	FLOW_NEXT,
	FLOW_CALL,
	FLOW_CALL_INDIRECT,
	FLOW_BRANCH, /* conditional */
	FLOW_JUMP,
	FLOW_JUMP_INDIRECT,
	FLOW_RETURN,
	FLOW_HALT,
};

struct instruction {
	uint64_t address;
	uint64_t end;
	const uint8_t *bytes;
	uint64_t target;    /* of a direct branch or call, or of a %rip-relative operand */
	uint64_t immediate; /* one wide enough to be an address, or 0 */
	uint64_t absolute;  /* likewise for a displacement, unless it is from %rip */
	uint64_t table;	    /* the address in an operand of the form TABLE(,%reg,8), or 0 */
	enum flow flow;
	uint8_t opcode_offset;
	uint8_t modrm_offset;
	uint8_t displacement_offset; /* of a %rip-relative operand, or 0 */
	bool has_rex;
	bool is_lea;
	bool is_padding;
	bool is_syscall;
	bool is_pinned; /* it would not do the same in a trampoline */
	/* An indirect branch whose operand means the same after the stack pointer has moved. */
	bool has_plain_operand;
};

/* What is known about a byte of code. */
enum mark {
	MARK_START = 1,	    /* an instruction starts here */
	MARK_TARGET = 2,    /* control may arrive here other than from the instruction before */
	MARK_HIDDEN = 4,    /* ... by way of a table, a pointer or the unwinder */
	MARK_LABEL = 8,	    /* code takes this address */
	MARK_OPAQUE = 16,   /* control may arrive at any instruction around here */
	MARK_FOLLOWS = 32,  /* the instruction that ends here can only run on to this one */
	MARK_SEEN = 64,	    /* for the use of one walk at a time */
	MARK_REACHED = 128, /* some walk has come to this instruction */
};

struct code {
	struct object *object;
	ZydisDecoder decoder;
	struct range range; /* from the first section of code to the last */
	uint8_t *marks;
	VECTOR(struct range) regions; /* functions and fragments, named or not, by address */
	VECTOR(uint64_t) switches;    /* indirect jumps that stay within their function, in order */
	bool has_names;
	bool is_swept;
	/* The function that was last walked for an offset probe, of which it may have many. */
	const struct symbol *walked;
	bool walked_has_offsets;
	bool walked_is_opaque;
};

/* Enough for code_decode, and needs no code_free. */
void code_open(struct code *code, struct object *object);
/* Finds only the functions and landing pads of .eh_frame. False without memory. */
bool code_outline(struct code *code, struct object *object);
/* Adds to an outline the functions that have only a symbol. False without memory. */
bool code_add_names(struct code *code);
/* Sweeps the whole object, since any function may jump into another. False without memory. */
bool code_sweep(struct code *code);
void code_free(struct code *code);

/* False if the address does not hold a valid instruction. */
bool code_decode(const struct code *code, uint64_t address, struct instruction *instruction);
/* With its operands, which code_decode does without. */
bool instruction_decode_whole(const struct instruction *instruction,
			      ZydisDecodedInstruction *decoded,
			      ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT]);
/* The instruction that ends at address. */
bool code_decode_before(const struct code *code, uint64_t address, struct instruction *instruction);
/* Whether the register that an indirect jump uses was last written by arithmetic. */
bool code_jump_is_computed(const struct code *code, const struct instruction *jump);
/* The end of the instruction at address, if the sweep found that it can only run on; else 0. */
uint64_t code_plain_end(const struct code *code, uint64_t address);
bool code_is_switch(const struct code *code, uint64_t address);
/* The region that holds an address, or NULL. */
const struct range *code_region_at(const struct code *code, uint64_t address);

static inline bool code_has(const struct code *code, uint64_t address, unsigned marks)
{
	return range_holds(code->range, address) &&
	       (code->marks[address - code->range.start] & marks) != 0;
}

static inline void code_mark(struct code *code, uint64_t address, unsigned marks)
{
	if (range_holds(code->range, address))
		code->marks[address - code->range.start] |= (uint8_t)marks;
}

/* Go makes its system calls from assembler, in which it never parks a goroutine. */
static inline void code_allow_window(struct code *code, uint64_t start, uint64_t end)
{
	for (uint64_t at = start; at < end; at++)
		if (range_holds(code->range, at))
			code->marks[at - code->range.start] &= (uint8_t)~MARK_OPAQUE;
}

static inline bool code_is_go(const struct code *code)
{
	return object_section_named(code->object, ".go.buildinfo") != NULL;
}

static inline bool falls_through(const struct instruction *instruction)
{
	return instruction->flow < FLOW_JUMP;
}

static inline bool is_direct_jump(const struct instruction *instruction)
{
	return instruction->flow == FLOW_JUMP || instruction->flow == FLOW_BRANCH;
}

#endif
