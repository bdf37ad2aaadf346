/* The state behind dtrace_hdl_t, and what every part of the library needs from it. */
#ifndef LIBDTRACE_HANDLE_H
#define LIBDTRACE_HANDLE_H

#include <dtrace.h>
#include <dtrace/ext.h>
#include <stdbool.h>

#include "base/buffer.h"
#include "base/error.h"
#include "base/macros.h"
#include "dof/program.h"

struct compiler;

struct dtrace_hdl {
	int open_flags; /* DTRACE_O_* */
	struct compiler *compiler;
	pid_t target;				/* $target, or 0 while there is none */
	dtrace_optval_t options[DTRACEOPT_MAX]; /* DTRACEOPT_UNSET unless set or defaulted */
};

/* Sends a request to the driver. Returns -1 with errno set, and leaves the handle's error alone. */
int handle_ioctl(dtrace_hdl_t *dtp, int request, void *argument);

/*
 * Each of these sets what dtrace_errno() and dtrace_errmsg() report, and returns -1. error is an
 * errno value or an EDT_* number. A message may have several lines, and has no final newline.
 */
int handle_fail(dtrace_hdl_t *dtp, int error, const char *format, ...) PRINTF_LIKE(3, 4);
/* With the error's standard message. */
int handle_fail_code(dtrace_hdl_t *dtp, int error);
/* Straight after a failed request: with errno, and the driver's own explanation. */
int handle_fail_driver(dtrace_hdl_t *dtp);

/* The name of each option in turn, compile-time ones aside; NULL past the last. */
const char *option_name(size_t index);

/*
 * Wraps a compiled program, of which it takes ownership even when it fails. code is malloc'ed, and
 * is released with arena_free() and free(). Only the attributes in info are read.
 */
dtrace_prog_t *program_adopt(dtrace_hdl_t *dtp, struct dof_program *code,
			     const dtrace_proginfo_t *info);

#endif
