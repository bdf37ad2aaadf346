/* The unary, binary and conditional operators. */
#include <limits.h>
#include <string.h>

#include "parser/check.h"

/* C's headers have empty structs, and arrays whose length is given as 0. */
static const struct expr *size_of_type(struct checker *checker, const struct type *type)
{
	const struct type *resolved = type_resolve(type);
	const bool may_be_empty = (type_is_record(type) || type_is(type, TYPE_ARRAY)) &&
				  resolved->origin == ORIGIN_HEADER && resolved->is_complete &&
				  !resolved->is_unsized;

	if (resolved->size == 0 && !may_be_empty)
		reject(checker, D_SIZEOF_TYPE, "cannot apply sizeof to an operand of unknown size");
	return constant(checker, checker->parser->types.size, resolved->size);
}

const struct expr *check_sizeof_type(struct checker *checker, const struct node *node)
{
	return size_of_type(checker, node->type);
}

static const struct expr *size_of(struct checker *checker, const struct expr *operand)
{
	if (operand->kind == EXPR_OBJECT && operand->field)
		reject(checker, D_SIZEOF_BITFIELD, "cannot apply sizeof to a bit-field");
	if (operand->kind == EXPR_STRING && type_is(operand->type, TYPE_STRING))
		return constant(checker, checker->parser->types.size, strlen(operand->text) + 1);
	return size_of_type(checker, operand->type);
}

static const struct expr *string_of(struct checker *checker, const struct expr *operand)
{
	if (operand->kind == EXPR_TRANSLATION)
		operand = as_operand(checker, operand);
	if (!type_is_scalar(operand->type) && !type_element(operand->type))
		reject(checker, D_STRINGOF_TYPE, "cannot apply stringof to a value of type %s",
		       type_of(checker, operand));
	return as_string(checker, operand);
}

static const struct expr *negated(struct checker *checker, const struct expr *operand)
{
	const struct expr *result = binary(checker, OP_SUBTRACT, operand->type,
					   constant(checker, operand->type, 0), operand);

	/* As on illumos, -1U is 32 bits wide, though the same sum at run time is not. */
	if (result->kind == EXPR_CONSTANT && !type_is_signed(operand->type))
		return extended(checker, result, type_size(operand->type) * CHAR_BIT, false);
	return result;
}

static const struct expr *arithmetic_unary(struct checker *checker, enum op op,
					   const struct expr *operand)
{
	if (!type_is_integer(operand->type))
		reject(checker, op == OP_COMPLEMENT ? D_OP_INT : D_OP_ARITH,
		       "operator %s requires an operand of %s type", op_spelling(op),
		       op == OP_COMPLEMENT ? "integral" : "arithmetic");
	if (op == OP_PLUS)
		return retyped(checker, operand, operand->type);
	if (op == OP_NEGATE)
		return negated(checker, operand);
	if (operand->kind == EXPR_CONSTANT)
		return constant(checker, operand->type, ~operand->value);
	return expr_new(checker, (struct expr){ .kind = EXPR_UNARY,
						.op = op,
						.type = operand->type,
						.left = operand });
}

static const struct expr *logical_not(struct checker *checker, const struct expr *operand)
{
	if (!type_is_scalar(operand->type))
		reject(checker, D_OP_SCALAR, "operator ! requires an operand of scalar type");
	return comparison(checker, OP_EQUAL, false, operand, constant(checker, operand->type, 0));
}

const struct expr *check_unary(struct checker *checker, const struct node *node)
{
	const struct expr *operand = check_expr(checker, node->left);

	switch (node->op) {
	case OP_SIZEOF:
		return size_of(checker, operand);
	case OP_STRINGOF:
		return string_of(checker, operand);
	case OP_ADDRESS:
		return address_of(checker, operand);
	case OP_DEREFERENCE:
		return dereference(checker, operand);
	case OP_NOT:
		return logical_not(checker, as_operand(checker, operand));
	default:
		return arithmetic_unary(checker, node->op, operand);
	}
}

static noreturn void reject_operands(struct checker *checker, enum op op, const struct expr *left,
				     const struct expr *right)
{
	reject(checker, D_OP_INCOMPAT, "operands have incompatible types: \"%s\" %s \"%s\"",
	       type_of(checker, left), op_spelling(op), type_of(checker, right));
}

