/*
 * The names that D starts with: types, variables, subroutines, actions and aggregating functions.
 */
#ifndef PARSER_BUILTINS_H
#define PARSER_BUILTINS_H

#include "parser/check.h"

enum { BUILTIN_PARAMETERS_MAX = 5 };

/* For the tables. ANY is a parameter that takes a value of any type. */
#define TAKES(...) .parameters = { __VA_ARGS__ }
#define TEXT "const char *"
#define ANY "@"

/* A call that stands as a statement, while it is turned into actions. */
struct call {
	struct checker *checker;
	struct statement *statement;
	const struct builtin *builtin;
	const char *name;
	struct expr_list arguments;
};

struct builtin {
	const char *name;
	uint32_t id;	  /* its number in DIF, or its kind of action */
	const char *type; /* of its value; NULL for void */
	const char *parameters[BUILTIN_PARAMETERS_MAX];
	uint8_t optional; /* how many of the last parameters may be left off */
	bool is_variadic;
	bool is_evolving;
	uint8_t since;				/* the minor version of D that added it */
	void (*lower)(const struct call *call); /* actions only */
};

struct builtin_table {
	const struct builtin *items;
	size_t count;
};

extern const struct builtin_table builtin_actions;
extern const struct builtin_table builtin_aggregators;

void define_builtins(struct parser *parser);
void define_extension(struct parser *parser, const struct extension *extension);

#endif
