/* A script's bytes as editors save them: byte-order marks, and what cannot be text. */
#ifndef PARSER_SOURCE_H
#define PARSER_SOURCE_H

#include <stddef.h>

struct parser;

/* How many bytes at the start are a UTF-8 byte-order mark. */
size_t source_mark_length(const char *text, size_t size);
/* Drops any such mark from the current source, and fails if the rest is not a script. */
void prepare_source(struct parser *parser);

#endif
