/* Sends and takes signals, fails to exec, and has children that end in different ways. */
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "tests/programs/target.h"

#define WORKERS 4
#define ROUNDS 40

static volatile sig_atomic_t caught;

PROBED void on_signal(int number)
{
	(void)number;
	caught++;
}

PROBED long work(long n)
{
	return n + 1;
}

static pid_t start_sleeper(void)
{
	pid_t child = fork();

	if (child == 0)
		_exit(pause());
	REQUIRE(child > 0);
	return child;
}

static void expect_killed(pid_t child, int number)
{
	int status;

	REQUIRE(waitpid(child, &status, 0) == child && WTERMSIG(status) == number);
}

static void signals(void)
{
	sigset_t blocked, none;

	signal(SIGUSR1, on_signal);
	signal(SIGUSR2, SIG_IGN);
	REQUIRE(kill(getpid(), SIGUSR1) == 0 && raise(SIGUSR1) == 0);
	REQUIRE(sigqueue(getpid(), SIGUSR1, (union sigval){ 0 }) == 0 && caught == 3);
	REQUIRE(raise(SIGUSR2) == 0 && raise(SIGWINCH) == 0 && kill(getpid(), 0) == 0);
	REQUIRE(syscall(SYS_tgkill, getpid(), getppid(), SIGWINCH) == -1);

	sigemptyset(&blocked);
	sigaddset(&blocked, SIGUSR1);
	sigprocmask(SIG_BLOCK, &blocked, &none);
	raise(SIGUSR1);
	REQUIRE(sigsuspend(&none) == -1 && errno == EINTR && caught == 4);
}

static void deaths(void)
{
	pid_t first = start_sleeper(), second = start_sleeper(), third = start_sleeper();

	REQUIRE(setpgid(first, first) == 0 && setpgid(second, first) == 0);
	REQUIRE(kill(-first, SIGTERM) == 0 && kill(third, SIGKILL) == 0);
	expect_killed(first, SIGTERM);
	expect_killed(second, SIGTERM);
	expect_killed(third, SIGKILL);
}

static void execs(void)
{
	REQUIRE(execl("/no/such/file", "none", NULL) == -1 && errno == ENOENT);
	REQUIRE(execl("/dev/null", "null", NULL) == -1 && errno == EACCES);
	execl("/bin/echo", "echo", "ok", NULL);
	REQUIRE(!"exec");
}

static void *work_for_ever(void *unused)
{
	for (long n = 0; work(n) == n + 1; n++)
		continue;
	return unused;
}

/* The workers take signals, and are then ended by the exit, wherever they happen to be. */
static void busy(void)
{
	pthread_t workers[WORKERS];

	signal(SIGUSR1, on_signal);
	for (int i = 0; i < WORKERS; i++)
		REQUIRE(pthread_create(&workers[i], NULL, work_for_ever, NULL) == 0);
	for (int i = 0; i < ROUNDS; i++) {
		REQUIRE(pthread_kill(workers[i % WORKERS], SIGUSR1) == 0);
		while (caught == i)
			usleep(100);
	}
}

/* The number of getpid among 32-bit calls is that of writev among ours. */
static void narrow(void)
{
	long result = 20;

	__asm__ volatile("int $0x80" : "+a"(result) : : "r8", "r9", "r10", "r11");
	REQUIRE(result == getpid());
}

int main(int argc, char **argv)
{
	static const struct mode modes[] = {
		{ "signals", signals }, { "deaths", deaths }, { "execs", execs },
		{ "busy", busy },	{ "narrow", narrow }, { NULL, NULL },
	};

	(void)argc;
	return run_mode(modes, argv);
}
