/*
 * Hides from a thread that we have woken it from a system call. Most calls can simply be made
 * again. One that has moved some of its bytes, or has a timeout, gets a sequel: a call for what is
 * left, made from a few instructions that add up the results and go back to the caller. All its
 * state is on the thread's stack, so it needs no supervisor, and the next one can take it over.
 */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/clock.h"
#include "driver/user/supervisor/supervisor.h"
#include "object/proc.h"

#define NANOSECONDS_PER_MILLISECOND 1000000

enum remainder {
	REST_NONE,
	REST_MILLISECONDS,
	REST_TIMESPEC,
	REST_BYTES,
	REST_VECTOR,
	REST_MESSAGE
};

/* These fail with EINTR when a stop or an ignored signal wakes them; see signal(7). */
static const struct sleep {
	int number;
	enum remainder remainder;
	int argument; /* the timeout; or the flags, if it is not 0 */
} sleeps[] = {
	{ SYS_epoll_wait, REST_MILLISECONDS, 3 },
	{ SYS_epoll_pwait, REST_MILLISECONDS, 3 },
	{ SYS_epoll_pwait2, REST_TIMESPEC, 3 },
	{ SYS_rt_sigtimedwait, REST_TIMESPEC, 2 },
	{ SYS_semtimedop, REST_TIMESPEC, 3 },
	{ SYS_io_getevents, REST_TIMESPEC, 4 },
	{ SYS_write, REST_BYTES, 0 },
	{ SYS_sendto, REST_BYTES, 3 },
	{ SYS_recvfrom, REST_BYTES, 3 },
	{ SYS_writev, REST_VECTOR, 0 },
	{ SYS_sendmsg, REST_MESSAGE, 2 },
	{ SYS_semop, REST_NONE, 0 },
	{ SYS_io_uring_enter, REST_NONE, 0 },
	{ SYS_accept, REST_NONE, 0 },
	{ SYS_accept4, REST_NONE, 0 },
	{ SYS_read, REST_NONE, 0 },
	{ SYS_readv, REST_NONE, 0 },
	{ SYS_recvmsg, REST_NONE, 0 },
	{ SYS_recvmmsg, REST_NONE, 0 },
	{ SYS_sendmmsg, REST_NONE, 0 },
};

/* A call as the program made it, and its sequel in the making. */
struct waking {
	const struct task *task;
	const struct sleep *sleep;
	struct registers registers;
	struct sequel sequel;
	uint64_t arguments[SYSCALL_ARGUMENTS];
};

static const struct sleep *find_sleep(int64_t number)
{
	for (size_t i = 0; i < COUNT_OF(sleeps); i++)
		if (sleeps[i].number == number)
			return &sleeps[i];
	return NULL;
}

static bool peek(const struct waking *waking, uint64_t address, void *to, size_t size)
{
	return proc_peek(waking->task->tid, address, to, size) == size;
}

static uint64_t sequel_address(const struct waking *waking, size_t member)
{
	return waking->registers.sp - SEQUEL_DEPTH + member;
}

/* If the thread is in a sequel, makes it look as if the first call had got this far. */
static bool fold_sequel(struct waking *waking)
{
	struct registers *registers = &waking->registers;
	struct sequel *sequel = &waking->sequel;
	uint64_t code = registers->pc - sizeof(machine.syscall_instruction);
	int64_t result = registers_result(registers);

	if ((code + SEQUEL_CODE_SIZE) % AGENT_PAGE_SIZE != 0 ||
	    code != sequel_code_find(waking->task, false) ||
	    !peek(waking, registers->sp, sequel, sizeof(*sequel)))
		return false;
	if (sequel->done)
		registers_set_result(registers, (int64_t)sequel->done + (result > 0 ? result : 0));
	registers_set_arguments(registers, sequel->arguments);
	registers->pc = sequel->pc;
	registers->sp += SEQUEL_DEPTH;
	return registers_set(waking->task->tid, registers);
}

