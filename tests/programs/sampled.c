/* Spends its time in known places, and makes system calls that any interruption would show in. */
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/perf_event.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <stddef.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>

#include "tests/programs/target.h"

#define BLOCK_SIZE (1 << 18)
#define BLOCKS 2000
#define CALLS 20000
#define LAST_SYSCALL 1023

static volatile sig_atomic_t has_enough;

PROBED long spin(long count)
{
	volatile long sum = 0;

	while (count-- > 0)
		sum = sum + 1;
	return sum;
}

static void on_enough(int number)
{
	has_enough = number;
}

/* The script raises SIGUSR1 once it has its samples. */
static void *spin_until_told(void *unused)
{
	while (!has_enough)
		REQUIRE(spin(100000) == 100000);
	return unused;
}

static void busy(void)
{
	signal(SIGUSR1, on_enough);
	spin_until_told(NULL);
}

/* Only a thread of a child that has called exec spins. */
static void descendant(void)
{
	int status;
	pid_t child = fork();

	if (child == 0)
		_exit(execl("/proc/self/exe", "sampled", "thread", NULL));
	REQUIRE(waitpid(child, &status, 0) == child && status == 0);
}

static void thread(void)
{
	pthread_t spinner;

	signal(SIGUSR1, on_enough);
	REQUIRE(pthread_create(&spinner, NULL, spin_until_told, NULL) == 0);
	pthread_join(spinner, NULL);
}

static void *receive_blocks(void *socket)
{
	static char block[BLOCK_SIZE];

	for (int i = 0; i < BLOCKS; i++)
		REQUIRE(recv(*(int *)socket, block, BLOCK_SIZE, MSG_WAITALL) == BLOCK_SIZE);
	return NULL;
}

/* Each of these returns short, or fails, if the thread is woken as by a signal. */
static void transfers(void)
{
	static char block[BLOCK_SIZE];
	int zeros = open("/dev/zero", O_RDONLY), poller = epoll_create1(0), pair[2];
	struct epoll_event event;
	pthread_t receiver;

	REQUIRE(zeros >= 0 && poller >= 0 && socketpair(AF_UNIX, SOCK_STREAM, 0, pair) == 0);
	REQUIRE(pthread_create(&receiver, NULL, receive_blocks, &pair[1]) == 0);
	for (int i = 0; i < BLOCKS; i++) {
		REQUIRE(write(pair[0], block, BLOCK_SIZE) == BLOCK_SIZE);
		REQUIRE(epoll_wait(poller, &event, 1, i % 100 == 0) == 0);
	}
	pthread_join(receiver, NULL);
	for (int i = 0; i < CALLS; i++)
		REQUIRE(spin(i % 1000) >= 0 &&
			read(zeros, block, BLOCK_SIZE / 16) == BLOCK_SIZE / 16);
}

/* Kills for a number that is no system call, as a list of allowed calls would. */
static void install_filter(uint32_t for_perf)
{
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_perf_event_open, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, for_perf),
		BPF_JUMP(BPF_JMP | BPF_JGT | BPF_K, LAST_SYSCALL, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog program = { sizeof(code) / sizeof(*code), code };

	REQUIRE(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
	REQUIRE(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0);
}

/* A thread that is stopped gives up its CPU of its own accord, as one that sleeps does. */
static void unstopped(void)
{
	struct rusage before, after;

	signal(SIGUSR1, on_enough);
	REQUIRE(getrusage(RUSAGE_SELF, &before) == 0);
	while (!has_enough)
		REQUIRE(spin(10000) == 10000 && getppid() > 0);
	REQUIRE(getrusage(RUSAGE_SELF, &after) == 0 && after.ru_nvcsw - before.ru_nvcsw < 20);
}

static void spin_for(long milliseconds)
{
	for (const clock_t start = clock(); clock() - start < CLOCKS_PER_SEC / 1000 * milliseconds;)
		spin(100000);
}

/* Between the transfers' calls, a tick may never find the thread running. */
static void filtered(void)
{
	install_filter(SECCOMP_RET_KILL_PROCESS);
	transfers();
	spin_for(200);
}

/* Spins while its parent, the supervisor, is stopped. */
static void unheard(void)
{
	REQUIRE(kill(getppid(), SIGSTOP) == 0);
	spin_for(600);
	REQUIRE(kill(getppid(), SIGCONT) == 0);
}

static void drowsy(void)
{
	spin_for(50);
	usleep(300000);
}

static void read_clocks(void)
{
	struct timespec now;

	signal(SIGUSR1, on_enough);
	while (!has_enough)
		clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
}

/* It has no room for a jump, and so gets a breakpoint. What follows has no table. */
void cramped(void);
__asm__(".text\n"
	".globl cramped, after_cramped\n"
	".type cramped, @function\n"
	".type after_cramped, @function\n"
	"cramped: .cfi_startproc\n"
	"ret\n"
	".cfi_endproc\n"
	".size cramped, 1\n"
	"after_cramped: ret\n"
	".size after_cramped, 1\n");

static void trapping(void)
{
	for (int i = 0; i < CALLS; i++)
		cramped();
}

static void has_perf(void)
{
	struct perf_event_attr clock = { .type = PERF_TYPE_SOFTWARE,
					 .size = sizeof(clock),
					 .exclude_kernel = 1 };

	REQUIRE(syscall(SYS_perf_event_open, &clock, 0, -1, -1, 0) >= 0);
}

int main(int argc, char **argv)
{
	static const struct mode modes[] = {
		{ "busy", busy },	  { "descendant", descendant },
		{ "thread", thread },	  { "transfers", transfers },
		{ "filtered", filtered }, { "unstopped", unstopped },
		{ "unheard", unheard },	  { "has-perf", has_perf },
		{ "trapping", trapping }, { "clocks", read_clocks },
		{ "drowsy", drowsy },	  { NULL, NULL },
	};

	if (argc > 2 && strncmp(argv[1], "perf-", strlen("perf-")) == 0) {
		install_filter(strcmp(argv[1], "perf-kills") == 0 ? SECCOMP_RET_KILL_PROCESS
								  : SECCOMP_RET_ERRNO | EPERM);
		return execv(argv[2], argv + 2);
	}
	return run_mode(modes, argv);
}
