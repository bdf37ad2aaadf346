/* The types of a traced program, as D types. */
#ifndef PARSER_FOREIGN_H
#define PARSER_FOREIGN_H

#include "base/signature.h"
#include "parser/parser.h"

/* Its pointers are userland ones. The tables are not trusted, and nothing of them is kept. */
const struct type *foreign_type(struct parser *parser, struct position position,
				const struct probe_signature *signature, uint32_t index);

#endif
