/* Calls inner() from code that is gone, or out of reach, by the time that its stack is printed. */
#include <dlfcn.h>
#include <signal.h>
#include <stdint.h>
#include <sys/wait.h>

#include "tests/programs/target.h"

#define CHILDREN 20
#define ROUNDS 3

static char **operands;
static volatile long sink;
static volatile sig_atomic_t has_enough;

PROBED long inner(void)
{
	return sink += getppid();
}

static void on_enough(int number)
{
	has_enough = number;
}

static long spin_until_told(void)
{
	for (has_enough = 0; !has_enough;)
		sink++;
	return 0;
}

static uintptr_t visit(const char *path, const char *name, long (*callback)(void))
{
	void *library = dlopen(path, RTLD_NOW);
	long (*function)(long (*)(void));

	REQUIRE(library && (function = (long (*)(long (*)(void)))dlsym(library, name)));
	function(callback);
	REQUIRE(dlclose(library) == 0);
	return (uintptr_t)function;
}

static void alternate(long (*callback)(void))
{
	/* Unrolled, the loop would have more call sites. */
	for (volatile int i = 0; i < ROUNDS; i++) {
		const uintptr_t first = visit(operands[0], "in_first", callback);

		inner();
		REQUIRE(visit(operands[1], "in_second", callback) == first);
		inner();
	}
}

PROBED void swap(void)
{
	alternate(inner);
	sink++;
}

static void swap_busily(void)
{
	signal(SIGUSR1, on_enough);
	alternate(spin_until_told);
}

static void load_once(void)
{
	visit(operands[0], "in_first", inner);
}

PROBED void in_child(void)
{
	inner();
	sink++;
}

static void breed(void)
{
	for (int i = 0; i < CHILDREN; i++) {
		int status;

		if (fork() == 0) {
			in_child();
			_exit(i % 2 ? execl("/proc/self/exe", "moves", "once", NULL) : 0);
		}
		REQUIRE(wait(&status) > 0 && status == 0);
	}
}

static void become(void)
{
	in_child();
	REQUIRE(execl(operands[0], operands[0], "once", NULL) == 0);
}

PROBED __attribute__((noreturn)) void leave(int unused)
{
	(void)unused;
	inner();
	_exit(0);
}

/* The call is its last instruction, and the next function follows at once. */
void ends_in_call(void);
__asm__(".text\n"
	".globl ends_in_call, innocent\n"
	".type ends_in_call, @function\n"
	".type innocent, @function\n"
	"ends_in_call: .cfi_startproc\n"
	"sub $8, %rsp\n"
	".cfi_def_cfa_offset 16\n"
	"call leave\n"
	".cfi_endproc\n"
	".size ends_in_call, . - ends_in_call\n"
	"innocent: ud2\n"
	".size innocent, . - innocent\n"
	".globl faulty\n"
	".type faulty, @function\n"
	".fill 8, 1, 0x90\n"
	"faulty: ud2\n"
	".size faulty, . - faulty\n");

void faulty(void);

static void trap_at_start(void)
{
	signal(SIGILL, leave);
	faulty();
}

int main(int argc, char **argv)
{
	static const struct mode modes[] = {
		{ "swap", swap },
		{ "swap-busily", swap_busily },
		{ "load", load_once },
		{ "breed", breed },
		{ "once", in_child },
		{ "become", become },
		{ "noreturn", ends_in_call },
		{ "trap", trap_at_start },
		{ NULL, NULL },
	};

	operands = argv + (argc > 2 ? 2 : argc);
	return run_mode(modes, argv);
}
