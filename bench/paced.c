/*
 * Calls f(i, 1) for each i below its first argument, at the rate per second that the second gives,
 * or as fast as it can without one. Prints the rate that it reached.
 */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { CALLS_PER_LOOK = 64 };

/* It starts with a push, which the kernel emulates: the best case for a uprobe. */
void f(long a, long b);
__asm__(".text\n.p2align 4\n.globl f\n.type f,@function\n"
	"f: push %rbx\n"
	"lea (%rdi,%rsi),%rbx\n"
	"pop %rbx\n"
	"ret\n"
	".size f,.-f\n");

static double seconds(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

int main(int argc, char **argv)
{
	const long count = argc > 1 ? strtol(argv[1], NULL, 10) : 1;
	const double rate = argc > 2 ? strtod(argv[2], NULL) : 0;
	const double start = seconds();

	for (long i = 0; i < count; i++) {
		while (rate > 0 && i % CALLS_PER_LOOK == 0 && seconds() < start + (double)i / rate)
			continue;
		f(i, 1);
	}
	printf("rate %.0f\n", (double)count / (seconds() - start));
	return 0;
}
