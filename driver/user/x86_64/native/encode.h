/* Encodes the few forms of instruction that the compiler uses. */
#ifndef DRIVER_USER_X86_64_NATIVE_ENCODE_H
#define DRIVER_USER_X86_64_NATIVE_ENCODE_H

#include "base/buffer.h"

enum cpu_register { RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI, R8, R9, R10, R11, R12, R13, R14, R15 };

/* Each has a register and an operand. They work on 64 bits, unless NARROW is added. */
enum opcode {
	ADD_TO = 0x01, /* the operand is the destination */
	ADD_TO_WITH_CARRY = 0x11,
	STORE = 0x89,
	ADD = 0x03, /* the register is */
	OR = 0x0b,
	AND = 0x23,
	SUBTRACT = 0x2b,
	XOR = 0x33,
	COMPARE = 0x3b,
	TEST = 0x85,
	LOAD = 0x8b,
	LOAD_ADDRESS = 0x8d,
	MULTIPLY = 0x0faf,
	HIGHEST_BIT = 0x0fbd,
	MULTIPLY_BY_NUMBER = 0x69, /* 32 bits of it follow */
	/* In these the register's place holds an enum variant. */
	WITH_NUMBER = 0x81,
	SHIFT_BY_NUMBER = 0xc1,
	STORE_NUMBER = 0xc7, /* whose variant is 0 */
	SHIFT_BY_CL = 0xd3,
	UNARY = 0xf7,
	INDIRECT = 0xff,
	NARROW = 0x10000,
};

enum variant {
	NUMBER_ADD = 0,
	NUMBER_AND = 4,
	NUMBER_SUBTRACT = 5,
	NUMBER_COMPARE = 7,
	ROTATE_LEFT = 0,
	SHIFT_LEFT = 4,
	SHIFT_RIGHT = 5,
	SHIFT_RIGHT_SIGNED = 7,
	UNARY_NOT = 2,
	UNARY_MULTIPLY_SIGNED = 5,
	UNARY_DIVIDE = 6,
	UNARY_DIVIDE_SIGNED = 7,
	INDIRECT_CALL = 2,
};

enum condition {
	IF_BELOW = 2,
	IF_NOT_BELOW,
	IF_EQUAL,
	IF_NOT_EQUAL,
	IF_NOT_ABOVE,
	IF_ABOVE,
	IF_NEGATIVE,
	IF_LESS = 12,
	IF_NOT_LESS,
	IF_NOT_GREATER,
	IF_GREATER,
	ALWAYS,
};

struct operand_at {
	enum { IN_REGISTER, IN_MEMORY, IN_THREAD, IN_CODE } where;
	unsigned int base;
	int64_t offset; /* from the base, the thread's agent_thread, or the start of the code */
};

static inline struct operand_at in_register(unsigned int which)
{
	return (struct operand_at){ IN_REGISTER, which, 0 };
}

static inline struct operand_at in_memory(unsigned int base, uint64_t offset)
{
	return (struct operand_at){ IN_MEMORY, base, (int64_t)offset };
}

/* A place that jumps go forward to, which are chained through their own fields. Starts as zeros. */
struct jump_target {
	uint32_t last_jump;
};

void encode(struct buffer *code, unsigned int opcode, unsigned int which,
	    struct operand_at operand);
void encode_with_number(struct buffer *code, unsigned int opcode, unsigned int which,
			struct operand_at operand, int32_t number);
/* Leaves the flags alone. */
void encode_constant(struct buffer *code, unsigned int to, uint64_t value);
void encode_push(struct buffer *code, unsigned int which);
void encode_pop(struct buffer *code, unsigned int which);
void encode_return(struct buffer *code);
/* Fills RDX with the sign of RAX. */
void encode_sign_extension(struct buffer *code);
void encode_jump(struct buffer *code, enum condition condition, struct jump_target *target);
void encode_jump_back(struct buffer *code, size_t offset);
void place_target(struct buffer *code, struct jump_target *target);

#endif