/* When the first call began is not known, so the deadline counts from when it was first woken. */
static bool shorten_timeout(struct waking *waking)
{
	uint64_t *timeout = &waking->arguments[waking->sleep->argument];
	uint64_t now = read_clock(CLOCK_MONOTONIC), left;
	bool is_timespec = waking->sleep->remainder == REST_TIMESPEC;
	struct sequel *sequel = &waking->sequel;
	struct timespec given;

	if (!is_timespec && (int)*timeout > 0)
		left = (uint64_t)(int)*timeout * NANOSECONDS_PER_MILLISECOND;
	else if (is_timespec && peek(waking, *timeout, &given, sizeof(given)) &&
		 (uint64_t)given.tv_sec <= INT32_MAX)
		left = (uint64_t)given.tv_sec * NANOSECONDS_PER_SECOND + (uint64_t)given.tv_nsec;
	else
		return false;
	if (!sequel->deadline)
		sequel->deadline = now + left;
	left = sequel->deadline - min_u64(sequel->deadline, now);
	sequel->timeout = (struct timespec){ (time_t)(left / NANOSECONDS_PER_SECOND),
					     (long)(left % NANOSECONDS_PER_SECOND) };
	*timeout = is_timespec
			   ? sequel_address(waking, offsetof(struct sequel, timeout))
			   : (left + NANOSECONDS_PER_MILLISECOND - 1) / NANOSECONDS_PER_MILLISECOND;
	return true;
}

static bool shorten_vector(struct waking *waking, uint64_t address, uint64_t *count)
{
	uint64_t skipped = waking->sequel.done;
	struct iovec all[UIO_MAXIOV], *first = all, *kept = waking->sequel.vector;

	if (*count > COUNT_OF(all) || !peek(waking, address, all, *count * sizeof(*all)))
		return false;
	for (; *count > 0 && skipped >= first->iov_len; --*count)
		skipped -= first++->iov_len;
	if (*count == 0 || *count > COUNT_OF(waking->sequel.vector))
		return false;
	memcpy(kept, first, *count * sizeof(*kept));
	kept->iov_base = (void *)((uintptr_t)kept->iov_base + skipped);
	kept->iov_len -= skipped;
	return true;
}

static bool shorten_data(struct waking *waking)
{
	uint64_t vector = sequel_address(waking, offsetof(struct sequel, vector));
	uint64_t *arguments = waking->arguments, given = arguments[1], done = waking->sequel.done;
	struct msghdr *message = &waking->sequel.message;

	if (waking->sleep->remainder == REST_BYTES) {
		arguments[1] += done;
		arguments[2] -= done;
		return done < waking->sequel.arguments[2];
	}
	if (waking->sleep->remainder == REST_VECTOR) {
		arguments[1] = vector;
		return shorten_vector(waking, given, &arguments[2]);
	}
	if (!peek(waking, given, message, sizeof(*message)))
		return false;

	uint64_t count = message->msg_iovlen;

	if (!shorten_vector(waking, (uintptr_t)message->msg_iov, &count))
		return false;
	message->msg_iovlen = count;
	/* Descriptors and credentials went with the first byte. */
	message->msg_controllen = 0;
	message->msg_iov = (void *)(uintptr_t)vector;
	arguments[1] = sequel_address(waking, offsetof(struct sequel, message));
	return true;
}

static bool is_stream_socket(const char *path)
{
	char protocol[32] = "";

	return getxattr(path, "system.sockprotoname", protocol, sizeof(protocol) - 1) > 0 &&
	       (strstr(protocol, "TCP") || strcmp(protocol, "UNIX-STREAM") == 0);
}

