/* Calls work() from threads, children and after an exec. Each makes one getppid call too. */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "tests/programs/target.h"

#define THREADS 8
#define CALLS 100000
#define SHORT_LIVES 1500
#define KILLINGS 150

PROBED long work(long n)
{
	return 3 * n + 1;
}

static void *call_work(void *count)
{
	for (long n = 0; n < (long)count; n++)
		REQUIRE(work(n) == 3 * n + 1);
	syscall(SYS_getppid);
	return NULL;
}

static void threads(void)
{
	pthread_t all[THREADS];

	for (int i = 0; i < THREADS; i++)
		REQUIRE(pthread_create(&all[i], NULL, call_work, (void *)CALLS) == 0);
	for (int i = 0; i < THREADS; i++)
		pthread_join(all[i], NULL);
}

static void short_lives(void)
{
	pthread_t thread;

	for (int i = 0; i < SHORT_LIVES; i++) {
		REQUIRE(pthread_create(&thread, NULL, call_work, (void *)1) == 0);
		pthread_join(thread, NULL);
	}
}

static void reap(pid_t child)
{
	int status;

	REQUIRE(waitpid(child, &status, 0) == child && status == 0);
}

static void once(void)
{
	call_work((void *)1);
}

static void *exec_once(void *unused)
{
	execl("/proc/self/exe", "family", "once", NULL);
	REQUIRE(unused);
	return NULL;
}

static void children(void)
{
	pid_t child = fork();

	if (child == 0) {
		call_work((void *)10);
		exec_once(NULL);
	}
	reap(child);
	/* NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork, clang-analyzer-unix.Vfork) */
	child = vfork();
	if (child == 0) {
		call_work((void *)100);
		_exit(0);
	}
	/* NOLINTEND(clang-analyzer-security.insecureAPI.vfork, clang-analyzer-unix.Vfork) */
	reap(child);
	once();
}

static void exec_from_thread(void)
{
	pthread_t thread;

	once();
	REQUIRE(pthread_create(&thread, NULL, exec_once, NULL) == 0);
	pthread_join(thread, NULL);
}

static void *outlive(void *first)
{
	REQUIRE(pthread_join(*(pthread_t *)first, NULL) == 0);
	while (access("/proc/self/exe", F_OK) == 0)
		usleep(1000);
	getppid();
	exit(0);
}

static void leaderless(void)
{
	static pthread_t first, second;

	first = pthread_self();
	REQUIRE(pthread_create(&second, NULL, outlive, &first) == 0);
	pthread_exit(NULL);
}

/* The child outlives the tracing: it works again once its input ends. */
static void orphan(void)
{
	if (fork() != 0)
		exit(0);
	while (getchar() != EOF)
		continue;
	call_work((void *)10);
}

static void *breed(void *unused)
{
	signal(SIGCHLD, SIG_IGN);
	for (;;) {
		if (fork() == 0)
			_exit(work(1) != 4);
	}
	return unused;
}

/* The exec kills the other thread, and the new program waits for the pipe's writers. */
static void breed_until_exec(int reader, useconds_t delay)
{
	pthread_t thread;

	REQUIRE(dup2(reader, STDIN_FILENO) == STDIN_FILENO);
	REQUIRE(pthread_create(&thread, NULL, breed, NULL) == 0);
	usleep(delay);
	execl("/bin/cat", "cat", NULL);
}

/* Kills threads that do nothing but fork. A child that is left stopped keeps the pipe open. */
static void killed_in_fork(void)
{
	for (useconds_t i = 0; i < KILLINGS; i++) {
		const useconds_t delay = 1000 + 17 * i;
		int ends[2];
		char byte;

		REQUIRE(pipe2(ends, O_CLOEXEC) == 0);
		const pid_t breeder = fork();
		if (breeder == 0 && i % 2)
			breed_until_exec(ends[0], delay);
		if (breeder == 0)
			breed(NULL);
		close(ends[1]);
		if (i % 2 == 0)
			REQUIRE(usleep(delay) == 0 && kill(breeder, SIGKILL) == 0);
		REQUIRE(read(ends[0], &byte, 1) == 0 && waitpid(breeder, NULL, 0) == breeder);
		close(ends[0]);
	}
}

int main(int argc, char **argv)
{
	static const struct mode modes[] = {
		{ "threads", threads },
		{ "short-lives", short_lives },
		{ "children", children },
		{ "once", once },
		{ "exec-from-thread", exec_from_thread },
		{ "orphan", orphan },
		{ "leaderless", leaderless },
		{ "killed-in-fork", killed_in_fork },
		{ NULL, NULL },
	};

	(void)argc;
	return run_mode(modes, argv);
}
