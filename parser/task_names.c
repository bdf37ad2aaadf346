/*
 * Comparisons of strings. Linux keeps 15 bytes of a task's name, so a comparison of one with a
 * constant of that length or more needs care. docs/language.md gives the rules.
 */
#include <string.h>

#include "base/task_name.h"
#include "parser/check.h"

static const struct expr *unwrapped(const struct expr *expr)
{
	while (expr->kind == EXPR_UNARY && expr->op == OP_PLUS)
		expr = expr->left;
	return expr;
}

static bool is_built_in(const struct expr *expr, const char *name)
{
	return expr->kind == EXPR_VARIABLE && expr->variable->id < DIF_VAR_OTHER_UBASE &&
	       strcmp(expr->variable->name, name) == 0;
}

/* The struct, if the expression is that member of the built-in struct with that tag; else NULL. */
static const struct expr *owner_of(const struct expr *expr, const char *tag, const char *name)
{
	if (expr->kind != EXPR_OBJECT || expr->left->kind != EXPR_BINARY ||
	    expr->left->op != OP_ADD || expr->left->right->kind != EXPR_CONSTANT)
		return NULL;

	const struct expr *record = expr->left->left;
	const struct type *type = type_resolve(record->type);
	const bool is_named = type->kind == TYPE_STRUCT && type->origin <= ORIGIN_LIBRARY &&
			      type->name && strcmp(type->name, tag) == 0;
	const struct member *member = is_named ? type_member(type, name) : NULL;

	return member && (uint64_t)member->value == expr->left->right->value ? record : NULL;
}

static const struct expr *equal(struct checker *checker, const struct expr *a, const struct expr *b)
{
	return comparison(checker, OP_EQUAL, true, a, b);
}

static const struct expr *cut_constant(struct checker *checker, const struct expr *text)
{
	struct expr cut = *text;

	cut.text = intern(checker->parser, text->text, TASK_NAME_LENGTH);
	return expr_new(checker, cut);
}

static const struct expr *cut_value(struct checker *checker, const struct expr *text)
{
	const struct type *integer = checker->parser->types.integer;
	const struct expr *items[] = { text, constant(checker, integer, 0),
				       constant(checker, integer, TASK_NAME_LENGTH) };
	const struct expr_list arguments = {
		arena_copy(&checker->parser->scratch, items, sizeof(items)), COUNT_OF(items)
	};

	return subroutine(checker, DIF_SUBR_SUBSTR, text->type, arguments);
}

/* NULL if a plain comparison says whether the two are equal. */
static const struct expr *is_called(struct checker *checker, const struct expr *name,
				    const struct expr *text)
{
	if (text->kind != EXPR_STRING || strlen(text->text) < TASK_NAME_LENGTH)
		return NULL;

	const struct type *integer = checker->parser->types.integer;
	const struct expr *bare = unwrapped(name);
	const struct expr *process = owner_of(bare, "psinfo", "pr_fname");
	const struct symbol *execname = symbol_find(checker->parser, SCOPE_GLOBAL, "execname");

	/* The runtime gives execname whole if the script spells it out elsewhere. */
	if (strlen(text->text) == TASK_NAME_LENGTH)
		return is_built_in(bare, "execname")
			       ? equal(checker, cut_value(checker, name), text)
			       : NULL;
	if (process && process->kind == EXPR_OBJECT && is_built_in(process->left, "curpsinfo") &&
	    execname && execname->variable.id == DIF_VAR_EXECNAME)
		return binary(checker, OP_LOGICAL_AND, integer,
			      equal(checker, name, cut_constant(checker, text)),
			      equal(checker,
				    variable_reference(checker, execname, (struct expr_list){ 0 }),
				    text));
	/* Of a thread or another process, no more than the 15 bytes can be known. */
	if (process || owner_of(bare, "lwpsinfo", "pr_name") || is_built_in(bare, "threadname"))
		return binary(checker, OP_LOGICAL_OR, integer, equal(checker, name, text),
			      equal(checker, name, cut_constant(checker, text)));
	return NULL;
}

const struct expr *string_comparison(struct checker *checker, enum op op, const struct expr *left,
				     const struct expr *right)
{
	const struct expr *match = NULL;

	if (op == OP_EQUAL || op == OP_NOT_EQUAL)
		match = left->kind == EXPR_STRING ? is_called(checker, right, left)
						  : is_called(checker, left, right);
	if (!match)
		return comparison(checker, op, true, left, right);
	return op == OP_EQUAL ? match : equal(checker, match, constant(checker, match->type, 0));
}
