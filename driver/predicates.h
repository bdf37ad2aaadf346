/* What can be told about a predicate without running it. */
#ifndef DRIVER_PREDICATES_H
#define DRIVER_PREDICATES_H

#include <stdbool.h>
#include <sys/dtrace.h>
#include <sys/types.h>

/*
 * True if the predicate is sure to be false in a thread that has no self-> variables, and belongs
 * to neither the target nor its descendants. It must have been verified, and may be NULL.
 */
bool predicate_excludes_others(const dtrace_difo_t *predicate, pid_t target);

#endif
