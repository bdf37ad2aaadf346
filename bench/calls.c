/*
 * Calls getppid as many times as its first argument says, and prints the nanoseconds of real time
 * that each call took. The second says how many calls to make before those, untimed.
 */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "bench/clock.h"

static double time_calls(long count)
{
	const double start = milliseconds();

	for (long i = 0; i < count; i++)
		getppid();
	return (milliseconds() - start) * 1e6;
}

int main(int argc, char **argv)
{
	if (argc != 3)
		return 2;

	const long count = strtol(argv[1], NULL, 10);

	time_calls(strtol(argv[2], NULL, 10));
	printf("ns %.2f\n", time_calls(count) / (double)count);
	return 0;
}
