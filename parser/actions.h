/* Turning statements into actions, and clauses into lists of them. */
#ifndef PARSER_ACTIONS_H
#define PARSER_ACTIONS_H

#include "parser/builtins.h"

/* actions.c */
/* A checked expression that stands as a statement. */
struct statement lower_statement(struct checker *checker, const struct expr *expr);
void add_action(const struct call *call, struct action action);
/* The action for stack(), sym() or one of their kin, as a statement or as part of a key. */
void lower_action(const struct call *outer, const struct expr *action);

/* aggregations.c */
void lower_aggregation(const struct call *outer, const struct expr *update);
/* clear(), normalize(), denormalize(), trunc() and printa(). */
void lower_clear(const struct call *call);
void lower_normalize(const struct call *call);
void lower_trunc(const struct call *call);
void lower_printa(const struct call *call);

/* conversions.c */
/* Checks a printf-like call's arguments from the second on, and returns the format to store. */
const char *check_printf_format(const struct call *call, const char *format);
const char *check_printa_format(const struct call *call, const char *format, struct signature key);

/* branches.c */
/* Fills in the parts of a clause from its predicate, which may be NULL, and its statements. */
void check_clause_body(struct checker *checker, const struct node *clause,
		       struct checked_clause *checked);

/* ordering.c */
/* Fails unless speculate() and commit() stand where they may. */
void check_action_order(struct checker *checker, const struct clause_part *part);
/* Fails unless the statement may follow a speculate() in an earlier part. */
void check_after_speculate(struct checker *checker, const struct statement *statement);

/* What a speculation can do with a statement. */
enum statement_kind {
	STATEMENT_NEUTRAL,   /* nothing: it runs alike with or without one */
	STATEMENT_RECORDS,   /* hold its record */
	STATEMENT_IMMEDIATE, /* it takes effect at once, so it cannot be speculative */
};

enum statement_kind kind_of_statement(const struct statement *statement);

#endif
