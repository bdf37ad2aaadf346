/* Things that real programs do, and that tracers have got wrong. */
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <time.h>

#include "tests/programs/target.h"

enum { BUSY_NANOSECONDS = 20000000, NAP_MICROSECONDS = 200000 };

PROBED void mention(const char *path)
{
	(void)path;
}

/* The file "name" holds a path, on a page that this process never touches. */
static void pass_untouched_text(void)
{
	const char *path = mmap(NULL, 1, PROT_READ, MAP_PRIVATE, open("name", O_RDONLY), 0);

	REQUIRE(path != MAP_FAILED);
	mention(path);
	REQUIRE(access(path, F_OK) != 0);
}

static void call_both_versions(void)
{
	static const char *const versions[] = { "GLIBC_2.2.5", "GLIBC_2.3" };
	char resolved[4096];

	for (size_t i = 0; i < 2; i++) {
		char *(*resolve)(const char *, char *) = dlvsym(RTLD_NEXT, "realpath", versions[i]);

		/* The older one would pass any other call on to the newer. */
		REQUIRE(resolve && (resolve("/", i ? resolved : NULL) != NULL) == i);
	}
}

PROBED void work(void)
{
	struct timespec start, now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
	do
		clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	while ((now.tv_sec - start.tv_sec) * 1000000000 + now.tv_nsec - start.tv_nsec <
	       BUSY_NANOSECONDS);
}

PROBED void rest(void)
{
	REQUIRE(usleep(NAP_MICROSECONDS) == 0);
}

static void work_and_rest(void)
{
	work();
	rest();
}

static void read_clocks(void)
{
	struct timeval now;

	for (int i = 0; i < 3; i++)
		REQUIRE(gettimeofday(&now, NULL) == 0 && time(NULL) >= now.tv_sec - 1);
	REQUIRE(time(NULL) > 0);
}

int main(int argc, char **argv)
{
	static const struct mode modes[] = {
		{ "untouched", pass_untouched_text },
		{ "versions", call_both_versions },
		{ "time", work_and_rest },
		{ "clocks", read_clocks },
		{ NULL, NULL },
	};

	(void)argc;
	return run_mode(modes, argv);
}
