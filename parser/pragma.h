/* Lines that start with '#': pragmas, and the line markers that the preprocessor leaves. */
#ifndef PARSER_PRAGMA_H
#define PARSER_PRAGMA_H

#include "parser/ast.h"

/* text is what follows the '#'. A line marker sets *line to the number of its own line. */
void run_directive(struct parser *parser, struct position position, const char *text,
		   uint32_t *line);
/* Carries out the pragmas about names, once the whole source has declared them. */
void apply_name_pragmas(struct parser *parser);

#endif
