/* Makes known numbers of system calls, in all the ways that matter to their patches. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <ucontext.h>

#include "tests/programs/target.h"

enum { SAMPLE = 100, CALLS = 1000, THREADS = 4, SIGNALS = 300 };

static char **arguments;
static pid_t parent;
static int ends[2];
static atomic_int sleeper, step, handled;
static long (*_Atomic foreign)(void);

/* Two bytes before a call, and then only two after one; and an exit from a stack that has gone. */
long narrow_call(long unused, long number), lone_getppid(void);
_Noreturn void unmap_and_exit(void *stack, size_t size);
__asm__(".text\n.p2align 6\n"
	".type narrow_call, @function\n.type lone_getppid, @function\n"
	".type unmap_and_exit, @function\n"
	"narrow_call: mov %esi, %eax\n syscall\n ret\n .size narrow_call, . - narrow_call\n"
	".fill 16, 1, 0xcc\n"
	"1: ret\n lone_getppid: mov $110, %eax\n syscall\n jmp 1b\n"
	".size lone_getppid, . - lone_getppid\n"
	"unmap_and_exit: lea -64(%rdi,%rsi), %rsp\n mov $11, %eax\n syscall\n"
	"xor %edi, %edi\n mov $60, %eax\n syscall\n hlt\n"
	".size unmap_and_exit, . - unmap_and_exit\n");

/* A thread gives up its processor at each stop. */
static bool is_stopping(void)
{
	struct rusage before, after;

	getrusage(RUSAGE_THREAD, &before);
	for (int i = 0; i < SAMPLE; i++)
		getsid(0);
	getrusage(RUSAGE_THREAD, &after);
	return after.ru_nvcsw - before.ru_nvcsw >= SAMPLE;
}

static void tell_mode(void)
{
	puts(is_stopping() ? "stops" : "patches");
}

static PROBED void *call_often(void *unused)
{
	const pid_t expected = getppid();

	for (int i = 1; i < CALLS; i++)
		REQUIRE(getppid() == expected);
	return unused;
}

static pthread_t start(void *(*run)(void *))
{
	pthread_t thread;

	REQUIRE(pthread_create(&thread, NULL, run, NULL) == 0);
	return thread;
}

static void await_child(pid_t child)
{
	int status;

	REQUIRE(waitpid(child, &status, 0) == child && status == 0);
}

/* readv is used for nothing else. */
static ssize_t sleep_in_call(void)
{
	char byte;

	is_stopping();
	sleeper = gettid();
	return syscall(SYS_readv, ends[0], (const long[]){ (long)&byte, 1 }, 1);
}

static void await_sleeper(void)
{
	char path[64], text[256] = "";

	while (!sleeper)
		sched_yield();
	snprintf(path, sizeof(path), "/proc/self/task/%d/stat", sleeper);
	while (!strstr(text, ") S ")) {
		const int file = open(path, O_RDONLY);

		REQUIRE(read(file, text, sizeof(text) - 1) > 0 && close(file) == 0);
	}
}

static void wake_sleeper(void)
{
	REQUIRE(write(ends[1], "", 1) == 1);
}

static void plain(void)
{
	struct timespec time;

	call_often(NULL);
	for (int i = 0; i < 10; i++) {
		REQUIRE(narrow_call(0, SYS_getppid) == parent && lone_getppid() == parent);
		REQUIRE(access("/no/such/file", F_OK) == -1 && errno == ENOENT);
		REQUIRE(syscall(SYS_getpriority, 0, 0, 3, 4, 5, 6) > 0);
		REQUIRE(syscall(5000) == -1 && errno == ENOSYS);
		REQUIRE(clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time) == 0);
	}
	tell_mode();
}

static void *sleep_once(void *unused)
{
	REQUIRE(sleep_in_call() == 1);
	return unused;
}

static void *exit_without_stack(void *unused)
{
	const size_t size = 1 << 16;
	sigset_t all;

	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, NULL);
	call_often(unused);
	unmap_and_exit(mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
		       size);
}

static void threads(void)
{
	pthread_t all[THREADS + 2] = { start(sleep_once) };

	await_sleeper();
	for (int i = 1; i <= THREADS; i++)
		all[i] = start(call_often);
	all[THREADS + 1] = start(exit_without_stack);
	for (int i = THREADS + 1; i >= 0; i--) {
		if (i == 0)
			wake_sleeper();
		pthread_join(all[i], NULL);
	}
	tell_mode();
}

static void *call_and_tell(void *unused)
{
	call_often(unused);
	tell_mode();
	return unused;
}

