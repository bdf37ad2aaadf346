/* Does things around work() that a careless tracer would upset, and checks that they still hold. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <ucontext.h>

#include "tests/programs/target.h"

#define SIGNALS 500
#define BUSY_THREADS 8
#define CROWD 99

static atomic_long handled, calls;
static atomic_bool is_done;
static sigjmp_buf escape;

PROBED long work(long n)
{
	return 3 * n + 1;
}

PROBED long load(const long *address)
{
	return *(const volatile long *)address + 0x12345;
}

/* Its entry has room only for a hop. A thread that is left in the padding runs into the ud2. */
long hopper(long n);
__asm__(".text\n.p2align 9,0xf4\n.rept 70\n ud2\n .endr\n.globl hopper\n.type hopper,@function\n"
	"hopper: mov %rdi,%rax\n 1: test %rax,%rax\n js 2f\n jo 1b\n ret\n .nops 12\n 2: ud2\n"
	".size hopper,.-hopper\n"
	".rept 70\n ud2\n .endr\n");

static void handle(int signal, void (*handler)(int, siginfo_t *, void *), int flags)
{
	struct sigaction action = { .sa_sigaction = handler, .sa_flags = SA_SIGINFO | flags };

	REQUIRE(sigaction(signal, &action, NULL) == 0);
}

static void set_timer(long microseconds)
{
	struct itimerval timer = { { 0, microseconds }, { 0, microseconds } };

	REQUIRE(setitimer(ITIMER_REAL, &timer, NULL) == 0);
}

static void on_alarm(int signal, siginfo_t *info, void *context)
{
	const ucontext_t *interrupted = context;

	REQUIRE(signal == SIGALRM && info->si_code == SI_KERNEL);
	REQUIRE(!sigismember(&interrupted->uc_sigmask, SIGUSR1));
	REQUIRE(work(5) == 16);
	handled++;
}

/* Prints how many calls there were, in handlers and out of them. */
static void signals(void)
{
	long n = 0;

	handle(SIGALRM, on_alarm, 0);
	set_timer(500);
	for (; handled < SIGNALS; n++) {
		errno = EDOM;
		REQUIRE(work(n) == 3 * n + 1 && errno == EDOM);
	}
	set_timer(0);
	printf("%ld\n", n + handled);
}

static void leave_by_jump(int signal, siginfo_t *info, void *context)
{
	(void)signal, (void)info, (void)context;
	siglongjmp(escape, 1);
}

/* After all that, one last call with 777 must still be seen. */
static void jumps(void)
{
	handle(SIGALRM, leave_by_jump, 0);
	if (sigsetjmp(escape, 1))
		handled++;
	else
		set_timer(500);
	while (handled < SIGNALS / 5)
		work(1);
	signal(SIGALRM, SIG_IGN);
	work(777);
}

static void on_fault(int signal, siginfo_t *info, void *context)
{
	greg_t pc = ((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];

	REQUIRE(signal == SIGSEGV && pc - (greg_t)load >= 0 && pc - (greg_t)load < 32);
	REQUIRE(mprotect(info->si_addr, 4096, PROT_READ) == 0);
}

static void fault(void)
{
	handle(SIGSEGV, on_fault, 0);
	REQUIRE(load(mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)) == 0x12345);
}

/* Calls work() with 256 bytes of stack above a guard page. */
static void small_stack(void)
{
	char *pages = mmap(NULL, 8192, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	long result, argument = 4;

	REQUIRE(mprotect(pages, 4096, PROT_NONE) == 0);
	__asm__ volatile("mov %%rsp,%%rbx; mov %2,%%rsp; call work; mov %%rbx,%%rsp"
			 : "=&a"(result), "+D"(argument)
			 : "r"(pages + 4096 + 256)
			 : "rbx", "rcx", "rdx", "rsi", "memory");
	REQUIRE(result == 13);
}

static void wait_for_end_of_input(void)
{
	puts("ready");
	while (getchar() != EOF)
		continue;
}

static void *spin(void *unused)
{
	for (long n = 0; !is_done; n++)
		REQUIRE(work(n) == 3 * n + 1 && hopper(n) == n);
	return unused;
}

/* Threads call work() flat out, under a rain of signals, until the input ends. */
static void busy(void)
{
	pthread_t threads[BUSY_THREADS];
	sigset_t alarm;

	handle(SIGALRM, on_alarm, SA_RESTART);
	for (int i = 0; i < BUSY_THREADS; i++)
		REQUIRE(pthread_create(&threads[i], NULL, spin, NULL) == 0);
	sigemptyset(&alarm);
	sigaddset(&alarm, SIGALRM);
	pthread_sigmask(SIG_BLOCK, &alarm, NULL);
	set_timer(2000);
	wait_for_end_of_input();
	is_done = true;
	for (int i = 0; i < BUSY_THREADS; i++)
		pthread_join(threads[i], NULL);
}

static void *work_forever(void *unused)
{
	while (work(5) == 16)
		continue;
	return unused;
}

/* So many that most have been preempted at any time. */
static void overcrowded(void)
{
	pthread_t thread;

	for (int i = 0; i < 15; i++)
		REQUIRE(pthread_create(&thread, NULL, work_forever, NULL) == 0);
	work_forever(NULL);
}

/* Sleeps in a call that the kernel does not restart by itself. */
static void sleeper(void)
{
	struct epoll_event event = { .events = EPOLLIN };
	int poller = epoll_create1(0);

	REQUIRE(epoll_ctl(poller, EPOLL_CTL_ADD, STDIN_FILENO, &event) == 0);
	puts("ready");
	REQUIRE(epoll_wait(poller, &event, 1, -1) == 1);
}

static void die_at(unsigned call)
{
	struct sock_filter rules[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};

	REQUIRE(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
	REQUIRE(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){ 4, rules }) == 0);
}

