/*
 * A clause's predicate and statements. DIF cannot skip an action, so a clause with if statements
 * becomes a row of parts. Each has a number, and runs only if a hidden clause-local variable holds
 * that number; its last act is to store the number of the part to run next. After a fault the
 * variable is never advanced, so the rest of the clause is skipped as it would be in a plain one.
 *
 * speculate() reaches only to the end of its part. So a second hidden variable keeps its argument,
 * and each later part that records starts with a speculate() of its own. If it depends on the path
 * where such a part's records belong, the part is compiled once for each destination.
 */
#include "base/step_variable.h"
#include "parser/actions.h"

/* No script can spell these names. */
#define SPECULATION_VARIABLE "%speculation"
#define CLOSED_VARIABLE "%closed"

/* Where records go. The speculation variable is then 0, the id, or minus the id. */
enum destination { TO_OUTPUT = 1, TO_SPECULATION = 2, TO_NOWHERE = 4 };

struct body {
	struct checker *checker;
	const struct node *clause;
	struct checked_clause *checked;
	const struct expr *predicate;
	bool has_branches;
	bool uses_speculation_variable;
	unsigned int destinations; /* those that are possible at the statement in hand */
	/* Of the last part: those possible at its start, and what its statements are */
	unsigned int part_destinations;
	enum statement_kind part_kind;
};

static const struct expr *hidden_variable(struct checker *checker, const char *name)
{
	struct parser *parser = checker->parser;
	const struct symbol *symbol = symbol_find(parser, SCOPE_CLAUSE, name);

	if (!symbol)
		symbol = symbol_define(parser, checker->position, SYMBOL_VARIABLE, SCOPE_CLAUSE,
				       name, parser->types.integer);
	return variable_reference(checker, symbol, (struct expr_list){ 0 });
}

static const struct expr *set_hidden(struct checker *checker, const char *name,
				     const struct expr *value)
{
	return assignment(checker, hidden_variable(checker, name), value);
}

static const struct expr *number(struct checker *checker, uint64_t value)
{
	return constant(checker, checker->parser->types.integer, value);
}

static const struct expr *choice(struct checker *checker, const struct expr *condition,
				 const struct expr *yes, const struct expr *no)
{
	return expr_new(checker, (struct expr){ .kind = EXPR_CHOICE,
						.type = yes->type,
						.left = condition,
						.right = yes,
						.otherwise = no });
}

/*
 * Steps count from 1. They are never reused, because ERROR's clauses share the variable with the
 * one that faulted.
 */
static const struct expr *new_step(struct checker *checker)
{
	return number(checker, ++checker->parser->steps_used);
}

/* ---- Parts ---- */

static struct clause_part *last_part(const struct body *body)
{
	return &body->checked->parts.items[body->checked->parts.count - 1];
}

static void append(const struct body *body, struct statement statement)
{
	arena_push(&body->checker->parser->scratch, &last_part(body)->statements, statement);
}

static void append_action(const struct body *body, struct action action)
{
	struct statement statement = { 0 };

	add_action(&(struct call){ .checker = body->checker, .statement = &statement }, action);
	append(body, statement);
}

static void append_effect(const struct body *body, const struct expr *expr)
{
	append(body, lower_statement(body->checker, expr));
}

static void append_part(const struct body *body, const struct expr *predicate)
{
	arena_push(&body->checker->parser->scratch, &body->checked->parts,
		   (struct clause_part){ .predicate = predicate });
}

/* A statement whose record nobody is to see may still assign, or fault. */
static void append_unrecorded(const struct body *body, const struct statement *statement)
{
	VECTOR_EACH (action, &statement->actions) {
		if (action->value)
			append_effect(body, action->value);
	}
}

/* test compares the speculation variable with 0, and is true when destination applies. */
static void copy_part(const struct body *body, const struct clause_part *part,
		      enum destination destination, enum op test)
{
	struct checker *checker = body->checker;
	const struct expr *id = hidden_variable(checker, SPECULATION_VARIABLE);

	if (!(body->part_destinations & destination))
		return;
	append_part(body, binary(checker, OP_LOGICAL_AND, id->type, part->predicate,
				 comparison(checker, test, true, id, number(checker, 0))));
	if (destination == TO_SPECULATION)
		append_action(body, (struct action){ .kind = DTRACEACT_SPECULATE, .value = id });
	VECTOR_EACH (statement, &part->statements) {
		if (destination == TO_NOWHERE && kind_of_statement(statement) == STATEMENT_RECORDS)
			append_unrecorded(body, statement);
		else
			append(body, *statement);
	}
	/* With no statements it would leave a record, as an empty clause does. */
	if (last_part(body)->statements.count == 0)
		body->checked->parts.count--;
}

static void end_part(const struct body *body)
{
	const struct clause_part part = *last_part(body);

	if (body->part_kind != STATEMENT_RECORDS)
		return;
	body->checked->parts.count--;
	/* The copy that can change the destination is last, so that only one of them runs. */
	copy_part(body, &part, TO_OUTPUT, OP_EQUAL);
	copy_part(body, &part, TO_NOWHERE, OP_LESS);
	copy_part(body, &part, TO_SPECULATION, OP_GREATER);
}

static void begin_part(struct body *body, const struct expr *step)
{
	struct checker *checker = body->checker;

	end_part(body);
	append_part(body, comparison(checker, OP_EQUAL, false,
				     hidden_variable(checker, STEP_VARIABLE), step));
	body->part_destinations = body->destinations;
	body->part_kind = STATEMENT_NEUTRAL;
}

static void go_to(const struct body *body, const struct expr *step)
{
	append_effect(body, set_hidden(body->checker, STEP_VARIABLE, step));
}