static void once(void)
{
	call_and_tell(NULL);
}

static void children(void)
{
	pid_t child;

	call_often(NULL);
	for (int has_thread = 0; has_thread < 2; has_thread++) {
		if ((child = fork()) == 0) {
			if (has_thread)
				syscall(SYS_exit_group, pthread_join(start(call_and_tell), NULL));
			call_and_tell(NULL);
			_exit(0);
		}
		await_child(child);
	}
	/* NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork) */
	if ((child = vfork()) == 0) {
		call_often(NULL);
		_exit(execl(arguments[0], arguments[0], "once", NULL));
	}
	/* NOLINTEND(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork) */
	await_child(child);
	call_and_tell(NULL);
	REQUIRE(execl("/no/such/file", "", NULL) == -1);
	execl(arguments[0], arguments[0], "once", NULL);
}

static void call_foreign(void)
{
	for (int i = 0; i < SAMPLE; i++)
		REQUIRE(foreign() == parent);
}

/* These two meet no patch before they run the new code. */
static void *spin_then_call(void *unused)
{
	is_stopping();
	step = 1;
	while (!foreign)
		continue;
	call_foreign();
	return unused;
}

static void *sleep_then_call(void *unused)
{
	sleep_once(unused);
	call_foreign();
	return unused;
}

static void share_new_code(void *(*make)(void))
{
	step = sleeper = 0;
	foreign = NULL;

	const pthread_t spinner = start(spin_then_call), waker = start(sleep_then_call);

	await_sleeper();
	while (!step)
		sched_yield();
	foreign = (long (*)(void))(long)make();
	wake_sleeper();
	call_foreign();
	pthread_join(spinner, NULL);
	pthread_join(waker, NULL);
	tell_mode();
}

#ifndef STATIC
static void *handle;

static void *load(void)
{
	handle = dlopen(arguments[2], RTLD_NOW);
	REQUIRE(handle);
	return dlsym(handle, "raw_getppid");
}

static void library(void)
{
	tell_mode();
	for (int i = 0; i < 2; i++) {
		share_new_code(load);
		REQUIRE(dlclose(handle) == 0);
	}
}
#endif

static void *generate(void)
{
	static const unsigned char code[] = { 0xb8, SYS_getppid, 0, 0, 0, 0x0f, 0x05, 0xc3 };
	const int protection = PROT_READ | PROT_WRITE | (arguments[2] ? PROT_EXEC : 0);
	void *page = mmap(NULL, sizeof(code), protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	memcpy(page, code, sizeof(code));
	REQUIRE(arguments[2] || mprotect(page, sizeof(code), PROT_READ | PROT_EXEC) == 0);
	return page;
}

static void generated(void)
{
	tell_mode();
	share_new_code(generate);
}

static void note_signal(int number)
{
	(void)number;
	getpgrp();
	handled++;
}

static void set_handler(int number, void (*handler)(int), int flags)
{
	sigaction(number, &(struct sigaction){ .sa_handler = handler, .sa_flags = flags }, NULL);
}

static void *send_signals(void *unused)
{
	for (int i = 0; i < SIGNALS; i++) {
		const int seen = step;

		/* Long enough for the receiver to have left its stops. */
		while (step < seen + 12 + i % 8 || handled < i)
			sched_yield();
		tgkill(getpid(), getpid(), i % 2 ? SIGUSR1 : SIGRTMIN);
	}
	return unused;
}

static void storm(void)
{
	set_handler(SIGUSR1, note_signal, 0);
	set_handler(SIGRTMIN, note_signal, 0);

	const pthread_t sender = start(send_signals);

	for (; handled < SIGNALS; step++)
		REQUIRE(getppid() == parent);
	pthread_join(sender, NULL);
	tell_mode();
	printf("%d\n", step);
}

static void *sleep_through_signals(void *unused)
{
	REQUIRE(sleep_in_call() == -1 && errno == EINTR);
	return unused;
}

static void restarts(void)
{
	const pthread_t thread = start(sleep_through_signals);

	for (int flags = SA_RESTART; flags >= 0; flags -= SA_RESTART) {
		set_handler(SIGUSR1, note_signal, flags);
		handled = 0;
		await_sleeper();
		pthread_kill(thread, SIGUSR1);
		while (!handled)
			sched_yield();
	}
	pthread_join(thread, NULL);
	tell_mode();
}

static sigjmp_buf escape;
static ucontext_t in_handler, aside;

static void jump_out(int number)
{
	siglongjmp(escape, number);
}

static void call_aside(void)
{
	call_often(NULL);
}

static void switch_stacks(int number)
{
	(void)number;
	swapcontext(&in_handler, &aside);
}

static PROBED void scribble_on_stack(void)
{
	char bytes[1 << 15];

	explicit_bzero(bytes, sizeof(bytes));
}

static void detours(void)
{
	char stack[1 << 16];

	getcontext(&aside);
	aside.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) };
	aside.uc_link = &in_handler;
	makecontext(&aside, call_aside, 0);
	set_handler(SIGUSR1, switch_stacks, SA_NODEFER);
	set_handler(SIGUSR2, jump_out, 0);
	tell_mode();
	raise(SIGUSR1);
	tell_mode();
	if (!sigsetjmp(escape, true))
		raise(SIGUSR2);
	scribble_on_stack();
	tell_mode();
}

