/* Runs a command, and prints the milliseconds that it took and its peak memory in kilobytes. */
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "bench/clock.h"

int main(int argc, char **argv)
{
	const double start = milliseconds();
	struct rusage usage;
	int status;
	pid_t pid;

	if (argc < 2 || posix_spawnp(&pid, argv[1], NULL, NULL, argv + 1, environ) != 0 ||
	    wait4(pid, &status, 0, &usage) < 0 || status != 0) {
		fputs("usage: the command failed\n", stderr);
		return EXIT_FAILURE;
	}
	printf("%.2f %ld\n", milliseconds() - start, usage.ru_maxrss);
	return EXIT_SUCCESS;
}