/* Whether the call returns short only when it is woken, or meets an end or an error. */
static bool waits_for_all(const struct waking *waking)
{
	const struct sleep *sleep = waking->sleep;
	uint64_t flags = sleep->argument ? waking->arguments[sleep->argument] : 0;
	int descriptor = (int)waking->arguments[0];
	char path[64];
	struct stat file;

	snprintf(path, sizeof(path), "fdinfo/%d", descriptor);
	struct buffer text = { 0 };
	proc_read(waking->task->tid, path, &text);
	bool blocks = !(strtoull(status_field(buffer_text(&text), "flags"), NULL, 8) & O_NONBLOCK);
	buffer_free(&text);

	snprintf(path, sizeof(path), "/proc/%d/fd/%d", waking->task->tid, descriptor);
	if (!blocks || stat(path, &file) != 0 ||
	    (flags & ~(uint64_t)(MSG_NOSIGNAL | MSG_MORE | MSG_WAITALL)))
		return false;
	if (sleep->number == SYS_recvfrom)
		return (flags & MSG_WAITALL) && is_stream_socket(path);
	return S_ISFIFO(file.st_mode) || S_ISSOCK(file.st_mode) || S_ISCHR(file.st_mode);
}

static bool plan_sequel(struct waking *waking)
{
	int64_t result = registers_result(&waking->registers);
	enum remainder remainder = waking->sleep->remainder;

	registers_get_arguments(&waking->registers, waking->arguments);
	memcpy(waking->sequel.arguments, waking->arguments, sizeof(waking->arguments));
	waking->sequel.pc = waking->registers.pc;
	if (remainder == REST_MILLISECONDS || remainder == REST_TIMESPEC)
		return (result == -EINTR || result == -ERESTARTNOHAND) && shorten_timeout(waking);
	waking->sequel.done = (uint64_t)result;
	return remainder != REST_NONE && result > 0 && shorten_data(waking) &&
	       waits_for_all(waking);
}

/*
 * No unwinder can get past a sequel, so one is folded before a handler runs, while we are there to
 * do it, and none is left behind in a thread that could be cancelled. A seccomp filter may care
 * where a call is made from.
 */
static bool allows_sequel(const struct supervisor *supervisor, const struct task *task, int signal)
{
	if (signal && (proc_status_number(task->tid, "SigCgt", 16) & SIGNAL_BIT(signal)))
		return false;
	return !(supervisor->is_leaving && may_be_cancelled(task)) &&
	       proc_status_number(task->tid, "Seccomp_filters", 10) <=
		       proc_status_number(getpid(), "Seccomp_filters", 10);
}

/* The kernel starts it as it restarts a call, so a signal with a handler still cuts it short. */
static void enter_sequel(struct waking *waking)
{
	uint64_t code = sequel_code_find(waking->task, true), sp = sequel_address(waking, 0);
	struct registers *registers = &waking->registers;

	if (!code || proc_poke(waking->task->tid, sp, &waking->sequel, sizeof(waking->sequel)) !=
			     sizeof(waking->sequel))
		return;
	registers->pc = code + sizeof(machine.syscall_instruction);
	registers->sp = sp;
	registers_set_arguments(registers, waking->arguments);
	registers_set_result(registers, -ERESTARTNOHAND);
	registers_set(waking->task->tid, registers);
}

void hide_interruption(const struct supervisor *supervisor, const struct task *task, int signal)
{
	struct waking waking = { .task = task };
	struct registers *registers = &waking.registers;

	if (!registers_get(task->tid, registers) ||
	    !(waking.sleep = find_sleep(registers_syscall(registers))))
		return;

	int64_t result = registers_result(registers);
	bool has_ended = result <= 0 && result != -EINTR && !is_restart_code(result);

	if (result == -EINTR) {
		registers_set_result(registers, -ERESTARTNOHAND);
		registers_set(task->tid, registers);
	}
	/* Folded, one that has ended in an error would look like a call that we had cut short. */
	if (has_ended && !signal)
		return;
	fold_sequel(&waking);
	if (!has_ended && plan_sequel(&waking) && allows_sequel(supervisor, task, signal))
		enter_sequel(&waking);
}
