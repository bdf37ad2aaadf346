/* Appends text and integers, padded to a width: on the right if the width is negative. */
#ifndef LIBDTRACE_OUTPUT_FIELDS_H
#define LIBDTRACE_OUTPUT_FIELDS_H

#include <stdint.h>

#include "base/buffer.h"

/* Pads what was appended since start. */
void pad_field(struct buffer *text, size_t start, int width);
void print_padded(struct buffer *text, const char *bytes, size_t length, int width);
/* As "%*lld", "%*llu" and "%*llx" would, and several times faster. */
void print_decimal(struct buffer *text, int64_t number, int width);
void print_unsigned(struct buffer *text, uint64_t number, int width);
void print_hexadecimal(struct buffer *text, uint64_t number, int width);

#endif