static void count_unwinding(const int *unused)
{
	(void)unused;
	handled++;
}

static _Noreturn void *be_cancelled(void *is_busy)
{
	__attribute__((cleanup(count_unwinding), unused)) const int witness = 0;

	is_stopping();
	sleeper = gettid();
	for (;;)
		poll(NULL, 0, is_busy ? 0 : -1);
}

static void cancel(void)
{
	for (int i = 0; i < 40; i++) {
		pthread_t thread;

		sleeper = 0;
		REQUIRE(pthread_create(&thread, NULL, be_cancelled, i % 2 ? &thread : NULL) == 0);
		while (!sleeper)
			sched_yield();
		if (i % 2 == 0)
			await_sleeper();
		pthread_cancel(thread);
		pthread_join(thread, NULL);
		REQUIRE(handled == i + 1);
	}
	tell_mode();
}

static void *look_until_told(void *unused)
{
	for (is_stopping(), step = 1; step == 1;)
		REQUIRE(access("/", F_OK) == 0);
	return call_often(unused);
}

/* The filter kills for the call that copyin makes. */
static void sandbox(void)
{
	struct sock_filter rules[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_readv, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	const struct sock_fprog filter = { sizeof(rules) / sizeof(*rules), rules };

	tell_mode();

	const pthread_t busy = start(look_until_told), asleep = start(sleep_once);

	await_sleeper();
	while (!step)
		sched_yield();
	REQUIRE(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
	REQUIRE(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
			arguments[2] ? SECCOMP_FILTER_FLAG_TSYNC : 0, &filter) == 0);
	REQUIRE(access("/", F_OK) == 0);
	step = 2;
	wake_sleeper();
	pthread_join(busy, NULL);
	pthread_join(asleep, NULL);
	tell_mode();
}

static void *churn_on(void *unused)
{
	for (unsigned i = 0; !step; i++) {
		REQUIRE(getppid() == parent && narrow_call(0, SYS_getppid) == parent);
		if (i % 1000 == 0)
			REQUIRE(lone_getppid() == parent && raise(SIGUSR1) == 0);
	}
	return unused;
}

/* For each line of its input, says the line and how the calls of its first thread are served. */
static void serve(void)
{
	const int count = arguments[2] ? 2 : 0;
	pthread_t all[2];
	char line[64];

	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	set_handler(SIGUSR1, note_signal, 0);
	for (int i = 0; i < count; i++)
		all[i] = start(churn_on);
	puts("ready");
	while (fgets(line, sizeof(line), stdin)) {
		call_often(NULL);
		printf("%.*s ", (int)strlen(line) - 1, line);
		tell_mode();
	}
	step = 1;
	for (int i = 0; i < count; i++)
		pthread_join(all[i], NULL);
}

/* Prints how many calls it took. */
static void until_patched(void)
{
	const pthread_t thread = start(sleep_once);
	int rounds = 0;

	await_sleeper();
	do
		call_often(NULL);
	while (++rounds < 1000 && is_stopping());
	wake_sleeper();
	pthread_join(thread, NULL);
	tell_mode();
	printf("%d\n", rounds * CALLS);
}

int main(int argc, char **argv)
{
	static const struct mode modes[] = {
		{ "plain", plain },
		{ "threads", threads },
		{ "once", once },
		{ "children", children },
#ifndef STATIC
		{ "library", library },
#endif
		{ "generated", generated },
		{ "storm", storm },
		{ "restarts", restarts },
		{ "detours", detours },
		{ "cancel", cancel },
		{ "sandbox", sandbox },
		{ "serve", serve },
		{ "until-patched", until_patched },
		{ NULL, NULL },
	};

	(void)argc;
	arguments = argv;
	parent = getppid();
	REQUIRE(pipe(ends) == 0);
	return run_mode(modes, argv);
}
