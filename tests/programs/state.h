/* For programs that wait until another task has gone to sleep. */
#ifndef TESTS_PROGRAMS_STATE_H
#define TESTS_PROGRAMS_STATE_H

#include "tests/programs/target.h"

/* The first line of one of a task's files in /proc. It lasts until the next call. */
static inline const char *task_file(pid_t task, const char *name)
{
	static char line[512];

	snprintf(line, sizeof(line), "/proc/%d/%s", task, name);

	FILE *file = fopen(line, "r");

	REQUIRE(file && fgets(line, sizeof(line), file) && fclose(file) == 0);
	return line;
}

/* The number of the call that it sleeps in; or -1. The kernel tells only once it is off its CPU. */
static inline long call_asleep_in(pid_t task)
{
	const char *line = task_file(task, "syscall");

	return line[0] == 'r' ? -1 : strtol(line, NULL, 10);
}

#endif
