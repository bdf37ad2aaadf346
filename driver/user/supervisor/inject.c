/*
 * Borrows a parked thread to run system calls. It is pointed at a system call instruction, and
 * stopped again as the call returns, with no trap. The code after that instruction puts back its
 * signal mask and registers, and runs only if we are killed. In a process with no room for such
 * code, an instruction of its own has to do.
 */
#include <errno.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "driver/user/supervisor/supervisor.h"
#include "object/proc.h"

_Static_assert(sizeof(struct agent_settings) + LOAN_CODE_SIZE <= AGENT_PAGE_SIZE,
	       "they share a page");

static uint64_t search_mapping(pid_t tid, const struct mapping *mapping)
{
	uint8_t page[AGENT_PAGE_SIZE];

	for (uint64_t at = mapping->start; at < mapping->end; at += sizeof(page)) {
		size_t size = proc_peek(tid, at, page, sizeof(page));
		const uint8_t *found = memmem(page, size, machine.syscall_instruction,
					      sizeof(machine.syscall_instruction));
		if (found)
			return at + (uint64_t)(found - page);
	}
	return 0;
}

/* Only files and the vDSO are searched, since our own mappings may be about to go. */
static uint64_t find_instruction(pid_t tid)
{
	struct buffer maps = { 0 };
	struct mapping mapping;
	uint64_t address = 0;

	proc_read(tid, "maps", &maps);
	for (int pass = 0; pass < 2; pass++)
		for (const char *line = buffer_text(&maps);
		     !address && mapping_next(&line, &mapping);)
			if (mapping.is_executable &&
			    (pass == 0 ? mapping_is_named(&mapping, "[vdso]") : mapping.inode != 0))
				address = search_mapping(tid, &mapping);
	buffer_free(&maps);
	return address;
}

static bool holds_instruction(pid_t tid, uint64_t address)
{
	uint8_t bytes[sizeof(machine.syscall_instruction)];

	return address && proc_peek(tid, address, bytes, sizeof(bytes)) == sizeof(bytes) &&
	       memcmp(bytes, machine.syscall_instruction, sizeof(bytes)) == 0;
}

/* Returns the thread's next stop, or 0 if it is lost. What would free a task is put off. */
static int next_stop(struct injector *injector)
{
	struct supervisor *supervisor = injector->supervisor;
	struct stop stop;

	while (stop_fetch(supervisor, injector->task->tid, WNOHANG, &stop) ||
	       stop_fetch(supervisor, 0, 0, &stop)) {
		bool is_ours = stop.tid == injector->task->tid;

		if (stop.status >> 16 == PTRACE_EVENT_EXIT || (stop.is_urgent && !is_ours))
			handle_stop(supervisor, stop);
		else if (is_ours && WIFSTOPPED(stop.status))
			return stop.status;
		else
			(void)vector_push(&supervisor->backlog, stop);
		if (is_ours)
			break;
	}
	injector->is_lost = true;
	return 0;
}

static bool is_syscall_stop(int status)
{
	return WSTOPSIG(status) == (SIGTRAP | 0x80);
}

static bool is_event_stop(int status)
{
	return status >> 16 == PTRACE_EVENT_STOP;
}

/* With all else blocked, only SIGSTOP can come between, and it is passed on. */
static int run_until(struct injector *injector, int request, bool (*wanted)(int))
{
	int status = 0;

	while (!injector->is_lost) {
		long signal = status >> 16 == 0 ? WSTOPSIG(status) : 0;

		if (request == PTRACE_CONT)
			ptrace(PTRACE_INTERRUPT, injector->task->tid, NULL, NULL);
		ptrace(request, injector->task->tid, NULL, signal);
		status = next_stop(injector);
		if (status && wanted(status))
			break;
	}
	return status;
}

