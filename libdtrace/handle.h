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
#include "libdtrace/account.h"
#include "libdtrace/aggregate/store.h"
#include "libdtrace/consume/consume.h"
#include "libdtrace/consume/descriptions.h"
#include "libdtrace/formats/formats.h"
#include "libdtrace/options.h"
#include "libdtrace/output/output.h"
#include "libdtrace/process.h"
#include "libdtrace/program.h"
#include "libdtrace/report.h"
#include "libdtrace/run.h"

struct compiler;
struct driver;

struct dtrace_hdl {
	struct arena arena; /* for what lasts until the handle is closed */
	int open_flags;	    /* DTRACE_O_* */

	/* Requests go to the caller's vector if there is one, and else to our own driver. */
	const dtrace_vector_t *vector;
	void *vector_argument;
	struct driver *driver;

	int error;
	struct buffer error_message; /* empty when the error's standard message says it all */

	struct compiler *compiler;
	pid_t target;				/* $target, or 0 while there is none */
	dtrace_optval_t options[DTRACEOPT_MAX]; /* DTRACEOPT_UNSET unless set or defaulted */
	struct settings settings;

	struct programs programs;
	struct processes processes;
	struct handlers handlers;
	struct run run;
	struct account account;
	struct descriptions descriptions;
	struct consumer consumer;
	struct aggregate_store aggregates;
	struct output output;
	struct formats formats;
};

/* Sends a request to the driver. Returns -1 with errno set, and leaves the handle's error alone. */
int handle_ioctl(dtrace_hdl_t *dtp, int request, void *argument);

/*
 * Each of these sets what dtrace_errno() and dtrace_errmsg() report, and returns -1. error is an
 * errno value or an EDT_* number. A message may have several lines, and has no final newline.
 */
int handle_fail(dtrace_hdl_t *dtp, int error, const char *format, ...) PRINTF_LIKE(3, 4);
/* With the error's standard message. dtp may be NULL. */
int handle_fail_code(dtrace_hdl_t *dtp, int error);
/* With what a lower layer reported. */
int handle_fail_error(dtrace_hdl_t *dtp, const struct error *error);
/* Straight after a failed request: with errno, and the driver's own explanation. */
int handle_fail_driver(dtrace_hdl_t *dtp);

/* The library's own name for an errno value that a request fails with. */
struct error_alias {
	int driver_error;
	int error;
};

/* The same, giving the error its alias if it has one. The list ends with a zeroed entry. */
int handle_fail_driver_as(dtrace_hdl_t *dtp, const struct error_alias *aliases);

/* Zeroed memory that lasts as long as the handle. NULL, with the handle failed, if it runs out. */
void *handle_alloc(dtrace_hdl_t *dtp, size_t size);

static inline bool only_compiles(const dtrace_hdl_t *dtp)
{
	return dtp->open_flags & DTRACE_O_NODEV;
}

static inline bool option_is_set(const dtrace_hdl_t *dtp, int option)
{
	return dtp->options[option] != DTRACEOPT_UNSET;
}

static inline dtrace_optval_t option_or(const dtrace_hdl_t *dtp, int option,
					dtrace_optval_t fallback)
{
	return option_is_set(dtp, option) ? dtp->options[option] : fallback;
}

#endif
