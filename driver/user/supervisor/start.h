/* How the library starts a supervisor: the process that holds one target and its descendants. */
#ifndef DRIVER_USER_SUPERVISOR_START_H
#define DRIVER_USER_SUPERVISOR_START_H

#include <stdbool.h>
#include <sys/types.h>

/* Where a command is held: the values of the option evaltime. */
enum hold_point { HOLD_EXEC, HOLD_PREINIT, HOLD_POSTINIT, HOLD_MAIN };

/* A command to start, or else a process to attach to. */
struct assignment {
	const char *file;
	char *const *argv;
	char *const *envp; /* NULL for ours */
	enum hold_point hold_point;
	pid_t pid;
	pid_t tracer;
	bool may_only_watch; /* if ptrace is refused, since the kernel can fire its probes */
};

/*
 * Starts one on its ends of the two sockets of protocol.h. It is not the caller's child, and it
 * ends when the first socket closes. Returns -1 and sets errno on failure.
 */
int supervisor_start(const struct assignment *assignment, int requests, int events);

#endif
