/* The print() action: a value shown member by member, with the names of its types. */
#ifndef LIBDTRACE_OUTPUT_TYPED_H
#define LIBDTRACE_OUTPUT_TYPED_H

#include "dof/program.h"
#include "libdtrace/value.h"

/* Whether more of a value may be shown, once it has taken this much text. */
bool typed_has_room(const struct buffer *text, struct value whole);
/* type is an index into the program's types. */
void print_typed(dtrace_hdl_t *dtp, struct buffer *text, const struct dof_program *program,
		 uint32_t type, struct value value);

#endif
