/* Spends its time in known places, and makes system calls that any interruption would show in. */
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <stddef.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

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
static void install_filter(void)
{
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JGT | BPF_K, LAST_SYSCALL, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog program = { sizeof(code) / sizeof(*code), code };

	REQUIRE(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
	REQUIRE(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0);
}

static void filtered(void)
{
	install_filter();
	transfers();
}

int main(int argc, char **argv)
{
	static const struct mode modes[] = {
		{ "busy", busy },	    { "descendant", descendant }, { "thread", thread },
		{ "transfers", transfers }, { "filtered", filtered },	  { NULL, NULL },
	};

	if (argc > 2 && strcmp(argv[1], "under-filter") == 0) {
		install_filter();
		return execv(argv[2], argv + 2);
	}
	return run_mode(modes, argv);
}
