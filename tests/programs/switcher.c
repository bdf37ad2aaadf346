/* Workloads for the sched and sysinfo providers, between two calls of lseek(-4242). */
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include "tests/programs/state.h"

enum { MARK = -4242, NAPS = 5, NAP_MICROSECONDS = 20000, PREEMPTIONS = 10, ROUNDS = 7 };

static void mark(int is_on)
{
	REQUIRE(lseek(MARK, is_on, SEEK_SET) == -1);
}

static void nap(void)
{
	mark(1);
	for (int i = 0; i < NAPS; i++)
		usleep(NAP_MICROSECONDS);
	mark(0);
}

static void stay_on_this_cpu(void)
{
	cpu_set_t one;

	CPU_ZERO(&one);
	CPU_SET(sched_getcpu(), &one);
	REQUIRE(sched_setaffinity(0, sizeof(one), &one) == 0);
}

static struct rusage usage_so_far(void)
{
	struct rusage usage;

	REQUIRE(getrusage(RUSAGE_THREAD, &usage) == 0);
	return usage;
}

static void *spin(void *unused)
{
	for (;;)
		sched_getcpu();
	return unused;
}

/*
 * Makes a mark, and gives the kernel's counts at that moment: no switch came between the readings.
 */
static struct rusage counted_mark(int is_on)
{
	for (;;) {
		const struct rusage before = usage_so_far();

		mark(is_on);

		const struct rusage after = usage_so_far();

		if (before.ru_nvcsw == after.ru_nvcsw && before.ru_nivcsw == after.ru_nivcsw)
			return after;
	}
}

/* Prints how often it gave up its CPU, and how often that was taken from it. */
static void compete(void)
{
	pthread_t rival;

	stay_on_this_cpu();
	REQUIRE(pthread_create(&rival, NULL, spin, NULL) == 0);

	const struct rusage first = counted_mark(1);

	for (int i = 0; i < NAPS; i++)
		usleep(NAP_MICROSECONDS);
	while (usage_so_far().ru_nivcsw < first.ru_nivcsw + PREEMPTIONS)
		continue;

	const struct rusage last = counted_mark(0);

	printf("%ld %ld\n", last.ru_nvcsw - first.ru_nvcsw, last.ru_nivcsw - first.ru_nivcsw);
}

static int is_pipe_empty(int end)
{
	int size;

	REQUIRE(ioctl(end, FIONREAD, &size) == 0);
	return size == 0;
}

/* Wakes a child that is asleep on a pipe, ROUNDS times. */
static void wake(void)
{
	int ends[2];
	char byte = 0;

	REQUIRE(pipe(ends) == 0);

	const pid_t child = fork();

	for (int i = 0; i < ROUNDS; i++) {
		if (child == 0) {
			REQUIRE(read(ends[0], &byte, 1) == 1);
			continue;
		}
		while (!is_pipe_empty(ends[0]) || call_asleep_in(child) != SYS_read)
			sched_yield();
		mark(1);
		REQUIRE(write(ends[1], &byte, 1) == 1);
		mark(0);
	}
	if (child == 0)
		_exit(0);
	REQUIRE(wait(NULL) == child);
}

static void *do_nothing(void *unused)
{
	return unused;
}

/* 3 reads of 600 bytes in all, and 2 writes of 30; 2 forks, a vfork, a thread and 2 execs. */
static void count(void)
{
	static char bytes[300];
	const struct iovec parts[] = { { bytes, 100 }, { bytes, 200 } };
	const int zero = open("/dev/zero", O_RDWR);
	pthread_t thread;

	mark(1);
	REQUIRE(read(zero, bytes, 100) == 100 && pread(zero, bytes, 200, 0) == 200);
	REQUIRE(readv(zero, parts, 2) == 300 && read(-1, bytes, 1) == -1);
	REQUIRE(write(zero, bytes, 10) == 10 && pwrite(zero, bytes, 20, 0) == 20);
	for (int i = 0; i < 2; i++) {
		if (fork() == 0)
			_exit(0);
		REQUIRE(execl("/", "/", NULL) == -1);
	}
	if (vfork() == 0) /* NOLINT(clang-analyzer-security.insecureAPI.vfork): it is the subject */
		_exit(0);
	REQUIRE(pthread_create(&thread, NULL, do_nothing, NULL) == 0);
	mark(0);
	while (wait(NULL) > 0)
		continue;
}

int main(int argc, char **argv)
{
	static const struct mode modes[] = {
		{ "nap", nap }, { "compete", compete }, { "wake", wake }, { "count", count }, { 0 }
	};

	(void)argc;
	return run_mode(modes, argv);
}
