/* Makes system calls that end in known ways, and tells a probed function what errno must then be.
 */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>

#include "tests/programs/note.h"
#include "tests/programs/target.h"

#define THREADS 4
#define ROUNDS 500

static volatile sig_atomic_t has_enough;

PROBED void expect(int code)
{
	FIRE_INT("expect", code);
}

static void fail_with(int code)
{
	if ((code == ENOENT ? open("/no/such/file", O_RDONLY) : close(-1)) != -1)
		_exit(1);
}

/* The C library's variable is left alone by a call that succeeds, and can be set by anyone. */
static void plain(void)
{
	fail_with(ENOENT);
	expect(ENOENT);
	expect(ENOENT);
	getppid();
	expect(0);
	fail_with(EBADF);
	errno = EDOM;
	expect(EBADF);
}

static void *alternate(void *code)
{
	for (int i = 0; i < ROUNDS; i++) {
		fail_with(*(int *)code);
		expect(*(int *)code);
		getppid();
		expect(0);
	}
	fail_with(*(int *)code);
	return NULL;
}

static void threads(void)
{
	static int codes[] = { ENOENT, EBADF };
	pthread_t all[THREADS];

	for (int i = 0; i < THREADS; i++)
		REQUIRE(pthread_create(&all[i], NULL, alternate, &codes[i % 2]) == 0);
	for (int i = 0; i < THREADS; i++)
		pthread_join(all[i], NULL);
}

static void on_signal(int number)
{
	fail_with(EBADF);
	expect(EBADF);
	has_enough = number;
}

/* rt_sigreturn gives back whatever the interrupted code had where a result would be. */
static void signals(void)
{
	sigset_t alarms, none;

	sigemptyset(&none);
	sigemptyset(&alarms);
	sigaddset(&alarms, SIGALRM);
	signal(SIGALRM, on_signal);
	sigprocmask(SIG_BLOCK, &alarms, NULL);
	raise(SIGALRM);
	sigsuspend(&none);
	expect(EINTR);

	has_enough = 0;
	sigprocmask(SIG_UNBLOCK, &alarms, NULL);
	setitimer(ITIMER_REAL, &(struct itimerval){ .it_value.tv_usec = 20000 }, NULL);
	__asm__ volatile("1: cmpl $0, %0; je 1b" : : "m"(has_enough), "a"(-(long)EDOM));
	expect(0);
}

/* Enough calls for them to be patched, and then one that fails just before each event. */
static void events(void)
{
	int status;

	for (int i = 0; i < 10 * ROUNDS; i++)
		getppid();
	fail_with(ENOENT);
	if (syscall(SYS_fork) == 0)
		syscall(SYS_exit_group, 0);
	REQUIRE(wait(&status) > 0 && status == 0);
	for (int i = 0; i < 10 * ROUNDS; i++)
		getppid();
	fail_with(EBADF);
	__builtin_trap();
}

PROBED void spin(void)
{
	while (!has_enough)
		continue;
}

static void note_enough(int number)
{
	has_enough = number;
}

static void spinning(void)
{
	signal(SIGUSR1, note_enough);
	fail_with(ENOENT);
	spin();
}

int main(int argc, char **argv)
{
	static const struct mode modes[] = {
		{ "plain", plain },   { "threads", threads },	{ "signals", signals },
		{ "events", events }, { "spinning", spinning }, { NULL, NULL },
	};

	(void)argc;
	return run_mode(modes, argv);
}
