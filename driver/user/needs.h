/* What a script's clauses read, so that a target pays only for what the script names. */
#ifndef DRIVER_USER_NEEDS_H
#define DRIVER_USER_NEEDS_H

#include <stdint.h>

struct driver;
struct error;
struct image;

enum need {
	NEEDS_ERRNO = 1,
	NEEDS_STACK = 2,
	NEEDS_PSINFO = 4,
	NEEDS_THREAD_NAME = 8,
	NEEDS_STOP = 16, /* for memory or files, which a running thread may change at any moment */
	NEEDS_EXECNAME = 32,
};

/* Those of the clauses on each kind of probe, as bits of enum need. */
struct needs {
	uint32_t in_process; /* pid and static probes */
	uint32_t of_proc;
	uint32_t of_profile;
	uint32_t of_any;
};

/* Adds to needs. */
int needs_find(const struct driver *driver, const struct image *image, struct needs *needs,
	       struct error *error);

#endif