static bool both_integers(const struct expr *left, const struct expr *right)
{
	return type_is_integer(left->type) && type_is_integer(right->type);
}

/* Text compares and chooses as text if either side is a string. */
static bool both_strings(const struct expr *left, const struct expr *right)
{
	return type_is_text(left->type) && type_is_text(right->type) &&
	       (type_is(left->type, TYPE_STRING) || type_is(right->type, TYPE_STRING));
}

static uint32_t stride(const struct type *pointer)
{
	return type_element(pointer) ? type_size(type_element(pointer)) : 0;
}

const struct expr *scaled(struct checker *checker, const struct expr *index,
			  const struct type *pointer)
{
	const struct type *type = checker->parser->types.difference;

	if (stride(pointer) == 1)
		return index;
	return binary(checker, OP_MULTIPLY, type, index, constant(checker, type, stride(pointer)));
}

static const struct expr *offset_pointer(struct checker *checker, enum op op,
					 const struct expr *pointer, const struct expr *index)
{
	const struct basic_types *types = &checker->parser->types;
	const bool stays_text = type_is_text(pointer->type) &&
				type_is_by_reference(pointer->type) && !pointer->is_userland;

	pointer = decayed(checker, pointer);
	return binary(checker, op, stays_text ? types->string : pointer->type, pointer,
		      scaled(checker, index, pointer->type));
}

static const struct expr *pointer_difference(struct checker *checker, const struct expr *left,
					     const struct expr *right)
{
	const struct type *type = checker->parser->types.difference;

	return binary(checker, OP_DIVIDE, type, binary(checker, OP_SUBTRACT, type, left, right),
		      constant(checker, type, stride(left->type)));
}

const struct expr *additive(struct checker *checker, enum op op, const struct expr *left,
			    const struct expr *right)
{
	if (both_integers(left, right))
		return binary(checker, op, promoted(checker->parser, left->type, right->type), left,
			      right);
	if (stride(left->type) && type_is_integer(right->type))
		return offset_pointer(checker, op, left, right);
	if (op == OP_ADD && stride(right->type) && type_is_integer(left->type))
		return offset_pointer(checker, op, right, left);
	if (op == OP_SUBTRACT && stride(left->type) && stride(right->type) &&
	    common_pointer(checker, left, right))
		return pointer_difference(checker, left, right);
	reject_operands(checker, op, left, right);
}

static const struct expr *compared(struct checker *checker, enum op op, const struct expr *left,
				   const struct expr *right)
{
	if (both_integers(left, right))
		return comparison(
			checker, op,
			type_is_signed(promoted(checker->parser, left->type, right->type)), left,
			right);
	if (both_strings(left, right))
		return string_comparison(checker, op, as_string(checker, left),
					 as_string(checker, right));
	if (!common_pointer(checker, left, right) &&
	    !(type_is_integer(left->type) && is_c_null(right)) &&
	    !(type_is_integer(right->type) && is_c_null(left)))
		reject_operands(checker, op, left, right);
	return comparison(checker, op, false, left, right);
}

static const struct expr *logical(struct checker *checker, enum op op, const struct expr *left,
				  const struct expr *right)
{
	if (!type_is_scalar(left->type) || !type_is_scalar(right->type))
		reject(checker, D_OP_SCALAR, "operator %s requires operands of scalar type",
		       op_spelling(op));
	if (op != OP_LOGICAL_XOR)
		return binary(checker, op, checker->parser->types.integer, left, right);
	return comparison(checker, OP_NOT_EQUAL, false, logical_not(checker, left),
			  logical_not(checker, right));
}

static const struct expr *sequence(struct checker *checker, const struct expr *left,
				   const struct expr *right)
{
	if (type_is(left->type, TYPE_DYNAMIC) || type_is(right->type, TYPE_DYNAMIC))
		reject(checker, D_OP_DYN, "operator , operands cannot be of dynamic type");
	if (left->kind == EXPR_ACTION || right->kind == EXPR_ACTION)
		reject(checker, D_OP_ACT, "operator , operands cannot be actions");
	return expr_new(checker, (struct expr){ .kind = EXPR_BINARY,
						.op = OP_COMMA,
						.type = right->type,
						.is_writable = right->is_writable,
						.left = left,
						.right = right });
}

