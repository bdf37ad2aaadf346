/*
 * pauses COMMAND...: runs the command with "-p" and our pid added, while this process calls into
 * libc without rest. Prints the milliseconds that the command took, and the longest in which we
 * stood still.
 */
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "bench/clock.h"

int main(int argc, char **argv)
{
	char own_pid[16], *words[argc + 2];
	double longest = 0;
	int status = 0;
	pid_t child;

	snprintf(own_pid, sizeof(own_pid), "%d", (int)getpid());
	memcpy(words, argv + 1, (size_t)(argc - 1) * sizeof(*words));
	memcpy(words + argc - 1, (char *[]){ "-p", own_pid, NULL }, 3 * sizeof(*words));
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	if (argc < 2 || posix_spawnp(&child, words[0], NULL, NULL, words, environ) != 0)
		return EXIT_FAILURE;

	const double start = milliseconds();

	for (double last = start; waitpid(child, &status, WNOHANG) == 0;) {
		const double now = milliseconds();

		if (now - last > longest)
			longest = now - last;
		last = now;
	}
	printf("%.2f %.2f\n", milliseconds() - start, longest);
	return status == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
