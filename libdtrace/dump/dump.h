/*
 * Describes the images in a file. The description is first built as a tree of JSON values, and
 * both formats are printed from that, so they always say the same.
 */
#ifndef LIBDTRACE_DUMP_DUMP_H
#define LIBDTRACE_DUMP_DUMP_H

#include <dtrace/dof.h>

#include "base/buffer.h"
#include "base/error.h"

/* Fails with EINVAL, E2BIG or ENOMEM. */
int dump_file(struct buffer *out, const dtrace_dof_file_t *file, dtrace_dof_format_t format,
	      struct error *error);

#endif
