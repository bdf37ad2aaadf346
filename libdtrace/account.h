/* The account of a run: a line for each thing that makes its results less than was asked for. */
#ifndef LIBDTRACE_ACCOUNT_H
#define LIBDTRACE_ACCOUNT_H

#include <dtrace/ext.h>
#include <stdbool.h>

#include "base/macros.h"
#include "base/table.h"

struct account {
	struct table lines; /* those that have been given, in the handle's arena */
	size_t omitted;	    /* for want of room */
	bool is_closed;
};

/* pid and signal are as in dtrace_shortfall_t. A line that has been given before is left out. */
void account_add(dtrace_hdl_t *dtp, pid_t pid, int signal, const char *format, ...)
	PRINTF_LIKE(4, 5);
/* Adds the lines that can be known only when the last records have been read. */
void account_close(dtrace_hdl_t *dtp);

#endif
