/* Inlines and translators, as the grammar hands them over. */
#ifndef PARSER_DEFINITIONS_H
#define PARSER_DEFINITIONS_H

#include "parser/declare.h"

/* From here to the end of the definition, nodes outlive the source. */
void definition_begin(struct parser *parser);
void define_inline(struct parser *parser, const struct specifiers *specifiers,
		   const struct declarator *declarator, const struct node *body);
void define_translator(struct parser *parser, struct position position, const struct type *output,
		       const struct parameter *input, const struct node *members);

#endif
