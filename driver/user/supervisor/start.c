/*
 * Forks the supervisor so that the program around the library never hears of it. A go-between that
 * shares our memory and sends no SIGCHLD calls fork and exits. Unlike a bare clone, fork leaves the
 * C library's locks usable in the copy, whatever other threads were doing.
 */
#include <errno.h>
#include <sched.h>
#include <setjmp.h>
#include <sys/wait.h>
#include <unistd.h>

#include "driver/user/supervisor/supervisor.h"

#define GO_BETWEEN_STACK_SIZE (32 * 1024)

struct birth {
	jmp_buf home; /* leads the supervisor off the go-between's small stack */
	int failure;
};

static int go_between(void *context)
{
	struct birth *birth = context;
	pid_t pid = fork();

	if (pid == 0)
		longjmp(birth->home, 1);
	birth->failure = pid < 0 ? errno : 0;
	return 0;
}

/*
 * In a frame of its own, so that the jump home goes up the stack. That jump would leave behind the
 * marks that AddressSanitizer puts below the array.
 */
static __attribute__((noinline, no_sanitize_address)) int run_go_between(struct birth *birth)
{
	_Alignas(16) char stack[GO_BETWEEN_STACK_SIZE];
	pid_t pid = clone(go_between, stack + sizeof(stack), CLONE_VM | CLONE_VFORK, birth);

	if (pid < 0)
		return errno;
	waitpid(pid, NULL, __WALL);
	return birth->failure;
}

int supervisor_start(const struct assignment *assignment, int requests, int events)
{
	struct birth birth = { .failure = 0 };
	sigset_t all, callers_mask;

	/* They stay blocked in the supervisor, where the caller's handlers must never run. */
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &callers_mask);
	if (setjmp(birth.home))
		supervisor_main(assignment, requests, events, &callers_mask);
	int failure = run_go_between(&birth);
	pthread_sigmask(SIG_SETMASK, &callers_mask, NULL);
	errno = failure;
	return failure ? -1 : 0;
}
