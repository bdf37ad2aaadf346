/* Making typed expressions. Operations on constants are done here, as an engine would do them. */
#include "parser/check.h"

static void inherit(struct expr *expr, const struct expr *operand)
{
	if (operand) {
		expr->depth = (uint16_t)max_u64(expr->depth, operand->depth + 1U);
		expr->uses_tuples |= operand->uses_tuples;
		expr->is_destructive |= operand->is_destructive;
	}
}

struct expr *expr_new(struct checker *checker, struct expr expr)
{
	if (expr.position.line == 0)
		expr.position = checker->position;
	expr.uses_tuples = expr.kind == EXPR_CALL || expr.arguments.count > 0;
	inherit(&expr, expr.kind == EXPR_HELD ? NULL : expr.left);
	inherit(&expr, expr.right);
	inherit(&expr, expr.kind == EXPR_CHOICE ? expr.otherwise : NULL);
	for (uint32_t i = 0; i < expr.arguments.count; i++)
		inherit(&expr, expr.arguments.items[i]);
	/* Conversions add levels of their own, so this limit is looser than the source's. */
	if (expr.depth > 4 * NESTING_MAX)
		reject(checker, D_SYNTAX, "nesting exceeds the limit of %d levels", NESTING_MAX);
	if (++checker->nodes > CLAUSE_NODES_MAX)
		reject(checker, D_SYNTAX,
		       "clause exceeds the limit of %d operations, inlines included",
		       CLAUSE_NODES_MAX);
	return arena_copy(&checker->parser->scratch, &expr, sizeof(expr));
}

const struct expr *constant(struct checker *checker, const struct type *type, uint64_t value)
{
	return expr_new(checker,
			(struct expr){ .kind = EXPR_CONSTANT, .type = type, .value = value });
}

bool is_integer_constant(const struct expr *expr)
{
	return expr->kind == EXPR_CONSTANT && type_is_integer(expr->type);
}

const struct expr *retyped(struct checker *checker, const struct expr *expr,
			   const struct type *type)
{
	/* An object's type decides how it is loaded, so it must keep it. */
	struct expr copy = expr->kind == EXPR_OBJECT
				   ? (struct expr){ .kind = EXPR_UNARY,
						    .op = OP_PLUS,
						    .left = expr,
						    .is_writable = expr->is_writable,
						    .position = expr->position }
				   : *expr;

	copy.type = type;
	copy.is_lvalue = false;
	return expr_new(checker, copy);
}

const struct expr *extended(struct checker *checker, const struct expr *expr, uint32_t bits,
			    bool is_signed)
{
	if (bits >= 64)
		return expr;
	if (expr->kind == EXPR_CONSTANT)
		return constant(checker, expr->type, extend_bits(expr->value, bits, is_signed));
	return expr_new(checker, (struct expr){ .kind = EXPR_EXTEND,
						.type = expr->type,
						.left = expr,
						.value = bits,
						.is_signed = is_signed });
}

static const struct expr *operation(struct checker *checker, struct expr expr)
{
	const bool divides = expr.op == OP_DIVIDE || expr.op == OP_REMAINDER;

	if (expr.left->kind != EXPR_CONSTANT || expr.right->kind != EXPR_CONSTANT ||
	    (divides && expr.right->value == 0))
		return expr_new(checker, expr);
	return constant(checker, expr.type,
			op_evaluate(expr.op, expr.is_signed, expr.left->value, expr.right->value));
}

const struct expr *binary(struct checker *checker, enum op op, const struct type *type,
			  const struct expr *left, const struct expr *right)
{
	return operation(checker, (struct expr){ .kind = EXPR_BINARY,
						 .op = op,
						 .type = type,
						 .is_signed = type_is_signed(type),
						 .is_writable = left->is_writable,
						 .left = left,
						 .right = right });
}

const struct expr *comparison(struct checker *checker, enum op op, bool is_signed,
			      const struct expr *left, const struct expr *right)
{
	const bool is_string =
		type_is(left->type, TYPE_STRING) || type_is(right->type, TYPE_STRING);

	return operation(checker, (struct expr){ .kind = EXPR_BINARY,
						 .op = op,
						 .type = checker->parser->types.integer,
						 .is_signed = is_signed || is_string,
						 .is_string = is_string,
						 .left = left,
						 .right = right });
}

const struct expr *subroutine(struct checker *checker, uint32_t id, const struct type *type,
			      struct expr_list arguments)
{
	return expr_new(checker, (struct expr){ .kind = EXPR_CALL,
						.type = type,
						.value = id,
						.is_destructive = id == DIF_SUBR_COPYOUT ||
								  id == DIF_SUBR_COPYOUTSTR,
						.is_writable = true,
						.arguments = arguments });
}

struct expr_list list_of(struct checker *checker, const struct expr *first,
			 const struct expr *second)
{
	const struct expr *items[] = { first, second };

	return (struct expr_list){ arena_copy(&checker->parser->scratch, items, sizeof(items)),
				   second ? 2 : 1 };
}
