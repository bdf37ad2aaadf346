/* Sleeps in calls, queues signals and makes threads, and checks that none of it is disturbed. */
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/auxv.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <time.h>

#include "tests/programs/target.h"

#define SIZE (2 << 20)
#define FIRST_PART 1000
#define TIMEOUT_SECONDS 1
#define BURST 8
#define BURSTS 150
#define CROWD 6

static unsigned char pattern[SIZE];
static atomic_int received, sent;
static atomic_long calls;
static atomic_bool is_done;

PROBED long work(long a, long b, long c, long d, long e, long f)
{
	return a + 3 * b + 5 * c + 7 * d + 11 * e + 13 * f;
}

static void check_work(long n)
{
	REQUIRE(work(n, n + 1, n + 2, n + 3, n + 4, n + 5) == 40 * n + 143);
	calls++;
}

static pthread_t start(void *(*run)(void *), void *argument)
{
	pthread_t thread;

	REQUIRE(pthread_create(&thread, NULL, run, argument) == 0);
	return thread;
}

static void wait_for_end_of_input(void)
{
	puts("ready");
	while (getchar() != EOF)
		continue;
}

enum way { WRITE, WRITEV, SEND, SENDMSG, SIGNALLED, RECEIVE, WAYS };

struct transfer {
	enum way way;
	int ends[2];
	ssize_t result;
	pthread_t thread;
};

static void *move_all(void *context)
{
	static unsigned char inbox[SIZE];
	struct transfer *transfer = context;
	struct iovec parts[] = { { pattern, 10 },
				 { pattern + 10, SIZE - 30 },
				 { pattern + SIZE - 20, 20 } };
	int to = transfer->ends[1];

	if (transfer->way == WRITEV)
		transfer->result = writev(to, parts, 3);
	else if (transfer->way == SEND)
		transfer->result = send(to, pattern, SIZE, MSG_NOSIGNAL);
	else if (transfer->way == SENDMSG)
		transfer->result =
			sendmsg(to, &(struct msghdr){ .msg_iov = parts, .msg_iovlen = 3 }, 0);
	else if (transfer->way == RECEIVE)
		transfer->result = recv(transfer->ends[0], inbox, SIZE, MSG_WAITALL);
	else
		transfer->result = write(to, pattern, SIZE);
	REQUIRE(transfer->way == SIGNALLED || transfer->result == SIZE);
	REQUIRE(transfer->way != RECEIVE || memcmp(inbox, pattern, SIZE) == 0);
	return NULL;
}

static int unread(const struct transfer *transfer)
{
	int count;

	REQUIRE(ioctl(transfer->ends[0], FIONREAD, &count) == 0);
	return count;
}

static void drain(const struct transfer *transfer, size_t from, size_t to)
{
	unsigned char bytes[4096];

	while (from < to) {
		ssize_t got = read(transfer->ends[0], bytes, to - from < 4096 ? to - from : 4096);

		REQUIRE(got > 0 && memcmp(bytes, pattern + from, (size_t)got) == 0);
		from += (size_t)got;
	}
}

static void do_nothing(int signal)
{
	(void)signal;
}

/* Each thread is part of the way through one call. A line of input lets them get further. */
static void transfers(void)
{
	struct transfer all[WAYS];
	size_t drained = 0;

	REQUIRE(sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = do_nothing }, NULL) == 0);
	for (size_t i = 0; i < SIZE; i++)
		pattern[i] = (unsigned char)(i % 251);
	for (enum way way = 0; way < WAYS; way++) {
		struct transfer *one = &all[way];

		one->way = way;
		REQUIRE((way <= WRITEV ? pipe(one->ends)
				       : socketpair(AF_UNIX, SOCK_STREAM, 0, one->ends)) == 0);
		REQUIRE(way != RECEIVE || write(one->ends[1], pattern, FIRST_PART) == FIRST_PART);
		one->thread = start(move_all, one);
		while ((unread(one) == 0) != (way == RECEIVE))
			usleep(1000);
	}
	for (puts("ready"); getchar() != EOF; printf("drained %zu\n", drained += SIZE / 8)) {
		for (enum way way = 0; way < SIGNALLED; way++) {
			pthread_kill(all[way].thread, SIGWINCH);
			drain(&all[way], drained, drained + SIZE / 8);
		}
	}
	for (enum way way = 0; way < SIGNALLED; way++)
		drain(&all[way], drained, SIZE);
	REQUIRE(write(all[RECEIVE].ends[1], pattern + FIRST_PART, SIZE - FIRST_PART) ==
		SIZE - FIRST_PART);
	pthread_kill(all[SIGNALLED].thread, SIGUSR1);
	for (enum way way = 0; way < WAYS; way++)
		pthread_join(all[way].thread, NULL);
	REQUIRE(all[SIGNALLED].result == unread(&all[SIGNALLED]));
}

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void *wait_for_no_signal(void *unused)
{
	double began = now();
	sigset_t none;

	sigemptyset(&none);
	REQUIRE(sigtimedwait(&none, NULL, &(struct timespec){ TIMEOUT_SECONDS, 0 }) < 0 &&
		errno == EAGAIN);
	REQUIRE(now() - began >= TIMEOUT_SECONDS);
	return unused;
}

