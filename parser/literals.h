/* The values of integer, character and string constants. Each takes the token's whole text. */
#ifndef PARSER_LITERALS_H
#define PARSER_LITERALS_H

#include "parser/ast.h"

struct node *integer_literal(struct parser *parser, struct position position, const char *text);
struct node *character_literal(struct parser *parser, struct position position, const char *text);
const char *string_literal(struct parser *parser, const char *text);

/* What a macro's text means as an integer with an optional sign; NULL if it is not one. */
struct node *macro_integer(struct parser *parser, struct position position, const char *macro,
			   const char *text);
/* What a macro's text means as a string: without enclosing quotes, and with escapes applied. */
const char *macro_string(struct parser *parser, const char *text);

/* The name under which "@" and "@name" are kept. */
const char *joined_strings(struct parser *parser, struct position position, const char *first,
			   const char *second);
const char *aggregation_name(struct parser *parser, const char *name);

#endif
