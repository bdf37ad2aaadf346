/* Does what is hard for one engine or the other to follow, and calls visit() on the way. */
#include <asm/prctl.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <ucontext.h>

#include "tests/programs/target.h"

enum { MARK = -4242, PAGE = 4096, STACK_PAGES = 64, SPINS = 30000000 };

PROBED void visit(long step);
PROBED void spin(void);
PROBED void descend(int depth);

void visit(long step)
{
	__asm__ volatile("" : : "r"(step) : "memory");
}

void spin(void)
{
	for (volatile long i = 0; i < SPINS; i++)
		continue;
}

static void mark(long step)
{
	REQUIRE(syscall(SYS_lseek, MARK, step, 0) == -1);
}

static void run_thread(void *(*start)(void *))
{
	pthread_t thread;

	REQUIRE(pthread_create(&thread, NULL, start, NULL) == 0 && pthread_join(thread, NULL) == 0);
}

static volatile int turn;

static void *fail_otherwise(void *unused)
{
	while (turn != 1)
		continue;
	REQUIRE(close(-1) == -1);
	visit(3);
	turn = 2;
	return unused;
}

static void succeed(int signal)
{
	(void)signal;
	getppid();
}

static void errors(void)
{
	const struct sigaction action = { .sa_handler = succeed };
	sigset_t none, all;
	pthread_t thread;

	REQUIRE(chdir("/no/such/folder") == -1);
	visit(1);
	getppid();
	visit(2);
	REQUIRE(pthread_create(&thread, NULL, fail_otherwise, NULL) == 0);
	REQUIRE(chdir("/dev/null") == -1);
	turn = 1;
	while (turn != 2)
		continue;
	visit(4);
	spin();
	mark(5);
	REQUIRE(pthread_join(thread, NULL) == 0 && sigemptyset(&none) == 0 &&
		sigfillset(&all) == 0);
	REQUIRE(sigaction(SIGUSR1, &action, NULL) == 0 && sigprocmask(SIG_BLOCK, &all, NULL) == 0);
	REQUIRE(raise(SIGUSR1) == 0 && sigsuspend(&none) == -1);
	visit(6);
}

static void *call_exec(void *unused)
{
	mark(1);
	execl("/proc/self/exe", "awkward", "marks", NULL);
	return unused;
}

static void second_exec(void)
{
	run_thread(call_exec);
}

static void marks(void)
{
	mark(2);
}

static void calls_bpf(void)
{
	REQUIRE(syscall(SYS_bpf, -1, NULL, 0) == -1);
}

/* The 32-bit write(2), whose buffer /dev/null never reads. */
static void narrow_write(void)
{
	long result = 4;

	__asm__ volatile("int $0x80"
			 : "+a"(result)
			 : "b"(open("/dev/null", O_WRONLY)), "c"(0), "d"(12345)
			 : "r8", "r9", "r10", "r11");
	REQUIRE(result == 12345);
}

static char *stack;

/* The stack is shared memory, so what is dropped from the page tables is not lost. */
void descend(int depth)
{
	volatile char room[2 * PAGE];

	room[0] = 0;
	if (depth > 0) {
		descend(depth - 1);
	} else {
		REQUIRE(madvise(stack + (STACK_PAGES - 2) * PAGE, 2 * PAGE, MADV_DONTNEED) == 0);
		mark(0);
	}
	(void)room[0];
}

static void start_descent(void)
{
	descend(4);
}

static void absent_stack(void)
{
	ucontext_t inner, outer;

	stack = mmap(NULL, STACK_PAGES * PAGE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS,
		     -1, 0);
	REQUIRE(stack != MAP_FAILED && getcontext(&inner) == 0);
	inner.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = STACK_PAGES * PAGE };
	inner.uc_link = &outer;
	makecontext(&inner, start_descent, 0);
	REQUIRE(swapcontext(&outer, &inner) == 0);
}

/* Calls visit() with each number that it reads, and then prints that. "leave" ends the thread. */
static void *serve(void *unused)
{
	char line[32];
	pthread_t thread;

	while (fgets(line, sizeof(line), stdin)) {
		if (strcmp(line, "leave\n") == 0) {
			REQUIRE(pthread_create(&thread, NULL, serve, NULL) == 0);
			pthread_exit(unused);
		}
		visit(strtol(line, NULL, 10));
		printf("visited %s", line);
	}
	exit(0);
}

static void ready(void)
{
	puts("ready");
	serve(NULL);
}

static void locked(void)
{
	REQUIRE(mlockall(MCL_FUTURE) == 0);
	ready();
}

static void segment(void)
{
	static long words[8];

	REQUIRE(syscall(SYS_arch_prctl, ARCH_SET_GS, words) == 0);
	ready();
}

/* PR_SET_MDWE and PR_MDWE_REFUSE_EXEC_GAIN, which older kernels and headers lack. */
static void no_new_code(void)
{
	REQUIRE(syscall(SYS_prctl, 65, 1, 0, 0, 0) == 0 || errno == EINVAL);
	ready();
}

int main(int argc, char **argv)
{
	static const struct mode modes[] = {
		{ "errors", errors },
		{ "second-exec", second_exec },
		{ "marks", marks },
		{ "narrow-write", narrow_write },
		{ "calls-bpf", calls_bpf },
		{ "absent-stack", absent_stack },
		{ "serve", ready },
		{ "locked", locked },
		{ "segment", segment },
		{ "no-new-code", no_new_code },
		{ NULL, NULL },
	};

	if (argc == 3) {
		mark((long)strtoul(argv[2], NULL, 16));
		return 0;
	}
	return run_mode(modes, argv);
}