static void timeouts(void)
{
	pthread_t other = start(wait_for_no_signal, NULL);
	struct epoll_event event;
	double began = now();

	puts("ready");
	REQUIRE(epoll_wait(epoll_create1(0), &event, 1, TIMEOUT_SECONDS * 1000) == 0);
	REQUIRE(now() - began >= TIMEOUT_SECONDS);
	pthread_join(other, NULL);
	puts("expired");
	wait_for_end_of_input();
}

static void on_queued(int signal, siginfo_t *info, void *context)
{
	const sigset_t *interrupted = &((const ucontext_t *)context)->uc_sigmask;
	sigset_t mask;

	pthread_sigmask(SIG_BLOCK, NULL, &mask);
	REQUIRE(signal == SIGRTMIN && info->si_code == SI_QUEUE && info->si_pid == getpid());
	REQUIRE(sigismember(&mask, SIGRTMIN) && !sigismember(&mask, SIGUSR2));
	REQUIRE(!sigismember(interrupted, SIGRTMIN) && !sigismember(interrupted, SIGUSR2));
	REQUIRE(info->si_value.sival_int == received);
	check_work(received);
	received++;
}

static void check_mask(void)
{
	sigset_t mask;

	pthread_sigmask(SIG_BLOCK, NULL, &mask);
	REQUIRE(!sigismember(&mask, SIGUSR2));
}

static void *spin(void *unused)
{
	for (long n = 0; !is_done; n++)
		check_work(n);
	check_mask();
	return unused;
}

static pthread_t start_receiver(void)
{
	struct sigaction action = { .sa_sigaction = on_queued, .sa_flags = SA_SIGINFO };

	REQUIRE(sigaction(SIGRTMIN, &action, NULL) == 0);
	return start(spin, NULL);
}

/* A signal that is lost shows as a gap in the next burst, or as a wait without end. */
static void send_burst(pthread_t receiver)
{
	for (int i = 0; i < BURST; i++)
		REQUIRE(pthread_sigqueue(receiver, SIGRTMIN,
					 (union sigval){ .sival_int = sent++ }) == 0);
	while (received < sent)
		usleep(50);
}

/* Prints how many signals and how many calls there were. */
static void queued(void)
{
	pthread_t receiver = start_receiver();

	for (int i = 0; i < BURSTS; i++)
		send_burst(receiver);
	is_done = true;
	pthread_join(receiver, NULL);
	printf("%d %ld\n", received, calls);
}

static void *visit(void *barrier)
{
	check_work(7);
	check_mask();
	pthread_barrier_wait(barrier);
	return NULL;
}

static void *make_threads(void *unused)
{
	pthread_t threads[CROWD];
	pthread_barrier_t barrier;

	pthread_barrier_init(&barrier, NULL, CROWD);
	while (!is_done) {
		for (int i = 0; i < CROWD; i++)
			threads[i] = start(visit, &barrier);
		for (int i = 0; i < CROWD; i++)
			pthread_join(threads[i], NULL);
	}
	check_mask();
	return unused;
}

static atomic_bool is_input_over;

static void *make_signals(void *unused)
{
	pthread_t receiver = start_receiver();

	while (!is_input_over)
		send_burst(receiver);
	is_done = true;
	pthread_join(receiver, NULL);
	return unused;
}

/* The first thread, which is the one that gets borrowed, is asleep in a call. */
static void churn(void)
{
	pthread_t threads = start(make_threads, NULL), signals = start(make_signals, NULL);

	wait_for_end_of_input();
	REQUIRE(feof(stdin));
	check_mask();
	is_input_over = true;
	pthread_join(signals, NULL);
	pthread_join(threads, NULL);
}

/* As on a kernel whose vDSO fills its last page. */
static void cramped(void)
{
	const Elf64_Ehdr *vdso = (const void *)getauxval(AT_SYSINFO_EHDR);
	int memory = open("/proc/self/mem", O_WRONLY);

	REQUIRE(vdso);
	for (size_t at = vdso->e_shoff + (size_t)vdso->e_shnum * vdso->e_shentsize; at % 4096; at++)
		REQUIRE(pwrite(memory, "\xcc", 1, (off_t)((uintptr_t)vdso + at)) == 1);
	close(memory);
	churn();
}

int main(int argc, char **argv)
{
	static const struct mode modes[] = {
		{ "transfers", transfers }, { "timeouts", timeouts }, { "queued", queued },
		{ "churn", churn },	    { "cramped", cramped },   { NULL, NULL },
	};

	(void)argc;
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	return run_mode(modes, argv);
}
