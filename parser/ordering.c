/* The rules on what may follow speculate() and commit() in a clause. */
#include "parser/actions.h"

/* What the clause has done so far. */
struct history {
	bool speculates;
	bool commits;
	bool records;
};

static void check_commit(struct checker *checker, struct history *history)
{
	if (history->commits)
		reject(checker, D_COMM_COMM, "commit( ) may not follow commit( )");
	if (history->records)
		reject(checker, D_COMM_DREC, "commit( ) may not follow data-recording action(s)");
	history->commits = true;
}

static void check_speculate(struct checker *checker, struct history *history)
{
	if (history->speculates)
		reject(checker, D_SPEC_SPEC, "speculate( ) may not follow speculate( )");
	if (history->commits)
		reject(checker, D_SPEC_COMM, "speculate( ) may not follow commit( )");
	if (history->records)
		reject(checker, D_SPEC_DREC,
		       "speculate( ) may not follow data-recording action(s)");
	history->speculates = true;
}

static void check_aggregating(struct checker *checker, const struct history *history)
{
	if (history->commits)
		reject(checker, D_AGG_COMM, "aggregating actions may not follow commit( )");
	if (history->speculates)
		reject(checker, D_AGG_SPEC, "aggregating actions may not follow speculate( )");
}

static bool is_destructive(const struct action *action)
{
	return DTRACEACT_ISDESTRUCTIVE(action->kind) ||
	       (action->value && action->value->is_destructive);
}

static bool is_recorded(const struct action *action)
{
	return action->shape != RECORD_NOTHING && action->kind != DTRACEACT_DISCARD;
}

static void check_other(struct checker *checker, struct history *history,
			const struct action *action)
{
	if (history->speculates && is_destructive(action))
		reject(checker, D_ACT_SPEC, "destructive actions may not follow speculate( )");
	if (history->speculates && action->kind == DTRACEACT_EXIT)
		reject(checker, D_EXIT_SPEC, "exit( ) may not follow speculate( )");
	if (!is_recorded(action))
		return;
	if (history->commits)
		reject(checker, D_DREC_COMM, "data-recording actions may not follow commit( )");
	history->records |= !history->speculates;
}

static void check_statement(struct checker *checker, struct history *history,
			    const struct statement *statement)
{
	checker->position = statement->actions.items[0].position;
	if (statement->aggregation) {
		check_aggregating(checker, history);
		return;
	}
	VECTOR_EACH (action, &statement->actions) {
		if (action->kind == DTRACEACT_COMMIT)
			check_commit(checker, history);
		else if (action->kind == DTRACEACT_SPECULATE)
			check_speculate(checker, history);
		else
			check_other(checker, history, action);
	}
}

void check_action_order(struct checker *checker, const struct clause_part *part)
{
	struct history history = { 0 };

	VECTOR_EACH (statement, &part->statements)
		check_statement(checker, &history, statement);
}

void check_after_speculate(struct checker *checker, const struct statement *statement)
{
	check_statement(checker, &(struct history){ .speculates = true }, statement);
}

enum statement_kind kind_of_statement(const struct statement *statement)
{
	enum statement_kind kind = STATEMENT_NEUTRAL;

	VECTOR_EACH (action, &statement->actions) {
		if (statement->aggregation || is_destructive(action) ||
		    action->kind == DTRACEACT_EXIT || action->kind == DTRACEACT_COMMIT ||
		    action->kind == DTRACEACT_SPECULATE)
			return STATEMENT_IMMEDIATE;
		if (is_recorded(action))
			kind = STATEMENT_RECORDS;
	}
	return kind;
}
