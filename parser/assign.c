/* Assignment, increment and decrement, and the variables that their first use brings into being. */
#include "parser/check.h"

/* A target that may name a variable which does not exist yet. */
struct target {
	const struct expr *existing;
	const struct node *name;
	struct expr_list key;
};

static struct target check_target(struct checker *checker, const struct node *node)
{
	const bool is_keyed = node->kind == NODE_INDEX;
	const struct node *name = is_keyed ? node->left : node;

	if (name->kind == NODE_NAME && name->scope == SCOPE_AGGREGATION)
		return (struct target){ .existing = aggregation_reference(
						checker, name,
						check_operands(checker,
							       is_keyed ? node->right : NULL)) };
	if (!is_new_name(checker, name))
		return (struct target){ .existing = check_expr(checker, node) };
	if (is_keyed && name->scope == SCOPE_CLAUSE)
		reject(checker, D_ARR_LOCAL,
		       "local variables may not be used as associative arrays: %s", name->text);
	return (struct target){ .name = name,
				.key = check_operands(checker, is_keyed ? node->right : NULL) };
}

static const struct expr *resolve_target(struct checker *checker, struct target target,
					 const struct type *type)
{
	if (!target.name)
		return target.existing;

	/* The value may itself have made the variable, as in x = (x = 1) + 1. */
	const struct symbol *symbol =
		symbol_find(checker->parser, target.name->scope, target.name->text);

	if (!symbol)
		symbol = define_keyed(checker, target.name, type, target.key);
	return variable_reference(checker, symbol, target.key);
}

static void require_modifiable(struct checker *checker, const struct expr *target, const char *op,
			       const char *suffix)
{
	if (!target->is_lvalue)
		reject(checker, D_OP_LVAL, "operator %s%s requires modifiable lvalue as an operand",
		       op, suffix);
	if (!target->is_writable)
		reject(checker, D_OP_WRITE,
		       "operator %s%s can only be applied to a writable variable", op, suffix);
}

static struct expr *store(struct checker *checker, enum op op, const struct expr *target,
			  const struct expr *value)
{
	return expr_new(checker, (struct expr){ .kind = EXPR_ASSIGN,
						.op = op,
						.type = target->type,
						.is_signed = type_is_signed(target->type),
						.is_writable = true,
						.is_destructive = target->kind == EXPR_ELEMENT,
						.left = target->kind == EXPR_OBJECT
								? materialized(checker, target)
								: target,
						.right = value });
}

/* As on illumos, a constant is fitted to its variable, and any other value is stored whole. */
static const struct expr *fitted(struct checker *checker, const struct expr *value,
				 const struct type *type)
{
	if (type_is(type, TYPE_STRING))
		return as_string(checker, value);
	if (is_integer_constant(value) && type_is_integer(type) &&
	    type_size(type) != type_size(value->type))
		return converted(checker, value, type);
	return type_is(type, TYPE_POINTER) ? decayed(checker, value) : value;
}

const struct expr *assignment(struct checker *checker, const struct expr *target,
			      const struct expr *value)
{
	return store(checker, OP_NONE, target, fitted(checker, value, target->type));
}

static const struct expr *aggregation_update(struct checker *checker,
					     const struct expr *aggregation,
					     const struct expr *function)
{
	struct expr update = *aggregation;

	if (aggregation->left)
		reject(checker, D_OP_LVAL, "operator = requires modifiable lvalue as an operand");
	if (function->kind != EXPR_ACTION || function->symbol->kind != SYMBOL_AGGREGATOR)
		reject(checker, D_AGG_FUNC,
		       "@%s must be assigned the result of an aggregating function",
		       aggregation->symbol->variable.name);
	update.left = function;
	return expr_new(checker, update);
}

/* The type of a variable whose first value this is. */
static const struct type *inferred_type(struct checker *checker, const struct expr *value)
{
	if (type_is(value->type, TYPE_ARRAY))
		return type_is_text(value->type) ? checker->parser->types.string
						 : decayed(checker, value)->type;
	if (type_size(value->type) == 0 && value->kind != EXPR_ACTION)
		reject(checker, D_OP_INCOMPAT, "operands have incompatible types: \"%s\" = \"%s\"",
		       type_of(checker, value), type_of(checker, value));
	return require_value(checker, value)->type;
}