void check_divisor(struct checker *checker, enum op op, const struct expr *divisor)
{
	/* An inline's parameter may be zero in a branch that is never taken. */
	if ((op == OP_DIVIDE || op == OP_REMAINDER) && is_integer_constant(divisor) &&
	    divisor->value == 0 && !checker->view.is_expanding)
		reject(checker, D_DIV_ZERO, "expression contains division by zero");
}

static const struct expr *integral(struct checker *checker, enum op op, const struct expr *left,
				   const struct expr *right)
{
	const bool shifts = op == OP_SHIFT_LEFT || op == OP_SHIFT_RIGHT;
	const bool takes_floats_in_c = op == OP_MULTIPLY || op == OP_DIVIDE;

	if (!both_integers(left, right))
		reject(checker, takes_floats_in_c ? D_OP_ARITH : D_OP_INT,
		       "operator %s requires operands of %s type", op_spelling(op),
		       takes_floats_in_c ? "arithmetic" : "integral");
	check_divisor(checker, op, right);
	return binary(checker, op,
		      shifts ? left->type : promoted(checker->parser, left->type, right->type),
		      left, right);
}

/* An array in the traced program stays there, so that indexing it copies nothing. */
static const struct expr *check_term(struct checker *checker, const struct node *node, enum op op)
{
	const struct expr *term = check_expr(checker, node);
	const bool is_additive = op == OP_ADD || op == OP_SUBTRACT;

	return is_additive && type_is(term->type, TYPE_ARRAY) ? term : as_operand(checker, term);
}

const struct expr *check_binary(struct checker *checker, const struct node *node)
{
	const enum op op = node->op;
	const struct expr *left = check_term(checker, node->left, op);
	const struct expr *right = check_term(checker, node->right, op);

	if (op == OP_ADD || op == OP_SUBTRACT)
		return additive(checker, op, left, right);
	if (op_is_comparison(op))
		return compared(checker, op, left, right);
	if (op == OP_LOGICAL_AND || op == OP_LOGICAL_OR || op == OP_LOGICAL_XOR)
		return logical(checker, op, left, right);
	return op == OP_COMMA ? sequence(checker, left, right) : integral(checker, op, left, right);
}

static const struct type *choice_type(struct checker *checker, const struct expr *a,
				      const struct expr *b)
{
	if (type_is(a->type, TYPE_DYNAMIC) || type_is(b->type, TYPE_DYNAMIC))
		reject(checker, D_OP_DYN, "operator ?: operands cannot be of dynamic type");
	if (a->kind == EXPR_ACTION || b->kind == EXPR_ACTION)
		reject(checker, D_OP_ACT, "action cannot be used in a conditional context");
	if (both_integers(a, b))
		return promoted(checker->parser, a->type, b->type);
	if (both_strings(a, b))
		return checker->parser->types.string;
	if (type_equal(a->type, b->type) && !type_is(a->type, TYPE_POINTER))
		return a->type;

	const struct type *pointer = common_pointer(checker, a, b);

	if (!pointer)
		reject(checker, D_OP_INCOMPAT, "operator ?: operands must have compatible types");
	return pointer;
}

const struct expr *check_choice(struct checker *checker, const struct node *node)
{
	const struct expr *condition = check_operand(checker, node->left);
	const struct expr *yes = check_operand(checker, node->right);
	const struct expr *no = check_operand(checker, node->otherwise);

	if (!type_is_scalar(condition->type))
		reject(checker, D_OP_SCALAR, "operator ?: expression must be of scalar type");

	const struct type *type = choice_type(checker, yes, no);

	if (both_strings(yes, no)) {
		yes = as_string(checker, yes);
		no = as_string(checker, no);
	}
	if (condition->kind == EXPR_CONSTANT)
		return retyped(checker, condition->value ? yes : no, type);
	return expr_new(checker, (struct expr){ .kind = EXPR_CHOICE,
						.type = type,
						.is_writable = yes->is_writable && no->is_writable,
						.left = condition,
						.right = yes,
						.otherwise = no });
}
