/* A program with static probes. */
#include <dlfcn.h>
#include <pthread.h>
#include <sys/prctl.h>

#include "tests/programs/note.h"
#include "tests/programs/target.h"

enum { THREADS = 4, SALES = 10000 };

volatile unsigned short wanted;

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
		{ "written", written_operands }, { "threads", threads }, { "serve", serve },
		{ "load", load_twice },		 { NULL, NULL },
	};

	(void)argc;
	return run_mode(modes, argv);
}