static const struct expr *plain_assignment(struct checker *checker, const struct node *node)
{
	const struct target pending = check_target(checker, node->left);
	const char *outer = checker->assigning;

	checker->assigning = pending.name ? pending.name->text : NULL;

	const struct expr *value = check_operand(checker, node->right);

	checker->assigning = outer;

	const struct expr *target = resolve_target(
		checker, pending, pending.name ? inferred_type(checker, value) : NULL);

	if (target->kind == EXPR_AGGREGATION)
		return aggregation_update(checker, target, value);
	if (type_is(target->type, TYPE_ARRAY) || type_is(target->type, TYPE_FUNCTION))
		reject(checker, D_OP_ARRFUN,
		       "operator = may not be applied to operand of type \"%s\"",
		       type_of(checker, target));
	if (!is_compatible(target->type, value) || type_size(target->type) == 0)
		reject(checker, D_OP_INCOMPAT, "operands have incompatible types: \"%s\" = \"%s\"",
		       type_of(checker, target), type_of(checker, value));
	require_modifiable(checker, target, "", "=");
	return assignment(checker, target, value);
}

static bool can_step(const struct type *type)
{
	return type_is_integer(type) ||
	       (type_is(type, TYPE_POINTER) && type_size(type_element(type)) > 0);
}

static void check_additive_operands(struct checker *checker, enum op op, const struct expr *target,
				    const struct expr *value)
{
	if (type_is(target->type, TYPE_STRING) || type_is(value->type, TYPE_STRING))
		reject(checker, D_OP_INCOMPAT,
		       "operands have incompatible types: \"%s\" %s= \"%s\"",
		       type_of(checker, target), op_spelling(op), type_of(checker, value));
	if (!can_step(target->type) || !type_is_integer(value->type))
		reject(checker, D_OP_VFPTR,
		       "operator %s= requires left-hand scalar operand of known size",
		       op_spelling(op));
}

static const struct expr *step(struct checker *checker, const struct expr *target,
			       const struct expr *amount)
{
	return type_is(target->type, TYPE_POINTER) ? scaled(checker, amount, target->type) : amount;
}

static const struct expr *compound_assignment(struct checker *checker, const struct node *node)
{
	const enum op op = node->op;
	const bool takes_floats_in_c = op == OP_MULTIPLY || op == OP_DIVIDE;
	const char *outer = checker->assigning;

	checker->assigning = node->left->kind == NODE_NAME ? node->left->text : NULL;

	const struct expr *target = check_expr(checker, node->left);

	checker->assigning = outer;

	const struct expr *value = check_operand(checker, node->right);

	if (op == OP_ADD || op == OP_SUBTRACT)
		check_additive_operands(checker, op, target, value);
	else if (!type_is_integer(target->type) || !type_is_integer(value->type))
		reject(checker, takes_floats_in_c ? D_OP_ARITH : D_OP_INT,
		       "operator %s= requires operands of %s type", op_spelling(op),
		       takes_floats_in_c ? "arithmetic" : "integral");
	check_divisor(checker, op, value);
	require_modifiable(checker, target, op_spelling(op), "=");
	return store(checker, op, target, step(checker, target, value));
}

const struct expr *check_assignment(struct checker *checker, const struct node *node)
{
	return node->op == OP_NONE ? plain_assignment(checker, node)
				   : compound_assignment(checker, node);
}

const struct expr *check_increment(struct checker *checker, const struct node *node)
{
	const struct basic_types *types = &checker->parser->types;
	const struct expr *target =
		resolve_target(checker, check_target(checker, node->left), types->int64);
	const char *sign = op_spelling(node->op);

	if (!type_is_scalar(target->type))
		reject(checker, D_OP_SCALAR, "operator %s%s requires operand of scalar type", sign,
		       sign);
	if (!can_step(target->type))
		reject(checker, D_OP_VFPTR, "operator %s%s requires an operand of known size", sign,
		       sign);
	require_modifiable(checker, target, sign, sign);

	struct expr *result = store(checker, node->op, target,
				    step(checker, target, constant(checker, types->integer, 1)));

	result->yields_old_value = node->kind == NODE_POSTFIX;
	return result;
}
