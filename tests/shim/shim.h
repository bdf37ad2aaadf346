/*
 * A stand-in for the DTrace kernel of illumos or FreeBSD, for LD_PRELOAD. It takes one dialect,
 * holds images to a kernel's rules, and leaves the tracing to our driver on the simulator. Its
 * numbers and offsets are written out, not shared with driver/dev, so that a mistake there shows.
 *
 * SHIM_DIALECT   illumos or freebsd
 * SHIM_DEVICE    the path that it answers to
 * SHIM_LOG       optional: a file that gets a line for each request, and for each raise()
 * SHIM_EVENTS    optional: an event file, for the probes to fire
 * SHIM_OPTIONS   optional: how many options the kernel has
 */
#ifndef TESTS_SHIM_SHIM_H
#define TESTS_SHIM_SHIM_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/dtrace.h>

#include "dof/program.h"

struct kernel {
	bool is_freebsd;
	uint32_t option_count;
	uint64_t options_given;			/* a bit for each */
	dtrace_optval_t options[DTRACEOPT_MAX]; /* as it has them so far */
	struct driver *driver;
	uint64_t started; /* on the real clock; 0 before GO */
};

/* Takes illumos's requests and structs. Returns -1 and sets errno on failure. */
int kernel_request(struct kernel *kernel, int request, void *argument);

/* Puts our numbers in place of the dialect's. Returns the rule that the image breaks, or NULL. */
const char *loader_admit(struct kernel *kernel, dof_hdr_t *image);

/* Changes a program that is being enabled, so that our runtime runs it as a kernel would. */
void emulate_kernel(struct kernel *kernel, struct dof_program *program);

#endif
