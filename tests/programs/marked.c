/* A program with static probes. */
#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/programs/note.h"
#include "tests/programs/target.h"

enum { THREADS = 4, SALES = 10000, CHILDREN = 20 };

SEMAPHORE wanted;

static void written_operands(void)
{
	__asm__ volatile(SITE("sizes", "0",
			      "-1@%%al 1@%%al -1@%%ah -2@%%ax 2@%%ax -4@%%eax 4@%%eax 8@%%rax "
			      "-8@$-0x10 %%rax 8f@%%rax -4@$12")::"a"(0x1fffffefdL));
	__asm__ volatile(SITE("lost", "0", "-4@$7 -4@no_such_symbol(%%rip) 8@8(%%rax)")::"a"(0L));
}

PROBED void offer(const char *text)
{
	if (wanted)
		__asm__ volatile(SITE("made__offer", "wanted", "8@%0")::"r"(text) : "memory");
}

static void *sell_many(void *unused)
{
	for (int i = 0; i < SALES; i++)
		offer("tea");
	return unused;
}

static void threads(void)
{
	pthread_t workers[THREADS];

	for (int i = 0; i < THREADS; i++)
		REQUIRE(pthread_create(&workers[i], NULL, sell_many, NULL) == 0);
	for (int i = 0; i < THREADS; i++)
		pthread_join(workers[i], NULL);
}

static void serve(void)
{
	char line[64];

	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	puts("ready");
	while (fgets(line, sizeof(line), stdin)) {
		line[strcspn(line, "\n")] = '\0';
		offer(line);
		printf("%s %d\n", line, wanted);
	}
}

static void reap(pid_t child)
{
	int status;

	REQUIRE(child > 0 && waitpid(child, &status, 0) == child && status == 0);
}

static int offer_shared(void *text)
{
	offer(text);
	return 0;
}

/* A child that shares our memory must leave our patches alone. */
static void family(void)
{
	static _Alignas(16) char stack[65536];

	for (int i = 0; i < CHILDREN; i++) {
		pid_t child = fork();

		if (child == 0) {
			offer("child");
			if ((child = fork()) == 0)
				offer("grandchild");
			else
				reap(child);
			_exit(0);
		}
		offer("parent");
		reap(child);
	}
	reap(clone(offer_shared, stack + sizeof(stack), CLONE_VM | SIGCHLD, "sharer"));
	offer("parent");
}

/* The children die at all stages of being patched. */
static void cull(void)
{
	for (int i = 0; i < 5 * CHILDREN; i++) {
		const pid_t child = fork();

		if (child == 0)
			pause();
		usleep((useconds_t)(i * 30));
		REQUIRE(child > 0 && kill(child, SIGKILL) == 0 && waitpid(child, NULL, 0) == child);
		offer("parent");
	}
}

static void again(void)
{
	offer("tea");
	execl("/proc/self/exe", "marked", "threads", NULL);
	REQUIRE(!"exec");
}

/* At the first line, forks a child that goes on serving. */
static void hand_over(void)
{
	char line[64];

	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	puts("ready");
	REQUIRE(fgets(line, sizeof(line), stdin));

	const pid_t child = fork();

	if (child != 0) {
		reap(child);
		return;
	}
	printf("child %d\n", getpid());
	serve();
	_exit(0);
}

static void load_twice(void)
{
	for (int i = 0; i < 2; i++) {
		void *library = dlopen("libmarked.so", RTLD_NOW);

		REQUIRE(library && dlclose(library) == 0);
	}
}

int main(int argc, char **argv)
{
	static const struct mode modes[] = {
		{ "written", written_operands },
		{ "threads", threads },
		{ "serve", serve },
		{ "load", load_twice },
		{ "family", family },
		{ "again", again },
		{ "cull", cull },
		{ "hand-over", hand_over },
		{ NULL, NULL },
	};

	(void)argc;
	return run_mode(modes, argv);
}
