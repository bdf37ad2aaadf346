/* Appends recorded values to the output's text, as JSON. */
#ifndef LIBDTRACE_FORMATS_JSON_VALUES_H
#define LIBDTRACE_FORMATS_JSON_VALUES_H

#include "dof/program.h"
#include "libdtrace/value.h"

void json_string(struct buffer *text, const char *string);
/* Moves what is in the scratch buffer, as a string. */
void json_scratch(dtrace_hdl_t *dtp);
void json_bytes(struct buffer *text, struct value value);
/* By its action and its flags. */
void json_value(dtrace_hdl_t *dtp, struct value value);
/* For print(). type is an index into the program's types. */
void json_typed(struct buffer *text, const struct dof_program *program, uint32_t type,
		struct value value);

#endif
