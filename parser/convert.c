/*
 * Which types go together, and what a change of type does to a register. As on illumos, a value
 * is narrowed only by a cast, as an argument or key, or as the result of an inline or translator.
 */
#include <limits.h>
#include <string.h>

#include "parser/c_dialect.h"
#include "parser/check.h"
#include "parser/foreign.h"
#include "parser/layout.h"

static const struct expr *as_address(struct checker *checker, const struct expr *expr)
{
	return retyped(checker, expr, checker->parser->types.uint64);
}

static const struct expr *copied_string(struct checker *checker, const struct expr *address,
					const struct expr *limit)
{
	return subroutine(checker, DIF_SUBR_COPYINSTR, checker->parser->types.string,
			  list_of(checker, as_address(checker, address), limit));
}

/* Subroutines, keys and comparisons read D's own memory, so the program's is copied in first. */
static const struct expr *copied_in(struct checker *checker, const struct expr *object)
{
	const struct expr *size =
		constant(checker, checker->parser->types.size, type_size(object->type));

	if (type_is(object->type, TYPE_STRING))
		return copied_string(checker, object, NULL);
	if (size->value == 0)
		return decayed(checker, object);
	return subroutine(checker, DIF_SUBR_COPYIN, object->type,
			  list_of(checker, as_address(checker, object), size));
}

const struct expr *as_operand(struct checker *checker, const struct expr *expr)
{
	const struct basic_types *types = &checker->parser->types;

	if (expr->kind == EXPR_TRANSLATION)
		return type_is_record(expr->type) ? translated_struct(checker, expr)
						  : retyped(checker, expr, types->dynamic);
	if (expr->is_userland && type_is_by_reference(expr->type))
		return copied_in(checker, expr);
	if (type_is(expr->type, TYPE_STRING) && type_resolve(expr->type) != types->string)
		return retyped(checker, expr, types->string);
	return expr;
}

const struct expr *require_value(struct checker *checker, const struct expr *expr)
{
	if (expr->kind == EXPR_ACTION)
		reject_at(checker, expr, D_CG_EXPR,
			  "%s %s( ) may not be called from a D expression (D program context "
			  "required)",
			  symbol_description(expr->symbol), expr->symbol->variable.name);
	if (expr->kind == EXPR_AGGREGATION)
		reject_at(checker, expr, D_CG_DYN, "aggregation @%s may not be used as a value",
			  expr->symbol->variable.name);
	if (expr->kind == EXPR_TRANSLATION)
		reject_at(checker, expr, D_CG_DYN,
			  "expression cannot evaluate to result of a translated pointer");
	return expr;
}

const struct expr *as_string(struct checker *checker, const struct expr *expr)
{
	const struct basic_types *types = &checker->parser->types;

	if (expr->is_userland && type_is(expr->type, TYPE_ARRAY) && type_size(expr->type) > 0)
		return copied_string(checker, expr,
				     constant(checker, types->size, type_size(expr->type)));
	if (type_resolve(decayed(checker, expr)->type)->is_userland)
		return copied_string(checker, expr, NULL);
	expr = as_operand(checker, expr);
	return expr->type == types->string ? expr : retyped(checker, expr, types->string);
}

const struct expr *decayed(struct checker *checker, const struct expr *expr)
{
	if (!type_is(expr->type, TYPE_ARRAY))
		return expr;
	return retyped(checker, materialized(checker, expr),
		       pointer_to(checker->parser, checker->position, type_element(expr->type),
				  expr->is_userland));
}

static const struct expr *resized(struct checker *checker, const struct expr *expr,
				  const struct type *to)
{
	const uint32_t from_bits = type_size(expr->type) * CHAR_BIT;
	const uint32_t to_bits = type_size(to) * CHAR_BIT;
	const bool from_signed = type_is_signed(expr->type);

	if (to_bits <= from_bits) {
		const bool is_same = to_bits == from_bits && from_signed == type_is_signed(to);

		return is_same ? expr : extended(checker, expr, to_bits, type_is_signed(to));
	}
	/* Widening an unsigned value leaves the register alone, whatever overflow it holds. */
	if (!from_signed)
		return expr;
	expr = extended(checker, expr, from_bits, true);
	return type_is_signed(to) ? expr : extended(checker, expr, to_bits, false);
}

const struct expr *converted(struct checker *checker, const struct expr *expr,
			     const struct type *type)
{
	if (type_is(type, TYPE_STRING))
		return as_string(checker, expr);
	if (!type_is_scalar(type))
		return retyped(checker, as_operand(checker, expr), type);
	if (type_is_by_reference(expr->type))
		expr = as_address(checker, materialized(checker, expr));
	return retyped(checker, resized(checker, expr, type), type);
}

