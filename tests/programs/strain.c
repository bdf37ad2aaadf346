/* Calls work() from very many threads or processes, or while it abuses what a tracer has mapped. */
#include <pthread.h>
#include <stdint.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>

#include "tests/programs/target.h"

enum { THREADS_MAX = 1000, SMALL_STACK = 1 << 16, SCRIBBLED_SIZE = 1 << 16, LANES = 2 };

typedef double pair __attribute__((vector_size(LANES * sizeof(double))));

PROBED long work(long n)
{
	return 3 * n + 1;
}

/* All that goes in and comes out is in vector registers. */
PROBED pair blend(pair a, pair b, pair c, pair d, pair e, pair f, pair g, pair h)
{
	return a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g + 8 * h;
}

static long amount(void)
{
	const char *text = getenv("AMOUNT");

	REQUIRE(text);
	return strtol(text, NULL, 10);
}

static void vectors(void)
{
	for (long i = amount(); i > 0; i--) {
		const pair x = { (double)i, -(double)i };
		const pair sum = blend(x, x + 1, x + 2, x + 3, x + 4, x + 5, x + 6, x + 7);

		REQUIRE(sum[0] == 36 * x[0] + 168 && sum[1] == 36 * x[1] + 168 &&
			work(i) == 3 * i + 1);
	}
}

static void *work_once(void *barrier)
{
	REQUIRE(work(5) == 16);
	if (barrier)
		pthread_barrier_wait(barrier);
	return NULL;
}

static void run_threads(long count, pthread_barrier_t *barrier)
{
	pthread_t threads[THREADS_MAX];
	pthread_attr_t small;

	REQUIRE(count <= THREADS_MAX);
	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, SMALL_STACK);
	for (long i = 0; i < count; i++)
		REQUIRE(pthread_create(&threads[i], &small, work_once, barrier) == 0);
	for (long i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
}

static void together(void)
{
	pthread_barrier_t barrier;

	pthread_barrier_init(&barrier, NULL, (unsigned)amount());
	run_threads(amount(), &barrier);
}

static void threads_in_turn(void)
{
	for (long i = amount(); i > 0; i--)
		run_threads(1, NULL);
}

static void processes_in_turn(void)
{
	for (long i = amount(); i > 0; i--) {
		const pid_t child = fork();
		int status;

		if (child == 0)
			_exit(work(5) != 16 || getppid() <= 0);
		REQUIRE(child > 0 && waitpid(child, &status, 0) == child && status == 0);
	}
}

/* For AMOUNT seconds. */
static void soak(void)
{
	puts("ready");
	for (const time_t end = time(NULL) + amount(); time(NULL) < end; usleep(1000)) {
		run_threads(4, NULL);
		for (long i = 0; i < 100; i++)
			REQUIRE(work(i) == 3 * i + 1);
	}
}

static void scribble_on(uint64_t *words, size_t size)
{
	for (int i = 0; i < 64; i++) {
		const uint64_t small = (uint64_t)random() % 64;

		words[(size_t)random() % (size / sizeof(*words))] =
			i % 2 ? small : (uint64_t)random() << small;
	}
}

/* The start of each mapping holds the positions and counts that the tracer reads. */
static void scribble(void)
{
	char line[512];
	long mappings = 0;

	for (long round = amount(); round > 0; round--) {
		FILE *maps = fopen("/proc/self/maps", "re");

		REQUIRE(maps && work(round) == 3 * round + 1);
		while (fgets(line, sizeof(line), maps)) {
			char *rest;
			const uintptr_t start = strtoul(line, &rest, 16);
			const size_t size = strtoul(rest + 1, NULL, 16) - start;

			if (strstr(line, " rw-s ") && strstr(line, "dtrace-state") && ++mappings)
				scribble_on((uint64_t *)start + 1,
					    (size < SCRIBBLED_SIZE ? size : SCRIBBLED_SIZE) /
							    (round % 2 ? 1 : 16) -
						    sizeof(uint64_t));
		}
		fclose(maps);
		usleep(200);
	}
	REQUIRE(mappings > 0);
}

int main(int argc, char **argv)
{
	static const struct mode modes[] = {
		{ "vectors", vectors },
		{ "together", together },
		{ "threads", threads_in_turn },
		{ "processes", processes_in_turn },
		{ "soak", soak },
		{ "scribble", scribble },
		{ NULL, NULL },
	};

	(void)argc;
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	return run_mode(modes, argv);
}
