/* Reaches inner() in ways that make its stack hard to walk. It has no frame pointers. */
#include <alloca.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>

#include "tests/programs/target.h"

static volatile long sink;

PROBED void inner(void)
{
	sink += getppid();
}

PROBED int compare(const void *a, const void *b)
{
	inner();
	return *(const int *)a - *(const int *)b;
}

PROBED void through_libc(void)
{
	int numbers[] = { 2, 1 };

	qsort(numbers, 2, sizeof(*numbers), compare);
	sink += numbers[0];
}

PROBED void on_signal(int number)
{
	inner();
	sink += number;
}

PROBED void through_handler(void)
{
	static char memory[1 << 16];
	const stack_t stack = { .ss_sp = memory, .ss_size = sizeof(memory) };
	const struct sigaction action = { .sa_handler = on_signal, .sa_flags = SA_ONSTACK };

	REQUIRE(sigaltstack(&stack, NULL) == 0 && sigaction(SIGUSR1, &action, NULL) == 0);
	REQUIRE(raise(SIGUSR1) == 0);
}

/* Its frame is both realigned and of a size that is known only as it runs. */
PROBED void through_odd_frame(void)
{
	_Alignas(256) volatile char aligned[8] = "";
	volatile char *more = alloca((size_t)sink % 64 + 64);

	more[0] = aligned[0];
	inner();
	sink += more[0];
}

PROBED void *worker(void *unused)
{
	inner();
	sink++;
	return unused;
}

PROBED void through_thread(void)
{
	pthread_t thread;

	REQUIRE(pthread_create(&thread, NULL, worker, NULL) == 0 &&
		pthread_join(thread, NULL) == 0);
}

PROBED void descend(int depth)
{
	if (depth > 0)
		descend(depth - 1);
	else
		inner();
	sink++;
}

PROBED void through_recursion(void)
{
	descend(499);
	sink++;
}

/* As a JIT compiler does: the code has a frame pointer, no table, and a name in the perf map. */
PROBED void through_generated(void)
{
	/* push %rbp; mov %rsp, %rbp; call *%rdi; pop %rbp; ret */
	static const unsigned char bytes[] = { 0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3 };
	void *code = mmap(NULL, sizeof(bytes), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			  -1, 0);
	char path[64];

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());

	FILE *map = fopen(path, "wxe");

	REQUIRE(map && code != MAP_FAILED);
	fprintf(map, "%p 8 replaced\n%p 8 JS:hot \033loop\n", code, code);
	fclose(map);
	puts(path);
	memcpy(code, bytes, sizeof(bytes));
	REQUIRE(mprotect(code, sizeof(bytes), PROT_READ | PROT_EXEC) == 0);
	((void (*)(void (*)(void)))code)(inner);
	sink++;
}

int main(int argc, char **argv)
{
	static const struct mode modes[] = {
		{ "libc", through_libc },
		{ "handler", through_handler },
		{ "odd", through_odd_frame },
		{ "thread", through_thread },
		{ "deep", through_recursion },
		{ "generated", through_generated },
		{ NULL, NULL },
	};

	(void)argc;
	return run_mode(modes, argv);
}
