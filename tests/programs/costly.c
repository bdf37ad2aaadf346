/*
 * Uses CPU time in ways that a profile could lose or misplace, and then prints how many
 * milliseconds it and its children have used.
 */
#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>

#include "tests/programs/target.h"

#define MILLISECOND 1000000L
#define WORK (300 * MILLISECOND)
#define THREADS 16
#define CHILDREN 300
#define MAPPING_SIZE (16 << 20)
/* Scripts read the phase from here. */
#define PHASE_ADDRESS 0x10000000UL

static volatile long sink;

static long cpu_time(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000 * MILLISECOND + now.tv_nsec;
}

static void repeat_for(long time, void (*step)(void))
{
	for (const long start = cpu_time(); cpu_time() - start < time;)
		step();
}

/* A macro, so that the time goes to the function that uses it. */
#define COMPUTE(turns)                                                                             \
	for (long turn = 0; turn < (turns); turn++)                                                \
	(sink = sink * 3 + turn)

PROBED void compute(void)
{
	COMPUTE(200000);
}

PROBED void read_randomness(void)
{
	char block[16384];
	const int source = open("/dev/urandom", O_RDONLY);

	for (int i = 0; i < 16; i++)
		REQUIRE(read(source, block, sizeof(block)) > 0);
	close(source);
}

PROBED void touch_pages(void)
{
	volatile char *pages = mmap(NULL, MAPPING_SIZE, PROT_READ | PROT_WRITE,
				    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	REQUIRE(pages != MAP_FAILED);
	for (long i = 0; i < MAPPING_SIZE; i += 4096)
		pages[i] = 1;
	munmap((void *)pages, MAPPING_SIZE);
}

static void in_user(void)
{
	repeat_for(WORK, compute);
}

static void in_calls(void)
{
	repeat_for(WORK, read_randomness);
}

static void in_faults(void)
{
	repeat_for(WORK, touch_pages);
}

static void *run_thread(void *name)
{
	prctl(PR_SET_NAME, name);
	repeat_for(WORK * 2 / THREADS, strcmp(name, "computer") == 0 ? compute : read_randomness);
	return NULL;
}

static void in_threads(void)
{
	static char names[][16] = { "computer", "reader" };
	pthread_t threads[THREADS];

	for (int i = 0; i < THREADS; i++)
		REQUIRE(pthread_create(&threads[i], NULL, run_thread, names[i % 2]) == 0);
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
}

static void in_children(void)
{
	for (int i = 0; i < CHILDREN; i++) {
		const pid_t child = fork();

		if (child == 0) {
			repeat_for(2 * MILLISECOND, compute);
			_exit(0);
		}
		REQUIRE(waitpid(child, NULL, 0) == child);
	}
}

static void *echo(void *pipes)
{
	const int *ends = pipes;

	for (char byte; read(ends[0], &byte, 1) == 1;)
		REQUIRE(write(ends[3], &byte, 1) == 1);
	return NULL;
}

static void in_switches(void)
{
	pthread_t other;
	int ends[4];
	char byte = 0;

	REQUIRE(pipe(ends) == 0 && pipe(ends + 2) == 0);
	REQUIRE(pthread_create(&other, NULL, echo, ends) == 0);
	while (cpu_time() < WORK / 2)
		REQUIRE(write(ends[1], &byte, 1) == 1 && read(ends[2], &byte, 1) == 1);
	close(ends[1]);
	pthread_join(other, NULL);
}

/* Each leaf has one caller. Asking for a frame's address makes a function keep a frame pointer. */
#define CALL_PATH(name, size, stride, frame)                                                       \
	PROBED void leaf_##name(void)                                                              \
	{                                                                                          \
		volatile char bytes[size];                                                         \
                                                                                                   \
		sink = (long)(frame);                                                              \
		for (long i = 0; i < (size); i += (stride))                                        \
			bytes[i] = 1;                                                              \
		COMPUTE(700000 + bytes[0]);                                                        \
	}                                                                                          \
	PROBED void caller_##name(void)                                                            \
	{                                                                                          \
		leaf_##name();                                                                     \
		sink = (long)(frame);                                                              \
	}

#define CALL_PATHS(name, size, stride, frame)                                                      \
	CALL_PATH(name##_a, size, stride, frame)                                                   \
	CALL_PATH(name##_b, size, stride, frame)                                                   \
	static void call_##name(void)                                                              \
	{                                                                                          \
		caller_##name##_a();                                                               \
		caller_##name##_b();                                                               \
	}                                                                                          \
	static void name##_frames(void)                                                            \
	{                                                                                          \
		repeat_for(WORK, call_##name);                                                     \
	}

CALL_PATHS(large, 40000, 512, 0)
CALL_PATHS(sparse, 40000, 40000, 0)
CALL_PATHS(huge, 300000, 512, 0)
CALL_PATHS(linked, 300000, 512, __builtin_frame_address(0))

PROBED void in_phase_1(void)
{
	COMPUTE(100000);
}

PROBED void in_phase_2(void)
{
	COMPUTE(100001);
}

static void change_phase(void)
{
	*(volatile int *)PHASE_ADDRESS = 1;
	prctl(PR_SET_NAME, "1");
	in_phase_1();
	*(volatile int *)PHASE_ADDRESS = 2;
	prctl(PR_SET_NAME, "2");
	in_phase_2();
}

static void in_phases(void)
{
	REQUIRE(mmap((void *)PHASE_ADDRESS, 4096, PROT_READ | PROT_WRITE,
		     MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED);
	repeat_for(WORK, change_phase);
}

PROBED void probed(void)
{
	sink = 1;
}

static void call_probed(void)
{
	for (int i = 0; i < 10000; i++)
		probed();
}

static void in_probes(void)
{
	repeat_for(WORK, call_probed);
}

static long milliseconds_of(int who)
{
	struct rusage usage;

	REQUIRE(getrusage(who, &usage) == 0);
	return (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1000 +
	       (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1000;
}

int main(int argc, char **argv)
{
	static const struct mode modes[] = {
		{ "user", in_user },
		{ "calls", in_calls },
		{ "faults", in_faults },
		{ "threads", in_threads },
		{ "children", in_children },
		{ "switches", in_switches },
		{ "large", large_frames },
		{ "sparse", sparse_frames },
		{ "huge", huge_frames },
		{ "linked", linked_frames },
		{ "phases", in_phases },
		{ "probes", in_probes },
		{ NULL, NULL },
	};

	(void)argc;
	run_mode(modes, argv);
	printf("used %ld\n", milliseconds_of(RUSAGE_SELF) + milliseconds_of(RUSAGE_CHILDREN));
	return 0;
}
