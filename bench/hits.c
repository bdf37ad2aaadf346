/*
 * Calls f as many times as its first argument says, or getppid if there is a second, and prints the
 * nanoseconds that each call took.
 */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

/* It starts with a push, which the kernel emulates: the best case for a uprobe. */
long f(long a, long b);
__asm__(".text\n.p2align 4\n.globl f\n.type f,@function\n"
	"f: push %rbx\n"
	"lea (%rdi,%rsi),%rbx\n"
	"mov %rbx,%rax\n"
	"add $1,%rax\n"
	"pop %rbx\n"
	"ret\n"
	".size f,.-f\n");

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
	return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

int main(int argc, char **argv)
{
	long count = argc > 1 ? strtol(argv[1], NULL, 10) : 1;
	double start = now();

	for (long i = 0; i < count; i++)
		if (argc > 2 ? getppid() < 0 : f(i, 1) != i + 2)
			return 1;
	printf("ns %.2f\n", (now() - start) / (double)count);
	return 0;
}
