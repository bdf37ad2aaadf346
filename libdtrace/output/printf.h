/* Prints records through a printf or printa format. */
#ifndef LIBDTRACE_OUTPUT_PRINTF_H
#define LIBDTRACE_OUTPUT_PRINTF_H

#include "base/vector.h"
#include "libdtrace/output/fields.h"
#include "libdtrace/value.h"
#include "parser/format.h"

/* Parsed once, by dtrace_printf_create(). */
struct print_format {
	const char *text;
	VECTOR(struct format_piece) pieces;
};

/* The records that an action may take, from its own first one on. */
struct arguments {
	const dtrace_recdesc_t *records;
	size_t count;
	size_t taken;
	const char *data; /* what the records' offsets count from */
	size_t size;
};

/* False when none is left, or when the next does not lie within the data. */
bool arguments_take(struct arguments *arguments, struct value *value);
/* Whether the next record is of this kind, and of the same statement as the first. */
bool arguments_next_is(const struct arguments *arguments, dtrace_actkind_t action);

/*
 * Appends a piece's conversion, without its literal text. A conversion with '@' shows aggregate;
 * any other takes its value from arguments, as each '*' does.
 */
int print_conversion(dtrace_hdl_t *dtp, struct buffer *text, const struct format_piece *piece,
		     struct arguments *arguments, const dtrace_aggdata_t *aggregate);
int print_formatted(dtrace_hdl_t *dtp, struct buffer *text, const struct print_format *format,
		    struct arguments *arguments);

/* One line a frame, each indented and then padded on the left to width. */
void print_stack(dtrace_hdl_t *dtp, struct buffer *text, struct value stack, int indent, int width);

#endif
