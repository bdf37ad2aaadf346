/*
 * hits COUNT [MODE]: calls f, or does what the mode says, COUNT times in each thread, and prints
 * the nanoseconds of a thread's CPU time that each call took.
 */
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define BODY "lea (%rdi,%rsi),%rbx\n"
#define TAIL "mov %rbx,%rax\n add $1,%rax\n pop %rbx\n ret\n"
#define SAVED "rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11"
#define RESTORED "r11, r10, r9, r8, rdi, rsi, rdx, rcx, rax"

/* It starts with a push, which the kernel emulates: the best case for a uprobe. */
long f(long a, long b);
__asm__(".text\n.p2align 4\n.globl f\n.type f,@function\n"
	"f: push %rbx\n" BODY TAIL ".size f,.-f\n");

/* The same with a bare trampoline, which saves the flags and nine registers and calls an empty
 * function. */
long patched(long a, long b);
__asm__(".text\n.p2align 4\n"
	"patched: jmp 1f\n"
	"2: " TAIL ".p2align 6\n"
	"1: lea -128(%rsp),%rsp\n"
	".irp r, " SAVED "\n push %\\r\n .endr\n"
	"lahf\n seto %al\n push %rax\n"
	"call 3f\n"
	"pop %rax\n add $0x7f,%al\n sahf\n"
	".irp r, " RESTORED "\n pop %\\r\n .endr\n"
	"lea 128(%rsp),%rsp\n"
	"push %rbx\n" BODY "jmp 2b\n"
	".p2align 4\n3: ret\n");

enum mode { PLAIN, BARE, GETPPID, THREADS, CLOCKS, MODE_COUNT };

struct loop {
	enum mode mode;
	long count;
	double nanoseconds;
};

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
	return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

static inline bool call(enum mode mode, long i)
{
	struct timespec time;

	if (mode == GETPPID)
		return getppid() >= 0;
	if (mode == CLOCKS) {
		clock_gettime(CLOCK_MONOTONIC, &time);
		clock_gettime(CLOCK_MONOTONIC, &time);
	}
	return (mode == BARE ? patched(i, 1) : f(i, 1)) == i + 2;
}

static void *run(void *argument)
{
	struct loop *loop = argument;
	const enum mode mode = loop->mode;
	const long count = loop->count;
	const double start = now();

	for (long i = 0; i < count; i++)
		if (!call(mode, i))
			exit(EXIT_FAILURE);
	loop->nanoseconds = (now() - start) / (double)count;
	return NULL;
}

int main(int argc, char **argv)
{
	static const char *const names[MODE_COUNT] = { "plain", "bare", "getppid", "threads",
						       "clocks" };
	struct loop first = { PLAIN, argc > 1 ? strtol(argv[1], NULL, 10) : 1, 0 };
	pthread_t thread;

	while (argc > 2 && strcmp(argv[2], names[first.mode]) != 0)
		if (++first.mode == MODE_COUNT)
			return EXIT_FAILURE;

	struct loop second = first;
	const int has_two = first.mode == THREADS;

	if (has_two && pthread_create(&thread, NULL, run, &second) != 0)
		return EXIT_FAILURE;
	run(&first);
	if (has_two && pthread_join(thread, NULL) != 0)
		return EXIT_FAILURE;
	printf("ns %.2f\n", (first.nanoseconds + second.nanoseconds) / (1 + has_two));
	return EXIT_SUCCESS;
}