static bool is_userland_pointer(const struct type *type)
{
	return type_resolve(type)->is_userland;
}

/* A header's struct in6_addr hides the library's, which is the one that inet_ntoa6() takes. */
static bool is_library_twin(const struct type *a, const struct type *b)
{
	a = type_resolve(a);
	b = type_resolve(b);
	return a->origin == ORIGIN_LIBRARY && b->origin == ORIGIN_HEADER && type_is_record(a) &&
	       a->kind == b->kind && a->size == b->size && a->name && b->name &&
	       strcmp(a->name, b->name) == 0;
}

static bool pointers_compatible(const struct type *a, const struct type *b)
{
	const struct type *a_element = type_element(a);
	const struct type *b_element = type_element(b);

	return a_element && b_element && is_userland_pointer(a) == is_userland_pointer(b) &&
	       (type_is(a_element, TYPE_VOID) || type_is(b_element, TYPE_VOID) ||
		type_equal(a_element, b_element) || is_library_twin(a_element, b_element));
}

bool types_compatible(const struct type *a, const struct type *b)
{
	if (type_is_integer(a) && type_is_integer(b))
		return true;
	/* A string takes the traced program's text too, by copying it. */
	if (type_is_text(a) && type_is_text(b))
		return is_userland_pointer(a) == is_userland_pointer(b) || type_is(a, TYPE_STRING);
	if (type_element(a))
		return pointers_compatible(a, b);
	return !type_is(a, TYPE_VOID) && !type_is(a, TYPE_DYNAMIC) && type_equal(a, b);
}

bool is_c_null(const struct expr *expr)
{
	return expr->kind == EXPR_CONSTANT && expr->value == 0 &&
	       type_is(expr->type, TYPE_POINTER) && type_is(type_element(expr->type), TYPE_VOID);
}

static bool is_null(const struct expr *expr)
{
	return is_c_null(expr) || (is_integer_constant(expr) && expr->value == 0);
}

bool is_compatible(const struct type *type, const struct expr *value)
{
	return types_compatible(type, value->type) || (type_element(type) && is_null(value)) ||
	       (type_is_integer(type) && is_c_null(value));
}

const struct type *common_pointer(struct checker *checker, const struct expr *a,
				  const struct expr *b)
{
	a = decayed(checker, a);
	b = decayed(checker, b);
	if (type_element(a->type) && is_null(b))
		return a->type;
	if (type_element(b->type) && is_null(a))
		return b->type;
	if (!pointers_compatible(a->type, b->type))
		return NULL;
	return type_is(type_element(b->type), TYPE_VOID) ? a->type : b->type;
}

static uint32_t rank(const struct type *type)
{
	return type_size(type) * 2 + !type_is_signed(type);
}

/* The wider operand's type, or else the unsigned one's. Unlike C, D does not widen both to int. */
const struct type *promoted(const struct parser *parser, const struct type *a, const struct type *b)
{
	const struct type *winner = rank(b) > rank(a) ? b : a;

	if (!type_is(winner, TYPE_ENUM))
		return winner;
	return type_size(winner) < sizeof(int32_t)
		       ? parser->types.integer
		       : c_integer(parser, type_size(winner), type_is_signed(winner));
}

static bool can_cast(const struct type *to, const struct type *from)
{
	const bool has_address = type_element(from) || type_is(from, TYPE_FUNCTION);

	if (type_is_integer(to) && type_resolve(from)->is_number)
		return false;
	if (type_is_scalar(to) || type_is(to, TYPE_STRING))
		return type_size(to) > 0 && (type_is_scalar(from) || has_address);
	return type_is(to, TYPE_VOID) || (type_equal(to, from) && !type_is(to, TYPE_DYNAMIC));
}

const struct expr *cast_to(struct checker *checker, const struct expr *operand,
			   const struct type *type)
{
	if (operand->kind == EXPR_TRANSLATION)
		operand = as_operand(checker, operand);
	if (!can_cast(type, operand->type))
		reject(checker, D_CAST_INVAL, "invalid cast expression: \"%s\" to \"%s\"",
		       type_of(checker, operand), spell(checker->parser, type));

	/* An address that is not one of D's own, as copyin()'s is, can only be the program's. */
	const bool is_own = type_element(operand->type) &&
			    !is_userland_pointer(decayed(checker, operand)->type);
	struct expr result =
		*converted(checker, require_value(checker, operand),
			   is_own ? type : into_target(checker->parser, checker->position, type));

	/* What a cast pointer points at may be writable: the engine checks when it is tried. */
	result.is_writable = true;
	result.position = checker->position;
	return expr_new(checker, result);
}

const struct expr *check_cast(struct checker *checker, const struct node *node)
{
	return cast_to(checker, check_expr(checker, node->left), node->type);
}
