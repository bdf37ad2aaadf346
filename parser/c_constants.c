/*
 * Constant expressions in headers. They follow C and not D: narrow operands become int, each result
 * wraps at its type's width, and a branch that is not taken may be anything.
 */
#include <endian.h>
#include <limits.h>
#include <string.h>

#include "parser/c_dialect.h"
#include "parser/check.h"

static bool evaluate(struct checker *checker, const struct node *node, struct c_value *value);

static struct c_value as_type(uint64_t bits, uint32_t size, bool is_signed)
{
	return (struct c_value){ extend_bits(bits, size * CHAR_BIT, is_signed), size, is_signed };
}

static struct c_value as_int(uint64_t bits)
{
	return as_type(bits, sizeof(int32_t), true);
}

static struct c_value as_size(uint64_t bits)
{
	return as_type(bits, sizeof(uint64_t), false);
}

static struct c_value as_scalar(uint64_t bits, const struct type *type)
{
	const bool is_bool =
		type_is(type, TYPE_INTEGER) && strcmp(type_resolve(type)->name, "_Bool") == 0;

	return as_type(is_bool ? bits != 0 : bits, type_size(type), type_is_signed(type));
}

static struct c_value widened(struct c_value value)
{
	return value.size < sizeof(int32_t) ? as_int(value.bits) : value;
}

/* A value in the type that C's usual arithmetic conversions choose for it and another. */
static struct c_value balanced(struct c_value value, struct c_value other)
{
	value = widened(value);
	other = widened(other);
	if (other.size > value.size || (other.size == value.size && !other.is_signed))
		return as_type(value.bits, other.size, other.is_signed);
	return value;
}

bool c_fits_int(struct c_value value)
{
	return value.bits <= INT32_MAX ||
	       (value.is_signed && as_int(value.bits).bits == value.bits);
}

struct c_value *c_define_constant(struct parser *parser, const char *name, struct c_value value)
{
	struct c_value *kept = arena_copy(&parser->arena, &value, sizeof(value));

	bind_name(parser, &parser->c_constants, name, kept);
	return kept;
}

/* What means the same in D. */
static bool evaluate_as_d(struct checker *checker, const struct node *node, struct c_value *value)
{
	const struct expr *expr = check_expr(checker, node);

	if (is_integer_constant(expr))
		*value = as_scalar(expr->value, expr->type);
	return is_integer_constant(expr);
}

static bool is_member_access(const struct node *node)
{
	return node->kind == NODE_DOT || node->kind == NODE_INDEX;
}

/* &((type *)0)->member, the older spelling of offsetof. */
static bool evaluate_address(struct checker *checker, const struct node *node,
			     struct c_value *value)
{
	const struct node *arrow = node->left;

	while (is_member_access(arrow))
		arrow = arrow->left;

	const struct node *cast = arrow->left;

	if (arrow->kind != NODE_ARROW || cast->kind != NODE_CAST ||
	    !type_is(cast->type, TYPE_POINTER) || !evaluate(checker, cast->left, value))
		return false;

	const struct node *offset = node_typed(checker->parser, NODE_OFFSETOF, node->position,
					       node->left, type_element(cast->type));

	*value = as_size(value->bits + check_expr(checker, offset)->value);
	return true;
}

/* An address counts as a number only where arithmetic on it would not be scaled. */
static bool evaluate_cast(struct checker *checker, const struct node *node, struct c_value *value)
{
	const struct node *operand = node->left;
	const bool is_address = operand->kind == NODE_UNARY && operand->op == OP_ADDRESS;
	const bool is_byte_pointer =
		type_is(node->type, TYPE_POINTER) && type_size(type_element(node->type)) == 1;

	if (type_size(node->type) == 0 || (!type_is_integer(node->type) && !is_byte_pointer) ||
	    !(is_address ? evaluate_address : evaluate)(checker, operand, value))
		return false;
	*value = as_scalar(value->bits, node->type);
	return true;
}

static const struct type *operand_type(struct checker *checker, const struct node *node)
{
	const struct symbol *object =
		node->kind == NODE_NAME ? table_get_name(&checker->parser->externs, node->text)
					: NULL;
	const bool is_arithmetic =
		node->kind == NODE_BINARY || node->kind == NODE_UNARY || node->kind == NODE_CHOICE;
	struct c_value value;

	if (object)
		return object->variable.type;
	if (is_arithmetic && evaluate(checker, node, &value))
		return c_integer(checker->parser, value.size, value.is_signed);
	return check_expr(checker, node)->type;
}

static bool evaluate_size(const struct type *type, struct c_value *value)
{
	/* GNU C gives a size of 1 to these. */
	const bool is_bodiless = type_is(type, TYPE_VOID) || type_is(type, TYPE_FUNCTION);

	*value = as_size(is_bodiless ? 1 : type_size(type));
	return type_resolve(type)->is_complete && !type_resolve(type)->is_unsized;
}

