/*
 * Answers a firing's questions about a live thread from /proc, with bare system calls. It serves
 * alike in the tracer, for a stopped thread, and inside a traced process. A pid of 0 means the
 * calling thread. It needs under 3 KB of stack, and holds a descriptor only during a call.
 */
#ifndef DRIVER_RUNTIME_PROCFS_H
#define DRIVER_RUNTIME_PROCFS_H

#include "driver/runtime/runtime.h"

/* Knows HOST_CPU, HOST_PPID, HOST_UID, HOST_GID, HOST_PROGENY_OF and HOST_VTIMESTAMP. */
uint64_t procfs_value(int pid, int tid, enum host_value which, uint64_t index);
/* Knows every object but the stacks. */
void procfs_describe(int pid, int tid, enum host_object which, uint64_t index, void *to,
		     size_t size);

#endif
