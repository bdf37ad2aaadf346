/*
 * A clause's predicate and statements. DIF cannot skip an action, so a clause with if statements
 * becomes a row of parts. Each has a number, and runs only if a hidden clause-local variable holds
 * that number; its last act is to store the number of the part to run next. After a fault the
 * variable is never advanced, so the rest of the clause is skipped as it would be in a plain one.
 */
#include "parser/actions.h"

/* No script can spell this name. */
#define STEP_VARIABLE "%step"

enum { NO_STEP = 0 };

struct body {
	struct checker *checker;
	const struct node *clause;
	struct checked_clause *checked;
	const struct expr *predicate;
};

static const struct expr *step_variable(struct checker *checker)
{
	struct parser *parser = checker->parser;
	const struct symbol *symbol = symbol_find(parser, SCOPE_CLAUSE, STEP_VARIABLE);

	if (!symbol)
		symbol = symbol_define(parser, checker->position, SYMBOL_VARIABLE, SCOPE_CLAUSE,
				       STEP_VARIABLE, parser->types.integer);
	return variable_reference(checker, symbol, (struct expr_list){ 0 });
}

/*
 * Numbers are never reused, because ERROR's clauses share the variable with the one that faulted.
 */
static const struct expr *new_step(struct checker *checker)
{
	return constant(checker, checker->parser->types.integer, ++checker->parser->steps_used);
}

static void add_statement(const struct body *body, const struct expr *expr)
{
	const struct statement statement = lower_statement(body->checker, expr);

	arena_push(&body->checker->parser->scratch,
		   &body->checked->parts.items[body->checked->parts.count - 1].statements,
		   statement);
}

static void begin_part(const struct body *body, const struct expr *step)
{
	struct checker *checker = body->checker;
	const struct expr *predicate =
		step ? comparison(checker, OP_EQUAL, false, step_variable(checker), step) : NULL;

	arena_push(&checker->parser->scratch, &body->checked->parts,
		   (struct clause_part){ .predicate = predicate });
}

static void go_to(const struct body *body, const struct expr *step)
{
	add_statement(body, assignment(body->checker, step_variable(body->checker), step));
}

static const struct expr *check_condition(struct checker *checker, const struct node *node)
{
	const struct expr *condition = check_operand(checker, node);

	if (!type_is_scalar(condition->type))
		fail(checker->parser, node->position, D_PRED_SCALAR,
		     "predicate result must be of scalar type");
	return condition;
}

static void check_statements(const struct body *body, const struct node *first);

static void check_branch(const struct body *body, const struct node *first, const struct expr *step,
			 const struct expr *after)
{
	if (first) {
		begin_part(body, step);
		check_statements(body, first);
		go_to(body, after);
	}
}

static void check_if(const struct body *body, const struct node *node)
{
	struct checker *checker = body->checker;
	const struct expr *condition = check_condition(checker, node->left);
	const struct expr *after = new_step(checker);
	const struct expr *yes = node->right ? new_step(checker) : after;
	const struct expr *no = node->otherwise ? new_step(checker) : after;

	if (++checker->depth > NESTING_MAX)
		reject(checker, D_SYNTAX, "nesting exceeds the limit of %d levels", NESTING_MAX);
	go_to(body, expr_new(checker, (struct expr){ .kind = EXPR_CHOICE,
						     .type = after->type,
						     .left = condition,
						     .right = yes,
						     .otherwise = no }));
	check_branch(body, node->right, yes, after);
	check_branch(body, node->otherwise, no, after);
	begin_part(body, after);
	checker->depth--;
}

static void check_statements(const struct body *body, const struct node *first)
{
	NODE_EACH (node, first) {
		body->checker->position = node->position;
		if (node->kind == NODE_IF)
			check_if(body, node);
		else
			add_statement(body, check_operand(body->checker, node));
	}
}

static void check_actions(struct parser *parser, void *argument)
{
	const struct body *body = argument;

	parser->unit.region = "action list";
	body->checked->parts.count = 0;
	begin_part(body, NULL);
	check_statements(body, body->clause->otherwise);
}

static void check_predicate(struct body *body)
{
	body->checker->parser->unit.region = "predicate";
	body->predicate = check_condition(body->checker, body->clause->right);
}

/* Either side may make the variables that the other reads, so the actions get the first try. */
static void check_in_either_order(struct body *body)
{
	struct parser *parser = body->checker->parser;
	const struct checker fresh = *body->checker;

	if (!body->clause->right) {
		check_actions(parser, body);
	} else if (attempt(parser, check_actions, body)) {
		check_predicate(body);
	} else if (parser->tag == D_IDENT_UNDEF || parser->tag == D_VAR_UNDEF) {
		*body->checker = fresh;
		check_predicate(body);
		check_actions(parser, body);
	} else {
		fail_again(parser);
	}
}

/* The variable may still hold a number from an earlier firing. */
static const struct expr *reset_before(struct checker *checker, const struct expr *predicate)
{
	const struct type *integer = checker->parser->types.integer;
	const struct expr *reset =
		assignment(checker, step_variable(checker), constant(checker, integer, NO_STEP));

	if (!predicate)
		predicate = constant(checker, integer, 1);
	return binary(checker, OP_COMMA, predicate->type, reset, predicate);
}

void check_clause_body(struct checker *checker, const struct node *clause,
		       struct checked_clause *checked)
{
	struct body body = { checker, clause, checked, NULL };

	check_in_either_order(&body);
	checker->parser->unit.region = NULL;

	const bool branches = checked->parts.count > 1;

	checked->parts.items[0].predicate =
		branches ? reset_before(checker, body.predicate) : body.predicate;
	/* A part with no statements would leave a record, as an empty clause does. */
	if (branches && checked->parts.items[checked->parts.count - 1].statements.count == 0)
		checked->parts.count--;
	VECTOR_EACH (part, &checked->parts)
		check_action_order(checker, part);
}
