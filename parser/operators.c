/* The spelling of operators, and constant arithmetic that agrees with the engines'. */
#include "parser/operators.h"

enum { REGISTER_BITS = 64 };

const char *op_spelling(enum op op)
{
	static const char *const spellings[OP_COUNT] = {
		[OP_NONE] = "",
		[OP_ADD] = "+",
		[OP_SUBTRACT] = "-",
		[OP_MULTIPLY] = "*",
		[OP_DIVIDE] = "/",
		[OP_REMAINDER] = "%",
		[OP_AND] = "&",
		[OP_OR] = "|",
		[OP_XOR] = "^",
		[OP_SHIFT_LEFT] = "<<",
		[OP_SHIFT_RIGHT] = ">>",
		[OP_EQUAL] = "==",
		[OP_NOT_EQUAL] = "!=",
		[OP_LESS] = "<",
		[OP_LESS_EQUAL] = "<=",
		[OP_GREATER] = ">",
		[OP_GREATER_EQUAL] = ">=",
		[OP_LOGICAL_AND] = "&&",
		[OP_LOGICAL_OR] = "||",
		[OP_LOGICAL_XOR] = "^^",
		[OP_COMMA] = ",",
		[OP_PLUS] = "+",
		[OP_NEGATE] = "-",
		[OP_COMPLEMENT] = "~",
		[OP_NOT] = "!",
		[OP_DEREFERENCE] = "*",
		[OP_ADDRESS] = "&",
		[OP_SIZEOF] = "sizeof",
		[OP_STRINGOF] = "stringof",
	};

	return spellings[op];
}

bool op_is_comparison(enum op op)
{
	return op >= OP_EQUAL && op <= OP_GREATER_EQUAL;
}

static uint64_t divide(bool is_signed, uint64_t left, uint64_t right)
{
	if (!is_signed)
		return left / right;
	/* The lowest value divided by -1 overflows in C; in a register it wraps. */
	return (int64_t)right == -1 ? -left : (uint64_t)((int64_t)left / (int64_t)right);
}

static bool less(bool is_signed, uint64_t left, uint64_t right)
{
	return is_signed ? (int64_t)left < (int64_t)right : left < right;
}

uint64_t op_evaluate(enum op op, bool is_signed, uint64_t left, uint64_t right)
{
	const uint64_t shift = right % REGISTER_BITS;

	switch (op) {
	case OP_ADD:
		return left + right;
	case OP_SUBTRACT:
		return left - right;
	case OP_MULTIPLY:
		return left * right;
	case OP_DIVIDE:
		return divide(is_signed, left, right);
	case OP_REMAINDER:
		return left - divide(is_signed, left, right) * right;
	case OP_AND:
		return left & right;
	case OP_OR:
		return left | right;
	case OP_XOR:
		return left ^ right;
	case OP_SHIFT_LEFT:
		return left << shift;
	case OP_SHIFT_RIGHT:
		return is_signed ? (uint64_t)((int64_t)left >> shift) : left >> shift;
	case OP_EQUAL:
		return left == right;
	case OP_NOT_EQUAL:
		return left != right;
	case OP_LESS:
		return less(is_signed, left, right);
	case OP_LESS_EQUAL:
		return !less(is_signed, right, left);
	case OP_GREATER:
		return less(is_signed, right, left);
	case OP_GREATER_EQUAL:
		return !less(is_signed, left, right);
	case OP_LOGICAL_AND:
		return left && right;
	case OP_LOGICAL_OR:
		return left || right;
	case OP_LOGICAL_XOR:
		return !left != !right;
	default:
		return right;
	}
}

uint64_t extend_bits(uint64_t value, uint32_t bits, bool is_signed)
{
	const uint64_t unused = REGISTER_BITS - bits;

	return op_evaluate(OP_SHIFT_RIGHT, is_signed, value << unused, unused);
}
