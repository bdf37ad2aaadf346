/* Writes shell commands in which certain values are text, whatever characters they hold. */
#ifndef LIBDTRACE_CONSUME_SHELL_H
#define LIBDTRACE_CONSUME_SHELL_H

#include "base/buffer.h"
#include "base/error.h"

/* Marks a value's place in an outline. No command can hold this byte. */
#define SHELL_GAP '\0'

/*
 * Turns an outline into a script for sh -c that takes the values as $1, $2 and so on. values holds
 * them one after another, each with its NUL. Fails with EINVAL for a place where a shell would
 * evaluate the value however it were quoted.
 */
int shell_script(struct buffer *script, const struct buffer *outline, const char *values,
		 struct error *error);

#endif
