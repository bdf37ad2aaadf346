/*
 * At the same time, threads start threads, fork, run /bin/true and load the library that is named.
 * Prints how often they and their children have called getppid().
 */
#include <dlfcn.h>
#include <pthread.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/programs/target.h"

enum { ROUNDS = 150, CALLS = 20, PAGES = 16, PAGE = 4096 };

static atomic_bool is_done;
static atomic_long calls;
static const char *library;

static void *call(void *unused)
{
	for (int i = 0; i < CALLS; i++)
		getppid();
	calls += CALLS;
	return unused;
}

static void *start_threads(void *unused)
{
	pthread_t thread;

	while (!is_done)
		REQUIRE(pthread_create(&thread, NULL, call, NULL) == 0 &&
			pthread_join(thread, NULL) == 0);
	return unused;
}

static void reap(pid_t child)
{
	int status;

	REQUIRE(waitpid(child, &status, 0) == child && status == 0);
}

static void *run_programs(void *unused)
{
	char *nothing[] = { (char[]){ "true" }, NULL };
	pid_t child;

	while (!is_done) {
		REQUIRE(posix_spawn(&child, "/bin/true", NULL, NULL, nothing, nothing + 1) == 0);
		reap(child);
	}
	return unused;
}

static void *load(void *unused)
{
	while (!is_done) {
		void *handle = dlopen(library, RTLD_NOW);

		REQUIRE(handle && dlclose(handle) == 0);
	}
	return unused;
}

/* Its pages fill the gaps where its parent may have had trampolines since the fork. */
static _Noreturn void be_child(void)
{
	volatile char *pages[PAGES];

	for (int i = 0; i < PAGES; i++)
		pages[i] = mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	call(NULL);
	for (int i = 0; i < PAGES; i++)
		REQUIRE(*pages[i] == 0);
	_exit(0);
}

int main(int argc, char **argv)
{
	void *(*const chores[])(void *) = { start_threads, start_threads, run_programs, load };
	pthread_t threads[sizeof(chores) / sizeof(*chores)];

	REQUIRE(argc == 2);
	library = argv[1];
	for (size_t i = 0; i < sizeof(threads) / sizeof(*threads); i++)
		REQUIRE(pthread_create(&threads[i], NULL, chores[i], NULL) == 0);
	for (int i = 0; i < ROUNDS; i++) {
		const pid_t child = fork();

		if (child == 0)
			be_child();
		reap(child);
		calls += CALLS;
	}
	is_done = true;
	for (size_t i = 0; i < sizeof(threads) / sizeof(*threads); i++)
		pthread_join(threads[i], NULL);
	printf("%ld\n", calls);
	return 0;
}
