/* Fires syscall probes on behalf of a thread that has stopped at a system call. */
#include <errno.h>
#include <stdio.h>
#include <sys/ptrace.h>

#include "base/clock.h"
#include "driver/provider.h"
#include "driver/user/supervisor/supervisor.h"
#include "object/proc.h"

/* The kernel's own codes for a call that a signal has cut short, and that it may restart. */
#define FIRST_RESTART_CODE 512
#define LAST_RESTART_CODE 516

struct stopped_hit {
	struct firing firing;
	struct supervisor *supervisor;
	const struct task *task;
	uint64_t pc;
	struct lineage lineage;
};

static const struct task *task_of(const struct firing *firing)
{
	return ((const struct stopped_hit *)firing)->task;
}

static uint64_t value(struct firing *firing, enum host_value which, uint64_t index)
{
	const struct task *task = task_of(firing);
	struct registers registers;

	switch (which) {
	case HOST_ARGUMENT:
		return 0;
	case HOST_USER_REGISTER:
		return registers_get(task->tid, &registers) ? registers_ureg(&registers, index) : 0;
	case HOST_TIMESTAMP:
		return read_clock(CLOCK_MONOTONIC);
	case HOST_WALLTIMESTAMP:
		return read_clock(CLOCK_REALTIME);
	case HOST_PID:
		return (uint64_t)task->process->pid;
	case HOST_TID:
		return (uint64_t)task->tid;
	case HOST_ERRNO:
		return (uint64_t)task->last_errno;
	default:
		return lineage_value(((struct stopped_hit *)firing)->lineage, task->process->pid,
				     task->tid, which, index);
	}
}

static void describe(struct firing *firing, enum host_object which, uint64_t index, void *to,
		     size_t size)
{
	const struct task *task = task_of(firing);

	if (which == HOST_EXECNAME)
		snprintf(to, size, "%s", task->process->execname);
	else if (which == HOST_USER_STACK && size >= sizeof(uint64_t))
		*(uint64_t *)to = ((struct stopped_hit *)firing)->pc;
	else
		lineage_describe(((struct stopped_hit *)firing)->lineage, task->process->pid,
				 task->tid, which, index, to, size);
}

static size_t read_memory(struct firing *firing, uint64_t address, void *to, size_t size)
{
	return proc_peek(task_of(firing)->tid, address, to, size);
}

static size_t write_memory(struct firing *firing, uint64_t address, const void *from, size_t size)
{
	return proc_poke(task_of(firing)->tid, address, from, size);
}

static void send_signal(struct firing *firing, int number)
{
	tgkill(task_of(firing)->process->pid, task_of(firing)->tid, number);
}

/*
 * Those whom we wait for may be waiting for us: the tracer with a question, and the thread whose
 * turn it is at a signal or a system call of the agent's. None of that removes a task.
 */
static void help(struct firing *firing, uint32_t holder_tid)
{
	struct supervisor *supervisor = ((struct stopped_hit *)firing)->supervisor;
	const struct task *holder = task_find(supervisor, (pid_t)holder_tid);

	serve_question(supervisor);
	if (holder && holder != task_of(firing) && !supervisor->is_helping) {
		supervisor->is_helping = true;
		handle_stop_of_holder(supervisor, holder->tid);
		supervisor->is_helping = false;
	}
}

static void fire(struct supervisor *supervisor, struct task *task, bool is_return, uint64_t pc,
		 const uint64_t arguments[SYSCALL_ARGUMENTS])
{
	static const struct host host = { value,	describe,    read_memory,
					  write_memory, send_signal, help };
	uint32_t entry = supervisor->activation
				 .syscall_entries[SYSCALL_PROBE_DATA(task->syscall, is_return)];

	if (!entry)
		return;
	struct stopped_hit hit = {
		.firing = {
			.image = supervisor->image,
			.segment = supervisor->segment,
			.slot = task_slot(supervisor, task),
			.host = &host,
			.arguments = arguments,
			.argument_count = SYSCALL_ARGUMENTS,
			.entry = entry,
		},
		.supervisor = supervisor,
		.task = task,
		.pc = pc,
		.lineage = supervisor->lineage,
	};
	runtime_fire(&hit.firing);
}

/* The agent makes system calls of its own, directly and through the vDSO. */
static bool is_targets_call(const struct task *task, const struct __ptrace_syscall_info *info)
{
	const struct process *process = task->process;

	if (info->arch != machine.audit_architecture || info->entry.nr >= SYSCALL_LIMIT)
		return false;
	return !process->overlay || process->is_heir ||
	       (!range_holds(process->overlay->agent, info->instruction_pointer) &&
		!range_holds(thread_block(task), info->stack_pointer));
}

void handle_syscall(struct supervisor *supervisor, struct task *task)
{
	struct __ptrace_syscall_info info = { 0 };
	uint64_t arguments[SYSCALL_ARGUMENTS] = { 0 };

	ptrace(PTRACE_GET_SYSCALL_INFO, task->tid, sizeof(info), &info);
	if (info.op == PTRACE_SYSCALL_INFO_ENTRY && is_targets_call(task, &info)) {
		for (size_t i = 0; i < SYSCALL_ARGUMENTS; i++)
			arguments[i] = info.entry.args[i];
		task->syscall = (int64_t)info.entry.nr;
		fire(supervisor, task, false, info.instruction_pointer, arguments);
		return;
	}
	if (info.op == PTRACE_SYSCALL_INFO_EXIT && task->syscall >= 0) {
		int code = info.exit.is_error ? (int)-info.exit.rval : 0;

		task->last_errno =
			code >= FIRST_RESTART_CODE && code <= LAST_RESTART_CODE ? EINTR : code;
		arguments[0] = arguments[1] = code ? UINT64_MAX : (uint64_t)info.exit.rval;
		fire(supervisor, task, true, info.instruction_pointer, arguments);
	}
	task->syscall = -1;
}