/* The loader's hook would wait on a futex. */
static void sandboxed_loader(void)
{
	char byte;

	puts("ready");
	REQUIRE(read(STDIN_FILENO, &byte, 1) == 1);
	die_at(SYS_futex);
	REQUIRE(dlopen("libm.so.6", RTLD_NOW));
	wait_for_end_of_input();
}

static void sandboxed(void)
{
	die_at(SYS_mmap);
	wait_for_end_of_input();
}

static void *work_and_wait(void *barrier)
{
	REQUIRE(work(1) == 4);
	pthread_barrier_wait(barrier);
	return NULL;
}

/* Calls work() once in this thread and once in each of the others, which all live at once. */
static void work_in_crowd(unsigned others)
{
	pthread_t threads[CROWD];
	pthread_barrier_t barrier;
	pthread_attr_t small;

	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, 1 << 16);
	pthread_barrier_init(&barrier, NULL, others + 1);
	for (unsigned i = 0; i < others; i++)
		REQUIRE(pthread_create(&threads[i], &small, work_and_wait, &barrier) == 0);
	work_and_wait(&barrier);
	for (unsigned i = 0; i < others; i++)
		pthread_join(threads[i], NULL);
}

static void crowd(void)
{
	work_in_crowd(CROWD);
}

static void *work_in_bursts(void *unused)
{
	for (int i = 0; i < 200; i++) {
		REQUIRE(work(5) == 16);
		usleep(100);
	}
	return unused;
}

/* Threads that overlap, and then others that take their places. */
static void relay(void)
{
	pthread_t threads[BUSY_THREADS];

	for (int leg = 0; leg < 3; leg++) {
		for (int i = 0; i < BUSY_THREADS; i++)
			REQUIRE(pthread_create(&threads[i], NULL, work_in_bursts, NULL) == 0);
		for (int i = 0; i < BUSY_THREADS; i++)
			pthread_join(threads[i], NULL);
	}
}

static void crowd_on_request(void)
{
	puts("ready");
	REQUIRE(getchar() != EOF);
	crowd();
	puts("done");
	wait_for_end_of_input();
}

static void sandboxed_later(void)
{
	die_at(SYS_mremap);
	work_in_crowd(1);
}

static void allocate_under_limit(unsigned threads)
{
	REQUIRE(setrlimit(RLIMIT_AS, &(struct rlimit){ 1 << 30, 1 << 30 }) == 0);
	work_in_crowd(threads);

	void *volatile half = malloc(1 << 29);
	REQUIRE(half);
	free(half);
}

static void limited(void)
{
	allocate_under_limit(3);
}

static void limited_crowd(void)
{
	allocate_under_limit(CROWD);
}

static void locked(void)
{
	REQUIRE(mlockall(MCL_CURRENT) == 0);
	work_in_crowd(3);
}

static void private(void)
{
	REQUIRE(prctl(PR_SET_DUMPABLE, 0) == 0);
	wait_for_end_of_input();
}

static void uses_gs(void)
{
	REQUIRE(syscall(SYS_arch_prctl, 0x1001 /* ARCH_SET_GS */, &calls) == 0);
	wait_for_end_of_input();
}

static void no_descriptors(void)
{
	closefrom(3);
	REQUIRE(work(1) == 4);
	REQUIRE(open("/no/such/file", O_RDONLY) < 0 && open("/dev/null", O_RDONLY) == 3);
}

int main(int argc, char **argv)
{
	static const struct mode modes[] = {
		{ "signals", signals },
		{ "jumps", jumps },
		{ "fault", fault },
		{ "small-stack", small_stack },
		{ "busy", busy },
		{ "overcrowded", overcrowded },
		{ "sleeper", sleeper },
		{ "sandboxed", sandboxed },
		{ "sandboxed-loader", sandboxed_loader },
		{ "sandboxed-later", sandboxed_later },
		{ "crowd", crowd },
		{ "relay", relay },
		{ "crowd-on-request", crowd_on_request },
		{ "limited", limited },
		{ "limited-crowd", limited_crowd },
		{ "locked", locked },
		{ "private", private },
		{ "uses-gs", uses_gs },
		{ "no-descriptors", no_descriptors },
		{ NULL, NULL },
	};

	(void)argc;
	/* Lets dtrace attach where Yama would otherwise allow only an ancestor to. */
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	return run_mode(modes, argv);
}
