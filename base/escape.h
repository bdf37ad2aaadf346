/* Makes bytes from an untrusted source safe to show. */
#ifndef BASE_ESCAPE_H
#define BASE_ESCAPE_H

#include "base/buffer.h"

bool is_utf8(const char *text);

/* Appends text as it would stand between the quotes of a D literal: in ASCII, on one line. */
void escape_as_literal(struct buffer *out, const char *text, size_t length);
/*
 * Appends text as valid UTF-8, for a JSON library to quote. A byte that is no part of a character
 * becomes an octal escape, and so do DEL and the C1 controls, which JSON would let through.
 */
void escape_as_utf8(struct buffer *out, const char *text, size_t length);

#endif
