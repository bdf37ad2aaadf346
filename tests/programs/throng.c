/* THREADS threads each call lseek(-4242, number, thread) CALLS times. No number comes twice. */
#include <pthread.h>
#include <sys/syscall.h>

#include "tests/programs/target.h"

enum { MARK = -4242, THREADS_MAX = 64 };

struct caller {
	pthread_t thread;
	long index;
	long calls;
};

static void *call(void *argument)
{
	const struct caller *caller = argument;

	for (long i = 0; i < caller->calls; i++)
		REQUIRE(syscall(SYS_lseek, MARK, caller->index * caller->calls + i,
				caller->index) == -1);
	return NULL;
}

int main(int argc, char **argv)
{
	REQUIRE(argc == 3);

	struct caller callers[THREADS_MAX];
	const long threads = strtol(argv[1], NULL, 10);

	REQUIRE(threads <= THREADS_MAX);
	for (long i = 0; i < threads; i++) {
		callers[i] = (struct caller){ .index = i, .calls = strtol(argv[2], NULL, 10) };
		REQUIRE(pthread_create(&callers[i].thread, NULL, call, &callers[i]) == 0);
	}
	for (long i = 0; i < threads; i++)
		REQUIRE(pthread_join(callers[i].thread, NULL) == 0);
	return 0;
}