static bool evaluate_unary(struct checker *checker, const struct node *node, struct c_value *value)
{
	if (node->op == OP_SIZEOF && node->left->kind == NODE_STRING)
		return evaluate_as_d(checker, node, value);
	if (node->op == OP_SIZEOF)
		return evaluate_size(operand_type(checker, node->left), value);
	if (node->op > OP_NOT || !evaluate(checker, node->left, value))
		return false;
	*value = widened(*value);
	if (node->op == OP_NOT)
		*value = as_int(!value->bits);
	else if (node->op != OP_PLUS)
		*value = as_type(node->op == OP_NEGATE ? -value->bits : ~value->bits, value->size,
				 value->is_signed);
	return true;
}

static bool evaluate_binary(struct checker *checker, const struct node *node, struct c_value *value)
{
	const enum op op = node->op;
	const bool shifts = op == OP_SHIFT_LEFT || op == OP_SHIFT_RIGHT;
	struct c_value left, right;

	if (!evaluate(checker, node->left, &left))
		return false;
	if (op == (left.bits ? OP_LOGICAL_OR : OP_LOGICAL_AND)) {
		*value = as_int(left.bits != 0);
		return true;
	}
	if (!evaluate(checker, node->right, &right) ||
	    ((op == OP_DIVIDE || op == OP_REMAINDER) && right.bits == 0))
		return false;
	left = shifts ? widened(left) : balanced(left, right);

	const uint64_t bits =
		op_evaluate(op, left.is_signed, left.bits, balanced(right, left).bits);
	const bool is_truth = op >= OP_EQUAL && op <= OP_LOGICAL_XOR;

	*value = is_truth ? as_int(bits) : as_type(bits, left.size, left.is_signed);
	return true;
}

static bool evaluate_choice(struct checker *checker, const struct node *node, struct c_value *value)
{
	struct c_value condition, other;

	if (!evaluate(checker, node->left, &condition) ||
	    !evaluate(checker, condition.bits ? node->right : node->otherwise, value))
		return false;
	if (evaluate(checker, condition.bits ? node->otherwise : node->right, &other))
		*value = balanced(*value, other);
	return true;
}

/* Swapping bytes is all that a constant may call for. */
static bool evaluate_call(struct checker *checker, const struct node *node, struct c_value *value)
{
	static const char *const swaps[] = { "htons", "htonl", "htonll" };

	for (uint32_t i = 0; i < COUNT_OF(swaps); i++) {
		const uint32_t size = sizeof(uint16_t) << i;

		if (strcmp(node->left->text, swaps[i]) == 0 && node->right &&
		    evaluate(checker, node->right, value)) {
			*value = as_type(
				htobe64(value->bits << (sizeof(uint64_t) - size) * CHAR_BIT), size,
				false);
			return true;
		}
	}
	return false;
}

static bool evaluate_name(struct checker *checker, const struct node *node, struct c_value *value)
{
	const struct c_value *known = table_get_name(&checker->parser->c_constants, node->text);

	if (!known)
		return !table_get_name(&checker->parser->externs, node->text) &&
		       evaluate_as_d(checker, node, value);
	*value = *known;
	return true;
}

static bool evaluate_sizeof_type(struct checker *checker, const struct node *node,
				 struct c_value *value)
{
	(void)checker;
	return evaluate_size(node->type, value);
}

static bool evaluate(struct checker *checker, const struct node *node, struct c_value *value)
{
	static bool (*const rules[])(struct checker *, const struct node *, struct c_value *) = {
		[NODE_NAME] = evaluate_name,	 [NODE_CALL] = evaluate_call,
		[NODE_UNARY] = evaluate_unary,	 [NODE_BINARY] = evaluate_binary,
		[NODE_CHOICE] = evaluate_choice, [NODE_SIZEOF_TYPE] = evaluate_sizeof_type,
		[NODE_CAST] = evaluate_cast,
	};
	const bool has_rule = node->kind < COUNT_OF(rules) && rules[node->kind];

	*value = as_int(0);
	if (++checker->depth > NESTING_MAX)
		reject(checker, D_SYNTAX, "nesting exceeds the limit of %d levels", NESTING_MAX);

	const bool is_constant =
		(has_rule ? rules[node->kind] : evaluate_as_d)(checker, node, value);

	checker->depth--;
	return is_constant;
}

bool c_evaluate(struct parser *parser, const struct node *node, struct c_value *value)
{
	struct checker checker = checker_new(parser, NULL, node->position);

	return evaluate(&checker, node, value);
}

const struct type *c_type_of(struct parser *parser, const struct node *node)
{
	struct checker checker = checker_new(parser, NULL, node->position);

	return operand_type(&checker, node);
}
