/* D's operators, and their arithmetic on 64-bit registers. */
#ifndef PARSER_OPERATORS_H
#define PARSER_OPERATORS_H

#include <stdbool.h>
#include <stdint.h>

enum op {
	OP_NONE, /* plain assignment */
	OP_ADD,
	OP_SUBTRACT,
	OP_MULTIPLY,
	OP_DIVIDE,
	OP_REMAINDER,
	OP_AND,
	OP_OR,
	OP_XOR,
	OP_SHIFT_LEFT,
	OP_SHIFT_RIGHT,
	OP_EQUAL,
	OP_NOT_EQUAL,
	OP_LESS,
	OP_LESS_EQUAL,
	OP_GREATER,
	OP_GREATER_EQUAL,
	OP_LOGICAL_AND,
	OP_LOGICAL_OR,
	OP_LOGICAL_XOR,
	OP_COMMA,
	OP_PLUS,
	OP_NEGATE,
	OP_COMPLEMENT,
	OP_NOT,
	OP_DEREFERENCE,
	OP_ADDRESS,
	OP_SIZEOF,
	OP_STRINGOF,
	OP_COUNT,
};

const char *op_spelling(enum op op);
bool op_is_comparison(enum op op);

/* What the engines compute for a binary operator on integers. A divisor must not be zero. */
uint64_t op_evaluate(enum op op, bool is_signed, uint64_t left, uint64_t right);
/* The low bits of value, widened with or without their sign. */
uint64_t extend_bits(uint64_t value, uint32_t bits, bool is_signed);

#endif