/* ---- Statements ---- */

/* After a speculate() in an earlier part, records do not share a part with what cannot be held. */
static void choose_part(struct body *body, const struct statement *statement)
{
	const enum statement_kind kind = kind_of_statement(statement);

	if (body->part_destinations == TO_OUTPUT || kind == STATEMENT_NEUTRAL)
		return;
	if (body->destinations == TO_SPECULATION)
		check_after_speculate(body->checker, statement);
	if (body->part_kind != STATEMENT_NEUTRAL && body->part_kind != kind) {
		const struct expr *step = new_step(body->checker);

		go_to(body, step);
		begin_part(body, step);
	}
	body->part_kind = kind;
}

/* If the id that was closed is the clause's own, later records are printed, or else discarded. */
static void follow_closing(struct body *body, bool commits)
{
	struct checker *checker = body->checker;
	const struct expr *id = hidden_variable(checker, SPECULATION_VARIABLE);
	const struct expr *is_own =
		comparison(checker, OP_EQUAL, true, id, hidden_variable(checker, CLOSED_VARIABLE));
	const struct expr *zero = number(checker, 0);
	const struct expr *closed =
		commits ? zero : binary(checker, OP_SUBTRACT, id->type, zero, id);

	append_effect(body, set_hidden(checker, SPECULATION_VARIABLE,
				       choice(checker, is_own, closed, id)));
	body->destinations |= commits ? TO_OUTPUT : TO_NOWHERE;
}

static void add_statement(struct body *body, const struct expr *expr)
{
	const struct statement statement = lower_statement(body->checker, expr);
	struct action *action = &statement.actions.items[0];

	choose_part(body, &statement);
	append(body, statement);
	if (!body->has_branches || !DTRACEACT_ISSPECULATIVE(action->kind))
		return;
	if (action->kind == DTRACEACT_SPECULATE) {
		action->value = set_hidden(body->checker, SPECULATION_VARIABLE, action->value);
		body->uses_speculation_variable = true;
		body->destinations = TO_SPECULATION;
		/* The rest of this part is held as it would be in a plain clause. */
		body->part_destinations = TO_OUTPUT;
	} else if (body->destinations & TO_SPECULATION) {
		action->value = set_hidden(body->checker, CLOSED_VARIABLE, action->value);
		follow_closing(body, action->kind == DTRACEACT_COMMIT);
	}
}

static const struct expr *check_condition(struct checker *checker, const struct node *node)
{
	const struct expr *condition = check_operand(checker, node);

	if (!type_is_scalar(condition->type))
		fail(checker->parser, node->position, D_PRED_SCALAR,
		     "predicate result must be of scalar type");
	return condition;
}

static void check_statements(struct body *body, const struct node *first);

/* Returns the destinations that are possible after the branch. */
static unsigned int check_branch(struct body *body, const struct node *first,
				 const struct expr *step, const struct expr *after)
{
	const unsigned int before = body->destinations;

	if (first) {
		begin_part(body, step);
		check_statements(body, first);
		go_to(body, after);
	}

	const unsigned int result = body->destinations;

	body->destinations = before;
	return result;
}

static void check_if(struct body *body, const struct node *node)
{
	struct checker *checker = body->checker;
	const struct expr *condition = check_condition(checker, node->left);
	const struct expr *after = new_step(checker);
	const struct expr *yes = node->right ? new_step(checker) : after;
	const struct expr *no = node->otherwise ? new_step(checker) : after;

	if (++checker->depth > NESTING_MAX)
		reject(checker, D_SYNTAX, "nesting exceeds the limit of %d levels", NESTING_MAX);
	go_to(body, choice(checker, condition, yes, no));

	const unsigned int if_yes = check_branch(body, node->right, yes, after);
	const unsigned int if_no = check_branch(body, node->otherwise, no, after);

	body->destinations = if_yes | if_no;
	begin_part(body, after);
	checker->depth--;
}

static void check_statements(struct body *body, const struct node *first)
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
	struct body *body = argument;

	parser->unit.region = "action list";
	body->checked->parts.count = 0;
	body->destinations = body->part_destinations = TO_OUTPUT;
	body->part_kind = STATEMENT_NEUTRAL;
	append_part(body, NULL);
	check_statements(body, body->clause->otherwise);
	end_part(body);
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

/* A hidden variable may still hold a number from an earlier firing. */
static const struct expr *reset_before(struct checker *checker, const char *name,
				       const struct expr *predicate)
{
	const struct expr *reset = set_hidden(checker, name, number(checker, 0));

	if (!predicate)
		predicate = number(checker, 1);
	return binary(checker, OP_COMMA, predicate->type, reset, predicate);
}

void check_clause_body(struct checker *checker, const struct node *clause,
		       struct checked_clause *checked)
{
	struct body body = { .checker = checker, .clause = clause, .checked = checked };

	NODE_EACH (node, clause->otherwise)
		body.has_branches |= node->kind == NODE_IF;
	check_in_either_order(&body);
	checker->parser->unit.region = NULL;
	if (body.uses_speculation_variable)
		body.predicate = reset_before(checker, SPECULATION_VARIABLE, body.predicate);
	if (body.has_branches)
		body.predicate = reset_before(checker, STEP_VARIABLE, body.predicate);
	checked->parts.items[0].predicate = body.predicate;
	/* A part with no statements would leave a record, as an empty clause does. */
	if (body.has_branches && last_part(&body)->statements.count == 0)
		checked->parts.count--;
	VECTOR_EACH (part, &checked->parts)
		check_action_order(checker, part);
}
