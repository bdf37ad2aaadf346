/* Macro arguments and variables ($1, $$1, $pid, $target), and the probe descriptions they fill. */
#ifndef PARSER_MACROS_H
#define PARSER_MACROS_H

#include "parser/ast.h"

/* The text of a macro, given with its dollar signs. $target has none until the program loads. */
const char *macro_value(struct parser *parser, struct position position, const char *macro);
/* For $target, $pid and the others that the loader fills in; else NULL. name has no '$'. */
struct node *late_macro_node(struct parser *parser, struct position position, const char *name,
			     bool as_string);
/* Fails if the source ignored one of its arguments. */
void check_arguments_used(struct parser *parser);

/* Replaces every macro but $target. */
const char *expand_description(struct parser *parser, struct position position, const char *text);
/* Splits a NODE_PROBE into fields, which last as long as the checked clause. */
struct probe_name split_description(struct parser *parser, const struct node *description);

#endif