/* Other threads may be running, and unloading libraries, so our own memory is the first choice. */
static bool write_way_back(struct injector *injector)
{
	const struct overlay *overlay = injector->task->process->overlay;
	pid_t tid = injector->task->tid;
	uint8_t code[LOAN_CODE_SIZE];

	injector->instruction =
		overlay && !injector->supervisor->is_leaving && !injector->task->process->is_heir
			? overlay->settings + AGENT_PAGE_SIZE - sizeof(code)
			: room_for_loan(tid);
	machine_encode_loan(code, injector->saved, injector->signal_mask);
	return injector->instruction && write_code(tid, injector->instruction, code, sizeof(code));
}

int inject_begin(struct injector *injector, struct supervisor *supervisor, struct task *task,
		 struct error *error)
{
	struct process *process = task->process;

	*injector = (struct injector){ .supervisor = supervisor, .task = task };
	if (!registers_get(task->tid, &injector->saved))
		return error_set(error, ESRCH, "it has been killed");
	injector->signal_mask = signal_mask_get(task->tid);
	injector->has_code = write_way_back(injector);
	if (injector->has_code) {
		struct registers leaving = injector->saved;

		leaving.pc = injector->instruction + sizeof(machine.syscall_instruction);
		registers_set_result(&leaving, 0);
		registers_set(task->tid, &leaving);
	} else {
		if (!holds_instruction(task->tid, process->syscall_instruction))
			process->syscall_instruction = find_instruction(task->tid);
		injector->instruction = process->syscall_instruction;
	}
	if (!injector->instruction)
		return error_set(error, ESRCH, "its memory cannot be read");
	signal_mask_set(task->tid, UINT64_MAX);
	return 0;
}

int64_t inject_call(struct injector *injector, long number,
		    const uint64_t arguments[SYSCALL_ARGUMENTS])
{
	struct registers registers = injector->saved;
	int64_t result = -ESRCH;

	registers.pc = injector->instruction;
	registers_prepare_syscall(&registers, number, arguments);
	injector->is_lost = injector->is_lost || !registers_set(injector->task->tid, &registers);
	if (!injector->is_lost) {
		run_until(injector, PTRACE_SYSCALL, is_syscall_stop);
		run_until(injector, PTRACE_SYSCALL, is_syscall_stop);
		injector->is_lost =
			injector->is_lost || !registers_get(injector->task->tid, &registers);
		if (!injector->is_lost)
			result = registers_result(&registers);
	}
	if (result >= 0 || result < -MAX_ERRNO)
		return result;
	errno = (int)-result;
	return -1;
}

bool inject_map(struct injector *injector, struct range *range, uint64_t address, uint64_t size,
		int protection, int flags, int descriptor)
{
	int64_t start = INJECT(injector, SYS_mmap, address, size, (uint64_t)protection,
			       (uint64_t)flags, (uint64_t)descriptor);

	if (start != -1)
		*range = (struct range){ (uint64_t)start, (uint64_t)start + size };
	return start != -1;
}

bool inject_map_data(struct injector *injector, struct range *range, uint64_t below, uint64_t size,
		     int protection, int flags, int descriptor)
{
	if (!inject_map(injector, range, below - size, size, protection, flags, descriptor))
		return false;
	INJECT(injector, SYS_madvise, range->start, size, MADV_DONTFORK);
	INJECT(injector, SYS_madvise, range->start, size, MADV_DONTDUMP);
	return true;
}

void inject_unmap(struct injector *injector, struct range range)
{
	int cause = errno;

	if (range.start)
		INJECT(injector, SYS_munmap, range.start, range.end - range.start);
	errno = cause;
}

/* Parks the thread as it was, so that the kernel still restarts the call that we interrupted. */
void inject_end(struct injector *injector)
{
	struct task *task = injector->task;

	if (injector->is_lost)
		return;
	int status = run_until(injector, PTRACE_CONT, is_event_stop);
	task->is_job_stopped = WSTOPSIG(status) != SIGTRAP;
	signal_mask_set(task->tid, injector->signal_mask);
	registers_set(task->tid, &injector->saved);
	if (injector->has_code)
		write_code(task->tid, injector->instruction, (uint8_t[LOAN_CODE_SIZE]){ 0 },
			   LOAN_CODE_SIZE);
}
