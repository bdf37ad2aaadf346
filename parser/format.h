/*
 * The syntax of printf and printa formats. The compiler checks arguments against a format, and
 * the consumer prints records through it; both walk it with this.
 */
#ifndef PARSER_FORMAT_H
#define PARSER_FORMAT_H

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

enum format_flag {
	FORMAT_ALTERNATE = 1 << 0,	   /* # */
	FORMAT_ZERO_PAD = 1 << 1,	   /* 0 */
	FORMAT_LEFT = 1 << 2,		   /* - */
	FORMAT_PLUS = 1 << 3,		   /* + */
	FORMAT_SPACE = 1 << 4,		   /* a space */
	FORMAT_GROUP = 1 << 5,		   /* ' */
	FORMAT_AGGREGATION = 1 << 6,	   /* @ */
	FORMAT_WIDTH_ARGUMENT = 1 << 7,	   /* * */
	FORMAT_PRECISION_ARGUMENT = 1 << 8 /* .* */
};

enum { FORMAT_ABSENT = -1, FORMAT_POINTER_WIDTH = 16, FORMAT_WIDTH_MAX = 1 << 20 };

/* Literal text, then at most one conversion. "%%" comes back as text that ends in '%'. */
struct format_piece {
	const char *text;
	size_t text_length;
	uint32_t flags;
	int32_t width;	   /* or FORMAT_ABSENT; '?' reads as FORMAT_POINTER_WIDTH */
	int32_t precision; /* or FORMAT_ABSENT */
	char size[3];	   /* "", "h", "l", "ll", "L" or "w" */
	char conversion;   /* 0 when the piece is text only */
};

/*
 * Reads the piece at *cursor and moves past it; a conversion's letter is then (*cursor)[-1].
 * Returns 1 for a piece, 0 at the end, and -1 for a malformed or unknown conversion.
 * The message then continues a sentence that starts "format conversion #N ".
 */
int format_next(const char **cursor, struct format_piece *piece, struct error *error);

#endif
