/* Loads and unloads the library that it is given, as each word of its input says. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdint.h>
#include <sys/mman.h>

#include "tests/programs/steps.h"

#define PAGE 4096
#define BREAKPOINT 0xcc

static const char *path;
static void *library;
static char *old_page, *squatter;

static void call(void)
{
	int (*work)(int);

	REQUIRE((work = (int (*)(int))dlsym(library, "plugin_work")) && work(1) == 8);
	old_page = (char *)((uintptr_t)work & ~(uintptr_t)(PAGE - 1));
}

static void load(void)
{
	REQUIRE((library = dlopen(path, RTLD_NOW)));
	call();
}

static void jail(void)
{
	REQUIRE(chroot(".") == 0);
}

static void *exec_again(void *unused)
{
	execl("/proc/self/exe", "plugins", path, (char *)NULL);
	REQUIRE(!"exec");
	return unused;
}

/* What has been read and not yet done is lost. */
static void restart(void)
{
	pthread_t thread;

	REQUIRE(pthread_create(&thread, NULL, exec_again, NULL) == 0);
	pthread_join(thread, NULL);
}

static void unload(void)
{
	REQUIRE(dlclose(library) == 0);
}

/* Fills the place of the library's code with what looks like our breakpoints. */
static void squat(void)
{
	squatter = mmap(old_page, PAGE, PROT_READ | PROT_WRITE,
			MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
	REQUIRE(squatter == old_page);
	memset(squatter, BREAKPOINT, PAGE);
}

int main(int argc, char **argv)
{
	static const struct mode steps[] = { { "load", load },	 { "unload", unload },
					     { "squat", squat }, { "call", call },
					     { "jail", jail },	 { "restart", restart },
					     { NULL, NULL } };

	REQUIRE(argc == 2);
	path = argv[1];
	run_steps(steps);
	for (int i = 0; squatter && i < PAGE; i++)
		REQUIRE((uint8_t)squatter[i] == BREAKPOINT);
	return 0;
}
