/* A process that -c or -p names, when a kernel does the tracing: held, let go and watched. */
#ifndef DRIVER_DEV_PROCESS_H
#define DRIVER_DEV_PROCESS_H

#include <stdbool.h>

#include "driver/driver.h"

struct watched_process {
	pid_t pid;
	int descriptor; /* readable once it has ended */
	pid_t keeper;	/* its parent if it was spawned, or else 0 */
	int gate;	/* if it was spawned: it waits on this before it executes the command */
};

int process_spawn(struct watched_process *process, const struct driver_spawn *spawn,
		  struct error *error);
int process_grab(struct watched_process *process, pid_t pid, struct error *error);
void process_resume(const struct watched_process *process);
/* Says how it ended. Call this when the descriptor is readable. */
struct driver_event process_ending(const struct watched_process *process);
/* Kills it if it was spawned, and frees what it holds. */
void process_release(const struct watched_process *process);

#endif
