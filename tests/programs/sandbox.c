/* Confines itself with seccomp in each way that programs do, and calls greet() before and after. */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>

#include "tests/programs/target.h"

#define THREADS 4
#define CALLS 200
#define SIGNALS 100

#define ALLOW(name)                                                                                \
	BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##name, 0, 1),                                     \
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)

static struct sock_filter rules[] = {
	BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
	ALLOW(read),
	ALLOW(write),
	ALLOW(exit),
	ALLOW(exit_group),
	ALLOW(rt_sigreturn),
	BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
};
static const struct sock_fprog filter = { sizeof(rules) / sizeof(*rules), rules };

static atomic_int handled, started, finished;
static atomic_bool is_confined;

PROBED long greet(const char *text)
{
	return text[0] + text[1];
}

PROBED void visit(const char *text)
{
	REQUIRE(greet(text) == text[0] + text[1]);
}

/* By the one call that strict mode allows for it. */
static _Noreturn void finish(void)
{
	REQUIRE(write(STDOUT_FILENO, "ok\n", 3) == 3);
	syscall(SYS_exit, 0);
	abort();
}

static void confine(void)
{
	REQUIRE(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0);
}

static void by_prctl(void)
{
	confine();
	visit("after");
	finish();
}

static void by_syscall(void)
{
	REQUIRE(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &filter) == 0);
	visit("after");
	finish();
}

static void by_instruction(void)
{
	long result = SYS_seccomp;

	__asm__ volatile("syscall"
			 : "+a"(result)
			 : "D"(SECCOMP_SET_MODE_FILTER), "S"(0), "d"(&filter)
			 : "rcx", "r11", "memory");
	REQUIRE(result == 0);
	visit("after");
	finish();
}

/* As musl and Rust's crates write it, with a number that only the caller knows. */
PROBED long any_call(long first, long number, long second, const void *third)
{
	__asm__ volatile("syscall"
			 : "+a"(number)
			 : "D"(first), "S"(second), "d"(third)
			 : "rcx", "r11", "memory");
	return number;
}

static void by_wrapper(void)
{
	REQUIRE(any_call(SECCOMP_SET_MODE_FILTER, SYS_seccomp, 0, &filter) == 0);
	visit("after");
	finish();
}

/* The instruction before the call loads a harmless number, but is jumped over. */
PROBED long call_after_jump(long first, long second, const void *third, long number)
{
	__asm__ volatile("testq $0x7fffffff, %%rax; jnz 1f; mov %4, %%eax; 1: syscall"
			 : "+a"(number)
			 : "D"(first), "S"(second), "d"(third), "i"(SYS_getpid)
			 : "rcx", "r11", "memory", "cc");
	return number;
}

#ifdef CRAMPED
/* One byte is no room for a guard. */
__asm__(".text; cramped_call: .cfi_startproc; xchg %ecx, %eax; syscall; ret; .cfi_endproc");
#endif

static void by_jump(void)
{
	REQUIRE(call_after_jump(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter, SYS_prctl) == 0);
	visit("after");
	finish();
}

static void strictly(void)
{
	REQUIRE(prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT) == 0);
	visit("after");
	finish();
}

static void privately(void)
{
	REQUIRE(prctl(PR_SET_DUMPABLE, 0) == 0);
	by_prctl();
}

/* As libseccomp asks what the kernel supports. */
static void not_at_all(void)
{
	REQUIRE(syscall(SYS_seccomp, SECCOMP_SET_MODE_STRICT, 1, NULL) == -1);
	REQUIRE(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, NULL) == -1);
	visit("after");
}

static void in_child(void)
{
	int status;

	if (fork() == 0)
		by_prctl();
	REQUIRE(wait(&status) > 0 && status == 0);
	visit("after");
	_exit(0);
}

static void *visit_throughout(void *unused)
{
	started++;
	while (!is_confined)
		visit("during");
	for (int i = 0; i < CALLS; i++)
		visit("after");
	finished++;
	syscall(SYS_exit, 0);
	return unused;
}

static void all_threads(void)
{
	pthread_t thread;

	for (int i = 0; i < THREADS; i++)
		REQUIRE(pthread_create(&thread, NULL, visit_throughout, NULL) == 0);
	while (started < THREADS)
		continue;
	REQUIRE(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, &filter) ==
		0);
	is_confined = true;
	while (finished < THREADS)
		continue;
	REQUIRE(write(STDOUT_FILENO, "ok\n", 3) == 3);
	_exit(0);
}

static void count_signal(int number)
{
	(void)number;
	handled++;
}

/* Nearly all of its time goes in probes, so that is where the signals come. */
static void with_timer(int number)
{
	struct sigevent event = { .sigev_notify = SIGEV_SIGNAL, .sigev_signo = number };
	timer_t timer;

	signal(number, count_signal);
	REQUIRE(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
	timer_settime(timer, 0, &(struct itimerspec){ { 0, 1000000 }, { 0, 1000000 } }, NULL);
	confine();
	while (handled < SIGNALS)
		visit("after");
	finish();
}

static void with_alarms(void)
{
	with_timer(SIGALRM);
}

static void privately_with_alarms(void)
{
	REQUIRE(prctl(PR_SET_DUMPABLE, 0) == 0);
	with_alarms();
}

/* Says whether greet() is as it was at the start, for each byte of its input. */
static void compare_privately(void)
{
	const volatile unsigned char *code = (const void *)greet;
	const unsigned char first = *code;
	char byte;

	puts("ready");
	REQUIRE(read(STDIN_FILENO, &byte, 1) == 1);
	REQUIRE(prctl(PR_SET_DUMPABLE, 0) == 0);
	confine();
	do
		puts(*code == first ? "done: original" : "done: patched");
	while (read(STDIN_FILENO, &byte, 1) == 1);
	finish();
}

static void with_queued_signals(void)
{
	with_timer(SIGRTMIN);
}

static void signalled_by_probe(void)
{
	signal(SIGUSR1, count_signal);
	confine();
	visit("after");
	REQUIRE(handled == 1);
	finish();
}

/* Confines itself at the first byte of its input, and answers each. */
static void on_request(bool is_strict)
{
	char byte;

	puts("ready");
	REQUIRE(read(STDIN_FILENO, &byte, 1) == 1);
	REQUIRE(prctl(PR_SET_SECCOMP, is_strict ? SECCOMP_MODE_STRICT : SECCOMP_MODE_FILTER,
		      is_strict ? NULL : &filter) == 0);
	do {
		visit("after");
		REQUIRE(write(STDOUT_FILENO, "done\n", 5) == 5);
	} while (read(STDIN_FILENO, &byte, 1) == 1);
	finish();
}

static void filter_on_request(void)
{
	on_request(false);
}

static void strict_on_request(void)
{
	on_request(true);
}

int main(int argc, char **argv)
{
	static const struct mode modes[] = {
		{ "prctl", by_prctl },
		{ "syscall", by_syscall },
		{ "instruction", by_instruction },
		{ "wrapper", by_wrapper },
		{ "jump", by_jump },
		{ "strict", strictly },
		{ "private", privately },
		{ "never", not_at_all },
		{ "child", in_child },
		{ "threads", all_threads },
		{ "timer", with_alarms },
		{ "queued", with_queued_signals },
		{ "private-timer", privately_with_alarms },
		{ "serve-private", compare_privately },
		{ "raise", signalled_by_probe },
		{ "serve-filter", filter_on_request },
		{ "serve-strict", strict_on_request },
		{ NULL, NULL },
	};

	(void)argc;
	REQUIRE(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
	visit("before");
	return run_mode(modes, argv);
}
